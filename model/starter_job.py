"""A starter's job, as the probe has judged it."""

from collections.abc import Mapping
from typing import NamedTuple

from .process import JobState, Process, Role


class SeenJob(NamedTuple):
    state: JobState
    status: int | None  # as from wait(), where it has ended and that is known
    unreaped: Process | None  # its own process, while that is a zombie


def job_of(starter: Process, processes: Mapping[int, Process]) -> SeenJob:
    own = processes.get(starter.job_pid or 0)
    if starter.job_state is None:
        return _as_recorded_by_version_1(starter, own, processes)
    unreaped = None
    if own and own.is_zombie:
        unreaped = own
    return SeenJob(starter.job_state, starter.job_status, unreaped)


def _as_recorded_by_version_1(starter: Process, own: Process | None, processes: Mapping[int, Process]) -> SeenJob:
    """Judges the job from its processes, which is all that a recording of version 1 holds.

    Such a recording shows a process whose main thread has exited as a zombie, though its other threads run.
    """
    if starter.job_pid is None:
        own = next((each for each in processes.values() if each.ppid == starter.pid and each.role is Role.JOB), None)
    if own is None:
        return SeenJob("unknown", None, None)
    if own.is_zombie and own.threads <= 1:
        return SeenJob("ended", own.exit_status, own)
    return SeenJob("running", None, None)
