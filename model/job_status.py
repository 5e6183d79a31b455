"""The states of a job in its queue."""

from enum import IntEnum


class JobStatus(IntEnum):
    UNKNOWN = 0  # to this release; `Job.status_code` has the number
    IDLE = 1
    RUNNING = 2
    REMOVED = 3
    COMPLETED = 4
    HELD = 5
    TRANSFERRING = 6
    SUSPENDED = 7
    FAILED = 8
    BLOCKED = 9
    PREPARING = 10


IN_A_RUN = frozenset({JobStatus.RUNNING, JobStatus.TRANSFERRING, JobStatus.SUSPENDED})
