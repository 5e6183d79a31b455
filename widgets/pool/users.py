"""The pool's users: as a table, and the largest on one line."""

from collections.abc import Callable, Mapping, Sequence

from ...model.accounting import Standing
from ...model.pool import Pool
from ...model.text import size
from ...themes.tones import Tone
from ..base.cells import gauge
from ..base.columns import Column
from ..base.lines import Line, Lines
from ..base.outline import Shape
from ..base.spans import Span, joined, toned, width_of
from ..base.table import Table
from .totals import UserTotal, count_of


class UserLine(Lines):
    """One line that names as many of the largest users as fit."""

    DEFAULT_CSS = "UserLine { height: 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._users: Sequence[UserTotal] = ()

    def show(self, users: Sequence[UserTotal]) -> None:
        self._users = users
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        spans: list[Span] = [(" USERS", Tone.HEADING)]
        for shown, user in enumerate(self._users):
            counts = [
                count_of(user.share.cpus, "CPU" if user.share.cpus == 1 else "CPUs"),
                count_of(user.idle, "idle"),
                count_of(user.held, "held", Tone.WARNING),
            ]
            entry = [("  ", Tone.PLAIN), (f"{user.name} ", Tone.STRONG), *joined(counts, ", ")]
            if shown and width_of([*spans, *entry]) > width - 12 * (user is not self._users[-1]):
                return [Line([*spans, (f"  +{len(self._users) - shown:,} more", Tone.MUTED)])]
            spans += entry
        if not self._users:
            spans.append(("  none", Tone.MUTED))
        return [Line(spans)]


class UserTable(Table[UserTotal]):
    def __init__(self, on_open: Callable[[str], None]) -> None:
        shape = Shape[UserTotal](key=lambda user: user.name, text=lambda user: user.name)
        super().__init__(self._make_columns(), shape, id="users", empty=toned("Nobody has a job.", Tone.MUTED))
        self._on_open = on_open
        self._cpus = 0.0
        self._standings: Mapping[str, Standing] = {}

    def show(self, users: Sequence[UserTotal], pool: Pool, standings: Mapping[str, Standing]) -> None:
        self._cpus, self._standings = pool.totals.cpus, standings
        has_groups = any(each.group for each in standings.values())
        wanted = {"gpus": pool.totals.gpus, "quota": has_groups}
        self.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        self.set_rows(users)

    def action_open(self) -> None:
        if self.current:
            self._on_open(self.current.name)

    def _priority(self, user: UserTotal) -> float:
        if standing := self._standings.get(user.name):
            return standing.account.priority or 0
        return 0

    def _factor(self, user: UserTotal) -> float:
        if standing := self._standings.get(user.name):
            return standing.account.factor or 0
        return 0

    def _quota(self, user: UserTotal) -> list[Span]:
        standing = self._standings.get(user.name)
        if standing is None or standing.group is None:
            return toned("-", Tone.MUTED)
        group = standing.group
        in_use, quota = group.in_use or 0, group.quota or 0
        return [
            (f"{in_use:,.0f}/{quota:,.0f} ", Tone.WARNING if in_use >= quota else Tone.PLAIN),
            (group.name, Tone.MUTED),
        ]

    def _make_columns(self) -> list[Column[UserTotal]]:
        def number(name: str, value: Callable[[UserTotal], float], priority: int = 0, tone: Tone = Tone.PLAIN):
            def cell(user: UserTotal) -> list[Span]:
                if value(user) > 0.01:
                    return toned(f"{value(user):,.0f}", tone)
                return toned("-", Tone.MUTED)

            return Column[UserTotal](name, max(6, len(name) + 1), cell, value, priority, right=True)

        column = Column[UserTotal]
        return [
            column("user", 10, lambda user: toned(user.name, Tone.STRONG), lambda user: user.name, grow=1, most=24),
            number("slots", lambda user: user.share.slots, 5),
            number("cpus", lambda user: user.share.cpus),
            column("share", 8, lambda user: gauge(user.share.cpus / (self._cpus or 1), 8, Tone.INFO), None, 4),
            column("used", 7, lambda u: f"{abs(u.share.cpus_used):,.1f}", lambda u: u.share.cpus_used, 2, right=True),
            column("memory", 7, lambda u: size(u.share.memory_mb * 2**20), lambda u: u.share.memory_mb, 1, right=True),
            number("gpus", lambda user: user.share.gpus, 1),
            number("priority", self._priority),
            number("factor", self._factor, 1),
            column("quota", 12, self._quota, None, 1, grow=1, most=30, title="GROUP QUOTA"),
            number("running", lambda user: user.running, 3),
            number("idle", lambda user: user.idle),
            number("held", lambda user: user.held, tone=Tone.WARNING),
        ]
