"""The machines that are out of service, and those whose HTCondor needs a restart. The collector tells both."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from .order import name_order
from .pool import DaemonAd, DrainNote, Pool, PoolMachine, Startd

_BY = "by "  # condor_drain without a reason advertises `by USER`
_NOBODY = ("command", "condortop")


class ServiceState(str, Enum):
    DRAINING = "draining"
    DRAINED = "drained"
    STARTD_OFF = "startd off"  # its master is listed, and its slots are not
    LEFT = "left the pool"  # it was drained, and the collector no longer lists even its master
    REFUSING = "refuses jobs"
    BACK = "back in service"  # a restart or `condor_drain -cancel` ended the drain that is noted
    NEEDS_RESTART = "needs a restart"

    @property
    def takes_jobs(self) -> bool:
        return self in (ServiceState.BACK, ServiceState.NEEDS_RESTART)


class OutOfService(NamedTuple):
    host: str
    state: ServiceState
    why: str = ""
    who: str = ""
    since: float | None = None
    jobs: int = 0  # how many still run there


def out_of_service(pool: Pool) -> list[OutOfService]:
    """The machines that take no jobs, and those whose noted drain has ended, in the order of their names."""
    found = [each for machine in pool.machines.values() if (each := _of_listed(machine, pool))]
    if pool.loaded:
        found += _without_slots(pool)
    return sorted(found, key=lambda each: name_order(each.host))


def _of_listed(machine: PoolMachine, pool: Pool) -> OutOfService | None:
    startd, note = machine.startd, pool.drain_notes.get(machine.name)
    if startd is None or not (startd.draining or startd.is_closed or note):
        return None
    jobs = machine.jobs
    drain_state = ServiceState.DRAINING if jobs else ServiceState.DRAINED
    if startd.draining:
        return _drain(machine.name, drain_state, startd, note)._replace(jobs=jobs)
    if note and startd.heard <= note.time:  # the slots' ads are from before the drain
        return _noted(note, drain_state)._replace(jobs=jobs)
    if note and not startd.is_closed:
        return _noted(note, ServiceState.BACK)._replace(jobs=jobs)
    return OutOfService(machine.name, ServiceState.REFUSING, "its START is false", jobs=jobs)


def _noted(note: DrainNote, state: ServiceState) -> OutOfService:
    return OutOfService(note.host, state, note.reason, note.who, note.time)


def _drain(host: str, state: ServiceState, startd: Startd, note: DrainNote | None) -> OutOfService:
    reason = startd.drain_reason
    since = None if startd.drain_started is None else startd.drain_started - startd.skew
    if note and note.reason == reason:  # with another reason, the note is of an earlier drain
        return OutOfService(host, state, reason, note.who, since or note.time)
    user = reason.removeprefix(_BY)
    if reason.startswith(_BY) and " " not in user and user not in _NOBODY:
        return OutOfService(host, state, "", user, since)
    return OutOfService(host, state, reason, "", since)


def _without_slots(pool: Pool) -> Iterator[OutOfService]:
    for host, master in pool.masters.items():
        if master.is_startd_off and host not in pool.machines and host not in pool.drain_notes:
            yield OutOfService(host, ServiceState.STARTD_OFF)
    for host, note in pool.drain_notes.items():
        if host in pool.machines:
            continue
        master = pool.masters.get(host)
        if pool.constraint and not (master and master.is_startd_off):  # its slots may merely not match
            continue
        yield _noted(note, ServiceState.STARTD_OFF if master else ServiceState.LEFT)


def needing_attention(pool: Pool) -> list[OutOfService]:
    """The machines that are out of service, and after them the others that need a restart."""
    found = {each.host: each for each in out_of_service(pool)}
    for host in sorted(pool.machines, key=name_order):
        machine = pool.machines[host]
        if not (why := why_restart(machine, pool.masters.get(host))):
            continue
        if out := found.get(host):
            found[host] = out._replace(why="; ".join(filter(None, [out.why, f"needs a restart: {why}"])))
        else:
            found[host] = OutOfService(host, ServiceState.NEEDS_RESTART, why, jobs=machine.jobs)
    return list(found.values())


def why_restart(machine: PoolMachine, master: DaemonAd | None) -> str | None:
    """Says why HTCondor needs a restart on the machine, or returns None if its ads show no need."""
    if master is None:
        return None
    if master.has_newer_programs:
        return "HTCondor was replaced on disk"
    startd = machine.startd
    if startd and startd.version and master.version and startd.version != master.version:
        return f"its master runs {master.version}, and its startd {startd.version}"
    return None
