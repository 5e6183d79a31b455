"""Brings the messages and replies of an earlier version's recording into today's shapes.

A step gets JSON that nothing has validated yet. If it raises, the frame counts as damaged.
"""

from collections.abc import Callable
from typing import Any

from .frames import Frame, Heard, Reply

# By the fact's name: its data in, its data out.
_FACTS_OF_1: dict[str, Callable[[Any], Any]] = {}

# By the call's name. A replay finds a reply by its arguments, so a step may have to change those too.
_REPLIES_OF_1: dict[str, Callable[[Reply], Reply]] = {}


def from_version_1(frame: Frame) -> Frame:
    return frame._replace(heard=tuple(map(_heard, frame.heard)), replies=tuple(map(_reply, frame.replies)))


def _heard(heard: Heard) -> Heard:
    step = _FACTS_OF_1.get(heard.message.get("fact", ""))
    if step is None or "data" not in heard.message:
        return heard
    return heard._replace(message={**heard.message, "data": step(heard.message["data"])})


def _reply(reply: Reply) -> Reply:
    step = _REPLIES_OF_1.get(reply.name)
    return step(reply) if step else reply
