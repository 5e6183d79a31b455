"""Remedies on a Windows machine, and a master that is stopping. tests/windows has the same on a node under Wine."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest

from condortop import diagnosis
from condortop.diagnosis.merge import merge
from condortop.diagnosis.runner import Runner
from condortop.diagnosis.windows.remedies import in_windows_terms
from condortop.model.absence import Absence
from condortop.model.finding import Finding, Severity
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.machine import Contact, Disk
from condortop.model.pool import Pool, PoolMachine, Startd
from condortop.model.process import Role
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.model.verbs import Verb
from support.log_rules import check_logs, check_texts, log
from support.machines import captured_samples

LINUX = captured_samples("healthy")[-1]
WINDOWS = replace(LINUX, is_windows=True)
STARTD = LINUX.processes[LINUX.daemon("STARTD").pid]
STARTER = next(each for each in LINUX.processes.values() if each.role is Role.STARTER)
STARTER = STARTER._replace(sandbox=r"D:\Job Space\dir_7")
JOB = [each.pid for each in LINUX.processes.values() if each.role is Role.JOB and each.starter == STARTER.pid]
COPY = r'robocopy "D:\Job Space\dir_7" "%USERPROFILE%\rescue\2.2-dir_7" /E /B /XJ /SL /R:0'
ONLY_LINUX = re.compile(
    r"condortop (kill|restart)|SIG(CONT|KILL|TERM|QUIT)|kill -|systemctl|journalctl|dmesg|/proc/|\bsignal"
)


def judged(machine, *processes, without=(), seconds=12):
    """The findings once those processes have been as they are for so long."""
    table = {pid: each for pid, each in machine.processes.items() if pid not in without}
    table |= {each.pid: each for each in processes}
    rules = Runner(Tuning(), live=True)
    for later in (0, seconds):
        state = State(machines={"node": replace(machine, time=machine.time + later, processes=table)})
        findings = merge(rules.judge(state).findings)
    return [in_windows_terms(each, state) for each in findings]


def with_daemons(machine, **changes):
    daemons = (replace(each, log_touched=machine.time, **changes.get(each.name, {})) for each in machine.daemons)
    return replace(machine, daemons=tuple(daemons))


def commands(finding):
    return re.findall(r"`([^`]+)`", finding.remedy)


def translated(remedy, kind="disk-full", **particulars):
    finding = Finding(kind, Severity.WARNING, WINDOWS.name, "", "", remedy, 0, 0, **particulars)
    return in_windows_terms(finding, State(machines={"node": WINDOWS}))


def test_a_starter_that_has_missed_its_jobs_end():
    silent = STARTER._replace(job_state="ended", silent_since=LINUX.time)
    assert judged(WINDOWS, silent, without=JOB, seconds=3) == []
    assert judged(WINDOWS, silent._replace(silent_since=None), without=JOB) == []
    [finding] = judged(WINDOWS, silent, without=JOB)
    assert commands(finding) == [COPY, "condor_hold 2.2", f"taskkill /F /T /PID {STARTER.pid}"]
    assert finding.intent is None


def test_a_job_that_still_runs_is_not_held():
    [finding] = judged(WINDOWS, STARTER._replace(state="R", cpu=99))
    assert commands(finding) == [COPY, f"taskkill /F /T /PID {STARTER.pid}"]


def test_a_suspended_starter_is_resumed_and_not_killed():
    [finding] = judged(WINDOWS, STARTER._replace(state="T"))
    assert commands(finding) == ["resmon"]
    assert "Do not hold or vacate the job first" in finding.remedy


def test_a_finished_jobs_sandbox_is_copied_before_its_startd_is_killed():
    machine = with_daemons(WINDOWS, STARTD={"contact": Contact(silent_since=LINUX.time)})
    spinning, ended = STARTD._replace(state="R", cpu=99), STARTER._replace(job_state="ended")
    [finding] = judged(machine, spinning, ended, without=JOB)
    assert commands(finding) == [COPY, f"taskkill /F /T /PID {STARTD.pid}"]
    [finding] = judged(machine, STARTD._replace(wakeups=None))
    assert (commands(finding), finding.remedy[:21]) == ([], "Do not restart it yet")


def test_a_full_disk():
    [finding] = judged(replace(WINDOWS, disks=(Disk("LOG", r"C:\HT Condor\log", 1 << 40, 0),)))
    assert commands(finding) == [r'dir /s "C:\HT Condor\log"']


@pytest.mark.parametrize(("machine", "kill"), [(LINUX, "condortop kill"), (WINDOWS, "taskkill /F /T /PID")])
def test_a_master_that_is_stopping_is_one_incident(machine, kill):
    lines = (
        (LINUX.time - 90, "Got SIGQUIT.  Performing fast shutdown."),
        (LINUX.time - 90, "The SHARED_PORT (pid 61) exited with status 0"),
    )
    gone = {"pid": None, "absence": Absence("condor_shared_port", lines)}
    stopping = with_daemons(machine, MASTER={"stopping_since": LINUX.time - 90}, SHARED_PORT=gone)
    waiting, down = judged(stopping)
    assert (waiting.subject, down.subject, down.caused_by) == ("STARTD", "SHARED_PORT", waiting.id)
    assert "The master has been stopping for 1m42s, and waits for it" in waiting.summary
    assert commands(waiting)[0].startswith(f"{kill} {STARTD.pid}")
    assert "condor_on" not in down.remedy
    assert judged(with_daemons(machine, MASTER={"stopping_since": LINUX.time})) == []


def texts_in(path):
    """Yields each string of a module, with 7 in the place of each value that is filled in."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "7" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_nothing_that_any_rule_can_say_is_left_in_linuxs_terms():
    texts = {text for path in Path(diagnosis.__file__).parent.rglob("*.py") for text in texts_in(path)}
    for_linux = sorted(filter(ONLY_LINUX.search, texts))
    assert len(for_linux) > 20
    assert [text for text in for_linux if ONLY_LINUX.search(translated(text, pid=7).remedy)] == []


