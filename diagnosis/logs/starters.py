"""The log side of stuck-starter and zombie-starter."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.finding import Finding, Severity
from ...model.intent import Intent
from ...model.job_key import JobKey
from ...model.log import LogRecord
from ...model.tuning import Limits
from ...model.verbs import Verb
from ..facts.bounded import Recent
from ..facts.runs.reader import RunReader
from ..facts.runs.run import UNKNOWN_JOB, Fault, Run
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, times

Place = tuple[str | None, str | None]  # host, slot
LOOP_OVER = 120.0  # the startd tries every few seconds, so this much silence means that it has stopped


@dataclass
class _Stuck:
    burst: Burst
    pid: int
    job: str | None
    ignored_kill: bool


@dataclass
class _Signals:
    burst: Burst
    slot: str | None
    pid: int | None
    job: str | None = None
    alive: bool = False


class Starters:
    def __init__(self, limits: Limits, live: bool, runs: RunReader) -> None:
        self._limits = limits["zombie-starter"]
        self._active_for = limits["logs"]["active_for"]
        self._live = live
        self._runs = runs
        self._stuck: Recent[tuple[str | None, str], _Stuck] = Recent(1000)
        self._signals: Recent[tuple[str | None, str], _Signals] = Recent(1000)
        self._target: Recent[str | None, tuple[float, str]] = Recent(1000)  # of each host's last failed signal
        self._failed_exec: Recent[Place, Run] = Recent(1000)  # slots whose last starter could not start its job

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.SIGNAL_FAILED:
            self._signal_failed(record, fields)
            return
        pid, job = int(fields["pid"][:10]), record.job or self._runs.last_job_on(record.host, record.slot)
        subject = record.slot or f"starter {pid}"
        burst = Burst(1, self._active_for, self._live)
        stuck = self._stuck.touch((record.host, subject), lambda: _Stuck(burst, pid, job, False))
        stuck.pid, stuck.job, stuck.ignored_kill = pid, job, says is Says.STARTER_IGNORES_KILL
        stuck.burst.add(record)

    def hear(self, run: Run) -> None:
        """As a StarterLog tells it."""
        if run.fault is Fault.EXEC:
            self._failed_exec.put((run.seen_on, run.slot), run)
        elif self._failed_exec:
            self._failed_exec.pop((run.seen_on, run.slot), None)

    def _signal_failed(self, record: LogRecord, fields: Fields) -> None:
        """One try is logged in up to three lines, of which the first names the target and the last the slot."""
        target = fields.get("pid") or fields.get("address")
        last = self._target.get(record.host)
        if target:
            self._target.put(record.host, (record.time, target))
        elif last and abs(record.time - last[0]) <= 1:
            target = last[1]
        burst = Burst(self._limits["signals"], self._limits["signal_window"], self._live, once_in_excerpt=True)
        pid = int(target[:10]) if target and target.isdecimal() else None
        key = record.host, target or f"{record.slot} {self._runs.last_job_on(record.host, record.slot)}"
        signals = self._signals.touch(key, lambda: _Signals(burst, None, pid))
        if state := fields.get("state"):
            signals.alive = state == "still alive"
        signals.slot = record.slot or signals.slot
        signals.job = record.job or self._runs.last_job_on(record.host, signals.slot) or signals.job
        if not signals.burst.records or abs(record.time - signals.burst.last) > 1:
            signals.burst.add(record)

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (host, subject), stuck in self._stuck.items():
            if outlook.counts(host, stuck.burst.last):
                yield _stuck_starter(host, subject, stuck, outlook)
        alive = {(host, stuck.pid) for (host, _), stuck in self._stuck.items()}
        loops = {
            (host, signals.slot or signals.pid): signals
            for (host, _), signals in sorted(self._signals.items(), key=lambda item: item[1].burst.count)
            if signals.burst.reached and outlook.counts(host, signals.burst.last) and (host, signals.pid) not in alive
        }
        for (host, _), signals in loops.items():
            yield self._zombie(host, signals, outlook)

    def _zombie(self, host: str | None, signals: _Signals, outlook: Outlook) -> Finding:
        burst, failed = signals.burst, self._exec_before(host, signals)
        job = failed.job if failed and failed.job != UNKNOWN_JOB else signals.job
        slot = signals.slot or (failed.slot if failed else None)
        who = "The starter" + (f" (pid {signals.pid})" if signals.pid else "") + (f" of job {job}" if job else "")
        after = " after it failed to execute the job" if failed else ""
        state = "lives, but takes no signal" if signals.alive else f"is dead{after}, and has not been reaped"
        over = outlook.live and outlook.age(host, burst.last) > LOOP_OVER
        return Finding(
            "zombie-starter",
            Severity.CRITICAL,
            host,
            slot or (f"starter {signals.pid}" if signals.pid else "STARTD"),
            f"{who} {state}: the startd tried to signal it {times(burst.count, burst.since, burst.last)}.",
            f"See whether it is stopped or blocked; `condortop kill {signals.pid}` saves its sandbox and ends it."
            if signals.alive
            else "No signal helps a zombie; its parent is the problem. Restart the startd "
            "(`condortop restart STARTD`). No reboot is needed.",
            job=JobKey.of(None, job),
            pid=signals.pid,
            active=not (over or outlook.is_gone(host, signals.pid, burst.since)),
            intent=Intent(Verb.RESTART, host, daemon="STARTD") if host and outlook.live else None,
            **burst.facts([*(failed.records[-1:] if failed else ()), *burst.records]),
        )

    def _exec_before(self, host: str | None, signals: _Signals) -> Run | None:
        runs = [
            run
            for (run_host, slot), run in self._failed_exec.items()
            if run_host == host
            and run.time <= signals.burst.since + 1
            and (not slot or not signals.slot or slot == signals.slot)
            and (not run.pid or not signals.pid or run.pid == signals.pid)
        ]
        return max(runs, key=lambda run: run.time, default=None)


def _stuck_starter(host: str | None, subject: str, stuck: _Stuck, outlook: Outlook) -> Finding:
    burst = stuck.burst
    who = f"The starter (pid {stuck.pid})" + (f" of job {stuck.job}" if stuck.job else "")
    what = "did not respond to the request to kill its job" if stuck.ignored_kill else "stopped sending keep-alives"
    again = f" That happened {times(burst.count, burst.since, burst.last)} here." if burst.count > 1 else ""
    return Finding(
        "stuck-starter",
        Severity.CRITICAL,
        host,
        subject,
        f"{who} was stuck: it {what}, so the startd killed it and deleted its sandbox.{again}",
        "Output that had not been sent is lost, and the job runs again. The end of its StarterLog shows where it "
        "stopped. Next time, `condortop kill PID` saves the sandbox first.",
        job=JobKey.of(None, stuck.job),
        pid=stuck.pid,
        active=not outlook.is_gone(host, stuck.pid, burst.last),
        **burst.facts(),
    )
