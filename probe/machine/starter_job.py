"""All that is known of a starter's job: which it is, whose, whether it has ended and how, and where its files are.

The processes and StarterLog give its progress, the startd and the schedd its identity. The job's own copy of its ad
only fills in what neither tells, and decides nothing about another's job.
"""

import os
import re
import signal
import time
from typing import Any, ContextManager, List, Optional

from ..base.job_status import COMPLETED, SUSPENDED, TRANSFERRING
from ..base.names import host_of
from ..base.refusal import Refusal
from ..base.universes import PARALLEL_UNIVERSE
from ..condor.ads import Ad, literal
from ..context import Context
from ..processes.family import ENDED, RUNNING, UNKNOWN, JobProgress, Member
from .job_identity import JobIdentity, submit_host_of
from .sandbox import read_ad
from .sandbox_place import SandboxPlace, held_sandbox

DEFAULT_VACATE_TIME = 600


class StarterJob:
    def __init__(self, context: Context, starter: Member, processes: List[Member], identity: JobIdentity) -> None:
        self._context = context
        self._own_ad: Optional[Ad] = None
        self.starter = starter
        self.key = starter.pid, starter.stat.birth
        self.dead = starter.stat.state == "Z"
        self.processes = processes  # all that runs, or ran, under the starter
        self.own_process = next((each for each in processes if each.pid == starter.job_pid), None)
        self.identity = identity
        self.progress = self._weigh(starter.progress)

    def _weigh(self, seen: JobProgress) -> JobProgress:
        """Corrects what the machine shows by what the queue says, and by the job's way of checkpointing."""
        queued = self.identity.queue_ad
        is_uploading = queued.get("TransferringOutput") is True
        queue_says_ended = is_uploading or queued.get("JobStatus") in (COMPLETED, TRANSFERRING)
        if seen.state == RUNNING and queue_says_ended:
            return JobProgress(UNKNOWN, None, "its process lives, but the queue has it sending output")
        if seen.state == ENDED and seen.status is not None and seen.status == self._checkpoint_status():
            return JobProgress(UNKNOWN, seen.status, "it exited to take a checkpoint")
        if seen.state == UNKNOWN and seen.status is None and queue_says_ended and not self.checkpoints:
            return JobProgress(ENDED)
        return seen

    def _claimed(self, name: str) -> Any:
        """Returns an attribute from the queue, or else from `.job.ad`, which the job can rewrite."""
        if name in self.identity.queue_ad:
            return self.identity.queue_ad[name]
        if self._own_ad is None:
            try:
                lines = read_ad(self._context, self.starter.pid, ".job.ad")
            except (OSError, Refusal):
                lines = []
            self._own_ad = {attribute.lower(): literal(value) for attribute, value in lines}
        return self._own_ad.get(name.lower())

    def _checkpoint_status(self) -> Optional[int]:
        if self._claimed("SuccessCheckpointExitBySignal") is True:
            number = self._claimed("SuccessCheckpointExitSignal")
            return number if isinstance(number, int) else None
        code = self._claimed("SuccessCheckpointExitCode")
        return code << 8 if isinstance(code, int) else None

    @property
    def job(self) -> Optional[str]:
        return self.starter.job or self.identity.job

    @property
    def owner(self) -> Optional[str]:
        claimed = self.identity.owner or self._claimed("Owner")
        return claimed if isinstance(claimed, str) else None

    @property
    def submit_host(self) -> Optional[str]:
        client = self.identity.slot_ad.get("ClientMachine")
        name = submit_host_of(self.starter)
        if name is None:
            name = client if isinstance(client, str) else self.identity.schedd
        return host_of(name) if name else None

    @property
    def has_begun(self) -> bool:
        """True unless StarterLog shows that the job has not begun."""
        logged = self.starter.logged
        return logged is None or logged.has_begun or not logged.is_whole or self.starter.job_pid is not None

    @property
    def is_finished(self) -> bool:
        """True if the starter has delivered or given up, and so removes the sandbox itself."""
        status = self.starter.stat.exit_status
        if self.dead and status is not None and not os.WIFSIGNALED(status):
            return True
        return self.starter.logged is not None and self.starter.logged.is_exiting

    @property
    def is_evicted(self) -> bool:
        return self.starter.logged is not None and self.starter.logged.is_evicted

    @property
    def is_suspended(self) -> bool:
        in_log = self.starter.logged is not None and self.starter.logged.is_suspended
        in_slot = self.identity.slot_ad.get("Activity") == "Suspended"
        return in_log or in_slot or self.identity.queue_ad.get("JobStatus") == SUSPENDED

    @property
    def checkpoints(self) -> bool:
        return self._checkpoint_status() is not None

    @property
    def is_parallel(self) -> bool:
        return self._claimed("JobUniverse") == PARALLEL_UNIVERSE

    @property
    def run_time(self) -> float:
        """The seconds that the job has run, or that have passed since its last checkpoint if it takes any."""
        if self.own_process and self.checkpoints:
            return time.time() - self.own_process.started
        return time.time() - self.starter.started

    @property
    def began(self) -> Optional[float]:
        """The time at which its process started, to a hundredth of a second, or None if it may not be the first."""
        if self.own_process is None or self.checkpoints:
            return None
        with open("/proc/uptime") as uptime:
            booted = time.time() - float(uptime.read().split()[0])
        return booted + self.own_process.stat.birth / os.sysconf("SC_CLK_TCK")

    @property
    def streams(self) -> List[str]:
        """The names of the streams that go through the starter to the submit host, stdout before stderr."""
        logged = self.starter.logged
        if logged and logged.is_whole:
            return sorted(logged.streams, reverse=True)
        claims = {"stdout": "StreamOut", "stderr": "StreamErr"}
        return [stream for stream, attribute in claims.items() if self._claimed(attribute) is True]

    @property
    def output_in_place(self) -> Optional[str]:
        """The job's own folder, if it works there: on a shared file system, or in the local universe."""
        folder = self.starter.logged.folder if self.starter.logged else None
        if folder is None and self.identity.queue_ad.get("ShouldTransferFiles") != "YES":
            claimed = self._claimed("Iwd")
            if isinstance(claimed, str) and self._claimed("OrigIwd") in (None, claimed):
                folder = claimed
        if folder is None or re.search(r"/dir_\d+(/|$)", folder):
            return None
        return folder

    @property
    def vacate_time(self) -> int:
        """The seconds that the startd grants: what the job asks for, within the machine's limit or its retirement."""
        slot = self.identity.slot_ad
        configured = self._context.scanner.masters.of(self.starter.master).installation.settings
        limits = (slot.get("MachineMaxVacateTime"), literal(configured.get("MACHINEMAXVACATETIME", "")))
        limit = _first_seconds(*limits, DEFAULT_VACATE_TIME)
        wanted = _first_seconds(self._claimed("JobMaxVacateTime"), self._claimed("KillSigTimeout"), limit)
        return min(wanted, max(limit, _first_seconds(slot.get("RetirementTimeRemaining"), 0)))

    @property
    def exit_code(self) -> Optional[int]:
        status = self.progress.status
        if status is None or os.WIFSIGNALED(status):
            return None
        return os.WEXITSTATUS(status)

    @property
    def exit_signal(self) -> Optional[int]:
        status = self.progress.status
        if status is None or not os.WIFSIGNALED(status):
            return None
        return os.WTERMSIG(status)

    def ending(self) -> str:
        """Returns the words that follow "the job", such as "exited with status 0"."""
        if self.progress.state == RUNNING:
            return "was still running"
        if self.progress.state == UNKNOWN:
            return f"may not have finished: {self.progress.doubt}"
        if self.exit_signal is not None:
            names = {int(each): f" ({each.name})" for each in signal.Signals}
            return f"died of signal {self.exit_signal}{names.get(self.exit_signal, '')}"
        if self.exit_code is None:
            return "ended, with an unknown exit status"
        return f"exited with status {self.exit_code}"

    def sandbox(self) -> ContextManager[SandboxPlace]:
        return held_sandbox(self._context, self.starter)


def _first_seconds(*values: Any) -> int:
    return next(int(value) for value in values if isinstance(value, (int, float)) and 0 <= value < 1e9)
