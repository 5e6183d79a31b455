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
    jobs: tuple[JobKey, ...] = ()  # those to act on; with a process or a slot, the job that it was seen to have
    factories: tuple[JobKey, ...] = ()  # the clusters of the batches that were chosen whole
    hosts: tuple[str, ...] = ()  # the machines to drain; with `jobs`, where those must still be running
    rescue: str | None = None  # its path on `host`; None means the job's newest rescue
    user: str = ""  # whose submissions are meant, or all of whose jobs
    account: str = ""  # the negotiator's: `physics.alice@example.org`
    value: str = ""  # the new factor, ceiling or floor, as it was typed
    token_request: str = ""  # its id
    schedd: str | None = None  # where a token request waits, or a test job is submitted

    @property
    def job(self) -> JobKey | None:
        """The job, or None unless the intent is about exactly one."""
        return self.jobs[0] if len(self.jobs) == 1 else None
