"""A job's requests and its priority, as a user types them: `memory=8G cpus=4`."""

import math
import re
from collections.abc import Iterable

from ..model.problem import Problem

HINT = (
    "Write it like memory=8G cpus=4 disk=20G gpus=1. A size alone is the memory. "
    "priority=10 puts a job before its owner's others, which have 0."
)
PRIORITY = "JobPrio"
LARGEST = 2**40
_LARGEST_PRIORITY = 2**31 - 1
# Each name's attribute, and for a size the bytes in the attribute's unit.
_REQUESTS = {
    "memory": ("RequestMemory", 2**20),
    "disk": ("RequestDisk", 2**10),
    "cpus": ("RequestCpus", None),
    "gpus": ("RequestGPUs", None),
    "priority": (PRIORITY, None),
}
_UNITS = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_ONE = re.compile(r"[\s,]*(?:(?:request_?)?([a-z]+)\s*[= ]\s*)?(-?\d{1,15}(?:\.\d+)?)(?:\s*([kmgt])i?b?\b)?[\s,]*")


def parse_requests(text: str) -> tuple[tuple[str, int], ...]:
    """Returns each attribute with its value.

    A size without a unit counts as in a submit file: memory in MB, disk in kB.
    """
    requests: dict[str, int] = {}
    rest = text.lower()
    while rest or not requests:
        found = _ONE.match(rest)
        if found is None or (found[1] or "memory") not in _REQUESTS:
            raise Problem(f"{text.strip() or 'Nothing'} is no request", HINT)
        name, amount, suffix = found[1] or "memory", float(found[2]), found[3]
        attribute, unit = _REQUESTS[name]
        if unit is None and (suffix or not amount.is_integer()):
            raise Problem(f"{name} takes a whole number", HINT)
        if unit and suffix:
            amount = amount * _UNITS[suffix] / unit
        value = math.ceil(amount)
        if attribute == PRIORITY:
            if abs(value) > _LARGEST_PRIORITY:
                raise Problem(f"A priority is at most {_LARGEST_PRIORITY:,} above or below 0", HINT)
        elif amount < 0 or value > LARGEST or (value == 0 and name != "gpus"):
            raise Problem(f"No job can run with {found[0].strip()}", HINT)
        requests[attribute] = value
        rest = rest[found.end() :]
    return tuple(requests.items())


def describe_requests(requests: Iterable[tuple[str, int]]) -> str:
    units = {"RequestMemory": " MB", "RequestDisk": " kB"}
    return ", ".join(f"{attribute} = {value:,}{units.get(attribute, '')}" for attribute, value in requests)
