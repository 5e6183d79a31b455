"""Real processes, each waiting for something else."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from unittest import mock

from condortop.probe.processes.family import Member
from condortop.probe.processes.procfs import parse_stat, read
from condortop.probe.steps.evidence import listing
from condortop.probe.waits import mounts, stacks, syscalls
from condortop.probe.waits.calls import where_stuck
from condortop.probe.waits.describe import describe, wait_fields
from condortop.probe.waits.peers import Peers
from condortop.probe.waits.tasks import last_ran, telling_task

# From a node whose NFS server had stopped.
MOUNTSTATS = b"""device proc mounted on /proc with fstype proc
device 127.0.0.1:/ mounted on /data with fstype nfs4 statvers=1.1
\tnfsv4:\tbm0=0xfdffbfff,bm1=0x40fdbe3e,bm2=0x62803,acl=0x3,sessions,pnfs=not configured,lease_time=90,lease_expired=94
\txprt:\ttcp 0 0 95 0 0 15 14 0 14 0 2 0 0
"""


def until(condition):
    deadline = time.monotonic() + 60
    while True:
        value = condition()
        if value or time.monotonic() > deadline:
            return value
        time.sleep(0.05)


def stat_of(process):
    return parse_stat(process.pid, read("/proc/{}/stat".format(process.pid)))


class WithProcesses(unittest.TestCase):
    def setUp(self):
        self.folder = os.path.realpath(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def start(self, script, **options):
        process = subprocess.Popen([sys.executable, "-S", "-c", script], cwd=self.folder, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process


class DescribeTest(WithProcesses):
    def awaited(self, process, kind):
        def look():
            found = describe(telling_task(process.pid), Peers())
            return found if found.kind == kind else None

        found = until(look)
        self.assertIsNotNone(found, describe(telling_task(process.pid), Peers()))
        return found

    def test_a_pipe_names_its_stopped_writer(self):
        writer = self.start("import time; time.sleep(600)", stdout=subprocess.PIPE)
        reader = self.start("import os; os.read(0, 1)", stdin=writer.stdout)
        writer.stdout.close()
        writer.send_signal(signal.SIGSTOP)
        until(lambda: stat_of(writer).state == "T")
        until(lambda: self.awaited(reader, "pipe").others)  # an interpreter that is starting may read another pipe
        found = self.awaited(reader, "pipe")
        self.assertEqual(list(found.others), [writer.pid])
        other = {"pid": writer.pid, "name": stat_of(writer).name, "state": "T"}
        self.assertEqual(
            wait_fields(telling_task(reader.pid), found),
            {"call": "read", "target": "pipe", "others": [other], "other_count": 1},
        )

    def test_a_lock_names_its_file_and_holder(self):
        for call in ("flock", "lockf"):
            take = "import fcntl, time; f = open('{0}', 'w'); fcntl.{0}(f, fcntl.LOCK_EX); time.sleep(600)".format(call)
            holder = self.start(take)
            self.awaited(holder, "sleep")
            found = self.awaited(self.start(take), "lock")
            self.assertEqual(list(found.others), [holder.pid])
            self.assertEqual((found.target, found.name), ("lock", os.path.join(self.folder, call)))

    def test_a_connection_that_was_never_accepted_names_the_listener(self):
        with socket.socket() as server:
            server.bind(("127.0.0.1", 0))
            server.listen(1)
            script = "import socket; socket.create_connection({!r}, 600).recv(1)".format(server.getsockname())
            found = self.awaited(self.start(script), "socket")
            self.assertEqual((found.target, found.name), ("connection", "{}:{}".format(*server.getsockname())))
            self.assertEqual((list(found.others), found.connection.received), ([os.getpid()], 0))

    def test_a_local_socket_names_its_peer(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            found = self.awaited(self.start("import os; os.read(0, 1)", stdin=theirs), "socket")
            self.assertEqual(list(found.others), [os.getpid()])

    def test_a_path_is_read_from_its_memory_and_links_are_followed(self):
        os.mkfifo(os.path.join(self.folder, "fifo"))
        os.symlink("fifo", os.path.join(self.folder, "link"))
        found = self.awaited(self.start("open('link')"), "pipe")
        self.assertEqual((found.target, found.name), ("unopened_pipe", self.folder + "/fifo"))

    def test_when_it_last_ran_is_the_kernels_word(self):
        began = time.time()
        sleeper = self.start("import time; time.sleep(600)")
        self.awaited(sleeper, "sleep")
        asleep = time.time()
        time.sleep(1.5)
        self.assertTrue(began - 0.5 <= last_ran(telling_task(sleeper.pid)) <= asleep + 1)


class TablesTest(unittest.TestCase):
    def test_a_call_by_each_architectures_number(self):
        for machine, number in (("x86_64", 332), ("aarch64", 291), ("ppc64le", 383)):
            call = syscalls.parse_syscall(b"%d 0xffffff9c 0x7fffffffebcc 0x800 0x2 0x0 0x1 0x7f 0x15" % number, machine)
            self.assertEqual((call.name, call.descriptor), ("statx", syscalls.AT_FDCWD))
        self.assertEqual(syscalls.parse_syscall(b"3 0 0 0 0 0 0 0 0", "s390x").name, 3)
        self.assertIsNone(syscalls.parse_syscall(b"-1 0x7f 0x15", "x86_64"))

    def test_mounts(self):
        table = mounts.parse_mounts(b"/dev/vda / ext4 rw 0 0\nnas:/x /my\\040data nfs4 rw,addr=192.0.2.9 0 0\n")
        found = [mounts.mount_of(path, table) for path in ("/my data/a", "/my database")]
        self.assertEqual([(each.path, each.may_hang) for each in found], [("/my data", True), ("/", False)])
        self.assertEqual(found[0].option("addr"), "192.0.2.9")
        self.assertEqual(mounts.nfs_health(MOUNTSTATS, "/data"), (14, 184))


class StacksTest(WithProcesses):
    def sample(self, process):
        return stacks.sample(process.pid, stat_of(process).birth)

    def sleeper(self):
        process = self.start("import time; time.sleep(600)")
        until(lambda: describe(telling_task(process.pid), Peers()).target == "timer")
        return process

    def with_each_tool(self):
        which = stacks._which
        tools = [tool for tool in ("eu-stack", "gdb") if which(tool)]
        if not tools or os.geteuid() != 0:
            self.skipTest("needs root, and eu-stack or gdb")
        for tool in tools:
            with mock.patch.multiple(
                stacks, SAMPLES=1, DEADLINE=120, _which=lambda name, tool=tool: which(name) if name == tool else None
            ):
                yield tool

    def test_it_is_left_as_it_was_found(self):
        for tool in self.with_each_tool():
            process = self.sleeper()
            self.assertIn("#1 ", self.sample(process).stacks[0], tool)
            self.assertTrue(until(lambda process=process: stat_of(process).state == "S"))
            process.send_signal(signal.SIGSTOP)
            until(lambda process=process: stat_of(process).state == "T")
            self.assertEqual(len(self.sample(process).stacks), 1)
            self.assertTrue(until(lambda process=process: stat_of(process).state == "T"))

    def test_a_tool_that_hangs_with_the_process_stopped_does_not_leave_it_so(self):
        process = self.sleeper()
        hanging = "tool", ["sh", "-c", "kill -STOP {}; exec sleep 600".format(process.pid)]
        with mock.patch.multiple(stacks, DEADLINE=2, _tool=lambda pid: hanging):
            self.assertIn("had not finished", self.sample(process).problem)
        self.assertTrue(until(lambda: stat_of(process).state == "S"))

    def test_the_saved_evidence_lists_the_wait_and_the_samples(self):
        process = self.sleeper()
        report = where_stuck(Member(stat_of(process), 0), may_attach=False)
        lines = listing(dict(report, samples=["#0 a", "#0 a"])).splitlines()
        for line in ("pid: {}".format(process.pid), 'waits.target: "timer"', "2 of 2 samples:", "  #0 a"):
            self.assertIn(line, lines)

    def test_no_tool(self):
        with mock.patch.object(stacks, "_which", lambda name: None):
            self.assertIn("elfutils", self.sample(self.sleeper()).problem)
