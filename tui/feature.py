"""How a feature plugs into the screen: a module of `tui/features/` that sets `FEATURE` to a subclass of `Feature`."""

from collections.abc import Callable, Coroutine, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from textual.app import App
from textual.widget import Widget

from ..model.finding import Evidence, Finding
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.state import State
from ..widgets.base.selection import Selection

if TYPE_CHECKING:
    from ..engine.engine import Engine
    from ..sources.ads.query import Query
    from ..widgets.base.table import Table

FEATURES = ("logs.feature", "actions.feature", "hosts", "why", "stacks", "pool.feature", "expressions", "timeline")


def _always(*_: object) -> bool:
    return True


def _never(*_: object) -> bool:
    return False


class Command(NamedTuple):
    """One entry of the key map, the help, the palette and, with a label, the footer."""

    id: str  # `actions.kill`: what the configuration rebinds
    keys: str  # `K,f9`, in Textual's names; empty for the palette only
    title: str
    run: Callable[[], object]  # may be async: it then runs in the background, and a Problem is shown
    label: str = ""  # a word for the footer
    when: Callable[[], bool] = _always  # cheap: it is asked at each refresh
    group: str = "General"  # its heading in the help
    needs_live: bool = False  # for files, a recording or the past, its key says so


class ViewContent:
    """What a view shows. Override what you need."""

    @property
    def widget(self) -> Widget:
        """A Table, or a Stack that holds one; it posts `Caption` to title the pane."""
        raise NotImplementedError

    def show(self, state: State) -> None:
        """Called with each state, but only while the view is in sight."""

    def select(self, selection: Selection) -> bool:
        """Moves its cursor to what was chosen elsewhere, if it can."""
        return False

    def queries(self, state: State) -> Iterable["Query[Any]"]:
        """They run only while the view is in sight."""
        return ()


class View(NamedTuple):
    """A further view of the slots pane."""

    name: str
    content: Callable[[], ViewContent]  # always the same, and first asked for when the view comes into sight
    available: Callable[[State], bool] = _always
    opens_first: Callable[[State], bool] = _never  # heeded until the user has chosen a view
    title: str = ""  # on its tab
    command: str = ""  # the id of the one that shows it, whose key the tab names
    is_empty: Callable[[State], bool] = _never  # then it gets no tab


class ScreenController(Protocol):
    """What the screen offers its features."""

    @property
    def app(self) -> App[Any]: ...

    @property
    def engine(self) -> "Engine": ...

    @property
    def state(self) -> State:
        """The state on screen, which may be a past one."""
        ...

    @property
    def is_live(self) -> bool:
        """False for files, recordings and the past."""
        ...

    @property
    def machine(self) -> Machine | None:
        """The one whose processes are on screen."""
        ...

    @property
    def table(self) -> "Table[Any] | None":
        """The one that last had the keyboard."""
        ...

    @property
    def selection(self) -> Selection:
        """What the cursor is on now, in the table that last had the keyboard."""
        ...

    @property
    def finding(self) -> Finding | None:
        """The selection's finding, or else the one under the findings pane's cursor."""
        ...

    @property
    def view(self) -> str:
        """The name of the slots pane's view; the machine's own is `slots`."""
        ...

    @property
    def view_widget(self) -> Widget | None:
        """The part of that view that takes the keys."""
        ...

    def show_view(self, name: str) -> None: ...

    def next_view(self) -> None: ...

    def show_machine(self, key: str) -> None:
        """Turns to that machine and its own slots. It may still be on its way into the state."""

    def show_past(self, state: State | None) -> None:
        """Holds that state on screen; None returns to the present."""

    def select(self, selection: Selection) -> None:
        """Moves every pane's cursor there."""

    def reveal(self, finding: Finding | None, evidence: Evidence) -> None:
        """Has the log pane go to that line."""

    def drill(self, selection: Selection) -> None:
        """Opens its ClassAds, process and sandbox."""

    def focus_pane(self, name: str) -> None:
        """slots, processes, findings or log."""

    def tell(self, text: str) -> None:
        """A passing message. Outside text is safe in it."""

    def complain(self, problem: Problem) -> None: ...

    def copy(self, text: str) -> None: ...

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Runs it in the background until the screen closes. It may await `app.push_screen_wait`."""


class Feature:
    """Override what you need. The module is imported before the first paint, so keep its imports light."""

    def __init__(self, controller: ScreenController) -> None:
        """The screen is not mounted yet and the engine not running: the place to set `engine.prompter`."""
        self.controller = controller

    def commands(self) -> Iterable[Command]:
        """Asked once."""
        return ()

    def views(self) -> Iterable[View]:
        return ()

    def log_pane(self) -> Widget | None:
        return None

    def bar(self) -> Widget | None:
        """A line above the footer; hide it with `display`."""
        return None

    def start(self) -> None:
        """The screen is mounted and the engine runs."""

    def show(self, state: State) -> None:
        """A new state is on screen. Called often: do nothing unless something changed."""

    def follow(self, selection: Selection) -> None:
        """The user chose something else, or turned to another machine."""

    def reveal(self, finding: Finding | None, evidence: Evidence) -> None:
        """Go to that evidence. Comes after `follow` when a finding is chosen."""

    def open(self, selection: Selection) -> bool:
        """Enter was pressed on it. True if this feature dealt with it; otherwise the screen drills down."""
        return False
