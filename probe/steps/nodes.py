"""Drains machines through their startds, from any machine of the pool that has the right. It takes no SSH.

A drain evicts a job once its retirement time is up, which by default is at once. The one way to let jobs finish
that works from afar is a peaceful shutdown of the startd, so that is sent first, and the drain then states the reason.
That startd stops in the end, so each drain is also noted in the collector.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Callable, Dict, List, Optional, Sequence, Set, Tuple, TypeVar

from ..base.names import without_domain
from ..base.refusal import Refusal
from ..base.universes import PARALLEL_UNIVERSE
from ..condor.ads import Ad
from ..condor.drain_notes import NOTE_TYPE, put_notes, remove_notes
from ..condor.installations import MasterInstallation
from ..condor.query import STARTD, ToolQuery, ask, is_plain_name, patience
from ..context import Context, Request
from .asking import (
    ANSWER,
    COMMAND,
    Listed,
    allowed,
    command,
    listed_daemons,
    may_administer_pool,
    own_daemon,
    pool_option,
)
from .drains import drain_reason
from .liveness import vouch_for
from .session import DONE, FAILED, Result, Work
from .target import wait_for

if TYPE_CHECKING:
    from ...sources.remote.nodes import NodeJob, NodeRow, NodesArgs, NodesOrder, NodesReply

T = TypeVar("T")

AT_ONCE = 16
STARTING = 60  # seconds
PEACEFUL = 10**9  # a retirement time that only a peaceful shutdown gives
_SLOT_COLUMNS = (
    *("Name", "State", "Activity", "Draining", "DrainReason", "JobId", "RemoteOwner", "JobStart", "MyCurrentTime"),
    *("RetirementTimeRemaining", "GlobalJobId", "JobUniverse"),
)


def _number(ad: Ad, name: str) -> Optional[float]:
    value = ad.get(name)
    if isinstance(value, (int, float)) and abs(value) < 1e18:
        return value
    return None


def _has_job(slot: Ad) -> bool:
    return slot.get("State") in ("Claimed", "Preempting") and slot.get("Activity") != "Idle"


def _retirement_left(slot: Ad) -> float:
    return _number(slot, "RetirementTimeRemaining") or 0


def _is_finishing(slot: Ad) -> bool:
    """True if a peaceful shutdown is letting the slot's job finish."""
    return slot.get("Activity") == "Retiring" and _retirement_left(slot) > PEACEFUL


