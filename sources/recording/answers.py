"""The replies in a recording, found again by their question and time."""

import json
import zlib
from typing import Any

from ...model.problem import Problem
from ...model.text import clock_time
from ..redaction import redact_value
from ..remote.protocol import Call, Effect
from ..source import Message
from .frames import RecordedReply

_MOST_BYTES = 32 << 20
_ENTRY_BYTES = 200
_NEAR = 60.0  # seconds within which a reply still describes the moment on screen
_DELAY = 4.0  # a reply comes a little after the moment that prompted its question


def _question(key: str, name: str, args: Message) -> str:
    return json.dumps([key, name, args], sort_keys=True)


def _gist(key: str, name: str, args: Message) -> str:
    """A question about a job, without the arguments that name its schedd and pool."""
    kept = {field: value for field, value in args.items() if value is not None and field not in ("schedd", "pool")}
    return _question(key, name, kept)


class Answers:
    def __init__(self) -> None:
        self._replies: dict[str, list[tuple[float, bytes]]] = {}
        self._about_jobs: dict[str, dict[str, str]] = {}  # questions, by `_gist` and then by their schedd
        self._bytes = 0

    def add(self, time: float, reply: RecordedReply) -> None:
        if self._bytes > _MOST_BYTES:
            return
        question = _question(reply.key, reply.name, reply.args)
        packed = zlib.compress(json.dumps(reply.result).encode(), 1)
        self._replies.setdefault(question, []).append((time, packed))
        if reply.args.get("job"):
            alike = self._about_jobs.setdefault(_gist(reply.key, reply.name, reply.args), {})
            alike[str(reply.args.get("schedd") or "")] = question
        self._bytes += len(question) + len(packed) + _ENTRY_BYTES

    def _replies_to(self, key: str, name: str, args: Message) -> list[tuple[float, bytes]]:
        """The replies to a question. One that names no schedd may take those about the only job of that id."""
        question = _question(key, name, args)
        if question not in self._replies and not args.get("schedd"):
            alike = self._about_jobs.get(_gist(key, name, args), {})
            if len(alike.keys() - {""}) <= 1:
                question = next(iter(alike.values()), question)
        return self._replies.get(question, [])

    def find(self, time: float, key: str, call: Call[Any, Any], args: Message) -> Any:
        if call.effect is not Effect.LOOKS:
            raise Problem("this is a recording, in which nothing can be done")
        name = call.name
        replies = self._replies_to(key, name, redact_value(args))
        if not replies:
            if name == "logs.read" and args.get("until") == 0:
                return {}  # asked only to learn of an older file, and the recording holds none
            if self._bytes > _MOST_BYTES:
                raise Problem(f"this is not among the recording's first {_MOST_BYTES >> 20} MiB of details")
            raise Problem("this is not in the recording", "It holds only the details that were opened while recording.")
        due = time + _DELAY
        asked, packed = min(replies, key=lambda each: (not time - _NEAR <= each[0] <= due, abs(each[0] - due)))
        if abs(asked - time) > _NEAR and not call.timeless:
            raise Problem("this was not recorded at this time", f"Go to {clock_time(asked)} to see it.")
        return redact_value(json.loads(zlib.decompress(packed)))
