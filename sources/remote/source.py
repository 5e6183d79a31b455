"""A live machine as a source: starts its probe, and starts it again when the connection is lost."""

import asyncio
import time
from typing import Any

from ...model.problem import Problem
from ..faults import fault_problem
from ..source import Message, OnProgress, SourceSink
from ..waiting import cancel_and_wait, wait_for_event
from .client import Final, ProbeClient, ProbeCommand, Transport
from .protocol import Call

FIRST_RETRY, LAST_RETRY = 1.0, 15.0
HELLO_DEADLINE = 30.0


class ProbeSource:
    def __init__(self, key: str, transport: Transport, command: ProbeCommand, options: Message) -> None:
        self._key = key
        self._transport = transport
        self._command = command
        self._options = options
        self._client: ProbeClient | None = None
        self._problem: Problem | None = None
        self._tried = asyncio.Event()
        self._retry_now = asyncio.Event()

    async def run(self, sink: SourceSink) -> None:
        delay = FIRST_RETRY
        while True:
            began = time.monotonic()
            try:
                await self._attempt(sink)
            except Problem as problem:
                self._problem = problem
                sink.receive(self._key, {"type": "link", "state": "down", "why": problem.why, "cure": problem.cure})
            self._tried.set()
            lasted = self._client is not None and time.monotonic() - began > LAST_RETRY
            self._client = None
            delay = min(delay * 2, LAST_RETRY)
            if lasted:
                delay = FIRST_RETRY
            self._retry_now.clear()
            if isinstance(self._problem, Final):
                await self._retry_now.wait()
            else:
                await wait_for_event(self._retry_now, delay)

    def retry(self) -> None:
        self._retry_now.set()

    async def _attempt(self, sink: SourceSink) -> None:
        """Connects, and always ends by raising a Problem. Otherwise the host would stay at "connecting"."""
        connection = asyncio.ensure_future(self._connect(sink))
        try:
            await asyncio.wait([connection])  # in a task of its own, a stray cancellation is not taken for ours
        finally:
            await cancel_and_wait(connection)
        try:
            connection.result()
        except Problem:
            raise
        except (Exception, asyncio.CancelledError) as error:
            raise fault_problem(error) from error

    async def _connect(self, sink: SourceSink) -> None:
        pipe = await self._transport.open(self._command)
        client = ProbeClient(pipe, is_installed=bool(self._command.fixed))
        greeted = asyncio.get_running_loop().create_future()

        def on_message(message: Message) -> None:
            if message["type"] == "hello":
                if greeted.done():
                    return
                greeted.set_result(None)
                self._client = client
                self._tried.set()
            sink.receive(self._key, message)

        conversation = asyncio.ensure_future(client.converse(self._options, on_message))
        try:
            done, _ = await asyncio.wait([conversation, greeted], timeout=HELLO_DEADLINE, return_when="FIRST_COMPLETED")
            if not done:
                raise Problem(f"the probe did not start in {HELLO_DEADLINE:.0f} s", "A login script may be blocked.")
            await conversation
        finally:
            try:
                await cancel_and_wait(conversation)  # closing reads the pipe, which takes one reader at a time
            finally:
                await pipe.close()

    async def call(self, key: str, call: Call[Any, Any], args: Any, on_progress: OnProgress | None = None) -> object:
        await self._tried.wait()
        if self._client is None:
            problem = self._problem or Problem("not connected")
            raise Problem(f"{key} cannot be reached: {problem.why}", problem.cure)
        return await self._client.call(call.name, args, call.deadline, on_progress)
