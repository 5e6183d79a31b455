"""The calls that gather one job's story."""

from typing import Any

from typing_extensions import NotRequired, TypedDict

from ...model.waiting import Analysis, NodeJob, TransferQueue
from .logs import Blind, ZoneChanges
from .protocol import Call, Effect, Whole

_DEADLINE = 120  # a log on a dead mount never answers


class LogExcerpt(TypedDict):
    name: str
    kind: str
    time_format: str
    schedd: NotRequired[str]  # whose SchedLog it is, on a machine with several schedds
    pieces: list[tuple[Whole | None, Whole, str]]  # runs of lines: line number, offset, Latin-1 text


class Excerpts(TypedDict):
    logs: list[LogExcerpt]
    blind: list[Blind]
    zone: ZoneChanges


class JobArgs(TypedDict):
    job: str


class SubmitSideArgs(JobArgs):
    schedd: str | None  # without it, whichever has the job: of this machine's, or else of the pool's
    pool: NotRequired[str]


class SubmitSide(Excerpts):
    ad: dict[str, Any]  # names in lower case
    schedd: NotRequired[str | None]  # the job's; None if none of several has its ad
    needs_name: NotRequired[bool]  # whether the id alone may mean another job on this machine
    address: NotRequired[str | None]  # the schedd's
    namesakes: NotRequired[list[str]]  # the schedds that have a job of this id, if several do; nothing else is read
    epochs: NotRequired[list[dict[str, Any]]]  # its ad at the end of each run, the newest first
    factory: NotRequired[dict[str, Any] | None]  # its cluster's ad in lower case, if the job is yet to be made
    waiting: NotRequired[Analysis | None]  # only for an idle job, or a DAG's node that has been idle longest
    transfers: NotRequired[TransferQueue | None]  # only for a job that waits in the transfer queue
    nodes: NotRequired[list[NodeJob] | None]  # only for a scheduler job that runs


class NodeEndArgs(JobArgs):
    dag: str  # the DAGMan's job, which must have submitted it
    schedd: NotRequired[str]


class NodeEndReply(TypedDict):
    stderr: str  # the file's path; empty if the job names none
    tail: str
    remove_reason: str


class FetchedSideArgs(JobArgs):
    machine: str
    pool: NotRequired[str]


SUBMIT_SIDE = Call[SubmitSideArgs, SubmitSide]("why.submit_side", Effect.LOOKS, _DEADLINE, timeless=True)
NODE_END = Call[NodeEndArgs, NodeEndReply]("why.node_end", Effect.LOOKS, _DEADLINE, timeless=True)
EXECUTE_SIDE = Call[JobArgs, Excerpts]("why.execute_side", Effect.LOOKS, _DEADLINE, timeless=True)
FETCHED_SIDE = Call[FetchedSideArgs, Excerpts]("why.fetched_side", Effect.LOOKS, _DEADLINE, timeless=True)


class ListedArgs(TypedDict):
    machines: list[str]
    pool: NotRequired[str]


LISTED = Call[ListedArgs, list[str]]("why.listed", Effect.LOOKS, _DEADLINE, timeless=True)


class SettingArgs(TypedDict):
    name: str
    daemon: str
    ask: NotRequired[bool]  # ask the running daemon, rather than read this machine's files
    machine: NotRequired[str | None]
    pool: NotRequired[str]


class SettingValue(TypedDict):
    expression: str
    written: str
    where: str


SETTING = Call[SettingArgs, SettingValue | None]("why.setting", Effect.LOOKS, _DEADLINE, timeless=True)
