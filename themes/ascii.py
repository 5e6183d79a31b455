"""Turns every character into ASCII of the same width, for terminals that do not speak UTF-8."""

import os
import sys
import unicodedata
from collections.abc import Mapping

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_LOOKALIKES = {
    "-": "─╌╍┄┈–—╴╶▔░",
    "=": "━═▅▄",
    "|": "│║╎╏┆┊▏▕▎▊├",
    "#": "┃█▉▇▆■▓▌▐",
    "`": "└",
    ">": "▸▶►→›»⏵",
    "<": "◂◀◄←‹«",
    "v": "▾▼↓",
    "^": "▴▲↑",
    "*": "●•◆★",
    "o": "○◌◦",
    "+": "✓✔",
    "!": "≠",
    "x": "✗✘✖×",
    "~": "…≈",
    ".": "·▂",
    "_": "▁",
    ":": "▃▒",
    "'": "‘’",
    '"': "“”",
}


def _stand_in(char: str) -> str:
    """The ASCII for a character that `_LOOKALIKES` does not list."""
    if char.isascii():
        return char
    is_box_drawing = 0x2500 <= ord(char) < 0x2580
    plain = "+" if is_box_drawing else unicodedata.normalize("NFKD", char)[0]
    width = cell_len(char)
    if plain.isascii() and plain.isprintable() and width == 1:
        return plain
    return "?" * width


class _TranslationTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = _stand_in(chr(code))
        return self[code]


_TABLE = _TranslationTable({ord(char): plain for plain, chars in _LOOKALIKES.items() for char in chars})


def to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(_TABLE)


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]


def wants_ascii(environment: Mapping[str, str] = os.environ) -> bool:
    """True if the locale is not UTF-8. With no locale at all, as under sudo or in a container, UTF-8 is assumed."""
    locale = environment.get("LC_ALL") or environment.get("LC_CTYPE") or environment.get("LANG") or ""
    if locale == "C.UTF-8" and sys.flags.utf8_mode and not environment.get("LC_ALL"):
        locale = environment.get("LANG", "")  # Python itself has put that into LC_CTYPE
    if locale in ("C", "POSIX"):
        return True
    _, dot, encoding = locale.partition(".")
    if not dot:
        encoding = getattr(sys.__stderr__, "encoding", "utf-8")
    return "utf" not in encoding.lower()
