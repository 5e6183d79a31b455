"""Carries out a plan, one checked step at a time."""

import re
import shlex
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from ..model.machine import Machine
from ..model.plan import Ending, Outcome, Plan, Rescued, Step, StepReport, StepState
from ..model.problem import Problem
from ..model.state import Mode
from ..sources.source import Message
from .planner import PAST
from .survey import submit_host_of
from .watcher import Watcher, reading_reply, text_or_none

Report = Callable[[StepReport], None]

_PLAIN_NAME = re.compile(r"\w[\w.@-]*", re.ASCII)


class Execution:
    def __init__(self, watcher: Watcher, plan: Plan, report: Report) -> None:
        self._watcher = watcher
        self._plan = plan
        self._report = report
        self._id = uuid.uuid4().hex[:12]
        self._stopping = False
        self._hosts: list[str] = []
        self._rescued: list[Rescued] = []
        self._notes: list[str] = []

    def parting_words(self) -> list[str]:
        """For a user who leaves while it runs."""
        where = f"The step under way finishes on {self._plan.host}, and the audit log there tells how"
        saved = (f"The files of job {each.job or '?'} are in {each.host}:{each.path}" for each in self._rescued)
        return [f"Left unfinished: {self._plan.title}.", f"{where}. No later step is taken.", *saved]

    async def stop(self) -> None:
        """No further step begins. A rescue is cancelled; any other step that has begun finishes."""
        self._stopping = True
        if self._hosts:
            with suppress(Problem):
                await self._watcher.call(self._hosts[-1], "steps.stop", {"plan": self._id})

    async def run(self) -> Outcome:
        obstacle = self._plan.obstacle or (None if self._watcher.state.mode is Mode.LIVE else PAST)
        if obstacle:
            raise Problem(obstacle.why, obstacle.cure)
        ending, text = await self._run_steps()
        for host in dict.fromkeys(self._hosts):
            with suppress(Problem):
                args = {"plan": self._id, "action": self._plan.title, "outcome": ending.value, "text": text}
                await self._watcher.call(host, "steps.finish", args)
        return Outcome(ending, text, tuple(self._rescued), tuple(dict.fromkeys(self._notes)))

    async def _run_steps(self) -> tuple[Ending, str]:
        reached: set[str] = set()
        ending, text = Ending.FAILED, "No step of the plan can work."
        for index, step in enumerate(self._plan.steps):
            if step.skip or step.goal in reached:
                self._report(StepReport(index, StepState.SKIPPED, step.skip or "not needed"))
                continue
            if self._stopping:
                return Ending.STOPPED, f"Step {index + 1} and any later were not taken."
            self._report(StepReport(index, StepState.RUNNING))
            try:
                state, said, is_final = await self._run_step(index, step)
            except Problem as problem:
                self._report(StepReport(index, StepState.FAILED, problem.why))
                return Ending.FAILED, (
                    f"{str(problem).rstrip('.')}. No later step was taken. "
                    "A step that had begun finishes on its machine, and the audit log there tells how."
                )
            self._report(StepReport(index, state, said))
            if state is StepState.DONE:
                ending, text = Ending.DONE, said
                reached |= {step.goal} - {""}
            elif step.optional and not is_final:
                self._notes.append(f"Step {index + 1} failed: {said}")
            elif self._stopping:
                return Ending.STOPPED, f"{said} No later step was taken, and nothing was undone."
            elif state is StepState.NO_EFFECT and step.goal:
                ending, text = Ending.FAILED, said
            else:
                return Ending.FAILED, said
        return ending, text

    async def _run_step(self, index: int, step: Step) -> tuple[StepState, str, bool]:
        """Its state, what was seen, and whether the target has changed, which ends any plan."""

        def on_progress(progress: Message) -> None:
            with suppress(Problem), reading_reply(step.host):
                done, total = (progress.get(name) for name in ("done", "total"))
                amounts = (None, None) if total is None else (float(int(done or 0)), float(int(total)))
                self._report(StepReport(index, StepState.RUNNING, str(progress["text"]), *amounts))

        order = dict(step.order)
        saved = next((each for each in reversed(self._rescued) if each.starter == order.get("rescued")), None)
        if saved:
            order["reason"] = f"condortop: the job {saved.ending}; its files are in {saved.host}:{saved.path}"
        self._hosts.append(step.host)
        args = {"plan": self._id, "action": self._plan.title, "step": step.text, "order": order}
        reply = await self._watcher.call(step.host, "steps.run", args, on_progress)
        machine = self._watcher.state.machine(step.host)
        with reading_reply(step.host):
            self._rescued += [_rescued(machine, step.host, each) for each in reply["rescued"]]
            self._notes += map(str, reply["notes"])
            if "cursors" in order:
                self._note_stranded(cast(Message, order["cursors"]), reply["stranded"])
            changed = reply["outcome"] == "changed"
            return StepState.FAILED if changed else StepState(reply["outcome"]), str(reply["text"]), changed

    def _note_stranded(self, planned: Message, starters: list[int]) -> None:
        """`planned` describes each starter's job, or has None for one that was held."""
        jobs = [planned.get(str(pid), f"the job of starter {pid}, begun since the plan") for pid in starters]
        if any(jobs):
            self._notes.append(
                f"Stranded as Running on the submit side: {', '.join(filter(None, jobs))}. The cure is to kill each "
                "job's shadow there: `condortop check` names it as a phantom-job, and `condortop kill PID` or r on "
                "the screen has it run again."
            )


def _rescued(machine: Machine | None, key: str, data: Message) -> Rescued:
    path, owner = str(data["path"]), str(data["owner"])
    return Rescued(
        host=machine.name if machine else key,
        starter=int(data["starter"]),
        slot=text_or_none(data["slot"]),
        job=text_or_none(data["job"]),
        owner=owner,
        path=path,
        files=int(data["files"]),
        size=int(data["size"]),
        ending=str(data["ending"]),
        left_out=tuple(map(str, data["left_out"])),
        delivery=delivery_command(path, owner, submit_host_of(machine, data)),
    )


def delivery_command(path: str, owner: str, submit_host: str | None) -> str:
    """Run where the files are. The owner unpacks them, into a new folder of their home, so nothing is overwritten."""
    folder = re.sub(r"[^\w.-]", "_", "rescued-" + path.removesuffix("/files").rpartition("/")[2], flags=re.ASCII)
    user = owner if _PLAIN_NAME.fullmatch(owner) else "OWNER"
    host = submit_host if submit_host and _PLAIN_NAME.fullmatch(submit_host) else "SUBMIT-HOST"
    unpack = f"sudo -Hu {user} sh -c 'cd && tar -x --one-top-level={folder}'"
    return f'tar -cC {shlex.quote(path)} . | ssh {host} "{unpack}"'
