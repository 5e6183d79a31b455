"""The last reply of each startd and starter that was asked from the head."""

from collections.abc import Mapping

from ...model.job_key import JobKey
from ...model.pool import Asking, Pool, Reply
from ...model.slot import Origin, Slot, SlotKind
from ..remote.inside import Replied

Replies = Mapping[str, Mapping[str, Asking]]

LIFETIME = 900.0  # seconds for which an answer counts


def with_reply(pool: Pool, data: Replied, time: float) -> Replies:
    own = dict(pool.replies.get(data["host"], {}))
    reply, since, before = Reply(data["reply"]), data["since"], own.get(data["slot"])
    if reply is Reply.UNREACHABLE:
        since = before.since if before and before.reply is reply else time
    own[data["slot"]] = Asking(reply, _job(pool, data), time, pool.time, since, data["why"])
    return {**pool.replies, data["host"]: own}


def _job(pool: Pool, data: Replied) -> JobKey | None:
    """The key of the job that a reply is about. The collector may not list a job that has just started."""
    host, name, job = data["host"], data["slot"], data["job"]
    slot = pool.machines[host].slot(name) if host in pool.machines else None
    if slot is None or slot.job != job:
        slot = Slot(name, host, SlotKind.DYNAMIC, "Claimed", "Busy", Origin.COLLECTOR, job=job)
    return pool.key_of(slot)


def without_old(replies: Replies, now: float) -> Replies:
    kept = {
        host: {slot: asking for slot, asking in own.items() if now - asking.time < LIFETIME}
        for host, own in replies.items()
    }
    kept = {host: own for host, own in kept.items() if own}
    return replies if kept == replies else kept
