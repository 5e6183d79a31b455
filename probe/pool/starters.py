"""Asks the starters of another machine whether they live, with no SSH. The reader says which, and how often."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Callable, Dict, List, NamedTuple, Optional, Tuple

from ..base.job_status import RUNNING, SUSPENDED, TRANSFERRING
from ..base.names import SlotName
from ..base.owner import current_account
from ..base.refusal import Refusal, explain
from ..condor.ads import Ad, Row
from ..condor.collectors import chosen_collector
from ..condor.installations import MasterInstallation, is_address, is_site_account
from ..condor.query import QUEUE, STARTD, ToolQuery, ask, greet, is_plain_name, listed_daemon
from ..condor.unanswered import MOST_UNANSWERED, AskedDaemon, one_at_a_time, silence_of
from ..context import Context, Request
from .starter_address import NO_RIGHT, AddressFinder, Gone, at_own_machine, own_port, takes_connections

if TYPE_CHECKING:
    from ...sources.remote.inside import Replied, StarterToAsk, Visit

FIRST_WAIT, SECOND_WAIT = 4, 6  # seconds; a healthy starter takes 0.03
QUEUE_DEADLINE = 10
STARTD_PAUSE = 10
AT_ONCE = 4  # on one machine
MOST_KNOWN = 20000
REREAD_BYTES_A_SECOND = 200000  # of one silent starter's log, which comes whole each time
_TRANSFERS = ["TransferringInput", "TransferringOutput", "TransferQueued"]
_MANY_FILES = 100000  # a starter counts a sandbox's files in its main loop
_SILENT_STARTD = "its startd does not answer from here"


class KnownStarter(NamedTuple):
    address: str
    mark: str  # changes with its log, in which a starter that comes back complains of our abandoned connections
    reread_at: float  # on the monotonic clock
    silent_since: Optional[float] = None
    excuse: str = ""  # what may keep it silent though it is healthy


class VisitedMachine:
    """What the threads of one visit share."""

    def __init__(self, installation: MasterInstallation, visit: "Visit") -> None:
        self.visit = visit
        self.name = "@".join(filter(None, (visit["startd"], visit["host"])))
        self.master = visit.get("master") or self.name
        self.fetching = threading.Lock()  # a master sends a log from its main loop
        self._installation = installation
        self._listing = threading.Lock()
        self._slots: Optional[List[Row]] = None

    def runs(self, starter: "StarterToAsk") -> bool:
        """True if the startd itself still has that job in that slot. A starter that is killed logs nothing."""
        with self._listing:
            if self._slots is None:
                query = ToolQuery(STARTD, ["Name", "JobId"], address=self.visit["address"])
                try:
                    self._slots = ask(self._installation, query, QUEUE_DEADLINE).rows()
                except Refusal as refusal:
                    raise Refusal(_SILENT_STARTD) from refusal
        if not self._slots:
            raise Refusal("its startd lists no slots")
        slot = SlotName.on_machine(starter["slot"]).slot.lower()
        return any(_short(name) == slot and job == starter["job"] for name, job in self._slots)


class StarterPinger:
    def __init__(self, installation: MasterInstallation) -> None:
        self._installation = installation
        self._finder = AddressFinder(installation)
        self._lock = threading.Lock()
        self._known: Dict[Tuple[str, str, str], KnownStarter] = {}  # by the startd's address, the slot and the job
        self._startd_answered: Dict[str, float] = {}

    def visit(self, visit: "Visit", tell: Callable[["Replied"], None], is_wanted: Callable[[], bool]) -> None:
        """Asks the machine's startd, and then its starters. `tell` gets each reply as it comes."""
        machine = VisitedMachine(self._installation, visit)
        if self._startd_trouble(machine, STARTD_PAUSE, tell):
            return

        def ask_one(starter: "StarterToAsk") -> None:
            if is_wanted():
                tell(self._reply_of(machine, starter, tell))

        with ThreadPoolExecutor(AT_ONCE) as workers:
            list(workers.map(ask_one, visit["starters"]))

    def _startd_trouble(
        self, machine: VisitedMachine, within: float, tell: Callable[["Replied"], None]
    ) -> Optional[str]:
        """Returns why the startd cannot be asked, or None if it answers or has answered within so many seconds."""
        visit = machine.visit
        address = visit["address"]
        if time.monotonic() - self._startd_answered.get(address, -float("inf")) < within:
            return None
        reply = _reply(visit, "@" + visit["startd"], None)
        try:
            startd = listed_daemon(self._installation, "STARTD", machine.name, visit["pool"])
            if not is_address(address):
                raise Refusal(_SILENT_STARTD)
            result = greet(self._installation, startd, address, FIRST_WAIT)
            if not result.ok:
                if result.timed_out or not takes_connections(address):  # else it has only refused us
                    reply["reply"] = "unreachable"
                raise Refusal(_SILENT_STARTD)
            self._startd_answered[address] = time.monotonic()
        except Refusal as refusal:
            self._startd_answered.pop(address, None)
            reply["why"] = refusal.why
            if reply["reply"] != "unreachable":
                reply["reply"] = "unknown"
        tell(reply)
        return reply["why"] or None

    def _reply_of(
        self, machine: VisitedMachine, starter: "StarterToAsk", tell: Callable[["Replied"], None]
    ) -> "Replied":
        reply = _reply(machine.visit, starter["slot"], starter["job"])
        key = machine.visit["address"], starter["slot"], starter["job"]
        known = self._known.get(key)
        try:
            is_log_fresh = False
            if known is None or _is_log_due(known):
                with machine.fetching:
                    known, is_log_fresh = self._read_log(machine, starter, known), True
            was_silent = known.silent_since is not None
            known = self._asked(machine, starter, known, tell)
            if known.silent_since and not was_silent and not is_log_fresh:  # it may say what the starter has begun
                with machine.fetching:
                    self._read_log(machine, starter, known)
            if known.silent_since:
                reply["reply"], reply["since"], reply["why"] = "silent", known.silent_since, known.excuse
        except Gone:
            reply["reply"], known = "gone", None
        except Exception as error:
            reply = _unknown(machine.visit, starter, explain(error).why)
            if known:
                known = known._replace(silent_since=None)
        with self._lock:
            if len(self._known) >= MOST_KNOWN:
                self._known.clear()
                self._startd_answered.clear()
            self._known.pop(key, None)
            if known:
                self._known[key] = known
        return reply

    def _read_log(
        self, machine: VisitedMachine, starter: "StarterToAsk", before: Optional[KnownStarter]
    ) -> KnownStarter:
        visit = machine.visit
        if not (visit["as_any_user"] or is_site_account(current_account().uid)):
            raise Refusal(NO_RIGHT)
        if not is_plain_name(machine.master):
            raise Refusal("its name is none that HTCondor would use")
        pool = visit["pool"] or chosen_collector(self._installation)
        logged = self._finder.find(machine.master, SlotName.on_machine(starter["slot"]).slot, starter["job"], pool)
        if logged.waits_for_apptainer:
            raise Refusal("a starter waits for Apptainer, which may be pulling the job's image")
        if logged.address:
            address = at_own_machine(logged.address, visit["address"])
        elif before:
            address = before.address
        else:
            raise Refusal("a StarterLog no longer has its starter's address")
        if address is None:
            raise Refusal("a StarterLog gives an address that is not its machine's")
        known = KnownStarter(address, logged.mark, time.monotonic() + logged.fetched / REREAD_BYTES_A_SECOND)
        if before and (before.address, before.mark) == (address, logged.mark):
            return known._replace(silent_since=before.silent_since, excuse=before.excuse)
        return known

    def _asked(
        self, machine: VisitedMachine, starter: "StarterToAsk", known: KnownStarter, tell: Callable[["Replied"], None]
    ) -> KnownStarter:
        """Asks the starter. Returns what is known of it, with since when it has been silent if it does not answer.

        Silence counts only while its startd answers and the queue shows no files to move.
        """
        with one_at_a_time(known.address, FIRST_WAIT + 2):
            earlier = silence_of(known.address)
            if earlier is None and self._answers(known, FIRST_WAIT):
                return known._replace(silent_since=None)
        if earlier and not machine.runs(starter):
            raise Gone
        wait = SECOND_WAIT
        if earlier and time.time() - earlier.last > FIRST_WAIT + SECOND_WAIT:
            wait += FIRST_WAIT  # the first silence may have had another cause, such as a transfer
        is_confirmed = earlier is not None and known.silent_since is not None
        if not is_confirmed:
            self._expect_running(machine.visit, starter)
        if earlier is None or earlier.questions < MOST_UNANSWERED:  # this connection stays in its queue too
            _expect_reachable(known.address)
        if self._answers(known, wait):
            return known._replace(silent_since=None)
        if is_confirmed:
            return known
        silence = silence_of(known.address)
        trouble = self._startd_trouble(machine, 0, tell)
        if trouble:
            raise Refusal(trouble)
        ad = self._expect_running(machine.visit, starter)
        since = silence.last if silence else time.time() - wait
        return known._replace(silent_since=round(since, 3), excuse=_excuse(ad))

    def _answers(self, known: KnownStarter, deadline: float) -> bool:
        """True if the starter answers, False if it is silent.

        Raises Gone if nothing listens there, or it refuses us.
        """
        result = greet(self._installation, AskedDaemon(known.address, lambda: known.mark), known.address, deadline)
        if result.timed_out:
            return False
        if not result.ok:
            raise Gone
        if result.out.strip() != "STARTER":
            raise Refusal("another daemon answers at a starter's address")
        return True

    def _expect_running(self, visit: "Visit", starter: "StarterToAsk") -> Ad:
        """Returns the job's ad. Raises a Refusal unless that shows a plain run in this slot."""
        columns = ["JobStatus", "RemoteHost", "RemoteHosts", *_TRANSFERS, "WantIOProxy", "ScratchDirFileCount"]
        query = ToolQuery(QUEUE, columns, name=starter["schedd"], pool=visit["pool"], job=starter["job"])
        try:
            ads = ask(self._installation, query, QUEUE_DEADLINE).ads()
        except Refusal as refusal:
            raise Refusal("a starter is silent, and its schedd does not say whether it transfers files") from refusal
        ad = ads[0] if ads else {}
        if ad.get("JobStatus") == TRANSFERRING or any(ad.get(name) is True for name in _TRANSFERS):
            raise Refusal("a starter is transferring files")
        places = f"{ad.get('RemoteHost')},{ad.get('RemoteHosts')}".lower().split(",")
        names = [f"{starter['slot']}@{visit['host']}".lower(), starter["slot"].lower()]
        if ad.get("JobStatus") not in (RUNNING, SUSPENDED) or not any(name in places for name in names):
            raise Refusal("a starter is silent, but its job has left: it may be clearing the sandbox")
        return ad


