"""The footer: the keys that work now, as many as fit."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.keys import format_key

from ...themes.tones import Tone
from .lines import Line, Lines
from .spans import Span, width_of

# When room is short, the highest ranks are dropped first. Rank 0 stands at the right.
# A binding that is not listed has rank 2 if it is the focused widget's, and 6 otherwise.
_RANKS = {
    "app.help": 0,
    "app.quit": 0,
    "sheet.back": 1,
    "pane.back": 1,
    "table.open": 1,
    "actions.remedy": 1,
    "actions.kill": 3,
    "findings.dismiss": 3,
    "pool.view": 4,
    "pane.zoom": 5,
    "app.palette": 7,
}
UNBOUND = "unbound"  # stands in for the key of a binding when the user has given that key to another
_SPELT_OUT = ("enter", "up", "down", "left", "right")  # Textual would write these as symbols


def key_name(key: str) -> str:
    """`question_mark` as `?`, `ctrl+p` as `^p`, `f9` as `F9`."""
    *modifiers, base = key.split("+")
    if base in _SPELT_OUT:
        name = base
    elif base[1:].isdigit():
        name = base.upper()
    else:
        name = format_key(base)
    return "".join(f"{modifier}+" for modifier in modifiers).replace("ctrl+", "^") + name


class _FooterKey(NamedTuple):
    rank: int
    key: str
    spans: list[Span]


class KeyBar(Lines):
    def __init__(self) -> None:
        super().__init__()
        self._targets: list[tuple[range, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._keys_changed)  # pyright: ignore[reportUnknownMemberType]

    def _keys_changed(self, _: object) -> None:
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        entries: dict[str, _FooterKey] = {}
        for key, (node, binding, enabled, _) in self.screen.active_bindings.items():
            if binding.show and enabled and key != UNBOUND:
                name = binding.id or binding.action
                rank = _RANKS.get(name, 2 if node is self.screen.focused else 6)
                spans = [(f" {key_name(key)}", Tone.KEY), (f" {binding.description} ", Tone.MUTED)]
                entries.setdefault(name, _FooterKey(rank, key, spans))
        kept: list[_FooterKey] = []
        spare = width
        for entry in sorted(entries.values(), key=lambda entry: entry.rank):
            if width_of(entry.spans) <= spare:
                kept.append(entry)
                spare -= width_of(entry.spans)
        gap = _FooterKey(0, "", [(" " * spare, Tone.PLAIN)])
        line: list[Span] = []
        self._targets = []
        for entry in (*(each for each in kept if each.rank), gap, *(each for each in kept if not each.rank)):
            self._targets.append((range(width_of(line), width_of(line + entry.spans)), entry.key))
            line += entry.spans
        return [Line(line)]

    def on_click(self, event: events.Click) -> None:
        for columns, key in self._targets:
            if key and event.x in columns:
                self.app.simulate_key(key)  # pyright: ignore[reportUnknownMemberType]
