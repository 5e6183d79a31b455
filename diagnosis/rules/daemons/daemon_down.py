"""daemon-down: the master, or a daemon of DAEMON_LIST, has not run for longer than a restart takes."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ....model.absence import Absence, Service
from ....model.finding import Evidence, Finding, Severity
from ....model.machine import Daemon
from ....model.text import duration
from ...context.logs import LogContext
from ...context.machine import MachineContext
from ...evidence import cite
from ...facts.daemon_life.downtime import MASTER, Downtime, Fate, HostDaemons, downtime_on_machine
from ...facts.daemon_life.reader import DaemonHistory, DaemonLives
from ...facts.runs.attempts import QUARTER_HOUR
from ...kinds import DAEMON_DOWN, HUNG_DAEMON
from ...phrases import brief, how_it_ended, if_known, sentences
from ...rule import log_rule, rule

RESTART_TAKES = 120.0  # seconds for which log files must go on, to show that no restart came
_WIDEST_ZONES = 26 * 3600
_INTENDED = (Fate.SWITCHED_OFF, Fate.STOPPED_WITH_MASTER, Fate.SHUT_ITSELF_DOWN)
_CANNOT_START = (Fate.FAILS_AT_START, Fate.CANNOT_RUN)
_HARM = {
    "STARTD": "This machine runs no jobs.",
    "SCHEDD": "No job can be submitted or started from here.",
    "NEGOTIATOR": "No idle job is matched to a slot.",
    "COLLECTOR": "No job is matched, and condor_status does not work.",
    "SHARED_PORT": "No daemon behind it can be reached.",
}


@rule(DAEMON_DOWN, on=MachineContext)
def missing_daemons(context: MachineContext) -> Iterator[Finding]:
    for daemon in context.machine.daemons:
        if daemon.absence is None:
            continue
        if daemon.name == MASTER:
            yield from _missing_master(context, daemon.absence)
        elif daemon.master is not None:  # without a master, that is all there is to say
            yield from _missing_daemon(context, daemon, daemon.absence)


@log_rule(DAEMON_DOWN, reads=DaemonLives)
def daemons_down_in_files(context: LogContext, daemon: DaemonHistory) -> Iterator[Finding]:
    if context.live or not daemon.is_named:
        return
    name, now = daemon.name, context.state.now
    downtime = daemon.daemons.downtime_of(name)
    if downtime.fate is Fate.UNTOLD or not _files_show_no_restart(name, downtime, daemon.daemons, now):
        return
    last = downtime.records[-1]
    if name == MASTER:
        summary, remedy = f"The master {_masters_state(downtime, '')}.", "`systemctl start condor` starts it."
    else:
        summary, remedy = f"{name} {_state(downtime, '')}.", _remedy(name, downtime)
    if now - last.time > RESTART_TAKES:
        summary += f" The logs go on for {duration(now - last.time)} without it."
    yield DAEMON_DOWN.finding(
        daemon.host,
        name,
        summary,
        remedy,
        downtime.since or last.time,
        last.time,
        severity=_severity(downtime),
        evidence=cite(downtime.records),
        zoned=last.zoned,
        is_second_hand=True,
    )


def _files_show_no_restart(name: str, downtime: Downtime, daemons: HostDaemons, now: float) -> bool:
    time, fate = downtime.records[-1].time, downtime.fate
    if downtime.is_own_word or fate is Fate.CANNOT_RUN:
        return True
    if name == MASTER:
        # A pilot's master ends by itself. And the whole pool may have been shut down, with logs in different zones.
        later = now - time
        is_only_a_zone = later < _WIDEST_ZONES and abs(math.remainder(later, QUARTER_HOUR)) <= RESTART_TAKES
        return fate is not Fate.SHUT_ITSELF_DOWN and later > RESTART_TAKES and not is_only_a_zone
    if daemons.master.fate is not Fate.UNTOLD:
        return False  # all went down with it
    if fate is Fate.SWITCHED_OFF and downtime.is_asked_for:
        return True
    if fate in (Fate.SWITCHED_OFF, Fate.SHUT_ITSELF_DOWN):  # the master may be about to follow, as a pilot's does
        return now > time + RESTART_TAKES
    # An excerpt may end before the restart, so only the MasterLog's own later lines show that none came.
    return daemons.master_wrote > (downtime.due or time) + RESTART_TAKES


def _missing_daemon(context: MachineContext, daemon: Daemon, absence: Absence) -> Iterator[Finding]:
    name = daemon.name
    namesakes = [each.kind for each in context.machine.daemons].count(daemon.kind) - 1
    downtime = downtime_on_machine(name, absence, namesakes)
    since = context.stopwatch.since("absent", name)
    if downtime.fate is not Fate.UNTOLD and downtime.since is not None:
        since = downtime.since
    if downtime.fate not in _CANNOT_START and (absence.stands_by or not _is_past_restart(context, name, downtime)):
        return
    state = _state(downtime, f" {context.ago(since)} ago", absence.log)
    if downtime.due and downtime.due > context.now:
        state += f"; the master tries again in {duration(downtime.due - context.now)}"
    summary = f"{name} {state}."
    if not namesakes:
        summary = sentences(summary, _HARM.get(daemon.kind, ""))
    finding = _finding(context, name, downtime, absence, since, summary, _remedy(name, downtime), _severity(downtime))
    if downtime.fate is Fate.STOPPED_WITH_MASTER:  # it stays down because a hung daemon holds the shutdown up
        finding = replace(finding, parent=next((hung.pid for hung in context.found(HUNG_DAEMON)), None))
    yield finding


def _is_past_restart(context: MachineContext, name: str, downtime: Downtime) -> bool:
    """True once the daemon has been missing for longer than an ordinary start or restart explains."""
    thresholds = context.thresholds[DAEMON_DOWN]
    if not _has_lasted(context, name, downtime):
        return False
    if downtime.fate is Fate.UNTOLD:
        return _is_overdue(context, downtime.since, thresholds["starting"])
    if downtime.fate in (Fate.RESTARTING, Fate.STOPPED_WITH_MASTER):
        return _is_overdue(context, downtime.since, thresholds["restart"])
    if downtime.due and downtime.since and downtime.due - downtime.since <= thresholds["restart"]:
        return _is_overdue(context, downtime.due, thresholds["seconds"])
    return True


def _has_lasted(context: MachineContext, name: str, downtime: Downtime) -> bool:
    """The log may lag behind the process table, so its silence is believed only after a while."""
    seconds = context.thresholds[DAEMON_DOWN]["seconds"]
    if downtime.fate is Fate.UNTOLD:
        return context.stopwatch.lasted(seconds, "absent", name) is not None
    return _is_overdue(context, downtime.since, seconds)


def _is_overdue(context: MachineContext, since: float | None, allowed: float) -> bool:
    if since is not None and context.now - since < allowed:
        context.stopwatch.suspicious = True
        return False
    return True


def _state(downtime: Downtime, when: str, log: str = "MasterLog") -> str:
    """Completes a sentence that begins with the daemon's name. `when` is ` 3m ago`, or empty for files."""
    after = if_known(', after "{}"', brief(downtime.last_words))
    match downtime.fate:
        case Fate.SWITCHED_OFF:
            return f"was switched off{when}"
        case Fate.STOPPED_WITH_MASTER:
            return f"was stopped{when}, in a shutdown of the master that does not finish"
        case Fate.SHUT_ITSELF_DOWN:
            return f"went off{when}, and is not restarted: {downtime.how}"
        case Fate.RESTARTING:
            return f"was stopped{when}, in a restart that does not finish"
        case Fate.CANNOT_RUN:
            return f"cannot start: the master cannot run {downtime.how}"
        case Fate.FAILS_AT_START:
            return f"cannot start: it {downtime.how} as soon as it was started{after}"
        case Fate.ENDED:
            return f"{downtime.how}{when}{after}, and has not been started again"
        case Fate.UNTOLD:
            return f"is in DAEMON_LIST and is not running, and {log} does not say why"


