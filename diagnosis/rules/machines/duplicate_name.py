"""duplicate-name: two machines advertise under one name."""

from collections.abc import Iterator

from ....model.finding import Evidence, Finding
from ...context.pool import AdsContext
from ...kinds import DUPLICATE_NAME
from ...rule import rule


@rule(DUPLICATE_NAME, on=AdsContext)
def shared_names(context: AdsContext) -> Iterator[Finding]:
    host = context.name
    if startds := context.history.shared_names.get(host):
        older, newer = sorted(startds, key=lambda startd: startd.started)
        yield DUPLICATE_NAME.finding(
            host,
            host,
            f"Two startds advertise under the name {host}, from {older.address} and {newer.address}. Their ads replace "
            "each other, so the pool has only one machine's slots at a time, and claims go astray.",
            f"Give one a name of its own, most likely {newer.address}, which started last: see its host name and "
            "NETWORK_HOSTNAME. Then restart HTCondor there.",
            newer.started,
            context.pool.time,
            evidence=tuple(Evidence("collector", f"an ad from {each.address}", time=each.heard) for each in startds),
        )
