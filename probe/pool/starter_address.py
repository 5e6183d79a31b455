"""Finds where a starter on another machine listens. No ad says so, only its log, which the master hands out."""

import re
import threading
import time
from typing import Dict, List, Optional, Tuple

from ..base.refusal import Refusal
from ..condor.installations import Installation

DEADLINE = 30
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
NO_RIGHT = "finding a starter takes ADMINISTRATOR access to its machine"


class Gone(Exception):
    """The slot's last starter has exited."""


def at_own_machine(logged: str, startd: str) -> Optional[str]:
    """The log gives only the socket's name or the port. The rest is the startd's, so no log can send us elsewhere."""
    own, given = _PARTS.fullmatch(startd), _PARTS.fullmatch(logged)
    if own is None or given is None or own.group(1) != given.group(1):
        return None
    socket = _SOCKET.search(logged)
    if socket and _SOCKET.search(startd):
        return _SOCKET.sub(socket.group(), startd)
    if socket:
        return f"<{own.group(1)}:{given.group(2)}?sock={socket.group()}>"
    return f"<{own.group(1)}:{given.group(2)}>"


def own_port(address: str) -> Optional[Tuple[str, int]]:
    """None for a daemon behind a shared port."""
    parts = _PARTS.fullmatch(address)
    if parts is None or _SOCKET.search(address):
        return None
    return parts.group(1).strip("[]"), int(parts.group(2))


class LogScan:
    """Takes a StarterLog in pieces, and keeps only where its starters listened."""

    def __init__(self) -> None:
        self.size = 0
        self.addresses: List[str] = []  # the newest last
        self.has_exited = False
        self._begun = b""

    def feed(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > _LARGEST:
            raise Refusal("a StarterLog is too large to fetch")
        whole, _, rest = (self._begun + data).rpartition(b"\n")
        self._begun = rest[:_LONGEST_LINE]
        for line in whole.split(b"\n") if b"ocket at <" in whole or b" EXITING" in whole else ():
            found = _NEWS.match(line) if (b"ocket at <" in line or b" EXITING" in line) else None
            if found is None or b"About to exec" in line:
                continue
            self.has_exited = found.group(1) is None
            if found.group(1):
                self.addresses = [*self.addresses[-999:], found.group(1).decode()]


class AddressFinder:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._lock = threading.Lock()
        self._first_try = threading.Lock()
        self._free_at = time.monotonic() - BYTES_AT_FIRST / BYTES_A_SECOND  # when the bytes so far are paid for
        self._refused: Dict[str, float] = {}  # by master
        self._has_worked = False
        self._naming: Dict[str, int] = {}  # by master: which of the names of a log it has

    def find(self, master: str, slot: str, job: str, pool: Optional[str]) -> str:
        """As it is logged. Raises Gone, or a Refusal whose words fit any machine."""
        names = [slot, job, job.partition(".")[0], ""]  # STARTER_LOG_NAME_APPEND: slot, jobid, cluster, false
        known = self._naming.get(master)
        for at in range(len(names)) if known is None else [known]:
            scan = self._fetch(master, names[at], pool)
            if scan is None:
                continue
            self._naming[master] = at
            is_shared = at >= 2
            if not scan.addresses and not scan.has_exited:  # it has rotated since the starter began
                scan = self._fetch(master, (names[at] + ".old").lstrip("."), pool) or scan
            if scan.has_exited and not is_shared:
                raise Gone
            own = [
                each
                for each in scan.addresses
                if not is_shared or re.search(f"sock={re.escape(slot)}_\\d+_[0-9a-f]{{4}}", each)
            ]
            if own:
                return own[-1]
            raise Refusal("a StarterLog no longer has its starter's address")
        self._naming.pop(master, None)
        raise Refusal("a StarterLog could not be fetched")

    def _fetch(self, master: str, suffix: str, pool: Optional[str]) -> Optional[LogScan]:
        if suffix and not _SUFFIX.fullmatch(suffix):
            return None
        if not self._has_worked:
            with self._first_try:  # so that a lack of rights shows on few machines' logs
                if not self._has_worked:
                    return self._run(master, suffix, pool)
        return self._run(master, suffix, pool)

    def _run(self, master: str, suffix: str, pool: Optional[str]) -> Optional[LogScan]:
        now = time.monotonic()
        with self._lock:
            self._refused = {name: when for name, when in self._refused.items() if now - when < REFUSAL_SECONDS}
            if master in self._refused or (not self._has_worked and len(self._refused) >= MOST_REFUSALS):
                raise Refusal(NO_RIGHT)
        time.sleep(max(0, self._free_at - now))
        scan, log = LogScan(), "STARTER." + suffix if suffix else "STARTER"
        try:
            argv = ["condor_fetchlog", *(["-pool", pool] if pool else []), master, log]
            result = self._installation.run(argv, DEADLINE, scan.feed)
        finally:
            with self._lock:
                earliest = time.monotonic() - BYTES_AT_FIRST / BYTES_A_SECOND
                self._free_at = max(self._free_at, earliest) + scan.size / BYTES_A_SECOND
        is_absent = "unable to access it" in result.why or "no log file by that name" in result.why
        if result.ok or is_absent:
            self._has_worked = True
            return scan if result.ok else None
        if result.timed_out or "locate" in result.why:
            raise Refusal("its master does not hand out its logs")
        with self._lock:
            self._refused[master] = now
        raise Refusal(NO_RIGHT)