def _remedy(name: str, downtime: Downtime) -> str:
    start = f"`condor_on -daemon {name}`"
    match downtime.fate:
        case Fate.SWITCHED_OFF:
            return f"{start} starts it. If it is to stay off, take it out of DAEMON_LIST."
        case Fate.STOPPED_WITH_MASTER:
            return "The master waits for another daemon to exit. When that has, start HTCondor again if it should run."
        case Fate.SHUT_ITSELF_DOWN:
            return f"See DAEMON_SHUTDOWN, STARTD_NOCLAIM_SHUTDOWN and START_DAEMONS. {start} starts it."
        case Fate.RESTARTING:
            return "The master waits for another daemon to exit first. `condor_restart -fast` ends the wait, and jobs."
        case Fate.CANNOT_RUN:
            return f"Check the program that the setting {name} names. Then {start} spares the master's growing delay."
        case Fate.FAILS_AT_START:
            return f"Its own log says why; mend that. Then {start} spares the master's growing delay."
        case Fate.ENDED:
            return f"Its own log may say why it ended. {start} starts it at once."
        case Fate.UNTOLD:
            return f"If DAEMON_LIST was changed, `condor_reconfig` has the master read it. Otherwise try {start}."


def _missing_master(context: MachineContext, absence: Absence) -> Iterator[Finding]:
    service = absence.service
    is_set_up = service is not None and (service.enabled or service.state != "inactive")
    if not absence.has_log and not is_set_up:
        return  # HTCondor has never run here, and may be installed for its tools alone
    downtime = downtime_on_machine(MASTER, absence)
    if service:
        downtime = _as_systemd_saw_it(downtime, service)
    first_missed = context.stopwatch.since("absent", MASTER)
    since = downtime.since or first_missed
    if not _has_lasted(context, MASTER, downtime):
        return
    if service and service.is_restarting:
        yield _being_restarted(context, absence, service, downtime, since)
        return
    if downtime.fate is Fate.RESTARTING and not _is_overdue(
        context, since, context.thresholds[DAEMON_DOWN]["starting"]
    ):
        return
    harm = "HTCondor does nothing on this machine."
    if left := sorted(each.name for each in context.machine.daemons if each.pid and each.master is None):
        harm = f"Nothing restarts {', '.join(left)}, which will exit."
    summary = f"The master {_masters_state(downtime, f' {context.ago(since)} ago')}. {harm}"
    remedy = _masters_remedy(downtime, absence)
    yield _finding(context, MASTER, downtime, absence, since, summary, remedy, _severity(downtime))


