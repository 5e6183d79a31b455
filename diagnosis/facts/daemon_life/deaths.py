"""Gathers what the master's log, a daemon's own log, core reports and mail say of each death of a daemon."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec import structs

from ....model.log import LogKind, LogRecord
from ...causes.system import NO_ROOM
from ...explain.exits import FATAL_ERROR, LOG_FAILURE, NO_RESTART
from ...explain.system import exception_in
from ...messages.message import Fields, Says
from ..bounded import Recent
from ..writers import SOME_DAEMON, daemon_of
from .downtime import SAME_EXIT
from .exits import DaemonExit, daemon_named
from .frames import top_frames

KEPT = 50  # deaths of each daemon
_STOP_SIGNALS = (3, 9, 15)  # SIGQUIT, SIGKILL and SIGTERM, by the numbers of the machine that wrote the log
_CORE = re.compile(r"core\.([A-Z_]+)\.WIN")
_UNSUPERVISED = ("SHADOW", "STARTER", "DAGMAN", "GRIDMANAGER", "TOOL", "PREEN")
_UNSUPERVISED_FILE = re.compile(r"condor_(shadow|starter|dagman|gridmanager)|os_proc|pseudo_ops")
# Shadows and starters also end this way on purpose, when a job or their peer fails. The rules about jobs tell of that.
_NOT_THEIR_OWN_ERROR = re.compile(
    r"Error from |Can no longer talk|[Ff]ailed to (?:transfer|execute)|NTsenders|NTreceivers|pseudo_ops"
)
_FAILURE_FILE = re.compile(r"dprintf_failure\.([A-Z_]+)")
_LOG_ERRNO = re.compile(r"errno: [1-9]")
_AROUND_THE_ERROR = re.compile(r"^.*? in pid \d+|euid:.*", re.DOTALL)
_OWN_FILE = re.compile(r"condor_(master|startd|schedd|collector|negotiator)(?:\.V6|\(|\.exe|\[)")
# Old builds name a source file without its folder.
_OWN_SOURCES = {
    "SCHEDD": r"in file (?:schedd|qmgmt\w*|dedicated_scheduler)\.[Cc]|job_queue\.log",
    "STARTD": r"in file (?:Res(?:Mgr|State|Attributes|ource)|claim|startd_main)\.[Cc]",
    "NEGOTIATOR": r"in file (?:Accountant|matchmaker)\.[Cc]|Accountantnew\.log",
    "COLLECTOR": r"in file collector\w*\.[Cc]",
    "MASTER": r"in file master\w*\.[Cc]",
}


class Teller(Enum):
    """The kinds of line that tell of a death. Each tells of it once, so a second one of a kind is another death."""

    MASTER = auto()
    MAIL = auto()
    CORE_REPORT = auto()
    NOT_EXECUTABLE = auto()
    NOT_CREATED = auto()
    STOP_IGNORED = auto()
    CHILD_HUNG = auto()
    SHADOW_HUNG = auto()
    FATAL_ERROR = auto()
    SIGNAL = auto()
    STACK_DUMP = auto()
    INTERCEPTION = auto()
    EXIT = auto()


_OWN_WORDS = {Teller.FATAL_ERROR, Teller.STACK_DUMP, Teller.SIGNAL, Teller.EXIT}
_UNDATED = {Teller.CORE_REPORT, Teller.MAIL}  # such a report's date is its file's, if it has any


@dataclass
class Death:
    time: float
    pid: int | None
    records: list[LogRecord] = field(default_factory=list[LogRecord])
    told_by: set[Teller] = field(default_factory=set[Teller])
    how: str = ""  # the master's words, or ours from the signal
    status: int | None = None
    signal: int | None = None
    error: str = ""  # a fatal error's text
    frames: list[str] = field(default_factory=list[str])
    crashed: bool = False
    hung: bool = False
    ignored_stop: bool = False
    not_started: bool = False
    delay: int = 0  # seconds for which the master put off the restart

    @property
    def log_failed(self) -> bool:
        return self.status == LOG_FAILURE

    @property
    def was_killed(self) -> bool:
        return self.signal == 9


@dataclass
class DeathList:
    """The deaths of one daemon of one host."""

    deaths: list[Death] = field(default_factory=list[Death])
    forgotten: int = 0
    first: float | None = None


class Deaths:
    hears = (
        Says.OWN_PID,
        Says.STOP_IGNORED,
        Says.CHILD_HUNG,
        Says.LOG_UNWRITABLE,
    )  # beside those that tell whether a daemon is down

    def __init__(self) -> None:
        # Where only its pid is known, that stands for the daemon's name.
        self.of: Recent[tuple[str | None, str | int], DeathList] = Recent(1000)
        self._started: Recent[tuple[str | None, int], tuple[str | int, float]] = Recent(2000)
        self._first_start: Recent[tuple[str | None, str | int], float] = Recent(2000)
        self._dead: Recent[tuple[str | None, int], tuple[str | int, float]] = Recent(2000)
        self._writers: Recent[tuple[str | None, str], str] = Recent(2000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        pid = pid_in(fields)
        if says is Says.STARTING_UP:
            self._writers.put((record.host, record.source), fields["daemon"])
        elif says is Says.DAEMON_STARTED and pid:
            name = daemon_named(fields["program"])
            self._started.put((record.host, pid), (name, record.time))
            self._first_start.touch((record.host, name), lambda: record.time)
        elif says is Says.OWN_PID and pid and (writer := daemon_of(record)):
            self._started.touch((record.host, pid), lambda: (writer, record.time))
        elif says is Says.RESTART_PUT_OFF:
            self._put_off(record, daemon_named(fields["program"]), int(fields["seconds"]))
        elif says is Says.DAEMON_NOT_STARTED:
            self._not_started(record, fields)
        elif says is Says.CHILD_HUNG and pid:
            self._hung(record, pid, fields.get("daemon"))
        elif says in (Says.FATAL_ERROR, Says.CRASH_DUMP) and (writer := self._writer(record, fields)):
            self._last_words(record, writer, pid or record.pid, says, fields)
        elif says is Says.FATAL_ERROR and (writer := _other_writer(record)):
            self._last_words(record, writer, record.pid, says, fields)
        elif says is Says.LOG_UNWRITABLE and _LOG_ERRNO.search(record.text) and not NO_ROOM.is_in(record.text):
            self._log_failed(record, pid)

    def take_exit(
        self, record: LogRecord, name: str, pid: int | None, exit: DaemonExit, was_told_to_stop: bool
    ) -> None:
        """Takes the master's word, from its log or its mail."""
        if exit.status == NO_RESTART or name in _UNSUPERVISED:
            return
        if was_told_to_stop and (exit.status == 0 or exit.signal in _STOP_SIGNALS):
            return
        if exit.status == 0 and not self._has_just_started(record, pid):
            return  # `condor_restart -daemon` asks the daemon itself, so the master is surprised
        if record.kind is LogKind.MAIL:
            death = self._death(record, name, pid, Teller.MAIL)
        else:
            death = self._death(record, name, pid, Teller.MASTER)
            death.time = record.time  # a stack dump has only the time of the line before it
        death.how = exit.words + exception_in(exit.status or 0)
        death.status, death.signal = exit.status, exit.signal
        death.hung |= exit.was_hung
        # Windows reports an exception as a huge status.
        is_crash = exit.status is None or exit.status == FATAL_ERROR or abs(exit.status) > 255
        death.crashed |= is_crash and not exit.was_hung

    def take_own_exit(self, record: LogRecord, name: str, status: int, last_words: LogRecord | None) -> None:
        """Some fatal errors are a plain line, and then the exit."""
        if status != FATAL_ERROR:
            return
        death = self._death(record, name, record.pid, Teller.EXIT)
        death.crashed = True
        if not death.how:
            death.how, death.status = f"exited with status {FATAL_ERROR}", FATAL_ERROR
        if last_words and not death.error:
            death.error = last_words.text[:1000]
            death.records.insert(0, last_words)

    def take_ignored_stop(self, record: LogRecord, name: str, pid: int | None) -> None:
        death = self._death(record, name, pid, Teller.STOP_IGNORED)
        death.hung = death.ignored_stop = True

    def true_ones(self, host: str | None, name: str | int) -> list[Death]:
        """Returns the daemon's own deaths, oldest first."""
        known = self.of.get((host, name), DeathList())
        deaths = [death for death in known.deaths if not self._was_only_a_fork(host, name, death)]
        if name == SOME_DAEMON:
            deaths = [death for death in deaths if not self._is_a_named_ones(host, death)]
        return sorted(deaths, key=lambda death: death.time)

    def _is_a_named_ones(self, host: str | None, death: Death) -> bool:
        """True if the master tells of a death at that moment, which then takes over the error."""
        named = (known for (its_host, name), known in self.of.items() if its_host == host and name != SOME_DAEMON)
        for other in (each for known in named for each in known.deaths):
            if abs(other.time - death.time) <= SAME_EXIT and other.error in ("", death.error):
                if not other.error:
                    other.error, other.crashed, other.records = death.error, True, [*death.records, *other.records]
                return True
        return False

    def _was_only_a_fork(self, host: str | None, name: str | int, death: Death) -> bool:
        """True if a worker wrote of its death in the daemon's log. A MasterLog of that time has the daemon's pid."""
        if death.pid is None or (host, death.pid) in self._started:
            return False
        master_was_logging = self._first_start.get((host, name), death.time + 1) <= death.time
        return master_was_logging and death.told_by <= _OWN_WORDS

    def _has_just_started(self, record: LogRecord, pid: int | None) -> bool:
        started = self._started.get((record.host, pid or 0))
        return started is not None and record.time - started[1] <= 1

    def _put_off(self, record: LogRecord, name: str, seconds: int) -> None:
        for death in self.of.get((record.host, name), DeathList()).deaths[-1:]:
            if abs(record.time - death.time) <= SAME_EXIT:
                death.delay = seconds

    def _not_started(self, record: LogRecord, fields: Fields) -> None:
        teller = Teller.NOT_EXECUTABLE if "why" in fields else Teller.NOT_CREATED
        death = self._death(record, daemon_named(fields["program"]), None, teller)
        death.not_started, death.how = True, "could not be started"
        death.error = death.error or ": ".join(filter(None, (fields["program"], fields.get("why"))))

    def _log_failed(self, record: LogRecord, pid: int | None) -> None:
        named = _FAILURE_FILE.search(record.source)
        name = named[1] if named else self._writer(record, {}) or _other_writer(record) or SOME_DAEMON
        death = self._death(record, name, pid, Teller.FATAL_ERROR)
        death.crashed, death.status = True, LOG_FAILURE
        death.error = " ".join(_AROUND_THE_ERROR.sub("", record.text).split())

    def _hung(self, record: LogRecord, pid: int, named: str | None) -> None:
        if named:
            death = self._death(record, named, pid, Teller.SHADOW_HUNG)
        elif record.kind is LogKind.SCHEDD:
            death = self._death(record, "SHADOW", pid, Teller.CHILD_HUNG)
        else:
            name, _ = self._started.get((record.host, pid)) or self._dead.get((record.host, pid), (pid, 0.0))
            death = self._death(record, name, pid, Teller.CHILD_HUNG)
        death.hung = True

    def _writer(self, record: LogRecord, fields: Fields) -> str | None:
        """The daemon whose last words these are, or None if they are a shadow's, a starter's or a tool's."""
        if name := daemon_of(record):
            return name
        if record.kind is LogKind.CORE and (core := _CORE.search(f"{record.source} {record.text}")):
            return None if core[1] in _UNSUPERVISED else core[1]
        if record.kind not in (LogKind.OTHER, LogKind.CORE) or record.job:
            return None
        where = fields.get("file") or record.text
        if own := _OWN_FILE.search(where):
            return own[1].upper()
        for name, files in _OWN_SOURCES.items():
            if re.search(files, record.text):
                return name
        if _UNSUPERVISED_FILE.search(where):
            return None
        return self._writers.get((record.host, record.source))

    def _last_words(self, record: LogRecord, name: str, pid: int | None, says: Says, fields: Fields) -> None:
        if record.zoned and fields.get("time"):
            record = structs.replace(record, time=float(fields["time"]))
        death = self._death(record, name, pid, _teller_of_last_words(record, says, fields))
        death.crashed = True
        death.error = death.error or fields.get("why", "")
        death.frames = death.frames or top_frames(record.text)
        if death.how:
            return
        if fields.get("signal"):
            death.how, death.signal = f"died due to signal {fields['signal']}", int(fields["signal"][:3])
        elif fields.get("exception"):
            death.how = f"died due to exception {fields['exception']}"

    def _death(self, record: LogRecord, name: str | int, pid: int | None, teller: Teller) -> Death:
        """Returns the death that the record tells of, which is a new one unless another line has told of it."""
        unnamed = self.of.pop((record.host, pid or 0), DeathList())
        known = self.of.touch((record.host, name), DeathList)
        known.deaths += unnamed.deaths
        if pid:
            self._dead.put((record.host, pid), (name, record.time))
        same = [each for each in known.deaths if _may_be(each, record, pid, teller)]
        death = min(same, key=lambda each: (each.pid != pid, abs(each.time - record.time)), default=None)
        if death is None:
            death = Death(record.time, pid)
            _add(known, death)
        death.pid = death.pid or pid
        death.told_by.add(teller)
        death.records[5:] = [record]
        return death


