"""The failure lines of all logs, by writer and shape, in bounded memory."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from ...model import events
from ...model.log import LogKind, LogRecord, Need
from ...model.wordings import Wording
from ..facts.bounded import Recent
from ..facts.writers import writer_of_log
from . import sifting
from .forms import STACK, Form, form_of, has_telling_word, tells_of_exit
from .harmless import Harmlessness, ended_normally, harmlessness_of
from .restarts import Restarts
from .shapes import LONGEST, shape_of

MOST_SHAPES = 1000
MOST_JOBS = 20  # this many of a spell's jobs are remembered
_NOTICES = (events.REMOTE_ERROR, events.FACTORY_PAUSED)  # these are failures only if their words say so
_GRID_FAILURES = (18, 20, 26)
# The other events of a job's bad end are judged by the rules about jobs alone.
FAILURE_EVENTS = frozenset((events.NOT_EXECUTABLE, events.EXCEPTION, *_NOTICES, *_GRID_FAILURES))

_MOST_SPELLS = 16
_PAUSE = 20.0  # seconds without the line that end a spell
_JUST_BEFORE = 5.0
_TELLING_PART = 4 * LONGEST  # characters of a record in which its failure is looked for
_NOT_DAEMON_LINES = (LogKind.CORE, LogKind.MAIL, LogKind.PROCESSES)
_PER_JOB_LOGS = (LogKind.STARTER, LogKind.SHADOW, LogKind.DAGMAN, LogKind.TOOL)  # these start and end with a job
_LANDMARKS = frozenset(map(str.encode, sifting.LANDMARKS))
_LANDMARK = re.compile("|".join(sifting.LANDMARKS))
_EXIT_STATUS = re.compile(sifting.EXITS + r" (-?\d{1,10})")
_VERBOSE_LEVEL = re.compile(r"D_(?!ALWAYS(?!:2)|ERROR|FAILURE|STATUS)")
_ERROR_LINE = re.compile(r"^[ \t]*(?:ERROR\b|Error: |FATAL\b).*", re.MULTILINE)
_READ_FAILED = re.compile(r"condor_read\(\)|Buf::read\(\)|IO: ")
_JOB_BEGINS = re.compile(sifting.JOB_BEGINS + r": (\d{1,10}\.\d{1,10})")
_JOB = re.compile(r"\b[Jj]ob:? \(?(\d{1,10}\.\d{1,10})\b(?!\.\d)")
_ROTATED = re.compile(r"(?:\.(?:old|\d{1,3}|\d{8}T\d{6}))?(?: \(\d+\))?$")

Glance = tuple[bool, Need, Wording]  # whether a line is a landmark, whether it may be a failure, and its wording


@dataclass(slots=True)
class Spell:
    """Lines of one shape that follow each other closely in one log."""

    first: LogRecord
    last: LogRecord
    before: tuple[LogRecord, ...]  # the lines just before the first
    count: int = 0
    seconds: int = 1  # in how many different seconds it was written
    rounds: int = 1  # in how many different periods of _PAUSE seconds it was written
    round_began: float = 0.0
    jobs: dict[str, None] = field(default_factory=dict[str, None])
    exit_status: int | None = None  # the status with which its writer exited right after it
    is_at_full_debug: bool = False
    explained: bool = False  # a port scan or a live finding explained it; this stays when the finding clears

    def add(self, record: LogRecord) -> None:
        self.count += 1
        self.seconds += int(record.time) != int(self.last.time)
        if record.time - self.round_began >= _PAUSE:
            self.rounds, self.round_began = self.rounds + 1, record.time
        self.last = record
        if len(self.jobs) < MOST_JOBS:
            job = record.job or _job_named_in(record.text[:LONGEST])
            if job:
                self.jobs[job] = None

    def absorb(self, later: "Spell") -> None:
        self.last = max(self.last, later.last, key=lambda record: record.time)
        self.count += later.count
        self.seconds += later.seconds
        self.rounds += later.rounds
        self.jobs = dict.fromkeys([*self.jobs, *later.jobs][:MOST_JOBS])
        self.explained = self.explained and later.explained
        if later.exit_status is not None:
            self.exit_status = later.exit_status


class Key(NamedTuple):
    host: str | None
    writer: str  # the daemon, or the file's name if the daemon is not known
    shape: str


@dataclass(slots=True)
class Group:
    key: Key
    form: Form
    passing: bool  # harmless beside a restart, or when it does not keep on
    spells: list[Spell] = field(default_factory=list[Spell])


@dataclass(slots=True)
class _LogState:
    recent: deque[LogRecord] = field(default_factory=lambda: deque(maxlen=2))
    failures: deque[Spell] = field(default_factory=lambda: deque(maxlen=4))  # the latest
    job: tuple[int | None, str] | None = None  # a starter's pid and its job, which its lines do not name
    verbose: bool = False
    removed: bool = False  # a DAGMan that is being removed


class Failures:
    def __init__(self, restarts: Restarts) -> None:
        self.groups: Recent[Key, Group] = Recent(MOST_SHAPES)
        self.forgotten = 0  # lines of the shapes for which there was no room
        self._restarts = restarts
        self._logs: Recent[tuple[str | None, str], _LogState] = Recent(4000)

    def take(self, record: LogRecord, glance: Glance) -> None:
        """Takes a record of a daemon's log, with the result of `glance_at` for its text."""
        place = record.host, record.source
        log = self._logs.get(place) or self._logs.put(place, _LogState())
        text = record.text
        is_landmark, need, wording = glance
        if is_landmark:
            self._take_landmark(record, log)
        if need is Need.LINE and (text.endswith((" 0", "=0")) or ended_normally(text)):
            pass  # as several lines of every job do
        elif (need or record.level) and record.kind not in _NOT_DAEMON_LINES and not log.removed:
            self._take_line(record, wording, log)
        log.recent.append(record)

    def _take_line(self, record: LogRecord, wording: Wording, log: _LogState) -> None:
        form, passing, shape = _judged(record.text[:_TELLING_PART], record.level, wording)
        if not form:
            return
        is_at_full_debug = log.verbose or _VERBOSE_LEVEL.match(record.level) is not None
        if form is Form.COMPLAINT and is_at_full_debug:
            return
        if log.job and not record.job:
            starter_pid, job = log.job
            if record.pid and record.pid == starter_pid:
                record = structs.replace(record, job=job)
        spell = self._add(record, form, passing, shape, log.recent)
        spell.is_at_full_debug = is_at_full_debug
        if sifting.EXITS not in record.text:
            log.failures.append(spell)

    def take_event(self, record: LogRecord) -> None:
        """Takes an event whose number is in FAILURE_EVENTS."""
        line = telling_line(record)
        is_notice = record.event and record.event.number in _NOTICES
        if not is_notice or form_of(line) is Form.FAILURE:
            self._add(record, Form.FAILURE, False, shape_of(line), ())

    def _take_landmark(self, record: LogRecord, log: _LogState) -> None:
        text = record.text
        if begun := _JOB_BEGINS.search(text):
            log.job = record.pid, begun[1]
            return
        if text.startswith(sifting.DEBUG_LEVEL):
            log.verbose = sifting.VERBOSE.search(text) is not None
        elif text.startswith(sifting.DEBUG_TALK):
            log.verbose = True
        elif sifting.NO_COMMAND in text:
            for spell in log.failures:
                if 0 <= record.time - spell.last.time <= 1 and _READ_FAILED.match(spell.last.text):
                    spell.explained = True
        elif record.kind is LogKind.DAGMAN:
            self._follow_dag(record, log)
        elif record.kind not in _PER_JOB_LOGS and text.startswith(("**", *sifting.STOPS)):
            self._restarts.add(record.time, is_stop=text.startswith(sifting.STOPS))
        exited = _EXIT_STATUS.search(text)
        if exited and int(exited[1]) and harmlessness_of(text) is None:
            for spell in log.failures:
                if spell.last.pid == record.pid and 0 <= record.time - spell.last.time <= _JUST_BEFORE:
                    spell.exit_status = int(exited[1])

    def _follow_dag(self, record: LogRecord, log: _LogState) -> None:
        """Forgets the failures of a DAG that succeeded in the end, or that its owner removed."""
        if sifting.STARTS in record.text:
            log.removed = False
        elif sifting.DAG_REMOVED in record.text or record.text.endswith(f"{sifting.EXITS} 0"):
            log.removed = sifting.DAG_REMOVED in record.text
            writer = _writer_of_log(record.kind, record.source)
            for key in [key for key in self.groups if key.host == record.host and key.writer == writer]:
                del self.groups[key]

    def _add(self, record: LogRecord, form: Form, passing: bool, shape: str, recent: Iterable[LogRecord]) -> Spell:
        group = self._group(_key(record.host, record.kind, record.source, shape), form, passing)
        record = _shortened(record)
        source, time = record.source, record.time
        for spell in reversed(group.spells):
            if 0 <= time - spell.last.time <= _PAUSE and spell.last.source == source:
                break
        else:
            self._make_room(group)
            before = tuple(map(_shortened, _just_before(record, recent)))
            spell = Spell(record, record, before, round_began=time)
            group.spells.append(spell)
        spell.add(record)
        return spell

    def _group(self, key: Key, form: Form, passing: bool) -> Group:
        group = self.groups.get(key)
        if group is None:
            if len(self.groups) >= MOST_SHAPES:
                self.forgotten += sum(spell.count for spell in self.groups.popitem(last=False)[1].spells)
            group = Group(key, form, passing)
        return self.groups.put(key, group)

    def _make_room(self, group: Group) -> None:
        spells = group.spells
        if len(spells) < _MOST_SPELLS:
            return
        if group.passing:
            spells[:] = [spell for spell in spells if not self._restarts.excuse(spell.first.time, spell.last.time)]
            if len(spells) < _MOST_SPELLS:
                return
            if not self._restarts.keeps_on([(spell.first.time, spell.rounds) for spell in spells]):
                del spells[0]
                return
        spells.sort(key=lambda spell: spell.first.time)
        gaps = [later.first.time - earlier.last.time for earlier, later in pairwise(spells)]
        closest = gaps.index(min(gaps))
        spells[closest].absorb(spells.pop(closest + 1))


