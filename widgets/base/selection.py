"""What the cursor is on, in terms that every pane understands."""

from msgspec import Struct
from msgspec.structs import replace

from ...model.finding import Finding
from ...model.process import Process
from ...model.rescue import Rescue
from ...model.slot import Slot


class Selection(Struct, frozen=True):
    """A row says what it knows. The screen fills in the rest: a slot's starter, a process's slot and so on."""

    host: str | None = None  # the machine's own name; it need not be opened
    slot: Slot | None = None
    process: Process | None = None
    daemon: str | None = None  # STARTD; for a hook or helper, whose it is
    job: str | None = None
    submit_host: str | None = None
    finding: Finding | None = None
    pane: str = ""  # where it was chosen: slots, processes or findings
    jobs: tuple[str, ...] = ()  # every job that a group's row stands for, all in the queue of `submit_host`
    schedd: str | None = None  # its name, where that is known: two may share a submit host
    rescue: Rescue | None = None
    is_machine: bool = False  # the row is `host` itself, and nothing on it

    def chosen_in(self, pane: str) -> "Selection":
        return replace(self, pane=pane)

    @property
    def slot_name(self) -> str | None:
        """Also known for a process whose slot has no row."""
        return self.slot.name if self.slot else self.process.slot if self.process else None
