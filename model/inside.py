"""What the pool's startds and starters answered when the head asked them, and how much of the pool that covers."""

from collections import Counter
from collections.abc import Iterator, Set
from typing import NamedTuple

from .names import SlotName
from .pool import Pool, PoolMachine, Queue, Reply, startd_key
from .slot import Slot

JUST_STARTED = 30.0  # seconds; a machine counts as looked into even if a job this new has not been asked about
_WITH_STARTER = ("Busy", "Retiring", "Suspended", "Vacating")
NOT_ASKED = "not asked"
# A starter reports every 300 s, and its shadow passes that on to the queue every 900 s.
REPORT_SECONDS = 300.0 + 900.0 + 60.0
LARGE_POOL = 1800  # claimed slots. A round of questions to more would take longer than their reports do


class PoolCoverage(NamedTuple):
    """How many of the pool's machines have been looked into, and why the others have not."""

    machines: int = 0
    seen: int = 0  # opened, or publishing its findings, or with starters that all answer or report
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


def is_large(pool: Pool) -> bool:
    return pool.totals.claimed > LARGE_POOL


def is_recent(report: float, queue: Queue) -> bool:
    """True if a healthy starter's report may be that old. One from the future was left by an earlier, longer run."""
    return abs(queue.time - report) <= REPORT_SECONDS


def reports(pool: Pool, slot: Slot) -> bool:
    """True if the queue shows a recent sign of life for the slot's starter."""
    key = pool.key_of(slot)
    queue, job = pool.queue_of(key), pool.job(key)
    return queue is not None and job is not None and is_recent(job.last_sign, queue)


def all_report(pool: Pool, machine: PoolMachine) -> bool:
    """True if the machine runs jobs, and the queues show a recent sign of life for the starter of each."""
    jobs = 0
    for queue in pool.queues.values():
        if placement := queue.placed.get(machine.name):
            if not is_recent(placement.oldest_sign, queue):
                return False
            jobs += len(placement.jobs)
    return jobs > 0 and (jobs >= machine.totals.claimed or jobs >= machine.jobs)


def measure_coverage(pool: Pool, opened: Set[str]) -> PoolCoverage:
    """Counts the machines that were looked into. In a large pool, their starters' reports stand for answers."""
    first_hand = {host for host in (*opened, *pool.published) if host in pool.machines}
    if is_large(pool):
        first_hand.update(host for host, machine in pool.machines.items() if _is_cleared(pool, machine))
    asked = [host for host in pool.replies if host in pool.machines and host not in first_hand]
    reasons = Counter(filter(None, (_why_unseen(pool, pool.machines[host]) for host in asked)))
    reasons[NOT_ASKED] += len(pool.machines) - len(first_hand) - len(asked)
    starters = sum(
        1 for replies in pool.replies.values() for each in replies.values() if each.job and each.reply is Reply.ANSWERED
    )
    return PoolCoverage(
        len(pool.machines), len(pool.machines) - reasons.total(), starters, tuple((+reasons).most_common())
    )


def _is_cleared(pool: Pool, machine: PoolMachine) -> bool:
    """True if its starters all report, and no question to the machine has failed."""
    replies = pool.replies.get(machine.name, {})
    return all_report(pool, machine) and all(each.reply is not Reply.UNKNOWN for each in replies.values())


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
            if job_age(pool, machine, slot) > JUST_STARTED and not (is_large(pool) and reports(pool, slot)):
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
