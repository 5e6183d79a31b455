"""Why a job is not running now, in the words of the queue's rows."""

from ...model.waiting import Analysis, Reason
from ..queue.held import why_held
from ..queue.idle import why_idle
from .answer import Situation


def _situation_of(reason: Reason) -> Situation:
    return Situation(reason.sentence.removeprefix("It "), reason.remedy, reason.stuck)


def idle_situation(job: str, waiting: Analysis | None) -> Situation:
    if waiting is None:
        return Situation("is idle, and the cause could not be examined.", f"See `condor_q -better-analyze {job}`.")
    if not waiting["jobs"]:
        return Situation("was idle a moment ago, but is no longer.")
    return _situation_of(why_idle(waiting["jobs"][0], waiting))


def held_situation(job: str, reason: str, code: int | None, subcode: int) -> Situation:
    return _situation_of(why_held(job, reason, code, subcode))
