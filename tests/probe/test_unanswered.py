"""The bound on questions to a silent daemon, and the file that holds it."""

import fcntl
import json
import os
import shutil
import socket
import tempfile
import threading
import time
import unittest
from unittest import mock

from condortop.probe.base import state
from condortop.probe.base.state import SharedFile
from condortop.probe.condor import query, unanswered
from condortop.probe.condor.local_daemons import daemon_at
from condortop.probe.condor.tools import Result
from condortop.probe.condor.unanswered import AskedDaemon, run_bounded, silence_of

SAMPLE = os.path.join(os.path.dirname(__file__), "..", "samples", "released", "unanswered.json")
SILENCE, ANSWER = Result(-9, "", "", True, 4), Result(0, "", "", False, 0.03)


class WithFile(unittest.TestCase):
    def setUp(self):
        self.root = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.root)
        self.folders = [os.path.join(self.root, name) for name in ("state", "spare")]
        self.path = os.path.join(self.folders[0], "unanswered.json")
        self.mark, self.asked = "still", 0
        self.start_again()

    def patch(self, module, name, value):
        patcher = mock.patch.object(module, name, value)
        patcher.start()
        self.addCleanup(patcher.stop)

    def new_file(self):
        return SharedFile("unanswered.json", unanswered.VERSION, lambda: self.folders)

    def start_again(self):
        self.patch(unanswered, "FILE", self.new_file())

    def ask(self, result=SILENCE, daemon=None, deadline=4):
        def run():
            self.asked += 1
            return result

        return run_bounded(daemon or AskedDaemon("key", lambda: self.mark), deadline, run)

    def asked_by_checks(self, count=5):
        before = self.asked
        for _ in range(count):
            self.start_again()
            self.assertTrue(self.ask().timed_out)
        return self.asked - before


class TheBound(WithFile):
    def setUp(self):
        super().setUp()
        self.now = 1798902000.0
        self.patch(unanswered, "time", mock.Mock(wraps=time, time=lambda: self.now))

    def test_a_prompt_answer_writes_nothing(self):
        self.patch(unanswered, "LATE", 600)
        self.assertEqual((self.ask(ANSWER), os.listdir(self.root)), (ANSWER, []))

    def test_two_questions_however_long_it_lasts(self):
        for _ in range(100):
            self.ask()
            self.now += 3600
        self.assertEqual(self.asked, 2)

    def test_a_tools_own_timeout_counts_and_a_refusal_does_not(self):
        for _ in range(5):
            self.ask(Result(1, "", "refused", False, 0.03))
        for _ in range(5):
            self.ask(Result(1, "", "timed out", False, 20))
        self.assertEqual(self.asked, 5 + 2)

    def test_an_answer_ends_it(self):
        self.asked_by_checks()
        self.mark = "moved"
        self.assertEqual(self.ask(ANSWER), ANSWER)
        self.assertEqual(self.asked_by_checks(), 2)

    def test_one_that_moves_and_never_answers_is_asked_ever_more_seldom(self):
        for _ in range(360):
            self.mark = str(self.now)
            self.ask()
            self.now += 10
        self.assertEqual(self.asked, 11)

    def test_a_sign_that_may_lag_is_made_up_for_until_it_cannot(self):
        for _ in range(360):
            self.ask(daemon=AskedDaemon("key", lambda: "still", lag=300))
            self.now += 10
        self.assertEqual(self.asked, 7)

    def test_a_question_counts_while_it_is_open_since_a_check_may_end_first(self):
        self.patch(unanswered, "LATE", 0)

        def run():
            give_up = time.monotonic() + 60
            while not self.new_file().read() and time.monotonic() < give_up:
                time.sleep(0.01)
            self.assertEqual(self.new_file().read()["key"]["questions"], 1)
            return ANSWER

        run_bounded(AskedDaemon("key", lambda: ""), 30, run)
        self.assertEqual(self.new_file().read(), {})

    def test_a_slow_answer_to_another_is_waited_for_and_is_no_silence(self):
        self.ask()
        is_open, may_answer = threading.Event(), threading.Event()

        def slow():
            is_open.set()
            may_answer.wait(60)
            return ANSWER

        other = threading.Thread(target=run_bounded, args=(AskedDaemon("key", lambda: self.mark), 60, slow))
        other.start()
        is_open.wait(60)
        unanswered.time.sleep = lambda _: (may_answer.set(), other.join())
        self.assertEqual(self.ask(ANSWER, deadline=60), ANSWER)

    def test_giving_up_on_one_question_leaves_a_later_one_open(self):
        self.ask()
        self.mark = "moved"

        def run():
            unanswered._take_turn(AskedDaemon("key", str), "moved again", 60)
            return SILENCE

        run_bounded(AskedDaemon("key", lambda: self.mark), 4, run)
        self.assertEqual(silence_of("key").open_until, self.now + 60)

    def test_old_entries_and_too_many_leave_the_file(self):
        self.patch(unanswered, "MOST_KEPT", 3)
        for key in "abcde":
            self.now += 1
            self.ask(daemon=AskedDaemon(key, lambda: ""))
        self.assertEqual(sorted(self.new_file().read()), ["c", "d", "e"])
        self.now += unanswered.KEPT_SECONDS
        self.ask()
        self.assertEqual(list(self.new_file().read()), ["key"])

    def test_the_sample_of_version_1_is_read(self):
        os.mkdir(self.folders[0], 0o700)
        shutil.copy(SAMPLE, self.path)
        (key,) = unanswered.FILE.read()
        self.assertEqual((silence_of(key).questions, silence_of(key).mark), (2, "2841 bytes"))


