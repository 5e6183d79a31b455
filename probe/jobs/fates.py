"""What the ads of jobs and of their runs say happened to them.

An epoch history has each run that was cut short, with its time, machine and reason. What it lacks is worked out from
the counters in the job's own ad, which tell how often but seldom when or where.
"""

import re
from typing import TYPE_CHECKING, Dict, Iterator, List, NamedTuple, Optional, Tuple

from ..base.job_status import COMPLETED, HELD, IN_A_RUN, REMOVED
from ..base.names import host_of
from ..base.universes import WITHOUT_A_SLOT
from ..condor.ads import Ad
from .archives import whole

if TYPE_CHECKING:
    from ...sources.remote.since import JobFate

_OF_BOTH = (
    *("GlobalJobId", "Owner", "JobBatchName", "Cmd", "JobCurrentStartDate", "NumShadowStarts"),
    *("VacateReason", "VacateReasonCode", "HoldReason", "HoldReasonCode"),
    *("AcctGroup", "CpusProvisioned", "GPUsProvisioned"),
)
RUN_ATTRIBUTES = (*_OF_BOTH, "EpochWriteDate", "RemoteHost", "JobLastCheckpointTime")
JOB_ATTRIBUTES = (
    *_OF_BOTH,
    *("JobStatus", "LastJobStatus", "EnteredCurrentStatus", "JobUniverse", "QDate", "JobStartDate", "LastRemoteHost"),
    *("ExitCode", "ExitBySignal", "ExitSignal", "RemoveReason", "RemoteWallClockTime", "CommittedTime"),
    *("NumJobCompletions", "NumJobMatches", "LastVacateTime"),
    *("NumHolds", "LastHoldReason", "LastHoldReasonCode"),
)

_FIRST_VACATE_CODE = 1000  # a run that ends with a lower code was put on hold
_JOB_REMOVED, _CHECKPOINTED = 1023, 1025
_HELD_FROM_THE_START = (15, 16)  # submitted on hold, and spooling its input
_BY_A_POLICY = (3, 26)  # the job's own, and SYSTEM_PERIODIC_HOLD
_DIGITS = re.compile(r"\d+")
_FOLDERS = re.compile(r".*[/\\]")


class FateEvent(NamedTuple):
    fate: "JobFate"
    time: int
    machine: str = ""  # empty if it is not known, or the job did not run
    cause: str = ""  # equal for events of one fate that have the same cause
    why: str = ""
    seconds: int = 0  # of running
    wasted: int = 0
    times: int = 1


class _CutShort(NamedTuple):
    """The sums of one job's runs that the epoch history has told of."""

    runs: int
    holds: int
    wasted: int


def text_in(ad: Ad, name: str) -> str:
    value = ad.get(name)
    return value if isinstance(value, str) else ""


def batch_of(ad: Ad) -> str:
    """Returns the job's batch name, or else the name of its program."""
    return text_in(ad, "JobBatchName") or _FOLDERS.sub("", text_in(ad, "Cmd"))


def wait_of(ad: Ad, since: int) -> Optional[int]:
    """Returns how long the job waited for its first slot, if it got that in the period."""
    started, queued = whole(ad.get("JobStartDate")), whole(ad.get("QDate"))
    if started < since or not queued or ad.get("JobUniverse") in WITHOUT_A_SLOT:
        return None
    return max(0, started - queued)


def in_period(since: int) -> str:
    """Returns a constraint for the queued jobs that may have something to tell."""
    has_stopped = f"member(JobStatus, {{{REMOVED}, {COMPLETED}, {HELD}}}) || NumHolds > 0 || NumShadowStarts > 0"
    return f"JobStartDate >= {since} || LastVacateTime >= {since} || EnteredCurrentStatus >= {since} && ({has_stopped})"


