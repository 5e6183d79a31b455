import contextlib
import errno
import json
import os
import shutil
import tempfile
import time
import unittest
from types import SimpleNamespace
from unittest import mock

from condortop.probe.base.owner import UserAccount, current_account, run_as
from condortop.probe.base.refusal import Refusal
from condortop.probe.rescue import (
    destination,
    finding_job,
    links,
    listing,
    outputs,
    receiving,
    save,
    sending,
    stored,
    syncing,
)
from condortop.probe.rescue.exit_policy import ExitVerdict
from condortop.probe.rescue.job_ad import JobAd
from condortop.probe.steps import rescues
from condortop.probe.steps.target import TargetChanged

SAMPLES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "samples")
NOBODY = UserAccount("nobody", 65534, 65534)
HELD = {"JobStatus": 5}


def write(path, data=b""):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def item(path):
    return listing.Item(path.rstrip("/"), path.endswith("/"), 1, 1, 0o644, 0, "", path)


def outputs_of(names, ended=(), **ad):
    items = listing.RescueListing([item(name) for name in names.split()], [], [])
    return outputs.find_outputs(JobAd({"Iwd": "/job", **ad}), items, (), outputs.Ended(*ended))


def placed(names, **ad):
    return {each.item.path: each.path for each in outputs_of(names, **ad).files}


class NamesTest(unittest.TestCase):
    def test_by_default_new_files_at_the_top_and_the_streams(self):
        names = ".job.ad .machine.ad _condor_stdout _condor_stderr run.sh result sub/ sub/inner"
        self.assertEqual(
            placed(names, Cmd="/job/run.sh", Out="logs/o", Err="/dev/null"),
            {"_condor_stdout": "/job/logs/o", "result": "/job/result"},
        )

    def test_listed_files_and_folders(self):
        names = "a/ a/b/ a/b/f a/g d/ d/h other"
        self.assertEqual(
            placed(names, TransferOutput="a/b, ./a/g,d/"), {"a/b/f": "/job/b/f", "a/g": "/job/g", "d/h": "/job/h"}
        )
        self.assertEqual(
            placed(names, TransferOutput="a/b,d/", PreserveRelativePaths=True),
            {"a/b/f": "/job/a/b/f", "d/h": "/job/d/h"},
        )
        self.assertEqual(placed(names, TransferOutput=""), {})

    def test_what_the_starter_adds_to_the_output(self):
        job = {"ClusterId": 7, "ProcId": 0, "TransferOutput": ""}
        names = "7_0_manifest/ 7_0_manifest/in m/ m/in core"
        self.assertEqual(list(placed(names, ManifestDesired=True, **job)), ["7_0_manifest/in"])
        self.assertEqual(placed(names, ManifestDir="m", **job), {"m/in": "/job/m/in"})
        self.assertEqual(placed(names, ended=(None, 11), **job), {"core": "/job/core.7.0"})

    def test_a_job_on_a_shared_file_system_has_nothing_to_deliver(self):
        def count(transfer, seen_writing_in):
            return len(outputs_of("scratch", (0, None, seen_writing_in), ShouldTransferFiles=transfer).files)

        cases = [("NO", None), ("IF_NEEDED", "/job"), ("IF_NEEDED", None), ("IF_NEEDED", "/tmp"), ("YES", "/job")]
        self.assertEqual([count(*case) for case in cases], [0, 0, 1, 1, 1])

    def test_remaps_chain_and_move_folders(self):
        remaps = r"a = b; b = /data/c ; d = e/f; x\;y = z; gone = /dev/null"
        self.assertEqual(
            placed("a d/ d/g x;y gone", TransferOutput="a,d,x;y,gone", TransferOutputRemaps=remaps),
            {"a": "/data/c", "d/g": "/job/e/f/g", "x;y": "/job/z"},
        )
        with self.assertRaisesRegex(Refusal, "circle"):
            placed("a", TransferOutputRemaps="a=b;b=a")

    def test_what_was_bound_for_a_url_lands_in_the_jobs_folder(self):
        self.assertEqual(placed("a", TransferOutputRemaps="a = s3://bucket/x?k=v"), {"a": "/job/a"})
        self.assertEqual(
            placed("a _condor_stdout", OutputDestination="osdf:///x", Out="o"),
            {"a": "/job/a", "_condor_stdout": "/job/o"},
        )

    def test_a_listing_cannot_lead_out_of_the_folder(self):
        for name in ("../x", "/etc/x", "a/../../x", "a\0"):
            with self.assertRaisesRegex(Refusal, "no sandbox can hold"):
                listing.unpack(listing.pack(listing.RescueListing([item(name)], [], [])))
        with self.assertRaisesRegex(Refusal, "damaged"):
            listing.unpack("00ff")


