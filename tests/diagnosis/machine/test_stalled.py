from dataclasses import replace

from condortop.diagnosis.context.machine import MachineContext
from condortop.diagnosis.context.stopwatch import Stopwatch
from condortop.diagnosis.kind import Thresholds
from condortop.diagnosis.rules.jobs.stalled_job import blocked_or_idle_jobs
from condortop.model.finding import Severity
from condortop.model.process import Role
from condortop.model.wait import Wait, WaitKind
from support.ads import EXEC1, machine, process

STALLED = [("stalled-job", EXEC1, "slot1_1")]


def job(number, **fields):
    return process(80 + number, Role.JOB, starter=70 + number, slot=f"slot1_{number}", job=f"1.{number}", **fields)


class Watch:
    def __init__(self):
        self.stopwatch, self.now = Stopwatch(), 1e9

    def look(self, seconds, *processes):
        self.now += seconds
        sample = replace(machine(EXEC1, "STARTD", *processes), time=self.now)
        self.stopwatch.next_sample(self.now)
        self.findings = list(blocked_or_idle_jobs(MachineContext(sample, Thresholds({}), self.stopwatch)))
        self.unsettled = self.stopwatch.suspicious
        return [(each.kind, each.host, each.subject) for each in self.findings]


def test_jobs_blocked_on_one_mount_are_one_finding_that_grows_graver_and_clears():
    watch = Watch()
    wait = Wait(WaitKind.MOUNT, "for /data (nfs)", watch.now, blocked=True, mount="/data (nfs)")
    blocked = [job(number, state="D", wait=wait) for number in (1, 2, 3)]
    for seconds in (0, 2):
        assert watch.look(seconds, *blocked) == []
        assert watch.unsettled
    assert watch.look(10, *blocked) == STALLED
    assert watch.findings[0].severity is Severity.INFO
    assert watch.look(50, *blocked) == STALLED
    found = watch.findings[0]
    assert (found.severity, found.pid, found.count) == (Severity.WARNING, 81, 3)
    assert "/data (nfs)" in found.summary
    assert watch.look(2, job(1)) == []


def test_a_job_that_reads_a_slow_disk_is_well():
    watch = Watch()
    for step in range(100):
        assert watch.look(2, job(1, state="D", io_bytes=step * 4096)) == []
        assert watch.unsettled == (step == 0)


def test_an_hour_without_cpu_or_io_is_a_note():
    watch = Watch()
    assert watch.look(0, job(1), job(2), job(3, state="T")) == []
    assert watch.look(3600, job(1), job(2, cpu_seconds=0.01), job(3, state="T")) == STALLED
    assert watch.findings[0].severity is Severity.INFO
