"""How each attempt ended, in words, and the policy expressions behind that."""

from ...model.story import Setting
from ..explain.holds import HOLDS
from ..explain.system import signal_meaning
from ..facts.runs.attempts import Attempt
from ..facts.runs.enders import who_ended
from ..facts.runs.run import Ender, Outcome
from ..facts.runs.witness import number

_WITHOUT_REASON = {
    Outcome.REQUEUED: "it ended, and its own policy or a checkpoint put it back in the queue",
    Outcome.WITHDRAWN: "it was held or removed on the submit side",
}


def cause_of(attempt: Attempt) -> str | None:
    """The cause of the attempt's end in words, or None if the logs do not tell."""
    reason = " ".join(attempt.reason.split())
    if attempt.outcome is Outcome.RUNNING:
        if any(run.disconnected for run in attempt.runs):
            return f"out of contact: {reason}"
        if attempt.fault:
            return f"it has met an error: {reason}"
        return None
    if attempt.ender:
        return who_ended(attempt.ender, attempt.means, attempt.host)
    if attempt.outcome is Outcome.EXITED and attempt.exit_code is not None:
        return exit_words(attempt.exit_code)
    if attempt.outcome is Outcome.REQUEUED and attempt.exit_code is not None:
        return "; ".join(filter(None, (exit_words(attempt.exit_code), reason)))
    return reason or _WITHOUT_REASON.get(attempt.outcome)


def exit_words(code: int) -> str:
    if code >= 0:
        return f"exit code {code}"
    signal = signal_meaning(-code)
    return f"{signal.topic[:1].lower()}{signal.topic[1:]}: {signal.text}"


def kept_its_work(attempt: Attempt) -> bool:
    """True unless the attempt's run time was wasted."""
    if any(record.event and record.event.attributes.get("Checkpointed") for record in attempt.records):
        return True
    if attempt.exit_code and "OnExitRemove" in attempt.reason:
        return False  # it failed, and its policy retries it
    return attempt.outcome in (Outcome.EXITED, Outcome.REQUEUED, Outcome.RUNNING)


def _hold_code_in_events(attempt: Attempt) -> int | None:
    for record in attempt.records:
        if record.event and (code := number(record.event.attributes.get("HoldReasonCode"))):
            return code
    return None


def setting_of_hold(code: int | None, host: str | None) -> Setting | None:
    hold = HOLDS.get(code or 0)
    if hold is None or hold.setting is None:
        return None
    name, daemon = hold.setting
    if daemon == "STARTD":
        return Setting(name, daemon, host)
    return Setting(name, daemon)


def setting_behind(attempt: Attempt) -> Setting | None:
    if attempt.outcome is Outcome.HELD:
        return setting_of_hold(_hold_code_in_events(attempt), attempt.host)
    if attempt.ender in (Ender.POLICY, Ender.RANK):
        return Setting(attempt.means, "STARTD", attempt.host)
    if attempt.ender is Ender.PRIORITY:
        return Setting(attempt.means, "NEGOTIATOR")
    if attempt.ender is Ender.JOB_POLICY:
        return Setting(attempt.means, "SCHEDD")
    return None
