"""daemon-crash and restart-loop: a daemon has died, once or again and again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....model.finding import Finding
from ....model.text import duration
from ...context.logs import LogContext
from ...evidence import cite
from ...explain.exits import FATAL_ERROR, LOG_FAILURE
from ...facts.burst import densest
from ...facts.daemon_life.deaths import Death
from ...facts.daemon_life.reader import DaemonHistory, DaemonLives
from ...kind import Kind
from ...kinds import DAEMON_CRASH, RESTART_LOOP
from ...phrases import brief, times
from ...rule import log_rule

_DELAYS = [min(9 + 2**restarts, 3600) for restarts in range(13)]  # by the default MASTER_BACKOFF_* settings


@log_rule(DAEMON_CRASH, reads=DaemonLives)
def crashes(_context: LogContext, daemon: DaemonHistory) -> Iterator[Finding]:
    deaths = [death for death in daemon.recent if death.crashed and not death.hung]
    if not deaths:
        return
    summary = f"{daemon.name} {_last_death(deaths)}."
    if len(deaths) > 1:
        how_often = times(len(deaths), deaths[0].time, deaths[-1].time)
        if daemon.forgotten and len(daemon.recent) == len(daemon.deaths):
            how_often = f"at least {how_often}"
        summary += f" It died {how_often}."
    yield replace(
        finding_of_deaths(DAEMON_CRASH, daemon, deaths, summary, _remedy(daemon.name, deaths)),
        spans=tuple((death.time, death.time) for death in deaths),
        active=any(death not in daemon.cures for death in deaths),
    )


@log_rule(RESTART_LOOP, reads=DaemonLives)
def restart_loops(context: LogContext, daemon: DaemonHistory) -> Iterator[Finding]:
    thresholds = context.thresholds[RESTART_LOOP]
    deaths = [death for death in daemon.deaths if death not in daemon.cures]
    if context.live:
        deaths = [death for death in deaths if deaths[-1].time - death.time <= thresholds["window"]]
    if daemon.name == "SHADOW" or not daemon.recent or not deaths:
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
    if last.log_failed:
        return "Make room in LOG, or correct its permissions."
    if any(death.error for death in deaths):
        return "Correct what the error names; `condor_config_val -v NAME` shows where a setting is made."
    if last.was_killed:
        return "Something sent it SIGKILL: look for the out-of-memory killer in `dmesg`, or ask who did."
    if last.status is not None or last.hung:
        return f"The last lines of {name}'s own log before each exit give the reason."
    return (
        "A crash is most likely a bug in HTCondor: keep the core file from LOG, upgrade, or report it with "
        "`condortop report`. Someone may also have sent the signal."
    )
