"""`condortop drain` and `undrain`."""

import argparse

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..model.intent import Intent
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.verbs import COMMANDS
from ..sources.ads.query import Query, QuerySource
from ..sources.ads.table import word
from .act import act

MOST_SLOTS = 100_000


def run(options: argparse.Namespace, config: Config) -> int:
    async def choose(engine: Engine, machine: Machine) -> Intent:
        hosts: list[str] = options.machines
        if options.slot_constraint:
            query = Query(
                "machines", QuerySource.COLLECTOR, word("Machine", ""), options.slot_constraint, limit=MOST_SLOTS
            )
            answer = await engine.query(query, machine.key)
            if answer.cut:
                raise Problem(f"Over {MOST_SLOTS:,} slots match the constraint", "Add `&& DynamicSlot =!= true`.")
            hosts = sorted(set(answer.rows))
            if not hosts:
                raise Problem("No slot matches the constraint")
        elif not hosts and not (options.hosts and machine.is_execute):
            raise Problem(f"Name the machines to {options.command}, or give --constraint")
        return Intent(COMMANDS[options.command], hosts=tuple(hosts or [machine.name]))

    return act(options, config, choose)
