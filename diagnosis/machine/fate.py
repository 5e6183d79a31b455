"""What became of a daemon that does not run, by its master's log."""

import re
from enum import Enum

from msgspec import Struct, field

from ...model.absence import Absence

Line = tuple[float, str]

FAILS_WITHIN = 10  # seconds after its start: such an error is one of starting
AT_ONCE = 3
_ORDER = re.compile(r"Handling (?:admin command |\w+ : )(\w+)|Handling (DAEMON_O\w+) command for")
_RESTART = re.compile(r"Restarting master|restarted by systemd|condor_master was modified|clock jumped|\.  Restarting")
_ENDED = re.compile(r"The \w+ \(pid (\d+)\) (.*)")
_STARTED = re.compile(r"Started .*pid and pgroup = (\d+)")
_DELAY = re.compile(r"restarting .* in (\d+) seconds")
_FAILED = re.compile(r"Cannot execute \(errno=\d+, (.*)\)|Cannot execute|failed trying to start|failed to parse")
_EXITING = re.compile(r"EXITING WITH STATUS (\d+)")
_NO_RESTART = "status 99"


class Fate(Enum):
    UNTOLD = "the log does not say"
    SWITCHED_OFF = "by an administrator"
    SHUT_ITSELF_DOWN = "by its configuration"
    RESTARTING = "with its master"
    ENDED = "unasked"
    CANNOT_START = "cannot start"


class Account(Struct):
    fate: Fate = Fate.UNTOLD
    since: float | None = None  # for UNTOLD: when it was last to be started
    how: str = ""
    due: float | None = None  # the master's next try
    lines: list[Line] = field(default_factory=list[Line])


class _Reader:
    def __init__(self) -> None:
        self.account = Account()
        self._ordered: Account | None = None  # what its next exit will mean
        self._signalled = False
        self._started: dict[str, float] = {}
        self._failing_since: float | None = None

    def read(self, line: Line) -> None:
        time, text = line
        order = _ORDER.search(text)
        command = (order[1] or order[2]) if order else ""
        if "STARTING UP" in text or command in ("DAEMON_ON", "DAEMONS_ON"):
            self.account, self._ordered, self._signalled = Account(since=time), None, False
        elif "RESTART" in command or _RESTART.search(text):
            self._order(Fate.RESTARTING, line)
        elif "_OFF" in command or "Got SIG" in text:
            self._order(Fate.SWITCHED_OFF, line)
        elif "START_DAEMONS" in text:
            self.account = Account(Fate.SHUT_ITSELF_DOWN, time, "START_DAEMONS is false", lines=[line])
        elif re.search(r"Sent SIG(TERM|QUIT|KILL) to", text):
            self._signalled = True
        elif started := _STARTED.search(text):
            self._start(started[1], time)
        elif ended := _ENDED.search(text):
            self._end(ended[1], ended[2], line)
        elif failed := _FAILED.search(text):
            self._fail(f"its program cannot be run{f' ({failed[1]})' if failed[1] else ''}", line)
        elif delay := _DELAY.search(text):
            self._delay(int(delay[1]), line)

    def _order(self, fate: Fate, line: Line) -> None:
        if self._ordered is None or self._ordered.fate is not fate:
            self._ordered = Account(fate, line[0], lines=[line])
        if self.account.fate in (Fate.ENDED, Fate.CANNOT_START):
            self.account = self._ordered

    def _start(self, pid: str, time: float) -> None:
        self._started[pid] = time
        # The line names only the program, which another daemon may share.
        if self.account.fate in (Fate.ENDED, Fate.CANNOT_START) and time >= (self.account.due or 0) - 1:
            self.account = Account(since=time)

    def _end(self, pid: str, how: str, line: Line) -> None:
        time = line[0]
        ran = time - self._started.get(pid, -float("inf"))
        has_failed = how.startswith("exited") and not how.endswith("status 0")
        signalled, self._signalled = self._signalled, False
        if _NO_RESTART in how:
            self.account = Account(Fate.SHUT_ITSELF_DOWN, time, "it exited with status 99", lines=[line])
        elif self._ordered:
            self.account = Account(self._ordered.fate, time, lines=[*self._ordered.lines, line])
        elif signalled:  # older masters do not log the command
            self.account = Account(Fate.SWITCHED_OFF, time, how, lines=[line])
        elif (has_failed and ran < FAILS_WITHIN) or (ran < AT_ONCE and self._failing_since is not None):
            self._fail(f"it {how} as soon as it was started", line)
        else:
            self._failing_since = time if ran < AT_ONCE else None
            self.account = Account(Fate.ENDED, time, how, lines=[line])

    def _fail(self, how: str, line: Line) -> None:
        if self._ordered is None:
            self._failing_since = self._failing_since or line[0]
            self.account = Account(Fate.CANNOT_START, self._failing_since, how, lines=[line])

    def _delay(self, seconds: int, line: Line) -> None:
        account = self.account
        follows_its_end = account.due is None and bool(account.lines) and line[0] - account.lines[-1][0] <= 2
        if follows_its_end and account.how and account.fate is not Fate.SHUT_ITSELF_DOWN:
            account.due = line[0] + seconds
            account.lines.append(line)
            if account.fate is Fate.SWITCHED_OFF:  # it was signalled to be started anew, as after an upgrade
                account.fate = Fate.ENDED


def account_of_daemon(absence: Absence) -> Account:
    reader = _Reader()
    for line in absence.lines:
        reader.read(line)
    return reader.account


def account_of_master(absence: Absence) -> Account:
    starts = [at for at, (_, text) in enumerate(absence.lines) if "STARTING UP" in text]
    lines = list(absence.lines[starts[-1] if starts else 0 :])
    if not lines:
        return Account(since=absence.touched)
    time, last = lines[-1]
    exiting = _EXITING.search(last)
    if any(_RESTART.search(text) for _, text in lines[-3:]):
        return Account(Fate.RESTARTING, time, lines=lines[-2:])
    if "START_MASTER" in last or (exiting and exiting[1] == "99"):
        return Account(Fate.SHUT_ITSELF_DOWN, time, "its configuration tells it to", lines=lines[-2:])
    if exiting and exiting[1] == "0":
        orders = [line for line in lines if "Got SIG" in line[1] or _ORDER.search(line[1])]
        return Account(Fate.SWITCHED_OFF, time, lines=[*orders[-1:], lines[-1]])
    errors = [line for line in lines[-3:] if 'ERROR "' in line[1] or "Caught signal" in line[1]]
    if exiting:
        return Account(Fate.ENDED, time, f"exited with status {exiting[1]}", lines=[*errors, lines[-1]])
    if errors:
        return Account(Fate.ENDED, errors[-1][0], "died of an error", lines=errors)
    return Account(since=max(time, absence.touched or 0))
