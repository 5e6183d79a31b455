"""A job that did not get through a stage, whichever source tells of it, and whose doing that can be."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ....model.flow import Stage
from ....model.log import LogRecord
from ...explain.holds import HOLDS, transfer_direction
from ..runs.run import Fault, Outcome, Run


class Culprit(Enum):
    """What a failure says by itself, before anything is compared."""

    MAYBE_THE_JOB = auto()  # its program, its files or its requests can have caused it
    A_POLICY = auto()  # the site's policy held it, perhaps rightly
    NOT_THE_JOB = auto()
    THE_SUBMIT_HOST = auto()


class Setback(NamedTuple):
    stage: Stage
    culprit: Culprit
    job: str
    cluster: str  # as `Run.cluster`
    owner: str | None
    machine: str | None
    began: float  # the try
    time: float  # when it failed, or was last seen to be stuck
    reason: str = ""  # HTCondor's own words
    record: LogRecord | None = None
    exit_code: int | None = None
    is_lost: bool = False  # contact with the run was lost
    is_enough: bool = False  # it has lasted or recurred, so it means something by itself
    is_routine: bool = False  # it happens now and then in any pool, so it takes more of them to mean something


# A failure to start or to transfer is not the job's unless it reads like a mistake in a submit file.
_A_USERS_MISTAKE = re.compile(
    r"No such file|interpreter|Exec format|(?:Is|Not) a directory|Permission denied|not executable|Windows error"
    r"|FILETRANSFER|[Pp]lug-?in|://|[Ii]mage|[Cc]ontainer|Singularity|[Cc]heckpoint|exceed|too (?:long|large)"
)
# These words outweigh those above. condor_submit has opened a job's standard files, and HTCondor owns its sandbox.
_BEYOND_A_USER = re.compile(
    r"No space left|[Qq]uota exceeded|Read-only file|Input/output error|Stale (?:NFS )?file|Too many open files"
    r"|' as standard |^Error from .*Cannot access initial|wrapper|PREPARE_JOB|plugin for type \w+ not found"
    r"|(?:write to|writing to) file \S*dir_\d+|Failed to execute '\S*dir_\d+\S*'.*Permission denied"
    r"|invalid interpreter \((?:/usr)?/bin/(?:sh|bash|env|perl|python3)\)"  # HTCondor itself needs these
    r"|condor_dagman' is missing",
    re.DOTALL,
)
_ON_THE_SUBMIT_HOST = re.compile(
    r"failure at access point|SHADOW at \S+ (?:failed to write|- \|Error: writ)|condor_dagman' is missing"
)
# The next job on that machine will meet this too, so one victim is enough.
_UNWRITABLE_SANDBOX = re.compile(r"(?:write to|writing to) file \S*dir_\d+.*(?:No space left|Read-only|Input/output)")
_FAILED = (Outcome.LOST, Outcome.EXCEPTION, Outcome.FAILED)


def culprit_of(run: Run) -> Culprit | None:
    """None if the run has not failed, or if only the job's owner is concerned."""
    if run.ended is None or run.refused:
        return None
    hold = HOLDS.get(run.hold_code or 0) if run.outcome is Outcome.HELD else None
    if hold and hold.setting and run.started is None:  # it has used nothing yet, whatever the policy's words say
        return Culprit.A_POLICY
    if run.fault in (Fault.MEMORY, Fault.CREDENTIAL):
        return None
    if run.fault:
        return _culprit_of_a_fault(run.reason)
    if run.outcome in _FAILED:
        return Culprit.NOT_THE_JOB
    if hold and hold.setting:
        return Culprit.A_POLICY
    if hold and hold.is_the_sites:
        return Culprit.NOT_THE_JOB
    if run.exit_code:
        return Culprit.MAYBE_THE_JOB
    return None


def _culprit_of_a_fault(reason: str) -> Culprit:
    if not _BEYOND_A_USER.search(reason) and (not reason or _A_USERS_MISTAKE.search(reason)):
        return Culprit.MAYBE_THE_JOB
    if _ON_THE_SUBMIT_HOST.search(reason):
        return Culprit.THE_SUBMIT_HOST
    return Culprit.NOT_THE_JOB


def stage_of(run: Run) -> Stage:
    """The stage at which a run failed. A shadow counts a run as begun before its program has, so its words decide."""
    if run.fault is Fault.TRANSFER:
        if transfer_direction(run.reason) == "output":
            return Stage.OUTPUT
        return Stage.INPUT
    if run.fault or run.outcome is Outcome.FAILED or (run.started is None and run.outcome is not Outcome.LOST):
        return Stage.START
    return Stage.RUN


def setback_of(run: Run, culprit: Culprit) -> Setback:
    return Setback(
        stage_of(run),
        culprit,
        run.job,
        run.cluster,
        run.owner,
        run.host,
        began=run.records[0].time,
        time=run.time,
        reason=run.reason,
        record=run.records[-1],
        exit_code=run.exit_code,
        is_lost=run.outcome is Outcome.LOST,
        is_enough=bool(_UNWRITABLE_SANDBOX.search(run.reason)),
    )
