"""Failures that each job could have caused itself, set beside each other."""

import pytest

from condortop.diagnosis.facts.flow.locate import DoingWell, Scope, locate
from condortop.diagnosis.facts.flow.setbacks import Culprit, Setback
from condortop.diagnosis.kinds import STAGE_FAILURE
from condortop.model.flow import Stage


def failures(owner, cluster, exit_code=None):
    start = Stage.START, Culprit.MAYBE_THE_JOB
    return [
        Setback(*start, f"{cluster}.{at}", cluster, owner, f"exec{at}", 1000, 1001 + at, exit_code=exit_code)
        for at in range(3)
    ]


@pytest.mark.parametrize(
    ("setbacks", "others_start", "expected"),
    [
        (failures("alice", "1") + failures("bob", "2"), False, [Scope.SUBMIT_HOST]),
        (failures("alice", "1") + failures("bob", "2"), True, []),
        (failures("alice", "1") + failures("alice", "2"), False, []),
        (failures("alice", "1", 1) + failures("bob", "2", 1), False, []),
    ],
    ids=["no-users-job-starts", "other-jobs-start", "one-users-mistake", "programs-that-fail"],
)
def test_the_submit_host_is_blamed_only_when_nobodys_jobs_start(setbacks, others_start, expected):
    well = DoingWell()
    if others_start:
        well.add("exec1", "carol", "3", 1005, 1006)
    assert [blame.scope for blame in locate(setbacks, well, STAGE_FAILURE.thresholds)] == expected
