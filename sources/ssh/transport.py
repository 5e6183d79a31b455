"""Starts the probe on another machine. asyncssh is imported when the first host is opened."""

import asyncio
import functools
import importlib
from typing import TYPE_CHECKING

from ...model.problem import Problem
from ...model.prompts import Prompter
from ..remote.client import Final, Pipe, ProbeCommand
from ..threads import in_thread
from . import failures, remote, system
from .route import Target
from .settings import SshSettings
from .switchboard import Switchboard

if TYPE_CHECKING:
    from .dialer import Dialer


class SshTransport:
    def __init__(self, host: str, settings: SshSettings, prompter: Prompter) -> None:
        self._host = host
        self._settings = settings
        self._prompter = prompter

    async def open(self, command: ProbeCommand) -> Pipe:
        try:
            target = Target.parse(self._host)
        except Problem as problem:
            raise Final(problem.why, problem.cure) from None
        try:
            return await self._open(target, command)
        except OSError as error:  # out of files or processes
            raise failures.from_socket_error(error, target.host, target.port or 22) from None

    async def _open(self, target: Target, command: ProbeCommand) -> Pipe:
        shared = _shared(asyncio.get_running_loop(), self._settings, self._prompter)
        switchboard = shared.switchboard
        line = remote.command_line(command, self._settings)
        ending = functools.partial(remote.why_it_ended, target.host, command=command, settings=self._settings)
        route = await switchboard.route(target)
        if self._settings.client == "system" or route.needs_openssh:
            return await switchboard.persist(lambda: system.start(switchboard, self._prompter, route, line, ending))
        dialer = await shared.dialer()
        from . import builtin

        return await builtin.start(dialer, route, line, ending)


class _Shared:
    def __init__(self, settings: SshSettings, prompter: Prompter) -> None:
        self.switchboard = Switchboard(settings)
        self._prompter = prompter
        self._dialer: Dialer | None = None
        # It takes as long as Textual's import does, so the screen must go on meanwhile.
        self._importing = None if settings.client == "system" else in_thread(_import_asyncssh)

    async def dialer(self) -> "Dialer":
        if self._importing:
            await asyncio.shield(self._importing)
        from .dialer import Dialer

        if self._dialer is None:
            self._dialer = Dialer(self.switchboard, self._prompter)
        return self._dialer


def _import_asyncssh() -> None:
    import warnings

    warnings.filterwarnings("ignore", module=r"(asyncssh|cryptography)\b")  # they would be written across the screen
    importlib.import_module(".builtin", __package__)


@functools.lru_cache(maxsize=4)
def _shared(loop: asyncio.AbstractEventLoop, settings: SshSettings, prompter: Prompter) -> _Shared:
    """What the transports of one engine share. They are known by having these three arguments in common."""
    return _Shared(settings, prompter)