class Case(unittest.TestCase):
    def setUp(self):
        self.root = os.path.realpath(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root)
        self.folder = self.root + "/job"
        os.mkdir(self.folder)

    def rescue(self, **more):
        top = os.open(self.root + "/sandbox", os.O_RDONLY)
        self.addCleanup(os.close, top)
        facts = {"job": "1.0", "sandbox": self.root + "/sandbox", "job_state": "ended", "exit_code": 0}
        source = save.RescueSource(top, contextlib.ExitStack, dict(facts, account=NOBODY.name), **more)
        return os.path.dirname(save.save(source, self.root + "/saved", lambda count: None)["path"])

    def delivery(self, path, ad=(), owner=None, follow=()):
        """As the submit host works it out. With `JobStatus` 5, the job is held for the rescue."""
        self.listing = listing.with_links_followed(path, listing.list_rescue(path), list(follow))
        parcel = {"job": stored.describe(path), "host": "exec1", "path": path, "listing": listing.pack(self.listing)}
        ad = {"JobStatus": None, "JobUniverse": 5, "HoldReason": path, **dict(ad), "Iwd": self.folder}
        stand_ins = {
            "find_job": lambda *_: (None, ad),
            "owner_of": lambda _: owner or current_account(),
            "judge_exit": lambda *_: ExitVerdict("completed"),
        }
        with mock.patch.multiple(destination, **stand_ins):
            return destination.Delivery(SimpleNamespace(settings={"SPOOL": self.root + "/spool"}), parcel)

    def deliver(self, path, ad=(), on_the_way=lambda pieces: pieces, owner=None, follow=()):
        delivery = self.delivery(path, ad, owner, follow)
        wanted, finished, offset, arrivals = [each.number for each in delivery.lacking], 0, 0, []
        while finished < len(wanted):
            batch = sending.read_batch(path, self.listing.items, wanted[finished:], finished, offset)
            pieces = on_the_way(batch["pieces"])
            arrivals += run_as(owner, lambda pieces=pieces: delivery.receiver.write(delivery.lacking, pieces))
            finished, offset = finished + batch["finished"], batch["offset"]
        return {os.path.relpath(path, self.folder): how for _, how, path in arrivals}

    def in_sandbox(self, **contents):
        for name, content in contents.items():
            write(f"{self.root}/sandbox/{name}", content)


