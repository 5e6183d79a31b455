import contextlib
import json
import os
import shutil
import stat
import subprocess
import tempfile
import threading
import time
import unittest
from unittest import mock

from condortop.probe.base.owner import UserAccount
from condortop.probe.base.refusal import Refusal
from condortop.probe.rescue import save as rescue
from condortop.probe.rescue import syncing
from condortop.probe.rescue import walking as rescue_walk
from condortop.probe.rescue.as_owner import reading_as
from condortop.probe.rescue.streams import unsent_output

OWNER = UserAccount("nobody", 65534, 65534)
FACTS = {"job": "1.0", "slot": "slot1_1", "owner": "alice"}
NO_STREAMS = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
SECRET = b"root:secret"
as_root = unittest.skipUnless(os.geteuid() == 0, "acting as another user needs root")


def write(path, data=b"", mode=0o644):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
    os.chmod(path, mode)


def contents(top):
    """Follows links, as a careless reader of the rescue would."""
    found = {}
    for folder, _, names in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                found[os.path.relpath(path, top)] = file.read()
    return found


class RescueCase(unittest.TestCase):
    def setUp(self):
        self.root = os.path.realpath(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root)
        self.sandbox, self.rescue_dir, self.outside = (os.path.join(self.root, n) for n in ("dir_1", "saved", "etc"))
        write(self.inside("result.txt"), b"42\n")
        write(self.outside + "/shadow", SECRET, 0o640)
        self.top = os.open(self.sandbox, os.O_RDONLY)
        self.addCleanup(os.close, self.top)

    def inside(self, name):
        return os.path.join(self.sandbox, name)

    def save(self, advance=lambda count: None, as_owner=contextlib.ExitStack, facts=FACTS):
        return rescue.save(rescue.RescueSource(self.top, as_owner, facts), self.rescue_dir, advance)


