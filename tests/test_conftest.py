"""The rules of conftest.py, by running pytest."""

import os
import subprocess
import sys

import pytest

from support.pool import ROOT

POOL_FILE = "tests/pool/test_cron.py"


def run_pytest(*arguments, cwd=ROOT, ci=""):
    argv = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    environment = {**os.environ, "CI": ci, "PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run(argv, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_naming_a_pool_test_without_the_flag_says_what_to_do():
    done = run_pytest("--collect-only", POOL_FILE)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert f"tests/run --pools {POOL_FILE}" in done.stdout


def test_naming_a_windows_test_without_the_flag_says_what_to_do():
    done = run_pytest("--collect-only", "tests/windows")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "tests/run --wine tests/windows" in done.stdout


@pytest.mark.parametrize("flag", [[], ["--pools"]], ids=["without", "with"])
def test_pool_tests_are_collected_only_with_the_flag(flag):
    others = [f"--ignore={path}" for path in (ROOT / "tests").iterdir() if path.name != "pool"]
    others += [f"--ignore={path}" for path in (ROOT / "tests" / "pool").iterdir() if path != ROOT / POOL_FILE]
    assert (POOL_FILE in run_pytest("--collect-only", "-q", *flag, *others).stdout) == bool(flag)


@pytest.mark.parametrize(("ci", "outcome"), [("", "2 skipped"), ("true", "1 failed, 1 error")])
def test_a_skip_is_a_failure_only_under_ci(tmp_path, ci, outcome):
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_one():\n    pytest.skip('needs tmux')\n")
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    done = run_pytest("-p", "conftest", "--continue-on-collection-errors", "-ra", cwd=tmp_path, ci=ci)
    assert outcome in done.stdout
    assert "needs tmux" in done.stdout
