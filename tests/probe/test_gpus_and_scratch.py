import os
import shutil
import tempfile
import unittest

from condortop.probe.base.linux import O_PATH
from condortop.probe.machine.gpus import parse_gpus
from condortop.probe.machine.scratch import disk_use

# Written after nvidia-smi's manual and its --help-query-gpu, not captured from a card.
CARDS = """\
0, GPU-6a96bd13-70bc-6494-6d62-1b77a9a7f29f, 87, 30511, 40960, NVIDIA A100-SXM4-40GB
WARNING: infoROM is corrupted at gpu 0000:41:00.0
1, GPU-c4a646d7-aa14-1dd1-f1b0-57288cda864d, [N/A], 37, 40960, NVIDIA A100, split
2, GPU-0b1c2d3e-aa14-1dd1-f1b0-57288cda864d, [Not Supported], [Unknown Error], [Unknown Error], Tesla K20m
"""
PROCESSES = """\
GPU-6a96bd13-70bc-6494-6d62-1b77a9a7f29f, 4711, 30000
GPU-6a96bd13-70bc-6494-6d62-1b77a9a7f29f, 4712, [N/A]
GPU-c4a646d7-aa14-1dd1-f1b0-57288cda864d, [N/A], [Insufficient Permissions]
"""


class GpusTest(unittest.TestCase):
    def test_cards_with_their_processes(self):
        first, split, old = parse_gpus(CARDS, PROCESSES)
        self.assertEqual((first["number"], first["use"], first["memory_used_mb"]), (0, 87, 30511))
        self.assertEqual(first["processes"], [(4711, 30000), (4712, None)])
        self.assertEqual((split["name"], split["use"], split["processes"]), ("NVIDIA A100, split", None, []))
        self.assertEqual((old["use"], old["memory_mb"]), (None, None))

    def test_words_in_place_of_rows(self):
        self.assertEqual(parse_gpus("No devices were found\n", "No running processes found\n"), [])


class ScratchTest(unittest.TestCase):
    def setUp(self):
        self.sandbox, self.outside = tempfile.mkdtemp(), tempfile.mkdtemp()
        for folder in (self.sandbox, self.outside):
            self.addCleanup(shutil.rmtree, folder)
            with open(folder + "/data", "wb") as file:
                file.write(os.urandom(1 << 20))
                file.flush()
                os.fsync(file)
        self.root = os.open(self.sandbox, O_PATH)
        self.addCleanup(os.close, self.root)

    def test_holes_links_and_pipes_take_no_room(self):
        os.mkdir(self.sandbox + "/inner")
        os.link(self.sandbox + "/data", self.sandbox + "/inner/again")
        os.symlink(self.outside, self.sandbox + "/elsewhere")
        os.mkfifo(self.sandbox + "/pipe")
        with open(self.sandbox + "/holes", "wb") as file:
            file.truncate(1 << 30)
        use = disk_use(self.root)
        self.assertAlmostEqual(use["kb"], 1024, delta=100)
        self.assertFalse(use["partial"])

    def test_too_many_files_are_said_to_be(self):
        for number in range(5):
            os.mkdir(f"{self.sandbox}/{number}")
        self.assertTrue(disk_use(self.root, max_entries=3)["partial"])
