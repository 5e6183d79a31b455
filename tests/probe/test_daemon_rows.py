import unittest

from condortop.probe.base.owner import current_account
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.machine import daemons


class LogNameTest(unittest.TestCase):
    def log_name(self, path, slot_suffix):
        installation = MasterInstallation(7, current_account(), True, {})
        installation.settings, installation.slot_suffix = {"STARTD_LOG": path}, slot_suffix
        return daemons._row(installation, daemons.DaemonWatch(installation.daemon("STARTD"), None))["log"]

    def test_another_masters_log_is_named_with_its_pid(self):
        self.assertEqual(self.log_name("/log/StartLog", ""), "StartLog")
        self.assertEqual(self.log_name("/log/StartLog", "@glidein"), "StartLog@7")
        self.assertIsNone(self.log_name("", "@glidein"))
