"""The one reader of what the logs say about daemons' starts, stops and deaths."""

from collections.abc import Iterator
from typing import NamedTuple

from ....model.log import LogKind, LogRecord
from ...context.logs import LogContext
from ...kinds import HUNG_DAEMON
from ...messages.message import Fields, Says
from ..bounded import Recent
from ..log_reader import LogReader, ReaderSetup
from ..writers import SOME_DAEMON
from .deaths import Death, DeathList, Deaths, pid_in
from .downtime import MASTER, Fate, HostDaemons
from .exits import daemon_named, read_exit


class DaemonHistory(NamedTuple):
    """What the logs say of one daemon of one host."""

    host: str | None
    name: str  # `pid 812` if only that is known
    is_named: bool
    deaths: list[Death]  # oldest first
    recent: list[Death]  # those of them that still count
    cures: list[Death]  # those by SIGKILL after we had seen the daemon hang, for which that is the remedy
    forgotten: int  # so many earlier deaths are no longer kept
    first: float | None  # the time of the very first
    daemons: HostDaemons


class DaemonLives(LogReader[DaemonHistory]):
    hears = (*HostDaemons.hears, *Deaths.hears)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._hosts: Recent[str | None, HostDaemons] = Recent(2000)
        self.deaths = Deaths()
        self._seen_hung: Recent[tuple[str | None, int | None], bool] = Recent(500)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.CHILD_HUNG and record.kind is LogKind.STARTD:
            return  # a startd's children are starters
        if says is Says.STARTING_UP and fields["daemon"] in ("SHADOW", "STARTER"):
            self.deaths.take(record, says, fields)
            return
        daemons = self._hosts.touch(record.host, HostDaemons)
        last_words = None
        if says is Says.DAEMON_ENDED:
            name, pid = fields.get("daemon") or daemon_named(fields["program"]), pid_in(fields)
            was_told = daemons.life_of(name).is_told_to_stop(pid, record.time)
            self.deaths.take_exit(record, name, pid, read_exit(fields["how"]), was_told)
        elif says is Says.DAEMON_EXITING:
            last_words = _last_words(self.setup.line_before, record)
            self.deaths.take_own_exit(record, fields["daemon"], int(fields["status"]), last_words)
        elif says is Says.STOP_IGNORED:
            self.deaths.take_ignored_stop(record, fields["daemon"], daemons.life_of(fields["daemon"]).signalled)
        else:
            self.deaths.take(record, says, fields)
        if says in HostDaemons.hears:
            daemons.take(record, says, fields, last_words)

    def incidents(self, context: LogContext) -> Iterator[DaemonHistory]:
        for finding in context.state.findings:
            if finding.kind == HUNG_DAEMON.name and finding.pid:
                self._seen_hung.put((finding.host, finding.pid), True)
        # Deaths of unknown daemons come first, as they may turn out to belong to the others.
        known_dead = sorted(self.deaths.of, key=lambda key: key[1] != SOME_DAEMON)
        for host, name in dict.fromkeys([*known_dead, *self._down(context)]):
            known = self.deaths.of.get((host, name), DeathList())
            if context.live and not any(context.counts(host, death.time) for death in known.deaths):
                continue
            deaths = self.deaths.true_ones(host, name)
            yield DaemonHistory(
                host,
                name if isinstance(name, str) else f"pid {name}",
                isinstance(name, str),
                deaths,
                [death for death in deaths if context.counts(host, death.time)],
                [death for death in deaths if death.was_killed and (host, death.pid) in self._seen_hung],
                known.forgotten,
                known.first,
                self._hosts.get(host) or HostDaemons(),
            )

    def _down(self, context: LogContext) -> Iterator[tuple[str | None, str]]:
        """Yields the daemons whose last word in the files is that they ended. Live, the processes tell that."""
        if context.live:
            return
        for host, daemons in self._hosts.items():
            for name in (MASTER, *daemons.lives):
                if daemons.downtime_of(name).fate is not Fate.UNTOLD:
                    yield host, name


def _last_words(before: LogRecord | None, exiting: LogRecord) -> LogRecord | None:
    """The line before a daemon's exit, if the daemon wrote it just then."""
    if before is None or before.text.startswith("**"):
        return None
    is_same_writer = (before.host, before.source, before.pid) == (exiting.host, exiting.source, exiting.pid)
    if is_same_writer and 0 <= exiting.time - before.time <= 2:
        return before
    return None
