"""The plain-text form of a report: a summary, then logs, each under a heading that gives its name and date."""

import re
from collections.abc import Iterator
from datetime import datetime, timezone

from ...model.text import iso_time
from ..decoding import decode
from .content import Content

TITLE = "condortop report, format 1"
# One of these is each log's first line. A report shortens logs, so the length cannot tell a log from an excerpt.
WHOLE_LOG, EXCERPT = "  (stretches of an HTCondor log)\n", "  (what was pasted of HTCondor's output)\n"
_HEADING = re.compile(rb"==> (.+) \(log of ((?:19[89]|20\d)\d-\d\d-\d\dT\d\d:\d\d:\d\d)\) <==\s*$")


def heading(name: str, modified: float) -> str:
    return f"==> {name} (log of {iso_time(modified, zoned=False)}) <==\n"


def file_date(wall: float) -> float:
    """The date of a file that was last written when a log's clock showed this."""
    return datetime.fromtimestamp(wall, timezone.utc).replace(tzinfo=None).timestamp()


def is_report(head: bytes) -> bool:
    return head.startswith(TITLE.encode())


def logs_of(report: Content) -> Iterator[tuple[str, float, Content]]:
    """Yields each log's name, date and bytes. The summary is skipped, or the lines that it quotes would count twice."""
    at, begun = 0, None
    with report.open() as file:
        for line in iter(lambda: file.readline(1 << 20), b""):
            if line.startswith(b"==> ") and (found := _HEADING.match(line)):
                if begun:
                    yield *begun[:2], report.part(begun[2], at)
                date = datetime.fromisoformat(found[2].decode())
                begun = decode(found[1]), date.timestamp(), at + len(line)
            at += len(line)
    if begun:
        yield *begun[:2], report.part(begun[2], at)
