"""Gathers what is known of one job, and makes its story of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from ...model.commands import aimed_at
from ...model.events import ABORTED, CLUSTER_SUBMITTED, HELD
from ...model.finding import BlindSpot
from ...model.job_key import JobKey
from ...model.log import LogKind, LogRecord
from ...model.problem import Problem
from ...model.story import Quote, Setting, Story, Try
from ...model.text import counted, printable
from ...model.waiting import Analysis
from ..explain.holds import HOLDS
from ..explain.vacates import VACATES
from ..facts.dags import DagReader, DagRun
from ..facts.runs.attempts import SLACK, Attempt
from ..facts.runs.reader import JobHistory, attempts_of
from ..facts.runs.run import Ender, Outcome, Run, cluster_of
from ..facts.runs.witness import number
from ..logs.jobs.faults import describe_fault
from ..messages.catalogue import recognise
from . import causes, verdict
from .answer import Answer
from .dag import NodeEnd, dag_answer, dag_lines
from .factory import unmade_answer
from .own_records import OwnRecords
from .own_runs import foreign_runs
from .thread import Thread
from .timeline import timeline
from .waiting import held_answer, idle_answer

_STATUS = {1: "idle", 2: "running", 3: "removed", 4: "completed", 5: "held", 6: "sending output", 7: "suspended"}
_VACATE_COUNT = re.compile(r"(\w+) = (\d{1,9})")


def job_id(text: str) -> str:
    """`12` and `012.000.000` are both `12.0`."""
    found = re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,10})(?:\.0+)?)?", text.strip())
    if not found:
        raise Problem(f"'{printable(text[:40])}' is not a job id", "Give it as CLUSTER.PROC, such as 7312.0.")
    return f"{int(found[1])}.{int(found[2] or 0)}"


class JobRecords:
    def __init__(self, job: str, own: OwnRecords | None = None) -> None:
        self.job = job
        self.own = own or OwnRecords()
        self.schedd: str | None = None
        self.needs_name = False  # the id alone may mean another job
        self.pool: str | None = None  # if it is not this machine's
        self.ad: Mapping[str, object] = {}  # by lower-case name
        self.waiting: Analysis | None = None
        self.analysis = ""  # from an older recording
        self.factory: Mapping[str, object] | None = None  # its cluster's ad, if that has yet to make it
        self.node_ends: dict[str, NodeEnd] = {}  # of a DAG's failed nodes, by job
        self.quotes: list[Quote] = []
        self.blind_spots: list[BlindSpot] = []
        self.now = 0.0
        self._history = JobHistory(job)
        self._thread = Thread(job)
        self._dags = DagReader(job)
        self.interest = self._thread.interest

    def feed(self, records: Sequence[LogRecord], since: float = 0.0) -> None:
        """In order within each file. Those before `since` only help to tell the job's own from its namesakes'."""
        records = [each for each in self.own.pick(records, self.job) if each.time >= since]
        self._history.feed(records)
        self._thread.feed(records)
        for record in records:
            if record.event and record.event.number == CLUSTER_SUBMITTED:
                if self.factory is None and str(record.event.attributes.get("Cluster")) == cluster_of(self.job):
                    self.factory = {}
            elif record.kind is LogKind.DAGMAN and (found := recognise(record)):
                self._dags.take(record, found[0].says, found[1])
        self.now = max(self.now, max((record.time for record in records), default=0.0))

    def attempts(self) -> list[Attempt]:
        foreign = set(self._foreign_runs())
        attempts = attempts_of(run for run in self._history.runs() if run not in foreign)
        known = [each for each in attempts if not each.runs[0].witness.on_execute_side]
        return known if self.ad and known else attempts

    def _foreign_runs(self) -> list[Run]:
        return foreign_runs(self._history.runs(), self.ad, self.own.has_namesakes)

    def settings(self) -> list[Setting]:
        """The expressions worth quoting, the latest first."""
        held = causes.setting_of_hold(number(self.ad.get("holdreasoncode")), self.last_host)
        found = [held, *map(causes.setting_behind, reversed(self.attempts()))]
        return list(dict.fromkeys(each for each in found if each and (each.host or each.daemon != "STARTD")))

    @property
    def dag(self) -> DagRun | None:
        """If the job is a DAGMan."""
        return self._dags.of_job

    @property
    def last_host(self) -> str | None:
        return (self._text("remotehost") or self._text("lastremotehost")).rpartition("@")[2] or None

    def story(self) -> Story:
        """Raises Problem when nothing at all is known of the job."""
        story = self._story()
        why = f"another schedd has a job {self.job} too, and these lines do not say which job they are about"
        unseen = [BlindSpot(None, f"part of {log}", why) for log in sorted(self.own.left_out)]
        story = replace(story, blind_spots=(*story.blind_spots, *unseen), needs_name=self.needs_name)
        if self.schedd and (self.needs_name or self.pool):
            return replace(story, remedy=aimed_at(story.remedy, self.schedd, self.pool))
        return story

    @property
    def _key(self) -> JobKey:
        return JobKey(self.schedd, self.job)

    def _story(self) -> Story:
        attempts = self.attempts()
        records = self._thread.records(attempts, self._foreign_runs())
        if self.dag:
            return self._dag_story(self.dag, records)
        if not (attempts or records or self.ad):
            if self.factory is not None:
                unmade = unmade_answer(self.job, self.factory)
                return Story(
                    self._key, "not made yet", (unmade.sentence,), unmade.remedy, blind_spots=(*self.blind_spots,)
                )
            unseen = "".join(f"; {spot.what}: {spot.why}" for spot in self.blind_spots)
            cure = next((spot.cure for spot in self.blind_spots if spot.cure), "Check the id, and the submit host.")
            raise Problem(f"Nothing is known of job {self.job}{unseen}", cure)
        tries = [self._try(each, each is attempts[-1]) for each in attempts]
        present = self._present(records, attempts)
        told_already = present and present.stuck and [each.outcome for each in attempts] == [Outcome.HELD]
        past = [] if told_already else [*verdict.sentences(self.job, tries), *self._counted_evictions(attempts)]
        first = bool(present and (present.stuck or not past))
        sentences = past
        if present:
            named = present.sentence.replace("It ", f"Job {self.job} ", 1)
            sentences = [named, *past] if first else [*past, present.sentence]
        status = self._status
        return Story(
            job=self._key,
            status=f"{status}, owned by {self._text('owner')}" if status else "",
            verdict=tuple(sentences),
            remedy=present.remedy if present and first else verdict.remedy(self.job, attempts),
            quotes=tuple(self.quotes),
            attempts=tuple(tries),
            timeline=timeline(records, attempts),
            blind_spots=(*self.blind_spots, *verdict.gaps(attempts, tries), *self._missing_runs(len(tries))),
            zoned=any(record.zoned for record in records) or not records,
        )

    def _dag_story(self, dag: DagRun, records: Sequence[LogRecord]) -> Story:
        """DAGMan runs on the submit host and exits with 1 whatever failed, so its own run says nothing."""
        answers = [dag_answer(self.job, dag, self.node_ends)]
        if self._status in ("held", "idle") and (present := self._present(records, [])):
            answers.insert(0, present)
        lines = {id(record): record for record in (*records, *dag_lines(dag))}
        return Story(
            job=self._key,
            status=f"{self._status}, owned by {self._text('owner')}" if self._status else "",
            verdict=tuple(answer.sentence for answer in answers),
            remedy=answers[0].remedy,
            timeline=timeline(list(lines.values()), []),
            blind_spots=tuple(self.blind_spots),
            zoned=dag.last.zoned,
        )

    def _counted_evictions(self, attempts: Sequence[Attempt]) -> list[str]:
        """In HTCondor 25 the job's ad counts them by reason, also those that no log holds any more."""
        counts = {name: int(count) for name, count in _VACATE_COUNT.findall(self._text("numvacatesbyreason"))}
        explained = [each for each in attempts if each.reason or each.ender not in (None, Ender.SUBMIT_SIDE)]
        if sum(counts.values()) <= len(explained):
            return []
        meanings = {each.name: each.meaning for each in (*HOLDS.values(), *VACATES.values())}
        told = [f"{counted(counts[name], 'time')} as {meanings.get(name, name)}" for name in counts]
        return [f"The schedd counts the runs that were cut short: {'; '.join(told)}."]

    def _text(self, name: str) -> str:
        value = self.ad.get(name)
        return value if isinstance(value, str) else ""

    def _try(self, attempt: Attempt, last: bool) -> Try:
        if attempt.outcome is Outcome.RUNNING and (not last or self._has_left(attempt)):
            attempt = structs.replace(attempt, outcome=Outcome.STOPPED)  # its end is in no log that was read
        end = self.now if attempt.outcome is Outcome.RUNNING else attempt.ended
        seconds = None if attempt.started is None or end is None else max(0.0, end - attempt.started)
        wasted = not causes.kept_its_work(attempt) and not (last and attempt.outcome is Outcome.STOPPED)
        outcome, cause = attempt.outcome.value, causes.cause_of(attempt)
        return Try(attempt.host, attempt.slot, attempt.started, attempt.ended, seconds, outcome, cause, wasted)

    def _held_anew(self, attempt: Attempt) -> bool:
        """It was released after that run, and held again without another."""
        return abs((number(self.ad.get("enteredcurrentstatus")) or attempt.time) - attempt.time) > SLACK

    def _has_left(self, attempt: Attempt) -> bool:
        changed = number(self.ad.get("enteredcurrentstatus")) or 0
        return self._status in ("idle", "held", "removed", "completed") and changed > attempt.time

    @property
    def _status(self) -> str:
        return _STATUS.get(number(self.ad.get("jobstatus")) or 0, "")

    def _present(self, records: Sequence[LogRecord], attempts: Sequence[Attempt]) -> Answer | None:
        """Where the job stands now, unless its last run says it all."""
        status = self._status
        last_outcome = attempts[-1].outcome if attempts else None
        events = [record.event for record in records if record.event]
        event = events[-1] if events and not status else None
        # Without the queue or an event log, the last word of any other log stands.
        held = status == "held" or (event.number == HELD if event else not status and last_outcome is Outcome.HELD)
        if held and last_outcome is Outcome.HELD and attempts[-1].fault and not self._held_anew(attempts[-1]):
            what, remedy = describe_fault(attempts[-1], self.job)
            remedy += f" Then `condor_release {self.job}`."
            return Answer(f"It {what}" if what.startswith("was held") else f"It is held: it {what}", remedy, True)
        if status == "held":
            codes = number(self.ad.get("holdreasoncode")), number(self.ad.get("holdreasonsubcode")) or 0
            return held_answer(self.job, self._text("holdreason"), *codes)
        if event and event.number == HELD:
            told = event.attributes
            codes = number(told.get("HoldReasonCode")), number(told.get("HoldReasonSubCode")) or 0
            return held_answer(self.job, str(told.get("HoldReason", "")), *codes)
        if status == "idle":
            return idle_answer(self.job, self.waiting, self.analysis, self._text("lastrejmatchreason"))
        if (status == "removed" or (event and event.number == ABORTED)) and last_outcome is not Outcome.REMOVED:
            reason = str(event.attributes.get("Reason", "")) if event else self._text("removereason")
            return Answer(f"It was removed{': ' if reason else ''}{reason.rstrip('.')}.")
        if attempts:
            return None
        if status == "completed" and (code := number(self.ad.get("exitcode"))) is not None:
            return Answer(f"It has completed, with {causes.exit_words(code)}.")
        if status:
            return Answer(f"It is {status}, and no log that was read tells of its runs.")
        analyse = (
            f"If it is idle, `condortop why {self.job}` on the submit host names the requirement that no slot meets."
        )
        return Answer("It did not run, as far as these logs go.", analyse)

    def _missing_runs(self, found: int) -> Iterable[BlindSpot]:
        if (starts := number(self.ad.get("numjobstarts")) or 0) > found:
            cure = "Give jobs an event log (`log = FILE`), or set EVENT_LOG on the submit host."
            why = f"it has had {counted(starts, 'run')}, and the logs hold {found:,}"
            yield BlindSpot(None, "earlier runs", why, cure)
