"""The view of the rescues on the opened machines."""

import asyncio
import time
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ....model.machine import LinkState
from ....model.problem import Problem
from ....model.rescue import Rescues
from ....model.state import Mode, State
from ....model.text import counted
from ....themes.tones import Tone
from ....widgets.base.pane import Caption
from ....widgets.base.spans import toned
from ...feature import Command, ScreenController, View, ViewContent

if TYPE_CHECKING:
    from ....widgets.machine.rescues import RescueTable

NAME = "rescues"
_AFTER_OPENING = 5  # seconds before a new machine's rescues are listed, so that its rows come first
_IN_SIGHT = 15  # seconds between listings while the view is in sight


class RescuesView(ViewContent):
    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._rescues: Rescues | None = None
        self._listed = 0.0  # on the monotonic clock
        self._listing = asyncio.Lock()
        self._known_hosts: set[str] = set()
        self._asked_for = False
        self._caption = ""

    @cached_property
    def _table(self) -> "RescueTable":
        from ....widgets.machine.rescues import RescueTable

        return RescueTable()

    @property
    def widget(self) -> "RescueTable":
        return self._table

    def views(self) -> Iterable[View]:
        yield View(NAME, lambda: self, self._is_available, title="Rescues", command="actions.rescues")

    def commands(self) -> Iterable[Command]:
        title = "Show the rescues on the opened machines"
        yield Command("actions.rescues", "U", title, self._open, group="Actions", needs_live=True)

    def _is_available(self, state: State) -> bool:
        if state.mode is not Mode.LIVE:
            return False
        if self._asked_for and self._controller.view == NAME:
            return True
        return self._rescues is not None and bool(self._rescues.found)

    def _open(self) -> None:
        self._asked_for, self._listed = True, 0.0
        self._controller.show_view(NAME)
        self._controller.focus_pane("slots")

    def notice_machines(self, state: State) -> None:
        if state.mode is not Mode.LIVE or len(state.machines) == len(self._known_hosts):
            return
        ready = {key for key, each in state.machines.items() if each.complete and each.link.state is LinkState.UP}
        if not ready <= self._known_hosts:
            self._known_hosts |= ready
            self._controller.app.set_timer(_AFTER_OPENING, self._list_unless_fresh)

    def _list_unless_fresh(self) -> None:
        if time.monotonic() - self._listed >= _AFTER_OPENING - 1:
            self.list_again()

    def list_again(self) -> None:
        self._listed = time.monotonic()
        self._controller.spawn(self._list())

    async def _list(self) -> None:
        from ....actions.rescues import list_rescues

        engine = self._controller.engine
        async with self._listing:
            try:
                self._rescues = await list_rescues(engine, engine.config.rescue_dir)
            except Problem as problem:
                self._rescues = Rescues(unseen=(("every machine", str(problem)),))
        if self._controller.view == NAME:
            self.show(self._controller.state)

    def show(self, state: State) -> None:
        if time.monotonic() - self._listed > _IN_SIGHT and not self._listing.locked():
            self.list_again()
        rescues = self._rescues or Rescues()
        unseen = " ".join(f"Not seen on {host}: {why.rstrip('.')}." for host, why in rescues.unseen[:3])
        if self._rescues is None:
            self._table.empty = toned("Asking the opened machines…", Tone.MUTED)
        elif unseen:
            self._table.empty = toned(f"No rescue was found. {unseen}", Tone.WARNING)
        else:
            nothing = f"No rescue is on the {counted(len(state.machines), 'opened machine')}."
            self._table.empty = toned(f"{nothing} A rescue stays on the execute node that made it.", Tone.MUTED)
        self._table.show(rescues.found, state.now)
        waiting = sum(each.delivered is None for each in rescues.found)
        notes: list[str] = []
        if rescues.found:
            notes.append(f"{waiting:,} of {len(rescues.found):,} to deliver; Enter plans it")
        if rescues.unseen:
            notes.append(f"{counted(len(dict(rescues.unseen)), 'machine')} not fully seen")
        caption = ", ".join(notes) or "none"
        if caption != self._caption and self._table.post_message(Caption(self._table, "Rescues", caption)):
            self._caption = caption
