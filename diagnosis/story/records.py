"""Gathers what is known of one job, and makes its story of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from ...model.commands import aimed_at, fetching_advice
from ...model.events import ABORTED, CLUSTER_SUBMITTED, EXECUTE, HELD
from ...model.finding import BlindSpot
from ...model.job_key import JobKey, cluster_of
from ...model.job_status import IN_A_RUN, JobStatus
from ...model.log import JobEvent, LogKind, LogRecord
from ...model.names import host_of
from ...model.problem import Problem
from ...model.story import Quote, Setting, Story, Try
from ...model.text import counted, printable
from ...model.waiting import Analysis, Cause, NodeJob, TransferQueue
from ..explain.holds import HOLDS
from ..explain.job_faults import describe_fault
from ..explain.vacates import VACATES
from ..facts.dag_progress import DagProgress
from ..facts.dags import DagReader, DagRun
from ..facts.runs.attempts import SLACK, Attempt
from ..facts.runs.reader import JobHistory, attempts_of
from ..facts.runs.run import Ender, Fault, Outcome, Run
from ..facts.runs.witness import number
from ..messages.catalogue import recognise
from . import causes, suspicion, unstarted, verdict
from .answer import Situation
from .dag import NodeRemains, dag_answer, dag_lines
from .dag_at_work import waits_of
from .factory import unmade_answer
from .incidents import Suspicion
from .job_lines import JobLines
from .own_records import OwnRecords
from .own_runs import foreign_runs
from .timeline import timeline
from .waiting import held_situation, idle_situation

_STATUS_WORDS = {
    JobStatus.IDLE: "idle",
    JobStatus.RUNNING: "running",
    JobStatus.REMOVED: "removed",
    JobStatus.COMPLETED: "completed",
    JobStatus.HELD: "held",
    JobStatus.TRANSFERRING: "sending output",
    JobStatus.SUSPENDED: "suspended",
}
_NOT_RUNNING = (JobStatus.IDLE, JobStatus.HELD, JobStatus.REMOVED, JobStatus.COMPLETED)
_VACATE_COUNT = re.compile(r"(\w+) = (\d{1,9})")


def job_id(text: str) -> str:
    """`12` and `012.000.000` are both `12.0`."""
    found = re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,10})(?:\.0+)?)?", text.strip())
    if not found:
        raise Problem(f"'{printable(text[:40])}' is not a job id", "Give it as CLUSTER.PROC, such as 7312.0.")
    return f"{int(found[1])}.{int(found[2] or 0)}"


def _removed(reason: str, last: Attempt | None) -> Situation | None:
    if last and last.outcome is Outcome.REMOVED:
        return None  # the attempt tells of the removal
    if reason:
        return Situation(f"was removed: {reason.rstrip('.')}.")
    return Situation("was removed.")


class JobRecords:
    def __init__(self, job: str, own: OwnRecords | None = None) -> None:
        self.job = job
        self.own = own or OwnRecords()
        self.schedd: str | None = None
        self.needs_name = False  # the id alone may mean another job
        self.pool: str | None = None  # the job's pool, if that is not this machine's
        self.ad: Mapping[str, object] = {}  # by lower-case name
        self.waiting: Analysis | None = None
        self.transfers: TransferQueue | None = None
        self.nodes: list[NodeJob] | None = None  # a DAGMan's jobs, if the queue was read
        self.factory: Mapping[str, object] | None = None  # its cluster's ad, if that has yet to make it
        self.node_ends: dict[str, NodeRemains] = {}  # what is left of a DAG's failed nodes, by job id
        self.quotes: list[Quote] = []
        self.blind_spots: list[BlindSpot] = []
        self.now = 0.0
        self._history = JobHistory(job)
        self._lines = JobLines(job)
        self._dags = DagReader(job)
        self._progress = DagProgress()
        self.interest = self._lines.interest

    def feed(self, records: Sequence[LogRecord], since: float = 0.0) -> None:
        """Takes records, which must be in order within each file.

        Those before `since` are not part of the story. They only help to tell this job from others of its id.
        """
        records = [each for each in self.own.pick(records, self.job) if each.time >= since]
        self._history.feed(records)
        self._lines.feed(records)
        for record in records:
            if record.event and record.event.number == CLUSTER_SUBMITTED:
                if self.factory is None and str(record.event.attributes.get("Cluster")) == cluster_of(self.job):
                    self.factory = {}
            elif record.event and record.event.number == EXECUTE and self.ad:
                self.ad = unstarted.with_execution_at(self.ad, record.time)
            elif record.kind is LogKind.DAGMAN:
                self._take_dag_line(record)
        self.now = max(self.now, max((record.time for record in records), default=0.0))

    def _take_dag_line(self, record: LogRecord) -> None:
        if found := recognise(record):
            self._dags.take(record, found[0].says, found[1])
        if self.dag and (record.host, record.source) == (self.dag.last.host, self.dag.last.source):
            self._progress.take(record)

    def suspicion(self) -> Suspicion:
        """Where to look for what keeps the job from executing."""
        status = self._status
        if status is JobStatus.IDLE:
            if self._fails_after_its_match():
                lost = unstarted.lost_matches(self.ad, self._lines.records([], []))
                return suspicion.of_unstarted_job(list(lost) or [unstarted.host_in(self.ad)])
            return suspicion.of_idle_job(self.waiting)
        if self._is_unstarted and not (self.ad.get("transferqueued") or self.ad.get("transferringinput")):
            return suspicion.of_unstarted_job([unstarted.host_in(self.ad)])
        return Suspicion()

    def _fails_after_its_match(self) -> Situation | None:
        """The situation of an idle job that nothing keeps from a match, if its matches come to nothing."""
        if suspicion.cause_of_idling(self.waiting) not in (Cause.NOT_FOUND, Cause.NEXT_CYCLE, Cause.COOL_DOWN):
            return None
        if situation := unstarted.never_executed(self.ad):
            return situation
        if lost := unstarted.lost_matches(self.ad, self._lines.records([], [])):
            return unstarted.never_claimed(lost)
        return None

    @property
    def is_in_a_run(self) -> bool:
        return self._status in IN_A_RUN

    @property
    def _is_unstarted(self) -> bool:
        return self.is_in_a_run and not unstarted.has_begun(self.ad)

    def attempts(self) -> list[Attempt]:
        foreign = set(self._foreign_runs())
        attempts = attempts_of(run for run in self._history.runs() if run not in foreign)
        known_to_submit_side = [each for each in attempts if not each.runs[0].witness.on_execute_side]
        if self.ad and known_to_submit_side:
            return known_to_submit_side
        return attempts

    def _foreign_runs(self) -> list[Run]:
        return foreign_runs(self._history.runs(), self.ad, self.own.has_namesakes)

    def settings(self) -> list[Setting]:
        """The expressions worth quoting, the latest first."""
        held = causes.setting_of_hold(number(self.ad.get("holdreasoncode")), self.last_host)
        found = filter(None, [held, *map(causes.setting_behind, reversed(self.attempts()))])
        # A startd's setting can be looked up only if its host is known.
        return list(dict.fromkeys(each for each in found if each.host or each.daemon != "STARTD"))

    @property
    def dag(self) -> DagRun | None:
        """The job's last run as a DAGMan, or None if it is no DAGMan."""
        return self._dags.of_job

    @property
    def last_host(self) -> str | None:
        return host_of(self._text("remotehost") or self._text("lastremotehost")) or None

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
        records = self._lines.records(attempts, self._foreign_runs())
        if self.dag:
            return self._dag_story(self.dag, records)
        if not (attempts or records or self.ad):
            return self._unmade_story()
        tries = [self._try(each, each is attempts[-1]) for each in attempts]
        sentences, remedy = self._verdict(self._situation(records, attempts), attempts, tries)
        return Story(
            job=self._key,
            status=self._status_line,
            verdict=tuple(sentences),
            remedy=remedy,
            quotes=tuple(self.quotes),
            attempts=tuple(tries),
            timeline=timeline(records, attempts),
            blind_spots=(*self.blind_spots, *verdict.gaps(attempts, tries), *self._missing_runs(len(tries))),
            zoned=any(record.zoned for record in records) or not records,
        )

    def _verdict(
        self, now: Situation | None, attempts: Sequence[Attempt], tries: Sequence[Try]
    ) -> tuple[list[str], str]:
        """Returns the sentences and the remedy. The present comes first if the job is stuck, and else the past."""
        if self._is_unstarted:
            tries = [each for each in tries if not each.is_running]
        past = [*verdict.sentences(self.job, tries), *self._counted_evictions(attempts)]
        if now is None:
            return past, verdict.remedy(self.job, attempts)
        if past and not now.stuck:
            return [*past, now.said_of("It").sentence], verdict.remedy(self.job, attempts)
        if now.stuck and [each.outcome for each in attempts] == [Outcome.HELD]:
            past = []  # it would only tell of the same hold again
        remedy = now.remedy
        if unstarted.never_executed(self.ad) and self._status is not JobStatus.HELD:
            remedy = verdict.remedy(self.job, attempts) or remedy
        return [now.said_of(f"Job {self.job}").sentence, *past], remedy

    def _unmade_story(self) -> Story:
        """The story of a job that has no ad and no lines. Raises Problem unless its cluster makes its jobs late."""
        if self.factory is None:
            unseen = "".join(f"; {spot.what}: {spot.why}" for spot in self.blind_spots)
            cure = next((spot.cure for spot in self.blind_spots if spot.cure), "Check the id, and the submit host.")
            raise Problem(f"Nothing is known of job {self.job}{unseen}", cure)
        answer = unmade_answer(self.job, self.factory)
        return Story(self._key, "not made yet", (answer.sentence,), answer.remedy, blind_spots=tuple(self.blind_spots))

    def _dag_story(self, dag: DagRun, records: Sequence[LogRecord]) -> Story:
        """The story of a DAGMan, without its own runs: it exits with 1 whatever has failed, so they say nothing."""
        answers = [dag_answer(self.job, dag, self.node_ends)]
        if self._status in (JobStatus.HELD, JobStatus.IDLE) and (now := self._situation(records, [])):
            answers.insert(0, now.said_of("It"))
        elif self._status not in _NOT_RUNNING and not (dag.has_ended or dag.stopped):
            answers += waits_of(self._progress, self.nodes, self.waiting, self.now)
        lines = {id(record): record for record in (*records, *dag_lines(dag))}
        return Story(
            job=self._key,
            status=self._status_line,
            verdict=tuple(answer.sentence for answer in answers),
            remedy=next((answer.remedy for answer in answers if answer.remedy), ""),
            timeline=timeline(list(lines.values()), []),
            blind_spots=tuple(self.blind_spots),
            zoned=dag.last.zoned,
        )

    def _counted_evictions(self, attempts: Sequence[Attempt]) -> list[str]:
        """A sentence on the evictions that HTCondor 25 counts in the job's ad, if the logs explain fewer."""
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

    def _try(self, attempt: Attempt, is_last: bool) -> Try:
        end = attempt.ended
        if attempt.outcome is Outcome.RUNNING:
            if is_last and not self._has_left(attempt):
                end = self.now
            else:
                attempt = structs.replace(attempt, outcome=Outcome.STOPPED)  # its end is in no log that was read
        seconds = None
        if attempt.started is not None and end is not None:
            seconds = max(0.0, end - attempt.started)
        may_have_finished = is_last and attempt.outcome is Outcome.STOPPED
        wasted = not (may_have_finished or causes.kept_its_work(attempt))
        outcome, cause = attempt.outcome.value, causes.cause_of(attempt)
        is_running = attempt.outcome is Outcome.RUNNING
        if is_running and self._is_unstarted:
            cause = cause or "it has not begun to execute"
        return Try(
            attempt.host, attempt.slot, attempt.started, attempt.ended, seconds, outcome, cause, wasted, is_running
        )

    def _held_anew(self, attempt: Attempt) -> bool:
        """True if the job was released after that attempt, and held again without another run."""
        return abs((number(self.ad.get("enteredcurrentstatus")) or attempt.time) - attempt.time) > SLACK

    def _has_left(self, attempt: Attempt) -> bool:
        """True if the job's ad shows that this attempt is over."""
        changed = number(self.ad.get("enteredcurrentstatus")) or 0
        return self._status in _NOT_RUNNING and changed > attempt.time

    @property
    def _status(self) -> JobStatus | None:
        """The status in the job's ad, or None if there is no ad or a story has no word for that status."""
        code = number(self.ad.get("jobstatus"))
        return next((status for status in _STATUS_WORDS if status == code), None)

    @property
    def _status_line(self) -> str:
        if self._status is None:
            return ""
        words = "not started yet" if self._is_unstarted else _STATUS_WORDS[self._status]
        return f"{words}, owned by {self._text('owner')}"

    def _situation(self, records: Sequence[LogRecord], attempts: Sequence[Attempt]) -> Situation | None:
        """Returns where the job stands now, or None if its last attempt says it all.

        The job's ad decides. Without one its last event does, and without that the last word of any other log.
        """
        last = attempts[-1] if attempts else None
        if status := self._status:
            return self._situation_by_ad(status, last)
        if events := [record.event for record in records if record.event]:
            return self._situation_by_event(events[-1], last)
        if last:
            return self._held_for_fault(last)
        return self._never_ran()

    def _situation_by_ad(self, status: JobStatus, last: Attempt | None) -> Situation | None:
        if status is JobStatus.HELD:
            code, subcode = number(self.ad.get("holdreasoncode")), number(self.ad.get("holdreasonsubcode")) or 0
            return self._held_for_fault(last) or held_situation(self.job, self._text("holdreason"), code, subcode)
        if status is JobStatus.IDLE:
            return self._fails_after_its_match() or idle_situation(self.job, self.waiting)
        if status in IN_A_RUN and (situation := unstarted.in_its_slot(self.ad, self.transfers, self.now)):
            return situation
        if status is JobStatus.REMOVED:
            return _removed(self._text("removereason"), last)
        if status is JobStatus.COMPLETED and self.ad.get("stageinfinish") and not self.ad.get("stageoutfinish"):
            remedy = fetching_advice([self.job], self._text("owner"))
            return Situation("has completed, and its output waits in SPOOL.", remedy, stuck=True)
        if last:
            return None
        if status is JobStatus.COMPLETED and (code := number(self.ad.get("exitcode"))) is not None:
            return Situation(f"has completed, with {causes.exit_words(code)}.")
        return Situation(f"is {_STATUS_WORDS[status]}, and no log that was read tells of its runs.")

    def _situation_by_event(self, event: JobEvent, last: Attempt | None) -> Situation | None:
        attributes = event.attributes
        if event.number == HELD:
            reason = str(attributes.get("HoldReason", ""))
            code, subcode = number(attributes.get("HoldReasonCode")), number(attributes.get("HoldReasonSubCode")) or 0
            return self._held_for_fault(last) or held_situation(self.job, reason, code, subcode)
        if event.number == ABORTED:
            return _removed(str(attributes.get("Reason", "")), last)
        if last:
            return None
        return self._never_ran()

    def _held_for_fault(self, last: Attempt | None) -> Situation | None:
        """Describes the fault for which the last attempt was held, if that is the hold that the job is in."""
        if last is None or last.outcome is not Outcome.HELD:
            return None
        if last.fault is None or self._held_anew(last):
            return None
        what, remedy = describe_fault(last, self.job)
        if last.fault not in (Fault.MEMORY, Fault.CREDENTIAL):  # these two are described as holds already
            what = f"is held: it {what}"
        return Situation(what, f"{remedy} Then `condor_release {self.job}`.", stuck=True)

    def _never_ran(self) -> Situation:
        remedy = (
            f"If it is idle, `condortop why {self.job}` on the submit host names the requirement that no slot meets."
        )
        return Situation("did not run, as far as these logs go.", remedy)

    def _missing_runs(self, found: int) -> Iterable[BlindSpot]:
        if (starts := number(self.ad.get("numjobstarts")) or 0) > found:
            cure = "Give jobs an event log (`log = FILE`), or set EVENT_LOG on the submit host."
            why = f"it has had {counted(starts, 'run')}, and the logs hold {found:,}"
            yield BlindSpot(None, "earlier runs", why, cure)
