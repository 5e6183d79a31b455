import os
import re
import shutil
import tempfile
import time
import unittest

from condortop.probe.base.owner import account_named, current_account
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.jobs import event_logs as job_logs_files
from condortop.probe.jobs import history as job_logs_history
from condortop.probe.jobs.event_logs import OwnLogs
from condortop.probe.jobs.history import HistoryFollower
from condortop.probe.jobs.watch import ScheddFiles
from condortop.probe.processes.shadow_jobs import ShadowJobs

IS_ROOT = current_account().uid == 0
OWNER = "nobody" if IS_ROOT else current_account().name


def captured_history(age):
    with open(os.path.join(os.path.dirname(__file__), "job_history.txt")) as file:
        ended = "\nEnteredCurrentStatus = {}".format(int(time.time() - age))
        return re.sub(r"\nEnteredCurrentStatus = \d+", ended, file.read())


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.folder)
        os.chmod(self.folder, 0o755)
        self.installation = MasterInstallation(1, current_account(), True, {})
        self.installation.settings = {"HISTORY": os.path.join(self.folder, "history")}

    def write(self, name, text, mode="a"):
        with open(os.path.join(self.folder, name), mode) as file:
            file.write(text)
        os.chmod(file.name, 0o644)
        return file.name


class HistoryTest(InFolder):
    def test_each_recent_job_comes_once_and_whole(self):
        history, text = HistoryFollower(self.installation), captured_history(10)
        self.assertEqual(history.read(), [])
        self.write("history", captured_history(7200) + text[:-500])
        first = history.read()
        self.write("history", text[-500:])
        ads = first + history.read()
        self.assertEqual((len(first), len(ads), history.read()), (2, 3, []))
        self.assertEqual([ads[2][name] for name in ("ProcId", "Owner", "ExitCode")], [9, "alice", 0])
        self.assertTrue(ads[2]["LastRemoteHost"].endswith("@exec1.example.org"))

    def test_rotation(self):
        history = HistoryFollower(self.installation)
        path = self.write("history", captured_history(10))
        history.read()
        os.rename(path, path + ".old")
        self.write("history", captured_history(5) * 2)
        self.assertEqual(len(history.read()), 6)

    def test_jobs_that_ended_just_before_a_rotation_are_not_missed(self):
        history = HistoryFollower(self.installation)
        path = self.write("history", captured_history(10))
        history.read()
        self.write("history", captured_history(8))
        os.rename(path, path + ".20260105T090307")
        self.write("history", captured_history(5))
        self.assertEqual(len(history.read()), 6)
        self.assertEqual(len(HistoryFollower(self.installation).read()), 9)

    def test_jobs_of_the_last_hour_that_were_passed_over_are_owned_up_to(self):
        for age, has_gap in ((7200, False), (10, True)):
            history, text = HistoryFollower(self.installation), captured_history(age)
            self.write("history", text * (2 * job_logs_history.MOST_BYTES // len(text)) + captured_history(5), "w")
            history.read()
            self.assertEqual(history.gap() is not None, has_gap)

    def test_only_the_end_of_a_long_one_is_read(self):
        text = captured_history(10)
        self.write("history", text * (2 * job_logs_history.MOST_BYTES // len(text)))
        ads = HistoryFollower(self.installation).read()
        self.assertAlmostEqual(len(ads), 3 * job_logs_history.MOST_BYTES / len(text), delta=4)
        self.assertTrue(all("ClusterId" in ad for ad in ads))


class OwnLogsTest(InFolder):
    def setUp(self):
        super().setUp()
        self.logs = OwnLogs(self.installation)

    def read(self, *jobs, **more):
        base = {"Owner": OWNER, "Iwd": self.folder, "JobStatus": 5}
        self.logs.follow([dict(base, ClusterId=cluster, UserLog=name, **more) for cluster, name in jobs])
        return list(self.logs.read())

    def why(self):
        return " ".join(problem.why for _, problem in self.logs.problems())

    def test_whole_new_lines_and_one_last_look(self):
        self.write("a.log", "one\ntw")
        self.assertEqual([(each["text"], each["clusters"]) for each in self.read((7, "a.log"))], [("one\n", [7])])
        self.write("a.log", "o\n")
        pieces = self.read((7, "a.log"), (8, "a.log"))
        self.assertEqual([(each["text"], each["clusters"]) for each in pieces], [("two\n", [7]), ("one\ntwo\n", [8])])
        self.write("a.log", "three\n")
        self.assertEqual([each["offset"] for each in self.read()], [8, 8])
        self.write("a.log", "four\n")
        self.assertEqual(self.read(), [])

    def test_rotation_and_a_log_that_is_written_anew(self):
        path = self.write("a.log", "one\n")
        self.write("a.log.1", "another job's\n")
        self.read((7, "a.log"))
        self.write("a.log", "two\n")
        os.rename(path, path + ".old")
        self.write("a.log", "three\n")
        self.assertEqual([each["text"] for each in self.read((7, "a.log"))], ["two\n", "three\n"])
        self.write("a.log", "longer than before\n", "w")
        self.assertEqual([each["text"] for each in self.read((7, "a.log"))], ["longer than before\n"])

    def test_bounds(self):
        self.write("big.log", "line\n" * 200000)
        (piece,) = self.read((1, "big.log"))
        self.assertLessEqual(len(piece["text"]), job_logs_files.MOST_BYTES)
        self.assertEqual(set(piece["text"].split()), {"line"})
        self.read(*[(n, "{}.log".format(n)) for n in range(2, 302)])
        self.assertIn("left out", self.why())

    def test_what_is_no_regular_file_is_not_opened(self):
        os.mkfifo(os.path.join(self.folder, "pipe"))
        self.assertEqual(self.read((1, "pipe"), (2, "/dev/zero"), (3, "a\0b"), (4, "missing"), (5, "/dev/null")), [])
        self.assertIn("not a regular file (and 2 more)", self.why())

    @unittest.skipUnless(IS_ROOT and account_named("nobody"), "needs root")
    def test_root_lends_no_rights(self):
        os.chmod(self.write("secret", "root's own\n"), 0o600)
        os.symlink("secret", os.path.join(self.folder, "a.log"))
        for owner, words in ((OWNER, "Permission denied"), ("root", "no ordinary"), ("no-such-user", "no ordinary")):
            self.logs = OwnLogs(self.installation)
            self.assertEqual(self.read((1, "a.log"), Owner=owner), [])
            self.assertIn(words, self.why())

    def test_a_dag_s_last_report_names_what_it_waits_for(self):
        report = "Pending DAG nodes:\n  Node a, HTCondor ID {}, status STATUS_SUBMITTED\n"
        self.write("x.dag.dagman.out", report.format(8) + report.format(9))
        (piece,) = self.read((1, "x.dag.dagman.log"), JobUniverse=7, JobStatus=2)
        self.assertIsNone(piece["clusters"])
        self.assertEqual((self.logs.take_awaited(), self.logs.take_awaited()), ({9}, set()))


class ShadowJobsTest(InFolder):
    def test_a_switch_is_seen_across_rotations(self):
        path = self.write("SchedLog", "Shadow pid 7 switching to job 1.1.\n")
        self.installation.settings = {"DAEMON_LIST": "SCHEDD", "SCHEDD_LOG": path}
        jobs = ShadowJobs(self.installation)
        jobs.update({7, 8})
        self.write("SchedLog", "Shadow pid 8 switching to job 2.1.\n")
        os.rename(path, path + ".20260105T090307")
        self.write("SchedLog", "Shadow pid 7 switching to job 1.2.\n")
        jobs.update({7, 8})
        self.assertEqual(jobs.switched, {"SCHEDD": {7: "1.2", 8: "2.1"}})

    def test_a_second_schedds_shadows_are_followed_in_its_own_log(self):
        self.installation.settings = {
            "DAEMON_LIST": "SCHEDD SCHEDD2",
            "SCHEDD": "condor_schedd",
            "SCHEDD2": "condor_schedd",
            "SCHEDD_LOG": self.write("SchedLog", "Shadow pid 7 switching to job 1.1.\n"),
            "SCHEDD2.SCHEDD_LOG": self.write("SchedLog2", "Shadow pid 7 switching to job 5.1.\n"),
        }
        jobs = ShadowJobs(self.installation)
        jobs.update({7})
        self.assertEqual(jobs.job_of("SCHEDD2", 7), "5.1")


class HoldsTest(InFolder):
    def test_a_hold_is_told_once_and_so_is_its_end(self):
        schedd = ScheddFiles(self.installation)
        held = {"ClusterId": 1, "ProcId": 0, "JobStatus": 5, "EnteredCurrentStatus": int(time.time())}
        rounds = [schedd.holds(ads) for ads in ([held], [held], [], [])]
        self.assertEqual([[ad["JobStatus"] for ad in news] for news in rounds], [[5], [], [1], []])
