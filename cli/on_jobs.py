"""`condortop hold`, `release`, `remove` and every other command that a schedd applies to jobs."""

import argparse
from collections.abc import Sequence

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.verbs import COMMANDS
from ..sources.remote.jobs import FIND, FindArgs, Found
from .act import act


def run(options: argparse.Namespace, config: Config) -> int:
    async def choose(engine: Engine, machine: Machine) -> Intent:
        wanted = FindArgs(
            pool=options.pool,
            schedd=options.name,
            ids=options.jobs,
            users=options.users or [],
            constraint=options.job_constraint,
        )
        found = _only_match(await engine.ask(machine.key, FIND, wanted), options.jobs)
        # An id that is not there is passed on too, so that the plan names it.
        ids = dict.fromkeys([*found["jobs"], *_missing(options, found)])
        jobs, factories = (JobKey.all_of(found["schedd"], each) for each in (ids, found["factories"]))
        return Intent(COMMANDS[options.command], machine.key, jobs=jobs, factories=factories)

    return act(options, config, choose)


def _only_match(answers: Sequence[Found], ids: Sequence[str]) -> Found:
    matches = [each for each in answers if each["jobs"] or each["factories"]]
    what = f"{'Job' if len(ids) == 1 else 'Jobs'} {', '.join(ids)}" if ids else "Jobs that match"
    if len(matches) > 1:
        names = ", ".join(each["schedd"] for each in matches)
        verb = "is" if len(ids) == 1 else "are"
        raise Problem(f"{what} {verb} in the queues of several schedds: {names}", "Choose one with --name SCHEDD.")
    if not matches:
        raise Problem(f"No such job is in the queue of {' or '.join(each['schedd'] for each in answers)}")
    return matches[0]


def _missing(options: argparse.Namespace, found: Found) -> list[str]:
    """With --user or --constraint, an id that was not found may be that of a job which they rule out."""
    if options.users or options.job_constraint:
        return []
    return [each for each in options.jobs if "." in each]
