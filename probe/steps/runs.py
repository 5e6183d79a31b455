"""A starter's job: whether it has ended, how, and where its sandbox is."""

import contextlib
import os
import re
import signal
import stat
import time
from typing import TYPE_CHECKING, Dict, Generator, List, NamedTuple, Optional

from ..base.owner import Account, account_of
from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..context import Context
from ..processes import procfs
from ..processes.family import JOB, ORPHAN, STARTER, Member
from ..processes.starter_logs import WINDOW
from ..rescue import save as rescue
from ..rescue.as_owner import reading_as
from ..rescue.walking import AsOwner, TooLarge
from .target import descendants, state_of

if TYPE_CHECKING:
    from ...sources.remote.steps import SurveyedJob


class Sandbox(NamedTuple):
    fd: int
    path: str
    owner: Account
    as_owner: AsOwner


class StarterJob:
    def __init__(self, context: Context, family: Dict[int, Member], starter: Member) -> None:
        self._context = context
        self.starter = starter
        self.key = starter.pid, starter.stat.birth
        self.dead = starter.stat.state == "Z"
        self.processes = [m for m in list(family.values()) if m.starter == starter.pid and m.role in (JOB, ORPHAN)]
        children = [each for each in self.processes if each.stat.ppid == starter.pid]
        first = [each for each in self.processes if each.pid == starter.job_pid] or children
        self.zombie = next((each for each in first if each.stat.state == "Z"), None)
        # None: the job has yet to start, or StarterLog cannot be read.
        self.ended: Optional[bool] = self.zombie is not None if first else True if starter.job_pid else None

    @property
    def installation(self) -> Installation:
        return self._context.installation(self.starter.master)

    @property
    def is_over(self) -> bool:
        """The starter has delivered, cleaned up and exited, and only waits to be reaped."""
        return self.dead and not self.processes and not any(map(os.path.lexists, self._places()))

    @property
    def submit_host(self) -> Optional[str]:
        last = self.starter.argv[-1] if len(self.starter.argv) > 2 else ""
        return last if re.match(r"\w[\w.-]*$", last) and self.starter.argv[-2] != "-a" else None

    def ending(self) -> str:
        if not self.ended:
            return "was still running" if self.ended is False else "had no process"
        status = self.zombie.stat.exit_status if self.zombie else self._logged_status()
        if status is None:
            return "ended, with an unknown exit status"
        if not os.WIFSIGNALED(status):
            return f"exited with status {os.WEXITSTATUS(status)}"
        names = {int(each): f" ({each.name})" for each in signal.Signals}
        return f"died of signal {os.WTERMSIG(status)}{names.get(os.WTERMSIG(status), '')}"

    def _logged_status(self) -> Optional[int]:
        logged = self._context.scanner.masters.of(self.starter.master).starter_logs.by_starter.get(self.starter.pid)
        try:
            text = self.installation.read_end(logged.log, WINDOW) if logged else b""
        except (OSError, Refusal):
            return None
        found = re.findall(rb"Process exited, pid=%d, (status|signal)=(\d+)" % (self.starter.job_pid or 0), text)
        return int(found[-1][1]) << (8 if found[-1][0] == b"status" else 0) if found else None

    def _places(self) -> List[str]:
        """By the starter's pid, never by anything that the job could write."""
        name, installation = f"dir_{self.starter.pid}", self.installation
        folders = [*installation.execute_folders(), installation.settings.get("LOCAL_UNIV_EXECUTE")]
        places = [os.path.join(folder, name) for folder in folders if folder]
        # With LVM scratch space, the files are mounted only in the starter's own namespace.
        theirs, ours = procfs.link(f"/proc/{self.starter.pid}/ns/mnt"), procfs.link("/proc/self/ns/mnt")
        inside = [f"/proc/{self.starter.pid}/root{place}" for place in places] if theirs not in (None, ours) else []
        return inside + places

    @contextlib.contextmanager
    def sandbox(self) -> Generator[Optional[Sandbox], None, None]:
        """None if there is none; OSError if there is one that cannot be opened."""
        with contextlib.ExitStack() as opened:
            for place in self._places():
                try:
                    handle = _hold(opened, place)
                except FileNotFoundError:
                    continue
                if _is_nested(handle):
                    handle, place = _hold(opened, "scratch", handle), place + "/scratch"
                owner = self.installation.reader or account_of(os.fstat(handle).st_uid)
                as_owner = reading_as(owner)
                with as_owner():
                    fd = os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_DIRECTORY)
                opened.callback(os.close, fd)
                yield Sandbox(fd, place, owner, as_owner)
                return
            yield None

    def survey(self, deadline: float) -> "SurveyedJob":
        facts: "SurveyedJob" = {
            "pid": self.starter.pid,
            "slot": self.starter.slot,
            "job": self.starter.job,
            "owner": next((each.user for each in self.processes), None),
            "submit_host": self.submit_host,
            "run_time": time.time() - self.starter.started,
            "dead": self.dead,
            "state": "unknown" if self.ended is None else "ended" if self.ended else "running",
            "unreaped": self.zombie is not None and state_of(self.zombie) == "Z",
            "has_sandbox": True,
            "amount": None,
            "sandbox_trouble": None,
        }
        try:
            with self.sandbox() as sandbox:
                facts["has_sandbox"] = sandbox is not None
                if sandbox:
                    facts["owner"] = facts["owner"] or sandbox.owner.name
                    amount = rescue.measure(sandbox.fd, sandbox.as_owner, sandbox.owner.name, deadline)
                    facts["amount"] = {"size": amount["size"], "files": amount["files"], "at_least": amount["at_least"]}
        except TooLarge as error:
            facts["sandbox_trouble"] = {"why": str(error), "cure": ""}
        except OSError as error:
            facts["sandbox_trouble"] = {"why": str(error.strerror), "cure": "It takes root (--sudo) or its owner."}
        except Refusal as error:
            facts["sandbox_trouble"] = {"why": error.why, "cure": error.cure}
        return facts


def _hold(opened: contextlib.ExitStack, path: str, folder: Optional[int] = None) -> int:
    handle = os.open(path, os.O_PATH | os.O_NOFOLLOW | os.O_DIRECTORY, dir_fd=folder)
    opened.callback(os.close, handle)
    return handle


def _is_nested(top: int) -> bool:
    """From 24.12 the job's files may be in `scratch`, beside an `htcondor` that no job could have made."""
    try:
        scratch, own = (os.stat(name, dir_fd=top, follow_symlinks=False) for name in ("scratch", "htcondor"))
    except OSError:
        return False
    return stat.S_ISDIR(scratch.st_mode) and own.st_uid == os.fstat(top).st_uid != scratch.st_uid


def runs_under(context: Context, top: Member) -> List[StarterJob]:
    """Those that end with `top`. A glidein's own starters are inside a job, and go with its sandbox."""
    family = context.family()
    members = [top] if top.role == STARTER else descendants(family, top)
    runs = [StarterJob(context, family, each) for each in members if each.role == STARTER and each.master == top.master]
    return [run for run in runs if not run.is_over]
