"""What the cursor is on, in terms that every pane understands."""

from msgspec import Struct
from msgspec.structs import replace

from ...model.finding import Finding
from ...model.job_key import JobKey
from ...model.process import Process
from ...model.rescue import Rescue
from ...model.slot import Slot


class Selection(Struct, frozen=True):
    """A row says what it knows. The screen fills in the rest: a slot's starter, a process's slot and so on."""

    host: str | None = None  # the machine's own name; it need not be opened
    slot: Slot | None = None
    process: Process | None = None
    daemon: str | None = None  # STARTD; for a hook or helper, whose it is
    job: JobKey | None = None
    finding: Finding | None = None
    pane: str = ""  # where it was chosen: slots, processes or findings
    jobs: tuple[JobKey, ...] = ()  # the queued jobs that a group's row shows, and no others
    factories: tuple[JobKey, ...] = ()  # the cluster ids of factories whose queued jobs the row all shows
    has_ended: bool = False  # the row's job or batch has left the queue, so nothing can be done to it
    rescue: Rescue | None = None
    is_machine: bool = False  # the row is `host` itself, and nothing on it
    telling_job: JobKey | None = None  # of a group: the one job whose story is told for it, queued or not
    account: str | None = None  # the negotiator's account or group
    users: tuple[str, ...] = ()  # those who submit under that account; none for a group

    def chosen_in(self, pane: str) -> "Selection":
        return replace(self, pane=pane)

    @property
    def slot_name(self) -> str | None:
        """The slot's name, which a process knows even if its slot has no row."""
        if self.slot:
            return self.slot.name
        if self.process:
            return self.process.slot
        return None

    @property
    def is_about_jobs(self) -> bool:
        """True if the row stands for jobs or factories, in the queue or ended."""
        return bool(self.job or self.jobs or self.factories or self.has_ended)
