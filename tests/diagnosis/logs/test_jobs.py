"""Faults of jobs, in the wordings of other versions and sites, beside their healthy look-alikes."""

# Log lines are kept whole.
# ruff: noqa: E501, RUF005

import random
import re

import pytest

from support.log_rules import (
    assert_finds,
    check_texts,
    disconnected,
    events,
    evicted,
    executing,
    held,
    log,
    lost,
    ran,
    terminated,
)

FROM = "Error from slot1@ep1.example.org: "
NO_PROGRAM = FROM + "Failed to execute '/x/run' with arguments 1: (errno=13: 'Permission denied')"


def loop(end, count=3, gap=600, job="5.0", host="ep1"):
    return [each for n in range(count) for each in (executing(n * gap, job, host), *end(n * gap + 200))]


def job_log(entries):
    return {"job.log": events(entries)}


def sweep(host, code, count, seconds=2, cluster=None, first=0):
    jobs = (f"{cluster}.{first + n}" if cluster else f"{100 + first + n}.0" for n in range(count))
    return [each for n, job in enumerate(jobs) for each in ran(n * 10, seconds, job, host, code)]


def by_address(entries):
    """As before 8.9, whose events name a host only in an error."""
    text = re.sub(r"198.51.100.7:9618\?alias=ep(\d)[^>]*", r"192.0.2.\1:9618", events(entries))
    return {"job.log": text}


def exception(at, job, text):
    return at, 7, job, f"Shadow exception!\n\t{text}\n\t0  -  Run Bytes Sent By Job"


def dag(*lines, cluster=88):
    head = [(0, f"Event: ULOG_SUBMIT for HTCondor Node A ({cluster}.0.0) {{03/04/25 10:00:00}}")]
    report = (
        "1200 seconds since last log event",
        "Pending DAG nodes:",
        "  Node A, HTCondor ID 88, status STATUS_SUBMITTED",
    )
    return {"x.dag.dagman.out": log([*head, *((1800, line) for line in report), *lines])}


def shadow_runs(host, code, count, seconds, first=0):
    return [
        line
        for n in range(first, first + count)
        for line in (
            (n * 5, f"(7.{n}) ({n + 9}): Request to run on vm1@{host} <192.0.2.3:1> was ACCEPTED"),
            (n * 5 + seconds, f"(7.{n}) ({n + 9}): Job 7.{n} terminated: exited with status {code}"),
        )
    ]


