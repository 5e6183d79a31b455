"""The call and the order that submit a failed DAG again, from its rescue file."""

from typing import Literal

from typing_extensions import TypedDict

from .protocol import Call, Effect, Whole


class DagArgs(TypedDict):
    schedd: str  # one of the probe's own machine
    job: str  # the DAGMan that ended


class FailedDag(TypedDict):
    job: str  # its last run, which may be later than the one that was chosen
    owner: str
    folder: str
    submit_file: str
    rescue_file: str
    nodes: Whole | None
    nodes_done: Whole | None


class DagReply(TypedDict):
    dag: FailedDag
    read_only: bool


class ResubmitOrder(DagArgs):
    do: Literal["resubmit-dag"]
    dag: FailedDag  # as the plan showed it


FAILED_DAG = Call[DagArgs, DagReply]("steps.failed_dag", Effect.STEERS, deadline=150)
