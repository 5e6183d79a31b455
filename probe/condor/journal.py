"""Logs that go to syslog. The journal's entries are copied to private files, as HTCondor would have written them.

The settings then name those files, so all that reads a log reads the journal too.
"""

import contextlib
import json
import os
import re
import shutil
import stat
import threading
import time
from typing import Any, Dict, List, NamedTuple, Optional, Set, Tuple

from ..base.owner import account_named, current_account
from ..base.refusal import Refusal, explain
from ..base.system import find_program, system_program_folders
from . import tools
from .daemon_list import default_log_name, listed_daemons

RECENT = 3600
MOST_RECENT, MOST_OF_MASTER = 20_000, 1000  # entries at the start
DEADLINE = 20
ROTATE_AT, ROTATE_STARTER_AT = 4 << 20, 256 << 10
MOST_PIDS = 50_000
_FOLDER_PREFIX = "condortop-journal-"
_FIELDS = "MESSAGE,SYSLOG_IDENTIFIER,_PID,_CMDLINE"
_LOG_NAMES = {"STARTD": "StartLog", "SCHEDD": "SchedLog", "PROCD": "ProcLog"}
_SUBSYSTEMS = ("MASTER", "STARTD", "STARTER", "SCHEDD", "SHADOW", "COLLECTOR", "NEGOTIATOR", "SHARED_PORT", "PROCD")
_SLOT = re.compile(r" -(?:slot-name|a) ([a-z]+\d+(?:_\d+)?)(?= |$)")
_LOCAL_NAME = re.compile(r" -local-name (\S+)")
_SHADOW_ARGUMENT = re.compile(r" (\d+\.-?\d+)(?= |$)")
_SHADOW_NEWS = re.compile(r"(?:Initializing a \w+ shadow for|Switching to new) job (\d+\.\d+)")

Entry = Dict[str, Any]
Writer = Tuple[str, str]  # the program's name, and its local name in upper case


class CopyTarget(NamedTuple):
    """Where one process's lines go."""

    name: str
    job: Optional[str]  # a shadow's


def _is_true(value: str) -> bool:
    return value.lower() in ("true", "t", "1")


def logs_to_syslog(settings: Dict[str, str]) -> Dict[str, Tuple[Writer, str]]:
    """Returns, by a log's setting, who writes that log and the name of our copy."""
    daemons: List[Tuple[str, str, Optional[str], str]] = [(f"{each}_LOG", each, None, "") for each in _SUBSYSTEMS]
    for each in listed_daemons(settings).values():
        if each.takes_commands:
            daemons.append((each.key("LOG"), each.subsystem, each.local_name, os.path.basename(each.program)))
    found: Dict[str, Tuple[Writer, str]] = {}
    for setting, subsystem, local_name, program in daemons:
        switches = [f"{(local_name or '').upper()}.LOG_TO_SYSLOG", f"{subsystem}.LOG_TO_SYSLOG", "LOG_TO_SYSLOG"]
        switch = next((settings[name] for name in switches if settings.get(name)), "")
        if _is_true(switch) or settings.get(setting, "").upper() == "SYSLOG":
            name = _LOG_NAMES.get(local_name or subsystem) or default_log_name(local_name or subsystem)
            found[setting] = (program or f"condor_{subsystem.lower()}", (local_name or "").upper()), name
    return found