def glance_at(text: bytes, wording: Wording) -> Glance:
    """Takes `digits_alike` of a record's first LONGEST characters, and their wording."""
    line = text.partition(b"\n")[0]
    is_landmark = not _LANDMARKS.isdisjoint(wording.literals) and _LANDMARK.search(line.decode()) is not None
    if not wording.cues:
        return is_landmark, Need.NONE, wording
    if line == text and not tells_of_exit(line.decode()):  # to ask more now would be to judge it twice
        return is_landmark, Need.WITH_LINES_BEFORE, wording
    if line != text and _ERROR_LINE.search(text.decode()):  # an error may stand below the first line
        return is_landmark, Need.WITH_LINES_BEFORE, wording
    return is_landmark, sifting.need_of(line), wording


@lru_cache(maxsize=1024)
def _judged(text: str, level: str, wording: Wording) -> tuple[Form, bool, str]:
    """The form of a daemon's record, whether it may be passing, and its shape."""
    line = telling_line_of(text)
    form = form_of(line, level)
    if not form:
        return Form.NONE, False, ""
    harmlessness = harmlessness_of(line, wording if line == text else None)
    if harmlessness is Harmlessness.ROUTINE:
        return Form.NONE, False, ""
    return form, harmlessness is Harmlessness.PASSING, shape_of(line)


