"""What is on record about a daemon that does not run: its master's last words on it, and systemd's."""

import contextlib
import os
import re
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple

from ..base.background import BackgroundTask
from ..base.refusal import Refusal
from ..base.system import find_program, system_program_folders
from ..condor import tools
from ..condor.daemon_list import ListedDaemon
from ..condor.installations import MasterInstallation
from ..condor.journal import journal_of
from ..logs.files import Log
from ..logs.follower import Place
from ..logs.history import line_times
from ..logs.reading import read_on

if TYPE_CHECKING:
    from ...sources.remote.machine import AbsenceRow, ServiceRow

WINDOW = 2 << 20
MOST_KEPT = 4000
FIRST_PATIENCE = 8
MOST_LINES = 24
UNIT = "condor.service"
SERVICE_SECONDS = 3
_ABOUT_ALL = (
    rb"Handling admin command|Handling \w+ : |STARTING UP|EXITING WITH STATUS|All daemons are gone|Got SIG(?:TERM|QUIT)"
    rb"|START_DAEMONS|START_MASTER|Restarting master|restarted by systemd|condor_master was modified|clock jumped"
    rb'|ERROR "|Caught signal'
)
_TELLING = re.compile(
    rb"^[^\n]*?(?:" + _ABOUT_ALL + rb"|\(pid \d+\)|command for |restarting |Cannot execute|trying to start"
    rb"|pid and pgroup|re-start |daemon arguments)[^\n]{0,400}",
    re.MULTILINE,
)
_STARTED = re.compile(r"pid and pgroup = (\d+)")
_SHUTDOWN = re.compile(r"Got SIGQUIT\. +Performing fast shutdown")  # a graceful one may wait for jobs for days
_PROPERTIES = (
    "LoadState,ActiveState,SubState,Result,UnitFileState,RestartUSec,ExecMainCode,ExecMainStatus,"
    "ExecMainExitTimestampMonotonic"
)
_UNITS_OF_TIME = {"h": 3600, "min": 60, "s": 1, "ms": 0.001, "us": 0.000001}

Line = Tuple[float, str]


class MasterRecord:
    """The lines of MasterLog about starts and ends. It is read only while a daemon is missing or in trouble."""

    def __init__(self, installation: MasterInstallation) -> None:
        self._installation = installation
        self._reading = BackgroundTask()
        self._patience = FIRST_PATIENCE
        self._place = Place()
        self._lines: List[Line] = []
        self._has_log = True  # until we know better
        self._touched: Optional[float] = None
        self._service: Optional[ServiceRow] = None
        self._service_asked = -float("inf")

    def update(self) -> None:
        patience, self._patience = self._patience, 1
        self._reading.run(self._update, patience)

    def _update(self) -> None:
        if self._installation.master is None and time.monotonic() - self._service_asked > SERVICE_SECONDS:
            self._service, self._service_asked = _ask_systemd(), time.monotonic()
        log = Log("MasterLog", "MASTER", self._installation.log_of("MASTER"), self._installation.reader)
        journal = journal_of(log.path)
        if journal:
            journal.loaded.wait(FIRST_PATIENCE)
        with contextlib.suppress(OSError, Refusal):  # the log's own follower says why
            for stretch in read_on(log, self._place, WINDOW):
                found = _TELLING.findall(stretch.data)[-MOST_KEPT:]
                times = line_times(found, stretch.data, stretch.modified)
                lines = [(times[at], line.decode(errors="replace").rstrip()) for at, line in enumerate(found)]
                self._lines = (self._lines + lines)[-MOST_KEPT:]
            self._has_log = log.path.upper() == "SYSLOG" or log.look() is not None
            if not journal:
                status = os.stat(log.path)
                self._touched = max(status.st_ctime, status.st_mtime)  # a touch moves the second on Windows

    def about(self, daemon: ListedDaemon) -> "AbsenceRow":
        own = rf"\b{re.escape(daemon.name)}(?: \(pid|$| daemon arguments|_ARGS)"
        if daemon.program:
            own += rf"|{re.escape(daemon.program)}[ :\"]|{re.escape(daemon.program)}$"
        telling = re.compile(own + "|" + _ABOUT_ALL.decode())
        row: AbsenceRow = {
            "program": daemon.program,
            "lines": [line for line in self._lines if telling.search(line[1])][-MOST_LINES:],
            "log": os.path.basename(self._installation.settings.get("MASTER_LOG", "")),
            "has_log": self._has_log,
            "stands_by": daemon.stands_by,
        }
        if daemon.name == "MASTER":
            row["touched"], row["service"] = self._touched, self._service
        return row

    def stopping_since(self) -> Optional[float]:
        """Returns when the master that runs now was told to shut down fast, or None if it was not."""
        since = None
        for written, text in self._lines:
            if "STARTING UP" in text:
                since = None
            elif since is None and _SHUTDOWN.search(text):
                since = written
        return since

    def last_started(self, daemon: ListedDaemon) -> Optional[int]:
        """Returns the pid that it was last started with. Nothing else identifies a script that ends in `exec`."""
        lines = (text for _, text in reversed(self._lines) if f'"{daemon.program}' in text)
        found = next(filter(None, map(_STARTED.search, lines)), None)
        if found is None or not daemon.program:
            return None
        return int(found.group(1))


def _ask_systemd() -> Optional["ServiceRow"]:
    program = find_program("systemctl", system_program_folders()) if os.path.isdir("/run/systemd/system") else None
    if program is None:
        return None
    try:
        result = tools.run([program, "show", "--property=" + _PROPERTIES, UNIT], 5)
    except Refusal:
        return None
    return parse_service(result.out) if result.ok else None


def parse_service(text: str) -> Optional["ServiceRow"]:
    shown: Dict[str, str] = dict(re.findall(r"(?m)^(\w+)=(.*)$", text))
    if shown.get("LoadState") != "loaded":
        return None
    exited = int(shown.get("ExecMainExitTimestampMonotonic") or 0) / 1e6
    spans = re.findall(r"([\d.]+)(h|min|ms|us|s)", shown.get("RestartUSec", ""))
    status = int(shown.get("ExecMainStatus") or 0)
    return {
        "unit": UNIT,
        "state": shown.get("ActiveState", ""),
        "phase": shown.get("SubState", ""),
        "result": shown.get("Result", ""),
        "enabled": shown.get("UnitFileState") == "enabled",
        "ended": round(time.time() - time.monotonic() + exited) if exited else None,
        "wait_status": status << 8 if shown.get("ExecMainCode") == "1" else status,  # 1: it exited by itself
        "restart_after": sum(float(amount) * _UNITS_OF_TIME[unit] for amount, unit in spans),
    }
