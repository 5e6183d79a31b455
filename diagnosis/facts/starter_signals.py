"""What a StartLog says of starters that the startd had to kill, or could not signal."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...model.log import LogKind, LogRecord
from ..context.logs import LogContext
from ..kinds import LOGS, ZOMBIE_STARTER
from ..messages.message import Fields, Says
from .bounded import Recent
from .burst import Burst
from .log_reader import LogReader, ReaderSetup
from .runs.run import Fault, Run, Witness

_ONE_TRY = 1.0  # seconds; a failed signal is logged in up to three lines


@dataclass
class KilledStarter:
    host: str | None
    place: str  # its slot, or else its pid
    burst: Burst
    pid: int = 0
    job: str | None = None
    ignored_kill: bool = False  # False: it sent no keep-alives


class KilledStarters(LogReader[KilledStarter]):
    hears = (Says.STARTER_IGNORES_KILL, Says.CHILD_HUNG)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._killed: Recent[tuple[str | None, str], KilledStarter] = Recent(1000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.CHILD_HUNG and record.kind is not LogKind.STARTD:
            return  # only a startd's children are starters
        pid = int(fields["pid"][:10])
        place = record.slot or f"starter {pid}"
        burst = Burst(1, self.setup.thresholds[LOGS]["active_for"], self.setup.live)
        starter = self._killed.touch((record.host, place), lambda: KilledStarter(record.host, place, burst))
        starter.pid, starter.ignored_kill = pid, says is Says.STARTER_IGNORES_KILL
        starter.job = record.job or self.setup.runs.last_job_on(record.host, record.slot)
        starter.burst.add(record)

    def incidents(self, context: LogContext) -> Iterator[KilledStarter]:
        return (each for each in self._killed.values() if context.counts(each.host, each.burst.last))


@dataclass
class SignalLoop:
    """The startd's vain attempts to signal one starter."""

    host: str | None
    burst: Burst
    pid: int | None
    slot: str | None = None
    job: str | None = None
    is_alive: bool = False  # by the startd's word
    failed_start: Run | None = None  # the starter's run, if it could not execute its job


class SignalLoops(LogReader[SignalLoop]):
    hears = (Says.SIGNAL_FAILED,)
    hears_runs = (Witness.STARTER,)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._loops: Recent[tuple[str | None, str], SignalLoop] = Recent(1000)
        self._last_target: Recent[str | None, tuple[float, str]] = Recent(1000)  # by host
        self._failed_starts: Recent[tuple[str | None, str | None], Run] = Recent(1000)  # by host and slot

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        """The first line of a try names the target, and the last one the slot."""
        host, runs = record.host, self.setup.runs
        target = self._target(record, fields) or f"{record.slot} {runs.last_job_on(host, record.slot)}"
        loop = self._loops.touch((host, target), lambda: self._new_loop(host, target))
        if state := fields.get("state"):
            loop.is_alive = state == "still alive"
        loop.slot = record.slot or loop.slot
        loop.job = record.job or runs.last_job_on(host, loop.slot) or loop.job
        if not loop.burst.is_same_try(record, _ONE_TRY):
            loop.burst.add(record)

    def take_run(self, run: Run) -> None:
        if run.fault is Fault.EXEC:
            self._failed_starts.put((run.seen_on, run.slot), run)
        elif self._failed_starts:
            self._failed_starts.pop((run.seen_on, run.slot), None)

    def _target(self, record: LogRecord, fields: Fields) -> str | None:
        """The pid or the address that this line names, or that the line before it named."""
        if target := fields.get("pid") or fields.get("address"):
            self._last_target.put(record.host, (record.time, target))
            return target
        last = self._last_target.get(record.host)
        if last and abs(record.time - last[0]) <= _ONE_TRY:
            return last[1]
        return None

    def _new_loop(self, host: str | None, target: str) -> SignalLoop:
        thresholds = self.setup.thresholds[ZOMBIE_STARTER]
        burst = Burst(thresholds["signals"], thresholds["signal_window"], self.setup.live, once_in_excerpt=True)
        return SignalLoop(host, burst, int(target[:10]) if target.isdecimal() else None)

    def incidents(self, context: LogContext) -> Iterator[SignalLoop]:
        """One starter may be signalled both by pid and by address. The longer of its loops stands for both."""
        longest = {
            (loop.host, loop.slot or loop.pid): loop
            for loop in sorted(self._loops.values(), key=lambda loop: loop.burst.count)
            if loop.burst.reached and context.counts(loop.host, loop.burst.last)
        }
        return (replace(loop, failed_start=self._failed_start_before(loop)) for loop in longest.values())

    def _failed_start_before(self, loop: SignalLoop) -> Run | None:
        runs = [
            run
            for (host, slot), run in self._failed_starts.items()
            if host == loop.host
            and run.time <= loop.burst.since + 1
            and _may_agree(slot, loop.slot)
            and _may_agree(run.pid, loop.pid)
        ]
        return max(runs, key=lambda run: run.time, default=None)


def _may_agree(one: object, other: object) -> bool:
    return not one or not other or one == other
