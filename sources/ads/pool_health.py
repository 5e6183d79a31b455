"""The queries behind the views of users' priorities and of the pool's trends."""

from ...model.accounting import NO_GROUP, Priority, UserRecord
from ...model.names import without_domain
from ...model.pool import Pool
from ...model.trends import JobTimes, NegotiatorHealth, ScheddHealth
from .job import STATUS
from .query import Query, QuerySource
from .slot import DUTY_CYCLE
from .table import Decoder, derived, flag, number, raw, word

_MOST_JOBS = 20_000
_ONCE = 86400.0  # seconds; the past does not change


def _either(first: float | None, second: float | None) -> float | None:
    return second if first is None else first


def _ceiling(value: float | None) -> float | None:
    """The negotiator gives -1 for no ceiling."""
    return None if value == -1 else value


def _takes_surplus(policy: str) -> bool:
    return policy != "no"


def _is_enabled(enabled: object) -> bool:
    """Enabled is a number in some versions, and a boolean in others."""
    return enabled is None or bool(enabled)


_PRIORITY = Decoder(
    Priority,
    name=word("Name", ""),
    is_group=flag("IsAccountingGroup"),
    group=word("AccountingGroup", NO_GROUP),
    priority=number("Priority"),
    factor=number("PriorityFactor"),
    quota=derived(_either, number("SubtreeQuota"), number("EffectiveQuota")),
    in_use=derived(_either, number("HierWeightedResourcesUsed"), number("WeightedResourcesUsed")),
    requested=number("Requested"),
    ceiling=derived(_ceiling, number("Ceiling")),
    floor=number("Floor"),
    takes_surplus=derived(_takes_surplus, word("SurplusPolicy", "no")),
)
PRIORITIES = Query("priorities", QuerySource.PRIORITIES, _PRIORITY)

_USER_RECORD = Decoder(UserRecord, name=word("User", ""), may_submit=derived(_is_enabled, raw("Enabled")))


def user_records(schedd: str) -> Query[UserRecord]:
    return Query("user records", QuerySource.USERS, _USER_RECORD, daemon=schedd)


def stopped_users(pool: Pool) -> set[str]:
    """The users who may not submit to one of the schedds whose queues are read."""
    records = (record for schedd in pool.queues for record in user_records(schedd).answer(pool).rows)
    return {without_domain(record.name) for record in records if not record.may_submit}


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