class JournalCopies:
    """Sorts entries into one file for each log."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.names: Dict[Writer, str] = {}
        self._sinks: Dict[Tuple[str, str], CopyTarget] = {}

    def write(self, entries: List[Entry]) -> None:
        lines: Dict[str, List[bytes]] = {}
        times: Dict[str, float] = {}
        for entry in entries:
            message, pid = _bytes_of(entry.get("MESSAGE")), str(entry.get("_PID"))
            sink = self._sink(entry, pid, message)
            if sink:
                times[sink.name] = when = int(entry["__REALTIME_TIMESTAMP"]) / 1e6
                prefix = f"({sink.job}) ({pid}):" if sink.job else f"(pid:{pid})"
                stamp = time.strftime("%m/%d/%y %H:%M:%S", time.localtime(when))
                lines.setdefault(sink.name, []).append(f"{stamp} {prefix} ".encode() + message.rstrip(b"\n") + b"\n")
        for name, written in lines.items():
            self._append(name, b"".join(written), times[name])

    def _sink(self, entry: Entry, pid: str, message: bytes) -> Optional[CopyTarget]:
        program, command = str(entry.get("SYSLOG_IDENTIFIER")), entry.get("_CMDLINE")
        known = self._sinks.get((program, pid))
        if known and not isinstance(command, str):  # it had gone when the journal looked
            return known
        command = command if isinstance(command, str) else ""
        local_name = _LOCAL_NAME.search(command)
        name = self.names.get((program, local_name.group(1).upper() if local_name else ""))
        job = None
        if program == "condor_starter":  # its local name is its slot's type
            name, slots = self.names.get((program, "")), _SLOT.findall(command)
            if name and slots:
                name += "." + slots[-1]
            elif name and " -classad" in command:
                name += ".testing"
        elif program == "condor_shadow":
            first, news = _SHADOW_ARGUMENT.search(command), _SHADOW_NEWS.search(message.decode("latin-1"))
            if news:
                job = news.group(1)
            elif known and b"STARTING UP" not in message:  # it is still the same shadow
                job = known.job
            else:
                job = first.group(1) if first else "?.?"
        if name is None:
            return None
        if len(self._sinks) > MOST_PIDS:
            self._sinks.clear()
        sink = self._sinks[program, pid] = CopyTarget(name, job)
        return sink

    def _append(self, name: str, data: bytes, when: float) -> None:
        path = os.path.join(self.folder, name)
        largest = ROTATE_STARTER_AT if name.startswith("StarterLog") else ROTATE_AT
        with contextlib.suppress(FileNotFoundError):
            if os.path.getsize(path) > largest:
                os.replace(path, path + ".old")
        with open(path, "ab") as file:
            file.write(data)
        os.utime(path, (when, when))


def _bytes_of(field: Any) -> bytes:
    """Returns a field as bytes. The journal gives what is not UTF-8 as a list of numbers."""
    if isinstance(field, str):
        return field.encode(errors="replace")
    try:
        return bytes(field or ())
    except (TypeError, ValueError):
        return b""


class Journal:
    """Follows the journal. There is one for the probe's life, whichever master runs."""

    def __init__(self, program: str) -> None:
        self.spool = JournalCopies(_private_folder())
        self.loaded = threading.Event()
        self.problem: Optional[Refusal] = None
        self._program = program
        self._followed: Set[str] = set()
        self._lock = threading.Lock()

    def follow(self, names: Dict[Writer, str]) -> None:
        with self._lock:
            self.spool.names.update(names)
            programs = {program for program, _ in names} - self._followed
            self._followed |= programs
        if programs:
            threading.Thread(target=self._run, args=(sorted(programs),), daemon=True).start()

    def _run(self, programs: List[str]) -> None:
        cursor: List[str] = []
        while True:
            try:
                cursor = cursor or self._load(programs)
                self.loaded.set()
                self._stream(programs, cursor)
            except (OSError, Refusal, ValueError) as error:
                self.problem = explain(error)
                self.loaded.set()
            time.sleep(5)

    def _argv(self, programs: List[str], *options: str) -> List[str]:
        # Anyone can log under a daemon's name. The uid is the kernel's word.
        uids = {0, current_account().uid, *(each.uid for each in [account_named("condor")] if each)}
        matches = [f"SYSLOG_IDENTIFIER={each}" for each in programs] + [f"_UID={uid}" for uid in sorted(uids)]
        plain = ["--no-pager", "--quiet", "--all", "--output=json", "--output-fields=" + _FIELDS]
        return [self._program, *plain, *options, *matches]

    def _last(self, programs: List[str], count: int, *options: str) -> List[Entry]:
        result = tools.run(self._argv(programs, "--reverse", f"--lines={count}", *options), DEADLINE)
        if not result.ok:
            raise Refusal(f"journalctl failed: {result.why}", _ACCESS)
        return [json.loads(line) for line in reversed(result.out.split("\n")) if line.startswith("{")]

    def _load(self, programs: List[str]) -> List[str]:
        """Copies the recent past, and more of the master's, which tells why a daemon is down. Returns the cursor."""
        began = int(time.time())
        entries = self._last(programs, MOST_RECENT, f"--since=@{began - RECENT}")
        if "condor_master" in programs:
            first = int(entries[0]["__REALTIME_TIMESTAMP"]) if entries else began * 10**6
            earlier = self._last(["condor_master"], MOST_OF_MASTER)
            entries = [each for each in earlier if int(each["__REALTIME_TIMESTAMP"]) < first] + entries
        if not entries and not self._last(programs, 1):
            raise Refusal("the journal has no line of HTCondor's that can be read", _ACCESS)
        self._take(entries)
        if not entries:
            return [f"--since=@{began}"]
        return ["--after-cursor=" + entries[-1]["__CURSOR"]]

    def _stream(self, programs: List[str], cursor: List[str]) -> None:
        unfinished = [b""]

        def take(output: bytes) -> None:
            *lines, unfinished[0] = (unfinished[0] + output).split(b"\n")
            entries = [json.loads(line.decode(errors="replace")) for line in lines if line.startswith(b"{")]
            if entries:
                self._take(entries)
                cursor[0] = "--after-cursor=" + entries[-1]["__CURSOR"]

        self.problem = None
        result = tools.run(self._argv(programs, "--follow", "--no-tail", cursor[0]), 7 * 86400, on_output=take)
        if not result.timed_out:
            raise Refusal(f"journalctl ended: {result.why}")

    def _take(self, entries: List[Entry]) -> None:
        with self._lock:
            self.spool.write(entries)


