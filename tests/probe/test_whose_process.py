"""The family tree and the cgroups of real nodes, as tests/pool/capture_proc.py took them on the virtual machine.

cgroup-v2: `site docker-jobs`, then `site cgroup-memory`.
docker-trouble: then job 1.0 has ended under a stopped starter, and job 1.1's starter is a zombie.
cgroup-v1: on Linux 6.1, booted with systemd.unified_cgroup_hierarchy=0. The job with 200 MB in /dev/shm is suspended,
one has written a 200 MB file, one has let go of a child with 116 MB, and one forked before it was in its cgroup.
"""

import json
import os
import random
import shutil
import tempfile
import unittest
from unittest import mock

from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.processes import procfs
from condortop.probe.processes.cgroups import Cgroups, read_pressure
from condortop.probe.processes.scanner import ProcessScanner

NODES = os.path.join(os.path.dirname(__file__), "..", "data", "nodes")
MEGABYTE = 1 << 20
ALICE, BOB, CONDOR = 1000, 1001, 100
SLOT1_4 = "/system.slice/condor.service/htcondor/condor_var_lib_condor_execute_slot1_4@exec3.example.org"
V1_SLOT = "/htcondor/condor_var_lib_condor_execute_slot1_{}@exec3.example.org"


class CapturedReader(procfs.ProcReader):
    def __init__(self, root):
        super().__init__()
        self.root = root

    def pids(self):
        return [int(name) for name in os.listdir(self.root + "/proc") if name.isdigit()]

    def have_run(self, pids):
        return pids

    def started(self, birth):
        return birth / 100


class CapturedNode(unittest.TestCase):
    def load(self, name):
        with open(os.path.join(NODES, name + ".json")) as file:
            self.capture = json.load(file)
        self.root = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.root)
        for path, text in self.capture["files"].items():
            self.write(path, text.replace(f"Uid:\t{CONDOR}\t", "Uid:\t0\t"))  # this machine has no such account
        settings = self.capture["settings"]
        settings["STARTER_LOG"] = self.root + settings["STARTER_LOG"]
        self.patch(MasterInstallation, "load", lambda installation: setattr(installation, "settings", dict(settings)))
        self.patch(procfs, "link", self.capture["links"].get)
        for read in (procfs.read, procfs.read_whole):
            self.patch(procfs, read.__name__, lambda path, *limit, read=read: read(self.root + path, *limit))

    def patch(self, owner, name, value):
        patcher = mock.patch.object(owner, name, value)
        patcher.start()
        self.addCleanup(patcher.stop)

    def write(self, path, text):
        os.makedirs(os.path.dirname(self.root + path), exist_ok=True)
        with open(self.root + path, "w") as file:
            file.write(text)

    def add(self, pid, name, uid=ALICE, ppid=1, cwd="/", environment="PATH=/bin", cgroup="/user.slice", argv=None):
        fields = self.capture["files"]["/proc/931/stat"].split()
        fields[:2], fields[3], fields[5], fields[21] = [str(pid), f"({name})"], str(ppid), str(pid), str(pid * 100)
        self.write(f"/proc/{pid}/stat", " ".join(fields))
        self.write(f"/proc/{pid}/status", f"Uid:\t{uid}\t{uid}\n")
        self.write(f"/proc/{pid}/cmdline", argv or name)
        self.write(f"/proc/{pid}/environ", environment)
        self.write(f"/proc/{pid}/cgroup", f"0::{cgroup}\n")
        self.capture["links"][f"/proc/{pid}/cwd"] = cwd

    def remove(self, *pids):
        for pid in pids:
            shutil.rmtree(f"{self.root}/proc/{pid}")

    def scan(self):
        self.scanner = ProcessScanner(CapturedReader(self.root), Cgroups(self.root))
        self.scanner.installations()
        for site in self.scanner.masters.sites:
            site.reading_logs.wait(30)
            site.starter_logs.update(0)
        self.scanner._sort_out()
        self.members = self.scanner.members

    def whose(self, pid):
        member = self.members.get(pid)
        return member and (member.role, member.starter, member.slot, member.job)


