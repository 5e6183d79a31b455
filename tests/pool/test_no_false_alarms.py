"""What looks alarming and is not. Each watch judges every sample, not only the last."""

import json
import subprocess
import sys
from pathlib import Path

from support.waiting import wait_until

WATCHER = Path(__file__).with_name("every_finding.py")


class Watching:
    """Collects every finding that an open screen would have shown on those nodes."""

    def __init__(self, pool, *nodes):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.watchers = [subprocess.Popen(pool.argv(node, sys.executable, WATCHER), **options) for node in nodes]
        for watcher in self.watchers:
            assert watcher.stdout.readline() == "watching\n"

    def findings(self, after_samples):
        for watcher in self.watchers:
            watcher.stdin.write(f"{after_samples}\n")
            watcher.stdin.flush()
        return [each for watcher in self.watchers for each in json.loads(watcher.communicate(timeout=120)[0])]


class TestOneAfterAnother:
    def test_healthy(self, pool):
        pool.fault("healthy")
        for node in ("head", "exec1"):
            assert pool.check(node) == (0, {"schema": 1, "findings": [], "blind_spots": []})
            code, report = pool.check(node, user="bob")
            assert (code, report["findings"]) == (0, [])

    def test_a_bystander_named_like_a_starter_or_a_master(self, pool, request):
        request.addfinalizer(lambda: pool.run("exec1", "pkill", "-KILL", "-f", r"^\./condor_"))
        for user in ("root", "bob"):
            for name in ("condor_starter", "condor_master"):
                start = f"mkdir -p /tmp/{user}; cd /tmp/{user}; cp /bin/sleep {name}; ./{name} 999 >/dev/null 2>&1 &"
                pool.sh("exec1", f"{start} until [ $(cat /proc/$!/comm) = {name} ]; do :; done; kill -STOP $!", user)
        assert pool.check("exec1", "--for", "7") == (0, {"schema": 1, "findings": [], "blind_spots": []})

    def test_a_job_that_keeps_zombies_and_daemons_that_pause(self, pool):
        pool.submit("true & true & exec sleep 86400", node="exec1")
        wait_until(lambda: len(pool.run("exec1", "pgrep", "-r", "Z").stdout.split()) == 2)
        watching = Watching(pool, "exec1")
        for name in ("startd", "starter", "master", "shared_port", "startd"):
            [pid] = pool.pids("exec1", f"condor_{name}")
            pool.sh("exec1", f"kill -STOP {pid}; sleep 3; kill -CONT {pid}")  # the pause is the stimulus
        assert watching.findings(after_samples=3) == []

    def test_hundreds_of_one_second_jobs(self, pool):
        watching = Watching(pool, "exec1", "head")
        pool.submit("sleep 1", count=300)
        wait_until(lambda: pool.sh("head", "grep -c '^005 ' /home/alice/job.log || true") == "300", timeout=300)
        assert watching.findings(after_samples=2) == []

    def test_slow_upload(self, pool):
        pool.fault("slow-upload")
        assert Watching(pool, "exec2", "head").findings(after_samples=10) == []
