from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from condortop.cli.formats import classad, prometheus
from condortop.model.finding import BlindSpot, Evidence, Finding, Severity
from condortop.model.machine import Machine
from condortop.model.published import ATTRIBUTE, MOST_FINDINGS, Publication, PublishedFinding, decode
from condortop.model.state import State
from support.needs import bindings

STUCK = Finding(
    "stuck-starter", Severity.CRITICAL, "exec1", "slot1_1", "alice's job", "kill it", 100.5, 110,
    (Evidence("StartLog", "/home/alice"),),
)  # fmt: skip


def state_with(*findings, **more):
    return State(now=200, machines={"local": Machine("local", "exec1")}, findings=findings, **more)


def published_by(state):
    """What a reader of the ad gets, by HTCondor's own parser."""
    classad2 = bindings("classad2")
    attribute, end = classad(state).splitlines()
    assert end == "- update:true"
    ad = classad2.parseOne(attribute)
    assert list(ad.keys()) == [ATTRIBUTE]
    return decode(ad[ATTRIBUTE])


def test_version_1_holds_kind_severity_subject_and_time_only():
    assert classad(state_with(STUCK)).startswith('CondortopFindings = "1,200;stuck-starter,critical,slot1_1,100"\n')
    expected = PublishedFinding("stuck-starter", Severity.CRITICAL, "slot1_1", 100)
    assert published_by(state_with(STUCK)) == Publication(200, (expected,))


def test_a_healthy_node_overwrites_what_it_said_before():
    assert published_by(state_with(replace(STUCK, active=False))) == Publication(200, ())


def test_a_blind_node_does_not_pass_for_healthy():
    assert published_by(state_with(blind_spots=(BlindSpot("exec1", "all", "no probe", blocking=True),))).blind


def test_a_node_speaks_for_itself_alone():
    assert published_by(state_with(replace(STUCK, host="exec2"))).findings == ()


def test_the_gravest_survive_the_limit():
    lesser = [replace(STUCK, severity=Severity.INFO, subject=f"{job}.0") for job in range(500)]
    findings = published_by(state_with(*lesser, STUCK)).findings
    assert (len(findings), findings[0].subject) == (MOST_FINDINGS, "slot1_1")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text() | st.sampled_from(['"\nSTART = true', "a;b,c", "\\", "x" * 9999]))
def test_no_subject_escapes_its_string(subject):
    state = state_with(replace(STUCK, subject=subject))
    assert [finding.kind for finding in published_by(state).findings] == ["stuck-starter"]
    assert len(prometheus(state).splitlines()) == len(prometheus(state_with(STUCK)).splitlines())


@pytest.mark.parametrize("value", [None, 7, "", "2,100", "1,", "1,1e9", "1,100\n"])
def test_what_is_no_publication_decodes_to_none(value):
    assert decode(value) is None


def test_nonsense_entries_are_left_out():
    findings = decode("1,5;[b]x,critical,a,1;x,fatal,a,1;x,info,\x1b[2J,1;x,info,a,1").findings
    assert findings == (PublishedFinding("x", Severity.INFO, "a", 1),)


def test_prometheus_gives_each_series_once_and_zeroes_for_the_rest():
    twin = replace(STUCK, detail="again", since=50)
    text = prometheus(state_with(STUCK, twin, replace(STUCK, subject='a"\\', severity=Severity.WARNING)))
    assert [line for line in text.splitlines() if not line.startswith("#")] == [
        'condortop_findings{severity="info"} 0',
        'condortop_findings{severity="warning"} 1',
        'condortop_findings{severity="critical"} 2',
        'condortop_finding_since_seconds{kind="stuck-starter",severity="critical",host="exec1",subject="slot1_1"} 50',
        r'condortop_finding_since_seconds{kind="stuck-starter",severity="warning",host="exec1",subject="a\"\\"} 100',
        'condortop_blind_spots{blocking="false"} 0',
        'condortop_blind_spots{blocking="true"} 0',
        "condortop_check_timestamp_seconds 200",
    ]
    assert text.endswith("\n")