FAULTS = {
    "evicted on several hosts": (
        job_log(e for n in range(3) for e in (executing(n * 99, "5.0", f"ep{n}"), evicted(n * 99 + 60, "5.0", 1019))),
        {"eviction-loop": "better priority"},
    ),
    "the same events in two logs": (
        dict.fromkeys(("job.log", "EventLog"), events(loop(lambda at: [evicted(at, "5.0")]))),
        {"eviction-loop": "3 times"},
    ),
    "a long loop": (job_log(loop(lambda at: [evicted(at, "5.0")], 900, 300)), {"eviction-loop": "900 times"}),
    "a cluster is one incident": (
        job_log(each for n in range(4) for each in loop(lambda at, n=n: [evicted(at, f"5.{n}")], job=f"5.{n}")),
        {"eviction-loop": "3 more jobs: 5.1, 5.2 and 5.3"},
    ),
    "exceptions in the event log": (
        job_log(loop(lambda at: [exception(at, "5.0", f"Can no longer talk to condor_starter <192.0.2.3:{at}>")])),
        {"shadow-exception-loop": "Can no longer talk"},
    ),
    "exceptions as evictions, since 24": (
        job_log(loop(lambda at: [exception(at, "5.0", FROM + "No sandbox"), evicted(at, "5.0", 1002, "No sandbox")])),
        {"shadow-exception-loop": "3 times"},
    ),
    "exceptions in the SchedLog": (
        {"SchedLog": log((n * 9, f"Shadow pid {n + 5} for job 5.0 exited with status 4") for n in range(5))},
        {"shadow-exception-loop": "5 times"},
    ),
    "6.x requeues a program that cannot start": (
        job_log(loop(lambda at: [exception(at, "5.0", "Error from starter on ep1: Failed to execute '/x': No such file")])),
        {"shadow-exception-loop": "Failed to execute", "exec-failure": "5.0"},
    ),
    "exec, held": (job_log([held(0, "5.0", NO_PROGRAM, 6)]), {"exec-failure": "Permission denied"}),
    "exec, with no code": (job_log([held(0, "5.0", NO_PROGRAM)]), {"exec-failure": "ep1"}),
    "exec, event 2": (job_log([(0, 2, "5.0", "(0) Job file not executable.")]), {"exec-failure": "not executable"}),
    "exec, in the ShadowLog": (
        {"ShadowLog": log([(0, f"(5.0) (9): Job 5.0 going into Hold state (code 6,13): {NO_PROGRAM}")])},
        {"exec-failure": "5.0"},
    ),
    "exec, on Windows": (
        {
            "StarterLog.slot2": log(
                [(0, "Starting a VANILLA universe job with ID: 5.0"), (0, "Create_Process: CreateProcess failed, errno=193")]
                + [(0, 'ERROR "Create_Process(C:\\x\\condor_exec.exe,, ...) failed: " at line 5 in file os_proc.cpp')]
            )
        },
        {"exec-failure": "5.0"},
    ),
    "exec, released again and again": (
        job_log(loop(lambda at: [evicted(at, "5.0"), held(at, "5.0", NO_PROGRAM, 6), (at + 9, 13, "5.0", "Job was released.")])),
        {"exec-failure": "5.0"},
    ),
    "many jobs of many clusters": (
        job_log(held(n, f"{n + 5}.0", NO_PROGRAM.replace("ep1", f"ep{n}"), 6) for n in range(40)),
        {"exec-failure": "39 more jobs"},
    ),
    "memory in 8.x": (
        job_log([held(0, "5.0", FROM + "Job has gone over memory limit of 2048 megabytes. Peak usage: 2046 megabytes.", 34)]),
        {"memory-hold": "limit of 2048 MB; last measured usage 2046 MB"},
    ),
    "memory by a site's policy": (
        job_log([held(0, "5.0", "The system macro SYSTEM_PERIODIC_HOLD expression 'MemoryUsage > 2*RequestMemory' is TRUE", 26)]),
        {"memory-hold": "MemoryUsage"},
    ),
    "memory in the StarterLog": (
        {
            "StarterLog.slot1": log(
                [(0, "Starting a VANILLA universe job with ID: 5.0"), (9, "Process exited, pid=4, signal=9")]
                + [(9, "Job was held due to OOM event: Job has gone over cgroup memory limit of 128 megabytes.")]
            )
        },
        {"memory-hold": "5.0"},
    ),
    "missing input": (
        job_log([held(0, "5.0", FROM + "SHADOW at 192.0.2.1 failed to send file(s) to <192.0.2.3:1>: error reading from /a", 13)]),
        {"transfer-failure": "its input"},
    ),
    "checkpoint": (
        job_log([held(0, "5.0", FROM + "Starter failed to upload checkpoint", 36)]),
        {"transfer-failure": "a checkpoint"},
    ),
    "the lease runs out": (
        job_log([executing(0, "5.0"), disconnected(900, "5.0")]),
        {"job-disconnected": "lease is running out"},
    ),
    "the lease ran out, in the ShadowLog": (
        {
            "ShadowLog": log(
                [(0, "(5.0) (9): Can no longer talk to condor_starter <192.0.2.3:1>")]
                + [(2400, "(5.0) (9): Reconnect FAILED: Job disconnected too long: JobLeaseDuration (2400 seconds) expired")]
            )
        },
        {"job-disconnected": "too long"},
    ),
    "a lost connection cuts a transfer short": (
        {
            "ShadowLog": log(
                [
                    (0, "(5.0) (9): DoUpload: SHADOW at 192.0.2.1 failed to send file(s) to <192.0.2.3:1>"),
                    (9, "(5.0) (9): Reconnect FAILED: Job not found at execution machine"),
                ]
            )
        },
        {"job-disconnected": "not found"},
    ),
    "a dead startd loses its young jobs in one blow": (
        job_log(e for n in range(8) for e in (executing(n, f"5.{n}"), disconnected(20, f"5.{n}"), lost(31, f"5.{n}"))),
        {"job-disconnected": "7 more jobs"},
    ),
    "a black hole": (job_log(sweep("ep2", 127, 4, cluster=7) + sweep("ep1", 0, 2, 300, 7, 50)), {"black-hole": "status 127"}),
    "a black hole while the others still run": (
        job_log([*sweep("ep2", 1, 30, cluster=7), executing(0, "7.99", "ep1")]),
        {"black-hole": "30 runs"},
    ),
    "a black hole for unrelated jobs": (
        job_log(sweep("ep2", 1, 6) + sweep("ep1", 0, 3, 40, first=50)),
        {"black-hole": "ep2"},
    ),
    "a black hole for one user's jobs": (
        job_log(sweep("ep2", 1, 9, cluster=7) + sweep("ep2", 0, 9, cluster=8) + sweep("ep1", 0, 3, 90, 7, 50)),
        {"black-hole": "9 runs"},
    ),
    "a black hole, since mended": (
        job_log(sweep("ep2", 1, 20, cluster=7) + ran(900, 90, "7.70", "ep2") + sweep("ep1", 0, 3, 90, 7, 50)),
        {"black-hole": "20 runs"},
    ),
    "a black hole in the ShadowLog": (
        {"ShadowLog": log(shadow_runs("ep2", 1, 5, 1) + shadow_runs("ep1", 0, 3, 200, first=5))},
        {"black-hole": "ep2"},
    ),
    "a black hole by address in one log, by name in another": (
        {
            **by_address(sweep("ep3", 1, 5, cluster=7) + sweep("ep1", 0, 3, 200, 7, 5)),
            "ShadowLog": log(shadow_runs("ep3", 1, 5, 1) + shadow_runs("ep1", 0, 3, 200, first=5)),
        },
        {"black-hole": "ep3 fails"},
    ),
    "a host's address is not another host": (
        by_address(
            sweep("ep1", 0, 9, cluster=7)
            + [e for n in range(4) for e in (executing(200 + n * 9, f"7.{20 + n}"), held(201 + n * 9, f"7.{20 + n}", NO_PROGRAM, 6))]
        ),
        {"exec-failure": "3 more jobs"},
    ),
    "a black hole of exceptions": (
        job_log(exception(n * 9, f"{n + 5}.0", FROM + "Failed to create sandbox") for n in range(3)),
        {"black-hole": "create sandbox"},
    ),
    "a black hole in the SchedLog": (
        {
            "SchedLog": log(
                line
                for n in range(3)
                for line in (
                    (n * 9, f"Started shadow for job 5.{n} on slot1@ep2 <192.0.2.3:1> for bob, (shadow pid = {n + 7})"),
                    (n * 9 + 1, f"Shadow pid {n + 7} for job 5.{n} exited with status 4"),
                )
            )
        },
        {"black-hole": "owned by bob"},
    ),
    "it cannot start, every few seconds": (
        job_log(evicted(n * 3, "5.0", 1024, "Failed to create scratch directory") for n in range(4)),
        {"shadow-exception-loop": "4 times"},
    ),
    "a DAG against its event log": ({**dag(), "x.dag.nodes.log": events(ran(9, 600, "88.0", "ep1"))}, {"stalled-dag": "A"}),
    "a DAG against a recycled shadow": (
        {**dag(), "SchedLog": log([(700, "Shadow pid 9 for job 88.0 reports job exit reason 100.")])},
        {"stalled-dag": "88.0"},
    ),
    "a DAG that noticed": (
        dag((2000, "ERROR: DAGMan lost track of node A (ClusterId=88). Please resubmit DAG from produced rescue file.")),
        {"stalled-dag": "lost track"},
    ),
}  # fmt: skip

