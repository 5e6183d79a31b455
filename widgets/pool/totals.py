"""Totals: the whole pool's, and each user's."""

from collections import Counter
from typing import NamedTuple

from ...model.job_status import JobStatus
from ...model.names import without_domain
from ...model.pool import Pool, Share
from ...model.text import counted
from ...themes.tones import Tone
from ..base.spans import Span, joined, toned


class UserTotal(NamedTuple):
    name: str
    share: Share
    running: int
    idle: int
    held: int


def user_totals(pool: Pool) -> list[UserTotal]:
    """Each user's totals, the largest first. Slots name a user with a domain and the queue without, so it is cut."""
    shares: dict[str, Share] = {}
    for user, share in pool.users.items():
        name = without_domain(user)
        if before := shares.get(name):
            share = Share._make(map(sum, zip(before, share, strict=True)))
        shares[name] = share
    jobs = Counter[tuple[str, JobStatus]]()
    for queue in pool.queues.values():
        jobs.update(queue.counts)
    totals = [
        UserTotal(
            name,
            shares.get(name, Share()),
            jobs[name, JobStatus.RUNNING] + jobs[name, JobStatus.TRANSFERRING],
            jobs[name, JobStatus.IDLE],
            jobs[name, JobStatus.HELD],
        )
        for name in shares.keys() | {owner for owner, _ in jobs}
    ]
    return sorted(totals, key=lambda user: (-user.share.cpus, -user.idle, user.name))


class UserTotals:
    """Keeps the users' totals, and works them out again only when the pool's users or queues have changed."""

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._totals: list[UserTotal] = []

    def of(self, pool: Pool) -> list[UserTotal]:
        before = self._pool
        if not before or before.users is not pool.users or before.queues is not pool.queues:
            self._pool, self._totals = pool, user_totals(pool)
        return self._totals


def count_of(count: float, word: str, tone: Tone = Tone.PLAIN) -> list[Span]:
    return [(f"{count:,.0f}", tone), (f" {word}", Tone.MUTED)] if count else []


def pool_totals(pool: Pool, in_full: bool = True) -> list[Span]:
    """The header's totals, as in `pool 8 slots, 16 CPUs: 6 claimed, 2 free, 8 drained`."""
    totals = pool.totals
    if not totals.slots:
        return []
    parts = [count_of(totals.cpus_claimed, "claimed") or toned("0 claimed", Tone.MUTED)]
    if in_full:
        free = totals.cpus - totals.cpus_claimed - totals.cpus_drained - totals.cpus_refused
        parts += [
            count_of(free, "free"),
            count_of(totals.cpus_drained, "drained"),
            count_of(totals.cpus_refused, "refusing"),
        ]
    slots = f"{counted(totals.slots, 'slot')}, " if in_full else ""
    return [(f"pool {slots}{counted(round(totals.cpus), 'CPU')}: ", Tone.MUTED), *joined(parts, ", ")]


def job_totals(pool: Pool, owner: str | None = None) -> str:
    counts = Counter[JobStatus]()
    for queue in pool.queues.values():
        for (user, status), count in queue.counts.items():
            if owner in (None, user):
                counts[status] += count
    running = counts[JobStatus.RUNNING] + counts[JobStatus.TRANSFERRING]
    return f"{running:,} running, {counts[JobStatus.IDLE]:,} idle, {counts[JobStatus.HELD]:,} held"