class FateReader:
    """Give it a schedd's runs first and then its jobs, so that nothing is counted twice."""

    def __init__(self, since: int) -> None:
        self._since = since
        self._runs: Dict[str, Dict[int, FateEvent]] = {}  # by job, and then by the run's number
        self._names: Dict[str, Ad] = {}  # one ad of each of those jobs

    def take_run(self, ad: Ad) -> None:
        """Notes the eviction or hold that ended a run. Of a run's several ads, the newest comes first and counts."""
        code = whole(ad.get("HoldReasonCode")) or whole(ad.get("VacateReasonCode"))
        if code in (0, _JOB_REMOVED):
            return
        ended = whole(ad.get("EpochWriteDate"))
        began = whole(ad.get("JobCurrentStartDate")) or ended
        saved = ended if code == _CHECKPOINTED else whole(ad.get("JobLastCheckpointTime"))
        fate: "JobFate" = "held" if code < _FIRST_VACATE_CODE else "evicted"
        machine, why = host_of(text_in(ad, "RemoteHost")), text_in(ad, "HoldReason") or text_in(ad, "VacateReason")
        event = FateEvent(
            fate, ended, machine, _cause(code, why), why, max(0, ended - began), max(0, ended - max(began, saved))
        )
        job = text_in(ad, "GlobalJobId")
        self._runs.setdefault(job, {}).setdefault(whole(ad.get("NumShadowStarts")), event)
        self._names.setdefault(job, ad)

    def of_job(self, ad: Ad) -> List[FateEvent]:
        status, earlier_runs = ad.get("JobStatus"), whole(ad.get("NumShadowStarts"))
        runs = self._runs.pop(text_in(ad, "GlobalJobId"), {})
        was_removed_in_a_run = status == REMOVED and _was_running(ad)
        if was_removed_in_a_run:  # a removal by the job's own policy is written as an eviction
            runs.pop(earlier_runs, None)
        if ad.get("NumJobMatches"):  # a restarted schedd starts a new shadow for a run that goes on, with no match
            earlier_runs = min(earlier_runs, whole(ad["NumJobMatches"]))
        if earlier_runs and (status == COMPLETED or status in IN_A_RUN or was_removed_in_a_run):
            earlier_runs -= 1
        events = list(runs.values())
        ending = _ending(ad) if status in (COMPLETED, REMOVED) else None
        if earlier_runs or status == HELD or ad.get("NumHolds"):
            holds = sum(each.fate == "held" for each in events)
            told = _CutShort(len(events), holds, sum(each.wasted for each in events))
            events += self._from_counters(ad, earlier_runs, told, ending.wasted if ending else 0)
        if ending and ending.time >= self._since:
            events.append(ending)
        return events

    def of_other_jobs(self) -> Iterator[Tuple[Ad, List[FateEvent]]]:
        """Yields the runs of the jobs whose own ads have not come, such as those that the history has lost."""
        for job, runs in self._runs.items():
            yield self._names[job], list(runs.values())

    def _from_counters(self, ad: Ad, earlier_runs: int, told: _CutShort, wasted_at_the_end: int) -> Iterator[FateEvent]:
        """Yields what the epoch history has not told.

        Of a job that is older than the period, only the latest of each fate is counted, and only if it has a time.
        """
        runs = max(0, earlier_runs - told.runs)
        lost = whole(ad.get("RemoteWallClockTime")) - whole(ad.get("CommittedTime"))
        seconds_a_run = max(0, lost - wasted_at_the_end - told.wasted) // max(1, runs)
        machine = ""  # the ad names only that of the last run that has ended
        if earlier_runs == 1 and ad.get("JobStatus") != COMPLETED and not wasted_at_the_end:
            machine = host_of(text_in(ad, "LastRemoteHost"))
        for event, ended_runs, earliest, was_told in _counted(ad, runs, told):
            times = event.times
            if earliest < self._since:
                times = min(times, 1)
                if was_told or event.time < self._since:
                    continue
            if times:
                seconds = seconds_a_run * min(times, ended_runs)
                where = machine if ended_runs else ""
                time = max(event.time, earliest)
                yield event._replace(time=time, machine=where, seconds=seconds, wasted=seconds, times=times)