class ChurnTest(CapturedNode):
    """What comes and goes inside a job is placed without a walk of the whole tree, and must end up the same."""

    def labels(self):
        names = ("stat", "role", "master", "starter", "slot", "job", "runtime", "progress", "argv")
        return {pid: [getattr(each, name) for name in names] for pid, each in self.scanner.members.items()}

    def change(self, chance, pid):
        stats = self.scanner._table.stats
        own = [pid for pid, each in self.scanner.members.items() if each.role in ("job", "orphan")]
        if chance.random() < 0.6 or len(own) < 4:
            parent = chance.choice(own * 3 + list(self.scanner.members))
            self.add(pid, chance.choice(["sleep", "sh", "sh", "appinit", "condor_starter"]), ppid=parent)
            return
        ending = chance.choice([each for each in own if each > 5000] or own)
        self.remove(ending)
        for child in (each for each in stats.values() if each.ppid == ending):
            self.add(child.pid, child.name, ppid=1)

    def test_seeded_births_and_deaths(self):
        self.load("cgroup-v2")
        self.scan()
        chance, shortcuts = random.Random(1), 0
        for pid in range(5001, 5200):
            self.scanner._table.young.clear()
            self.change(chance, pid)
            with mock.patch.object(self.scanner, "_sort_out", wraps=self.scanner._sort_out) as walk:
                before = self.labels()
                _, touched = self.scanner.scan_for_changes()
            shortcuts += not walk.called
            quickly = self.labels()
            self.assertLessEqual({pid for pid in quickly if quickly[pid] != before.get(pid)}, touched)
            self.scanner.sort_again()
            self.assertEqual(quickly, self.labels())
            self.scanner.scan_for_changes()
        self.assertGreater(shortcuts, 40)


