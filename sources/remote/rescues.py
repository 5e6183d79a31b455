"""The calls that list rescues and carry their files to the submit host.

Files and their names travel in hexadecimal, which the masking of secrets leaves alone. No recording keeps them.
"""

from typing import Literal

from typing_extensions import NotRequired, TypedDict

from .protocol import Call, Effect, Fact, Time, Whole


class ListArgs(TypedDict):
    dir: str | None  # a folder to search besides the default one and those in the audit log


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
    slot: str | None
    job_state: str | None
    exit_code: Whole | None
    exit_signal: Whole | None
    run_started: NotRequired[Whole | None]  # the schedd's JobCurrentStartDate
    flaw: NotRequired[str | None]  # why it may not be all that the job left


class RescueEntry(RescuedJob):
    path: str  # the folder of its manifest
    ending: str
    is_precaution: NotRequired[bool]  # its starter was continued, and may have delivered the files itself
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


class LastRunsArgs(TypedDict):
    job: str
    schedd: str | None  # None: each of this machine's


class RescueArgs(TypedDict):
    path: str
    follow: list[str]  # links that lead out of the sandbox, and whose targets are to be listed too


class ContentsArgs(RescueArgs):
    offset: int


class Contents(TypedDict):
    part: str  # a part of the listing, which only the submit host's probe reads
    length: Whole  # the length of the whole listing


class Parcel(TypedDict):
    """A rescue, as the submit host is told of it."""

    job: RescuedJob
    host: str
    path: str
    listing: str


class FilePlacement(TypedDict):
    name: str  # the file's name in the rescue
    to: str
    taken: bool  # a file of that name is there
    is_tail: bool  # it is the unsent end of a stream


class QueueEntry(TypedDict):
    global_job_id: str
    owner: str
    folder: str
    status: Whole | None  # None: it has left the queue
    held_for_rescue: bool
    dag_node: str | None
    dag_job: Whole | None
    spooled: bool
    slots: list[str]  # of a parallel job, in the order of its nodes
    node: Whole | None  # the rescued one among those
    waits_for_all: bool  # otherwise a parallel job ends with its node 0


Sequel = Literal["completed", "retried", "held"]


class DeliverySurvey(TypedDict):
    job: QueueEntry
    wanted: list[Whole]  # the places in the listing of the files that are not there yet
    there: Whole
    to_follow: list[str]  # links among the output whose targets the listing lacks
    size: Whole  # the wanted files' total size
    free: Whole
    shown: list[FilePlacement]  # the first few
    staying: Whole  # how many files will have no copy even after the delivery
    without_copy: Whole  # how many have none now
    first_without_copy: list[str]
    remarks: list[str]
    sequel: Sequel | None  # what the job's exit policy makes of its end; None: the job is left as it is
    why_it_stays: str | None
    fingerprint: str  # a digest of the owner and of where each file goes


class ReadArgs(RescueArgs):
    wanted: list[int]
    first: int  # the file number that the pieces of the first wanted file carry
    offset: int  # where to begin in the first wanted file


class Piece(TypedDict):
    file: Whole
    offset: Whole
    data: str
    is_last: bool  # this piece ends its file


class PieceBatch(TypedDict):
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
    even_undelivered: bool


class ProveOrder(TypedDict):
    do: Literal["prove-copies"]
    job: str
    parcel: Parcel


class EndRunOrder(TypedDict):
    """Ends a job's run, after its rescue has been delivered earlier in the same plan."""

    do: Literal["end-run"]
    job: str
    path: str


UNDELIVERED = Fact[list[RescueEntry]]("rescues")
LIST = Call[ListArgs, RescueList]("rescues.list", Effect.LOOKS, deadline=30)
LAST_RUNS = Call[LastRunsArgs, list[str]]("rescues.last_runs", Effect.STEERS, deadline=120)  # their machines
CONTENTS = Call[ContentsArgs, Contents]("rescues.contents", Effect.STEERS)
DESTINATION = Call[Parcel, DeliverySurvey]("rescues.destination", Effect.STEERS)
READ = Call[ReadArgs, PieceBatch]("rescues.read", Effect.STEERS)
FEED = Call[FeedArgs, None]("rescues.feed", Effect.CHANGES)
