"""A row of `ps` or `top`, as people paste them: often without the heading."""

import re
from typing import NamedTuple

_USER = r"(?P<user>[\w.@+-]{1,32})"
_SIZE = r"[\d.,]+[kmgtKMGT]?"
_STATE = r"(?P<state>[RSDZTtI])[<NLsl+]{0,5}"
_CPU = r"(?P<cpu>\d{1,4}(?:[.,]\d+)?)"
_USED = r"(?P<used>(?:\d+-)?\d+[:,]\d\d(?:[:.]\d\d)?)"
_TTY = r"(?:\?\??|pts/\d+|tty\w+)"
_PID, _PARENT = r"(?P<pid>\d{1,8})", r"(?P<parent>\d{1,8})"
_LAYOUTS = tuple(
    re.compile(r"\s*" + r"\s+".join(columns) + r" (?P<command>.+)")
    for columns in (
        (_USER, _PID, _PARENT, _CPU, r"\S{3,8}", _TTY, _USED),  # ps -ef
        (_USER, _PID, _CPU, r"[\d.]+", r"\d+", r"\d+", _TTY, _STATE, r"\S{3,8}", _USED),  # ps aux
        (r"\d", _STATE, _USER, _PID, _PARENT, _CPU, r"(?:\S+\s+){4,6}" + _TTY, _USED),  # ps -l, ps -elf
        (_PID, _TTY + rf"(?:\s+{_STATE})?", _USED),  # ps, ps ax
        (_PID, _USER, r"\w+", r"-?\d+", _SIZE, _SIZE, _SIZE, _STATE, _CPU, r"[\d.,]+", _USED),  # top, htop
    )
)
# What else a paste shows of processes: a tree of bare names, as on Windows, and the command that asks a daemon itself.
BARE_NAME = re.compile(r"[\s|\\_`├└│─+-]*([\w.-]+\.exe)\s*$")
DIRECT_QUERY = re.compile(r"\bcondor_status\b.{0,80} -direct\b")
_NAME = re.compile(r"[\s|\\_`├└│─-]*\[?(?:\S*/)?([^\s\]]*)")


class ProcessRow(NamedTuple):
    pid: int
    parent: int | None
    name: str
    user: str  # empty where the layout has none
    state: str  # empty where the layout has none
    cpu: float  # percent; 0 where the layout has none
    used: str  # its processor time, as written
    depth: int  # how far a tree indents it

    @property
    def is_zombie(self) -> bool:
        return self.state == "Z"


def read_row(line: str) -> ProcessRow | None:
    for layout in _LAYOUTS:
        found = layout.match(line[:400])
        if found is None:
            continue
        named = _NAME.match(found["command"])
        if named is None:
            continue
        fields = found.groupdict("")
        if "<defunct>" in line:
            fields["state"] = "Z"
        return ProcessRow(
            pid=int(fields["pid"]),
            parent=int(fields["parent"]) if "parent" in fields else None,
            name=named[1],
            user=fields.get("user", ""),
            state=fields.get("state", ""),
            cpu=float(fields.get("cpu", "0").replace(",", ".")),
            used=fields["used"],
            depth=found["command"].find("\\_") + 1,
        )
    return None
