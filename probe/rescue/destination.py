"""On the submit host: which job a rescue belongs to, as whom its files are written, and where."""

import hashlib
import json
import os
from typing import TYPE_CHECKING, Iterator, List, Optional

from ..base.owner import Account, account_named, current_account, run_as
from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..condor.query import HISTORY, QUEUE, Query, ask
from ..context import Json
from . import outputs, receiving
from .listing import unpack
from .outputs import Output

if TYPE_CHECKING:
    from ...sources.remote.rescues import Destination, Parcel, QueueEntry, RescuedJob

HELD = 5
MOST_SHOWN = 8
ASKING = 45  # seconds
CLOCK_SLACK = 300
_COLUMNS = (
    *("GlobalJobId", "Owner", "JobStatus", "QDate", "HoldReason", "RemoteHost", "LastRemoteHost"),
    *("DAGNodeName", "DAGManJobId", "StageInFinish", *outputs.ATTRIBUTES),
)


def _candidates(installation: Installation, rescued: "RescuedJob") -> Iterator[Json]:
    """This machine's first schedd is found without the collector; a further one, by its name."""
    failures: List[Refusal] = []
    for source in (QUEUE, HISTORY):
        for name in dict.fromkeys([None, rescued["schedd"]]):
            query = Query(source, _COLUMNS, name=name, job=rescued["job"], limit=1)
            try:
                for ad in ask(installation, query, ASKING).ads():
                    yield dict(ad, JobStatus=ad["JobStatus"] if source == QUEUE else None)
            except Refusal as refusal:
                failures.append(refusal)
        if failures:
            raise Refusal(f"The schedd could not be asked about job {rescued['job']}: {failures[0].why}")


def _is_held_for(ad: Json, parcel: "Parcel") -> bool:
    return ad["JobStatus"] == HELD and parcel["path"] + "/" in str(ad.get("HoldReason")) + "/"


def is_rescued_job(ad: Json, parcel: "Parcel") -> bool:
    """Job ids recur, in another schedd or after a queue was emptied, and a glidein can claim any."""
    rescued = parcel["job"]
    if rescued["global_job_id"] not in (None, ad.get("GlobalJobId")):
        return False
    if not isinstance(ad.get("QDate"), int) or ad["QDate"] > rescued["time"] + CLOCK_SLACK:
        return False
    nodes = [str(ad.get(name)).rpartition("@")[2].lower() for name in ("RemoteHost", "LastRemoteHost")]
    owners = [rescued["account"], rescued["owner"] if rescued["owner_confirmed"] else None]
    if rescued["global_job_id"]:
        return _is_held_for(ad, parcel) or parcel["host"].lower() in nodes or ad.get("Owner") in owners
    return _is_held_for(ad, parcel) or (ad.get("Owner") in owners and ad["QDate"] <= rescued["time"])


def _job_ad(installation: Installation, parcel: "Parcel") -> Json:
    job = parcel["job"]["job"]
    by_hand = f"Its files stay in {parcel['host']}:{parcel['path']}/files."
    others = 0
    for ad in _candidates(installation, parcel["job"]):
        if is_rescued_job(ad, parcel):
            return ad
        others += 1
    if others:
        raise Refusal(f"Nothing shows that this schedd's job {job} is the one that was rescued", by_hand)
    raise Refusal(f"Job {job} is neither in the queue nor in the history, so its folder is not known", by_hand)


def _owner_of(ad: Json) -> Account:
    name = str(ad.get("Owner"))
    owner, user = account_named(name), current_account()
    if owner is None:
        raise Refusal(f"The job's owner, {name}, has no account on this machine")
    if owner.uid == 0:
        raise Refusal("The job's ad names root as its owner, and nothing is delivered as root")
    if user.uid not in (0, owner.uid):
        raise Refusal(f"The files are written as {name}, which {user.name} cannot do", "Run as root, or with --sudo.")
    return owner


