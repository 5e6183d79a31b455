import os
import shutil
import tempfile
import unittest

from condortop.probe.base.owner import UserAccount, open_as, run_as
from condortop.probe.base.refusal import Refusal
from condortop.probe.condor import tools

NOBODY = UserAccount("nobody", 65534, 65534)


class ToolsTest(unittest.TestCase):
    def test_output_errors_and_status(self):
        result = tools.run(["sh", "-c", "echo out; echo trouble >&2; exit 3"], 60)
        self.assertEqual((result.code, result.out, result.why, result.ok), (3, "out\n", "trouble", False))

    def test_a_tool_that_hangs_is_killed_with_its_children(self):
        result = tools.run(["sh", "-c", "sleep 600 & wait"], 0.2)  # a living child would hold the pipe open
        self.assertTrue(result.timed_out)

    def test_endless_output_is_refused(self):
        self.assertRaisesRegex(Refusal, "more than", tools.run, ["cat", "/dev/zero"], 60)

    def test_a_missing_tool_is_named(self):
        self.assertRaisesRegex(Refusal, "/no/such could not be run", tools.run, ["/no/such"], 60)


@unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
class OwnerTest(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.folder)
        os.chmod(self.folder, 0o755)

    def file(self, mode):
        path = os.path.join(self.folder, oct(mode))
        with open(path, "w") as file:
            file.write("text")
        os.chmod(path, mode)
        return path

    def test_work_runs_without_roots_ids_and_groups(self):
        self.assertEqual(run_as(NOBODY, lambda: [*os.getresuid(), os.getgid(), *os.getgroups()]), [65534] * 5)
        self.assertEqual(tools.run(["id", "-u"], 60, account=NOBODY).out, "65534\n")

    def test_a_large_result_comes_whole(self):
        self.assertEqual(run_as(NOBODY, lambda: "x\n" * 1000000), "x\n" * 1000000)

    def test_files_open_with_that_users_rights(self):
        with os.fdopen(open_as(NOBODY, self.file(0o644))) as file:
            self.assertEqual(file.read(), "text")
        self.assertRaises(PermissionError, open_as, NOBODY, self.file(0o640))

    def test_a_fifo_is_not_opened(self):
        os.mkfifo(os.path.join(self.folder, "fifo"))
        self.assertRaisesRegex(Refusal, "not a regular file", open_as, NOBODY, os.path.join(self.folder, "fifo"))
