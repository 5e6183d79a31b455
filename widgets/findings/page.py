"""A finding in full, whose evidence leads to its log line."""

from typing import NamedTuple

from textual.widget import Widget

from ...model.finding import Evidence, Finding
from ...themes.tones import Tone
from ..base.cells import SEVERITY_TONES
from ..base.columns import Column
from ..base.outline import Shape
from ..base.page import Page, Paragraph
from ..base.spans import Span, toned
from ..base.table import Table
from .text import describe_finding, one_line, place_of


class EvidenceRow(NamedTuple):
    number: int
    evidence: Evidence


def finding_title(finding: Finding) -> list[Span]:
    return [(finding.kind, SEVERITY_TONES[finding.severity])]


class FindingPage(Widget):
    DEFAULT_CSS = "FindingPage { height: 1fr; Table { border-top: dashed $faint; } .detail { height: 20%; } }"

    def __init__(self, finding: Finding, now: float) -> None:
        self.finding = finding
        self._story = Page(describe_finding(finding, now, evidence=False))
        self._quote = Page()
        self._quote.add_class("detail")
        self._story.can_focus = self._quote.can_focus = False
        widest = max((len(place_of(each)) for each in finding.evidence), default=0)
        width = min(32, max(8, widest + 1))
        column = Column[EvidenceRow]
        columns = [
            column("evidence", width, lambda row: toned(place_of(row.evidence), Tone.ACCENT)),
            column("text", 20, lambda row: one_line(row.evidence.text), grow=1, title="(enter goes there)"),
        ]
        shape = Shape[EvidenceRow](lambda row: row.number, lambda row: f"{place_of(row.evidence)} {row.evidence.text}")
        self.table = Table(columns, shape, empty=toned("No evidence was kept.", Tone.MUTED))
        super().__init__(self._story, self.table, self._quote)

    def on_mount(self) -> None:
        self.table.set_rows([EvidenceRow(*pair) for pair in enumerate(self.finding.evidence)])

    def on_resize(self) -> None:
        self._story.styles.height = min(len(self._story.wrapped(self.size.width)), self.size.height * 3 // 5)

    def on_table_current_changed(self) -> None:
        row = self.table.current
        self._quote.show([Paragraph(row.evidence.text)] if row else [], rewind=True)
