"""The `waits` fact: what each process that has stopped getting anywhere waits for, and since when."""

import time
from typing import TYPE_CHECKING, Dict, List, Optional, Set, Tuple

from ..context import Context
from ..processes.family import DAEMON, HELPER, HOOK, JOB, MASTER, SHADOW, STARTER, Member
from ..processes.procfs import cpu_times, read, read_whole
from . import syscalls
from .describe import EVENTS, SLEEP, Awaited, describe
from .mounts import Mount, NfsHealth, nfs_health
from .peers import Peers
from .tasks import SchedulerClocks, Task, read_task, telling_task
from .uploads import PluginUpload, is_uploading_plugin, over_connection

if TYPE_CHECKING:
    from ...sources.remote.waits import UploadRow, WaitRow

CALM_SHARE = 0.02  # of a core: one that uses less may have a thread that is blocked
CALM_SECONDS = 10  # between looks at one that is calm, and does run
SLEEPER_SECONDS = 20  # most sleeps of jobs are over sooner
REFRESH_SECONDS = 60  # the other end may have changed
FIRST_BUDGET, BUDGET = 0.5, 0.05  # seconds of CPU that a round may take; the rest waits for the next
LEAST_DESCRIBED = 4  # however slow the machine
# Over NFS, a process wakes for each attempt to reconnect, so its last run tells nothing. One that began this lately and
# has used next to no CPU is taken to have waited from the start.
YOUNG_SECONDS, YOUNG_CPU_SECONDS = 180, 0.5

_SERVERS = (MASTER, DAEMON, STARTER, SHADOW)
_NEVER = float("inf")
_UNSEEN = (None, None, -_NEVER)


class Spell:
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
        self.described = -float("inf")
        self.replies: Optional[int] = None  # from its NFS server
        self.cut_off = False
        self.upload: Optional[UploadRow] = None
        self.row: Optional[WaitRow] = None  # once it is described
        self.due = self._first_due()  # to be described, on the monotonic clock

    def _first_due(self) -> float:
        if self.task.is_blocked or self.task.state in "Tt":
            return -_NEVER
        if self.member.role in (*_SERVERS, HELPER, HOOK):
            return _NEVER if syscalls.is_event_loop(self.call) else -_NEVER
        return time.monotonic() + SLEEPER_SECONDS if self.call else _NEVER


