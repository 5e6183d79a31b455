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

FEATURES = (
    "logs.feature",
    "actions.feature",
    "hosts",
    "why",
    "stacks",
    "pool.feature",
    "expressions",
    "timeline",
    "since",
)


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
    when: Callable[[], bool] = _always  # whether it applies now; it is called at each refresh, so keep it cheap
    group: str = "General"  # its heading in the help
    needs_live: bool = False  # if so, its key only explains itself for files, a recording or the past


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
        """The queries that the view needs. They run only while it is in sight."""
        return ()


class View(NamedTuple):
    """A further view of the slots pane."""

    name: str
    content: Callable[[], ViewContent]  # returns the same object each time; first called when the view is shown
    available: Callable[[State], bool] = _always
    opens_first: Callable[[State], bool] = _never  # heeded until the user has chosen a view
    title: str = ""  # on its tab
    command: str = ""  # the id of the command that shows it; the tab names that command's key
    is_empty: Callable[[State], bool] = _never  # an empty view gets no tab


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
        """The machine whose processes are on screen."""
        ...

    @property
    def table(self) -> "Table[Any] | None":
        """The table that last had the keyboard."""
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
        """Shows that machine and its own slots. The machine need not be in the state yet."""

    def show_past(self, state: State | None) -> None:
        """Holds that state on screen; None returns to the present."""

    def select(self, selection: Selection) -> None:
        """Moves every pane's cursor to the selection."""

    def reveal(self, finding: Finding | None, evidence: Evidence) -> None:
        """Takes the log pane to the evidence's line."""

    def drill(self, selection: Selection) -> None:
        """Opens the selection's ClassAds, process and sandbox."""

    def focus_pane(self, name: str) -> None:
        """Gives the keyboard to a pane: `slots`, `processes`, `findings` or `log`."""

    def tell(self, text: str) -> None:
        """Shows a passing message. Outside text is safe in it."""

    def complain(self, problem: Problem) -> None: ...

    def copy(self, text: str) -> None: ...

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Runs the work in the background until the screen closes. It may await `app.push_screen_wait`."""


class Feature:
    """Override what you need. The module is imported before the first paint, so keep its imports light."""

    def __init__(self, controller: ScreenController) -> None:
        """Called before the screen is mounted or the engine runs, so this is the place to set `engine.prompter`."""
        self.controller = controller

    def commands(self) -> Iterable[Command]:
        """The feature's commands. They are asked for only once."""
        return ()

    def views(self) -> Iterable[View]:
        return ()

    def log_pane(self) -> Widget | None:
        return None

    def bar(self) -> Widget | None:
        """A line above the footer; hide it with `display`."""
        return None

    def start(self) -> None:
        """Called once the screen is mounted and the engine runs."""

    def show(self, state: State) -> None:
        """Called with each new state on screen. That is often, so do nothing unless something changed."""

    def follow(self, selection: Selection) -> None:
        """Called when the user chooses another row or another machine."""

    def reveal(self, finding: Finding | None, evidence: Evidence) -> None:
        """Called to go to a piece of evidence. When a finding is chosen, this comes after `follow`."""

    def open(self, selection: Selection) -> bool:
        """Called for Enter on a row. Returns True if this feature dealt with it; otherwise the screen drills down."""
        return False
