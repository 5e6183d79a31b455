"""Drains machines through their startds, from any machine of the pool that has the right. It takes no SSH.

A drain evicts a job once its retirement time is up, which by default is at once. The one way to let jobs finish
that works from afar is a peaceful shutdown of the startd, so that is sent first, and the drain then states the reason.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Callable, Dict, List, Optional, Sequence, Tuple, TypeVar

from ..base.refusal import Refusal
from ..condor.ads import Ad, on_machines
from ..condor.installations import Installation, is_address
from ..condor.query import COLLECTOR, STARTD, Query, ask, chunks, is_plain_name, patience
from ..context import Context, Request
from .asking import ANSWER, COMMAND, allowed, command
from .session import DONE, FAILED, Result, Work
from .target import wait_for

if TYPE_CHECKING:
    from ...sources.remote.many import Node, NodeJob, NodesArgs, NodesOrder, NodesReply

T = TypeVar("T")

AT_ONCE = 16
STARTING = 60  # seconds
PEACEFUL = 10**9  # a retirement time that only a peaceful shutdown gives
_SLOT_COLUMNS = (
    *("Name", "State", "Activity", "Draining", "DrainReason", "JobId", "RemoteOwner", "JobStart", "MyCurrentTime"),
    "RetirementTimeRemaining",
)


def _number(ad: Ad, name: str) -> Optional[float]:
    value = ad.get(name)
    return value if isinstance(value, (int, float)) and abs(value) < 1e18 else None


def _has_job(slot: Ad) -> bool:
    return slot.get("State") in ("Claimed", "Preempting") and slot.get("Activity") != "Idle"


def _drain_reason(slots: Sequence[Ad]) -> Optional[str]:
    return next((str(slot.get("DrainReason") or "by command") for slot in slots if slot.get("Draining") is True), None)


def _is_finishing(slot: Ad) -> bool:
    return slot.get("Activity") == "Retiring" and (_number(slot, "RetirementTimeRemaining") or 0) > PEACEFUL


def _addresses(installation: Installation, hosts: Sequence[str], kind: str) -> Dict[str, str]:
    """Of each machine's own daemon, which has the shortest name: those of glideins on it have longer ones."""
    ads: List[Ad] = []
    for some in chunks(list(hosts), 500):
        constraint = f"({on_machines(some)}) && DynamicSlot =!= true"
        ads += ask(installation, Query(COLLECTOR, ("Machine", "Name", "MyAddress"), constraint, kind), 30).ads()
    ads.sort(key=lambda ad: str(ad["Name"]).count("@"), reverse=True)
    return {str(ad["Machine"]).lower(): ad["MyAddress"] for ad in ads if is_address(str(ad["MyAddress"]))}


