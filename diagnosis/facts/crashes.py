"""The deaths of daemons in a period, as the rules' own reader finds them in MasterLogs."""

from collections.abc import Iterable, Iterator

from ...model.log import LogKind, LogRecord
from ...model.since import Happening, Topic
from ...model.text import counted
from ..kind import Thresholds
from ..messages.catalogue import MESSAGES, recognise
from .daemon_life.deaths import Death
from .daemon_life.reader import DaemonLives
from .log_reader import ReaderSetup
from .runs.reader import RunReader

NEEDLES = tuple(
    each.literal for each in MESSAGES if each.says in DaemonLives.hears and each.log in (LogKind.MASTER, None)
)


def crashes_in(master_log: Iterable[LogRecord], since: float) -> Iterator[Happening]:
    lives = DaemonLives(ReaderSetup(Thresholds({}), live=False, runs=RunReader(lambda run: None)))
    for record in master_log:
        if recognised := recognise(record):
            message, fields = recognised
            if message.says in DaemonLives.hears:
                lives.take(record, message.says, fields)
    for (host, name), known in lives.deaths.of.items():
        for death in lives.deaths.true_ones(host, name):
            if death.time < since:
                continue
            text = f"{name} {_how(death)}"
            if death is known.deaths[0] and known.forgotten:
                text += f"; the log has {counted(known.forgotten, 'earlier death')} of it"
            yield Happening(death.time, Topic.CRASH, host or "", str(name), text)


def _how(death: Death) -> str:
    how = death.how or ("hung" if death.hung else "died")
    if death.error:
        return f"{how}: {death.error}"
    return how
