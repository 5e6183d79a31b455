"""`condortop deliver JOB`."""

import argparse
import asyncio
import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import replace

from ..actions.offers import for_rescue
from ..actions.planner import make_plan
from ..actions.rescues import list_rescues
from ..actions.schedd import find_job
from ..engine.config.settings import Config
from ..engine.engine import LOCAL, Engine
from ..engine.opening import build_engine
from ..model.machine import Machine
from ..model.plan import Plan
from ..model.problem import Problem
from ..model.rescue import Rescue, Rescues
from .act import (
    DECLINED,
    SEEN,
    carry_out,
    consent,
    exit_without_acting,
    host_names,
    prepare_to_act,
    say,
    show_plan,
    target_machine,
)
from .rescues import rescue_dir_of

_JOB = re.compile(r"\d+(\.\d+)?", re.ASCII)


def run(options: argparse.Namespace, config: Config) -> int:
    if not _JOB.fullmatch(options.job) and not os.path.basename(options.job.rstrip("/")).startswith("job-"):
        raise Problem(f"{options.job} is neither a job id nor a rescue's name", "`condortop rescues` lists them.")
    return asyncio.run(_deliver(options, config))


async def _deliver(options: argparse.Namespace, config: Config) -> int:
    engine = build_engine(options, replace(config, hosts=()), pool=False)
    prepare_to_act(engine, options)
    async with engine:
        rescue = await _find_rescue(engine, options, rescue_dir_of(options, config))
        plan = await make_plan(engine, for_rescue(rescue)[0][1])
        _show(engine, plan)
        if plan.obstacle:
            raise Problem(plan.obstacle.why, plan.obstacle.cure)
        if (code := await exit_without_acting(plan, options)) is not None:
            return code
        code = await carry_out(engine, plan, host_names(engine))
        if code != SEEN:
            return code
        return await _offer_to_clear(engine, plan, rescue, options)


def _show(engine: Engine, plan: Plan) -> None:
    show_plan(plan, host_names(engine))


async def _offer_to_clear(engine: Engine, delivered: Plan, rescue: Rescue, options: argparse.Namespace) -> int:
    if delivered.then is None:
        return SEEN
    say("")
    can_ask = not options.yes and bool(sys.stdin and sys.stdin.isatty())
    if not options.remove and not can_ask:
        again = ["condortop", "deliver", options.job, "--host", rescue.host, "--remove"]
        say(f"The rescue and any held job stay. To remove them: {shlex.join(again)}")
        return SEEN
    plan = await make_plan(engine, delivered.then)
    _show(engine, plan)
    if plan.obstacle:
        say(f"Nothing is removed: {plan.obstacle.why.rstrip('.')}.")
        return DECLINED if options.remove else SEEN
    if not options.remove and not await consent(plan, options):
        say("They stay.")
        return SEEN
    return await carry_out(engine, plan, host_names(engine))


async def _find_rescue(engine: Engine, options: argparse.Namespace, rescue_dir: str | None) -> Rescue:
    host = next(iter(options.hosts), None)
    machine = await target_machine(engine, host)
    wanted: str = options.job.rstrip("/")
    if wanted.isdigit():
        wanted += ".0"
    if host is None and _JOB.fullmatch(wanted):
        await _open_its_node(engine, machine, wanted)
    rescues = await list_rescues(engine, rescue_dir)
    found = [each for each in rescues.found if wanted in (each.job, each.path, os.path.basename(each.path))]
    if host:
        found = [each for each in found if each.host == machine.name] or found
    if not found:
        raise _not_found(engine, wanted, rescues)
    # The same id may be another schedd's job.
    here = engine.state.machines.get(LOCAL)
    found = [each for each in found if here and each.submit_host == here.name] or found
    if len(found) > 1:
        others = ", ".join(os.path.basename(each.path) for each in found[1:])
        say(f"This is the newest of {len(found)} rescues. To deliver another, name it in place of the job: {others}")
        say("")
    return found[0]


async def _open_its_node(engine: Engine, submit: Machine, job: str) -> None:
    with suppress(Problem):  # it may have left the queue, or this may be the execute node
        queued = await find_job(engine, job, None, submit, to_act=False)
        node = queued.node or queued.last_node
        if node and node != submit.name and re.fullmatch(r"\w[\w.-]*", node, re.ASCII):
            await target_machine(engine, engine.open_host(node))


def _not_found(engine: Engine, wanted: str, rescues: Rescues) -> Problem:
    machines = ", ".join(each.name or each.key for each in engine.state.machines.values())
    unseen = "".join(f" On {host}: {why.rstrip('.')}." for host, why in rescues.unseen)
    cure = "Name the machine that has it with --host; `condortop rescues --all-hosts` lists them all."
    return Problem(f"No rescue of {wanted} was found on {machines}.{unseen}", cure)
