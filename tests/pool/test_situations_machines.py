"""Faults whose cause only an investigation of the machine finds."""

import pytest

from support.situations import assert_right_answer

SITUATIONS = [
    "clock-skew",
    "duplicate-name",
    "expired-token",
    "fills-scratch",
    "log-disk-full",
    "uid-domain",
]


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(new_pool, name):
    assert_right_answer(new_pool, name)
