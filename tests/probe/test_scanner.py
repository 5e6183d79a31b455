import unittest

from condortop.probe.base.changes import Changes
from condortop.probe.condor.daemon_list import listed_daemons
from condortop.probe.processes import family
from condortop.probe.processes.hooks import configured_hooks
from condortop.probe.processes.reader import Stat
from condortop.probe.processes.starter_logs import parse_runs

HOOKS = configured_hooks(
    {
        "SITE_HOOK_FETCH_WORK": "/site/fetch",
        "SITE_HOOK_PREPARE_JOB": "/site/prepare",
        "SITE_HOOK_PREPARE_JOB_TIMEOUT": "20",
        "STARTD_CRON_JOBLIST": "gpus",
        "STARTD_CRON_GPUS_EXECUTABLE": "/site/gpus",
        "STARTD_CRON_GPUS_MODE": "WaitForExit",
    }
)


DAEMONS = listed_daemons(
    {
        "DAEMON_LIST": "MASTER, STARTD STARTD2 SHORT CREDMON_OAUTH WATCHER",
        **dict.fromkeys(("STARTD", "STARTD2", "SHORT"), "/usr/sbin/condor_startd"),
        "SHORT_ARGS": "-f -local-name quick",
        "CREDMON_OAUTH": "/usr/sbin/condor_credmon_oauth",
        "WATCHER": "/site/bin/watch.py",
    }
)


def process(pid, *argv, uid=0):
    member = family.Member(Stat(pid, 0, pid, argv[0].rpartition("/")[2][:15], "S", 0, 0, 1, 0, None), 0)
    member.argv, member.uid = list(argv), uid
    return member


def child(parent, pid, *argv, uid=0):
    member = process(pid, *argv, uid=uid)
    family.place(member, parent, HOOKS, DAEMONS)
    return member


class DaemonNamesTest(unittest.TestCase):
    def test_each_goes_by_its_name_in_the_list(self):
        master = process(29, "condor_master")
        family.assume(master, family.MASTER)
        commands = {
            "STARTD": "condor_startd",
            "STARTD2": "condor_startd -local-name STARTD2",
            "SHORT": "condor_startd -f -local-name quick",
            "CREDMON_OAUTH": "/usr/bin/python3 /usr/sbin/condor_credmon_oauth",
            "WATCHER": "python3 -u /site/bin/watch.py",
            "CREDMON_VAULT": "condor_credmon_vault",
        }
        for name, command in commands.items():
            member = child(master, 30, *command.split())
            self.assertEqual((member.role, member.daemon), (family.DAEMON, name))

    def test_a_local_name_has_its_own_settings_and_a_script_takes_no_commands(self):
        self.assertEqual(DAEMONS["SHORT"].key("ADDRESS_FILE"), "QUICK.STARTD_ADDRESS_FILE")
        self.assertEqual([name for name in DAEMONS if not DAEMONS[name].takes_commands], ["CREDMON_OAUTH", "WATCHER"])


class RolesTest(unittest.TestCase):
    def setUp(self):
        self.master = process(29, "condor_master")
        family.assume(self.master, family.MASTER)
        self.startd = child(self.master, 60, "condor_startd")
        self.starter = child(self.startd, 72, "condor_starter", "-f", "-a", "slot1_1", "head.example.org")

    def test_daemons_get_their_whole_names(self):
        names = ["condor_shared_port", "condor_collector", "condor_negotiator", "condor_procd"]
        found = [child(self.master, 5, name).daemon for name in names]
        self.assertEqual(found, ["SHARED_PORT", "COLLECTOR", "NEGOTIATOR", "PROCD"])
        self.assertEqual(child(self.master, 5, "condor_preen").role, "helper")

    def test_a_job_stays_a_job_whatever_it_calls_itself(self):
        job = child(self.starter, 96, "condor_starter", uid=1000)
        self.assertEqual((job.role, job.starter), ("job", 72))
        self.assertEqual(child(job, 97, "condor_startd", uid=1000).role, "job")
        self.starter.job_pid = 98
        self.assertEqual(child(self.starter, 98, "sh", "/site/prepare", uid=1000).role, "job")

    def test_a_starters_fork_is_no_second_starter(self):
        self.assertEqual(child(self.starter, 73, *self.starter.argv).role, "helper")

    def test_hooks_and_cron_jobs_that_stay(self):
        self.assertEqual(child(self.startd, 80, "/bin/sh", "/site/fetch").hook.setting, "SITE_HOOK_FETCH_WORK")
        self.assertEqual(child(self.starter, 81, "/site/prepare", uid=1000).role, "hook")
        self.assertEqual(child(self.startd, 82, "gpus").role, "helper")

    def test_of_children_that_lost_their_names_the_oldest_may_be_the_one_that_stays(self):
        children = [child(self.startd, pid, "sleep", "86400") for pid in (80, 81)]
        family.spot_replaced_hooks(self.startd, children, HOOKS)
        self.assertEqual([each.role for each in children], ["helper", "hook"])


class StarterLogTest(unittest.TestCase):
    def runs(self, text):
        return [(run.starter, run.slot, run.job, run.job_pid) for run in parse_runs(text, "/log/StarterLog.slot1_3", 0)]

    def test_each_starter_of_a_reused_log(self):
        text = (
            b"12/25/26 07:01:00 (pid:50) Create_Process succeeded, pid=55\n"
            b"12/25/26 07:02:54 (pid:72) ** PID = 72 RealUID = 0\n"
            b"12/25/26 07:02:55 (pid:72) About to exec /bin/x Job 9.9 set to Create_Process succeeded, pid=1\n"
            b"12/25/26 07:02:55 (pid:72) Starting a VANILLA universe job with ID: 1.0\n"
            b"12/25/26 07:02:55 (pid:72) Create_Process succeeded, pid=96\n"
        )
        self.assertEqual(self.runs(text), [(50, "slot1_3", None, 55), (72, "slot1_3", "1.0", 96)])

    def test_every_form_of_prefix(self):
        for prefix in (
            b"3/9 09:40:13 ",
            b"1798182174 (D_ALWAYS:2) ",
            b"Fri Dec 25 07:02:55 ",
            b"2026-12-25T07:02:55Z ",
        ):
            text = prefix + b"** PID = 7\r\n" + prefix + b"Starting a VANILLA universe job with ID: 41.0\r\n"
            self.assertEqual(self.runs(text), [(7, "slot1_3", "41.0", None)], prefix)


class ChangesTest(unittest.TestCase):
    def test_only_what_differs_is_sent(self):
        changes = Changes()
        first = changes.since_last({"a": {"x": 1, "y": None}, "b": {"x": 1, "y": 2}})
        self.assertEqual(first, {"set": {"a": {"x": 1}, "b": {"x": 1, "y": 2}}, "gone": []})
        self.assertEqual(changes.since_last({"b": {"x": 1, "y": None}}), {"set": {"b": {"y": None}}, "gone": ["a"]})