class _Counted(NamedTuple):
    """How often a job's counters say that it met one fate. The event's time is that of the last, or 0."""

    event: FateEvent
    ended_runs: int
    earliest: int  # none of them can have been before this time
    was_told: bool  # the epoch history has others of this fate


def _counted(ad: Ad, runs: int, told: _CutShort) -> List[_Counted]:
    """Shares out the runs that did not end the job among holds, retries and evictions."""
    status = ad.get("JobStatus")
    holds = max(0, _holds_of(ad) - told.holds)
    is_held_from_idle = status == HELD and not _was_running(ad)
    if runs or told.runs:  # NumHolds can rise by three when periodic_hold ends one run
        holds = min(holds, runs + is_held_from_idle)
    held_runs = max(0, min(holds - is_held_from_idle, runs))
    exits = whole(ad.get("NumJobCompletions")) - (status == COMPLETED)
    retries = max(0, min(exits, runs - held_runs))
    evictions = runs - held_runs - retries

    vacated, last_began = whole(ad.get("LastVacateTime")), whole(ad.get("JobCurrentStartDate"))
    first_began = whole(ad.get("JobStartDate"))
    held_at = 0
    if status == HELD:
        held_at = whole(ad.get("EnteredCurrentStatus"))
    elif held_runs and not evictions:
        held_at = vacated
    why = text_in(ad, "HoldReason") or text_in(ad, "LastHoldReason")
    hold = FateEvent("held", held_at, cause=_cause(_hold_code(ad), why), why=why, times=holds)
    eviction = FateEvent("evicted", vacated, times=evictions)
    code = whole(ad.get("VacateReasonCode"))
    if code >= _FIRST_VACATE_CODE and code != _JOB_REMOVED and not told.runs:
        eviction = eviction._replace(cause=str(code), why=text_in(ad, "VacateReason"))
    return [
        _Counted(hold, held_runs, whole(ad.get("QDate")), told.holds > 0),
        _Counted(eviction, evictions, first_began, told.runs > told.holds),
        _Counted(FateEvent("retried", last_began, times=retries), retries, first_began, False),
    ]


def _ending(ad: Ad) -> FateEvent:
    """Returns how a job that is completed or removed ended."""
    ended, began = whole(ad.get("EnteredCurrentStatus")), whole(ad.get("JobCurrentStartDate"))
    is_removed = ad.get("JobStatus") == REMOVED
    machine, seconds = "", 0
    if began and ad.get("JobUniverse") not in WITHOUT_A_SLOT and (_was_running(ad) or not is_removed):
        machine, seconds = host_of(text_in(ad, "LastRemoteHost")), max(0, ended - began)
    if is_removed:
        why = text_in(ad, "RemoveReason")
        return FateEvent("removed", ended, machine, why, why, seconds, seconds)
    if ad.get("ExitBySignal") is True:
        why = "signal {}".format(whole(ad.get("ExitSignal")))
    elif isinstance(ad.get("ExitCode"), int) and ad["ExitCode"]:
        why = "exit {}".format(ad["ExitCode"])
    else:
        return FateEvent("completed", ended, machine, "", "", seconds)
    return FateEvent("failed", ended, machine, why, why, seconds)


def _cause(code: int, why: str) -> str:
    """All policies share a code, so their words tell them apart."""
    if code in _BY_A_POLICY:
        return _DIGITS.sub("", why)
    return str(code)


def _was_running(ad: Ad) -> bool:
    return ad.get("LastJobStatus") in IN_A_RUN


def _hold_code(ad: Ad) -> int:
    return whole(ad.get("HoldReasonCode")) or whole(ad.get("LastHoldReasonCode"))


def _holds_of(ad: Ad) -> int:
    """Returns how often the job was put on hold. A hold that it was submitted with is no mishap."""
    holds = max(whole(ad.get("NumHolds")), ad.get("JobStatus") == HELD)  # an old schedd does not count them
    if _hold_code(ad) in _HELD_FROM_THE_START:
        return max(0, holds - 1)
    return holds
