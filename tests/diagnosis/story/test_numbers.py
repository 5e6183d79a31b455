import pytest

from condortop.diagnosis.facts.runs.witness import number


@pytest.mark.parametrize(
    ("value", "expected"),
    [("12", 12), ("-9", -9), (3.7, 3), ("", None), (None, None), ("--5", None), ("9" * 19, None), (1e18, None)],
)
def test_a_field_is_a_whole_number_or_none(value, expected):
    assert number(value) == expected
