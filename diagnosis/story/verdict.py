"""The sentences that answer "why", and which log would tell what these do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...model.finding import BlindSpot
from ...model.story import Try
from ...model.text import counted, duration
from ..facts.runs.attempts import Attempt
from ..facts.runs.enders import remedy_for
from ..facts.runs.run import Ender, Outcome, Witness
from ..logs.jobs.faults import describe_fault

_MOST_CAUSES = 6
_ENDINGS = {  # with a cause, and without
    Outcome.EVICTED: ("evicted by {}", "evicted, and these logs do not say by whom"),
    Outcome.EXITED: ("ended with {}", "ended by itself"),
    Outcome.REQUEUED: ("requeued: {}", "requeued"),
    Outcome.HELD: ("held ({})", "held, and these logs do not say why"),
    Outcome.REMOVED: ("removed ({})", "removed"),
    Outcome.WITHDRAWN: ("stopped, as {}", "held or removed"),
    Outcome.LOST: ("contact was lost ({})", "contact was lost"),
    Outcome.EXCEPTION: ("ended by an error: {}", "ended by an error of its shadow's"),
    Outcome.FAILED: ("failed: {}", "failed, and these logs do not say why"),
    Outcome.STOPPED: ("stopped by {}", "ended, and these logs do not say how"),
    Outcome.RUNNING: ("running, but {}", "still running"),
}
_MORE_DETAIL = "Set {}_DEBUG = D_FULLDEBUG D_COMMAND on the {}, and ask again after the next run."
# Why and cure: when the log is missing, and when it was read.
_SHADOW = (
    ("no ShadowLog covers that time", "The submit host's ShadowLog would tell, best with SHADOW_DEBUG = D_FULLDEBUG."),
    ("the ShadowLog does not say", _MORE_DETAIL.format("SHADOW", "submit host")),
)
_STARTD = (
    ("no StartLog covers that time", "The execute node's StartLog would tell; a larger MAX_STARTD_LOG keeps more."),
    ("the StartLog does not say", _MORE_DETAIL.format("STARTD", "execute node")),
)
_NO_SUBMIT_SIDE = ("no log of the submit side covers that time", "The job's event log or the ShadowLog would tell.")
_VANISHED = ("the job's logs say only that it was", "The node's MasterLog and system log tell of a crash or a reboot.")


def ending(attempt: Try) -> str:
    told, untold = _ENDINGS[Outcome(attempt.outcome)]
    return told.format(attempt.cause) if attempt.cause else untold


def sentences(job: str, tries: Sequence[Try]) -> list[str]:
    if not tries:
        return []
    hosts = list(dict.fromkeys(each.host for each in tries if each.host))
    where = f" on {' and '.join(hosts)}" if 0 < len(hosts) <= 2 else f" on {len(hosts)} machines" if hosts else ""
    if len(tries) == 1 and tries[0].outcome == Outcome.RUNNING and not tries[0].cause:
        so_far = "" if tries[0].seconds is None else f", {duration(tries[0].seconds)} so far"
        return [f"Job {job} is in its first run{where}{so_far}."]
    if len(tries) == 1:
        lasted = f" for {duration(tries[0].seconds)}" if tries[0].seconds else ""
        return [f"Job {job} was started once{where}{lasted and ' and ran' + lasted}: {ending(tries[0]).rstrip('.')}."]
    lost = [each.seconds or 0 for each in tries if each.wasted]
    waste = f", and {duration(sum(lost))} of run time was wasted" if sum(lost) else ""
    endings = Counter(ending(each).rstrip(".") for each in tries).most_common()
    told = [
        f"{'Every run' if count == len(tries) else counted(count, 'run')}: {words}."
        for words, count in endings[:_MOST_CAUSES]
    ]
    others = sum(count for _, count in endings[_MOST_CAUSES:])
    rest = [f"{counted(others, 'run')} ended in other ways."] if others else []
    times = "twice" if len(tries) == 2 else f"{len(tries):,} times"
    return [f"Job {job} was started {times}{where}{waste}.", *told, *rest]


def remedy(job: str, attempts: Sequence[Attempt]) -> str:
    """For the fault of the last run, or else for whoever ended the most."""
    if attempts and attempts[-1].fault:
        return describe_fault(attempts[-1], job)[1]
    enders = Counter((each.ender, each.means, each.host) for each in attempts if each.ender)
    return next((remedy_for(*ender, job) for ender, _ in enders.most_common(1)), "")


def gaps(attempts: Sequence[Attempt], tries: Sequence[Try]) -> list[BlindSpot]:
    """One for each log or setting that would name a cause which is missing."""
    wanted = Counter(filter(None, map(_gap, attempts, tries)))
    return [replace(spot, what=f"{spot.what} ({counted(count, 'run')})") for spot, count in wanted.items()]


def _gap(attempt: Attempt, told: Try) -> BlindSpot | None:
    seen, outcome = {run.witness for run in attempt.runs}, Outcome(told.outcome)
    if attempt.ender is Ender.SUBMIT_SIDE:
        return BlindSpot(None, "what made the submit side end the claim", *_SHADOW[Witness.SHADOW in seen])
    if outcome is Outcome.LOST and not attempt.ender:
        return BlindSpot(attempt.host, "why the contact was lost", *_VANISHED)
    if told.cause or outcome in (Outcome.RUNNING, Outcome.EXITED):
        return None
    what = "who evicted the job" if outcome is Outcome.EVICTED else "how the job ended"
    if Witness.STARTD in seen and not seen & {Witness.SHADOW, Witness.EVENTS}:
        return BlindSpot(None, what, *_NO_SUBMIT_SIDE)
    if outcome in (Outcome.EVICTED, Outcome.STOPPED):
        return BlindSpot(attempt.host, what, *_STARTD[Witness.STARTD in seen])
    return BlindSpot(None, what, *_SHADOW[Witness.SHADOW in seen])
