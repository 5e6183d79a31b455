"""The parts of HTCondor's names. The probe imports nothing of ours, so model/names.py has the same for the rest."""

from typing import NamedTuple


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
        """Reads a name without the host, as a process's slot has it."""
        slot, _, startd = name.partition("@")
        return cls(slot, startd)


def host_of(name: str) -> str:
    """The host in a slot's or a daemon's name: `head` for both `second@head` and `head`."""
    return name.rpartition("@")[2]


def without_domain(user: str) -> str:
    """`alice` for `alice@example.org`."""
    return user.partition("@")[0]