def _other_writer(record: LogRecord) -> str | None:
    """Who logged a fatal error, where that is none of the master's daemons. None if it is no crash of theirs."""
    if record.kind is LogKind.DAGMAN or "ToolLog" in record.source or _NOT_THEIR_OWN_ERROR.search(record.text):
        return None
    if record.kind in (LogKind.STARTER, LogKind.SHADOW, LogKind.PROCD):
        return record.kind.value
    if (source := _UNSUPERVISED_FILE.search(record.text)) and source[1]:
        return source[1].upper()
    if "GridmanagerLog" in record.source:
        return "GRIDMANAGER"
    return SOME_DAEMON


def pid_in(fields: Fields) -> int | None:
    if digits := fields.get("pid"):
        return int(digits[:10])
    return None


def _add(known: DeathList, death: Death) -> None:
    known.deaths.append(death)
    known.deaths.sort(key=lambda each: each.time)
    known.first = min(death.time, known.first or death.time)
    if len(known.deaths) > KEPT:
        del known.deaths[0]
        known.forgotten += 1


def _teller_of_last_words(record: LogRecord, says: Says, fields: Fields) -> Teller:
    if record.kind is LogKind.CORE:
        return Teller.CORE_REPORT
    if says is Says.FATAL_ERROR:
        return Teller.FATAL_ERROR
    if fields.get("signal") and not fields.get("pid"):
        return Teller.SIGNAL
    if fields:
        return Teller.STACK_DUMP
    return Teller.INTERCEPTION


def _may_be(death: Death, record: LogRecord, pid: int | None, teller: Teller) -> bool:
    """True if the record may tell of that death."""
    apart = abs(death.time - record.time)
    has_told_before = teller in death.told_by
    if pid and death.pid:
        return pid == death.pid and apart <= (SAME_EXIT if has_told_before else 86400)
    if has_told_before:
        return teller is Teller.FATAL_ERROR and apart <= 1  # it may fail again on its way out
    tellers = {teller, *death.told_by}
    if tellers & _UNDATED:
        return True
    return apart <= (5 if Teller.MASTER in tellers else 2)
