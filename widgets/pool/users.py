"""The pool's users: as a table, and the largest on one line."""

from collections.abc import Callable, Collection, Sequence

from ...model.account_tree import AccountRow
from ...model.job_status import JobStatus
from ...model.pool import Pool
from ...model.text import size
from ...themes.tones import Tone
from ..base.cells import gauge
from ..base.columns import Column
from ..base.lines import Line, Lines
from ..base.outline import Shape, paths
from ..base.selection import Selection
from ..base.spans import Span, joined, text_of, toned, width_of
from ..base.table import Table
from .totals import UserTotal, count_of

_WIDE = 100  # columns, from which the limits are shown whole at the cost of lesser figures
_NOTHING = toned("-", Tone.MUTED)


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


def _subject(row: AccountRow) -> Selection:
    return Selection(account=row.name, users=row.users)


def _name(row: AccountRow) -> list[Span]:
    if row.is_group:
        return toned(row.label, Tone.HEADING)
    if not (row.use.share.slots or row.use.jobs):
        return toned(row.label, Tone.MUTED)
    name = toned(row.label, Tone.STRONG)
    if len(row.users) == 1 and row.users[0] not in row.label:  # the account is not named after its user
        name.append((f" {row.users[0]}", Tone.MUTED))
    return name


def _priority(row: AccountRow) -> float:
    if row.is_group or row.priority is None:
        return 0
    return row.priority.priority or 0


def _factor(row: AccountRow) -> float:
    if row.is_group or row.priority is None:
        return 0
    return row.priority.factor or 0


def _quota_size(row: AccountRow) -> float | None:
    return row.priority.quota if row.is_group and row.priority else None


def _quota(row: AccountRow) -> list[Span]:
    """A group's use and its quota. It stands out while the quota holds jobs back."""
    group = row.priority
    if group is None or not row.is_group:
        return []
    in_use, quota = group.in_use or 0, group.quota or 0
    is_held_back = in_use >= quota and row.demand > in_use and not group.takes_surplus
    return [(f"{in_use:,.0f}", Tone.WARNING if is_held_back else Tone.PLAIN), (f"/{quota:,.0f}", Tone.MUTED)]


def _cpus_used(row: AccountRow) -> list[Span]:
    if not row.use.share.slots:
        return _NOTHING
    return toned(f"{row.use.share.cpus_used:,.1f}", Tone.PLAIN)


def _memory(row: AccountRow) -> list[Span]:
    if not row.use.share.slots:
        return _NOTHING
    return toned(size(row.use.share.memory_mb * 2**20), Tone.PLAIN)


def _running(row: AccountRow) -> int:
    return row.use.jobs[JobStatus.RUNNING] + row.use.jobs[JobStatus.TRANSFERRING]


class UserTable(Table[AccountRow]):
    def __init__(self, on_open: Callable[[str], None]) -> None:
        shape = Shape[AccountRow](
            key=lambda row: (row.is_group, row.name),
            text=lambda row: " ".join([row.name, *row.users]),
            children=lambda row: row.children,
            subject=_subject,
        )
        super().__init__(
            self._make_columns(), shape, id="users", empty=toned("Nobody has a job.", Tone.MUTED), stay_on_top=True
        )
        self._on_open = on_open
        self._cpus = 0.0
        self._stopped: Collection[str] = ()

    def show(self, roots: Sequence[AccountRow], pool: Pool, stopped: Collection[str]) -> None:
        """`stopped` names the users who may not submit."""
        self._cpus, self._stopped = pool.totals.cpus, stopped
        rows = [path[-1] for path in paths(roots, self.shape.children)]
        limits = list(map(self._limits_text, rows))
        wanted = {"gpus": pool.totals.gpus, "quota": any(row.is_group for row in roots), "limits": any(limits)}
        self.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        if self.size.width >= _WIDE:
            self.make_room("limits", limits, most=32)
        self.make_room("quota", (text_of(_quota(row)) for row in rows), most=15)
        self.set_rows(roots)

    def action_open(self) -> None:
        if self.current is None:
            return
        if self.current.is_group:
            self.action_fold()
        elif self.current.users:
            self._on_open(self.current.users[0])

    def _limits(self, row: AccountRow) -> list[Span]:
        limits: list[list[Span]] = []
        if any(user in self._stopped for user in row.users):
            limits.append(toned("no submit", Tone.WARNING))
        if account := row.priority:
            if account.ceiling is not None:
                limits.append(toned(f"ceiling {account.ceiling:,.0f}", Tone.INFO))
            if account.floor:
                limits.append(toned(f"floor {account.floor:,.0f}", Tone.INFO))
        return joined(limits, ", ")

    def _limits_text(self, row: AccountRow) -> str | None:
        return text_of(self._limits(row)) or None

    def _share(self, row: AccountRow) -> list[Span]:
        return gauge(row.use.share.cpus / (self._cpus or 1), 8, Tone.INFO)

    def _make_columns(self) -> list[Column[AccountRow]]:
        def number(name: str, value: Callable[[AccountRow], float], priority: int = 0, tone: Tone = Tone.PLAIN):
            def cell(row: AccountRow) -> list[Span]:
                if value(row) > 0.01:
                    return toned(f"{value(row):,.0f}", tone)
                return _NOTHING

            return Column[AccountRow](name, max(6, len(name) + 1), cell, value, priority, right=True)

        column = Column[AccountRow]
        return [
            column("user", 14, _name, lambda row: row.name, grow=1, most=32, tree=True),
            number("slots", lambda row: row.use.share.slots, 7),
            number("cpus", lambda row: row.use.share.cpus),
            column("share", 8, self._share, None, 6),
            column("quota", 9, _quota, _quota_size, right=True, title="USE/QUOTA"),
            number("demand", lambda row: row.demand, 1),
            column("used", 7, _cpus_used, lambda row: row.use.share.cpus_used, 4, right=True),
            column("memory", 7, _memory, lambda row: row.use.share.memory_mb, 3, right=True),
            number("gpus", lambda row: row.use.share.gpus, 3),
            number("priority", _priority),
            number("factor", _factor, 1),
            number("running", _running, 5),
            number("idle", lambda row: row.use.jobs[JobStatus.IDLE]),
            number("held", lambda row: row.use.jobs[JobStatus.HELD], 2, Tone.WARNING),
            column("limits", 9, self._limits, self._limits_text, grow=3, most=36),
        ]
