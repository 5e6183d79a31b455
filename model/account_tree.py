"""The pool's accounts under their groups, each with what it holds and what it asks for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .accounting import NO_GROUP, Priority
from .job_status import JobStatus
from .names import host_of, without_domain
from .pool import Pool, PoolMachine, Queue, Share
from .universe import WITHOUT_SLOT


@dataclass
class AccountUse:
    """What the slots and the queues show of one account, or of all in a group."""

    users: set[str] = field(default_factory=set[str])  # the owners of its jobs: several may share an account
    share: Share = field(default_factory=Share)
    jobs: Counter[JobStatus] = field(default_factory=Counter[JobStatus])
    cpus_awaited: float = 0.0  # by its idle jobs

    def add(self, other: "AccountUse") -> None:
        self.users |= other.users
        self.share = _sum_of(self.share, other.share)
        self.jobs.update(other.jobs)
        self.cpus_awaited += other.cpus_awaited


@dataclass
class AccountRow:
    """An account, or a group with its subgroups and accounts."""

    name: str  # as the negotiator has it; without a domain if only a queue tells of it
    label: str
    priority: Priority | None  # None if the negotiator has not told of it
    use: AccountUse = field(default_factory=AccountUse)
    is_group: bool = False
    children: list["AccountRow"] = field(default_factory=list["AccountRow"])
    demand: float = 0.0  # the CPUs that it holds and waits for; for a group, the negotiator's count by slot weight

    @property
    def users(self) -> tuple[str, ...]:
        """The users behind an account. Without jobs, the account's name tells."""
        if self.is_group:
            return ()
        if self.use.users or self.priority is None:
            return tuple(sorted(self.use.users))
        return (self.priority.user,)


Uses = Mapping[str, AccountUse]


def _sum_of(first: Share, second: Share) -> Share:
    return Share._make(map(sum, zip(first, second, strict=True)))


def _uses_on(machine: PoolMachine) -> Uses:
    """Returns the use of each account, by its full name."""
    uses: dict[str, AccountUse] = defaultdict(AccountUse)
    for slot in machine.slots:
        if slot.user and not slot.holds_data:
            use = uses[slot.account or slot.user]
            use.users.add(slot.owner)
            given = Share(1, slot.cpus or 0, slot.memory_mb or 0, slot.gpus or 0, slot.cpus_used or 0)
            use.share = _sum_of(use.share, given)
    return uses


def _uses_in(queue: Queue) -> Uses:
    """Returns the use of each account, by its name without a domain."""
    uses: dict[str, AccountUse] = defaultdict(AccountUse)
    for job in queue.jobs.values():
        use = uses[job.account or job.owner]
        use.users.add(job.owner)
        use.jobs[job.status] += 1
        if job.status is JobStatus.IDLE and job.universe not in WITHOUT_SLOT:
            use.cpus_awaited += job.cpus or 1
    return uses


def _full_name(name: str, candidates: Sequence[str], submit_host: str) -> str:
    """Returns the account that a job is charged to. Of namesakes, it is the one in the submit host's domain."""
    return max(candidates, key=lambda each: submit_host.endswith(host_of(each)), default=name)


def _largest_first(rows: Iterable[AccountRow]) -> list[AccountRow]:
    return sorted(
        rows, key=lambda row: (not row.is_group, -row.use.share.cpus, -row.demand, not row.use.jobs, row.name)
    )


def _sum_up(group: AccountRow) -> None:
    for child in group.children:
        if child.is_group:
            _sum_up(child)
        group.use.add(child.use)
    group.children = _largest_first(group.children)
    in_subgroups = sum(child.demand for child in group.children if child.is_group)
    if group.priority and group.priority.requested is not None:
        group.demand = group.priority.requested + in_subgroups
    else:
        group.demand = sum(child.demand for child in group.children)


def _group_rows(priorities: Sequence[Priority]) -> dict[str, AccountRow]:
    """Returns the groups by their names in lower case, since HTCondor ignores a group's case."""
    groups = {NO_GROUP: AccountRow(NO_GROUP, "no group", None, is_group=True)}
    for each in priorities:
        if each.is_group and each.name != NO_GROUP:
            groups[each.name.lower()] = AccountRow(each.name, each.name, each, is_group=True)
    return groups


def _nearest_group(name: str, groups: Mapping[str, AccountRow]) -> AccountRow | None:
    """Returns the group whose name is the longest dotted prefix of that name."""
    prefix = without_domain(name).lower()
    while prefix := prefix.rpartition(".")[0]:
        if prefix in groups:
            return groups[prefix]
    return None


def _tree(accounts: Iterable[AccountRow], priorities: Sequence[Priority]) -> list[AccountRow]:
    groups = _group_rows(priorities)
    if len(groups) == 1:
        return _largest_first(accounts)
    ungrouped = groups.pop(NO_GROUP)
    roots: list[AccountRow] = []
    for row in (*groups.values(), *accounts):
        if parent := _nearest_group(row.name, groups):
            row.label = row.label[len(parent.name) + 1 :]
            parent.children.append(row)
        elif row.is_group:
            roots.append(row)
        else:
            ungrouped.children.append(row)
    if ungrouped.children:
        roots.append(ungrouped)
    for root in roots:
        _sum_up(root)
    return _largest_first(roots)


class AccountTree:
    """Builds the rows, and counts a machine or a queue again only when it has changed."""

    def __init__(self) -> None:
        self._machines: dict[str, tuple[object, Uses]] = {}  # each with the slots that were counted
        self._queues: dict[str, tuple[object, Uses]] = {}  # each with the jobs that were counted
        self._built_from: tuple[object, ...] = (None, None, None)
        self._roots: list[AccountRow] = []

    def of(self, pool: Pool, priorities: Sequence[Priority]) -> list[AccountRow]:
        """Returns the groups, or the accounts themselves in a pool without groups."""
        sources = (pool.machines, pool.queues, priorities)
        if any(now is not before for now, before in zip(sources, self._built_from, strict=True)):
            self._built_from = sources
            self._roots = _tree(self._accounts(pool, priorities), priorities)
        return self._roots

    def _uses_on(self, machine: PoolMachine) -> Uses:
        counted = self._machines.get(machine.name)
        if counted is None or counted[0] is not machine.slots:
            counted = self._machines[machine.name] = machine.slots, _uses_on(machine)
        return counted[1]

    def _uses_in(self, queue: Queue) -> Uses:
        counted = self._queues.get(queue.schedd)
        if counted is None or counted[0] is not queue.jobs:
            counted = self._queues[queue.schedd] = queue.jobs, _uses_in(queue)
        return counted[1]

    def _accounts(self, pool: Pool, priorities: Sequence[Priority]) -> list[AccountRow]:
        known = {each.name: each for each in priorities if not each.is_group}
        uses: dict[str, AccountUse] = defaultdict(AccountUse, {name: AccountUse() for name in known})
        self._machines = {name: each for name, each in self._machines.items() if name in pool.machines}
        for machine in pool.machines.values():
            for name, use in self._uses_on(machine).items():
                uses[name].add(use)
        namesakes: dict[str, list[str]] = defaultdict(list)
        for name in uses:
            namesakes[without_domain(name)].append(name)
        for queue in pool.queues.values():
            for name, use in self._uses_in(queue).items():
                uses[_full_name(name, namesakes[name], queue.host)].add(use)
        rows: list[AccountRow] = []
        for name, use in uses.items():
            label = without_domain(name)
            if len(namesakes[label]) > 1:
                label = name
            rows.append(AccountRow(name, label, known.get(name), use, demand=use.share.cpus + use.cpus_awaited))
        return rows
