"""The probe through the system's ssh, for what asyncssh lacks: ControlMaster, PKCS#11, a site's wrapper."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

from ...model.problem import Problem
from ...model.prompts import Prompter
from ..remote.client import Final
from ..remote.complaints import Complaints
from . import failures
from .askpass import askpass, can_relay_questions
from .children import dismiss, terminate
from .patience import LOGIN_SECONDS, patiently
from .resolving import client_argv
from .route import SshRoute
from .switchboard import Switchboard

_SSH_FAILED = 255


class ClientPipe:
    def __init__(
        self, route: SshRoute, process: asyncio.subprocess.Process, ending: Callable[[int | None, str], Problem]
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._route = route
        self._process = process
        self._input, self._output = process.stdin, process.stdout
        self._complaints = Complaints(process.stderr)
        self._ending = ending
        self._unread = b""
        self._logged_in = False

    async def log_in(self) -> bool:
        """Waits for the remote command's first output, which shows that the login is over. False if none comes."""
        self._unread = await self.read()
        self._logged_in = bool(self._unread)
        return self._logged_in

    async def read(self) -> bytes:
        unread, self._unread = self._unread, b""
        return unread or await self._output.read(1 << 16)

    def write(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)

    async def failure(self) -> Problem:
        said = await self._complaints.text()
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._process.wait(), 1)
        route, status = self._route, self._process.returncode
        if status != _SSH_FAILED:
            return self._ending(status, said)
        if self._logged_in:
            if "not responding" in said:
                return failures.went_silent(route.target.host)
            return failures.lost(route.target.host)
        cause = failures.from_openssh(said, route.host, route.port, route.user)
        return cause or Problem(f"ssh failed: {failures.last_words(said)}", f"Try `ssh {route.target.host}`.")

    async def close(self) -> None:
        self._input.close()
        terminate(self._process)
        try:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._process.wait(), 1)
        finally:
            dismiss(self._process)


async def start(
    switchboard: Switchboard,
    prompter: Prompter,
    route: SshRoute,
    line: str,
    ending: Callable[[int | None, str], Problem],
) -> ClientPipe:
    argv = [*_argv(switchboard, route, can_relay_questions(prompter)), line]
    async with switchboard.turn(route) as leave, askpass(route.target.host, prompter, leave) as questions:
        both_ways = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *argv,
                stdin=both_ways,
                stdout=both_ways,
                stderr=both_ways,
                env=questions.environment,
                start_new_session=True,
            )
        except OSError as error:
            raise Final(f"{argv[0]} cannot be run: {error.strerror}", "Check `command` under [ssh].") from None
        pipe = ClientPipe(route, process, ending)
        try:
            if await patiently(pipe.log_in(), switchboard.connect_timeout(route) + LOGIN_SECONDS, questions):
                return pipe
            raise await pipe.failure()
        except BaseException as error:
            await pipe.close()
            if isinstance(error, asyncio.TimeoutError):
                raise failures.silent_server(route.host) from None
            raise


def _argv(switchboard: Switchboard, route: SshRoute, interactive: bool) -> list[str]:
    options = {
        "StrictHostKeyChecking": "ask" if interactive and not route.strict else "yes",
        "NoHostAuthenticationForLocalhost": "no",
        "ForwardAgent": "no",
        "ForwardX11": "no",
        "ClearAllForwardings": "yes",
        "PermitLocalCommand": "no",
        "RemoteCommand": "none",
        "LogLevel": "INFO",  # a quieter ssh does not say why it failed
        "ConnectTimeout": math.ceil(switchboard.connect_timeout(route)),
        "ServerAliveInterval": math.ceil(switchboard.settings.keepalive),
        "ServerAliveCountMax": 3,
    }
    if not interactive:
        options["BatchMode"] = "yes"
    # ssh keeps the first value that it is given, so ours come before those of the `command` setting.
    program, *theirs = client_argv(switchboard.settings)
    return [
        program,
        *(f"-o{name}={value}" for name, value in options.items()),
        *theirs,
        "-T",
        *route.target.arguments(),
    ]
