"""What a program costs, with the probe and every subprocess counted in."""

import contextlib
import resource
import subprocess
import threading
import time
from collections.abc import Sequence

import psutil


def family(pid: int) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def _total(pid: int, measure: str) -> float:
    total = 0.0
    for process in family(pid):
        with contextlib.suppress(psutil.Error):
            if measure == "cpu":
                total += sum(process.cpu_times()[:4])  # its own, and that of the children that it has reaped
            else:
                total += process.memory_info().rss / 1e6 if measure == "memory" else process.num_fds()
    return total


def megabytes(pid: int) -> float:
    """Resident sizes added up, so shared libraries count once a process."""
    return _total(pid, "memory")


def open_files(pid: int) -> float:
    return _total(pid, "files")


def cpu_percent(pids: Sequence[int], seconds: float) -> list[float]:
    """Of one core, for each program over the same stretch of time."""
    before, began = [_total(pid, "cpu") for pid in pids], time.monotonic()
    time.sleep(seconds)
    return [
        (_total(pid, "cpu") - was) / (time.monotonic() - began) * 100 for pid, was in zip(pids, before, strict=True)
    ]


class PeakMemory:
    def __init__(self, pid: int) -> None:
        self.megabytes = 0.0
        self._done = threading.Event()
        threading.Thread(target=self._sample, args=(pid,), daemon=True).start()

    def _sample(self, pid: int) -> None:
        while not self._done.wait(0.2):
            self.megabytes = max(self.megabytes, megabytes(pid))

    def stop(self) -> float:
        self._done.set()
        return self.megabytes


def timed(
    argv: Sequence[object], codes: Sequence[int] = (0,), env: dict[str, str] | None = None
) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    began = time.monotonic()
    process = subprocess.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=env)
    peak = PeakMemory(process.pid)
    code, seconds = process.wait(), time.monotonic() - began
    assert code in codes, f"{argv} exited with {code}"
    return seconds, peak.stop()


def cpu_and_memory(argv: Sequence[object], codes: Sequence[int] = (0,)) -> tuple[float, float]:
    """A command's seconds of CPU and peak megabytes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, peak = timed(argv, codes)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak
