"""Each folder of tests/cases gives its expected findings and no others."""

import json
from pathlib import Path

import pytest
from msgspec import structs

from condortop.diagnosis.merge import merge
from condortop.diagnosis.runner import Runner
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.sources.files.catalog import build_catalog
from condortop.sources.files.listing import Listing
from condortop.sources.parsing.parser import LogParser
from support import log_files
from support.log_rules import check_logs

CASES = Path(__file__).parents[2] / "cases"
each_case = pytest.mark.parametrize("case", log_files.CASES, ids=lambda case: case.name)


def logs_of(case):
    return sorted(path for path in case.rglob("*") if path.is_file() and path.name != "expect.json")


def assert_expected(case, code, findings):
    expect = json.loads((case / "expect.json").read_text())
    kinds = {finding["kind"] for finding in findings if finding["severity"] != "info"}
    allowed = {*expect["kinds"], *expect["also_right"], *(["unexplained-error"] if expect["kinds"] else [])}
    assert set(expect["kinds"]) <= kinds
    assert kinds <= allowed or "*" in allowed
    said = " ".join(f"{finding['subject']} {finding['summary']}" for finding in findings)
    assert [word for word in expect["mentions"] if word not in said] == []
    told = " ".join(f"{finding['summary']} {finding['remedy']}" for finding in findings)
    assert [word for word in expect.get("never", ()) if word in told] == []
    incidents = [each for each in findings if each["severity"] != "info" and not each["caused_by"]]
    assert len(incidents) <= expect.get("incidents", len(incidents))
    assert (code == 0) == (not allowed)


@each_case
def test_as_given(case):
    code, findings = check_logs(case)
    assert_expected(case, code, findings)
    for finding in findings:
        assert finding["remedy"] and finding["evidence"] and finding["since"] <= finding["last_seen"]


@each_case
def test_as_one_quoted_paste(case, tmp_path):
    text = "\n".join(f"Here is my {path.name}:\n\n{path.read_text()}" for path in logs_of(case))
    (tmp_path / "mail.txt").write_bytes("".join(f"> {line}\r\n" for line in text.splitlines()).encode())
    assert_expected(case, *check_logs(tmp_path))


@pytest.mark.parametrize("case", [case for case in log_files.CASES if not list(case.glob("paste*"))])
@pytest.mark.parametrize("order", [1, -1])
def test_file_after_file_and_with_only_what_interests_the_rules(case, order):
    """As the live tail reads the past."""
    rules = Runner(Tuning(), live=False)
    excerpts = {log.shown for log in build_catalog(Listing([str(case)]), None, lambda _: None).logs if log.is_excerpt}
    for path in logs_of(case)[::order]:
        parser = LogParser(path.name, interest=rules.logs.interest)
        records = parser.feed(path.read_bytes()) + parser.finish()
        rules.logs.feed(structs.replace(record, excerpt=str(path) in excerpts) for record in records)
    kinds = {finding.kind for finding in merge(rules.judge(State()).findings)}
    assert kinds == {finding["kind"] for finding in check_logs(case)[1]}


@pytest.mark.parametrize("name", ["node2/StartLog", "submit/SchedLog", "submit/job.log"])
def test_one_log_is_enough_for_an_eviction_loop(name):
    (finding,) = check_logs(CASES / "eviction-loop-6.6" / name)[1]
    assert (finding["kind"], finding["job"]) == ("eviction-loop", "7312.0")
    # The StartLog cannot tell whether the last run was evicted; only the StartLog tells who it was.
    assert (finding["count"], "submit side" in finding["summary"]) == ((5, True) if "Start" in name else (6, False))


@pytest.mark.parametrize("name", ["StartLog", "MasterLog"])
def test_one_log_is_enough_for_a_restart_loop(name):
    findings = {finding["kind"]: finding for finding in check_logs(CASES / "bad-setting" / name)[1]}
    assert (findings["restart-loop"]["subject"], findings["restart-loop"]["count"]) == ("STARTD", 3)


def test_a_symptom_is_under_its_cause():
    for case, symptom, cause in (
        ("zombie-starter-6.7", "zombie-starter", "exec-failure"),
        ("host-loses-jobs", "job-disconnected", "black-hole"),
        ("bad-setting", "restart-loop", "daemon-crash"),
    ):
        findings = {finding["kind"]: finding for finding in check_logs(CASES / case)[1]}
        assert findings[symptom]["caused_by"] == findings[cause]["id"]


def test_no_advice_comes_from_a_low_memory_sample():
    (finding,) = check_logs(CASES / "memory-hold-low-sample")[1]
    assert "404" not in finding["remedy"] and "more than 10624" in finding["remedy"]


def test_capabilities_stay_secret():
    assert "44100" not in json.dumps(check_logs(CASES / "eviction-loop-6.6"))
