"""A plain check is not 0 while a daemon is down, and a restart raises nothing. The tests of a version share a pool."""

import re

import pytest

from support.pool import ROOT
from support.waiting import wait_until


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(version=version) as shared:
        yield shared


def down(report):
    return {each["subject"]: each for each in report["findings"] if each["kind"] == "daemon-down"}


def is_ready(pool, node):
    return pool.run(node, "sh", "-c", 'condor_status -direct "$(head -1 /var/log/condor/.startd_address)"').stdout


def alerts(pool, node):
    """The series that the documented alerts pick out, of those that compare with 0 or with nothing."""
    page = (ROOT / "docs" / "unattended.md").read_text()
    documented = re.findall(r"(?m)^(condortop_\w+)\{(.*)\}(?: > 0)?$", page)
    assert len(documented) == 3
    series = pool.condortop(node, "check", "--format", "prometheus").stdout.splitlines()
    return [
        line
        for name, labels in documented
        for line in series
        if line.startswith(name + "{") and all(each in line for each in labels.split(",")) and not line.endswith(" 0")
    ]


def test_a_restart_raises_nothing(pool):
    for command in ("condor_restart -daemon startd", "condor_restart"):
        [startd] = pool.pids("exec1", "condor_startd")
        pool.sh("exec1", command)
        wait_until(lambda startd=startd: startd not in pool.pids("exec1", "condor_startd"))
        code, report = pool.check("exec1")
        assert (code, down(report)) == (0, {}), report
        wait_until(lambda: is_ready(pool, "exec1"))


def test_daemons_that_were_switched_off(pool):
    pool.sh("head", "condor_off -daemon schedd; condor_off -daemon negotiator")
    wait_until(lambda: not pool.pids("head", "condor_schedd") and not pool.pids("head", "condor_negotiator"))
    code, report = pool.check("head", user="bob")
    assert (code, {name: each["severity"] for name, each in down(report).items()}) == (
        1,
        {"SCHEDD": "warning", "NEGOTIATOR": "warning"},
    )
    assert "switched off" in down(report)["SCHEDD"]["summary"]
    assert len(alerts(pool, "head")) == 2


def test_daemons_that_cannot_start(pool):
    pool.sh("exec2", "cd /usr/local/sbin; cat >quits; chmod 755 quits", stdin="#!/bin/sh\nexit 1\n")
    programs = "GONE = /usr/local/sbin/gone", "QUITS = /usr/local/sbin/quits"
    pool.configure("exec2", *programs, "DAEMON_LIST = $(DAEMON_LIST) GONE QUITS")
    wait_until(
        lambda: pool.run("exec2", "grep", "-q", "restarting.*quits", "/var/log/condor/MasterLog").returncode == 0
    )
    code, report = pool.check("exec2")
    assert (code, down(report).keys()) == (2, {"GONE", "QUITS"})
    assert "No such file" in down(report)["GONE"]["summary"]
    assert "status 1 as soon as it was started" in down(report)["QUITS"]["summary"]


def test_a_master_that_is_down_is_said_first(pool):
    pool.sh("exec1", "pkill -SEGV -x condor_startd")
    wait_until(lambda: pool.run("exec1", "grep", "-q", "STARTD.*died", "/var/log/condor/MasterLog").returncode == 0)
    pool.sh("exec1", "condor_off -fast -master")
    pool.sh("exec2", "pkill -KILL -x condor_master")
    for node, severity in (("exec1", "warning"), ("exec2", "critical")):
        wait_until(lambda node=node: not pool.pids(node, "condor_master"))
        status, _, first, *rest = pool.condortop(node, "check").stdout.splitlines()
        assert status.startswith(f"CRITICAL: daemon-down MASTER on {node}"), [status, *rest]
        assert first.startswith(f"{severity.upper()} daemon-down: MASTER")
    assert alerts(pool, "exec1")
