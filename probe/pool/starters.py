"""Asks the starters of another machine whether they live, with no SSH. The reader says which, and how often."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Dict, NamedTuple, Optional, Tuple

from ..base.owner import current_account
from ..base.refusal import Refusal, explain
from ..condor.collectors import chosen_collector
from ..condor.installations import Installation, is_address, is_site_account
from ..condor.query import QUEUE, Query, ask, is_plain_name
from ..context import Context, Request
from .starter_address import NO_RIGHT, AddressFinder, Gone, at_own_machine, own_port

if TYPE_CHECKING:
    from ...sources.remote.inside import Replied, Starter, Visit

FIRST_WAIT, SECOND_WAIT = 4, 6  # seconds; a healthy starter takes 0.03
QUEUE_DEADLINE = 10
STARTD_PAUSE = 10
AT_ONCE = 4  # on one machine
MOST_KNOWN = 20000
_TRANSFERS = ["TransferringInput", "TransferringOutput", "TransferQueued"]
_RUNNING, _TRANSFERRING, _SUSPENDED = 2, 6, 7
_SILENT_STARTD = "its startd does not answer from here"


class Known(NamedTuple):
    address: str
    silent_since: Optional[float] = None


class Asker:
    def __init__(self, context: Context, installation: Installation) -> None:
        self._context = context
        self._installation = installation
        self._finder = AddressFinder(installation)
        self._lock = threading.Lock()
        self._known: Dict[Tuple[str, str, str], Known] = {}  # by the startd's address, the slot and the job
        self._startd_answered: Dict[str, float] = {}

    def visit(self, request: "Request[Visit]") -> None:
        visit = request.args
        if not self._startd_answers(visit, STARTD_PAUSE):
            return
        fetching = threading.Lock()  # a master sends a log from its main loop

        def ask_one(starter: "Starter") -> None:
            if not (request.cancelled.is_set() or self._context.closing.is_set()):
                self._context.publish("pool_reply", self._reply_of(visit, starter, fetching))
                request.progress({})

        with ThreadPoolExecutor(AT_ONCE) as workers:
            list(workers.map(ask_one, visit["starters"]))

    def _startd_answers(self, visit: "Visit", within: float) -> bool:
        """Or has, within so many seconds."""
        address = visit["address"]
        if time.monotonic() - self._startd_answered.get(address, -float("inf")) < within:
            return True
        reply = _reply(visit, "@" + visit["startd"], None)
        try:
            if not (is_address(address) and self._ping(address, FIRST_WAIT)):
                raise Refusal(_SILENT_STARTD)
            self._startd_answered[address] = time.monotonic()
        except Refusal as refusal:
            self._startd_answered.pop(address, None)
            reply["reply"], reply["why"] = "unknown", refusal.why
        self._context.publish("pool_reply", reply)
        return reply["reply"] == "answered"

    def _ping(self, address: str, deadline: float) -> Optional[bool]:
        """None for silence; False if nothing listens there, or it refuses us."""
        result = self._installation.run(["condor_ping", "-address", address, "READ"], deadline)
        return None if result.timed_out else result.ok

    def _reply_of(self, visit: "Visit", starter: "Starter", fetching: threading.Lock) -> "Replied":
        reply = _reply(visit, starter["slot"], starter["job"])
        key = visit["address"], starter["slot"], starter["job"]
        with self._lock:
            before = self._known.pop(key, None)
        try:
            if before is None:
                with fetching:
                    before = Known(self._locate(visit, starter))
            known = self._ask(visit, starter, before)
        except Gone:
            reply["reply"] = "gone"
            return reply
        except Exception as error:
            reply["reply"], reply["why"] = "unknown", explain(error).why
            known = before and Known(before.address)
        if known and known.silent_since:
            reply["reply"], reply["since"] = "silent", known.silent_since
        with self._lock:
            if len(self._known) >= MOST_KNOWN:
                self._known.clear()
                self._startd_answered.clear()
            if known:
                self._known[key] = known
        return reply

    def _locate(self, visit: "Visit", starter: "Starter") -> str:
        if not (visit["as_any_user"] or is_site_account(current_account().uid)):
            raise Refusal(NO_RIGHT)
        master = "@".join(filter(None, (visit["startd"], visit["host"])))
        if not is_plain_name(master):
            raise Refusal("its name is none that HTCondor would use")
        pool = visit["pool"] or chosen_collector(self._installation)
        logged = self._finder.find(master, starter["slot"].partition("@")[0], starter["job"], pool)
        address = at_own_machine(logged, visit["address"])
        if address is None:
            raise Refusal("a StarterLog gives an address that is not its machine's")
        return address

    def _ask(self, visit: "Visit", starter: "Starter", before: Known) -> Known:
        """Silent only if it fails twice, while its startd answers and the queue says that it has no files to move."""
        began, address = time.time(), before.address
        answered = self._ping(address, FIRST_WAIT)
        if answered is None and before.silent_since:
            return before
        if answered is None:
            self._expect_running(visit, starter)
            _expect_reachable(address)
            answered = self._ping(address, SECOND_WAIT)
        if answered is None:
            if not self._startd_answers(visit, 0):
                raise Refusal(_SILENT_STARTD)
            self._expect_running(visit, starter)
            return Known(address, round(began, 3))
        if not answered:
            raise Gone
        return Known(address)

    def _expect_running(self, visit: "Visit", starter: "Starter") -> None:
        columns = ["JobStatus", "RemoteHost", "RemoteHosts", *_TRANSFERS]
        query = Query(QUEUE, columns, name=starter["schedd"], pool=visit["pool"], job=starter["job"])
        try:
            ads = ask(self._installation, query, QUEUE_DEADLINE).ads()
        except Refusal as refusal:
            raise Refusal("a starter is silent, and its schedd does not say whether it transfers files") from refusal
        ad = ads[0] if ads else {}
        if ad.get("JobStatus") == _TRANSFERRING or any(ad.get(name) is True for name in _TRANSFERS):
            raise Refusal("a starter is transferring files")
        places = f"{ad.get('RemoteHost')},{ad.get('RemoteHosts')}".lower().split(",")
        names = [f"{starter['slot']}@{visit['host']}".lower(), starter["slot"].lower()]
        if ad.get("JobStatus") not in (_RUNNING, _SUSPENDED) or not any(name in places for name in names):
            raise Refusal("a starter is silent, but its job has left: it may be clearing the sandbox")


def _reply(visit: "Visit", slot: str, job: Optional[str]) -> "Replied":
    return {"host": visit["host"], "slot": slot, "job": job, "reply": "answered", "since": 0, "why": ""}


def _expect_reachable(address: str) -> None:
    """The kernel accepts a connection for a stuck starter. A firewall that drops it would look the same otherwise."""
    port = own_port(address)
    try:
        if port:
            socket.create_connection(port, 2).close()
    except OSError as error:
        raise Refusal("a starter's own port cannot be reached from here") from error


def visit(context: Context, request: "Request[Visit]") -> None:
    asker: Asker = context.shared.setdefault("starters", Asker(context, context.installation()))
    asker.visit(request)
