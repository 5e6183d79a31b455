"""slow-dns: name look-ups block a daemon, which does nothing else meanwhile."""

from ....model.log import LogRecord
from ....model.text import duration, listed
from ...burst_rule import BurstRule, how_often
from ...facts.burst import Burst
from ...facts.writers import writer_of
from ...kinds import SLOW_DNS
from ...messages.message import Fields, Says

_MOST_NAMES = 3


def _describe(burst: Burst) -> tuple[str, str]:
    names = burst.values("name")
    looked_up = listed(names)
    if len(names) > _MOST_NAMES:
        looked_up = f"{', '.join(names[:_MOST_NAMES])} and others"
    return (
        f"Looking up {looked_up} blocked {listed(sorted(burst.values('daemon')))} {how_often(burst)}, "
        f"for up to {duration(burst.largest('seconds'))} and {duration(burst.total('seconds'))} in all.",
        f"`time getent hosts {names[0]}` there shows it. Remove a dead name server from /etc/resolv.conf, "
        "run a local cache, or put the pool's names in /etc/hosts.",
    )


def _keep(record: LogRecord, fields: Fields) -> Fields:
    return {"name": fields["name"], "daemon": writer_of(record)}


BurstRule(
    SLOW_DNS,
    _describe,
    hears=[Says.SLOW_DNS],
    each_daemon=False,  # a host's daemons share its resolver
    subject=lambda burst: burst.host or "DNS",
    keep=_keep,
    amounts=["seconds"],
).declare()
