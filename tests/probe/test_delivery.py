import contextlib
import json
import os
import shutil
import tempfile
import unittest

from condortop.probe.base.owner import Account, run_as
from condortop.probe.base.refusal import Refusal
from condortop.probe.rescue import destination, listing, outputs, receiving, save, sending, stored

SAMPLES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "samples")
NOBODY = Account("nobody", 65534, 65534)


def write(path, data=b""):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def item(path, modified=2000500000000):
    return listing.Item(path.rstrip("/"), path.endswith("/"), 1, 1, 0o644, modified, path)


def placed(names, **ad):
    found = outputs.find_outputs({"Iwd": "/job", **ad}, [item(name) for name in names.split()])
    return {each.item.path: each.path for each in found.files}


class NamesTest(unittest.TestCase):
    def test_by_default_new_files_at_the_top_and_the_streams(self):
        names = ".job.ad .machine.ad _condor_stdout _condor_stderr run.sh result sub/ sub/inner"
        self.assertEqual(
            placed(names, Cmd="/job/run.sh", Out="logs/o", Err="/dev/null"),
            {"_condor_stdout": "/job/logs/o", "result": "/job/result"},
        )

    def test_an_input_comes_back_only_if_it_may_have_changed(self):
        items = [item("stamped", 2000 * 10**9), item("fetched", 1000500000000), item("edited", 2000500000000)]
        ad = {
            "Iwd": "/job",
            "TransferInput": "/a/stamped, http://x/fetched,edited",
            "JobCurrentStartExecutingDate": 2000,
        }
        self.assertEqual([each.path for each in outputs.find_outputs(ad, items).files], ["/job/edited"])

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

    def test_a_job_on_a_shared_file_system_has_nothing_to_deliver(self):
        def count(transfer, seen_writing_in):
            ad = {"Iwd": "/job", "ShouldTransferFiles": transfer}
            return len(outputs.find_outputs(ad, [item("scratch")], seen_writing_in).files)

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
                listing.unpack(listing.pack([item(name)]))
        with self.assertRaisesRegex(Refusal, "damaged"):
            listing.unpack("00ff")


class Case(unittest.TestCase):
    def setUp(self):
        self.root = os.path.realpath(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root)
        self.folder = self.root + "/job"
        os.mkdir(self.folder)

    def rescue(self):
        top = os.open(self.root + "/sandbox", os.O_RDONLY)
        self.addCleanup(os.close, top)
        saved = save.save(top, contextlib.ExitStack, self.root + "/saved", {"job": "1.0"}, lambda count: None)
        return os.path.dirname(saved["path"])

    def deliver(self, path, ad=(), on_the_way=lambda pieces: pieces, owner=None):
        items = listing.unpack(listing.pack(listing.list_rescue(path)))
        files = outputs.find_outputs(dict(ad, Iwd=self.folder), items).files
        receiver = receiving.Receiver(files, "1.0")
        wanted, offset, arrivals = [each.number for each in files], 0, []
        while wanted:
            batch = sending.read_batch(path, items, wanted, offset)
            pieces = on_the_way(batch["pieces"])
            arrivals += run_as(owner, lambda pieces=pieces: receiver.write(pieces))
            wanted, offset = wanted[batch["finished"] :], batch["offset"]
        return {os.path.relpath(path, self.folder): how for _, how, path in arrivals}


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
        renamed = {f"{name}.rescued-1.0": "renamed" for name in ("other", "empty", "link")}
        self.assertEqual(first, {"same": "there already", "out": "written", **renamed})
        self.assertEqual((read(self.folder + "/other"), os.path.exists(self.root + "/elsewhere")), (b"old", False))
        self.assertEqual(self.deliver(path, {"Out": "out"}), dict.fromkeys(first, "there already"))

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
        with self.assertRaisesRegex(Refusal, "Permission denied"):
            self.deliver(path, {"TransferOutputRemaps": "result = ../roots"}, owner=NOBODY)
        self.deliver(path, owner=NOBODY)
        status = os.stat(self.folder + "/result")
        self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o7777), (NOBODY.uid, NOBODY.gid, 0o775))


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
            return destination.is_rescued_job(dict(ad, **changes), parcel)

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
