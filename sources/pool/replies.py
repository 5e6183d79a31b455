"""The last reply of each startd and starter that was asked from the head."""

from collections.abc import Mapping

from ...model.pool import Asking, Reply
from ..remote.inside import Replied

Replies = Mapping[str, Mapping[str, Asking]]

LIFETIME = 900.0  # seconds for which an answer counts


def with_reply(replies: Replies, data: Replied, time: float, round_time: float) -> Replies:
    own = dict(replies.get(data["host"], {}))
    own[data["slot"]] = Asking(Reply(data["reply"]), data["job"], time, round_time, data["since"], data["why"])
    return {**replies, data["host"]: own}


def without_old(replies: Replies, now: float) -> Replies:
    kept = {
        host: {slot: asking for slot, asking in own.items() if now - asking.time < LIFETIME}
        for host, own in replies.items()
    }
    kept = {host: own for host, own in kept.items() if own}
    return replies if kept == replies else kept
