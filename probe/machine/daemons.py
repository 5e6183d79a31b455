"""The `daemons` fact: for each daemon, whether it answers and when it last touched its log."""

import os
import threading
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple

from ..base.background import BackgroundTask
from ..base.refusal import Refusal, explain
from ..base.system import windows_service
from ..condor.daemon_list import ListedDaemon
from ..condor.installations import MasterInstallation
from ..condor.journal import journal_of
from ..condor.local_daemons import find_address, local_daemon
from ..condor.query import greet
from ..condor.schedds import schedd_name
from ..condor.tools import Result
from ..context import Context
from ..processes.family import DAEMON, MASTER, Member
from .absence import MasterRecord
from .slot_ads import DEADLINE, SlotsFact

if TYPE_CHECKING:
    from ...sources.remote.machine import DaemonRow

LEAST_PAUSE, LONGEST_PAUSE = 10, 60
ASLEEP_SECONDS = 4  # a daemon that has not woken for so long is worth asking
OVERDUE_SECONDS = 3.6  # a query this late gets a sample of its own, so that rules need not wait for the next
STARTING_SECONDS = 20


class DaemonWatch:
    """One daemon's process, and the one query at a time that it gets."""

    def __init__(self, daemon: ListedDaemon, member: Optional[Member]) -> None:
        self.name = daemon.name
        self.subsystem = daemon.subsystem
        self.takes_commands = daemon.takes_commands and daemon.name != "PROCD"
        self.member = member  # None if the process is hidden from us
        self.query = BackgroundTask()
        self.address: Optional[str] = None
        self.asked = -float("inf")
        self.failures = 0
        self.answered: Optional[float] = None
        self.pending_since: Optional[float] = None
        self.error: Optional[str] = None
        self.log_touched: Optional[float] = None
        self.busy = False
        self.wakeups: Optional[int] = None
        self.woke = time.monotonic()
        self.stopping_since: Optional[float] = None  # when a master was told to shut down

    @property
    def is_silent(self) -> bool:
        asked = self.pending_since
        return asked is not None and time.time() - asked > 1

    @property
    def is_starting(self) -> bool:
        return self.member is not None and time.time() - self.member.started < STARTING_SECONDS


