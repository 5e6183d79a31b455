"""What becomes of each job whose starter a plan ends, and the steps in the queue that go with it."""

from collections.abc import Sequence

from ..model.machine import Machine
from ..model.plan import Loss, Step
from ..model.problem import Problem
from ..sources.remote.steps import SurveyedJob
from .draft import Draft
from .schedd import QueuedJob, ScheddTrouble, find_job


def lose(draft: Draft, run: SurveyedJob, fate: str) -> None:
    draft.losses.append(Loss(run["job"], run["owner"], run["slot"], run["run_time"], fate))


def restart_fate(run: SurveyedJob) -> str:
    if run.get("parallel"):
        return "starts over, on all of its nodes"
    if run.get("checkpoints"):
        return "starts over from its last checkpoint"
    return "starts over"


def rerun_fate(run: SurveyedJob) -> str:
    """For a job that is not known to be running, and is not held."""
    if run["unreaped"] or run["dead"]:
        return "it runs again"
    return "it runs again, unless its starter delivers first"


def files_fate(draft: Draft, run: SurveyedJob) -> str:
    """For a job that is not known to be running."""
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


async def hold_and_lose(
    draft: Draft, machine: Machine, runs: Sequence[SurveyedJob], goal: str = ""
) -> list[SurveyedJob]:
    """Counts the jobs as stopped, and holds those that have ended and keep their output. Returns the others.

    `goal` is that of the steps that end their starters.
    """
    queue = _QueueSteps(draft, machine)
    unheld: list[SurveyedJob] = []
    for run in runs:
        keeps_output = draft.saves(run) or bool(run.get("output_in_place"))
        if run["state"] == "ended" and keeps_output and await queue.hold(run):
            fate = f"{files_fate(draft, run)}, it is held"
            draft.losses.append(Loss(run["job"], run["owner"], run["slot"], 0, fate))
            continue
        unheld.append(run)
        if goal and run.get("suspended") and not await queue.requeue(run, goal):
            fate = "stays Suspended in the queue, until someone holds and releases it"
        elif run["state"] == "running":
            fate = restart_fate(run)
        else:
            fate = rerun_fate(run)
        if run["state"] != "running":
            fate = f"{files_fate(draft, run)}, and {fate}"
        lose(draft, run, fate)
    return unheld


def add_requeue(draft: Draft, queued: QueuedJob, goal: str, skip: str = "") -> None:
    """HTCondor leaves a suspended job Suspended for good when its run ends."""
    text = f"Hold and release job {queued.job} if it is still Suspended: {queued.command('condor_hold')}"
    draft.steps.append(Step(queued.via.key, text, queued.order("requeue"), skip=skip, optional=True, after=goal))


class _QueueSteps:
    def __init__(self, draft: Draft, machine: Machine) -> None:
        self._draft = draft
        self._machine = machine
        self._troubles: dict[str | None, str] = {}  # by schedd, so that a silent one is waited for once

    async def hold(self, run: SurveyedJob) -> bool:
        if run["job"] is None:
            return False
        self._draft.offers.add("hold")
        if not self._draft.choices.hold:
            return False
        queued, skip = await self._find(run, run["job"])
        purpose = "with the rescue path as the reason" if self._draft.saves(run) else "so that it does not run again"
        text = f"Hold it, {purpose}: {queued.command('condor_hold')}"
        step = Step(queued.via.key, text, queued.order("hold"), skip=skip, optional=True, rescued_starter=run["pid"])
        self._draft.steps.append(step)
        return not skip

    async def requeue(self, run: SurveyedJob, goal: str) -> bool:
        if run["job"] is None:
            return False
        queued, skip = await self._find(run, run["job"])
        add_requeue(self._draft, queued, goal, skip)
        return not skip

    async def _find(self, run: SurveyedJob, job: str) -> tuple[QueuedJob, str]:
        """The job in its queue, and why it cannot be acted on, if so."""
        schedd = run.get("schedd") or run["submit_host"]
        assumed = QueuedJob(self._machine, job, schedd)
        if not self._draft.live or schedd in self._troubles:
            return assumed, self._troubles.get(schedd, "")
        try:
            queued = await find_job(self._draft.watcher, job, schedd, self._machine)
        except Problem as problem:
            if isinstance(problem, ScheddTrouble):
                self._troubles[schedd] = problem.why
            return assumed, problem.why
        if run.get("global_job_id") not in (None, queued.global_id):
            return assumed, f"job {job} in that queue is another job"
        # A glidein's owner writes its logs, and could name the job in the site's own slot of that name.
        is_other_startd = "@" in (run["slot"] or "") and (queued.remote_host or "").count("@") < 2
        is_parallel_node = run.get("parallel") and run.get("global_job_id")  # the queue names only its first slot
        if is_other_startd or not (is_parallel_node or queued.runs_in(run["slot"], self._machine.name)):
            return queued, "the schedd no longer has it running here"
        return queued, ""
