"""daemon-down: the master, or a daemon of DAEMON_LIST, has not run for longer than a restart takes."""

import re
from collections.abc import Iterator

from ...model.absence import Absence, Service
from ...model.finding import Evidence, Finding, Severity
from ...model.machine import Daemon
from ...model.text import duration
from .fate import Account, Fate, account_of_daemon, account_of_master
from .look import Look, how_it_ended

KIND = "daemon-down"
_INTENDED = (Fate.SWITCHED_OFF, Fate.SHUT_ITSELF_DOWN)
_PREFIX = re.compile(r"^[\d/:. -]+(?:\([^)]*\) )*")
_HARM = {
    "STARTD": "This machine runs no jobs.",
    "SCHEDD": "No job can be submitted or started from here.",
    "NEGOTIATOR": "No idle job is matched to a slot.",
    "COLLECTOR": "No job is matched, and condor_status does not work.",
    "SHARED_PORT": "No daemon behind it can be reached.",
}


def daemons_down(look: Look) -> Iterator[Finding]:
    for daemon in look.machine.daemons:
        if daemon.absence is None:
            continue
        finding = None
        if daemon.name == "MASTER":
            finding = _master_down(look, daemon.absence)
        elif daemon.master is not None:  # without a master, that is all there is to say
            finding = _daemon_down(look, daemon, daemon.absence)
        if finding:
            yield finding


def _is_overdue(look: Look, since: float | None, allowed: float) -> bool:
    if since is not None and look.now - since < allowed:
        look.stopwatch.suspicious = True
        return False
    return True


def _has_lasted(look: Look, name: str, account: Account) -> bool:
    """The log may lag behind the process table, so its silence is believed only after a while."""
    seconds = look.limits[KIND]["seconds"]
    if account.fate is Fate.UNTOLD:
        return look.stopwatch.lasted(seconds, "absent", name) is not None
    return _is_overdue(look, account.since, seconds)


def _daemon_down(look: Look, daemon: Daemon, absence: Absence) -> Finding | None:
    limits, name, account = look.limits[KIND], daemon.name, account_of_daemon(absence)
    fate, seen = account.fate, look.stopwatch.since("absent", name)
    if absence.stands_by and fate is not Fate.CANNOT_START:
        return None
    if fate is not Fate.CANNOT_START and not _has_lasted(look, name, account):
        return None
    since = seen if fate is Fate.UNTOLD or account.since is None else account.since
    if fate in (Fate.RESTARTING, Fate.UNTOLD):
        allowed = limits["restart"] if fate is Fate.RESTARTING else limits["starting"]
        if not _is_overdue(look, account.since, allowed):
            return None
    is_due_soon = fate is Fate.ENDED and account.due is not None and account.due - since <= limits["restart"]
    if is_due_soon and not _is_overdue(look, account.due, limits["seconds"]):
        return None
    state, remedy = _words(look, name, absence, account, since)
    if account.due and account.due > look.now:
        state += f"; the master tries again in {duration(account.due - look.now)}"
    is_only_one = [each.kind for each in look.machine.daemons].count(daemon.kind) == 1
    harm = _HARM.get(daemon.kind, "") if is_only_one else ""
    return _finding(look, name, account, absence, since, f"{name} {state}. {harm}".strip(), remedy)


def _words(look: Look, name: str, absence: Absence, account: Account, since: float) -> tuple[str, str]:
    start = f"`condor_on -daemon {name}`"
    if account.fate is Fate.SWITCHED_OFF:
        remedy = f"{start} starts it. If it is to stay off, take it out of DAEMON_LIST."
        return f"was switched off {look.ago(since)} ago", remedy
    if account.fate is Fate.SHUT_ITSELF_DOWN:
        remedy = f"See DAEMON_SHUTDOWN, STARTD_NOCLAIM_SHUTDOWN and START_DAEMONS. {start} starts it."
        return f"has been off for {look.ago(since)}, and is not restarted: {account.how}", remedy
    if account.fate is Fate.CANNOT_START:
        where = f"Check {absence.program}, which the setting {name} names"
        if "as soon as" in account.how:
            where = "Its own log says why; mend that"
        return f"cannot start: {account.how}", f"{where}. Then {start} spares the master's growing delay."
    if account.fate is Fate.RESTARTING:
        remedy = "The master waits for another daemon to exit first. `condor_restart -fast` ends the wait, and jobs."
        return f"has been down for {look.ago(since)}, in a restart that does not finish", remedy
    if account.fate is Fate.ENDED:
        remedy = f"Its own log may say why it ended. {start} starts it at once."
        return f"{account.how} {look.ago(since)} ago, and has not been started again", remedy
    remedy = f"If DAEMON_LIST was changed, `condor_reconfig` has the master read it. Otherwise try {start}."
    return f"is in DAEMON_LIST and is not running, and {absence.log} does not say why", remedy