class CopyTest(RescueCase):
    def test_bytes_modes_and_times_are_kept_in_a_private_folder(self):
        data = os.urandom(3 << 20)
        write(self.inside("a/b/\udcff -x\n"), data, 0o6750)
        os.utime(self.inside("a/b/\udcff -x\n"), ns=(1, 1234567890123456789))
        os.utime(self.inside("a"), (5, 5))
        saved = self.save()
        self.assertEqual(contents(saved["path"]), {"result.txt": b"42\n", "a/b/\udcff -x\n": data})
        status = os.stat(saved["path"] + "/a/b/\udcff -x\n")
        self.assertEqual((stat.S_IMODE(status.st_mode), status.st_mtime_ns), (0o750, 1234567890123456789))
        self.assertEqual(os.stat(saved["path"] + "/a").st_mtime, 5)
        self.assertEqual(stat.S_IMODE(os.stat(os.path.dirname(saved["path"])).st_mode), 0o700)
        with open(os.path.dirname(saved["path"]) + "/manifest.json") as file:
            manifest = json.load(file)
        self.assertEqual((manifest["version"], manifest["job"], manifest["files"]), (2, "1.0", 2))

    def test_every_file_and_folder_is_synced(self):
        write(self.inside("a/b"))
        synced = set()
        with mock.patch("os.fsync", lambda fd: synced.add(os.fstat(fd).st_ino)):
            self.save()
        made = [os.path.join(top, name) for top, _, files in os.walk(self.rescue_dir) for name in ["", *files]]
        self.assertEqual({os.stat(path).st_ino for path in made}, synced)

    def test_many_files_are_synced_together_before_the_rescue_gets_its_name(self):
        for number in range(200):
            write(self.inside(f"many/{number}"), b"x")
        seen = []

        def syncfs(fd):
            seen.append((len(contents(self.rescue_dir)), os.listdir(self.rescue_dir)[0].endswith(rescue.PARTIAL)))

        with mock.patch.multiple(syncing, _syncfs=syncfs, _syncfs_is_enough=lambda fd: True):
            self.assertEqual(self.save()["files"], 201)
        self.assertEqual(seen, [(201, True)])

    def test_many_files_are_each_synced_where_syncfs_hides_failures(self):
        for number in range(100):
            write(self.inside(f"many/{number}"), b"x")
        old = os.uname_result(("Linux", "node", "4.18.0-553.el8", "", "x86_64"))
        with mock.patch("os.uname", return_value=old), mock.patch("os.fsync") as fsync:
            self.save()
        self.assertGreater(fsync.call_count, 101)

    def test_only_links_that_lead_downwards_are_kept(self):
        targets = {"abs": self.outside + "/shadow", "up": "../etc/shadow", "dir": self.outside, "ok": "result.txt"}
        for name, target in targets.items():
            os.symlink(target, self.inside(name))
        saved = self.save()
        self.assertEqual(sorted(os.listdir(saved["path"])), ["ok", "result.txt"])
        self.assertEqual(os.readlink(saved["path"] + "/ok"), "result.txt")
        self.assertIn(("up", "a link to ../etc/shadow"), saved["left_out"])

    def test_a_fifo_is_not_opened_even_as_the_job_ad(self):
        os.mkfifo(self.inside(".job.ad"))
        writer = threading.Thread(target=lambda: os.close(os.open(self.inside(".job.ad"), os.O_WRONLY)), daemon=True)
        writer.start()
        self.assertEqual(self.save()["left_out"], [(".job.ad", "a FIFO, socket or device")])
        self.assertTrue(writer.is_alive())
        reader = os.open(self.inside(".job.ad"), os.O_RDONLY | os.O_NONBLOCK)
        writer.join()
        os.close(reader)

    def test_credentials_stay_behind(self):
        write(self.inside(".job.ad"), b'x509UserProxy = "/home/alice/grid.pem"\nSendCredential = true\n')
        write(self.inside("execute/dir_9/.job.ad"), b'ScitokensFile = "/tmp/bt_u1001"\n')
        for name in (".condor_creds/a.use", ".chirp.config", "grid.pem", "alice.cc", "execute/dir_9/bt_u1001"):
            write(self.inside(name), SECRET)
        write(self.inside("main.cc"))
        write(self.inside("certs/grid.pem"))
        saved = self.save()
        kept = [".job.ad", "certs/grid.pem", "execute/dir_9/.job.ad", "main.cc", "result.txt"]
        self.assertEqual((sorted(contents(saved["path"])), saved["suspected"]), (kept, []))

    def test_a_file_that_only_looks_like_a_credential_is_kept_and_named(self):
        write(self.inside(".job.ad"), b'Owner = "alice"\nSendCredential = false\n')
        names = ["alice.cc", "bt_u1_results.csv", "tmp/krb5cc_1000", "x509up_u1000"]
        for name in names:
            write(self.inside(name), b"kept")
        saved = self.save()
        self.assertEqual([contents(saved["path"])[name] for name in names], [b"kept"] * 4)
        self.assertEqual((saved["suspected"], saved["left_out"]), (names, []))

    def test_holes_and_hard_links_take_no_room(self):
        with open(self.inside("sparse"), "wb") as file:
            file.seek(1 << 36)
            file.write(b"end")
        write(self.inside("one"), b"x" * 100000)
        for number in range(50):
            os.link(self.inside("one"), self.inside(f"link{number}"))
        copied = []
        saved = self.save(copied.append)
        measured = rescue.measure(self.top, contextlib.ExitStack, "alice", time.monotonic() + 60)
        self.assertLess(max(sum(copied), measured["size"]), 200000)
        self.assertEqual((saved["files"], measured["files"]), (53, 53))
        with open(saved["path"] + "/sparse", "rb") as file:
            file.seek((1 << 36) - 1)
            self.assertEqual(file.read(), b"\0end")

    def test_a_name_from_the_job_cannot_leave_the_rescue_dir(self):
        saved = self.save(facts={"job": "../../x", "slot": "/etc"})
        self.assertEqual(os.path.dirname(os.path.dirname(saved["path"])), self.rescue_dir)


class ChangingSandboxTest(RescueCase):
    def once(self, change):
        pending = [change]
        return lambda count: count and pending and pending.pop()()

    def test_a_folder_swapped_for_a_link_after_the_listing(self):
        write(self.inside("z/shadow"), b"mine")

        def swap():
            os.rename(self.inside("z"), self.inside("moved"))
            os.symlink(self.outside, self.inside("z"))

        self.assertEqual(contents(self.save(self.once(swap))["path"]), {"result.txt": b"42\n", "moved/shadow": b"mine"})

    def test_a_file_rewritten_during_the_copy_is_copied_again(self):
        saved = self.save(self.once(lambda: write(self.inside("result.txt"), b"the final answer")))
        self.assertEqual((contents(saved["path"]), saved["changing"]), ({"result.txt": b"the final answer"}, []))

    def test_a_file_that_grows_for_ever_ends_and_is_named(self):
        def grow(count):
            with open(self.inside("result.txt"), "ab") as file:
                file.write(b"x" * 100)

        self.assertEqual(self.save(grow)["changing"], ["result.txt"])

    def test_a_job_that_swaps_names_as_fast_as_it_can(self):
        done = threading.Event()

        def swap():
            while not done.is_set():
                for make in (os.mkfifo, write, lambda path: os.symlink(self.outside + "/shadow", path)):
                    make(self.root + "/next")
                    os.rename(self.root + "/next", self.inside("victim"))

        thread = threading.Thread(target=swap)
        thread.start()
        try:
            for _ in range(30):
                self.assertNotIn(SECRET, contents(self.save()["path"]).values())
        finally:
            done.set()
            thread.join()


