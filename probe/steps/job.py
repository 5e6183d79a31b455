"""One job, at its schedd: who may act on it, acting, and seeing that it took effect."""

import re
from typing import TYPE_CHECKING, Callable, Dict, NamedTuple, Optional, cast

from ..base.refusal import Refusal
from ..condor.ads import quote
from ..condor.installations import Installation
from ..condor.query import QUEUE, NoAnswer, Query, ask, is_plain_name
from ..context import Context, Json, Request
from .asking import ANSWER, COMMAND, allowed, schedd_naming
from .session import DONE, FAILED, Result, Work
from .target import Changed

if TYPE_CHECKING:
    from ...sources.remote.steps import JobArgs, JobOrder, JobReply, QueueAd

RUNNING, REMOVED, HELD, SUSPENDED = (2, 6, 7), 3, 5, 7
TOOLS = {"vacate": "condor_vacate_job", "hold": "condor_hold", "release": "condor_release", "remove": "condor_rm"}
DONE_TEXTS = {"vacate": "has left its slot", "hold": "is held", "release": "is released", "remove": "is removed"}
TAKING_EFFECT = 45  # seconds
_ATTRIBUTES = (
    "GlobalJobId",
    "JobStatus",
    "Owner",
    "RemoteHost",
    "JobCurrentStartDate",
    "TransferringOutput",
    "ServerTime",
    "HoldReason",
    "LastRemoteHost",
)


class Rights(NamedTuple):
    identity: Optional[str]  # whom the schedd takes us for; None: it grants no WRITE right
    on_all_jobs: bool

    def why_denied(self, owner: str) -> Optional[str]:
        if self.identity is None:
            return "the schedd does not grant the WRITE right"
        if self.on_all_jobs or owner in (self.identity, self.identity.partition("@")[0]):
            return None
        return f"{self.identity} is neither the job's owner nor a queue superuser"


class Schedd:
    def __init__(self, context: Context, name: Optional[str]) -> None:
        if name is not None and not is_plain_name(name):
            raise Refusal(f"{name} is not a schedd's name")
        self.installation: Installation = context.installation()
        self.naming = schedd_naming(self.installation, name)
        self.name = name if self.naming else None

    def rights(self) -> Rights:
        identity = allowed(self.installation, [*self.naming, "-type", "schedd"], "WRITE").get("WRITE")
        if identity is None:
            return Rights(None, False)
        asked = ["condor_config_val", *self.naming, "-schedd", "QUEUE_SUPER_USERS", "QUEUE_ALL_USERS_TRUSTED"]
        result = self.installation.run(asked, ANSWER)
        words = set(result.out.replace(",", " ").split())
        is_listed = bool(words & {identity, identity.partition("@")[0]})
        # If it cannot be told, the schedd decides when it is asked to act.
        return Rights(identity, is_listed or "true" in map(str.lower, words) or not result.ok)


class QueuedJob(Schedd):
    def __init__(self, context: Context, name: Optional[str], job: str) -> None:
        # To the job tools, `12` is a whole cluster and a word is all of a user's jobs.
        if not re.match(r"[0-9]+\.[0-9]+\Z", job):
            raise Refusal(f"{job} is not one job's id")
        super().__init__(context, name)
        self.job = job

    def ad(self) -> Optional[Json]:
        """With its names in lower case."""
        try:
            ads = ask(self.installation, Query(QUEUE, _ATTRIBUTES, name=self.name, job=self.job), ANSWER).ads()
        except NoAnswer as failure:
            raise Refusal(f"condor_q failed: {failure.why}") from None
        return {name.lower(): value for name, value in ads[0].items()} if ads else None


def look_up(context: Context, request: "Request[JobArgs]") -> "JobReply":
    schedd = QueuedJob(context, request.args["schedd"], request.args["job"])
    ad = schedd.ad()
    denied = schedd.rights().why_denied(str(ad["owner"])) if ad and request.args["to_act"] else None
    return {"ad": cast("Optional[QueueAd]", ad), "denied": denied}


