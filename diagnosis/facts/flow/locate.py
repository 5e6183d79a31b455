"""The comparison of victims with the jobs that do well. It blames the narrowest thing that covers most victims."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ....model.flow import Stage
from ..bounded import Recent
from ..runs.run import short_name
from .setbacks import Culprit, Setback

ONE_BLOW = 2.0  # seconds
_MINUTE = 60


class Scope(Enum):
    MACHINE = auto()
    CLUSTER = auto()
    USER = auto()
    SUBMIT_HOST = auto()


class Blame(NamedTuple):
    scope: Scope
    name: str | None  # of the machine, the cluster or the user
    victims: Sequence[Setback]  # oldest first
    is_compared: bool  # jobs outside it have done well since the first victim began

    @property
    def stage(self) -> Stage:
        return Counter(victim.stage for victim in self.victims).most_common(1)[0][0]

    @property
    def machines(self) -> list[str]:
        """The victims' machines, the one with the most first."""
        counts = Counter(victim.machine for victim in self.victims if victim.machine)
        return [machine for machine, _ in counts.most_common()]


class DoingWell:
    """When the latest job that got through began, by machine, user and cluster, and how many there were."""

    def __init__(self) -> None:
        self.machines: Recent[str, float] = Recent(20_000)  # by short name
        self.users: Recent[str, float] = Recent(2000)
        self.clusters: Recent[str, float] = Recent(8000)
        self._by_minute: Recent[int, int] = Recent(20_000)

    def copy(self) -> "DoingWell":
        copy = DoingWell()
        copy.machines.update(self.machines)
        copy.users.update(self.users)
        copy.clusters.update(self.clusters)
        copy._by_minute = self._by_minute
        return copy

    def add(self, machine: str | None, owner: str | None, cluster: str, began: float, time: float) -> None:
        """Notes a job that got through at that time."""
        self.add_running(machine, owner, cluster, began)
        minute = int(time // _MINUTE)
        self._by_minute.put(minute, self._by_minute.get(minute, 0) + 1)

    def add_running(self, machine: str | None, owner: str | None, cluster: str, began: float) -> None:
        if machine:
            _note_latest(self.machines, short_name(machine), began)
        if owner:
            _note_latest(self.users, owner, began)
        _note_latest(self.clusters, cluster, began)

    def count(self, since: float, until: float) -> int:
        minutes = range(int(since // _MINUTE), int(until // _MINUTE) + 1)
        return sum(self._by_minute.get(minute, 0) for minute in minutes)


def _note_latest(latest: Recent[str, float], name: str, began: float) -> None:
    if began > latest.get(name, 0.0):
        latest.put(name, began)


def locate(setbacks: Iterable[Setback], well: DoingWell, limits: Mapping[str, float]) -> Iterator[Blame]:
    """Takes the setbacks of one submit host's jobs. Those that are too few to mean something get no blame."""
    by_culprit: defaultdict[Culprit, list[Setback]] = defaultdict(list)
    for setback in sorted(setbacks, key=lambda each: each.time):
        by_culprit[setback.culprit].append(setback)
    for culprit, alike in by_culprit.items():
        for victims in _episodes(alike, limits["window"]):
            if culprit is Culprit.NOT_THE_JOB:
                yield from _locate_in_the_pool(victims, well, limits)
            elif culprit is Culprit.THE_SUBMIT_HOST:
                if _are_enough(victims, limits):
                    yield _beyond_machines(victims, well)
            else:
                yield from _locate_among_users(victims, well, limits)


def _episodes(setbacks: Sequence[Setback], pause: float) -> Iterator[list[Setback]]:
    episode: list[Setback] = []
    for setback in setbacks:
        if episode and setback.time - episode[-1].time > pause:
            yield episode
            episode = []
        episode.append(setback)
    yield episode


def _locate_in_the_pool(victims: list[Setback], well: DoingWell, limits: Mapping[str, float]) -> Iterator[Blame]:
    """No job has caused these, so they lie with some machines, or else with what the victims share beyond those."""
    on_machines: list[Blame] = []
    for here in _by_machine(victims).values():
        if not here[-1].machine:
            continue
        unmended = _since_the_last_success(here, well)
        if _are_enough(unmended, limits):
            on_machines.append(_on_its_machine(unmended, well))
    covered = sum(len(blame.victims) for blame in on_machines)
    fails_everywhere = len(on_machines) > 1 and not any(blame.is_compared for blame in on_machines)
    if fails_everywhere or (2 * covered < len(victims) and _is_widespread(victims, well, limits)):
        yield _beyond_machines(victims, well)
    else:
        yield from on_machines


def _locate_among_users(victims: list[Setback], well: DoingWell, limits: Mapping[str, float]) -> Iterator[Blame]:
    """Each job may have earned its failure, but the jobs of several users do not earn the same one all at once."""
    ways: defaultdict[tuple[Stage, int | None], list[Setback]] = defaultdict(list)
    for victim in victims:
        ways[victim.stage, victim.exit_code].append(victim)
    for alike in ways.values():
        machines = _by_machine(alike)
        if len(machines) == 1 and alike[0].machine:
            unmended = _since_the_last_success(alike, well)
            if _hit_several_users(unmended, limits) and (blame := _on_its_machine(unmended, well)).is_compared:
                yield blame
                continue
        if alike[0].exit_code is not None:
            continue  # programs fail all day, on every machine
        if _hit_several_users(alike, limits) and not _others_do_well(well.clusters, (), alike):
            yield _beyond_machines(alike, well)


def _hit_several_users(victims: Sequence[Setback], limits: Mapping[str, float]) -> bool:
    jobs_by_user = Counter(owner for owner, _ in {(victim.owner, victim.job) for victim in victims} if owner)
    return sum(jobs >= limits["jobs"] for jobs in jobs_by_user.values()) > 1


def _by_machine(victims: Iterable[Setback]) -> dict[str, list[Setback]]:
    by_machine: defaultdict[str, list[Setback]] = defaultdict(list)
    for victim in victims:
        by_machine[short_name(victim.machine or "")].append(victim)
    return by_machine


def _since_the_last_success(victims: Sequence[Setback], well: DoingWell) -> list[Setback]:
    """Takes victims on one machine. A job that was already running when they failed proves nothing."""
    last_success = well.machines.get(short_name(victims[0].machine or ""), 0.0)
    return [victim for victim in victims if victim.time >= last_success]


def _on_its_machine(victims: Sequence[Setback], well: DoingWell) -> Blame:
    machine = max((victim.machine or "" for victim in victims), key=len)
    return Blame(Scope.MACHINE, machine, victims, _others_do_well(well.machines, {short_name(machine)}, victims))


def _beyond_machines(victims: Sequence[Setback], well: DoingWell) -> Blame:
    """A cluster or a user is blamed only if others do well. Otherwise all that is known to be shared is the host."""
    clusters, users = {victim.cluster for victim in victims}, {victim.owner for victim in victims}
    others_do_well = _others_do_well(well.clusters, clusters, victims)
    if len(clusters) == 1 and others_do_well and well.users.get(victims[0].owner or "", 0.0) >= _onset(victims):
        return Blame(Scope.CLUSTER, victims[0].job.partition(".")[0], victims, True)
    if len(users) == 1 and (user := victims[0].owner) and _others_do_well(well.users, {user}, victims):
        return Blame(Scope.USER, user, victims, True)
    return Blame(Scope.SUBMIT_HOST, None, victims, False)


def _onset(victims: Sequence[Setback]) -> float:
    """Jobs that begin from now on meet what the first victim met. Those of one match begin a moment apart."""
    return victims[0].time - min(victims[0].time - victims[0].began, _MINUTE) - ONE_BLOW


def _others_do_well(latest: Mapping[str, float], suspects: Iterable[str], victims: Sequence[Setback]) -> bool:
    onset, suspects = _onset(victims), set(suspects)
    return any(began >= onset and name not in suspects for name, began in latest.items())


def _are_enough(victims: Sequence[Setback], limits: Mapping[str, float]) -> bool:
    """True for several jobs, or for one that fails again and again."""
    if not victims:
        return False
    if any(victim.is_enough for victim in victims):
        return True
    moments = len(separate_moments(victims))
    if all(victim.is_routine for victim in victims):
        return moments >= 2 * limits["count"]
    return len({victim.job for victim in victims}) >= limits["jobs"] or moments >= limits["count"]


def _is_widespread(victims: Sequence[Setback], well: DoingWell, limits: Mapping[str, float]) -> bool:
    """True if many machines are hit, and the failures are more than a large pool's everyday few.

    A few machines are enough if nothing gets through anywhere.
    """
    machines = len({victim.machine or victim.job for victim in victims if not victim.is_routine})
    if machines < limits["machines"]:
        are_stopped = not victims[-1].is_lost and not _others_do_well(well.clusters, (), victims)
        return machines > 1 and are_stopped
    return len(victims) > well.count(victims[0].time, victims[-1].time)


def separate_moments(victims: Sequence[Setback]) -> list[float]:
    """When they failed. A startd that dies loses all its jobs in one blow, which counts once."""
    moments: list[float] = []
    for victim in victims:
        if not moments or not _is_in_the_blow(victim, moments[-1]):
            moments.append(victim.time)
    return moments


def _is_in_the_blow(victim: Setback, blow: float) -> bool:
    return victim.culprit is not Culprit.MAYBE_THE_JOB and (victim.began < blow or victim.time <= blow + ONE_BLOW)
