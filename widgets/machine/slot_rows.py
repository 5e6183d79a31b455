"""What a slot's row stands for and is filtered by, in every table that has such rows."""

from collections.abc import Callable
from typing import Any

from ...model.pool import Pool
from ...model.slot import Slot
from ..base.filter_words import Field
from ..base.selection import Selection


def slot_subject(slot: Slot, pool: Pool) -> Selection:
    return Selection(slot.host, slot, job=pool.key_of(slot))


def slot_fields() -> list[Field[Any]]:
    """A row that is no slot has none of these."""

    def field(name: str, text: Callable[[Slot], str | None], is_whole: bool = False) -> Field[Any]:
        return Field[Any](name, lambda row: (text(row) or "") if isinstance(row, Slot) else "", is_whole)

    return [
        field("reason", lambda slot: slot.broken),
        field("user", lambda slot: (slot.user or "").partition("@")[0], is_whole=True),
        field("schedd", lambda slot: slot.schedd),
    ]
