"""stage-failure from the submit side's logs: claims, starts, transfers and runs that fail."""

from collections.abc import Iterator

from ....model.finding import Finding
from ....model.job_key import JobKey
from ....model.text import counted
from ...context.logs import LogContext
from ...evidence import cite
from ...facts.flow.locate import Blame, Scope, separate_moments
from ...facts.flow.reader import FlowReader, Harm
from ...kinds import STAGE_FAILURE
from ...phrases import times
from ...rule import log_rule
from .wording import blamed, commonest_reason, jobs_of


@log_rule(STAGE_FAILURE, reads=FlowReader)
def failing_stages(context: LogContext, harm: Harm) -> Iterator[Finding]:
    blame = harm.blame
    if blame is None or _is_everyday(context, blame):
        return
    victims, jobs = blame.victims, jobs_of(blame)
    records = [victim.record for victim in victims if victim.record]
    failed = "were lost" if victims[-1].is_lost else "failed"
    symptom = f"they {failed} {times(len(victims), victims[0].time, victims[-1].time)}"
    if len(jobs) > 1:
        symptom = f"{counted(len(jobs), 'job')} {failed}, {times(len(victims), victims[0].time, victims[-1].time)}"
    yield blamed(
        blame,
        harm.host,
        symptom + commonest_reason(blame),
        evidence=cite(records, 6),
        jobs=JobKey.all_of(context.schedd_of(records[0]), jobs),
        count=len(victims),
        active=not context.live or _may_go_on(context, harm.host, blame),
        zoned=records[0].zoned,
    )


def _is_everyday(context: LogContext, blame: Blame) -> bool:
    """True for a machine that has left the pool, as pilots do all day, and has taken its jobs with it."""
    pool = context.state.pool
    if blame.scope is not Scope.MACHINE or not _is_one_blow(blame):
        return False
    return pool is None or blame.name not in pool.machines


def _is_one_blow(blame: Blame) -> bool:
    return blame.victims[-1].is_lost and len(separate_moments(blame.victims)) == 1


def _may_go_on(context: LogContext, submit_host: str | None, blame: Blame) -> bool:
    """A machine stays suspect until a job does well there. Anything else has passed when it no longer happens."""
    if blame.scope is Scope.MACHINE and not _is_one_blow(blame):
        return True
    return context.age(submit_host, blame.victims[-1].time) <= context.thresholds[STAGE_FAILURE]["remember"]
