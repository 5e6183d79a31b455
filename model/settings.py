"""What differs between the configurations of machines."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .pool import ConfigEntry


class Variant(NamedTuple):
    name: str  # the setting's
    written: str | None  # None: HTCondor's default
    hosts: tuple[str, ...]
    where: str  # on the first of them


class Difference(NamedTuple):
    name: str
    variants: tuple[Variant, ...]  # the usual one last

    @property
    def odd_hosts(self) -> int:
        return sum(len(each.hosts) for each in self.variants[:-1])


def differences(settings: Mapping[str, Sequence[ConfigEntry]]) -> list[Difference]:
    """Of the settings that each host has changed from the defaults. Those with the fewest odd hosts come first."""
    by_name: dict[str, dict[str, ConfigEntry]] = {}
    for host, entries in settings.items():
        for entry in entries:
            by_name.setdefault(entry.name.upper(), {})[host] = entry
    found: list[Difference] = []
    for name, entries in by_name.items():
        hosts: dict[str | None, list[str]] = {}
        for host in settings:
            hosts.setdefault(entries[host].written if host in entries else None, []).append(host)
        variants = [
            Variant(name, written, tuple(own), "" if written is None else entries[own[0]].where)
            for written, own in hosts.items()
        ]
        if len(variants) > 1:
            variants.sort(key=lambda each: (len(each.hosts), each.written is None))
            found.append(Difference(name, tuple(variants)))
    return sorted(found, key=lambda each: (each.odd_hosts, _is_each_hosts_own(each), each.name))


def _is_each_hosts_own(difference: Difference) -> bool:
    """As an address is."""
    return all(len(each.hosts) == 1 and each.written is not None for each in difference.variants)