class TheFile(WithFile):
    def test_damage_costs_two_more_questions(self):
        self.asked_by_checks()
        with open(self.path) as file:
            whole = json.load(file)
        entries = [None, [], dict(whole["entries"]["key"], last="x"), dict(whole["entries"]["key"], questions=1e999)]
        damaged = [json.dumps({"version": 1, "entries": {"key": entry}}) for entry in entries]
        damaged += ["", "\0\0", "[]", "[" * 100000, json.dumps(whole)[:40], json.dumps(dict(whole, version=2))]
        for text in damaged:
            with open(self.path, "w") as file:
                file.write(text)
            self.assertEqual(self.asked_by_checks(), 2, text[:80])

    def test_without_a_state_folder_the_spare_one_serves(self):
        for unusable in ("/dev/null/condortop", "~/.local/state/condortop"):
            self.folders[0] = unusable
            self.assertEqual(self.asked_by_checks(), 2)
            shutil.rmtree(self.folders[1])
        self.assertFalse(os.path.exists("~"))

    def test_without_any_folder_each_process_keeps_its_own_count(self):
        self.folders = []
        for _ in range(5):
            self.ask()
        self.assertEqual(self.asked, 2)

    def test_a_folder_that_others_can_write_to_is_neither_read_nor_written(self):
        self.asked_by_checks()
        os.chmod(self.folders[0], 0o777)
        self.assertEqual(self.asked_by_checks(), 2)
        self.assertIn("unanswered.json", os.listdir(self.folders[1]))

    def test_nor_is_another_users(self):
        self.asked_by_checks()
        with mock.patch.object(state.os, "geteuid", return_value=os.geteuid() + 1):
            self.assertEqual(self.new_file().read(), {})

    def test_a_lock_that_is_never_released_is_passed_over(self):
        self.ask()
        os.utime(self.path, (0, 0))
        self.patch(state, "LOCK_SECONDS", 0)
        with open(self.path + ".lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertEqual(self.asked_by_checks(), 1)

    def test_a_file_system_that_hangs_holds_up_no_question(self):
        mended = threading.Event()
        self.addCleanup(mended.set)
        self.patch(state, "DISK_SECONDS", 0.01)
        self.patch(unanswered, "FILE", SharedFile("unanswered.json", 1, lambda: mended.wait() and []))
        for _ in range(5):
            self.ask()
        self.assertEqual(self.asked, 2)

    def test_writers_at_once_lose_nothing(self):
        self.patch(state, "LOCK_SECONDS", 60)
        self.patch(state, "DISK_SECONDS", 60)

        def count():
            file = self.new_file()
            for _ in range(25):
                file.change(lambda entries: {"count": entries.get("count", 0) + 1})

        writers = [threading.Thread(target=count) for _ in range(4)]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()
        self.assertEqual(self.new_file().read(), {"count": 100})


@unittest.skipUnless(os.path.exists("/proc/net/unix"), "needs Linux")
class ALocalDaemon(WithFile):
    def listen(self, family):
        """Returns the listener and its address as HTCondor writes it."""
        listener = socket.socket(family)
        self.addCleanup(listener.close)
        name = os.path.basename(self.root)
        listener.bind(os.path.join(self.root, name) if family == socket.AF_UNIX else ("127.0.0.1", 0))
        listener.listen(50)
        if family == socket.AF_UNIX:
            return listener, "<127.0.0.1:0?sock=%s>" % name
        return listener, "<127.0.0.1:%d>" % listener.getsockname()[1]

    def knock(self, listener, address):
        def run():
            self.asked += 1
            with socket.socket(listener.family) as client:
                client.connect(listener.getsockname())
            return SILENCE

        return run_bounded(daemon_at(address), 0, run)

    def test_is_asked_twice_and_again_once_it_has_accepted_those(self):
        for family in (socket.AF_UNIX, socket.AF_INET):
            (listener, address), self.asked = self.listen(family), 0
            for _ in range(5):
                self.knock(listener, address)
            self.assertEqual(self.asked, 2)
            for _ in range(2):
                listener.accept()[0].close()
            self.assertEqual(self.ask(ANSWER, daemon_at(address)), ANSWER)

    def test_is_asked_as_soon_as_its_queue_gets_shorter(self):
        listener, address = self.listen(socket.AF_UNIX)
        for _ in range(2):
            self.knock(listener, address)
        accept = mock.Mock(side_effect=lambda _: listener.accept()[0].close())
        self.patch(unanswered, "time", mock.Mock(wraps=time, sleep=accept))
        self.assertEqual(self.ask(ANSWER, daemon_at(address), deadline=60), ANSWER)
        self.assertEqual(accept.call_count, 1)

    def test_every_kind_of_query_is_bounded(self):
        listener, address = self.listen(socket.AF_UNIX)

        def run(argv, *_, **__):
            self.asked += 1
            with socket.socket(listener.family) as client:
                client.connect(listener.getsockname())
            return SILENCE

        head = mock.Mock(version="25.14.1", settings={"FULL_HOSTNAME": "head"}, run=run, address=lambda *_: address)
        head.runs = lambda subsystem: [] if subsystem == "SCHEDD" else [mock.Mock()]
        queries = [query.ToolQuery(source) for source in (query.COLLECTOR, query.QUEUE, query.PRIORITIES, query.CONFIG)]
        queries += [query.ToolQuery(query.STARTD, address=address), query.ToolQuery(query.HISTORY, name="other")]
        query._heard[head, "SCHEDD", None] = float("inf"), {}
        for each in queries:
            self.asked = 0
            for _ in range(4):
                self.assertRaises(query.NoAnswer, query.ask, head, each, 0)
            self.assertEqual(self.asked, 2, each)
