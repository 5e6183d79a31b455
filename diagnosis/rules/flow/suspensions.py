"""stage-failure at Run: a machine keeps all its jobs suspended. A policy is meant to continue or evict them."""

from collections.abc import Iterator

from ....model.finding import Evidence, Finding
from ....model.flow import Stage
from ....model.text import counted, duration, listed
from ...context.pool import AdsContext
from ...kinds import STAGE_FAILURE
from ...rule import rule
from .wording import stage_failure


@rule(STAGE_FAILURE, on=AdsContext)
def long_suspensions(context: AdsContext) -> Iterator[Finding]:
    if context.machine is None:
        return
    limits, now = context.thresholds[STAGE_FAILURE], context.pool.time
    in_use = [slot for slot in context.machine.slots if slot.job]
    if len(in_use) < limits["jobs"] or any(slot.activity != "Suspended" for slot in in_use):
        return
    since = max(slot.entered or now for slot in in_use)
    if now - since < limits["suspended"]:
        return
    jobs = tuple(filter(None, (slot.job_key for slot in in_use)))
    yield stage_failure(
        Stage.RUN,
        context.name,
        f"All jobs on {context.name} have been suspended for {duration(now - since)}, and hold their slots: "
        f"{listed([job.id for job in jobs], 8)}.",
        "If someone ran condor_suspend, `condortop continue` undoes it. Otherwise see to the machine's SUSPEND, "
        "CONTINUE and PREEMPT.",
        since,
        now,
        evidence=(Evidence("collector", f"{counted(len(in_use), 'slot')} in Claimed/Suspended", time=since),),
        jobs=jobs,
        count=len(jobs),
    )
