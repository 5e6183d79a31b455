"""What is known of a batch of jobs beyond the jobs that are in the queue."""

from typing import NamedTuple


class Ending(NamedTuple):
    """How a job left the queue."""

    text: str  # exit 3
    failed: bool
    seconds: float | None = None  # of its last run


class DagProgress(NamedTuple):
    """A DAG's counts of nodes, as DAGMan last told the schedd."""

    job: str  # the id of DAGMan's own job
    total: int = 0
    done: int = 0
    failed: int = 0
    futile: int = 0  # nodes that cannot run, because they depend on a failed one


class Factory(NamedTuple):
    """A cluster whose jobs are materialized late."""

    cluster: str
    owner: str = ""
    batch: str = ""
    total: int = 0
    made: int = 0
    paused: str = ""  # why it makes no more jobs; empty while it does

    @property
    def to_come(self) -> int:
        return max(0, self.total - self.made)


class JobFiles(NamedTuple):
    """The part of a job's ad that is read only when someone looks at that job."""

    command: str = ""
    arguments: str = ""
    folder: str = ""
    output: str = ""
    error: str = ""
    log: str = ""
    submitted: float | None = None
