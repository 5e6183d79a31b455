"""Records as lines again, in a form that the parser reads back to the same records."""

import json
import re
from datetime import datetime, timezone

from ...model.log import LogKind, LogRecord
from ...model.text import printable
from .events import TextAttributes
from .kinds import slot_of_name
from .printed import UNNAMED_JOB, is_printed, printed_again

_NOT_A_CONTINUATION = re.compile(r"\n(?===> |\.\.\.)")


def written(record: LogRecord) -> str:
    """The record as text that ends with a newline. A time whose zone is known is written in UTC, with a Z."""
    lines = _NOT_A_CONTINUATION.sub("\n ", record.text).split("\t")
    text = "\t".join(printable(part, keep_newlines=True) for part in lines)
    if record.kind in (LogKind.MAIL, LogKind.CORE):
        return text + "\n"
    if is_printed(record) and record.job in (None, UNNAMED_JOB):
        return printable(printed_again(record), keep_newlines=True) + "\n"
    moment = datetime.fromtimestamp(record.time, timezone.utc)
    iso = f"{moment:%Y-%m-%d %H:%M:%S}"
    if record.zoned:
        iso += "Z"
    if record.event is None:
        stamp = iso if record.zoned else f"{moment:%m/%d/%y %H:%M:%S}"
        return f"{stamp} {_prefixes(record)}{text}\n"
    if isinstance(record.event.attributes, TextAttributes):
        return f"{record.event.attributes.header} {iso} {text}\n...\n"
    ad = {**record.event.attributes, "EventTypeNumber": record.event.number, "EventTime": iso.replace(" ", "T")}
    if record.job and re.fullmatch(r"\d+\.\d+", record.job):
        ad["Cluster"], ad["Proc"] = map(int, record.job.split("."))
    return json.dumps(ad, indent=4) + "\n"


def _prefixes(record: LogRecord) -> str:
    level = f"({record.level}) " if record.level else ""
    if record.job and record.pid is not None and not record.slot:
        return f"{level}({record.job}) ({record.pid}): "
    prefixes = level
    if record.pid is not None:
        prefixes = f"(pid:{record.pid}) {level}"
    if record.slot is None or record.slot == slot_of_name(record.source):
        return prefixes
    if record.job:
        return f"{prefixes}{record.slot}[{record.job}]: "
    return f"{prefixes}{record.slot}: "
