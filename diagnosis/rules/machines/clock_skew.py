"""clock-skew: a machine's clock is not the collector's, by its ads or by a test."""

from collections.abc import Iterator

from ....model.finding import Evidence, Finding
from ....model.investigation import Topic
from ....model.pool import Pool
from ....model.text import counted
from ...context.pool import AdsContext
from ...context.suspect import SuspectContext
from ...investigation.from_afar import SET_THE_CLOCK, how_far
from ...investigation.suspects import is_about_access
from ...kinds import CLOCK_SKEW
from ...rule import rule

_HARM = "Tokens and sessions can be refused, and the times of jobs are wrong."


@rule(CLOCK_SKEW, on=AdsContext)
def skewed_ads(context: AdsContext) -> Iterator[Finding]:
    pool, most = context.pool, context.thresholds[CLOCK_SKEW]["seconds"]
    startd = context.machine and context.machine.startd
    if not startd or startd.offline or abs(startd.skew) < most:
        return
    host, summary = context.name, f"The clock of {context.name} is {how_far(startd.skew)} the collector's."
    if collector := _collector_at_fault(pool, startd.skew, most):
        if host != next(iter(pool.machines)):
            return
        machines = counted(len(pool.machines), "machine")
        host, summary = collector, f"The clock of {collector} is {how_far(-startd.skew)} those of all {machines}."
    evidence = Evidence("collector", f"MyCurrentTime - LastHeardFrom is {startd.skew:.0f} in {context.name}'s ad")
    yield CLOCK_SKEW.finding(
        host, host, f"{summary} {_HARM}", SET_THE_CLOCK, pool.time, pool.time, evidence=(evidence,)
    )


def _collector_at_fault(pool: Pool, skew: float, most: float) -> str | None:
    """Returns the collector's host if the machines are several, and all agree with each other."""
    startds = (machine.startd for machine in pool.machines.values())
    if len(pool.machines) < 2 or any(
        each and not each.offline and abs(each.skew - skew) > most / 2 for each in startds
    ):
        return None
    return next((ad.host for ad in pool.daemons.values() if ad.daemon == "COLLECTOR"), pool.asker)


@rule(CLOCK_SKEW, on=SuspectContext)
def skewed_suspects(context: SuspectContext) -> Iterator[Finding]:
    suspect = context.suspect
    for test in context.investigation.failed:
        if test.topic is Topic.CLOCK and suspect.harms:
            summary = f"On {suspect.host}, {test.text}."
            cause = CLOCK_SKEW.finding(suspect.host, suspect.host, summary, test.remedy, suspect.since, suspect.now)
            yield context.explain(filter(is_about_access, suspect.harms), cause)
