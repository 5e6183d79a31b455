"""On the submit host: which job a rescue belongs to, and as whom its files are written."""

from typing import TYPE_CHECKING, Iterator, List, Optional, Tuple

from ..base.job_status import HELD
from ..base.names import host_of
from ..base.owner import UserAccount, account_named, current_account
from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.query import HISTORY, QUEUE, ToolQuery, ask
from ..condor.schedds import is_own_schedd, local_schedds
from ..context import Json
from . import inputs, job_ad, outputs
from .job_ad import JobAd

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


def _schedds_to_ask(installation: MasterInstallation, schedd: Optional[str]) -> List[str]:
    if schedd:
        return [schedd]
    return local_schedds(installation)


def _candidates(
    installation: MasterInstallation, job: Optional[str], schedd: Optional[str]
) -> Iterator[Tuple[Optional[str], Json]]:
    """Yields each ad of that id, with the name by which the tools reach its schedd."""
    schedds = _schedds_to_ask(installation, schedd)
    names = [None if is_own_schedd(installation, each) else each for each in schedds]
    failures: List[Refusal] = []
    for source in (QUEUE, HISTORY):
        for name in names:
            query = ToolQuery(source, _COLUMNS, name=name, job=job, limit=1)
            try:
                for ad in ask(installation, query, ASKING).ads():
                    status = ad["JobStatus"] if source == QUEUE else None
                    yield name, dict(ad, JobStatus=status)
            except Refusal as refusal:
                failures.append(refusal)
        if failures:
            raise Refusal(f"The schedd could not be asked about job {job}: {failures[0].why}")


def last_machines(installation: MasterInstallation, job: str, schedd: Optional[str]) -> List[str]:
    """Returns the machines on which the jobs of that id last ran."""
    machines: List[str] = []
    for name in _schedds_to_ask(installation, schedd):
        _, ad = next(_candidates(installation, job, name), (None, None))
        if ad is None:
            continue
        machines += map(host_of, _last_slots(ad))
    return sorted(set(machines))


def _last_slots(ad: Json) -> List[str]:
    # ENDED_ON comes first, since the last match of a job that condortop completed is not its run's.
    for attribute in (job_ad.ENDED_ON, "AllRemoteHosts", "RemoteHost", "LastRemoteHost"):
        if ad.get(attribute):
            return [slot for slot in str(ad[attribute]).split(",") if slot]
    return []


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
    """True if the ad is that of the job that was rescued.

    An id alone proves nothing: ids recur in another schedd or after a queue was emptied, and a glidein can claim any.
    """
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
    nodes = [host_of(slot).lower() for slot in slots]
    owners = [rescued["account"], rescued["owner"] if rescued["owner_confirmed"] else None]
    if rescued["global_job_id"]:
        return parcel["host"].lower() in nodes or ad.get("Owner") in owners
    return ad.get("Owner") in owners and ad["QDate"] <= rescued["time"]


def find_job(installation: MasterInstallation, parcel: "Parcel") -> Tuple[Optional[str], Json]:
    """Returns the name by which the tools reach the rescued job's schedd, and the job's ad."""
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


def owner_of(ad: JobAd) -> UserAccount:
    name = ad.text("Owner")
    owner, user = account_named(name), current_account()
    if owner is None:
        raise Refusal(f"The job's owner, {name}, has no account on this machine")
    if owner.uid == 0:
        raise Refusal("The job's ad names root as its owner, and nothing is delivered as root")
    if user.uid not in (0, owner.uid):
        raise Refusal(f"The files are written as {name}, which {user.name} cannot do", "Run as root, or with --sudo.")
    return owner
