"""Reads an answer from Windows' console, which has neither /dev/tty nor termios."""

import sys

from ..sources.threads import in_thread

_ENTER, _BACKSPACE, _INTERRUPT, _END_OF_INPUT = "\r", "\b", "\x03", "\x1a"
_FUNCTION_KEY = "\x00"  # its code follows


def is_present() -> bool:
    """True if this program has a console. Unlike isatty, this does not take NUL for one."""
    try:
        with open("CONIN$", "rb"):
            return True
    except OSError:
        return False


async def read_line(prompt: str, echo: bool) -> str | None:
    """Returns None at the end of input."""
    assert sys.platform == "win32"
    import msvcrt

    def write(text: str) -> None:
        for character in text.replace("\n", "\r\n"):
            msvcrt.putwch(character)

    while msvcrt.kbhit():  # what was typed ahead answers nothing
        msvcrt.getwch()
    write("\r" + prompt)
    line = ""
    while (key := await in_thread(msvcrt.getwch)) not in (_ENTER, _END_OF_INPUT):
        shown = key
        if key == _INTERRUPT:
            raise KeyboardInterrupt
        if key == _FUNCTION_KEY:
            msvcrt.getwch()
            continue
        if key == _BACKSPACE:
            shown = "\b \b" if line else ""
            line = line[:-1]
        else:
            line += key
        if echo:
            write(shown)
    write("\n")
    return line if key == _ENTER else None
