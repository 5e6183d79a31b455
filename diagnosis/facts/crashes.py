"""The deaths of daemons in a period, as the rules' own reader finds them in MasterLogs."""

from collections.abc import Iterable, Iterator

from ...model.log import LogKind, LogRecord
from ...model.since import Happening, Topic
from ...model.text import counted
from ..logs.deaths import Death, Deaths
from ..messages import daemons
from ..messages.catalogue import recognise

NEEDLES = tuple(each.literal for each in daemons.DEATHS if each.log in (LogKind.MASTER, None))


def crashes_in(master_log: Iterable[LogRecord], since: float) -> Iterator[Happening]:
    deaths = Deaths()
    for record in master_log:
        if recognised := recognise(record):
            deaths.take(record, recognised[0].says, recognised[1])
    for (host, name), daemon in deaths.of.items():
        for death in daemon.deaths:
            if death.time < since or deaths.was_only_a_fork(host, name, death):
                continue
            text = f"{name} {_how(death)}"
            if death is daemon.deaths[0] and daemon.forgotten:
                text += f"; the log has {counted(daemon.forgotten, 'earlier death')} of it"
            yield Happening(death.time, Topic.CRASH, host or "", name, text)


def _how(death: Death) -> str:
    how = death.how or ("hung" if death.hung else "died")
    if death.error:
        return f"{how}: {death.error}"
    return how