class _Node:
    def __init__(self, installation: Installation, host: str, startd: Optional[str], master: Optional[str]) -> None:
        self._installation = installation
        self.host = host
        self._startd = startd
        self._master = master

    def _slots(self) -> List[Ad]:
        if self._startd is None:
            raise Refusal("the collector lists no startd there")
        try:
            slots = ask(self._installation, Query(STARTD, _SLOT_COLUMNS, address=self._startd), ANSWER).ads()
        except Refusal as refusal:
            raise Refusal(f"its startd does not answer ({refusal.why[:100]})") from None
        if not slots:
            raise Refusal("its startd does not answer")
        return slots

    def _slots_if_any(self) -> List[Ad]:
        try:
            return self._slots()
        except Refusal:
            return []

    def _may_administer(self, address: Optional[str]) -> bool:
        return bool(address and allowed(self._installation, ["-address", address], "ADMINISTRATOR"))

    def describe(self) -> "Node":
        slots: List[Ad] = []
        trouble = None
        try:
            slots = self._slots()
        except Refusal as refusal:
            trouble = refusal.why
        return {
            "host": self.host,
            "trouble": trouble,
            "is_off": self._startd is None and self._master is not None,
            "may_administer": self._may_administer(self._startd if slots else self._master),
            "drain": _drain_reason(slots),
            "finishing": any(map(_is_finishing, slots)),
            "jobs": [_job_in(slot) for slot in slots if _has_job(slot)],
        }

    def _tell_master(self, *argv: str) -> None:
        if self._master is None:
            raise Refusal("the collector lists no master there")
        command(self._installation, *argv, "-daemon", "startd", "-name", self.host)

    def drain(self, order: "NodesOrder") -> str:
        slots = self._slots()
        jobs = sum(map(_has_job, slots))
        if _drain_reason(slots) is not None:
            raise Refusal(f'draining already ("{_drain_reason(slots)}")')
        if jobs > order["most_jobs"].get(self.host, jobs):
            raise Refusal("left alone: it now runs more jobs than the plan was confirmed for")
        if order["finish_jobs"] and jobs:
            return self._let_finish(order["reason"])
        # The startd checks this as it begins, so a job that has just started is not evicted.
        check = ["-check", 'Activity =!= "Busy"'] if not jobs else []
        command(self._installation, "condor_drain", "-graceful", *check, "-reason", order["reason"], str(self._startd))
        if not wait_for(lambda: _drain_reason(self._slots()) is not None, COMMAND, 0.5):
            raise Refusal("condor_drain was accepted, but the startd does not show a drain")
        return "draining" if jobs else "drained"

    def _let_finish(self, reason: str) -> str:
        def is_retiring() -> bool:
            return all(slot.get("Activity") not in ("Busy", "Suspended") for slot in self._slots_if_any())

        self._tell_master("condor_off", "-peaceful")
        if not wait_for(is_retiring, COMMAND, 0.5):
            raise Refusal("condor_off -peaceful was sent, but the startd shows no sign of it")
        slots = self._slots_if_any()
        if not slots:
            return "its startd no longer answers, as when the last job has ended"
        if not any(map(_is_finishing, slots)):
            raise Refusal("shutting down, but the jobs' own retirement times do not let them finish")
        command(self._installation, "condor_drain", "-graceful", "-reason", reason, str(self._startd))
        return "takes no more jobs; its startd stops when the last has finished"

    def undrain(self) -> str:
        if self._startd is None:
            return self._start()
        slots = self._slots()
        is_finishing = any(map(_is_finishing, slots))
        if _drain_reason(slots) is None and not is_finishing:
            raise Refusal("not draining")
        if _drain_reason(slots) is not None:
            command(self._installation, "condor_drain", "-cancel", self._startd)
            if not wait_for(lambda: _drain_reason(self._slots()) is None, COMMAND, 0.5):
                raise Refusal("condor_drain -cancel was accepted, but the startd still shows a drain")
        if is_finishing:
            self._tell_master("condor_on")
            return "its master was told to start a new startd, once this one's jobs have finished"
        return "takes jobs again"

    def _start(self) -> str:
        def answers() -> bool:
            self._startd = _addresses(self._installation, [self.host], "Machine").get(self.host.lower())
            return bool(self._slots_if_any())

        self._tell_master("condor_on")
        if not wait_for(answers, STARTING, 2):
            raise Refusal("condor_on was sent, but no startd answers yet")
        return "its startd runs again"


def _job_in(slot: Ad) -> "NodeJob":
    started, now = _number(slot, "JobStart"), _number(slot, "MyCurrentTime")
    return {
        "job": str(slot["JobId"]) if slot.get("JobId") else None,
        "owner": str(slot["RemoteOwner"]).partition("@")[0] if slot.get("RemoteOwner") else None,
        "slot": str(slot.get("Name")).partition("@")[0],
        "run_time": max(0, now - started) if started and now else None,
        "retirement": _number(slot, "RetirementTimeRemaining") or 0,
    }


def _for_each(context: Context, hosts: Sequence[str], work: Callable[[_Node], T]) -> List[T]:
    for host in hosts:
        if not is_plain_name(host):
            raise Refusal(f"{host} is not a machine's name")
    installation = context.installation()
    startds, masters = _addresses(installation, hosts, "Machine"), _addresses(installation, hosts, "DaemonMaster")
    nodes = [_Node(installation, host, startds.get(host.lower()), masters.get(host.lower())) for host in hosts]
    with ThreadPoolExecutor(AT_ONCE) as workers:
        return list(workers.map(work, nodes))


def look_up(context: Context, request: "Request[NodesArgs]") -> "NodesReply":
    with patience(5, lambda: request.progress({})):
        return {"nodes": _for_each(context, request.args["hosts"], _Node.describe), "read_only": context.read_only}


def act(work: Work, order: "NodesOrder") -> Result:
    is_drain = order["do"] == "drain-nodes"

    def attempt(node: _Node) -> Tuple[bool, str]:
        if work.session.stopped.is_set():
            return False, "left alone: the plan was stopped"
        try:
            return True, node.drain(order) if is_drain else node.undrain()
        except Refusal as refusal:
            return False, refusal.why

    with patience(2, lambda: work.tell("waiting for the startds")):
        outcomes = _for_each(work.context, order["hosts"], attempt)
    for done, text in sorted(set(outcomes)):
        hosts = [host for at, host in enumerate(order["hosts"]) if outcomes[at] == (done, text)]
        work.results.append({"done": done, "text": text, "count": len(hosts), "names": hosts})
    count = sum(done for done, _ in outcomes)
    text = f"The drain has {'begun' if is_drain else 'ended'} on {count:,} of {len(outcomes):,}"
    return DONE if count == len(outcomes) else FAILED, f"{text} {'machine' if len(outcomes) == 1 else 'machines'}."