@pytest.mark.parametrize(
    ("linux", "windows"),
    [
        ("Make room (`df` and `df -i`). Spare 1.5 GB.", "Make room (`dir`). Spare 1.5 GB."),
        ("See `chronyc tracking` or `timedatectl`.", "See `w32tm /query /status`."),
        ("Mend it. `strace -p 4` shows more. Then `condor_reconfig`.", "Mend it. Then `condor_reconfig`."),
        ("`systemctl start condor.service` starts it.", "`sc.exe start condor` starts it."),
        ("A job's text says `condortop kill 4`. Ask.", "Ask."),
    ],
)
def test_a_new_rules_remedy(linux, windows):
    assert translated(linux).remedy == windows


def test_a_sites_own_remedy_stays():
    assert translated("Run `systemctl restart db` on db1.", kind="our-db").remedy.startswith("Run `systemctl")


def test_a_process_that_has_gone_is_not_killed():
    assert translated("Kill it: `condortop kill 7`.", pid=7, active=False).remedy == ""


def test_a_node_that_is_known_only_from_its_ads():
    def remedy(is_windows):
        listed = PoolMachine("win1", (), {"": Startd(0, is_windows=is_windows)})
        job = JobKey(None, "3.0")
        intent = Intent(Verb.KILL, "win1", slot="slot1", jobs=(job,))
        finding = Finding("stuck-starter", Severity.CRITICAL, "win1", "slot1", "", "Open it.", 0, 0, job=job)
        return in_windows_terms(replace(finding, intent=intent), State(pool=Pool(machines={"win1": listed}))).remedy

    assert remedy(is_windows=False) == "Open it."
    assert re.search(r"robocopy.*`condor_hold 3.0`.*taskkill", remedy(is_windows=True))


@pytest.mark.parametrize(("platform", "start"), [("Windows10", "sc.exe"), ("AlmaLinux9", "systemctl")])
def test_logs_tell_which_system_wrote_them(tmp_path, platform, start):
    master = [
        (0, "** condor_master (CONDOR_MASTER) STARTING UP"),
        (0, f"** $CondorPlatform: x86_64_{platform} $"),
        (60, "**** condor_master (condor_MASTER) pid 30 EXITING WITH STATUS 1"),
    ]
    shadow = [(30, r"The job ran C:\condor\execute\dir_7\condor_exec.exe")]
    found = check_texts(tmp_path, {"MasterLog": log(master), "ShadowLog": log(shadow)})
    assert found["daemon-down"]["remedy"] == f"`{start} start condor` starts it."


def test_the_mail_about_a_crash_keeps_its_remedy():
    _, [finding] = check_logs(Path(__file__).parents[2] / "cases" / "schedd-crash-mail-windows" / "mail.txt")
    assert finding["remedy"].endswith("report it with `condortop report`.")