@lru_cache(maxsize=256)
def _job_named_in(text: str) -> str | None:
    if "ob" in text and (named := _JOB.search(text)):  # the search for a literal is the quicker one
        return named[1]
    return None


def telling_line(record: LogRecord) -> str:
    return telling_line_of(record.text, record.event is not None)


def telling_line_of(text: str, is_event: bool = False) -> str:
    """The part of a record that says what failed. Below its first line, only errors and error stacks count."""
    first, _, rest = text[:_TELLING_PART].strip().partition("\n")
    if not rest:
        return first[:LONGEST]
    second = rest.strip().partition("\n")[0]
    is_telling = has_telling_word(first.encode("ascii", "replace"))
    if is_event or (is_telling and first.endswith(":")):
        return f"{first} {second}"[:LONGEST]
    if not is_telling and (below := _ERROR_LINE.search(rest)):
        return below[0].strip()[:LONGEST]
    stack = [line.strip() for line in rest.split("\n") if STACK.match(line)]
    return " ".join([first, *stack])[:LONGEST]


@lru_cache(maxsize=MOST_SHAPES)
def _key(host: str | None, kind: LogKind, source: str, shape: str) -> Key:
    return Key(host, _writer_of_log(kind, source), shape)


@lru_cache(maxsize=1024)
def _writer_of_log(kind: LogKind, source: str) -> str:
    """The name by which a log's failures are grouped: its daemon's, or for a DAG or an event log the file's.

    A rotated file has the name of its successor.
    """
    name = source
    if kind not in (LogKind.EVENTS, LogKind.DAGMAN):
        name = writer_of_log(kind, source)
    return _ROTATED.sub("", name.rpartition("/")[2], count=1)


def _just_before(record: LogRecord, recent: Iterable[LogRecord]) -> Iterator[LogRecord]:
    """The recent records that really lead up to this one. In a large log the parser skips most lines."""
    for earlier in recent:
        is_close = 0 <= record.offset - earlier.offset <= 2 * LONGEST and 0 <= record.time - earlier.time <= 60
        if is_close and earlier.pid == record.pid and earlier.kind is record.kind:
            yield earlier


def _shortened(record: LogRecord) -> LogRecord:
    if len(record.text) <= 2 * LONGEST:
        return record
    return structs.replace(record, text=record.text[: 2 * LONGEST])
