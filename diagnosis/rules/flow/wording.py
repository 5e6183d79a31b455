"""Makes the finding for a failing stage, whichever source showed it."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ....model.finding import Finding, Severity
from ....model.flow import Stage
from ....model.order import job_order
from ....model.text import counted, listed
from ...explain.job_faults import without_host
from ...facts.flow.locate import Blame, Scope
from ...facts.flow.setbacks import Culprit
from ...facts.runs.run import UNKNOWN_JOB
from ...kind import Particulars
from ...kinds import STAGE_FAILURE
from ...phrases import brief, if_known, sentences

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FAILS = {
    Stage.CLAIM: "Jobs are matched, but cannot claim a slot",
    Stage.START: "Jobs get a slot, but do not start",
    Stage.INPUT: "Jobs do not get their input",
    Stage.RUN: "Runs fail",
    Stage.OUTPUT: "Jobs do not return their output",
}
_MANY_JOBS = 10
_LOGS_OF_A_MACHINE = {Stage.CLAIM: "StartLog and SharedPortLog"}


def stage_failure(
    failing: Stage,
    host: str | None,
    summary: str,
    remedy: str,
    since: float,
    last_seen: float,
    **particulars: "Unpack[Particulars]",
) -> Finding:
    particulars["stage"] = failing
    return STAGE_FAILURE.finding(host, failing.value, summary, remedy, since, last_seen, **particulars)


def jobs_of(blame: Blame) -> list[str]:
    return sorted({victim.job for victim in blame.victims} - {UNKNOWN_JOB}, key=job_order)


def blamed(blame: Blame, submit_host: str | None, symptom: str, **particulars: "Unpack[Particulars]") -> Finding:
    """`symptom` follows the colon: `3 jobs have waited for 2m`."""
    victims, jobs = blame.victims, jobs_of(blame)
    host, others = submit_host, blame.machines
    if blame.scope is Scope.MACHINE:
        host, others = blame.name, []
        if submit_host and not blame.is_compared:
            others = [submit_host]
    if blame.scope in (Scope.CLUSTER, Scope.USER):
        particulars["detail"] = blame.name or ""
    if len(jobs) >= _MANY_JOBS and blame.scope is Scope.SUBMIT_HOST:
        particulars["severity"] = Severity.CRITICAL
    owners = listed(sorted({victim.owner for victim in victims if victim.owner}), 3)
    named = ""
    if jobs:
        named = f"Victims{if_known(' (owned by {})', owners)}: {listed(jobs, 8)}."
    what = f"{_FAILS[blame.stage]}{_where(blame, submit_host)}: {symptom}."
    summary = sentences(what, _comparison(blame, submit_host), named)
    since = min(victim.began for victim in victims)
    remedy = _remedy(blame, submit_host, jobs)
    particulars["hosts"] = tuple(others)
    return stage_failure(blame.stage, host, summary, remedy, since, victims[-1].time, **particulars)


def commonest_reason(blame: Blame) -> str:
    """HTCondor's words for most victims, to follow a sentence: `: Failed to create scratch dir`."""
    reasons = Counter(without_host(victim.reason) for victim in blame.victims if victim.reason)
    for reason, _ in reasons.most_common(1):
        return f": {brief(reason)}"
    return if_known(", with exit status {}", blame.victims[-1].exit_code)


def _where(blame: Blame, submit_host: str | None) -> str:
    if blame.scope is Scope.MACHINE:
        return f" on {blame.name}"
    if blame.scope is Scope.CLUSTER:
        return f" in cluster {blame.name}"
    if blame.scope is Scope.USER:
        return f" for {blame.name}"
    return if_known(" for the submit host {}", submit_host)


def _comparison(blame: Blame, submit_host: str | None) -> str:
    machines = blame.machines
    if blame.scope is Scope.MACHINE:
        if blame.is_compared:
            return "Jobs do well on other machines."
        return f"No job has got through elsewhere since, so {submit_host or 'the submit host'} is not ruled out."
    spread = ""
    if len(machines) > 1 and blame.victims[0].culprit is not Culprit.THE_SUBMIT_HOST:
        spread = (
            f"It happens on {counted(len(machines), 'machine')} ({listed(machines, 3)}), so look at what they share."
        )
    if blame.scope is Scope.SUBMIT_HOST:
        return spread
    return sentences(spread, "Other jobs do well.")


def _remedy(blame: Blame, submit_host: str | None, jobs: Sequence[str]) -> str:
    one_job = if_known("`condortop why {}` follows one of them.", next(iter(jobs), None))
    if blame.scope is Scope.MACHINE:
        logs = _LOGS_OF_A_MACHINE.get(blame.stage, "StartLog and StarterLogs")
        return sentences(f"Read its {logs} at these times: `condortop {blame.name}`.", one_job)
    if blame.scope is Scope.SUBMIT_HOST:
        look = f"Read the SchedLog and the ShadowLog{if_known(' on {}', submit_host)} at these times"
        return sentences(
            f"{look}, and check its load, disks and network, and settings that all machines share.", one_job
        )
    return sentences("Check what is theirs alone: the account, its quota and its credentials.", one_job)
