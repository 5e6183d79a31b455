"""dag-failed, on real DAGs of both versions and on the wordings of older ones."""

import json
import re

import pytest

from condortop.cli.main import main
from support.log_rules import Tail, check_logs, check_texts, log

REAL = {
    "exit": "node align (job",
    "signal": "failed with signal 11",
    "several": "2 more nodes failed",
    "pre": "the PRE script (step.sh fail) of node align failed with status 3",
    "post": "the POST script (step.sh fail) of node align failed with status 3",
    "no-script": 'executable "absent.sh": errno = 2',
    "no-submit-file": "can't open file sift.sub: No such file",
    "submit-syntax": "RequestMemory = 12 +",
    "no-proxy": "/tmp/x509up_u1234: No such file",
    "no-dir": "absent: No such file",
    "cycle": "could not start: a cycle exists",
    "unknown-node": "ghost",
    "twice": "already exists in DAG",
    "abort-on": "failed with status 3; ABORT-DAG-ON",
    "final": "node tidy",
    "outer": "node part",
    "node-removed": "was removed from the queue",
}
HEALTHY = ("abort-0", "post-forgives", "removed", "rescued", "retried")
each_version = pytest.mark.parametrize("version", ["23", "25"])

BANNER = (0, "** condor_scheduniv_exec.7.0 (CONDOR_DAGMAN) STARTING UP")
SUBMITTING = (1, "Submitting Condor Node a job(s)...")
FAILS = [SUBMITTING, (1, "\tassigned Condor ID (8.0)"), (9, "Node a job proc (8.0) failed with status 2.")]
GIVES_UP = [(9, "Aborting DAG..."), (9, "Writing Rescue DAG to x.dag.rescue...")]
REFUSED = [SUBMITTING, (1, "From submit: ERROR: Failed to connect to local queue manager")]
REFUSED += [(1, "ERROR: submit attempt failed"), (1, "Job submit try 1/6 failed, will try again in >= 1 second.")]


def exits(status, at=10):
    return at, f"**** condor_scheduniv_exec.7.0 (condor_DAGMAN) EXITING WITH STATUS {status}"


def dagman_out(folder, *lines):
    return check_texts(folder, {"x.dag.dagman.out": log([BANNER, *lines])})


def why(capsys, job, path):
    assert main(["why", job, "--json", "--logs", str(path)]) == 0
    return json.loads(capsys.readouterr().out)


@each_version
@pytest.mark.parametrize("name", REAL)
def test_a_real_dag_that_failed(failures, version, name):
    code, findings = check_logs(failures / version / "dags" / f"{name}.dag.dagman.out")
    (finding,) = [each for each in findings if each["kind"] != "credential-failure"]
    assert (code, finding["kind"]) == (1, "dag-failed")
    assert f"DAG {name}.dag" in finding["summary"] and REAL[name] in finding["summary"]


@each_version
@pytest.mark.parametrize("name", HEALTHY)
def test_a_real_dag_that_only_looks_so(failures, version, name):
    assert check_logs(failures / version / "dags" / f"healthy-{name}.dag.dagman.out") == (0, [])


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([*FAILS, *GIVES_UP, exits(1)], "node a (job 8.0) failed with status 2. The rescue file is x.dag.rescue."),
        ([*FAILS, *GIVES_UP], "x.dag failed: node a"),
        ([*FAILS, (9, "DAG status: 2 (DAG_STATUS_NODE_FAILED)")], "goes on, but cannot finish: node a"),
        ([(1, "PRE Script of Job a died on signal 9"), *GIVES_UP, exits(1)], "PRE script of node a died on signal 9"),
        (REFUSED, "is held up: node a could not be submitted: Failed to connect to local queue manager"),
        ([(0, "Error: log file /nfs/x.dag.nodes.log on NFS"), exits(1)], "could not start: log file /nfs/x"),
        ([(0, "Aborting because it looks like another instance of DAGMan is running"), exits(1)], "another instance"),
        ([*FAILS[:2], (5, "ERROR: aborting DAG because of bad event (BAD EVENT)"), *GIVES_UP, exits(1)], "bad event"),
        ([*FAILS[:2], (5, 'ERROR "Assertion ERROR on (job)" at line 9 in file dag.cpp')], "Assertion ERROR on (job)"),
        ([exits(1)], "DAGMan exited with status 1, and this log does not say why"),
    ],
)
def test_other_failures_and_wordings(tmp_path, lines, words):
    (finding,) = dagman_out(tmp_path, *lines).values()
    assert (finding["kind"], finding["job"]) == ("dag-failed", "7.0")
    assert words in finding["summary"]


