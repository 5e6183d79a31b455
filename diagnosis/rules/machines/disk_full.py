"""disk-full: LOG, SPOOL or EXECUTE has no room, as the file system shows it or a daemon logs it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ....model.finding import Evidence, Finding
from ....model.log import LogKind, LogRecord
from ....model.machine import Disk, Machine
from ....model.slot import Slot
from ....model.text import listed, size
from ...burst_rule import burst_finding
from ...context.base import Context
from ...context.logs import LogContext
from ...context.machine import MachineContext
from ...explain.exits import LOG_FAILURE
from ...facts.bounded import Recent
from ...facts.burst import Burst
from ...facts.daemon_life.exits import read_exit
from ...facts.log_reader import LogReader, ReaderSetup
from ...facts.writers import daemon_of
from ...kinds import DISK_FULL, LOGS
from ...messages.message import Fields, Says
from ...phrases import brief, if_known
from ...rule import log_rule, rule

SETTLED = 60.0  # seconds without a complaint before free space counts as the cure
_MUCH = 0.2  # of a disk
_HARM = {
    "LOG": "a daemon that cannot write its log exits",
    "SPOOL": "the schedd exits when it cannot write its queue",
    "EXECUTE": "jobs fail when they cannot write",
}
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
_SHADOW_FAILED = re.compile(r"SHADOW at \S+ failed to write")


@rule(DISK_FULL, on=MachineContext)
def full_disks(context: MachineContext) -> Iterator[Finding]:
    short = [(disk, lack) for disk in context.machine.disks if (lack := _lack(context, disk))]
    if not short:
        return
    said = [f"{disk.setting} ({disk.path}) has {lack}" for disk, lack in short]
    harms = "; ".join(dict.fromkeys(_HARM.get(disk.setting, "") for disk, _ in short))
    summary = f"{'; '.join(said)}: {harms}."
    remedy = f"Free some: `du -xsh {short[0][0].path}/*` shows what holds it. Spare running jobs' sandboxes."
    job = None
    if slot := _filling_slot(context.machine, [disk for disk, _ in short]):
        job = slot.job_key
        summary += f" Job {slot.job}{if_known(' of {}', slot.owner)} holds {size(_scratch_of(slot))} of it"
        if slot.disk_kb:
            summary += f", and was given {size(slot.disk_kb * 1024)}"
        summary += "."
        remedy = f"Hold job {slot.job}, which discards its sandbox, and have its owner raise request_disk."
    yield context.finding(
        DISK_FULL,
        context.machine.name,
        context.stopwatch.since("disk full"),
        None,
        summary,
        remedy,
        evidence=tuple(Evidence("disks", text) for text in said),
        job=job,
    )


def _scratch_of(slot: Slot) -> float:
    if slot.resources is None:
        return 0
    return (slot.resources.scratch_kb or 0) * 1024


def _filling_slot(machine: Machine, short: list[Disk]) -> Slot | None:
    """Returns the slot whose job holds much of the one EXECUTE, and more than it was given."""
    execute = [disk for disk in machine.disks if disk.setting == "EXECUTE"]
    largest = max((slot for slot in machine.slots if slot.job), key=_scratch_of, default=None)
    if largest is None or len(execute) != 1 or execute[0] not in short:
        return None
    if _scratch_of(largest) <= max(execute[0].total * _MUCH, (largest.disk_kb or 0) * 1024):
        return None
    return largest


def _lack(context: Context, disk: Disk) -> str | None:
    """Says what is left of a disk that is short both in share and in amount. 4% of a petabyte is plenty."""
    thresholds = context.thresholds[DISK_FULL]
    share = thresholds["free_percent"] / 100
    if disk.total and disk.free < min(disk.total * share, thresholds["free_mb"] * (1 << 20)):
        return f"{size(disk.free)} of {size(disk.total)} left"
    if disk.inodes and disk.free_inodes < min(disk.inodes * share, thresholds["free_inodes"]):
        return f"{disk.free_inodes:,} of {disk.inodes:,} inodes left"
    return None


@dataclass
class _FailedWrites:
    host: str | None
    folder: str
    burst: Burst
    why: str = ""


class _WriteFailures(LogReader[_FailedWrites]):
    hears = (
        Says.LOG_UNWRITABLE,
        Says.NO_SPACE,
        Says.FATAL_ERROR,
        Says.RUN_FAULT,
        Says.DAEMON_ENDED,
        Says.SHADOW_EXITED,
    )

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._failed: Recent[tuple[str | None, str], _FailedWrites] = Recent(1000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.SHADOW_EXITED:  # every job has this line, so it comes first
            if fields["status"] == "44":
                self._note(record, "LOG", "SHADOW")
        elif says is Says.LOG_UNWRITABLE:
            errno = _ERRNO.search(record.text)
            self._note(record, "LOG", fields.get("daemon") or _whose_log(record), errno[1] if errno else "")
        elif says is Says.DAEMON_ENDED:
            if read_exit(fields["how"]).status == LOG_FAILURE:
                self._note(record, "LOG", fields.get("daemon"))
        elif _NO_SPACE.search(record.text):
            why = fields.get("why") or record.text
            if folder := _our_folder(record, why):
                self._note(record, folder, _writer(record), why)

    def _note(self, record: LogRecord, folder: str, daemon: str | None, why: str = "") -> None:
        burst = Burst(1, self.setup.thresholds[LOGS]["active_for"], self.setup.live)
        failed = self._failed.touch((record.host, folder), lambda: _FailedWrites(record.host, folder, burst))
        failed.burst.add(record)
        if daemon:
            failed.burst.note("daemon", daemon)
        if why:
            failed.why = why

    def incidents(self, context: LogContext) -> Iterator[_FailedWrites]:
        return (each for each in self._failed.values() if context.counts(each.host, each.burst.last))


def _whose_log(record: LogRecord) -> str | None:
    if named := _FAILURE_FILE.search(record.source):
        return named[1]
    return daemon_of(record)


def _writer(record: LogRecord) -> str | None:
    if record.kind is LogKind.OTHER:
        return daemon_of(record)
    return daemon_of(record) or record.kind.value


def _our_folder(record: LogRecord, why: str) -> str | None:
    """Which of HTCondor's folders the write was to, or None if it may have been a user's."""
    if _NOT_OURS.search(why):
        return None
    folder = next((folder for folder, words in _FOLDERS if words.search(why)), None)
    if record.kind is LogKind.STARTER:
        is_ours = folder == "EXECUTE" and not _SHADOW_FAILED.search(why)
    elif record.kind is LogKind.SHADOW:
        is_ours = folder == "SPOOL"
    else:
        is_ours = record.kind is LogKind.OTHER or daemon_of(record) is not None
    if not is_ours:
        return None
    if folder is None and record.kind is LogKind.SCHEDD and "ERROR" in record.text:
        return "SPOOL"
    return folder


@log_rule(DISK_FULL, reads=_WriteFailures)
def failed_writes(context: LogContext, failed: _FailedWrites) -> Iterator[Finding]:
    if failed.why and not _NO_SPACE.search(failed.why):
        return  # room is not what it lacks, and daemon-crash tells what is
    folder = failed.folder
    who = listed(sorted(failed.burst.values("daemon"))) or "A daemon"
    what = "its log" if folder == "LOG" else f"to {folder}"
    if failed.why:
        summary = f"{who} could not write {what}: {brief(failed.why)}."
    else:
        summary = f"{who} could not write {what} (exit status {LOG_FAILURE})."
    remedy = f"Make room where {folder} is (`condor_config_val {folder}`, then `df` and `df -i`)"
    is_for_lack_of_room = _NO_SPACE.search(failed.why) is not None
    remedy += "." if is_for_lack_of_room else ", or correct its permissions."
    is_cured = is_for_lack_of_room and _has_room_again(context, failed)
    yield burst_finding(DISK_FULL, failed.burst, failed.host or folder, summary, remedy, active=not is_cured)


def _has_room_again(context: LogContext, failed: _FailedWrites) -> bool:
    machine = context.watched(failed.host)
    if machine is None or context.age(failed.host, failed.burst.last) <= SETTLED:
        return False
    disks = [disk for disk in machine.disks if disk.setting == failed.folder]
    return bool(disks) and not any(_lack(context, disk) for disk in disks)
