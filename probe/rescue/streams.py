"""Streamed output that a stuck starter has not passed on. It waits in the starter's pipes, and would die with them."""

import ctypes
import fcntl
import os
from typing import Dict, List, NamedTuple, Sequence

_F_SETPIPE_SZ, _F_GETPIPE_SZ = 1031, 1032  # Python names them only from 3.10
_SPLICE_F_NONBLOCK = 2


class Unsent(NamedTuple):
    tails: Dict[str, bytes]  # by stream, or by `pipe-N` where it is not known whose pipe it is
    trouble: str = ""  # why the streams may not be whole even with these


def unsent_output(starter: int, streamed: Sequence[str]) -> Unsent:
    """Looks into the pipes of those streams. The starter can still read all of it afterwards.

    It makes the pipe of stdout before that of stderr, so their descriptors are in that order too.
    """
    if not streamed:
        return Unsent({})
    try:
        contents = [_peek(path) for path in _incoming_pipes(starter)]
    except OSError as error:
        return Unsent({}, f"its starter's pipes could not be read ({error.strerror})")
    if len(contents) == len(streamed):
        return Unsent({stream: tail for stream, tail in zip(streamed, contents) if tail})
    # A starter closes a pipe once it has passed all of it on.
    tails = {f"pipe-{number}": tail for number, tail in enumerate(contents, 1) if tail}
    if not tails:
        return Unsent({})
    return Unsent(tails, "it is not known which stream its starter's pipe belongs to")


def _incoming_pipes(starter: int) -> List[str]:
    """The pipes that the starter only reads. It holds both ends of those that it uses for itself."""
    folder = f"/proc/{starter}/fd"
    reading: Dict[str, str] = {}
    writing: List[str] = []
    for fd in sorted(os.listdir(folder), key=int):
        path = f"{folder}/{fd}"
        try:
            pipe, mode = os.readlink(path), os.lstat(path).st_mode
        except FileNotFoundError:
            continue
        if not pipe.startswith("pipe:"):
            continue
        if mode & 0o200:
            writing.append(pipe)
        else:
            reading[pipe] = path
    return [path for pipe, path in reading.items() if pipe not in writing]


def _peek(path: str) -> bytes:
    """Returns what a pipe holds, and leaves it there, by tee()."""
    theirs = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    reader, writer = os.pipe()
    try:
        capacity = fcntl.fcntl(theirs, _F_GETPIPE_SZ)
        fcntl.fcntl(writer, _F_SETPIPE_SZ, capacity)
        libc = ctypes.CDLL(None, use_errno=True)
        count = libc.tee(theirs, writer, ctypes.c_size_t(capacity), _SPLICE_F_NONBLOCK)
        if count < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return os.read(reader, count)
    except BlockingIOError:  # it is empty, and the job still holds its other end
        return b""
    finally:
        for fd in (theirs, reader, writer):
            os.close(fd)
