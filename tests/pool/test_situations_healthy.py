"""Pools that look troubled, and in which nothing is wrong."""

import pytest

from support.situations import assert_right_answer

SITUATIONS = [
    "healthy-checkpoints",
    "healthy-drain",
    "healthy-full-pool",
    "healthy-slow-image",
    "healthy-fast-rotation",
]


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(new_pool, name):
    assert_right_answer(new_pool, name)
