"""A machine's slots as its StartLog last described them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...model.log import LogKind, LogRecord
from ...model.slot import Origin, Slot, SlotKind
from ..decoding import decode
from .survey import LogFile

_BLOCK = 128 << 10
_INTEREST = frozenset(
    [b"Changing ", b"Remote job ID", b"Remote owner is", b"STARTING UP", b"EXITING WITH", b"$CondorV", b"Cpus: "]
) | {b"exec_starter(", b"New pSlot", b"New machine resource", b"no longer needed"}

_CHANGE = re.compile(r"Changing (state and activity|state|activity): +(\S+) -> (\w+)(?:/(\w+))?")
_JOB = re.compile(r"Remote job ID is (\d+\.\d+)")
_OWNER = re.compile(r"Remote owner is (\S+)")
_STARTER = re.compile(r"exec_starter\( ?([^\s,]+),.*pid (\d{1,10})")
_GIVEN = re.compile(r"Cpus: (\d+(?:\.\d+)?), Memory: (\d+)")
_VERSION = re.compile(r"\$CondorVersion: (\d[\d.]*)")
# A daemon's log names only its own machine's daemons by their files. A job's files may be any machine's.
_WINDOWS = re.compile(rb"\$CondorPlatform: \S*WIN(?:DOWS|NT)|\bcondor_(?:master|startd|schedd|shared_port)\.exe", re.I)
_STATE_OF = {"Vacating": "Preempting", "Killing": "Preempting", "Benchmarking": "Unclaimed"}
_ONLY_SLOT = "slot1"  # old machines with one slot do not name it


def written_on_windows(logs: list[LogFile]) -> bool:
    """True if the beginning of one of a host's last logs shows that it runs Windows."""
    own = [log for log in logs if log.kind is not LogKind.EVENTS][-8:]
    with suppress(OSError):  # reading it for the rules reports that
        return any(log.kind is LogKind.CORE or _WINDOWS.search(log.content.read_at(0, 8192)) for log in own)
    return False


class SlotHistory:
    """One host's slots, brought up to date record by record."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._slots: dict[str, Slot] = {}
        self._parents: set[str] = set()
        self.version: str | None = None

    def read(self, logs: list[LogFile], look: int, tick: Callable[[int], None]) -> None:
        """Looks at the last `look` bytes of StartLog. `logs` are the host's, in the order in which they end."""
        starts: list[tuple[LogFile, int]] = []
        for log in reversed([log for log in logs if log.kind is LogKind.STARTD or log.pasted]):
            if look > 0:
                starts.append((log, max(0, log.content.size - look)))
                look -= log.content.size
        with suppress(OSError):  # reading it for the rules reports that
            for log in [log for log in logs if log.kind is not LogKind.EVENTS][-8:]:
                if banner := _VERSION.search(decode(log.content.read_at(0, 2048))):
                    self.version = banner[1]
            for log, start in reversed(starts):
                for records in log.read(_INTEREST, _BLOCK, start):
                    tick(_BLOCK)
                    self.feed(records)

    def feed(self, records: Iterable[LogRecord]) -> None:
        for record in records:
            text = record.text
            if version := _VERSION.search(text):
                self.version = version[1]
            elif record.kind is not LogKind.STARTD:
                continue
            elif text.startswith("**") and ("STARTING UP" in text or "EXITING WITH" in text):
                self._slots.clear()
            else:
                self._apply(record)

    def slots(self) -> tuple[Slot, ...]:
        found = dict(self._slots)
        for name in self._parents:
            parent = found.get(name) or self._new(name)
            # The log gives its whole size, not what is left of it.
            found[name] = parent._replace(kind=SlotKind.PARTITIONABLE, cpus=None, memory_mb=None)
        return tuple(sorted(found.values(), key=lambda slot: [int(n) for n in re.findall(r"\d{1,9}", slot.name)]))

    def _new(self, name: str) -> Slot:
        parent = name.rpartition("_")[0] or None
        kind = SlotKind.STATIC
        if parent:
            self._parents.add(parent)
            kind = SlotKind.DYNAMIC
        return Slot(name, self._host, kind, "Unclaimed", "Idle", Origin.LOGS, parent=parent)

    def _apply(self, record: LogRecord) -> None:
        name, text = record.slot or _ONLY_SLOT, record.text
        slot = self._slots.get(name) or self._new(name)
        if change := _CHANGE.match(text):
            slot = _changed(slot, change, record.time)
        elif job := _JOB.match(text):
            slot = slot._replace(job=job[1], job_started=record.time, state="Claimed")
        elif owner := _OWNER.match(text):
            slot = slot._replace(user=owner[1])
        elif starter := _STARTER.match(text):
            slot = slot._replace(submit_host=starter[1], starter=int(starter[2]))
        elif record.slot and (given := _GIVEN.search(text)):
            slot = slot._replace(cpus=float(given[1]), memory_mb=float(given[2]))
        elif record.slot and "no longer needed" in text:
            slot = slot._replace(state="Delete")
        elif record.slot and text.startswith(("New pSlot", "New machine resource")):
            if "pSlot" in text:
                self._parents.add(name)
        else:
            return
        if slot.state == "Delete":
            self._slots.pop(name, None)
        else:
            self._slots[name] = slot._replace(heard=record.time)


def _implied_state(state: str, old_activity: str, new_activity: str) -> str:
    """The state that a change of activity shows a slot to be in. The log may have begun after the state changed."""
    if new_activity in _STATE_OF:
        state = _STATE_OF[new_activity]
    elif new_activity in ("Busy", "Suspended", "Retiring", "Cleaning") and state not in ("Backfill", "Drained"):
        state = "Claimed"
    if old_activity in ("Busy", "Cleaning") and state == "Unclaimed":
        return "Claimed"
    return state


def _changed(slot: Slot, change: re.Match[str], time: float) -> Slot:
    what, old, new, activity = change.groups()
    if what == "activity":
        state, activity = _implied_state(slot.state, old, new), new
    else:
        state, activity = new, activity or slot.activity
    slot = slot._replace(state=state, activity=activity, entered=time)
    if activity == "Idle":
        slot = slot._replace(job=None, job_started=None, starter=None)
        if state in ("Owner", "Unclaimed", "Drained"):
            slot = slot._replace(user=None, submit_host=None)
    return slot
