"""What the reason for a hold, an eviction or a shadow's exit means: by its code, or by its words where it has none."""

import re

from .run import Ender, Fault, Outcome, Run

FAULT_CODES = {
    **dict.fromkeys((6, 7, 8, 9, 10, 14, 19, 35, 45), Fault.EXEC),
    **dict.fromkeys((11, 12, 13, 18, 32, 33, 36), Fault.TRANSFER),
}
USER_HOLD = 1
FAULT_WORDS = (
    (Fault.EXEC, re.compile(r"Failed to execute|Create_Process\(|wrapper failed to exec|Singularity test failed")),
    (Fault.EXEC, re.compile(r"Failed to open '.*' as standard|Cannot access (?:initial|specified)|not executable")),
    (Fault.TRANSFER, re.compile(r"failed to (?:send|receive|write to) file|Transfer \w+ files failure")),
    (Fault.TRANSFER, re.compile(r"Failed to transfer|[Ff]ile transfer (?:plugin|failed)|FILETRANSFER:")),
    (Fault.MEMORY, re.compile(r"over (?:cgroup )?memory limit|out.of.memory event|OOM killed")),
)
# Sites word their own limits; in a hold by policy, these are about memory.
POLICY_HOLDS = (None, 0, 3, 21, 26, 34)
MEMORY_WORDS = re.compile(r"(?i)memory|ResidentSetSize|\bRSS\b|\bRAM\b|\bOOM\b|ImageSize")
DISK_WORDS = re.compile(r"(?i)disk|scratch")

# Code, the words that go with it, who it was, and by what means.
EVICTIONS = (
    (1011, "PREEMPT expression", Ender.POLICY, "PREEMPT"),
    (1018, "higher Ranked job", Ender.RANK, "RANK"),
    (1019, "for a Priority user", Ender.PRIORITY, "PREEMPTION_REQUIREMENTS"),
    (1014, "Startd was draining", Ender.DRAIN, "draining"),
    (1010, "vacated by the administrator", Ender.ADMIN, "condor_vacate"),
    (1004, "requested the job to vacate", Ender.ADMIN, "condor_vacate_job"),
    (1015, "Claim was coalesced", Ender.ADMIN, "condor_now"),
    (1013, "Startd was shutdown", Ender.SHUTDOWN, "the startd shut down"),
    (1012, "Startd EXCEPT", Ender.SHUTDOWN, "the startd died"),
    (1016, "Startd hibernated", Ender.SHUTDOWN, "the machine hibernated"),
    (1000, "PeriodicVacate", Ender.JOB_POLICY, "periodic_vacate"),
    (1001, "SYSTEM_PERIODIC_VACATE", Ender.JOB_POLICY, "SYSTEM_PERIODIC_VACATE"),
    (1022, "vacated by schedd", Ender.SUBMIT_SIDE, "the schedd vacated it"),
    (1017, "Schedd released the claim", Ender.SUBMIT_SIDE, "RELEASE_CLAIM"),
    (1009, "Claim deactivated", Ender.SUBMIT_SIDE, "DEACTIVATE_CLAIM"),
    (None, "lease expired", Ender.LEASE, "the claim's lease expired"),
)
# Codes of an eviction event that is no eviction.
REFUSALS = (1003, 1006, *range(1026, 1037))
OTHER_ENDS = {
    1002: Outcome.EXCEPTION,
    1008: Outcome.LOST,
    1023: Outcome.REMOVED,
    1025: Outcome.REQUEUED,
    **dict.fromkeys((1007, 1020, 1021, 1024, *REFUSALS), Outcome.FAILED),
}
SHADOW_EXITS = {
    4: Outcome.EXCEPTION,
    100: Outcome.EXITED,
    101: Outcome.EVICTED,  # with a checkpoint
    102: Outcome.WITHDRAWN,
    103: Outcome.EXITED,  # with a core dump
    107: Outcome.EVICTED,
    108: Outcome.FAILED,
    110: Outcome.FAILED,
    112: Outcome.HELD,
    113: Outcome.REMOVED,
    115: Outcome.EXITED,
    116: Outcome.LOST,
}
SHADOW_EXIT_REASONS = {
    4: "its shadow exited with status 4, an exception",
    108: "the execute node refused to start it (shadow status 108)",
    110: "Failed to execute the job (shadow status 110)",
}
_FROM = re.compile(r"(?:Error from (?:starter on )?|at execution point )(\S+?):? ")
_STARTER_AT = re.compile(r"talk to condor_starter (?:on execute machine \(|<)([\d.]+)")


def fault_of(reason: str, code: int | None, held: bool) -> Fault | None:
    if code == USER_HOLD:
        return None
    if code in FAULT_CODES:
        return FAULT_CODES[code]
    for fault, words in FAULT_WORDS:
        if words.search(reason):
            return fault
    if held and code in POLICY_HOLDS and "condor_hold" not in reason:
        about_memory = MEMORY_WORDS.search(reason) or (code == 34 and not DISK_WORDS.search(reason))
        return Fault.MEMORY if about_memory else None
    return None


def explain(run: Run, outcome: Outcome, reason: str, code: int | None) -> Outcome:
    """Notes in the run what the reason tells, and returns what the outcome really was."""
    if not reason and not code:
        return outcome
    reason = reason[:1000]
    if place := _FROM.search(reason):
        run.place(place[1])
    elif not run.host and (place := _STARTER_AT.search(reason)):
        run.place(f"<{place[1]}:")
    fault = None if outcome in (Outcome.REMOVED, Outcome.REQUEUED) else fault_of(reason, code, outcome is Outcome.HELD)
    if fault or not run.fault or outcome is Outcome.LOST:
        run.fault, run.reason = fault, reason or run.reason
    if outcome is not Outcome.EVICTED:
        return outcome
    for number, words, ender, means in EVICTIONS:
        if (code and code == number) or words in reason:
            run.ender, run.means = ender, means
            return outcome
    if code and code < 1000:
        return Outcome.FAILED if run.fault else Outcome.WITHDRAWN  # a hold's code
    run.refused = code in REFUSALS
    return OTHER_ENDS.get(code or 0, outcome)