def _listed(names: List[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more


class Delivery:
    """Worked out for the plan, and again when it runs."""

    def __init__(self, ad: Json, parcel: "Parcel") -> None:
        self._ad = ad
        self._parcel = parcel
        self.owner = _owner_of(ad)
        self.folder = str(ad.get("Iwd"))
        found = outputs.find_outputs(ad, unpack(parcel["listing"]), parcel["job"]["output_in_place"])
        self._staying = found.staying
        self.remarks: List[str] = []
        everything = found.files + found.folders
        folders = sorted({os.path.dirname(each.path) for each in everything})
        self._free, closed = run_as(self.owner, lambda: self._look_at(folders))
        self.files = [self._diverted(each, closed) for each in found.files]
        self.folders = [each for each in found.folders if os.path.dirname(each.path) not in closed]
        if closed:
            self.remarks.append(
                f"{self.owner.name} cannot write in {_listed(closed)}: those files go to {self.folder}."
            )
        for_urls = [each for each in self.files if each.url]
        if for_urls:
            names = _listed([os.path.relpath(each.path, self.folder) for each in for_urls])
            url = str(for_urls[0].url).partition("?")[0]
            self.remarks.append(f"Bound for a URL ({url}) and not uploaded, but put in {self.folder}: {names}.")
        if found.in_place:
            self.remarks.append(f"The job wrote straight to {self.folder}, so its output is there already.")
        if found.missing:
            self.remarks.append(f"Named by transfer_output_files, and not in the rescue: {_listed(found.missing)}.")

    def _look_at(self, folders: List[str]) -> List[object]:
        if not os.path.isabs(self.folder) or not os.path.isdir(self.folder):
            why = f"The job's folder {self.folder} is gone, or {self.owner.name} cannot reach it"
            raise Refusal(why, "Make it again.")
        if not receiving.can_write_in(self.folder):
            raise Refusal(f"{self.owner.name} cannot write in the job's folder {self.folder}")
        disk = os.statvfs(self.folder)
        return [disk.f_bavail * disk.f_frsize, [each for each in folders if not receiving.can_write_in(each)]]

    def _diverted(self, output: Output, closed: List[str]) -> Output:
        if os.path.dirname(output.path) not in closed:
            return output
        return output._replace(path=os.path.join(self.folder, os.path.basename(output.path)))

    @property
    def size(self) -> int:
        return sum(each.item.room for each in self.files)

    @property
    def fingerprint(self) -> str:
        facts = [self._ad.get("GlobalJobId"), self.owner, [(each.number, each.path) for each in self.files]]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def describe(self) -> "Destination":
        shown = self.files[:MOST_SHOWN]
        taken = run_as(self.owner, lambda: [receiving.is_taken(each) for each in shown])
        return {
            "job": self._queue_entry(),
            "wanted": [each.number for each in self.files],
            "size": self.size,
            "free": self._free,
            "shown": [{"name": each.item.path, "to": each.path, "taken": taken[at]} for at, each in enumerate(shown)],
            "staying": self._staying,
            "remarks": self.remarks,
            "fingerprint": self.fingerprint,
        }

    def _queue_entry(self) -> "QueueEntry":
        ad = self._ad
        dag_job: Optional[int] = ad["DAGManJobId"] if isinstance(ad.get("DAGManJobId"), int) else None
        return {
            "global_job_id": str(ad.get("GlobalJobId")),
            "owner": self.owner.name,
            "folder": self.folder,
            "status": ad["JobStatus"],
            "held_for_rescue": _is_held_for(ad, self._parcel),
            "dag_node": str(ad["DAGNodeName"]) if ad.get("DAGNodeName") else None,
            "dag_job": dag_job,
            "spooled": bool(ad.get("StageInFinish")),
        }


def work_out(installation: Installation, parcel: "Parcel") -> Delivery:
    return Delivery(_job_ad(installation, parcel), parcel)
