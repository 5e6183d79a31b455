"""Recognises HTCondor's processes that no master leads to: those that lost their parent."""

import enum
import os
import re
from typing import List, NamedTuple, Optional

from ..base.system import comparable_path
from ..condor.installations import is_site_account
from .cgroups import Cgroups
from .masters import Site
from .reader import ProcessReader, Stat
from .starter_logs import is_slot_name

_ADOPTERS = ("systemd", "init", "tini", "dumb-init", "docker-init", "launchd")
_SERVICE = re.compile(r"/[^/]*condor[^/]*\.service(/[^/]+)?$")
_JOB_START_SLACK = 5


class StarterLink(enum.Enum):
    """What links a process to a starter that is not its ancestor."""

    MOUNT = "its container has the sandbox mounted"
    SESSION = "it is in the session of the job's first process"
    ENVIRONMENT = "its environment names the sandbox"
    FOLDER = "it works in the sandbox"


class StrayOrigin(NamedTuple):
    site: Site
    starter: int
    slot: Optional[str]
    clue: StarterLink


def is_genuine(reader: ProcessReader, stat: Stat) -> bool:
    """True if a process named like a daemon runs HTCondor's code, as far as we may look."""
    linked = reader.uses_condor_library(stat.pid)
    if linked is None:
        return stat.state != "Z"
    # Old releases are linked statically.
    beside = os.path.dirname(reader.executable(stat.pid) or "/")
    return linked or (is_site_account(reader.uid(stat.pid)) and _holds_daemons(beside))


def _holds_daemons(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, "condor_" + name)) for name in ("master", "startd", "preen"))


def was_adopted(stat: Stat, parent: Optional[Stat]) -> bool:
    return stat.pid > 2 and stat.ppid != 2 and (stat.ppid == 1 or parent is None or parent.name in _ADOPTERS)


def job_origin(reader: ProcessReader, stat: Stat, sites: List[Site]) -> Optional[StrayOrigin]:
    """Returns the starter that an adopted process seems to come from."""
    if reader.uid(stat.pid) == 0:  # HTCondor runs no job as root
        return None
    environment = reader.environment(stat.pid) if stat.state != "D" else {}
    slot = environment.get("_CONDOR_SLOT", "")
    by_environment = _sandbox_origin([environment.get("_CONDOR_SCRATCH_DIR", "")], sites, StarterLink.ENVIRONMENT)
    if by_environment:
        return by_environment._replace(slot=slot if is_slot_name(slot) else None)
    by_folder = _sandbox_origin([reader.cwd(stat.pid) or ""], sites, StarterLink.FOLDER)
    if environment and not by_folder:
        return None
    return _session_origin(reader, stat, sites) or by_folder


def container_origin(reader: ProcessReader, stat: Stat, sites: List[Site]) -> Optional[StrayOrigin]:
    """Returns the starter whose sandbox the container has mounted. Anyone may read that, and only Docker can do it."""
    if reader.uid(stat.pid) == 0:
        return None
    return _sandbox_origin(reader.mount_points(stat.pid), sites, StarterLink.MOUNT)


def came_from_the_service(reader: ProcessReader, cgroups: Cgroups, stat: Stat, site: Site) -> bool:
    """True for a user's process in the cgroup of condor.service. It came from a job, even if nothing tells which."""
    installation = site.installation
    uid = reader.uid(stat.pid)
    if installation.master is None or uid == installation.owner.uid or is_site_account(uid):
        return False
    service = cgroups.of(installation.master) or ""
    return bool(_SERVICE.search(service)) and cgroups.of(stat.pid) == service


def _sandbox_origin(paths: List[str], sites: List[Site], clue: StarterLink) -> Optional[StrayOrigin]:
    folders = [(folder, site) for site in sites for folder in site.installation.execute_folders()]
    # A glidein's execute folder lies inside a sandbox, so the longest comes first.
    for folder, site in sorted(folders, key=lambda each: -len(each[0])):
        for path in paths:
            found = re.match(re.escape(comparable_path(folder)) + r"[/\\]+dir_(\d+)([/\\]|$)", comparable_path(path))
            if found:
                return StrayOrigin(site, int(found.group(1)), None, clue)
    return None


def _session_origin(reader: ProcessReader, stat: Stat, sites: List[Site]) -> Optional[StrayOrigin]:
    for site in sites:
        run = site.starter_logs.by_job_pid.get(stat.session)
        if run is None:
            continue
        leader = reader.stat(stat.session) or stat
        # A session that began after the log's last line only reuses the number.
        if reader.started(leader.birth) <= run.written + _JOB_START_SLACK:
            return StrayOrigin(site, run.starter, run.slot, StarterLink.SESSION)
    return None
