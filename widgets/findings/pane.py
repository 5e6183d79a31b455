"""Findings by severity with their symptoms, then blind spots; below the list, the chosen one in full."""

from collections.abc import Hashable, Sequence

from ...model.finding import BlindSpot, Finding, Severity
from ...model.names import short_host
from ...model.state import State
from ...themes.tones import Tone
from ..base.cells import SEVERITY_TONES, elapsed
from ..base.columns import Column, fit_columns
from ..base.filter_words import Field
from ..base.outline import Outline, Shape
from ..base.page import Page
from ..base.pane import NeedsChanged, Stack
from ..base.selection import Selection
from ..base.spans import Cell, Span, text_of, toned, width_of
from ..base.table import Table
from .folds import FoldedFindings, fold
from .text import describe_blind_spot, describe_finding, labelled

Row = Finding | FoldedFindings | BlindSpot
_ROOM_FOR_AGE = 100  # in a narrower pane the cause gets those cells


def _key(row: Row) -> Hashable:
    if isinstance(row, Finding):
        return row.id
    if isinstance(row, FoldedFindings):
        return (row.key,)
    return row.host, row.what


def _text(row: Row) -> str:
    if isinstance(row, Finding):
        return f"{row.severity.value} {row.id} {row.job or ''}"
    if isinstance(row, FoldedFindings):
        return ""
    return f"blind spot {row.host or ''} {row.what}"


def _cause(row: Row) -> str:
    if isinstance(row, FoldedFindings):
        return row.explanation
    return row.summary if isinstance(row, Finding) else row.why


def _severity(row: Row) -> list[Span]:
    if isinstance(row, BlindSpot):
        return toned("unseen", Tone.WARNING if row.blocking else Tone.MUTED)
    if isinstance(row, FoldedFindings):
        return toned(text_of(_severity(row.findings[0])), Tone.MUTED)
    if not row.active:
        return toned("over", Tone.MUTED)
    if row.severity is Severity.CRITICAL:
        return toned("CRITICAL", Tone.CRITICAL)
    return toned(row.severity.value, SEVERITY_TONES[row.severity])


def _what(row: Row) -> list[Span]:
    if isinstance(row, BlindSpot):
        return toned(row.what, Tone.PLAIN)
    if isinstance(row, FoldedFindings):
        return toned(row.title, Tone.MUTED)
    return [(row.kind + " ", Tone.STRONG if row.active else Tone.MUTED), (row.subject, Tone.ACCENT)]


def _host_name(row: Row) -> str | None:
    return None if isinstance(row, FoldedFindings) else row.host


def _host(row: Row) -> list[Span]:
    return toned(short_host(_host_name(row) or ""), Tone.MUTED)


def _age_order(row: Row) -> float | None:
    return -row.since if isinstance(row, Finding) else None


def _subject(row: Row) -> Selection:
    if isinstance(row, Finding):
        return Selection(row.host, finding=row)
    return Selection(_host_name(row))


