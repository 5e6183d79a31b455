"""What the pool's startds and starters answered when the head asked them, and how much of the pool that covers."""

from collections import Counter
from collections.abc import Iterator, Set
from typing import NamedTuple

from .names import SlotName
from .pool import Pool, PoolMachine, Reply, startd_key
from .slot import Slot

JUST_STARTED = 30.0  # seconds; a machine counts as looked into even if a job this new has not been asked about
_WITH_STARTER = ("Busy", "Retiring", "Suspended", "Vacating")
NOT_ASKED = "not asked"


class PoolCoverage(NamedTuple):
    """How many of the pool's machines have been looked into, and why the others have not."""

    machines: int = 0
    seen: int = 0  # opened, or publishing its findings, or with a startd and starters that all answer
    starters: int = 0  # how many starters have answered lately
    unseen: tuple[tuple[str, int], ...] = ()  # each reason with its number of machines, the commonest first

    @property
    def is_whole(self) -> bool:
        return self.seen == self.machines


def running_slots(machine: PoolMachine) -> Iterator[Slot]:
    return (slot for slot in machine.slots if slot.job and slot.activity in _WITH_STARTER)


def job_age(pool: Pool, machine: PoolMachine, slot: Slot) -> float:
    """Returns the seconds that the slot had spent in its activity at the last round of queries."""
    startd = machine.startds.get(SlotName.on_machine(slot.name).startd)
    age = pool.time - (slot.entered or 0)
    if startd:
        age += startd.skew
    return age


def measure_coverage(pool: Pool, opened: Set[str]) -> PoolCoverage:
    """Counts the machines that were looked into. The cost grows with the machines asked, not with the pool."""
    first_hand = {host for host in (*opened, *pool.published) if host in pool.machines}
    asked = [host for host in pool.replies if host in pool.machines and host not in first_hand]
    reasons = Counter(filter(None, (_why_unseen(pool, pool.machines[host]) for host in asked)))
    reasons[NOT_ASKED] += len(pool.machines) - len(first_hand) - len(asked)
    starters = sum(
        1 for replies in pool.replies.values() for each in replies.values() if each.job and each.reply is Reply.ANSWERED
    )
    return PoolCoverage(
        len(pool.machines), len(pool.machines) - reasons.total(), starters, tuple((+reasons).most_common())
    )


def _why_unseen(pool: Pool, machine: PoolMachine) -> str | None:
    replies = pool.replies[machine.name]
    for name, startd in machine.startds.items():
        answer = replies.get(startd_key(name))
        if answer is None and not startd.offline:
            return NOT_ASKED
        if answer and answer.reply is not Reply.ANSWERED:
            return answer.why
    for slot in running_slots(machine):
        answer = replies.get(slot.name)
        if answer is None or not answer.is_about(slot):
            if spared := reason_to_spare(pool, slot):
                return spared
            if job_age(pool, machine, slot) > JUST_STARTED:
                return NOT_ASKED
        elif answer.reply is Reply.UNKNOWN:
            return answer.why
        elif spared := reason_to_spare(pool, slot):  # its answer is from before the transfer began
            return spared
        elif answer.reply is Reply.GONE and job_age(pool, machine, slot) > JUST_STARTED:
            return "a starter does not listen where its log says"
    return None


def has_answered(pool: Pool, machine: PoolMachine) -> bool:
    return machine.name in pool.replies and _why_unseen(pool, machine) is None


def reason_to_spare(pool: Pool, slot: Slot) -> str | None:
    """Says why the slot's starter should not be asked, or returns None if it may be.

    A starter that moves files answers nobody, and only its job's queue can tell that from a stuck one.
    """
    key = pool.key_of(slot)
    if pool.queue_of(key) is None:
        return "a job's queue is not read from here"
    job = pool.job(key)
    if job and job.transfer:
        return "a starter is transferring files"
    return None
