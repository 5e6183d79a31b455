"""dag-failed: DAGMan gave up, cannot start, or cannot submit a node."""

from collections.abc import Iterator
from typing import NamedTuple

from ....model.finding import Finding, Severity
from ....model.job_key import JobKey
from ....model.log import LogRecord
from ...context.logs import LogContext
from ...evidence import cite
from ...explain.failed_dags import failed_nodes, remedy, telling_lines, what_happened
from ...facts.dags import DagReader, DagRun
from ...facts.log_reader import LogReader, ReaderSetup
from ...kinds import DAG_FAILED, LOGS
from ...messages.message import Fields, Says
from ...rule import log_rule


class _FailedDag(NamedTuple):
    host: str | None
    run: DagRun
    is_running_again: bool
    is_one_of_many: bool


class _DagLogs(LogReader[_FailedDag]):
    hears_dag_logs = True

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._dags = DagReader()

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        self._dags.take(record, says, fields)

    def incidents(self, context: LogContext) -> Iterator[_FailedDag]:
        failed = [
            (host, run, latest is not run)
            for (host, _), latest in self._dags.failed.items()
            if (run := latest.failure) and context.counts(host, run.last.time)
        ]
        are_many = len(failed) >= context.thresholds[LOGS]["many_jobs"]
        return (_FailedDag(*each, are_many) for each in failed)


@log_rule(DAG_FAILED, reads=_DagLogs)
def failed_dags(context: LogContext, dag: _FailedDag) -> Iterator[Finding]:
    run = dag.run
    summary, advice, severity = what_happened(run), remedy(run), context.job_severity
    if dag.is_running_again:
        summary += " It has been submitted again, and is still at work."
        advice, severity = "See how the new run goes.", Severity.INFO
    elif dag.is_one_of_many:
        severity = Severity.WARNING
    records, nodes = telling_lines(run), failed_nodes(run)
    job, schedd = run.job or run.batch, context.schedd_of(run.last)
    yield DAG_FAILED.finding(
        dag.host,
        job or run.name,
        summary,
        advice,
        min(record.time for record in records),
        max(record.time for record in records),
        severity=severity,
        evidence=cite(records),
        job=JobKey.of(schedd, job),
        jobs=JobKey.all_of(schedd, filter(None, (job, *(node.job for node in nodes)))),
        count=max(1, len(nodes) + run.more_nodes),
        active=not (dag.is_running_again and context.live),
        zoned=run.last.zoned,
        detail=run.name if job else "",
    )
