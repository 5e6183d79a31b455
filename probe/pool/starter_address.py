"""Finds where a starter on another machine listens. No ad says so, only its log, which the master hands out."""

import re
import socket
import threading
import time
from collections import Counter
from typing import Dict, List, NamedTuple, Optional, Tuple

from ..base.refusal import Refusal
from ..condor.fetchlog import fetch_log, lacks_log
from ..condor.installations import MasterInstallation
from ..processes.starter_logs import WINDOW

BYTES_A_SECOND = 1 << 20  # over all machines: a log comes whole, and may hold 10 MB
BYTES_AT_FIRST = 50 << 20
MOST_REFUSALS = 2  # machines in a row, after which no other is tried
REFUSAL_SECONDS = 3600
_LARGEST = 256 << 20
_LONGEST_LINE = 4096
_SUFFIX = re.compile(r"\w[\w.-]{0,80}", re.ASCII)
# After a time and fields in brackets alone. The job's arguments are logged too, but after "About to exec".
_NEWS = re.compile(
    rb"^[^<\n]{0,120}?(?:DaemonCore: [Cc]ommand [Ss]ocket at (<[!-~]{1,1000}>)|\(condor_STARTER\) pid \d+ EXITING)",
    re.MULTILINE,
)
_PARTS = re.compile(r"<(\[[\w:.%]+\]|[\w.-]+):(\d{1,5})(?:\?(.*))?>", re.ASCII)
_SOCKET = re.compile(r"(?<=[?&]sock=)[\w.-]+(?=[&>])", re.ASCII)
# A tool on the same private network takes PrivAddr in place of the whole address, with the socket that it names.
_PRIVATE_SOCKET = re.compile(r"([?&]PrivAddr=[^&>]*?%(?:3f|26)sock%3d)[\w.-]+", re.ASCII | re.IGNORECASE)
_AFTER_THE_TEST = re.compile(rb"singularity test returns|About to exec|Create_Process| EXITING|STARTING UP")
_PID = re.compile(rb"\(pid:(\d+)\)")
NO_RIGHT = "finding a starter takes ADMINISTRATOR access to its machine"


class Gone(Exception):
    """The slot's last starter has exited."""


class Logged(NamedTuple):
    """What a StarterLog tells of its starter."""

    address: Optional[str]  # None if the line that told it has been rotated away
    mark: str  # changes when the starter writes a line
    fetched: int  # bytes
    end: bytes = b""  # the log's last bytes
    is_own: bool = False  # True if no other starter writes to the log now

    @property
    def waits_for_apptainer(self) -> bool:
        """True if the starter is testing the job's container, which pulls the image. It answers nobody meanwhile."""
        _, has_begun, since = self.end.rpartition(b"Running job via singularity")
        return bool(has_begun) and not _AFTER_THE_TEST.search(since)


def at_own_machine(logged: str, startd: str) -> Optional[str]:
    """Returns the starter's address, or None if the log names another machine.

    Only the socket's name or the port is taken from the log. The rest is the startd's, so no log can send us elsewhere.
    """
    own, given = _PARTS.fullmatch(startd), _PARTS.fullmatch(logged)
    if own is None or given is None or own.group(1) != given.group(1):
        return None
    socket = _SOCKET.search(logged)
    if socket and _SOCKET.search(startd):
        return _PRIVATE_SOCKET.sub(r"\g<1>" + socket.group(), _SOCKET.sub(socket.group(), startd))
    if socket:
        return f"<{own.group(1)}:{given.group(2)}?sock={socket.group()}>"
    return f"<{own.group(1)}:{given.group(2)}>"


def own_port(address: str) -> Optional[Tuple[str, int]]:
    """Returns the address's host and port, or None for a daemon behind a shared port."""
    parts = _PARTS.fullmatch(address)
    if parts is None or _SOCKET.search(address):
        return None
    return parts.group(1).strip("[]"), int(parts.group(2))


def takes_connections(address: str) -> bool:
    """False if nothing accepts a connection at the address's port. A daemon behind CCB or a NAT is not tried."""
    parts = _PARTS.fullmatch(address)
    if parts is None or "CCBID=" in address or "PrivNet=" in address:
        return True
    try:
        socket.create_connection((parts.group(1).strip("[]"), int(parts.group(2))), 2).close()
    except OSError:
        return False
    return True


