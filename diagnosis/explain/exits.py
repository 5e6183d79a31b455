"""Exit statuses of HTCondor's own processes (condor_includes/exit.h)."""

from typing import NamedTuple

from ...model.endings import Outcome
from ...model.logbook import Level, Meaning
from .system import SIGNALS

NORMAL, NOTABLE, FAULT = Level

FATAL_ERROR, LOG_FAILURE, NO_RESTART, NOT_STARTED = 4, 44, 99, 108


class Exit(NamedTuple):
    level: Level
    meaning: str
    outcome: Outcome = Outcome.STOPPED  # how the job's run ended, if a shadow exits with this status
    reason: str = ""  # the reason for that outcome, used if no other log gives one


# fmt: off
_ANY_DAEMON = {
    4: Exit(FAULT, 'it stopped on a fatal error; its own log has an ERROR "…" line just before',
        Outcome.EXCEPTION, "its shadow exited with status 4, an exception"),
    44: Exit(FAULT, "it could not write its log: the disk is full, or the file's permissions are wrong"),
}
SHADOW = {
    **_ANY_DAEMON,
    100: Exit(NORMAL, "the job ran to its end; this says nothing about the job's own exit code", Outcome.EXITED),
    101: Exit(NORMAL, "the job was checkpointed and will go on later (old standard universe)", Outcome.EVICTED),
    102: Exit(NORMAL, "the job was killed on request, as by condor_rm or condor_hold", Outcome.WITHDRAWN),
    103: Exit(NOTABLE, "the job died of a signal and left a core file", Outcome.EXITED),
    105: Exit(FAULT, "the submit machine had too little memory to start the shadow"),
    106: Exit(FAULT, "the shadow was started with wrong arguments; schedd and shadow may be of different versions"),
    107: Exit(NORMAL,
        "the job was evicted and goes back to the queue; only a job that this keeps happening to is in trouble",
        Outcome.EVICTED),
    108: Exit(NOTABLE,
        "the job never started: the startd refused the claim or could not be reached; it will be tried again",
        Outcome.FAILED, "the execute node refused to start it (shadow status 108)"),
    109: Exit(NOTABLE, "the job was no longer marked as running when its shadow started"),
    110: Exit(FAULT, "the job's program could not be executed",
        Outcome.FAILED, "Failed to execute the job (shadow status 110)"),
    111: Exit(FAULT, "the job's checkpoint file is lost"),
    112: Exit(NOTABLE, "the job is put on hold; its HoldReason says why", Outcome.HELD),
    113: Exit(NORMAL, "the job is removed, as a policy such as periodic_remove asked", Outcome.REMOVED),
    114: Exit(NOTABLE, "the job missed the time that it was deferred to, and is put on hold"),
    115: Exit(NORMAL, "the job ran to its end, and the slot takes no further job on this claim", Outcome.EXITED),
    116: Exit(NOTABLE, "after a restart the shadow could not reconnect to its starter; the job starts again",
        Outcome.LOST),
    117: Exit(NOTABLE, "the transfer of files common to several jobs failed, and will be tried again"),
    118: Exit(FAULT, "the transfer of files common to several jobs failed, and the jobs are put on hold"),
    119: Exit(NOTABLE, "files common to several jobs could not be mapped into this job's sandbox"),
}
STARTER = {
    **_ANY_DAEMON,
    0: Exit(NORMAL, "the starter ended in order; this says nothing about whether the job succeeded"),
    1: Exit(FAULT, "the starter failed; its StarterLog says at what"),
    2: Exit(NOTABLE, "the starter lost contact with the shadow and gave the job up"),
    3: Exit(FAULT, "the starter cleaned up after a fatal error"),
    15: Exit(FAULT, "the job's LVM volume could not be removed, so the slot is marked as broken"),
    16: Exit(FAULT, "a process of the job could not be killed, so the slot is marked as broken"),
    17: Exit(FAULT, "the job asked for the slot to be marked as broken"),
    18: Exit(FAULT, "the job's cgroup could not be cleaned up, so the slot is marked as broken"),
}
DAEMON = {
    **_ANY_DAEMON,
    0: Exit(NORMAL, "it ended in order, as for a shutdown, a restart or an upgrade"),
    1: Exit(FAULT, "it failed, often at start-up over its configuration; see the end of its own log"),
    99: Exit(NOTABLE, "it asked its master not to start it again, as DAEMON_SHUTDOWN does"),
}
_JOB = {
    0: Exit(NORMAL, "the job's program reported success"),
    126: Exit(NOTABLE, "from a shell: a command was found but could not be executed"),
    127: Exit(NOTABLE, "from a shell or the loader: a command or a shared library was not found"),
}
# fmt: on


def shadow_exit(status: int) -> Meaning:
    unknown = Exit(FAULT, "not a status that shadows use; the schedd treats it as a shadow exception")
    found = SHADOW.get(status, unknown)
    return Meaning(f"Shadow status {status}", found.meaning, found.level)


def starter_exit(status: int) -> Meaning:
    unknown = Exit(FAULT, "not a status that starters use; see its log")
    # Under a schedd, in the local universe, a starter uses the shadow's statuses.
    found = STARTER.get(status) or SHADOW.get(status, unknown)
    return Meaning(f"Starter status {status}", found.meaning, found.level)


def daemon_exit(status: int) -> Meaning:
    found = DAEMON.get(status, Exit(FAULT, "it failed; see the end of its own log"))
    return Meaning(f"Daemon status {status}", found.meaning, found.level)


def job_exit(status: int) -> Meaning:
    found = _JOB.get(status, Exit(NOTABLE, "the job's own program chose this; to HTCondor the job has completed"))
    text, signal = found.meaning, status - 128
    if 1 <= signal <= 31:
        text = f"from a shell: a command died of signal {signal} ({SIGNALS[signal][0]})"
    return Meaning(f"Job exit code {status}", text, found.level)
