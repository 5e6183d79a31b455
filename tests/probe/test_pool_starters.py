import tempfile
import threading
import time
import unittest
from unittest import mock

from condortop.probe.base.state import SharedFile
from condortop.probe.condor import query, unanswered
from condortop.probe.condor.tools import Result
from condortop.probe.context import Context, Request
from condortop.probe.pool import starter_address, starters
from condortop.probe.pool.starter_address import NO_RIGHT, LogScan, at_own_machine

STARTD = "<192.0.2.11:9618?addrs=192.0.2.11-9618&alias=exec1.example.org&noUDP&sock=startd_30_7856>"
STARTER = STARTD.replace("startd_30_7856", "slot1_1_61_badc_3")
# As HTCondor 25.14 writes them.
LISTENS = "12/25/26 13:12:29 (pid:83) DaemonCore: command socket at %s\n"
EXITS = "12/25/26 13:12:40 (pid:83) **** condor_starter (condor_STARTER) pid 83 EXITING WITH STATUS 0\n"
WAKES = "12/25/26 13:12:35 (pid:83) SECMAN: Error sending response classad to <192.0.2.10:23993>!\n"
RUNNING = '2\t"slot1_1@exec1"\tundefined\tfalse\tfalse\tfalse\tundefined\t9\n'
UPLOADS = RUNNING.replace("false\tfalse\tfalse", "false\ttrue\tfalse")
SILENCE = Result(-9, "", "", True, 4)


def said(out="", code=0):
    return Result(code, out, "", False, 0.03)


class Tools:
    """Stands in for HTCondor's tools, and touches no network."""

    version, settings = "25.14.1", {}

    def __init__(self):
        self.logs = {"STARTER.slot1_1": LISTENS % STARTER}
        self.pings = {STARTD: [], STARTER: []}  # the coming results; then all is well
        self.queue = []
        self.slots = '"slot1_1@exec1"\t"1.0"\n'  # as the startd lists them
        self.heard = 1000  # when the collector last had an ad of any daemon
        self.silence_seconds = 0
        self.may_fetch = True
        self.master_is_silent = False
        self.calls = []
        self.deadlines = {}  # the last one, by address

    def run(self, argv, deadline, on_output=None, env=None):
        self.calls.append(argv)
        self.deadlines[argv[2]] = deadline
        if argv[0] == "condor_config_val":
            coming = self.pings.get(argv[2])
            if coming and self.silence_seconds:
                time.sleep(self.silence_seconds)
            return coming.pop(0) if coming else said("STARTD\n" if argv[2] == STARTD else "STARTER\n")
        if argv[0] == "condor_q":
            return self.queue.pop(0) if self.queue else said(RUNNING)
        if argv[0] == "condor_status":
            name = "exec1" if "-master" in argv else "slot1@exec1"
            return said(self.slots if "-direct" in argv else '"%s"\t%d\n' % (name, self.heard))
        if self.master_is_silent:
            return SILENCE
        if not self.may_fetch:
            return said("couldn't connect to daemon exec1", 1)
        if argv[-1] not in self.logs:
            return said("Couldn't fetch log: server was unable to access it.", 1)
        on_output(self.logs[argv[-1]].encode())
        return said()

    def count(self, tool):
        return sum(argv[0] == tool for argv in self.calls)

    def asked(self, address):
        return sum(argv[0] == "condor_config_val" and argv[2] == address for argv in self.calls)

    def runs(self, _subsystem):
        return []


def visit_of(host="exec1", as_any_user=True, slots=("slot1_1",)):
    wanted = [{"slot": slot, "job": "1.0", "schedd": None} for slot in slots]
    return {"host": host, "startd": "", "address": STARTD, "starters": wanted, "pool": None, "as_any_user": as_any_user}