class CgroupTest(CapturedNode):
    def setUp(self):
        self.load("cgroup-v2")

    def test_a_child_with_no_trace_of_its_job_is_found_by_its_cgroup(self):
        self.scan()
        self.assertEqual(self.members[931].stat.ppid, 1)
        self.assertEqual(self.whose(931), ("job", 921, "slot1_4", "3.0"))
        self.assertEqual(self.members[921].cgroup, SLOT1_4)

    def test_also_after_the_job_itself_has_been_reaped(self):
        self.remove(*(pid for pid in Cgroups(self.root).pids(SLOT1_4) if pid != 931 and self.exists(pid)))
        self.scan()
        self.assertEqual(self.whose(931), ("job", 921, "slot1_4", "3.0"))

    def exists(self, pid):
        return os.path.isdir(f"{self.root}/proc/{pid}")

    def test_what_is_left_in_the_cgroup_of_a_dead_starter_is_an_orphan(self):
        self.remove(921)
        self.scan()
        self.assertEqual(self.whose(931), ("orphan", 921, "slot1_4", "3.0"))

    def test_the_layout_of_version_25_with_a_scope_inside_a_slice(self):
        old = f"{self.root}/sys/fs/cgroup{SLOT1_4}"
        new = old.replace("/condor_var", "/_var") + ".slice"
        os.rename(old, new)
        os.mkdir(new + "/job.scope")
        os.rename(new + "/cgroup.procs", new + "/job.scope/cgroup.procs")
        self.scan()
        self.assertEqual(self.whose(931), ("job", 921, "slot1_4", "3.0"))
        self.assertEqual(self.scanner.cgroups.measure(self.members[921].cgroup)["limit"], 256 * MEGABYTE)

    def test_a_cgroup_that_a_user_named_like_a_slots_is_nobodys(self):
        path = "/user.slice/htcondor/" + os.path.basename(SLOT1_4)
        self.add(5000, "miner", BOB, cgroup=path)
        self.write(f"/sys/fs/cgroup{path}/cgroup.procs", "5000\n")
        self.scan()
        self.assertIsNone(self.whose(5000))

    def test_the_cgroup_counts_for_more_than_the_environment(self):
        self.write("/proc/931/environ", "_CONDOR_SCRATCH_DIR=/var/lib/condor/execute/dir_918\0")
        self.scan()
        self.assertEqual(self.whose(931), ("job", 921, "slot1_4", "3.0"))

    def enter_cgroup(self, *pids):
        with open(f"{self.root}/sys/fs/cgroup{SLOT1_4}/cgroup.procs", "a") as file:
            file.writelines(f"{pid}\n" for pid in pids)

    def test_a_glideins_master_that_went_into_the_background_is_still_in_its_job(self):
        self.add(5000, "condor_master", cgroup=SLOT1_4)
        self.add(5001, "condor_startd", ppid=5000, cgroup=SLOT1_4)
        self.add(5002, "condor_starter", ppid=5001, cgroup=SLOT1_4, argv="condor_starter\0-f\0-a\0slot1_4\0head")
        self.add(5003, "payload", ppid=5002, cgroup=SLOT1_4)
        self.write("/proc/5000/maps", "/usr/lib/libcondor_utils.so")
        self.enter_cgroup(5000, 5001, 5002, 5003)
        self.scan()
        self.assertEqual(self.whose(5000), ("master", 921, "slot1_4", "3.0"))
        self.assertEqual(self.whose(5003)[:2], ("job", 5002))
        self.assertEqual((self.members[921].cgroup, self.members[5002].cgroup), (SLOT1_4, None))

    def test_a_child_that_the_master_has_inherited_is_still_its_jobs(self):
        self.add(5000, "worker", ppid=334, cgroup=SLOT1_4)
        self.enter_cgroup(5000)
        self.scan()
        self.assertEqual(self.whose(5000), ("job", 921, "slot1_4", "3.0"))

    def test_shared_memory_is_no_cache(self):
        row = Cgroups(self.root).measure(SLOT1_4.replace("slot1_4", "slot1_3"))
        self.assertEqual((row["shared"], row["limit"], row["frozen"]), (200 * MEGABYTE, 256 * MEGABYTE, False))
        self.assertLess(row["cache"] + row["anonymous"], MEGABYTE)

    def test_throttling_freezing_and_kills(self):
        folder = "/sys/fs/cgroup" + SLOT1_4
        for name, old, new in [
            ("cpu.max", "max", "50000"),
            ("cpu.stat", "throttled_usec 0", "throttled_usec 12500000"),
            ("cgroup.events", "frozen 0", "frozen 1"),
            ("memory.events", "oom_kill 0", "oom_kill 2"),
            ("memory.max", "268435456", "max"),
        ]:
            self.write(f"{folder}/{name}", self.capture["files"][f"{folder}/{name}"].replace(old, new))
        row = Cgroups(self.root).measure(SLOT1_4)
        names = ("cpu_quota", "throttled_seconds", "frozen", "oom_kills", "limit")
        self.assertEqual([row[name] for name in names], [0.5, 12.5, True, 2, None])

    def test_what_is_gone_or_not_counted_is_not_zero(self):
        os.remove(f"{self.root}/sys/fs/cgroup{SLOT1_4}/memory.current")
        os.remove(f"{self.root}/sys/fs/cgroup{SLOT1_4}/io.pressure")
        row = Cgroups(self.root).measure(SLOT1_4)
        self.assertEqual((row["memory"], row["pressure"]), (None, None))
        self.assertIsNone(Cgroups(self.root).measure("/no/such"))
        self.assertIsNone(Cgroups(self.root + "/nowhere").measure(SLOT1_4))

    def test_the_nodes_pressure(self):
        self.write("/proc/pressure/io", "some avg10=37.81 avg60=2.00 avg300=0.25 total=1676278\n")
        self.assertEqual(read_pressure(self.root + "/proc/pressure/{}")["io"], 38)


class CgroupV1Test(CapturedNode):
    def setUp(self):
        self.load("cgroup-v1")
        self.scan()

    def measure(self, starter):
        return self.scanner.cgroups.measure(self.members[starter].cgroup)

    def test_an_escaped_child_and_a_container_are_found(self):
        self.assertEqual(self.whose(1476)[:3], ("job", 1414, "slot1_6"))
        self.assertEqual(self.members[1414].cgroup, V1_SLOT.format(6))
        self.assertEqual(self.whose(904)[:3], ("job", 623, "slot1_3"))
        self.assertEqual(self.measure(623)["limit"], 128 * MEGABYTE)

    def test_a_child_that_never_reached_its_jobs_cgroup_is_listed_as_a_stray(self):
        self.assertEqual(self.whose(520), ("stray", None, None, None))

    def test_memory_by_kind(self):
        shared, writer, holder = (self.measure(starter) for starter in (510, 1399, 1414))
        self.assertEqual((shared["version"], shared["shared"], shared["frozen"]), (1, 200 * MEGABYTE, True))
        self.assertGreater(writer["memory"], 0.95 * writer["limit"])
        self.assertLess(writer["memory"] - writer["cache"], 2 * MEGABYTE)
        self.assertGreater(holder["anonymous"], 116 * MEGABYTE)
        self.assertFalse(holder["frozen"])


