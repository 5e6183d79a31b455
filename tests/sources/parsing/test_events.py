"""Our reading of job events, beside HTCondor's own."""

import json
from datetime import datetime
from html import escape

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from condortop.model.text import iso_time
from support.log_files import CASES, captured, parse, write
from support.needs import bindings

htcondor2 = bindings("htcondor2")
classad2 = bindings("classad2")

USAGE = "".join(f"\t\tUsr 0 00:01:02, Sys 0 00:00:03  -  Run {where} Usage\n" for where in ("Remote", "Local"))
TOTAL = USAGE.replace("Run ", "Total ")
BYTES = "\t10  -  Run Bytes Sent By Job\n\t20  -  Run Bytes Received By Job\n"
UNUSED = "Usr 0 00:00:00, Sys 0 00:00:00"  # what HTCondor fills in, like 0, for a line that is missing
RARER = [
    (0, "Job submitted from host: <192.0.2.10:9618>\n    DAG Node: render\n    my note\n"),
    (2, "(0) Job file not executable.\n"),
    (3, f"Job was checkpointed.\n{USAGE}"),
    (4, f"Job was evicted.\n\t(1) Job was checkpointed.\n{USAGE}{BYTES}"),
    (4, f"Job was evicted.\n\t(0) Job terminated and was requeued\n{USAGE}{BYTES}"
        "\t(1) Normal termination (return value 3)\n\tThe job attribute OnExitRemove was false\n"),
    (5, f"Job terminated.\n\t(0) Abnormal termination (signal 11)\n\t(1) Corefile in: /tmp/core.1\n{USAGE}{TOTAL}"
        f"{BYTES}{BYTES.replace('Run ', 'Total ')}"),
    (7, f"Shadow exception!\n\tError from slot1@ep: no way\n{BYTES}"),
    (8, "Anything at all\n"),
    (9, "Job was aborted.\n\tvia condor_rm (by user alice)\n"),
    (10, "Job was suspended.\n\tNumber of processes actually suspended: 2\n"),
    (11, "Job was unsuspended.\n"),
    (12, "Job was held.\n\tReason unspecified\n\tCode 0 Subcode 0\n"),
    (13, "Job was released.\n\tvia condor_release (by user alice)\n"),
    (14, "Node 2 executing on host: <192.0.2.11:9618>\n"),
    (16, "POST Script terminated.\n\t(1) Normal termination (return value 1)\n    DAG Node: render\n"),
    (21, "Error from starter on slot1@ep:\n\tFailed to open x\n\tCode 7 Subcode 2\n"),
    (23, "Job reconnected to slot1@ep\n    startd address: <192.0.2.11:1>\n    starter address: <192.0.2.11:2>\n"),
    (27, "Job submitted to grid resource\n    GridResource: batch slurm\n    GridJobId: batch slurm 17\n"),
    (28, 'Job ad information event triggered.\nOwner = "alice"\nJobStatus = 2\nWantIO = true\n'),
    (35, "Cluster submitted from host: <192.0.2.10:9618>\n"),
    (37, "Job Materialization Paused\n\tby request\n\tPauseCode 1\n"),
    (40, "Started transferring output files\n\tSeconds spent in queue: 12\n"),
]  # fmt: skip
# We give the time with the record, leave out the constant, and lift nested ads to the top.
ADDED = {"EventTime", "EventDescription", "ExecuteProps", "StructuredNotes"}


def text_log(events):
    return "".join(f"{number:03} (012.003.000) 2026-01-05 09:03:07 {body}...\n" for number, body in events)


def theirs(path):
    with htcondor2.JobEventLog(str(path)) as log:
        return [dict(event) for event in log.events(stop_after=0)]


def flat(ad):
    merged = {**ad.get("ExecuteProps", {}), **ad.get("StructuredNotes", {}), **ad}
    return {name: value.strip() if name == "Info" else value for name, value in merged.items() if name not in ADDED}