class FindingList(Table[Row]):
    def __init__(self) -> None:
        column = Column[Row]
        columns = [
            column("severity", 8, _severity),
            column("finding", 12, _what, lambda row: text_of(_what(row)), tree=True),
            column("host", 4, _host, _host_name, 1),
            column("age", 6, self._age, _age_order, 2, right=True),
            column("cause", 18, _cause, None, 3, grow=4),
        ]
        shape = Shape[Row](
            _key,
            _text,
            children=lambda row: self._symptoms.get(_key(row), ()),
            folded=lambda row: isinstance(row, FoldedFindings),
            subject=_subject,
            fields=[Field("reason", _cause)],
        )
        super().__init__(columns, shape, id="findings", headings=False, stay_on_top=True)
        self._symptoms: dict[Hashable, list[Row]] = {}
        self.now = 0.0
        self.in_full = ""

    def show(self, findings: Sequence[Finding], state: State, user: str | None) -> None:
        self._symptoms = {}
        roots: list[Finding] = []
        placed: set[str | None] = set()
        for finding in findings:  # each cause comes before its symptoms
            if finding.caused_by in placed:
                self._symptoms.setdefault(finding.caused_by, []).append(finding)
            else:
                roots.append(finding)
            placed.add(finding.id)
        rows: list[Row] = [*fold(roots, state.pool, user), *{_key(spot): spot for spot in state.blind_spots}.values()]
        for row in rows:
            if isinstance(row, FoldedFindings):
                self._symptoms[_key(row)] = list(row.findings)
        every_row = (*findings, *rows)
        self.make_room("finding", (text_of(_what(row)) for row in every_row), most=54, extra=6 if self._symptoms else 2)
        self.make_room("host", (text_of(_host(row)) for row in every_row), most=16)
        self.set_rows(rows)

    def _adopt(self, outline: Outline[Row]) -> None:
        if len(outline.rows) != len(self.rows):
            self.post_message(NeedsChanged())
        super()._adopt(outline)

    def wanted_columns(self) -> Sequence[Column[Row]]:
        columns = super().wanted_columns()
        if self.size.width >= _ROOM_FOR_AGE or self.columns is not self.all_columns:
            return columns
        return [column for column in columns if column.name != "age"]

    @property
    def chosen_findings(self) -> Sequence[Finding]:
        """The finding under the cursor, or all that its row has folded."""
        row = self.current
        if isinstance(row, FoldedFindings):
            return row.findings
        return [row] if isinstance(row, Finding) else []

    def action_open(self) -> None:
        if isinstance(self.current, FoldedFindings):
            self.action_fold()
        else:
            super().action_open()

    def has_room_for(self, spot: BlindSpot) -> bool:
        fitted = fit_columns(self.wanted_columns(), self.size.width - 2)
        return any(column.name == "finding" and width_of(spot.what) + 2 <= width for column, width in fitted)

    def _age(self, row: Row) -> Cell:
        return elapsed(row.since, self.now) if isinstance(row, Finding) else ""

    def text_to_copy(self) -> str:
        if self.current is None:
            return ""
        return f"{text_of(_what(self.current))}\n{self.in_full}"


class FindingsView(Stack):
    def __init__(self) -> None:
        self.table = FindingList()
        self.detail = Page(id="finding-detail")
        self.detail.can_focus = False
        self.detail.add_class("detail")
        super().__init__(self.table, self.detail)
        self._remedy_key = ""
        self._described: Hashable = None
        self._total = 0
        self._list_height: int | str = 0

    @property
    def count(self) -> int:
        """The lines that the list needs. While a filter is typed it keeps them all, so that the layout is still."""
        return self._total if self.table.shows_filter else len(self.table.rows)

    @property
    def has_finding(self) -> bool:
        """False if the list has only folds and blind spots."""
        return any(isinstance(row, Finding) for row in self.table.rows)

    def show(self, findings: Sequence[Finding], state: State, user: str | None, remedy_key: str) -> None:
        """`user` is the ordinary user who is looking, or None for an admin."""
        self.table.now, self._remedy_key = state.now, remedy_key
        self._total = len(findings) + len(state.blind_spots)
        self.table.show(findings, state, user)
        self._describe()

    def on_needs_changed(self) -> None:
        self._describe()

    def on_table_current_changed(self) -> None:
        self._describe()

    def on_resize(self) -> None:
        self._describe()

    def _describe(self) -> None:
        row = self.table.current
        if row is None:
            paragraphs = []
        elif isinstance(row, Finding):
            paragraphs = describe_finding(row, self.table.now, self._remedy_key)
        elif isinstance(row, FoldedFindings):
            paragraphs = [labelled("Folded", f"{row.explanation} Enter lists them, or folds them again.")]
        else:
            paragraphs = describe_blind_spot(row, self.table.has_room_for(row))
        self.table.in_full = "\n".join(text_of(paragraph.text) for paragraph in paragraphs)
        key = _key(row) if row else None
        self.detail.show(paragraphs, rewind=key != self._described)
        self._described = key
        height = self._height_for_list()
        if height != self._list_height:
            self._list_height = self.table.styles.height = height
            self.detail.display = height != "1fr"

    def _height_for_list(self) -> int | str:
        """The list fills a pane that was made just for it. Otherwise it leaves room for the chosen row's details."""
        room = self.size.height
        wanted = self.count + self.table.shows_filter
        if not self.count or (room == wanted and not self.has_finding):
            return "1fr"
        allowed = max(room // 2, min(2, room - 1), room - 14)
        return max(1, min(wanted, allowed))

    def on_searchable_typing(self) -> None:
        self._describe()
