"""The ways in which a job's run ends."""

from enum import Enum


class Outcome(str, Enum):
    RUNNING = "running"  # as far as the logs go
    EXITED = "exited"
    REQUEUED = "requeued"  # it exited or checkpointed, and runs again by its own wish
    EVICTED = "evicted"
    HELD = "held"
    REMOVED = "removed"
    WITHDRAWN = "withdrawn"  # held or removed: the daemon logs do not tell which
    LOST = "lost"  # reconnection failed
    EXCEPTION = "exception"  # the shadow died of an error
    FAILED = "failed"  # it could not start or deliver, and is not known to be held
    STOPPED = "stopped"  # it ended, and the log does not tell how
    RELEASED = "released"  # no run: the job is no longer held


class Ender(str, Enum):
    """Who ended an evicted run."""

    POLICY = "policy"
    RANK = "rank"
    PRIORITY = "priority"
    DRAIN = "drain"
    LEASE = "lease"
    ADMIN = "admin"
    SHUTDOWN = "shutdown"
    JOB_POLICY = "job policy"
    SUBMIT_SIDE = "submit side"


class Fault(str, Enum):
    """Why a run failed. Each value is the kind of finding that reports it."""

    EXEC = "exec-failure"
    MEMORY = "memory-hold"
    TRANSFER = "transfer-failure"
    CREDENTIAL = "credential-failure"