class CarryingTest(Case):
    def test_large_sparse_empty_and_oddly_named_files_arrive_whole(self):
        data = {"big": os.urandom(5 << 20), "empty": b"", "\udcff -x\n": b"odd", "zeros": bytes(1 << 21)}
        for name, content in data.items():
            write(f"{self.root}/sandbox/{name}", content)
        with open(self.root + "/sandbox/holes", "wb") as file:
            file.seek(1 << 34)
            file.write(b"middle")
            file.truncate(1 << 35)
        self.deliver(self.rescue())
        self.assertEqual(sorted(os.listdir(self.folder)), sorted([*data, "holes"]))
        self.assertEqual({name: read(f"{self.folder}/{name}") for name in data}, data)
        with open(self.folder + "/holes", "rb") as file:
            file.seek((1 << 34) - 1)
            self.assertEqual(file.read(8), b"\0middle\0")
            status = os.fstat(file.fileno())
        self.assertEqual((status.st_size, status.st_blocks < 100), (1 << 35, True))

    def test_nothing_is_overwritten_and_a_second_delivery_adds_nothing(self):
        for name in ("same", "other", "empty", "link", "_condor_stdout"):
            write(f"{self.root}/sandbox/{name}", b"new")
        for name, content in {"same": b"new", "other": b"old", "empty": b"", "out": b""}.items():
            write(f"{self.folder}/{name}", content)
        os.symlink(self.root + "/elsewhere", self.folder + "/link")
        path = self.rescue()
        first = self.deliver(path, {"Out": "out"})
        renamed = {f"{name}.rescued-1.0": "beside" for name in ("other", "empty", "link")}
        self.assertEqual(first, {"out": "written", **renamed})
        self.assertEqual((read(self.folder + "/other"), os.path.exists(self.root + "/elsewhere")), (b"old", False))
        self.assertEqual(self.deliver(path, {"Out": "out"}), {})

    def test_the_steps_stop_if_the_folder_has_changed_since_their_plan(self):
        self.in_sandbox(result=b"42")
        path = self.rescue()
        self.deliver(path)
        order = {"job": "1.0", "parcel": None, "stream": "s", "fingerprint": self.delivery(path).fingerprint}
        work = mock.Mock(context=mock.Mock(shared={}))
        with mock.patch.object(rescues, "Delivery", lambda *_: self.delivery(path)):
            self.assertEqual(rescues.prove_copies(work, order)[0], "done")
            os.unlink(self.folder + "/result")
            with self.assertRaisesRegex(TargetChanged, "result no longer has a copy"):
                rescues.prove_copies(work, order)
            with self.assertRaisesRegex(TargetChanged, "has changed"):
                rescues.deliver(work, order)

    def test_a_damaged_or_missing_piece_is_caught(self):
        write(self.root + "/sandbox/big", os.urandom(3 << 20))
        path = self.rescue()
        for spoil in (lambda pieces: pieces[-1:], lambda pieces: [dict(each, data="00") for each in pieces]):
            with self.assertRaisesRegex(Refusal, "checksum differs"):
                self.deliver(path, on_the_way=spoil)
            self.assertNotIn("big", os.listdir(self.folder))

    @unittest.skipUnless(os.geteuid() == 0, "acting as another user needs root")
    def test_files_are_written_with_the_owners_rights_alone(self):
        write(self.root + "/sandbox/result", b"42")
        os.chmod(self.root + "/sandbox/result", 0o4777)
        os.chmod(self.root, 0o755)
        os.chown(self.folder, NOBODY.uid, NOBODY.gid)
        path = self.rescue()
        self.deliver(path, {"TransferOutputRemaps": "result = ../roots"}, owner=NOBODY)
        self.assertFalse(os.path.exists(self.root + "/roots"))
        self.deliver(path, owner=NOBODY)
        status = os.stat(self.folder + "/result")
        self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o7777), (NOBODY.uid, NOBODY.gid, 0o775))


