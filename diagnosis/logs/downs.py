"""daemon-down as log files show it: a daemon's last word is that it ended. Live, the processes tell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ...model.finding import Finding, Severity
from ...model.log import LogKind, LogRecord
from ...model.text import duration
from ..explain.exits import FATAL_ERROR, LOG_FAILURE, NO_RESTART
from ..facts.bounded import Recent
from ..facts.runs.attempts import QUARTER_HOUR
from ..messages.message import Fields, Says
from .deaths import daemon_named
from .outlook import Outlook, brief, cite

RESTART_TAKES = 120.0
_OFF_TAKES = 360.0  # until the master kills a daemon that ignores a fast shutdown
DOWNS_WANT = (
    *(Says.STARTING_UP, Says.DAEMON_STARTED, Says.DAEMON_NOT_STARTED, Says.DAEMON_SWITCHED_OFF),
    *(Says.DAEMON_ENDED, Says.RESTART_PUT_OFF),
)
_ALL = "*"
_IN_ORDER = "exited with status 0"

Key = tuple[str | None, str]  # host, daemon


@dataclass
class _End:
    records: list[LogRecord]
    what: str  # completes "STARTD is down: "
    switched_off: bool = False
    due: float | None = None  # when the master was to start it again; None: it will not


class Downs:
    def __init__(self) -> None:
        self._ends: Recent[Key, _End] = Recent(2000)
        self._started: Recent[Key, float] = Recent(2000)  # another file may tell of the next start
        self._orders: Recent[Key, LogRecord] = Recent(2000)  # to switch it off
        self._master_wrote: Recent[str | None, float] = Recent(2000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        name = fields.get("daemon", "").upper() or (daemon_named(fields["program"]) if "program" in fields else _ALL)
        key = (record.host, name)
        if record.kind is LogKind.MASTER:
            self._master_wrote.put(record.host, record.time)
        if says in (Says.STARTING_UP, Says.DAEMON_STARTED):
            self._started.put(key, max(record.time, self._started.get(key, 0.0)))
            if (end := self._ends.get(key)) and end.records[-1].source == record.source:
                del self._ends[key]
            self._orders.pop(key, None)
            self._orders.pop((record.host, _ALL), None)
        elif says is Says.DAEMON_SWITCHED_OFF:
            self._orders.put(key, record)
        elif says is Says.DAEMON_NOT_STARTED:
            why = f" ({fields['why']})" if fields.get("why") else ""
            self._ends.put(key, _End([record], f"the master cannot start {fields['program']}{why}"))
        elif says is Says.DAEMON_ENDED and record.kind is not LogKind.MAIL:
            self._ended(key, record, fields["how"].rstrip(". "))
        elif says is Says.RESTART_PUT_OFF and (end := self._ends.get(key)) and end.due is not None:
            end.due = record.time + int(fields["seconds"])

    def exiting(self, record: LogRecord, fields: Fields, last_words: LogRecord | None) -> None:
        """By the daemon's own log. A fatal error is a crash, and a log that cannot be written a full disk."""
        key, status = (record.host, fields["daemon"]), int(fields["status"])
        if status not in (0, FATAL_ERROR, LOG_FAILURE, NO_RESTART):
            said = f', after "{brief(last_words.text)}"' if last_words else ""
            what = f"it exited with status {status}{said}"
            self._ends.put(key, _End([*filter(None, [last_words]), record], what))
        elif key[1] == "MASTER":
            self._ends.put(key, _End([record], "it was shut down", switched_off=True, due=record.time))
            if status == NO_RESTART:  # a pilot has ended
                self._started.put(key, math.inf)

    def _ended(self, key: Key, record: LogRecord, how: str) -> None:
        order = self._orders.get(key) or self._orders.get((key[0], _ALL))
        if order and (how == _IN_ORDER or record.time - order.time <= _OFF_TAKES):
            self._ends.put(key, _End([order, record], "it was switched off, as by condor_off", switched_off=True))
        elif how.startswith(f"exited with status {NO_RESTART}"):
            what = f"it asked not to be started again (status {NO_RESTART}), as DAEMON_SHUTDOWN makes it do"
            self._ends.put(key, _End([record], what, switched_off=True, due=record.time))
        elif how != _IN_ORDER:
            before = self._ends.get(key)
            if not (before and before.due is None and abs(record.time - before.records[-1].time) <= RESTART_TAKES):
                self._ends.put(key, _End([record], f"it {how}, and was not started again", due=record.time))

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (host, name), end in self._ends.items():
            if self._is_down(host, name, end, outlook.state.now):
                yield _finding(host, name, end, outlook.state.now)

    def _is_down(self, host: str | None, name: str, end: _End, now: float) -> bool:
        time = end.records[-1].time
        if self._started.get((host, name), 0.0) > time:
            return False
        if name == "MASTER":
            # The whole pool may have been shut down, with its logs in different time zones.
            later = now - time
            only_a_zone = later < 26 * 3600 and abs(math.remainder(later, QUARTER_HOUR)) <= RESTART_TAKES
            return end.due is None or (later > RESTART_TAKES and not only_a_zone)
        master = self._ends.get((host, "MASTER"))
        if master and end.switched_off and master.records[-1].time >= time:
            return False  # all went down with it
        if end.switched_off and end.due is not None:  # a pilot's master follows at once
            return now > end.due + RESTART_TAKES
        # An excerpt may end before the restart, so only the MasterLog's own later lines show that none came.
        return end.due is None or self._master_wrote.get(host, 0.0) > end.due + RESTART_TAKES


def _finding(host: str | None, name: str, end: _End, now: float) -> Finding:
    last = end.records[-1]
    lasting = f" The logs go on for {duration(now - last.time)} without it." if now - last.time > RESTART_TAKES else ""
    start = "`systemctl start condor`" if name == "MASTER" else f"`condor_on -daemon {name}`"
    return Finding(
        "daemon-down",
        Severity.WARNING if end.switched_off else Severity.CRITICAL,
        host,
        name,
        f"{name} is down: {end.what}.{lasting}",
        f"If it should run, {start}." if end.switched_off else f"Correct what its log names last. Then {start}.",
        since=last.time,
        last_seen=last.time,
        evidence=cite(end.records),
        zoned=last.zoned,
    )
