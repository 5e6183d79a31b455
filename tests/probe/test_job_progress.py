"""Whether a starter's job has ended, from logs in the real pool's wording and made-up process trees."""

import os
import subprocess
import sys
import unittest

from condortop.probe.processes import family
from condortop.probe.processes.job_progress import find_own_process, progress_of
from condortop.probe.processes.procfs import read_stat
from condortop.probe.processes.reader import Stat
from condortop.probe.processes.starter_logs import parse_runs
from condortop.probe.steps.drains import parse_request
from condortop.probe.steps.target import wait_for

STARTER = 84
BANNER = ["** PID = 84 RealUID = 0", "Job 1.0 set to execute immediately"]
JOB = "About to exec /var/lib/condor/execute/dir_84/job.sh "
POST = "About to exec Post script: /var/lib/condor/execute/dir_84/post.sh "
SSHD = "About to exec /usr/sbin/sshd -i -e -f /var/lib/condor/execute/dir_84/.condor_ssh_to_job_1/sshd_config"
DOCKER = ["About to exec docker:./job.sh", "Create_Process succeeded, pid=90", "Process exited, pid=90, status=0"]


def started(program, pid):
    return [program, f"Create_Process succeeded, pid={pid}"]


def exited(pid, status=0):
    return [f"Process exited, pid={pid}, status={status}"]


def process(pid, *argv, state="S", session=None, parent=STARTER, role=family.JOB, runtime=None, status=0):
    argv = list(argv) or ["job.sh"]
    exit_status = status if state == "Z" else None
    member = family.Member(Stat(pid, parent, pid, argv[0], state, 0, 0, 1, session or pid, exit_status), 0)
    member.argv, member.role, member.runtime = argv, role, runtime
    return member


def judged(lines, *processes):
    """`lines` is None where there is no StarterLog."""
    starter = process(STARTER, "condor_starter", parent=60, role=family.STARTER)
    if lines is not None:
        text = "".join(f"12/25/26 13:15:29 (pid:{STARTER}) {line}\n" for line in lines)
        [starter.logged] = parse_runs(text.encode(), "/log/StarterLog.slot1_1", 0)
        starter.job_pid = starter.logged.job_pid
    find_own_process(starter, [each for each in processes if each.stat.ppid == STARTER])
    return progress_of(starter, {each.pid: each for each in processes})[:2]


RUNNING, UNKNOWN = ("running", None), ("unknown", None)


