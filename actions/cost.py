"""What becomes of each job whose run a plan ends, and the steps in the queue that go with it."""

from collections.abc import Callable, Mapping, Sequence

from ..model.job_key import JobKey
from ..model.job_status import IN_A_RUN
from ..model.machine import Machine
from ..model.names import SlotName
from ..model.plan import Loss, PlanOption, Saving, Starter, Step, WayPast
from ..model.problem import Problem
from ..model.verbs import JOB_VERBS, Verb
from ..sources.remote.jobs import RunRow
from ..sources.remote.steps import SurveyedJob
from .draft import Draft, key_of
from .guard_runs import GuardedRun, block_if_in_doubt, guard_runs
from .opening import opened
from .schedd import Queued, look_up, schedd_host

_HOLD = JOB_VERBS[Verb.HOLD]


def record_loss(draft: Draft, run: SurveyedJob, fate: str) -> None:
    """Records that the plan stops a job whose machine has been surveyed."""
    deletes = run["state"] != "running" and run["has_sandbox"] and not _keeps_output(draft, run)
    draft.losses.append(Loss(key_of(run), run["owner"], run["slot"], run["run_time"], fate, deletes))


def record_guarded_loss(draft: Draft, guarded: GuardedRun, fate: str, fate_if_ended: str) -> None:
    """Records that the plan stops a run that went through `guard_runs`.

    `{again}` in `fate` stands for where the job starts from. `fate_if_ended` is used for a job that may have ended.
    """
    run, surveyed = guarded.run, guarded.surveyed
    if surveyed and surveyed["state"] != "running":
        record_loss(draft, surveyed, f"{files_fate(draft, surveyed)}, and {fate_if_ended}")
        return
    seconds, checkpoints = run["seconds"], False
    if surveyed:
        seconds, checkpoints = surveyed["run_time"], surveyed.get("checkpoints", False)
    again = restart_fate(run["parallel"], checkpoints)
    fate = fate.format(again=again)
    deletes = run["uploading"] and draft.choices.saving is Saving.NONE
    if deletes:
        fate = f"has ended; its results are DELETED, and {fate_if_ended}"
    draft.losses.append(Loss(guarded.key, run["owner"], guarded.slot_label, seconds, fate, deletes))


def restart_fate(is_parallel: bool, checkpoints: bool) -> str:
    if is_parallel:
        return "starts over, on all of its nodes"
    if checkpoints:
        return "starts over from its last checkpoint"
    return "starts over"


def rerun_fate(run: SurveyedJob | None) -> str:
    """Says what becomes of a job that is not known to be running, and is not held."""
    if run and (run["unreaped"] or run["dead"]):
        return "it runs again"
    return "it runs again, unless its starter delivers first"


def _keeps_output(draft: Draft, run: SurveyedJob) -> bool:
    return draft.saves(run) or bool(run.get("output_in_place"))


def files_fate(draft: Draft, run: SurveyedJob) -> str:
    """Says what becomes of the files of a job that is not known to be running."""
    if run["state"] == "ended":
        state = "has ended"
    elif doubt := run.get("doubt"):
        state = f"may have ended ({doubt})"
    else:
        state = "may have ended"
    if folder := run.get("output_in_place"):
        return f"{state}; its output stays in {folder}, where it wrote it"
    if not run["has_sandbox"]:
        return f"{state}; it has no sandbox"
    if draft.saves(run):
        return f"{state}; its files are saved"
    return f"{state}; its results are DELETED"


def add_requeue(draft: Draft, queued: Queued, job: str, goal: str) -> None:
    """Adds a hold and a release, because HTCondor leaves a suspended job Suspended for good when its run ends."""
    text = f"Hold and release job {job} if it is still Suspended: {queued.command_line('condor_hold')} {job}"
    draft.steps.append(Step(queued.via.key, text, queued.requeue_order(job), optional=True, after=goal))


def _is_in_slot(run: RunRow, slot: str | None, host: str) -> bool:
    if run["slot"] is None or slot is None:  # the local universe has no slot
        return run["slot"] is None and slot is None
    parts = run["slot"].lower().split("@")
    # A glidein's owner writes its logs, and could name the job in the site's own slot of that name.
    if "@" in slot and len(parts) < 3:
        return False
    is_same_slot = len(parts) == 1 or parts[0] == SlotName.on_machine(slot.lower()).slot
    return is_same_slot and parts[-1] == host.lower()


def first_proc(key: JobKey | None) -> JobKey | None:
    """Returns the key of the cluster's proc 0, by which the queue knows a parallel job's run."""
    if key is None:
        return None
    return key._replace(id=f"{key.cluster}.0")


def _queued_as(run: SurveyedJob) -> JobKey | None:
    if run.get("parallel"):
        return first_proc(key_of(run))
    return key_of(run)


async def record_parallel_losses(draft: Draft, machine: Machine, runs: Sequence[SurveyedJob]) -> None:
    """Records the loss of the other nodes of each parallel job among the runs that end on `machine`."""
    has_ended: dict[JobKey | None, bool] = {}
    for run in runs:
        if run.get("parallel"):
            has_ended[_queued_as(run)] = has_ended.get(_queued_as(run), False) or run["state"] == "ended"
    await record_losses_on_other_nodes(
        draft, has_ended, lambda node: any(_is_in_slot(node, run["slot"], machine.name) for run in runs)
    )


