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
    if len(matches) > 1:
        if not ids:
            subject = "Jobs that match are"
        elif len(ids) == 1:
            subject = f"Job {ids[0]} is"
        else:
            subject = f"Jobs {', '.join(ids)} are"
        names = ", ".join(each["schedd"] for each in matches)
        raise Problem(f"{subject} in the queues of several schedds: {names}", "Choose one with --name SCHEDD.")
    if not matches:
        raise Problem(f"No such job is in the queue of {' or '.join(each['schedd'] for each in answers)}")
    return matches[0]


def _missing(options: argparse.Namespace, found: Found) -> list[str]:
    """Returns the job ids to pass on even if they were not found.

    With --user or --constraint there are none, because those may have ruled the job out.
    """
    if options.users or options.job_constraint:
        return []
    return [each for each in options.jobs if "." in each]
