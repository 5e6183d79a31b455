"""The attributes of a job's ad that are read for the whole queue. A view that needs more has a query of its own."""

from operator import itemgetter

from ...model.job_status import JobStatus
from ...model.pool import Job
from .slot import place
from .table import Decoder, derived, flag, number, text, whole, word

_STATUSES = {status.value: status for status in JobStatus}
_NOWHERE = (None, None)


def _id(cluster: int | None, proc: int | None) -> str:
    """The job's id, or "" if the ad lacks a part of it."""
    if cluster is None or proc is None:
        return ""
    return f"{cluster}.{proc}"


def _status(code: int | None) -> JobStatus:
    return _STATUSES.get(code or 0, JobStatus.UNKNOWN)


def _place(status: JobStatus, now: str | None, last: str | None) -> tuple[str | None, str | None]:
    where = last if status is JobStatus.HELD else now
    if not where:
        return _NOWHERE
    return place(where, None)


def _last_host(where: str | None) -> str | None:
    if not where:
        return None
    return place(where, None)[1]


def _is_slow_to_start(deferred_to: float | None, in_docker: bool, in_container: bool) -> bool:
    return deferred_to is not None or in_docker or in_container


def _transfer(status: JobStatus, queued: bool, sending: bool, fetching: bool) -> str:
    if status is not JobStatus.RUNNING and status is not JobStatus.TRANSFERRING:
        return ""
    if queued:
        return "queued"
    if sending:
        return "output"
    if fetching:
        return "input"
    return ""


def _hold_code(status: JobStatus, code: int | None) -> int | None:
    return code if status is JobStatus.HELD else None


def _hold_reason(status: JobStatus, reason: str) -> str:
    return reason if status is JobStatus.HELD else ""


def _awaits_fetching(status: JobStatus, spooled: float | None, fetched: float | None) -> bool:
    return status is JobStatus.COMPLETED and bool(spooled) and not fetched


def _slots(names: str | None) -> tuple[str, ...]:
    return tuple(names.split(",")) if names else ()


JOB_ID = derived(_id, whole("ClusterId"), whole("ProcId"))
_STATUS_CODE = whole("JobStatus")
STATUS = derived(_status, _STATUS_CODE)
_PLACE = derived(_place, STATUS, text("RemoteHost"), text("LastRemoteHost"))

JOB = Decoder(
    Job,
    id=JOB_ID,
    status=STATUS,
    status_code=_STATUS_CODE,
    owner=word("Owner", ""),
    account=word("AccountingGroup", ""),
    awaits_fetching=derived(_awaits_fetching, STATUS, number("StageInFinish"), number("StageOutFinish")),
    entered=number("EnteredCurrentStatus"),
    universe=whole("JobUniverse", 5),
    command=word("CmdBasename", ""),  # this and StartdBirthday are computed in probe/condor/query.py
    cpus=number("RequestCpus"),
    memory_mb=number("RequestMemory"),
    memory_used_mb=number("MemoryUsage"),
    starts=whole("NumJobStarts", 0),
    shadow_starts=whole("NumShadowStarts", 0),
    executing_since=number("JobCurrentStartExecutingDate"),
    reported_after=number("StatsLifetimeStarter"),
    last_host=derived(_last_host, text("LastRemoteHost")),
    is_slow_to_start=derived(_is_slow_to_start, number("DeferralTime"), flag("WantDocker"), flag("WantContainer")),
    slot=derived(itemgetter(0), _PLACE),
    host=derived(itemgetter(1), _PLACE),
    startd_born=number("StartdBirthday"),
    transfer=derived(_transfer, STATUS, flag("TransferQueued"), flag("TransferringOutput"), flag("TransferringInput")),
    hold_code=derived(_hold_code, STATUS, whole("HoldReasonCode")),
    hold_reason=derived(_hold_reason, STATUS, word("HoldReason", "")),
    batch=word("JobBatchName", ""),
    node=text("DAGNodeName", ""),
    submitted=whole("TotalSubmitProcs", 0),
    likeness=word("Likeness", ""),  # computed in probe/queue/watch.py
    slots=derived(_slots, text("RemoteHosts")),
)
