"""The machines that are out of service or need a restart, with who, when and why."""

import time
from typing import Any

from ...model.order import name_order
from ...model.pool import Pool
from ...model.service import OutOfService, ServiceState, needing_attention
from ...model.state import State
from ...themes.tones import Tone
from ..base.cells import brief
from ..base.columns import Column
from ..base.filter_words import Field
from ..base.outline import Shape
from ..base.selection import Selection
from ..base.spans import Span, toned
from ..base.table import Table
from .machines import pool_now, short_name

_SHAPE = Shape[OutOfService](
    key=lambda row: row.host,
    text=lambda row: f"{row.host} {row.state.value}",
    subject=lambda row: Selection(row.host, is_machine=True),
    fields=[Field("reason", lambda row: row.why), Field("user", lambda row: row.who)],
)
_UNKNOWN = toned("not on record", Tone.MUTED)


class ServiceTable(Table[OutOfService]):
    def __init__(self) -> None:
        column = Column[OutOfService]
        columns = [
            column("name", 8, self._name, lambda row: name_order(row.host)),
            column("state", 15, _state, lambda row: row.state.value),
            column("jobs", 4, _jobs, lambda row: row.jobs, 1, right=True),
            column("since", 12, _since, lambda row: row.since, 4),
            column("for", 6, self._lasted, _negated_since, 2, right=True),
            column("who", 4, lambda row: row.who, lambda row: row.who, 1),
            column("why", 24, _why, lambda row: row.why, grow=1),
        ]
        super().__init__(columns, _SHAPE, id="service")
        self.machines: list[OutOfService] = []
        self._pool = Pool()
        self._now = 0.0

    def show(self, state: State) -> None:
        before, pool = self._pool, state.pool or Pool()
        self._pool, self._now = pool, pool_now(state)
        if pool.machines is before.machines and pool.daemons is before.daemons:
            self.redraw()
            return
        self.machines = needing_attention(pool)
        self.make_room("name", (short_name(row.host, pool) for row in self.machines), 32)
        self.make_room("who", (row.who for row in self.machines), 20)
        self.set_rows(self.machines)

    def _name(self, row: OutOfService) -> list[Span]:
        return toned(short_name(row.host, self._pool), Tone.STRONG)

    def _lasted(self, row: OutOfService) -> list[Span]:
        if row.since is None:
            return []
        return toned(brief(max(0.0, self._now - row.since)), Tone.MUTED)


def _state(row: OutOfService) -> list[Span]:
    return toned(row.state.value, Tone.INFO if row.state.takes_jobs else Tone.WARNING)


def _jobs(row: OutOfService) -> list[Span]:
    return toned(str(row.jobs), Tone.PLAIN if row.jobs else Tone.MUTED)


def _since(row: OutOfService) -> list[Span]:
    if row.since is None:
        return []
    return toned(time.strftime("%b %d %H:%M", time.localtime(row.since)), Tone.MUTED)


def _negated_since(row: OutOfService) -> Any:
    return -row.since if row.since else None


def _why(row: OutOfService) -> list[Span]:
    if not row.why:
        return _UNKNOWN
    if row.state is ServiceState.BACK:
        return [(row.why, Tone.PLAIN), (" (the drain has ended)", Tone.MUTED)]
    return toned(row.why, Tone.PLAIN)
