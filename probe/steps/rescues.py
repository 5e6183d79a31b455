"""The calls and steps that deliver a rescue, and discard one that has been delivered.

Two probes take part in a delivery. The caller reads batches from the one that has the rescue, and feeds them to the
step that runs on the submit host.
"""

import contextlib
import queue
import time
from typing import TYPE_CHECKING, Any, ContextManager, Dict, List, Set

from ..base.owner import run_as
from ..base.refusal import Refusal
from ..condor.query import patience
from ..context import Context, Request
from ..rescue import destination, listing, receiving, sending, stored
from .session import DONE, Result, Work
from .target import Changed

if TYPE_CHECKING:
    from ...sources.remote.rescues import (
        Batch,
        Contents,
        DeliverOrder,
        Destination,
        DiscardOrder,
        FeedArgs,
        MarkOrder,
        Parcel,
        Piece,
        ReadArgs,
        RescueArgs,
    )

WRITING = 120  # seconds for one batch, besides the time to check its files
SLOWEST_DISK = 2 << 20  # bytes a second
LONGEST_PAUSE = 6 * 3600  # between batches; the checksum of one huge file is taken in between
MOST_NAMED = 5


def _taking_time(request: "Request[Any]") -> ContextManager[None]:
    """Keeps the caller from giving up."""
    return patience(5, lambda: request.progress({}))


def _batches(context: Context, stream: str) -> "queue.Queue[FeedArgs]":
    return context.shared.setdefault("deliveries", {}).setdefault(stream, queue.Queue(1))


def _items(context: Context, path: str, afresh: bool) -> List[listing.Item]:
    """The last listing is kept, since every batch refers to it."""
    last = context.shared.get("rescue listing")
    if afresh or last is None or last[0] != path:
        last = context.shared["rescue listing"] = path, listing.list_rescue(path)
    return last[1]


def contents(context: Context, request: "Request[RescueArgs]") -> "Contents":
    with _taking_time(request):
        return {"listing": listing.pack(_items(context, request.args["path"], afresh=True))}


def find_destination(context: Context, request: "Request[Parcel]") -> "Destination":
    with _taking_time(request):
        return destination.work_out(context.installation(), request.args).describe()


def read(context: Context, request: "Request[ReadArgs]") -> "Batch":
    context.refuse_if_read_only()
    args = request.args
    with _taking_time(request):
        items = _items(context, args["path"], afresh=False)
        return sending.read_batch(args["path"], items, args["wanted"], args["offset"])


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
            delivery = destination.work_out(work.context.installation(), order["parcel"])
            if delivery.fingerprint != order["fingerprint"]:
                raise Changed(f"The owner, the folder or the outputs of job {order['job']} have changed")
            arrivals = _receive(work, delivery, order["job"], _batches(work.context, order["stream"]))
    finally:
        work.context.shared.get("deliveries", {}).pop(order["stream"], None)
    work.notes += delivery.remarks
    renamed = [path for _, how, path in arrivals if how == receiving.RENAMED]
    if renamed:
        more = f", and {len(renamed) - MOST_NAMED:,} more" if len(renamed) > MOST_NAMED else ""
        work.notes.append(
            f"Where a name was taken, the job's file got another: {', '.join(renamed[:MOST_NAMED])}{more}."
        )
    if not arrivals:
        return DONE, f"Job {order['job']} has no file that HTCondor would have sent back."
    there = sum(how == receiving.THERE_ALREADY for _, how, _ in arrivals)
    count = "1 file is" if len(arrivals) == 1 else f"{len(arrivals):,} files are"
    text = f"{count} delivered to {delivery.owner.name} in {delivery.folder}, and verified by checksum"
    return DONE, f"{text} ({there:,} there already)." if there else f"{text}."


def _receive(
    work: Work, delivery: destination.Delivery, job: str, batches: "queue.Queue[FeedArgs]"
) -> List[receiving.Arrival]:
    receiver = receiving.Receiver(delivery.files, job)
    sizes: Dict[int, int] = {each.number: each.item.size for each in delivery.files}
    rooms: Dict[int, int] = {each.number: each.item.room for each in delivery.files}
    arrivals: List[receiving.Arrival] = []
    begun: Set[int] = set()
    received, total = 0, max(1, delivery.size)
    try:
        while sizes:
            pieces = _next_batch(work, batches)
            if any(not 0 <= piece["offset"] <= sizes.get(piece["file"], -1) for piece in pieces):
                raise Refusal("What came is not part of the planned files")
            begun.update(piece["file"] for piece in pieces)
            to_check = sum(rooms[piece["file"]] for piece in pieces if piece["checksum"])
            deadline = WRITING + 2 * to_check / SLOWEST_DISK
            for number, how, path in run_as(delivery.owner, lambda batch=pieces: receiver.write(batch), deadline):
                arrivals.append((number, how, path))
                begun.discard(number)
                sizes.pop(number, None)
            received += sum(len(piece["data"]) // 2 for piece in pieces)
            work.tell("copying the files", min(received, total), total)
        run_as(delivery.owner, lambda: receiving.make_folders(delivery.folders), WRITING)
    except Refusal as refusal:
        run_as(delivery.owner, lambda: receiver.remove_partial(sorted(begun)))
        so_far = f"{len(arrivals):,} of {len(delivery.files):,} files had arrived, and stay"
        raise Refusal(f"{refusal.why}. {so_far}", "The rescue is whole: deliver it again for the rest.") from None
    return arrivals


def mark_delivered(work: Work, order: "MarkOrder") -> Result:
    stored.mark_delivered(order["path"], order["host"], order["folder"], order["files"])
    return DONE, "The rescue is marked as delivered."


def discard(work: Work, order: "DiscardOrder") -> Result:
    with patience(2, lambda: work.tell("deleting its files")):
        stored.discard(order["path"])
    return DONE, f"The rescue of job {order['job']} is deleted."


CALLS = {"contents": contents, "destination": find_destination, "read": read, "feed": feed}
