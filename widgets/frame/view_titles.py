"""The first pane's other views, named at the right of its title."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual import events
from textual.message import Message

from ...themes.tones import Tone
from ..base.lines import Line, Lines
from ..base.spans import Span, width_of


class ViewTitle(NamedTuple):
    key: str
    title: str

    @property
    def spans(self) -> list[Span]:
        if not self.key:
            return [(f" {self.title} ", Tone.MUTED)]
        return [(f" {self.key}", Tone.KEY), (f" {self.title} ", Tone.MUTED)]


class ViewTitles(Lines):
    DEFAULT_CSS = "ViewTitles { height: 1; }"

    class Clicked(Message):
        def __init__(self, view: str | None) -> None:
            super().__init__()
            self.view = view  # None for the entry that stands for the views that did not fit

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self.titles: Mapping[str, ViewTitle] = {}  # by the view's name
        self.more = ViewTitle("", "More")
        self._shown: dict[str | None, ViewTitle] = {}

    def _fitting(self, room: int) -> dict[str | None, ViewTitle]:
        shown = dict[str | None, ViewTitle](self.titles.items())
        for name in reversed(list(self.titles)):
            if _width(shown) <= room:
                break
            del shown[name]
            shown[None] = self.more
        return shown if _width(shown) <= room else {}

    def width_in(self, room: int) -> int:
        return _width(self._fitting(room))

    def fit(self, room: int) -> int:
        """Shows as many titles as fit, and returns their width."""
        shown = self._fitting(room)
        if shown != self._shown:
            self._shown = shown
            self.display = bool(shown)
            self.styles.width = _width(shown)
            self.redraw()
        return _width(shown)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [Line([span for title in self._shown.values() for span in title.spans])]

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for name, title in self._shown.items():
            if 0 <= x < width_of(title.spans):
                self.post_message(self.Clicked(name))
            x -= width_of(title.spans)


def _width(titles: Mapping[str | None, ViewTitle]) -> int:
    return sum(width_of(title.spans) for title in titles.values())