class ProgressTest(unittest.TestCase):
    def test_a_plain_job(self):
        log = BANNER + started(JOB, 95)
        self.assertEqual(judged(log, process(95)), RUNNING)
        self.assertEqual(judged(log, process(95, state="Z", status=3 << 8)), ("ended", 3 << 8))
        self.assertEqual(judged([*log, "Process exited, pid=95, signal=9"]), ("ended", 9))
        self.assertEqual(judged(log), ("ended", None))

    def test_a_plug_in_is_not_the_job(self):
        for log, expected in ((BANNER, UNKNOWN), (BANNER + started(JOB, 95) + exited(95), ("ended", 0))):
            plug_in = process(99, "curl_plugin", session=STARTER)
            self.assertEqual(judged(log, plug_in), expected)
            self.assertEqual(plug_in.role, family.HELPER)

    def test_pre_and_post_commands_and_ssh_are_not_the_job(self):
        pre = BANNER + started(POST.replace("Post", "Pre"), 94)
        self.assertEqual(judged(pre, process(94, session=STARTER)), UNKNOWN)
        log = pre + exited(94, 1) + started(JOB, 95)
        self.assertEqual(judged(log + started(SSHD, 97) + exited(97, 255), process(95)), RUNNING)
        for after in (POST, SSHD):
            self.assertEqual(judged(log + exited(95) + started(after, 96), process(96)), ("ended", 0))

    def test_after_a_checkpoint_the_new_process_counts(self):
        log = BANNER + started(JOB, 95) + exited(95, 85) + started(JOB, 101)
        self.assertEqual(judged(log, process(101)), RUNNING)
        self.assertEqual(judged(log, process(101, state="Z")), ("ended", 0))
        self.assertEqual(judged(BANNER + started(JOB, 95), process(101)), UNKNOWN)  # the log lags

    def test_a_program_that_is_not_recognised_is_no_evidence(self):
        log = BANNER + started(JOB, 95) + exited(95) + started("About to exec /site/something", 96)
        self.assertEqual(judged(log, process(96)), UNKNOWN)

    def test_an_evicted_job_has_not_finished(self):
        log = BANNER + started(JOB, 95)
        self.assertEqual(judged([*log, "ShutdownGraceful all jobs.", *exited(95)]), ("unknown", 0))
        self.assertEqual(judged([*log, *exited(95), "ShutdownFast all jobs."]), ("ended", 0))

    def test_without_a_log_only_a_sole_session_leader_is_the_job(self):
        self.assertEqual(judged(None, process(95), process(97, "sshd-session")), RUNNING)
        self.assertEqual(judged(None, process(95, state="Z"), process(97, "sshd")), ("ended", 0))
        self.assertEqual(judged(None, process(99, "curl_plugin", session=STARTER)), UNKNOWN)
        self.assertEqual(judged(None, process(95), process(96)), UNKNOWN)

    def test_a_containers_runtime_alone_is_no_evidence(self):
        log, runtime = BANNER + started(JOB, 95), process(95, "starter", runtime="apptainer")
        self.assertEqual(judged(log, runtime, process(96, parent=95)), RUNNING)
        self.assertEqual(judged(log, runtime, process(96, parent=95, state="Z")), UNKNOWN)

    def test_docker(self):
        def client(state="S"):
            return process(93, "docker", "start", "-a", state=state, role=family.HELPER, runtime="docker")

        inside = process(200, parent=199)
        self.assertEqual(judged(BANNER + DOCKER, client(), inside), RUNNING)
        self.assertEqual(judged(BANNER + DOCKER, client()), UNKNOWN)
        self.assertEqual(judged(BANNER + DOCKER, client("Z"), inside), UNKNOWN)
        self.assertEqual(judged(BANNER + DOCKER, client("Z")), ("ended", 0))
        self.assertEqual(judged(BANNER + DOCKER + exited(93, 2)), ("ended", 2 << 8))
        creating = process(90, "docker", state="Z", role=family.HELPER, runtime="docker")
        self.assertEqual(judged(BANNER + DOCKER[:2], creating), UNKNOWN)

    def test_starters_that_share_a_log(self):
        lines = [(1, "** PID = 1"), (2, "** PID = 2"), (1, started(JOB, 11)[1]), (2, started(JOB, 22)[1])]
        text = "".join(f"12/25/26 13:15:29 (pid:{pid}) {line}\n" for pid, line in [*lines, (1, exited(11)[0])])
        runs = parse_runs(text.encode(), "/log/StarterLog", 0)
        self.assertEqual([(run.starter, run.job_pid, run.status) for run in runs], [(1, 11, 0), (2, 22, None)])

    def test_a_process_whose_main_thread_has_exited_is_no_zombie(self):
        code = "import ctypes, threading, time\n"
        code += "threading.Thread(target=time.sleep, args=[600]).start(); ctypes.CDLL(None).pthread_exit(0)"
        child = subprocess.Popen([sys.executable, "-c", code])
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        self.assertTrue(wait_for(lambda: not os.path.exists(f"/proc/{child.pid}/cwd"), 60))
        self.assertIn(read_stat(child.pid).state, "SR")
        child.kill()
        self.assertTrue(wait_for(lambda: read_stat(child.pid).state == "Z", 60))


class DrainRequestTest(unittest.TestCase):
    def test_how_a_drain_is_to_end(self):
        request = b'13:16:21 Processing drain request from <192.0.2.12:42545>\nDrainReason = "x"\nHowFast = 0\n'
        for number, afterwards in enumerate(("nothing", "resume", "exit", "resume", "resume")):
            log = request + b'ResumeOnCompletion = %d\nStartExpr = Owner == "x"\n13:16:21 ' % number
            self.assertEqual(parse_request("STARTD", "x", log)[2:], (afterwards, 'Owner == "x"'))
        self.assertEqual(parse_request("STARTD", "x", b"").afterwards, "unknown")
