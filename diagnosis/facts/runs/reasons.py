"""What the reason for a hold or an eviction means: by its code, or by its words where it has none."""

import re

from ...explain.holds import HOLDS, OUT_OF_RESOURCES
from ...explain.vacates import FIRST_VACATE_CODE, VACATES, Vacate
from .run import Ender, Fault, Outcome, Run

FAULT_WORDS = (
    (Fault.EXEC, re.compile(r"Failed to execute|Create_Process\(|wrapper failed to exec|Singularity test failed")),
    (Fault.EXEC, re.compile(r"Failed to open '.*' as standard|Cannot access (?:initial|specified)|not executable")),
    (Fault.EXEC, re.compile(r"Error running docker job|Cannot start container|[Ii]mage.{,80} not found")),
    (Fault.TRANSFER, re.compile(r"failed to (?:send|receive|write to) file|Transfer \w+ files failure")),
    (Fault.TRANSFER, re.compile(r"Failed to transfer|[Ff]ile transfer (?:plugin|failed)|FILETRANSFER:")),
    (Fault.MEMORY, re.compile(r"over (?:cgroup )?memory limit|out.of.memory event|OOM killed")),
)
# Sites word their own limits; in a hold by policy, these are about memory.
MEMORY_WORDS = re.compile(r"(?i)memory|ResidentSetSize|\bRSS\b|\bRAM\b|\bOOM\b|ImageSize")
CREDENTIAL_WORDS = re.compile(
    r"(?i)(?:proxy|credential|token|certificate)s?\b.{,60}?\b(?:expired|expire|missing|invalid|not (?:found|available))"
    r"|(?:expired|missing|invalid|(?:failed|unable) to (?:get|read|acquire|obtain|find|refresh|delegate))\b"
    r".{,30}?\b(?:proxy|credential|token|certificate)"
)
# The schedd adds the user's name to the reason of whatever a tool asks for; DAGMan removes its nodes with one.
_BY_A_PERSON = re.compile(
    r"via condor_(?:hold|rm)|\(by user |by the user|at user's request|Spooling input|Python-initiated"
    r"|OtherJobRemoveRequirements|^DAG (?:Abort|Removed)|^Node Error: DAG|^[Jj]ob (?:was )?removed\.?$"
)
DISK_WORDS = re.compile(r"(?i)disk|scratch")

_FROM = re.compile(r"(?:Error from (?:starter on )?|at execution point )(\S+?):? ")
_STARTER_AT = re.compile(r"talk to condor_starter (?:on execute machine \(|<)([\d.]+)")


def was_asked_for(reason: str, hold_code: int | None = None) -> bool:
    """True if a person or their tool held or removed the job, and not a policy or an error."""
    if hold_code and (hold := HOLDS.get(hold_code)):
        return hold.asked_for
    return _BY_A_PERSON.search(reason) is not None


def fault_of(reason: str, code: int | None, held: bool) -> Fault | None:
    hold = HOLDS.get(code or 0)
    if hold and (hold.fault or hold.asked_for):
        return hold.fault
    for fault, words in FAULT_WORDS:
        if words.search(reason):
            return fault
    if not held or was_asked_for(reason, code):
        return None
    if CREDENTIAL_WORDS.search(reason):
        return Fault.CREDENTIAL
    if hold and hold.by_policy:
        if MEMORY_WORDS.search(reason):
            return Fault.MEMORY
        if code == OUT_OF_RESOURCES and not DISK_WORDS.search(reason):
            return Fault.MEMORY
    return None


def apply_reason(run: Run, outcome: Outcome, reason: str, code: int | None) -> Outcome:
    """Notes in the run what the reason tells, and returns what the outcome really was."""
    if not reason and not code:
        return outcome
    reason = reason[:1000]
    if place := _FROM.search(reason):
        run.place(place[1])
    elif not run.host and (place := _STARTER_AT.search(reason)):
        run.place(f"<{place[1]}:")
    fault = None
    if outcome not in (Outcome.REMOVED, Outcome.REQUEUED):
        fault = fault_of(reason, code, held=outcome is Outcome.HELD)
    if fault or not run.fault or outcome is Outcome.LOST:
        run.fault, run.reason = fault, reason or run.reason
    if outcome is Outcome.HELD and code:
        run.hold_code = code
    if outcome is Outcome.EVICTED:
        return _apply_eviction_reason(run, reason, code)
    return outcome


def _apply_eviction_reason(run: Run, reason: str, code: int | None) -> Outcome:
    """Notes who evicted the job, and returns the real outcome: HTCondor logs other ends as evictions too."""
    vacate = _vacate_of(reason, code)
    if vacate and vacate.ender:
        run.ender, run.means = vacate.ender, vacate.means
    elif "lease expired" in reason:
        run.ender, run.means = Ender.LEASE, "the claim's lease expired"
    elif vacate:
        run.refused = vacate.refused
        return vacate.outcome
    elif code and code < FIRST_VACATE_CODE:  # it is a hold's code
        return Outcome.FAILED if run.fault else Outcome.WITHDRAWN
    return Outcome.EVICTED


def _vacate_of(reason: str, code: int | None) -> Vacate | None:
    if code is not None and code in VACATES:
        return VACATES[code]
    return next((each for each in VACATES.values() if each.words and each.words in reason), None)
