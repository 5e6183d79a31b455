"""Job events from the three formats of an event log."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, cast

from ...model.events import EVENTS
from ...model.log import JobEvent
from .event_text import TRANSFER_STEPS, Attributes, literal, text_attributes

_HEADER = re.compile(
    r"((\d{3}) \((?:0*(\d{1,12})|-\d{1,12})\.(?:0*(\d{1,12})|-\d{1,12})\.-?\d{1,12}\)) +"
    r"(\d[-/\d]+[ T]\d\d?:\d\d:\d\d\S*) ?"
)
_END = re.compile(r"\n ?(?:\.\.\.|…)[ \t]*(?:\n|$)")
_XML_ATTRIBUTE = re.compile(r'<a n="(\w+)">\s*(?:<b v="(.)"|<([sirte])>([^<]*)|<c>(?s:.{,4000}?)</c>)')
_WHOLE = re.compile(rb"(?:\n\.\.\.|</c>|\n\})\s*$")
_IDENTITY = ("MyType", "EventTypeNumber", "EventTime", "Cluster", "Proc", "Subproc")
_HEADLINE = ("SubmitHost", "ExecuteHost", "Size", "Info")
_REASONS = ("HoldReason", "Reason", "Message", "ErrorMsg", "DisconnectReason")


ParsedEvent = tuple[str, str | None, str, JobEvent]  # its stamp, job and text, and itself


class TextAttributes(Mapping[str, object]):
    """A text event's attributes. They are parsed on first use, since for most events only the number matters."""

    __slots__ = ("_found", "_text", "header")

    def __init__(self, header: str, text: str) -> None:
        self.header = header  # 005 (012.000.000)
        self._text = text
        self._found: Attributes | None = None

    def _all(self) -> Attributes:
        if self._found is None:
            number, cluster, proc, subproc = map(int, re.findall(r"-?\d+", self.header))
            self._found = text_attributes(number, self._text)
            self._found.update(EventTypeNumber=number, Cluster=cluster, Proc=proc, Subproc=subproc)
        return self._found

    def __getitem__(self, name: str) -> object:
        return self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def __repr__(self) -> str:
        return repr(self._all())


def is_whole(raw: bytes) -> bool:
    """True if the event has been written to its end."""
    return _WHOLE.search(raw, max(0, len(raw) - 64)) is not None


def parse_event(text: str) -> ParsedEvent | None:
    """Parses an event in any of the three formats. Returns None if the text is not an event."""
    header = _HEADER.match(text)
    if not header:
        if text.startswith("{"):
            return _from_ad(_json_attributes(text))
        return _from_ad(_xml_attributes(text))
    identity, number, cluster, proc, stamp = header.groups()
    start = header.end()
    end = text.find("\n...", start)
    if end < 0 or text[end + 4 : end + 5].strip():
        found = _END.search(text, start)
        end = found.start() if found else len(text)
    body = text[start:end].rstrip()
    job = None
    if cluster and proc and cluster != "0":
        job = f"{cluster}.{proc}"
    return stamp, job, body, JobEvent(int(number), TextAttributes(identity, body))


def _json_attributes(text: str) -> Attributes:
    try:
        found: Any = json.JSONDecoder(strict=False).raw_decode(text)[0]
    except (ValueError, RecursionError):
        return {}
    return cast(Attributes, found)


def _xml_attributes(text: str) -> Attributes:
    found: Attributes = {}
    for name, truth, kind, value in _XML_ATTRIBUTE.findall(text):
        if truth:
            found[name] = truth == "t"
        elif kind in ("i", "r"):
            found[name] = literal(value)
        elif kind:
            found[name] = html.unescape(value)
    if "ExecuteProps" in text:  # a nested ad
        nested = text.partition('n="ExecuteProps">')[2].partition("</c>")[0]
        found.update(_xml_attributes(nested))
    return found


def _from_ad(ad: Attributes) -> ParsedEvent | None:
    number, stamp = ad.get("EventTypeNumber"), ad.pop("EventTime", None)
    if not isinstance(number, int) or not isinstance(stamp, str):
        return None
    for nested in ("ExecuteProps", "StructuredNotes"):
        if isinstance(inner := ad.pop(nested, None), dict):
            ad.update(cast(Attributes, inner))
    if isinstance(notes := ad.get("LogNotes"), str) and notes.startswith("DAG Node: "):
        ad["DAGNodeName"] = notes.removeprefix("DAG Node: ")
    return stamp, _job_in(ad), _describe(number, ad), JobEvent(number, ad)


def _job_in(ad: Attributes) -> str | None:
    match ad.get("Cluster"), ad.get("Proc", 0):
        case int(cluster), int(proc) if cluster > 0 and proc >= 0:
            return f"{cluster}.{proc}"
        case _:
            return None


def _describe(number: int, ad: Attributes) -> str:
    """The text for an XML or JSON event, much as the text format would put it."""
    title = f"Event {number}"
    if number in EVENTS and EVENTS[number].my_type:
        title = EVENTS[number].heading
    if number == 40 and isinstance(step := ad.get("Type"), int) and 0 < step <= len(TRANSFER_STEPS):
        title = TRANSFER_STEPS[step - 1]
    lines = [" ".join([title, *(str(ad[name]) for name in _HEADLINE if name in ad)]).strip()]
    lines += [str(ad[name]) for name in _REASONS if name in ad]
    lines += [f"{name} = {ad[name]}" for name in sorted(ad.keys() - {*_IDENTITY, *_HEADLINE, *_REASONS})]
    return "\n\t".join(lines)
