"""The keys and palette entries for actions. Whatever is chosen is captured at the key press, not looked up later."""

from collections.abc import Iterable
from functools import partial

from ....actions import offers
from ....actions.permissions import MOST_SCHEDDS, Permissions, ask_permissions, asker_of_permissions
from ....model.intent import Intent
from ....model.machine import Machine
from ....model.problem import Problem
from ....model.state import Mode, State
from ....model.verbs import SHELLS, Verb
from ....widgets.base.marked import Targets
from ....widgets.base.notice import Notice
from ....widgets.base.selection import Selection
from ...feature import Command, Feature, ScreenController, View
from .debug_note import debug_note
from .offered import marked, offered, remedy_of, selected_finding, shells_for
from .rescues import RescuesView

_KEYS = {Verb.TRACE: "J"}  # the other verbs have none by default


class Actions(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._rescues = RescuesView(controller)
        self._debug_note = Notice()
        self._permissions = Permissions()
        self._schedds_asked = -1  # how many were known when the permissions were asked for

    def views(self) -> Iterable[View]:
        return self._rescues.views()

    def bar(self) -> Notice:
        return self._debug_note

    def commands(self) -> Iterable[Command]:
        command = partial(Command, group="Actions", when=lambda: self.controller.state.mode is not Mode.FILES)
        yield command("actions.audit", "A", "Show this machine's audit log", self._audit)
        yield from self._rescues.commands()
        yield command("actions.tokens", "L", "List the pending token requests", self._token_requests, needs_live=True)
        if self.controller.engine.config.read_only:
            return
        title = "Plan the selected row's remedy"
        yield command("actions.remedy", "r", title, self._remedy, "Remedy", when=self._has_remedy)
        yield command("actions.kill", "K,f9", "Act on the selection, or on what is marked", self._menu, "Act")
        title = "Open a shell in the selected job, or on the machine"
        yield command("actions.shell", "exclamation_mark", title, self._shell, needs_live=True)
        for verb in Verb:
            run = self._token_requests if verb is Verb.APPROVE_TOKEN else partial(self._menu, verb)
            yield command(f"actions.do-{verb.id}", _KEYS.get(verb, ""), f"{verb.label} {verb.value.target}…", run)
        yield command("actions.undrain-named", "", "Cancel the drain of machines by name…", self._undrain_named)

    def show(self, state: State) -> None:
        self._rescues.notice_machines(state)
        self._debug_note.say(debug_note(state))

    def open(self, selection: Selection) -> bool:
        """Enter on a rescue plans what is next for it."""
        if selection.rescue:
            self._plan(offers.for_rescue(selection.rescue)[0][1])
        return selection.rescue is not None

    def _has_remedy(self) -> bool:
        state, chosen = self.controller.state, self.controller.selection
        if state.mode is Mode.FILES:
            return False
        return bool(state.findings or chosen.rescue or offers.for_rescued_job(state, chosen.job))

    def _remedy(self) -> None:
        if self.open(self.controller.selection):
            return
        if delivery := offers.for_rescued_job(self.controller.state, self.controller.selection.job):
            self._plan(delivery[0][1])
            return
        finding = selected_finding(self.controller)
        if finding is None:
            raise Problem("No finding applies to the selected row", "Choose one in the findings pane.")
        if intent := remedy_of(self.controller, finding):
            self._plan(intent)
        elif finding.opens and self.controller.state.mode is Mode.LIVE:
            self.controller.show_machine(self.controller.engine.open_host(finding.opens))
        else:
            self.controller.tell(f"This remedy is not one that condortop can carry out: {finding.remedy}")

    def _menu(self, verb: Verb | None = None) -> None:
        """Opens the menu, after asking for the user's permissions if need be.

        They are not asked for sooner, because a schedd logs an error for a user whom it cannot authenticate.
        """
        state = self.controller.state
        asker, known = asker_of_permissions(state), min(len(state.schedds), MOST_SCHEDDS)
        if asker and known > self._schedds_asked:
            self._schedds_asked = known
            self.controller.spawn(self._show_menu_once_answered(asker, verb))
        else:
            self._show_menu(verb)

    async def _show_menu_once_answered(self, asker: Machine, verb: Verb | None) -> None:
        screen = self.controller.app.screen
        self._permissions = await ask_permissions(self.controller.engine, asker)
        if self.controller.app.screen is screen:
            self._show_menu(verb)

    def _show_menu(self, verb: Verb | None) -> None:
        from ....widgets.base.picker import PickerDialog, PickerOption

        found = offered(self.controller, self._permissions, verb)
        if not found:
            raise self._nothing_on_offer(verb)
        if verb and len(found) == 1:
            self._plan(found[0][1])
        else:
            picker = PickerDialog[Intent](self._menu_title(), [PickerOption(label, intent) for label, intent in found])
            self.controller.app.push_screen(picker, self._plan)

    def _menu_title(self) -> str:
        if marks := marked(self.controller):
            return f"Actions on {marks} marked"
        if account := self.controller.selection.account:
            return f"Actions on {account}"
        if host := self.controller.selection.host:
            return f"Actions on {host}"
        return "Actions"

    def _nothing_on_offer(self, verb: Verb | None) -> Problem:
        chosen = self.controller.selection
        if offered(self.controller, Permissions(), verb) or chosen.process:
            return Problem("You have no right to act on that", "It takes its owner or root: see --sudo.")
        if verb:
            return Problem(f"Select {verb.value.target} first")
        if chosen.account:
            return Problem("A group's quota is set in the configuration", "Choose one of its users.")
        if chosen.has_ended:
            return Problem("That has left the queue, so nothing can be done to it")
        if chosen.job or chosen.jobs or marked(self.controller):
            return Problem("No action suits that, as the pool was last read")
        if chosen.host is None and self.controller.machine:
            return Problem("This row is not a job, a machine or a process", "Choose one of those to act on.")
        return Problem(f"There is nothing to act on: no daemon is in sight on {chosen.host or 'any machine'}")

    async def _undrain_named(self) -> None:
        """Asks for the machines' names: one that has let its jobs finish has no slots left, and so no row to select."""
        from ....widgets.frame.questions import InputDialog

        text = "Their names, with blanks between. A startd that was switched off is started."
        typed = await self.controller.app.push_screen_wait(
            InputDialog("Cancel a drain", text, "enter plans · esc cancels")
        )
        if hosts := tuple((typed or "").split()):
            self._plan(Intent(Verb.CANCEL_DRAIN, hosts=hosts))

    async def _token_requests(self) -> None:
        from .tokens import choose_token_request

        self._plan(await choose_token_request(self.controller))

    def _shell(self) -> None:
        from ....widgets.base.picker import PickerDialog, PickerOption

        found = shells_for(self.controller.state, self.controller.selection, self._permissions)
        if not found:
            raise Problem("Select a running job or a machine first")
        if len(found) == 1:
            self._plan(found[0][1])
        else:
            picker = PickerDialog[Intent]("Shell", [PickerOption(label, intent) for label, intent in found])
            self.controller.app.push_screen(picker, self._plan)

    def _plan(self, intent: Intent | None) -> None:
        from ....model.plan import Choices
        from .dialog import PlanDialog

        if intent is None:
            return
        if intent.verb in SHELLS:
            from .shell import run_shell

            self.controller.spawn(run_shell(self.controller, intent))
            return
        table = self.controller.table

        def after_run() -> None:
            if table is not None:
                table.unmark(Targets(set(intent.jobs), set(intent.hosts), factories=set(intent.factories)))
            self.controller.engine.refresh()
            self._rescues.list_again()

        choices = Choices(rescue_dir=self.controller.engine.config.rescue_dir, deliver=True)
        self.controller.app.push_screen(PlanDialog(self.controller, intent, choices, after_run))

    async def _audit(self) -> None:
        from .audit import audit_sheet

        if machine := self.controller.machine:
            self.controller.app.push_screen(await audit_sheet(self.controller, machine))


FEATURE = Actions
