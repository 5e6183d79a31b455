"""The screen: runs the engine, and passes its states to the controller."""

import asyncio
import contextlib
import gc
import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, NoColor
from textual.screen import Screen

from ..model.state import State
from ..model.text import printable
from ..sources.faults import fault_text
from ..themes import textual_themes
from ..themes.ascii import AsciiFilter, wants_ascii
from ..themes.palettes import NO_COLOR
from ..widgets.base.searchable import Searchable
from .controller import FeatureClasses, MainController, installed_features
from .main_screen import MainScreen
from .type_ahead import TypeAhead

if TYPE_CHECKING:
    from ..engine.engine import Engine

_LEAST_GAP = 0.1  # seconds between states on screen; those in between are skipped


def _has_rows(state: State) -> bool:
    if state.pool:
        return bool(state.pool.machines)
    return any(machine.processes for machine in state.machines.values())


class CondortopApp(App[None], inherit_bindings=False):
    TITLE = "condortop"
    CSS = (Path(textual_themes.__file__).parent / "screen.tcss").read_text(encoding="utf-8")
    ENABLE_COMMAND_PALETTE = False  # ours also lists keys, and treats host names as text
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("colon,ctrl+p", "palette", "Commands", id="app.palette", tooltip="The command palette"),
        Binding("question_mark,f1", "help", "Help", id="app.help"),
        Binding("q,f10", "quit", "Quit", id="app.quit"),
        Binding("ctrl+c,ctrl+q", "quit", "Quit, from anywhere", show=False, priority=True, id="app.interrupt"),
        Binding("ctrl+z", "suspend_process", "Suspend, until `fg`", show=False, priority=True, id="app.suspend"),
    ]

    def __init__(self, engine: "Engine", features: FeatureClasses | None = None) -> None:
        """Raises Problem for a mistake in the configuration's theme, keys or columns."""
        super().__init__()
        self.engine = engine
        self.after_first_rows: Callable[[], None] | None = None
        self.animation_level = "none"
        self._own_filters: list[LineFilter] = []
        if self.no_color:
            self._own_filters.append(NoColor())
        if wants_ascii():
            self._own_filters.append(AsciiFilter())
        self._running_engine: asyncio.Task[None] | None = None
        self._next_show: asyncio.TimerHandle | None = None
        self._shown_at = 0.0
        self.type_ahead = TypeAhead(self)
        if features is None:
            features = installed_features()
        self.controller = MainController(self, engine, features)
        self.main = MainScreen(self.controller)
        config = engine.config
        if config.theme or config.keys or config.columns:
            from .preferences import apply_preferences

            apply_preferences(config, self.main)
        self._keymap = self._normalize_keymap(
            {name: keys for name, keys in self.main.chosen_keys.items() if name not in self.main.commands}
        )
        for theme in textual_themes.all_themes():
            self.register_theme(theme)
        theme_name = config.theme or "dark"
        if self.no_color:
            theme_name = NO_COLOR
        # Assigning `theme` would have every style worked out a second time, before the first paint.
        self.set_reactive(App[None].theme, theme_name)
        self.stylesheet.set_variables(self.get_css_variables())

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return textual_themes.OWN_VARIABLES

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._own_filters  # Textual's own turn ANSI colours to RGB and back, at a cost for every line

    def get_default_screen(self) -> Screen[None]:
        return self.main

    async def on_event(self, event: events.Event) -> None:
        if not (isinstance(event, events.Key) and self.type_ahead.holds(event)):
            await super().on_event(event)

    def on_load(self) -> None:
        self._running_engine = asyncio.create_task(self._run_engine())  # the probe starts while the screen is built

    def on_mount(self) -> None:
        for feature in self.controller.features:
            self.call_later(self.controller.attempt, feature.start)
        self.engine.subscribe(self._state_changed)
        self._state_changed()
        if not self.is_headless:
            gc.freeze()  # otherwise each full collection walks all that was imported, and holds up a key
            gc.enable()
            for name in ("SIGTERM", "SIGHUP"):
                with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
                    asyncio.get_running_loop().add_signal_handler(getattr(signal, name), self.exit)

    async def on_unmount(self) -> None:
        self.type_ahead.stop()
        if self._next_show:
            self._next_show.cancel()
        if self._running_engine:
            self._running_engine.cancel()
            await asyncio.wait([self._running_engine])

    async def _run_engine(self) -> None:
        try:
            async with self.engine:
                await self.engine.until(lambda _: self.engine.problem)
            self.exit(return_code=3)  # the command line says why
        except Exception as error:
            self._handle_exception(error)

    def _fatal_error(self) -> None:
        """Prints one line in place of Textual's traceback, whose local variables may hold a typed password."""
        why = printable(fault_text(self._exception or RuntimeError()))
        self.panic(Text(f"condortop: the screen failed ({why}). Please report it."))

    def _state_changed(self, *_: object) -> None:
        if self._next_show is None:
            wait = max(0.0, self._shown_at + _LEAST_GAP - time.monotonic())
            self._next_show = asyncio.get_running_loop().call_later(wait, self.call_later, self._show)

    def _show(self) -> None:
        self._next_show, self._shown_at = None, time.monotonic()
        if self.main.is_attached:
            self.controller.attempt(self.controller.receive, self.engine.state)
            if self.after_first_rows and _has_rows(self.engine.state):
                self.call_after_refresh(self.after_first_rows)
                self.after_first_rows = None

    def on_searchable_copied(self, event: Searchable.Copied) -> None:
        self.controller.copy(event.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "help" or self.screen.id != "help"

    def action_help(self) -> None:
        from .help import help_sheet

        self.push_screen(help_sheet(self.main, self.screen))

    def action_palette(self) -> None:
        from .help import run_palette

        self.controller.spawn(run_palette(self.main, self.screen))
