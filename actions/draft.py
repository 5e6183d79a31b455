"""A plan under construction, and what all plans share: the cost, and rescue before hold before kill."""

from collections.abc import Sequence
from contextlib import suppress

from ..model.finding import Severity
from ..model.intent import Intent
from ..model.machine import Machine
from ..model.plan import Choices, Loss, Obstacle, Plan, RescueDir, Sandbox, Saving, Step
from ..model.problem import Problem
from ..model.process import Process
from ..model.state import Mode, State
from ..model.text import counted, size
from ..sources.source import Message
from .schedd import QueuedJob, ScheddTrouble, find_job
from .survey import Survey, SurveyedJob, ask_probe, from_state, identity
from .watcher import Watcher

SUDO = "Run condortop as root, or with --sudo."
READ_ONLY = Obstacle("Actions are switched off, by --read-only or the read_only setting")


def job_label(job: str | None, slot: str | None) -> str:
    name = f"job {job}" if job else "the job"
    return f"{name} in {slot}" if slot else name


class Draft:
    def __init__(self, watcher: Watcher, state: State, live: bool, intent: Intent, choices: Choices) -> None:
        self.watcher = watcher
        self.state = state
        self.live = live
        self.intent = intent
        self.choices = choices
        self.title = intent.verb.value.capitalize()
        self.host = intent.host
        self.steps: list[Step] = []
        self.losses: list[Loss] = []
        self.sandboxes: list[Sandbox] = []
        self.rescue_dir: RescueDir | None = None
        self.notes: list[str] = []
        self.offers: set[str] = set()
        self.obstacle: Obstacle | None = None
        self.instead: Intent | None = None
        self.sweeping = False

    def plan(self) -> Plan:
        return Plan(
            intent=self.intent,
            title=self.title,
            host=self.host,
            choices=self.choices,
            steps=tuple(self.steps),
            losses=tuple(self.losses),
            sandboxes=tuple(self.sandboxes),
            rescue_dir=self.rescue_dir,
            notes=tuple(self.notes),
            obstacle=self.obstacle,
            instead=self.instead,
            offers=frozenset(self.offers),
            sweeping=self.sweeping,
        )

    def block(self, why: str, cure: str = "", instead: Intent | None = None) -> None:
        """The first obstacle is the one shown."""
        if self.obstacle is None:
            self.obstacle, self.instead = Obstacle(why, cure), instead

    def has_finding(self, kind: str, machine: Machine, pid: int) -> bool:
        """A critical one: a warning of `hung-daemon` only means that it is slow to answer."""
        wanted = (kind, machine.name, pid, Severity.CRITICAL, True)
        return any(
            (each.kind, each.host, each.pid, each.severity, each.active) == wanted for each in self.state.findings
        )

    async def survey(self, machine: Machine, target: Process, ask_daemon: bool = False) -> Survey:
        args: Message = {"target": identity(target), "ask_daemon": ask_daemon, "dir": self.choices.rescue_dir}
        if self.live:
            survey = await ask_probe(self.watcher, machine, args)
            if survey.read_only:
                self.block(READ_ONLY.why)
            return survey
        if self.state.mode is Mode.REPLAY:  # the recording may hold the answer
            with suppress(Problem):
                return await ask_probe(self.watcher, machine, args)
        return from_state(machine, target, self.choices.rescue_dir)

    def need_to_signal(self, machine: Machine, target: Process, survey: Survey) -> None:
        if survey.untouchable:
            self.block(f"Pid {target.pid} is never signalled: {survey.untouchable}")
        elif not survey.may_signal:
            self.block(f"{machine.user} has no right to signal pid {target.pid} on {machine.name}: it takes root", SUDO)

    def lose(self, runs: Sequence[SurveyedJob], fate: str = "starts over") -> None:
        self.losses += (Loss(run.job, run.user, run.slot, run.run_time, fate) for run in runs)

    def protect(self, machine: Machine, target: Process, survey: Survey, only_dead: bool = False) -> Message:
        """Plans the rescue of what `target` would take with it.

        Returns the guard for later orders, with which the probe saves what has ended since, just before it acts.
        """
        saving = self.choices.saving
        runs = [run for run in survey.runs if run.has_sandbox and (run.dead or not only_dead)]
        saved = [run for run in runs if saving is Saving.ALL or (saving is Saving.ENDED and run.ended is not False)]
        self.sandboxes += (
            Sandbox(
                run.starter.pid, run.slot, run.job, bool(run.ended), run in saved, run.size, run.files, run.at_least
            )
            for run in runs
        )
        guard: Message = {
            "target": identity(target),
            "rescue": {"saving": saving.value, "dir": self.choices.rescue_dir, "only_dead": only_dead},
        }
        if runs:
            self.offers.add("saving")
            self.rescue_dir = survey.rescue_dir
        if saved:
            self._check_rescue(saved, survey)
            what = f"the sandbox of {job_label(saved[0].job, saved[0].slot)}"
            what = what if len(saved) == 1 else counted(len(saved), "sandbox", "sandboxes")
            where = survey.rescue_dir.path if survey.rescue_dir else "the rescue folder"
            self.steps.append(Step(machine.key, f"Rescue {what} to {where}", {"do": "rescue", **guard}))
        return guard

    def _check_rescue(self, saved: Sequence[SurveyedJob], survey: Survey) -> None:
        for run in saved:
            if run.unreadable:
                why = f"The sandbox of {job_label(run.job, run.slot)} cannot be rescued: {run.unreadable}"
                self.block(why, "Reading it takes root (--sudo) or the job's owner; --no-rescue gives it up.")
        if survey.rescue_dir_trouble:
            self.block(survey.rescue_dir_trouble.why, survey.rescue_dir_trouble.cure)
        needed = sum(run.size or 0 for run in saved)
        place = survey.rescue_dir
        if place and place.free is not None and needed >= place.free:
            self.block(
                f"The rescue needs {size(needed)}, and {place.path} has {size(place.free)} free",
                "Name another place with --rescue DIR.",
            )

    async def hold_and_lose(self, machine: Machine, runs: Sequence[SurveyedJob]) -> list[SurveyedJob]:
        """Counts the jobs as stopped, holding those that have ended and are saved. Returns the others."""
        saved = {sandbox.starter for sandbox in self.sandboxes if sandbox.saved}
        troubles: dict[str | None, str] = {}
        unheld: list[SurveyedJob] = []
        for run in runs:
            is_safe = bool(run.ended) and run.starter.pid in saved
            if is_safe and run.job:
                self.offers.add("hold")
                if self.choices.hold and await self._hold(machine, run, run.job, troubles):
                    self.losses.append(
                        Loss(run.job, run.user, run.slot, 0, "has ended; its files are saved, it is held")
                    )
                    continue
            unheld.append(run)
            if is_safe:
                self.lose([run], "has ended; its files are saved, but it runs again")
            else:
                self.lose([run], "has ended; its results are DELETED, it runs again" if run.ended else "starts over")
        return unheld

    async def _hold(self, machine: Machine, run: SurveyedJob, job: str, troubles: dict[str | None, str]) -> bool:
        queued = QueuedJob(machine, job, run.submit_host)
        skip = troubles.get(run.submit_host, "")
        if self.live and not skip:
            try:
                queued = await find_job(self.watcher, job, run.submit_host, machine)
                if not queued.runs_in(run.slot, machine.name):
                    skip = "the schedd no longer has it running here"
            except Problem as problem:
                skip = problem.why
                if isinstance(problem, ScheddTrouble):
                    troubles[run.submit_host] = skip
        text = f"Hold it, with the rescue path as the reason: {queued.command('condor_hold')}"
        order = {**queued.order("hold"), "rescued": run.starter.pid}
        self.steps.append(Step(queued.via.key, text, order, skip=skip, optional=True))
        return not skip
