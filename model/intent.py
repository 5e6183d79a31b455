"""What the user wants done, before it is planned."""

from dataclasses import dataclass

from .job_key import JobKey
from .process import ProcessKey
from .verbs import Verb


@dataclass(frozen=True)
class Intent:
    verb: Verb
    host: str = ""  # the machine of the process, the daemon, the slot or the rescue
    process: ProcessKey | None = None
    daemon: str | None = None
    slot: str | None = None
    jobs: tuple[JobKey, ...] = ()  # one job is a set of one; with a process or a slot, the job that it was seen to have
    factories: tuple[JobKey, ...] = ()  # by their clusters' ids: those of the batches that were chosen whole
    hosts: tuple[str, ...] = ()  # to drain; with `jobs`, where those must still be running
    rescue: str | None = None  # its path on `host`; without it, the newest of the job

    @property
    def job(self) -> JobKey | None:
        """The job, if it is about exactly one."""
        return self.jobs[0] if len(self.jobs) == 1 else None