async def record_losses_on_other_nodes(
    draft: Draft, has_ended: Mapping[JobKey | None, bool], is_counted: Callable[[RunRow], bool]
) -> None:
    """Guards and records the other nodes of parallel jobs: the end of one node evicts them all, wherever they run.

    If a node has ended, the job is held and may never run again, so the sandboxes of its running nodes are saved too.
    """
    for key, save_running in has_ended.items():
        try:
            if key is None or key.schedd is None:
                raise Problem("its schedd is not known")
            queued = await look_up(draft, key.schedd, [key.id])
        except Problem as problem:
            why = f"The other nodes of parallel job {key or '?'} are evicted too, and cannot be found ({problem.why})"
            draft.offers.add("saving")
            if draft.choices.saving is Saving.NONE:
                draft.deletions.append(f"any results on them. {why}.")
            else:
                draft.block(why, ways=[WayPast(PlanOption.NO_RESCUE, "{} gives up their work.")])
            continue
        others = [run for run in queued.reply["runs"] if not is_counted(run)]
        guarded = await guard_runs(draft, queued.via, others, save_running)
        block_if_in_doubt(draft, queued.via, guarded)
        for each in guarded:
            record_guarded_loss(
                draft, each, "is another node of that job, and is evicted with it", "it is evicted with that job"
            )


class Evictions:
    """The jobs that a plan evicts by ending their starters on one machine.

    `goal` is the goal of the steps that end those starters.
    """

    def __init__(self, draft: Draft, machine: Machine, goal: str = "") -> None:
        self._draft = draft
        self._machine = machine
        self._goal = goal
        self._troubles: dict[str, str] = {}  # by schedd, so that a silent one is waited for once
        self._queued: dict[JobKey, Queued] = {}
        self._holds: dict[JobKey, dict[Starter, str]] = {}

    async def hold_and_record_losses(self, runs: Sequence[SurveyedJob]) -> list[SurveyedJob]:
        """Records the jobs as stopped, and holds those that have ended and keep their output.

        Returns the jobs that are not held.
        """
        draft = self._draft
        unheld: list[SurveyedJob] = []
        for run in runs:
            if run["state"] == "ended" and _keeps_output(draft, run) and await self._hold(run):
                fate = f"{files_fate(draft, run)}, it is held"
                draft.losses.append(Loss(key_of(run), run["owner"], run["slot"], 0, fate))
                continue
            unheld.append(run)
            if self._goal and run.get("suspended") and not await self._requeue(run):
                fate = "stays Suspended in the queue, until someone holds and releases it"
            elif run["state"] == "running":
                fate = restart_fate(run.get("parallel", False), run.get("checkpoints", False))
            else:
                fate = rerun_fate(run)
            if run["state"] != "running":
                fate = f"{files_fate(draft, run)}, and {fate}"
            record_loss(draft, run, fate)
        return unheld

    async def _look_up(self, key: JobKey | None) -> Queued:
        if key is None or (key.schedd is None and self._draft.live):
            raise Problem("its schedd is not known")
        schedd = key.schedd or "SCHEDD"
        if schedd in self._troubles:
            raise Problem(self._troubles[schedd])
        if key not in self._queued:
            try:
                self._queued[key] = await look_up(self._draft, schedd, [key.id], near=self._machine)
            except Problem as problem:
                self._troubles[schedd] = problem.why
                raise
        return self._queued[key]

    async def _running_here(self, run: SurveyedJob) -> Queued:
        """Raises Problem unless the schedd has the job in that very slot, and lets us act on it."""
        queued = await self._look_up(_queued_as(run))
        for group in queued.reply["groups"]:
            if denied := group["denied"]:
                raise Problem(f"from {queued.via.name}, {denied}")
        is_here = any(_is_in_slot(each, run["slot"], self._machine.name) for each in queued.reply["runs"])
        if self._draft.live and not is_here:
            raise Problem("the schedd no longer has it running here")
        return queued

    async def _hold(self, run: SurveyedJob) -> bool:
        draft, key = self._draft, _queued_as(run)
        if key is None:
            return False
        draft.offers.add("hold")
        if not draft.choices.hold:
            return False
        starter = Starter(self._machine.key, run["pid"])
        if key in self._holds:  # another node of a parallel job
            self._holds[key][starter] = key.id
            return True
        purpose = "so that it does not run again"
        if draft.saves(run):
            purpose = "with the rescue path as the reason"
        try:
            queued = await self._running_here(run)
        except Problem as problem:
            draft.steps.append(Step(self._machine.key, f"Hold job {key}, {purpose}", skip=problem.why))
            return False
        running = [job for group in queued.reply["groups"] if group["status"] in IN_A_RUN for job in group["jobs"]]
        order = queued.order(_HOLD, running=running)
        order["gives_up_results"] = True  # the steps before this one have dealt with them
        self._holds[key] = {starter: key.id}
        text = f"Hold it, {purpose}: {queued.command_line(_HOLD.tool)} {key}"
        draft.steps.append(Step(queued.via.key, text, order, optional=True, held_for=self._holds[key]))
        if self._goal and draft.saves(run):
            self._offer_delivery(queued, run, starter)
        return True

    def _offer_delivery(self, queued: Queued, run: SurveyedJob, starter: Starter) -> None:
        draft = self._draft
        submit = opened(draft, schedd_host(draft.state, queued.schedd))
        if submit is None:
            return
        may_write_as_owner = submit.privileged or submit.user == run["owner"]
        if not may_write_as_owner:
            return
        draft.offers.add("deliver")
        if draft.choices.deliver:
            text = (
                f"Deliver the output of job {run['job']} to {run['owner']}; then have HTCondor complete the job "
                "without running it, or do as its exit policy asks"
            )
            draft.steps.append(Step(submit.key, text, after=self._goal, delivers=starter, adds_to_result=True))

    async def _requeue(self, run: SurveyedJob) -> bool:
        try:
            queued = await self._running_here(run)
        except Problem:
            return False
        add_requeue(self._draft, queued, str(run["job"]), self._goal)
        return True
