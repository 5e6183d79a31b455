"""Faults that hold jobs at one stage."""

import pytest

from support.situations import assert_right_answer

SITUATIONS = [
    "fw-inbound",
    "never-activated",
    "max-jobs-submitted",
    "start-undefined",
    "execute-unwritable",
    "limit-of-zero",
    "dagman-not-executable",
    "held-before-running",
]


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(new_pool, name):
    assert_right_answer(new_pool, name)
