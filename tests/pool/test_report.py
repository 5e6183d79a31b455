"""`condortop report` on live machines and on a recording of them."""

import re

import pytest

from support.waiting import wait_until

NAMES = re.compile(r"alice|exec[12]|\bhead\b|example\.org|192\.0\.2")


@pytest.fixture(scope="module")
def troubled(new_pool):
    with new_pool() as pool:
        pool.configure("exec1", "SITE_API_TOKEN = hunter2hunter2", "A.DBPASS @=x\nhunter2\nhunter2\n@x")
        pool.fault("exec-failure")
        pool.submit("sleep 600", "arguments = \"--password 'hunter2 hunter2'\"", node="exec1")
        wait_until(lambda: pool.pids("exec1", "sleep")[1:], "the job to start")
        pool.fault("schedd-crash")
        wait_until(lambda: {"daemon-crash", "exec-failure"} <= kinds(pool), "both findings", timeout=120)
        yield pool


def kinds(pool, *args):
    return {finding["kind"] for finding in pool.check("head", *args)[1]["findings"]}


def report(pool, *args):
    done = pool.condortop("head", "report", "-o", "/tmp/report.txt", *args)
    assert (done.returncode, done.stderr) == (0, "")
    assert {"daemon-crash", "exec-failure"} <= kinds(pool, "--logs", "/tmp/report.txt")
    return pool.sh("head", "cat /tmp/report.txt")


def test_this_machine(troubled):
    text = report(troubled)
    assert "HTCondor 23.9" in text
    assert "NEGOTIATOR_INTERVAL = 2" in text
    assert re.search(r"condor_master.*\n(.*\n)*.*   \S*condor_schedd", text)


def test_other_machines_anonymously(troubled):
    text = report(troubled, "--host", "head", "--host", "exec1", "--anonymize")
    assert "SITE_API_TOKEN = ****" in text
    assert "--password ****" in text
    assert "hunter2" not in text
    assert NAMES.findall(text) == []


def test_a_recording(troubled):
    troubled.check("head", "--for", "3", "--record", "/tmp/head.ctr")
    assert "condor_schedd" in report(troubled, "--replay", "/tmp/head.ctr")
