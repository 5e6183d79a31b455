"""Takes stock of HTCondor's processes: finds the masters, walks their trees, and gathers in the strays."""

import os
import threading
import time
from typing import Dict, List, Optional, Set, Tuple

from ..base.owner import current_account
from ..base.system import IS_WINDOWS
from ..condor.installations import MasterInstallation, is_site_account
from . import family
from .adoption import LOG_MEMORY_SECONDS, adopt_by_cgroup, adopt_by_origin, adopt_known
from .cgroups import Cgroups
from .containers import SHIMS
from .family import DAEMON, ENDED, HELPER, JOB, MASTER, ORPHAN, SHADOW, STARTER, STRAY, Member
from .job_cgroups import JobCgroup, job_cgroups_by_pid, link_starters
from .job_progress import find_own_process, judge_starters, turns_on_descendants
from .masters import Masters, Site
from .reader import ProcessReader, Stat
from .starter_logs import describes, is_slot_name
from .strays import came_from_the_service, container_origin, is_genuine, job_origin, was_adopted
from .table import ProcessTable

_STRAY_DAEMONS = ("condor_startd", "condor_schedd", "condor_collecto", "condor_negotiat", "condor_shared_p")


class ProcessScanner:
    def __init__(self, reader: Optional[ProcessReader] = None, cgroups: Optional[Cgroups] = None) -> None:
        self._given_reader = reader
        self.cgroups = cgroups or Cgroups()
        self._in_cgroups: Dict[int, JobCgroup] = {}
        self._lock = threading.RLock()
        self.members: Dict[int, Member] = {}  # as the last scan found them
        self._others: List[Member] = []  # the members whose role is not JOB
        self._touched: Set[int] = set()  # the pids that may have changed; not all of them are members
        self._sorted_before = False
        self._started = False

    def _start(self) -> None:
        self.reader = self._given_reader or system_reader()
        self.masters = Masters(self.reader)
        self._table = ProcessTable(self.reader)
        self._outsiders: Set[Tuple[int, int]] = set()
        self._settings_seen: List[int] = []
        self._started = True

    def installations(self) -> List[MasterInstallation]:
        if not self.members:
            self.scan()
        self.masters.wait_for_settings()
        return [site.installation for site in self.masters.sites if site.installation.settings]

    def scan(self, afresh: bool = False) -> Dict[int, Member]:
        """Returns the members by pid. With `afresh`, StarterLog is read even if no process has come or gone."""
        with self._lock:
            if not self._started:
                self._start()
            reshaped = self._table.scan(self.members.keys())
            for site in self.masters.sites:
                site.keep_fresh()
            self._touched |= self._table.last_read
            awaits_log = any(_lacks_job(each) for each in self._others if each.role == STARTER)
            if afresh or awaits_log or self._settings_seen != [site.loads for site in self.masters.sites]:
                self._sort_out()
            elif not reshaped and self.members.keys().isdisjoint(self._table.young):
                self._renew_stats(self.members)
            elif self._table.is_whole or not self._follow_jobs():
                self._sort_out()
            self._follow_shadows()
            return self.members

    def scan_for_changes(self) -> Tuple[Dict[int, Member], Set[int]]:
        """Returns the members, and those of them that may have changed since this was last called."""
        with self._lock:
            members = self.scan()
            touched, self._touched = self._touched, set()
            return members, (touched & members.keys()) | {each.pid for each in self._others}

    def sort_again(self) -> None:
        """Names the members anew, after something other than the processes has changed what they are called."""
        with self._lock:
            self._sort_out()

    def _renew_stats(self, members: Dict[int, Member]) -> None:
        stats = self._table.stats
        for pid in self._table.last_read & members.keys():
            members[pid].stat = stats[pid]

    def _follow_jobs(self) -> bool:
        """Spares a walk of the whole tree if only jobs' children have come and gone. False if more has changed."""
        stats, found = self._table.stats, dict(self.members)
        for pid in found.keys() - stats.keys():
            ended = found.pop(pid)
            if ended.role != JOB or not _is_child_of_job(ended.stat, self.members):
                return False
        for stat in sorted((stats[pid] for pid in self._table.young), key=lambda stat: (stat.birth, stat.pid)):
            known = found.get(stat.pid)
            if known and (known.role, known.stat.ppid, known.stat.birth) != (JOB, stat.ppid, stat.birth):
                return False
            if not _is_child_of_job(stat, found):
                return False
            member = found[stat.pid] = self._member(stat)
            family.place(member, found[stat.ppid], [], {})
            family.spot_runtime(member)
        self._renew_stats(found)
        if any(turns_on_descendants(each, found) for each in self._others if each.role == STARTER):
            judge_starters(found)
        self.members = found
        return True

    def _follow_shadows(self) -> None:
        shadows = [member for member in self._others if member.role == SHADOW]
        for site in {self.masters.of(master) for master in {shadow.master for shadow in shadows}}:
            jobs = site.shadow_jobs
            site.reading_logs.run(lambda jobs=jobs: jobs.update({shadow.pid for shadow in shadows}), 0.5)
            for shadow in shadows:
                shadow.job = jobs.job_of(shadow.daemon, shadow.pid) or shadow.job

    def _sort_out(self) -> None:
        stats, children = self._table.stats, self._table.children()
        named = [stat for stat in stats.values() if stat.name.startswith("condor_")]
        masters = {stat.pid: self._member(stat) for stat in named if self._is_master(stat)}
        self.masters.follow([(master, self._is_inside_job(master.stat)) for master in masters.values()])
        for site in self.masters.sites:
            site.keep_fresh()
        loads = [site.loads for site in self.masters.sites]
        if loads != self._settings_seen:
            self._settings_seen = loads
            self._outsiders.clear()
        self._read_starter_logs(named)
        self.masters.name_slots()
        starters = [stat.pid for stat in named if family.role_by_name(stat.name) == STARTER]
        self._in_cgroups = job_cgroups_by_pid(self.cgroups, self.masters.sites, starters)
        found: Dict[int, Member] = {}
        # The site's own come first. Any other may be inside a job, so it waits its turn among the strays.
        first = {pid for pid, master in masters.items() if self._is_sites_own(master)}
        for stat in sorted(stats.values(), key=lambda stat: (stat.pid not in first, stat.birth, stat.pid)):
            root = None if stat.pid in found else self._root(stat, masters, found)
            if root:
                self._walk(root, children, masters, found)
                if root.role in (MASTER, DAEMON, STARTER):
                    link_starters(found, self._in_cgroups)
        self._outsiders = {key for key in self._outsiders if key[0] in stats}
        judge_starters(found)
        self.members = found
        self._others = [each for each in found.values() if each.role != JOB]
        self._touched = set(found)
        self._sorted_before = True

    def _root(self, stat: Stat, masters: Dict[int, Member], found: Dict[int, Member]) -> Optional[Member]:
        """Returns it as a member if it belongs to the family although its parent does not."""
        parent = self._table.parent_of(stat)
        in_container = parent is not None and parent.name.startswith(SHIMS)
        adopted = in_container or stat.pid in self._in_cgroups or was_adopted(stat, parent)
        master = masters.get(stat.pid)
        if master:
            # A glidein's master that went into the background keeps the slot and job that it runs in.
            if adopted and not self._is_sites_own(master):
                master = self._stray_job(stat, in_container, found) or master
            if master.role == STRAY:
                master.slot = master.job = None
            master.master = master.pid
            family.assume(master, MASTER)
            return master
        if not adopted:
            return None
        return self._stray_daemon(stat) or self._stray_job(stat, in_container, found)

    def _is_sites_own(self, master: Member) -> bool:
        is_service = self.reader.is_service_master(master.pid)
        return is_site_account(master.uid) if is_service is None else is_service

    def _known(self, stat: Stat) -> Optional[Member]:
        member = self.members.get(stat.pid)
        if member is None or member.stat.birth != stat.birth:
            return None
        return member

    def _member(self, stat: Stat) -> Member:
        known = self._known(stat)
        member = known or Member(stat, self.reader.started(stat.birth))
        member.stat = stat
        lacks_arguments = not member.argv and stat.state != "Z"
        if not known or stat.pid in self._table.young or lacks_arguments:
            if stat.state != "D":  # reading the arguments of a process in state D can block as it does
                member.argv = self.reader.argv(stat.pid) or member.argv
            uid, user = self.reader.uid_and_user(stat.pid)
            if uid is not None:
                member.uid = uid
            member.user = user or member.user
        return member

    def _is_master(self, stat: Stat) -> bool:
        parent = self._table.parent_of(stat)
        if stat.name != "condor_master" or stat.state == "Z" or (parent and parent.name == stat.name):
            return False
        known = self._known(stat)
        return (known is not None and known.role == MASTER) or is_genuine(self.reader, stat)

    def _is_inside_job(self, stat: Stat) -> bool:
        above = self._table.parent_of(stat)
        for _ in range(64):
            if above is None or family.role_by_name(above.name) == STARTER:
                break
            above = self._table.parent_of(above)
        return above is not None and family.role_by_name(above.name) == STARTER

    def _read_starter_logs(self, named: List[Stat]) -> None:
        births = [self.reader.started(stat.birth) for stat in named if family.role_by_name(stat.name) == STARTER]
        if not self._sorted_before and current_account().uid != 0:
            births.append(time.time() - LOG_MEMORY_SECONDS)
        if births:
            for site in self.masters.sites:
                site.reading_logs.run(lambda logs=site.starter_logs: logs.update(min(births) - 2), 0.5)

    def _walk(
        self, root: Member, children: Dict[int, List[int]], masters: Dict[int, Member], found: Dict[int, Member]
    ) -> None:
        waiting = [root]
        while waiting:
            parent = waiting.pop()
            found[parent.pid] = parent
            family.spot_runtime(parent)
            if parent.role != STARTER and parent.pid not in children:
                continue
            site = self.masters.of(parent.master)
            if parent.role == STARTER:
                _name_starter(parent, site)
            daemons = site.installation.daemons if parent.role == MASTER else {}
            below = [self._member(self._table.stats[pid]) for pid in children.get(parent.pid, ()) if pid not in found]
            if parent.role == MASTER:
                below = [member for member in below if not self._was_inherited(member, parent)]
            for member in below:
                family.place(member, parent, site.hooks, daemons)
                if parent.role == DAEMON and member.role == JOB and not member.job and member.stat.state != "D":
                    family.name_scheduler_job(member, self.reader.environment(member.pid))
                if member.pid in masters:  # a glidein; it keeps the slot and job that it runs in
                    member.master = member.pid
                    family.assume(member, MASTER)
                elif parent.role == MASTER:
                    member.starter = member.slot = member.job = None
            if parent.role == DAEMON and self.reader.has_exec:
                family.spot_replaced_hooks(parent, below, site.hooks)
            elif parent.role == STARTER:
                find_own_process(parent, below)
            waiting += below

    def _was_inherited(self, child: Member, master: Member) -> bool:
        """True for a job's process that the master inherited, as it does where it is a container's first process."""
        if self._in_cgroups.get(child.pid) not in (None, self._in_cgroups.get(master.pid)):
            return True
        return master.pid == 1 and child.uid != master.uid and not is_site_account(child.uid)

    def _stray_daemon(self, stat: Stat) -> Optional[Member]:
        role = DAEMON if stat.name.startswith(_STRAY_DAEMONS) else family.role_by_name(stat.name)
        known = self._known(stat)
        if known and known.role in (DAEMON, STARTER, SHADOW, family.HOOK, HELPER):
            member = self._member(stat)
            return member if member.role != HELPER else None
        if role and is_site_account(self.reader.uid(stat.pid)) and is_genuine(self.reader, stat):
            member = self._member(stat)
            member.master = self.masters.sites[0].installation.master
            family.assume(member, role)
            return member
        return None

    def _stray_job(self, stat: Stat, in_container: bool, found: Dict[int, Member]) -> Optional[Member]:
        known = self._known(stat)
        was_a_job = known is not None and known.role in (JOB, ORPHAN, MASTER) and known.starter is not None
        if known and was_a_job and (known.starter_birth or stat.pid not in self._in_cgroups):
            member = self._member(stat)
            adopt_known(member, found)
        else:
            member = self._adopt(stat, in_container, found)
        if member and in_container and member.role == JOB and member.starter:
            own = self.cgroups.of(stat.pid)
            if own != self.cgroups.of(stat.ppid):
                found[member.starter].cgroup = own
        return member

    def _adopt(self, stat: Stat, in_container: bool, found: Dict[int, Member]) -> Optional[Member]:
        cgroup = self._in_cgroups.get(stat.pid)
        if stat.state == "Z" or (cgroup is None and (stat.pid, stat.birth) in self._outsiders):
            return None
        find_origin = container_origin if in_container else job_origin
        origin = find_origin(self.reader, stat, self.masters.sites)
        if cgroup:
            member = self._member(stat)
            adopt_by_cgroup(member, cgroup, origin, found)
            return member
        if origin:
            member = self._member(stat)
            adopt_by_origin(member, origin, found)
            return member
        if came_from_the_service(self.reader, self.cgroups, stat, self.masters.sites[0]):
            member = self._member(stat)
            member.role, member.master = STRAY, self.masters.sites[0].installation.master
            return member
        if stat.pid not in self._table.young:
            self._outsiders.add((stat.pid, stat.birth))
        return None


