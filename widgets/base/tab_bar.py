"""A line of tabs."""

from collections.abc import Iterable, Sequence

from textual import events
from textual.message import Message

from ...themes.tones import Tone
from .lines import Line, Lines
from .spans import width_of


class TabBar(Lines):
    class Clicked(Message):
        def __init__(self, index: int) -> None:
            super().__init__()
            self.index = index

    def __init__(self, labels: Iterable[str] = ()) -> None:
        super().__init__()
        self._labels = [f" {label} " for label in labels]
        self.current = 0

    def show(self, labels: Iterable[str], current: int) -> None:
        self._labels, self.current = [f" {label} " for label in labels], current
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        tabs = [(label, Tone.BADGE if at == self.current else Tone.MUTED) for at, label in enumerate(self._labels)]
        return [Line([(" ", Tone.PLAIN), *tabs])]

    def on_click(self, event: events.Click) -> None:
        x = event.x - 1
        for index, label in enumerate(self._labels):
            if 0 <= x < width_of(label):
                self.post_message(self.Clicked(index))
            x -= width_of(label)
