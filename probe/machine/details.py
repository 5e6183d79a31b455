"""What a drill-down shows: a whole ClassAd, or one process up close."""

import contextlib
import importlib
import os
import re
import sys
from typing import TYPE_CHECKING, Any, Callable, Iterator, List, Optional, Tuple

from ..base.names import SlotName
from ..base.refusal import Refusal, explain
from ..condor.ads import WholeAd, quote
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, HISTORY, QUEUE, STARTD, ToolQuery, ask
from ..condor.schedds import local_schedds
from ..context import Context, Request
from ..processes.family import STARTER
from .sandbox import read_ad

if TYPE_CHECKING:
    from ...sources.remote.details import AdArgs, FoundAd, ProcessArgs, ProcessDetails
    from ...sources.remote.waits import WaitFields

DEADLINE = 5  # someone is waiting, and there are other places to look
MAX_FILES = 500
_PRIVATE = re.compile(r"(capability|(child|split)?claimid(s|list)?|transferkey|_condor_priv\w*)$", re.IGNORECASE)

AdSource = Tuple[str, Callable[[], WholeAd]]


def ad(context: Context, request: "Request[AdArgs]") -> "FoundAd":
    args = request.args
    passed_over: List[str] = []
    places = _job_places if args.get("job") else _slot_places
    for origin, fetch in places(context, args):
        try:
            found = fetch()
        except (OSError, Refusal) as error:
            passed_over.append(f"{origin}: {explain(error).why}")
            continue
        if found:
            attributes = [(name, "(private)" if _PRIVATE.match(name) else value) for name, value in found]
            attributes.sort(key=lambda pair: pair[0].lower())
            return {"attributes": attributes, "origin": origin, "passed_over": passed_over}
        passed_over.append(f"{origin}: has no such ad")
    raise Refusal("no ClassAd could be had. " + "; ".join(passed_over))


def _query(installation: MasterInstallation, query: ToolQuery) -> WholeAd:
    ads = ask(installation, query, DEADLINE).whole_ads()
    return ads[0] if ads else []


def _starter(context: Context, slot: Optional[str], job: Optional[str]) -> Optional[int]:
    starters = (each for each in context.scanner.members.values() if each.role == STARTER)
    return next((each.pid for each in starters if slot in (None, each.slot) and job in (None, each.job)), None)


def _slot_places(context: Context, args: "AdArgs") -> Iterator[AdSource]:
    slot, main = args.get("slot") or "", context.installation()
    here = main.settings.get("FULL_HOSTNAME", "")
    host = args.get("host") or here
    startds = [(each, daemon.name) for each in context.installations() for daemon in each.runs("STARTD")]
    bare_slot = SlotName.on_machine(slot).slot
    suffix = slot[len(bare_slot) :]
    own, startd = next((pair for pair in startds if pair[0].slot_suffix_of(pair[1]) == suffix), (main, "STARTD"))
    name = bare_slot if host == here else slot
    prefix = quote(name + "@")
    named = f"Machine == {quote(host)} && (substr(Name, 0, size({prefix})) == {prefix} || Name == Machine)"
    if host == here:
        address = own.address(startd)
        if address:
            yield "startd", lambda: _query(own, ToolQuery(STARTD, (), named, address=address))
        starter = _starter(context, slot, None)
        if starter:
            yield "sandbox", lambda: read_ad(context, starter, ".machine.ad")
    yield "collector", lambda: _query(own, ToolQuery(COLLECTOR, (), named, pool=args.get("pool")))


def _job_places(context: Context, args: "AdArgs") -> Iterator[AdSource]:
    job, main = args.get("job", ""), context.installation()
    if not re.match(r"\d+\.\d+$", job):
        raise Refusal(f"{job} is not a job id")
    # Only the slot tells that a starter's job is this one, and not another schedd's of the same id.
    starter = _starter(context, args.get("slot"), job) if args.get("slot") else None
    if starter:
        yield "sandbox", lambda: read_ad(context, starter, ".job.ad")
    is_of_own_schedd = not args.get("slot") and len(local_schedds(main)) == 1
    if args.get("schedd") or is_of_own_schedd:
        query = ToolQuery(QUEUE, name=args.get("schedd"), pool=args.get("pool"), job=job)
        yield "schedd", lambda: _query(main, query)
        yield "history", lambda: _query(main, query._replace(source=HISTORY, limit=1))


def process(context: Context, request: "Request[ProcessArgs]") -> "ProcessDetails":
    pid, reader = request.args["pid"], context.scanner.reader
    stat = reader.stat(pid)
    if stat is None or stat.birth != request.args["birth"]:
        raise Refusal(f"process {pid} has ended")
    files, sockets, io = _open_files(pid), _sockets(pid), reader.io(pid)
    return {
        "argv": reader.argv(pid) if stat.state != "D" else [],
        "executable": reader.executable(pid),
        "cwd": reader.cwd(pid),
        "wait_channel": _wait_channel(pid),
        "waits": _waiting_for(pid),
        "threads": stat.threads,
        "io": (io[0], io[1]) if io else None,
        "files": files or [],
        "sockets": sockets,
        "hidden": None if files is not None else "Its files are shown to its owner and to root: try --sudo.",
    }


def _waiting_for(pid: int) -> Optional["WaitFields"]:
    if sys.platform != "linux":
        return None
    from ..waits.calls import waiting_for

    return waiting_for(pid)


def _wait_channel(pid: int) -> Optional[str]:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/wchan") as file:
        return file.read(200).strip("0") or None
    return None


def _psutil_process(pid: int) -> Any:
    return importlib.import_module("psutil").Process(pid)


def _open_files(pid: int) -> Optional[List[Tuple[int, str]]]:
    """Links are only read: psutil would stat each file, and hang where the process does."""
    if not os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(Exception):
            return [(each.fd, each.path) for each in _psutil_process(pid).open_files()][:MAX_FILES]
    try:
        numbers = sorted(map(int, os.listdir(f"/proc/{pid}/fd")))
    except OSError:
        return None
    files: List[Tuple[int, str]] = []
    for number in numbers[:MAX_FILES]:
        with contextlib.suppress(OSError):
            files.append((number, os.readlink(f"/proc/{pid}/fd/{number}")))
    if numbers and not files:
        return None  # the links may be listed, but not read
    return files


def _sockets(pid: int) -> List[str]:
    """Returns the connections where psutil is installed. Elsewhere they show among the open files."""
    with contextlib.suppress(Exception):
        process = _psutil_process(pid)
        connections = getattr(process, "net_connections", None) or process.connections
        ends = [([":".join(map(str, end)) for end in (c.laddr, c.raddr) if end], c.status) for c in connections()]
        return [f"{' -> '.join(pair)} {status}" for pair, status in ends][:MAX_FILES]
    return []


CALLS = {"ad": ad, "process": process}
