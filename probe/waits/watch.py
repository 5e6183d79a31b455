"""The `waits` fact: what each process that has stopped getting anywhere waits for, and since when."""

import time
from typing import TYPE_CHECKING, Dict, Optional, Tuple

from ..base.tree import descendants
from ..context import Context
from ..processes.family import DAEMON, HELPER, HOOK, JOB, MASTER, SHADOW, STARTER, Member
from ..processes.procfs import cpu_times, read, read_whole
from . import syscalls
from .describe import EVENTS, SLEEP, Awaited, describe, wait_fields
from .mounts import Mount, NfsHealth, nfs_health
from .peers import Peers
from .tasks import SchedulerClocks, Task, read_task, telling_task
from .uploads import PluginUpload, is_uploading_plugin, over_connection

if TYPE_CHECKING:
    from ...sources.remote.waits import UploadRow, WaitRow

CALM_SHARE = 0.02  # a process that uses less than this share of a core may have a thread that is blocked
CALM_SECONDS = 10  # the time between looks at such a process
SLEEPER_SECONDS = 20  # a job's sleep is described after this long; most are over sooner
REFRESH_SECONDS = 60  # a wait is described again after this long, since the other end may have changed
FIRST_BUDGET, BUDGET = 0.5, 0.05  # seconds of CPU that a round may take; the rest waits for the next
LEAST_DESCRIBED = 4  # a round describes this many, however slow the machine is
# Over NFS, a process wakes for each attempt to reconnect, so its last run tells nothing. One that began this lately and
# has used next to no CPU is taken to have waited from the start.
YOUNG_SECONDS, YOUNG_CPU_SECONDS = 180, 0.5

_SERVERS = (MASTER, DAEMON, STARTER, SHADOW)
_NEVER = float("inf")
_AT_ONCE = -_NEVER
_LONG_AGO = -_NEVER
_UNSEEN = (None, None, _LONG_AGO)


class OngoingWait:
    """One thread's stay in one system call."""

    def __init__(self, member: Member, task: Task, call: bytes) -> None:
        self.member = member
        self.task = task
        self.call = call
        # For a lone thread that merely sleeps, its CPU clock tells the same.
        self.wakeups = task.wakeups() if task.is_blocked or member.stat.threads > 1 else None
        self.began = self.since = time.time()
        self.looks = 1
        self.awaited: Optional[Awaited] = None
        self.described = _LONG_AGO
        self.replies: Optional[int] = None  # how many its NFS server had sent at the last look
        self.cut_off = False
        self.upload: Optional[UploadRow] = None
        self.row: Optional[WaitRow] = None  # None until it is described
        self.due = self._first_due()  # when it is next described, on the monotonic clock

    @property
    def mount(self) -> Optional[Mount]:
        return self.awaited.mount if self.awaited else None

    def _first_due(self) -> float:
        if self.task.is_blocked or self.task.state in "Tt":
            return _AT_ONCE
        if self.member.role in (*_SERVERS, HELPER, HOOK):
            return _NEVER if syscalls.is_event_loop(self.call) else _AT_ONCE
        if not self.call:
            return _NEVER  # the probe may not read its system call
        return time.monotonic() + SLEEPER_SECONDS


class WaitWatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._used: Dict[int, Tuple[int, Optional[float], float]] = {}  # birth, CPU time, and when we last looked in
        self._waits: Dict[int, OngoingWait] = {}
        self._sleepers: Dict[int, float] = {}  # the CPU time of jobs' processes that merely sleep
        self._uploads: Dict[Tuple[int, int], PluginUpload] = {}
        self._sent: Optional[Dict[int, WaitRow]] = None
        self._round = time.monotonic()
        self._peers = Peers()
        self._nfs: Dict[Mount, Optional[NfsHealth]] = {}

    def gather(self) -> None:
        members = dict(self._context.scanner.members)
        self._peers, self._nfs = Peers(), {}
        is_first = self._sent is None
        self._follow(members)
        self._describe(FIRST_BUDGET if is_first else BUDGET)
        # At a first look nobody knows yet whether it passes, and a short check must know to wait.
        rows = {pid: each.row for pid, each in self._waits.items() if each.row and (each.looks > 1 or is_first)}
        rows.update(self._plugin_rows(members))
        self._publish(rows)

    def _publish(self, rows: Dict[int, "WaitRow"]) -> None:
        sent = self._sent or {}
        changed = [row for pid, row in rows.items() if sent.get(pid) is not row and sent.get(pid) != row]
        gone = [pid for pid in sent if pid not in rows]
        if changed or gone or self._sent is None:
            self._context.publish("waits", {"set": changed, "gone": gone})
        self._sent = rows

    def _follow(self, members: Dict[int, Member]) -> None:
        now = time.monotonic()
        span, self._round = now - self._round, now
        for pid in self._used.keys() - members.keys():
            del self._used[pid]
            self._waits.pop(pid, None)
        # Most processes are jobs' sleepers, and for those the last scan's CPU time is recent enough.
        scanned = self._context.scanner.reader.cpu_clock
        self._sleepers = {pid: used for pid, used in self._sleepers.items() if scanned(pid) == used and pid in members}
        others = list(members.keys() - self._sleepers.keys())
        for pid, used in zip(others, cpu_times(others)):
            member = members[pid]
            birth, before, looked = self._used.get(pid, _UNSEEN)
            wait = self._waits.pop(pid, None)
            if birth != member.stat.birth:
                before, looked, wait = None, _LONG_AGO, None
            if wait and used == before:
                wait.looks += 1
                if used is not None and member.role == JOB and not wait.task.is_blocked:
                    self._sleepers[pid] = used
            else:
                is_due = self._sent is None or _may_be_waiting(before, used, span, now - looked)
                is_blocked = member.stat.state == "D" or (wait is not None and wait.task.is_blocked)
                if is_blocked or is_due:
                    wait, looked = self._inspect(member, wait), now
                else:
                    wait = None
            if wait:
                self._waits[pid] = wait
            self._used[pid] = member.stat.birth, used, looked

    def _inspect(self, member: Member, wait: Optional[OngoingWait]) -> Optional[OngoingWait]:
        """Returns the same wait if it goes on, a new one if the thread has moved, or None if it does not wait."""
        task = telling_task(member.pid) if member.stat.threads > 1 else read_task(member.pid, member.pid)
        if task is None or task.state in "RZX":
            return None
        call = read(task.folder + "/syscall")
        if wait is None or (wait.task.thread, wait.call) != (task.thread, call):
            return OngoingWait(member, task, call)
        has_woken = wait.wakeups is None or task.wakeups() != wait.wakeups
        if has_woken and not self._is_still_unanswered(wait):
            return OngoingWait(member, task, call)
        wait.looks += 1
        return wait

    def _is_still_unanswered(self, wait: OngoingWait) -> bool:
        health = self._health(wait)
        return health is not None and health.replies == wait.replies

    def _health(self, wait: OngoingWait) -> Optional[NfsHealth]:
        mount = wait.mount
        if mount is None or not mount.type.startswith("nfs"):
            return None
        if mount not in self._nfs:
            self._nfs[mount] = nfs_health(read_whole(f"/proc/{wait.member.pid}/mountstats", 16 << 20), mount.path)
        return self._nfs[mount]

    def _describe(self, budget: float) -> None:
        now, ends = time.monotonic(), _own_cpu_time() + budget
        due = [each for each in self._waits.values() if each.due <= now]
        clocks = SchedulerClocks()
        due.sort(key=lambda each: (not each.task.is_blocked, each.described, each.began))
        for done, wait in enumerate(due):
            if done >= LEAST_DESCRIBED and _own_cpu_time() > ends:
                break
            is_new = wait.awaited is None
            awaited = wait.awaited = describe(wait.task, self._peers)
            wait.described = now
            if is_new:
                wait.since = min(wait.since, clocks.last_ran(wait.task) or wait.since)
            if awaited.connection and wait.member.role in (STARTER, HELPER) and wait.member.starter:
                wait.upload = over_connection(awaited.connection)
            self._ask_nfs(wait)
            is_idle_server = awaited.kind == EVENTS and wait.member.role in _SERVERS
            wait.row = None if is_idle_server else _row(wait, awaited)
            wait.due = _next_due(wait, awaited)

    def _ask_nfs(self, wait: OngoingWait) -> None:
        health, member = self._health(wait), wait.member
        if health is None or wait.mount is None:
            return
        is_silent, wait.replies = health.replies == wait.replies, health.replies
        was_cut_off = wait.cut_off
        wait.cut_off = is_silent and self._peers.is_connected_to(wait.mount) is False
        if was_cut_off or not wait.cut_off:
            return
        now = time.time()
        is_young = now - member.started < YOUNG_SECONDS and member.stat.cpu_seconds < YOUNG_CPU_SECONDS
        if health.silent_for:
            wait.since = min(wait.since, max(member.started, now - health.silent_for))
        elif is_young and not member.stat.children_seconds:
            wait.since = min(wait.since, member.started)

    def _plugin_rows(self, members: Dict[int, Member]) -> Dict[int, "WaitRow"]:
        plugins = [member for member in members.values() if member.starter and is_uploading_plugin(member)]
        before, self._uploads = self._uploads, {}
        rows: Dict[int, WaitRow] = {}
        for plugin in plugins:
            parent = members.get(plugin.stat.ppid)
            if parent is None or parent.role not in (STARTER, HELPER) or parent in plugins:
                continue
            key = plugin.pid, plugin.stat.birth
            upload = self._uploads[key] = before.get(key) or PluginUpload(plugin)
            pids = sorted(each.pid for each in (plugin, *descendants(members, plugin)))
            found = upload.progress(pids, self._peers)
            task = read_task(plugin.pid, plugin.pid)
            if found is None or task is None:
                continue
            is_flowing = key in before and time.time() - found["moved"] < 1
            if not is_flowing:
                wait = OngoingWait(plugin, task, b"")
                wait.since, wait.upload = found["moved"], found
                rows[plugin.pid] = _row(wait, describe(task, self._peers))
        return rows


def _next_due(wait: OngoingWait, awaited: Awaited) -> float:
    may_be_cut_off = wait.replies is not None and not wait.cut_off
    if may_be_cut_off:
        return _AT_ONCE
    if awaited.kind == SLEEP:
        return _NEVER
    return wait.described + REFRESH_SECONDS


def _may_be_waiting(cpu_before: Optional[float], cpu_now: Optional[float], span: float, unseen_for: float) -> bool:
    """True if the process has used no CPU in this span, or so little that it is worth a look now and then."""
    if cpu_before is None or cpu_now is None:
        return False
    if cpu_now == cpu_before:
        return True
    return cpu_now - cpu_before <= CALM_SHARE * span and unseen_for >= CALM_SECONDS


def _own_cpu_time() -> float:
    return time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)


def _row(wait: OngoingWait, awaited: Awaited) -> "WaitRow":
    row: WaitRow = {
        "pid": wait.member.pid,
        "birth": wait.member.stat.birth,
        "kind": awaited.kind,
        "waits": wait_fields(wait.task, awaited),
        "since": round(wait.since, 1),
        "blocked": wait.task.is_blocked,
        "mount": awaited.mount.path if awaited.mount else None,
        "cut_off": wait.cut_off,
        "others": list(awaited.others)[:16],
    }
    if wait.upload:
        row["upload"] = wait.upload
    return row
