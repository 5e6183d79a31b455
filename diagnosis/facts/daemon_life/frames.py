"""The functions on top of a crash's stack, from a Unix stack dump or a Windows core report."""

import re

_UNIX = re.compile(r"\((\w+)\+0x[0-9a-f]+\)")
_WINDOWS = re.compile(r"(?<!\S)[0-9A-F]{8,16} +[0-9A-F]{8,16} +([A-Za-z_][\w:~<>]*)(?:\+[0-9A-F]| \()")
_LENGTH = re.compile(r"\d{1,3}")
# The signal handler, and the C library's way into it.
_PLUMBING = re.compile(
    r"dprintf_dump_stack|sig_coredump|sig_backtrace|^_*(?:gsignal|raise|abort|pthread_kill)$|^_start$"
)


def top_frames(text: str, most: int = 3) -> list[str]:
    names = [_demangle(name) for name in _UNIX.findall(text)] or _WINDOWS.findall(text)
    return [name for name in names if not _PLUMBING.search(name)][:most]


def _demangle(symbol: str) -> str:
    """The qualified name in a C++ symbol, without its arguments."""
    prefix = re.match(r"_ZL?(N[KV]?)?", symbol)
    if prefix is None:
        return symbol
    parts: list[str] = []
    at = prefix.end()
    while (length := _LENGTH.match(symbol, at)) and (prefix[1] or not parts):
        at = length.end() + int(length[0])
        parts.append(symbol[length.end() : at])
    return "::".join(parts) or symbol