def _masters_state(downtime: Downtime, when: str) -> str:
    match downtime.fate:
        case Fate.SWITCHED_OFF:
            return f"was shut down{when}"
        case Fate.SHUT_ITSELF_DOWN:
            return f"shut down{when}, because {downtime.how}"
        case Fate.RESTARTING:
            return f"exited{when} in order to restart, and has not come back"
        case Fate.ENDED:
            return downtime.how + when + if_known(', after "{}"', brief(downtime.last_words))
        case _:
            return "is not running, and logged no shutdown: it was killed, or was not started after a boot"


def _masters_remedy(downtime: Downtime, absence: Absence) -> str:
    logs, start = absence.log, "`condor_master`, or your site's service,"
    if absence.service:
        logs += f" and `journalctl -u {absence.service.unit}`"
        start = f"`systemctl start {absence.service.unit}`"
    if downtime.fate is Fate.ENDED:
        return f"{logs} may say why. {start} starts it."
    return f"{start} starts it."


def _as_systemd_saw_it(downtime: Downtime, service: Service) -> Downtime:
    """systemd also knows of a master that was killed, or that failed before it could log."""
    if not service.ended or service.ended < (downtime.since or 0) - 2:
        return downtime
    was_killed = service.wait_status & 0x7F != 0
    if downtime.fate is Fate.RESTARTING and not was_killed:
        return downtime
    if service.result != "success" and downtime.fate is not Fate.SHUT_ITSELF_DOWN:
        records = downtime.records if downtime.fate is Fate.ENDED else ()
        return Downtime(Fate.ENDED, service.ended, records, f"ended{how_it_ended(service.wait_status)}")
    if downtime.fate is Fate.UNTOLD:
        return Downtime(Fate.SWITCHED_OFF, service.ended)
    return downtime


def _being_restarted(
    context: MachineContext, absence: Absence, service: Service, downtime: Downtime, since: float
) -> Finding:
    remedy = f"Wait, or `systemctl restart {service.unit}` starts it at once."
    if downtime.fate in (Fate.ENDED, Fate.UNTOLD):
        severity, ended = Severity.CRITICAL, f"{downtime.how or 'ended'} {context.ago(since)} ago"
        remedy += f" {absence.log} and `journalctl -u {service.unit}` may say why it ended."
    else:
        severity, ended = Severity.INFO, "has exited in order to restart"
    summary = f"The master {ended}, and systemd is restarting it"
    wait = (service.ended or since) + service.restart_after - context.now
    if wait >= 1:
        summary += f", in about {duration(wait)}"
    return _finding(context, MASTER, downtime, absence, since, summary + ".", remedy, severity)


def _severity(downtime: Downtime) -> Severity:
    if downtime.fate in _INTENDED:
        return Severity.WARNING
    return DAEMON_DOWN.severity


def _finding(
    context: MachineContext,
    name: str,
    downtime: Downtime,
    absence: Absence,
    since: float,
    summary: str,
    remedy: str,
    severity: Severity,
) -> Finding:
    evidence = [*cite(downtime.records), Evidence("processes", f"no process runs {absence.program or name}")]
    if service := absence.service:
        state = f"{service.unit} is {service.state} ({service.phase}), with the result {service.result}"
        evidence.append(Evidence("systemd", state))
    return context.finding(DAEMON_DOWN, name, since, None, summary, remedy, severity=severity, evidence=tuple(evidence))
