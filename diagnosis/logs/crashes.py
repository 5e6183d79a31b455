"""daemon-crash, restart-loop and the log side of hung-daemon."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...model.finding import Finding, Severity
from ...model.text import duration
from ...model.tuning import Limits
from ..facts.bounded import Recent
from .deaths import Death, Deaths, Lives
from .outlook import Outlook, brief, cite, densest, times

_DELAYS = [min(9 + 2**restarts, 3600) for restarts in range(13)]  # by the default MASTER_BACKOFF_* settings


class Crashes:
    def __init__(self, limits: Limits) -> None:
        self.deaths = Deaths()
        self._loop = limits["restart-loop"]
        self._seen_hung: Recent[tuple[str | None, int], bool] = Recent(500)

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for finding in outlook.state.findings:
            if finding.kind == "hung-daemon" and finding.pid:
                self._seen_hung.put((finding.host, finding.pid), True)
        for (host, name), lives in self.deaths.of.items():
            if not any(outlook.counts(host, death.time) for death in lives.deaths):
                continue
            deaths = [death for death in lives.deaths if not self.deaths.was_only_a_fork(host, name, death)]
            lives = replace(lives, deaths=sorted(deaths, key=lambda death: death.time))
            recent = [death for death in lives.deaths if outlook.counts(host, death.time)]
            if not recent:
                continue
            if hung := [death for death in recent if death.hung]:
                yield _hung(host, name, hung, outlook)
            if crashes := [death for death in recent if death.crashed and not death.hung]:
                cut = bool(lives.forgotten) and len(recent) == len(lives.deaths)
                all_cures = all(self._was_cure(host, death) for death in crashes)
                yield replace(_crash(host, name, crashes, cut), active=not all_cures)
            if name != "SHADOW" and (loop := self._restart_loop(host, name, lives, outlook)):
                yield loop

    def _was_cure(self, host: str | None, death: Death) -> bool:
        """SIGKILL is the remedy for a daemon that we have seen hang."""
        return "signal 9" in death.how and (host, death.pid) in self._seen_hung

    def _restart_loop(self, host: str | None, name: str, lives: Lives, outlook: Outlook) -> Finding | None:
        deaths = [death for death in lives.deaths if not self._was_cure(host, death)]
        if outlook.live:
            deaths = [death for death in deaths if deaths[-1].time - death.time <= self._loop["window"]]
        if not deaths:
            return None
        if densest([death.time for death in deaths], self._loop["window"]) < self._loop["count"]:
            return self._loop_before_the_log(host, name, deaths)
        whole = len(deaths) == len(lives.deaths) and not outlook.live
        count = len(deaths) + (lives.forgotten if whole else 0)
        since, last = (lives.first if whole else None) or deaths[0].time, deaths[-1]
        verb = "failed to start" if last.not_started else "had to restart"
        what = "The master died" if name == "MASTER" else f"The master {verb} {name}"
        then = "" if name == "MASTER" else f" Then `condor_on -daemon {name}` spares the master's growing delay."
        finding = _finding(
            "restart-loop",
            host,
            name,
            deaths,
            f"{what} {times(count, since, last.time)}. Last, it {_fate(deaths)}.",
            f"Restarting again will not help. {_remedy(name, deaths)}{then}",
        )
        return replace(finding, since=since, count=count)

    def _loop_before_the_log(self, host: str | None, name: str, deaths: Sequence[Death]) -> Finding | None:
        """An excerpt may hold one death of many. The master's delay counts them, but an admin's restarts too."""
        delay = deaths[-1].delay
        count = _DELAYS.index(delay) + 1 if delay in _DELAYS else 0
        if count <= self._loop["count"]:
            return None
        summary = (
            f"The master has restarted {name} at least {count} times in a row, as it now waits {duration(delay)} "
            f"for the next try. Last, it {_fate(deaths)}."
        )
        remedy = f"Restarting again will not help. {_remedy(name, deaths)}"
        return replace(_finding("restart-loop", host, name, deaths, summary, remedy), count=count)


def _finding(kind: str, host: str | None, name: str, deaths: Sequence[Death], summary: str, remedy: str) -> Finding:
    records = [record for death in deaths for record in death.records]
    return Finding(
        kind,
        Severity.CRITICAL,
        host,
        name,
        summary,
        remedy,
        since=deaths[0].time,
        last_seen=deaths[-1].time,
        evidence=cite(records),
        pid=deaths[-1].pid,
        count=len(deaths),
        zoned=records[0].zoned,
    )


def _crash(host: str | None, name: str, deaths: Sequence[Death], cut: bool) -> Finding:
    """`cut`: earlier deaths are no longer kept."""
    least = "at least " if cut else ""
    again = f" It died {least}{times(len(deaths), deaths[0].time, deaths[-1].time)}." if len(deaths) > 1 else ""
    finding = _finding("daemon-crash", host, name, deaths, f"{name} {_fate(deaths)}.{again}", _remedy(name, deaths))
    return replace(finding, spans=tuple((death.time, death.time) for death in deaths))


def _hung(host: str | None, name: str, deaths: Sequence[Death], outlook: Outlook) -> Finding:
    last = deaths[-1]
    parent = "the schedd" if name == "SHADOW" else "the master"
    who = f"A daemon ({name})" if name.startswith("pid ") else name
    silence = (
        "ignored a fast shutdown for SHUTDOWN_FAST_TIMEOUT (five minutes by default)"
        if last.ignored_stop
        else "sent no keep-alive for NOT_RESPONDING_TIMEOUT (an hour by default)"
    )
    it = f"it (pid {last.pid})" if last.pid and who == name else "it"
    again = f" That happened {times(len(deaths), deaths[0].time, last.time)}." if len(deaths) > 1 else ""
    finding = _finding(
        "hung-daemon",
        host,
        name,
        deaths,
        f"{who} hung: it {silence}, so {parent} killed {it}.{again}",
        "The last lines of its own log show what it was doing: look for a hook that never ended, or a dead mount. "
        "NOT_RESPONDING_WANT_CORE = true leaves a core file the next time.",
    )
    return replace(finding, active=not outlook.is_gone(host, last.pid, last.time))


def _fate(deaths: Sequence[Death]) -> str:
    """The last death, in the words of the most telling one that is like it."""
    last = deaths[-1]
    alike = [death for death in reversed(deaths) if not death.how or death.how == last.how or not last.how]
    told = next((death for death in alike if death.error or death.frames), last)
    if last.hung:
        return "hung and was killed"
    if last.log_failed:
        return "could not write its log (exit status 44)"
    if last.not_started:
        return f"could not be started: {brief(told.error)}"
    if told.error:
        return f'died of a fatal error: "{brief(told.error)}"'
    if told.frames:
        return f"{last.how or 'crashed'} in {', called from '.join(told.frames)}"
    if last.how == "exited with status 4":
        return "died of a fatal error (exit status 4)"
    return last.how or "crashed"


def _remedy(name: str, deaths: Sequence[Death]) -> str:
    last = deaths[-1]
    if last.not_started:
        return f"Check that the program named by the setting {name} exists and may be run."
    if last.log_failed:
        return "Make room in LOG, or correct its permissions."
    if any(death.error for death in deaths):
        return "Correct what the error names; `condor_config_val -v NAME` shows where a setting is made."
    if "signal 9" in last.how:
        return "Something sent it SIGKILL: look for the out-of-memory killer in `dmesg`, or ask who did."
    if last.how.startswith("exited") or last.hung:
        return f"The last lines of {name}'s own log before each exit give the reason."
    return (
        "A crash is a bug in HTCondor, unless someone sent the signal: keep the core file from LOG, "
        "upgrade, or report it with `condortop report`."
    )
