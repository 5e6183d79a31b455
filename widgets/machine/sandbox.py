"""The files of a job's sandbox, and one of them as it grows."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.text import clock_time, size
from ...themes.tones import Tone
from ..base.columns import Column
from ..base.outline import Shape
from ..base.page import Page, Paragraph
from ..base.spans import Cell, toned
from ..base.table import Table

_MOST_LINES = 5000
_LONGEST_LINE = 4000


class SandboxFile(NamedTuple):
    name: str
    mode: str  # as ls writes it
    size: int
    modified: float
    target: str | None  # where a link points


def _name(file: SandboxFile) -> Cell:
    if file.mode.startswith("d"):
        return toned(file.name + "/", Tone.ACCENT)
    if file.target:
        return [(file.name, Tone.INFO), (f" → {file.target}", Tone.MUTED)]
    return toned(file.name, Tone.MUTED if file.name.startswith(".") else Tone.PLAIN)


def _modified(file: SandboxFile) -> Cell:
    try:
        return toned(clock_time(file.modified, pattern="%Y-%m-%d %H:%M:%S"), Tone.MUTED)
    except (ValueError, OverflowError, OSError):  # the job sets its files' times
        return toned("out of range", Tone.MUTED)


class SandboxTable(Table[SandboxFile]):
    def __init__(self) -> None:
        column = Column[SandboxFile]
        columns = [
            column("name", 20, _name, lambda file: file.name, grow=1, most=80),
            column("mode", 10, lambda file: toned(file.mode, Tone.MUTED), lambda file: file.mode, 2),
            column("size", 6, lambda f: size(f.size) if f.mode[:1] == "-" else "", lambda file: file.size, right=True),
            column("modified", 20, _modified, lambda file: file.modified, 1, right=True),
        ]
        shape = Shape[SandboxFile](lambda file: file.name, lambda file: file.name)
        super().__init__(columns, shape, empty=toned("Asking…", Tone.MUTED))

    def show(self, files: Sequence[SandboxFile]) -> None:
        self.empty = toned("The sandbox is empty.", Tone.MUTED)
        self.set_rows(sorted(files, key=lambda file: (file.name.startswith("."), file.name)))

    def text_to_copy(self) -> str:
        return self.current.name if self.current else ""


class GrowingFile(Page):
    """A page that follows a file as it grows, and keeps its last few thousand lines."""

    def __init__(self) -> None:
        super().__init__([Paragraph(toned("Asking…", Tone.MUTED))], follow=True)
        self.offset_read: int | None = None
        self._text_lines = [""]  # the last one is unfinished
        self._cut = False

    def extend(self, text: str, start: int, end: int) -> None:
        if start != self.offset_read:  # the first piece, or the file was truncated or ran ahead of us
            self._text_lines, self._cut = [""], start > 0
        elif not text:
            return
        self.offset_read = end
        lines = self._text_lines[:-1] + (self._text_lines[-1] + text).split("\n")
        if len(lines) > _MOST_LINES:
            self._cut = True
        self._text_lines = [_shortened(line) for line in lines[-_MOST_LINES:]]
        shown = self._text_lines if self._text_lines[-1] else self._text_lines[:-1]
        paragraphs = [Paragraph(line.removesuffix("\r")) for line in shown]
        if self._cut:
            paragraphs.insert(0, Paragraph(toned("(earlier lines are not shown)", Tone.MUTED)))
        elif not paragraphs:
            paragraphs.append(Paragraph(toned("(empty so far)", Tone.MUTED)))
        self.show(paragraphs)


def _shortened(line: str) -> str:
    """Keeps what follows the last carriage return, as for a progress bar, and cuts a very long line."""
    line = line[line.rfind("\r", 0, len(line) - 1) + 1 :]
    if len(line) > _LONGEST_LINE:
        return "…" + line[1 - _LONGEST_LINE :]
    return line
