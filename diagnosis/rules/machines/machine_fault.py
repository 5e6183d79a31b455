"""machine-fault: a test of a suspected machine has failed, and so names the cause of the harm there."""

import re
from collections.abc import Iterator

from ....model.finding import Finding
from ....model.investigation import Topic, Trial
from ...context.suspect import SuspectContext
from ...investigation.suspects import is_about_access
from ...kinds import CLOCK_SKEW, DUPLICATE_NAME, MACHINE_FAULT
from ...rule import rule

# The first of these that failed has the remedy, since it may explain the later ones.
_CAUSES = (Topic.CONFIGURATION, Topic.FILES, Topic.TOKEN, Topic.KEY, Topic.PEERS, Topic.REQUESTS)
_NEEDED_BY_THE_MASTER = re.compile(r"\b(?:MASTER|MASTER_LOG|LOG|LOCK|RUN) \(")


@rule(MACHINE_FAULT, on=SuspectContext)
def failed_tests(context: SuspectContext) -> Iterator[Finding]:
    suspect = context.suspect
    failed = {test.topic: test for test in context.investigation.failed}
    if Topic.CLOCK in failed:  # a node whose token is refused for its clock asks for another
        failed.pop(Topic.REQUESTS, None)
    causes = [failed[topic] for topic in _CAUSES if topic in failed]
    if causes and suspect.harms:
        summary = f"On {suspect.host}, {'; '.join(test.text for test in causes)}."
        cause = MACHINE_FAULT.finding(suspect.host, suspect.host, summary, causes[0].remedy, suspect.since, suspect.now)
        yield context.explain((harm for harm in suspect.harms if _explains(causes[0], harm)), cause)


def _explains(test: Trial, harm: Finding) -> bool:
    if test.topic in (Topic.TOKEN, Topic.KEY, Topic.REQUESTS):
        return is_about_access(harm)
    if test.topic is Topic.FILES and harm.is_master_down:
        return bool(_NEEDED_BY_THE_MASTER.search(test.text))
    return harm.kind not in (CLOCK_SKEW.name, DUPLICATE_NAME.name)
