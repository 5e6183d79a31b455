"""A program in a pseudo-terminal of 200x50, with the time at which each piece of its output came."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Sequence

import psutil
import pyte
from cost import family

WIDTH, HEIGHT = 200, 50
_START = b"<start>"


def announced(*command: object) -> list[object]:
    """Marks the moment of the exec, so that the time to enter a node counts for no one."""
    script = f"printf '{_START.decode()}'; exec \"$@\""
    return ["env", "TERM=xterm-256color", "COLORTERM=truecolor", "sh", "-c", script, "sh", *command]


class Screen:
    def __init__(self, argv: Sequence[object]) -> None:
        self._keyboard, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", HEIGHT, WIDTH, 0, 0))
        command = ["setsid", "--ctty", *map(str, argv)]
        self._process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._output: list[tuple[float, bytes]] = []
        self._drawn = 0
        self.keeping = True  # False: the output is thrown away
        self.terminal = pyte.Screen(WIDTH, HEIGHT)
        self._stream = pyte.ByteStream(self.terminal)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.started = self.printed(_START)
        # Below the wrappers that lead into a node.
        self.pid = next(each.pid for each in family(self._process.pid) if each.name() not in ("nsenter", "setsid"))

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        os.write(self._keyboard, b"\x03")
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            for process in family(self._process.pid):
                with contextlib.suppress(psutil.Error):
                    process.kill()
        self._listener.join()
        os.close(self._keyboard)

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(self._keyboard, 1 << 16):
                if self.keeping:
                    self._output.append((time.monotonic(), data))

    def printed(self, *texts: bytes, timeout: float = 120) -> float:
        """When the last of the texts first came. Costs the program next to no CPU, unlike emulating its terminal."""
        missing, at, end, deadline = set(texts), 0, b"", time.monotonic() + timeout
        while time.monotonic() < deadline:
            for when, data in self._output[at:]:
                at, end = at + 1, end[-200:] + data
                missing -= {text for text in missing if text in end}
                if not missing:
                    return when
            time.sleep(0.02)
        raise AssertionError(f"{missing} never came:\n{self.text()}")

    def text(self) -> str:
        self._draw_until(lambda: False)
        return "\n".join(self.terminal.display)

    def _draw_until(self, condition: Callable[[], bool]) -> float | None:
        for when, data in self._output[self._drawn :]:
            self._drawn += 1
            self._stream.feed(data)
            if condition():
                return when
        return None

    def press(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    def response(self, keys: str, sign: Callable[[], object]) -> float:
        """Milliseconds from the keys to the output that changes the sign."""
        self._draw_until(lambda: False)
        before, pressed = sign(), time.monotonic()
        self.press(keys)
        while time.monotonic() < pressed + 30:
            time.sleep(0.12)
            if when := self._draw_until(lambda: sign() != before):
                return (when - pressed) * 1000
        raise AssertionError(f"{keys!r} changed nothing:\n{self.text()}")

    def cursor_moves(self, while_: Callable[[], bool]) -> list[float]:
        """The response to each of a run of moves down and up in the first pane, whose cursor is a coloured row."""
        times: list[float] = []
        while while_():
            for key in "jk":
                times.append(self.response(key, lambda: [self.terminal.buffer[y][8].bg for y in range(5, 24)]))
        return times
