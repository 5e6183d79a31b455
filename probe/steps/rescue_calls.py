"""The calls on rescues. Every screen asks for their list, so what a delivery needs is imported late."""

import contextlib
import os
import queue
from typing import TYPE_CHECKING, Any, ContextManager, List, Optional, Tuple

from ..base.refusal import Refusal, explain
from ..base.state import ROOTS_STATE
from ..condor.query import patience
from ..context import Context, Request
from ..rescue import save, stored
from . import audit

if TYPE_CHECKING:
    from ...sources.remote.rescues import (
        Contents,
        ContentsArgs,
        DeliverySurvey,
        FeedArgs,
        LastRunsArgs,
        ListArgs,
        Parcel,
        PieceBatch,
        ReadArgs,
        RescueEntry,
        RescueList,
    )

LISTING_PART = 16 << 20  # half of the longest message


def _folders_in_audit_log(context: Context) -> List[str]:
    """Returns the folders that rescues have gone to. The log only grows, so it is read when its size changes."""
    try:
        size = os.stat(audit.log_path()).st_size
    except OSError:
        size = None
    known = context.shared.get("rescue folders")
    if known is None or size is None or known[0] != size:
        folders = sorted({os.path.dirname(os.path.dirname(path)) for path in audit.rescued_paths()})
        known = context.shared["rescue folders"] = size, folders
    return known[1]


def _find(context: Context, also_in: Optional[str]) -> "Tuple[List[RescueEntry], List[str]]":
    """Returns the rescues that were found, and the reasons why there may be more."""
    folders = [save.rescue_dir_path(None, ()), save.rescue_dir_path(also_in, ())]
    rescues: "List[RescueEntry]" = []
    troubles: List[str] = []
    try:
        folders += _folders_in_audit_log(context)
    except Refusal as refusal:
        troubles.append(refusal.why)
    for folder in dict.fromkeys(folders):
        try:
            rescues += stored.rescues_in(folder)
        except OSError as error:
            troubles.append(explain(error).why)
    return rescues, troubles


def undelivered(context: Context) -> "List[RescueEntry]":
    return [each for each in _find(context, None)[0] if not each["delivered"]]


def list_rescues(context: Context, request: "Request[ListArgs]") -> "RescueList":
    rescues, troubles = _find(context, request.args["dir"])
    if os.geteuid() != 0 and os.path.isdir(ROOTS_STATE):
        troubles.append(f"Those that root has made, in {ROOTS_STATE}, take root or --sudo")
    return {"rescues": rescues, "troubles": troubles, "read_only": context.read_only}


def _taking_time(request: "Request[Any]") -> ContextManager[None]:
    """Reports progress while the block runs, so that the caller does not give up."""
    return patience(5, lambda: request.progress({}))


def batch_queue(context: Context, stream: str) -> "queue.Queue[FeedArgs]":
    return context.shared.setdefault("deliveries", {}).setdefault(stream, queue.Queue(1))


def contents(context: Context, request: "Request[ContentsArgs]") -> "Contents":
    from ..rescue import listing
    from ..rescue.listing_cache import listings

    args = request.args
    with _taking_time(request):
        packed = listing.pack(listings(context).get(args, afresh=not args["follow"] and not args["offset"]))
    return {"part": packed[args["offset"] : args["offset"] + LISTING_PART], "length": len(packed)}


def find_destination(context: Context, request: "Request[Parcel]") -> "DeliverySurvey":
    from ..rescue.destination import Delivery

    with _taking_time(request):
        return Delivery(context.installation(), request.args).describe()


def last_runs(context: Context, request: "Request[LastRunsArgs]") -> List[str]:
    from ..rescue.finding_job import last_machines

    return last_machines(context.installation(), request.args["job"], request.args["schedd"])


def read(context: Context, request: "Request[ReadArgs]") -> "PieceBatch":
    from ..rescue import sending
    from ..rescue.listing_cache import listings

    context.refuse_if_read_only()
    args = request.args
    with _taking_time(request):
        items = listings(context).get(args).items
        return sending.read_batch(args["path"], items, args["wanted"], args["first"], args["offset"])


def feed(context: Context, request: "Request[FeedArgs]") -> None:
    """Returns once the step has room for the batch, which paces the caller."""
    context.refuse_if_read_only()
    batches = batch_queue(context, request.args["stream"])
    with _taking_time(request):
        while not (request.cancelled.is_set() or context.closing.is_set()):
            with contextlib.suppress(queue.Full):
                batches.put(request.args, timeout=0.5)
                return


CALLS = {
    "list": list_rescues,
    "contents": contents,
    "destination": find_destination,
    "last_runs": last_runs,
    "read": read,
    "feed": feed,
}
