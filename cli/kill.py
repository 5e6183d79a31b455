"""`condortop kill PID`."""

import argparse
from dataclasses import replace

from ..actions.offers import intent_for
from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..model.intent import Intent
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.verbs import Verb
from .act import act


def run(options: argparse.Namespace, config: Config) -> int:
    async def choose(engine: Engine, machine: Machine) -> Intent:
        process = machine.processes.get(options.pid)
        if process is None:
            cure = "Only those can be signalled."
            if not machine.privileged:
                cure += " Without root some cannot be recognised: try --sudo."
            raise Problem(f"Pid {options.pid} is not one of HTCondor's processes on {machine.name}, nor a job's", cure)
        return replace(intent_for(Verb.KILL, machine, process), host=machine.key)

    return act(options, config, choose)
