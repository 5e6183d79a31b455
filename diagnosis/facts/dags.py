"""Follows each run of DAGMan through its dagman.out: which nodes failed, what it complained of, how it ended."""

import re
from dataclasses import dataclass, field

from ...model.log import LogRecord
from ..messages.message import Fields, Says
from .bounded import Recent
from .runs.event_logs import lane_of

MOST_NODES = 1000  # failed nodes of one DAG that are kept; all are counted
_REMOVED = 2  # the exit status after condor_rm, unless ABORT-DAG-ON passes on a node's
_RESTART = 3  # the exit status with which DAGMan asks the schedd to run it again
_COMPLAINTS = 6
# Every DAGMan writes these, or they only repeat what another line says better.
_NO_COMPLAINT = re.compile(
    r"(?i)^\s*(?:\*\*|(?:submit )?warning|note:|usage:|argv|running: |read so far|shortcutting|failed while reading)"
    r"| setting: |Done +Pre|Idle +Held|passwords\.d|tokens\.d|Log last touched|Daemon Log is logging|DAG status"
    r"|Node Status|DAGMAN_\w+ |^\s*(?:Parsing|Wrote|Initializing|Default node|MultiLogFiles|DAG Lock|Using) "
    r"|Dumping|Runtime Statistics|checking for a cycle|Rescue DAG number|ommand [Ss]ocket at"
)
_JOB = re.compile(r"\((\d{1,10}\.\d{1,10})[.\d]*\)")


@dataclass
class FailedNode:
    name: str
    records: list[LogRecord] = field(default_factory=list[LogRecord])
    job: str | None = None
    how: str = ""  # `failed with status 3`
    script: str = ""  # PRE or POST, if it was a script that failed
    tries: int = 0  # failed attempts to submit it; 0 if submitting was not the trouble
    complaints: list[LogRecord] = field(default_factory=list[LogRecord])
    listed: Fields = field(default_factory=Fields)  # from DAGMan's closing list: error, submit_file, pre, post


@dataclass
class DagRun:
    name: str  # of the DAG file
    last: LogRecord
    job: str | None = None  # the id of DAGMan's own job
    batch: str | None = None  # the outermost DAG's job
    nodes: dict[str, FailedNode] = field(default_factory=dict[str, FailedNode])
    more_nodes: int = 0  # listed as failed, and not kept
    complaints: list[LogRecord] = field(default_factory=list[LogRecord])  # since it last turned to a node
    warning: LogRecord | None = None  # the latest, which DAGMAN_USE_STRICT may make fatal
    ending: list[LogRecord] = field(default_factory=list[LogRecord])  # the lines with which it gave up
    why: str = ""
    rescue: str = ""
    status: int | None = None
    began_work: bool = False
    from_start: bool = False  # the log holds its first line
    doomed: bool = False  # a node has failed for good
    stopped: bool = False  # removed or halted on request
    crashed: bool = False
    earlier: "DagRun | None" = None  # the run before, if that failed
    working_on: str = ""  # the node that it is submitting
    submit_file: str = ""
    entry: FailedNode | None = None  # the node that its list of failed nodes is describing

    @property
    def has_ended(self) -> bool:
        return self.status not in (None, _RESTART) or bool(self.ending)

    @property
    def has_failed(self) -> bool:
        if self.stopped or self.status == 0:
            return False
        if self.status == _REMOVED and not (self.from_start or self.why):
            return False  # an excerpt that begins after the signal
        if self.status == _RESTART and not self.ending:
            return False
        if self.has_ended or self.crashed:
            return True
        if self.doomed:
            return bool(self.nodes)
        return any(node.tries or "error" in node.listed for node in self.nodes.values())

    @property
    def failure(self) -> "DagRun | None":
        """This run if it has failed; else, until it has ended, the failed one before it."""
        if self.has_failed:
            return self
        if self.has_ended or self.stopped:
            return None
        return self.earlier


class DagReader:
    def __init__(self, wanted: str | None = None) -> None:
        """If a job id is `wanted`, `of_job` follows the last run of the DAGMan that has that id."""
        self.runs: Recent[tuple[str | None, str], DagRun] = Recent(500)  # the latest of each file
        self.failed: Recent[tuple[str | None, str], DagRun] = Recent(1000)  # so healthy DAGs do not push them out
        self.of_job: DagRun | None = None
        self._wanted = wanted

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        """Takes any recognised line of a dagman.out."""
        key = (record.host, lane_of(record.source))
        run = self.runs.get(key) or self.failed.get(key)
        if run is None or says is Says.DAG_STARTING:
            earlier = run.failure if run else None
            if earlier:
                earlier.earlier = None
            name = key[1].rpartition("/")[2].removesuffix(".dagman.out")
            run = DagRun(name, record, earlier=earlier, from_start=says is Says.DAG_STARTING)
        self.runs.put(key, run).last = record
        _read(run, record, says, fields)
        if says not in _ROUTINE:
            if run.failure:
                self.failed.put(key, run)
            else:
                self.failed.pop(key, None)
        if self._wanted and self._is_wanted(run):
            self.of_job = run

    def _is_wanted(self, run: DagRun) -> bool:
        """True if the run is the wanted job's. One that names no job counts by its batch, until one does name it."""
        if run.job is not None:
            return run.job == self._wanted
        if self.of_job is not None and self.of_job.job == self._wanted:
            return False
        return run.batch == self._wanted


