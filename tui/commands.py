"""The main screen's own commands."""

from functools import partial
from typing import Protocol

from ..model.finding import Finding, KindName
from ..model.machine import LinkState, Machine
from ..model.text import counted
from ..themes.palettes import PALETTES
from ..themes.tones import Tone
from ..widgets.base.spans import Span
from .controller import MainController
from .feature import Command


class PaneLayout(Protocol):
    """What these commands need of the main screen."""

    pane: str
    zoom: bool

    def turn(self, direction: int) -> None: ...

    def toggle_zoom(self) -> None: ...


def own_commands(screen: PaneLayout, controller: MainController) -> list[Command]:
    def several() -> bool:
        return len(controller.state.machines) > 1

    def on_a_finding() -> bool:
        return screen.pane == "findings" and bool(controller.panes.findings.table.chosen_findings)

    def can_go_back() -> bool:
        return screen.zoom or controller.came_from is not None

    def go_back() -> None:
        if screen.zoom:
            screen.toggle_zoom()
        else:
            controller.go_back()

    pane = partial(Command, group="Panes")
    finding = partial(Command, group="Findings")
    machine = partial(Command, when=several, group="Machines")
    return [
        finding("findings.dismiss", "d", "Dismiss the finding", partial(_dismiss, controller), "Dismiss", on_a_finding),
        finding(
            "findings.silence",
            "Z",
            "Silence an unexplained error for good",
            partial(_silence, controller),
            "Silence",
            lambda: screen.pane == "findings" and _unexplained_error(controller) is not None,
        ),
        finding(
            "findings.restore",
            "D",
            "Bring back dismissed findings",
            partial(_restore, controller),
            "",
            controller.dismissals.__bool__,
        ),
        machine(
            "machines.choose", "M", "Choose among the opened machines", partial(_choose_machine, controller), "Machines"
        ),
        machine("machines.next", "right_parenthesis", "Next machine", partial(_turn, controller, 1)),
        machine("machines.previous", "left_parenthesis", "Previous machine", partial(_turn, controller, -1)),
        *(
            pane(f"pane.{name}", str(number), f"Go to the {name} pane", partial(controller.focus_pane, name))
            for number, name in enumerate(controller.panes.by_name, 1)
        ),
        pane("pane.next", "tab", "Next pane", partial(screen.turn, 1)),
        pane("pane.previous", "shift+tab", "Previous pane", partial(screen.turn, -1)),
        pane("pane.zoom", "z", "Zoom the pane, or show all", screen.toggle_zoom, "Zoom"),
        pane("pane.back", "escape", "End the zoom, or go back to the pool", go_back, "Back", can_go_back),
        Command("app.refresh", "f5,ctrl+r", "Ask the daemons again now", controller.engine.refresh, needs_live=True),
        Command(
            "app.theme", "T", "Next theme", partial(_next_theme, controller), when=lambda: not controller.app.no_color
        ),
    ]


def _dismiss(controller: MainController) -> None:
    for finding in controller.panes.findings.table.chosen_findings:
        controller.dismissals.add(finding, controller.state.findings)
    controller.show()


def _unexplained_error(controller: MainController) -> Finding | None:
    """The unexplained error under the cursor, or None if there is none with a shape to silence."""
    row = controller.panes.findings.table.current
    if isinstance(row, Finding) and row.kind == KindName.UNEXPLAINED_ERROR and row.detail:
        return row
    return None


def _silence(controller: MainController) -> None:
    from ..engine.config.silenced import keep_silenced

    if finding := _unexplained_error(controller):
        path = keep_silenced(finding.detail, finding.summary)
        controller.engine.knowledge.silence_shape(finding.detail)
        controller.engine.step()
        controller.tell(f"Silenced for good. To undo that, delete its entry in {path}.")


def _restore(controller: MainController) -> None:
    controller.dismissals.clear()
    controller.show()


def _turn(controller: MainController, direction: int) -> None:
    keys = list(controller.state.machines)
    if controller.machine:
        controller.show_machine(keys[(keys.index(controller.machine.key) + direction) % len(keys)])


def _health(controller: MainController, machine: Machine) -> list[Span]:
    if machine.link.state is LinkState.DOWN:
        return [("no link", Tone.CRITICAL)]
    if machine.link.state is not LinkState.UP:
        return [("connecting", Tone.MUTED)]
    count = sum(finding.active and finding.host == machine.name for finding in controller.state.findings)
    return [(counted(count, "finding"), Tone.WARNING if count else Tone.MUTED)]


async def _choose_machine(controller: MainController) -> None:
    from ..widgets.base.picker import PickerDialog, PickerOption

    choices = [
        PickerOption(machine.name or key, key, _health(controller, machine))
        for key, machine in controller.state.machines.items()
    ]
    if key := await controller.app.push_screen_wait(PickerDialog[str]("Machines", choices)):
        controller.show_machine(key)


def _next_theme(controller: MainController) -> None:
    names = list(PALETTES)
    controller.app.theme = names[(names.index(controller.app.theme) + 1) % len(names)]
    controller.app.clear_notifications()
    controller.tell(f"Theme: {controller.app.theme}")
