"""Looks into a job's sandbox as its owner. The job controls all of it, so nothing is followed or read unbounded."""

import contextlib
import functools
import os
import stat
from typing import TYPE_CHECKING, Callable, ContextManager, Dict, Generator, List, Optional, Sequence, Tuple, TypeVar

from ..base.owner import UserAccount, open_regular, run_as
from ..base.refusal import Refusal
from ..condor.ads import Ad, WholeAd, read_values, read_whole_ad
from ..condor.query import chunks
from ..context import Context, Request
from ..processes.family import STARTER
from .credentials import is_credential
from .sandbox_place import SandboxPlace, held_sandbox

if TYPE_CHECKING:
    from ...sources.remote.details import FilePiece, SandboxArgs, SandboxEntry, SandboxFileArgs, SandboxListing

T = TypeVar("T")

MAX_FILES, MAX_DEPTH = 2000, 6
MAX_READ = 128 << 10
SANDBOXES_AT_ONCE = 100  # each holds a descriptor or two open
STREAMS = {"_condor_stdout": 1, "_condor_stderr": 2}
_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)


def _held(context: Context, starter: int) -> ContextManager[SandboxPlace]:
    member = context.scanner.members.get(starter)
    if member is None or member.role != STARTER:
        raise Refusal(f"starter {starter} has no sandbox", "It is deleted when the job ends.")
    return held_sandbox(context, member)


@contextlib.contextmanager
def _folder(root: int, parts: List[str]) -> Generator[int, None, None]:
    folder = os.open(".", _FOLDER, dir_fd=root)
    try:
        for part in parts:
            inner = os.open(part, _FOLDER, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder
    finally:
        os.close(folder)


def _as_owner(path: str, owner: UserAccount, work: Callable[[], T]) -> T:
    try:
        return run_as(owner, work)
    except PermissionError as error:
        raise Refusal(f"{path} belongs to {owner.name}", "Run as root, or with --sudo, to look into it.") from error


def _read(descriptor: int, offset: Optional[int], name: str) -> "FilePiece":
    try:
        status = os.fstat(descriptor)
        if status.st_nlink > 1:
            raise Refusal(f"{name} is a hard link, which may lead out of the sandbox")
        start = max(0, status.st_size - MAX_READ)
        if isinstance(offset, int) and 0 <= offset <= status.st_size:
            start = offset
        data = os.pread(descriptor, MAX_READ, start)
    finally:
        os.close(descriptor)
    end = start + len(data)
    # It gives whole lines where there are any, so that no secret or character is cut in two.
    if start and start != offset and b"\n" in data[:-1]:
        data = data[data.index(b"\n") + 1 :]
        start = end - len(data)
    if end < status.st_size and b"\n" in data:
        data = data[: data.rindex(b"\n") + 1]
    return {"text": data.decode(errors="replace"), "offset": start, "end": start + len(data), "size": status.st_size}


def _read_inside(root: int, name: str, offset: Optional[int]) -> "FilePiece":
    parts = name.split("/")
    if any(part in ("", ".", "..") for part in parts):
        raise Refusal(f"{name} is not inside the sandbox")
    if any(is_credential(part) for part in parts):
        raise Refusal(f"{name} is a credential, and is not shown")
    with _folder(root, parts[:-1]) as folder:
        return _read(open_regular(parts[-1], follow=False, folder=folder), offset, name)


def read_ad(context: Context, starter: int, name: str) -> WholeAd:
    """Returns `.job.ad` or `.machine.ad`. They are only for showing, since the job can replace them."""
    with _held(context, starter) as (root, path, owner):
        return read_whole_ad(_as_owner(path, owner, lambda: _read_inside(root, name, 0))["text"])


def read_ads(context: Context, starters: Sequence[int], name: str, attributes: Sequence[str]) -> Dict[int, Ad]:
    """Returns some values of that ad in each sandbox that can be read. It forks once for an owner's sandboxes."""
    ads: Dict[int, Ad] = {}
    for some in chunks(list(starters), SANDBOXES_AT_ONCE):
        with contextlib.ExitStack() as held:
            by_owner: Dict[UserAccount, Dict[int, int]] = {}  # each starter's handle
            for starter in some:
                with contextlib.suppress(OSError, Refusal):
                    root, _, owner = held.enter_context(_held(context, starter))
                    by_owner.setdefault(owner, {})[starter] = root
            for owner, roots in by_owner.items():
                with contextlib.suppress(OSError, Refusal):
                    ads.update(run_as(owner, functools.partial(_read_each, roots, name, attributes)))
    return ads


def _read_each(roots: Dict[int, int], name: str, attributes: Sequence[str]) -> List[Tuple[int, Ad]]:
    ads: List[Tuple[int, Ad]] = []
    for starter, root in roots.items():
        with contextlib.suppress(OSError, Refusal):
            ads.append((starter, read_values(_read_inside(root, name, 0)["text"], attributes)))
    return ads


def _list(root: int) -> List["SandboxEntry"]:
    files: List[SandboxEntry] = []
    waiting: List[List[str]] = [[]]
    while waiting and len(files) < MAX_FILES:
        parts = waiting.pop(0)
        ignored = [OSError] if parts else []  # only a failure to read the top folder is an error
        with contextlib.suppress(*ignored), _folder(root, parts) as folder:
            for name in sorted(os.listdir(folder))[: MAX_FILES - len(files)]:
                with contextlib.suppress(FileNotFoundError):
                    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                    mode, target = stat.filemode(status.st_mode), None
                    if mode[0] == "l":
                        target = os.readlink(name, dir_fd=folder)
                    elif mode[0] == "d" and len(parts) < MAX_DEPTH and not is_credential(name):
                        waiting.append([*parts, name])
                    path, size, modified = "/".join([*parts, name]), status.st_size, status.st_mtime
                    files.append({"name": path, "mode": mode, "size": size, "modified": modified, "target": target})
    return sorted(files, key=lambda file: file["name"])


def list_files(context: Context, request: "Request[SandboxArgs]") -> "SandboxListing":
    with _held(context, request.args["starter"]) as (root, path, owner):
        files = _as_owner(path, owner, lambda: _list(root))
    return {"path": path, "owner": owner.name, "files": files, "truncated": len(files) >= MAX_FILES}


def read_file(context: Context, request: "Request[SandboxFileArgs]") -> "FilePiece":
    starter, name, offset = request.args["starter"], request.args["name"], request.args["offset"]
    with _held(context, starter) as (root, path, owner):
        try:
            return _as_owner(path, owner, lambda: _read_inside(root, name, offset))
        except FileNotFoundError as error:
            if name not in STREAMS:
                raise Refusal(f"{name} is no longer in the sandbox") from error
    job_pid = getattr(context.scanner.members.get(starter), "job_pid", None)
    try:
        target = os.readlink(f"/proc/{job_pid}/fd/{STREAMS[name]}")
    except OSError as error:
        raise Refusal("the job is not writing this stream now") from error
    if not os.path.isabs(target) or target == os.devnull:
        raise Refusal("the job keeps no file of this stream", "Its submit file names none, or streams it.")
    return _as_owner(target, owner, lambda: _read(open_regular(target, follow=False), offset, target))


CALLS = {"list": list_files, "read": read_file}
