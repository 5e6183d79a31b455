"""How Windows differs in paths, programs, files and rights. Its processes differ in `processes/windows_reader.py`."""

import os
import shutil
import sys
from typing import List, NamedTuple, Optional, Sequence

IS_WINDOWS = sys.platform == "win32"

# A script's path follows its interpreter and perhaps one option. On Windows it follows `cmd.exe /Q /C`.
WORDS_THAT_NAME_A_PROGRAM = 4 if IS_WINDOWS else 3

# A daemon touches its log every minute. On Windows that moves mtime, which then does not date the last line.
MTIME_DATES_LAST_LINE = not IS_WINDOWS

_SERVICE_NAME = "condor"


class WindowsService(NamedTuple):
    """HTCondor's service on Windows. Only an administrator can change what it runs, and as whom."""

    program: str
    pid: Optional[int]  # None while it is stopped
    is_stopping: bool


def comparable_path(path: str) -> str:
    """Returns a form that is equal for two spellings of one path. Windows ignores case, and takes both slashes."""
    return os.path.normcase(os.path.normpath(path)) if IS_WINDOWS and path else path


def find_program(name: str, folders: Sequence[str]) -> Optional[str]:
    """Returns the program's path in the first of those folders that has it. The current folder is never searched."""
    absolute = [folder for folder in folders if os.path.isabs(folder)]
    if not IS_WINDOWS:
        return shutil.which(name, path=os.pathsep.join(absolute))
    candidates = (os.path.join(folder, name + ".exe") for folder in absolute)
    return next(filter(os.path.isfile, candidates), None)


def system_program_folders(search_path: Optional[str] = None) -> List[str]:
    """Returns the folders in which to look for a program of the system's. `search_path` stands in for PATH.

    On Windows any user can create a folder such as C:\\bin, and PATH often names such folders, so it is not used.
    """
    if IS_WINDOWS:
        return [os.path.join(os.environ["SYSTEMROOT"], "System32")]
    if search_path is None:
        search_path = os.environ.get("PATH", "")
    return os.pathsep.join([search_path, os.defpath]).split(os.pathsep)


def tool_folders(master_program: Optional[str], search_path: str) -> List[str]:
    """Returns the folders in which to look for HTCondor's tools. On Windows that is the service's folder alone."""
    if IS_WINDOWS:
        service = windows_service()
        return [os.path.dirname(service.program)] if service else []
    folders: List[str] = []
    if master_program:
        beside_master = os.path.dirname(master_program)
        folders += [os.path.join(os.path.dirname(beside_master), "bin"), beside_master]
    return [*folders, *system_program_folders(search_path), "/usr/sbin"]


def windows_service() -> Optional[WindowsService]:
    """Returns None if the service is not installed, and on every other system."""
    if sys.platform != "win32":
        return None
    import psutil

    try:
        service = psutil.win_service_get(_SERVICE_NAME)
        command, pid, status = service.binpath(), service.pid(), service.status()
    except (psutil.Error, OSError):
        return None
    return WindowsService(program_in(os.path.expandvars(command)), pid, status == "stop_pending")


def program_in(command: str) -> str:
    """Returns the program of a service's command line, which may hold blanks with or without quotes around it."""
    end = command.lower().find(".exe")
    program = command if end < 0 else command[: end + len(".exe")]
    return program.strip('"')


def is_privileged() -> bool:
    """True for root, and for an elevated administrator on Windows."""
    if sys.platform != "win32":
        return os.geteuid() == 0
    import ctypes

    return bool(ctypes.windll.shell32.IsUserAnAdmin())


def open_to_read(path: str, follow: bool, folder: Optional[int]) -> int:
    """Returns a descriptor that does not keep a daemon from renaming or deleting the file."""
    if sys.platform != "win32":
        flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
        return os.open(path, flags if follow else flags | os.O_NOFOLLOW, dir_fd=folder)
    import _winapi
    import msvcrt

    share_read_write_delete = 7  # os.open leaves out FILE_SHARE_DELETE, which a rename needs too
    try:
        handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, share_read_write_delete, 0, _winapi.OPEN_EXISTING, 0, 0)
    except OSError as error:
        error.filename = path
        raise
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)
