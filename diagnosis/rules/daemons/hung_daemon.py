"""hung-daemon: a daemon that is stopped, spins, or does not answer."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ....model.finding import Evidence, Finding, Severity
from ....model.machine import Daemon
from ....model.process import Process, Role
from ....model.text import listed
from ....model.verbs import Verb
from ...context.logs import LogContext
from ...context.machine import MachineContext
from ...evidence import sighting
from ...facts.daemon_life.reader import DaemonHistory, DaemonLives
from ...facts.hooks import hook_name, open_hooks
from ...facts.pasted_processes import PastedProcess, PastedProcesses
from ...kinds import HUNG_DAEMON
from ...phrases import if_known, place_of, sentences, times
from ...rule import log_rule, rule
from ..pasted import pasted_finding
from .daemon_crash import finding_of_deaths

LONGEST_PAUSE = 3.5  # a query that has waited less proves nothing
TOUCH_SLACK = 5
_MOST_HOOKS = 4
_BLOCKING_CALLS = {
    ("NEGOTIATOR", "SCHEDD"),
    ("NEGOTIATOR", "COLLECTOR"),
    ("SCHEDD", "COLLECTOR"),
    ("MASTER", "COLLECTOR"),
}


class _Signs(NamedTuple):
    """Since when each sign of a hang has held, or None if it does not."""

    stopped: float | None
    spinning: float | None
    silent: float | None
    untouched: float | None  # its main loop has not touched its log
    asleep: float | None


class _Hang(NamedTuple):
    severity: Severity
    since: float
    state: str  # completes a sentence that begins with the daemon's name
    remedy: str
    verb: Verb = Verb.RESTART


@rule(HUNG_DAEMON, on=MachineContext)
def hung_daemons(context: MachineContext) -> Iterator[Finding]:
    # A hung shared port makes the healthy daemons behind it time out too, so it is judged first.
    behind_hung_port: set[int | None] = set()  # their masters
    found: list[tuple[Daemon, Finding]] = []
    for daemon in sorted(context.machine.daemons, key=lambda daemon: daemon.name != "SHARED_PORT"):
        process = context.process(daemon.pid)
        if process and process.is_zombie:
            continue  # its master is to blame, and is judged itself
        signs = _signs(context, daemon, process, is_reachable=daemon.master not in behind_hung_port)
        hang = _hang(context, daemon, process, signs)
        if hang and process:
            hang = _in_a_shutdown(context, daemon, process, hang)
        if hang:
            found.append((daemon, _finding(context, daemon, process, hang, signs)))
        if daemon.name == "SHARED_PORT" and (hang or daemon.contact.silent_since):
            behind_hung_port.add(daemon.master)
    for daemon, finding in found:
        if not any(_waits_for(daemon, finding, other) for other, _ in found):
            waiting = [other.name for other, its in found if _waits_for(other, its, daemon)]
            also = [Evidence(name.lower(), "does not answer either, as it waits for this daemon") for name in waiting]
            yield replace(finding, evidence=(*finding.evidence, *also))
    if not found:
        yield from _daemons_that_do_not_end(context)


def _daemons_that_do_not_end(context: MachineContext) -> Iterator[Finding]:
    """A daemon that answers may still hold up a fast shutdown, as a startd does that waits for a hung starter."""
    for master in context.by_role[Role.MASTER]:
        since = context.machine.stopping_since(master.pid)
        if since is None or context.now - since < context.thresholds[HUNG_DAEMON]["stopping"]:
            continue
        for daemon in _awaited_daemons(context, master):
            if process := context.process(daemon.pid):
                state = "does not end"
                if left := [each for each in context.by_role[Role.STARTER] if each.ppid == process.pid]:
                    state += f", and still has the starter of {listed([place_of(each) for each in left], 6)}"
                hang = _in_a_shutdown(context, daemon, process, _Hang(Severity.WARNING, since, state, ""))
                yield _finding(context, daemon, process, hang, _Signs(None, None, None, None, None))


def _awaited_daemons(context: MachineContext, master: Process) -> list[Daemon]:
    """A master stops its startds first, and its shared port last. The procd ends with the master."""
    running = [each for each in context.machine.daemons if each.pid and each.master == master.pid]
    running = [each for each in running if each.name not in ("MASTER", "PROCD")]
    if startds := [each for each in running if each.kind == "STARTD"]:
        return startds
    return [each for each in running if each.name != "SHARED_PORT"] or running


def _in_a_shutdown(context: MachineContext, daemon: Daemon, process: Process, hang: _Hang) -> _Hang:
    """A master that is stopping restarts nothing, so the remedy is to end the daemon that it waits for."""
    since = context.machine.stopping_since(daemon.master)
    if since is None or daemon.name == "MASTER":
        return hang
    hang = hang._replace(state=f"{hang.state}. The master has been stopping for {context.ago(since)}, and waits for it")
    if process.is_stopped:
        return hang
    remedy = (
        "The master kills it after SHUTDOWN_FAST_TIMEOUT (five minutes by default), unless you do. "
        f"{context.command(f'kill {process.pid}')} shows what that costs."
    )
    return hang._replace(remedy=remedy, verb=Verb.KILL)


@log_rule(HUNG_DAEMON, reads=DaemonLives)
def daemons_killed_as_hung(context: LogContext, daemon: DaemonHistory) -> Iterator[Finding]:
    deaths = [death for death in daemon.recent if death.hung]
    if not deaths:
        return
    last = deaths[-1]
    parent = "the schedd" if daemon.name == "SHADOW" else "the master"
    if last.ignored_stop:
        silence = "ignored a fast shutdown for SHUTDOWN_FAST_TIMEOUT (five minutes by default)"
    else:
        silence = "sent no keep-alive for NOT_RESPONDING_TIMEOUT (an hour by default)"
    if daemon.is_named:
        summary = f"{daemon.name} hung: it {silence}, so {parent} killed it{if_known(' (pid {})', last.pid)}."
    else:
        summary = f"A daemon ({daemon.name}) hung: it {silence}, so {parent} killed it."
    if len(deaths) > 1:
        summary += f" That happened {times(len(deaths), deaths[0].time, last.time)}."
    remedy = (
        "The last lines of its own log show what it was doing: look for a hook that never ended, or a dead mount. "
        "NOT_RESPONDING_WANT_CORE = true leaves a core file the next time."
    )
    finding = finding_of_deaths(HUNG_DAEMON, daemon, deaths, summary, remedy)
    yield replace(finding, active=not context.is_gone(daemon.host, last.pid, last.time))


@log_rule(HUNG_DAEMON, reads=PastedProcesses)
def stopped_daemons_in_a_paste(_context: LogContext, process: PastedProcess) -> Iterator[Finding]:
    if process.daemon and process.is_stopped:
        summary = f"The {process.daemon.lower()} (pid {process.pid}) is stopped, so it answers nobody."
        yield pasted_finding(HUNG_DAEMON, process, summary, f"Continue it: `kill -CONT {process.pid}`.")


def _waits_for(daemon: Daemon, finding: Finding, other: Daemon) -> bool:
    """True if the daemon is merely silent while `other`, which it makes blocking calls to, is hung."""
    if finding.severity is not Severity.WARNING or other is daemon or other.master != daemon.master:
        return False
    if other.name == "PROCD":
        return daemon.name != "SHARED_PORT"
    return (daemon.kind, other.kind) in _BLOCKING_CALLS


def _signs(context: MachineContext, daemon: Daemon, process: Process | None, is_reachable: bool) -> _Signs:
    thresholds = context.thresholds[HUNG_DAEMON]
    stopped = spinning = asleep = silent = None
    if process:
        stopped = context.stopped_since(process, thresholds["seconds"])
        spinning = context.spinning_since(process, thresholds["seconds"])
        if process.wakeups:
            asleep = context.stopwatch.since("asleep", process.key, process.wakeups)
    was_asked = is_reachable and daemon.takes_commands and daemon.contact.error is None
    if was_asked:
        silent = _silent_since(context, daemon, asleep)
    untouched = _untouched_since(context, daemon, process)
    if daemon.busy and not untouched:
        silent = spinning = None
    is_script = not daemon.takes_commands and daemon.name != "PROCD"  # it may compute for as long as it likes
    looks_hung = bool(spinning or untouched)
    if looks_hung and asleep and not was_asked and not is_script:
        silent = context.stopwatch.lasted(thresholds["silent_seconds"], "unheard", daemon.pid, asleep)
    return _Signs(stopped, spinning, silent, untouched, asleep)


def _hang(context: MachineContext, daemon: Daemon, process: Process | None, signs: _Signs) -> _Hang | None:
    if signs.stopped:
        state = "is stopped by a signal or a debugger, and can do nothing"
        return _Hang(
            Severity.CRITICAL, signs.stopped, state, "Continue it (SIGCONT), which loses nothing.", Verb.CONTINUE
        )
    if not signs.silent or (process and process.is_stopped):  # it is too early to say
        return None
    restart = f"Restart it: {context.command(f'restart {daemon.name.lower()}')} shows what that costs"
    restart += ", and saves finished jobs' output first." if daemon.kind == "STARTD" else "."
    if signs.spinning:
        state = "is spinning on the CPU and does not answer"
        return _Hang(Severity.CRITICAL, min(signs.silent, signs.spinning), state, restart)
    if signs.untouched:
        sign_of_life = "touched its log" if daemon.log_touched else "ran"
        state = f"is hung: it does not answer, and its main loop last {sign_of_life} {context.ago(signs.untouched)} ago"
        return _Hang(Severity.CRITICAL, min(signs.silent, signs.untouched), state, restart)
    wait = context.thresholds[HUNG_DAEMON]["missed_touches"] * daemon.touch_interval
    remedy = (
        "Do not restart it yet: it may be busy, or waiting on the network or a disk. "
        f"This turns critical when its main loop has not run for {wait:.0f} s."
    )
    return _Hang(Severity.WARNING, signs.silent, f"has not answered for {context.ago(signs.silent)}", remedy)


def _finding(context: MachineContext, daemon: Daemon, process: Process | None, hang: _Hang, signs: _Signs) -> Finding:
    summary = f"{daemon.name}{if_known(' (pid {})', daemon.pid)} {hang.state}."
    intent = None
    if process:
        summary = sentences(summary, context.it_waits(process))
        intent = context.intent(hang.verb, process)
    if daemon.name == "SHARED_PORT":
        summary += " No daemon behind it can be reached."
    hooks = [hook for hook in open_hooks(context) if hook.ppid == daemon.pid][:_MOST_HOOKS]
    if hooks:
        named = ", ".join(f"{hook_name(hook)} (pid {hook.pid}, {context.ago(hook.started)})" for hook in hooks)
        summary += f" Hooks that it has open: {named}."
    return context.finding(
        HUNG_DAEMON,
        daemon.name,
        hang.since,
        process,
        summary,
        hang.remedy,
        severity=hang.severity,
        evidence=(*_evidence(context, daemon, process, signs), *(sighting(hook, "an open hook") for hook in hooks)),
        slots=tuple(slot.name for slot in context.machine.slots if daemon.kind == "STARTD" and not slot.parent),
        intent=intent,
    )


def _silent_since(context: MachineContext, daemon: Daemon, asleep: float | None) -> float | None:
    """We ask only every 10 s. A daemon that ignores us and has not woken has been silent since it last did."""
    asked = daemon.contact.silent_since
    if asked is None:
        return None
    since = min(asked, asleep or asked)
    needed = context.thresholds[HUNG_DAEMON]["silent_seconds"] - 0.1
    if context.now - asked >= LONGEST_PAUSE and context.now - since >= needed:
        return since
    context.stopwatch.suspicious = True
    return None


def _untouched_since(context: MachineContext, daemon: Daemon, process: Process | None) -> float | None:
    """When the daemon last touched its log, if that is too long ago. Without a log file, its last run stands in."""
    allowed = context.thresholds[HUNG_DAEMON]["missed_touches"] * daemon.touch_interval + TOUCH_SLACK
    touched = daemon.log_touched
    if touched is None and daemon.takes_commands and process and process.wait:
        touched = process.wait.since
    if touched and context.now - touched > allowed:
        return touched
    return None


def _evidence(context: MachineContext, daemon: Daemon, process: Process | None, signs: _Signs) -> Iterator[Evidence]:
    if process:
        asleep = signs.asleep
        if process.wait and asleep:
            asleep = min(asleep, process.wait.since)
        if asleep and asleep < context.now:
            yield sighting(process, f"has not woken for {context.ago(asleep)}")
        else:
            yield sighting(process)
    if daemon.contact.silent_since:
        yield Evidence(daemon.name.lower(), f"no answer to a query for {context.ago(daemon.contact.silent_since)}")
    if daemon.log and daemon.log_touched:
        text = f"last touched {context.ago(daemon.log_touched)} ago, and due every {daemon.touch_interval:.0f} s"
        yield Evidence(daemon.log, text, time=daemon.log_touched)
