"""hung-daemon: a daemon that is stopped, spins, or does not answer."""

from collections.abc import Iterator
from dataclasses import replace

from ...model.finding import Evidence, Finding, Severity
from ...model.machine import Daemon
from ...model.process import Process
from ...model.verbs import Verb
from .hooks import hook_name, open_hooks
from .look import Look, sighting

KIND = "hung-daemon"
LONGEST_PAUSE = 3.5  # a query that has waited less proves nothing
TOUCH_SLACK = 5
_BLOCKING_CALLS = {
    ("NEGOTIATOR", "SCHEDD"),
    ("NEGOTIATOR", "COLLECTOR"),
    ("SCHEDD", "COLLECTOR"),
    ("MASTER", "COLLECTOR"),
}


def hung_daemons(look: Look) -> Iterator[Finding]:
    # A hung shared port makes the healthy daemons behind it time out too, so it is judged first.
    gateways: set[int | None] = set()
    found: list[tuple[Daemon, Finding]] = []
    for daemon in sorted(look.machine.daemons, key=lambda daemon: daemon.name != "SHARED_PORT"):
        process = look.machine.processes.get(daemon.pid or 0)
        if process and process.is_zombie:
            continue  # its master is to blame, and is judged itself
        if finding := _judge(look, daemon, process, askable=daemon.master not in gateways):
            found.append((daemon, finding))
        if daemon.name == "SHARED_PORT" and (finding or daemon.contact.silent_since):
            gateways.add(daemon.master)
    for daemon, finding in found:
        if not any(_waits_for(daemon, finding, other) for other, _ in found):
            waiting = [other.name for other, its in found if _waits_for(other, its, daemon)]
            also = [Evidence(name.lower(), "does not answer either, as it waits for this daemon") for name in waiting]
            finding = look.hung[daemon.pid or 0] = replace(finding, evidence=(*finding.evidence, *also))
            yield finding


def _waits_for(daemon: Daemon, finding: Finding, other: Daemon) -> bool:
    """A daemon that is merely silent, while one that it makes blocking calls to is hung, is part of that incident."""
    calls = (other.name == "PROCD" and daemon.name != "SHARED_PORT") or (daemon.kind, other.kind) in _BLOCKING_CALLS
    return calls and finding.severity is Severity.WARNING and daemon.master == other.master and other is not daemon


def _judge(look: Look, daemon: Daemon, process: Process | None, askable: bool) -> Finding | None:
    limits, name = look.limits[KIND], daemon.name
    stopped = process and look.stopped_since(process, limits["seconds"])
    spinning = process and look.spinning_since(process, limits["seconds"])
    asleep = look.stopwatch.since("asleep", process.key, process.wakeups) if process and process.wakeups else None
    unasked = not askable or not daemon.takes_commands or daemon.contact.error is not None
    silent = None if unasked else _silent_since(look, daemon, asleep)
    untouched = _untouched_since(look, daemon, process)
    if daemon.busy and not untouched:
        silent = spinning = None
    is_script = not daemon.takes_commands and name != "PROCD"  # it may compute for as long as it likes
    if unasked and asleep and not is_script and (spinning or untouched):
        silent = look.stopwatch.lasted(limits["silent_seconds"], "unheard", daemon.pid, asleep)
    restart = f"Restart it: {look.command(f'restart {name.lower()}')} shows what that costs" + (
        ", and saves finished jobs' output first." if daemon.kind == "STARTD" else "."
    )
    if stopped:
        severity, since, verb = Severity.CRITICAL, stopped, Verb.CONTINUE
        state = "is stopped by a signal or a debugger, and can do nothing"
        remedy = "Continue it (SIGCONT), which loses nothing."
    elif process and process.is_stopped:
        return None  # too early to say
    elif silent and spinning:
        severity, since, verb, remedy = Severity.CRITICAL, min(silent, spinning), Verb.RESTART, restart
        state = "is spinning on the CPU and does not answer"
    elif silent and untouched:
        severity, since, verb, remedy = Severity.CRITICAL, min(silent, untouched), Verb.RESTART, restart
        sign = "touched its log" if daemon.log_touched else "ran"
        state = f"is hung: it does not answer, and its main loop last {sign} {look.ago(untouched)} ago"
    elif silent:
        severity, since, verb = Severity.WARNING, silent, Verb.RESTART
        state = f"has not answered for {look.ago(silent)}"
        wait = limits["missed_touches"] * daemon.touch_interval
        remedy = (
            "Do not restart it yet: it may be busy, or waiting on the network or a disk. "
            f"This turns critical when its main loop has not run for {wait:.0f} s."
        )
    else:
        return None
    hooks = [hook for hook in open_hooks(look) if hook.ppid == daemon.pid]
    named = ", ".join(f"{hook_name(hook)} (pid {hook.pid}, {look.ago(hook.started)})" for hook in hooks[:4])
    summary = f"{name}{f' (pid {daemon.pid})' if daemon.pid else ''} {state}."
    summary += look.it_waits(process) if process else ""
    if name == "SHARED_PORT":
        summary += " No daemon behind it can be reached."
    return look.finding(
        KIND,
        severity,
        name,
        since,
        process,
        summary=summary + (f" Hooks that it has open: {named}." if hooks else ""),
        remedy=remedy,
        evidence=(*_evidence(look, daemon, process, asleep), *(sighting(hook, "an open hook") for hook in hooks[:4])),
        slots=tuple(slot.name for slot in look.machine.slots if daemon.kind == "STARTD" and not slot.parent),
        intent=look.intent(verb, process) if process else None,
    )


def _silent_since(look: Look, daemon: Daemon, asleep: float | None) -> float | None:
    """We ask only every 10 s; a daemon that ignores us and has not woken has been silent since it last did."""
    asked = daemon.contact.silent_since
    if asked is None:
        return None
    since = min(asked, asleep or asked)
    if look.now - asked >= LONGEST_PAUSE and look.now - since >= look.limits[KIND]["silent_seconds"] - 0.1:
        return since
    look.stopwatch.suspicious = True
    return None


def _untouched_since(look: Look, daemon: Daemon, process: Process | None) -> float | None:
    """Without a log file to touch, the kernel's word on its last run stands in."""
    allowed = look.limits[KIND]["missed_touches"] * daemon.touch_interval + TOUCH_SLACK
    touched = daemon.log_touched
    if touched is None and daemon.takes_commands and process and process.wait:
        touched = process.wait.since
    return touched if touched and look.now - touched > allowed else None


def _evidence(look: Look, daemon: Daemon, process: Process | None, asleep: float | None) -> Iterator[Evidence]:
    if process:
        if process.wait and asleep:
            asleep = min(asleep, process.wait.since)
        yield sighting(process, f"has not woken for {look.ago(asleep)}" if asleep and asleep < look.now else "")
    if daemon.contact.silent_since:
        yield Evidence(daemon.name.lower(), f"no answer to a query for {look.ago(daemon.contact.silent_since)}")
    if daemon.log and daemon.log_touched:
        text = f"last touched {look.ago(daemon.log_touched)} ago, and due every {daemon.touch_interval:.0f} s"
        yield Evidence(daemon.log, text, time=daemon.log_touched)
