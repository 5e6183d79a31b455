"""Cuts out of a log the lines that may be about one job. The application does the exact join."""

import re
from collections import deque
from typing import Any, Deque, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from ..logs.paging import ReadAt

MOST_LINES = 12000  # only the latest so many of a file are kept
LONGEST_LINE = 2000
LARGEST_READ = 512 << 20  # only so much of a file's end is read
_BLOCK = 1 << 20
_LONGEST_EVENT = 200
_SLOT = re.compile(rb" ((?:slot|vm)[\w.-]*)(?:\[[\d.]+\])?: ")
_HOST_WIDE = re.compile(rb"[Dd]rain|State change|Got SIG|Caught signal|STARTING UP|Starter pid|ERROR")
_EVENT_END = re.compile(rb"(?:\.\.\.|</c>|\})\r?$")
_DAG_ROUTINE = re.compile(
    rb" setting: |Runtime Statistics|Number of idle|Reassigning the id|Currently monitoring|nodes total:| Done +Pre "
    rb"| === |currently held|:\d\d[ \d]+$"
)
_PLACE = re.compile(rb"(?:slot|vm)[\w.-]*@[\w.@-]+")

Line = Tuple[Optional[int], int, bytes]  # a line's number, offset and text


class LinePicker:
    """Picks the lines that hold a needle. Subclasses also pick the lines that follow from those."""

    def __init__(self, needles: Iterable[bytes]) -> None:
        self.needles = list(needles)
        self.following = False  # True while lines without a needle matter too

    def pick(self, line: Line) -> List[Line]:
        return [line] if any(needle in line[2] for needle in self.needles) else []


class Mentions(LinePicker):
    """Picks from the logs of the schedd, the shadows and the negotiator.

    These name the job in one line, and may go on in lines without a time.
    """

    def __init__(self, job: str, places: Iterable[bytes] = ()) -> None:
        cluster, proc = map(int, job.split("."))
        self._request = f"Request {cluster:05}.{proc:05}:".encode()
        # A restarted schedd starts a shadow for a run that goes on, which would look like a new run.
        forms = (f" {job}", f"({job})", f", {cluster}, {proc})", "(CONDOR_SCHEDD) STARTING UP")
        super().__init__([*(form.encode() for form in forms), self._request, *(b"on " + p + b" for" for p in places)])
        self._exact = re.compile(b"|".join(re.escape(needle) + rb"(?!\d)" for needle in self.needles))
        self._lines_left = 0
        self._after_request = False
        self.places: Set[bytes] = set()  # the slots in which the job ran

    def pick(self, line: Line) -> List[Line]:
        text = line[2]
        if self._exact.search(text):
            self._lines_left, self._after_request = 8, self._request in text
            if b"ACCEPTED" in text and len(self.places) < 100:
                self.places.update(_PLACE.findall(text)[:1])
        elif self._lines_left and self._goes_on(text):
            self._lines_left -= 1
        else:
            self._lines_left, self.following = 0, False
            return []
        self.following = True
        return [line]

    def _goes_on(self, text: bytes) -> bool:
        """True if the line continues the one that named the job."""
        if self._after_request:  # the negotiator indents what it says of a request
            return b"      " in text
        return not text[:1].isdigit()


class SlotStretches(LinePicker):
    """Picks from a StartLog a slot's lines from the job's arrival to its claim's end, and the machine's own events."""

    def __init__(self, job: str) -> None:
        super().__init__([b"Remote job ID is " + job.encode()])
        self._open: Set[bytes] = set()
        self.slots: Set[str] = set()

    def pick(self, line: Line) -> List[Line]:
        text = line[2]
        prefix = _SLOT.search(text, 0, 120)
        slot = prefix.group(1) if prefix else b""
        wanted = slot in self._open
        if not slot and not wanted:
            wanted = self.following and bool(_HOST_WIDE.search(text))
        if text.rstrip().endswith(self.needles[0]):
            self._open.add(slot)
            self.slots.add(slot.decode())
            wanted = True
        elif b"Remote job ID is" in text or b"-> Owner" in text or b"-> Delete" in text:
            self._open.discard(slot)
        elif b"STARTING UP" in text:
            self._open.clear()
        self.following = bool(self._open)
        return [line] if wanted else []


