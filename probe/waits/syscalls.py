"""The system calls in which a process can wait, and what their arguments mean."""

import functools
import os
from typing import List, NamedTuple, Optional, Tuple, Union

from ..processes.procfs import read

# What the arguments hold.
DESCRIPTOR = "the first is a descriptor"
PATH = "the first is a path"
PATH_AT = "the second is a path, below the folder that the first has open"
LOCK = "the first is the descriptor of a file to lock"
POLL = "an array of descriptors, and its length"
EVENTS = "sets of descriptors: an event loop's"
CHILD = "it waits for a child"
SIGNAL = "it waits for a signal"
THREAD = "it waits for another thread"
SLEEP = "it waits for the clock"

AT_FDCWD = -100

# Name, arguments, and the number on x86_64, in the generic table (aarch64, riscv64) and on ppc64.
_CALLS = (
    ("read", DESCRIPTOR, 0, 63, 3),
    ("write", DESCRIPTOR, 1, 64, 4),
    ("close", DESCRIPTOR, 3, 57, 6),
    ("fstat", DESCRIPTOR, 5, 80, 108),
    ("lseek", DESCRIPTOR, 8, 62, 19),
    ("ioctl", DESCRIPTOR, 16, 29, 54),
    ("pread64", DESCRIPTOR, 17, 67, 179),
    ("pwrite64", DESCRIPTOR, 18, 68, 180),
    ("readv", DESCRIPTOR, 19, 65, 145),
    ("writev", DESCRIPTOR, 20, 66, 146),
    ("sendfile", DESCRIPTOR, 40, 71, 186),
    ("connect", DESCRIPTOR, 42, 203, 328),
    ("accept", DESCRIPTOR, 43, 202, 330),
    ("sendto", DESCRIPTOR, 44, 206, 335),
    ("recvfrom", DESCRIPTOR, 45, 207, 337),
    ("sendmsg", DESCRIPTOR, 46, 211, 341),
    ("recvmsg", DESCRIPTOR, 47, 212, 342),
    ("fsync", DESCRIPTOR, 74, 82, 118),
    ("fdatasync", DESCRIPTOR, 75, 83, 148),
    ("ftruncate", DESCRIPTOR, 77, 46, 93),
    ("fchdir", DESCRIPTOR, 81, 50, 133),
    ("fstatfs", DESCRIPTOR, 138, 44, 100),
    ("getdents64", DESCRIPTOR, 217, 61, 202),
    ("splice", DESCRIPTOR, 275, 76, 283),
    ("accept4", DESCRIPTOR, 288, 242, 344),
    ("copy_file_range", DESCRIPTOR, 326, 285, 379),
    ("fcntl", LOCK, 72, 25, 55),
    ("flock", LOCK, 73, 32, 143),
    ("open", PATH, 2, None, 5),
    ("stat", PATH, 4, None, 106),
    ("lstat", PATH, 6, None, 107),
    ("access", PATH, 21, None, 33),
    ("execve", PATH, 59, 221, 11),
    ("truncate", PATH, 76, 45, 92),
    ("chdir", PATH, 80, 49, 12),
    ("rename", PATH, 82, None, 38),
    ("mkdir", PATH, 83, None, 39),
    ("rmdir", PATH, 84, None, 40),
    ("creat", PATH, 85, None, 8),
    ("unlink", PATH, 87, None, 10),
    ("readlink", PATH, 89, None, 85),
    ("chmod", PATH, 90, None, 15),
    ("chown", PATH, 92, None, 181),
    ("statfs", PATH, 137, 43, 99),
    ("umount2", PATH, 166, 39, 52),
    ("getxattr", PATH, 191, 8, 212),
    ("lgetxattr", PATH, 192, 9, 213),
    ("openat", PATH_AT, 257, 56, 286),
    ("mkdirat", PATH_AT, 258, 34, 287),
    ("fchownat", PATH_AT, 260, 54, 289),
    ("newfstatat", PATH_AT, 262, 79, 291),
    ("unlinkat", PATH_AT, 263, 35, 292),
    ("renameat", PATH_AT, 264, 38, 293),
    ("readlinkat", PATH_AT, 267, 78, 296),
    ("fchmodat", PATH_AT, 268, 53, 297),
    ("faccessat", PATH_AT, 269, 48, 298),
    ("utimensat", PATH_AT, 280, 88, 304),
    ("renameat2", PATH_AT, 316, 276, 357),
    ("statx", PATH_AT, 332, 291, 383),
    ("openat2", PATH_AT, 437, 437, 437),
    ("faccessat2", PATH_AT, 439, 439, 439),
    ("poll", POLL, 7, None, 167),
    ("ppoll", POLL, 271, 73, 281),
    ("select", EVENTS, 23, None, 142),
    ("pselect6", EVENTS, 270, 72, 280),
    ("epoll_wait", EVENTS, 232, None, 238),
    ("epoll_pwait", EVENTS, 281, 22, 303),
    ("wait4", CHILD, 61, 260, 114),
    ("waitid", CHILD, 247, 95, 272),
    ("vfork", CHILD, 58, None, 189),
    ("clone", CHILD, 56, 220, 120),
    ("clone3", CHILD, 435, 435, 435),
    ("pause", SIGNAL, 34, None, 29),
    ("rt_sigtimedwait", SIGNAL, 128, 137, 176),
    ("rt_sigsuspend", SIGNAL, 130, 133, 178),
    ("futex", THREAD, 202, 98, 221),
    ("nanosleep", SLEEP, 35, 101, 162),
    ("clock_nanosleep", SLEEP, 230, 115, 248),
    ("restart_syscall", SLEEP, 219, 128, 0),
)
_COLUMNS = {"x86_64": 0, "aarch64": 1, "riscv64": 1, "ppc64le": 2, "ppc64": 2}


class Syscall(NamedTuple):
    name: Union[str, int]  # its number, if the table lacks it
    takes: Optional[str]  # what its arguments hold; None if the table lacks it
    arguments: List[int]

    @property
    def descriptor(self) -> int:
        """The first argument, as the C int that it is."""
        low = self.arguments[0] & 0xFFFFFFFF
        return low - (1 << 32) if low >> 31 else low


def parse_syscall(line: bytes, machine: str) -> Optional[Syscall]:
    """Returns None for a process that runs, or that waits outside a call, as in a page fault."""
    words = line.split()
    if len(words) < 7:
        return None
    number, arguments = int(words[0]), [int(word, 16) for word in words[1:7]]
    name, takes = _named(number, machine)
    if name in ("select", "pselect6") and arguments[0] == 0:
        takes = SLEEP  # it watches no descriptor
    return Syscall(name, takes, arguments)


@functools.lru_cache(maxsize=512)
def _named(number: int, machine: str) -> Tuple[Union[str, int], Optional[str]]:
    if machine in _COLUMNS:
        for name, takes, *numbers in _CALLS:
            if numbers[_COLUMNS[machine]] == number:
                return name, takes
    return number, None


def is_event_loop(line: bytes) -> bool:
    """True for the calls in which a healthy daemon idles, and for a line that the probe may not read."""
    call = parse_syscall(line, os.uname().machine)
    return not line or (call is not None and call.takes == EVENTS)


def syscall_of(task: str) -> Optional[Syscall]:
    return parse_syscall(read(task + "/syscall"), os.uname().machine)
