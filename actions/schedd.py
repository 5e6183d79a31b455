"""Finds a job in its schedd's queue, and a watched machine that has the right to act on it."""

from dataclasses import dataclass

from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.state import State
from ..sources.remote.steps import JOB, JobOrder, JobVerb, QueueAd
from .watcher import Watcher

IDLE, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING, SUSPENDED = range(1, 8)
# With hundreds of nodes open, asking each would only repeat the same refusal.
MOST_ASKED = 4


@dataclass(frozen=True)
class QueuedJob:
    via: Machine  # whose probe asked, and will act
    job: str
    schedd: str | None  # None: that machine's own
    global_id: str = ""
    status: int = RUNNING
    user: str | None = None
    remote_host: str | None = None  # slot1_1@exec1.example.org
    started: int | None = None
    run_time: float | None = None
    uploading: bool = False
    hold_reason: str = ""
    last_node: str | None = None

    @property
    def is_running(self) -> bool:
        return self.status in (RUNNING, TRANSFERRING, SUSPENDED)

    @property
    def node(self) -> str | None:
        return self.remote_host.rpartition("@")[2] if self.remote_host else None

    def runs_in(self, slot: str | None, host: str) -> bool:
        if self.remote_host is None:  # the local universe has no slot
            return self.is_running and slot is None
        parts = self.remote_host.lower().split("@")
        same_slot = slot is None or len(parts) == 1 or parts[0] == slot.lower().partition("@")[0]
        return self.is_running and same_slot and parts[-1] == host.lower()

    def command(self, tool: str) -> str:
        return f"{tool} -name {self.schedd} {self.job}" if self.schedd else f"{tool} {self.job}"

    def order(self, verb: JobVerb) -> JobOrder:
        """The schedd acts only if the job is still this one, in this run."""
        order = JobOrder(do="job", verb=verb, job=self.job, schedd=self.schedd, global_id=self.global_id)
        if self.is_running:
            order["remote_host"] = self.remote_host
            order["started"] = self.started
        return order


class ScheddTrouble(Problem):
    """Holds for every job of that schedd's."""


def askers(state: State, schedd: str | None, near: Machine | None) -> list[Machine]:
    """The machines from which that schedd may be asked, the likeliest first."""
    if schedd is None:
        return [near] if near else []
    home = state.machine(schedd.rpartition("@")[2])
    others = sorted(state.machines.values(), key=lambda machine: (not machine.is_head, not machine.privileged))
    ordered = {machine.key: machine for machine in (home, near, *others) if machine}
    usable = [each for each in ordered.values() if each.link.state is LinkState.UP and each.installations]
    return usable[:MOST_ASKED]


async def find_job(
    watcher: Watcher, job: str, schedd: str | None, near: Machine | None, to_act: bool = True
) -> QueuedJob:
    """Raises Problem with each machine's reason when none will do."""
    reasons: list[str] = []
    lacks_rights = False
    for machine in askers(watcher.state, schedd, near):
        try:
            reply = await watcher.ask(machine.key, JOB, {"job": job, "schedd": schedd, "to_act": to_act})
        except Problem as problem:
            reasons.append(f"from {machine.name}, {problem.why.rstrip('.')}")
            continue
        if reply["ad"] is None:
            raise Problem(f"Job {job} is not in the queue of {schedd or machine.name}")
        if not reply["denied"]:
            return _queued(machine, job, schedd, reply["ad"])
        lacks_rights = True
        reasons.append(f"from {machine.name}, {reply['denied']}")
    why = f"The schedd of job {job} cannot be used: {'; '.join(reasons) or 'no watched machine has HTCondor'}"
    if lacks_rights:
        raise Problem(why, "It takes the job's owner or a queue superuser: use --sudo, or open the submit host too.")
    raise ScheddTrouble(why)


def _queued(via: Machine, job: str, schedd: str | None, ad: QueueAd) -> QueuedJob:
    started = ad.get("jobcurrentstartdate")
    now = ad.get("servertime") or via.time
    return QueuedJob(
        via=via,
        job=job,
        schedd=schedd,
        global_id=ad["globaljobid"],
        status=ad["jobstatus"],
        user=ad.get("owner"),
        remote_host=ad.get("remotehost"),
        started=started,
        run_time=None if started is None else max(0.0, now - started),
        last_node=str(ad.get("lastremotehost") or "").rpartition("@")[2] or None,
        hold_reason=str(ad.get("holdreason") or ""),
        uploading=ad.get("transferringoutput") is True or ad["jobstatus"] == TRANSFERRING,
    )
