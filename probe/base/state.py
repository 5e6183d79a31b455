"""What the probe keeps on a machine from one run to the next."""

import contextlib
import json
import os
import stat
import sys
import threading
import time
from typing import Any, Callable, Dict, Generator, List, Optional, Sequence, Tuple, TypeVar

from .background import BackgroundTask
from .owner import open_regular
from .refusal import Refusal

if sys.platform != "win32":
    import fcntl

T = TypeVar("T")
Entries = Dict[str, Any]

ROOTS_STATE = "/var/lib/condortop"
LARGEST = 4 << 20
LOCK_SECONDS = 2.0
DISK_SECONDS = 5.0


def state_folder() -> str:
    if os.geteuid() == 0:
        return ROOTS_STATE
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "condortop")


def usual_folders() -> List[str]:
    """Returns the state folder, and a spare one for a full disk or an account with no home."""
    if sys.platform == "win32":
        return []
    return [state_folder(), f"/tmp/condortop-{os.geteuid()}"]


class SharedFile:
    """A small JSON file that all of one user's probes on a machine read and change.

    Nothing that happens to the file is an error. A damaged one reads as empty. Where none can be written, or the file
    system hangs, the entries live in this process alone.
    """

    def __init__(self, name: str, version: int, folders: Callable[[], Sequence[str]] = usual_folders) -> None:
        self._name = name
        self._version = version
        self._folders = folders
        self._lock = threading.Lock()
        self._disk = BackgroundTask()
        self._entries: Entries = {}  # as last read or changed
        self._is_saved = True
        self._loaded: Tuple[bytes, Entries] = (b"", {})

    def read(self) -> Entries:
        with self._lock:
            if self._is_saved:
                found = self._on_disk(self._load)
                if found is not None:
                    self._entries = found
            return self._entries

    def change(self, edit: Callable[[Entries], Entries]) -> None:
        """`edit` gets the newest entries while no other probe can change them. It may be called more than once."""
        with self._lock:
            unsaved = None if self._is_saved else self._entries
            saved = self._on_disk(lambda: self._change_anywhere(edit, unsaved))
            self._is_saved = saved is not None
            self._entries = edit(self._entries) if saved is None else saved

    def _on_disk(self, work: Callable[[], Optional[T]]) -> Optional[T]:
        """Returns the work's result, or None if it is slow: a home on a dead mount must not hold up every question."""
        results: List[Optional[T]] = []
        self._disk.run(lambda: results.append(work()), DISK_SECONDS)
        return results[0] if results else None

    def _load(self) -> Entries:
        """Returns the entries of the file that was written last."""
        newest, content = -1, b""
        for folder in filter(_is_ours, self._folders()):
            path = os.path.join(folder, self._name)
            with contextlib.suppress(OSError, Refusal), open(open_regular(path, follow=False), "rb") as file:
                written = os.fstat(file.fileno()).st_mtime_ns
                if written > newest:
                    newest, content = written, file.read(LARGEST)
        if content != self._loaded[0]:
            self._loaded = content, self._parse(content)
        return self._loaded[1]

    def _parse(self, content: bytes) -> Entries:
        try:
            stored = json.loads(content.decode())
            if stored["version"] != self._version:
                return {}
            return dict(stored["entries"])
        except (ValueError, KeyError, TypeError, RecursionError):
            return {}

    def _change_anywhere(self, edit: Callable[[Entries], Entries], unsaved: Optional[Entries]) -> Optional[Entries]:
        for folder in filter(os.path.isabs, self._folders()):
            with contextlib.suppress(OSError):
                os.makedirs(folder, 0o700, exist_ok=True)
                if _is_ours(folder):
                    path = os.path.join(folder, self._name)
                    with _locked(path + ".lock"):
                        entries = edit({**self._load(), **(unsaved or {})})
                        self._write(path, entries)
                    return entries
        return None

    def _write(self, path: str, entries: Entries) -> None:
        with open(os.open(path + ".new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "w") as file:
            json.dump({"version": self._version, "entries": entries}, file, sort_keys=True)
        os.replace(path + ".new", path)


def _is_ours(folder: str) -> bool:
    """True if only this user can put files there. Anyone could have made a folder or link of that name in /tmp."""
    try:
        name, status = os.lstat(folder), os.stat(folder)
    except OSError:
        return False
    return name.st_uid == status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWOTH


@contextlib.contextmanager
def _locked(path: str) -> Generator[None, None, None]:
    """Gives up after a while, since the holder may have been stopped with Ctrl-Z."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        give_up = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.01)
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough while a forked child has the descriptor
    finally:
        os.close(descriptor)
