"""Follows one job through every log: by its id, and where a line has none, by its slot, claim and starter."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ...model.events import AD_INFORMATION, ATTRIBUTE_UPDATE, FILE_TRANSFER, IMAGE_SIZE
from ...model.log import LogKind, LogRecord
from ..facts.runs.attempts import SLACK, Attempt
from ..facts.runs.run import Run
from ..messages.catalogue import MESSAGES, interest, recognise
from ..messages.message import Says
from .other_events import other_jobs_stretches

MOST_LINES = 20_000  # of more lines, the latest are kept
_ROUTINE_EVENTS = (IMAGE_SIZE, AD_INFORMATION, ATTRIBUTE_UPDATE, FILE_TRANSFER)
_WORTH_SHOWING = (
    *("State change:", "Changing state", "Changing activity", "DEACTIVATE_CLAIM", "Starter pid", "exec_starter"),
    *("drain request", "Create_Process succeeded", "EXITING WITH STATUS", "Got SIG", "ERROR", "Preempting "),
    "Connecting to startd",
)
_HOST_WIDE = (Says.WILL_END, Says.STARTING_UP, Says.FATAL_ERROR, Says.CRASH_DUMP)
_STARTER_PID = re.compile(r"Starter pid (\d+)")
_STARTER_BORN = re.compile(r"(?:exec_starter.*pid|successful, Starter) (\d+)")
_PREEMPTED = re.compile(r"Preempting \S+ .* on (\S+) for ")
_REQUEST = re.compile(r"\s*Request \d+\.\d+:")

Place = tuple[str | None, str | None]  # a host, and a slot or a file


class JobLines:
    def __init__(self, job: str) -> None:
        cluster, proc = map(int, job.split("."))
        self._job = job
        self._request = f"Request {cluster:05}.{proc:05}:"
        self._as_node = f"({job}."
        self._just_held = False
        dotted = re.escape(job)
        self._named = re.compile(
            rf"(?:\b[Jj]ob(?: ID is)?|Matched|Rejected) {dotted}(?!\.?\d)|, (?:{dotted}|{cluster}, {proc})\) deleted"
        )
        words = [*_WORTH_SHOWING, *(message.literal for message in MESSAGES if not message.by_form)]
        self._worth_showing = re.compile("|".join(map(re.escape, words)))
        literals = [word.encode() for word in (*_WORTH_SHOWING, f" {job}", f", {cluster}, {proc})", "Request ")]
        self.interest = interest(lambda _: literals)
        self.interest.pass_over = partial(other_jobs_stretches, cluster, proc)
        self._kept: deque[LogRecord] = deque(maxlen=MOST_LINES)
        self._preemptions: deque[LogRecord] = deque(maxlen=MOST_LINES)
        self._slots: dict[Place, bool] = {}  # the job's slots: True while it runs, False once only the claim is left
        self._starters: set[Place] = set()
        self._starter_pids: set[tuple[str | None, int]] = set()
        self._being_matched: LogRecord | None = None
        self._rejection: LogRecord | None = None  # the negotiator repeats it each cycle, so only the last is kept

    def feed(self, records: Iterable[LogRecord]) -> None:
        self._kept.extend(filter(self._belongs, records))

    def records(self, attempts: Sequence[Attempt], foreign: Sequence[Run] = ()) -> list[LogRecord]:
        """Returns the job's lines, without those of the `foreign` runs, which are other schedds' jobs of this id."""
        ends = {(f"{each.slot}@{each.host}", each.ended) for each in attempts if each.ended is not None}
        preemptions = [
            record
            for record in self._preemptions
            if (found := _PREEMPTED.search(record.text))
            and any(place == found[1] and 0 <= ended - record.time <= SLACK for place, ended in ends)
        ]
        kept = [
            *filter(self._of_our_starter, _without(foreign, self._kept)),
            *preemptions,
            *filter(None, [self._rejection]),
        ]
        # Some lines that end a run name only a pid.
        shown = {id(record) for record in kept}
        told = (record for each in attempts for record in each.records if record.event is None)
        return kept + [record for record in told if id(record) not in shown and " died " in record.text]

    def _of_our_starter(self, record: LogRecord) -> bool:
        """False only for a line that names no slot, and the pid of another job's starter."""
        found = _STARTER_PID.match(record.text)
        if found is None or record.slot is not None:
            return True
        return (record.host, int(found[1])) in self._starter_pids

    def _belongs(self, record: LogRecord) -> bool:
        if record.event is not None:
            is_made_from_ad = record.event.number < 0
            if is_made_from_ad or record.event.number in _ROUTINE_EVENTS:
                return False
            return record.job == self._job
        text, kind = record.text, record.kind
        if kind is LogKind.DAGMAN:
            return self._in_dag(record)
        if kind is LogKind.NEGOTIATOR:
            return self._in_negotiation(record)
        if kind is LogKind.STARTER or "job with ID: " in text:
            return self._in_starter(record)
        if kind is LogKind.STARTD or "Remote job ID is" in text:
            return self._in_slot(record)
        if kind is LogKind.OTHER and not record.job and self._job not in text:
            return self._in_slot(record)  # a pasted line that names no job may be a startd's
        if self._named.search(text):
            return True
        return record.job == self._job and bool(self._worth_showing.search(text))

    def _in_dag(self, record: LogRecord) -> bool:
        """True if a line of dagman.out is about this job as a node. A hold's reason is on the following line."""
        is_reason = self._just_held and "Hold reason: " in record.text
        named = self._as_node in record.text
        self._just_held = named and "JOB_HELD" in record.text
        return named or is_reason

    def _in_slot(self, record: LogRecord) -> bool:
        text, place = record.text, (record.host, record.slot)
        if "Remote job ID is" in text:
            self._slots.pop(place, None)
            if self._named.search(text):
                self._slots[place] = True
            return place in self._slots
        if (running := self._slots.get(place)) is None:
            return record.slot is None and self._concerns_all_slots(record)
        if born := _STARTER_BORN.search(text):
            self._starter_pids.add((record.host, int(born[1])))
        if "-> Owner" in text or "-> Delete" in text or "STARTING UP" in text:
            del self._slots[place]
        elif "starter exited" in text:
            self._slots[place] = False
        if not running:
            return "RELEASE_CLAIM" in text
        return bool(self._worth_showing.search(text))

    def _concerns_all_slots(self, record: LogRecord) -> bool:
        """True if the line tells of something that hits the whole machine while the job runs there."""
        in_use = [place for place, running in self._slots.items() if running and place[0] == record.host]
        if not in_use:
            return False
        if found := recognise(record):
            message, _ = found
            if message.says is Says.STARTING_UP:
                for place in in_use:
                    del self._slots[place]
            if message.says in _HOST_WIDE:
                return True
        return record.text.startswith(("Starter pid", "Processing drain"))

    def _in_starter(self, record: LogRecord) -> bool:
        text, place = record.text, (record.host, record.slot or str(record.pid))  # the journal has no slots
        if "job with ID: " in text or "STARTING UP" in text:
            self._starters.discard(place)
            if text.rstrip().endswith(f"ID: {self._job}"):
                self._starters.add(place)
                self._starter_pids.add((record.host, record.pid or 0))
        ours = place in self._starters
        if "EXITING WITH STATUS" in text:
            self._starters.discard(place)
        return ours and bool(self._worth_showing.search(text))

    def _in_negotiation(self, record: LogRecord) -> bool:
        text = record.text
        if "Preempting " in text:
            self._preemptions.append(record)
        elif _REQUEST.match(text):
            self._being_matched = None
            if self._request in text:
                self._being_matched = record
        elif self._named.search(text):
            self._being_matched = None
            if "Rejected" in text:
                self._rejection = record
                return False
            self._rejection = None
            return True
        elif self._being_matched and "Connecting to startd" in text:  # versions that do not log "Matched"
            self._kept.append(self._being_matched)
            self._being_matched = None
            return True
        return False


def _without(foreign: Sequence[Run], records: Iterable[LogRecord]) -> Iterator[LogRecord]:
    """Leaves out the foreign runs' lines. A node's line belongs to the run that last began in its slot."""
    starts = {id(run.records[0]) for run in foreign}
    starters = {(run.host, run.pid) for run in foreign if run.pid}
    is_foreign: dict[tuple[str | None, LogKind, object], bool] = {}
    for record in records:
        place = record.host, record.kind, record.slot or record.pid
        if "Remote job ID is" in record.text or "job with ID: " in record.text:
            is_foreign[place] = id(record) in starts
        starter = _STARTER_PID.match(record.text)
        if starter and (record.host, int(starter[1])) in starters:
            continue
        if not is_foreign.get(place):
            yield record
