"""The dialog that shows a plan, takes consent, and follows the run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Input

from ....actions.planner import make_plan
from ....actions.requests import HINT, parse_requests
from ....actions.runner import Execution, delivery_of
from ....engine.why.story import tell_story
from ....model.intent import Intent
from ....model.plan import Choices, Plan, PlanEnding, PlanOutcome, Rescued, Saving, StepReport
from ....model.problem import Problem
from ....model.text import printable
from ....model.verbs import Verb
from ....themes.tones import Tone
from ....widgets.base.dialog import Dialog
from ....widgets.base.key_bar import key_name
from ....widgets.base.notice import Notice
from ....widgets.base.page import Page, Paragraph
from ....widgets.base.spans import Span
from ....widgets.frame.questions import InputDialog
from ...feature import ScreenController
from .page import options_line, plan_page, run_page

_WIDTH = 110
_SHORT_VACATE = 10  # seconds
_LONGEST_REASON = 200
_CUT_SHORT = PlanOutcome(PlanEnding.FAILED, "It was cut short; the audit log tells how far it got.")
_NEXT_LABELS = {
    Verb.DELIVER: "Plan the delivery",
    Verb.CLEAR: "Plan to delete the rescue",
    Verb.TRACE: "Plan a test job",
}
_NEXT_SAVING = {Saving.ENDED: Saving.ALL, Saving.ALL: Saving.NONE, Saving.NONE: Saving.ENDED}


def _key(name: str, keys: str, action: str, title: str) -> Binding:
    return Binding(keys, action, title, show=False, id=name)


def _toggled(choices: Choices, name: str) -> Choices:
    if name == "saving":
        return replace(choices, saving=_NEXT_SAVING[choices.saving])
    if name == "vacate_time":
        return replace(choices, vacate_time=_SHORT_VACATE if choices.vacate_time is None else None)
    return replace(choices, **{name: not getattr(choices, name)})


def _awaits_delivery(saved: Rescued) -> bool:
    return bool(saved.delivery) and not saved.is_delivered


class PlanDialog(Dialog[None]):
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
        _key("plan.run", "y", "go", "Run the plan"),
        _key("plan.back", "escape,n,q", "back", "Cancel, stop or close"),
        _key("plan.next", "r", "next", "Plan the remedy, delivery, removal or undoing on offer"),
        _key("plan.copy", "c", "copy", "Copy the command that delivers a rescue"),
        _key("plan.saving", "s", "choose('saving')", "Save ended jobs, running ones too, or none"),
        _key("plan.folder", "d", "folder", "Rescue to another folder"),
        _key("plan.hold", "h", "choose('hold')", "Hold a rescued job, or let it run again"),
        _key("plan.deliver", "g", "choose('deliver')", "Go on to deliver and complete a rescued job, or not"),
        _key("plan.discard", "D", "choose('discard')", "Delete a rescue even with files that have no copy"),
        _key("plan.force", "f", "choose('even_if_stopped')", "Kill or restart what is only stopped"),
        _key("plan.vacate-time", "v", "choose('vacate_time')", "Cut the job's vacate time short"),
        _key("plan.edit", "e", "edit", "Type the reason, the new requests or value, or the user"),
        _key("plan.finish-jobs", "w", "choose('finish_jobs')", "Have a drain wait for the running jobs"),
        _key("plan.release", "l", "choose('release')", "Release edited jobs, or leave them held"),
        _key("plan.open", "o", "choose('open_nodes')", "Open the jobs' machines, and look first"),
        _key("plan.previous-button", "left", "app.focus_previous", "Previous button"),
        _key("plan.next-button", "right", "app.focus_next", "Next button"),
        _key("move.down", "down,j", "move(1)", "Down"),
        _key("move.up", "up,k", "move(-1)", "Up"),
        _key("move.page-down", "pagedown,ctrl+f", "move(10)", "Page down"),
        _key("move.page-up", "pageup,ctrl+b", "move(-10)", "Page up"),
    ]

    def __init__(
        self, controller: ScreenController, intent: Intent, choices: Choices, after_run: Callable[[], None]
    ) -> None:
        super().__init__()
        self._after_run = after_run
        self._keys = self._keys_by_id(controller)
        self._controller = controller
        self._first = intent, choices
        self._past = None if controller.is_live else controller.state
        self.plan: Plan | None = None  # None while it is being made: consent is only ever to a plan in sight
        self.outcome: PlanOutcome | None = None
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

    @classmethod
    def _keys_by_id(cls, controller: ScreenController) -> dict[str, str]:
        """The first key of each binding by its id, with the user's own choices applied."""
        chosen = controller.engine.config.keys
        defaults = {each.id or "": each.key for each in cls.BINDINGS if isinstance(each, Binding)}
        return {name: key_name(chosen.get(name, keys).split(",")[0].strip()) for name, keys in defaults.items()}

    @property
    def _names(self) -> dict[str, str]:
        """The machines' names by key. They are looked up each time, since a plan may have opened more."""
        state = self._past or self._controller.engine.state
        return {machine.key: machine.name for machine in state.machines.values()}

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        intent, choices = self._first
        if intent.verb is Verb.EDIT:
            self._draw()
            self._ask_for_requests(intent, choices)
        else:
            self._replan(intent, choices)

    def on_unmount(self) -> None:
        if self._execution is None or self._closed_by_user:
            return
        if self.outcome in (None, _CUT_SHORT):  # the user quit during the run
            words = "\n".join(map(printable, self._execution.parting_words()))
            self._controller.app.exit(return_code=self._controller.app.return_code or 0, message=Text(words))

    def on_resize(self) -> None:
        self._draw()

    @property
    def _undecided(self) -> Plan | None:
        """The plan, or None while it is being made and once it has been started."""
        return self.plan if self._execution is None else None

    def _replan(self, intent: Intent, choices: Choices) -> None:
        async def work() -> None:
            self.plan = await make_plan(self._controller.engine, intent, choices, self._past)
            if self.is_attached:
                self._draw()
                if self.plan.question and not intent.value:
                    self._ask_for_value(self.plan)

        self.plan = self.outcome = self._execution = None
        self._reports = {}
        self._name_input.value = ""
        self._cancel.focus()
        self._draw()
        self._controller.spawn(work())

    @property
    def _runnable(self) -> Plan | None:
        """The undecided plan, or None if there is none or something blocks it."""
        plan = self._undecided
        if plan is None or plan.obstacle:
            return None
        return plan

    @property
    def _is_running(self) -> bool:
        return self._execution is not None and self.outcome is None

    def _draw(self) -> None:
        if self.plan:
            self._box.border_title = Content(printable(self.plan.title))
        self._page.show(self._paragraphs())
        if plan := self._undecided:
            self._options.say(options_line(plan, self._keys))
        else:
            self._options.say(self._copy_hint())
        self._draw_name_input()
        self._cancel.label = self._cancel_label()
        self._go.label = self._go_label()
        self._go.display = bool(self._go.label)
        room = self.size.height - 4 - self._options.display - self._name_input.display
        lines = len(self._page.wrapped(min(_WIDTH, self.size.width) - 2)) if self.size.width else 1
        self._page.styles.height = max(1, min(lines, room))
        self._box.border_subtitle = "↑↓ for the rest" if lines > room else ""

    def _paragraphs(self) -> list[Paragraph]:
        if self.plan is None:
            return [Paragraph([("Looking at the target, to make the plan…", Tone.MUTED)])]
        if self._undecided:
            return plan_page(self.plan, self._names, self._keys)
        return run_page(self.plan, self._names, self._reports, self.outcome)

    def _draw_name_input(self) -> None:
        plan = self._runnable
        if plan is None or not plan.needs_name:
            self._name_input.display = False
            return
        self._name_input.display = True
        how = f"To run it, press {self._keys['plan.run']} and type the name {plan.host}"
        self._name_input.placeholder = printable(how)

    def _cancel_label(self) -> str:
        if self._is_running:
            return "Stop"
        if self.plan is None or self._runnable:
            return "Cancel"
        return "Close"

    def _go_label(self) -> str:
        if following := self._following:
            if self.plan and following is self.plan.undo:
                return f"Plan to undo it ({self._keys['plan.next']})"
            return f"{_NEXT_LABELS.get(following.verb, 'Plan that remedy')} ({self._keys['plan.next']})"
        if self._commands:
            return f"Copy the commands ({self._keys['plan.copy']})"
        if self._runnable:
            return f"Run ({self._keys['plan.run']})"
        return ""

    def _copy_hint(self) -> list[Span]:
        if self._commands and self._following:
            return [(self._keys["plan.copy"], Tone.KEY), (" copy the command", Tone.PLAIN)]
        return []

    @property
    def _commands(self) -> list[str]:
        """The commands that would deliver what was rescued and is not delivered yet."""
        if self.outcome is None:
            return []
        return [each.delivery for each in self.outcome.rescued if _awaits_delivery(each)]

    @property
    def _following(self) -> Intent | None:
        """What can be planned from here: the remedy in place of a blocked plan, or what comes after one that ran."""
        if self.plan is None or self.outcome is None:
            return self._undecided.instead if self._undecided else None
        if self.outcome.ending is not PlanEnding.DONE:
            return None
        if len(self.outcome.rescued) == 1 and (saved := self.outcome.rescued[0]).delivery:
            if _awaits_delivery(saved):
                return delivery_of(saved)
            return replace(delivery_of(saved), verb=Verb.CLEAR)
        return self.plan.then or self.plan.undo

    def action_move(self, lines: int) -> None:
        self._page.action_step(lines)

    def action_choose(self, name: str) -> None:
        if (plan := self._undecided) and name in plan.offers:
            self._replan(plan.intent, _toggled(plan.choices, name))

    def action_edit(self) -> None:
        if (plan := self._undecided) is None:
            return
        if plan.question:
            self._ask_for_value(plan)
        elif "requests" in plan.offers:
            self._ask_for_requests(plan.intent, plan.choices)
        elif "submitter" in plan.offers:
            self._ask_for_submitter(plan)
        elif "reason" in plan.offers:

            def answered(reason: str | None) -> None:
                if reason is not None:
                    self._replan(plan.intent, replace(plan.choices, reason=printable(reason).strip()[:_LONGEST_REASON]))

            text = "Everyone can read it, in condor_status or condor_q."
            self._controller.app.push_screen(InputDialog("Reason", text, "enter sets it · esc cancels"), answered)

    def _ask_for_submitter(self, plan: Plan) -> None:
        def answered(typed: str | None) -> None:
            if typed is not None:
                self._replan(plan.intent, replace(plan.choices, submitter=typed.strip() or None))

        text = "An account on the submit host, and not root's. It takes root to name another than your own."
        self._controller.app.push_screen(InputDialog("Submit as", text, "enter sets it · esc cancels"), answered)

    def _ask_for_value(self, plan: Plan) -> None:
        def answered(typed: str | None) -> None:
            if typed and typed.strip():
                self._replan(replace(plan.intent, value=typed), plan.choices)
            elif not plan.intent.value:
                self.call_later(self.action_back)  # pyright: ignore[reportUnknownMemberType]

        dialog = InputDialog(
            f"{plan.intent.verb.label} {plan.intent.account}", plan.question, "enter plans it · esc cancels"
        )
        self._controller.app.push_screen(dialog, answered)

    def _ask_for_requests(self, intent: Intent, choices: Choices, text: str = HINT) -> None:
        def answered(typed: str | None) -> None:
            if typed is None and self.plan is None:
                self.call_later(self.action_back)  # pyright: ignore[reportUnknownMemberType]
            elif typed is not None:
                try:
                    self._replan(intent, replace(choices, requests=parse_requests(typed)))
                except Problem as problem:
                    self._ask_for_requests(intent, choices, str(problem))

        self._controller.app.push_screen(
            InputDialog("New requests or priority", text, "enter plans it · esc cancels"), answered
        )

    def action_folder(self) -> None:
        if (plan := self._undecided) and plan.rescue_dir:

            def answered(path: str | None) -> None:
                if path and path.strip():
                    self._replan(plan.intent, replace(plan.choices, rescue_dir=path.strip()))

            text = f"A folder on {plan.rescue_dir.host}, outside EXECUTE. It is now {plan.rescue_dir.path}."
            self._controller.app.push_screen(InputDialog("Rescue to", text, "enter sets it · esc cancels"), answered)

    def action_next(self) -> None:
        if self.plan and (following := self._following):
            self._replan(following, replace(self.plan.choices, discard=False))

    def action_copy(self) -> None:
        if self._commands:
            self._controller.copy("\n".join(self._commands))

    def action_back(self) -> None:
        if self._execution and not self.outcome:
            self._controller.tell("Stopping: a rescue is cancelled, and any other step that has begun finishes first.")
            self._controller.spawn(self._execution.stop())
        elif self.is_active:
            self._closed_by_user = True
            self.dismiss(None)

    def action_go(self) -> None:
        if (plan := self._runnable) is None:
            return
        if plan.needs_name and not plan.is_named_by(self._name_input.value.strip()):
            if self._name_input.value:
                self._controller.tell(f"That is not the name: type {plan.host}")
            self._name_input.focus()
            return
        engine = self._controller.engine
        self._execution = Execution(engine, plan, self._note, partial(tell_story, engine))
        self._cancel.focus()
        self._draw()
        self._controller.spawn(self._follow(self._execution))

    async def _follow(self, execution: Execution) -> None:
        try:
            self.outcome = await execution.run()
        finally:  # whatever went wrong, the dialog must be able to close
            self.outcome = self.outcome or _CUT_SHORT
        self._after_run()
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
        elif self._following:
            self.action_next()
        elif self.outcome:
            self.action_copy()
        else:
            self.action_go()