class DurabilityTest(Case):
    def steps_of_delivering(self, count, bulk, fails=False):
        """The order of syncs and renames. With `bulk`, the file system is one on which syncfs() is enough."""
        self.in_sandbox(**{f"file{number}": b"x" for number in range(count)})
        path, steps, rename = self.rescue(), [], receiving._take_own_name

        def sync(what):
            steps.append(what)
            if fails:
                raise OSError(errno.EIO, os.strerror(errno.EIO))

        with contextlib.ExitStack() as patched:
            for module, name, stand_in in (
                (syncing, "_syncfs_is_enough", lambda fd: bulk),
                (syncing, "_syncfs", lambda fd: sync("all")),
                (os, "fsync", lambda fd: sync("folder" if os.path.isdir(fd) else "file")),
                (receiving, "_take_own_name", lambda *args: steps.append("rename") or rename(*args)),
            ):
                patched.enter_context(mock.patch.object(module, name, stand_in))
            self.deliver(path)
        return steps

    def test_many_files_are_synced_at_once_before_any_gets_its_name(self):
        self.assertEqual(self.steps_of_delivering(40, bulk=True), ["all"] + ["rename"] * 40 + ["folder"])

    def test_a_few_are_synced_one_by_one(self):
        self.assertEqual(self.steps_of_delivering(3, bulk=True), ["file"] * 3 + ["rename"] * 3 + ["folder"])

    def test_so_are_many_on_a_network_file_system(self):
        self.assertEqual(self.steps_of_delivering(40, bulk=False), ["file"] * 40 + ["rename"] * 40 + ["folder"])

    def test_a_file_that_an_earlier_batch_began_is_synced_by_itself(self):
        self.in_sandbox(big=os.urandom(3 << 20))
        self.assertEqual(self.steps_of_delivering(40, bulk=True)[:3], ["file", "all", "rename"])

    def test_no_file_gets_its_name_if_the_sync_fails(self):
        with self.assertRaisesRegex(Refusal, "could not be written: Input/output error"):
            self.steps_of_delivering(40, bulk=True, fails=True)
        self.assertEqual([name for name in os.listdir(self.folder) if not name.endswith(".partial")], [])

    def test_nothing_is_overwritten_where_a_rename_cannot_refuse_to(self):
        self.in_sandbox(free=b"new", taken=b"new")
        write(self.folder + "/taken", b"old")
        with mock.patch.object(receiving, "_libc", object):
            self.assertEqual(self.deliver(self.rescue()), {"free": "written", "taken.rescued-1.0": "beside"})
        self.assertEqual(read(self.folder + "/taken"), b"old")


class ResumingTest(Case):
    def test_it_asks_only_for_what_is_lacking_and_clears_away_what_it_had_begun(self):
        self.in_sandbox(a=os.urandom(1 << 20), b=os.urandom(4 << 20))
        path, batches = self.rescue(), []

        def cut_short(pieces):
            batches.append(pieces)
            if len(batches) > 1:
                raise KeyboardInterrupt
            return pieces

        with self.assertRaises(KeyboardInterrupt):
            self.deliver(path, on_the_way=cut_short)
        write(self.folder + "/.condortop-0123456789ab-0.partial")  # another delivery's, under way
        again = self.delivery(path)
        self.assertEqual((again.size, len(os.listdir(self.folder))), (4 << 20, 3))
        again.receiver.clear_leftovers(again.files)
        self.assertEqual(sorted(os.listdir(self.folder)), [".condortop-0123456789ab-0.partial", "a"])

    def test_a_streams_end_is_appended_once_also_if_it_repeats_itself(self):
        self.in_sandbox(result=b"")
        write(self.folder + "/out", b"tick\n")
        os.utime(self.folder + "/out", (time.time() - 60,) * 2)
        path = self.rescue(tails={"stdout": b"tick\n"})
        for _ in range(2):
            self.deliver(path, dict(HELD, Out="out"))
        self.assertEqual(read(self.folder + "/out"), b"tick\ntick\n")

    def test_it_is_not_appended_to_the_output_of_a_later_run(self):
        self.in_sandbox(result=b"")
        write(self.folder + "/out", b"later\n")
        self.deliver(self.rescue(tails={"stdout": b"end\n"}), {"JobStatus": 2, "Out": "out"})
        self.assertEqual([read(f"{self.folder}/{name}") for name in ("out", "out.rescued-1.0")], [b"later\n", b"end\n"])


