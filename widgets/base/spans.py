"""Text with meanings attached, cut and wrapped to a width. Whatever passes through here is made printable."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from ...model.text import printable
from ...themes.tones import Tone

Span = tuple[str, Tone]
Cell = str | Sequence[Span]  # a bare string is plain

_WORD = re.compile(r"[^ ]+ *| +")


def spans_of(cell: Cell) -> Sequence[Span]:
    return [(cell, Tone.PLAIN)] if isinstance(cell, str) else cell


def toned(text: str, tone: Tone) -> list[Span]:
    return [(text, tone)]


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else "".join(text for text, _ in cell)


def width_of(cell: Cell) -> int:
    return cell_len(printable(text_of(cell)))


def joined(parts: Iterable[Sequence[Span]], gap: str = "  ") -> list[Span]:
    result: list[Span] = []
    for part in parts:
        if not part:
            continue
        if result:
            result.append((gap, Tone.MUTED))
        result += part
    return result


def fit(cell: Cell, width: int, right: bool = False) -> list[Span]:
    """Pads the text, or cuts it with an ellipsis, to exactly `width` cells."""
    result: list[Span] = []
    room = width
    for text, tone in spans_of(cell):
        text = printable(text[: 4 * width + 4])  # a megabyte of argv costs no more than a line of it
        length = len(text) if text.isascii() else cell_len(text)
        if length > room:
            if room > 0:
                result.append((set_cell_size(text, room - 1) + "…", tone))
            return result
        if text:
            result.append((text, tone))
            room -= length
    if room > 0:
        result.insert(0 if right else len(result), (" " * room, Tone.PLAIN))
    return result


def spread(left: Cell, right: Cell, width: int) -> list[Span]:
    """Puts one part at each end of a line. If both do not fit, the left one is cut."""
    taken = min(width_of(right), width)
    return fit(left, width - taken) + fit(right, taken)


def wrap(cell: Cell, width: int, indent: int = 0) -> list[list[Span]]:
    """Breaks between words where it can. Lines after the first are indented."""
    width = max(width, 2)
    indent = min(indent, width // 2)
    lines: list[list[Span]] = [[]]
    used = 0
    for text, tone in spans_of(cell):
        for number, paragraph in enumerate(printable(text, keep_newlines=True).split("\n")):
            must_break = number > 0
            for word in _WORD.findall(paragraph) or [""]:
                pieces = [word]
                if cell_len(word) > width - indent:
                    pieces = chop_cells(word, width - indent)
                for piece in pieces:
                    if must_break or used + cell_len(piece.rstrip(" ")) > width:
                        lines.append([(" " * indent, Tone.PLAIN)])
                        used, must_break = indent, False
                    length = cell_len(piece)
                    if used + length > width:
                        piece = piece.rstrip(" ")
                    lines[-1].append((piece, tone))
                    used += length
    return lines


def highlight(spans: Sequence[Span], words: Sequence[str]) -> Sequence[Span]:
    if not words:
        return spans
    pattern = re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
    return [
        (piece, Tone.MATCH if index % 2 else tone)
        for text, tone in spans
        for index, piece in enumerate(pattern.split(text))
        if piece
    ]
