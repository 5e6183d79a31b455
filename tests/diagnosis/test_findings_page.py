"""docs/findings.md says what the code does."""

import re
from pathlib import Path

import pytest

from condortop.diagnosis.rule import built_in_kinds, default_thresholds

KINDS, DEFAULTS = built_in_kinds(), default_thresholds()
PAGE = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()


ROWS = {
    row[1]: row[0] for row in re.finditer(r"^\| `([a-z-]+)` \| (?:critical|warning|info|job).*", PAGE, re.MULTILINE)
}
TOLD_BELOW_THE_TABLE = ("black-hole", "logs")


def thresholds_in(text):
    return {(name, float(value)) for name, value in re.findall(r"`(\w+)` = (\d+(?:\.\d+)?)", text)}


def test_the_page_and_the_code_have_the_same_kinds():
    assert sorted(ROWS) == sorted(KINDS)


@pytest.mark.parametrize("kind", DEFAULTS)
def test_the_thresholds_are_the_defaults(kind):
    defaults, in_row = set(DEFAULTS[kind].items()), thresholds_in(ROWS.get(kind, ""))
    assert in_row <= defaults <= (thresholds_in(PAGE) if kind in TOLD_BELOW_THE_TABLE else in_row)


def test_every_cause_is_a_kind():
    assert {cause.kind.name for kind in KINDS.values() for cause in kind.causes} <= KINDS.keys()
