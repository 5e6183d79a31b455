"""The cgroups that HTCondor makes for its jobs, and which starter each one belongs to."""

import posixpath
import re
from typing import Dict, Iterable, List, NamedTuple, Optional

from ..base.names import SlotName
from .cgroups import Cgroups
from .family import STARTER, Member
from .masters import Site

# The execute folder with `_` for `/`, then the slot's full name. Until 23.x, `condor` comes first.
_JOB_NAME = re.compile(r"(condor)?_")
_SLOT_IN_NAME = re.compile(r"_([A-Za-z]+\d+(?:_\d+)?)@")


class JobCgroup(NamedTuple):
    path: str
    site: Site
    slot: Optional[str]  # without the installation's suffix


def job_cgroups_by_pid(cgroups: Cgroups, sites: List[Site], starters: List[int]) -> Dict[int, JobCgroup]:
    """Returns the job cgroup of each process in one, even if that job is gone. In a glidein, the innermost counts."""
    found: Dict[str, JobCgroup] = {}
    for site in sites:
        for base in _bases(cgroups, site, starters):
            for path in cgroups.children(base):
                name = posixpath.basename(path)
                if _JOB_NAME.match(name):
                    slot = _SLOT_IN_NAME.search(name)
                    found.setdefault(path, JobCgroup(path, site, slot.group(1) if slot else None))
    return {pid: found[path] for path in sorted(found, key=len) for pid in cgroups.pids(path)}


def _bases(cgroups: Cgroups, site: Site, starters: List[int]) -> List[str]:
    """BASE_CGROUP lies at the top, or with version 2 from 23.1 on, beside the daemons' own cgroup."""
    installation = site.installation
    base = installation.settings.get("BASE_CGROUP", "").strip("/")
    if not base:
        return []
    daemons = [installation.master] if installation.master else starters[:1]
    parents = {"/", *(posixpath.dirname(cgroups.of(pid) or "/") for pid in daemons)}
    bases = [posixpath.normpath(posixpath.join(parent, base)) for parent in sorted(parents)]
    if installation.trusted:
        return bases
    # A user's configuration may name anyone's cgroup.
    return [each for each in bases if cgroups.owner(each) == installation.owner.uid]


def link_starters(members: Dict[int, Member], by_pid: Dict[int, JobCgroup]) -> None:
    """Gives each starter the cgroup of its children; or if none is left, the one that is named for its slot."""
    for pid, cgroup in by_pid.items():
        child = members.get(pid)
        if child is None:
            continue
        starter = members.get(child.stat.ppid)
        # A glidein's starter that makes no cgroups is in the same one as its job.
        if starter and starter.role == STARTER and by_pid.get(starter.pid) != cgroup:
            starter.cgroup = cgroup.path
    starters = [each for each in members.values() if each.role == STARTER]
    taken = {each.cgroup for each in starters}
    free = {cgroup for cgroup in by_pid.values() if cgroup.path not in taken}
    for starter in starters:
        if starter.job_pid and not starter.cgroup:
            starter.cgroup = _named_for(starter, free)


def _named_for(starter: Member, cgroups: Iterable[JobCgroup]) -> Optional[str]:
    slot = SlotName.on_machine(starter.slot or "").slot
    for cgroup in cgroups:
        if cgroup.slot == slot and cgroup.site.installation.master == starter.master:
            return cgroup.path
    return None
