"""Finds jobs in their schedd's queue, through a watched machine that has the right to act on them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model.job_key import JobKey
from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.state import State
from ..model.verbs import JobAction
from ..sources.remote.jobs import JOBS, JobCommand, JobsArgs, JobsOrder, JobsReply, RequeueOrder
from .draft import READ_ONLY, Draft
from .past_pool import jobs_from_state

# With hundreds of nodes open, asking each would only repeat the same refusal.
MOST_ASKED = 4


class Queued(NamedTuple):
    """Some jobs of one schedd, as it has just reported them."""

    via: Machine  # the machine whose probe asked, and will act
    schedd: str
    pool: str | None
    reply: JobsReply

    def key(self, job: str) -> JobKey:
        return JobKey(self.schedd, job)

    def command_line(self, tool: str, *options: str) -> str:
        words = [tool, *options]
        if self.pool:
            words += ["-pool", self.pool]
        return " ".join([*words, "-name", self.schedd])

    def order(self, action: JobAction, waiting: Iterable[str] = (), running: Iterable[str] = ()) -> JobsOrder:
        """Builds the order for the probe, which acts only on jobs that have not changed since this reply."""
        command = JobCommand(
            tool=action.tool,
            options=list(action.options),
            suits=sorted(map(int, action.suits)),
            done=action.done,
            ends_run=action.ends_run,
            leaves_queue=action.leaves_queue,
        )
        return JobsOrder(
            do="jobs",
            schedd=self.schedd,
            pool=self.pool,
            command=command,
            waiting=list(waiting),
            running=list(running),
            factories=[],
            spared=[],
            seen=self.reply["seen"],
            seen_to=[],
            gives_up_results=False,
            reason="by condortop" if action.takes_reason else None,
            own_reasons={},
            requests={},
        )

    def requeue_order(self, job: str) -> RequeueOrder:
        return RequeueOrder(do="requeue", schedd=self.schedd, pool=self.pool, job=job, seen=self.reply["seen"])


def schedd_host(state: State, schedd: str) -> str:
    return state.submit_host(JobKey(schedd, "")) or schedd


def askers(state: State, home: str | None = None, near: Machine | None = None) -> list[Machine]:
    """The machines from which a daemon on `home` may be asked, the likeliest first."""
    others = sorted(state.machines.values(), key=lambda machine: (not machine.is_head, not machine.privileged))
    ordered = {machine.key: machine for machine in (state.machine(home), near, *others) if machine}
    usable = [each for each in ordered.values() if each.link.state is LinkState.UP and each.installations]
    return usable[:MOST_ASKED]


async def look_up(
    draft: Draft,
    schedd: str,
    jobs: Sequence[str],
    factories: Sequence[str] = (),
    action: JobAction | None = None,
    near: Machine | None = None,
) -> Queued:
    """Asks from the first machine that may act on any of them. Raises Problem if none can ask."""
    home, pool = schedd_host(draft.state, schedd), draft.watcher.other_pool
    if not draft.live:
        via = draft.state.machine(home) or near or Machine(home, home)
        return Queued(via, schedd, pool, jobs_from_state(draft.state, schedd, jobs))
    args = JobsArgs(
        schedd=schedd,
        pool=pool,
        jobs=list(jobs),
        factories=list(factories),
        with_factories=False,
        with_dependants=False,
    )
    if action:
        args["with_factories"] = bool(action.factory_fate)
        args["with_dependants"] = action.leaves_queue
    reasons: list[str] = []
    denied: Queued | None = None
    for machine in askers(draft.state, home, near):
        try:
            reply = await draft.watcher.ask(machine.key, JOBS, args)
        except Problem as problem:
            reasons.append(f"from {machine.name}, {problem.why.rstrip('.')}")
            continue
        if reply["read_only"]:
            draft.block(READ_ONLY.why)
        found = [*reply["groups"], *reply["factories"]]
        if not found or not all(each["denied"] for each in found):
            return Queued(machine, schedd, pool, reply)
        if denied is None:
            denied = Queued(machine, schedd, pool, reply)
    if denied:
        return denied
    raise Problem(f"The schedd {schedd} cannot be used: {'; '.join(reasons) or 'no watched machine has HTCondor'}")
