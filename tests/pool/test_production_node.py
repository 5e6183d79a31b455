"""All that needs exec3, the virtual machine with systemd, cgroups and Docker. Its boot is slow, so they share one.

Each test finds exec3 running HTCondor with its first configuration, and the queue empty. One that changes more than
jobs and `/etc/condor/config.d/[89]*` undoes that itself. With RUNNING_POOL=NAME, the tests use a pool that is up.
"""

import os

import pytest

from support.pool import Pool
from support.waiting import wait_until

EXEC3 = "exec3.example.org"

pytestmark = pytest.mark.timeout(1200)  # the first test also waits for the boot


@pytest.fixture(scope="module")
def booted(new_pool):
    if name := os.environ.get("RUNNING_POOL"):
        yield Pool(name, vm=True)
        return
    with new_pool(vm=True) as pool:
        yield pool


@pytest.fixture
def pool(booted):
    yield booted
    booted.run("head", "condor_rm", "-all")
    booted.run("exec3", "sh", "-c", "pkill -CONT condor_; rm /etc/condor/config.d/[89]* && systemctl restart condor")
    booted.sh("exec3", "systemctl start condor")
    wait_until(lambda: not booted.pids("exec3", "condor_starter"), "exec3's starters to end", 240)
    booted.run("head", "condor_rm", "-all", "-forcex")
    booted.sh("exec3", "pkill -KILL -u alice; rm -f /dev/shm/table")
    wait_until(lambda: slot_states(booted) == ["Unclaimed"], "exec3 to be empty", 240)


def slot_states(pool):
    return pool.run("head", "condor_status", "-direct", EXEC3, "-af", "State").stdout.split()


def check(pool, *args):
    """From the head, since the emulated processor is too slow to run more than the probe."""
    return pool.check("head", "--host", "exec3", *args)


def test_an_empty_node_raises_nothing(pool):
    assert check(pool) == (0, {"schema": 1, "findings": [], "blind_spots": []})