def assert_agrees(path):
    records, ads = parse(path.read_bytes(), path.name), theirs(path)
    assert len(records) == len(ads) > 0
    for record, ad in zip(records, ads, strict=True):
        assert iso_time(record.time, zoned=False)[5:] == ad["EventTime"][5:19]
        assert record.job == (f"{ad['Cluster']}.{ad['Proc']}" if ad.get("Cluster", -1) > 0 else None)
        ours = record.event.attributes
        expected = {name: value for name, value in flat(ad).items() if name in ours or value not in (0, "", UNUSED)}
        assert {name: ours.get(name) for name in expected} == expected, record.text


@pytest.mark.parametrize("name", ["job.log", "EventLog", "x.log", "t.dag.nodes.log"])
def test_the_pools_logs(tmp_path, name):
    assert_agrees(write(tmp_path / name, captured(f"faults/head/{name}")))


@pytest.mark.parametrize("event", RARER, ids=lambda event: str(event[0]))
def test_rarer_events(tmp_path, event):
    assert_agrees(write(tmp_path / "job.log", text_log([event])))


@pytest.mark.parametrize("name", ["host-loses-jobs", "healthy-pilot-ends", "memory-hold", "starter-vanished"])
def test_cases(name):
    assert_agrees(next(case for case in CASES if case.name == name) / "job.log")


def test_json_and_xml_give_the_attributes_of_the_text(tmp_path):
    text = captured("faults/head/job.log")[-20000:].partition(b"\n...\n")[2] + text_log(RARER).encode()
    ads = theirs(write(tmp_path / "job.log", text))
    as_json = "".join(classad2.ClassAd(ad).printJson() + "\n" for ad in ads)
    assert len(theirs(write(tmp_path / "json.log", as_json))) == len(ads)
    for other in (as_json, "".join(map(xml, ads))):
        for plain, record, ad in zip(parse(text, "a"), parse(other, "b"), ads, strict=True):
            assert (record.time, record.job, record.event.number) == (plain.time, plain.job, plain.event.number)
            shared = {name: value for name, value in plain.event.attributes.items() if name in flat(ad)}
            assert {name: record.event.attributes[name] for name in shared} == shared


def xml(ad):
    def value(each):
        if isinstance(each, bool):
            return f'<b v="{"ft"[each]}"/>'
        if hasattr(each, "items"):
            return xml(each).replace("\n", "")
        tag = {int: "i", float: "r"}.get(type(each), "s")
        return f"<{tag}>{escape(str(each))}</{tag}>"

    return "<c>\n" + "".join(f'    <a n="{name}">{value(each)}</a>\n' for name, each in ad.items()) + "</c>\n"


@seed(4)
@settings(max_examples=40, deadline=None, database=None)
@given(
    reason=st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1, max_size=60).map("Why: {}.".format),
    code=st.integers(0, 2000),
    moment=st.datetimes(datetime(2001, 1, 1), datetime(2035, 1, 1)),
    cluster=st.integers(1, 2**31 - 1),
)
def test_any_hold(tmp_path_factory, reason, code, moment, cluster):
    text = f"012 ({cluster:03}.000.000) {moment:%Y-%m-%d %H:%M:%S} Job was held.\n\t{reason}\n\tCode {code} Subcode 2\n"
    assert_agrees(write(tmp_path_factory.mktemp("hold") / "job.log", text + "...\n"))


@pytest.mark.parametrize(
    ("stamp", "zoned"), [("2026-01-05 09:03:07.250Z", True), ("01/05 09:03:07.250Z", True), ("1/5 09:03:07.250", False)]
)
def test_time_options_and_unknown_numbers(stamp, zoned):
    (record,) = parse(f"123 (001.000.000) {stamp} News\n\tA = 1\n...\n", "job.log", reference=1.78e9)
    assert (record.time, record.zoned, record.event.number) == (1767603787.25, zoned, 123)
    assert record.event.attributes["A"] == 1


def test_other_json_is_no_event():
    assert parse(json.dumps({"kinds": ["x"]}, indent=1) + "\n{\n", "expect.json") == []
