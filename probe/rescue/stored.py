"""The rescues on this machine: reading their manifests, marking one as delivered, and removing one."""

import contextlib
import json
import os
import stat
import time
from typing import TYPE_CHECKING, Any, Dict, Generator, List, NamedTuple, Optional, Set, Type, TypeVar

from ..base.owner import open_regular
from ..base.refusal import Refusal, explain
from ..context import Json
from .save import (
    DELETED_MEANWHILE,
    MANIFEST,
    MANIFEST_VERSION,
    PARTIAL,
    WHOLE_SANDBOX,
    clear_partials,
    is_private,
    opened_folder,
    remove_files,
)
from .walking import CREDENTIAL, LINK_TO, SPECIAL

if TYPE_CHECKING:
    from ...sources.remote.rescues import Delivered, RescueEntry

T = TypeVar("T")

RECEIPT = "delivered.json"
RECEIPT_VERSION = 1
MOST_NAMED = 20
LARGEST_MANIFEST = 256 << 20


@contextlib.contextmanager
def opened_rescue(path: str) -> Generator[int, None, None]:
    """Opens a rescue's folder, which must be private to us: in a place like /tmp anyone can make a look-alike."""
    with opened_folder(path) as folder:
        if not is_private(os.fstat(folder)):
            raise Refusal(f"{path} is not private to the user who runs condortop, so it is not trusted")
        yield folder


def _load(folder: int, name: str, newest_version: int) -> Json:
    with open(open_regular(name, follow=False, folder=folder), "rb") as file:
        try:
            content: Json = dict(json.loads(file.read(LARGEST_MANIFEST).decode()))
        except (ValueError, TypeError):
            raise Refusal(f"its {name} is damaged") from None
    if content.get("version") not in range(1, newest_version + 1):
        raise Refusal(f"its {name} is of format {content.get('version')}, which takes a newer condortop")
    return content


def _manifest(folder: int) -> Json:
    """Returns the rescue's manifest, with an older version's fields brought up to date."""
    manifest = _load(folder, MANIFEST, MANIFEST_VERSION)
    if manifest["version"] == 1:
        manifest["account"] = manifest.get("owner")
        has_ended = str(manifest.get("ending")).startswith(("exited", "died", "ended"))
        manifest["job_state"] = "ended" if has_ended else "unknown"
    return manifest


class Remarks(NamedTuple):
    """What a manifest says of the sandbox beyond the files that were saved."""

    sandbox: str
    account: str
    links: Dict[str, str]  # those that were not kept as links, each with its target
    unread: List[str]  # files and folders that could not be copied
    streams: Dict[str, str]  # each stream's name, by the file that holds its unsent end
    untouched: Optional[Set[str]]


def read_remarks(folder: int) -> Remarks:
    manifest = _manifest(folder)
    try:
        untouched = set(manifest["untouched"]) if "untouched" in manifest else None
        streams = dict(manifest.get("streams", {}))
        remarks = Remarks(str(manifest.get("sandbox")), str(manifest.get("account")), {}, [], streams, untouched)
        for name, why in manifest.get("left_out", ()):
            if why.startswith(LINK_TO):
                remarks.links[name] = why[len(LINK_TO) :]
            elif why not in (CREDENTIAL, SPECIAL) and name != WHOLE_SANDBOX:
                remarks.unread.append(name.rstrip("/"))
    except (TypeError, ValueError, AttributeError):
        raise Refusal(f"its {MANIFEST} is damaged") from None
    return remarks


def _field(content: Json, name: str, kind: Type[T]) -> Optional[T]:
    value = content.get(name)
    return value if isinstance(value, kind) else None


def _time_in(content: Json) -> float:
    seconds = _field(content, "time", float) or _field(content, "time", int) or 0
    return seconds if 0 < seconds < 4e9 else 0


def _receipt(folder: int) -> "Optional[Delivered]":
    try:
        receipt = _load(folder, RECEIPT, RECEIPT_VERSION)
    except (OSError, Refusal):  # it then counts as undelivered, and delivering it again does no harm
        return None
    return {
        "time": _time_in(receipt),
        "host": str(receipt.get("host")),
        "folder": str(receipt.get("folder")),
        "files": _field(receipt, "files", int) or 0,
    }


