import os
import random
import shutil
import tempfile
import time
import unittest

from condortop.probe.base.refusal import Refusal
from condortop.probe.logs import follower as logs_follower
from condortop.probe.logs.files import Log
from condortop.probe.logs.follower import Follower, Place
from condortop.probe.logs.paging import LONGEST_LINE


class FollowerTest(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.folder)
        self.path = os.path.join(self.folder, "StartLog")
        self.chunks = []
        self.clock = time.time()

    def follow(self, kind="STARTD", place=None):
        log = Log("StartLog", kind, self.path)
        self.follower = Follower(log, place) if place else Follower.from_end(log)
        self.addCleanup(self.follower.close)

    def reconnect(self):
        self.follower.close()
        self.follow(self.follower.log.kind, Place(**self.follower.place.describe()))

    def write(self, text, mode="a", suffix=""):
        with open(self.path + suffix, mode) as file:
            file.write(text)
        self.clock += 1  # the kernel's clock is too coarse to order writes this close
        os.utime(self.path + suffix, (self.clock, self.clock))

    def read(self):
        text = ""
        for chunk in iter(self.follower.poll, None):
            self.chunks.append(chunk)
            text += chunk["text"]
        return text

    def test_starts_at_the_end_and_numbers_lines(self):
        self.write("one\ntwo\n")
        self.follow()
        self.assertEqual(self.read(), "")
        self.write("three\n")
        self.assertEqual(self.read(), "three\n")
        self.assertEqual((self.chunks[0]["line"], self.chunks[0]["offset"]), (3, 8))

    def test_gives_no_line_number_where_counting_would_be_slow(self):
        with open(self.path, "w") as file:
            file.seek(logs_follower.COUNT_LINES_UP_TO)
            file.write("x\n")
        self.follow()
        self.write("more\n")
        self.assertEqual(self.read(), "more\n")
        self.assertIsNone(self.chunks[0]["line"])

    def test_half_a_line_waits_for_its_end(self):
        self.write("one\ntw")
        self.follow()
        self.write("o and")
        self.assertEqual(self.read(), "")
        self.write(" more\nthr")
        self.assertEqual(self.read(), "two and more\n")

    def test_half_a_line_comes_when_its_file_is_finished(self):
        self.write("one\n")
        self.follow()
        self.write("cut")
        os.rename(self.path, self.path + ".old")
        self.write("new\n")
        self.read()
        self.assertEqual([chunk["text"] for chunk in self.chunks], ["cut", "new\n"])

    def test_a_line_without_end_comes_in_pieces_cut_between_words(self):
        self.follow()
        line = "abcdefghijk " * LONGEST_LINE + "\n"
        self.write(line)
        self.assertEqual(self.read(), line)
        self.assertTrue(all(len(chunk["text"]) <= LONGEST_LINE and chunk["text"][0] in "a\n" for chunk in self.chunks))

    def test_a_deleted_log_is_read_while_its_daemon_writes_to_it(self):
        self.write("one\n")
        self.follow()
        with open(self.path, "a", buffering=1) as daemon:
            os.remove(self.path)
            self.assertEqual(self.read(), "")
            daemon.write("two\n")
            self.assertEqual(self.read(), "two\n")
        self.write("anew\n")
        self.assertEqual(self.read(), "anew\n")

    def test_a_renamed_log_is_read_until_the_new_one_has_begun(self):
        self.write("one\n")
        self.follow()
        os.rename(self.path, self.path + ".1")
        self.write("")
        self.assertEqual(self.read(), "")
        self.write("late\n", suffix=".1")
        self.write("new\n")
        self.assertEqual(self.read(), "late\nnew\n")

    def test_notices_a_truncation_though_the_file_has_grown_past_the_place(self):
        self.write("same\nfirst\n")
        self.follow()
        before = self.follower.place.file
        self.write("same\nand much longer\n", "w")
        self.assertEqual(self.read(), "same\nand much longer\n")
        self.assertNotEqual(self.chunks[0]["file"], before)

    def test_takes_the_rest_from_the_copy_after_copy_and_truncate(self):
        self.write("one\n")
        self.follow()
        self.write("two\n")
        shutil.copy(self.path, self.path + ".old")
        self.write("three\n", "w")
        self.assertEqual(self.read(), "two\nthree\n")

    def test_goes_on_after_a_lost_connection_across_several_rotations(self):
        self.write("zero\n", suffix=".20260101T000000")
        self.write("one\n")
        self.follow()
        self.follower.close()
        for number, text in enumerate(["two\n", "three\n"], 1):
            self.write(text)
            os.rename(self.path, self.path + ".20260101T00000{}".format(number))
        self.write("four\n")
        self.reconnect()
        self.assertEqual(self.read(), "two\nthree\nfour\n")

    def test_an_idle_starter_log_holds_no_descriptor(self):
        self.write("one\n")
        self.follow("STARTER")
        self.assertFalse(self.follower.is_open)
        self.write("two\n")
        os.rename(self.path, self.path + ".old")
        self.write("three\n")
        self.assertEqual(self.read(), "two\nthree\n")

    def test_refuses_a_fifo(self):
        os.mkfifo(self.path)
        with self.assertRaisesRegex(Refusal, "not a regular file"):
            self.follow()

    def test_no_line_is_lost_or_repeated_whatever_happens_between_polls(self):
        for seed in range(60):
            with self.subTest(seed=seed):
                self.setUp()
                self.churn(random.Random(seed))

    def churn(self, chance):
        self.follow(chance.choice(["STARTD", "STARTER"]))
        written = got = ""
        for number in range(60):
            line = "{} {}\n".format(number, "x" * chance.choice([0, 5, 300]))
            cut = chance.randrange(len(line))
            self.write(line[:cut])
            got += self.read() if chance.random() < 0.2 else ""
            self.write(line[cut:])
            written += line
            event = chance.choice(["rotate", "copy", "truncate", "delete", "reconnect", "poll", *[""] * 6])
            if event in ("truncate", "delete", "poll"):  # what is destroyed unread, nobody can have
                got += self.read()
            rotated = self.path + ".20260101T{:06}".format(number)
            if event == "rotate":
                os.rename(self.path, rotated)
            elif event == "copy":
                shutil.copy2(self.path, rotated)
            if event in ("truncate", "copy"):
                self.write("", "w")
            elif event == "delete":
                os.remove(self.path)
            elif event == "reconnect":
                self.reconnect()
        self.assertEqual(got + self.read(), written)
        self.follower.close()
