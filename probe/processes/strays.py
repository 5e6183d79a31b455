"""Recognises HTCondor's processes that no master leads to: those that lost their parent."""

import os
import re
from typing import List, NamedTuple, Optional

from ..condor.installations import is_site_account
from .masters import Site
from .reader import Reader, Stat
from .starter_logs import is_slot_name

_ADOPTERS = ("systemd", "init", "tini", "dumb-init", "docker-init", "launchd")
_JOB_START_SLACK = 5


class Origin(NamedTuple):
    site: Site
    starter: int
    slot: Optional[str]


def is_genuine(reader: Reader, stat: Stat) -> bool:
    """Whether a process named like a daemon runs HTCondor's code, as far as we may look."""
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


def job_origin(reader: Reader, stat: Stat, sites: List[Site]) -> Optional[Origin]:
    """The starter that an adopted process came from: by its sandbox, or by the session that StarterLog names."""
    if reader.uid(stat.pid) == 0:  # HTCondor runs no job as root
        return None
    environment = reader.environment(stat.pid) if stat.state != "D" else {}
    slot = environment.get("_CONDOR_SLOT", "")
    for site in sites:
        for path in (environment.get("_CONDOR_SCRATCH_DIR"), reader.cwd(stat.pid)):
            for folder in site.installation.execute_folders():
                found = re.match(re.escape(folder) + r"[/\\]+dir_(\d+)([/\\]|$)", path or "")
                if found:
                    return Origin(site, int(found.group(1)), slot if is_slot_name(slot) else None)
    if environment:
        return None
    for site in sites:
        run = site.starter_logs.by_job_pid.get(stat.session)
        leader = reader.stat(stat.session) or stat
        # A session that began after the log's last line only reuses the number.
        if run and reader.started(leader.birth) <= run.written + _JOB_START_SLACK:
            return Origin(site, run.starter, run.slot)
    return None
