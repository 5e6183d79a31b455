"""The findings that are seen from logs: each record goes to the reducers that want what it says."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...model.finding import Finding
from ...model.log import LogKind, LogRecord
from ...model.state import State
from ...model.tuning import Tuning
from ..kinds import DEFAULTS
from ..unexplained.failures import FAILURE_EVENTS
from ..unexplained.rule import UnexplainedErrors
from ..unexplained.sifting import LANDMARKS, need_of
from ..verdict import Verdict
from .access import Access
from .black_holes import BlackHoles
from .collectors import Collectors
from .crashes import Crashes
from .dags import Dags
from .disks import Disks
from .jobs.exit_codes import ExitCodes
from .jobs.findings import job_findings
from .jobs.ledger import JobLedger
from .messages.catalogue import interest, recognise
from .messages.message import Fields, Says
from .outlook import Outlook
from .process_rows import ProcessRows
from .runs.event_logs import TOLD
from .runs.reader import ABOUT_RUNS, RunReader
from .runs.run import CLUSTER_GONE, Run, short_name
from .site import SiteRules
from .starter_crashes import StarterCrashes
from .starters import Starters

_CLOCKS_DIFFER = 3600

Reducer = Callable[[LogRecord, Says, Fields], None]


class LogRules:
    def __init__(self, tuning: Tuning, live: bool) -> None:
        self._live = live
        self._limits = limits = tuning.over(DEFAULTS)
        self._runs = RunReader(self._hear)
        self._jobs = JobLedger(limits, live, self._runs.under_way)
        self._exit_codes = ExitCodes(limits, self._runs.under_way)
        self._holes = BlackHoles(limits, self._runs.under_way)
        self._dags = Dags(limits, self._runs.under_way)
        self._starters = Starters(limits, live, self._runs)
        self._starter_crashes = StarterCrashes(limits, live, self._runs.under_way)
        self._crashes = Crashes(limits)
        self._site = SiteRules(tuning.site_rules, live)
        self._rows = ProcessRows()
        self.unexplained = UnexplainedErrors(limits, tuning.silences, live)
        access, collectors, disks = Access(limits, live), Collectors(limits, live), Disks(limits, live)
        self._finders = (self._crashes, self._starters, self._holes, self._dags, access, collectors, disks, self._site)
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
            self._dags.take: tuple(says for says in Says if says.name.startswith("DAG_")),
            access.take: (Says.ACCESS_REFUSED, Says.ACCESS_NOT_GIVEN),
            collectors.take: (Says.COLLECTOR_FAILED, Says.CONNECT_FAILED, Says.STARTING_UP),
            disks.take: (
                *(Says.LOG_UNWRITABLE, Says.NO_SPACE, Says.FATAL_ERROR),
                *(Says.RUN_FAULT, Says.DAEMON_ENDED, Says.SHADOW_EXITED),
            ),
        }
        self._reducers = {says: [reducer for reducer, wanted in wants.items() if says in wanted] for says in Says}
        literals = self._site.literals()
        self.interest = None
        if literals is not None:
            self.interest = interest([*literals, *map(str.encode, LANDMARKS)], details=False, need_of=need_of)
            self.interest.events = None if literals else TOLD | FAILURE_EVENTS

    def feed(self, records: Iterable[LogRecord]) -> None:
        """Takes records that are in order within each file."""
        site = self._site if self._site.rules else None
        take_failure = self.unexplained.take
        for record in records:
            if not (self._live and record.kind is LogKind.DAGMAN):  # a user writes that file
                take_failure(record)
            if record.excerpt:
                self._rows.take(record)
            if site:
                site.take(record)
            if (event := record.event) is not None:
                if event.number == CLUSTER_GONE and record.job:
                    self._dags.ended(record.job, record, only_news=True)
                self._runs.events.take(record, event)
            elif found := recognise(record):
                message, fields = found
                if record.kind is LogKind.DAGMAN and self._live and message.log is not LogKind.DAGMAN:
                    continue  # a user writes that file
                says = message.says
                if says in ABOUT_RUNS:
                    self._runs.take(record, message, fields)
                for reducer in self._reducers[says]:
                    reducer(record, says, fields)

    def judge(self, state: State) -> Verdict:
        outlook = Outlook(state, self._live, self._limits["logs"]["active_for"])
        if self._live:
            windows = (self._limits[kind]["window"] for kind in ("eviction-loop", "shadow-exception-loop"))
            self._jobs.forget_before(state.now - max(windows) - outlook.active_for - _CLOCKS_DIFFER)
        others = [finding for finder in self._finders for finding in finder.findings(outlook)]
        holes = {short_name(each.subject) for each in others if each.kind == "black-hole"}
        for crashes in self._starter_crashes.findings(outlook):  # the submit side's logs tell more of the same
            if not (short_name(crashes.host) in holes if crashes.host else holes):
                others.append(crashes)
        troubles = [*self._jobs.troubles(), *self._exit_codes.troubles(holes)]
        findings = [*others, *job_findings(troubles, outlook, self._limits)]
        logged = {finding.kind for finding in findings}
        findings += [finding for finding in self._rows.findings() if finding.kind not in logged]
        findings = self.unexplained.account(list(_distinct(findings)), outlook)
        return Verdict(tuple(findings))

    def _hear(self, run: Run) -> None:
        self._jobs.hear(run)
        self._exit_codes.hear(run)
        self._holes.streaks.hear(run)
        self._dags.hear(run)
        self._starters.hear(run)

    def _child_hung(self, record: LogRecord, says: Says, fields: Fields) -> None:
        """A startd's children are starters."""
        reducer = self._starters.take if record.kind is LogKind.STARTD else self._crashes.deaths.take
        reducer(record, says, fields)


def _distinct(findings: Iterable[Finding]) -> Iterable[Finding]:
    """Two submit hosts may each have a job 12.0 that fails on the same machine."""
    seen: set[str] = set()
    for finding in sorted(findings, key=lambda each: not each.active):
        while finding.id in seen:
            finding = replace(finding, detail=finding.detail + "+")
        seen.add(finding.id)
        yield finding
