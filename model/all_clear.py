"""What an all-clear covers and what it cannot, in the words that `check` and the screen share."""

from collections.abc import Iterator

from .coverage import LogsRead
from .finding import KindName
from .inside import PoolCoverage, measure_coverage
from .log import LogKind
from .machine import LinkState, Machine
from .state import Mode, State
from .text import clock_time, counted, listed

_MOST_MACHINES = 5
_MOST_NAMES = 6
_EXECUTE_SIDE = {LogKind.STARTD, LogKind.STARTER}
_SUBMIT_SIDE = {LogKind.SCHEDD, LogKind.SHADOW, LogKind.EVENTS, LogKind.DAGMAN}


def is_complete(state: State) -> bool:
    """True if nothing is unexplained and nothing unseen. Only then is an all-clear green."""
    if state.blind_spots or not pool_sight(state).is_whole:
        return False
    return not any(finding.active and finding.kind == KindName.UNEXPLAINED_ERROR for finding in state.findings)


def covered(state: State) -> list[str]:
    """A line for each thing that was looked at."""
    logs = {each.host: each for each in state.coverage.logs}
    if state.mode is Mode.FILES:
        lines = [_files(each) for each in logs.values()]
    else:
        lines = [_machine(machine, logs.get(machine.name)) for machine in seen_machines(state)]
    if len(lines) > _MOST_MACHINES + 1:
        lines[_MOST_MACHINES:] = [f"and {len(lines) - _MOST_MACHINES:,} more machines"]
    if state.pool and state.pool.machines:
        lines.append(_pool(pool_sight(state)))
    return lines


def cannot_show(state: State) -> list[str]:
    """What this kind of input says nothing about, however well it was read."""
    if state.mode is Mode.FILES:
        return list(_beyond_files(state))
    if not seen_machines(state):
        return []
    lines = ["What the logs recorded earlier (`check --logs` reads them whole)"]
    if state.pool:
        lines += [f"Inside {counted(count, 'machine')}: {why}" for why, count in pool_sight(state).unseen]
        lines.append("Processes and logs of the machines that were not opened")
    else:
        lines.append("The pool's other machines")
    return lines


def pool_sight(state: State) -> PoolCoverage:
    """How much of the pool has been looked into."""
    if state.pool is None:
        return PoolCoverage()
    return measure_coverage(state.pool, {machine.name for machine in seen_machines(state)})


def seen_machines(state: State) -> list[Machine]:
    """Returns the machines that are connected and have reported HTCondor or its processes."""
    reached = [machine for machine in state.machines.values() if machine.link.state is LinkState.UP]
    return [machine for machine in reached if machine.time and (machine.installations or machine.processes)]


def _beyond_files(state: State) -> Iterator[str]:
    if not state.coverage.logs:
        return
    yield "A process that hangs or spins without logging, and anything after the last line"
    kinds = {kind for each in state.coverage.logs for kind in each.kinds}
    if not kinds & _EXECUTE_SIDE:
        yield "What happened on execute nodes: there is no StartLog or StarterLog"
    if not kinds & _SUBMIT_SIDE:
        yield "How jobs fared: there is no SchedLog, ShadowLog or job event log"


def _pool(seen: PoolCoverage) -> str:
    line = f"The pool: the ads of {counted(seen.machines, 'machine')}, and inside "
    if seen.is_whole:
        line += "all of them"
    else:
        line += f"{seen.seen:,} of them"
    if seen.starters:
        line += f" ({counted(seen.starters, 'starter')} answered)"
    return line


def _machine(machine: Machine, logs: LogsRead | None) -> str:
    line = f"{machine.name}: processes"
    if machine.slots:
        line += ", slots"
    if machine.disks:
        line += ", disks"
    if logs and logs.names:
        line += f"; {_logs(logs)}"
    return line


def _files(logs: LogsRead) -> str:
    if logs.host:
        return f"{logs.host}: {_logs(logs)}"
    return _logs(logs)


def _logs(logs: LogsRead) -> str:
    names = listed(logs.names, _MOST_NAMES)
    if logs.since is None:
        return names
    since = clock_time(logs.since, logs.zoned, "%Y-%m-%d %H:%M:%S")
    if logs.until is None:
        return f"{names}, since {since}"
    until = clock_time(logs.until, logs.zoned, "%Y-%m-%d %H:%M:%S")
    if until[:10] == since[:10]:
        until = until[11:]  # on the same day, the time is enough
    return f"{names}, from {since} to {until}"
