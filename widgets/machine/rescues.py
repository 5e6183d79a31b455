"""The sandboxes that were saved on the opened machines."""

from collections.abc import Sequence

from ...model.names import short_host
from ...model.order import job_order
from ...model.rescue import Rescue
from ...model.text import size
from ...themes.tones import Tone
from ..base.cells import elapsed
from ..base.columns import Column
from ..base.filter_words import Field
from ..base.lines import Line
from ..base.outline import Shape
from ..base.selection import Selection
from ..base.spans import Cell, toned, wrap
from ..base.table import Table

_TONES = {"delivered": Tone.GOOD, "waiting": Tone.WARNING, "unreadable": Tone.CRITICAL}
_MOST_DETAIL = 5  # lines under the rows


def _searched(rescue: Rescue) -> str:
    return f"{rescue.job} {rescue.owner} {rescue.host} {rescue.state} {rescue.path}"


def _ending(rescue: Rescue) -> Cell:
    if rescue.trouble:
        return toned(rescue.trouble, Tone.CRITICAL)
    return rescue.ending


def _details(rescue: Rescue) -> list[str]:
    details = [f"In {rescue.path}"]
    if rescue.delivered:
        details.append(f"Delivered to {rescue.delivered.host}:{rescue.delivered.folder}")
    if rescue.suspected:
        details.append(f"Kept, though the name suggests a credential: {', '.join(rescue.suspected)}")
    if rescue.left_out:
        details.append(f"Left out: {'; '.join(rescue.left_out)}")
    return details


class RescueTable(Table[Rescue]):
    def __init__(self) -> None:
        shape = Shape[Rescue](
            key=lambda rescue: (rescue.host, rescue.path),
            text=_searched,
            subject=lambda rescue: Selection(rescue.host, rescue=rescue),
            fields=[
                Field[Rescue]("reason", lambda rescue: f"{rescue.ending} {rescue.trouble or ''}"),
                Field[Rescue]("user", lambda rescue: rescue.owner or "", is_whole=True),
            ],
        )
        super().__init__(self._make_columns(), shape, id="rescues")
        self._now = 0.0

    def show(self, rescues: Sequence[Rescue], now: float) -> None:
        self._now = now
        self.make_room("job", (each.job for each in rescues), most=14)
        self.make_room("owner", (each.owner for each in rescues), most=12)
        self.make_room("host", (short_host(each.host) for each in rescues), most=16)
        self.set_rows(rescues)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """Draws the chosen rescue's path and remarks under the rows, where there is room."""
        room = min(_MOST_DETAIL, height - len(self.rows) - 1)
        if room <= 0 or self.current is None or self.shows_filter:
            return super().draw(width, height)
        wrapped = [spans for text in _details(self.current) for spans in wrap(toned(text, Tone.MUTED), width - 2)]
        details = [Line([(" ", Tone.PLAIN), *spans]) for spans in wrapped[:room]]
        return [*super().draw(width, height - len(details)), *details]

    def _make_columns(self) -> list[Column[Rescue]]:
        column = Column[Rescue]

        def age(rescue: Rescue) -> Cell:
            return elapsed(rescue.time, self._now)

        return [
            column("job", 5, lambda each: toned(each.job or "?", Tone.JOB), lambda each: job_order(each.job or "")),
            column("owner", 6, lambda each: each.owner or "?", lambda each: each.owner),
            column("host", 6, lambda each: short_host(each.host), lambda each: each.host),
            column("delivery", 10, lambda each: toned(each.state, _TONES[each.state]), lambda each: each.state),
            column("size", 6, lambda each: size(each.size), lambda each: each.size, right=True),
            column("files", 6, lambda each: f"{each.files:,}", lambda each: each.files, 2, right=True),
            column("age", 6, age, lambda each: -each.time, 1, right=True),
            column("status", 20, _ending, lambda each: each.ending, grow=1),
        ]
