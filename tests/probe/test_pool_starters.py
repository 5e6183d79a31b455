import unittest
from unittest import mock

from condortop.probe.condor.tools import Result
from condortop.probe.context import Context, Request
from condortop.probe.pool import starter_address, starters
from condortop.probe.pool.starter_address import NO_RIGHT, LogScan, at_own_machine

STARTD = "<192.0.2.11:9618?addrs=192.0.2.11-9618&alias=exec1.example.org&noUDP&sock=startd_30_7856>"
STARTER = STARTD.replace("startd_30_7856", "slot1_1_61_badc_3")
# As HTCondor 25.14 writes them.
LISTENS = "12/25/26 13:12:29 (pid:83) DaemonCore: command socket at %s\n"
EXITS = "12/25/26 13:12:40 (pid:83) **** condor_starter (condor_STARTER) pid 83 EXITING WITH STATUS 0\n"
RUNNING = '2\t"slot1_1@exec1"\tundefined\tfalse\tfalse\tfalse\n'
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
        self.may_fetch = True
        self.calls = []

    def run(self, argv, deadline, on_output=None, env=None):
        self.calls.append(argv)
        if argv[0] == "condor_ping":
            return self.pings[argv[2]].pop(0) if self.pings[argv[2]] else said()
        if argv[0] == "condor_q":
            return self.queue.pop(0) if self.queue else said(RUNNING)
        if not self.may_fetch:
            return said("couldn't connect to daemon exec1", 1)
        if argv[-1] not in self.logs:
            return said("Couldn't fetch log: server was unable to access it.", 1)
        on_output(self.logs[argv[-1]].encode())
        return said()

    def count(self, tool):
        return sum(argv[0] == tool for argv in self.calls)


class Visits(unittest.TestCase):
    def setUp(self):
        self.sent, self.tools = [], Tools()
        self.asker = starters.Asker(Context(self.sent.append), self.tools)

    def visit(self, host="exec1", as_any_user=True):
        starter = {"slot": "slot1_1", "job": "1.0", "schedd": None}
        args = {"host": host, "startd": "", "address": STARTD, "starters": [starter], "pool": None}
        self.asker.visit(Request(1, dict(args, as_any_user=as_any_user), lambda _: None))
        return self.sent[-1]["data"]

    def test_a_healthy_one_costs_one_fetch_in_its_life_and_nothing_of_the_schedd(self):
        self.assertEqual([self.visit()["reply"] for _ in range(3)], ["answered"] * 3)
        self.assertEqual((self.tools.count("condor_fetchlog"), self.tools.count("condor_q")), (1, 0))

    def test_one_failure_is_nothing_and_two_are_silence(self):
        self.tools.pings[STARTER] = [SILENCE]
        self.assertEqual(self.visit()["reply"], "answered")
        self.tools.pings[STARTER] = [SILENCE] * 3
        first, again = self.visit(), self.visit()
        self.assertEqual((first["reply"], again["reply"], again["since"]), ("silent", "silent", first["since"]))
        self.assertEqual(self.visit()["reply"], "answered")

    def test_silence_proves_nothing_unless_the_queue_shows_a_plain_run(self):
        uploads = said(RUNNING.replace("false\tfalse\tfalse", "false\ttrue\tfalse"))
        moved, left, down = said(RUNNING.replace("exec1", "exec2")), said(), said("Failed to fetch ads", 1)
        for queue in ([uploads], [said(RUNNING), uploads], [moved], [left], [down]):
            self.tools.pings[STARTER], self.tools.queue = [SILENCE] * 2, list(queue)
            self.assertEqual(self.visit()["reply"], "unknown", queue)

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
        self.assertEqual((self.visit()["reply"], self.tools.count("condor_ping")), ("gone", 1))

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


class Addresses(unittest.TestCase):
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
