"""Every situation of `fault` gives on HTCondor 25 the finding that the other tests see on 23.9."""

import re

import pytest

from support.pool import SCRIPTS
from support.waiting import CHECK_PAUSE, wait_until

# Where to look, the kind, and the field that holds the subject which `fault` prints.
EXPECTED = {
    "spinning-starter": ("exec1", "stuck-starter", "pid"),
    "frozen-starter": ("exec1", "stuck-starter", "pid"),
    "zombie-starter": ("exec1", "zombie-starter", "pid"),
    "hung-startd": ("exec1", "hung-daemon", "pid"),
    "spinning-startd": ("exec1", "hung-daemon", "pid"),
    "stopped-startd": ("exec1", "hung-daemon", "pid"),
    "hung-hook": ("exec1", "hung-hook", "pid"),
    "hooks-hang-startd": ("exec1", "hung-daemon", "pid"),
    "phantom-job": ("head", "phantom-job", "job"),
    "eviction-loop": ("exec1", "eviction-loop", "job"),
    "exec-failure": ("head", "exec-failure", "job"),
    "black-hole": ("head", "black-hole", "subject"),
    "schedd-crash": ("head", "daemon-crash", "pid"),
    "partition": ("head", "stale-slot", "host"),
}
HEALTHY = ("healthy", "slow-upload")
# Not exec-failure: the pool takes half a minute to come to rest after it, and a new one is up sooner.
UNDOABLE = ("frozen-starter", "stopped-startd", "eviction-loop", "hung-hook", "partition")


@pytest.fixture(scope="class")
def class_pool(new_pool):
    with new_pool(version="25") as booted:
        yield booted


def assert_gives_its_finding(pool, fault):
    node, kind, field = EXPECTED[fault]
    findings = []
    pool.sh(node, "mkdir -p /etc/condortop; cat >/etc/condortop/config.toml", stdin="thresholds.hung-hook.seconds = 4")
    subject = pool.fault(fault)

    def found():
        findings[:] = pool.check(node)[1]["findings"]
        return [each for each in findings if (each["kind"], str(each[field]), each["active"]) == (kind, subject, True)]

    wait_until(found, lambda: f"{kind} of {subject} in {findings}", timeout=120, pause=CHECK_PAUSE)


def test_no_situation_is_left_out():
    listed = re.findall(r"^#   ([a-z-]+) ", (SCRIPTS / "fault").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted([*EXPECTED, *HEALTHY, "spinnable"])


@pytest.mark.parametrize("fault", [fault for fault in EXPECTED if fault not in UNDOABLE])
def test_a_fault_gives_its_finding(pool, fault):
    assert_gives_its_finding(pool, fault)


class TestFaultsThatCanBeUndone:
    @pytest.mark.parametrize("fault", UNDOABLE)
    def test_each_gives_its_finding(self, pool, fault):
        assert_gives_its_finding(pool, fault)


def test_the_healthy_situations_raise_nothing(pool):
    for situation in HEALTHY:
        pool.fault(situation)
    for node in ("head", "exec1", "exec2"):
        code, report = pool.check(node)
        assert (code, [each for each in report["findings"] if each["severity"] != "info"]) == (0, [])
