"""Saves a sandbox to a private folder: all of it, or nothing."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import time
from typing import Callable, Dict, Generator, NamedTuple, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..base.state import state_folder
from ..context import Json
from .copying import CHUNK, FOLDER_FLAGS, SandboxCopy
from .walking import FILE, AsOwner, TooLarge, Walk

MANIFEST_VERSION = 2  # in 1, `owner` was the account that the job ran as
MANIFEST = "manifest.json"
PARTIAL = ".partial"
WHOLE_SANDBOX, DELETED_MEANWHILE = ".", "the sandbox was deleted meanwhile, so files may be missing"
# The daemons' logs and the job queue may share the disk, and die without room.
MOST_RESERVED = 256 << 20
SMALLEST_FILE = 4096
ANOTHER_PLACE = "Name another place with --rescue DIR."


def rescue_dir_path(wanted: Optional[str], execute_folders: Sequence[str]) -> str:
    """The folder that rescues go to, with links resolved."""
    path = os.path.expanduser(wanted or os.path.join(state_folder(), "rescue"))
    path = os.path.realpath(os.path.join(os.path.expanduser("~"), path))  # as in scp, a relative path starts at home
    for execute in map(os.path.realpath, execute_folders):
        if os.path.commonpath([path, execute]) == execute:
            raise Refusal("{} is inside {}, which HTCondor empties".format(path, execute), ANOTHER_PLACE)
    return path


def is_private(status: os.stat_result) -> bool:
    """True if the folder is ours, and nobody else has any right to it."""
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def _room(disk: os.statvfs_result) -> int:
    return max(0, disk.f_bavail * disk.f_frsize - min(MOST_RESERVED, disk.f_blocks * disk.f_frsize // 50))


def room_in(rescue_dir: str) -> int:
    """The bytes that a rescue may use. Creates nothing."""
    nearest = rescue_dir
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest):
        raise Refusal("{} is not a folder".format(nearest), ANOTHER_PLACE)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise Refusal("{} cannot be written to".format(nearest), ANOTHER_PLACE)
    return _room(os.statvfs(nearest))


def measure(top: int, as_owner: AsOwner, owner: str, deadline: float) -> Json:
    size = files = 0
    at_least = False
    linked: Set[Tuple[int, int]] = set()
    with contextlib.closing(Walk(top, as_owner, owner, reading=False).entries()) as entries:
        for entry in entries:
            status = entry.status
            if entry.kind == FILE and status is not None:
                files += 1
                if (status.st_dev, status.st_ino) not in linked:
                    size += min(status.st_size, status.st_blocks * 512)
                if status.st_nlink > 1:
                    linked.add((status.st_dev, status.st_ino))
            if time.monotonic() > deadline:
                at_least = True
                break
    return {"size": size, "files": files, "at_least": at_least}


class RescueSource(NamedTuple):
    """What a rescue is made from."""

    top: int  # the open sandbox
    as_owner: AsOwner
    facts: Json  # for the manifest: job, slot, owner, ...
    tails: Optional[Dict[str, bytes]] = None  # the streamed output that its starter still holds
    job_began: Optional[float] = None  # what has not changed since then is not the job's work


def save(source: RescueSource, rescue_dir: str, advance: Callable[[int], None]) -> Json:
    """Copies a sandbox to a new folder in `rescue_dir`, and describes the copy.

    `advance` hears of the bytes copied, and may raise to cancel. After a failure nothing is left behind.
    """
    try:
        os.makedirs(rescue_dir, 0o700, exist_ok=True)
        with opened_folder(rescue_dir) as parent:
            clear_partials(parent)
            return _save_in(parent, rescue_dir, source, advance)
    except (OSError, TooLarge) as error:
        why = getattr(error, "strerror", None) or error
        raise Refusal("The rescue to {} failed: {}".format(rescue_dir, why), ANOTHER_PLACE) from None


@contextlib.contextmanager
def opened_folder(path: str, parent: Optional[int] = None) -> Generator[int, None, None]:
    fd = os.open(path, FOLDER_FLAGS, dir_fd=parent)
    try:
        yield fd
    finally:
        os.close(fd)


def clear_partials(parent: int) -> None:
    """Removes what a probe that died during a rescue has left. One that is being written is locked."""
    for name in os.listdir(parent):
        if not name.startswith("job-") or not name.endswith(PARTIAL):
            continue
        with contextlib.suppress(OSError), opened_folder(name, parent) as folder:
            status = os.fstat(folder)
            is_about_to_be_locked = not os.listdir(folder) and time.time() - status.st_mtime < 60
            if status.st_uid == os.geteuid() and not is_about_to_be_locked:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(status, os.lstat(name, dir_fd=parent)):  # if not, it has just become a rescue
                    remove_files(folder)
                    os.rmdir(name, dir_fd=parent)


def _save_in(parent: int, rescue_dir: str, source: RescueSource, advance: Callable[[int], None]) -> Json:
    name = _claim_name(parent, str(source.facts.get("job") or "unknown"))
    partial = name + PARTIAL
    with opened_folder(partial, parent) as folder:
        with contextlib.suppress(OSError):  # where folders cannot be locked, none is cleared away either
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The rescue_dir may be a place like /tmp, where others can put a folder of theirs in place of ours.
        status = os.fstat(folder)
        if not is_private(status) or os.listdir(folder):
            raise Refusal("A folder made in {} is not private".format(rescue_dir), ANOTHER_PLACE)
        try:
            manifest = _fill(folder, source, advance)
            os.rename(partial, name, src_dir_fd=parent, dst_dir_fd=parent)
        except BaseException:
            remove_files(folder)
            with contextlib.suppress(OSError):
                os.rmdir(partial, dir_fd=parent)
            raise
    os.fsync(parent)
    return dict(manifest, path=os.path.join(rescue_dir, name, "files"))


def _claim_name(parent: int, job: str) -> str:
    """Makes NAME.partial, for a NAME that is free."""
    stem = "job-{}-{}".format(re.sub(r"[^0-9a-z.]", "_", job)[:40], time.strftime("%Y%m%dT%H%M%S"))
    for name in [stem] + ["{}-{}".format(stem, os.urandom(4).hex()) for _ in range(3)]:
        if not os.path.lexists("/proc/self/fd/{}/{}".format(parent, name)):
            with contextlib.suppress(FileExistsError):
                os.mkdir(name + PARTIAL, 0o700, dir_fd=parent)
                return name
    raise Refusal("No name is free for the rescue's folder", ANOTHER_PLACE)


def _fill(folder: int, source: RescueSource, advance: Callable[[int], None]) -> Json:
    """Copies the sandbox into the folder, and writes and returns its manifest."""
    top, facts = source.top, source.facts
    allowed = 0  # bytes that may be written before the disk is asked again

    def checked(count: int) -> None:
        nonlocal allowed
        advance(count)
        if count > allowed:
            room = _room(os.fstatvfs(folder))
            if count > room:
                raise TooLarge("the disk is full")
            allowed = min(room, CHUNK)
        if count:
            allowed -= max(count, SMALLEST_FILE)

    account = str(facts.get("account") or facts.get("owner"))
    os.mkdir("files", 0o700, dir_fd=folder)
    with opened_folder("files", folder) as files:
        copy = SandboxCopy(files, checked, account)
        streams: Dict[str, str] = {}
        for stream, tail in (source.tails or {}).items():
            name = f"unsent-{stream}-{os.urandom(4).hex()}"
            copy.add(name, tail)
            streams[name] = stream
        with contextlib.closing(Walk(top, source.as_owner, account).entries()) as entries:
            copy.take(entries, os.fstat(top))
    # What was copied of a sandbox that is being deleted is all that is left of it, so it is kept.
    if os.fstat(top).st_nlink == 0:
        copy.left_out.insert(0, (WHOLE_SANDBOX, DELETED_MEANWHILE))
    manifest = dict(
        facts,
        version=MANIFEST_VERSION,
        time=time.time(),
        files=copy.files,
        size=copy.size,
        owners_kept=copy.owners_kept,
        changing=copy.changing,
        left_out=copy.left_out,
        suspected=copy.suspected,
        streams=streams,
    )
    if source.job_began is not None:
        manifest["untouched"] = sorted(name for name, when in copy.last_changes.items() if when < source.job_began)
    with open(os.open(MANIFEST, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "w") as out:
        json.dump(manifest, out, indent=1, sort_keys=True)
        out.flush()
        os.fsync(out.fileno())
    os.fsync(folder)
    return manifest


def remove_files(folder: int) -> None:
    """Deletes a rescue's files, and then its manifest if all of them are gone."""
    top = "/proc/self/fd/{}/".format(folder)
    for below, names, _ in os.walk(top):
        for path in (os.path.join(below, name) for name in names):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(top + "files", ignore_errors=True)
    if not os.path.lexists(top + "files"):
        with contextlib.suppress(OSError):
            os.unlink(MANIFEST, dir_fd=folder)
