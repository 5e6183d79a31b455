"""Opening other machines over SSH, and the questions that this brings."""

import asyncio
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...model.order import name_order
from ...model.prompts import HostKeyQuestion, SecretQuestion
from ...model.state import Mode
from ...model.text import counted
from ...widgets.base.selection import Selection
from ..feature import Command, Feature, ScreenController

if TYPE_CHECKING:
    from ...widgets.frame.questions import InputDialog

_QUIET_SECONDS = 3.0  # after "decline all": a question that comes within this time of the last was waiting too
_OPENED_UNASKED = 100  # machines; a slip of the finger must not log in to thousands


class ScreenPrompter:
    interactive = True

    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._quiet_until = 0.0
        self.ready = asyncio.Event()

    async def trust(self, question: HostKeyQuestion) -> bool:
        from ...widgets.frame.questions import host_key_dialog

        answer = (await self._put(host_key_dialog(question)) or "").strip()
        return answer.lower() == "yes" or answer == question.fingerprint

    async def ask(self, question: SecretQuestion) -> str | None:
        from ...widgets.frame.questions import secret_dialog

        return await self._put(secret_dialog(question))

    async def _put(self, dialog: "InputDialog") -> str | None:
        await self.ready.wait()
        if time.monotonic() < self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            return None
        answers: asyncio.Queue[str | None] = asyncio.Queue()
        self._controller.app.push_screen(dialog, answers.put_nowait)
        try:
            return await answers.get()
        except asyncio.CancelledError:
            dialog.withdraw()
            raise
        finally:
            if dialog.declined_all:
                self._quiet_until = time.monotonic() + _QUIET_SECONDS


class Hosts(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._prompter = controller.engine.prompter.to = ScreenPrompter(controller)

    def start(self) -> None:
        self._prompter.ready.set()

    def commands(self) -> Iterable[Command]:
        yield Command("hosts.open", "o", "Open a host over SSH", self._ask_for_name, needs_live=True)
        yield Command(
            "hosts.open-all",
            "O",
            "Open all of the pool's machines over SSH",
            self._open_all,
            when=self._can_open_all,
            needs_live=True,
        )

    def _can_open_all(self) -> bool:
        controller = self.controller
        return controller.state.pool is not None and not controller.engine.all_hosts

    async def _open_all(self) -> None:
        from ...widgets.base.picker import PickerDialog, PickerOption

        pool = self.controller.state.pool
        count = len(pool.machines) if pool else 0
        machines = counted(count, "machine")
        if count > _OPENED_UNASKED:
            choices = [PickerOption("Cancel", False), PickerOption(f"Open {machines}", True)]
            if not await self.controller.app.push_screen_wait(PickerDialog[bool]("Log in to every machine?", choices)):
                return
        self.controller.tell(f"Opening {machines}…")
        self.controller.engine.open_all()

    def open(self, selection: Selection) -> bool:
        """Handles Enter on a machine's row by showing that machine, which is opened over SSH if need be."""
        if not (selection.is_machine and selection.host):
            return False
        if self.controller.state.mode is Mode.LIVE:
            self.controller.show_machine(self._open(selection.host))
        elif machine := self.controller.state.machine(selection.host):
            self.controller.show_machine(machine.key)
        else:
            self.controller.tell(f"{selection.host} was not open when this was recorded.")
        return True

    async def _ask_for_name(self) -> None:
        from ...sources.ssh.route import Target
        from ...widgets.frame.questions import host_name_dialog

        state = self.controller.state
        known = list(state.machines)
        if state.pool:
            known += sorted(state.pool.machines, key=name_order)
        dialog = host_name_dialog([name for name in known if name.isprintable()])
        names = (await self.controller.app.push_screen_wait(dialog) or "").split()
        for name in names:
            Target.parse(name)
        if keys := [self._open(name) for name in names]:
            self.controller.show_machine(keys[0])

    def _open(self, name: str) -> str:
        """Opens a host and returns its key. A known machine is opened by its key, which retries a failed connection."""
        machine = self.controller.engine.state.machine(name)
        return self.controller.engine.open_host(machine.key if machine else name)


FEATURE = Hosts