def _constraint(order: "JobOrder") -> str:
    cluster, proc = map(int, order["job"].split("."))
    terms = [f"ClusterId == {cluster}", f"ProcId == {proc}", f"GlobalJobId == {quote(order['global_id'])}"]
    remote_host, started = order.get("remote_host"), order.get("started")
    if remote_host:
        terms.append(f"RemoteHost == {quote(remote_host)}")
    elif "remote_host" not in order:
        terms.append("JobStatus != 2 && JobStatus != 6 && JobStatus != 7")
    if started:
        terms.append(f"JobCurrentStartDate == {int(started)}")
    return " && ".join(terms)


def _is_in_run(order: "JobOrder", ad: Optional[Json]) -> bool:
    planned = order.get("remote_host"), order.get("started")
    return bool(ad and ad["jobstatus"] in RUNNING and (ad.get("remotehost"), ad.get("jobcurrentstartdate")) == planned)


def _requeue(work: Work, schedd: QueuedJob, order: "JobOrder") -> Result:
    """The schedd leaves a job Suspended when its run ends. A hold clears that, and the release has it run again."""
    job, started = order["job"], order.get("started")
    ad = schedd.ad()
    if ad is None or ad["jobstatus"] != SUSPENDED or ad.get("jobcurrentstartdate") != started:
        return DONE, f"Job {job} is no longer Suspended."
    this_job = f"GlobalJobId == {quote(order['global_id'])}"
    hold = ["-reason", "condortop: its run ended while it was suspended", "-constraint"]
    result = schedd.installation.run(["condor_hold", *schedd.naming, *hold, f"{this_job} && JobStatus == 7"], COMMAND)
    if not result.ok:
        return FAILED, f"Job {job} stays Suspended, since condor_hold failed: {result.why}"

    def is_released() -> bool:
        return schedd.installation.run(["condor_release", *schedd.naming, "-constraint", this_job], COMMAND).ok

    if work.wait("its release", is_released, TAKING_EFFECT, poll=1):
        return DONE, f"Job {job} is no longer Suspended, and will run again."
    return FAILED, f"Job {job} is held, and could not be released: run condor_release {job}."


def act(work: Work, order: "JobOrder") -> Result:
    verb, job = order["verb"], order["job"]
    schedd = QueuedJob(work.context, order["schedd"], job)
    if verb == "requeue":
        return _requeue(work, schedd, order)
    ad = schedd.ad()
    if ad is None or ad.get("globaljobid") != order["global_id"]:
        raise Changed(f"Job {job} has left the queue")
    if "remote_host" in order and not _is_in_run(order, ad):
        raise Changed(f"Job {job} is no longer in the run on {order['remote_host']} that the plan was made for")
    if "remote_host" not in order and ad["jobstatus"] in RUNNING:
        raise Changed(f"Job {job} has started to run")
    reason = ["-reason", order.get("reason", "by condortop")] if verb == "hold" else []
    # The constraint has the schedd itself check once more, as it acts.
    result = schedd.installation.run([TOOLS[verb], *schedd.naming, *reason, "-constraint", _constraint(order)], COMMAND)
    if not result.ok:
        return FAILED, f"{TOOLS[verb]} failed: {result.why}"
    results: Dict[str, Callable[[Optional[Json]], bool]] = {
        "vacate": lambda now: not _is_in_run(order, now),
        "hold": lambda now: now is not None and now["jobstatus"] == HELD,
        "release": lambda now: now is None or now["jobstatus"] != HELD,
        "remove": lambda now: now is None or now["jobstatus"] == REMOVED,
    }
    if work.wait("the schedd to show it", lambda: results[verb](schedd.ad()), TAKING_EFFECT, True, poll=1):
        return DONE, f"Job {job} {DONE_TEXTS[verb]}."
    return FAILED, f"{TOOLS[verb]} was accepted, but job {job} has not changed yet: it may be slow to vacate."