class _NodeControl:
    """Describes, drains or undrains one machine."""

    def __init__(self, context: Context, pool: Optional[str], host: str, startd: Optional[Listed]) -> None:
        self._context = context
        self._installation = context.installation()
        self._pool = pool
        self.host = host
        self._startd = startd
        self.master: Optional[Listed] = None
        self.is_noted = False

    def _slots(self) -> List[Ad]:
        if self._startd is None:
            raise Refusal("the collector lists no startd there")
        try:
            slots = ask(
                self._installation, ToolQuery(STARTD, _SLOT_COLUMNS, address=self._startd.address), ANSWER
            ).ads()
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

    def describe(self, is_pool_administrator: bool) -> "NodeRow":
        slots: List[Ad] = []
        trouble = None
        try:
            slots = self._slots()
        except Refusal as refusal:
            trouble = refusal.why
        daemon = self._startd if slots else self.master
        may_administer = is_pool_administrator
        if daemon and not may_administer:
            may_administer = bool(allowed(self._installation, ["-address", daemon.address], "ADMINISTRATOR"))
        return {
            "host": self.host,
            "trouble": trouble,
            "is_off": self._startd is None and self.master is not None,
            "may_administer": may_administer,
            "drain": drain_reason(slots),
            "finishing": any(map(_is_finishing, slots)),
            "jobs": [_job_in(slot) for slot in slots if _has_job(slot)],
            "is_noted": self.is_noted,
        }

    def _tell_master(self, *argv: str) -> None:
        if self.master is None:
            raise Refusal("the collector lists no master there")
        command(self._installation, *argv, *pool_option(self._pool), "-daemon", "startd", "-name", self.master.name)

    def _tell_startd(self, *options: str) -> None:
        """Runs condor_drain for the startd, by its name if it has one.

        Given a name, the tool gets a capability from the collector. A startd that no collector lists has none.
        """
        if self._startd is None:
            raise Refusal("the collector lists no startd there")
        whom = self._startd.name or self._startd.address
        command(self._installation, "condor_drain", *pool_option(self._pool), *options, whom)

    def drain(self, order: "NodesOrder") -> str:
        slots = self._slots()
        jobs = [_job_in(slot) for slot in slots if _has_job(slot)]
        if drain_reason(slots) is not None:
            raise Refusal(f'draining already ("{drain_reason(slots)}")')
        if len(jobs) > order["most_jobs"].get(self.host, len(jobs)):
            raise Refusal("left alone: it now runs more jobs than the plan was confirmed for")
        if order["finish_jobs"] and jobs:
            return self._let_finish(order["reason"])
        seen_to = {(job, slot) for job, slot in order["seen_to"]}
        unseen = [job for job in jobs if (job["job"], job["slot"]) not in seen_to]
        if unseen and not order["gives_up_results"]:
            doubts = [
                each["why"] for each in vouch_for(self._context, self._pool, unseen) if each["verdict"] == "doubt"
            ]
            if doubts:
                raise Refusal(f"left alone: a job there may have ended since the plan, as {doubts[0]}")
        # The startd checks this as it begins, so a job that has just started is not evicted.
        check = [] if jobs else ["-check", 'Activity =!= "Busy"']
        self._tell_startd("-graceful", *check, "-reason", order["reason"])
        if not wait_for(lambda: drain_reason(self._slots()) is not None, COMMAND, 0.5):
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
        self._tell_startd("-graceful", "-reason", reason)
        return "takes no more jobs; its startd stops when the last has finished"

    def undrain(self) -> str:
        if self._startd is None and self.master is None and self.is_noted:
            return "still not in the pool: HTCondor must be started there"
        if self._startd is None:
            return self._start()
        slots = self._slots()
        is_finishing = any(map(_is_finishing, slots))
        if drain_reason(slots) is None and not is_finishing:
            if self.is_noted:
                return "its drain had ended already"
            raise Refusal("not draining")
        if drain_reason(slots) is not None:
            self._tell_startd("-cancel")
            if not wait_for(lambda: drain_reason(self._slots()) is None, COMMAND, 0.5):
                raise Refusal("condor_drain -cancel was accepted, but the startd still shows a drain")
        if is_finishing:
            self._tell_master("condor_on")
            return "its master was told to start a new startd, once this one's jobs have finished"
        return "takes jobs again"

    def _start(self) -> str:
        def answers() -> bool:
            self._startd = own_daemon(listed_daemons(self._installation, [self.host], "Machine", self._pool), self.host)
            return bool(self._slots_if_any())

        self._tell_master("condor_on")
        if not wait_for(answers, STARTING, 2):
            raise Refusal("condor_on was sent, but no startd answers yet")
        return "its startd runs again"


def _job_in(slot: Ad) -> "NodeJob":
    started, now = _number(slot, "JobStart"), _number(slot, "MyCurrentTime")
    seconds = owner = None
    if started and now:
        seconds = max(0, now - started)
    if slot.get("RemoteOwner"):
        owner = without_domain(str(slot["RemoteOwner"]))
    return {
        "job": str(slot.get("JobId") or ""),
        "schedd": str(slot.get("GlobalJobId") or "").partition("#")[0] or None,
        "owner": owner,
        "slot": str(slot.get("Name")),
        "seconds": seconds,
        "uploading": False,
        "reported": None,
        "parallel": slot.get("JobUniverse") == PARALLEL_UNIVERSE,
        "retirement": _retirement_left(slot),
    }


def _nodes(context: Context, args: "NodesArgs") -> List[_NodeControl]:
    hosts, pool = args["hosts"], args["pool"]
    for host in hosts:
        if not is_plain_name(host):
            raise Refusal(f"{host} is not a machine's name")
    installation = context.installation()
    here = _startd_here(installation) if not pool else None
    try:
        startds = listed_daemons(installation, hosts, "Machine", pool)
        masters = listed_daemons(installation, hosts, "DaemonMaster", pool)
        notes = listed_daemons(installation, hosts, NOTE_TYPE, pool)
    except Refusal:
        if here is None or full_names(hosts, [here]) != [here.host]:
            raise
        startds, masters, notes = [], [], []
    nodes: List[_NodeControl] = []
    for host in full_names(hosts, [*startds, *masters, *notes, *filter(None, [here])]):
        startd = own_daemon(startds, host)
        # This machine's own startd may have restarted since its last ad, and needs no collector.
        if here and host == here.host:
            is_ad_current = startd is not None and startd.address == here.address
            if not is_ad_current:
                startd = here
        nodes.append(_NodeControl(context, pool, host, startd))
        nodes[-1].master = own_daemon(masters, host)
        nodes[-1].is_noted = own_daemon(notes, host) is not None
    return nodes


