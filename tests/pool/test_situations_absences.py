"""Machines that are missing or useless, with no daemon that says so."""

import pytest

from support.situations import assert_right_answer

SITUATIONS = [
    "wrong-collector",
    "startd-cannot-start",
    "no-working-starter",
    "start-does-not-parse",
    "no-disk-for-slots",
    "healthy-node-retired",
]


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(new_pool, name):
    assert_right_answer(new_pool, name)
