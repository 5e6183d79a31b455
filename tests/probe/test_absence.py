import time
import unittest

from condortop.probe.machine.absence import parse_service

# From a node whose master had been killed.
SHOWN = """RestartUSec=1min
Result=signal
ExecMainExitTimestampMonotonic={}
ExecMainCode=2
ExecMainStatus=9
LoadState=loaded
ActiveState=activating
SubState=auto-restart
UnitFileState=enabled
"""


class ServiceTest(unittest.TestCase):
    def test_a_killed_master_that_is_to_be_restarted(self):
        began = time.time()
        service = parse_service(SHOWN.format(int(time.monotonic() * 1e6)))
        self.assertTrue(began - 1 <= service["ended"] <= time.time() + 1)
        self.assertEqual([service[name] for name in ("state", "wait_status", "restart_after")], ["activating", 9, 60])

    def test_an_exit_status_is_no_signal(self):
        self.assertEqual(parse_service(SHOWN.format(0).replace("Code=2", "Code=1"))["wait_status"], 9 << 8)

    def test_no_such_unit(self):
        self.assertIsNone(parse_service("LoadState=not-found\nActiveState=inactive\n"))
