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
# The tools print strings in the old syntax: only a quote is escaped, and a backslash at the end is not.
_FIELD = r'("(?:[^"]*\\")*[^"]*"|(?!")[^\t\n]*)'
_HIDDEN = str.maketrans("\t\n", "\x1f\x1e")
_UNSAFE = re.compile(r'[\x00-\x08\x0a-\x1f]|\\(?="|\Z)')


def lines_of(output: str, width: int) -> List[str]:
    """Returns one line for each row with that many fields, and leaves out the tool's own remarks.

    A string's own tabs and newlines are hidden until `literal` reads it, so that a line can be split at its tabs.
    """
    output = output.replace("\r\n", "\n")
    lines = list(filter(None, output.split("\n")))
    if '\\"' not in output and all(line.count("\t") == width - 1 and not line.count('"') % 2 for line in lines):
        return lines
    row = re.compile("^(?=.)" + "\t".join([_FIELD] * width) + "$", re.MULTILINE)
    return [_as_one_line(found.group(), found.groups()) for found in row.finditer(output)]


def _as_one_line(row: str, fields: Sequence[str]) -> str:
    if "\n" not in row and row.count("\t") < len(fields):
        return row
    return "\t".join(field.translate(_HIDDEN) for field in fields)


def read_rows(output: str, width: int) -> List[Row]:
    """Reads `-af:tV`, which puts tabs between literals.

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
    is_plain = "\t{" not in text and "\t[" not in text and text.count("\\") == text.count('\\"')
    if is_plain and max(map(len, lines)) <= LONGEST_TEXT:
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
        return field[1:-1].replace('\\"', '"').replace("\x1f", "\t").replace("\x1e", "\n")[:LONGEST_TEXT]
    if field in ("true", "false"):
        return field == "true"
    if 0 < len(field) <= 40 and field[0] in "-0123456789":
        for number in (int, float):
            try:
                return number(field)
            except ValueError:
                continue
    return None


def quote(text: str) -> str:
    """Returns the text as a string literal. What could end the string or its line is spelled as a number instead."""
    return '"%s"' % _UNSAFE.sub(lambda match: "\\%03o" % ord(match.group()), text).replace('"', '\\"')


def all_of(*tests: Optional[str]) -> Optional[str]:
    """Returns the tests joined by &&, or None if there is nothing to test."""
    return " && ".join(f"({test})" for test in tests if test) or None


def on_machines(names: Iterable[str]) -> str:
    return "member(Machine, {%s}) =?= true" % ", ".join(map(quote, sorted(names)))
