import json
import unittest

from condortop.probe.jobs import excerpts as why_excerpts
from condortop.probe.jobs.excerpts import Events, Mentions, SlotStretches, StarterStretches, excerpt


def cut(text, picker):
    data = text.encode()
    found = excerpt(lambda offset, count: data[offset : offset + count], len(data), picker)
    for number, offset, piece in found["pieces"]:
        assert data[offset:].startswith(piece.encode()[:20]) and data[:offset].count(b"\n") + 1 == number
    return "".join(piece[2] for piece in found["pieces"]), found["cut"]


def stamped(*lines):
    return "".join("12/25/26 07:10:09 " + line + "\n" for line in lines)


def marked(*lines):
    """A log, and those of its lines that start with +."""
    return stamped(*(line.lstrip("+") for line in lines)), stamped(*(line[1:] for line in lines if line[0] == "+"))


class Excerpts(unittest.TestCase):
    def test_a_slot_is_followed_from_the_job_to_the_end_of_its_claim(self):
        log, wanted = marked(
            "Initiating quick draining.",
            "slot1_10: Remote job ID is 1.01",
            "+slot1_1: Remote job ID is 1.0",
            "slot1_10: State change: PREEMPT is TRUE",
            "+Initiating graceful draining.",
            "CronJob: Initializing job 'mips'",
            "+slot1_1[1.0]: State change: starter exited",
            "+slot1_1: Remote job ID is 2.0",
            "slot1_1: State change: PREEMPT is TRUE",
        )
        picker = SlotStretches("1.0")
        self.assertEqual(cut(log, picker), (wanted, False))
        self.assertEqual(picker.slots, {"slot1_1"})

    def test_a_starter_is_followed_to_its_end(self):
        log, wanted = marked(
            "Starting a VANILLA universe job with ID: 1.05",
            "+Starting a VANILLA universe job with ID: 1.0",
            "+**** condor_starter (condor_STARTER) pid 94 EXITING WITH STATUS 0",
            "Submitting machine is head",
        )
        self.assertEqual(cut(log, StarterStretches("1.0"))[0], wanted)

    def test_mentions_take_their_further_lines_along(self):
        wanted = stamped('(1.0) (7): ERROR "first') + 'second" at line 1\n'
        log = stamped("(11.0) (6): other", "job 1.01") + wanted + stamped("(2.0) (8): other") + "more\n"
        self.assertEqual(cut(log, Mentions("1.0"))[0], wanted)

    def test_a_schedds_restart_comes_with_the_job(self):
        wanted = stamped("** condor_schedd (CONDOR_SCHEDD) STARTING UP", "Started shadow for job 1.0 on slot1@a")
        self.assertEqual(cut(stamped("Got SIGTERM") + wanted, Mentions("1.0"))[0], wanted)

    def test_events_come_whole_in_every_format_and_across_blocks(self):
        forms = (
            lambda job: "004 ({:03}.{:03}.000) 2026-12-25 07:10:12 Job was evicted.\n\tbody\n...\n".format(*job),
            lambda job: '<c>\n<a n="Proc"><i>{1}</i></a>\n<a n="Cluster"><i>{0}</i></a>\n</c>\n'.format(*job),
            lambda job: json.dumps({"Proc": job[1], "Cluster": job[0]}, indent=4) + "\n",
        )
        for event in forms:
            others = event((12, 1)) + event((120, 0))
            log = (others * 9000 + event((12, 0))) * 3
            self.assertEqual(cut(log, Events("12.0"))[0], event((12, 0)) * 3)

    def test_a_file_that_is_no_event_log_gives_nothing_away(self):
        self.assertEqual(cut("root:secret (012.000.000)\n...\n", Events("12.0"))[0], "")

    def test_a_flood_is_bounded_and_says_so(self):
        count = why_excerpts.MOST_LINES
        text, was_cut = cut(stamped(*("job 1.0 line {}".format(n) for n in range(count + 5))), Mentions("1.0"))
        self.assertEqual((text.count("\n"), was_cut), (count, True))
        self.assertIn("line {}\n".format(count + 4), text)

    def test_a_long_line_is_not_cut_inside_a_secret(self):
        line = "job 1.0 " + "x" * (why_excerpts.LONGEST_LINE - 60) + " <192.0.2.1:9618>#1#2#" + "ab" * 32
        self.assertNotIn("#", cut(stamped(line), Mentions("1.0"))[0])
