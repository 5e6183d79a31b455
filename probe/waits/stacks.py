"""A few samples of a process's stack, from eu-stack or gdb. The process pauses for each, and is never left stopped."""

import contextlib
import os
import re
import shutil
import signal
import threading
import time
from typing import List, NamedTuple, Optional, Tuple

from ..base.background import BackgroundTask
from ..base.owner import UserAccount, account_of
from ..base.refusal import Refusal
from ..condor import tools
from ..condor.installations import is_site_account
from ..processes.procfs import numbers, parse_stat, read, read_whole
from .mounts import mount_of, mounts_of
from .tasks import tasks_of

SAMPLES = 3
PAUSE = 0.3  # seconds between samples
DEADLINE = 10.0  # seconds for all the samples
MOST_FRAMES = 48
MOST_TEXT = 64 << 10  # characters of one sample
_FILES_PATIENCE = 2.0
_BLOCKED = "It is blocked in the kernel, where no debugger can reach it."
_PATH = "/usr/local/bin:/usr/bin:/bin"

_sampling = threading.Lock()  # a process can have only one tracer


class Samples(NamedTuple):
    tool: Optional[str]
    stacks: List[str]
    problem: Optional[str] = None  # why there are none, or fewer


def sample(pid: int, birth: int) -> Samples:
    if any(task.is_blocked for task in tasks_of(pid)):
        return Samples(None, [], _BLOCKED)
    found = _tool(pid)
    if found is None:
        return Samples(None, [], "Neither eu-stack nor gdb is installed here. eu-stack is in the package elfutils.")
    name, argv = found
    stacks: List[str] = []
    with _sampling:
        ends = time.monotonic() + DEADLINE
        try:
            _check_libraries_answer(pid)
            while len(stacks) < SAMPLES and time.monotonic() < ends - 1:
                stacks.append(_take(pid, birth, name, argv, ends - time.monotonic()))
                if len(stacks) < SAMPLES:
                    time.sleep(PAUSE)
        except Refusal as refusal:
            return Samples(name, stacks, f"{refusal.why} {refusal.cure}".strip())
    return Samples(name, stacks)


def _which(program: str) -> Optional[str]:
    folders = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    return shutil.which(program, path=os.pathsep.join([*folders, _PATH]))


def _tool(pid: int) -> Optional[Tuple[str, List[str]]]:
    program = _which("eu-stack")
    if program:
        return "eu-stack", [program, "--module", "-n", str(MOST_FRAMES), "-p", str(pid)]
    program = _which("gdb")
    if program:
        # No start-up file, and no script that the process's own files bring along.
        options = ["-nx", "-batch", "-iex", "set auto-load off", "-iex", "set print frame-arguments none"]
        return "gdb", [program, *options, "-p", str(pid), "-ex", f"thread apply all backtrace {MOST_FRAMES}"]
    return None


def _check_libraries_answer(pid: int) -> None:
    """Refuses if a library lies on a dead mount. The tool would hang on it while it holds the process."""
    mounts = mounts_of(pid)
    mapped = set(re.findall(r"(?m)^\S+ ..x. \S+ \S+ \S+ +(/.*)$", os.fsdecode(read_whole(f"/proc/{pid}/maps"))))
    for mount in {mount_of(path, mounts) for path in mapped}:
        if mount and mount.may_hang:

            def ask(path: str = mount.path) -> None:
                os.statvfs(f"/proc/{pid}/root{path}")

            asking = BackgroundTask()
            asking.run(ask, _FILES_PATIENCE)
            if asking.busy:
                raise Refusal(f"Its program lies on {mount}, which does not answer, so a debugger would hang too.")


def _take(pid: int, birth: int, name: str, argv: List[str], deadline: float) -> str:
    state = _state(pid, birth)
    if state in (None, "Z"):
        raise Refusal("It has ended.")
    if any(task.is_blocked for task in tasks_of(pid)):
        raise Refusal(_BLOCKED)
    status = read(f"/proc/{pid}/status", 16384)
    tracer = sum(numbers(status, b"TracerPid"))
    if tracer:
        raise Refusal(f"Pid {tracer} is tracing it already.")
    was_to_stop = state == "T" or _has_stop_pending(pid)
    # With its own deadline, the tool lets go even if we are killed.
    limiter = _which("timeout")
    if limiter:
        argv = [limiter, "-s", "KILL", str(int(deadline) + 2), *argv]
    environment = {"PATH": _PATH, "LC_ALL": "C", "DEBUGINFOD_URLS": "", "HOME": "/nonexistent"}
    try:
        result = tools.run(argv, deadline, environment, _tool_account(status))
    finally:
        if not was_to_stop:
            _let_go(pid, birth)
    frames = [line for line in result.out.splitlines() if line.startswith(("#", "TID ", "Thread "))]
    if result.timed_out:
        raise Refusal(f"{name} had not finished in {deadline:.0f} s, and was ended.")
    if not any(line.startswith("#") for line in frames):
        cure = ""
        if "not permitted" in result.err or "ermission denied" in result.err:
            cure = "That takes root (--sudo) and, for a job, kernel.yama.ptrace_scope = 0."
        raise Refusal(f"{name} gave no stack: {result.why.rstrip('.')}.", cure)
    return "\n".join(frames)[:MOST_TEXT]


def _tool_account(status: bytes) -> Optional[UserAccount]:
    """Returns a job's owner, who made the files that the tool parses, or None for a process of HTCondor's."""
    uids = numbers(status, b"Uid")
    if not uids or is_site_account(uids[0]):
        return None
    return account_of(uids[0])


def _state(pid: int, birth: int) -> Optional[str]:
    raw = read(f"/proc/{pid}/stat", 1024)
    stat = parse_stat(pid, raw) if raw else None
    if stat is None or stat.birth != birth:
        return None
    return stat.state


def _has_stop_pending(pid: int) -> bool:
    statuses = b"".join(read(task.folder + "/status", 16384) for task in tasks_of(pid))
    masks = re.findall(rb"(?:SigPnd|ShdPnd):\s*(\w+)", statuses)
    return any(int(mask, 16) >> (signal.SIGSTOP - 1) & 1 for mask in masks)


def _let_go(pid: int, birth: int) -> None:
    """Attaching sends SIGSTOP, which stands if the tool ends early. SIGCONT undoes it, also while it is pending.

    It is sent only then, because a starter takes it as an order to continue its job.
    """
    for _ in range(2):  # a pending stop may be on its way to becoming a state
        stopped = _has_stop_pending(pid) or any(task.state in "Tt" for task in tasks_of(pid))
        if stopped and _state(pid, birth):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGCONT)
        time.sleep(0.05)
