"""What holds for every test: pools start only when asked for, and under CI nothing skips."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.needs import NO_BINDINGS_EXIST

POOL_TESTS = Path(__file__).resolve().parent / "pool"

# Hypothesis would fail a test for being slow, which on a busy machine any test is.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")


def pytest_addoption(parser):
    parser.addoption("--pools", action="store_true", help="also run tests/pool, on real HTCondor pools; needs root")


def pytest_configure(config):
    if config.getoption("pools"):
        return
    for argument in config.args:
        path = config.invocation_params.dir / argument.partition("::")[0]
        if path.resolve().is_relative_to(POOL_TESTS):
            raise pytest.UsageError(f"{argument} starts real HTCondor pools. As root: tests/run --pools {argument}")


def pytest_ignore_collect(collection_path, config):
    if collection_path.resolve() == POOL_TESTS and not config.getoption("pools"):
        return True
    return None


def pytest_report_header(config):
    if config.getoption("pools"):
        return []
    return ["tests/pool is left out: --pools runs it, as root"]


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip_under_ci((yield))


def forbid_skip_under_ci(report):
    """CI installs all that the tests need, so a skip there is a test that has silently stopped running."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not reason.endswith(NO_BINDINGS_EXIST):
            report.outcome = "failed"
            report.longrepr = f"Under CI no test may skip. {reason}"
    return report
