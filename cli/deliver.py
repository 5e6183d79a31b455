"""`condortop deliver JOB`."""

import argparse
import asyncio
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..actions.planner import make_plan
from ..actions.rescues import list_rescues
from ..engine.config.settings import Config
from ..engine.engine import LOCAL, Engine
from ..engine.opening import build_engine
from ..model.intent import Intent
from ..model.machine import Machine
from ..model.plan import Choices, Plan
from ..model.problem import Problem
from ..model.rescue import Rescue, Rescues
from ..model.verbs import Verb
from ..sources.remote.rescues import LAST_RUNS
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
    stdin_is_terminal,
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
    engine.may_diagnose.clear()  # a delivery needs neither logs nor findings
    prepare_to_act(engine, options)
    choices = Choices(rescue_dir=rescue_dir_of(options, config), discard=options.discard)
    async with engine:
        rescue = await _find_rescue(engine, options, choices.rescue_dir)
        verb = Verb.CLEAR if options.no_delivery else Verb.DELIVER
        jobs = (rescue.key,) if rescue.key else ()
        plan = await make_plan(engine, Intent(verb, rescue.host, jobs=jobs, rescue=rescue.path), choices)
        show_plan(plan, host_names(engine))
        if plan.obstacle:
            raise Problem(plan.obstacle.why, plan.obstacle.cure)
        if (code := await exit_without_acting(plan, options)) is not None:
            return code
        code = await carry_out(engine, plan, host_names(engine))
        if code != SEEN:
            return code
        return await _offer_to_clear(engine, plan, rescue, options)


async def _offer_to_clear(engine: Engine, delivered: Plan, rescue: Rescue, options: argparse.Namespace) -> int:
    if delivered.then is None:
        return SEEN
    say("")
    is_asked_for = options.remove or options.discard
    can_ask = not options.yes and stdin_is_terminal()
    if not is_asked_for and not can_ask:
        again = ["condortop", "deliver", os.path.basename(rescue.path), "--host", rescue.host, "--remove"]
        say(f"The rescue stays. To delete it: {shlex.join(again)}")
        return SEEN
    plan = await make_plan(engine, delivered.then, delivered.choices)
    if plan.obstacle:
        say(f"Nothing is deleted. {plan.obstacle.why.rstrip('.')}. {plan.obstacle.cure}".rstrip())
        return DECLINED if is_asked_for else SEEN
    show_plan(plan, host_names(engine))
    if not is_asked_for and not await consent(plan, options):
        say("It stays.")
        return SEEN
    return await carry_out(engine, plan, host_names(engine))


async def _find_rescue(engine: Engine, options: argparse.Namespace, rescue_dir: str | None) -> Rescue:
    host = next(iter(options.hosts), None)
    machine = await target_machine(engine, host)
    wanted: str = options.job.rstrip("/")
    if wanted.isdigit():
        wanted += ".0"
    if host is None and _JOB.fullmatch(wanted):
        await _open_its_nodes(engine, machine, wanted, options.name)
    rescues = await list_rescues(engine, rescue_dir)
    found = [each for each in rescues.found if wanted in (each.job, each.path, os.path.basename(each.path))]
    if options.name:
        found = [each for each in found if options.name in (each.schedd, (each.schedd or "").partition(".")[0])]
    if host:
        found = [each for each in found if each.host == machine.name] or found
    if not found:
        raise _not_found(engine, wanted, rescues)
    found = _of_one_schedd(engine, wanted, found)
    if len(found) > 1:
        others = ", ".join(os.path.basename(each.path) for each in found[1:])
        say(f"The job has {len(found)} rescues. To deliver another, name it in place of the job: {others}")
        say("")
    return found[0]


def _of_one_schedd(engine: Engine, wanted: str, found: Sequence[Rescue]) -> list[Rescue]:
    """Narrows the rescues to one schedd's, since each schedd has a job of that id. This machine's schedds win."""
    here = engine.state.machines.get(LOCAL)
    own = [each for each in found if here and each.schedd in here.schedds] or list(found)
    schedds = sorted({each.schedd for each in own if each.schedd})
    if len(schedds) > 1:
        why = f"Job {wanted} has been rescued for several schedds: {', '.join(schedds)}"
        raise Problem(why, "Choose one with --name SCHEDD.")
    return sorted(own, key=lambda each: not each.has_ended)


async def _open_its_nodes(engine: Engine, submit: Machine, job: str, schedd: str | None) -> None:
    with suppress(Problem):  # this may be the execute node
        for node in await engine.ask(submit.key, LAST_RUNS, {"job": job, "schedd": schedd}):
            if node != submit.name and re.fullmatch(r"\w[\w.-]*", node, re.ASCII):
                with suppress(Problem):  # the listing names it as unseen
                    await target_machine(engine, engine.open_host(node))


def _not_found(engine: Engine, wanted: str, rescues: Rescues) -> Problem:
    machines = ", ".join(each.name or each.key for each in engine.state.machines.values())
    unseen = "".join(f" On {host}: {why.rstrip('.')}." for host, why in rescues.unseen)
    cure = "Name the machine that has it with --host; `condortop rescues --all-hosts` lists them all."
    return Problem(f"No rescue of {wanted} was found on {machines}.{unseen}", cure)
