"""Jobs that `why` must explain, and starters that the head must find stuck."""

import pytest

from support.situations import assert_right_answer

SITUATIONS = [
    "config-not-applied",
    "dag-hung-post",
    "parent-quota",
    "transfer-queue-jam",
    "stuck-among-many",
    "stuck-on-private-network",
]


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(new_pool, name):
    assert_right_answer(new_pool, name)