def _first_few(manifest: Json, name: str) -> List[Any]:
    value: Any = manifest.get(name)
    return value[:MOST_NAMED] if type(value) is list else []  # pyright: ignore[reportUnknownVariableType]


def describe(path: str) -> "RescueEntry":
    """Describes a rescue for the list. One that cannot be read is still listed, with the reason."""
    manifest: Json = {}
    delivered = trouble = None
    try:
        with opened_rescue(path) as folder:
            manifest = _manifest(folder)
            delivered = _receipt(folder)
    except (OSError, Refusal) as error:
        trouble = explain(error).why
    owner = _field(manifest, "owner", str)
    return {
        "path": path,
        "job": _field(manifest, "job", str),
        "global_job_id": _field(manifest, "global_job_id", str),
        "schedd": _field(manifest, "schedd", str),
        "submit_host": _field(manifest, "submit_host", str),
        "owner": owner,
        "owner_confirmed": manifest.get("owner_confirmed") is True,
        "account": _field(manifest, "account", str),
        "run_started": _field(manifest, "run_started", int),
        "is_precaution": manifest.get("precaution") is True,
        "flaw": _flaw(manifest),
        "time": _time_in(manifest),
        "slot": _field(manifest, "slot", str),
        "ending": _field(manifest, "ending", str) or "unknown",
        "job_state": _field(manifest, "job_state", str),
        "exit_code": _field(manifest, "exit_code", int),
        "exit_signal": _field(manifest, "exit_signal", int),
        "files": _field(manifest, "files", int) or 0,
        "size": _field(manifest, "size", int) or 0,
        "output_in_place": _field(manifest, "output_in_place", str),
        "left_out": [_as_line(each) for each in _first_few(manifest, "left_out")],
        "suspected": [str(each) for each in _first_few(manifest, "suspected")],
        "delivered": delivered,
        "trouble": trouble,
    }


def _flaw(manifest: Json) -> Optional[str]:
    """Returns why the rescue may not be all that the job left, or None."""
    if _first_few(manifest, "changing"):
        return "files kept changing while they were copied"
    if [WHOLE_SANDBOX, DELETED_MEANWHILE] in _first_few(manifest, "left_out"):
        return DELETED_MEANWHILE
    return _field(manifest, "stream_trouble", str) or None


def _as_line(name_and_why: Any) -> str:
    if not hasattr(name_and_why, "__iter__"):
        return str(name_and_why)
    return ": ".join(map(str, name_and_why))[:300]


def rescues_in(rescue_dir: str) -> "List[RescueEntry]":
    try:
        names = sorted(os.listdir(rescue_dir))
    except FileNotFoundError:
        return []
    paths = [os.path.join(rescue_dir, name) for name in names if name.startswith("job-") and not name.endswith(PARTIAL)]
    return [describe(path) for path in paths if _is_our_folder(path)]


def _is_our_folder(path: str) -> bool:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()


def mark_delivered(path: str, host: str, job_folder: str, files: int) -> None:
    receipt = {"version": RECEIPT_VERSION, "time": time.time(), "host": host, "folder": job_folder, "files": files}
    with opened_rescue(path) as folder:
        _load(folder, MANIFEST, MANIFEST_VERSION)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        with open(os.open(RECEIPT + PARTIAL, flags, 0o600, dir_fd=folder), "w") as out:
            json.dump(receipt, out, indent=1, sort_keys=True)
            out.flush()
            os.fsync(out.fileno())
        os.rename(RECEIPT + PARTIAL, RECEIPT, src_dir_fd=folder, dst_dir_fd=folder)
        os.fsync(folder)


def discard(path: str, even_undelivered: bool = False) -> None:
    with opened_rescue(path) as folder:
        _load(folder, MANIFEST, MANIFEST_VERSION)
        if _receipt(folder) is None and not even_undelivered:
            raise Refusal(f"{path} has not been delivered, so it is kept")
        remove_files(folder)
        if "files" in os.listdir(folder):
            raise Refusal(f"Not all of {path}/files could be deleted")
        for name in os.listdir(folder):  # the receipt, and any evidence of the stuck process
            os.unlink(name, dir_fd=folder)
    os.rmdir(path)
    with opened_folder(os.path.dirname(path)) as parent:
        clear_partials(parent)
