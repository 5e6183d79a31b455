"""The `processes` fact: HTCondor's family and the machine's load, at every sample."""

import time
from operator import attrgetter
from typing import TYPE_CHECKING, Dict, NamedTuple, Optional

from ..base.changes import Changes
from ..base.system import IS_WINDOWS
from ..context import Context
from ..processes.containers import APPTAINER
from ..processes.family import DAEMON, HOOK, JOB, MASTER, ORPHAN, SHADOW, STARTER, Member
from ..processes.reader import Stat
from ..processes.reaped import ReapedTime
from .sandbox_place import sandbox_path
from .silent_starters import SilentStarters

if TYPE_CHECKING:
    from ...sources.remote.machine import ProcessChanges, ProcessSample

MAX_ARGUMENTS, MAX_ARGUMENT = 64, 1000  # the drill-down has the rest
SLOW_FIELDS_SECONDS = 30
BLOCKED_SECONDS = 10


_labels = attrgetter("role", "master", "daemon", "starter", "slot", "job", "hook", "runtime", "argv", "user")


class CachedRow(NamedTuple):
    """A row, and what it was made from."""

    key: str
    stat: Stat
    labels: object
    clock: Optional[float]
    row: "ProcessChanges"


class Processes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._changes = Changes()
        self._rows: Dict[int, CachedRow] = {}
        self._reaped = ReapedTime()
        self._silent_starters = SilentStarters(context.scanner)
        self._slow_read = -float("inf")

    def gather(self) -> None:
        scanner = self._context.scanner
        members, touched = scanner.scan_for_changes()
        slow = time.monotonic() - self._slow_read > SLOW_FIELDS_SECONDS
        if slow:
            self._slow_read = time.monotonic()
        self._reaped.update({pid: each.stat for pid, each in members.items() if each.role in (JOB, ORPHAN, HOOK)})
        self._silent_starters.update(members)
        rows, self._rows = self._rows, {}  # after a failure, all are made anew
        for pid in rows.keys() - members.keys():
            del rows[pid]
        due = members if slow or not rows else touched
        for pid in due:
            member, last = members[pid], rows.get(pid)
            if last and last.stat.birth != member.stat.birth:
                last = None
            may_spin = member.role == SHADOW and member.stat.state == "R"  # there may be thousands, nearly all asleep
            watched = member.role in (MASTER, DAEMON, STARTER) or member.stat.state in "DTt" or may_spin
            # A trickle of I/O can leave no mark in the CPU ticks.
            clock = scanner.reader.cpu_clock(pid)
            may_trickle = slow and member.role in (JOB, ORPHAN) and (clock is None or not last or clock != last.clock)
            is_due = watched or may_trickle
            if last is None or is_due or last.stat is not member.stat or last.labels != _labels(member):
                row = self._row(member, last.row if last else None, watched, slow)
                rows[pid] = CachedRow(f"{pid}:{member.stat.birth}", member.stat, _labels(member), clock, row)
        self._rows = rows
        data = self._changes.since_last({known.key: known.row for known in rows.values()})
        # A loop that is blocked in a read cannot say so itself.
        loops = {fact: self._context.loops.get(fact) for fact in ("logs", "disks", "jobs", "cgroups", "gpus")}
        blocked = {fact: int(loop.busy_for) for fact, loop in loops.items() if loop and loop.busy_for > BLOCKED_SECONDS}
        usage = scanner.reader.usage()
        sample: ProcessSample = {"set": data["set"], "gone": data["gone"], "usage": usage, "blocked": {**blocked}}
        self._context.publish("processes", sample)

    def _row(self, member: Member, last: Optional["ProcessChanges"], watched: bool, slow: bool) -> "ProcessChanges":
        reader, stat = self._context.scanner.reader, member.stat
        io_bytes = last.get("io_bytes") if last else None
        if member.role in (JOB, ORPHAN):
            if stat.state != "D":
                io = reader.io(stat.pid)
                io_bytes = sum(io) if io else None
        elif watched and stat.state == "R":  # tells reading a large file from spinning
            io = reader.io(stat.pid)
            io_bytes = io[0] if io else None
        master = self._context.scanner.members.get(member.master or 0)
        if watched and master and (member.user != master.user or (slow and member is master)):
            member.user = reader.user(stat.pid) or member.user  # daemons act as a job's owner for moments
        argv = member.argv
        if len(argv) > MAX_ARGUMENTS or max(map(len, argv), default=0) > MAX_ARGUMENT:
            argv = [word[:MAX_ARGUMENT] for word in argv[:MAX_ARGUMENTS]]
        row: ProcessChanges = {
            "ppid": stat.ppid,
            "started": member.started,
            "name": APPTAINER if member.runtime == APPTAINER and stat.name.startswith("starter") else stat.name,
            "role": member.role,
            "argv": argv,
            "user": member.user,
            "state": stat.state,
            "cpu_seconds": round(stat.cpu_seconds + self._reaped.of(stat.pid), 2),
            "rss": stat.rss,
            "threads": stat.threads,
            "master": member.master,
            "daemon": member.daemon,
            "starter": member.starter,
            "slot": member.slot,
            "job": member.job,
            "hook": member.hook.setting if member.hook else None,
            "runtime": member.runtime,
            "job_pid": member.job_pid,
            "job_state": member.progress.state if member.role == STARTER else None,
            "job_status": member.progress.status,
            "silent_since": self._silent_starters.silent_since(member) if watched else None,
            "wakeups": reader.wakeups(stat.pid) if watched else None,
            "io_bytes": io_bytes,
            "exit_status": stat.exit_status,
        }
        if IS_WINDOWS and member.role == STARTER:
            known = last.get("sandbox") if last else None
            row["sandbox"] = known or sandbox_path(self._context, member)
        return row
