"""The steps that deliver a rescue, and discard one that has been delivered.

Two probes take part in a delivery. The caller reads batches from the one that has the rescue, and feeds them to the
step that runs on the submit host.
"""

import queue
import time
from typing import TYPE_CHECKING, List

from ..base.owner import run_as
from ..base.refusal import Refusal
from ..base.text import listed
from ..condor.query import patience
from ..rescue import receiving, stored
from ..rescue.destination import SLOWEST_DISK, Delivery
from .rescue_calls import batch_queue
from .session import DONE, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote.rescues import (
        DeliverOrder,
        DiscardOrder,
        FeedArgs,
        MarkOrder,
        Piece,
        ProveOrder,
    )

WRITING = 120  # seconds for one batch, besides the time to check its files
LONGEST_PAUSE = 6 * 3600  # between batches; the other probe may have to take the checksums again
MOST_NAMED = 5
_ARRIVAL_NOTES = {
    receiving.BESIDE: "Where a name was taken, the job's file got another",
    receiving.REPLACED: "Where the job's file replaced one, as HTCondor would have it, the older is kept",
}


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
            arrivals = _receive(work, delivery, batch_queue(work.context, order["stream"]))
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