def _master_down(look: Look, absence: Absence) -> Finding | None:
    service, account = absence.service, account_of_master(absence)
    if not absence.has_log and not (service and (service.enabled or service.state != "inactive")):
        return None  # HTCondor has never run here, and may be installed for its tools alone
    seen = look.stopwatch.since("absent", "MASTER")
    if service and service.ended and service.ended >= (account.since or 0) - 2:
        account = _as_systemd_saw_it(account, service)
    since = account.since or seen
    if not _has_lasted(look, "MASTER", account):
        return None
    start = f"`systemctl start {service.unit}`" if service else "`condor_master`, or your site's service,"
    if service and service.is_restarting:
        return _being_restarted(look, absence, service, account, since)
    if account.fate is Fate.RESTARTING and not _is_overdue(look, since, look.limits[KIND]["starting"]):
        return None
    state = {
        Fate.SWITCHED_OFF: f"was shut down {look.ago(since)} ago",
        Fate.SHUT_ITSELF_DOWN: f"shut down {look.ago(since)} ago, because {account.how}",
        Fate.RESTARTING: f"exited {look.ago(since)} ago in order to restart, and has not come back",
        Fate.ENDED: f"{account.how} {look.ago(since)} ago",
    }.get(account.fate, "is not running, and logged no shutdown: it was killed, or was not started after a boot")
    left = sorted(each.name for each in look.machine.daemons if each.pid and each.master is None)
    harm = f"Nothing restarts {', '.join(left)}, which will exit" if left else "HTCondor does nothing on this machine"
    remedy = f"{start} starts it."
    if account.fate is Fate.ENDED:
        remedy = f"{absence.log}{f' and `journalctl -u {service.unit}`' if service else ''} may say why. {remedy}"
    return _finding(look, "MASTER", account, absence, since, f"The master {state}. {harm}.", remedy)


def _as_systemd_saw_it(account: Account, service: Service) -> Account:
    """It also knows of a master that was killed, or that failed before it could log."""
    if account.fate is Fate.RESTARTING and service.wait_status & 0x7F == 0:
        return account
    if service.result != "success" and account.fate is not Fate.SHUT_ITSELF_DOWN:
        lines = account.lines if account.fate is Fate.ENDED else []
        return Account(Fate.ENDED, service.ended, f"ended{how_it_ended(service.wait_status)}", lines=lines)
    return Account(Fate.SWITCHED_OFF, service.ended) if account.fate is Fate.UNTOLD else account


def _being_restarted(look: Look, absence: Absence, service: Service, account: Account, since: float) -> Finding:
    wait = (service.ended or since) + service.restart_after - look.now
    when = f", in about {duration(wait)}" if wait >= 1 else ""
    has_failed = account.fate in (Fate.ENDED, Fate.UNTOLD)
    ended = f"{account.how or 'ended'} {look.ago(since)} ago" if has_failed else "has exited in order to restart"
    summary = f"The master {ended}, and systemd is restarting it{when}."
    remedy = f"Wait, or `systemctl restart {service.unit}` starts it at once."
    if has_failed:
        remedy += f" {absence.log} and `journalctl -u {service.unit}` may say why it ended."
    return _finding(look, "MASTER", account, absence, since, summary, remedy, None if has_failed else Severity.INFO)


def _finding(
    look: Look,
    name: str,
    account: Account,
    absence: Absence,
    since: float,
    summary: str,
    remedy: str,
    severity: Severity | None = None,
) -> Finding:
    evidence = [Evidence(absence.log, _PREFIX.sub("", text), time=time) for time, text in account.lines]
    evidence.append(Evidence("processes", f"no process runs {absence.program or name}"))
    if service := absence.service:
        state = f"{service.unit} is {service.state} ({service.phase}), with the result {service.result}"
        evidence.append(Evidence("systemd", state))
    severity = severity or (Severity.WARNING if account.fate in _INTENDED else Severity.CRITICAL)
    return look.finding(KIND, severity, name, since, None, summary=summary, remedy=remedy, evidence=tuple(evidence))