class LeftoverTest(RescueCase):
    def test_the_partial_copy_of_a_probe_that_died_is_cleared_away_and_one_under_way_is_not(self):
        write(self.rescue_dir + "/job-9.0-old.partial/files/half", b"x")
        others = []
        self.save(lambda count: others or (others.append(None), others.append(self.save())))
        self.assertEqual([name.endswith(".partial") for name in os.listdir(self.rescue_dir)], [False, False])


class StreamsTest(unittest.TestCase):
    def starter_with(self, *tails):
        """Like a starter it holds a pipe of its own, and the reading ends of the job's."""
        pipes = [os.pipe() for _ in tails]
        for at, tail in enumerate(tails):
            os.write(pipes[at][1], tail)
        own = os.pipe()
        os.write(own[1], b"its own")
        starter = subprocess.Popen(["sleep", "600"], pass_fds=[*own, *(reader for reader, _ in pipes)], **NO_STREAMS)
        self.addCleanup(starter.wait)
        self.addCleanup(starter.kill)
        for fd in [*own, *(fd for pipe in pipes for fd in pipe)]:
            os.close(fd)
        return starter.pid

    def test_both_streams_are_read_and_left_in_their_pipes(self):
        starter = self.starter_with(b"out" * 20000, b"err")
        for _ in range(2):
            self.assertEqual(
                unsent_output(starter, ["stdout", "stderr"]), ({"stdout": b"out" * 20000, "stderr": b"err"}, "")
            )

    def test_one_pipe_for_two_streams_is_kept_and_given_to_neither(self):
        tails, trouble = unsent_output(self.starter_with(b"which"), ["stdout", "stderr"])
        self.assertEqual((tails, bool(trouble)), ({"pipe-1": b"which"}, True))


class FailureTest(RescueCase):
    def assert_fails_and_leaves_nothing(self, words, advance=lambda count: None):
        with self.assertRaisesRegex(Refusal, words):
            self.save(advance)
        self.assertEqual(os.listdir(self.rescue_dir), [])

    def test_cancelling(self):
        write(self.inside("a/locked/file"), b"x")
        os.chmod(self.inside("a/locked"), 0o500)
        self.addCleanup(os.chmod, self.inside("a/locked"), 0o700)

        def cancel_at_the_last_file(count):
            if count == 3:
                raise Refusal("cancelled")

        self.assert_fails_and_leaves_nothing("cancelled", cancel_at_the_last_file)

    def test_the_disk_is_not_filled_to_its_last_byte(self):
        nearly_full = os.statvfs_result((4096, 4096, 1000000, 100, 100, 9, 9, 9, 0, 255))
        with mock.patch("os.fstatvfs", return_value=nearly_full):
            self.assert_fails_and_leaves_nothing("disk is full")

    def test_folders_nested_without_end(self):
        os.makedirs(self.inside("d/" * (rescue_walk.MAX_DEPTH + 1)))
        self.assert_fails_and_leaves_nothing("nested")

    def test_a_rescue_dir_inside_execute_by_any_path(self):
        os.symlink(self.sandbox, self.root + "/alias")
        for path in (self.sandbox, self.root + "/alias/x", self.outside + "/../dir_1/x"):
            with self.assertRaisesRegex(Refusal, "HTCondor empties"):
                rescue.rescue_dir_path(path, [self.sandbox])
        self.assertEqual(rescue.rescue_dir_path(self.sandbox + "0", [self.sandbox]), self.sandbox + "0")


@as_root
class OwnerTest(RescueCase):
    def test_it_reads_with_the_owners_rights_and_keeps_the_owner(self):
        for path in (self.sandbox, self.inside("result.txt")):
            os.chown(path, OWNER.uid, OWNER.gid)
            os.chmod(path, 0o700)
        os.link(self.outside + "/shadow", self.inside("hard"))  # root's group may read it
        saved = self.save(as_owner=reading_as(OWNER))
        self.assertEqual(contents(saved["path"]), {"result.txt": b"42\n"})
        self.assertEqual(saved["left_out"], [("hard", "its owner may not read it")])
        self.assertEqual(os.stat(saved["path"] + "/result.txt").st_uid, OWNER.uid)

    def test_other_threads_keep_their_rights_and_roots_groups_are_dropped(self):
        self.addCleanup(os.setgroups, os.getgroups())
        os.setgroups([0])
        os.chmod(self.root, 0o755)
        inside, leave, seen = threading.Event(), threading.Event(), []

        def as_owner():
            with reading_as(OWNER)():
                try:
                    seen.append(contents(self.outside))
                except PermissionError:
                    seen.append("denied")
                inside.set()
                leave.wait()

        thread = threading.Thread(target=as_owner)
        thread.start()
        inside.wait(30)
        seen.append(contents(self.outside))
        leave.set()
        thread.join()
        self.assertEqual(seen, ["denied", {"shadow": SECRET}])