class ContainerTest(CapturedNode):
    def test_a_containers_processes_are_its_starters(self):
        self.load("cgroup-v2")
        self.scan()
        for pid in (811, 893):
            self.assertEqual(self.whose(pid), ("job", 647, "slot1_1", "1.0"))
        self.assertEqual([self.members[pid].runtime for pid in (693, 811, 893)], ["docker", "docker", None])
        self.assertEqual(self.members[693].role, "helper")
        self.assertRegex(self.members[647].cgroup, r"/docker-550b\w+\.scope$")

    def test_also_for_a_user_who_may_read_neither_environment_nor_folder(self):
        self.load("cgroup-v2")
        self.capture["links"].clear()
        self.patch(CapturedReader, "environment", lambda reader, pid: {})
        self.scan()
        self.assertEqual(self.whose(900), ("job", 652, "slot1_2", "1.1"))

    def test_a_container_that_is_no_job_is_left_out(self):
        self.load("cgroup-v2")
        self.add(5000, "postgres", ppid=753)
        self.scan()
        self.assertIsNone(self.whose(5000))

    def test_nor_is_one_a_job_that_has_mounted_a_plain_jobs_sandbox(self):
        self.load("cgroup-v2")
        self.add(5000, "bash", ppid=753)
        self.write("/proc/5000/mounts", "/dev/vda /var/lib/condor/execute/dir_918 ext4 rw 0 0\n")
        self.scan()
        self.assertEqual(self.whose(5000)[:2], ("stray", None))

    def test_the_end_of_a_container_and_the_death_of_a_starter(self):
        self.load("docker-trouble")
        self.scan()
        client = self.members[693]
        self.assertEqual((client.stat.state, client.role, client.runtime), ("Z", "helper", "docker"))
        self.assertEqual(self.whose(813), ("orphan", 652, "slot1_2", "1.1"))

    def test_a_job_cannot_pass_for_dockers_client(self):
        self.load("cgroup-v2")
        self.add(5000, "docker", ppid=918, argv="docker\0start\0-a\0HTCJob2_0_slot1_3_PID918")
        self.scan()
        self.assertIsNone(self.members[5000].runtime)


class MarksTest(CapturedNode):
    """A process's folder and environment are its own to choose."""

    SANDBOX = "/var/lib/condor/execute/dir_{}"

    def setUp(self):
        self.load("cgroup-v2")

    def role(self, starter, uid=ALICE, by="environment"):
        sandbox = self.SANDBOX.format(starter)
        marks = {"cwd": sandbox} if by == "folder" else {"environment": "_CONDOR_SCRATCH_DIR=" + sandbox}
        self.add(5000, "worker", uid, **marks)
        self.scan()
        return self.whose(5000) and self.whose(5000)[:2]

    def test_another_users_claim_is_not_believed(self):
        self.assertEqual(self.role(918, BOB), ("stray", None))

    def test_the_owners_environment_is(self):
        self.assertEqual(self.role(918), ("job", 918))
        self.assertEqual(self.role(77), ("orphan", 77))

    def test_a_folder_alone_is_not_enough_beside_a_cgroup_or_after_the_starter(self):
        self.assertEqual(self.role(918, by="folder"), ("stray", None))
        self.assertEqual(self.role(77, by="folder"), ("stray", None))

    def test_but_it_is_for_the_owner_of_a_running_job_without_a_cgroup(self):
        self.capture["settings"]["BASE_CGROUP"] = ""
        self.assertEqual(self.role(918, by="folder"), ("job", 918))

    def test_roots_shell_in_a_sandbox_is_no_job(self):
        self.assertIsNone(self.role(918, 0, by="folder"))


class OldKernelTest(CapturedNode):
    def test_a_mapped_file_is_not_counted_where_the_kernel_does_not_split_the_share(self):
        self.load("cgroup-v2")
        self.write("/proc/926/smaps_rollup", "Pss:  500000 kB\n")
        self.write("/proc/926/status", "RssAnon:\t 2048 kB\nRssFile:\t 498000 kB\nRssShmem:\t 0 kB\n")
        self.assertEqual(CapturedReader(self.root).own_memory(926), 2 * MEGABYTE)
