"""Gathers what the master's log, a daemon's own log, core reports and mail say of each death of a daemon."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import structs

from ...model.log import LogKind, LogRecord
from ..explain.exits import FATAL_ERROR, LOG_FAILURE, NO_RESTART
from ..explain.system import exception_in
from ..facts.bounded import Recent
from ..messages.message import Fields, Says
from .frames import top_frames
from .outlook import daemon_of

SAME_DEATH = 120.0  # between a daemon's last line and its master's word, with a core file to write
KEPT = 50  # deaths of each daemon
_STOP_SIGNAL = re.compile(r"signal (?:3|9|15)\b")
_STATUS = re.compile(r"exited with status (-?\d{1,10})")
_PROGRAM = re.compile(r"condor_(\w+?)(?:\.exe|\.V6|\b)")
_CORE = re.compile(r"core\.([A-Z_]+)\.WIN")
_UNSUPERVISED = ("SHADOW", "STARTER", "DAGMAN", "GRIDMANAGER", "TOOL", "PREEN")
_OWN_FILE = re.compile(r"condor_(master|startd|schedd|collector|negotiator)(?:\.V6|\(|\.exe|\[)")
# Old builds name a source file without its folder.
_OWN_SOURCES = {
    "SCHEDD": r"in file (?:schedd|qmgmt\w*|dedicated_scheduler)\.[Cc]|job_queue\.log",
    "STARTD": r"in file (?:Res(?:Mgr|State|Attributes|ource)|claim|startd_main)\.[Cc]",
    "NEGOTIATOR": r"in file (?:Accountant|matchmaker)\.[Cc]|Accountantnew\.log",
    "COLLECTOR": r"in file collector\w*\.[Cc]",
    "MASTER": r"in file master\w*\.[Cc]",
}


@dataclass
class Death:
    time: float
    pid: int | None
    records: list[LogRecord] = field(default_factory=list[LogRecord])
    told_by: set[str] = field(default_factory=set[str])
    how: str = ""  # the master's words, or ours from the signal
    error: str = ""  # a fatal error's text
    frames: list[str] = field(default_factory=list[str])
    crashed: bool = False
    hung: bool = False
    ignored_stop: bool = False
    not_started: bool = False
    log_failed: bool = False
    delay: int = 0  # seconds for which the master put off the restart


@dataclass
class Lives:
    """One daemon of one host."""

    deaths: list[Death] = field(default_factory=list[Death])
    forgotten: int = 0
    first: float | None = None


class Deaths:
    def __init__(self) -> None:
        self.of: Recent[tuple[str | None, str], Lives] = Recent(1000)
        self._started: Recent[tuple[str | None, int], tuple[str, float]] = Recent(2000)
        self._first_start: Recent[tuple[str | None, str], float] = Recent(2000)
        self._told_to_stop: Recent[tuple[str | None, int], float] = Recent(2000)
        self._stopping: Recent[tuple[str | None, str], int] = Recent(2000)
        self._shutting_down: Recent[str | None, float] = Recent(2000)
        self._dead: Recent[tuple[str | None, int], tuple[str, float]] = Recent(2000)
        self._writers: Recent[tuple[str | None, str], str] = Recent(2000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        pid = int(fields["pid"][:10]) if fields.get("pid") else None
        if says is Says.STARTING_UP:
            self._writers.put((record.host, record.source), fields["daemon"])
        elif says is Says.DAEMON_STARTED and pid:
            self._started.put((record.host, pid), (name := daemon_named(fields["program"]), record.time))
            self._first_start.touch((record.host, name), lambda: record.time)
            self._told_to_stop.pop((record.host, pid), None)
            self._shutting_down.pop(record.host, None)
        elif says is Says.OWN_PID and pid and (name := daemon_of(record)):
            self._started.touch((record.host, pid), lambda: (name, record.time))
        elif says is Says.DAEMON_TOLD_TO_STOP and pid:
            self._told_to_stop.put((record.host, pid), record.time)
            self._stopping.put((record.host, fields["daemon"]), pid)
        elif says is Says.STOP_IGNORED:
            death = self._death(record, fields["daemon"], self._stopping.get((record.host, fields["daemon"])), "stop")
            death.hung = death.ignored_stop = True
        elif says is Says.DAEMON_TOLD_TO_STOP:
            self._shutting_down.put(record.host, record.time)
        elif says is Says.RESTART_PUT_OFF:
            lives = self.of.get((record.host, daemon_named(fields["program"])))
            if lives and lives.deaths and abs(record.time - (death := lives.deaths[-1]).time) <= SAME_DEATH:
                death.delay = int(fields["seconds"])
        elif says is Says.DAEMON_ENDED:
            self._ended(
                record, fields.get("daemon") or daemon_named(fields["program"]), pid, " ".join(fields["how"].split())
            )
        elif says is Says.DAEMON_NOT_STARTED:
            death = self._death(record, daemon_named(fields["program"]), None, fields["program"] + str("why" in fields))
            death.not_started, death.how = True, "could not be started"
            death.error = death.error or ": ".join(filter(None, (fields["program"], fields.get("why"))))
        elif says is Says.CHILD_HUNG and pid:
            known = self._started.get((record.host, pid)) or self._dead.get((record.host, pid))
            shadow = "SHADOW" if record.kind is LogKind.SCHEDD else None
            name = fields.get("daemon") or shadow or (known[0] if known else f"pid {pid}")
            self._death(record, name, pid, "parent" + fields.get("daemon", "")).hung = True
        elif says in (Says.FATAL_ERROR, Says.CRASH_DUMP) and (name := self._writer(record, fields)):
            self._last_words(record, name, pid or record.pid, says, fields)

    def exiting(self, record: LogRecord, fields: Fields, last_words: LogRecord | None) -> None:
        """Some fatal errors are a plain line, and then the exit."""
        if int(fields["status"]) != FATAL_ERROR:
            return
        death = self._death(record, fields["daemon"], record.pid, "exit")
        death.crashed, death.how = True, death.how or f"exited with status {FATAL_ERROR}"
        if last_words and not death.error:
            death.error = last_words.text[:1000]
            death.records.insert(0, last_words)

    def was_only_a_fork(self, host: str | None, name: str, death: Death) -> bool:
        """A daemon's workers write to its log. A MasterLog of that time tells which pid is the daemon."""
        covered = self._first_start.get((host, name), death.time + 1) <= death.time
        own_words = death.told_by <= {"error", "dump", "signal", "exit"}
        return covered and own_words and death.pid is not None and (host, death.pid) not in self._started

    def _ended(self, record: LogRecord, name: str, pid: int | None, how: str) -> None:
        status = int(found[1]) if (found := _STATUS.search(how)) else None
        hung = "no longer responding" in how
        # An init system signals all the daemons along with the master.
        shutting_down = abs(record.time - self._shutting_down.get(record.host, 0.0)) <= SAME_DEATH
        told = shutting_down or (record.host, pid) in self._told_to_stop
        started = self._started.get((record.host, pid or 0))
        if status == NO_RESTART or name in _UNSUPERVISED or (told and (status == 0 or _STOP_SIGNAL.search(how))):
            return
        if status == 0 and not (started and record.time - started[1] <= 1):
            return  # `condor_restart -daemon` asks the daemon itself, so the master is surprised
        death = self._death(record, name, pid, record.kind.value if record.kind is LogKind.MAIL else "master")
        death.how = how.rstrip(".") + exception_in(status or 0)
        if record.kind is not LogKind.MAIL:
            death.time = record.time  # a stack dump has only the time of the line before it
        death.hung |= hung
        death.log_failed |= status == LOG_FAILURE
        # Windows reports an exception as a huge status.
        death.crashed |= not hung and (status is None or status == FATAL_ERROR or abs(status) > 255)

    def _writer(self, record: LogRecord, fields: Fields) -> str | None:
        if name := daemon_of(record):
            return name
        if record.kind is LogKind.CORE and (core := _CORE.search(f"{record.source} {record.text}")):
            return None if core[1] in _UNSUPERVISED else core[1]
        if record.kind not in (LogKind.OTHER, LogKind.CORE) or record.job:
            return None
        where = fields.get("file") or record.text
        if own := _OWN_FILE.search(where):
            return own[1].upper()
        if named := next((name for name, files in _OWN_SOURCES.items() if re.search(files, record.text)), None):
            return named
        if re.search(r"condor_(?:shadow|starter|dagman|gridmanager)|os_proc|pseudo_ops", where):
            return None
        return self._writers.get((record.host, record.source))

    def _last_words(self, record: LogRecord, name: str, pid: int | None, says: Says, fields: Fields) -> None:
        part = "error" if says is Says.FATAL_ERROR else "dump" if fields else "interception"
        if fields.get("signal") and not fields.get("pid"):
            part = "signal"
        if record.zoned and fields.get("time"):
            record = structs.replace(record, time=float(fields["time"]))
        death = self._death(record, name, pid, "core" if record.kind is LogKind.CORE else part)
        death.crashed = True
        death.error = death.error or fields.get("why", "")
        death.frames = death.frames or top_frames(record.text)
        if not death.how and (fields.get("signal") or fields.get("exception")):
            cause = f"signal {fields['signal']}" if fields.get("signal") else f"exception {fields['exception']}"
            death.how = f"died due to {cause}"

    def _death(self, record: LogRecord, name: str, pid: int | None, teller: str) -> Death:
        """The death that the record tells of: each teller tells of a death once."""
        unnamed = self.of.pop((record.host, f"pid {pid}"), None)
        lives = self.of.touch((record.host, name), Lives)
        lives.deaths += unnamed.deaths if unnamed else []
        if pid:
            self._dead.put((record.host, pid), (name, record.time))
        same = [each for each in lives.deaths if _may_be(each, record, pid, teller)]
        death = min(same, key=lambda each: (each.pid != pid, abs(each.time - record.time)), default=None)
        if death is None:
            lives.deaths.append(death := Death(record.time, pid))
            lives.deaths.sort(key=lambda each: each.time)
            lives.first = min(record.time, lives.first or record.time)
            if len(lives.deaths) > KEPT:
                del lives.deaths[0]
                lives.forgotten += 1
        death.pid = death.pid or pid
        death.told_by.add(teller)
        death.records[5:] = [record]
        return death


def _may_be(death: Death, record: LogRecord, pid: int | None, teller: str) -> bool:
    apart = abs(death.time - record.time)
    if pid and death.pid:
        return pid == death.pid and (apart <= SAME_DEATH or (teller not in death.told_by and apart <= 86400))
    if teller in death.told_by:
        return apart <= 1 and teller == "error"  # it may fail again on its way out
    # A report's date is its file's, if any.
    undated = {teller, *death.told_by} & {"core", LogKind.MAIL.value}
    return bool(undated) or apart <= (5 if teller == "master" or "master" in death.told_by else 2)


@lru_cache(maxsize=64)
def daemon_named(program: str) -> str:
    """STARTD for `/usr/sbin/condor_startd`."""
    name = re.split(r"[/\\]", program.strip())[-1]
    found = _PROGRAM.match(name)
    return (found[1] if found else name).upper()
