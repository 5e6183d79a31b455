"""Whose is a process that does not descend from a starter? The kernel's word counts first, its own marks last."""

from typing import Dict, Optional

from .containers import DOCKER
from .family import JOB, ORPHAN, STARTER, STRAY, Member
from .job_cgroups import JobCgroup
from .masters import Site
from .strays import StarterLink, StrayOrigin

LOG_MEMORY_SECONDS = 7 * 86400  # how far back StarterLogs can name a stray, for a user who sees nothing else


def adopt_known(member: Member, found: Dict[int, Member]) -> None:
    """Keeps a process with the job that it was seen in. It is an orphan once the starter is dead."""
    starter = _starter(member.starter, member, found)
    if starter and starter.stat.birth == member.starter_birth:
        _join(member, starter)
    else:
        member.role = ORPHAN


def adopt_by_cgroup(member: Member, cgroup: JobCgroup, origin: Optional[StrayOrigin], found: Dict[int, Member]) -> None:
    holders = (each.pid for each in found.values() if each.role == STARTER and each.cgroup == cgroup.path)
    starter = _starter(next(holders, None), member, found)
    inner = _starter(origin.starter, member, found) if origin else None
    if starter and inner and _runs_inside(inner, starter, found):
        _join(member, inner)
    elif starter:
        _join(member, starter)
    else:
        member.role = ORPHAN
        _name_after(member, cgroup.site, _last_starter(cgroup, member, found), cgroup.slot)


def adopt_by_origin(member: Member, origin: StrayOrigin, found: Dict[int, Member]) -> None:
    starter = _starter(origin.starter, member, found)
    if starter and _is_believed(member, origin.clue, starter, found):
        _join(member, starter)
        return
    _name_after(member, origin.site, origin.starter, origin.slot)
    if starter or origin.clue is StarterLink.FOLDER:
        member.role, member.starter = STRAY, None
    else:
        member.role = ORPHAN


def _is_believed(member: Member, clue: StarterLink, starter: Member, found: Dict[int, Member]) -> bool:
    own = [each for each in found.values() if each.starter == starter.pid]
    if clue is StarterLink.MOUNT:
        return starter.stat.state == "Z" or any(each.runtime == DOCKER for each in own)
    if clue is StarterLink.SESSION:
        return True
    # It is not in the job's cgroup. With version 1, the job may have made it before it was put there.
    if starter.cgroup and clue is StarterLink.FOLDER:
        return False
    # Anyone can claim a sandbox in their environment; only its job's user is believed.
    owners = {each.uid for each in own if each.role in (JOB, ORPHAN)}
    if owners:
        return member.uid in owners
    return clue is StarterLink.ENVIRONMENT


def _starter(pid: Optional[int], member: Member, found: Dict[int, Member]) -> Optional[Member]:
    """Returns the starter with that pid, or None if the pid has since gone to a later process."""
    starter = found.get(pid or 0)
    if starter and starter.role == STARTER and starter.stat.birth <= member.stat.birth:
        return starter
    return None


def _runs_inside(inner: Member, outer: Member, found: Dict[int, Member]) -> bool:
    master = found.get(inner.master or 0)
    return master is not None and master.starter == outer.pid


def _join(member: Member, starter: Member) -> None:
    member.descend_from(starter)
    member.role = ORPHAN if starter.stat.state == "Z" else JOB


def _last_starter(cgroup: JobCgroup, member: Member, found: Dict[int, Member]) -> Optional[int]:
    """Returns the slot's last starter to have gone. Making the cgroup anew killed any earlier one's processes."""
    site = cgroup.site
    site.reading_logs.run(lambda: site.starter_logs.update(member.started - 2), 0.5)
    runs = [run for run in site.starter_logs.by_starter.values() if run.slot == cgroup.slot and run.job_pid]
    gone = [run.starter for run in runs if run.starter not in found]
    return gone[-1] if gone else None


def _name_after(member: Member, site: Site, starter: Optional[int], slot: Optional[str]) -> None:
    member.master, member.starter = site.installation.master, starter
    if starter and starter not in site.starter_logs.by_starter:
        site.reading_logs.run(lambda: site.starter_logs.update(member.started - LOG_MEMORY_SECONDS), 0.5)
    run = site.starter_logs.by_starter.get(starter or 0)
    if run:
        slot, member.job = run.slot or slot, run.job
    member.slot = slot + site.installation.slot_suffix if slot else None
