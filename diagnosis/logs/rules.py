"""The findings that are seen from logs: each record goes to the reducers that want what it says."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...model.finding import Finding
from ...model.log import UNKNOWN_SCHEDD, JobEvent, LogKind, LogRecord
from ...model.state import State
from ...model.tuning import Tuning
from ..facts.runs.event_logs import TOLD
from ..facts.runs.reader import ABOUT_RUNS, RunReader
from ..facts.runs.run import CLUSTER_GONE, Run, Witness, short_name
from ..facts.runs.shared_events import SharedEvents
from ..kinds import DEFAULTS
from ..messages.catalogue import Interest, interest
from ..messages.message import Fields, Says
from ..naming import with_own_id
from ..unexplained.failures import FAILURE_EVENTS
from ..unexplained.rule import UnexplainedErrors
from ..unexplained.sifting import landmarks, need_of
from ..verdict import Verdict
from .access import Access
from .black_holes import BlackHoles
from .collectors import Collectors
from .crashes import Crashes
from .credentials import Credentials
from .dags.failed import FailedDags
from .dags.stalled import StalledDags
from .disks import Disks
from .dns import SlowDns
from .downs import DOWNS_WANT, Downs
from .first_look import first_look
from .jobs.exit_codes import ExitCodes
from .jobs.findings import job_findings
from .jobs.ledger import JobLedger
from .outlook import Outlook
from .process_rows import ProcessRows
from .site import SiteRules
from .starter_crashes import StarterCrashes
from .starters import Starters

_CLOCKS_DIFFER = 3600
# Every job that goes well writes these, and they tell the rules nothing.
_DULL_ENDINGS = {
    LogKind.STARTD: (b" exited with status 0",),
    LogKind.STARTER: (b" EXITING WITH STATUS 0",),
    LogKind.SHADOW: (b" EXITING WITH STATUS 100", b" EXITING WITH STATUS 115"),
}

Reducer = Callable[[LogRecord, Says, Fields], None]


class LogRules:
    def __init__(self, tuning: Tuning, live: bool) -> None:
        self._live = live
        self._limits = limits = tuning.over(DEFAULTS)
        self._runs = RunReader(self._hear)
        self._shared_events = SharedEvents()
        self._jobs = JobLedger(limits, live, self._runs.under_way)
        self._exit_codes = ExitCodes(limits, self._runs.under_way)
        self._holes = BlackHoles(limits, self._runs.under_way)
        self._dags = StalledDags(limits, self._runs.under_way)
        self._failed_dags = FailedDags(limits["logs"]["many_jobs"])
        self._downs = Downs()
        self._previous: LogRecord | None = None
        self._starters = Starters(limits, live, self._runs)
        self._starter_crashes = StarterCrashes(limits, live, self._runs.under_way)
        self._crashes = Crashes(limits)
        self._site = SiteRules(tuning.site_rules, live)
        self._rows = ProcessRows()
        self.unexplained = UnexplainedErrors(limits, tuning.silences, live)
        access, collectors, disks = Access(limits, live), Collectors(limits, live), Disks(limits, live)
        credentials, dns = Credentials(limits, live), SlowDns(limits, live)
        self._finders = (
            *(self._crashes, self._starters, self._holes, self._dags, self._failed_dags),
            *(access, credentials, dns, collectors, disks, self._site),
        )
        wants: dict[Reducer, tuple[Says, ...]] = {
            self._crashes.deaths.take: (
                *(Says.STARTING_UP, Says.DAEMON_STARTED, Says.DAEMON_ENDED, Says.DAEMON_NOT_STARTED),
                *(
                    Says.DAEMON_TOLD_TO_STOP,
                    Says.OWN_PID,
                    Says.FATAL_ERROR,
                    Says.CRASH_DUMP,
                    Says.RESTART_PUT_OFF,
                    Says.STOP_IGNORED,
                ),
            ),
            self._child_hung: (Says.CHILD_HUNG,),
            self._starters.take: (Says.STARTER_IGNORES_KILL, Says.SIGNAL_FAILED),
            self._starter_crashes.take: (Says.STARTER_CRASHED,),
            self._dags.take: (
                *(Says.DAG_NODE_EVENT, Says.DAG_QUIET, Says.DAG_NODE_PENDING, Says.DAG_NODE_LOST, Says.DAG_EXITING),
            ),
            self._downs.take: () if live else DOWNS_WANT,
            credentials.take: (
                *(Says.CREDENTIAL_FAILED, Says.CREDENTIAL_ACCEPTED, Says.ACCESS_REFUSED, Says.ACCESS_NOT_GIVEN),
            ),
            dns.take: (Says.SLOW_DNS,),
            access.take: (Says.ACCESS_REFUSED, Says.ACCESS_NOT_GIVEN),
            collectors.take: (Says.COLLECTOR_FAILED, Says.CONNECT_FAILED, Says.STARTING_UP),
            disks.take: (
                *(Says.LOG_UNWRITABLE, Says.NO_SPACE, Says.FATAL_ERROR),
                *(Says.RUN_FAULT, Says.DAEMON_ENDED, Says.SHADOW_EXITED),
            ),
        }
        self._reducers = {says: [reducer for reducer, wanted in wants.items() if says in wanted] for says in Says}
        literals = self._site.literals()
        self.interest = None if literals is None else _interest(literals)

    def feed(self, records: Iterable[LogRecord]) -> None:
        """Takes records that are in order within each file."""
        site = self._site if self._site.rules else None
        take_failure = self.unexplained.take
        previous, live, dagman, exiting = self._previous, self._live, LogKind.DAGMAN, Says.DAEMON_EXITING
        for record in records:
            before, previous = previous, record
            if record.excerpt:
                self._rows.take(record)
            if site:
                site.take(record)
            kind = record.kind
            is_trusted = not (live and kind is dagman)  # a user writes that file
            if record.event is not None:
                self._take_event(record, record.event, is_trusted)
                continue
            glance, recognised = first_look(kind, record.text)
            if is_trusted:
                take_failure(record, glance)
            if recognised is None:
                continue
            message, fields = recognised
            says, of_dag = message.says, kind is dagman or message.log is dagman
            if of_dag:
                self._failed_dags.reader.take(record, says, fields)
            if of_dag and live:  # a user writes that file, so it is believed about the DAG alone
                if message.log is not dagman:
                    continue
            elif says in ABOUT_RUNS:
                self._runs.take(record, message, fields)
            for reducer in self._reducers[says]:
                reducer(record, says, fields)
            if says is exiting:
                self._exiting(record, fields, before)
        self._previous = previous

    def judge(self, state: State) -> Verdict:
        outlook = Outlook(state, self._live, self._limits["logs"]["active_for"])
        if self._live:
            windows = (self._limits[kind]["window"] for kind in ("eviction-loop", "shadow-exception-loop"))
            self._jobs.forget_before(state.now - max(windows) - outlook.active_for - _CLOCKS_DIFFER)
            self._exit_codes.forget_before(state.now - outlook.active_for - _CLOCKS_DIFFER)
        others = [finding for finder in self._finders for finding in finder.findings(outlook)]
        looping = {(each.host, each.subject) for each in others if each.kind == "restart-loop"}
        others += [each for each in self._downs.findings(outlook) if (each.host, each.subject) not in looping]
        holes = {short_name(each.subject) for each in others if each.kind == "black-hole"}
        for crashes in self._starter_crashes.findings(outlook):  # the submit side's logs tell more of the same
            if not (short_name(crashes.host) in holes if crashes.host else holes):
                others.append(crashes)
        troubles = [*self._jobs.troubles(state.has_several_schedds), *self._exit_codes.troubles(holes)]
        findings = [*others, *job_findings(troubles, outlook, self._limits)]
        logged = {finding.kind for finding in findings}
        findings += [finding for finding in self._rows.findings() if finding.kind not in logged]
        findings = [with_own_id(finding, state) for finding in findings]
        findings = self.unexplained.account(list(_distinct(findings)), outlook)
        return Verdict(tuple(findings))

    def _take_event(self, record: LogRecord, event: JobEvent, is_trusted: bool) -> None:
        if is_trusted and event.number in FAILURE_EVENTS:
            self.unexplained.take_event(record)
        if event.number == CLUSTER_GONE and record.job:
            self._dags.ended(record.job, record, only_news=True)
        # A live host's global event log is read without its submit events, which alone tell its schedds apart.
        is_of_any_schedd = self._live and record.schedd == UNKNOWN_SCHEDD
        if not is_of_any_schedd and (attributed := self._shared_events.attribute(record)):
            self._runs.events.take(attributed, event)

    def _hear(self, run: Run) -> None:
        self._jobs.hear(run)
        if run.witness is Witness.STARTD:
            return  # it knows no exit code and no error, which the others go by
        self._holes.streaks.hear(run)
        if run.witness is Witness.STARTER:
            self._starters.hear(run)
        else:
            self._exit_codes.hear(run)
            self._dags.hear(run)

    def _exiting(self, record: LogRecord, fields: Fields, before: LogRecord | None) -> None:
        last_words = before if before and _is_just_before(before, record) else None
        self._crashes.deaths.exiting(record, fields, last_words)
        if not self._live:
            self._downs.exiting(record, fields, last_words)

    def _child_hung(self, record: LogRecord, says: Says, fields: Fields) -> None:
        """A startd's children are starters."""
        reducer = self._starters.take if record.kind is LogKind.STARTD else self._crashes.deaths.take
        reducer(record, says, fields)


def _interest(site_literals: list[bytes]) -> Interest:
    wanted = interest(lambda kind: [*site_literals, *map(str.encode, landmarks(kind))], False, need_of)
    if not site_literals:  # a site's rule may be about any event, and any status
        wanted.events = TOLD | FAILURE_EVENTS
        for kind, endings in _DULL_ENDINGS.items():
            wanted.by_kind[kind].dull_endings = endings
    return wanted


def _is_just_before(before: LogRecord, record: LogRecord) -> bool:
    same_writer = (before.host, before.source, before.pid) == (record.host, record.source, record.pid)
    return same_writer and 0 <= record.time - before.time <= 2 and not before.text.startswith("**")


def _distinct(findings: Iterable[Finding]) -> Iterable[Finding]:
    """Two submit hosts may each have a job 12.0 that fails on the same machine."""
    seen: set[str] = set()
    for finding in sorted(findings, key=lambda each: not each.active):
        while finding.id in seen:
            finding = replace(finding, detail=finding.detail + "+")
        seen.add(finding.id)
        yield finding
