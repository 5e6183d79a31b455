"""What a slot's row stands for and is filtered by, in every table that has such rows."""

from collections.abc import Callable
from typing import Any

from ...model.pool import Pool
from ...model.slot import Slot
from ..base.filter_words import Field
from ..base.selection import Selection
from .slot_columns import user_name


def slot_subject(slot: Slot, pool: Pool) -> Selection:
    return Selection(slot.host, slot, job=pool.key_of(slot))


def slot_fields() -> list[Field[Any]]:
    """The filter's fields for slots. They are empty for any other row."""

    def field(name: str, text: Callable[[Slot], str | None], is_whole: bool = False) -> Field[Any]:
        def text_of_row(row: object) -> str:
            if isinstance(row, Slot):
                return text(row) or ""
            return ""

        return Field[Any](name, text_of_row, is_whole)

    return [
        field("reason", lambda slot: slot.broken),
        field("user", user_name, is_whole=True),
        field("schedd", lambda slot: slot.schedd),
    ]