class Waits:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._used: Dict[int, Tuple[int, Optional[float], float]] = {}  # birth, CPU time, and when we last looked in
        self._spells: Dict[int, Spell] = {}
        self._sleepers: Dict[int, float] = {}  # their CPU time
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
        rows = {pid: each.row for pid, each in self._spells.items() if each.row and (each.looks > 1 or is_first)}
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
            self._spells.pop(pid, None)
        # Most processes are jobs' sleepers, and for those the last scan's word is recent enough.
        scanned = self._context.scanner.reader.cpu_clock
        self._sleepers = {pid: used for pid, used in self._sleepers.items() if scanned(pid) == used and pid in members}
        others = list(members.keys() - self._sleepers.keys())
        for pid, used in zip(others, cpu_times(others)):
            member = members[pid]
            birth, before, looked = self._used.get(pid, _UNSEEN)
            spell = self._spells.pop(pid, None)
            if birth != member.stat.birth:
                before, looked, spell = None, -_NEVER, None
            if spell and used == before:
                spell.looks += 1
                if used is not None and member.role == JOB and not spell.task.is_blocked:
                    self._sleepers[pid] = used
            else:
                is_calm = used is not None and before is not None and used - before <= CALM_SHARE * span
                is_due = self._sent is None or (is_calm and (used == before or now - looked >= CALM_SECONDS))
                is_blocked = member.stat.state == "D" or (spell is not None and spell.task.is_blocked)
                if is_blocked or is_due:
                    spell, looked = self._look_in(member, spell), now
                else:
                    spell = None
            if spell:
                self._spells[pid] = spell
            self._used[pid] = member.stat.birth, used, looked

    def _look_in(self, member: Member, spell: Optional[Spell]) -> Optional[Spell]:
        """The spell that goes on, a new one, or none."""
        task = telling_task(member.pid) if member.stat.threads > 1 else read_task(member.pid, member.pid)
        if task is None or task.state in "RZX":
            return None
        call = read(task.folder + "/syscall")
        if spell is None or (spell.task.thread, spell.call) != (task.thread, call):
            return Spell(member, task, call)
        has_woken = spell.wakeups is None or task.wakeups() != spell.wakeups
        if has_woken and not self._is_still_unanswered(spell):
            return Spell(member, task, call)
        spell.looks += 1
        return spell

    def _is_still_unanswered(self, spell: Spell) -> bool:
        health = self._health(spell)
        return health is not None and health.replies == spell.replies

    def _health(self, spell: Spell) -> Optional[NfsHealth]:
        mount = spell.awaited.mount if spell.awaited else None
        if mount is None or not mount.type.startswith("nfs"):
            return None
        if mount not in self._nfs:
            self._nfs[mount] = nfs_health(read_whole(f"/proc/{spell.member.pid}/mountstats", 16 << 20), mount.path)
        return self._nfs[mount]

    def _describe(self, budget: float) -> None:
        now, ends = time.monotonic(), _own_cpu_time() + budget
        due = [each for each in self._spells.values() if each.due <= now]
        clocks = SchedulerClocks()
        due.sort(key=lambda each: (not each.task.is_blocked, each.described, each.began))
        for done, spell in enumerate(due):
            if done >= LEAST_DESCRIBED and _own_cpu_time() > ends:
                break
            is_new = spell.awaited is None
            awaited = spell.awaited = describe(spell.task, self._peers)
            spell.described = now
            if is_new:
                spell.since = min(spell.since, clocks.last_ran(spell.task) or spell.since)
            if awaited.connection and spell.member.role in (STARTER, HELPER) and spell.member.starter:
                spell.upload = over_connection(awaited.connection)
            self._ask_nfs(spell)
            is_idle_server = awaited.kind == EVENTS and spell.member.role in _SERVERS
            spell.row = None if is_idle_server else _row(spell, awaited)
            spell.due = _next_due(spell, awaited)

    def _ask_nfs(self, spell: Spell) -> None:
        health, member = self._health(spell), spell.member
        if health is None or spell.awaited is None or spell.awaited.mount is None:
            return
        is_silent, spell.replies = health.replies == spell.replies, health.replies
        was_cut_off = spell.cut_off
        spell.cut_off = is_silent and self._peers.is_connected_to(spell.awaited.mount) is False
        if was_cut_off or not spell.cut_off:
            return
        now = time.time()
        is_young = now - member.started < YOUNG_SECONDS and member.stat.cpu_seconds < YOUNG_CPU_SECONDS
        if health.silent_for:
            spell.since = min(spell.since, max(member.started, now - health.silent_for))
        elif is_young and not member.stat.children_seconds:
            spell.since = min(spell.since, member.started)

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
            found, task = (
                upload.look(_with_descendants(plugin, members), self._peers),
                read_task(plugin.pid, plugin.pid),
            )
            is_flowing = found is not None and key in before and time.time() - found["moved"] < 1
            if found and task and not is_flowing:
                spell = Spell(plugin, task, b"")
                spell.since, spell.upload = found["moved"], found
                rows[plugin.pid] = _row(spell, describe(task, self._peers))
        return rows


def _next_due(spell: Spell, awaited: Awaited) -> float:
    may_be_cut_off = spell.replies is not None and not spell.cut_off
    if may_be_cut_off:
        return -_NEVER
    return _NEVER if awaited.kind == SLEEP else spell.described + REFRESH_SECONDS


def _own_cpu_time() -> float:
    return time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)


def _with_descendants(top: Member, members: Dict[int, Member]) -> List[int]:
    family: Set[int] = {top.pid}
    for each in sorted((each for each in members.values() if each.starter == top.starter), key=lambda m: m.stat.birth):
        if each.stat.ppid in family:
            family.add(each.pid)
    return sorted(family)


def _row(spell: Spell, awaited: Awaited) -> "WaitRow":
    row: WaitRow = {
        "pid": spell.member.pid,
        "birth": spell.member.stat.birth,
        "kind": awaited.kind,
        "text": awaited.text,
        "since": round(spell.since, 1),
        "blocked": spell.task.is_blocked,
        "mount": awaited.mount.path if awaited.mount else None,
        "cut_off": spell.cut_off,
        "others": list(awaited.others)[:16],
    }
    if spell.upload:
        row["upload"] = spell.upload
    return row
