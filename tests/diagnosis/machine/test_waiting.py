"""The rules that go by what a process waits for, and by how long a cron job may take."""

from dataclasses import replace

from condortop.diagnosis.runner import Runner
from condortop.model.process import Process, Role
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.model.verbs import Verb
from condortop.model.wait import Upload, Wait, WaitKind
from support.machines import captured_samples

HEALTHY = captured_samples("healthy")[-1]
NOW, STARTD = HEALTHY.time, HEALTHY.daemon("STARTD").pid
CRON = "STARTD_CRON_SCAN_EXECUTABLE"


def process(role, pid=9000, ppid=STARTD, age=1000, **fields):
    return Process(pid, ppid, 1, NOW - age, "sh", role, master=HEALTHY.main_master, job="7.0", **fields)


def on_mount(age, **more):
    return Wait(WaitKind.MOUNT, "in statx on /data/x, on the mount /data", NOW - age, True, "/data", **more)


def findings(*processes, seconds=(0,), settings=None):
    rules, [main] = Runner(Tuning(), live=True), HEALTHY.installations
    installations = (main._replace(settings={**main.settings, **(settings or {})}),)
    table = {**HEALTHY.processes, **{each.pid: each for each in processes}}
    for later in seconds:
        machine = replace(HEALTHY, time=NOW + later, processes=table, installations=installations)
        verdict = rules.judge(State(machines={"": machine}))
    return verdict.findings


def graded(*processes, **options):
    return [(each.kind, each.severity.value) for each in findings(*processes, **options)]


def test_a_first_look_knows_how_long_a_job_has_been_blocked():
    [finding] = findings(process(Role.JOB, starter=1, wait=on_mount(70)))
    assert (finding.severity.value, finding.since) == ("warning", NOW - 70)
    assert "on the mount /data" in finding.summary
    assert graded(process(Role.JOB, starter=1, wait=on_mount(20))) == [("stalled-job", "info")]


def test_no_connection_to_the_server_warns_within_a_plain_check():
    job = process(Role.JOB, starter=1, state="D", wait=on_mount(0, cut_off=True))
    assert graded(job, seconds=(0, 2)) == []
    assert graded(job, seconds=(0, 6)) == [("stalled-job", "warning")]


def test_an_upload_is_given_longer_by_a_server_that_has_answered():
    def uploading(age, answered):
        upload = Upload("http://store/result.txt", NOW - age, answered)
        return process(Role.HELPER, starter=1, wait=Wait(WaitKind.SOCKET, "", NOW - age, upload=upload))

    assert graded(uploading(5, False)) == []
    assert graded(uploading(25, True)) == [("stalled-job", "info")]
    assert graded(uploading(25, False)) == graded(uploading(65, True)) == [("stalled-job", "warning")]
    assert "http://store/result.txt" in findings(uploading(25, False))[0].summary


def test_a_shadow_that_is_stopped_spins_or_waits_for_a_lock():
    [stopped] = findings(process(Role.SHADOW, state="T", wakeups=4), seconds=(0, 6))
    assert (stopped.kind, stopped.subject, stopped.intent.verb) == ("stuck-shadow", "7.0", Verb.CONTINUE)
    assert graded(process(Role.SHADOW, state="R", cpu=99, wakeups=4), seconds=(0, 6)) == [("stuck-shadow", "critical")]
    assert graded(process(Role.SHADOW, wait=Wait(WaitKind.LOCK, "", NOW - 70))) == [("stuck-shadow", "critical")]
    assert graded(process(Role.SHADOW, wait=Wait(WaitKind.LOCK, "", NOW - 30))) == []
    assert graded(process(Role.SHADOW, wait=Wait(WaitKind.SOCKET, "queued to transfer", NOW - 900))) == []


def test_a_cron_job_has_until_its_period_is_over():
    hourly = {"STARTD_CRON_SCAN_PERIOD": "1h"}
    hung = [("hung-hook", "warning")]

    def hook(age, name=CRON, **fields):
        return process(Role.HOOK, age=age, daemon="STARTD", hook=name, **fields)

    assert graded(hook(100), settings=hourly) == graded(hook(100, None), settings=hourly) == []
    assert graded(hook(3700), settings=hourly) == graded(hook(100, "SITE_HOOK_FETCH_WORK"), settings=hourly) == hung
    assert graded(hook(100), hook(90, None, pid=9001), settings=hourly) == hung
    waits = Wait(WaitKind.CHILD, "for its child", NOW - 99, others=(9001,))
    [finding] = findings(hook(100, wait=waits), hook(99, pid=9001, ppid=9000, wait=on_mount(99)), settings=hourly)
    assert "It waits for its child; sh waits in statx on /data/x" in finding.summary
