"""`condortop trace [HOST]`."""

import argparse

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..model.intent import Intent
from ..model.machine import Machine
from ..model.verbs import Verb
from .act import act


def run(options: argparse.Namespace, config: Config) -> int:
    async def choose(engine: Engine, machine: Machine) -> Intent:
        hosts: tuple[str, ...] = ()
        if options.machine:
            hosts = (options.machine,)
        elif options.hosts and machine.is_execute and not machine.schedds:  # --host names no submit host
            hosts = (machine.name,)
        return Intent(Verb.TRACE, hosts=hosts, schedd=options.name)

    return act(options, config, choose)
