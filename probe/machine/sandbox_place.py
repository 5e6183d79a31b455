"""Finds a starter's sandbox: by the starter and the configuration, never by anything that the job could write."""

import contextlib
import os
import re
import stat
from typing import Generator, Iterator, List, NamedTuple, Optional, Set

from ..base.owner import NOBODY_GID, UserAccount, account_of
from ..base.refusal import Refusal
from ..context import Context
from ..processes.family import Member

_SANDBOX = re.compile(r".*/dir_\d+(?=(/scratch)?$)")
# What a mount point holds when the files are on a volume that is mounted elsewhere.
_NOT_THE_JOBS = {"lost+found", ".update.ad", ".update.ad.tmp", "htcondor", "user"}
_HOLD = getattr(os, "O_PATH", os.O_RDONLY) | getattr(os, "O_DIRECTORY", 0)
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)


class NoSandbox(Refusal):
    pass


class SandboxPlace(NamedTuple):
    handle: int  # grants nothing: open "." below it, as the owner
    path: str  # as the starter knows it
    owner: UserAccount


class _Way(NamedTuple):
    path: str
    through: str  # what is opened to get there


@contextlib.contextmanager
def held_sandbox(context: Context, starter: Member) -> Generator[SandboxPlace, None, None]:
    """Yields the folder that the job works in. Raises NoSandbox, saying where it was sought."""
    if os.open not in os.supports_dir_fd:
        raise Refusal("sandboxes cannot be read safely on this system")
    installation = context.scanner.masters.of(starter.master).installation
    tried: Set[str] = set()
    empty: Optional[str] = None
    for way in _ways(context, starter):
        tried.add(os.path.dirname(way.path))
        with contextlib.ExitStack() as opened:
            try:
                handle = _hold(opened, way.through)
            except (FileNotFoundError, NotADirectoryError):
                continue
            path = way.path
            if _is_nested(handle):
                handle, path = _hold(opened, "scratch", handle), path + "/scratch"
            if _is_empty(handle):
                empty = path
                continue
            uid = os.fstat(handle).st_uid
            owner = account_of(uid) if uid else UserAccount("nobody", NOBODY_GID, NOBODY_GID)
            yield SandboxPlace(handle, path, installation.reader or owner)
            return
    if empty:
        raise NoSandbox(f"{empty} is empty as seen from here, as when its volume is mounted for the job alone")
    places = ", ".join(sorted(tried)) or "any EXECUTE folder"
    raise NoSandbox(f"starter {starter.pid} has no sandbox in {places}")


def sandbox_path(context: Context, starter: Member) -> Optional[str]:
    """Returns the sandbox's path without opening it, for a system on which the administrator has to copy it."""
    return next((os.path.normpath(way.path) for way in _ways(context, starter) if os.path.isdir(way.path)), None)


def _ways(context: Context, starter: Member) -> Iterator[_Way]:
    """The starter's own view comes first: with LVM, the files are mounted only in its namespace."""
    cwd = None
    if os.path.isdir("/proc/self"):
        cwd = context.scanner.reader.cwd(starter.pid)
    if cwd and _SANDBOX.match(cwd):
        yield _Way(cwd, f"/proc/{starter.pid}/cwd/.")
    paths = _configured_paths(context, starter)
    if cwd:
        yield from (_Way(path, f"/proc/{starter.pid}/root{path}") for path in paths)
    yield from (_Way(path, path) for path in paths)


def _configured_paths(context: Context, starter: Member) -> List[str]:
    reader = context.scanner.reader
    installation = context.scanner.masters.of(starter.master).installation
    # Reading the environment of a process in state D can block as it does.
    handed = reader.environment(starter.pid).get("_CONDOR_EXECUTE") if starter.stat.state != "D" else None
    folders = [handed, *installation.execute_folders(), installation.settings.get("LOCAL_UNIV_EXECUTE")]
    paths = [os.path.join(folder, f"dir_{starter.pid}") for folder in folders if folder]
    if starter.stat.state == "Z" and starter.logged:  # a dead starter has no environment
        logged = _SANDBOX.match(starter.logged.folder or "")
        if logged and logged.group().endswith(f"/dir_{starter.pid}"):
            paths.append(logged.group())
    return list(dict.fromkeys(paths))


def _hold(opened: contextlib.ExitStack, path: str, folder: Optional[int] = None) -> int:
    handle = os.open(path, _HOLD | _NO_FOLLOW, dir_fd=folder)
    opened.callback(os.close, handle)
    return handle


def _is_nested(top: int) -> bool:
    """True if the job's files are in `scratch`, as from 24.12, beside an `htcondor` that no job could have made."""
    try:
        scratch, own = (os.stat(name, dir_fd=top, follow_symlinks=False) for name in ("scratch", "htcondor"))
    except OSError:
        return False
    if not stat.S_ISDIR(scratch.st_mode) or own.st_uid != os.fstat(top).st_uid:
        return False
    # In a glidein, one account owns all of them. Only a flat sandbox has the machine's ad at its top.
    return own.st_uid != scratch.st_uid or (_has(top, "scratch/.machine.ad") and not _has(top, ".machine.ad"))


def _has(folder: int, name: str) -> bool:
    try:
        os.stat(name, dir_fd=folder, follow_symlinks=False)
    except OSError:
        return False
    return True


def _is_empty(handle: int) -> bool:
    """True if it holds nothing of a job's. A folder that may not be listed is not empty: reading it will say why."""
    try:
        with os.scandir(f"/proc/self/fd/{handle}") as listing:
            return all(each.name in _NOT_THE_JOBS for each in listing)
    except OSError:
        return False
