"""What is asked of the collector and the schedd, and the reading of their answers.

Rows are positional, and recordings hold them: add columns at the end of a list only.
"""

import json
import re
from typing import Any, Iterable, List, Sequence

Row = List[Any]

SLOT_COLUMNS = [
    "Name",
    "Machine",
    "SlotType",
    "State",
    "Activity",
    "EnteredCurrentActivity",
    "LastHeardFrom",
    "JobId",
    "RemoteUser",
    "ClientMachine",
    "Cpus",
    "Memory",
    "GPUs",
    "CpusUsage",
    "LoadAvg",
    "MemoryUsage",
    "GPUsAverageUsage",
    "SlotBrokenReason",
]
# The same for all slots of a startd, so the bulk of a first load goes without them.
STARTD_COLUMNS = [
    "DaemonStartTime",
    "MyCurrentTime",
    "UPDATE_INTERVAL",
    "UpdateSequenceNumber",
    "ClassAdLifetime",
    "RecentDaemonCoreDutyCycle",
    "TotalLoadAvg",
    "CondorVersion",
    "Offline",
    "Draining",
    "CondortopFindings",
    "TotalSlots",
    "BrokenSlotCpus",
    "BrokenSlotMemory",
    "BrokenSlotGPUs",
    "BrokenSlotDisk",
]
DAEMON_COLUMNS = [
    "MyType",
    "Name",
    "Machine",
    "LastHeardFrom",
    "MyCurrentTime",
    "DaemonStartTime",
    "RecentDaemonCoreDutyCycle",
    "STARTD_StartTime",
    "CondortopFindings",
    'ifThenElse(isList(BrokenReasons), join("; ", BrokenReasons), undefined)',
    "TotalJobAds",
]
JOB_COLUMNS = [
    "ClusterId",
    "ProcId",
    "JobStatus",
    "Owner",
    "EnteredCurrentStatus",
    "JobUniverse",
    "Cmd",
    "RequestCpus",
    "RequestMemory",
    "MemoryUsage",
    "NumJobStarts",
    "RemoteHost",
    "LastRemoteHost",
    "PublicClaimId",  # sent on as its startd's birthday alone
    "TransferringInput",
    "TransferringOutput",
    "TransferQueued",
    "HoldReasonCode",
    "HoldReason",
]
LONGEST_TEXT = 2000

_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_NAMED = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}


def projection(columns: Sequence[str]) -> List[str]:
    """Tabs between ClassAd literals, which escape their own tabs and newlines. Unlike -json it evaluates."""
    return ["-af:tV", *columns]


def lines_of(output: str, width: int) -> List[str]:
    """Lines of another width are the tool's own remarks."""
    return [line for line in output.replace("\r\n", "\n").split("\n") if line.count("\t") == width - 1 and line]


def read_rows(output: str, width: int) -> List[Row]:
    """Undefined, error, lists and nested ads all read as None."""
    lines = lines_of(output, width)
    rows: List[Row] = []
    for start in range(0, len(lines), 500):
        rows += _read_batch(lines[start : start + 500], width)
    return rows


def _read_batch(lines: List[str], width: int) -> List[Row]:
    """Most literals are JSON too, which is read twenty times as fast."""
    if max(map(len, lines)) <= LONGEST_TEXT:
        text = "],[".join(lines).replace("\tundefined", "\tnull").replace("\t", ",")
        try:
            rows: List[Row] = json.loads("[[" + text + "]]")
        except (ValueError, RecursionError):
            pass
        else:
            if len(rows) == len(lines) and all(len(row) == width for row in rows):
                return rows
    return [[literal(field) for field in line.split("\t")] for line in lines]


def literal(field: str) -> Any:
    if len(field) > 1 and field[0] == field[-1] == '"':
        text = field[1:-1][:LONGEST_TEXT]
        if "\\" not in text:
            return text
        return _ESCAPE.sub(lambda match: _unescape(match.group(1)), text.encode("utf-8", "replace")).decode(
            "utf-8", "replace"
        )
    if field in ("true", "false"):
        return field == "true"
    if field[:1] and field[0] in "-0123456789":
        for number in (int, float):
            try:
                return number(field[:40])
            except ValueError:
                continue
    return None


def _unescape(code: bytes) -> bytes:
    return bytes([int(code, 8)]) if code[:1] in b"01234567" else _NAMED.get(code, code)


def quote(text: str) -> str:
    """As a ClassAd string literal."""
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % ord(match.group()), text.encode("utf-8", "replace"))
    return '"%s"' % escaped.decode()


def on_machines(names: Iterable[str]) -> str:
    return "member(Machine, {%s}) =?= true" % ", ".join(map(quote, sorted(names)))
