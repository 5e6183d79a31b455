"""What a starter has done, from its StarterLog: anyone may read that, and no job can write it."""

import contextlib
import os
import re
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from ..base.refusal import Refusal
from ..base.system import comparable_path
from ..condor.installations import MasterInstallation, is_address

WINDOW = 256 << 10
_PID = re.compile(rb"\(pid:(\d+)\)")
# A time in any format, then fields in brackets: never the job's arguments, which follow "About to exec".
_PREFIX = rb"^(?P<prefix>(?:[^a-z\n(]|(?<=[A-Z])[a-z]{2}(?= )){0,48}(?:\([^)\n]*\) +)*)"
_LINE = re.compile(
    _PREFIX + rb"(?:\*\* PID = (?P<banner>\d+)"
    rb"|(?:Starting a \w+ universe job with ID:|Job) (?P<job>\d+\.\d+)(?= set to|\r?$)"
    rb"|DaemonCore: [Cc]ommand [Ss]ocket at (?P<address><[!-~]+>)"
    rb"|IWD: (?P<folder>.*)"
    rb"|(?P<streaming>Output|Error) file: streaming to remote file"
    rb"|(?P<program>(?:About to exec|Using wrapper) .*)"
    rb"|Create_Process succeeded, pid=(?P<created>\d+)"
    rb"|Process exited, pid=(?P<exited>\d+, (?:status|signal)=-?\d+)"
    rb"|(?P<evicting>(?:ShutdownGraceful|ShutdownFast|Remove|Hold) all jobs)"
    rb"|(?P<suspending>Suspending|Continuing) all jobs"
    rb"|(?P<exiting>All jobs have exited|\*\*\*\* \S+ \S+ pid \d+ EXITING))",
    re.MULTILINE,
)
_NOT_THE_JOB = re.compile(r"About to exec (Pre|Post) script: |.*/\.condor_ssh_to_job_\d+/sshd_config")
_WRAPPING = re.compile(r"Using wrapper (\S+) to exec (\S+)")
_SLOT = re.compile(r"[A-Za-z][\w-]*\d$")  # a site chooses the prefix, and a schedd that of a data slot


class WrappedProgram(NamedTuple):
    wrapper: str  # USER_JOB_WRAPPER
    program: str


class StarterLogEntry:
    """What one starter has logged."""

    def __init__(self, starter: int, slot: Optional[str], log: str, written: float, is_whole: bool) -> None:
        self.starter = starter
        self.slot = slot
        self.log = log
        self.written = written  # the file's last change
        self.is_whole = is_whole  # its first line has been read, so what is not here has not happened
        self.address: Optional[str] = None  # where the starter takes commands
        self.job: Optional[str] = None
        self.folder: Optional[str] = None  # where the job was started
        self.streams: Set[str] = set()  # the streams that go straight to the submit host
        self.has_begun = False
        self.job_pid: Optional[int] = None  # the latest: a job that checkpoints is started again. Docker's has none
        self.status: Optional[int] = None  # as from wait(), once that process has exited
        self.commands: List[int] = []  # pre and post commands, ssh_to_job
        self.wrapping: Optional[WrappedProgram] = None
        self.is_unclear = False  # after the job, a program was started that is neither it nor a known command
        self.is_evicted = False  # the eviction began before the job had exited
        self.is_suspended = False
        self.is_exiting = False
        self._announced = ""
        self._job_program: Optional[str] = None
        self._docker_create: Optional[int] = None

    def take(self, kind: str, text: str) -> None:
        if kind == "job":
            self.job = self.job or text
        elif kind == "address":
            if self.address is None and is_address(text):
                self.address = text
        elif kind == "folder":
            self.folder = self.folder or text
        elif kind == "streaming":
            self.streams.add("stdout" if text == "Output" else "stderr")
        elif kind == "program":
            self._announced = text
        elif kind == "created":
            self._created(int(text))
        elif kind == "exited":
            pid, number = map(int, re.findall(r"-?\d+", text))
            is_signal = "signal" in text and 0 < number < 128  # Windows logs an exception's code as a signal
            self._exited(pid, number if is_signal else number << 8)
        elif kind == "evicting":
            self.is_evicted = self.is_evicted or self.status is None
        elif kind == "suspending":
            self.is_suspended = text == "Suspending"
        elif kind == "exiting":
            self.is_exiting = True

    def _created(self, pid: int) -> None:
        program, self._announced = self._announced, ""
        if _NOT_THE_JOB.match(program) or (self.has_begun and self.status is None):
            self.commands.append(pid)
        elif self._job_program not in (None, program):
            self.is_unclear = True
        elif program.startswith("About to exec docker:"):
            self._job_program, self._docker_create = program, pid
            self.has_begun, self.status = False, None
        else:
            self._job_program, self.job_pid = program, pid
            self.has_begun, self.status = True, None
            wrapped = _WRAPPING.match(program)
            self.wrapping = WrappedProgram(*wrapped.groups()) if wrapped else None

    def _exited(self, pid: int, status: int) -> None:
        if pid == self._docker_create:
            self.has_begun = status == 0  # the starter goes on to `docker start`, and logs no pid for that
            return
        is_container = self._docker_create is not None and self.has_begun and pid not in self.commands
        if self.status is None and (pid == self.job_pid or is_container):
            self.status = status


def is_slot_name(text: str) -> bool:
    return bool(_SLOT.match(text))


def parse_runs(text: bytes, log: str, written: float) -> List[StarterLogEntry]:
    """Returns the entries, oldest first. Starters that share one log are told apart by the pid on each line."""
    suffix = log.rpartition(".")[2]
    slot = suffix if is_slot_name(suffix) else None
    runs: Dict[int, StarterLogEntry] = {}
    latest = 0
    for line in _LINE.finditer(text):
        kind = line.lastgroup or ""
        if kind == "banner":
            latest = int(line.group(kind))
            runs.pop(latest, None)
            runs[latest] = StarterLogEntry(latest, slot, log, written, is_whole=True)
            continue
        named = _PID.search(line.group("prefix"))
        starter = int(named.group(1)) if named else latest
        if starter not in runs:
            runs[starter] = StarterLogEntry(starter, slot, log, written, is_whole=False)
        runs[starter].take(kind, line.group(kind).decode(errors="replace").rstrip())
    runs.pop(0, None)
    if slot:
        return list(runs.values())[-8:]
    return list(runs.values())


class StarterLogs:
    def __init__(self, installation: MasterInstallation) -> None:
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
        is_shared = not is_slot_name(path.rpartition(".")[2])
        if is_shared or b"** PID = " not in text:
            text = self._installation.read_end(path, WINDOW)
            if size < WINDOW:
                with contextlib.suppress(OSError, Refusal):
                    text = self._installation.read_end(path + ".old", WINDOW) + text
        return text

    def _paths(self) -> Iterator[str]:
        folder, base = os.path.split(self._installation.settings.get("STARTER_LOG", ""))
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                is_starter_log = (comparable_path(name) + ".").startswith(comparable_path(base) + ".")
                if is_starter_log and not re.search(r"\.(old|\d{8}T\d{6})$", name):
                    yield os.path.join(folder, name)


def describes(run: Optional[StarterLogEntry], started: float) -> bool:
    """True if the entry is about the process that began then, and not about an earlier owner of its pid."""
    return run is not None and min(started, time.time()) - 2 <= run.written
