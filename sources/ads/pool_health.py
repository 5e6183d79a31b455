"""The queries behind the views of users' priorities and of the pool's trends."""

from ...model.accounting import NO_GROUP, Priority
from ...model.trends import JobTimes, NegotiatorHealth, ScheddHealth
from .job import STATUS
from .query import Query, QuerySource
from .slot import DUTY_CYCLE
from .table import Decoder, derived, flag, number, word

_MOST_JOBS = 20_000
_ONCE = 86400.0  # seconds; the past does not change


def _either(first: float | None, second: float | None) -> float | None:
    return second if first is None else first


_PRIORITY = Decoder(
    Priority,
    name=word("Name", ""),
    is_group=flag("IsAccountingGroup"),
    group=word("AccountingGroup", NO_GROUP),
    priority=number("Priority"),
    factor=number("PriorityFactor"),
    quota=number("EffectiveQuota"),
    in_use=derived(_either, number("HierWeightedResourcesUsed"), number("WeightedResourcesUsed")),
)
PRIORITIES = Query("priorities", QuerySource.PRIORITIES, _PRIORITY)

_SCHEDD = Decoder(
    ScheddHealth,
    name=word("Name", ""),
    duty_cycle=DUTY_CYCLE,
    shadows=number("ShadowsRunning"),
    most_shadows=number("MaxJobsRunning"),
    uploading=number("TransferQueueNumUploading"),
    waiting_to_upload=number("TransferQueueNumWaitingToUpload"),
    upload_wait=number("TransferQueueUploadWaitTime"),
    downloading=number("TransferQueueNumDownloading"),
    waiting_to_download=number("TransferQueueNumWaitingToDownload"),
    download_wait=number("TransferQueueDownloadWaitTime"),
)
SCHEDDS = Query("the schedds' figures", QuerySource.COLLECTOR, _SCHEDD, kind="Scheduler")

_NEGOTIATOR = Decoder(
    NegotiatorHealth,
    name=word("Name", ""),
    duty_cycle=DUTY_CYCLE,
    cycle_seconds=number("LastNegotiationCycleDuration0"),
    cycle_ended=number("LastNegotiationCycleEnd0"),
    matches=number("LastNegotiationCycleMatches0"),
    rejections=number("LastNegotiationCycleRejections0"),
)
NEGOTIATORS = Query("the negotiator's figures", QuerySource.COLLECTOR, _NEGOTIATOR, kind="Negotiator")

_TIMES = Decoder(
    JobTimes,
    status=STATUS,
    queued=number("QDate"),
    started=number("JobCurrentStartDate"),
    entered=number("EnteredCurrentStatus"),
    cpus=number("ifThenElse(JobUniverse == 7 || JobUniverse == 12, 0, RequestCpus)"),  # these universes claim no slot
)


def job_times(schedd: str) -> tuple[Query[JobTimes], Query[JobTimes]]:
    """Two queries for jobs' times: one of the schedd's queue, and one of its history."""
    return (
        Query("queued jobs' times", QuerySource.QUEUE, _TIMES, daemon=schedd, limit=_MOST_JOBS, seconds=_ONCE),
        Query("ended jobs' times", QuerySource.HISTORY, _TIMES, daemon=schedd, limit=_MOST_JOBS // 4, seconds=_ONCE),
    )
