"""The one order of names and job ids. The keys are strings, which compare several times faster than tuples."""

import re
from functools import lru_cache

from .names import SlotName

_DIGITS = re.compile(r"[0-9]+")
_WIDTH = 12


@lru_cache(maxsize=2**16)
def name_order(name: str) -> str:
    """A sort key that puts node2 before node10, in any letter case."""
    return _DIGITS.sub(lambda digits: digits.group().zfill(_WIDTH), name.lower())


@lru_cache(maxsize=2**13)
def slot_order(name: str) -> str:
    """A sort key by startd, then by number whatever the prefix: slot1, slot1_2, data1_3, slot1_10, gpu2, slot10."""
    slot, startd, _ = SlotName.on_machine(name)
    numbers = "_".join(number.zfill(_WIDTH) for number in _DIGITS.findall(slot))
    return f"{name_order(startd)}\0{numbers}\0{slot}"


def job_order(job: str) -> str:
    """A sort key that puts 9.2 before 9.10, and that before 10.0."""
    cluster, _, proc = job.partition(".")
    return cluster.zfill(_WIDTH) + proc.zfill(_WIDTH)
