"""The reason for each idle or held job of a queue."""

from collections.abc import Hashable

from ...model.job_status import JobStatus
from ...model.pool import Job, Queue
from ...model.waiting import Cause, Reason
from .held import kind_of_hold, why_held
from .idle import why_idle

_COUNTING_DOWN = (Cause.DEFERRED, Cause.COOL_DOWN, Cause.NEXT_CYCLE)


def _not_examined(brief: str, why: str) -> Reason:
    return Reason(Cause.NOT_EXAMINED, brief, f"It is idle, and {why}.", "`condortop why` examines one job.")


class Reasons:
    def __init__(self, queue: Queue) -> None:
        analysis = queue.analysis
        self._idle: dict[str, Reason] = {}  # by the jobs' likeness
        if analysis:
            self._idle = {job["likeness"]: why_idle(job, analysis) for job in analysis["jobs"]}
        if queue.analysis_failure:
            why = queue.analysis_failure
            self._otherwise = _not_examined(f"not examined: {why}", f"could not be examined: {why}")
        elif queue.analysing:
            self._otherwise = _not_examined("finding out why…", "is being examined")
        else:
            self._otherwise = _not_examined("not examined", "was not among the jobs that were examined")

    def of(self, job: Job) -> Reason | None:
        if job.status is JobStatus.IDLE:
            return self._idle.get(job.likeness, self._otherwise)
        if job.status is JobStatus.HELD:
            return why_held(job.id, job.hold_reason, job.hold_code)
        return None

    def kind_of(self, job: Job) -> Hashable:
        """A key that is equal for jobs that wait for the same thing, whatever their ids."""
        if job.status is JobStatus.IDLE:
            reason = self._idle.get(job.likeness, self._otherwise)
            if reason.cause in _COUNTING_DOWN and not reason.stuck:
                return reason.cause  # the time that is left differs from job to job
            return reason.brief
        if job.status is JobStatus.HELD:
            return job.hold_code, kind_of_hold(job.hold_reason)
        return None
