"""Starts the loops that watch this machine, and gathers its smaller facts."""

import contextlib
import os
import re
import shutil
import sys
import threading
import time
from typing import TYPE_CHECKING, List

from ..base.state import state_folder
from ..condor.installations import MasterInstallation
from ..context import Context, Request
from .daemons import Daemons
from .gpus import watch_gpus
from .job_sizes import CgroupUse, JobSizes
from .processes import Processes
from .scratch import Scratch
from .slot_ads import ClaimsFact

if TYPE_CHECKING:
    from ...sources.remote.machine import DiskRow, InstallationRow, Installations, MachineWatchArgs
    from ...sources.remote.protocol import NoArgs

DISK_SECONDS = 15
WAITS_PATIENCE = 3
MEMORY_SECONDS = 4
_TRACES = ("audit.log", "rescue")
_CRON_PERIOD = re.compile(r"(STARTD|SCHEDD)_CRON_\w+_PERIOD$")
SETTINGS = (
    "FULL_HOSTNAME",
    "DAEMON_LIST",
    "COLLECTOR_HOST",
    "LOG",
    "SPOOL",
    "EXECUTE",
    "BASE_CGROUP",
    "UPDATE_INTERVAL",
    "CLASSAD_LIFETIME",
    "TOUCH_LOG_INTERVAL",
    "NOT_RESPONDING_TIMEOUT",
    "KILLING_TIMEOUT",
)


def watch(context: Context, request: "Request[MachineWatchArgs]") -> None:
    """Returns once the configuration has been read, or has failed to be."""
    context.shared["slot_columns"] = request.args["slot_columns"]
    context.every("processes", context.interval, Processes(context).gather)
    context.installations()
    _installations(context)
    context.every("installations", context.interval, lambda: _installations(context))
    context.every("daemons", min(context.interval, 2), Daemons(context, request.args["startd"]).gather)
    context.every("claims", 5, ClaimsFact(context, request.args["collector"]).gather)
    has_waits = _watch_waits(context)
    has_rescues = _watch_rescues(context)

    def report_disks() -> None:
        has_waits.wait(WAITS_PATIENCE)  # a check waits for the disks, and so for these too
        has_rescues.wait(WAITS_PATIENCE)
        context.publish("disks", _disks(context.installations()))

    context.every("disks", DISK_SECONDS, report_disks)
    watch_gpus(context)
    cgroups = CgroupUse(context)
    context.every("cgroups", MEMORY_SECONDS, cgroups.gather)
    context.every("jobs", MEMORY_SECONDS, JobSizes(context, after=cgroups.has_reported).gather)
    context.every("scratch", MEMORY_SECONDS, Scratch(context).gather)


def _watch_waits(context: Context) -> threading.Event:
    """Starts the `waits` loop. The returned event is set once it has reported, or cannot."""
    has_reported = threading.Event()
    if sys.platform != "linux":
        has_reported.set()
        return has_reported
    from ..waits.watch import WaitWatcher

    waits = WaitWatcher(context)

    def gather() -> None:
        try:
            waits.gather()
        finally:
            has_reported.set()

    context.every("waits", min(context.interval, 2), gather)
    return has_reported


def _watch_rescues(context: Context) -> threading.Event:
    """Starts the `rescues` loop. The returned event is set once it has reported, or cannot."""
    has_reported = threading.Event()

    def gather() -> None:
        try:
            # Most machines have never had a rescue, and need not load what reads them.
            if sys.platform == "linux" and any(os.path.exists(os.path.join(state_folder(), name)) for name in _TRACES):
                from ..steps.rescue_calls import undelivered

                context.publish_if_changed("rescues", undelivered(context))
        finally:
            has_reported.set()

    context.every("rescues", DISK_SECONDS, gather)
    return has_reported


def refresh(context: Context, _request: "Request[NoArgs]") -> None:
    context.refreshed = time.monotonic()
    for fact in ("processes", "daemons", "job_logs_state", "rescues"):
        if fact in context.loops:
            context.loops[fact].wake()


def _installations(context: Context) -> None:
    scanner = context.scanner
    rows: List[InstallationRow] = []
    for each in (site.installation for site in scanner.masters.sites):
        hooks = {name: path for name, path in each.settings.items() if "_HOOK_" in name and os.path.isabs(path)}
        periods = {name: value for name, value in each.settings.items() if "_CRON_" in name}
        hooks.update((name, value) for name, value in periods.items() if _CRON_PERIOD.match(name))
        debugging = {name: value for name, value in each.settings.items() if name.startswith("CONDORTOP_DEBUG_")}
        wanted = {name: each.settings[name] for name in SETTINGS if name in each.settings}
        rows.append(
            {
                "master": each.master,
                "owner": each.owner.name,
                "trusted": each.trusted,
                "version": each.version,
                "installed": bool(each.settings or each.find("condor_config_val")),
                "settings": {**hooks, **debugging, **wanted},
                "problem": {"why": each.problem.why, "cure": each.problem.cure} if each.problem else None,
            }
        )
    found: Installations = {"all": rows, "hidden": scanner.reader.hides_others()}
    context.publish_if_changed("installations", found)


def _disks(installations: List[MasterInstallation]) -> List["DiskRow"]:
    disks: List[DiskRow] = []
    for each in (each for each in installations if each.trusted):
        daemons = [daemon.subsystem for daemon in each.daemons.values()]
        folders = [("LOG", each.settings["LOG"])]
        if "SCHEDD" in daemons or "NEGOTIATOR" in daemons:
            folders.append(("SPOOL", each.settings.get("SPOOL", "")))
        if "STARTD" in daemons:
            folders += [("EXECUTE", path) for path in each.execute_folders()]
        for setting, path in folders:
            with contextlib.suppress(OSError):
                total, _, free = shutil.disk_usage(path)
                disk: DiskRow = {"setting": setting, "path": path, "total": total, "free": free}
                if hasattr(os, "statvfs"):
                    status = os.statvfs(path)
                    disk["inodes"], disk["free_inodes"] = status.f_files, status.f_favail
                disks.append(disk)
    return disks


CALLS = {"watch": watch, "refresh": refresh}
