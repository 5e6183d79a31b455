import importlib.util
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest

from condortop.probe.processes.procfs import ProcReader, cpu_times, parse_stat
from condortop.probe.processes.table import ProcessTable


def wait_for_state(reader, pid, state):
    deadline = time.monotonic() + 30
    while reader.stat(pid).state != state:
        assert time.monotonic() < deadline
        time.sleep(0.01)


class ReadersTest(unittest.TestCase):
    def setUp(self):
        self.folder = os.path.realpath(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.proc = ProcReader()

    def test_a_process_that_has_gone_leaves_the_others_clocks_in_place(self):
        gone = subprocess.Popen(["true"])
        gone.wait()
        times = cpu_times([gone.pid, os.getpid(), gone.pid, gone.pid, os.getpid(), gone.pid])
        self.assertEqual([each is not None for each in times], [False, True, False, False, True, False])

    def start(self, name):
        program = shutil.copy(shutil.which("sleep"), os.path.join(self.folder, name))
        child = subprocess.Popen([program, "600"], cwd=self.folder, env={"_CONDOR_SLOT": "slot1_2"})
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        child.send_signal(signal.SIGSTOP)
        wait_for_state(self.proc, child.pid, "T")
        return child

    def psutil_reader(self):
        if importlib.util.find_spec("psutil") is None:
            self.skipTest("this Python has no psutil")
        from condortop.probe.processes.psutil_reader import PsutilReader

        return PsutilReader()

    def test_a_name_cannot_forge_the_fields_after_it(self):
        child = self.start("a) Z 1 (b")
        stat = self.proc.stat(child.pid)
        self.assertEqual((stat.name, stat.state, stat.ppid), ("a) Z 1 (b", "T", os.getpid()))
        self.assertAlmostEqual(self.proc.started(stat.birth), time.time(), delta=30)

    def test_an_old_kernel_gives_no_exit_status(self):
        self.assertIsNone(parse_stat(7, b"7 (x) Z" + b" 1" * 41).exit_status)

    def test_a_process_that_is_gone_reads_as_nothing(self):
        child = self.start("gone")
        child.kill()
        child.wait()
        self.assertEqual((self.proc.stat(child.pid), self.proc.argv(child.pid)), (None, []))

    def test_the_table_sees_a_sleeper_stop_and_lose_its_parent(self):
        parent = subprocess.Popen(["sh", "-c", "sleep 600 & echo $!; wait"], stdout=subprocess.PIPE)
        sleeper = int(parent.stdout.readline())
        parent.stdout.close()
        self.addCleanup(os.kill, sleeper, signal.SIGKILL)
        table, followed = ProcessTable(self.proc), {parent.pid, sleeper}
        while self.proc.stat(sleeper)[3:5] != ("sleep", "S") or self.proc.have_run({sleeper}):
            table.scan(followed)
        table.scan(followed)
        parent.kill()
        parent.wait()
        self.assertTrue(table.scan(followed))
        self.assertNotEqual(table.stats[sleeper].ppid, parent.pid)
        os.kill(sleeper, signal.SIGSTOP)
        wait_for_state(self.proc, sleeper, "T")
        table.scan(followed)
        self.assertEqual(table.stats[sleeper].state, "T")

    def test_psutil_agrees_with_proc(self):
        psutil, child = self.psutil_reader(), self.start("condor_starter")
        ours, theirs = self.proc.stat(child.pid), psutil.stat(child.pid)
        self.assertEqual(ours._replace(birth=0, rss=0), theirs._replace(birth=0, rss=0))
        self.assertAlmostEqual(ours.rss, theirs.rss, delta=2 << 20)  # the kernel counts these two lazily
        self.assertAlmostEqual(self.proc.started(ours.birth), psutil.started(theirs.birth), delta=2)
        self.assertIn(child.pid, psutil.pids())
        for question in ("argv", "uid", "user", "environment", "cwd", "executable", "wakeups", "io"):
            self.assertEqual(getattr(self.proc, question)(child.pid), getattr(psutil, question)(child.pid), question)
        for total in ("cpus", "memory_total"):
            self.assertEqual(self.proc.usage()[total], psutil.usage()[total])
        child.kill()
        wait_for_state(psutil, child.pid, "Z")
        self.assertEqual(self.proc.stat(child.pid).state, "Z")

    def test_windows_names_lose_their_exe_and_htcondors_their_case(self):
        self.psutil_reader()
        from condortop.probe.processes.windows_reader import WindowsReader

        for file, name in (("Condor_Startd.EXE", "condor_startd"), ("MyJob.exe", "MyJob")):
            self.assertEqual(WindowsReader().stat(self.start(file).pid).name, name)