ABORTED = "Job was aborted.\n\tvia condor_rm (by user alice)"
HEALTHY = {
    "twice evicted, then removed": job_log([*loop(lambda at: [evicted(at, "5.0")]), (1400, 9, "5.0", ABORTED)]),
    "a cluster is removed": job_log(
        e for n in range(20) for e in (executing(0, f"5.{n}"), evicted(9, f"5.{n}"), (9, 9, f"5.{n}", ABORTED))
    ),
    "many jobs evicted once": job_log(e for n in range(20) for e in (executing(0, f"5.{n}"), evicted(9, f"5.{n}", 1014))),
    "an eviction every other day": job_log(loop(lambda at: [evicted(at, "5.0")], 5, 2 * 86400)),
    "held by hand": job_log(loop(lambda at: [evicted(at, "5.0"), held(at, "5.0", "memory test, via condor_hold", 1)])),
    "held for disk": job_log(
        [held(0, "5.0", FROM + "Job has exceeded allocated disk (1 GB).", 34)]
    ),
    "it checkpoints itself": job_log(loop(lambda at: [evicted(at, "5.0", 1025, "Rescheduling self-checkpoint job")])),
    "three different errors": job_log(loop(lambda at: [exception(at, "5.0", "x" * (at // 600 + 1))])),
    "it reconnects": job_log(
        [executing(0, "5.0"), disconnected(9, "5.0"), (20, 23, "5.0", "Job reconnected to slot1@ep1.example.org")]
    ),
    "it ends after a disconnection": job_log([executing(0, "5.0"), disconnected(9, "5.0"), terminated(30, "5.0")]),
    "fails on every host": job_log(sweep("ep1", 1, 30, cluster=7) + sweep("ep2", 1, 3, cluster=7, first=50)),
    "fails on every host, later on one": job_log(sweep("ep1", 1, 30, 100, 7) + sweep("ep2", 1, 3, 150, 7, 50)),
    "fails on the only host that it tried": job_log(sweep("ep1", 1, 30, cluster=7) + sweep("ep2", 0, 9, cluster=8)),
    "one user keeps submitting a broken job": {
        "ShadowLog": log(
            line
            for n, host, code in [*((n, "ep1", 1) for n in range(1, 9)), (9, "ep2", 0)]
            for line in (
                (n * 60, f"({n}.0) ({n}): Request to run on slot1@{host} <192.0.2.3:1> was ACCEPTED"),
                (n * 60 + 1, f"({n}.0) ({n}): Job {n}.0 terminated: exited with status {code}"),
            )
        ),
        "SchedLog": log(
            line
            for n in range(1, 10)
            for line in (
                (n * 60, f"Started shadow for job {n}.0 on ep{1 + n // 9} <192.0.2.3:1> for u{n // 9}, (shadow pid = {n})"),
                (n * 60 + 1, f"Shadow pid {n} for job {n}.0 exited with status 100"),
            )
        ),
    },
    "a draining host refuses jobs": job_log(
        evicted(n * 9, f"5.{n}", 1030, FROM + "claim was preempted") for n in range(9)
    ),
    "short jobs": job_log(sweep("ep1", 0, 99, 1, 7) + sweep("ep2", 0, 3, 900, 7, 100)),
    "two schedds with one job id": {
        f"{host}/SchedLog": log((at + n * 900, f"Shadow pid {n} for job 5.0 exited with status 107") for n in (1, 2))
        for at, host in ((0, "ap1"), (400, "ap2"))
    },
    "a parallel job": {
        "StartLog": log(
            line
            for n in range(1, 7)
            for line in ((n, f"slot{n}: Remote job ID is 5.0"), (99 + n, f"slot{n}: Called deactivate_claim_forcibly()"))
        )
    },
    "a DAG whose node was evicted": {**dag(), "SchedLog": log([(700, "Shadow pid 9 for job 88.0 exited with status 107")])},
    "a DAG whose node has more jobs": {
        **dag((605, "Event: ULOG_JOB_TERMINATED for HTCondor Node A (88.0.0) {03/04/25 10:10:00}")),
        "SchedLog": log([(600, "Shadow pid 9 for job 88.0 exited with status 100")]),
    },
    "a DAG whose node ends after the report": {
        **dag(),
        "SchedLog": log([(1900, "Shadow pid 9 for job 88.0 exited with status 100")]),
    },
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name, tmp_path):
    assert_finds(tmp_path, *FAULTS[name])


THE_JOBS_OWN = {
    "held for disk": {"job-held"},
    "fails on every host": {"job-failed"},
    "fails on every host, later on one": {"job-failed"},
    "fails on the only host that it tried": {"job-failed"},
}


@pytest.mark.parametrize("name", HEALTHY)
def test_look_alike(name, tmp_path):
    assert set(check_texts(tmp_path, HEALTHY[name])) == THE_JOBS_OWN.get(name, set())


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_jobs_that_fail_at_random_make_no_black_hole(rate, seed, tmp_path):
    chance = random.Random(seed)
    runs = (ran(n, 3, f"7.{n}", f"ep{chance.randrange(30)}", int(chance.random() < rate)) for n in range(600))
    assert "black-hole" not in check_texts(tmp_path, job_log(each for run in runs for each in run))
