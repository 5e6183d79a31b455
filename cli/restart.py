"""`condortop restart DAEMON`."""

import argparse

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..model.intent import Intent
from ..model.machine import Machine
from ..model.verbs import Verb
from .act import act


def run(options: argparse.Namespace, config: Config) -> int:
    async def choose(engine: Engine, machine: Machine) -> Intent:
        return Intent(Verb.RESTART, machine.key, daemon=options.daemon.upper().removeprefix("CONDOR_"))

    return act(options, config, choose)
