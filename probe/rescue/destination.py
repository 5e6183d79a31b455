"""On the submit host: where each of a rescue's files goes, which have a copy, and what then becomes of the job."""

import hashlib
import json
import os
from typing import TYPE_CHECKING, Any, Callable, List, Optional, Set

from ..base.owner import run_as
from ..base.refusal import Refusal
from ..base.text import listed
from ..base.universes import PARALLEL_UNIVERSE, VANILLA_UNIVERSE
from ..condor.installations import MasterInstallation
from . import receiving
from .exit_policy import ExitVerdict, judge_exit
from .finding_job import find_job, is_held_in_rescued_run, owner_of
from .inputs import Inputs, JudgedInputs
from .job_ad import JobAd
from .listing import unpack
from .outputs import Ended, Output, find_outputs, is_htcondors_own

if TYPE_CHECKING:
    from ...sources.remote.rescues import DeliverySurvey, Parcel, QueueEntry

MOST_SHOWN = 8
LOOKING = 120  # seconds, besides the time to read the files
SLOWEST_DISK = 2 << 20  # bytes a second
MOST_NAMED = 3  # in one sentence


class Delivery:
    """What delivering one rescue would do. It is worked out for the plan, and again when the step runs."""

    def __init__(self, installation: MasterInstallation, parcel: "Parcel") -> None:
        rescued = self._rescued = parcel["job"]
        self.job = str(rescued["job"])
        self.schedd, plain_ad = find_job(installation, parcel)
        self.ad = JobAd(plain_ad, rescued["slot"] or "", parcel["host"])
        self.owner = owner_of(self.ad)
        self.folder = self.ad.folder
        self.ended = Ended(rescued["exit_code"], rescued["exit_signal"], rescued["output_in_place"])
        self.remarks: List[str] = []
        self.shortfalls: List[str] = []  # why the job's folder will not be as HTCondor would have left it
        self._listing = unpack(parcel["listing"])
        self._is_held = is_held_in_rescued_run(plain_ad, parcel)
        self._free: int = run_as(self.owner, self._check_folder)
        inputs = Inputs(self.ad, installation.settings.get("SPOOL", ""))
        self._inputs = JudgedInputs(*self._reading(lambda: inputs.judge(self._listing.items)))
        self._place_outputs()
        self.why_it_stays = self._why_it_stays()
        self.verdict: Optional[ExitVerdict] = None
        if self._is_held and not self.why_it_stays:
            self.verdict = judge_exit(installation, self.schedd, self.job, self.ad, self.ended)
        appends = self._is_held and rescued["job_state"] == "ended"
        self.receiver = receiving.Receiver(self.job, parcel["host"] + parcel["path"], self.verdict is not None, appends)
        arrived: List[bool] = self._reading(lambda: [self.receiver.has_arrived(each) for each in self.files])
        self.lacking = [each for at, each in enumerate(self.files) if not arrived[at]]

    def _reading(self, work: Callable[[], Any]) -> Any:
        """Runs `work` as the job's owner, with enough time to read as much as the rescue holds."""
        size = sum(item.room + 4096 for item in self._listing.items)
        return run_as(self.owner, work, LOOKING + size / SLOWEST_DISK)

    def _check_folder(self) -> int:
        """Checks that the owner can write in the job's folder, and returns its free space."""
        if not os.path.isabs(self.folder) or not os.path.isdir(self.folder):
            why = f"The job's folder {self.folder} is gone, or {self.owner.name} cannot reach it"
            raise Refusal(why, "Make it again.")
        if not receiving.can_write_in(self.folder):
            raise Refusal(f"{self.owner.name} cannot write in the job's folder {self.folder}")
        disk = os.statvfs(self.folder)
        return disk.f_bavail * disk.f_frsize

    def _place_outputs(self) -> None:
        found = find_outputs(self.ad, self._listing, set(self._inputs.unchanged), self.ended)
        self._to_follow = found.to_follow
        folders = sorted({os.path.dirname(each.path) for each in found.files + found.folders})
        closed: List[str] = self._reading(lambda: [each for each in folders if not receiving.can_write_in(each)])
        self.files = [self._diverted(each, closed) for each in found.files]
        self.folders = [each for each in found.folders if os.path.dirname(each.path) not in closed]
        if found.in_place:
            self.remarks.append(f"The job wrote straight to {self.folder}, so its output is there already.")
        if closed:
            self.shortfalls.append(
                f"{self.owner.name} cannot write in {listed(closed, MOST_NAMED)}: those files go to {self.folder}."
            )
        for_urls = [each for each in self.files if each.url]
        if for_urls:
            names = listed([os.path.relpath(each.path, self.folder) for each in for_urls], MOST_NAMED)
            url = str(for_urls[0].url).partition("?")[0]
            self.shortfalls.append(f"Bound for a URL ({url}) and not uploaded, but put in {self.folder}: {names}.")
        if found.missing or found.to_follow:
            self.shortfalls.append(
                f"Among its output, and not in the rescue: {listed(found.missing + found.to_follow, MOST_NAMED)}."
            )
        blocked = self._reading(lambda: [each.path for each in self.files if not receiving.is_replaceable(each)])
        if blocked:
            self.shortfalls.append(f"Something other than a file has the name {listed(blocked, MOST_NAMED)}.")
        if self.ad.has_unknown_names():
            self.shortfalls.append("The schedd no longer tells what the $$() or $(Node) in its file names stood for.")
        if self._rescued.get("flaw"):
            self.shortfalls.append(f"The rescue may not be whole: {self._rescued.get('flaw')}.")

    def _diverted(self, output: Output, closed: List[str]) -> Output:
        if os.path.dirname(output.path) not in closed:
            return output
        return output._replace(path=os.path.join(self.folder, os.path.basename(output.path)))

    def _why_it_stays(self) -> Optional[str]:
        """Returns why HTCondor cannot be told that the run has ended, or None if it can."""
        if self._rescued["job_state"] != "ended":
            return "it is not known to have finished"
        if self.ended.exit_code is None and self.ended.exit_signal is None:
            return "its exit status is not known"
        if self.shortfalls:
            return "not all of its output is where HTCondor would have put it"
        if self.ad.get("JobUniverse") not in (VANILLA_UNIVERSE, PARALLEL_UNIVERSE):
            return "in its universe HTCondor would run it again, or takes more than its exit status into account"
        if self.ad.text("PostCmd"):
            return "its PostCmd is not known to have finished"
        return None

    @property
    def size(self) -> int:
        return sum(each.item.room for each in self.lacking)

    @property
    def fingerprint(self) -> str:
        places = [(each.number, each.path) for each in self.lacking]
        facts = [self.ad.get("GlobalJobId"), self.owner, places, self.verdict]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def without_copy(self) -> List[str]:
        """The rescue's files that are neither in the owner's folder, nor equal to an input, nor HTCondor's own."""
        items = self._listing.items
        lacking = {(each.number, each.path) for each in self.lacking}
        numbers = {each.number for each in self.files if (each.number, each.path) not in lacking}
        proven: Set[str] = {items[number].checksum for number in numbers.union(self._inputs.copied)}
        stored_files = [item for item in items if not item.is_folder and item.stored_as == item.path]
        return [item.path for item in stored_files if item.checksum not in proven and not is_htcondors_own(item.path)]

    def describe(self) -> "DeliverySurvey":
        shown = self.lacking[:MOST_SHOWN]
        taken = run_as(self.owner, lambda: [receiving.is_taken(each) for each in shown])
        leftovers = self._reading(lambda: sum(os.lstat(each).st_blocks for each in self.receiver.leftovers(self.files)))
        sent = {each.item.stored_as for each in self.files}
        without_copy = self.without_copy()
        return {
            "job": self._queue_entry(),
            "wanted": [each.number for each in self.lacking],
            "there": len(self.files) - len(self.lacking),
            "to_follow": self._to_follow,
            "size": self.size,
            "free": self._free + leftovers * 512,
            "shown": [
                {"name": each.item.path, "to": each.path, "taken": taken[at], "is_tail": bool(each.item.stream)}
                for at, each in enumerate(shown)
            ],
            "staying": sum(name not in sent for name in without_copy),
            "without_copy": len(without_copy),
            "first_without_copy": without_copy[:MOST_SHOWN],
            "remarks": self.remarks + self.shortfalls,
            "sequel": self.verdict.sequel if self.verdict else None,
            "why_it_stays": self.why_it_stays,
            "fingerprint": self.fingerprint,
        }

    def _queue_entry(self) -> "QueueEntry":
        ad = self.ad
        dag_job = ad.get("DAGManJobId")
        return {
            "global_job_id": ad.text("GlobalJobId"),
            "owner": self.owner.name,
            "folder": self.folder,
            "status": ad.get("JobStatus"),
            "held_for_rescue": self._is_held,
            "dag_node": ad.text("DAGNodeName") or None,
            "dag_job": dag_job if isinstance(dag_job, int) else None,
            "spooled": ad.is_spooled,
            "slots": ad.slots,
            "node": ad.node,
            "waits_for_all": ad.text("ParallelShutdownPolicy").upper() == "WAIT_FOR_ALL",
        }
