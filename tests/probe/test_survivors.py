"""A process that SIGKILL does not end, as in state D, is not reported as killed."""

import unittest
from unittest import mock

from condortop.probe.processes.family import Member
from condortop.probe.processes.reader import Stat
from condortop.probe.steps import process


class SurvivorTest(unittest.TestCase):
    def test_only_what_has_gone_was_killed(self):
        states = {70: "D", 71: "S"}
        work = mock.Mock(notes=[], wait=lambda what, condition, seconds: condition())
        work.session.doomed = {pid: Member(Stat(pid, 1, 1, "ls", "S", 0, 0, 1, 1, None), 0) for pid in states}

        def send(member, number):
            states[71] = None
            return True

        with mock.patch.multiple(
            process,
            send=send,
            why_untouchable=lambda member: None,
            state_of=lambda member: states[member.pid],
            is_alive=lambda member: states[member.pid] is not None,
        ):
            self.assertIn("Still there: pid 70 (state D).", process.clear_doomed(work))
        self.assertEqual(work.notes, ["Killed what HTCondor left behind: pid 71"])
