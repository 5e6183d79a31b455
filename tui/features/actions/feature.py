"""The keys and palette entries for actions. Whatever is chosen is captured at the key press, not looked up later."""

from collections.abc import Iterable
from functools import partial

from ....actions import offers
from ....model.intent import Intent, Verb
from ....model.problem import Problem
from ....model.process import Role
from ....model.state import Mode
from ...feature import Command, Feature

_PALETTE = {
    Verb.CONTINUE: ("Continue a stopped process", "a stopped process"),
    Verb.KILL: ("Kill the starter, shadow, hook or process", "a process or a busy slot"),
    Verb.RESCUE: ("Rescue the job's sandbox", "a busy slot of an opened machine"),
    Verb.VACATE: ("Vacate the job", "a job"),
    Verb.HOLD: ("Hold the job", "a job"),
    Verb.RELEASE: ("Release the job", "a held job"),
    Verb.REMOVE: ("Remove the job", "a job"),
    Verb.RESTART: ("Restart a daemon", "an opened machine"),
    Verb.RECONFIGURE: ("Reconfigure", "an opened machine"),
    Verb.DRAIN: ("Drain the node", "an opened execute node"),
    Verb.CANCEL_DRAIN: ("Cancel the node's drain", "an opened execute node"),
}


class Actions(Feature):
    def commands(self) -> Iterable[Command]:
        command = partial(Command, group="Actions", when=lambda: self.controller.state.mode is not Mode.FILES)
        yield command("actions.audit", "A", "Show this machine's audit log", self._audit)
        if self.controller.engine.config.read_only:
            return
        yield command("actions.remedy", "r", "Plan the finding's remedy", self._remedy, "Remedy", when=self._has_remedy)
        yield command("actions.kill", "K,f9", "Kill, or other actions for the selection", self._menu, "Act")
        for verb, (title, _) in _PALETTE.items():
            yield command(f"actions.do-{verb.value}", "", f"{title}…", partial(self._menu, verb))

    def _has_remedy(self) -> bool:
        return self.controller.state.mode is not Mode.FILES and bool(self.controller.state.findings)

    def _remedy(self) -> None:
        finding = self.controller.finding
        if finding is None:
            raise Problem("Choose a finding first")
        causes = (each.intent for each in self.controller.state.findings if each.id == finding.caused_by)
        if intent := finding.intent or next(causes, None):
            self._plan(intent)
        else:
            self.controller.tell(f"This remedy is not one that condortop can carry out: {finding.remedy}")

    def _offers(self) -> list[tuple[str, Intent]]:
        chosen = self.controller.selection
        machine = self.controller.state.machine(chosen.host)
        found = offers.for_process(machine, chosen.process) if machine and chosen.process else []
        in_slot = chosen.process.role in (Role.STARTER, Role.JOB) if chosen.process else chosen.slot is not None
        if chosen.job and chosen.host and chosen.slot_name and in_slot:
            found += offers.for_job(chosen.host, chosen.slot_name, chosen.job)
        elif chosen.job and chosen.submit_host:
            found += offers.for_job(chosen.submit_host, None, chosen.job)
        return list(dict.fromkeys(found + (offers.for_machine(machine) if machine else [])))

    def _menu(self, verb: Verb | None = None) -> None:
        from ....widgets.base.picker import Choice, Picker

        host = self.controller.selection.host
        # The queue may be a minute old, so a verb that is asked for by name is planned whatever it says.
        found = [
            (label, intent)
            for label, intent in self._offers()
            if (intent.verb is verb if verb else offers.suits_the_queue(intent, self.controller.state))
        ]
        if verb and not found:
            raise Problem(f"Select {_PALETTE[verb][1]} first")
        if not found and self.controller.state.machine(host):
            raise Problem(f"There is nothing to act on: no daemon is in sight on {host}")
        if not found:
            raise Problem(f"Open {host or 'a machine'} first")
        if verb and len(found) == 1:
            self._plan(found[0][1])
        else:
            picker = Picker[Intent](f"Actions on {host}", [Choice(label, intent) for label, intent in found])
            self.controller.app.push_screen(picker, self._plan)

    def _plan(self, intent: Intent | None) -> None:
        from ....model.plan import Choices
        from .dialog import PlanDialog

        if intent:
            choices = Choices(rescue_dir=self.controller.engine.config.rescue_dir)
            self.controller.app.push_screen(PlanDialog(self.controller, intent, choices))

    async def _audit(self) -> None:
        from .audit import audit_sheet

        if machine := self.controller.machine:
            self.controller.app.push_screen(await audit_sheet(self.controller, machine))


FEATURE = Actions