def _startd_here(installation: MasterInstallation) -> Optional[Listed]:
    startds = installation.runs("STARTD")
    if not startds:
        return None
    address = installation.address(startds[0].name)
    if not address:
        return None
    return Listed(installation.settings.get("FULL_HOSTNAME", ""), "", address)


def full_names(hosts: Sequence[str], daemons: Sequence[Listed]) -> List[str]:
    by_name: Dict[str, Set[str]] = {}
    for daemon in daemons:
        for name in (daemon.host.lower(), daemon.host.lower().partition(".")[0]):
            by_name.setdefault(name, set()).add(daemon.host)
    names: List[str] = []
    for host in hosts:
        meant = sorted(by_name.get(host.lower(), [host]))
        if host in meant:
            names.append(host)
        elif len(meant) == 1:
            names.append(meant[0])
        else:
            raise Refusal(f"{host} may mean {' or '.join(meant)}", "Give the full name.")
    return sorted(set(names), key=names.index)


def _for_each(nodes: Sequence[_NodeControl], work: Callable[[_NodeControl], T]) -> List[T]:
    with ThreadPoolExecutor(AT_ONCE) as workers:
        return list(workers.map(work, nodes))


def look_up(context: Context, request: "Request[NodesArgs]") -> "NodesReply":
    with patience(5, lambda: request.progress({})):
        nodes = _nodes(context, request.args)
        is_administrator = may_administer_pool(context.installation(), request.args["pool"])
        return {"nodes": _for_each(nodes, lambda node: node.describe(is_administrator)), "read_only": context.read_only}


def _update_notes(work: Work, order: "NodesOrder", changed: Sequence[_NodeControl]) -> None:
    """Notes the drains that have begun, or removes the notes of those that have ended. A failure undoes nothing."""
    installation, pool = work.context.installation(), pool_option(order["pool"])
    noted = [node.host for node in changed if node.is_noted]
    try:
        if order["do"] == "drain" and changed:
            put_notes(installation, pool, [node.host for node in changed], order["reason"])
        elif noted:
            remove_notes(installation, pool, noted)
    except Refusal as refusal:
        loss = "Who drained it, and why, could not be noted for others to see"
        if order["do"] == "undrain":
            loss = "The note of the drain could not be removed"
        work.notes.append(f"{loss}: that takes the DAEMON right at the collector ({refusal.why}).")


def act(work: Work, order: "NodesOrder") -> Result:
    is_drain = order["do"] == "drain"

    def attempt(node: _NodeControl) -> Tuple[bool, str]:
        if work.session.stopped.is_set():
            return False, "left alone: the plan was stopped"
        try:
            if is_drain:
                return True, node.drain(order)
            return True, node.undrain()
        except Refusal as refusal:
            return False, refusal.why

    with patience(2, lambda: work.tell("waiting for the startds")):
        nodes = _nodes(work.context, order)
        outcomes = _for_each(nodes, attempt)
        _update_notes(work, order, [node for at, node in enumerate(nodes) if outcomes[at][0]])
    outcome = DONE if all(done for done, _ in outcomes) else FAILED
    if len(nodes) == 1:
        _, text = outcomes[0]
        return outcome, f"{nodes[0].host}: {text}."
    for done, text in sorted(set(outcomes)):
        hosts = [node.host for at, node in enumerate(nodes) if outcomes[at] == (done, text)]
        work.results.append({"done": done, "text": text, "count": len(hosts), "names": hosts})
    count = sum(done for done, _ in outcomes)
    verb = "begun" if is_drain else "ended"
    return outcome, f"The drain has {verb} on {count:,} of {len(outcomes):,} machines."
