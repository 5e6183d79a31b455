"""Keeps a machine's process table from the probe's changes, and works out CPU use between samples."""

from typing import Any

from ...model.process import Process, Role
from ...model.wait import Upload, Wait, WaitKind
from ...model.wait_words import upload_destination, wait_phrase
from ..remote.machine import ProcessChanges, ProcessSample
from ..remote.protocol import Unreadable
from ..remote.waits import UploadRow, WaitNews, WaitRow

MAX_PROCESSES = 500_000
HISTORY = 12
LEAST_SPAN = 0.4  # seconds; over less, the kernel's 10 ms ticks make noise
_NEEDED = set(Process._fields) - Process._field_defaults.keys() - {"pid", "birth"}


class ProcessFacts:
    def __init__(self) -> None:
        self.processes: dict[int, Process] = {}  # replaced, never changed: states keep it
        self._measured = 0.0
        self._cpu_then: dict[int, float] = {}  # CPU seconds at `_measured`, of processes that have run since
        self._active: set[int] = set()
        self._early_waits: dict[int, WaitRow] = {}

    def apply(self, data: ProcessSample, time: float) -> None:
        processes = dict(self.processes)
        for key in data["gone"]:
            pid = int(key.partition(":")[0])
            processes.pop(pid, None)
            self._cpu_then.pop(pid, None)
        for key, row in data["set"].items():
            pid, birth = map(int, key.split(":"))
            fields = _fields(row)
            if old := processes.get(pid):
                processes[pid] = old._replace(**fields)
                if "cpu_seconds" in fields:
                    self._cpu_then.setdefault(pid, old.cpu_seconds)
            elif not fields.keys() >= _NEEDED:
                raise Unreadable(f"the probe reports changes to process {pid}, but never the process itself")
            else:
                early = self._early_waits.pop(pid, None)
                fields["wait"] = None
                if early and early["birth"] == birth:
                    fields["wait"] = _wait(early)
                processes[pid] = _first_seen(Process(pid=pid, birth=birth, **fields), time)
                if processes[pid].cpu:
                    self._active.add(pid)
        if len(processes) > MAX_PROCESSES:
            raise Unreadable(f"the probe reports more than {MAX_PROCESSES} processes")
        span = time - self._measured
        if self.processes and span >= LEAST_SPAN:
            self._measure(processes, span)
        if span >= LEAST_SPAN or span < 0:
            self._measured = time
        self.processes = processes

    def apply_waits(self, news: WaitNews) -> None:
        """Notes what processes wait for. A wait that comes just before its process is kept until the process comes."""
        processes = dict(self.processes)
        for pid in news["gone"]:
            self._early_waits.pop(pid, None)
            if pid in processes:
                processes[pid] = processes[pid]._replace(wait=None)
        for row in news["set"]:
            process = processes.get(row["pid"])
            if process and process.birth == row["birth"]:
                processes[process.pid] = process._replace(wait=_wait(row))
            elif len(self._early_waits) < MAX_PROCESSES:
                self._early_waits[row["pid"]] = row
        self.processes = processes

    def _measure(self, processes: dict[int, Process], span: float) -> None:
        active: set[int] = set()
        for pid in (self._active | self._cpu_then.keys()) & processes.keys():
            each = processes[pid]
            if pid not in self._cpu_then and each.cpu and not each.cpu_history and each.started > self._measured:
                active.add(pid)  # born within this span: its lifetime's average stands
                continue
            cpu = round(max(0.0, each.cpu_seconds - self._cpu_then.get(pid, each.cpu_seconds)) / span * 100, 1)
            history = (*each.cpu_history[1 - HISTORY :], cpu)
            processes[pid] = each._replace(cpu=cpu, cpu_history=history if any(history) else ())
            if any(history):
                active.add(pid)
        self._active, self._cpu_then = active, {}


def _fields(row: ProcessChanges) -> dict[str, Any]:
    fields: dict[str, Any] = dict(row)
    if "role" in row:
        fields["role"] = Role(row["role"])
    if "argv" in row:
        fields["argv"] = tuple(row["argv"])
    return fields


def _wait(row: WaitRow) -> Wait:
    upload = _upload(row["upload"]) if "upload" in row else None
    kind, others = WaitKind(row["kind"]), tuple(row["others"])
    text = wait_phrase(row["waits"])
    return Wait(kind, text, row["since"], row["blocked"], row["mount"], row["cut_off"], others, upload)


def _upload(row: UploadRow) -> Upload:
    return Upload(upload_destination(row["url"], row["addresses"]), row["moved"], row["answered"])


def _first_seen(process: Process, time: float) -> Process:
    """Gives a new process its average CPU use since its start, as ps does, until there are two samples."""
    return process._replace(cpu=round(process.cpu_seconds / max(time - process.started, 1.0) * 100, 1))
