"""A plan under construction, with the rescue that comes before whatever deletes a sandbox."""

from collections.abc import Sequence
from contextlib import suppress

from ..model.finding import Severity
from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.machine import Machine
from ..model.plan import Choices, Loss, Obstacle, Plan, PlanOption, RescueDir, Sandbox, Saving, Starter, Step, WayPast
from ..model.problem import Problem
from ..model.process import Process
from ..model.state import Mode, State
from ..model.text import counted, size
from ..sources.remote.steps import SURVEY, Order, RescueDirSurvey, StepGuard, SurveyArgs, SurveyedJob, TargetSurvey
from .survey import from_state, identity
from .watcher import Watcher

SUDO = "Run condortop as root, or with --sudo."
_ANOTHER_PLACE = WayPast(PlanOption.RESCUE_DIR, "Name another place with {}.")
READ_ONLY = Obstacle("Actions are switched off, by --read-only or the read_only setting")


def key_of(run: SurveyedJob) -> JobKey | None:
    return JobKey.of(run.get("schedd"), run["job"])


def job_label(job: JobKey | str | None, slot: str | None) -> str:
    name = f"job {job}" if job else "the job"
    if slot:
        return f"{name} in {slot}"
    return name


class Draft:
    def __init__(self, watcher: Watcher, state: State, live: bool, intent: Intent, choices: Choices) -> None:
        self.watcher = watcher
        self.state = state
        self.live = live
        self.intent = intent
        self.choices = choices
        self.title = intent.verb.label
        self.host = intent.host
        self.steps: list[Step] = []
        self.losses: list[Loss] = []
        self.sandboxes: list[Sandbox] = []
        self.rescue_dir: RescueDir | None = None
        self.notes: list[str] = []
        self.offers: set[str] = set()
        self.obstacle: Obstacle | None = None
        self.instead: Intent | None = None
        self.sweeping = ""
        self.details: list[tuple[str, str]] = []
        self.then: Intent | None = None
        self.undo: Intent | None = None
        self.question = ""
        self.remedy: Intent | None = None  # what would help, should the plan turn out to have nothing to do
        self.deletions: list[str] = []
        self.unfinished = ""
        self.parting_notes: list[str] = []
        self.aliases: list[str] = []
        self._saved: set[tuple[int, JobKey | None]] = set()

    def plan(self) -> Plan:
        # Steps that follow up on a goal come after every step that tries for it.
        steps = sorted(self.steps, key=lambda step: bool(step.after))
        return Plan(
            intent=self.intent,
            title=self.title,
            host=self.host,
            choices=self.choices,
            steps=tuple(steps),
            losses=tuple(self.losses),
            sandboxes=tuple(self.sandboxes),
            rescue_dir=self.rescue_dir,
            notes=tuple(dict.fromkeys(self.notes)),
            obstacle=self.obstacle,
            instead=self.instead,
            offers=frozenset(self.offers),
            sweeping=self.sweeping,
            details=tuple(self.details),
            then=self.then,
            undo=self.undo,
            question=self.question,
            deletions=tuple(self.deletions),
            unfinished=self.unfinished,
            parting_notes=tuple(self.parting_notes),
            aliases=tuple(self.aliases),
        )

    def add(self, machine: Machine, text: str, order: Order, goal: str = "", skip: str = "") -> None:
        self.steps.append(Step(machine.key, text, order, goal=goal, skip=skip))

    def add_details(self, label: str, lines: Sequence[str]) -> None:
        for line in lines:
            self.details.append((label, line))
            label = ""  # only the first line has one

    def offer_undo(self, intent: Intent, *how: str) -> None:
        """Offers that intent once the plan is done. The lines of `how` tell the way without the dialog."""
        self.undo = intent
        self.add_details("Undo", how)

    def block(self, why: str, cure: str = "", instead: Intent | None = None, ways: Sequence[WayPast] = ()) -> None:
        """Marks the plan as impossible. Only the first obstacle is kept."""
        if self.obstacle is None:
            self.obstacle, self.instead = Obstacle(why, cure, tuple(ways)), instead

    def has_finding(self, kind: str, machine: Machine, pid: int) -> bool:
        """True if that process has an active critical finding of this kind.

        Warnings do not count: a `hung-daemon` warning only means that the daemon is slow to answer.
        """
        wanted = (kind, machine.name, pid, Severity.CRITICAL, True)
        return any(
            (each.kind, each.host, each.pid, each.severity, each.active) == wanted for each in self.state.findings
        )

    async def survey(self, machine: Machine, target: Process, ask_daemon: bool = False) -> TargetSurvey:
        args: SurveyArgs = {"target": identity(target), "ask_daemon": ask_daemon, "dir": self.choices.rescue_dir}
        if self.live:
            survey = await self.watcher.ask(machine.key, SURVEY, args)
            if survey["read_only"]:
                self.block(READ_ONLY.why)
            return survey
        if self.state.mode is Mode.REPLAY:  # the recording may hold the answer
            with suppress(Problem):
                return await self.watcher.ask(machine.key, SURVEY, args)
        return from_state(machine, target, self.choices.rescue_dir)

    def need_to_signal(self, machine: Machine, target: Process, survey: TargetSurvey) -> None:
        if survey["untouchable"]:
            self.block(f"Pid {target.pid} is never signalled: {survey['untouchable']}")
        elif not survey["may_signal"]:
            self.block(f"{machine.user} has no right to signal pid {target.pid} on {machine.name}: it takes root", SUDO)

    def saves(self, run: SurveyedJob) -> bool:
        return (run["pid"], key_of(run)) in self._saved

    def protect(
        self,
        machine: Machine,
        target: Process,
        survey: TargetSurvey,
        only_dead: bool = False,
        saving: Saving | None = None,
    ) -> StepGuard:
        """Plans the rescue of what `target` would take with it.

        Returns the guard for later orders, with which the probe saves what has ended since, just before it acts.
        """
        saving = saving or self.choices.saving
        guard: StepGuard = {
            "target": identity(target),
            "rescue": {"saving": saving.value, "dir": self.choices.rescue_dir, "only_dead": only_dead},
        }
        runs = [run for run in survey["runs"] if run["has_sandbox"]]
        if only_dead:
            runs = [run for run in runs if run["dead"]]
        saved = [run for run in runs if _is_to_be_saved(run, saving)]
        self._saved.update((run["pid"], key_of(run)) for run in saved)
        self.sandboxes += (_sandbox(machine, run, run in saved) for run in runs)
        place = survey["rescue_dir"]
        if runs:
            self.offers.add("saving")
            self.rescue_dir = RescueDir(machine.name, place["path"], place["free"])
        if saved:
            self._check_rescue(saved, place)
            if len(saved) == 1:
                what = f"the sandbox of {job_label(saved[0]['job'], saved[0]['slot'])}"
            else:
                what = counted(len(saved), "sandbox", "sandboxes")
            self.add(machine, f"Rescue {what} to {place['path']}", {"do": "rescue", **guard})
        return guard

    def _check_rescue(self, saved: Sequence[SurveyedJob], place: RescueDirSurvey) -> None:
        for run in saved:
            if trouble := run["sandbox_trouble"]:
                why = f"The sandbox of {job_label(run['job'], run['slot'])} cannot be rescued: {trouble['why']}"
                self.block(why, trouble["cure"], ways=[WayPast(PlanOption.NO_RESCUE, "Otherwise {} gives it up.")])
        if place["trouble"]:
            self.block(place["trouble"]["why"], ways=[_ANOTHER_PLACE])
        needed = sum(run["amount"]["size"] for run in saved if run["amount"])
        if place["free"] is not None and needed >= place["free"]:
            self.block(
                f"The rescue needs {size(needed)}, and {place['path']} has {size(place['free'])} free",
                ways=[_ANOTHER_PLACE],
            )


def _is_to_be_saved(run: SurveyedJob, saving: Saving) -> bool:
    if saving is Saving.ENDED:
        return run["state"] != "running"
    return saving is Saving.ALL


def _sandbox(machine: Machine, run: SurveyedJob, saved: bool) -> Sandbox:
    starter = Starter(machine.key, run["pid"])
    has_results = run["state"] != "running" and not run.get("output_in_place")
    amount = run["amount"]
    if amount is None:
        return Sandbox(starter, run["slot"], key_of(run), has_results, saved, None)
    measured = amount["size"], amount["files"], amount["at_least"]
    return Sandbox(starter, run["slot"], key_of(run), has_results, saved, *measured)
