from datetime import datetime

import pytest

from condortop.model.period import Period, read_period
from condortop.model.problem import Problem

NOW = datetime(2026, 3, 4, 9, 30).timestamp()  # a Wednesday


@pytest.mark.parametrize(
    ("text", "seconds"), [("24h", 86400), ("90m", 5400), ("1.5 hours", 5400), ("2W", 1209600), ("week", 604800)]
)
def test_a_length(text, seconds):
    assert read_period(text, NOW) == Period(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("8:00", "2026-03-04 08:00"),
        ("18:00", "2026-03-03 18:00"),
        ("today", "2026-03-04 00:00"),
        ("yesterday 6:15", "2026-03-03 06:15"),
        ("Friday 17:00", "2026-02-27 17:00"),
        ("wednesday", "2026-02-25 00:00"),
        ("2026-03-01", "2026-03-01 00:00"),
        ("2026-03-01T18:00Z", "2026-03-01 18:00+00:00"),
    ],
)
def test_a_time(text, moment):
    assert read_period(text, NOW) == Period(since=int(datetime.fromisoformat(moment).timestamp()))


@pytest.mark.parametrize("text", ["", "24", "0h", "-1h", "25:00", "soon", "today 23:00", "2031-01-01", "999999w"])
def test_what_is_no_time_in_the_past_is_refused(text):
    with pytest.raises(Problem):
        read_period(text, NOW)
