"""The sentences that answer "why", and which log would tell what these do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...model.finding import BlindSpot
from ...model.story import Try
from ...model.text import counted, duration, listed
from ..explain.job_faults import describe_fault
from ..facts.runs.attempts import Attempt
from ..facts.runs.enders import remedy_for
from ..facts.runs.run import Ender, Outcome, Witness

_MOST_CAUSES = 6
_ENDINGS = {  # the words for each outcome: with a cause, and without one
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
# A blind spot's cause and cure, in two forms: for a log that is missing, and for one that was read.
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
    with_cause, without_cause = _ENDINGS[Outcome(attempt.outcome)]
    if attempt.cause:
        return with_cause.format(attempt.cause)
    return without_cause


def sentences(job: str, tries: Sequence[Try]) -> list[str]:
    if not tries:
        return []
    if len(tries) == 1:
        return [_only_run(job, tries[0])]
    times = "twice" if len(tries) == 2 else f"{len(tries):,} times"
    opening = f"Job {job} was started {times}{_where(tries)}"
    if wasted := sum(each.seconds or 0 for each in tries if each.wasted):
        opening += f", and {duration(wasted)} of run time was wasted"
    return [f"{opening}.", *_endings(tries)]


def _where(tries: Sequence[Try]) -> str:
    hosts = list(dict.fromkeys(each.host for each in tries if each.host))
    if not hosts:
        return ""
    if len(hosts) > 2:
        return f" on {len(hosts)} machines"
    return f" on {listed(hosts)}"


def _only_run(job: str, run: Try) -> str:
    if run.outcome == Outcome.RUNNING and not run.cause:
        sentence = f"Job {job} is in its first run{_where([run])}"
        if run.seconds is not None:
            sentence += f", {duration(run.seconds)} so far"
        return f"{sentence}."
    sentence = f"Job {job} was started once{_where([run])}"
    if run.seconds:
        sentence += f" and ran for {duration(run.seconds)}"
    return f"{sentence}: {ending(run).rstrip('.')}."


def _endings(tries: Sequence[Try]) -> list[str]:
    """A sentence for each way in which runs ended, the commonest first."""
    endings = Counter(ending(each).rstrip(".") for each in tries).most_common()
    if len(endings) == 1:
        return [f"Every run: {endings[0][0]}."]
    found = [f"{counted(count, 'run')}: {words}." for words, count in endings[:_MOST_CAUSES]]
    if others := sum(count for _, count in endings[_MOST_CAUSES:]):
        found.append(f"{counted(others, 'run')} ended in other ways.")
    return found


def remedy(job: str, attempts: Sequence[Attempt]) -> str:
    """The remedy for the last run's fault. If it had none, the remedy for whoever ended the most runs."""
    if attempts and attempts[-1].fault:
        return describe_fault(attempts[-1], job)[1]
    enders = Counter((each.ender, each.means, each.host) for each in attempts if each.ender)
    return next((remedy_for(*ender, job) for ender, _ in enders.most_common(1)), "")


def gaps(attempts: Sequence[Attempt], tries: Sequence[Try]) -> list[BlindSpot]:
    """A blind spot for each log or setting that would name a cause which is missing."""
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
