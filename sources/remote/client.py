"""One conversation with a probe, over whatever pipe leads to it. What comes back is untrusted."""

import asyncio
import contextlib
import itertools
import json
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, cast

from ...model.problem import Problem
from ..redaction import redact, redact_message
from ..source import Message, OnProgress
from ..waiting import give_way
from .bundle import BOOTSTRAP, packed_probe

PROTOCOL = 3
MARKER = b"condortop-probe-ready"
MAX_LINE = 32 << 20
MAX_CHATTER = 1 << 20
_ENDED = "the connection to the probe ended before it answered"


class Unanswered(Problem):
    """A call got no answer, so the probe may or may not have done what it was asked."""


class Final(Problem):
    """A failure that trying again will not mend: a refused key, a wrong password."""


class ProbeCommand(NamedTuple):
    sudo: bool = False
    fixed: tuple[str, ...] = ()  # a probe that is installed, and so needs no bundle

    def argv(self, python: str) -> list[str]:
        command = list(self.fixed) or [python, "-I", "-c", BOOTSTRAP]
        if self.sudo:
            return ["sudo", "-n", *command]
        return command


class Pipe(Protocol):
    async def read(self) -> bytes:
        """Returns the next bytes of the probe's output, or b"" at its end."""
        ...

    def write(self, data: bytes) -> None: ...

    async def failure(self) -> Problem:
        """Returns the reason why the output ended."""
        ...

    async def close(self) -> None: ...


class Transport(Protocol):
    async def open(self, command: ProbeCommand) -> Pipe:
        """Starts the probe. Raises Problem, or Final."""
        ...


@dataclass
class _PendingCall:
    answer: asyncio.Future[Any]
    on_progress: OnProgress | None
    heard: float  # when it was sent, or last told of progress


class ProbeClient:
    def __init__(self, pipe: Pipe, is_installed: bool = False) -> None:
        """`is_installed` says that the other end has the probe already, so that it need not be sent."""
        self._pipe = pipe
        self._is_installed = is_installed
        self._longest_line = MAX_CHATTER
        self._numbers = itertools.count(1)
        self._calls: dict[int, _PendingCall] = {}
        self._ended = False

    async def converse(self, options: Message, on_message: Callable[[Message], None]) -> None:
        """Passes on the hello and every fact. It never returns, and ends by raising a Problem."""
        try:
            lines = self._lines()
            await self._start_probe(lines, options)
            self._longest_line = MAX_LINE
            async for line in lines:
                if line.startswith(b"{"):  # a login script's background job may still print
                    self._dispatch(_decode(line), on_message)
            raise await self._pipe.failure()
        finally:
            self._ended = True
            for call in self._calls.values():
                if not call.answer.done():
                    call.answer.set_exception(Unanswered(_ENDED))

    async def call(self, name: str, args: Message, deadline: float, on_progress: OnProgress | None = None) -> object:
        """Gives up after `deadline` seconds in which the probe says nothing of this call."""
        if self._ended:
            raise Unanswered(_ENDED)
        number = next(self._numbers)
        call = self._calls[number] = _PendingCall(
            asyncio.get_running_loop().create_future(), on_progress, time.monotonic()
        )
        try:
            self._send({"id": number, "call": name, "args": args})
            while not call.answer.done():
                left = call.heard + deadline - time.monotonic()
                if left <= 0:
                    raise Unanswered(f"the probe did not answer in {deadline:.0f} s", "The machine may be overloaded.")
                await asyncio.wait([call.answer], timeout=left)
            return call.answer.result()
        finally:
            del self._calls[number]
            if call.answer.done():
                call.answer.exception()  # or asyncio reports it, if we were cancelled just as it came
            else:
                self._send({"cancel": number})

    def _send(self, message: Message) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # the reading side reports a closed pipe, with its cause
            self._pipe.write(json.dumps(message).encode() + b"\n")

    async def _start_probe(self, lines: AsyncIterator[bytes], options: Message) -> None:
        """Sends the probe and its options, then skips what login scripts print before the probe's first line."""
        if not self._is_installed:
            self._pipe.write(packed_probe())
        self._send(options)
        chatter = 0
        async for line in lines:
            if line.strip() == MARKER:
                return
            chatter += len(line) + 1
            if chatter > MAX_CHATTER:
                raise _too_much()

    async def _lines(self) -> AsyncIterator[bytes]:
        pending = bytearray()
        while chunk := await self._pipe.read():
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in lines:
                    yield bytes(line)
            if len(pending) > self._longest_line:
                raise _too_much()
            if len(chunk) > 16384:
                await give_way()
            else:
                await asyncio.sleep(0)

    def _dispatch(self, message: Message, on_message: Callable[[Message], None]) -> None:
        kind, number = message.get("type"), message.get("id")
        call = self._calls.get(number) if isinstance(number, int) else None
        if kind == "hello" and message.get("protocol") != PROTOCOL:
            raise Final("the installed probe is of another release", "Replace it with the output of `condortop probe`.")
        if kind in ("hello", "fact"):
            on_message(message)
        elif call is None or call.answer.done():
            return
        elif kind == "progress":
            call.heard = time.monotonic()
            if call.on_progress and isinstance(message.get("data"), dict):
                call.on_progress(message["data"])
        elif "error" in message:
            call.answer.set_exception(problem_in(message))
        else:
            call.answer.set_result(message.get("result"))


def _too_much() -> Problem:
    return Problem("the machine sent more than any probe would", "Look at what its login scripts print.")


def problem_in(message: Message) -> Problem:
    error = cast(Message, message["error"]) if isinstance(message["error"], dict) else {}
    return Problem(str(error.get("why", "no cause was given")), str(error.get("cure", "")))


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def _decode(line: bytes) -> Message:
    try:
        return redact_message(_DECODER.decode(line.decode()), line)
    except (ValueError, RecursionError) as error:
        start = redact(line[:2000].decode(errors="replace"))[:80]
        raise Problem(f"the probe sent something that is not a message: {start}") from error