class EndingTest(Case):
    def test_a_job_that_is_completed_gets_its_names_and_the_older_files_are_kept(self):
        self.in_sandbox(result=b"new")
        write(self.folder + "/result", b"old")
        self.deliver(self.rescue(), HELD)
        self.assertEqual(
            [read(f"{self.folder}/{name}") for name in ("result", "result.replaced-1.0")], [b"new", b"old"]
        )

    def test_a_job_is_not_completed_unless_all_is_as_htcondor_would_have_left_it(self):
        self.in_sandbox(result=b"new")
        path = self.rescue()
        self.assertEqual(self.delivery(path, HELD).verdict, ExitVerdict("completed"))
        os.mkdir(self.folder + "/folder")
        for ad in (
            {"TransferOutput": "result, absent"},
            {"TransferOutputRemaps": "result = s3://bucket/x"},
            {"TransferOutputRemaps": "result = folder"},
            {"Out": "out.$$(Machine)"},
            {"PostCmd": "post.sh"},
            {"JobUniverse": 12},
            {"HoldReason": "by someone else"},
            {"JobStatus": 1},
        ):
            self.assertIsNone(self.delivery(path, dict(HELD, **ad)).verdict, ad)
        manifest = json.loads(read(path + "/manifest.json").decode())
        for change in (
            {"exit_code": None},
            {"job_state": "unknown"},
            {"changing": ["result"]},
            {"stream_trouble": "x"},
            {"left_out": [["locked", "its owner may not read it"]]},
        ):
            write(path + "/manifest.json", json.dumps(dict(manifest, **change)).encode())
            self.assertIsNone(self.delivery(path, HELD).verdict, change)


class CopiesTest(Case):
    def test_only_what_is_delivered_or_an_input_or_htcondors_has_a_copy(self):
        self.in_sandbox(**{"result": b"r", "in": b"i", "sub/scratch": b"s", ".job.ad": b"ad", "_condor_stdout": b"o"})
        write(self.folder + "/far/in", b"i")
        path, ad = self.rescue(), {"TransferInput": "far/in", "TransferOutput": "result", "Out": "/dev/null"}
        self.assertEqual(self.delivery(path, ad).without_copy(), ["_condor_stdout", "result", "sub/scratch"])
        self.deliver(path, ad)
        self.assertEqual(self.delivery(path, ad).without_copy(), ["_condor_stdout", "sub/scratch"])
        write(self.folder + "/result", b"x")
        os.unlink(self.folder + "/far/in")
        self.assertEqual(self.delivery(path, ad).without_copy(), ["_condor_stdout", "in", "result", "sub/scratch"])

    def test_an_input_is_judged_by_its_content_whatever_its_time(self):
        started = int(time.time()) + 5
        self.in_sandbox(same=b"a", untarred=b"b")
        for name in ("same", "untarred"):
            write(f"{self.folder}/far/{name}", b"a")
            os.utime(f"{self.root}/sandbox/{name}", (started, started))
        ad = {
            "TransferInput": "far/same, far/untarred",
            "JobCurrentStartDate": started,
            "JobCurrentStartExecutingDate": started,
        }
        self.assertEqual(list(self.deliver(self.rescue(), ad)), ["untarred"])

    def test_an_input_that_its_owner_has_edited_since_is_not_put_back(self):
        self.in_sandbox(data=b"as sent")
        write(self.folder + "/data", b"for the next run")
        path = self.rescue(job_began=time.time() + 1)
        self.assertEqual(self.deliver(path, dict(HELD, TransferInput="data", JobCurrentStartDate=1)), {})


class LinksTest(Case):
    def test_where_links_lead(self):
        table = {"a": "/s/d/f", "b": "d/../a", "loop": "loop", "out": "../x", "d/up": "..", "c": "d/up/d/f"}
        found = [links.resolve(name, table, "/s") for name in ("a", "b", "c", "loop", "out")]
        self.assertEqual(found, ["d/f", "d/f", "d/f", None, "/x"])

    @unittest.skipUnless(os.geteuid() == 0, "acting as another user needs root")
    def test_a_target_outside_is_read_with_the_jobs_rights_alone(self):
        self.in_sandbox(result=b"")
        os.chmod(self.root, 0o755)
        write(self.root + "/public", b"data")
        write(self.root + "/secret", b"root's")
        os.chmod(self.root + "/secret", 0o600)
        write(self.root + "/private/open", b"root's too")
        os.chmod(self.root + "/private", 0o700)
        held_open = os.open(self.root + "/private/open", os.O_RDONLY)
        self.addCleanup(os.close, held_open)
        targets = {
            "public": "../public",
            "secret": "../secret",
            "maps": "/proc/self/maps",
            "fd": f"/proc/self/fd/{held_open}",
        }
        for name, target in targets.items():
            os.symlink(target, f"{self.root}/sandbox/{name}")
        self.deliver(self.rescue(), follow=targets)
        self.assertEqual(
            (sorted(os.listdir(self.folder)), read(self.folder + "/public")), (["public", "result"], b"data")
        )


