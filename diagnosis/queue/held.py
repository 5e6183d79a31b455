"""Why a job is held: in a few words for its row, and in full."""

import re
from functools import lru_cache

from ...model.rescue import RescueHold, read_hold_reason
from ...model.waiting import Cause, Reason
from ..explain.holds import hold_meaning, transfer_direction
from ..explain.job_faults import hold_remedy
from ..facts.runs.reasons import was_asked_for

_PREFACE = re.compile(r"^Error from \S+: |^Job has gone over (?=cgroup|memory)")
_FILE_ERROR = re.compile(r"(?:from|to|send|open|execute|file) '?(/[^\s':]*)'?[^/]*?errno[ =]\d+\W+([A-Z][^;')]+)")
_PARTICULARS = re.compile(r"<[^ >]*>|\S+@\S+|(?<!\w)/\S+|(?<=point )\S+|\d+")


def why_held(job: str, reason: str, code: int | None, subcode: int = 0) -> Reason:
    if rescue := read_hold_reason(reason):
        return _why_rescued(job, rescue)
    reason = reason.strip().rstrip(".")
    meaning, sentence = "", "It is held."
    if code:
        meaning = hold_meaning(code, subcode, reason).text
        sentence = f"It is held because {meaning}."
    if reason:
        sentence += f" HTCondor says: {reason}."
    brief = _in_brief(reason) or meaning or "no reason was recorded"
    remedy = f"{hold_remedy(job, reason, code)} Then `condor_release {job}`."
    if was_asked_for(reason, code):
        remedy = f"`condor_release {job}` lets it run."
    return Reason(Cause.HELD, brief, sentence, remedy, True)


def _why_rescued(job: str, rescue: RescueHold) -> Reason:
    """The remedy is to deliver, since a release would run the job again."""
    if not rescue.has_finished:
        sentence = f"It was held by condortop, and {rescue.ending} then. Its files until then are in {rescue.place}."
        remedy = f"`condortop deliver {job}` on the submit host brings them; `condor_release {job}` starts it over."
        return Reason(Cause.HELD, "held by condortop; its files are saved", sentence, remedy, True)
    sentence = f"It has finished: it {rescue.ending}. condortop held it so that it does not run again."
    if rescue.to_deliver:
        sentence += f" Its files are saved in {rescue.place}."
        remedy = f"`condortop deliver {job}` on the submit host brings them to its folder, and completes the job."
        return Reason(Cause.HELD, "finished; its files are rescued", sentence, remedy, True)
    sentence += f" Its output is in {rescue.place}, where it wrote it."
    remedy = f"`condortop deliver {job}` on the submit host completes the job."
    return Reason(Cause.HELD, "finished; its output is in place", sentence, remedy, True)


def _in_brief(reason: str) -> str:
    """HTCondor puts what matters last, where a row would cut it off."""
    direction, error = transfer_direction(reason), _FILE_ERROR.search(reason)
    if direction and error:
        return f"{direction} {error[1].rpartition('/')[2]}: {error[2]}"
    if direction and "Details: " in reason:
        return f"{direction}: {reason.partition('Details: ')[2]}"
    return _PREFACE.sub("", _PREFACE.sub("", reason))


@lru_cache(maxsize=4096)
def kind_of_hold(reason: str) -> str:
    """A key that is equal for holds which differ only in a slot, a path or a number."""
    return _PARTICULARS.sub("", reason)
