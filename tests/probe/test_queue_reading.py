import unittest
from unittest import mock

from condortop.probe.condor.query import QUEUE, NoAnswer, ToolQuery
from condortop.probe.condor.tools import Result
from condortop.probe.queue import reading
from condortop.probe.queue.expressions import read_ads
from condortop.probe.queue.ranges import JobRange

QUERY = ToolQuery(QUEUE, ["ClusterId", "ProcId", "RequestMemory"], limit=9999)


class Tools:
    """Jobs as (cluster, proc, RequestMemory), printed as by condor_q 23.9. Its only expressions are bare names."""

    version, settings = "23.9.6", {}

    def __init__(self, jobs):
        self.jobs = jobs
        self.asked = []
        self.fails = ""

    def run(self, argv, deadline, on_output=None, env=None, given=None):
        way = "stream" if on_output else "evaluate" if given else "each"
        self.asked.append(way)
        if way == self.fails:
            return Result(1, "", "-- Failed to fetch ads", False, 0.1)
        if given:
            return self.rows(read_ads(given.decode().replace("]\n[", "]\n,\n[")))
        ads = [
            {"ClusterId": cluster, "Need": 77, "ProcId": proc, "RequestMemory": memory}
            for cluster, proc, memory in self.jobs[: int(argv[argv.index("-limit") + 1])]
        ]
        if way == "each":
            return self.rows({name.lower(): str(value) for name, value in ad.items()} for ad in ads)
        wanted = argv[argv.index("-attributes") + 1].lower().split(",")
        lines = ["; ".join(f"{name} = {ad[name]}" for name in sorted(ad) if name.lower() in wanted) for ad in ads]
        out = ("{\n" + "\n,\n".join(f"[ {line} ]" for line in lines) + "\n}\n").encode()
        for start in range(0, len(out), 4096):
            on_output(out[start : start + 4096])
        return Result(0, "", "", False, 0.1)

    def rows(self, ads):
        out = ""
        for ad in ads:
            memory = ad["requestmemory"]
            value = ad.get(memory.lower(), "undefined") if memory.isalpha() else memory
            out += "\t".join([ad["clusterid"], ad["procid"], value]) + "\n"
        return Result(0, out, "", False, 0.1)


def cluster(number, jobs, memory=64):
    return [(number, proc, memory) for proc in range(jobs)]


class Reading(unittest.TestCase):
    def read_twice(self, tools):
        """Each time as if every job had been evaluated."""
        expected = reading.ranges_in(reading.ask(Tools(tools.jobs), QUERY))
        reader = reading.QueueReader(tools)
        for _ in range(2):
            self.assertEqual(reader.read(QUERY), expected)
        return expected[0]

    def test_a_short_queue_takes_one_query(self):
        tools = Tools(cluster(1, reading.SHORT))
        self.read_twice(tools)
        self.assertEqual(tools.asked, ["each", "each"])

    def test_a_long_queue_is_streamed(self):
        tools = Tools(cluster(1, 400) + cluster(2, 400, 128))
        self.assertEqual(self.read_twice(tools), [JobRange([1, 0, 64], 400), JobRange([2, 0, 128], 400)])
        self.assertEqual(tools.asked, ["each", "stream", "evaluate", "stream", "evaluate"])

    def test_an_attribute_that_an_expression_uses_is_asked_for_from_then_on(self):
        tools = Tools(cluster(1, 400, "Need"))
        self.assertEqual(self.read_twice(tools), [JobRange([1, 0, 77], 400)])
        self.assertEqual(tools.asked.count("stream"), 3)

    def test_jobs_that_use_their_own_number_are_not_alike(self):
        tools = Tools(cluster(1, 400) + cluster(2, 3, "ProcId"))
        self.assertEqual([each.row for each in self.read_twice(tools)[1:]], [[2, 0, 0], [2, 1, 1], [2, 2, 2]])
        self.assertEqual(tools.asked.count("each"), 1)

    def test_a_queue_that_begins_varied_is_not_streamed(self):
        tools = Tools([(number, 0, 64) for number in range(400)])
        self.read_twice(tools)
        self.assertEqual(tools.asked, ["each", "each", "each"])

    def test_a_queue_that_turns_out_varied_is_not_streamed_again(self):
        for most in (100, 1000):
            tools = Tools(cluster(1, 400) + [(number, 0, 64) for number in range(2, 400)])
            with mock.patch.object(reading, "MOST_DISTINCT", most):
                self.read_twice(tools)
            self.assertEqual((tools.asked.count("stream"), tools.asked[-1]), (1, "each"))

    def test_ads_that_cannot_be_evaluated_here_are_left_to_condor_q(self):
        tools = Tools(cluster(1, 400))
        tools.fails = "evaluate"
        self.read_twice(tools)
        self.assertEqual(tools.asked, ["each", "stream", "evaluate", "each", "each"])

    def test_an_older_condor_q_is_not_asked_to_stream(self):
        tools = Tools(cluster(1, 400))
        tools.version = "10.0.9"
        self.read_twice(tools)
        self.assertEqual(tools.asked, ["each", "each"])

    def test_a_stream_that_fails_is_no_empty_queue(self):
        tools = Tools(cluster(1, 400))
        tools.fails = "stream"
        with self.assertRaisesRegex(NoAnswer, "Failed to fetch ads"):
            reading.QueueReader(tools).read(QUERY)
