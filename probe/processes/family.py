"""Which processes are HTCondor's, and what each one is. Descent decides, not the name that a process gives itself."""

import os
import re
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional

from ..base.system import WORDS_THAT_NAME_A_PROGRAM, comparable_path
from ..condor.daemon_list import ListedDaemon
from ..condor.installations import is_site_account
from .containers import DOCKER, is_docker_client, runtime_of
from .hooks import Hook
from .reader import Stat
from .starter_logs import StarterLogEntry

if TYPE_CHECKING:
    from ...sources.remote.machine import JobStateName

MASTER, DAEMON, STARTER, SHADOW = "master", "daemon", "starter", "shadow"
HOOK, JOB, ORPHAN, HELPER = "hook", "job", "orphan", "helper"
STRAY = "stray"  # has the marks of a job, and nothing shows that it is one: no action ends it unasked

_PASSING_CHILDREN = ("condor_preen", "condor_history", "condor_config_v", "condor_token", "condor_gpu")
_WHOLE_NAMES = {"shared_p": "SHARED_PORT", "collecto": "COLLECTOR", "negotiat": "NEGOTIATOR", "job_rout": "JOB_ROUTER"}
_JOB_ID = re.compile(r"\d+\.\d+$")


RUNNING: "JobStateName" = "running"
ENDED: "JobStateName" = "ended"
UNKNOWN: "JobStateName" = "unknown"


class JobProgress(NamedTuple):
    """How far a starter's job has got."""

    state: "JobStateName"
    status: Optional[int] = None  # as from wait(), if its process has exited and that is known
    doubt: Optional[str] = None  # why the state is unknown
    is_unnoticed: bool = False  # its process is gone, and the starter has not logged that


_NO_PROGRESS = JobProgress(UNKNOWN)


class Member:
    """A process of the family."""

    def __init__(self, stat: Stat, started: float) -> None:
        self.stat = stat
        self.started = started
        self.argv: List[str] = []
        self.uid: Optional[int] = None  # the real uid
        self.user = ""
        self.role = HELPER
        self.master: Optional[int] = None
        self.daemon: Optional[str] = None
        self.starter: Optional[int] = None
        self.slot: Optional[str] = None
        self.job: Optional[str] = None
        self.scheduler_job: Optional[str] = None  # for a schedd's child, the job that its environment names
        self.hook: Optional[Hook] = None
        self.job_pid: Optional[int] = None  # for a starter, its job's own current process or Docker's client
        self.logged: Optional[StarterLogEntry] = None  # only a starter has one
        self.progress = _NO_PROGRESS  # known only for a starter
        self.starter_birth: Optional[int] = None
        self.cgroup: Optional[str] = None  # for a starter, the cgroup of its job or of the job's container
        self.runtime: Optional[str] = None  # the container runtime that this process is part of

    @property
    def pid(self) -> int:
        return self.stat.pid

    @property
    def ppid(self) -> int:
        return self.stat.ppid

    def option(self, flag: str) -> Optional[str]:
        if flag not in self.argv[:-1]:
            return None
        return self.argv[self.argv.index(flag) + 1]

    def descend_from(self, parent: "Member") -> None:
        self.master, self.daemon = parent.master, parent.daemon
        self.starter, self.starter_birth = parent.starter, parent.starter_birth
        self.slot, self.job = parent.slot, parent.job


def daemon_name(member: Member) -> str:
    """Returns STARTD for condor_startd. A second daemon of one kind goes by its local name."""
    name = member.stat.name
    # Linux cuts a name at 15 characters. A script's whole name comes after its interpreter's.
    whole = next((each for each in map(os.path.basename, member.argv[:3]) if each[:15] == name), name)
    stem = whole[len("condor_") :] if whole.startswith("condor_") else whole
    return (member.option("-local-name") or _WHOLE_NAMES.get(stem[:8], stem)).upper()


def listed_name(member: Member, daemons: Dict[str, ListedDaemon]) -> Optional[str]:
    """Returns its name in DAEMON_LIST, which need be neither its program's nor its local name."""
    if member.role == DAEMON and not member.argv:
        return member.daemon  # a zombie has no arguments, and keeps what it had
    local_name = (member.option("-local-name") or "").upper()
    programs = {_file_name(word) for word in member.argv[:WORDS_THAT_NAME_A_PROGRAM]}
    for each in daemons.values():
        has_program = _file_name(each.program) in programs or local_name
        if has_program and (each.local_name or "").upper() == local_name:
            return each.name
    name = daemon_name(member)
    return name if name in daemons else None


def _file_name(path: str) -> str:
    return os.path.basename(comparable_path(path))


