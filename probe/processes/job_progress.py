"""Which process is a starter's job, and whether it has ended. Findings and actions both take the answer from here.

A job is running only on positive evidence. What is not recognised is unknown, and is treated like a job that has ended.
"""

from typing import Dict, List, Optional

from .containers import DOCKER
from .family import ENDED, HELPER, JOB, MASTER, ORPHAN, RUNNING, STARTER, UNKNOWN, JobProgress, Member


def find_own_process(starter: Member, children: List[Member]) -> None:
    """Sets `job_pid`, once the children have their roles; and tells transfer plug-ins from the job."""
    logged = starter.logged
    clients = [child for child in children if child.runtime == DOCKER and child.role == HELPER]
    log_names_job = logged is not None and bool(logged.job_pid or logged.is_whole)
    if clients and not _is_yet_to_begin(starter):
        # `docker start` stays for as long as the container runs; the starter's other calls come after it.
        starter.job_pid = min(clients, key=lambda each: ("start" not in each.argv, each.stat.birth)).pid
    elif not log_names_job:
        starter.job_pid = _sole_session_leader(children) or starter.job_pid
    if logged and log_names_job:
        for child in children:
            is_logged = child.pid == starter.job_pid or child.pid in logged.commands
            if child.role == JOB and not is_logged and child.stat.session == starter.stat.session:
                child.role = HELPER


def _is_yet_to_begin(starter: Member) -> bool:
    """True if StarterLog shows that the job has not been started."""
    logged = starter.logged
    return logged is not None and logged.is_whole and not logged.has_begun


def _sole_session_leader(children: List[Member]) -> Optional[int]:
    """Returns the one child with a session of its own, as a job has. Plug-ins and pre and post commands have none."""
    leaders = [
        child.pid
        for child in children
        if child.role in (JOB, MASTER) and child.stat.session == child.pid and not child.stat.name.startswith("sshd")
    ]
    return leaders[0] if len(leaders) == 1 else None


def judge_starters(members: Dict[int, Member]) -> None:
    families: Dict[Optional[int], Dict[int, Member]] = {}
    for member in members.values():
        families.setdefault(member.starter, {})[member.pid] = member
    for member in members.values():
        if member.role == STARTER:
            member.progress = progress_of(member, families.get(member.pid, {}))


def turns_on_descendants(starter: Member, members: Dict[int, Member]) -> bool:
    """True if its progress can change while the job's own process stays as it is."""
    own = members.get(starter.job_pid or 0)
    is_wrapped = starter.logged is not None and starter.logged.wrapping is not None
    is_plain_child = own is not None and own.stat.ppid == starter.pid and not own.runtime
    return starter.progress.state != RUNNING or is_wrapped or not is_plain_child


def progress_of(starter: Member, own_family: Dict[int, Member]) -> JobProgress:
    """Returns how far the starter's job has got. `own_family` is all that runs, or ran, under this starter."""
    logged = starter.logged
    own = own_family.get(starter.job_pid or 0)
    living = [each for each in own_family.values() if each.role in (JOB, ORPHAN, MASTER) and each.stat.state != "Z"]
    if logged and logged.is_unclear:
        return _unknown("its starter has run a program that is not known to be the job")
    if logged and logged.status is not None:
        return _ended(starter, logged.status)
    if starter.job_pid is None:
        if _is_yet_to_begin(starter):
            return _unknown("it has not been started yet")
        return _unknown("no process is known to be its own")
    if own is None:
        if any(each.stat.ppid == starter.pid for each in living):
            return _unknown("its process is gone, and its starter runs another")
        if logged and logged.job_pid:
            return _ended(starter, None)._replace(is_unnoticed=True)
        return _unknown("its process is gone")
    if own.stat.state != "Z":
        return _while_alive(starter, own, living)
    if own.runtime == DOCKER and (living or not (own.argv or logged)):
        return _unknown("its Docker client has exited")
    return _ended(starter, own.stat.exit_status)


def _while_alive(starter: Member, own: Member, living: List[Member]) -> JobProgress:
    """Judges a job whose own process lives. That may be a container's runtime or a wrapper, which can outlast it."""
    if own.runtime and all(each.runtime for each in living):
        return _unknown("only its container's runtime is in sight")
    wrapping = starter.logged.wrapping if starter.logged else None
    if wrapping and wrapping.wrapper in own.argv[:3]:
        others = (each for each in living if wrapping.wrapper not in each.argv[:3])
        if not any(wrapping.program in each.argv[:3] for each in others):
            return _unknown("only the site's wrapper is known to run")
    return JobProgress(RUNNING)


def _ended(starter: Member, status: Optional[int]) -> JobProgress:
    if starter.logged and starter.logged.is_evicted:
        return JobProgress(UNKNOWN, status, "it exited while it was being evicted")
    return JobProgress(ENDED, status)


def _unknown(doubt: str) -> JobProgress:
    return JobProgress(UNKNOWN, None, doubt)
