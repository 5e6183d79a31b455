"""Brings the questions of an OpenSSH client that we start to the user, by SSH_ASKPASS."""

import asyncio
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...model.prompts import HostKeyQuestion, Prompter, SecretQuestion

_HELPER = """\
import socket, sys
line = socket.socket(socket.AF_UNIX)
line.connect(sys.argv[1])
line.sendall(" ".join(sys.argv[2:]).encode(errors="replace")[-4000:] + b"\\0")
answer = line.makefile("rb").read()
sys.stdout.buffer.write(answer)
sys.exit(not answer)
"""


@dataclass
class Questions:
    environment: dict[str, str] = field(default_factory=dict[str, str])  # for the client
    asking: bool = False
    last_answer: float = 0.0  # on the loop's clock
    declined: bool = False


def can_relay_questions(prompter: Prompter) -> bool:
    """True if a client's questions can reach a person. The helper that carries them is a Unix shell script."""
    return prompter.interactive and sys.platform != "win32"


@asynccontextmanager
async def askpass(host: str, prompter: Prompter, before_asking: Callable[[], None]) -> AsyncGenerator[Questions]:
    """Relays a client's questions while it lasts. Start the client in a new session, or it asks on our terminal."""
    questions = Questions({**os.environ, "SSH_ASKPASS_REQUIRE": "never"})
    if not can_relay_questions(prompter):
        yield questions
        return
    pending: set[asyncio.Task[None]] = set()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            text = (await reader.readuntil(b"\0"))[:-1].decode(errors="replace")
            before_asking()
            questions.asking = True
            reply = None if questions.declined else await _put(text, host, prompter)
            questions.declined = reply is None
            if reply is not None:
                writer.write(f"{reply}\n".encode())
        except (OSError, asyncio.IncompleteReadError):
            pass  # the client has gone
        finally:
            questions.asking = False
            questions.last_answer = asyncio.get_running_loop().time()
            writer.close()

    folder = Path(tempfile.mkdtemp(prefix="condortop-"))  # private to the user
    try:
        server = await asyncio.start_unix_server(
            lambda reader, writer: pending.add(asyncio.create_task(answer(reader, writer))), folder / "socket"
        )
        helper = folder / "askpass"
        command = shlex.join([sys.executable, "-I", "-S", "-c", _HELPER, str(folder / "socket")])
        helper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        helper.chmod(0o700)
        # Before 8.4, OpenSSH uses the helper only when DISPLAY is set.
        display = os.environ.get("DISPLAY", "none")
        questions.environment.update(SSH_ASKPASS=str(helper), SSH_ASKPASS_REQUIRE="force", DISPLAY=display)
        try:
            yield questions
        finally:
            server.close()
            for task in pending:
                task.cancel()
    finally:
        with suppress(OSError):
            shutil.rmtree(folder)


async def _put(text: str, host: str, prompter: Prompter) -> str | None:
    named = re.match(r"The authenticity of host '([^' ]+)", text)
    key = re.search(r"(\S+) key fingerprint is:? (\S+?)\.?$", text, re.MULTILINE)
    if named and key:
        if await prompter.trust(HostKeyQuestion(named[1], key[1], key[2], "ssh's known hosts")):
            return "yes"
        return None
    instructions, _, prompt = text.strip().rpartition("\n")
    return await prompter.ask(SecretQuestion(host, prompt, instructions))
