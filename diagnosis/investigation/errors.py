"""Chooses the error in a suspect's own logs that is likeliest to name the cause."""

import re
from collections.abc import Iterable

from ...model.finding import Evidence
from ..context.suspect import Suspect
from ..evidence import cite
from ..unexplained.failures import Group, telling_line
from ..unexplained.forms import Form

_BEFORE_THE_HARM = 120.0
_NAMES_A_CAUSE = re.compile(
    r"(?i)errno|No such file|denied|not permitted|Read-only|No space|Too many|Cannot allocate|Stale file|^ERROR"
)
_ONE_RESTART = 2  # seconds in which a daemon's restart ends its children
_A_DEATH = re.compile(r"died (?:on|due to|with) signal")  # the errors of clearing up after it follow, and say less
_NAMES_A_THING = re.compile(r"(?:^|[\s'\"(=])/\w|\b[A-Z]{2,}(?:_[A-Z]+)+\b")


def most_telling(suspect: Suspect, groups: Iterable[Group]) -> Evidence | None:
    """A line that was there long before the harm is no clue to it. Of equal lines, the first is nearest the cause."""
    earliest = suspect.since - _BEFORE_THE_HARM
    if suspect.machine:  # fetched logs are on the head's clock already
        earliest += suspect.machine.skew
    recent = [group for group in groups if group.spells and group.spells[-1].last.time >= earliest]

    def weight(group: Group) -> tuple[object, ...]:
        first = group.spells[0].first
        line = telling_line(first)
        keeps_dying = _A_DEATH.search(line) and sum(spell.seconds for spell in group.spells) > _ONE_RESTART
        return (
            not group.passing or bool(keeps_dying),
            first.time >= earliest,
            group.form is Form.FAILURE,
            bool(_A_DEATH.search(line)),
            bool(_NAMES_A_CAUSE.search(line)) + bool(_NAMES_A_THING.search(line)),
            sum(spell.count for spell in group.spells) > 1,
            -first.time,
            -first.offset,
        )

    if not recent:
        return None
    record = max(recent, key=weight).spells[-1].last
    return cite([record])[0]._replace(text=telling_line(record))
