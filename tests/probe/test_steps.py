"""The probe's own checks, against real processes that these tests start, in a made-up family."""

import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from unittest import mock

from condortop.probe.base.owner import current_account
from condortop.probe.base.refusal import Refusal
from condortop.probe.condor import tools
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.context import Context, Request
from condortop.probe.processes.family import Member
from condortop.probe.processes.procfs import read_stat
from condortop.probe.steps import asking, audit
from condortop.probe.steps import calls as steps
from condortop.probe.steps.schedd import Schedd
from condortop.probe.steps.target import send, wait_for, why_untouchable


class StepsCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        self.log = folder + "/audit.log"
        patch = mock.patch.object(audit, "log_path", return_value=self.log)
        patch.start()
        self.addCleanup(patch.stop)
        self.family = {}
        self.context = Context(lambda message: None)
        self.context.family = lambda: self.family
        self.context.installations = list

    def start(self, role="hook", job=None):
        process = subprocess.Popen(["sleep", "600"])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        member = Member(read_stat(process.pid), 0)
        member.role, member.job = role, job
        self.family[process.pid] = member
        return process, {"pid": process.pid, "birth": member.stat.birth, "role": role, "job": job}

    def request(self, target, **order):
        order = dict({"do": "signal", "signal": "KILL", "wait": 20, "tree": True, "target": target}, **order)
        return Request(1, {"plan": "p", "action": "Kill it", "step": "SIGKILL", "order": order}, lambda message: None)

    def assert_untouched(self, process, target, words, **order):
        reply = steps.run(self.context, self.request(target, **order))
        self.assertIn(words, reply["text"])
        self.assertNotEqual(reply["outcome"], "done")
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)  # a SIGKILL would have come first


class TargetTest(StepsCase):
    def test_the_right_target_is_killed_and_the_step_audited(self):
        process, target = self.start()
        request = self.request(target)
        self.assertEqual(steps.run(self.context, request)["outcome"], "done")
        self.assertEqual(process.wait(), -signal.SIGKILL)
        self.assertTrue(request.must_finish)
        self.assertEqual([each["outcome"] for each in audit.newest(self.log)], ["began", "done"])

    def test_a_reused_pid(self):
        process, target = self.start()
        self.assert_untouched(process, dict(target, birth=target["birth"] - 1), "another process")
        self.assertEqual(audit.newest(self.log)[-1]["outcome"], "changed")

    def test_the_last_check_is_in_send_itself(self):
        process, _ = self.start()
        member = self.family[process.pid]
        member.stat = member.stat._replace(birth=member.stat.birth - 1)
        self.assertFalse(send(member, signal.SIGKILL))
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)

    def test_a_kernel_without_pidfds(self):
        process, _ = self.start()
        with mock.patch("condortop.probe.steps.target._PIDFD_OPEN", -1):
            self.assertTrue(send(self.family[process.pid], signal.SIGKILL))
        self.assertEqual(process.wait(), -signal.SIGKILL)

    def test_a_bystander(self):
        process, target = self.start("starter")
        self.family.clear()
        self.assert_untouched(process, target, "not one of HTCondor's")

    def test_another_job(self):
        process, target = self.start("job", "2.0")
        self.assert_untouched(process, dict(target, job="1.0"), "now has job 2.0")

    def test_another_role(self):
        process, target = self.start("job")
        self.assert_untouched(process, dict(target, role="orphan"), "now a job")

    def test_a_daemon_is_not_killed_outside_a_restart(self):
        self.assert_untouched(*self.start("daemon"), "part of a restart")

    def test_a_daemon_without_a_master_is_not_restarted(self):
        self.context.installation = lambda master: MasterInstallation(None, current_account(), True, {})
        self.assert_untouched(*self.start("daemon"), "master is gone", do="restart", way="KILL", hung=False)

    def test_a_zombie(self):
        process, target = self.start()
        process.terminate()
        self.assertTrue(wait_for(lambda: read_stat(process.pid).state == "Z", 30))
        self.assertIn("zombie", steps.run(self.context, self.request(target))["text"])

    def test_init_sshd_and_ourselves_are_untouchable_whatever_the_family_says(self):
        process, _ = self.start()
        sshd = self.family[process.pid]
        self.assertIsNone(why_untouchable(sshd))
        sshd.uid, sshd.stat = 0, sshd.stat._replace(name="sshd")
        with self.assertRaisesRegex(Refusal, "sshd"):
            send(sshd, signal.SIGKILL)
        for pid in (1, os.getpid(), os.getppid()):
            self.assertIsNotNone(why_untouchable(Member(sshd.stat._replace(pid=pid), 0)))

    def test_read_only_holds_whatever_the_caller_sends(self):
        process, target = self.start()
        self.context.read_only = True
        with self.assertRaisesRegex(Refusal, "read-only"):
            steps.run(self.context, self.request(target, read_only=False))
        self.assertIsNone(process.poll())
        self.assertFalse(os.path.exists(self.log))


class AuditTest(StepsCase):
    def test_a_torn_line_spoils_no_other(self):
        audit.append({"text": "one\nline"})
        with open(self.log, "a") as log:
            log.write('{"text": "cut')
        audit.append({"text": "two"})
        self.assertEqual([each["text"] for each in audit.newest(self.log)], ["one\nline", "two"])
        self.assertEqual(os.stat(self.log).st_mode & 0o777, 0o600)

    def test_a_link_is_not_written_through_and_syslog_gets_the_entry(self):
        os.symlink(self.log + ".target", self.log)
        with mock.patch("syslog.syslog") as syslog:
            self.assertIn("syslog", audit.append({"text": "kept"}))
        self.assertIn("kept", syslog.call_args[0][1])
        self.assertFalse(os.path.exists(self.log + ".target"))


class NamesTest(StepsCase):
    def test_only_a_plain_schedd_name_reaches_a_tool(self):
        for name in ("-all", "a b", "head\n"):
            with self.assertRaisesRegex(Refusal, "is not"):
                Schedd(self.context, {"schedd": name, "pool": None})

    def test_a_masters_unit_is_the_one_whose_main_process_it_is(self):
        process, _ = self.start("master")
        main_pids = {"condor.service": process.pid, "ssh.service": 27}

        def systemctl(deadline, *args):
            return tools.Result(0, f"MainPID={main_pids[args[-1]]}\n", "", False, 0)

        with mock.patch.object(asking, "systemctl", systemctl):
            for name, unit in (("condor", "condor.service"), ("ssh", None)):
                cgroups = f"0::/system.slice/{name}.service\n".encode()
                self.assertEqual(asking.unit_of(self.family[process.pid], cgroups), unit)