_ACCESS = "Run as root, with --sudo, or in the group systemd-journal. Or open syslog's own file with --logs."
_journals: List[Journal] = []
_starting = threading.Lock()


def redirected(settings: Dict[str, str]) -> Dict[str, str]:
    """Returns the settings that name our copies, or nothing if there is no journal."""
    logs = logs_to_syslog(settings)
    program = find_program("journalctl", system_program_folders()) if logs else None
    if program is None:
        return {}
    with _starting:
        try:
            _journals[:] = _journals or [Journal(program)]
        except OSError:  # no room for the copies: the logs stay a blind spot
            return {}
    journal = _journals[0]
    journal.follow(dict(logs.values()))
    return {setting: os.path.join(journal.spool.folder, name) for setting, (_, name) in logs.items()}


def journal_of(path: str) -> Optional[Journal]:
    """Returns the journal that this log is a copy of, if it is one."""
    return next((each for each in _journals if os.path.dirname(path) == each.spool.folder), None)


def remove_copies() -> None:
    for journal in _journals:
        shutil.rmtree(journal.spool.folder, ignore_errors=True)


def _private_folder() -> str:
    """Makes a folder for the copies, and clears away those of probes that were killed."""
    import tempfile  # slow to load, and few machines log to syslog

    parent = tempfile.gettempdir()
    for name in os.listdir(parent):
        left = re.match(_FOLDER_PREFIX + r"(\d+)-", name)
        if left and not os.path.exists(f"/proc/{left.group(1)}"):
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                if stat.S_ISDIR(status.st_mode) and status.st_uid == current_account().uid:
                    shutil.rmtree(os.path.join(parent, name))
    return tempfile.mkdtemp(prefix=f"{_FOLDER_PREFIX}{os.getpid()}-")
