from dataclasses import replace

from condortop.diagnosis.incidents import link_by_place
from condortop.diagnosis.merge import merge
from condortop.model.finding import Evidence, Finding, Severity
from condortop.model.flow import Stage
from condortop.model.job_key import JobKey
from condortop.model.state import State
from condortop.model.tuning import Silence


def finding(kind, severity="warning", since=10.0, **more):
    return Finding(kind, Severity(severity), "exec1", "slot1", kind, "", since, 20.0, **more)


def test_two_accounts_of_one_incident_become_one():
    live = finding("stuck-starter", "critical", pid=7, evidence=(Evidence("processes", "T"),))
    logged = finding("stuck-starter", since=5.0, job=JobKey(None, "1.0"), evidence=(Evidence("StartLog", "hardkill"),))
    [merged] = merge([logged, live])
    assert (merged.severity, merged.since, merged.pid, merged.job.id) == (Severity.CRITICAL, 5.0, 7, "1.0")
    assert [each.source for each in merged.evidence] == ["processes", "StartLog"]


def test_an_earlier_incident_in_the_same_slot_is_not_mixed_in():
    now = finding("stuck-starter", pid=8)
    assert merge([now, finding("stuck-starter", since=1.0, pid=7)]) == (now,)


def test_a_cause_ranks_as_its_gravest_symptom_and_stands_before_it():
    cause = finding("hung-daemon")
    symptom = finding("zombie-starter", "critical", caused_by=cause.id)
    assert merge([finding("hung-hook", since=1.0), symptom, cause])[:2] == (cause, symptom)


def test_a_symptom_outlives_its_silenced_cause():
    cause = finding("hung-daemon")
    [left] = merge([cause, finding("zombie-starter", caused_by=cause.id)], [Silence(kind="hung-*", host="exec?")])
    assert (left.kind, left.caused_by) == ("zombie-starter", None)


def test_findings_that_blame_each_other_are_both_kept():
    pair = [finding("a", caused_by="b:exec1:slot1"), finding("b", caused_by="a:exec1:slot1")]
    assert len(merge(pair)) == 2


def test_a_negotiator_that_is_down_explains_only_the_stage_of_matching():
    down = replace(finding("daemon-down"), subject="NEGOTIATOR")
    stages = [replace(finding("stage-failure", stage=each), subject=each.value) for each in (Stage.MATCH, Stage.CLAIM)]
    _, match, claim = link_by_place([down, *stages], State())
    assert (match.caused_by, claim.caused_by) == (down.id, None)