class StarterStretches(LinePicker):
    """Picks from a StarterLog the lines from the job's start to the starter's end."""

    def __init__(self, job: str) -> None:
        super().__init__([b"job with ID: " + job.encode()])

    def pick(self, line: Line) -> List[Line]:
        text = line[2]
        if b"job with ID: " in text or b"STARTING UP" in text:
            self.following = text.rstrip().endswith(self.needles[0])
        wanted = self.following
        self.following = wanted and b"EXITING WITH STATUS" not in text
        return [line] if wanted else []


class DagLines(LinePicker):
    """Picks all of a dagman.out except its settings and its tables of progress."""

    def __init__(self) -> None:
        super().__init__([])
        self.following = True

    def pick(self, line: Line) -> List[Line]:
        if _DAG_ROUTINE.search(line[2]):
            return []
        return [line]


class Events(LinePicker):
    """Picks the job's whole events, in text, XML or JSON.

    The job's owner names this file, so nothing else is let out.
    """

    def __init__(self, job: str) -> None:
        cluster, proc = map(int, job.split("."))
        header = f"({cluster:03}.{proc:03}.".encode()
        super().__init__(
            [header, b'n="Cluster"><i>%d<' % cluster, b'"Cluster": %d' % cluster, b'"Cluster":%d' % cluster]
        )
        self._header = re.compile(rb"\d{3} " + re.escape(header))
        self._fields = [
            re.compile(rb'"%s"(?:><i>|: ?)%d\b' % pair) for pair in ((b"Cluster", cluster), (b"Proc", proc))
        ]
        self._event: List[Line] = []

    def pick(self, line: Line) -> List[Line]:
        ends = _EVENT_END.match(line[2])
        if ends or len(self._event) < _LONGEST_EVENT:
            self._event.append(line)
        self.following = not ends
        if not ends:
            return []
        event, self._event = self._event, []
        text = b"\n".join(each[2] for each in event)
        if self._header.match(text) or all(field.search(text) for field in self._fields):
            return event
        return []


def excerpt(read_at: ReadAt, size: int, picker: LinePicker) -> Dict[str, Any]:
    """Returns the picked lines of a log as `pieces`, and in `cut` whether earlier ones are missing.

    A piece is a run of lines: its first line's number, its offset, and its text as Latin-1.
    """
    start = max(0, size - LARGEST_READ)
    kept: Deque[Line] = deque(maxlen=MOST_LINES)
    number = 1
    for offset, block in _blocks(read_at, start, size, isinstance(picker, Events)):
        if picker.following or any(needle in block for needle in picker.needles):
            for index, text in enumerate(block.split(b"\n")[:-1]):
                line_number = None if start else number + index  # unknown if the file's beginning was skipped
                kept.extend(picker.pick((line_number, offset, _shortened(text))))
                offset += len(text) + 1
        number += block.count(b"\n")
    return {"pieces": _pieces(kept), "cut": bool(start) or len(kept) == MOST_LINES}


def _shortened(text: bytes) -> bytes:
    if len(text) <= LONGEST_LINE:
        return text
    # It is cut between words, or half of a secret would get past the masking.
    return text[: max(0, text.rfind(b" ", 0, LONGEST_LINE))]


def _blocks(read_at: ReadAt, offset: int, size: int, events: bool) -> Iterator[Tuple[int, bytes]]:
    """Yields the file in blocks of whole lines, each with its offset.

    With `events`, blocks end with an event if they can.
    """
    while offset < size:
        data = read_at(offset, _BLOCK)
        if not data:
            return
        ends = [data.rfind(end) + len(end) for end in (b"\n...\n", b"</c>\n", b"\n}\n") if events and end in data]
        cut = max(ends) if ends else data.rfind(b"\n") + 1
        yield offset, data[:cut]
        offset += cut or len(data)


def _pieces(lines: Iterable[Line]) -> List[List[Any]]:
    pieces: List[Tuple[Optional[int], int, List[bytes]]] = []
    end = -1
    for number, offset, text in lines:
        if offset != end:
            pieces.append((number, offset, []))
        pieces[-1][2].append(text)
        end = offset + len(text) + 1
    return [[number, offset, (b"\n".join(texts) + b"\n").decode("latin-1")] for number, offset, texts in pieces]
