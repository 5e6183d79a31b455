"""Pause, speed, seek and jump to a finding: in a recording, and in the live screen's last minutes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.widget import Widget

from ...model.moment import Moment
from ...model.state import Mode, State
from ...widgets.base.key_bar import key_name
from ...widgets.base.selection import Selection
from ...widgets.frame.position_bar import PositionBar
from ..feature import Command, Feature, ScreenController
from ..timelines import LastMinutes, Recording, Timeline

if TYPE_CHECKING:
    from ...engine.replay.player import Player

_KEYS = {
    "pause": "P",
    "back": "left_square_bracket",
    "forward": "right_square_bracket",
    "previous_finding": "left_curly_bracket",
    "next_finding": "right_curly_bracket",
    "slower": "comma",
    "faster": "full_stop",
}
_REDRAW = 0.25


class TimelineFeature(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._player: Player | None = None
        self._timeline: Timeline | None = None
        if controller.engine.mode is Mode.REPLAY:
            self._player = cast("Player | None", controller.engine.source)
            if self._player:
                self._timeline = Recording(self._player, controller)
        elif controller.engine.mode is Mode.LIVE:
            self._timeline = LastMinutes(controller)
        self._bar = PositionBar(self._go_to)
        self._first_view: object = None  # the demo names one
        self._sought: Moment | None = None  # selected as soon as it is on screen

    def commands(self) -> Iterable[Command]:
        def command(name: str, title: str, run: Callable[[Timeline], object], replay: bool = False) -> Command:
            def when() -> bool:
                if replay and self._player is None:
                    return False
                return self._timeline is not None and self._timeline.place is not None

            return Command(f"time.{name}", _KEYS.get(name, ""), title, partial(self._run, run), when=when, group="Time")

        return [
            command("pause", "Pause, or go on", lambda timeline: timeline.toggle_pause()),
            command("back", "Step back in time", lambda timeline: timeline.step(-1)),
            command("forward", "Step forward in time", lambda timeline: timeline.step(1)),
            command("previous_finding", "Go to when the previous finding appeared", partial(self._jump, -1)),
            command("next_finding", "Go to when the next finding appeared", partial(self._jump, 1)),
            command("start", "Go to the earliest time", lambda timeline: timeline.go_to(0)),
            command("slower", "Replay slower", partial(self._change_speed, -1), replay=True),
            command("faster", "Replay faster", partial(self._change_speed, 1), replay=True),
        ]

    def _change_speed(self, direction: int, _timeline: Timeline) -> None:
        if self._player:
            self._player.change_speed(direction)

    def bar(self) -> Widget:
        return self._bar

    def start(self) -> None:
        if self._player:
            self._bar.set_interval(_REDRAW, self._redraw)  # its position moves between states
            self._first_view = self._player.reader.header.get("opens_on")

    def show(self, state: State) -> None:
        self._redraw()
        if self._first_view in ("jobs", "map") and state.pool:
            view, self._first_view = self._first_view, None
            self.controller.show_view(view)
        sought = self._sought
        if sought is None or state.now < sought.time or state.progress:
            return
        if finding := next((each for each in state.findings if each.id == sought.id), None):
            self._sought = None
            self.controller.select(Selection(finding.host, finding=finding))
            self.controller.focus_pane("findings")

    def _run(self, action: Callable[[Timeline], object]) -> None:
        self._sought = None
        if self._timeline:
            action(self._timeline)
            self._redraw()

    def _go_to(self, time: float) -> None:
        self._run(lambda timeline: timeline.go_to(time))

    def _jump(self, direction: int, timeline: Timeline) -> None:
        if (place := timeline.place) is None:
            return
        grace = 0.0
        if direction < 0 and self._player and not self._player.paused:
            grace = 2.0 * self._player.speed  # while playing, the finding just jumped to is already a little behind
        ahead = [each for each in place.moments if (each.time - place.position) * direction > grace]
        if not ahead:
            side = "after" if direction > 0 else "before"
            self.controller.tell(f"No finding appears {side} this.")
            return
        self._sought = min(ahead, key=lambda each: abs(each.time - place.position))
        timeline.go_to(self._sought.time)

    def _key(self, name: str) -> str:
        keys = self.controller.engine.config.keys.get(f"time.{name}", _KEYS[name])
        return key_name(keys.split(",")[0].strip())

    def _redraw(self) -> None:
        place = None
        if self._timeline and self._timeline.in_sight:
            place = self._timeline.place
        if place:
            place = place._replace(hints=self._hints())
        self._bar.show(place)

    def _hints(self) -> list[tuple[str, str]]:
        key = self._key
        hints = [
            (key("pause"), f"{self._what_pause_does():<5}"),
            (key("back") + key("forward"), "step"),
            (key("previous_finding") + key("next_finding"), "finding"),
        ]
        if self._player:
            hints.append((key("slower") + key("faster"), "speed"))
        return hints

    def _what_pause_does(self) -> str:
        if self._player is None:
            return "live"
        if self._player.at_end:
            return "again"
        if self._player.paused:
            return "play"
        return "pause"


FEATURE = TimelineFeature
