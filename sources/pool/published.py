"""The findings that nodes publish in their ads: each machine's newest, and blind spots for failing checks."""

from collections.abc import Iterable, Mapping

from ...model.finding import BlindSpot
from ...model.pool import DaemonAd, PoolMachine
from ...model.published import Publication
from ...model.text import counted

_EXPIRY = 3600  # the attribute stays in the ad for ever after its cron job has stopped
_MOST_NAMED = 5


def publications(
    machines: Mapping[str, PoolMachine], daemons: Iterable[DaemonAd]
) -> tuple[dict[str, Publication], list[BlindSpot]]:
    """Returns each machine's newest publication, and blind spots for checks that have stopped or cannot see.

    A startd's own ad changes at once, and its slots' ads only at their next update. An old startd sends only those.
    """
    offered = [(ad.host, ad.published) for ad in daemons if ad.published]
    offered += [
        (host, startd.published)
        for host, machine in machines.items()
        for startd in machine.startds.values()
        if startd.published
    ]
    newest: dict[str, Publication] = {}
    for host, publication in offered:
        if host not in machines:
            continue
        if host not in newest or publication.checked > newest[host].checked:
            newest[host] = publication
    expired = [host for host, each in newest.items() if _clock(machines[host]) - each.checked > _EXPIRY]
    for host in expired:
        del newest[host]
    blind = [host for host, each in newest.items() if each.blind]
    return newest, [
        *_spots(expired, "the STARTD_CRON check has not reported for over an hour", "Look for it in StartLog."),
        *_spots(blind, "the STARTD_CRON check cannot see its own node", "Run `condortop check` there as condor."),
    ]


def _clock(machine: PoolMachine) -> float:
    """The time of its last update, on its own clock."""
    return max((startd.heard + startd.skew for startd in machine.startds.values()), default=machine.newest)


def _spots(hosts: list[str], why: str, cure: str) -> list[BlindSpot]:
    if len(hosts) > _MOST_NAMED:
        return [BlindSpot(None, f"the findings of {counted(len(hosts), 'node')}, such as {min(hosts)}", why, cure)]
    return [BlindSpot(host, "the node's own findings", why, cure) for host in sorted(hosts)]
