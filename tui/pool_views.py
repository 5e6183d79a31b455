"""What the views of the pool share."""

from textual.widget import Widget

from ..model.pool import Pool
from ..model.state import Mode, State
from ..themes.tones import Tone
from ..widgets.base.pane import Caption
from ..widgets.base.spans import Cell, toned
from .feature import ScreenController

_ADMINS = ("root", "condor")


def has_pool(state: State) -> bool:
    return state.pool is not None or state.mode is Mode.LIVE


def ordinary_user(state: State) -> str | None:
    """Whoever asks the schedd, unless that is an admin's account."""
    asker = state.machine(state.pool.asker) if state.pool else None
    return asker.user if asker and asker.user and asker.user not in _ADMINS else None


def pool_of(controller: ScreenController, state: State) -> Pool:
    """On an execute node nobody asks about the pool until someone looks."""
    if state.pool is None and controller.is_live:
        controller.engine.watch_pool()
    return state.pool or Pool()


class Captions:
    """Titles the pane for a view, when the words have changed."""

    def __init__(self) -> None:
        self._posted: dict[Widget, tuple[str, str]] = {}

    def set(self, view: Widget, title: str, note: str) -> None:
        if self._posted.get(view) != (title, note) and view.post_message(Caption(view, title, note)):
            self._posted[view] = (title, note)


def why_empty(controller: ScreenController, pool: Pool | None, source: str, nothing: str) -> Cell:
    known = {each.source: each for each in pool.freshness} if pool else {}
    state = known.get(source) or (known.get("collector") if pool and pool.complete else None)
    if state and state.error:
        return toned(f"No answer from the {state.source}: {state.error}", Tone.WARNING)
    unknown = f"Asking the {source}…" if controller.is_live else f"The {source} had not been heard from at this time."
    return toned(nothing if state and state.time else unknown, Tone.MUTED)
