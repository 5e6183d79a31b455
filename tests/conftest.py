"""What holds for every test: pools and Wine start only when asked for, and under CI nothing skips."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.needs import NO_BINDINGS_EXIST

TESTS = Path(__file__).resolve().parent
# These folders need root, and run only with their option. Each comes with what it starts.
ON_REQUEST = {"pool": ("pools", "real HTCondor pools"), "windows": ("wine", "a Windows node under Wine")}

# Hypothesis would fail a test for being slow, which on a busy machine any test is.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")


def pytest_addoption(parser):
    for folder, (option, started) in ON_REQUEST.items():
        parser.addoption(f"--{option}", action="store_true", help=f"also run tests/{folder}, on {started}; needs root")


def left_out(config):
    return {folder: request for folder, request in ON_REQUEST.items() if not config.getoption(request[0])}


def pytest_configure(config):
    for argument in config.args:
        path = config.invocation_params.dir / argument.partition("::")[0]
        for folder, (option, started) in left_out(config).items():
            if path.resolve().is_relative_to(TESTS / folder):
                raise pytest.UsageError(f"{argument} starts {started}. As root: tests/run --{option} {argument}")


def pytest_ignore_collect(collection_path, config):
    if collection_path.resolve() in (TESTS / folder for folder in left_out(config)):
        return True
    return None


def pytest_report_header(config):
    return [
        f"tests/{folder} is left out: --{option} runs it, as root" for folder, (option, _) in left_out(config).items()
    ]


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
