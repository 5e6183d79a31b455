"""A starter's job, as the probe has judged it."""

from collections.abc import Mapping
from typing import NamedTuple

from .process import JobState, Process


class SeenJob(NamedTuple):
    state: JobState
    status: int | None  # as from wait(), where it has ended and that is known
    unreaped: Process | None  # its own process, while that is a zombie


def job_of(starter: Process, processes: Mapping[int, Process]) -> SeenJob:
    own = processes.get(starter.job_pid or 0)
    unreaped = None
    if own and own.is_zombie:
        unreaped = own
    return SeenJob(starter.job_state or "unknown", starter.job_status, unreaped)
