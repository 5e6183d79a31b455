"""What differs between the configurations of machines."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .pool import ConfigEntry


class Variant(NamedTuple):
    name: str  # the setting's
    written: str | None  # None: HTCondor's default
    hosts: tuple[str, ...]
    where: str  # the file and line, on the first of those hosts


class Difference(NamedTuple):
    name: str
    variants: tuple[Variant, ...]  # the usual one last

    @property
    def odd_hosts(self) -> int:
        return sum(len(each.hosts) for each in self.variants[:-1])


def differences(settings: Mapping[str, Sequence[ConfigEntry]]) -> list[Difference]:
    """Compares the settings that each host has changed from the defaults, those with the fewest odd hosts first."""
    by_name: dict[str, dict[str, ConfigEntry]] = {}
    for host, entries in settings.items():
        for entry in entries:
            by_name.setdefault(entry.name.upper(), {})[host] = entry
    found: list[Difference] = []
    for name, entries in by_name.items():
        hosts: dict[str | None, list[str]] = {}
        for host in settings:
            written = entries[host].written if host in entries else None
            hosts.setdefault(written, []).append(host)
        variants: list[Variant] = []
        for written, own in hosts.items():
            where = "" if written is None else entries[own[0]].where
            variants.append(Variant(name, written, tuple(own), where))
        if len(variants) > 1:
            variants.sort(key=lambda each: (len(each.hosts), each.written is None))
            found.append(Difference(name, tuple(variants)))
    return sorted(found, key=lambda each: (each.odd_hosts, _is_each_hosts_own(each), each.name))


def _is_each_hosts_own(difference: Difference) -> bool:
    """True if every host has a value of its own, as with an address."""
    return all(len(each.hosts) == 1 and each.written is not None for each in difference.variants)
