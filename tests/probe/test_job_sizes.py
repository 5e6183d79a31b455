"""A job's memory without its mapped files is read again only for processes that have changed."""

import contextlib
import os
import shutil
import tempfile
import threading
import unittest
from unittest import mock

from condortop.probe.base.owner import UserAccount
from condortop.probe.machine import job_sizes, sandbox
from condortop.probe.processes.family import JOB, STARTER, Member
from condortop.probe.processes.reader import Stat

MEGABYTE = 1 << 20


def member(pid, role):
    made = Member(Stat(pid, 1, 5, "job", "S", 0.0, 40 * MEGABYTE, 1, 1, None), 0.0)
    made.role, made.starter = role, 10
    return made


class JobSizesTest(unittest.TestCase):
    @mock.patch.object(job_sizes, "read_ads", return_value={})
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


@unittest.skipUnless(os.geteuid() == 0, "acting as another user needs root")
class ManySandboxesTest(unittest.TestCase):
    def test_each_is_read_with_its_own_owners_rights_in_one_process_for_each_owner(self):
        top = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, top)
        # A starter's pid, the owner of its sandbox, and the only user who may read its ad.
        layout = [(1, 5001, 5001), (2, 5002, 5002), (3, 5001, 5002), (4, 5001, 0), (5, 5001, 5001)]
        places = {}
        for starter, owner, reader in layout:
            folder = f"{top}/dir_{starter}"
            os.mkdir(folder, 0o700)
            os.chown(folder, owner, owner)
            with open(os.open(folder + "/.machine.ad", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                file.write(f"Cpus = {starter}\n")
            os.chown(folder + "/.machine.ad", reader, reader)
            places[starter] = os.open(folder, os.O_PATH), folder, UserAccount(str(owner), owner, owner)
            self.addCleanup(os.close, places[starter][0])

        @contextlib.contextmanager
        def held(_context, starter):
            yield places[starter]

        with mock.patch.object(sandbox, "_held", held), mock.patch.object(os, "fork", side_effect=os.fork) as fork:
            ads = sandbox.read_ads(None, list(places), ".machine.ad", ["cpus"])
        self.assertEqual(ads, {starter: {"cpus": starter} for starter in (1, 2, 5)})
        self.assertEqual(fork.call_count, 2)
