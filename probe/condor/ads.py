"""Reads ClassAds as HTCondor's tools and files give them, and writes values for expressions."""

import json
import re
from typing import Any, Dict, Iterable, List, Optional, Sequence, Tuple

Row = List[Any]
Ad = Dict[str, Any]  # evaluated attributes; one that is undefined is absent
WholeAd = List[Tuple[str, str]]  # each attribute with its expression, as written

BROKEN_REASONS = 'ifThenElse(isList(BrokenReasons), join("; ", BrokenReasons), undefined)'  # of a startd's own ad
LONGEST_TEXT = 2000

_ASSIGNMENT = re.compile(r"^(\w+) = (.*?)\r?$", re.MULTILINE)
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_NAMED = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}


def lines_of(output: str, width: int) -> List[str]:
    """Returns the lines with that many fields. The others are the tool's own remarks."""
    return [line for line in output.replace("\r\n", "\n").split("\n") if line.count("\t") == width - 1 and line]


def read_rows(output: str, width: int) -> List[Row]:
    """Reads `-af:tV`, which puts tabs between literals that escape their own tabs and newlines.

    Undefined, error, lists and nested ads all read as None.
    """
    lines = lines_of(output, width)
    rows: List[Row] = []
    for start in range(0, len(lines), 500):
        rows += _read_batch(lines[start : start + 500], width)
    return rows


def _read_batch(lines: List[str], width: int) -> List[Row]:
    """Most literals are JSON too, which is read twenty times as fast."""
    text = "],[".join(lines)
    if max(map(len, lines)) <= LONGEST_TEXT and "\t{" not in text and "\t[" not in text:
        text = text.replace("\tundefined", "\tnull").replace("\t", ",")
        try:
            rows: List[Row] = json.loads("[[" + text + "]]")
        except (ValueError, RecursionError):
            pass
        else:
            if len(rows) == len(lines) and all(len(row) == width for row in rows):
                return rows
    return [[literal(field) for field in line.split("\t")] for line in lines]


def as_ads(columns: Sequence[str], rows: Iterable[Row]) -> List[Ad]:
    return [{name: row[at] for at, name in enumerate(columns) if row[at] is not None} for row in rows]


def read_whole_ad(text: str) -> WholeAd:
    """Reads `-long`, a history file, `.job.ad` or `.machine.ad`."""
    return _ASSIGNMENT.findall(text)


def read_values(text: str, names: Sequence[str]) -> Ad:
    """Returns those attributes of a whole ad that are plain values, spelled as in `names`."""
    spellings = {name.lower(): name for name in names}
    found: WholeAd = re.findall(r"(?i)\n(%s) = ([^\r\n]*)" % "|".join(names), "\n" + text)
    values = {spellings.get(name.lower(), name): literal(value) for name, value in found}
    return {name: value for name, value in values.items() if value is not None}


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
    if 0 < len(field) <= 40 and field[0] in "-0123456789":
        for number in (int, float):
            try:
                return number(field)
            except ValueError:
                continue
    return None


def _unescape(code: bytes) -> bytes:
    if code[:1] in b"01234567":
        return bytes([int(code, 8)])
    return _NAMED.get(code, code)


def quote(text: str) -> str:
    """Returns the text as a ClassAd string literal."""
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % ord(match.group()), text.encode("utf-8", "replace"))
    return '"%s"' % escaped.decode()


def all_of(*tests: Optional[str]) -> Optional[str]:
    """Returns the tests joined by &&, or None if there is nothing to test."""
    return " && ".join(f"({test})" for test in tests if test) or None


def on_machines(names: Iterable[str]) -> str:
    return "member(Machine, {%s}) =?= true" % ", ".join(map(quote, sorted(names)))
