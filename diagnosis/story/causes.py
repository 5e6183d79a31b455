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
    """None when the logs do not tell."""
    reason = " ".join(attempt.reason.split())
    if attempt.outcome is Outcome.RUNNING:
        if any(run.disconnected for run in attempt.runs):
            return f"out of contact: {reason}"
        return f"it has met an error: {reason}" if attempt.fault else None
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
    checkpointed = any(record.event and record.event.attributes.get("Checkpointed") for record in attempt.records)
    retried = attempt.exit_code and "OnExitRemove" in attempt.reason
    return checkpointed or (attempt.outcome in (Outcome.EXITED, Outcome.REQUEUED, Outcome.RUNNING) and not retried)


def hold_codes(attempt: Attempt) -> tuple[int | None, int]:
    for record in attempt.records:
        if record.event and (code := number(record.event.attributes.get("HoldReasonCode"))):
            return code, number(record.event.attributes.get("HoldReasonSubCode")) or 0
    return None, 0


def setting_of_hold(code: int | None, host: str | None) -> Setting | None:
    hold = HOLDS.get(code or 0)
    if hold is None or hold.setting is None:
        return None
    name, daemon = hold.setting
    return Setting(name, daemon, host if daemon == "STARTD" else None)


def setting_behind(attempt: Attempt) -> Setting | None:
    if attempt.outcome is Outcome.HELD:
        return setting_of_hold(hold_codes(attempt)[0], attempt.host)
    if attempt.ender in (Ender.POLICY, Ender.RANK):
        return Setting(attempt.means, "STARTD", attempt.host)
    if attempt.ender is Ender.PRIORITY:
        return Setting(attempt.means, "NEGOTIATOR")
    return Setting(attempt.means, "SCHEDD") if attempt.ender is Ender.JOB_POLICY else None
