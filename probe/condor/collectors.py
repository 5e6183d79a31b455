"""Which of several collectors is asked. Left alone, the tools pick one at random for each query."""

from typing import List, Optional
from weakref import WeakKeyDictionary

from .installations import MasterInstallation

_chosen: "WeakKeyDictionary[MasterInstallation, str]" = WeakKeyDictionary()


def split_hosts(collector_host: Optional[str]) -> List[str]:
    hosts = (collector_host or "").replace(",", " ").split()
    return sorted(set(hosts), key=hosts.index)


def collectors_to_try(installation: MasterInstallation) -> List[str]:
    """Returns the collector that answered last and then the others, or nothing unless there are several."""
    hosts = split_hosts(installation.settings.get("COLLECTOR_HOST"))
    if len(hosts) < 2:
        return []
    return sorted(hosts, key=lambda host: host != _chosen.get(installation))


def chosen_collector(installation: MasterInstallation) -> Optional[str]:
    return next(iter(collectors_to_try(installation)), None)


def stay_with(installation: MasterInstallation, host: str) -> None:
    _chosen[installation] = host