class StoredTest(Case):
    def sample(self, version):
        shutil.copytree(f"{SAMPLES}/rescue-v{version}", self.root + "/saved")
        [name] = [each for each in os.listdir(self.root + "/saved") if each.startswith("job-")]
        os.chmod(f"{self.root}/saved/{name}", 0o700)
        [entry] = stored.rescues_in(self.root + "/saved")
        return entry

    def queue_ad(self, version=1):
        return json.loads(read(f"{SAMPLES}/rescue-v{version}/queue.json").decode())[0]

    def test_a_rescue_of_the_first_release_is_listed_and_delivered(self):
        entry = self.sample(1)
        facts = [entry[name] for name in ("job", "owner", "submit_host", "ending", "files", "delivered", "trouble")]
        self.assertEqual(facts, ["1.0", "alice", "head.example.org", "exited with status 0", 7, None, None])
        self.assertEqual(
            sorted(self.deliver(entry["path"], self.queue_ad())), ["finish", "job6808.0.out", "result.txt"]
        )
        self.assertEqual(read(self.folder + "/job6808.0.out"), b"the answer is 42\n")

    def test_a_rescue_of_format_2_with_its_receipt(self):
        entry = self.sample(2)
        facts = [entry[name] for name in ("owner", "account", "owner_confirmed", "exit_code", "schedd")]
        self.assertEqual(facts, ["alice", "nobody", True, 0, "head.example.org"])
        self.assertEqual(entry["delivered"]["folder"], "/home/alice")

    def test_another_job_with_the_same_id_gets_nothing(self):
        entry, ad = self.sample(1), dict(self.queue_ad(), HoldReason=None)

        def is_it(rescued, **changes):
            parcel = {"job": dict(entry, **rescued), "host": "exec1.example.org", "path": entry["path"]}
            return finding_job.is_rescued_job(dict(ad, **changes), parcel)

        self.assertTrue(is_it({}))
        self.assertFalse(is_it({}, Owner="bob"))
        self.assertFalse(is_it({}, QDate=ad["QDate"] + 86400))
        self.assertTrue(is_it({"account": "nobody"}, HoldReason=f"its files are in x:{entry['path']}/files"))
        self.assertTrue(is_it({"account": "nobody", "global_job_id": ad["GlobalJobId"]}))
        self.assertFalse(is_it({"global_job_id": "other#1.0#1"}))
        claimed = {"account": "mallory", "global_job_id": ad["GlobalJobId"]}
        self.assertFalse(is_it(claimed, LastRemoteHost="slot1@exec2.example.org"))

    def test_only_a_delivered_rescue_is_discarded(self):
        path = self.sample(1)["path"]
        with self.assertRaisesRegex(Refusal, "not been delivered"):
            stored.discard(path)
        stored.mark_delivered(path, "head", "/home/alice", 3)
        self.assertEqual(stored.describe(path)["delivered"]["files"], 3)
        stored.discard(path)
        self.assertFalse(os.path.exists(path))

    def test_one_that_cannot_be_trusted_or_read_says_why(self):
        path = self.sample(1)["path"]
        for content, words in ((b'{"version": 3}', "newer condortop"), (b"{", "damaged"), (b"[1]", "damaged")):
            write(path + "/manifest.json", content)
            self.assertIn(words, stored.describe(path)["trouble"])
        os.chmod(path, 0o777)
        self.assertIn("not private", stored.describe(path)["trouble"])
