"""A collector starts empty, and until its machines' next updates its silence about them proves nothing."""

from collections.abc import Collection

from ...model.finding import BlindSpot
from ...model.pool import Pool
from ...model.text import counted, duration

_USUAL_INTERVAL = 300.0
_UPDATES = 2.2  # the first after a restart comes with the old collector's session, and is lost


def refilling(pool: Pool, listed: Collection[str]) -> list[BlindSpot]:
    """A blind spot if the collector has just started, and lists no machine or lacks some on which jobs run."""
    if not pool.loaded or pool.outage or pool.constraint or pool.collector_started is None:
        return []
    uptime, needed = max(0, pool.time - pool.collector_started), _UPDATES * max(pool.interval, _USUAL_INTERVAL)
    if uptime > needed:
        return []
    unlisted = {host for queue in pool.queues.values() for host in queue.placed if host not in listed}
    if not listed:
        lacks = "lists none yet"
    elif unlisted:
        lacks = f"does not yet list {counted(len(unlisted), 'machine')} with running jobs"
    else:
        return []
    why = f"the collector started {duration(uptime)} ago, and {lacks}"
    cure = "Each comes back within two of its update intervals."
    return [BlindSpot(pool.asker or None, "the pool's machines", why, cure)]
