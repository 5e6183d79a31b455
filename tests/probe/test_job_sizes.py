"""A job's memory without its mapped files is read again only for processes that have changed."""

import threading
import unittest
from unittest import mock

from condortop.probe.machine import job_sizes
from condortop.probe.processes.family import JOB, STARTER, Member
from condortop.probe.processes.reader import Stat

MEGABYTE = 1 << 20


def member(pid, role):
    made = Member(Stat(pid, 1, 5, "job", "S", 0.0, 40 * MEGABYTE, 1, 1, None), 0.0)
    made.role, made.starter = role, 10
    return made


class JobSizesTest(unittest.TestCase):
    @mock.patch.object(job_sizes, "read_ad", return_value=[])
    def test_only_a_process_that_has_changed_is_read_again(self, _read_ad):
        context, reported = mock.Mock(), threading.Event()
        reported.set()
        members = context.scanner.members = {10: member(10, STARTER), 11: member(11, JOB), 12: member(12, JOB)}
        read = context.scanner.reader.unmapped_memory
        read.return_value = 20 * MEGABYTE
        sizes = job_sizes.JobSizes(context, reported)
        sizes.gather()

        read.reset_mock()
        read.return_value = 50 * MEGABYTE
        members[12].stat = members[12].stat._replace(rss=70 * MEGABYTE)
        sizes.gather()

        read.assert_called_once_with(12)
        context.publish_if_changed.assert_called_with("jobs", {"10": {"unmapped_mb": 70, "largest_mb": 50}})
