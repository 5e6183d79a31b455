"""Carries out a plan, one checked step at a time."""

import os
import shlex
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import cast

from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.plan import (
    ItemResult,
    Plan,
    PlanEnding,
    PlanOutcome,
    Rescued,
    Starter,
    Step,
    StepLine,
    StepReport,
    StepState,
)
from ..model.problem import Problem
from ..model.rescue import hold_reason
from ..model.state import Mode
from ..model.verbs import Verb
from ..sources.remote.client import Unanswered
from ..sources.remote.protocol import Message, Unreadable, validate
from ..sources.remote.steps import FINISH, RUN, STOP, FinishArgs, Order, RunArgs, SavedSandbox, StepProgress
from ..sources.remote.trace import StageRow, TraceOrder
from .feeding import feeding
from .planner import PAST, make_plan
from .tracing import TellStory, investigate_stop, stage_line
from .watcher import Watcher

Report = Callable[[StepReport], None]


class Execution:
    def __init__(self, watcher: Watcher, plan: Plan, report: Report, tell_story: TellStory | None = None) -> None:
        self._tell_story = tell_story  # says why a test job is not matched
        self._watcher = watcher
        self._plan = plan
        self._listener = report
        self._lines: dict[int, list[StepLine]] = {}  # by step
        self._stop: tuple[TraceOrder, StageRow] | None = None  # where a test job stopped
        self._id = uuid.uuid4().hex[:12]
        self._stopping = False
        self._hosts: list[str] = []
        self._rescued: list[Rescued] = []
        self._notes: list[str] = []
        self._results: list[ItemResult] = []
        self._done: list[int] = []  # the numbers of the steps that are done
        self._delivery: Execution | None = None  # the plan within this one that is under way

    def parting_words(self) -> list[str]:
        """Returns the lines to print for a user who quits while the plan runs."""
        where = f"The step under way finishes on {self._plan.host}, and the audit log there tells how"
        saved = (f"The files of job {each.job or '?'} are in {each.host}:{each.path}" for each in self._rescued)
        if any(step.always for step in self._plan.steps):
            return [
                f"Left unfinished: {self._plan.title}.",
                "The probe removes the job, and the audit log tells of it.",
            ]
        return [f"Left unfinished: {self._plan.title}.", f"{where}. No later step is taken.", *saved]

    async def stop(self) -> None:
        """No further step begins. A rescue is cancelled; any other step that has begun finishes."""
        self._stopping = True
        if self._delivery:
            await self._delivery.stop()
        elif self._hosts:
            with suppress(Problem):
                await self._watcher.ask(self._hosts[-1], STOP, {"plan": self._id})

    async def run(self) -> PlanOutcome:
        if obstacle := self._plan.obstacle:
            raise Problem(obstacle.why, obstacle.cure)
        if self._watcher.state.mode is not Mode.LIVE:
            raise Problem(PAST.why, PAST.cure)
        ending, text = await self._wind_up(*await self._run_steps())
        if ending is PlanEnding.DONE:
            self._notes += self._plan.parting_notes
        if ending is PlanEnding.DONE and self._plan.unfinished:
            ending, text = PlanEnding.FAILED, f"{text} {self._plan.unfinished}"
        args: FinishArgs = {"plan": self._id, "action": self._plan.title, "outcome": ending.value, "text": text}
        for host in dict.fromkeys(self._hosts):
            with suppress(Problem):
                await self._watcher.ask(host, FINISH, args)
        return PlanOutcome(ending, text, tuple(self._rescued), tuple(dict.fromkeys(self._notes)), tuple(self._results))

    def _report(self, news: StepReport) -> None:
        self._listener(replace(news, lines=tuple(self._lines.get(news.index, ()))))

    async def _wind_up(self, ending: PlanEnding, text: str) -> tuple[PlanEnding, str]:
        """Takes the steps that come last whatever has happened. One that fails makes the plan fail."""
        for index, step in enumerate(self._plan.steps):
            if step.investigates:
                text = f"{text} {await self._investigate(index, step)}".strip()
            elif step.always:
                self._report(StepReport(index, StepState.RUNNING))
                try:
                    state, said, _ = await self._run_step(index, step)
                except Problem as problem:
                    state, said = StepState.FAILED, f"Step {index + 1} gave no result: {problem}"
                self._report(StepReport(index, state, said))
                if state is not StepState.DONE:
                    ending, text = PlanEnding.FAILED, f"{text} {said}"
                elif ending is PlanEnding.STOPPED:
                    text = f"{text} {said}"
        return ending, text

    async def _investigate(self, index: int, step: Step) -> str:
        if self._stop is None or self._stopping:
            self._report(StepReport(index, StepState.SKIPPED, "not needed"))
            return ""
        self._report(StepReport(index, StepState.RUNNING, "testing"))
        found, self._lines[index] = await investigate_stop(
            self._watcher, self._tell_story, *self._stop, self._name_of(step.host)
        )
        self._report(StepReport(index, StepState.DONE, "The tests have ended."))
        return found

    async def _run_steps(self) -> tuple[PlanEnding, str]:
        reached: set[str] = set()
        ending, text = PlanEnding.FAILED, "No step of the plan can work."
        for index, step in enumerate(self._plan.steps):
            if step.always:
                continue
            lacks_earlier_goal = bool(step.after) and step.after not in reached
            if step.skip or step.goal in reached or lacks_earlier_goal:
                self._report(StepReport(index, StepState.SKIPPED, step.skip or "not needed"))
                continue
            if self._stopping:
                return PlanEnding.STOPPED, f"Step {index + 1} and any later were not taken."
            self._report(StepReport(index, StepState.RUNNING))
            try:
                state, said, is_final = await self._run_step(index, step)
            except Problem as problem:
                self._report(StepReport(index, StepState.FAILED, problem.why))
                return PlanEnding.FAILED, self._what_is_known(index, step, problem)
            self._report(StepReport(index, state, said))
            if state is StepState.DONE:
                self._done.append(index + 1)
                if step.goal:
                    reached.add(step.goal)
                if step.adds_to_result:
                    text = f"{text} {said}"
                elif not step.after:
                    ending, text = PlanEnding.DONE, said
            elif step.optional and not is_final:
                self._notes.append(f"Step {index + 1} failed: {said}")
            elif self._stopping and self._plan.steps[-1].always:
                return PlanEnding.STOPPED, said
            elif self._stopping:
                return PlanEnding.STOPPED, f"{said} No later step was taken, and nothing was undone."
            elif state is StepState.NO_EFFECT and step.goal:
                ending, text = PlanEnding.FAILED, said
            elif step.adds_to_result:
                return PlanEnding.FAILED, f"{text} {said}"
            else:
                return PlanEnding.FAILED, said
        return ending, text

    def _what_is_known(self, index: int, step: Step, problem: Problem) -> str:
        """Tells the user how far the plan got when a step gave no result."""
        host = self._name_of(step.host)
        sentences = [f"Step {index + 1} gave no result: {str(problem).rstrip('.')}."]
        if self._done:
            sentences.append(f"Steps done before it: {', '.join(map(str, self._done))}. No later step was taken.")
        else:
            sentences.append("No other step was done.")
        if isinstance(problem, Unanswered | Unreadable):
            sentences.append(
                f"Whether it took effect is not known. If the probe on {host} lives, it finishes the step, "
                "and the audit log there tells how."
            )
            if self._plan.rescue_dir and "rescue" in step.order:
                place = f"{self._plan.rescue_dir.host}:{self._plan.rescue_dir.path}"
                sentences.append(f"Any rescue is in {place}; `condortop rescues` there lists them.")
        return " ".join(sentences)

    def _name_of(self, key: str) -> str:
        machine = self._watcher.state.machine(key)
        return machine.name if machine else key

    async def _run_step(self, index: int, step: Step) -> tuple[StepState, str, bool]:
        """Returns the step's state, what was seen, and whether the target has changed, which ends any plan."""

        def on_progress(message: Message) -> None:
            with suppress(Unreadable):
                progress: StepProgress = validate(message, StepProgress, "progress")
                if "rescued" in progress:
                    self._keep(step.host, progress["rescued"])
                if "stage" in progress:
                    self._lines.setdefault(index, []).append(stage_line(progress["stage"]))
                    if not progress["stage"]["passed"]:
                        self._stop = cast(TraceOrder, step.order), progress["stage"]
                amounts = progress["done"], progress["total"], progress.get("in_bytes", False)
                self._report(StepReport(index, StepState.RUNNING, progress["text"], *amounts))

        if step.delivers:
            return await self._deliver(index, step.delivers)
        self._hosts.append(step.host)
        args: RunArgs = {"plan": self._id, "action": self._plan.title, "step": step.text, "order": self._order(step)}
        async with feeding(self._watcher, self._id, step):
            result = await self._watcher.ask(step.host, RUN, args, on_progress)
        for each in result.get("results", ()):
            self._results.append(ItemResult(each["done"], each["text"], each["count"], tuple(each["names"])))
        for saved in result["rescued"]:
            self._keep(step.host, saved)
        self._notes += result["notes"]
        if step.stranding is not None:
            self._note_stranded(step.stranding, result["stranded"])
        if result["outcome"] == "changed":
            return StepState.FAILED, result["text"], True
        return StepState(result["outcome"]), result["text"], False

    async def _deliver(self, index: int, starter: Starter) -> tuple[StepState, str, bool]:
        saved = self._rescue_of(starter)
        if saved is None:
            return StepState.FAILED, "Nothing was rescued, so there is nothing to deliver.", False
        self._report(StepReport(index, StepState.RUNNING, "looking at the job's folder"))
        plan = await make_plan(self._watcher, delivery_of(saved), self._plan.choices)
        if plan.obstacle:
            return StepState.FAILED, f"Its files cannot be delivered: {plan.obstacle.why}. {plan.obstacle.cure}", False
        if self._stopping:
            return StepState.FAILED, "Its files were not delivered.", False

        def report(news: StepReport) -> None:
            if news.state is StepState.RUNNING:
                self._report(replace(news, index=index))

        self._delivery = Execution(self._watcher, plan, report)
        outcome = await self._delivery.run()
        self._delivery = None
        self._notes += outcome.notes
        if outcome.ending is not PlanEnding.DONE:
            return StepState.FAILED, outcome.text, False
        self._rescued[self._rescued.index(saved)] = replace(saved, is_delivered=True)
        return StepState.DONE, outcome.text, False

    def _rescue_of(self, starter: Starter) -> Rescued | None:
        return next((each for each in reversed(self._rescued) if each.starter == starter), None)

    def _order(self, step: Step) -> Order:
        order = cast(Order, dict(step.order))  # the model does not know the probe's types
        if order["do"] == "jobs":
            rescues = {job: saved for starter, job in step.held_for.items() if (saved := self._rescue_of(starter))}
            order["own_reasons"] = {job: hold_reason(saved) for job, saved in rescues.items()}
        return order

    def _keep(self, key: str, saved: SavedSandbox) -> None:
        rescued = _rescued(key, self._name_of(key), saved)
        if rescued not in self._rescued:
            self._rescued.append(rescued)

    def _note_stranded(self, planned: Mapping[int, str | None], starters: list[int]) -> None:
        jobs = [planned.get(pid, f"the job of starter {pid}, begun since the plan") for pid in starters]
        if any(jobs):
            self._notes.append(
                f"Stranded as Running on the submit side: {', '.join(filter(None, jobs))}. The cure is to kill each "
                "job's shadow there: `condortop check` names it as a phantom-job, and `condortop kill PID` or r on "
                "the screen has it run again."
            )


def _rescued(key: str, host: str, saved: SavedSandbox) -> Rescued:
    return Rescued(
        host=host,
        starter=Starter(key, saved["starter"]),
        slot=saved["slot"],
        job=JobKey.of(saved.get("schedd"), saved["job"]),
        owner=saved["owner"],
        path=saved["path"],
        files=saved["files"],
        size=saved["size"],
        ending=saved["ending"],
        left_out=tuple(saved["left_out"]),
        delivery=_delivery_command(host, saved),
        output_in_place=saved.get("output_in_place"),
    )


def _delivery_command(host: str, saved: SavedSandbox) -> str:
    """Returns the command that delivers this rescue when it is run on the submit host."""
    if saved["job"] is None:
        return ""
    schedd = saved.get("schedd")
    words = ["condortop", "deliver", saved["job"]]
    if schedd and schedd != saved["submit_host"]:
        words += ["--name", schedd]
    return shlex.join([*words, "--host", host])


def delivery_of(saved: Rescued) -> Intent:
    jobs = (saved.job,) if saved.job else ()
    return Intent(Verb.DELIVER, saved.starter.host, jobs=jobs, rescue=os.path.dirname(saved.path))
