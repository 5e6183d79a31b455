"""The audit log: one JSON object a line, only ever appended to."""

import contextlib
import json
import os
import stat
import time
from typing import TYPE_CHECKING, List, Optional

from ..base.owner import current_account
from ..base.redaction import redact_value
from ..base.refusal import Refusal
from ..base.state import state_folder
from ..context import Context, Json, Request

if TYPE_CHECKING:
    from ...sources.remote.protocol import NoArgs
    from ...sources.remote.steps import AuditLog

VERSION = 1
MOST_READ = 1 << 19


def log_path() -> str:
    return os.path.join(state_folder(), "audit.log")


def _open(path: str, flags: int) -> int:
    fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise OSError(0, "not a regular file")
    return fd


def append(entry: Json, path: Optional[str] = None) -> Optional[str]:
    """Adds an entry to the log. Returns a warning if it had to go to syslog instead.

    A full disk must not stop the action that cures a full disk.
    """
    path = path or log_path()
    who = {
        "user": current_account().name,
        "sudo_user": os.environ.get("SUDO_USER"),
        "from": os.environ.get("SSH_CONNECTION", "").partition(" ")[0] or None,
    }
    masked = redact_value(entry)
    if "rescued" in entry:  # rescues are found again by these paths
        masked["rescued"] = entry["rescued"]
    line = json.dumps(dict(masked, version=VERSION, time=round(time.time(), 3), **who), sort_keys=True)
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(_open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT), "ab", buffering=0) as log:
            size = os.fstat(log.fileno()).st_size
            data = line.encode() + b"\n"
            ends_in_mid_line = size > 0 and os.pread(log.fileno(), 1, size - 1) != b"\n"
            if ends_in_mid_line:
                data = b"\n" + data
            if log.write(data) != len(data):
                raise OSError(0, "the disk is full")
            os.fsync(log.fileno())
    except OSError as error:
        import syslog

        syslog.syslog(syslog.LOG_AUTH | syslog.LOG_NOTICE, "condortop: " + line)
        return "The audit log {} could not be written ({}); its entries went to syslog.".format(path, error.strerror)
    return None


def newest(path: str) -> List[Json]:
    """The entries in the log's last half megabyte, oldest first."""
    try:
        with open(_open(path, os.O_RDONLY), "rb") as log:
            log.seek(max(0, os.fstat(log.fileno()).st_size - MOST_READ))
            lines = log.read(MOST_READ).splitlines()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Refusal("The audit log {} cannot be read: {}".format(path, error.strerror)) from None
    entries: List[Json] = []
    for line in lines:
        if line.startswith(b"{"):
            with contextlib.suppress(ValueError):
                entries.append(json.loads(line.decode("utf-8", "replace")))
    return entries


def rescued_paths() -> List[str]:
    """Returns the path of every rescue that the log mentions, wherever it was put."""
    paths: List[str] = []
    try:
        with open(_open(log_path(), os.O_RDONLY), "rb") as log:
            for line in log:
                if b'"rescued": ["' in line:
                    with contextlib.suppress(ValueError):
                        paths += json.loads(line.decode("utf-8", "replace")).get("rescued", ())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Refusal("The audit log {} cannot be read: {}".format(log_path(), error.strerror)) from None
    return paths


def read(context: Context, request: "Request[NoArgs]") -> "AuditLog":
    if not hasattr(os, "geteuid"):
        raise Refusal("Actions, and so the audit log, need Linux")
    return {"path": log_path(), "entries": newest(log_path())}


CALLS = {"read": read}
