"""The two things that one can move about in: a recording, and the live screen's last minutes."""

from typing import TYPE_CHECKING, Protocol

from ..engine.replay.history import StateHistory
from ..model.state import State
from ..model.text import duration
from ..widgets.frame.position_bar import TimePosition
from .feature import ScreenController

if TYPE_CHECKING:
    from ..engine.replay.player import Player

_LEAP = 10.0  # seconds


class Timeline(Protocol):
    @property
    def place(self) -> TimePosition | None:
        """None while there is nothing to move about in."""
        ...

    @property
    def in_sight(self) -> bool: ...

    def go_to(self, time: float) -> None: ...

    def step(self, direction: int) -> None: ...

    def toggle_pause(self) -> None: ...


class Recording:
    in_sight = True

    def __init__(self, player: "Player", controller: ScreenController) -> None:
        self._player = player
        self._interval = controller.engine.config.interval
        player.show_past = controller.show_past

    @property
    def place(self) -> TimePosition | None:
        player = self._player
        if not player.position:
            return None
        distance = f"{duration(player.position - player.start)}/{duration(player.end - player.start)}"
        return TimePosition(player.start, player.position, player.end, self._status(), distance, player.moments)

    def _status(self) -> str:
        player = self._player
        if player.seeking:
            return "seeking"
        if player.at_end:
            return "end"
        if player.paused:
            return "paused"
        return f"▶ {player.speed:g}x"

    def go_to(self, time: float) -> None:
        self._player.seek(time)

    def step(self, direction: int) -> None:
        player = self._player
        leap = max(_LEAP, (player.end - player.start) / 50)
        seconds = self._interval if player.paused else leap
        player.seek(player.position + direction * seconds)

    def toggle_pause(self) -> None:
        self._player.toggle_pause()


class LastMinutes:
    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._history = StateHistory(controller.engine.config)
        self._held: State | None = None
        controller.engine.subscribe(lambda: self._history.keep(controller.engine.state))

    @property
    def in_sight(self) -> bool:
        return self._held is not None

    @property
    def place(self) -> TimePosition | None:
        if not self._history:
            return None
        now = self._controller.engine.state.now
        position = self._held.now if self._held else now
        start = min(self._history.start, position)
        return TimePosition(start, position, now, "past", f"{duration(now - position)} ago", self._history.moments)

    def go_to(self, time: float) -> None:
        self._hold(self._history.at(time))

    def step(self, direction: int) -> None:
        """Goes to the nearest state in that direction in which some machine has another sample."""
        state: State | None = self._held or self._controller.state
        sampled = _sample_times(state)
        while state and _sample_times(state) == sampled:
            before, state = state, self._history.beside(state.now, direction)
            if state is before:
                self._controller.tell("This is as far back as the screen remembers.")
                break
        self._hold(state)

    def toggle_pause(self) -> None:
        self._hold(None if self._held else self._controller.state)

    def _hold(self, state: State | None) -> None:
        self._held = state
        self._controller.show_past(state)


def _sample_times(state: State) -> list[float]:
    return [machine.time for machine in state.machines.values()]
