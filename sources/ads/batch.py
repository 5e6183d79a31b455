"""What the queue's view asks beside the queue itself: ended jobs, DAGs' progress, factories and one job's files."""

from operator import itemgetter

from ...model.batches import DagProgress, Ending, Factory, JobFiles
from ...model.job_status import JobStatus
from ...model.pool import Job
from ...model.trends import JobEnd
from .job import JOB, JOB_ID, STATUS
from .query import Query, QuerySource
from .slot import place
from .table import Decoder, derived, flag, number, text, whole, word

MOST_ENDED = 500
MOST_ENDS = 5000
_PAUSES = {-1: "its submit description is invalid", 1: "it is held", 3: "it is being removed"}


def _ending(
    status: JobStatus, by_signal: bool, signal: int | None, code: int | None, began: float | None, ended: float | None
) -> Ending:
    if status is JobStatus.REMOVED:
        return Ending("removed", False)
    seconds = ended - began if began and ended else None
    if by_signal:
        return Ending(f"signal {signal}", True, seconds)
    if code is None:
        return Ending("completed", False, seconds)
    return Ending(f"exit {code}", code != 0, seconds)


def _last_place(slot: str | None) -> tuple[str | None, str | None]:
    if not slot:
        return None, None
    return place(slot, None)


def _pause(mode: int, reason: str) -> str:
    if mode not in _PAUSES:
        return ""
    return reason or _PAUSES[mode]


DAG = Decoder(
    DagProgress,
    job=JOB_ID,
    total=whole("DAG_NodesTotal", 0),
    done=whole("DAG_NodesDone", 0),
    failed=whole("DAG_NodesFailed", 0),
    futile=whole("DAG_NodesFutile", 0),
)
_ENDING = derived(
    _ending,
    STATUS,
    flag("ExitBySignal"),
    whole("ExitSignal"),
    whole("ExitCode"),
    number("JobCurrentStartDate"),
    number("EnteredCurrentStatus"),
)
_LAST_HOST = derived(itemgetter(1), derived(_last_place, text("LastRemoteHost")))
_FACTORY = Decoder(
    Factory,
    cluster=derived(str, whole("ClusterId", 0)),
    owner=word("Owner", ""),
    batch=word("JobBatchName", ""),
    total=whole("TotalSubmitProcs", 0),
    made=whole("JobMaterializeNextProcId", 0),
    paused=derived(_pause, whole("JobMaterializePaused", 0), text("JobMaterializePauseReason", "")),
)
_FILES = Decoder(
    JobFiles,
    command=text("Cmd", ""),
    arguments=derived(max, text("Arguments", ""), text("Args", "")),
    folder=text("Iwd", ""),
    output=text("Out", ""),
    error=text("Err", ""),
    log=text("UserLog", ""),
    submitted=number("QDate"),
)


def ended_jobs(schedd: str, host: str) -> Query[tuple[Job, DagProgress]]:
    def ended(job: Job, ending: Ending, last_host: str | None, dag: DagProgress) -> tuple[Job, DagProgress]:
        return job._replace(ending=ending, host=last_host, slot=None), dag

    rows = derived(ended, JOB.given(schedd=schedd, submit_host=host, likeness=""), _ENDING, _LAST_HOST, DAG)
    return Query("ended jobs", QuerySource.HISTORY, rows, daemon=schedd, limit=MOST_ENDED)


def job_ends(schedd: str) -> Query[JobEnd]:
    """When the latest jobs ended, and whether they failed."""

    def end(time: float | None, status: JobStatus, ending: Ending) -> JobEnd:
        return JobEnd(time or 0.0, status is JobStatus.COMPLETED and not ending.failed, ending.failed)

    rows = derived(end, number("EnteredCurrentStatus"), STATUS, _ENDING)
    return Query("completions and failures", QuerySource.HISTORY, rows, daemon=schedd, limit=MOST_ENDS)


def dags(schedd: str) -> Query[DagProgress]:
    return Query("DAGs", QuerySource.QUEUE, DAG, "JobUniverse == 7 && DAG_NodesTotal > 0", daemon=schedd)


def factories(schedd: str) -> Query[Factory]:
    return Query("factories", QuerySource.FACTORIES, _FACTORY, daemon=schedd)


def job_files(schedd: str, job: Job) -> Query[JobFiles]:
    if job.ending:
        return Query("a job's files", QuerySource.HISTORY, _FILES, daemon=schedd, job=job.id, limit=0)
    return Query("a job's files", QuerySource.QUEUE, _FILES, daemon=schedd, job=job.id, limit=1)
