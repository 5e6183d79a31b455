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
from ...themes.tones import FILLED, Tone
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


def _merged(spans: Sequence[Span]) -> list[Span]:
    """Joins neighbouring spans that look the same, since each span costs time and an escape sequence."""
    merged: list[Span] = []
    for text, tone in spans:
        if merged:
            before, tone_before = merged[-1]
            looks_the_same = tone is tone_before or (
                tone is Tone.PLAIN and tone_before not in FILLED and not text.strip(" ")  # blanks have no colour
            )
            if looks_the_same:
                merged[-1] = (before + text, tone_before)
                continue
        merged.append((text, tone))
    return merged


class Lines(Widget):
    """Override `draw`, and call `redraw` whenever its answer may have changed."""

    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.set_reactive(Widget.auto_links, False)
        self._lines: Sequence[Line] = ()
        self._drawn_size = (0, 0)
        self._own_style: Style | None = None  # Textual works it out anew each time
        self._tones: dict[tuple[Tone, Tone | None], Style] = {}
        self._strips: dict[int, Strip] = {}  # by line, as they were last painted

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
        changed = [y for y, (old, new) in pairs if old != new]
        for y in changed:
            self._strips.pop(y, None)
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def _draw_guarded(self, width: int, height: int) -> Sequence[Line]:
        """Shows a fault in `draw` as a line, so that one absurd value cannot close the screen. Tests get it raised."""
        try:
            return self.draw(width, height)
        except Exception as error:
            if self.app.is_headless:  # pyright: ignore[reportUnknownMemberType]
                raise
            return [Line([(f" Internal error: this cannot be drawn ({error!r}). Please report it.", Tone.WARNING)])]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._own_style = None
        self._tones.clear()
        self._strips.clear()

    def render_lines(self, crop: Region) -> list[Strip]:
        if (size := self.size) != self._drawn_size and size.area:
            self._drawn_size = size
            self._lines = self._draw_guarded(*size)
            self._strips.clear()
        if size != self.outer_size:
            return super().render_lines(crop)
        # With no border or padding to add, Textual's way would only copy each line, at twice the cost of making it.
        for y in crop.line_range:
            if y not in self._strips:
                self._strips[y] = self._filtered(self.render_line(y))
        return [self._strips[y].crop(crop.x, crop.right) for y in crop.line_range]

    def _filtered(self, strip: Strip) -> Strip:
        for line_filter in self.get_line_filters():
            strip = strip.apply_filter(line_filter, self.background_colors[1])
        return strip

    def render_line(self, y: int) -> Strip:
        width = self._drawn_size[0]
        spans, behind, edge = self._lines[y] if y < len(self._lines) else Line()
        body = fit(_merged(spans), width - 1 if edge else width)
        segments = [Segment(text, self._style(tone, behind)) for text, tone in body]
        if edge:
            segments.append(Segment(edge[0], self._style(edge[1], None)))
        return Strip(segments, width)

    def _style(self, tone: Tone, behind: Tone | None) -> Style:
        if (style := self._tones.get((tone, behind))) is None:
            theme = self.app.theme  # pyright: ignore[reportUnknownMemberType]
            if self._own_style is None:
                self._own_style = self.rich_style
            style = self._own_style
            if behind:
                style += style_of(theme, behind)
            style += style_of(theme, tone)
            self._tones[tone, behind] = style
        return style