_ROUTINE = (Says.DAG_NODE_EVENT, Says.DAG_SUBMITTING, Says.DAG_SUBMIT_FILE, Says.DAG_NODE_LISTED, Says.DAG_COMPLAINT)


def _read(run: DagRun, record: LogRecord, says: Says, fields: Fields) -> None:
    if says in (Says.DAG_STARTING, Says.DAG_EXITING, Says.DAG_NAMED):
        if job := fields.get("job"):
            run.job = job
        elif "cluster" in fields:
            run.job = f"{fields['cluster']}.0"
        run.batch, run.name = fields.get("batch", run.batch), fields.get("file", run.name)
        if says is Says.DAG_EXITING:
            run.status = int(fields["status"])
    elif says is Says.DAG_STOPPED:
        run.stopped = True
    elif says is Says.DAG_DOOMED:
        run.doomed = True
    elif says is Says.DAG_GIVING_UP:
        if "file" in fields:
            _complain(run, record)
        run.ending[3:] = [record]
        run.why, run.rescue = fields.get("why", run.why), fields.get("rescue", run.rescue)
        run.entry = None
        if ".dag" not in run.name:  # pasted lines have no file name to take the DAG's from
            run.name = fields.get("file") or run.rescue.partition(".rescue")[0] or run.name
    elif says is Says.DAG_NODE_LISTED and (run.entry or fields["field"] == "node"):
        _read_list(run, record, fields["field"], fields["value"].strip())
    elif says in (Says.DAG_SUBMITTING, Says.DAG_SUBMIT_FILE, Says.DAG_SUBMITTED, Says.DAG_SUBMIT_FAILED):
        _read_submission(run, record, says, fields)
    elif says is Says.DAG_NODE_ENDED:
        _read_end(run, record, fields)
    elif says is Says.DAG_NODE_RETRIED:
        run.nodes.pop(fields["node"], None)
    elif says is Says.DAG_NODE_EVENT:
        run.began_work, run.complaints, run.entry = True, [], None
    elif says in (Says.DAG_COMPLAINT, Says.DAG_NODE_LOST) or fields.get("field") == "error":
        _complain(run, record)
    elif not says.name.startswith("DAG_"):  # a fatal error, a refusal, a full disk
        run.crashed |= says in (Says.FATAL_ERROR, Says.CRASH_DUMP)
        _complain(run, record)


def _complain(run: DagRun, record: LogRecord) -> None:
    if record.text.lstrip().lower().startswith("warning"):
        run.warning = record
    elif "Warning is fatal error" in record.text:
        run.complaints = [each for each in (run.warning, record) if each]
        return
    if run.ending or _NO_COMPLAINT.search(record.text.strip().partition("\n")[0]):
        return
    run.complaints = [*run.complaints[1 - _COMPLAINTS :], record]
    node = run.nodes.get(run.working_on)
    if node and node.tries:  # the cause may come after the word that the submission failed
        node.complaints = run.complaints


def _failed_node(run: DagRun, name: str) -> FailedNode:
    if name not in run.nodes and len(run.nodes) >= MOST_NODES:
        return FailedNode(name)
    return run.nodes.setdefault(name, FailedNode(name))


def _read_submission(run: DagRun, record: LogRecord, says: Says, fields: Fields) -> None:
    run.began_work = True
    if says is Says.DAG_SUBMITTING:
        run.working_on, run.submit_file, run.complaints = fields["node"], "", []
    elif says is Says.DAG_SUBMIT_FILE:
        run.working_on, run.submit_file = fields.get("node", run.working_on), fields["file"]
    elif says is Says.DAG_SUBMITTED:
        run.nodes.pop(run.working_on, None)
        run.complaints = []
    else:
        node = _failed_node(run, run.working_on)
        node.tries = int(fields.get("tries") or node.tries or 1)
        node.complaints, node.records[1:] = run.complaints, [record]
        if run.submit_file:
            node.listed["submit_file"] = run.submit_file


def _read_end(run: DagRun, record: LogRecord, fields: Fields) -> None:
    name, script = fields["node"], fields.get("script", "")
    run.began_work = True
    if not fields["how"]:
        if script:  # a script's success clears the node; a job's does not, as the node may have several
            run.nodes.pop(name, None)
        return
    node = _failed_node(run, name)
    if node.how and not script:
        return  # the first job to fail takes the others with it
    node.how, node.script, node.records[1:] = fields["how"], script, [record]
    if script and name == run.working_on:
        node.complaints = run.complaints
    if "cluster" in fields:
        node.job = f"{fields['cluster']}.{fields['proc']}"


def _read_list(run: DagRun, record: LogRecord, name: str, value: str) -> None:
    """Reads a line of DAGMan's list of nodes. A node counts as failed only if its entry has an error."""
    if name == "node":
        run.entry = run.nodes.get(value) or FailedNode(value)
    elif node := run.entry:
        node.listed[name] = value[:1000]
        if name != "error":
            return
        node.records[2:] = [record]
        if node.job is None and (job := _JOB.search(value)):
            node.job = job[1]
        if node.name in run.nodes or len(run.nodes) < MOST_NODES:
            run.nodes[node.name] = node
        else:
            run.more_nodes += 1
