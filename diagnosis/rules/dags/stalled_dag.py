"""stalled-dag: DAGMan waits for a node whose job has ended. A long job alone gives the same lines in dagman.out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ....model.finding import Finding
from ....model.log import LogRecord
from ....model.text import duration, listed
from ...context.logs import LogContext
from ...evidence import cite
from ...facts.bounded import Recent
from ...facts.log_reader import LogReader, ReaderSetup, WholeRecords
from ...facts.runs.run import CLUSTER_GONE, Outcome, Run, Witness, cluster_key
from ...kinds import STALLED_DAG
from ...messages.message import Fields, Says
from ...phrases import if_known
from ...rule import log_rule

REPORT_OVERDUE = 1500.0  # DAGMan repeats its report every 600 s while it waits
_SLACK = 60.0  # between a job's end in two logs


@dataclass
class _Pending:
    node: str
    report: LogRecord
    last_event: float | None  # when DAGMan last read any event
    end: LogRecord | None = None
    lost: bool = False


@dataclass
class _Dag:
    pending: Recent[str, _Pending] = field(default_factory=lambda: Recent(200))  # by cluster
    # For clusters that were submitted within this log: when DAGMan last saw one of their jobs end.
    ends_seen: Recent[str, float] = field(default_factory=lambda: Recent(1000))
    last_event: float | None = None
    exited: bool = False


class _StalledDag(NamedTuple):
    host: str | None
    source: str
    dag: _Dag
    stalled: dict[str, _Pending]  # by cluster


class _AwaitedNodes(LogReader[_StalledDag]):
    hears = (Says.DAG_NODE_EVENT, Says.DAG_QUIET, Says.DAG_NODE_PENDING, Says.DAG_NODE_LOST, Says.DAG_EXITING)
    # Only the schedd's side knows whether a job is to run again.
    hears_runs = tuple(witness for witness in Witness if witness < Witness.DAGMAN)
    hears_records = WholeRecords.EVENTS

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._wait = setup.thresholds[STALLED_DAG]["wait"]
        self._dags: Recent[tuple[str | None, str], _Dag] = Recent(200)
        self._ends: Recent[str, LogRecord] = Recent(5000)  # of each cluster's last run
        self._awaited: Recent[str, _Pending] = Recent(5000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.DAG_NODE_EVENT and fields["event"] not in ("SUBMIT", "JOB_TERMINATED", "JOB_ABORTED"):
            return
        dag = self._dags.touch((record.host, record.source), _Dag)
        cluster = fields.get("cluster", "")
        dag.exited = says is Says.DAG_EXITING
        if says is Says.DAG_QUIET:
            dag.last_event = record.time - int(fields["seconds"])
        elif says is Says.DAG_NODE_EVENT:
            dag.ends_seen.put(cluster, 0.0 if fields["event"] == "SUBMIT" else record.time)
            dag.pending.pop(cluster, None)
            for earlier in [each for each, pending in dag.pending.items() if pending.node == fields["node"]]:
                del dag.pending[earlier]  # a rescue DAG has run the node again
        elif says in (Says.DAG_NODE_PENDING, Says.DAG_NODE_LOST):
            before = dag.pending.get(cluster)
            end = before.end if before else self._ends.get(cluster_key(cluster, record))
            pending = _Pending(fields["node"], record, dag.last_event, end, says is Says.DAG_NODE_LOST)
            self._awaited.put(cluster_key(cluster, record), dag.pending.put(cluster, pending))

    def take_run(self, run: Run) -> None:
        if run.outcome in (Outcome.EXITED, Outcome.REMOVED):
            self._note_end(cluster_key(run.job, run.records[-1]), run.records[-1])
        elif run.outcome not in (Outcome.STOPPED, Outcome.RELEASED):
            end = self._ends.get(run.cluster)
            if end and run.time > end.time + _SLACK:
                del self._ends[run.cluster]

    def take_record(self, record: LogRecord) -> None:
        if record.job is None or not _has_left_the_queue(record):
            return
        cluster = cluster_key(record.job, record)
        pending = self._awaited.get(cluster)
        is_known = cluster in self._ends or (pending is not None and pending.end is not None)
        if not is_known:
            self._note_end(cluster, record)

    def _note_end(self, cluster: str, record: LogRecord) -> None:
        self._ends.put(cluster, record)
        if pending := self._awaited.get(cluster):
            pending.end = record

    def incidents(self, context: LogContext) -> Iterator[_StalledDag]:
        for (host, source), dag in self._dags.items():
            stalled = {
                cluster: pending
                for cluster, pending in dag.pending.items()
                if context.counts(host, pending.report.time) and (pending.lost or self._missed(dag, cluster, pending))
            }
            if stalled:
                yield _StalledDag(host, source, dag, stalled)

    def _missed(self, dag: _Dag, cluster: str, pending: _Pending) -> bool:
        if (end := pending.end) is None:
            return False
        if _has_left_the_queue(end):  # the queue's word comes with no time of the end
            return True
        if pending.report.time - end.time < self._wait or self._has_another_running(cluster, end):
            return False
        # A cluster may have more jobs than the one that ended. Then DAGMan has read that end, and rightly waits.
        if cluster in dag.ends_seen:
            return dag.ends_seen[cluster] < end.time - _SLACK
        return pending.last_event is None or pending.last_event < end.time

    def _has_another_running(self, cluster: str, end: LogRecord) -> bool:
        """True if the log that told of the end has another job of the cluster under way."""
        return any(
            run.job != end.job and run.cluster == cluster_key(cluster, end) and run.records[0].source == end.source
            for run in self.setup.runs.under_way()
            if run.witness is not Witness.DAGMAN
        )


def _has_left_the_queue(record: LogRecord) -> bool:
    return record.event is not None and record.event.number == CLUSTER_GONE


@log_rule(STALLED_DAG, reads=_AwaitedNodes)
def stalled_dags(context: LogContext, incident: _StalledDag) -> Iterator[Finding]:
    host, source, dag, stalled = incident
    cluster, first = next(iter(stalled.items()))
    last = max(pending.report.time for pending in stalled.values())
    end = first.end
    job = end.job if end and end.job else f"{cluster}.0"
    if end is None or _has_left_the_queue(end):
        since, fate = first.last_event or first.report.time, "has left the queue"
    else:
        since, fate = end.time, f"ended {duration(last - end.time)} before DAGMan's last report"
    name = source.rpartition("/")[2].removesuffix(".dagman.out")
    others = [pending.node for pending in stalled.values() if pending is not first]
    likewise = if_known(" Likewise {}.", listed(others))
    if len(dag.pending) == dag.pending.limit:
        likewise += f" Only the last {dag.pending.limit} nodes that it waits for were looked at."
    verb = "lost track of" if first.lost else "waits for"
    waits_no_more = dag.exited or context.age(host, last) > REPORT_OVERDUE
    is_over = context.live and waits_no_more and not first.lost
    yield STALLED_DAG.finding(
        host,
        job,
        f"DAGMan ({name}) {verb} node {first.node}, whose job {job} {fate}: it never read the end, "
        f"so the node's children are not submitted.{likewise}",
        "Hold and release the DAGMan job, so that it reads the node log again. If the end is missing there "
        "(a crashed schedd, a log on NFS), remove it and submit the rescue DAG.",
        since=since,
        last_seen=last,
        evidence=cite(record for pending in stalled.values() for record in (pending.end, pending.report) if record),
        job=context.key_of(job, first.report),
        count=len(stalled),
        active=not is_over,
        zoned=first.report.zoned,
    )