class LogScan:
    """Takes a StarterLog in pieces, and keeps only where its starters listened and how much each has written."""

    def __init__(self, is_shared: bool = False) -> None:
        self.size = 0
        self.addresses: List[str] = []  # the newest last
        self.has_exited = False
        self.pids: Dict[str, bytes] = {}  # by address, in a log that several starters share
        self.lines: "Counter[bytes]" = Counter()  # the number of lines by pid, in such a log
        self.end = b""
        self._is_shared = is_shared
        self._begun = b""

    def feed(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > _LARGEST:
            raise Refusal("a StarterLog is too large to fetch")
        self.end = (self.end + data)[-WINDOW:]
        whole, _, rest = (self._begun + data).rpartition(b"\n")
        self._begun = rest[:_LONGEST_LINE]
        if self._is_shared:
            self.lines.update(_PID.findall(whole))
        # The tests for these two literals are much cheaper than the pattern.
        if b"ocket at <" not in whole and b" EXITING" not in whole:
            return
        for line in whole.split(b"\n"):
            if b"ocket at <" not in line and b" EXITING" not in line:
                continue
            found = _NEWS.match(line)
            if found is None or b"About to exec" in line:
                continue
            self.has_exited = found.group(1) is None
            if found.group(1):
                self.addresses = [*self.addresses[-999:], found.group(1).decode()]
                pid = _PID.search(line)
                if pid and self._is_shared:
                    self.pids[self.addresses[-1]] = pid.group(1)


class AddressFinder:
    def __init__(self, installation: MasterInstallation, is_paced: bool = True) -> None:
        """Fetching is paced, unless `is_paced` is False because a user is waiting for the answer."""
        self._installation = installation
        self._is_paced = is_paced
        self._lock = threading.Lock()
        self._first_try = threading.Lock()
        self._free_at = time.monotonic() - BYTES_AT_FIRST / BYTES_A_SECOND  # when the bytes so far are paid for
        self._refused: Dict[str, float] = {}  # by master
        self._has_worked = False
        self._naming: Dict[str, int] = {}  # by master: which of the names of a log it has

    def find(self, master: str, slot: str, job: str, pool: Optional[str]) -> Logged:
        """Reads the slot's StarterLog. Raises Gone, or a Refusal whose words fit any machine."""
        names = [slot, job, job.partition(".")[0], ""]  # STARTER_LOG_NAME_APPEND: slot, jobid, cluster, false
        known = self._naming.get(master)
        to_try = range(len(names)) if known is None else [known]
        for at in to_try:
            is_shared = at >= 2
            newest = self._fetch(master, names[at], pool, is_shared)
            if newest is None:
                continue
            self._naming[master] = at
            scan, fetched = newest, newest.size
            if not scan.addresses and not scan.has_exited:  # it has rotated since the starter began
                scan = self._fetch(master, (names[at] + ".old").lstrip("."), pool, is_shared) or scan
                fetched += scan.size
            if scan.has_exited and not is_shared:
                raise Gone
            own = scan.addresses
            if is_shared:
                own = [each for each in own if re.search(f"sock={re.escape(slot)}_\\d+_[0-9a-f]{{4}}", each)]
            address = own[-1] if own else None
            pid = scan.pids.get(address or "")
            mark = f"{newest.lines[pid]} lines" if pid else f"{newest.size} bytes"
            return Logged(address, mark, fetched, newest.end, not is_shared)
        self._naming.pop(master, None)
        raise Refusal("a StarterLog could not be fetched")

    def _fetch(self, master: str, suffix: str, pool: Optional[str], is_shared: bool) -> Optional[LogScan]:
        if suffix and not _SUFFIX.fullmatch(suffix):
            return None
        if not self._has_worked:
            with self._first_try:  # so that a lack of rights shows on few machines' logs
                if not self._has_worked:
                    return self._run(master, suffix, pool, is_shared)
        return self._run(master, suffix, pool, is_shared)

    def _run(self, master: str, suffix: str, pool: Optional[str], is_shared: bool) -> Optional[LogScan]:
        now = time.monotonic()
        with self._lock:
            self._refused = {name: when for name, when in self._refused.items() if now - when < REFUSAL_SECONDS}
            is_refused_everywhere = not self._has_worked and len(self._refused) >= MOST_REFUSALS
            if master in self._refused or is_refused_everywhere:
                raise Refusal(NO_RIGHT)
        if self._is_paced:
            time.sleep(max(0, self._free_at - now))
        scan = LogScan(is_shared)
        log = f"STARTER.{suffix}" if suffix else "STARTER"
        try:
            result = fetch_log(self._installation, master, log, pool, scan.feed)
        finally:
            with self._lock:
                earliest = time.monotonic() - BYTES_AT_FIRST / BYTES_A_SECOND
                self._free_at = max(self._free_at, earliest) + scan.size / BYTES_A_SECOND
        if result.ok:
            self._has_worked = True
            return scan
        if lacks_log(result):
            self._has_worked = True
            return None
        if result.timed_out or "locate" in result.why:
            raise Refusal("its master does not hand out its logs")
        with self._lock:
            self._refused[master] = now
        raise Refusal(NO_RIGHT)
