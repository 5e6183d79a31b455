import unittest

from condortop.probe.processes.reader import Stat
from condortop.probe.processes.reaped import ReapedTime


def stat(pid, ppid, own=0.0, children=0.0):
    return Stat(pid, ppid, pid, "x", "S", own, 0, 1, 0, None, children)


class ReapedTimeTest(unittest.TestCase):
    def unseen(self, *samples):
        reaped = ReapedTime()
        for sample in samples:
            reaped.update({each.pid: each for each in sample})
        return reaped.of(10)

    def test_children_that_were_never_seen_count(self):
        self.assertEqual(self.unseen([stat(10, 1, children=1)], [stat(10, 1, children=3)]), 3)

    def test_descendants_that_were_seen_count_only_for_their_last_moments(self):
        before = [stat(10, 1), stat(11, 10, own=100), stat(12, 11, own=50)]
        self.assertEqual(self.unseen(before, [stat(10, 1, children=151)]), 1)

    def test_also_when_the_parent_was_read_before_it_reaped(self):
        self.assertEqual(
            self.unseen([stat(10, 1), stat(11, 10, own=100)], [stat(10, 1)], [stat(10, 1, children=101)]), 1
        )