def role_by_name(name: str) -> Optional[str]:
    if name.startswith("condor_starter"):
        return STARTER
    if name.startswith("condor_shadow"):
        return SHADOW
    return None


def assume(member: Member, role: str) -> None:
    """Makes it a daemon, starter or shadow, with what its arguments say. A zombie has none, and keeps what it had."""
    member.role = role
    if role == MASTER:
        member.daemon = "MASTER"
    elif role == DAEMON:
        member.daemon = daemon_name(member)
    elif role == SHADOW:
        member.job = member.job or next((word for word in member.argv[1:4] if _JOB_ID.match(word)), None)
    else:
        member.starter, member.starter_birth = member.pid, member.stat.birth
        if member.option("-job-cluster"):  # the local universe
            member.job = f"{member.option('-job-cluster')}.{member.option('-job-proc')}"


def place(member: Member, parent: Member, hooks: List[Hook], daemons: Dict[str, ListedDaemon]) -> None:
    """Gives a process its role from its parent's."""
    name = member.stat.name
    if parent.role in (JOB, ORPHAN, STRAY, HOOK, HELPER):
        member.descend_from(parent)
        member.role, member.hook = parent.role, parent.hook
        return
    own_role = role_by_name(name)
    if own_role and parent.role == DAEMON and member.uid == parent.uid:
        member.master, member.daemon = parent.master, parent.daemon
        assume(member, own_role)
        return
    listed = listed_name(member, daemons) if parent.role == MASTER else None
    member.descend_from(parent)
    member.hook = next((hook for hook in hooks if hook.runs_as(member.argv)), member.hook)
    forked = name == parent.stat.name and member.uid == parent.uid
    if parent.role == STARTER and _is_docker_client(member, parent):
        member.role, member.hook, member.runtime = HELPER, None, DOCKER
    elif parent.role == STARTER and member.pid == parent.job_pid:
        member.role, member.hook = JOB, None
    elif member.hook:
        member.role = HELPER if member.hook.stays else HOOK
    elif forked or parent.role == SHADOW or name.startswith(_PASSING_CHILDREN):
        member.role = HELPER
    elif listed or _is_daemon(member, parent):
        assume(member, DAEMON)
        member.daemon = listed or member.daemon
    elif parent.role == STARTER:
        member.role = JOB
    elif parent.stat.name == "condor_schedd" and _is_scheduler_job(member, parent):
        member.role = JOB
        found = re.search(r"condor_scheduniv_exec\.(\d+\.\d+)", " ".join(member.argv[:1]))
        member.job = found.group(1) if found else member.scheduler_job
    else:
        member.role = HELPER


def name_scheduler_job(member: Member, environment: Dict[str, str]) -> None:
    """Takes the job's id from its environment. A script, or a program that starts another, has none in its name."""
    named = environment.get("CONDOR_ID", "")
    member.job = member.scheduler_job = named if _JOB_ID.match(named) else None


def _is_docker_client(member: Member, starter: Member) -> bool:
    if member.uid != starter.uid and not is_site_account(member.uid):
        return False
    return member.runtime == DOCKER or is_docker_client(member.stat.name, member.argv, starter.pid)


def spot_runtime(member: Member) -> None:
    """Notes whether it is a container runtime's own process. A zombie has no arguments, and keeps what it had."""
    if member.role in (JOB, ORPHAN) and member.stat.state != "Z":
        member.runtime = runtime_of(member.stat.name, member.argv)


def _is_daemon(member: Member, parent: Member) -> bool:
    if parent.role == MASTER:
        return member.stat.name.startswith("condor_")
    return member.stat.name == "condor_procd" and member.uid == parent.uid


def _is_scheduler_job(member: Member, schedd: Member) -> bool:
    named = member.stat.name.startswith(("condor_dagman", "condor_scheduni"))
    return named or (member.uid != schedd.uid and not is_site_account(member.uid))


def spot_replaced_hooks(daemon: Member, children: List[Member], hooks: List[Hook]) -> None:
    """Finds hooks that lost their names by `exec`: those nameless children that exceed the number that may stay."""
    own = [hook for hook in hooks if hook.daemon == daemon.daemon]
    passing = [hook for hook in own if not hook.stays]
    if not passing:
        return
    present: Dict[str, bool] = {child.hook.setting: True for child in children if child.hook}
    may_stay = sum(hook.stays and hook.setting not in present for hook in own)
    nameless = [c for c in children if c.role == HELPER and not c.hook and not c.stat.name.startswith("condor_")]
    for child in sorted(nameless, key=lambda child: child.stat.birth)[may_stay:]:
        child.role = HOOK
        child.hook = passing[0] if len(passing) == 1 else None
