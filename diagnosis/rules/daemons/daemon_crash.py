"""daemon-crash and restart-loop: a daemon has died, once or again and again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....model.finding import Finding
from ....model.text import duration
from ...causes.table import cause_of
from ...context.logs import LogContext
from ...evidence import cite
from ...explain.exits import FATAL_ERROR, LOG_FAILURE
from ...facts.burst import densest
from ...facts.daemon_life.deaths import Death
from ...facts.daemon_life.reader import DaemonHistory, DaemonLives
from ...facts.writers import SOME_DAEMON
from ...kind import Kind
from ...kinds import DAEMON_CRASH, RESTART_LOOP
from ...phrases import brief, times
from ...rule import log_rule

_DELAYS = [min(9 + 2**restarts, 3600) for restarts in range(13)]  # by the default MASTER_BACKOFF_* settings
_OF_ONE_JOB = ("SHADOW", "STARTER", "GRIDMANAGER", "DAGMAN")  # one of these takes only its own jobs with it
_SETTING = re.compile(
    r"(?<![\w/.-])(?:[A-Z][A-Z\d]+(?:_[A-Z\d]+)+|START|RANK|PREEMPT|SUSPEND|KILL|SPOOL|EXECUTE|LOG)\b"
)
_ABOUT_SETTINGS = re.compile(r"(?i)config|defined|expres|pars(?:e|ing)|syntax|invalid|must be|specified|evaluate")


@log_rule(DAEMON_CRASH, reads=DaemonLives)
def crashes(context: LogContext, daemon: DaemonHistory) -> Iterator[Finding]:
    deaths = [death for death in daemon.recent if death.crashed and not death.hung]
    if not deaths:
        return
    summary = f"{daemon.name} {_last_death(deaths)}."
    severity = DAEMON_CRASH.severity
    if daemon.name in _OF_ONE_JOB and len(deaths) < context.thresholds[RESTART_LOOP]["count"]:
        severity = context.job_severity
    if len(deaths) > 1:
        how_often = times(len(deaths), deaths[0].time, deaths[-1].time)
        if daemon.forgotten and len(daemon.recent) == len(daemon.deaths):
            how_often = f"at least {how_often}"
        summary += f" It died {how_often}."
    yield replace(
        finding_of_deaths(DAEMON_CRASH, daemon, deaths, summary, _remedy(daemon.name, deaths)),
        severity=severity,
        spans=tuple((death.time, death.time) for death in deaths),
        active=any(death not in daemon.cures for death in deaths),
    )


@log_rule(RESTART_LOOP, reads=DaemonLives)
def restart_loops(context: LogContext, daemon: DaemonHistory) -> Iterator[Finding]:
    thresholds = context.thresholds[RESTART_LOOP]
    deaths = [death for death in daemon.deaths if death not in daemon.cures]
    if context.live:
        deaths = [death for death in deaths if deaths[-1].time - death.time <= thresholds["window"]]
    if daemon.name in (*_OF_ONE_JOB, SOME_DAEMON) or not daemon.recent or not deaths:
        return
    if densest([death.time for death in deaths], thresholds["window"]) >= thresholds["count"]:
        yield _loop(daemon, deaths, is_whole_story=len(deaths) == len(daemon.deaths) and not context.live)
    # An excerpt may hold one death of many. The master's delay counts them, but an admin's restarts too.
    elif _restarts_before(deaths[-1]) > thresholds["count"]:
        yield _loop_before_the_log(daemon, deaths)


def _loop(daemon: DaemonHistory, deaths: Sequence[Death], is_whole_story: bool) -> Finding:
    name, last = daemon.name, deaths[-1]
    count, since = len(deaths), deaths[0].time
    if is_whole_story:
        count, since = count + daemon.forgotten, daemon.first or since
    remedy = f"Restarting again will not help. {_remedy(name, deaths)}"
    if name == "MASTER":
        what = "The master died"
    else:
        what = f"The master failed to start {name}" if last.not_started else f"The master had to restart {name}"
        remedy += f" Then `condor_on -daemon {name}` spares the master's growing delay."
    summary = f"{what} {times(count, since, last.time)}. Last, it {_last_death(deaths)}."
    return replace(finding_of_deaths(RESTART_LOOP, daemon, deaths, summary, remedy), since=since, count=count)


def _restarts_before(death: Death) -> int:
    if death.delay in _DELAYS:
        return _DELAYS.index(death.delay) + 1
    return 0


def _loop_before_the_log(daemon: DaemonHistory, deaths: Sequence[Death]) -> Finding:
    count = _restarts_before(deaths[-1])
    summary = (
        f"The master has restarted {daemon.name} at least {count} times in a row, as it now waits "
        f"{duration(deaths[-1].delay)} for the next try. Last, it {_last_death(deaths)}."
    )
    remedy = f"Restarting again will not help. {_remedy(daemon.name, deaths)}"
    return replace(finding_of_deaths(RESTART_LOOP, daemon, deaths, summary, remedy), count=count)


def finding_of_deaths(kind: Kind, daemon: DaemonHistory, deaths: Sequence[Death], summary: str, remedy: str) -> Finding:
    records = [record for death in deaths for record in death.records]
    return kind.finding(
        daemon.host,
        daemon.name,
        summary,
        remedy,
        deaths[0].time,
        deaths[-1].time,
        evidence=cite(records),
        pid=deaths[-1].pid,
        count=len(deaths),
        zoned=records[0].zoned,
    )


def _last_death(deaths: Sequence[Death]) -> str:
    """Tells of the last death, with the error or the stack of the latest like it that has one."""
    last = deaths[-1]
    alike = [death for death in reversed(deaths) if not last.how or death.how in ("", last.how)]
    told = next((death for death in alike if death.error or death.frames), last)
    how = last.how or "crashed"
    if last.hung:
        return "hung and was killed"
    if last.log_failed and told.error:
        return f"could not write its log: {brief(told.error)}"
    if last.log_failed:
        return f"could not write its log (exit status {LOG_FAILURE})"
    if last.not_started:
        return f"could not be started: {brief(told.error)}"
    if told.error:
        return f'died of a fatal error: "{brief(told.error)}"'
    if told.frames:
        return f"{how} in {', called from '.join(told.frames)}"
    if last.status == FATAL_ERROR:
        return f"died of a fatal error (exit status {FATAL_ERROR})"
    return how


def _remedy(name: str, deaths: Sequence[Death]) -> str:
    last = deaths[-1]
    if last.not_started:
        return f"Check that the program named by the setting {name} exists and may be run."
    if errors := [death.error for death in deaths if death.error]:
        return _remedy_of_error(errors[-1])
    if last.log_failed:
        return "See whether LOG is full (`df`, `df -i`), and whether the condor account may write there."
    if last.was_killed:
        return "Something sent it SIGKILL: look for the out-of-memory killer in `dmesg`, or ask who did."
    if last.status is not None or last.hung:
        return f"The last lines of {name}'s own log before each exit give the reason."
    return (
        "A crash is most likely a bug in HTCondor: keep the core file from LOG, upgrade, or report it with "
        "`condortop report`. Someone may also have sent the signal."
    )


def _remedy_of_error(error: str) -> str:
    if cause := cause_of(error):
        return cause.remedy
    if _ABOUT_SETTINGS.search(error) and (setting := _SETTING.search(error)):
        return f"Correct the setting; `condor_config_val -v {setting[0]}` shows where it is made."
    return (
        "The lines before it in that log tell what it was doing. If the error names nothing that you can correct, "
        "upgrade, or report it with `condortop report`."
    )
