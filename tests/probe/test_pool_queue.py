import unittest
from unittest import mock

from condortop.probe.base.state import SharedFile
from condortop.probe.condor import unanswered
from condortop.probe.condor.query import QUEUE, ToolQuery
from condortop.probe.condor.tools import Result
from condortop.probe.context import Context
from condortop.probe.pool import queue as pool_queue
from condortop.probe.pool.intervals import MOST_AT_ONCE, UpdateIntervals

# As condor_q 23.9 prints it.
JOB = (
    '{}\t0\t{}\t"alice"\t1798182174\t5\t"/home/alice/job.sh"\t1\t64\tundefined\t0\t"slot1_1@exec1.example.org"\t'
    'undefined\t"<192.0.2.11:9618?addrs=192.0.2.11-9618&sock=startd_29_c8bd>#1798182168#1#..."\tfalse\tundefined\t'
    "false\tundefined\tundefined\n"
)


COLUMNS = (
    "ClusterId ProcId JobStatus Owner EnteredCurrentStatus JobUniverse CmdBasename RequestCpus RequestMemory "
    "MemoryUsage NumJobStarts RemoteHost LastRemoteHost StartdBirthday TransferringInput TransferringOutput "
    "TransferQueued HoldReasonCode HoldReason"
)


class Schedd:
    version, settings = "10.0.9", {}  # a version that is never asked to stream

    def __init__(self, statuses):
        self.statuses = statuses
        self.error = ""

    def run(self, argv, deadline, env):
        test = argv[argv.index("-constraint") + 1] if "-constraint" in argv else ""
        jobs = [job for job in self.statuses.items() if not test or (job[1] == 1) == ("==" in test)]
        asked = argv[argv.index("-af:tV") + 1 :]
        names = COLUMNS.replace("CmdBasename", "Cmd").replace("StartdBirthday", "PublicClaimId").split()
        out = ""
        for job in jobs[: int(argv[argv.index("-limit") + 1])]:
            values = JOB.format(*job).rstrip().split("\t")
            out += "\t".join(values[names.index(name)] if name in names else "undefined" for name in asked) + "\n"
        return Result(int(bool(self.error)), out, self.error, False, 0.1)


class Queue(unittest.TestCase):
    def setUp(self):
        self.sent = []
        examining = mock.patch.object(pool_queue.idle.IdleWatch, "examine")
        examining.start()
        self.addCleanup(examining.stop)
        self.schedd = Schedd({1: 2, 2: 1, 3: 1})
        self.watch = pool_queue.QueueWatch(
            Context(self.sent.append), self.schedd, "head", ToolQuery(QUEUE, COLUMNS.split())
        )

    def look(self):
        del self.sent[:]
        self.watch.look()
        data = [message["data"] for message in self.sent]
        return tuple([item for each in data for item in each.get(part, ())] for part in ("rows", "gone"))

    def test_only_changes_are_sent(self):
        self.assertEqual(len(self.look()[0]), 3)
        self.assertEqual(self.look(), ([], []))
        self.schedd.statuses = {2: 2, 3: 1}
        rows, gone = self.look()
        self.assertEqual(([row[:3] for row in rows], gone), ([[2, 0, 2]], ["1.0"]))

    def test_like_jobs_are_sent_as_ranges_and_only_those_that_left_are_gone(self):
        def look(procs):
            whole = Schedd.run(self.schedd, ["-limit", "9", "-af:tV", *self.watch._all_jobs.columns], 0, {}).out
            out = "".join(whole.replace("\t0\t", f"\t{proc}\t", 1) for proc in procs)
            with mock.patch.object(self.schedd, "run", return_value=Result(0, out, "", False, 0.1)):
                rows, gone = self.look()
            counts = [count for message in self.sent for count in message["data"].get("jobs", ())]
            return [row[1] for row in rows], counts, sorted(gone)

        self.schedd.statuses = {7: 1}
        self.assertEqual(look([1500, *range(1200)]), ([0, 1000, 1500], [1000, 200, 1], []))
        self.assertEqual(
            look(set(range(1200)) - {1000, 1100}), ([1001, 1101], [99, 99], ["7.1000", "7.1100", "7.1500"])
        )

    def test_a_claim_leaves_the_machine_as_its_startds_birthday_alone(self):
        row = self.look()[0][0]
        self.assertIn(1798182168, row)
        self.assertNotIn("#", repr(row))

    def test_a_failure_removes_no_job(self):
        self.look()
        self.schedd.error = "-- Failed to fetch ads from: <192.0.2.10:9618> : head\n\nExtra Info: You probably saw"
        self.assertEqual(self.look(), ([], []))
        self.assertEqual(self.sent[-1]["data"]["why"], "Failed to fetch ads from: <192.0.2.10:9618> : head")

    def test_a_long_queue_loses_idle_jobs_first_and_says_so(self):
        self.schedd.statuses = {cluster: 1 if cluster < 50 else 2 for cluster in range(55)}
        with mock.patch.multiple(pool_queue, MOST_JOBS=10, MOST_IDLE=3):
            self.assertEqual([row[0] for row in self.look()[0]], [0, 1, 2, 50, 51, 52, 53, 54])
        self.assertIn("idle jobs", self.sent[-1]["data"]["left_out"])


class Startds:
    version, settings = "23.9.6", {}

    def __init__(self):
        self.asked = []

    def runs(self, _subsystem):
        return []

    def run(self, argv, deadline, env=None):
        if argv[0] == "condor_status":
            return Result(0, "", "", False, 0.1)
        name = argv[argv.index("-name") + 1]
        self.asked.append(name)
        return Result(0, "300\n", "", False, 0.1) if name == "slow" else Result(-9, "", "", True, deadline)


class LateNodes(unittest.TestCase):
    def setUp(self):
        in_memory = mock.patch.object(unanswered, "FILE", SharedFile("unanswered.json", 1, list))
        in_memory.start()
        self.addCleanup(in_memory.stop)

    def test_a_silent_one_is_not_asked_by_every_check(self):
        startds = Startds()
        for _ in range(5):
            intervals = UpdateIntervals(startds, None, 5)
            intervals.update({"dead": ("slot1@dead", 900)}, 1000)
            self.assertEqual(intervals.answers, {"dead": None})
        self.assertEqual(len(startds.asked), 2)

    def test_only_late_nodes_are_asked_and_once_for_each_silence(self):
        startds = Startds()
        intervals = UpdateIntervals(startds, None, 5)
        ads = {"slow": ("slot1@slow", 900), "dead": ("slot1@dead", 900), "odd": ("slot1@-debug", 900)}
        for now in (1000, 1010):
            intervals.update(dict(ads, well=("slot1@well", now - 3)), now)
        self.assertEqual(sorted(startds.asked), ["dead", "slow"])
        self.assertEqual(intervals.answers, {"slow": 300, "dead": None})
        intervals.update({"slow": ("slot1@slow", 1200), "dead": ("slot1@dead", 1299)}, 1300)
        self.assertEqual((len(startds.asked), intervals.answers), (2, {"slow": 300}))

    def test_a_few_at_a_time(self):
        startds = Startds()
        UpdateIntervals(startds, None, 5).update({str(n): ("slot1@%d" % n, 0) for n in range(100)}, 1000)
        self.assertEqual(len(startds.asked), MOST_AT_ONCE)
