"""Why a daemon does not run. A watched machine's MasterLog and a copied one are both read here."""

import math
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ....model.absence import Absence
from ....model.log import LogKind, LogRecord
from ...explain.exits import FATAL_ERROR, LOG_FAILURE, NO_RESTART
from ...messages.catalogue import recognise
from ...messages.message import Fields, Says
from ...phrases import if_known
from ..bounded import Recent
from .exits import DaemonExit, daemon_named, read_exit

MASTER = "MASTER"
SAME_EXIT = 120.0  # seconds between an order or a daemon's last line and its master's word, with a core file to write
_FAILS_WITHIN = 10  # seconds after its start, in which an error is one of starting
_AT_ONCE = 3
_STOPPING_TAKES = 360.0  # until the master kills a daemon that ignores a fast shutdown
_MOST_DAEMONS = 100


class Fate(Enum):
    UNTOLD = auto()  # as far as the log goes, it runs or is about to
    SWITCHED_OFF = auto()  # by an administrator
    STOPPED_WITH_MASTER = auto()  # the master is shutting down
    SHUT_ITSELF_DOWN = auto()  # by its configuration
    RESTARTING = auto()  # with its master
    ENDED = auto()  # unasked
    FAILS_AT_START = auto()
    CANNOT_RUN = auto()  # its program cannot be executed


FAILURES = (Fate.ENDED, Fate.FAILS_AT_START, Fate.CANNOT_RUN)


@dataclass(frozen=True)
class Downtime:
    fate: Fate = Fate.UNTOLD
    since: float | None = None  # for UNTOLD: when it was last to be started
    records: tuple[LogRecord, ...] = ()
    how: str = ""  # HTCondor's words for the exit or the error, or the setting that forbids the start
    is_asked_for: bool = False  # the log has the command, or the daemon left in good order when it was signalled
    due: float | None = None  # the master's next try
    is_own_word: bool = False  # the daemon's own log ends with an exit that is no crash
    last_words: str = ""  # its line before that exit


@dataclass
class DaemonLife:
    """One daemon under a master."""

    downtime: Downtime = field(default_factory=Downtime)
    order: Downtime | None = None  # what its next exit will mean
    signalled: int | None = None  # the pid that the master has told to stop
    started: float = -math.inf  # when it last was
    failing_since: float | None = None

    def is_told_to_stop(self, pid: int | None, time: float) -> bool:
        if pid is not None and pid == self.signalled:
            return True
        # An init system signals all the daemons along with the master.
        if self.order is None or self.order.fate is not Fate.STOPPED_WITH_MASTER:
            return False
        return abs(time - self.order.records[0].time) <= SAME_EXIT

    def begin_again(self, record: LogRecord) -> None:
        """It has started, or is about to. Another file's record may be older than the exit that we have heard of."""
        if self.downtime.records:
            last = self.downtime.records[-1]
            if record.source != last.source and record.time < last.time:
                return
        self.downtime, self.order, self.signalled = Downtime(since=record.time), None, None

    def start(self, record: LogRecord, may_be_another: bool) -> None:
        """The master's line names only the program, which another daemon may share."""
        self.started = max(self.started, record.time)
        is_due = self.downtime.fate in FAILURES and record.time >= (self.downtime.due or 0) - 1
        if is_due or not may_be_another:
            self.begin_again(record)

    def take_order(self, fate: Fate, record: LogRecord) -> None:
        if self.order is None or self.order.fate is not fate:
            self.order = Downtime(fate, record.time, (record,), is_asked_for=True)
        if self.downtime.fate in FAILURES:  # the master will not try again
            self.downtime = self.order

    def end(self, record: LogRecord, pid: int | None, exit: DaemonExit) -> None:
        time, order = record.time, self.order
        if record.time < self.started:
            return  # another file has told of a later start
        was_signalled = pid is not None and pid == self.signalled
        if exit.status == NO_RESTART:
            self.downtime = Downtime(Fate.SHUT_ITSELF_DOWN, time, (record,), f"it exited with status {NO_RESTART}")
        elif order and (was_signalled or exit.status == 0 or time - order.records[0].time <= _STOPPING_TAKES):
            self.downtime = Downtime(order.fate, time, (*order.records, record), is_asked_for=True)
        elif was_signalled:  # older masters do not log the command
            self.downtime = Downtime(Fate.SWITCHED_OFF, time, (record,), exit.words, exit.status == 0)
        else:
            self.downtime = self._with_own_word(self._unasked_end(record, exit))

    def _unasked_end(self, record: LogRecord, exit: DaemonExit) -> Downtime:
        ran = record.time - self.started
        fails_again = ran < _AT_ONCE and self.failing_since is not None
        if fails_again or (exit.status and ran < _FAILS_WITHIN):
            return self._failure(Fate.FAILS_AT_START, record, exit.words)
        self.failing_since = record.time if ran < _AT_ONCE else None
        return Downtime(Fate.ENDED, record.time, (record,), exit.words)

    def _with_own_word(self, downtime: Downtime) -> Downtime:
        """Keeps what the daemon's own log has said of the same exit."""
        own = self.downtime
        if not own.is_own_word or abs(downtime.records[0].time - own.records[-1].time) > SAME_EXIT:
            return downtime
        return replace(downtime, records=own.records + downtime.records, is_own_word=True, last_words=own.last_words)

    def end_by_own_log(self, record: LogRecord, status: int, last_words: LogRecord | None) -> None:
        if record.time < self.started or self.order:
            return
        own = Downtime(Fate.ENDED, record.time, (record,), f"exited with status {status}", is_own_word=True)
        if last_words:
            own = replace(own, records=(last_words, record), last_words=last_words.text)
        masters = self.downtime
        if masters.fate in FAILURES and abs(record.time - masters.records[-1].time) <= SAME_EXIT:
            self.downtime = own
            own = self._with_own_word(masters)
        self.downtime = own

    def fail_to_run(self, record: LogRecord, why: str) -> None:
        if self.order is None:
            self.downtime = self._failure(Fate.CANNOT_RUN, record, why)

    def _failure(self, fate: Fate, record: LogRecord, how: str) -> Downtime:
        self.failing_since = self.failing_since or record.time
        return Downtime(fate, self.failing_since, (record,), how)

    def put_off(self, record: LogRecord, seconds: int) -> None:
        downtime = self.downtime
        if downtime.due is not None or not downtime.records or record.time - downtime.records[-1].time > 2:
            return
        if downtime.fate is Fate.SWITCHED_OFF and downtime.how:  # it was signalled to start anew, as after an upgrade
            downtime = replace(downtime, fate=Fate.ENDED)
        if downtime.fate in FAILURES:
            self.downtime = replace(downtime, due=record.time + seconds, records=(*downtime.records, record))