def _is_child_of_job(stat: Stat, members: Dict[int, Member]) -> bool:
    """True if a job's process started it, unless it may be a glidein's master, which has a family of its own."""
    parent = members.get(stat.ppid)
    if parent is None or stat.name.startswith("condor_"):
        return False
    return parent.role == JOB and parent.stat.birth <= stat.birth


def _lacks_job(member: Member) -> bool:
    """True if StarterLog has yet to tell of the start of this starter's job, or of its end."""
    if member.stat.state == "Z":
        return False
    if member.progress.state == ENDED:
        return member.progress.status is None and member.logged is not None and member.logged.status is None
    return member.job_pid is None and time.time() - member.started < 86400


def _name_starter(starter: Member, site: Site) -> None:
    run = site.starter_logs.by_starter.get(starter.pid)
    if not describes(run, starter.started):
        run = None
    names = [starter.option("-slot-name"), starter.option("-a")]
    if run:
        names.append(run.slot)
    slot = next((name for name in names if name and is_slot_name(name)), None)
    is_unnamed = slot is None and starter.argv and not starter.option("-a")
    if is_unnamed and site.installation.daemon(starter.daemon or "").subsystem == "STARTD":
        slot = "slot1"  # a machine with one slot gives its starter no name
    if slot:
        starter.slot = slot + site.installation.slot_suffix_of(starter.daemon)
    if run:
        starter.logged = run
        starter.job, starter.job_pid = run.job or starter.job, run.job_pid or starter.job_pid


def system_reader() -> ProcessReader:
    if IS_WINDOWS:
        from .windows_reader import WindowsReader

        return WindowsReader()
    if os.path.exists("/proc/self/stat"):
        from .procfs import ProcReader

        return ProcReader()
    from .psutil_reader import PsutilReader

    return PsutilReader()
