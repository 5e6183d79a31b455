"""Looks at this machine's own configuration, programs, folders and credentials."""

import contextlib
import os
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple

from ..base.owner import UserAccount, account_named, account_of, current_account, open_regular, run_as
from ..base.refusal import explain
from ..base.system import IS_WINDOWS
from ..condor.installations import CONFIG_DEADLINE, MasterInstallation
from ..condor.local_daemons import local_daemon
from ..context import Context, Refusal
from .credentials import signing_keys, tokens
from .settings import read_settings, running_settings

if TYPE_CHECKING:
    from ...sources.remote.investigation import BadPath, ChangedFile, OnMachine

_TOGETHER = 2  # seconds within which files count as written by one change
_PROGRAMS_OF = {"STARTD": ("STARTER", "USER_JOB_WRAPPER"), "SCHEDD": ("SHADOW",)}
_WRITTEN_BY = {"SCHEDD": ("SPOOL", "JOB_QUEUE_LOG", "SHADOW_LOG"), "NEGOTIATOR": ("SPOOL",)}
_FOLDERS = ("LOG", "LOCK", "SPOOL", "EXECUTE")

Path = Tuple[str, str]  # a setting and its value


def inspect(context: Context, salt: str) -> "OnMachine":
    seen: OnMachine = {"time": time.time(), "not_run": {}}
    context.installations()  # waits for the configuration
    sites = context.scanner.masters.sites
    if not sites:
        seen["not_run"] = dict.fromkeys(("configuration", "files", "token", "key"), "HTCondor is not installed there")
        return seen
    installation = sites[0].installation
    for topics, look in (
        (("configuration",), _look_at_configuration),
        (("files",), _look_at_paths),
        (("token", "key"), _look_at_credentials),
    ):
        try:
            look(installation, seen, salt)
        except Exception as error:  # one test that cannot be run costs no other
            seen["not_run"].update(dict.fromkeys(topics, explain(error).why))
    return seen


def _look_at_configuration(installation: MasterInstallation, seen: "OnMachine", _salt: str) -> None:
    result = installation.run(["condor_config_val", "-summary"], CONFIG_DEADLINE)
    if not result.ok and not result.timed_out and not installation.run(["condor_config_val", "LOG"], 5).ok:
        seen["config_error"] = result.why
        return
    settings = seen["settings"] = read_settings(result)
    last_change = _last_change([where for _, where in settings.values()])
    if last_change:
        seen["last_change"] = last_change
    seen["not_reloaded"] = _not_reloaded(installation)


def _last_change(paths: List[str]) -> "Optional[ChangedFile]":
    times = sorted((os.stat(path).st_mtime, path) for path in set(paths) if os.path.isfile(path))
    if len(times) < 2 or times[-1][0] - times[-2][0] <= _TOGETHER:
        return None
    return {"path": times[-1][1], "changed": times[-1][0]}


def _not_reloaded(installation: MasterInstallation) -> Dict[str, Tuple[str, str]]:
    """Asks the daemon that matters most on this machine. A reconfig reaches them all together."""
    for daemon in ("STARTD", "SCHEDD", "COLLECTOR"):
        address = installation.address(daemon) if daemon in installation.daemons else None
        if address:
            with contextlib.suppress(Refusal):  # other rules tell of a daemon that does not answer
                running = running_settings(installation, local_daemon(installation, daemon), address)
                # Some settings and templates apply to one daemon only, so the files are read as that daemon would.
                listing = installation.run(["condor_config_val", "-subsystem", daemon, "-summary"], CONFIG_DEADLINE)
                in_files = {name: value for name, (value, _) in read_settings(listing).items()}
                either = {**in_files, **running}
                names = [name for name in either if in_files.get(name, "").split() != running.get(name, "").split()]
                return {name: (daemon, running.get(name, "")) for name in names}
    return {}


