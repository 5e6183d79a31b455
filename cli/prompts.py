"""Asks a connection's questions on the terminal, for the commands that print."""

import asyncio
import os
import sys
from collections.abc import Generator
from contextlib import contextmanager

from ..model.prompts import HostKeyQuestion, SecretQuestion
from ..model.text import printable

_TERMINAL = "/dev/tty"  # as in ssh: the standard streams may carry logs in and JSON out


class TerminalPrompter:
    @property
    def interactive(self) -> bool:
        """True if a person can answer: the terminal is ours, and at least one standard stream is on it."""
        if not any(map(os.isatty, (0, 1, 2))):
            return False
        if sys.platform == "win32":
            from . import windows_console

            return windows_console.is_present()
        try:
            with _terminal() as terminal:
                return os.tcgetpgrp(terminal) == os.getpgrp()  # a read from the background would stop us
        except OSError:
            return False

    async def trust(self, question: HostKeyQuestion) -> bool:
        saving = f" and save it in {question.saved_in}" if question.saved_in else ""
        text = (
            f"The host key of {question.host} is unknown:\n  {question.algorithm} {question.fingerprint}\n"
            f"Accept it{saving}? (yes/no) "
        )
        while (answer := await read_line(text, echo=True)) is not None:
            if answer.strip().lower() in ("yes", "no", "n", "") or answer.strip() == question.fingerprint:
                return answer.strip().lower() not in ("no", "n", "")
            text = "Please type yes, no or the fingerprint: "
        return False

    async def ask(self, question: SecretQuestion) -> str | None:
        # Every line names the host, so that a server's words cannot pass for ours or for sudo's.
        lines = [*question.instructions.splitlines(), *(question.prompt.splitlines() or [""])]
        return await read_line("\n".join(f"({question.host}) {line}" for line in lines) + " ", question.echo)


@contextmanager
def _terminal() -> Generator[int]:
    descriptor = os.open(_TERMINAL, os.O_RDWR | os.O_NOCTTY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


async def read_line(prompt: str, echo: bool) -> str | None:
    """Returns None at the end of input. Other hosts go on connecting meanwhile."""
    if sys.platform == "win32":
        from . import windows_console

        return await windows_console.read_line(printable(prompt, keep_newlines=True), echo)
    import select
    import termios

    try:
        with _terminal() as terminal:
            before = termios.tcgetattr(terminal)
            during = [*before[:3], before[3] if echo else before[3] & ~termios.ECHO | termios.ECHONL, *before[4:]]
            termios.tcsetattr(terminal, termios.TCSAFLUSH, during)  # what was typed ahead answers nothing
            try:
                os.write(terminal, b"\r\x1b[K" + printable(prompt, keep_newlines=True).encode())
                while not select.select([terminal], [], [], 0)[0]:  # macOS's event loop cannot watch /dev/tty
                    await asyncio.sleep(0.05)
                line = os.read(terminal, 4096)
            finally:
                termios.tcsetattr(terminal, termios.TCSADRAIN, before)
    except (OSError, termios.error):
        return None
    return line.decode(errors="replace").removesuffix("\n") if line else None