@pytest.mark.parametrize(
    "lines",
    [
        [*FAILS, (9, "Retrying node a (retry #1 of 3)...")],
        [*REFUSED, (3, SUBMITTING[1]), (3, "\tassigned Condor ID (8.0)")],
        [*FAILS[:2], (9, "Got SIGTERM. Performing graceful shutdown."), exits(3)],
        [*FAILS[:2], (9, "Exiting because DAG is halted and no jobs or scripts are running"), *GIVES_UP, exits(1)],
    ],
    ids=["retried", "submitted at the second try", "the schedd restarts", "halted"],
)
def test_look_alike(tmp_path, lines):
    assert dagman_out(tmp_path, *lines) == {}


@pytest.mark.parametrize(
    ("name", "picked", "words"),
    [
        ("exit", "following job|Node Name|Node return|Error: ", "node align: Job proc (24.0.0) failed with status 3"),
        ("twice", "already exists|Failed to parse", "DAG twice.dag failed: twice.dag (line 2): node name 'a' already"),
        ("no-submit-file", "Submitting node|could not open|try 1", "node sift could not be submitted from sift.sub: c"),
        ("pre", "Script of|Writing Rescue", "DAG pre.dag failed: the PRE script of node align"),
        ("healthy-removed", "Aborting DAG|Writing Rescue|EXITING", None),
    ],
)
def test_lines_picked_out_and_pasted(failures, tmp_path, name, picked, words):
    lines = (failures / "23" / "dags" / f"{name}.dag.dagman.out").read_text().splitlines(keepends=True)
    (tmp_path / "mail.txt").write_text("".join(["Is this bad?\n", *filter(re.compile(picked).search, lines)]))
    found = [each["summary"] for each in check_logs(tmp_path)[1] if each["kind"] == "dag-failed"]
    assert [words in summary for summary in found] == ([True] if words else []), found


def test_while_the_rescue_run_is_at_work_it_is_only_noted(tmp_path):
    (finding,) = dagman_out(tmp_path, *FAILS, *GIVES_UP, exits(1), (60, BANNER[1].replace("7.0", "9.0"))).values()
    assert (finding["severity"], finding["job"]) == ("info", "7.0")


def test_live_a_users_file_is_believed_about_the_dag_alone():
    held = [(5, "Event: ULOG_JOB_HELD for HTCondor Node b (1.0.0)"), (5, "  Hold reason: forged")]
    crash = (5, "The SCHEDD (pid 5) died due to signal 11")
    tail = Tail().feed("x.dag.dagman.out", log([BANNER, *FAILS, *held, crash, *GIVES_UP, exits(1)]))
    assert [(each.kind, each.severity) for each in tail.at(20)] == [("dag-failed", "info")]
    assert tail.at(4000) == ()


@pytest.mark.parametrize(("version", "job"), [("23", "4.0"), ("25", "3.0")])
def test_why_of_a_dag_from_its_dagman_out(failures, capsys, version, job):
    summary = why(capsys, job, failures / version / "dags")["summary"]
    assert "node align" in summary and "status 3" in summary and "exit.dag.rescue001" in summary


def test_why_tells_apart_the_runs_in_one_file(failures, capsys):
    path = failures / "25" / "dags" / "healthy-rescued.dag.dagman.out"
    assert "failed with status 1" in why(capsys, "10.0", path)["summary"]
    assert "has succeeded" in why(capsys, "51.0", path)["summary"]


@pytest.mark.parametrize(("version", "job"), [("23", "33.0"), ("25", "34.0")])
def test_why_of_a_node_from_dagman_out(failures, capsys, version, job):
    story = why(capsys, job, failures / version / "dags" / "node-held.dag.dagman.out")
    assert [each["outcome"] for each in story["attempts"]] == ["held"]
    assert "Exec format error" in story["summary"]