def _look_at_paths(installation: MasterInstallation, seen: "OnMachine", _salt: str) -> None:
    _expect_settings(installation)
    if IS_WINDOWS or not installation.trusted:
        raise Refusal("only the site's own HTCondor on Linux is tested")
    programs, written = _paths_of(installation)
    account = _daemons_account(installation)
    bad: List[BadPath] = []
    for setting, path in programs:
        bad += _bad_program(setting, path)
    for setting, path in written:
        bad += _bad_place(setting, path, account)
    seen["paths"], seen["bad_paths"] = len(programs) + len(written), bad


def _paths_of(installation: MasterInstallation) -> Tuple[List[Path], List[Path]]:
    """Returns the programs that this machine's daemons start, and the folders and files that they write."""
    settings = installation.settings
    programs = [name for name in ("PROCD", "SHARED_PORT") if settings.get(f"USE_{name}", "").lower() != "false"]
    written = ["LOG", "LOCK"]
    for daemon in installation.daemons.values():
        programs += [daemon.name, *_PROGRAMS_OF.get(daemon.subsystem, ())]
        written += [*_WRITTEN_BY.get(daemon.subsystem, ()), daemon.key("LOG")]

    def paths(names: List[str]) -> List[Path]:
        return [(name, settings[name]) for name in dict.fromkeys(names) if os.path.isabs(settings.get(name, ""))]

    execute = installation.execute_folders() if installation.runs("STARTD") else []
    return paths(programs), [*paths(written), *(("EXECUTE", path) for path in execute)]


def _daemons_account(installation: MasterInstallation) -> Optional[UserAccount]:
    """Returns the account that the daemons write as, if we can act as it."""
    uid = installation.settings.get("CONDOR_IDS", "").partition(".")[0]
    account = account_of(int(uid)) if uid.isdigit() else account_named("condor")
    if account and current_account().uid in (0, account.uid):
        return account
    return None


def _bad_program(setting: str, path: str) -> "List[BadPath]":
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return [{"setting": setting, "path": path, "problem": "missing"}]
    if not status.st_mode & 0o111 or os.statvfs(path).f_flag & os.ST_NOEXEC:
        return [{"setting": setting, "path": path, "problem": "not executable"}]
    if not status.st_size:
        return [{"setting": setting, "path": path, "problem": "empty"}]
    with contextlib.suppress(OSError, Refusal), os.fdopen(open_regular(path), "rb") as file:
        start = file.readline(256)
        interpreter = start[2:].strip(b" \t\n").split(b" ")[0]
        if start.startswith(b"#!") and not os.path.exists(interpreter):
            return [{"setting": setting, "path": path, "problem": "no interpreter"}]
    return []


def _bad_place(setting: str, path: str, account: Optional[UserAccount]) -> "List[BadPath]":
    is_folder = setting in _FOLDERS
    try:
        is_read_only = os.statvfs(path).f_flag & os.ST_RDONLY
    except FileNotFoundError:  # a daemon makes its files, but not their folders
        if is_folder:
            return [{"setting": setting, "path": path, "problem": "missing"}]
        return []
    except PermissionError:
        return []
    if is_folder and not os.path.isdir(path):
        return [{"setting": setting, "path": path, "problem": "no folder"}]
    if is_read_only:
        return [{"setting": setting, "path": path, "problem": "read-only"}]
    needed = os.W_OK | os.X_OK if is_folder else os.W_OK
    if account and not run_as(account, lambda: os.access(path, needed), 5):
        return [{"setting": setting, "path": path, "problem": "not writable"}]
    return []


def _look_at_credentials(installation: MasterInstallation, seen: "OnMachine", salt: str) -> None:
    _expect_settings(installation)
    methods = [value for name, value in installation.settings.items() if name.endswith("_AUTHENTICATION_METHODS")]
    seen["uses_tokens"] = not any(methods) or any("TOKEN" in value.upper() for value in methods)
    seen["keys"] = signing_keys(installation, salt)
    seen["tokens"] = tokens(installation)


def _expect_settings(installation: MasterInstallation) -> None:
    if not installation.settings:
        raise Refusal("its configuration cannot be read")
