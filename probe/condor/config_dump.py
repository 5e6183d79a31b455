"""Reads what `condor_config_val -dump -verbose` and `-summary` print."""

import re
from typing import Dict, List

from ..base.redaction import redact
from .ads import LONGEST_TEXT, Ad
from .secret_settings import SettingText, mask_settings

_SETTING = re.compile(r"([A-Za-z_][\w.]*) (=|@=) ?(.*)")
_SUMMARY = re.compile(
    r"^# from (?P<file>.+)|"
    r"^(?P<name>[A-Za-z_][\w.]*) (?:@=(?P<end>\w+)\n(?P<lines>(?:.*\n)*?)@(?P=end)$|= ?(?P<line>.*))",
    re.MULTILINE,
)
_NOTE = re.compile(r" # (at|raw|expanded|default|use_count): ?(.*)")


def read_settings(text: str) -> List[Ad]:
    """Reads `-dump -verbose` and masks its secrets. `Value` and `Written` are each a pair of name and text."""
    ads = [
        _as_ad(parts["name"], parts.get("expanded", parts["written"]), parts["written"], parts["at"])
        for parts in _records(text)
    ]
    return masked_ads(ads)


def read_summary(text: str) -> List[Ad]:
    """Returns the same ads as `read_settings` from `-summary`, which names each file once and expands nothing."""
    settings: List[Ad] = []
    where = ""
    for found in _SUMMARY.finditer(text.replace("\r\n", "\n")):
        where = found.group("file") or where
        if found.group("name"):
            written = found.group("lines") or found.group("line") or ""
            settings.append(_as_ad(found.group("name"), written, written, where))
    return masked_ads(settings)


def masked_summary(text: str) -> str:
    """Returns what `-summary` printed, with its secret settings masked in place."""
    text = text.replace("\r\n", "\n")
    found = [each for each in _SUMMARY.finditer(text) if each.group("name")]
    spans = [each.span("line" if each.group("lines") is None else "lines") for each in found]
    written = [text[start:end] for start, end in spans]
    settings = mask_settings(
        [SettingText(each.group("name"), written[at], written[at]) for at, each in enumerate(found)]
    )
    parts: List[str] = []
    done = 0
    for at, (start, end) in enumerate(spans):
        parts += text[done:start], settings[at].written
        done = end
    return "".join(parts) + text[done:]


def masked_ads(ads: List[Ad]) -> List[Ad]:
    """Masks before it cuts long values, while they can still be compared with their parts."""
    settings = [
        SettingText(ad["Name"], ad["Written"][1], ad["Value"][1], str(ad.get("Where"))[:1] == "<") for ad in ads
    ]
    return [
        dict(ads[at], Value=[name, redact(value)[:LONGEST_TEXT]], Written=[name, redact(written)[:LONGEST_TEXT]])
        for at, (name, written, value, _) in enumerate(mask_settings(settings))
    ]


def _as_ad(name: str, value: str, written: str, where: str) -> Ad:
    return {"Name": name, "Value": [name, value.strip()], "Written": [name, written.strip()], "Where": where.strip()}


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
    """Returns the index of the last setting. A value of several lines runs from `NAME @=end` to `@end`."""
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