class WithTools(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder, self.sent, self.tools = folder.name, [], Tools()
        self.patch(starters, "REREAD_BYTES_A_SECOND", float("inf"))
        self.patch(query, "_HEARD_SECONDS", 0)
        self.start_again()

    def patch(self, module, name, value):
        patcher = mock.patch.object(module, name, value)
        patcher.start()
        self.addCleanup(patcher.stop)

    def start_again(self):
        """As the next `check` does: only the file is left."""
        self.patch(unanswered, "FILE", SharedFile("unanswered.json", unanswered.VERSION, lambda: [self.folder]))
        self.context = Context(self.sent.append)
        self.context.installation = lambda: self.tools

    def visit(self, *args, **options):
        starters.visit(self.context, Request(1, visit_of(*args, **options), lambda _: None))
        return self.sent[-1]["data"]


class Visits(WithTools):
    def test_a_healthy_one_costs_one_fetch_in_its_life_and_nothing_of_the_schedd(self):
        self.assertEqual([self.visit()["reply"] for _ in range(3)], ["answered"] * 3)
        self.assertEqual((self.tools.count("condor_fetchlog"), self.tools.count("condor_q")), (1, 0))

    def test_one_failure_is_nothing_and_two_are_silence(self):
        self.tools.pings[STARTER] = [SILENCE]
        self.assertEqual(self.visit()["reply"], "answered")
        self.tools.pings[STARTER] = [SILENCE] * 2
        first, again = self.visit(), self.visit()
        self.assertEqual((first["reply"], again["reply"], again["since"]), ("silent", "silent", first["since"]))

    def test_silence_proves_nothing_unless_the_queue_shows_a_plain_run(self):
        uploads = said(UPLOADS)
        moved, left, down = said(RUNNING.replace("exec1", "exec2")), said(), said("Failed to fetch ads", 1)
        for queue in ([uploads], [said(RUNNING), uploads], [moved], [left], [down]):
            self.setUp()
            self.tools.pings[STARTER], self.tools.queue = [SILENCE] * 2, list(queue)
            self.assertEqual(self.visit()["reply"], "unknown", queue)

    def test_a_job_that_uses_chirp_excuses_its_starters_silence(self):
        self.tools.pings[STARTER] = [SILENCE] * 2
        self.tools.queue = [said(RUNNING.replace("undefined\t9", "true\t9"))] * 2
        reply = self.visit()
        self.assertEqual((reply["reply"], "Chirp" in reply["why"]), ("silent", True))

    def test_one_that_waits_for_apptainer_is_asked_only_afterwards(self):
        self.tools.logs["STARTER.slot1_1"] += "12/25/26 13:12:30 (pid:83) Running job via singularity.\n"
        self.assertEqual((self.visit()["reply"], self.tools.asked(STARTER)), ("unknown", 0))
        self.tools.logs["STARTER.slot1_1"] += "12/25/26 13:17:30 (pid:83) Create_Process succeeded, pid=90\n"
        self.assertEqual(self.visit()["reply"], "answered")

    def test_nor_if_its_startd_falls_silent_too(self):
        self.tools.pings = {STARTD: [said(), SILENCE], STARTER: [SILENCE] * 2}
        self.assertIn("startd", self.visit()["why"])

    def test_nor_if_its_own_port_is_behind_a_firewall(self):
        address = "<192.0.2.11:40000>"
        self.tools.logs["STARTER.slot1_1"], self.tools.pings[address] = LISTENS % address, [SILENCE] * 2
        with mock.patch.object(starters.socket, "create_connection", side_effect=OSError):
            self.assertIn("port", self.visit()["why"])

    def test_one_that_has_exited_is_not_asked(self):
        self.tools.logs["STARTER.slot1_1"] += EXITS
        self.assertEqual((self.visit()["reply"], self.tools.asked(STARTER)), ("gone", 0))

    def test_logs_of_other_names_and_a_rotated_one(self):
        other = LISTENS % STARTER.replace("slot1_1", "slot1_12")
        for logs in (
            {"STARTER.1.0": LISTENS % STARTER},
            {"STARTER": LISTENS % STARTER + other + EXITS},
            {"STARTER.slot1_1": "12/25/26 13:20:00 Now in new log file\n", "STARTER.slot1_1.old": LISTENS % STARTER},
        ):
            self.setUp()
            self.tools.logs = logs
            self.assertEqual(self.visit()["reply"], "answered", logs)

    def test_without_the_right_two_machines_are_tried_and_no_more(self):
        self.tools.may_fetch = False
        self.assertEqual({self.visit("exec%d" % number)["why"] for number in range(9)}, {NO_RIGHT})
        self.assertEqual(self.tools.count("condor_fetchlog"), 2)

    def test_an_ordinary_user_tries_none(self):
        with mock.patch.object(starters, "is_site_account", return_value=False):
            self.assertEqual((self.visit(as_any_user=False)["why"], self.tools.count("condor_fetchlog")), (NO_RIGHT, 0))

    def test_large_logs_are_paid_for_with_a_pause(self):
        self.tools.logs["STARTER.slot1_1"] += "x" * (60 << 20) + "\n" + EXITS
        with mock.patch.object(starter_address.time, "sleep") as sleep:
            self.visit()
            self.visit()
        self.assertEqual([call[0][0] > 0 for call in sleep.call_args_list], [False, True])

    def test_an_answer_from_another_daemon_is_not_the_starters(self):
        self.tools.pings[STARTER] = [said("STARTD\n")]
        self.assertEqual(self.visit()["reply"], "unknown")


class ASilentStarter(WithTools):
    def setUp(self):
        super().setUp()
        self.tools.pings[STARTER] = [SILENCE] * 100

    def replies_of_checks(self, count):
        replies = []
        for _ in range(count):
            self.start_again()
            replies.append(self.visit()["reply"])
        return replies

    def test_is_asked_twice_and_reported_by_every_visit_and_every_check(self):
        self.assertEqual([self.visit()["reply"] for _ in range(5)] + self.replies_of_checks(5), ["silent"] * 10)
        self.assertEqual(self.tools.asked(STARTER), 2)
        self.assertEqual(len({each["data"]["since"] for each in self.sent if each["data"]["job"]}), 1)

    def test_has_its_own_port_tried_once(self):
        address = "<192.0.2.11:40000>"
        self.tools.logs["STARTER.slot1_1"], self.tools.pings[address] = LISTENS % address, [SILENCE] * 100
        with mock.patch.object(starters.socket, "create_connection") as connect:
            self.assertEqual((self.replies_of_checks(4), connect.call_count), (["silent"] * 4, 1))

    def test_is_asked_once_while_it_transfers_or_the_queue_cannot_be_read(self):
        for queue in (said(UPLOADS), said("Failed to fetch ads", 1)):
            self.setUp()
            self.tools.queue = [queue] * 100
            self.assertEqual(self.replies_of_checks(5), ["unknown"] * 5)
            self.assertEqual(self.tools.asked(STARTER), 1)

    def test_gets_the_whole_wait_if_its_first_silence_was_long_ago(self):
        self.tools.queue = [said(UPLOADS)]
        self.visit()
        with mock.patch.object(time, "time", return_value=time.time() + 600):
            self.assertEqual(self.visit()["reply"], "silent")
        self.assertEqual(self.tools.deadlines[STARTER], starters.FIRST_WAIT + starters.SECOND_WAIT)

    def test_is_asked_again_when_it_writes_to_its_log(self):
        for is_later_check in (False, True):
            self.setUp()
            self.visit()
            self.tools.pings[STARTER] = []
            self.tools.logs["STARTER.slot1_1"] += WAKES
            if is_later_check:
                self.start_again()
            self.assertEqual([self.visit()["reply"], self.visit()["reply"]], ["answered"] * 2)
            self.assertIsNone(unanswered.silence_of(STARTER))

    def test_is_not_asked_for_what_others_write_to_a_shared_log(self):
        self.tools.logs = {"STARTER": LISTENS % STARTER}
        for _ in range(4):
            self.visit()
            self.tools.logs["STARTER"] += WAKES.replace("pid:83", "pid:84")
        self.assertEqual(self.tools.asked(STARTER), 2)
        self.tools.pings[STARTER] = []
        self.tools.logs["STARTER"] += WAKES
        self.assertEqual(self.visit()["reply"], "answered")

    def test_is_gone_when_its_startd_no_longer_runs_the_job(self):
        self.visit()
        self.tools.slots = '"slot1@exec1"\tundefined\n'
        self.assertEqual([self.visit()["reply"], *self.replies_of_checks(1)], ["gone"] * 2)

    def test_is_not_gone_because_its_startd_lists_nothing(self):
        self.visit()
        self.tools.slots = ""
        self.assertEqual(self.visit()["reply"], "unknown")

    def test_leaves_nothing_to_the_next_starter_of_the_same_job(self):
        self.visit()
        self.tools.logs["STARTER.slot1_1"] += LISTENS % STARTER.replace("badc_3", "badc_4")
        self.assertEqual(self.visit()["reply"], "answered")

    def test_has_a_large_log_read_seldom(self):
        self.patch(starters, "REREAD_BYTES_A_SECOND", 0.1)
        self.assertEqual([self.visit()["reply"] for _ in range(3)], ["silent"] * 3)
        self.assertEqual(self.tools.count("condor_fetchlog"), 1)


class OtherSilentDaemons(WithTools):
    def test_a_startd_is_asked_twice_and_then_after_its_next_ad(self):
        self.tools.pings[STARTD] = [SILENCE] * 2
        self.assertEqual([self.visit()["reply"] for _ in range(5)], ["unreachable"] * 5)
        self.assertEqual(self.tools.asked(STARTD), 2)
        self.tools.heard += 1
        self.assertEqual(self.visit()["reply"], "answered")

    def test_so_is_a_master(self):
        self.tools.master_is_silent = True
        self.assertEqual([self.visit()["reply"] for _ in range(5)], ["unknown"] * 5)
        self.assertEqual(self.tools.count("condor_fetchlog"), 2)
        self.tools.master_is_silent = False
        self.tools.heard += 1
        self.assertEqual(self.visit()["reply"], "answered")


class AskingAtOnce(WithTools):
    def test_threads_share_the_bound(self):
        self.tools.pings[STARTER] = [SILENCE] * 100
        self.tools.silence_seconds = 0.2

        def ask():
            starters.visit(self.context, Request(1, visit_of(), lambda message: None))

        threads = [threading.Thread(target=ask) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        replies = [each["data"]["reply"] for each in self.sent if each["data"]["job"]]
        self.assertEqual((replies, self.tools.asked(STARTER)), (["silent"] * 8, 2))


class Addresses(unittest.TestCase):
    def test_the_private_address_names_the_starter_too_and_the_broker_stays(self):
        broker = "CCBID=192.0.2.10:9618%3faddrs%3d192.0.2.10-9618%26sock%3dcollector#7"
        for private in ("%3c10.0.0.1:9618%3fsock%3dSOCK%3e", "%3C10.0.0.1:9618%3FnoUDP%26sock%3DSOCK%3E"):
            address = "<192.0.2.11:9618?" + broker + "&PrivAddr=" + private + "&PrivNet=lab&noUDP&sock=SOCK>"
            startd, starter = address.replace("SOCK", "startd_30_7856"), address.replace("SOCK", "slot1_1_61_badc_3")
            self.assertEqual(at_own_machine(starter, startd), starter)

    def test_only_the_socket_or_the_port_comes_from_the_log(self):
        self.assertEqual(at_own_machine(STARTER, STARTD), STARTER)
        self.assertEqual(at_own_machine(STARTER.replace("addrs=192.0.2.11", "addrs=192.0.2.12"), STARTD), STARTER)
        self.assertEqual(at_own_machine("<192.0.2.11:4000?addrs=192.0.2.12-1>", STARTD), "<192.0.2.11:4000>")
        self.assertIsNone(at_own_machine(STARTER.replace("<192.0.2.11", "<192.0.2.12"), STARTD))

    def test_a_jobs_arguments_are_no_address_and_pieces_may_end_anywhere(self):
        forged = "12/25/26 13:12:30 (pid:83) About to exec job DaemonCore: command socket at <192.0.2.11:22>\n"
        scan = LogScan()
        for byte in (LISTENS % STARTD + EXITS + LISTENS % STARTER + forged).encode():
            scan.feed(bytes([byte]))
        self.assertEqual((scan.addresses[-1], scan.has_exited), (STARTER, False))
