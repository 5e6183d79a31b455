"""What the views of the pool share."""

from textual.widget import Widget

from ..model.machine import Freshness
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
    """The user who asks the schedd, or None if that is an admin's account or is not known."""
    asker = state.machine(state.pool.asker) if state.pool else None
    if asker is None or asker.user in _ADMINS:
        return None
    return asker.user or None


def pool_of(controller: ScreenController, state: State) -> Pool:
    """The state's pool. On an execute node, the first call starts watching it, and gets an empty one."""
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
    """Says why a view has no rows. `nothing` is the sentence for a source that has answered."""
    freshness = _freshness_of(pool, source) if pool else None
    if freshness:
        if freshness.error:
            return toned(f"No answer from the {freshness.source}: {freshness.error}", Tone.WARNING)
        if freshness.time:
            return toned(nothing, Tone.MUTED)
    if controller.is_live:
        return toned(f"Asking the {source}…", Tone.MUTED)
    return toned(f"The {source} had not been heard from at this time.", Tone.MUTED)


def _freshness_of(pool: Pool, source: str) -> Freshness | None:
    """A pool that was read in full without that source falls back on the collector, which would have listed it."""
    known = {each.source: each for each in pool.freshness}
    if source not in known and pool.complete:
        return known.get("collector")
    return known.get(source)
