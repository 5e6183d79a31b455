"""What the probe remembers of one plan between its steps, and the rescue that guards each of them."""

import threading
import time
from typing import TYPE_CHECKING, Callable, Dict, FrozenSet, List, NamedTuple, Optional, Set, Tuple, cast

from ..base.refusal import Refusal
from ..base.text import listed
from ..context import Context, Json, Request
from ..machine.sandbox_place import NoSandbox
from ..machine.starter_job import StarterJob
from ..processes.family import ENDED, JOB, RUNNING, Member
from ..rescue import save as rescue
from ..rescue.streams import unsent_output
from ..rescue.walking import CREDENTIAL, TooLarge
from .evidence import StuckEvidence
from .runs import SETTLING, OpenSandbox, open_sandbox, runs_under
from .target import TargetChanged, identify, is_alive, state_of, wait_for

if TYPE_CHECKING:
    from ...sources.remote.jobs import ItemResultRow
    from ...sources.remote.steps import (
        AfterDrain,
        RescueWishes,
        RunArgs,
        SavedSandbox,
        StepGuard,
        StepOutcome,
        StepProgress,
    )
    from ...sources.remote.trace import StageRow
    from ..rescue.destination import Delivery

DONE: "StepOutcome" = "done"
NO_EFFECT: "StepOutcome" = "no effect"
FAILED: "StepOutcome" = "failed"
Result = Tuple["StepOutcome", str]  # the outcome, and a sentence on what was seen
Key = Tuple[int, int]  # a process's pid and birth

# While one sandbox is copied, another job may end.
MOST_SWEEPS = 20
LEFT_OUT_SHOWN = 8
WORTH_A_BAR = 1.5  # seconds of copying, after which the sandbox is measured for a progress bar


class Drain(NamedTuple):
    startd: str  # its name in DAEMON_LIST
    reason: str
    afterwards: "AfterDrain"
    start: Optional[str] = None  # the START expression for as long as it lasts


class Stage(NamedTuple):
    """How far a job had got. One that was saved before it was known to have ended is saved again if this changes."""

    state: str
    processes: FrozenSet[int]  # those that its starter had started


class Session:
    def __init__(self) -> None:
        self.stopped = threading.Event()
        self.targets: Dict[Key, Member] = {}  # identified by an earlier step
        self.doomed: Dict[Key, Member] = {}  # what must be gone with the target
        self.saved: Dict[Key, Stage] = {}  # each saved job's stage when it was saved, by its starter
        self.seen_running: Set[Key] = set()
        self.drain: Optional[Drain] = None  # of the startd that is being restarted
        self.evidence = StuckEvidence()
        self.deliveries: Dict[str, "Delivery"] = {}  # those that are done, by the rescue's path
        self.remove_test_job: Optional[Callable[[], str]] = None


