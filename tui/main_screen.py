"""Lays the panes out, and carries keys and clicks to the controller."""

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.screen import Screen
from textual.widget import Widget

from ..model.finding import BlindSpot
from ..model.state import Mode
from ..widgets.base.key_bar import UNBOUND, KeyBar, key_name
from ..widgets.base.page import Page
from ..widgets.base.pane import Covered, NeedsChanged, Pane
from ..widgets.base.table import Table
from ..widgets.findings.text import describe_blind_spot
from ..widgets.frame.view_titles import ViewTitles
from .commands import own_commands
from .controller import MainController
from .feature import Command
from .keymap import chosen_keys
from .layouts import FOLDED, GRID_COLUMNS, LEAST_HEIGHT, Layout, layout_for, zoomed
from .panes import OWN_VIEW

_NOT_LIVE = {
    Mode.LIVE: "the screen shows the past",
    Mode.FILES: "the screen shows log files",
    Mode.REPLAY: "this is a recording",
}


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    ALLOW_SELECT = False
    BLANK = True  # its widgets hide it wholly

    def __init__(self, controller: MainController) -> None:
        super().__init__()
        self.controller = controller
        self.pane = "slots"
        self.zoom = False
        commands = [
            *(each for feature in controller.features for each in feature.commands()),
            *own_commands(self, controller),
        ]
        self.commands = {command.id: command for command in commands}
        config = controller.engine.config
        self.chosen_keys = chosen_keys(config, self.commands) if config.keys else {}
        self._bindings = BindingsMap(
            Binding(keys, f"command('{each.id}')", each.label, tooltip=each.title, id=each.id)
            for each in commands
            if (keys := self.keys_of(each.id))
        )
        self._grid = Covered(*controller.panes.by_name.values(), id="panes")
        self._bars = [bar for feature in controller.features if (bar := feature.bar())]
        self._laid_out: tuple[Layout, list[int]] | None = None
        self._was_shown = False
        self._offered: list[bool] = []
        controller.remedy_key = self._remedy_key
        controller.key_of = self._first_key
        controller.after_show = self._after_show

    def keys_of(self, name: str) -> str:
        return self.chosen_keys.get(name, self.commands[name].keys).removeprefix(UNBOUND)

    def compose(self) -> ComposeResult:
        panes = self.controller.panes
        yield from (panes.header, panes.flow, panes.notice, self._grid, *self._bars, KeyBar())

    def on_mount(self) -> None:
        self.controller.focus_pane("slots")

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if not self._was_shown:  # every widget has only just been styled
            event.refresh_styles = False
        self._was_shown = True

    def on_resize(self) -> None:
        self.lay_out()

    def lay_out(self) -> None:
        width, height = self.controller.app.size
        panes = self.controller.panes
        layout = layout_for(width, height, panes.view != OWN_VIEW)
        if self.zoom or height < LEAST_HEIGHT:
            layout = zoomed(layout, self.controller.enlarged)
        others = 4 + len(panes.notice.draw(width, 0)) + sum(bar.display for bar in (panes.flow, *self._bars))
        needs = panes.needs(self.controller.enlarged, width, layout.framed)
        heights = layout.heights(self.controller.enlarged, height - others, needs)
        spans = {name: span for band in layout.bands for name, span in band.panes.items()}
        sentences = panes.sentences()
        for band, band_height in zip(layout.bands, heights, strict=True):
            for name in band.panes:
                panes.by_name[name].fold(band_height == FOLDED, sentences.get(name, ""))
        panes.share_title_row(width * spans.get("slots", 0) // GRID_COLUMNS, layout.framed)
        if (layout, heights) == self._laid_out:
            return
        self._laid_out = (layout, heights)
        self._grid.set_class(not layout.framed, "unframed")
        self._grid.styles.grid_size_columns = GRID_COLUMNS
        self._grid.styles.grid_rows = " ".join(f"{height}fr" for height in heights)
        for name, pane in panes.by_name.items():
            pane.display = name in spans
            pane.styles.column_span = spans.get(name, 1)

    def turn(self, direction: int) -> None:
        names = list(self.controller.panes.by_name)
        self.controller.focus_pane(names[(names.index(self.pane) + direction) % len(names)])

    def toggle_zoom(self) -> None:
        self.zoom, self.controller.enlarged = not self.zoom, self.pane
        self.lay_out()
        self.refresh_bindings()

    def lacks_live(self, command: Command) -> bool:
        return command.needs_live and not self.controller.is_live

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action != "command":
            return True
        command = self.commands[str(parameters[0])]
        return self.lacks_live(command) or command.when()

    def action_command(self, name: str) -> None:
        command = self.commands[name]
        if self.lacks_live(command):
            self.controller.tell(f"“{command.title}” needs live machines, and {_NOT_LIVE[self.controller.state.mode]}.")
        else:
            self.controller.attempt(command.run)

    def _remedy_key(self) -> str:
        command = self.commands.get("actions.remedy")
        if command is None or not self.controller.state.findings or not command.when():
            return ""
        return self._first_key(command.id)

    def _first_key(self, name: str) -> str:
        if name not in self.commands:
            return ""
        key = self.keys_of(name).split(",")[0].strip()
        return key_name(key) if key else ""

    def on_view_titles_clicked(self, event: ViewTitles.Clicked) -> None:
        if event.view is None:
            self.controller.next_view()
        else:
            self.controller.show_view(event.view)

    def on_needs_changed(self, _event: NeedsChanged) -> None:
        self.lay_out()

    def _after_show(self) -> None:
        self.lay_out()
        offered = [command.when() for command in self.commands.values() if command.label]
        if offered != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        pane = next((each for each in event.widget.ancestors if isinstance(each, Pane)), None)
        if pane and event.widget is self.focused:
            self.entered(pane.name or "")

    def entered(self, name: str) -> None:
        if name == self.pane:
            return
        self.pane = name
        if self.controller.panes.by_name[name].has_class("folded"):  # it was clicked, and has no rows to keep still
            self.controller.enlarged = name
        if name != "log":
            self.controller.last_pane = name
        findings = self.controller.panes.findings.table
        if name == "findings" and (selection := findings.selection):
            findings.stay_on_top = False
            self.controller.link(selection.chosen_in(name))
        self._after_show()

    def on_table_moved(self, event: Table.Moved) -> None:
        if selection := event.table.selection:
            self.controller.link(selection.chosen_in(self._pane_of(event.table)))

    def on_table_opened(self, event: Table.Opened) -> None:
        if isinstance(spot := event.table.current, BlindSpot):
            from ..widgets.base.sheet import Sheet

            self.controller.app.push_screen(Sheet(f"Unseen: {spot.what}", {"": Page(describe_blind_spot(spot, True))}))
        elif selection := event.table.selection:
            self.controller.open(selection.chosen_in(self._pane_of(event.table)))

    def _pane_of(self, widget: Widget) -> str:
        return next((each.name or "" for each in widget.ancestors if isinstance(each, Pane)), "")
