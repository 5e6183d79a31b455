"""The entries are from a real node's journal, on which two jobs ran at once and one was killed for memory."""

import json
import os
import shutil
import tempfile
import unittest

from condortop.probe.condor.journal import JournalCopies, logs_to_syslog
from condortop.probe.logs.files import Log
from condortop.probe.logs.history import place_after

SETTINGS = {"LOG_TO_SYSLOG": "True", "DAEMON_LIST": "MASTER STARTD STARTD2 CREDMON", "CREDMON": "/bin/credmon"}
SETTINGS.update(dict.fromkeys(("STARTD", "STARTD2"), "/usr/sbin/condor_startd"))


def entry(program, command, message, second=0):
    fields = {"SYSLOG_IDENTIFIER": program, "_PID": "7", "_CMDLINE": command, "MESSAGE": message}
    return dict(fields, __REALTIME_TIMESTAMP=str((1798204346 + second) * 10**6))


class SpoolTest(unittest.TestCase):
    def setUp(self):
        self.spool = JournalCopies(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.spool.folder)
        self.spool.names.update(logs_to_syslog(SETTINGS).values())

    def text(self, name):
        with open(os.path.join(self.spool.folder, name), encoding="latin-1") as file:
            return file.read()

    def test_interleaved_starters_get_a_log_each(self):
        with open(os.path.join(os.path.dirname(__file__), "journal.jsonl")) as file:
            self.spool.write([json.loads(line) for line in file])
        first, second = self.text("StarterLog.slot1_1"), self.text("StarterLog.slot1_2")
        self.assertRegex(
            first, r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d \(pid:585\) Starting a VANILLA universe job with ID: 1.0"
        )
        self.assertEqual(["OOM" in first, "OOM" in second, "ID: 2.0" in second], [True, False, True])
        self.assertIn("JavaDetect", self.text("StarterLog.testing"))
        self.assertIn("Starter pid 585 exited", self.text("StartLog"))

    def test_a_shadows_lines_name_its_present_job(self):
        messages = ["one", "Switching to new job 4.1", [116, 119, 246]]
        self.spool.write([entry("condor_shadow", "condor_shadow 4.0 --schedd=x", each) for each in messages])
        self.spool.write([entry("condor_shadow", None, "last")])
        lines = [line[18:] for line in self.text("ShadowLog").splitlines()]
        self.assertEqual([lines[0], *lines[2:]], ["(4.0) (7): one", "(4.1) (7): tw\xf6", "(4.1) (7): last"])

    def test_a_local_name_has_its_own_log(self):
        self.spool.write([entry("condor_startd", "condor_startd -local-name STARTD2", "hello")])
        self.assertEqual(os.listdir(self.spool.folder), ["Startd2Log"])

    def test_only_the_logs_that_go_to_syslog(self):
        self.assertEqual(list(logs_to_syslog({"STARTD_LOG": "SYSLOG", "MASTER_LOG": "/log"})), ["STARTD_LOG"])
        self.assertNotIn("SHADOW_LOG", logs_to_syslog({"LOG_TO_SYSLOG": "true", "SHADOW.LOG_TO_SYSLOG": "false"}))

    def test_a_new_connection_goes_on_after_the_last_line_that_was_sent(self):
        self.spool.write([entry("condor_master", "", "line {}".format(n), n) for n in range(500)])
        place = place_after(Log("", "MASTER", os.path.join(self.spool.folder, "MasterLog")), 1798204346 + 299.5)
        self.assertTrue(self.text("MasterLog")[place.end :].partition("\n")[0].endswith("(pid:7) line 300"))
