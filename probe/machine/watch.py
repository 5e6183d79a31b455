"""Starts the loops that watch this machine, and gathers its smaller facts."""

import contextlib
import os
import re
import shutil
import sys
import time
from typing import TYPE_CHECKING, Dict, List, Tuple

from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..context import Context, Request
from ..processes.family import JOB, STARTER
from .daemons import Daemons
from .processes import Processes
from .sandbox import read_ad
from .slot_ads import Claims

if TYPE_CHECKING:
    from ...sources.remote.machine import DiskRow, InstallationRow, Installations, JobSizeRow, WatchArgs
    from ...sources.remote.protocol import NoArgs

DISK_SECONDS = 15
MEMORY_SECONDS = 4
_CRON_PERIOD = re.compile(r"(STARTD|SCHEDD)_CRON_\w+_PERIOD$")
SETTINGS = (
    "FULL_HOSTNAME",
    "DAEMON_LIST",
    "COLLECTOR_HOST",
    "LOG",
    "SPOOL",
    "EXECUTE",
    "UPDATE_INTERVAL",
    "CLASSAD_LIFETIME",
    "TOUCH_LOG_INTERVAL",
    "NOT_RESPONDING_TIMEOUT",
    "KILLING_TIMEOUT",
)


def watch(context: Context, request: "Request[WatchArgs]") -> None:
    """Returns once the configuration has been read, or has failed to be."""
    context.shared["slot_columns"] = request.args["slot_columns"]
    context.every("processes", context.interval, Processes(context).gather)
    context.installations()
    _installations(context)
    context.every("installations", context.interval, lambda: _installations(context))
    context.every("daemons", min(context.interval, 2), Daemons(context, request.args["startd"]).gather)
    context.every("claims", 5, Claims(context, request.args["collector"]).gather)
    context.every("disks", DISK_SECONDS, lambda: context.publish("disks", _disks(context.installations())))
    context.every("jobs", MEMORY_SECONDS, JobSizes(context).gather)
    if sys.platform == "linux":
        from ..waits.watch import Waits

        context.every("waits", min(context.interval, 2), Waits(context).gather)


def refresh(context: Context, _request: "Request[NoArgs]") -> None:
    context.refreshed = time.monotonic()
    for fact in ("processes", "daemons", "job_logs_state"):
        if fact in context.loops:
            context.loops[fact].wake()


def _installations(context: Context) -> None:
    scanner = context.scanner
    rows: List[InstallationRow] = []
    for each in (site.installation for site in scanner.masters.sites):
        hooks = {name: path for name, path in each.settings.items() if "_HOOK_" in name and os.path.isabs(path)}
        hooks.update((name, value) for name, value in each.settings.items() if _CRON_PERIOD.match(name))
        rows.append(
            {
                "master": each.master,
                "owner": each.owner.name,
                "trusted": each.trusted,
                "version": each.version,
                "installed": bool(each.settings or each.find("condor_config_val")),
                "settings": {**hooks, **{name: each.settings[name] for name in SETTINGS if name in each.settings}},
                "problem": {"why": each.problem.why, "cure": each.problem.cure} if each.problem else None,
            }
        )
    found: Installations = {"all": rows, "hidden": scanner.reader.hides_others()}
    context.publish_if_changed("installations", found)


def _disks(installations: List[Installation]) -> List["DiskRow"]:
    disks: List[DiskRow] = []
    for each in (each for each in installations if each.trusted):
        daemons = [daemon.subsystem for daemon in each.daemons.values()]
        folders = [("LOG", each.settings["LOG"])]
        folders += [("SPOOL", each.settings.get("SPOOL", ""))] if {"SCHEDD", "NEGOTIATOR"} & set(daemons) else []
        folders += [("EXECUTE", path) for path in each.execute_folders()] if "STARTD" in daemons else []
        for setting, path in folders:
            with contextlib.suppress(OSError):
                total, _, free = shutil.disk_usage(path)
                disk: DiskRow = {"setting": setting, "path": path, "total": total, "free": free}
                if hasattr(os, "statvfs"):
                    status = os.statvfs(path)
                    disk["inodes"], disk["free_inodes"] = status.f_files, status.f_favail
                disks.append(disk)
    return disks


class JobSizes:
    """The `jobs` fact, by starter: what its sandbox says it was given, and what a large job really holds."""

    LEAST_MEMORY = 100 << 20
    MEASURE_SECONDS = 30  # measuring walks a process's page tables

    def __init__(self, context: Context) -> None:
        self._context = context
        self._given: Dict[Tuple[int, int], "JobSizeRow"] = {}
        self._measured: Dict[int, Tuple[float, int, int]] = {}

    def gather(self) -> None:
        members = self._context.scanner.members
        jobs: Dict[int, List[Tuple[int, int]]] = {}
        for member in members.values():
            if member.role == JOB and member.starter:
                jobs.setdefault(member.starter, []).append((member.pid, member.stat.rss))
        starters = [(m.pid, m.stat.birth) for m in members.values() if m.role == STARTER and m.pid in jobs]
        self._given = {key: self._given[key] if key in self._given else self._read_given(key[0]) for key in starters}
        self._measured = {pid: each for pid, each in self._measured.items() if pid in jobs}
        rows: Dict[str, JobSizeRow] = {}
        for key in starters:
            row = self._given[key].copy()
            # Resident sizes count shared pages once a process, so their sum only says when to measure.
            if sum(rss for _, rss in jobs[key[0]]) > max(self.LEAST_MEMORY, row.get("memory", 0) * (1 << 20)):
                row["own_mb"] = self._own_memory(key[0], jobs[key[0]]) >> 20
            rows[str(key[0])] = row
        self._context.publish_if_changed("jobs", rows)

    def _read_given(self, starter: int) -> "JobSizeRow":
        try:
            ad = {name.lower(): value for name, value in read_ad(self._context, starter, ".machine.ad")}
        except (OSError, Refusal):
            return {}
        numeric = {name for name, value in ad.items() if re.match(r"\d{1,12}(\.\d+)?$", value)}
        given: JobSizeRow = {}
        for name in ("cpus", "memory", "gpus"):
            if name in numeric:
                given[name] = float(ad[name])
        return given

    def _own_memory(self, starter: int, processes: List[Tuple[int, int]]) -> int:
        resident = sum(rss for _, rss in processes)
        when, then, own = self._measured.get(starter, (-float("inf"), 0, 0))
        if time.monotonic() - when > self.MEASURE_SECONDS or abs(resident - then) > then / 4:
            reader = self._context.scanner.reader
            own = sum(reader.own_memory(pid) or 0 for pid, _ in processes)
            self._measured[starter] = time.monotonic(), resident, own
        return own


CALLS = {"watch": watch, "refresh": refresh}
