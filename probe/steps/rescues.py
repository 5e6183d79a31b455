"""The calls and steps that deliver a rescue, and discard one that has been delivered.

Two probes take part in a delivery. The caller reads batches from the one that has the rescue, and feeds them to the
step that runs on the submit host.
"""

import contextlib
import queue
import threading
import time
from typing import TYPE_CHECKING, Any, ContextManager, Dict, List, Tuple

from ..base.owner import run_as
from ..base.refusal import Refusal
from ..base.text import listed
from ..condor.query import patience
from ..context import Context, Request
from ..rescue import listing, receiving, sending, stored
from ..rescue.destination import SLOWEST_DISK, Delivery
from ..rescue.finding_job import last_machines
from .session import DONE, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote.rescues import (
        Contents,
        ContentsArgs,
        DeliverOrder,
        DeliverySurvey,
        DiscardOrder,
        FeedArgs,
        LastRunsArgs,
        MarkOrder,
        Parcel,
        Piece,
        PieceBatch,
        ProveOrder,
        ReadArgs,
        RescueArgs,
    )

WRITING = 120  # seconds for one batch, besides the time to check its files
LONGEST_PAUSE = 6 * 3600  # between batches; the other probe may have to take the checksums again
LISTING_PART = 16 << 20  # half of the longest message
MOST_NAMED = 5
MOST_LISTINGS = 8
_ARRIVAL_NOTES = {
    receiving.BESIDE: "Where a name was taken, the job's file got another",
    receiving.REPLACED: "Where the job's file replaced one, as HTCondor would have it, the older is kept",
}


def _taking_time(request: "Request[Any]") -> ContextManager[None]:
    """Reports progress while the block runs, so that the caller does not give up."""
    return patience(5, lambda: request.progress({}))


def _batches(context: Context, stream: str) -> "queue.Queue[FeedArgs]":
    return context.shared.setdefault("deliveries", {}).setdefault(stream, queue.Queue(1))


class _ListingCache:
    """The latest listings. Every batch refers to one, and taking the checksums reads the whole rescue."""

    def __init__(self) -> None:
        self._kept: Dict[Tuple[str, ...], listing.RescueListing] = {}  # by the rescue's path and the links followed
        self._lock = threading.Lock()

    def get(self, args: "RescueArgs", afresh: bool = False) -> listing.RescueListing:
        path, follow = args["path"], args["follow"]
        known = self._kept.get((path, *follow))
        if known is not None and not afresh:
            return known
        if follow:
            known = listing.with_links_followed(path, self.get({"path": path, "follow": []}), follow)
        else:
            known = listing.list_rescue(path)
        with self._lock:
            self._kept = dict(list(self._kept.items())[1 - MOST_LISTINGS :])
            self._kept[(path, *follow)] = known
        return known


def _listings(context: Context) -> _ListingCache:
    return context.shared.setdefault("rescue listings", _ListingCache())


def contents(context: Context, request: "Request[ContentsArgs]") -> "Contents":
    args = request.args
    with _taking_time(request):
        packed = listing.pack(_listings(context).get(args, afresh=not args["follow"] and not args["offset"]))
    return {"part": packed[args["offset"] : args["offset"] + LISTING_PART], "length": len(packed)}


def find_destination(context: Context, request: "Request[Parcel]") -> "DeliverySurvey":
    with _taking_time(request):
        return Delivery(context.installation(), request.args).describe()


def last_runs(context: Context, request: "Request[LastRunsArgs]") -> List[str]:
    return last_machines(context.installation(), request.args["job"], request.args["schedd"])


def read(context: Context, request: "Request[ReadArgs]") -> "PieceBatch":
    context.refuse_if_read_only()
    args = request.args
    with _taking_time(request):
        items = _listings(context).get(args).items
        return sending.read_batch(args["path"], items, args["wanted"], args["first"], args["offset"])


def feed(context: Context, request: "Request[FeedArgs]") -> None:
    """Returns once the step has room for the batch, which paces the caller."""
    context.refuse_if_read_only()
    batches = _batches(context, request.args["stream"])
    with _taking_time(request):
        while not (request.cancelled.is_set() or context.closing.is_set()):
            with contextlib.suppress(queue.Full):
                batches.put(request.args, timeout=0.5)
                return


