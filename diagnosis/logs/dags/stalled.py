"""stalled-dag: DAGMan waits for a node whose job has ended. A long job alone gives the same lines in dagman.out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ....model.finding import Finding, Severity
from ....model.log import LogRecord
from ....model.text import duration, listed
from ....model.tuning import Limits
from ...facts.bounded import Recent
from ...facts.runs.run import CLUSTER_GONE, Outcome, Run, Witness, cluster_key
from ...messages.message import Fields, Says
from ..outlook import Outlook, cite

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


class StalledDags:
    def __init__(self, limits: Limits, under_way: Callable[[], Iterable[Run]]) -> None:
        self._under_way = under_way
        self._wait = limits["stalled-dag"]["wait"]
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

    def hear(self, run: Run) -> None:
        if run.witness >= Witness.DAGMAN or run.outcome is Outcome.RELEASED:
            return  # only the schedd's side knows whether the job is to run again
        if run.outcome in (Outcome.EXITED, Outcome.REMOVED):
            self.ended(run.job, run.records[-1])
        elif run.outcome is not Outcome.STOPPED:
            cluster = run.cluster
            if (end := self._ends.get(cluster)) and run.time > end.time + _SLACK:
                del self._ends[cluster]

    def ended(self, job: str, record: LogRecord, only_news: bool = False) -> None:
        cluster = cluster_key(job, record)
        pending = self._awaited.get(cluster)
        if only_news and (cluster in self._ends or (pending and pending.end)):
            return
        self._ends.put(cluster, record)
        if pending:
            pending.end = record

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (host, source), dag in self._dags.items():
            stalled = {
                cluster: pending
                for cluster, pending in dag.pending.items()
                if outlook.counts(host, pending.report.time) and (pending.lost or self._missed(dag, cluster, pending))
            }
            if stalled:
                yield _finding(host, source, dag, stalled, outlook)

    def _missed(self, dag: _Dag, cluster: str, pending: _Pending) -> bool:
        if (end := pending.end) is None:
            return False
        if end.event and end.event.number == CLUSTER_GONE:  # the queue's word comes with no time of the end
            return True
        if pending.report.time - end.time < self._wait or self._has_another_running(cluster, end):
            return False
        # A cluster may have more jobs than the one that ended. Then DAGMan has read that end, and rightly waits.
        seen = dag.ends_seen.get(cluster, pending.last_event)
        return seen is None or seen < end.time - (_SLACK if cluster in dag.ends_seen else 0.0)

    def _has_another_running(self, cluster: str, end: LogRecord) -> bool:
        """By the log that told of the end, which would have told of that job's too."""
        return any(
            run.job != end.job and run.cluster == cluster_key(cluster, end) and run.records[0].source == end.source
            for run in self._under_way()
            if run.witness is not Witness.DAGMAN
        )


def _finding(host: str | None, source: str, dag: _Dag, stalled: dict[str, _Pending], outlook: Outlook) -> Finding:
    cluster, first = next(iter(stalled.items()))
    last = max(pending.report.time for pending in stalled.values())
    end = first.end
    job = end.job if end and end.job else f"{cluster}.0"
    if end is None or (end.event and end.event.number == CLUSTER_GONE):
        since, fate = first.last_event or first.report.time, "has left the queue"
    else:
        since, fate = end.time, f"ended {duration(last - end.time)} before DAGMan's last report"
    name = source.rpartition("/")[2].removesuffix(".dagman.out")
    others = [pending.node for pending in stalled.values() if pending is not first]
    likewise = f" Likewise {listed(others)}." if others else ""
    if len(dag.pending) == dag.pending.limit:
        likewise += f" Only the last {dag.pending.limit} nodes that it waits for were looked at."
    verb = "lost track of" if first.lost else "waits for"
    over = outlook.live and not first.lost and (dag.exited or outlook.age(host, last) > REPORT_OVERDUE)
    return Finding(
        "stalled-dag",
        Severity.WARNING,
        host,
        job,
        f"DAGMan ({name}) {verb} node {first.node}, whose job {job} {fate}: it never read the end, "
        f"so the node's children are not submitted.{likewise}",
        "Hold and release the DAGMan job, so that it reads the node log again. If the end is missing there "
        "(a crashed schedd, a log on NFS), remove it and submit the rescue DAG.",
        since=since,
        last_seen=last,
        evidence=cite(record for pending in stalled.values() for record in (pending.end, pending.report) if record),
        job=outlook.key_of(job, first.report),
        count=len(stalled),
        active=not over,
        zoned=first.report.zoned,
    )
