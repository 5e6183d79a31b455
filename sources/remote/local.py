"""A probe behind a subprocess: this machine's, or one at the far end of a command such as ssh."""

import asyncio
import contextlib
from collections.abc import Sequence

from ...model.problem import Problem
from ..redaction import redact
from .bundle import probe_in_place
from .client import Final, Pipe, ProbeCommand
from .complaints import Complaints


class SubprocessPipe:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._input, self._output = process.stdin, process.stdout
        self._complaints = Complaints(process.stderr)

    @classmethod
    async def start(cls, argv: Sequence[str]) -> "SubprocessPipe":
        """Starts the command in a session of its own, where it cannot draw on our terminal or be hit by Ctrl-C."""
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise Final(f"{argv[0]} could not be run: {error.strerror}") from error
        return cls(process)

    async def read(self) -> bytes:
        return await self._output.read(1 << 16)

    def write(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)

    async def failure(self) -> Problem:
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._process.wait(), 2)
        errors = redact(await self._complaints.text())
        last = errors.strip().rpartition("\n")[2]
        if "sudo" in errors:
            return Final(f"sudo refused: {last}", "Allow the probe with NOPASSWD, or run `sudo condortop`.")
        why = f"the probe ended with status {self._process.returncode}"
        if last:
            why += f": {last}"
        return Problem(why)

    async def close(self) -> None:
        """The probe ends when its input does. One that is finishing a step is left to finish it."""
        self._input.close()
        try:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._drain(), 3)
        finally:
            self._complaints.stop()
            transport = vars(self._process)["_transport"]
            if self._process.returncode is None:
                # asyncio kills a child that outlives its transport, unless it takes the child for ended.
                transport._proc.returncode = 0
            transport.close()  # left to the garbage collector, it would find the event loop closed

    async def _drain(self) -> None:
        while await self._output.read(1 << 16):
            pass
        await self._process.wait()


def local_command(sudo: bool) -> ProbeCommand:
    """The command for this machine's probe. Under sudo it uses the system's Python: the user may write to ours."""
    if sudo:
        return ProbeCommand(sudo=True)
    return ProbeCommand(fixed=probe_in_place())


class LocalTransport:
    async def open(self, command: ProbeCommand) -> Pipe:
        return await SubprocessPipe.start(command.argv("python3"))