class Daemons:
    def __init__(self, context: Context, startd_seconds: float) -> None:
        self._context = context
        self._startd_seconds = max(startd_seconds, LEAST_PAUSE)
        self._startd_ads = SlotsFact(context)
        self._watches: Dict[Tuple[Optional[int], str, int], Tuple[MasterInstallation, DaemonWatch]] = {}
        self._records: Dict[MasterInstallation, MasterRecord] = {}
        self._touching = BackgroundTask()
        self._reporting = threading.Lock()
        self._missing: List["DaemonRow"] = []

    def gather(self) -> None:
        installations = self._context.installations()
        scanner = self._context.scanner
        members = [member for member in scanner.members.values() if member.role in (MASTER, DAEMON)]
        hidden = scanner.reader.hides_others()
        watches: Dict[Tuple[Optional[int], str, int], Tuple[MasterInstallation, DaemonWatch]] = {}
        missing: List[DaemonRow] = []
        self._records = {each: self._records.get(each) or MasterRecord(each) for each in installations}
        for installation in installations:
            own = [each for each in members if scanner.masters.of(each.master).installation is installation]
            present: List[Tuple[str, Optional[Member]]] = [(str(member.daemon), member) for member in own]
            absent = [name for name in dict.fromkeys(["MASTER", *installation.daemons]) if name not in dict(present)]
            if hidden and installation.master is None:
                present += [(name, None) for name in absent if installation.address(name)]
                for name in absent:
                    if name not in dict(present):
                        missing.append({"name": name, "master": None, "schedd": schedd_name(installation, name)})
            elif absent:
                missing += self._account_for(installation, absent, present)
            for name, member in present:
                key = installation.master, name, member.pid if member else 0
                watches[key] = self._watches.get(key) or (installation, DaemonWatch(installation.daemon(name), member))
        self._watches, self._missing = watches, missing
        self._look_for_shutdowns()
        self._startd_ads.keep_only([installation.master for installation in installations])
        self._touching.run(self._look_at_logs, 0.2)
        for installation, watch in watches.values():
            if self._is_due(watch):
                watch.asked = time.monotonic()
                watch.query.run(lambda at=installation, one=watch: self._ask(at, one), 0)
        self._report()

    def _account_for(
        self, installation: MasterInstallation, absent: List[str], present: List[Tuple[str, Optional[Member]]]
    ) -> List["DaemonRow"]:
        """Returns rows for the daemons that do not run. One that runs under another name is added to `present`."""
        record = self._records[installation]
        record.update()
        rows: List[DaemonRow] = []
        for daemon in map(installation.daemon, absent):
            started = None if daemon.takes_commands else record.last_started(daemon)
            member = self._context.scanner.members.get(started or 0)
            if member and member.stat.ppid == installation.master:
                present.append((daemon.name, member))
                continue
            row: DaemonRow = {"name": daemon.name, "master": installation.master, "subsystem": daemon.subsystem}
            row["schedd"] = schedd_name(installation, daemon.name)
            if installation.trusted:
                row["absence"] = record.about(daemon)
            rows.append(row)
        return rows

    def _look_for_shutdowns(self) -> None:
        """MasterLog is read for this only when there is a sign of a shutdown. A missing daemon has had it read."""
        service = windows_service()
        for installation, master in self._watches.values():
            if master.name != "MASTER" or master.member is None:
                continue
            record = self._records[installation]
            has_silent_daemon = any(watch.is_silent for own, watch in self._watches.values() if own is installation)
            if has_silent_daemon or (service and service.is_stopping):
                record.update()
            since = record.stopping_since()
            is_this_masters = since is not None and since >= master.member.started - 1
            master.stopping_since = since if is_this_masters else None

    def _is_due(self, watch: DaemonWatch) -> bool:
        if not watch.takes_commands or watch.query.busy:
            return False
        if watch.asked < self._context.refreshed:
            return True
        now = time.monotonic()
        wakeups = self._context.scanner.reader.wakeups(watch.member.pid) if watch.member else None
        if wakeups != watch.wakeups:
            watch.wakeups, watch.woke = wakeups, now
        if watch.error and watch.is_starting:
            pause = 1
        elif watch.error:
            pause = min(LEAST_PAUSE * 2 ** (watch.failures - 1), 5 * LONGEST_PAUSE)
        elif watch.subsystem == "STARTD":
            pause = self._startd_seconds
        elif watch.pending_since or now - watch.woke >= ASLEEP_SECONDS - 0.1:
            pause = LEAST_PAUSE
        else:
            pause = LONGEST_PAUSE
        return now - watch.asked >= pause - 0.05

    def _ask(self, installation: MasterInstallation, watch: DaemonWatch) -> None:
        watch.pending_since = watch.pending_since or time.time()
        overdue = threading.Timer(OVERDUE_SECONDS, self._sample_now)
        overdue.daemon = True
        overdue.start()
        try:
            result = self._query(installation, watch)
            error, silent = None, False
            if not result.ok:
                error = result.why
                silent = result.seconds > OVERDUE_SECONDS or time.time() - watch.pending_since > DEADLINE
        except Exception as failure:
            error, silent = explain(failure).why, False
        overdue.cancel()
        if error is None:
            watch.answered = time.time()
        if not silent:
            watch.pending_since, watch.error = None, error
            if error and not watch.is_starting:
                watch.failures += 1
            else:
                watch.failures = 0
        if error:
            watch.address = None
        self._report()

    def _query(self, installation: MasterInstallation, watch: DaemonWatch) -> Result:
        address = watch.address = watch.address or find_address(installation, watch.name)
        if address is None:
            raise Refusal("its address is in no address file or log that can be read")
        if watch.subsystem == "STARTD":
            return self._startd_ads.ask(installation, watch.name, address)
        return greet(installation, local_daemon(installation, watch.name), address, DEADLINE)

    def _sample_now(self) -> None:
        self._report()
        self._context.loops["processes"].wake()

    def _look_at_logs(self) -> None:
        for installation, watch in list(self._watches.values()):
            log = installation.log_of(watch.name)
            try:
                status = os.stat(log)
                is_touched = watch.takes_commands and not journal_of(log)
                watch.log_touched = int(max(status.st_ctime, status.st_mtime)) if is_touched else None
            except OSError:
                watch.log_touched = None
            is_silent_negotiator = watch.subsystem == "NEGOTIATOR" and watch.pending_since is not None
            watch.busy = is_silent_negotiator and _is_in_cycle(installation, watch.name)

    def _report(self) -> None:
        with self._reporting:
            rows = [_row(installation, watch) for installation, watch in self._watches.values()]
            self._context.publish_if_changed("daemons", rows + self._missing)


def _row(installation: MasterInstallation, watch: DaemonWatch) -> "DaemonRow":
    log = os.path.basename(installation.log_of(watch.name))
    if log and installation.slot_suffix:
        log += f"@{installation.master}"
    return {
        "name": watch.name,
        "subsystem": watch.subsystem,
        "schedd": schedd_name(installation, watch.name),
        "takes_commands": watch.takes_commands,
        "master": installation.master,
        "pid": watch.member.pid if watch.member else None,
        "log": log or None,
        "log_touched": watch.log_touched,
        "busy": watch.busy,
        "answered": watch.answered and int(watch.answered),
        "silent_since": watch.pending_since if watch.is_silent else None,
        "stopping_since": watch.stopping_since,
        "error": None if watch.is_starting else watch.error,
    }


def _is_in_cycle(installation: MasterInstallation, daemon: str) -> bool:
    """True during a negotiation cycle, in which a negotiator answers nobody. In a large pool it takes minutes."""
    try:
        log = installation.read_end(installation.log_of(daemon), 256 << 10)
    except (OSError, Refusal):
        return False
    finished, started = log.rfind(b"Finished Negotiation Cycle"), log.rfind(b"Started Negotiation Cycle")
    return started > finished or (finished < 0 and b"Negotiating with" in log)
