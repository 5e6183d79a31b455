"""Wrapped text that scrolls and can be filtered."""

from collections.abc import Sequence
from typing import NamedTuple

from ...themes.tones import Tone
from .lines import Line, scroll_bar
from .searchable import Searchable
from .spans import Cell, Span, highlight, text_of, wrap


class Paragraph(NamedTuple):
    text: Cell = ""
    indent: int = 0  # of its lines after the first


class Page(Searchable):
    DEFAULT_CSS = "Page { height: 1fr; }"

    def __init__(self, paragraphs: Sequence[Paragraph] = (), *, id: str | None = None, follow: bool = False) -> None:
        """Pass `follow` to keep the page at its end as text is added, until the user scrolls up."""
        super().__init__(id=id)
        self.paragraphs = paragraphs
        self._follow = self._at_end = follow
        self._top = 0
        self._wrapped: dict[tuple[str, int], list[list[Span]]] = {}
        self._all: tuple[int, list[list[Span]]] | None = None
        self._matches = 0

    def show(self, paragraphs: Sequence[Paragraph], rewind: bool = False) -> None:
        if rewind:
            self._top = 0
        if paragraphs != self.paragraphs or rewind:
            self.paragraphs = paragraphs
            self.filter_changed()

    def filter_changed(self) -> None:
        self._all = None
        self.redraw()

    def text_to_copy(self) -> str:
        return "\n".join(text_of(paragraph.text) for paragraph in self._matching())

    def _matching(self) -> Sequence[Paragraph]:
        kept = self.paragraphs
        for word in self.words:
            wanted, word = not word.startswith("!"), word.removeprefix("!")
            if word:
                kept = [each for each in kept if (word in text_of(each.text).lower()) == wanted]
        return kept

    def wrapped(self, width: int) -> list[list[Span]]:
        if self._all is None or self._all[0] != width:
            matching = self._matching()
            known, self._wrapped = self._wrapped, {}
            lines: list[list[Span]] = []
            for text, indent in matching:
                if isinstance(text, str):  # a growing file's old lines are not wrapped again
                    self._wrapped[text, width] = known.get((text, width)) or wrap(text, width - 2, indent)
                    lines += self._wrapped[text, width]
                else:
                    lines += wrap(text, width - 2, indent)
            self._all, self._matches = (width, lines), len(matching)
        return self._all[1]

    def draw(self, width: int, height: int) -> Sequence[Line]:
        lines = self.wrapped(width)
        below = self.filter_lines(width, self._matches)
        page = max(1, height - len(below))
        last = max(0, len(lines) - page)
        self._top = last if self._at_end else max(0, min(self._top, last))
        self._at_end = self._follow and self._top == last
        drawn: list[Line] = []
        for index, edge in enumerate(scroll_bar(self._top, page, len(lines)), self._top):
            if index < len(lines):
                drawn.append(Line([(" ", Tone.PLAIN), *highlight(lines[index], self.words)], edge=edge))
            else:
                drawn.append(Line(edge=edge))
        return drawn + below

    def action_step(self, lines: int) -> None:
        self._top += lines
        self._at_end = False
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_step(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_step(-3)