class HostDaemons:
    """A master and the daemons under it."""

    hears = (
        Says.STARTING_UP,
        Says.DAEMON_STARTED,
        Says.DAEMON_NOT_STARTED,
        Says.DAEMON_SWITCHED_ON,
        Says.DAEMON_SWITCHED_OFF,
        Says.DAEMON_TOLD_TO_STOP,
        Says.DAEMON_ENDED,
        Says.DAEMON_EXITING,
        Says.START_FORBIDDEN,
        Says.RESTART_ORDERED,
        Says.RESTART_PUT_OFF,
        Says.MASTER_RESTARTS,
        Says.FATAL_ERROR,
        Says.CRASH_DUMP,
    )

    def __init__(self) -> None:
        self.master = Downtime()
        self.master_wrote = 0.0  # when it last logged one of these messages
        self.lives: Recent[str, DaemonLife] = Recent(_MOST_DAEMONS)
        self._unnamed = DaemonLife()  # takes what concerns all, for the daemons that have not been named yet
        self._programs: Recent[int, str] = Recent(_MOST_DAEMONS)  # by pid
        self._users: Recent[str, set[str]] = Recent(_MOST_DAEMONS)  # the daemons that run each program

    def life_of(self, name: str) -> DaemonLife:
        if name not in self.lives:
            self.lives.put(name, deepcopy(self._unnamed))
        return self.lives[name]

    def downtime_of(self, name: str) -> Downtime:
        if name == MASTER:
            return self.master
        return self.life_of(name).downtime

    def note_program(self, name: str, program: str) -> None:
        self._users.touch(program, set).add(name)

    def take(self, record: LogRecord, says: Says, fields: Fields, last_words: LogRecord | None = None) -> None:
        if record.kind is LogKind.MAIL:
            return  # it has no time of its own
        name = fields.get("daemon", "").upper()
        if record.kind is LogKind.MASTER:
            self.master_wrote = max(self.master_wrote, record.time)
        if says in (Says.FATAL_ERROR, Says.CRASH_DUMP):
            self._master_fails(record)
        elif name == MASTER or says is Says.MASTER_RESTARTS:
            self._about_master(record, says, fields, last_words)
        elif "program" in fields:
            self._about_program(record, says, fields)
        elif name:
            self._about_daemon(name, record, says, fields, last_words)
        else:
            for life in (self._unnamed, *self.lives.values()):
                _take_general_order(life, record, says, fields)

    def _master_fails(self, record: LogRecord) -> None:
        if record.kind is LogKind.MASTER:
            self.master = Downtime(Fate.ENDED, record.time, (record,), "died of an error")

    def _master_lives(self, record: LogRecord) -> None:
        """An error in its log was a child's, if the master goes on starting and collecting daemons."""
        if self.master.records and record.time >= self.master.records[-1].time:
            self.master = Downtime(since=record.time)

    def _about_master(self, record: LogRecord, says: Says, fields: Fields, last_words: LogRecord | None) -> None:
        if says is Says.STARTING_UP:
            self.master = Downtime(since=record.time)
            for life in (self._unnamed, *self.lives.values()):
                life.begin_again(record)
        elif says is Says.MASTER_RESTARTS:
            self.master = Downtime(Fate.RESTARTING, record.time, (record,))
        elif says is Says.START_FORBIDDEN:
            self.master = Downtime(Fate.SHUT_ITSELF_DOWN, record.time, (record,), "its configuration tells it to")
        elif says is Says.DAEMON_EXITING:
            self.master = self._master_exit(record, int(fields["status"]), last_words)

    def _master_exit(self, record: LogRecord, status: int, last_words: LogRecord | None) -> Downtime:
        before, time = self.master, record.time
        if before.fate in (Fate.RESTARTING, Fate.SHUT_ITSELF_DOWN):
            return replace(before, since=time, records=(*before.records, record))
        if status == NO_RESTART:
            return Downtime(Fate.SHUT_ITSELF_DOWN, time, (record,), "its configuration tells it to")
        if status == 0:
            order = self._unnamed.order or Downtime()
            return Downtime(Fate.SWITCHED_OFF, time, (*order.records, record))
        ended = Downtime(Fate.ENDED, time, (*before.records[-1:], record), f"exited with status {status}")
        if status in (FATAL_ERROR, LOG_FAILURE):
            return ended
        if last_words:
            ended = replace(ended, records=(last_words, record), last_words=last_words.text)
        return replace(ended, is_own_word=True)

    def _about_program(self, record: LogRecord, says: Says, fields: Fields) -> None:
        program = fields["program"].strip()
        names = {daemon_named(program), *self._users.get(program, ())} - {MASTER}
        if says is Says.DAEMON_STARTED:
            self._programs.put(int(fields["pid"][:10]), program)
            self._unnamed.begin_again(record)
            self._master_lives(record)
        for life in map(self.life_of, sorted(names)):
            if says is Says.DAEMON_STARTED:
                life.start(record, may_be_another=len(names) > 1)
            elif says is Says.DAEMON_NOT_STARTED:
                life.fail_to_run(record, program + if_known(" ({})", fields.get("why")))
            elif says is Says.RESTART_PUT_OFF:
                life.put_off(record, int(fields["seconds"]))

    def _about_daemon(
        self, name: str, record: LogRecord, says: Says, fields: Fields, last_words: LogRecord | None
    ) -> None:
        life = self.life_of(name)
        if says is Says.DAEMON_ENDED:
            pid = int(fields["pid"][:10])
            if pid in self._programs:
                self.note_program(name, self._programs[pid])
            life.end(record, pid, read_exit(fields["how"]))
            self._master_lives(record)
        elif says is Says.DAEMON_TOLD_TO_STOP:
            life.signalled = int(fields["pid"][:10])
        elif says is Says.STARTING_UP:
            life.begin_again(record)
            life.started = max(life.started, record.time - 1)  # the master's line about the start may be a second later
        elif says is Says.DAEMON_EXITING:
            # A fatal error is a crash, a log that cannot be written is a full disk, and the master tells of the rest.
            if int(fields["status"]) not in (0, FATAL_ERROR, LOG_FAILURE, NO_RESTART):
                life.end_by_own_log(record, int(fields["status"]), last_words)
        else:
            _take_general_order(life, record, says, fields)


