"""Which slot and job a starter serves, from its StarterLog: anyone may read that, and no job can write it."""

import contextlib
import os
import re
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from ..base.refusal import Refusal
from ..condor.installations import Installation

WINDOW = 256 << 10
_BANNER = re.compile(rb"\*\* PID = (\d+)")
_PID = re.compile(rb"\(pid:(\d+)\)")
# A time in any format, then fields in brackets: never the job's arguments, which follow "About to exec".
_PREFIX = rb"^(?:[^a-z\n(]|(?<=[A-Z])[a-z]{2}(?= )){0,48}(?:\([^)\n]*\) )*"
_JOB = re.compile(_PREFIX + rb"(?:Starting a \w+ universe job with ID:|Job) (\d+\.\d+)(?: set to|\r?$)", re.MULTILINE)
_CREATED = re.compile(_PREFIX + rb"Create_Process succeeded, pid=(\d+)", re.MULTILINE)
_SLOT = re.compile(r"(slot|vm)\d+(_\d+)?$")


class StarterLogEntry(NamedTuple):
    """One starter's stretch of a log."""

    starter: int
    slot: Optional[str]
    job: Optional[str]
    job_pid: Optional[int]
    log: str
    written: float  # the file's last change


def is_slot_name(text: str) -> bool:
    return bool(_SLOT.match(text))


def parse_runs(text: bytes, log: str, written: float) -> List[StarterLogEntry]:
    suffix = log.rpartition(".")[2]
    slot = suffix if is_slot_name(suffix) else None
    pieces = _BANNER.split(text)
    # What precedes the first banner is a starter whose own has left the window.
    before = _PID.search(pieces[0])
    stretches = [(before.group(1), pieces[0])] if before else []
    stretches += [(pieces[index], pieces[index + 1]) for index in range(1, len(pieces), 2)]
    runs: List[StarterLogEntry] = []
    for pid, stretch in stretches[-8:]:
        job, created = _JOB.search(stretch), _CREATED.search(stretch)
        runs.append(
            StarterLogEntry(
                int(pid), slot, job and job.group(1).decode(), created and int(created.group(1)), log, written
            )
        )
    return runs


class StarterLogs:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._files: Dict[str, Tuple[Tuple[int, float], List[StarterLogEntry]]] = {}
        self.by_starter: Dict[int, StarterLogEntry] = {}
        self.by_job_pid: Dict[int, StarterLogEntry] = {}

    def update(self, since: float) -> None:
        """Reads the logs that were written after `since` and have changed."""
        files: Dict[str, Tuple[Tuple[int, float], List[StarterLogEntry]]] = {}
        for path in self._paths():
            with contextlib.suppress(OSError, Refusal):
                status = os.stat(path)
                version = status.st_size, status.st_mtime
                known = self._files.get(path)
                if known and (known[0] == version or status.st_mtime < since):
                    files[path] = known
                elif status.st_mtime >= since:
                    files[path] = version, parse_runs(self._read(path, status.st_size), path, status.st_mtime)
        self._files = files
        runs = [run for _, runs in sorted(files.values(), key=lambda file: file[0][1]) for run in runs]
        self.by_starter = {run.starter: run for run in runs}
        self.by_job_pid = {run.job_pid: run for run in runs if run.job_pid}

    def _read(self, path: str, size: int) -> bytes:
        text = self._installation.read_end(path, WINDOW // 8)
        if b"** PID = " not in text:
            text = self._installation.read_end(path, WINDOW)
            if size < WINDOW:
                with contextlib.suppress(OSError, Refusal):
                    text = self._installation.read_end(path + ".old", WINDOW) + text
        return text

    def _paths(self) -> Iterator[str]:
        folder, base = os.path.split(self._installation.settings.get("STARTER_LOG", ""))
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                if (name == base or name.startswith(base + ".")) and not re.search(r"\.(old|\d{8}T\d{6})$", name):
                    yield os.path.join(folder, name)


def describes(run: Optional[StarterLogEntry], started: float) -> bool:
    """A log last written before the process began is about an earlier owner of its pid."""
    return run is not None and min(started, time.time()) - 2 <= run.written
