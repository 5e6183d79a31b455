"""Protects results before runs are ended from another machine, since HTCondor then deletes their sandboxes.

A starter on a closed machine is asked whether it lives. Where that leaves doubt the machine is opened, and on an open
machine whatever has ended is rescued. A run that is still in doubt must be left alone.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..model.finding import KindName
from ..model.job_key import JobKey, cluster_of
from ..model.machine import Machine
from ..model.names import SlotName, host_of, short_host
from ..model.plan import PlanOption, Saving, WayPast
from ..model.problem import Problem
from ..model.process import Process, Role
from ..model.text import counted
from ..sources.remote.jobs import VOUCH, RunRow, VouchOrder
from ..sources.remote.steps import StepGuard, SurveyedJob, TargetSurvey
from .draft import Draft
from .opening import open_machines, opened

SURVEYS_AT_ONCE = 4
MOST_OPENED = 32  # machines, unless the user asks for all
JUST_STARTED = 60  # seconds in which a run's starter may not have been seen yet


@dataclass
class GuardedRun:
    run: RunRow
    is_seen_to: bool = False  # its machine was surveyed or its results are given up; if not, its starter is asked again
    doubt: str = ""  # why it must be left alone
    machine: Machine | None = None
    surveyed: SurveyedJob | None = None
    is_stuck: bool = False
    inside: list[SurveyedJob] = field(default_factory=list[SurveyedJob])  # the jobs of a glidein

    @property
    def key(self) -> JobKey | None:
        return JobKey.of(self.run["schedd"], self.run["job"])

    @property
    def node(self) -> str:
        return host_of(self.run["slot"] or "")

    @property
    def slot_label(self) -> str | None:
        """The slot's name with the host shortened, such as `slot1_1@exec1`."""
        name = SlotName.in_pool(self.run["slot"] or "")
        if not name.slot:
            return self.run["slot"]
        return f"{name.without_host}@{short_host(name.host)}"


async def guard_runs(
    draft: Draft, via: Machine, runs: Sequence[RunRow], save_running: bool = False
) -> list[GuardedRun]:
    """Finds out for each run whether it can be ended safely, and plans the rescues that this takes.

    The starters are asked from `via`. With `save_running`, running jobs' sandboxes are saved too where they can be.
    """
    guarded = [GuardedRun(run, is_seen_to=run["slot"] is None) for run in runs]
    in_slots = [each for each in guarded if each.run["slot"]]
    saving = draft.choices.saving
    if save_running and saving is Saving.ENDED:
        saving = Saving.ALL
    if saving is Saving.ALL or (saving is Saving.ENDED and draft.choices.open_nodes):
        await open_machines(draft, (each.node for each in in_slots))
    closed = [each for each in in_slots if not opened(draft, each.node)]
    if saving is Saving.NONE:
        _give_up(draft, closed)
    elif closed and draft.live:
        await _ask_starters(draft, via, closed)
        doubtful = list(dict.fromkeys(each.node for each in closed if each.doubt))
        await open_machines(draft, doubtful[:MOST_OPENED])
    by_node: dict[str, list[GuardedRun]] = {}
    for each in in_slots:
        by_node.setdefault(each.node, []).append(each)
    for node, there in by_node.items():
        if machine := opened(draft, node):
            await _survey_runs(draft, machine, there, saving)
        else:
            _explain_closed(draft, node, there)
    return guarded


def _give_up(draft: Draft, closed: Sequence[GuardedRun]) -> None:
    for each in closed:
        each.is_seen_to = True
    if closed:
        draft.offers.add("saving")
        draft.notes.append("No starter is asked: if a job has ended under a stuck one, its results are DELETED.")


async def _ask_starters(draft: Draft, via: Machine, guarded: Sequence[GuardedRun]) -> None:
    """Asks the starters whether they live, and sets the `doubt` of each run."""
    runs = [each.run for each in guarded]
    verdicts = await draft.watcher.ask(via.key, VOUCH, {"pool": draft.watcher.other_pool, "runs": runs})
    for each, vouched in zip(guarded, verdicts, strict=True):
        if vouched["verdict"] == "doubt":
            each.doubt = vouched["why"]
        else:
            each.doubt = ""
    if reported := sum(vouched["verdict"] == "reported" for vouched in verdicts):
        draft.notes.append(f"{counted(reported, 'starter')} could not be asked, but reported in the last six minutes.")


def _explain_closed(draft: Draft, node: str, there: Sequence[GuardedRun]) -> None:
    machine = draft.state.machine(node)
    if machine is None:
        draft.offers.add("open_nodes")
        trouble = f"{node} is not open"
    else:
        trouble = f"{node} cannot be opened ({machine.link.why or 'no answer'})"
    for each in there:
        if each.doubt:
            draft.offers.add("saving")
            each.doubt = f"may have ended, since {each.doubt}, and {trouble} to save its results"
    if draft.choices.saving is Saving.ALL:
        draft.notes.append(f"The running jobs' files there are not saved: {trouble}.")


def find_starter(machine: Machine, job: str, slot: str | None, is_parallel: bool = False) -> Process | None:
    """Returns the starter that runs `job` in `slot`, or else one there whose job is not known.

    `slot` may end in the machine's name. A glidein's slots have the same numbers, and its own name after an @.
    """
    wanted = (slot or "").removesuffix(f"@{machine.name}")
    number = SlotName.on_machine(wanted).slot

    def is_of_same_kind(starter: Process) -> bool:
        """True if both slots are a glidein's, or neither is."""
        return ("@" in (starter.slot or "")) == ("@" in wanted)

    starters = [each for each in machine.processes.values() if each.role is Role.STARTER]
    starters = [each for each in starters if SlotName.on_machine(each.slot or "").slot == number]
    # Two schedds can each have a job of this id here, so the starter of the named startd comes first.
    starters.sort(key=lambda each: (each.slot != wanted, not is_of_same_kind(each)))
    for starter in starters:
        if starter.job == job:
            return starter
        # The nodes of a parallel job may go by any of its procs.
        if is_parallel and cluster_of(starter.job or "") == cluster_of(job):
            return starter
    # A starter whose log cannot be read has no known job, and its glidein's name may be unknown too.
    return next((each for each in starters if not each.job and is_of_same_kind(each)), None)


async def _survey_runs(draft: Draft, machine: Machine, there: Sequence[GuardedRun], saving: Saving) -> None:
    starters = [find_starter(machine, each.run["job"], each.run["slot"], each.run["parallel"]) for each in there]
    surveys = await _guard_starters(draft, machine, [each for each in starters if each], saving)
    for each, starter in zip(there, starters, strict=True):
        survey = surveys.get(starter.pid) if starter else None
        if starter is None or survey is None:
            _judge_missing_starter(each, machine)
            continue
        each.machine, each.is_seen_to, each.doubt = machine, True, ""
        each.surveyed = next((run for run in survey["runs"] if run["pid"] == starter.pid), None)
        each.inside = [run for run in survey["runs"] if run is not each.surveyed]
        has_left_its_job = each.surveyed is not None and (each.surveyed["unreaped"] or each.surveyed["dead"])
        is_stopped = survey["state"] == "T"
        each.is_stuck = (
            has_left_its_job or is_stopped or draft.has_finding(KindName.STUCK_STARTER, machine, starter.pid)
        )


def _judge_missing_starter(guarded: GuardedRun, machine: Machine) -> None:
    """A job without a starter has no sandbox to lose. Doubt stays only if this user cannot see HTCondor's processes."""
    sees_htcondor = machine.privileged or any(each.role is Role.MASTER for each in machine.processes.values())
    if sees_htcondor:
        guarded.doubt = ""
        guarded.is_seen_to = (guarded.run["seconds"] or 0) > JUST_STARTED
    else:
        guarded.doubt = f"may have ended, and {machine.user} cannot see its starter on {machine.name}"


async def _guard_starters(
    draft: Draft, machine: Machine, starters: Sequence[Process], saving: Saving
) -> dict[int, TargetSurvey]:
    """Adds one step that rescues for all of them. A starter that has exited has no survey."""
    turn = asyncio.Semaphore(SURVEYS_AT_ONCE)

    async def survey(starter: Process) -> TargetSurvey | None:
        async with turn:
            try:
                return await draft.survey(machine, starter)
            except Problem:
                if await draft.watcher.until(lambda state: _has_exited(state.machine(machine.key), starter), 5):
                    return None
                raise

    surveys = await asyncio.gather(*map(survey, starters))
    found = {starter: each for starter, each in zip(starters, surveys, strict=True) if each}
    planned, sandboxes = len(draft.steps), len(draft.sandboxes)
    guards: list[StepGuard] = [draft.protect(machine, starter, each, saving=saving) for starter, each in found.items()]
    del draft.steps[planned:]
    if guards and saving is not Saving.NONE:
        saved = sum(each.saved for each in draft.sandboxes[sandboxes:])
        if not saved:
            text = f"Look at {counted(len(guards), 'job')} again, and rescue the sandbox of any that has ended by then"
        elif saved < len(guards):
            text = f"Rescue {counted(saved, 'sandbox', 'sandboxes')}, and that of any other job that has ended by then"
        else:
            text = f"Rescue {counted(saved, 'sandbox', 'sandboxes')}"
        draft.add(machine, text, {"do": "rescue-each", "guards": guards})
    return {starter.pid: each for starter, each in found.items()}


def _has_exited(machine: Machine | None, starter: Process) -> bool:
    return machine is not None and starter.pid not in machine.processes


def block_if_in_doubt(draft: Draft, via: Machine, guarded: Sequence[GuardedRun]) -> None:
    """Blocks a plan that cannot leave any of these runs alone if one is in doubt, now or when it is carried out."""
    for each in guarded:
        if each.doubt:
            why = f"Job {each.run['job']} in {each.slot_label} {each.doubt}"
            draft.block(why, ways=[WayPast(PlanOption.NO_RESCUE, "{} gives them up.")])
    if asked := [each.run for each in guarded if not each.is_seen_to]:
        order = VouchOrder(do="vouch", pool=draft.watcher.other_pool, runs=asked)
        draft.add(via, f"Make sure again that {counted(len(asked), 'starter')} on other machines still live", order)
