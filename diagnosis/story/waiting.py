"""Why a job is not running now, in the words of the queue's rows."""

from ...model.waiting import Analysis, Reason
from ..queue.held import why_held
from ..queue.idle import why_idle
from .answer import Answer
from .better_analyze import read_analysis


def _told(reason: Reason) -> Answer:
    return Answer(reason.sentence, reason.remedy, reason.stuck)


def idle_answer(job: str, waiting: Analysis | None, recorded: str, last_rejection: str) -> Answer:
    if waiting and waiting["jobs"]:
        return _told(why_idle(waiting["jobs"][0], waiting))
    if waiting:
        return Answer("It was idle a moment ago, but is no longer.")
    if recorded:
        return read_analysis(job, recorded, last_rejection)
    return Answer("It is idle, and why could not be examined.", f"See `condor_q -better-analyze {job}`.")


def held_answer(job: str, reason: str, code: int | None, subcode: int) -> Answer:
    return _told(why_held(job, reason, code, subcode))
