"""The dialog that shows a plan, takes consent, and follows the run."""

from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input

from ....actions.planner import make_plan
from ....actions.runner import Execution
from ....model.intent import Intent
from ....model.plan import Choices, Ending, Outcome, Plan, Saving, StepReport
from ....model.text import printable
from ....themes.tones import Tone
from ....widgets.base.notice import Notice
from ....widgets.base.page import Page, Paragraph
from ....widgets.frame.questions import Question
from ...feature import ScreenController
from .page import options_line, plan_page, run_page

_WIDTH = 110
_CUT_SHORT = Outcome(Ending.FAILED, "It was cut short; the audit log tells how far it got.")
_NEXT_SAVING = {Saving.ENDED: Saving.ALL, Saving.ALL: Saving.NONE, Saving.NONE: Saving.ENDED}


class PlanDialog(ModalScreen[None]):
    AUTO_FOCUS = "#cancel"
    DEFAULT_CSS = """
    PlanDialog Horizontal { height: 1; margin: 1 1 0 1; }
    PlanDialog Input { margin: 0 1; background: $background; }
    PlanDialog .dialog Button.-style-default, PlanDialog .dialog Button.-style-default:focus {
        margin-right: 2;
        min-width: 0;
        background: $panel;
        background-tint: transparent;
        color: $foreground;
        text-style: none;
    }
    PlanDialog .dialog #cancel:focus { color: $primary; text-style: bold reverse; }
    PlanDialog .dialog #go { color: $warning; text-style: bold; }
    PlanDialog .dialog #go:focus { text-style: bold reverse; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,n,q", "back", show=False),
        Binding("y", "go", show=False),
        Binding("r", "instead", show=False),
        Binding("c", "copy", show=False),
        Binding("s", "choose('saving')", show=False),
        Binding("h", "choose('hold')", show=False),
        Binding("f", "choose('even_if_stopped')", show=False),
        Binding("d", "folder", show=False),
        Binding("left", "app.focus_previous", show=False),
        Binding("right", "app.focus_next", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("pageup", "move(-10)", show=False),
    ]

    def __init__(self, controller: ScreenController, intent: Intent, choices: Choices) -> None:
        super().__init__()
        self._controller = controller
        self._first = intent, choices
        self._past = None if controller.is_live else controller.state
        self._names = {machine.key: machine.name for machine in controller.state.machines.values()}
        self.plan: Plan | None = None  # None while it is being made: consent is only ever to a plan in sight
        self.outcome: Outcome | None = None
        self._execution: Execution | None = None
        self._closed_by_user = False
        self._reports: dict[int, StepReport] = {}
        self._page = Page()
        self._page.can_focus = False
        self._options = Notice()
        self._name_input = Input(compact=True, max_length=255)
        self._name_input.cursor_blink = False
        self._cancel = Button("Cancel", id="cancel", compact=True)
        self._go = Button("", id="go", compact=True)
        buttons = Horizontal(self._cancel, self._go)
        self._box = Vertical(self._page, self._options, self._name_input, buttons, classes="dialog")
        self._box.styles.width = _WIDTH

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self._replan(*self._first)

    def on_unmount(self) -> None:
        if self._execution and not self._closed_by_user and self.outcome in (None, _CUT_SHORT):  # the user quit
            words = "\n".join(map(printable, self._execution.parting_words()))
            self._controller.app.exit(return_code=self._controller.app.return_code or 0, message=Text(words))

    def on_resize(self) -> None:
        self._draw()

    @property
    def _undecided(self) -> Plan | None:
        return self.plan if self._execution is None else None

    def _replan(self, intent: Intent, choices: Choices) -> None:
        async def work() -> None:
            self.plan = await make_plan(self._controller.engine, intent, choices, self._past)
            if self.is_attached:
                self._draw()

        self.plan = None
        self._name_input.value = ""
        self._cancel.focus()
        self._draw()
        self._controller.spawn(work())

    def _draw(self) -> None:
        plan, undecided = self.plan, self._undecided
        if plan is None:
            paragraphs = [Paragraph([("Looking at the target, to make the plan…", Tone.MUTED)])]
        else:
            paragraphs = (
                plan_page(plan, self._names) if undecided else run_page(plan, self._names, self._reports, self.outcome)
            )
            self._box.border_title = Content(printable(plan.title))
        self._page.show(paragraphs)
        self._options.say(options_line(undecided) if undecided else [])
        can_run = bool(undecided and not undecided.obstacle)
        self._name_input.display = bool(can_run and plan and plan.needs_name)
        self._name_input.placeholder = printable(f"To run it, press y and type the name {plan.host if plan else ''}")
        self._cancel.label = (
            "Stop" if self._execution and not self.outcome else "Cancel" if can_run or not plan else "Close"
        )
        self._go.label = self._go_label(can_run)
        self._go.display = bool(self._go.label)
        room = self.size.height - 4 - self._options.display - self._name_input.display
        lines = len(self._page.wrapped(min(_WIDTH, self.size.width) - 2)) if self.size.width else 1
        self._page.styles.height = max(1, min(lines, room))
        self._box.border_subtitle = "↑↓ for the rest" if lines > room else ""

    def _go_label(self, can_run: bool) -> str:
        if self.outcome and self.outcome.rescued:
            return "Copy the command (c)"
        if self._undecided and self._undecided.instead:
            return "Plan that remedy (r)"
        return "Run (y)" if can_run else ""

    def action_move(self, lines: int) -> None:
        self._page.action_step(lines)

    def action_choose(self, name: str) -> None:
        if (plan := self._undecided) and name in plan.offers:
            value = _NEXT_SAVING[plan.choices.saving] if name == "saving" else not getattr(plan.choices, name)
            self._replan(plan.intent, replace(plan.choices, **{name: value}))

    def action_folder(self) -> None:
        if (plan := self._undecided) and plan.rescue_dir:

            def answered(path: str | None) -> None:
                if path and path.strip():
                    self._replan(plan.intent, replace(plan.choices, rescue_dir=path.strip()))

            text = f"A folder on {plan.rescue_dir.host}, outside EXECUTE. It is now {plan.rescue_dir.path}."
            self._controller.app.push_screen(Question("Rescue to", text, "enter sets it · esc cancels"), answered)

    def action_instead(self) -> None:
        if (plan := self._undecided) and plan.instead:
            self._replan(plan.instead, plan.choices)

    def action_copy(self) -> None:
        if self.outcome and self.outcome.rescued:
            self._controller.copy("\n".join(each.delivery for each in self.outcome.rescued))

    def action_back(self) -> None:
        if self._execution and not self.outcome:
            self._controller.tell("Stopping: a rescue is cancelled, and any other step that has begun finishes first.")
            self._controller.spawn(self._execution.stop())
        elif self.is_active:
            self._closed_by_user = True
            self.dismiss(None)

    def action_go(self) -> None:
        plan = self._undecided
        if plan is None or plan.obstacle:
            return
        if plan.needs_name and not plan.is_named_by(self._name_input.value.strip()):
            if self._name_input.value:
                self._controller.tell(f"That is not the name: type {plan.host}")
            self._name_input.focus()
            return
        self._execution = Execution(self._controller.engine, plan, self._note)
        self._cancel.focus()
        self._draw()
        self._controller.spawn(self._follow(self._execution))

    async def _follow(self, execution: Execution) -> None:
        try:
            self.outcome = await execution.run()
        finally:  # whatever went wrong, the dialog must be able to close
            self.outcome = self.outcome or _CUT_SHORT
        self._controller.engine.refresh()
        self._draw()

    def _note(self, report: StepReport) -> None:
        self._reports[report.index] = report
        self._draw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.action_go()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        event.stop()
        if event.button is self._cancel:
            self.action_back()
        elif self.outcome:
            self.action_copy()
        elif self.plan and self.plan.instead:
            self.action_instead()
        else:
            self.action_go()
