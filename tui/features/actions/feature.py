"""The keys and palette entries for actions. Whatever is chosen is captured at the key press, not looked up later."""

from collections.abc import Iterable
from functools import partial

from ....actions import offers
from ....model.intent import Intent, Verb
from ....model.problem import Problem
from ....model.state import Mode, State
from ....widgets.base.selection import Selection
from ...feature import Command, Feature, ScreenController, View
from .offered import delivery_of, offered, remedy_of, selected_finding
from .rescues import RescuesView

_PALETTE = {
    Verb.CONTINUE: ("Continue a stopped process", "a stopped process"),
    Verb.KILL: ("Kill the starter, shadow, hook or process", "a process or a busy slot"),
    Verb.RESCUE: ("Rescue the job's sandbox", "a busy slot"),
    Verb.DELIVER: ("Deliver the rescued files", "a rescue"),
    Verb.VACATE: ("Vacate the job", "a job"),
    Verb.HOLD: ("Hold the job", "a job"),
    Verb.RELEASE: ("Release the job", "a held job"),
    Verb.EDIT: ("Edit the job's requests", "an idle or held job"),
    Verb.REMOVE: ("Remove the job", "a job"),
    Verb.RESTART: ("Restart a daemon", "a machine"),
    Verb.RECONFIGURE: ("Reconfigure", "a machine"),
    Verb.DRAIN: ("Drain the node", "an execute node"),
    Verb.CANCEL_DRAIN: ("Cancel the node's drain", "an execute node"),
}


class Actions(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._rescues = RescuesView(controller)

    def views(self) -> Iterable[View]:
        return self._rescues.views()

    def commands(self) -> Iterable[Command]:
        command = partial(Command, group="Actions", when=lambda: self.controller.state.mode is not Mode.FILES)
        yield command("actions.audit", "A", "Show this machine's audit log", self._audit)
        yield from self._rescues.commands()
        if self.controller.engine.config.read_only:
            return
        title = "Plan the selected row's remedy"
        yield command("actions.remedy", "r", title, self._remedy, "Remedy", when=self._has_remedy)
        yield command("actions.kill", "K,f9", "Act on the selection, or on what is marked", self._menu, "Act")
        for verb, (title, _) in _PALETTE.items():
            yield command(f"actions.do-{verb.value}", "", f"{title}…", partial(self._menu, verb))
        yield command("actions.undrain-named", "", "Cancel the drain of machines by name…", self._undrain_named)

    def show(self, state: State) -> None:
        self._rescues.notice_machines(state)

    def open(self, selection: Selection) -> bool:
        """Enter on a rescue plans what is next for it."""
        if selection.rescue:
            self._plan(offers.for_rescue(selection.rescue)[-1][1])
        return selection.rescue is not None

    def _has_remedy(self) -> bool:
        state, chosen = self.controller.state, self.controller.selection
        return state.mode is not Mode.FILES and bool(state.findings or chosen.rescue or delivery_of(state, chosen))

    def _remedy(self) -> None:
        if self.open(self.controller.selection):
            return
        if delivery := delivery_of(self.controller.state, self.controller.selection):
            self._plan(delivery[0][1])
            return
        finding = selected_finding(self.controller)
        if finding is None:
            raise Problem("No finding applies to the selected row", "Choose one in the findings pane.")
        if intent := remedy_of(self.controller, finding):
            self._plan(intent)
        else:
            self.controller.tell(f"This remedy is not one that condortop can carry out: {finding.remedy}")

    def _menu(self, verb: Verb | None = None) -> None:
        from ....widgets.base.picker import Choice, Picker

        found = offered(self.controller, verb)
        chosen, table = self.controller.selection, self.controller.table
        subject = f"{table.marked} marked" if table is not None and table.marked else chosen.host
        if verb and not found:
            raise Problem(f"Select {_PALETTE[verb][1]} first")
        if not found and (chosen.job or chosen.jobs or subject != chosen.host):
            raise Problem("No action suits that, as the pool was last read")
        if not found:
            raise Problem(f"There is nothing to act on: no daemon is in sight on {chosen.host or 'any machine'}")
        if verb and len(found) == 1:
            self._plan(found[0][1])
        else:
            title = f"Actions on {subject}" if subject else "Actions"
            picker = Picker[Intent](title, [Choice(label, intent) for label, intent in found])
            self.controller.app.push_screen(picker, self._plan)

    async def _undrain_named(self) -> None:
        """A machine that has let its jobs finish has no slots left, and so no row."""
        from ....widgets.frame.questions import Question

        text = "Their full names, with blanks between. A startd that was switched off is started."
        typed = await self.controller.app.push_screen_wait(
            Question("Cancel a drain", text, "enter plans · esc cancels")
        )
        if hosts := tuple((typed or "").split()):
            self._plan(Intent(Verb.CANCEL_DRAIN, hosts[0], hosts=hosts))

    def _plan(self, intent: Intent | None) -> None:
        from ....model.plan import Choices
        from .dialog import PlanDialog

        if intent is None:
            return
        table = self.controller.table

        def after_run() -> None:
            if table is not None and (intent.jobs or intent.hosts):
                table.unmark_all()
            self.controller.engine.refresh()
            self._rescues.list_again()

        choices = Choices(rescue_dir=self.controller.engine.config.rescue_dir)
        self.controller.app.push_screen(PlanDialog(self.controller, intent, choices, after_run))

    async def _audit(self) -> None:
        from .audit import audit_sheet

        if machine := self.controller.machine:
            self.controller.app.push_screen(await audit_sheet(self.controller, machine))


FEATURE = Actions