def _next_batch(work: Work, batches: "queue.Queue[FeedArgs]") -> "List[Piece]":
    deadline = time.monotonic() + LONGEST_PAUSE
    while time.monotonic() < deadline:
        if work.session.stopped.is_set():
            raise Refusal("The delivery was stopped")
        if work.context.closing.is_set():
            raise Refusal("The connection closed during the delivery")
        try:
            batch = batches.get(timeout=0.2)
        except queue.Empty:
            continue
        if batch["failure"]:
            raise Refusal(f"The rescue could not be read: {batch['failure']}")
        return batch["pieces"]
    raise Refusal("No more of the rescue's files came")


def deliver(work: Work, order: "DeliverOrder") -> Result:
    try:
        with patience(20, lambda: work.tell("copying the files")):
            delivery = Delivery(work.context.installation(), order["parcel"])
            if delivery.fingerprint != order["fingerprint"]:
                raise TargetChanged(f"Job {order['job']}, or what is in its folder, has changed")
            arrivals = _receive(work, delivery, _batches(work.context, order["stream"]))
    finally:
        work.context.shared.get("deliveries", {}).pop(order["stream"], None)
    work.session.deliveries[order["parcel"]["path"]] = delivery
    work.notes += delivery.remarks + delivery.shortfalls
    for how, words in _ARRIVAL_NOTES.items():
        paths = [path for _, each, path in arrivals if each == how]
        if paths:
            work.notes.append(f"{words}: {listed(paths, MOST_NAMED)}.")
    if not delivery.files:
        return DONE, f"Job {order['job']} has no file that HTCondor would have sent back."
    there = len(delivery.files) - len(arrivals)
    count = "1 file is" if len(delivery.files) == 1 else f"{len(delivery.files):,} files are"
    text = f"{count} delivered to {delivery.owner.name} in {delivery.folder}, and verified by checksum"
    if there:
        text += f" ({there:,} there already)"
    return DONE, f"{text}."


def _receive(work: Work, delivery: Delivery, batches: "queue.Queue[FeedArgs]") -> List[receiving.Arrival]:
    receiver, lacking = delivery.receiver, delivery.lacking
    awaited = {place: each.item for place, each in enumerate(lacking)}
    arrivals: List[receiving.Arrival] = []
    received, total = 0, max(1, delivery.size)
    run_as(delivery.owner, lambda: receiver.clear_leftovers(delivery.files), WRITING)
    try:
        while awaited:
            pieces = _next_batch(work, batches)
            for piece in pieces:
                item = awaited.get(piece["file"])
                if item is None or not 0 <= piece["offset"] <= item.size:
                    raise Refusal("What came is not part of the planned files")
            to_check = sum(awaited[piece["file"]].room for piece in pieces if piece["is_last"])
            deadline = WRITING + 2 * to_check / SLOWEST_DISK
            for place, how, path in run_as(
                delivery.owner, lambda batch=pieces: receiver.write(lacking, batch), deadline
            ):
                arrivals.append((place, how, path))
                awaited.pop(place, None)
            received += sum(len(piece["data"]) // 2 for piece in pieces)
            work.tell("copying the files", min(received, total), total, in_bytes=True)
        run_as(delivery.owner, lambda: receiving.make_folders(delivery.folders), WRITING)
    except Refusal as refusal:
        run_as(delivery.owner, lambda: receiver.clear_leftovers(delivery.files), WRITING)
        so_far = f"{len(arrivals):,} of {len(lacking):,} files had arrived, and stay"
        raise Refusal(f"{refusal.why}. {so_far}", "The rescue is whole: deliver it again for the rest.") from None
    return arrivals


def prove_copies(work: Work, order: "ProveOrder") -> Result:
    """Checks again that each file has a copy: the owner may have moved or changed some since the plan was made."""
    with patience(2, lambda: work.tell("comparing the files")):
        names = Delivery(work.context.installation(), order["parcel"]).without_copy()
    if names:
        raise TargetChanged(f"{names[0]} no longer has a copy outside the rescue")
    return DONE, "Each of its files has a copy, or is HTCondor's own."


def mark_delivered(work: Work, order: "MarkOrder") -> Result:
    stored.mark_delivered(order["path"], order["host"], order["folder"], order["files"])
    return DONE, "The rescue is marked as delivered."


def discard(work: Work, order: "DiscardOrder") -> Result:
    with patience(2, lambda: work.tell("deleting its files")):
        stored.discard(order["path"], order["even_undelivered"])
    return DONE, f"The rescue of job {order['job']} is deleted."


CALLS = {"contents": contents, "destination": find_destination, "last_runs": last_runs, "read": read, "feed": feed}
