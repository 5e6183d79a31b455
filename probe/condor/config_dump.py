"""Reads what `condor_config_val -dump -verbose` prints."""

import re
from typing import Dict, List

from .ads import LONGEST_TEXT, Ad

_SETTING = re.compile(r"([A-Za-z_][\w.]*) (=|@=) ?(.*)")
_NOTE = re.compile(r" # (at|raw|expanded|default|use_count): ?(.*)")


def read_settings(text: str) -> List[Ad]:
    """`Value` and `Written` are pairs of the name and the text, so that a secret is masked by its name."""
    settings: List[Ad] = []
    for parts in _records(text):
        name, written = parts["name"], parts["written"].strip()
        value = parts.get("expanded", written).strip()
        settings.append(
            {
                "Name": name,
                "Value": [name, value[:LONGEST_TEXT]],
                "Written": [name, written[:LONGEST_TEXT]],
                "Where": parts["at"].strip(),
            }
        )
    return settings


def _records(text: str) -> List[Dict[str, str]]:
    """A value may run over several lines that look like settings, so only one that notes follow counts as such."""
    records: List[Dict[str, str]] = []
    unread: List[str] = []  # since the last note
    last_note = ""
    for line in text.replace("\r\n", "\n").split("\n"):
        note = _NOTE.fullmatch(line)
        if note is None:
            unread.append(line)
            continue
        if note.group(1) == "at":
            start = _start_of_setting(unread)
            _continue(records, last_note, unread[:start])
            if start < len(unread):
                records.append(_setting(unread[start:]))
        else:
            _continue(records, last_note, unread)
        last_note, unread = note.group(1), []
        if records:
            records[-1][last_note] = note.group(2)
    _continue(records, last_note, unread)
    return records


def _start_of_setting(lines: List[str]) -> int:
    """The last line, unless that closes a value of several lines: `NAME @=end`, then the value, then `@end`."""
    if lines and lines[-1].startswith("@"):
        opening = " @=" + lines[-1][1:]
        starts = [at for at, line in enumerate(lines) if line.endswith(opening) and _SETTING.fullmatch(line)]
    else:
        starts = [at for at, line in enumerate(lines) if _SETTING.fullmatch(line)]
    return starts[-1] if starts else len(lines)


def _setting(lines: List[str]) -> Dict[str, str]:
    name, _, rest = lines[0].partition(" ")
    if rest.startswith("@="):
        return {"name": name, "written": "\n".join(line[3:] for line in lines[1:-1])}
    return {"name": name, "written": "\n".join([rest[1:], *lines[1:]])}


def _continue(records: List[Dict[str, str]], note: str, lines: List[str]) -> None:
    more = [line[5:] for line in lines if line.startswith(" #   ")]
    if records and note == "expanded":
        records[-1][note] = "\n".join([records[-1][note], *more])
