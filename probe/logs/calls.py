"""The calls on logs: follow them all, page through one, and fetch another machine's."""

import time
from typing import TYPE_CHECKING, Any, Dict

from ..context import Context, Refusal, Request
from . import history
from .fetch import Fetched
from .files import close_all, find
from .paging import read_page
from .watch import LogWatcher

if TYPE_CHECKING:
    from ...sources.remote.logs import CopyPageArgs, FetchArgs, FetchedLog, LogPage, LogsWatchArgs, PageArgs

POLL = 0.5
POLL_IN_A_FLOOD = 0.03  # small portions, between which the screen answers keys
_FLOOD = 8 << 10


def watch(context: Context, request: "Request[LogsWatchArgs]") -> None:
    """Starts to follow all logs. `resume` maps a log's name to the place that an earlier connection had reached."""
    watcher = LogWatcher(context.installations, lambda data: context.publish("logs", data), request.args.get("resume"))
    context.shared["logs"] = watcher
    context.publish("logs", {"zone": history.zone(time.time())})

    def gather() -> None:
        before = watcher.sent
        while watcher.step() and context.shared["logs"] is watcher and not context.closing.is_set():
            pass
        context.loops["logs"].seconds = POLL_IN_A_FLOOD if watcher.sent - before > _FLOOD else POLL

    context.every("logs", POLL, gather)


def read(context: Context, request: "Request[PageArgs]") -> "LogPage":
    """Returns a page of the file `file` of the log `name`, with a list of all the log's files."""
    args = request.args
    watcher = context.shared.get("logs")
    log = watcher.logs.get(args["name"]) if watcher else None
    if log is None:
        raise Refusal("{} is not among this machine's logs".format(args["name"]))
    files = log.open_all()
    try:
        written = [file for file in files if file.size]
        file = next(iter(find(written, args["file"])), None)
        if file is None:
            return {"files": [(each.identity(), each.size) for each in written]}
        page = read_page(file.stream, args)
        page["files"] = [(args["file"] if each is file else each.identity(), each.size) for each in written]
        return page
    finally:
        close_all(files)


def fetch(context: Context, request: "Request[FetchArgs]") -> "FetchedLog":
    """Copies the log `log` (`STARTD`, `STARTER.slot1_1`, `STARTD.old`) of `machine` here, for `fetched`."""
    return _copies(context).fetch(context.installation(), request.args)


def fetched(context: Context, request: "Request[CopyPageArgs]") -> "LogPage":
    return _copies(context).read(request.args)


def _copies(context: Context) -> Fetched:
    return context.shared.setdefault("logs.fetched", Fetched())


CALLS: Dict[str, Any] = {"watch": watch, "read": read, "fetch": fetch, "fetched": fetched}
