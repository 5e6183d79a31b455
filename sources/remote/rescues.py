"""The calls that list rescues and carry their files to the submit host.

Files and their names travel in hexadecimal, which the masking of secrets leaves alone. No recording keeps them.
"""

from typing import Literal

from typing_extensions import TypedDict

from .protocol import Call, Effect, Time, Whole


class ListArgs(TypedDict):
    dir: str | None  # beside the default folder and those that the audit log names


class Delivered(TypedDict):
    time: Time
    host: str
    folder: str
    files: Whole


class RescuedJob(TypedDict):
    """What a rescue knows of its job. Format 1 has no global id, and takes the job's account for its owner."""

    job: str | None
    global_job_id: str | None
    schedd: str | None
    submit_host: str | None
    owner: str | None
    owner_confirmed: bool
    account: str | None
    output_in_place: str | None
    time: Time


class RescueEntry(RescuedJob):
    path: str  # the folder of its manifest
    slot: str | None
    ending: str
    job_state: str | None
    exit_code: Whole | None
    exit_signal: Whole | None
    files: Whole
    size: Whole
    left_out: list[str]
    suspected: list[str]
    delivered: Delivered | None
    trouble: str | None  # why it cannot be read


class RescueList(TypedDict):
    rescues: list[RescueEntry]
    troubles: list[str]  # folders that could not be looked into
    read_only: bool


class RescueArgs(TypedDict):
    path: str


class Contents(TypedDict):
    listing: str  # for the submit host's probe


class Parcel(TypedDict):
    """A rescue, as the submit host is told of it."""

    job: RescuedJob
    host: str
    path: str
    listing: str


class Placement(TypedDict):
    name: str  # in the rescue
    to: str
    taken: bool  # a file of that name is there


class QueueEntry(TypedDict):
    global_job_id: str
    owner: str
    folder: str
    status: Whole | None  # None: it has left the queue
    held_for_rescue: bool
    dag_node: str | None
    dag_job: Whole | None
    spooled: bool


class Destination(TypedDict):
    job: QueueEntry
    wanted: list[Whole]  # places in the listing
    size: Whole
    free: Whole
    shown: list[Placement]  # the first few
    staying: Whole  # how many of the job's own files HTCondor would not have sent
    remarks: list[str]
    fingerprint: str  # of the owner and of where each file goes


class ReadArgs(RescueArgs):
    wanted: list[int]
    offset: int  # in the first of them


class Piece(TypedDict):
    file: Whole
    offset: Whole
    data: str
    checksum: str | None  # of the whole file, with its last piece


class Batch(TypedDict):
    pieces: list[Piece]
    finished: Whole  # so many of the wanted files are now sent whole
    offset: Whole  # where the next one goes on


class FeedArgs(TypedDict):
    stream: str
    pieces: list[Piece]
    failure: str | None  # why no more will come


class DeliverOrder(TypedDict):
    do: Literal["deliver"]
    job: str
    parcel: Parcel
    fingerprint: str
    stream: str  # names the batches that are meant for it


class MarkOrder(TypedDict):
    do: Literal["mark-delivered"]
    job: str
    path: str
    host: str
    folder: str
    files: int


class DiscardOrder(TypedDict):
    do: Literal["discard"]
    job: str
    path: str


LIST = Call[ListArgs, RescueList]("rescues.list", Effect.LOOKS, deadline=30)
CONTENTS = Call[RescueArgs, Contents]("rescues.contents", Effect.STEERS)
DESTINATION = Call[Parcel, Destination]("rescues.destination", Effect.STEERS)
READ = Call[ReadArgs, Batch]("rescues.read", Effect.STEERS)
FEED = Call[FeedArgs, None]("rescues.feed", Effect.CHANGES)