def _take_general_order(life: DaemonLife, record: LogRecord, says: Says, fields: Fields) -> None:
    """Takes an order that may be given to one daemon or to all."""
    if says is Says.DAEMON_SWITCHED_ON:
        life.begin_again(record)
    elif says is Says.DAEMON_SWITCHED_OFF:
        life.take_order(Fate.SWITCHED_OFF, record)
    elif says is Says.DAEMON_TOLD_TO_STOP:
        life.take_order(Fate.STOPPED_WITH_MASTER, record)
    elif says is Says.RESTART_ORDERED:
        life.take_order(Fate.RESTARTING, record)
    elif says is Says.START_FORBIDDEN:
        life.downtime = Downtime(Fate.SHUT_ITSELF_DOWN, record.time, (record,), f"{fields['setting']} is false")


def downtime_on_machine(name: str, absence: Absence, namesakes: int = 0) -> Downtime:
    """Reads the lines that the probe has sent about a missing daemon. So many `namesakes` run the same program."""
    daemons = HostDaemons()
    daemons.note_program(name, absence.program)
    if namesakes:
        daemons.note_program(f"another {name}", absence.program)
    for time, text in absence.lines:
        record = LogRecord(None, absence.log, LogKind.MASTER, time, True, None, -1, text)
        if (recognised := recognise(record)) and recognised[0].says in HostDaemons.hears:
            daemons.take(record, recognised[0].says, recognised[1])
    downtime = daemons.downtime_of(name)
    if name == MASTER and downtime.fate is Fate.UNTOLD:
        signs_of_life = [time for time, _ in absence.lines[-1:]]
        return Downtime(since=max(filter(None, (*signs_of_life, absence.touched)), default=None))
    return downtime
