"""Looks further back in a live log than the rules have read, to tell a new error from a site's everyday noise."""

import asyncio
from typing import TYPE_CHECKING

from ...model.log import LogKind
from ...model.logbook import Level, LogLine
from ...sources.remote.logs import SHAPE_HISTORY, ShapeHistory
from ...sources.tail.buffer import LogBuffer
from ..engine import Engine

if TYPE_CHECKING:
    from ...diagnosis.unexplained.rule import ShapeQuestion

_PAGES = 16  # each passes over up to 4 MB
_PATIENCE = 5.0


class EarlierLines:
    """Answers the rules' questions about earlier lines. The answers are messages, so that a recording has them too."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._search: asyncio.Task[None] | None = None
        engine.subscribe(self._look)
        engine.on_close(self._stop)

    def _look(self) -> None:
        questions = self._engine.knowledge.open_questions
        if questions and (self._search is None or self._search.done()):
            self._search = asyncio.ensure_future(self._answer(list(questions)))

    def _stop(self) -> None:
        if self._search:
            self._search.cancel()

    async def _answer(self, questions: list["ShapeQuestion"]) -> None:
        engine = self._engine
        for question in questions:
            host, writer, shape = question.key
            machine = engine.state.machine(host)
            if machine is None:
                continue
            buffers = [each for each in engine.logs.buffers(machine.key) if each.log.name == question.first.source]
            is_new = bool(buffers) and await is_new_in(buffers[0], question)
            answer = ShapeHistory(writer=writer, shape=shape, since=question.first.time, is_new=is_new)
            engine.receive(machine.key, {"type": "fact", "fact": SHAPE_HISTORY.name, "time": 0, "data": answer})


async def is_new_in(log: LogBuffer, question: "ShapeQuestion") -> bool:
    """True if the log goes back far enough and has no earlier line like this one. False if it cannot be read."""
    from ...diagnosis.unexplained.failures import telling_line_of
    from ...diagnosis.unexplained.shapes import shape_of
    from ...sources.tail.cursor import LineFilter, Pick
    from ...sources.tail.scrollback import Scrollback

    pick = Pick(log, patience=_PATIENCE)
    shape, first = question.key.shape, question.first

    def is_alike(line: LogLine) -> bool:
        return line.first and shape_of(telling_line_of(line.message)) == shape

    pieces = [piece for piece in shape.split("*") if piece.isascii() and piece in first.text]
    needle = max(pieces, key=len, default="").lower().encode()
    needles = (needle,) if needle else ()
    alike = Scrollback([pick.narrowed(LineFilter(is_alike, needles))], _ungraded)
    await alike.go_to_time(first.time - 0.001)
    if await alike.older(1, _PAGES) or alike.trouble:
        return False
    history = Scrollback([pick], _ungraded)
    await history.go_to_time(first.time - question.quiet_for)
    return await history.older(1, 2) > 0


def _ungraded(text: str, kind: LogKind, raw: str) -> Level:
    return Level.NORMAL
