"""The parts of HTCondor's names for slots, daemons, users and hosts."""

import re
from typing import NamedTuple

_ADDRESS = re.compile(r"[\d.]+|.*:.*")


class SlotName(NamedTuple):
    """`slot1_1@glidein_7@node3`. A machine's main startd has no name of its own."""

    slot: str
    startd: str = ""
    host: str = ""

    @classmethod
    def in_pool(cls, name: str) -> "SlotName":
        """Reads a name that ends with the host, as in an ad's Name or a job's RemoteHost."""
        before_host, _, host = name.rpartition("@")
        slot, _, startd = before_host.partition("@")
        return cls(slot, startd, host)

    @classmethod
    def on_machine(cls, name: str) -> "SlotName":
        """Reads a name without the host, as in `Slot.name` and `Process.slot`."""
        slot, _, startd = name.partition("@")
        return cls(slot, startd)

    @property
    def without_host(self) -> str:
        if self.startd:
            return f"{self.slot}@{self.startd}"
        return self.slot


def host_of(name: str) -> str:
    """The host in a slot's or a daemon's name: `head` for both `second@head` and `head`."""
    return name.rpartition("@")[2]


def without_domain(user: str) -> str:
    """`alice` for `alice@example.org`."""
    return user.partition("@")[0]


def is_address(host: str) -> bool:
    return _ADDRESS.fullmatch(host) is not None


def short_host(host: str) -> str:
    """`node3` for `node3.example.org`. An IP address stays whole."""
    if is_address(host):
        return host
    return host.partition(".")[0]
