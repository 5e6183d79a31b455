"""What can be tested of Windows' ways without it. tests/windows has the rest."""

import importlib.util
import os
import tempfile
import time
import unittest
from unittest import mock

from condortop.probe.base.system import program_in
from condortop.probe.logs import history
from condortop.probe.logs.files import Log
from condortop.probe.processes.starter_logs import parse_runs


class ServiceTest(unittest.TestCase):
    def test_the_program_of_a_command_line(self):
        program = r"C:\Program Files\condor\bin\condor_master.EXE"
        for command in (program, f'"{program}"', f'"{program}" -f', program + " -log C:\\x.exe"):
            self.assertEqual(program_in(command), program)


class TouchedLogTest(unittest.TestCase):
    """The master has logged nothing for half an hour, and has just touched its log."""

    def setUp(self):
        self.now = int(time.time())
        self.line = time.strftime("%m/%d/%y %H:%M:%S Got SIGQUIT.\r\n", time.localtime(self.now - 1800)).encode()
        patch = mock.patch.object(history, "MTIME_DATES_LAST_LINE", False)
        patch.start()
        self.addCleanup(patch.stop)

    def test_a_line_keeps_its_age(self):
        self.assertEqual(history.line_times([self.line], self.line, self.now), [self.now - 1800])

    def test_the_gap_is_not_taken_for_another_zone(self):
        with tempfile.NamedTemporaryFile() as file:
            file.write(self.line)
            file.flush()
            os.utime(file.name, (self.now, self.now))
            self.assertIsNone(history.other_zone(Log("MasterLog", "MASTER", file.name)))


class StarterLogTest(unittest.TestCase):
    def test_an_exception_is_the_jobs_end_and_no_signal(self):
        lines = [
            "** PID = 7",
            "DaemonCore: command socket at <10.0.0.1:9618?sock=slot1_1_a>",
            "Create_Process succeeded, pid=8",
            "Process exited, pid=8, signal=-1073741819",
        ]
        text = "".join(f"01/02/27 10:00:00 (pid:7) {line}\r\n" for line in lines)
        (run,) = parse_runs(text.encode(), "StarterLog.slot1", 0)
        self.assertEqual((run.status & 0x7F, run.status >> 8), (0, -1073741819))
        self.assertEqual(run.address, "<10.0.0.1:9618?sock=slot1_1_a>")


@unittest.skipUnless(importlib.util.find_spec("psutil"), "this Python has no psutil")
class ActivityTest(unittest.TestCase):
    def watch(self, cpu_share, switches, io_operations):
        """Returns whether such a process is busy, and whether its count of wake-ups moves."""
        from condortop.probe.processes.windows_reader import Activity

        activity, counts = Activity(1, 0, 0), set()
        for second in (2, 4, 6):
            activity.measure(cpu_share * second, second)
            counts.add(activity.wakeups(switches * second, io_operations * second))
        return activity.is_busy, len(counts) > 1

    def test_a_hung_process_never_wakes(self):
        self.assertEqual(self.watch(0, 0, 0), (False, False))

    def test_an_idle_daemon_wakes(self):
        self.assertEqual(self.watch(0.002, 3, 0), (False, True))

    def test_a_process_that_spins_never_waits_although_it_is_switched_out(self):
        self.assertEqual(self.watch(0.3, 50, 0), (True, False))

    def test_a_busy_process_that_reads_or_sends_does_not_spin(self):
        self.assertEqual(self.watch(1, 50, 10), (True, True))
