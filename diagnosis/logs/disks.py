"""The log side of disk-full."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...model.finding import Finding, Severity
from ...model.log import LogKind, LogRecord
from ...model.text import listed
from ...model.tuning import Limits
from ..facts.bounded import Recent
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, brief, daemon_of

_NO_SPACE = re.compile(r"No space left on device|Disk quota exceeded|errno ?[=:]? ?28\b")
_ERRNO = re.compile(r"errno: \d+ \(([^)]*)\)")
_FAILURE_FILE = re.compile(r"dprintf_failure\.(\w+)")
# A user's own folders are full more often than HTCondor's, and that is the job's trouble.
_FOLDERS = (
    ("EXECUTE", re.compile(r"(?i)[/\\]execute[/\\]|[/\\]dir_\d+")),
    ("SPOOL", re.compile(r"(?i)[/\\]spool\b|job_queue\.log|Accountant\w*\.log|history|job queue|transaction")),
    ("LOG", re.compile(r"(?i)[/\\]log[/\\]|_address\b")),
)
_NOT_OURS = re.compile(r"(?i)UserLog|user log|inotify|cgroup")
SETTLED = 60.0  # seconds without a complaint before free space counts as the cure


@dataclass
class _Full:
    burst: Burst
    daemons: set[str]
    why: str = ""
    no_space: bool = False


class Disks:
    def __init__(self, limits: Limits, live: bool) -> None:
        self._window = limits["logs"]["active_for"]
        self._live = live
        self._full: Recent[tuple[str | None, str], _Full] = Recent(1000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.SHADOW_EXITED:  # every job has this line, so it comes first
            if fields["status"] == "44":
                self._note(record, "LOG", "SHADOW", "")
        elif says is Says.LOG_UNWRITABLE:
            named, errno = _FAILURE_FILE.search(record.source), _ERRNO.search(record.text)
            name = fields.get("daemon") or (named[1] if named else daemon_of(record))
            self._note(record, "LOG", name, errno[1] if errno else "")
        elif says is Says.DAEMON_ENDED and fields["how"].rstrip(". ").endswith("status 44"):
            self._note(record, "LOG", fields.get("daemon"), "")
        elif says in (Says.NO_SPACE, Says.FATAL_ERROR, Says.RUN_FAULT) and _NO_SPACE.search(record.text):
            self._no_space(record, daemon_of(record), fields.get("why") or record.text)

    def _no_space(self, record: LogRecord, name: str | None, why: str) -> None:
        folder = next((folder for folder, words in _FOLDERS if words.search(why)), None)
        if record.kind is LogKind.STARTER:
            ours = folder == "EXECUTE" and not re.search(r"SHADOW at \S+ failed to write", why)
        elif record.kind is LogKind.SHADOW:
            ours = folder == "SPOOL"
        else:
            ours = name is not None or record.kind is LogKind.OTHER
            folder = folder or ("SPOOL" if record.kind is LogKind.SCHEDD and "ERROR" in record.text else None)
        if ours and folder and not _NOT_OURS.search(why):
            self._note(record, folder, name or (record.kind.value if record.kind is not LogKind.OTHER else None), why)

    def _note(self, record: LogRecord, folder: str, name: str | None, why: str) -> None:
        full = self._full.touch((record.host, folder), lambda: _Full(Burst(1, self._window, self._live), set()))
        full.burst.add(record)
        if name and len(full.daemons) < 20:
            full.daemons.add(name)
        if why:
            full.why, full.no_space = why, bool(_NO_SPACE.search(why))

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (host, folder), full in self._full.items():
            burst = full.burst
            if not outlook.counts(host, burst.last):
                continue
            what = "its log" if folder == "LOG" else f"to {folder}"
            why = f": {brief(full.why)}" if full.why else " (exit status 44)"
            room = f"Make room where {folder} is (`condor_config_val {folder}`, then `df` and `df -i`)"
            yield Finding(
                "disk-full",
                Severity.CRITICAL,
                host,
                host or folder,
                f"{listed(sorted(full.daemons)) or 'A daemon'} could not write {what}{why}.",
                f"{room}." if full.no_space else f"{room}, or correct its permissions.",
                active=not (full.no_space and _has_room(outlook, host, folder, burst.last)),
                **burst.facts(),
            )


def _has_room(outlook: Outlook, host: str | None, folder: str, last: float) -> bool:
    machine = outlook.state.machine(host) if outlook.live else None
    disks = [disk for disk in machine.disks if disk.setting == folder] if machine else []
    roomy = all(disk.free * 20 >= disk.total and disk.free_inodes * 20 >= disk.inodes for disk in disks)
    return bool(disks) and roomy and outlook.age(host, last) > SETTLED