class Work:
    """One step under way."""

    def __init__(self, context: Context, request: "Request[RunArgs]", session: Session) -> None:
        self.context = context
        self.session = session
        self.plan = request.args["plan"]
        self.rescued: List["SavedSandbox"] = []
        self.notes: List[str] = []
        self.stranded: List[int] = []  # the starters that a daemon had when it got SIGKILL
        self.results: List["ItemResultRow"] = []  # of a step on many jobs or machines
        self._request = request
        self._told = 0.0

    def tell(
        self, text: str, done: Optional[float] = None, total: Optional[float] = None, in_bytes: bool = False
    ) -> None:
        """Reports the step's progress. `done` and `total` are seconds, or bytes with `in_bytes`."""
        if total is None or time.monotonic() - self._told > 0.2:
            self._told = time.monotonic()
            self._report({"text": text, "done": done, "total": total, "in_bytes": in_bytes})

    def tell_stage(self, row: "StageRow") -> None:
        self._report({"text": "", "done": None, "total": None, "stage": row})

    def _report(self, progress: "StepProgress") -> None:
        self._request.progress(dict(progress))

    def wait(
        self, what: str, condition: Callable[[], object], seconds: float, stoppable: bool = False, poll: float = 0.2
    ) -> bool:
        """Waits up to `seconds` for the condition, reporting progress meanwhile. True if it was met."""
        began = time.monotonic()
        met: List[bool] = []

        def is_over() -> bool:
            if condition():
                met.append(True)
            self.tell(f"waiting for {what}", time.monotonic() - began, seconds)
            if met:
                return True
            return stoppable and self.session.stopped.is_set()

        wait_for(is_over, seconds, poll)
        return bool(met)

    def target(self, order: "StepGuard") -> Member:
        """Returns the order's process, checked just now. It may be dead only if an earlier step saw it alive."""
        wanted = order["target"]
        key = wanted["pid"], wanted["birth"]
        known = self.session.targets.get(key)
        try:
            member = identify(self.context, wanted)
        except TargetChanged:
            if known is None or is_alive(known):
                raise
            return known
        needs_live_target = known is None and self._request.args["order"]["do"] != "rescue"
        if needs_live_target and state_of(member) == "Z":
            raise TargetChanged(f"Pid {member.pid} has become a zombie, which no signal can affect")
        self.session.targets[key] = member
        return member

    def doom(self, members: List[Member]) -> None:
        """Notes processes that must be gone when the plan ends."""
        self.session.doomed.update(((each.pid, each.stat.birth), each) for each in members)

    def guarded_target(self, order: "StepGuard") -> Member:
        """Returns the target, after saving every sandbox that its end would destroy and that must not be lost."""
        for _ in range(MOST_SWEEPS):
            if self.session.stopped.is_set():
                raise Refusal("This step was not taken")
            target = self.target(order)
            if "rescue" not in order or state_of(target) is None:
                return target
            runs = runs_under(self.context, target)
            most = order.get("most_jobs")
            if most is not None and len(runs) > most:
                raise TargetChanged(f"It now runs {len(runs)} jobs, more than the plan was confirmed for")
            unsaved = [run for run in runs if self._is_due(run, order["rescue"])]
            if not unsaved:
                return target
            for run in unsaved:
                self._save(run, order["rescue"])
        raise TargetChanged("Jobs end faster than their sandboxes can be rescued")

    def _is_due(self, run: StarterJob, wishes: "RescueWishes") -> bool:
        """True if the run's sandbox must be saved now."""
        if wishes["saving"] == "none":
            return False
        if wishes["only_dead"] and not run.dead:
            return False
        state, was_running = run.progress.state, run.key in self.session.seen_running
        if state == RUNNING:
            self.session.seen_running.add(run.key)
        saved = self.session.saved.get(run.key)
        if saved is None and wishes["saving"] == "all":
            return True
        if state == RUNNING:
            return False
        was_seen_before = was_running or saved is not None
        if run.is_evicted and was_seen_before:
            return False  # an earlier step may have evicted it, as the plan said
        if saved is None:
            return True
        return saved.state != ENDED and saved != _stage(run)

    def _save(self, run: StarterJob, wishes: "RescueWishes") -> None:
        label = f"job {run.job}" if run.job else f"starter {run.starter.pid}"
        rescue_dir = rescue_dir_for(self.context, wishes["dir"])
        try:
            with open_sandbox(run, time.monotonic() + SETTLING) as sandbox:
                if sandbox:
                    advance = self._advancing(f"copying the files of {label}", sandbox)
                    self._keep(rescue.save(_source(run, sandbox, wishes), rescue_dir, advance))
        except (OSError, TooLarge, NoSandbox) as error:
            why = getattr(error, "strerror", None) or error
            raise Refusal(f"The sandbox of {label} cannot be rescued: {why}") from None
        self.session.saved[run.key] = _stage(run)

    def _advancing(self, what: str, sandbox: OpenSandbox) -> Callable[[int], None]:
        began = time.monotonic()
        copied = 0
        total: Optional[int] = None
        self.tell(what)

        def advance(count: int) -> None:
            nonlocal copied, total
            if self.session.stopped.is_set():
                raise Refusal("The rescue was cancelled, and its partial copy removed")
            copied += count
            if total is None and time.monotonic() - began > WORTH_A_BAR:
                total = rescue.measure(sandbox.fd, sandbox.as_owner, sandbox.account.name, time.monotonic() + 2)["size"]
            if total is not None:
                self.tell(what, copied, max(total, copied, 1), in_bytes=True)

        return advance

    def _keep(self, manifest: Json) -> None:
        remarks = sorted(manifest["left_out"], key=lambda each: each[1] == CREDENTIAL)
        lines = [f"{name}: {why}"[:300] for name, why in remarks[:LEFT_OUT_SHOWN]]
        if len(remarks) > LEFT_OUT_SHOWN:
            lines.append(f"and {len(remarks) - LEFT_OUT_SHOWN} more, listed in manifest.json")
        changing = manifest.pop("changing")
        if changing:
            self.notes.append(f"{len(changing)} of the files kept changing while they were copied: {changing[0]}")
        suspected = manifest.pop("suspected")
        if suspected:
            self.notes.append(f"Saved, though the name suggests a credential: {listed(suspected, LEFT_OUT_SHOWN)}.")
        if not manifest["owners_kept"]:
            self.notes.append("The rescue folder's file system did not let the files keep their owner.")
        manifest.pop("untouched", None)
        saved = cast("SavedSandbox", dict(manifest, left_out=lines))
        self.rescued.append(saved)
        self._report({"text": "saved", "done": None, "total": None, "rescued": saved})


def _stage(run: StarterJob) -> Stage:
    children = (each for each in run.processes if each.stat.ppid == run.starter.pid and each.role == JOB)
    return Stage(run.progress.state, frozenset(each.pid for each in children if each.stat.state != "Z"))


def _source(run: StarterJob, sandbox: OpenSandbox, wishes: "RescueWishes") -> rescue.RescueSource:
    unsent = unsent_output(run.starter.pid, run.streams)
    facts = dict(_facts(run, sandbox), stream_trouble=unsent.trouble, precaution=wishes.get("precaution", False))
    return rescue.RescueSource(sandbox.fd, sandbox.as_owner, facts, unsent.tails, run.began)


def _facts(run: StarterJob, sandbox: OpenSandbox) -> Json:
    """Returns what the rescue's manifest records about the job."""
    return {
        "starter": run.starter.pid,
        "slot": run.starter.slot,
        "job": run.job,
        "global_job_id": run.identity.global_id,
        "run_started": run.identity.queue_ad.get("JobCurrentStartDate"),
        "schedd": run.identity.schedd,
        "submit_host": run.submit_host,
        "owner": run.owner or sandbox.account.name,
        "owner_confirmed": run.identity.is_owner_confirmed,
        "account": sandbox.account.name,
        "sandbox": sandbox.path,
        "output_in_place": run.output_in_place,
        "job_state": run.progress.state,
        "exit_code": run.exit_code,
        "exit_signal": run.exit_signal,
        "ending": run.ending(),
    }


def rescue_dir_for(context: Context, wanted: Optional[str]) -> str:
    # A user's personal pool has no say in where root may write.
    sites = [each for each in context.installations() if each.trusted]
    folders = [folder for each in sites for folder in each.execute_folders()]
    folders += filter(None, (each.settings.get("LOCAL_UNIV_EXECUTE") for each in sites))
    return rescue.rescue_dir_path(wanted, folders)