def _excuse(ad: Ad) -> str:
    """Returns what may keep a healthy starter of this job from answering for minutes, or "" if nothing does."""
    if ad.get("WantIOProxy") is True:
        return "moving a file for the job by Chirp"
    files = ad.get("ScratchDirFileCount")
    if isinstance(files, int) and files >= _MANY_FILES:
        return f"counting the {files:,} files of the sandbox"
    return ""


def _is_log_due(known: KnownStarter) -> bool:
    """True if the starter is silent, and its log may be fetched again by now."""
    return bool(silence_of(known.address)) and time.monotonic() >= known.reread_at


def _short(slot: object) -> str:
    """Returns a slot's name without its host. An old machine with one slot gives it the host's name alone."""
    name, _, host = str(slot).lower().partition("@")
    return name if host else "slot1"


def _reply(visit: "Visit", slot: str, job: Optional[str]) -> "Replied":
    return {"host": visit["host"], "slot": slot, "job": job, "reply": "answered", "since": 0, "why": ""}


def _unknown(visit: "Visit", starter: "StarterToAsk", why: str) -> "Replied":
    reply = _reply(visit, starter["slot"], starter["job"])
    reply["reply"], reply["why"] = "unknown", why
    return reply


def _expect_reachable(address: str) -> None:
    """Raises a Refusal if the starter's own port takes no connection.

    The kernel accepts one even for a stuck starter, so this tells a firewall's silence from the starter's.
    """
    port = own_port(address)
    try:
        if port:
            socket.create_connection(port, 2).close()
    except OSError as error:
        raise Refusal("a starter's own port cannot be reached from here") from error


def _pinger(context: Context) -> StarterPinger:
    return context.shared.setdefault("starters", StarterPinger(context.installation()))


def visit(context: Context, request: "Request[Visit]") -> None:
    def tell(reply: "Replied") -> None:
        context.publish("pool_reply", reply)
        request.progress({})

    _pinger(context).visit(request.args, tell, lambda: not (request.cancelled.is_set() or context.closing.is_set()))
