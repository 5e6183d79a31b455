"""What is on screen and what is chosen there, and the link between panes and features."""

import importlib
import inspect
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, cast

from msgspec.structs import replace
from textual.app import App
from textual.widget import Widget

from ..model.finding import Evidence, Finding
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.state import Mode, State
from ..model.text import counted, printable
from ..sources.faults import fault_text
from ..widgets.base.marks import Marks
from ..widgets.base.pane import first_focusable
from ..widgets.base.selection import Selection
from ..widgets.base.table import Table
from ..widgets.frame.header import ScreenState
from .dismissals import Dismissals
from .feature import FEATURES, Feature
from .linking import complete, is_log_line
from .panes import OWN_VIEW, Panes
from .pool_views import ordinary_user

if TYPE_CHECKING:
    from ..engine.engine import Engine

FeatureClasses = list[type[Feature]]


def installed_features() -> FeatureClasses:
    return [importlib.import_module(f".features.{name}", __package__).FEATURE for name in FEATURES]


class MainController:
    """Implements `ScreenController`. Its members are explained there, in `feature.py`."""

    def __init__(self, app: App[Any], engine: "Engine", features: FeatureClasses) -> None:
        self.app = app
        self.engine = engine
        self.dismissals = Dismissals()
        self.remedy_key: Callable[[], str] = str
        self.key_of: Callable[[str], str] = lambda _command: ""
        self.after_show: Callable[[], None] = lambda: None
        self.last_pane = "slots"  # the last pane with a table to have had the keyboard
        self.enlarged = "slots"  # a click does not enlarge a pane: its rows would move from under the pointer
        self.came_from: tuple[str, str | None] | None = None  # the view and the machine's key that Esc returns to
        self._present = engine.state
        self._past: State | None = None
        self._machine_key: str | None = None
        self._followed_machine: tuple[str, bool] | None = None
        self._view_chosen = False
        self._marks = Marks()
        self.features = [feature(self) for feature in features]
        views = [view for feature in self.features for view in feature.views()]
        self.panes = Panes(views, next(filter(None, (feature.log_pane() for feature in self.features)), None))

    @property
    def state(self) -> State:
        return self._past or self._present

    @property
    def is_live(self) -> bool:
        return self._past is None and self.state.mode is Mode.LIVE

    @property
    def machine(self) -> Machine | None:
        return self.state.machine(self._machine_key) or next(iter(self.state.machines.values()), None)

    @property
    def table(self) -> "Table[Any] | None":
        widget = first_focusable(self.panes.by_name[self.last_pane].view)
        if isinstance(widget, Table):
            return cast("Table[Any]", widget)
        return None

    @property
    def selection(self) -> Selection:
        table = self.table
        chosen = table.selection if table is not None else None
        if chosen is None:
            chosen = Selection(self.machine.name if self.machine else None)
        return complete(replace(chosen, pane=self.last_pane), self.state, self._marks)

    @property
    def finding(self) -> Finding | None:
        if finding := self.selection.finding:
            return finding
        row = self.panes.findings.table.current
        return row if isinstance(row, Finding) else None

    @property
    def view(self) -> str:
        return self.panes.view

    @property
    def view_widget(self) -> Widget | None:
        return first_focusable(self.panes.by_name["slots"].view)

    def receive(self, state: State) -> None:
        self._present = state
        if state.mode is Mode.LIVE:
            self.dismissals.forget_cleared(state.findings)
        self.show()

    def show(self) -> None:
        state, machine, panes = self.state, self.machine, self.panes
        if not self._view_chosen:
            first = (view.name for view in panes.views.values() if view.available(state) and view.opens_first(state))
            panes.show_view(next(first, OWN_VIEW))
        elif panes.view in panes.views and not panes.views[panes.view].available(state):
            panes.show_view(OWN_VIEW)
        panes.offer_views(state, machine, self.key_of)
        in_sight = panes.in_sight
        if in_sight and self.is_live:
            self.engine.queries.want("view", in_sight.queries(state))
        else:
            self.engine.queries.want("view", ())
        findings = self.dismissals.visible(state.findings)
        self._marks = Marks(findings, self._marks, state.has_several_schedds)
        shown = ScreenState(
            state, machine, findings, self._past is not None, panes.view != OWN_VIEW, ordinary_user(state)
        )
        panes.show(shown, self._marks, self.remedy_key())
        for feature in self.features:
            self.attempt(feature.show, state)
        machine = self.machine  # a feature may have turned to another
        if machine and (machine.name, bool(machine.time)) != self._followed_machine:
            self._followed_machine = (machine.name, bool(machine.time))
            self._follow(Selection(machine.name))
        self.after_show()

    def show_view(self, name: str) -> None:
        self._view_chosen, self.came_from = True, None
        self.panes.show_view(name)
        self.show()

    def next_view(self) -> None:
        names = self.panes.offered
        self.show_view(names[(names.index(self.view) + 1) % len(names)])
        self.focus_pane("slots")

    def show_machine(self, key: str) -> None:
        if self.view != OWN_VIEW:
            self.came_from = (self.view, self._machine_key)
        self._machine_key, self._view_chosen = key, True
        self.panes.show_view(OWN_VIEW)
        self.receive(self.engine.state)

    def go_back(self) -> None:
        if self.came_from:
            view, self._machine_key = self.came_from
            self.show_view(view)
            self.focus_pane("slots")

    def show_past(self, state: State | None) -> None:
        self._past = state
        self.show()

    def select(self, selection: Selection) -> None:
        if self.engine.state is not self._present:  # the caller may have waited for a state not yet on screen
            self.receive(self.engine.state)
        self.link(replace(selection, pane=""))

    def link(self, selection: Selection) -> None:
        """Makes the other panes follow what the user chose in `selection.pane`."""
        insist = selection.pane in ("", "findings")
        finding = selection.finding
        selection = complete(selection, self.state, self._marks)
        machine, key = self.state.machine(selection.host), self._machine_key
        if machine and machine is not self.machine:
            self._machine_key, self._view_chosen = machine.key, True
            self._followed_machine = (machine.name, bool(machine.time))
            self.show()
        view = self.view
        self.panes.point_at(selection, self.machine, insist)
        if view != self.view:
            self._view_chosen, self.came_from = True, (view, key)
            self.show()
        self._follow(selection)
        if finding and (line := next(filter(is_log_line, finding.evidence), None)):
            self.reveal(finding, line)
        self.after_show()

    def _follow(self, selection: Selection) -> None:
        for feature in self.features:
            self.attempt(feature.follow, selection)

    def reveal(self, finding: Finding | None, evidence: Evidence) -> None:
        for feature in self.features:
            self.attempt(feature.reveal, finding, evidence)

    def open(self, selection: Selection) -> None:
        if not any(self.attempt(feature.open, selection) for feature in self.features):
            self.drill(selection)

    def drill(self, selection: Selection) -> None:
        from .drill import open_drill_down

        self.attempt(open_drill_down, self, complete(selection, self.state, self._marks))

    def focus_pane(self, name: str) -> None:
        self.enlarged = name
        self.panes.by_name[name].enter()
        self.after_show()

    def tell(self, text: str) -> None:
        self.app.notify(printable(text, keep_newlines=True), markup=False)

    def complain(self, problem: Problem) -> None:
        self.app.notify(printable(str(problem), keep_newlines=True), severity="error", timeout=10, markup=False)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(printable(text, keep_newlines=True))
        self.app.notify(f"Sent {counted(len(text), 'character')} to the terminal's clipboard.", timeout=2)

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._failed(error)

        self.app.run_worker(guarded())

    def attempt(self, function: Callable[..., object], *args: object) -> object:
        try:
            result = function(*args)
        except Exception as error:
            self._failed(error)
            return None
        if inspect.iscoroutine(result):
            self.spawn(result)
        return result

    def _failed(self, error: Exception) -> None:
        """Shows a feature's fault as a message, so that the rest of the screen goes on. Tests get it raised."""
        if isinstance(error, Problem):
            self.complain(error)
        elif self.app.is_headless:
            raise error
        else:
            self.app.clear_notifications()
            self.complain(
                Problem(f"A fault in condortop ({fault_text(error)})", "Please report it; the rest goes on working.")
            )
