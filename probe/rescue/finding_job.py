"""On the submit host: which job a rescue belongs to, and as whom its files are written."""

from typing import TYPE_CHECKING, Iterator, List, Optional, Tuple

from ..base.owner import Account, account_named, current_account
from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..condor.query import HISTORY, QUEUE, Query, ask
from ..condor.schedds import is_own_schedd, local_schedds
from ..context import Json
from . import inputs, job_ad, outputs
from .job_ad import HELD, JobAd

if TYPE_CHECKING:
    from ...sources.remote.rescues import Parcel

ASKING = 45  # seconds
CLOCK_SLACK = 300
HELD_BY_COMMAND = 1
_COLUMNS = job_ad.columns(
    [
        *("HoldReason", "HoldReasonCode", "RemoteHost", "LastRemoteHost", "DAGNodeName", "DAGManJobId"),
        *("PostCmd", "ParallelShutdownPolicy", "NumJobStarts", "NumJobCompletions"),
        *inputs.ATTRIBUTES,
        *outputs.ATTRIBUTES,
    ]
)


def _candidates(
    installation: Installation, job: Optional[str], schedd: Optional[str]
) -> Iterator[Tuple[Optional[str], Json]]:
    """Each ad of that id, with the name by which the tools reach its schedd."""
    schedds = [schedd] if schedd else local_schedds(installation)
    names = [None if is_own_schedd(installation, each) else each for each in schedds]
    failures: List[Refusal] = []
    for source in (QUEUE, HISTORY):
        for name in names:
            query = Query(source, _COLUMNS, name=name, job=job, limit=1)
            try:
                for ad in ask(installation, query, ASKING).ads():
                    yield name, dict(ad, JobStatus=ad["JobStatus"] if source == QUEUE else None)
            except Refusal as refusal:
                failures.append(refusal)
        if failures:
            raise Refusal(f"The schedd could not be asked about job {job}: {failures[0].why}")


def last_machines(installation: Installation, job: str, schedd: Optional[str]) -> List[str]:
    """Where the jobs of that id last ran. A completed job's last match is not its run's, so condortop notes that."""
    machines: List[str] = []
    for name in [schedd] if schedd else local_schedds(installation):
        _, ad = next(_candidates(installation, job, name), (None, None))
        if ad is None:
            continue
        slots = ad.get(job_ad.ENDED_ON) or ad.get("AllRemoteHosts") or ad.get("RemoteHost") or ad.get("LastRemoteHost")
        machines += (slot.rpartition("@")[2] for slot in str(slots or "").split(",") if slot)
    return sorted(set(machines))


def _names_the_rescue(ad: Json, parcel: "Parcel") -> bool:
    return ad["JobStatus"] == HELD and parcel["path"] + "/" in str(ad.get("HoldReason")) + "/"


def is_held_in_rescued_run(ad: Json, parcel: "Parcel") -> bool:
    """True if a command has held the job, and it has not run since the run that was rescued."""
    if _names_the_rescue(ad, parcel):
        return True
    started = parcel["job"].get("run_started")
    is_held_by_command = ad["JobStatus"] == HELD and ad.get("HoldReasonCode") == HELD_BY_COMMAND
    return is_held_by_command and started is not None and started == ad.get("JobCurrentStartDate")


def is_rescued_job(ad: Json, parcel: "Parcel") -> bool:
    """Job ids recur, in another schedd or after a queue was emptied, and a glidein can claim any."""
    rescued = parcel["job"]
    if rescued["global_job_id"] not in (None, ad.get("GlobalJobId")):
        return False
    if not isinstance(ad.get("QDate"), int) or ad["QDate"] > rescued["time"] + CLOCK_SLACK:
        return False
    if _names_the_rescue(ad, parcel):
        return True
    slots = ",".join(
        str(ad.get(name)) for name in ("RemoteHost", "LastRemoteHost", "AllRemoteHosts", job_ad.ENDED_ON)
    ).split(",")
    nodes = [slot.rpartition("@")[2].lower() for slot in slots]
    owners = [rescued["account"], rescued["owner"] if rescued["owner_confirmed"] else None]
    if rescued["global_job_id"]:
        return parcel["host"].lower() in nodes or ad.get("Owner") in owners
    return ad.get("Owner") in owners and ad["QDate"] <= rescued["time"]


def find_job(installation: Installation, parcel: "Parcel") -> Tuple[Optional[str], Json]:
    """The name by which the tools reach its schedd, and its ad."""
    job = parcel["job"]["job"]
    by_hand = f"Its files stay in {parcel['host']}:{parcel['path']}/files."
    others = 0
    for schedd, ad in _candidates(installation, job, parcel["job"]["schedd"]):
        if is_rescued_job(ad, parcel):
            return schedd, ad
        others += 1
    if others:
        raise Refusal(f"Nothing shows that this schedd's job {job} is the one that was rescued", by_hand)
    raise Refusal(f"Job {job} is neither in the queue nor in the history, so its folder is not known", by_hand)


def owner_of(ad: JobAd) -> Account:
    name = ad.text("Owner")
    owner, user = account_named(name), current_account()
    if owner is None:
        raise Refusal(f"The job's owner, {name}, has no account on this machine")
    if owner.uid == 0:
        raise Refusal("The job's ad names root as its owner, and nothing is delivered as root")
    if user.uid not in (0, owner.uid):
        raise Refusal(f"The files are written as {name}, which {user.name} cannot do", "Run as root, or with --sudo.")
    return owner
