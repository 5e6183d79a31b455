"""The base of widgets that draw themselves a line at a time, and repaint only the lines that changed."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ...themes.palettes import style_of
from ...themes.tones import Tone
from .spans import Span, fit


class Line(NamedTuple):
    spans: Sequence[Span] = ()
    behind: Tone | None = None
    edge: Span | None = None  # the scroll bar's piece, in the last column


def scroll_bar(top: int, height: int, total: int) -> list[Span | None]:
    """One edge for each of `height` lines."""
    if total <= height:
        return [None] * height
    length = max(1, height * height // total)
    start = round((height - length) * top / (total - height))
    return [("┃", Tone.MUTED) if start <= y < start + length else ("│", Tone.FAINT) for y in range(height)]


class Lines(Widget):
    """Override `draw`, and call `redraw` whenever its answer may have changed."""

    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.set_reactive(Widget.auto_links, False)
        self._lines: Sequence[Line] = ()
        self._drawn_size = (0, 0)
        self._tones: dict[tuple[Tone, Tone | None], Style] = {}

    def draw(self, width: int, height: int) -> Sequence[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self._drawn_size
        if not (width and height and self.display):
            self._drawn_size = (0, 0)  # drawn afresh when it is next seen
            self.refresh()
            return
        before, self._lines = self._lines, self._draw_guarded(width, height)
        pairs = enumerate(zip_longest(before[:height], self._lines[:height]))
        if changed := [Region(0, y, width, 1) for y, (old, new) in pairs if old != new]:
            self.refresh(*changed)

    def _draw_guarded(self, width: int, height: int) -> Sequence[Line]:
        """One absurd value from a machine must not close the whole screen; under test it must."""
        try:
            return self.draw(width, height)
        except Exception as error:
            if self.app.is_headless:  # pyright: ignore[reportUnknownMemberType]
                raise
            return [Line([(f" Internal error: this cannot be drawn ({error!r}). Please report it.", Tone.WARNING)])]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._tones.clear()

    def render_lines(self, crop: Region) -> list[Strip]:
        if (size := self.size) != self._drawn_size and size.area:
            self._drawn_size = size
            self._lines = self._draw_guarded(*size)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width = self._drawn_size[0]
        spans, behind, edge = self._lines[y] if y < len(self._lines) else Line()
        body = fit(spans, width - 1 if edge else width)
        segments = [Segment(text, self._style(tone, behind)) for text, tone in body]
        if edge:
            segments.append(Segment(edge[0], self._style(edge[1], None)))
        return Strip(segments, width)

    def _style(self, tone: Tone, behind: Tone | None) -> Style:
        if (style := self._tones.get((tone, behind))) is None:
            theme = self.app.theme  # pyright: ignore[reportUnknownMemberType]
            style = self.rich_style + (style_of(theme, behind) if behind else None) + style_of(theme, tone)
            self._tones[tone, behind] = style
        return style
