"""Reads the master's words for how a daemon ended, and for which program it runs."""

import re
from functools import lru_cache
from typing import NamedTuple

_STATUS = re.compile(r"exited with status (-?\d{1,10})")
_SIGNAL = re.compile(r"signal (\d{1,3})\b")
_PROGRAM = re.compile(r"condor_(\w+?)(?:\.exe|\.V6|\b)")


class DaemonExit(NamedTuple):
    words: str  # `exited with status 4`, `died due to signal 11 (Segmentation fault)`
    status: int | None
    signal: int | None
    was_hung: bool  # the master killed it for not responding


def read_exit(how: str) -> DaemonExit:
    words = " ".join(how.split()).rstrip(".")
    return DaemonExit(words, _number(_STATUS, words), _number(_SIGNAL, words), "no longer responding" in words)


@lru_cache(maxsize=64)
def daemon_named(program: str) -> str:
    """Returns STARTD for `/usr/sbin/condor_startd`."""
    name = re.split(r"[/\\]", program.strip())[-1]
    if found := _PROGRAM.match(name):
        name = found[1]
    return name.upper()


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    if found := pattern.search(text):
        return int(found[1])
    return None
