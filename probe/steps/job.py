"""One job, at its schedd: who may act on it, acting, and seeing that it took effect."""

import re
from typing import Callable, Dict, List, Optional

from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..context import Context, Json, Request
from .asking import ANSWER, COMMAND, ads_of, allowed, quoted
from .session import DONE, FAILED, Result, Work
from .target import Changed

RUNNING, REMOVED, HELD = (2, 6, 7), 3, 5
TOOLS = {"vacate": "condor_vacate_job", "hold": "condor_hold", "release": "condor_release", "remove": "condor_rm"}
DONE_TEXTS = {"vacate": "has left its slot", "hold": "is held", "release": "is released", "remove": "is removed"}
TAKING_EFFECT = 45  # seconds
_ATTRIBUTES = "GlobalJobId,JobStatus,Owner,RemoteHost,JobCurrentStartDate,TransferringOutput,ServerTime"


class QueuedJob:
    def __init__(self, context: Context, name: Optional[str], job: str) -> None:
        # To the job tools, `12` is a whole cluster and a word is all of a user's jobs.
        if not re.match(r"[0-9]+\.[0-9]+\Z", job):
            raise Refusal(f"{job} is not one job's id")
        if name is not None and not re.match(r"\w[\w.@-]*\Z", name):
            raise Refusal(f"{name} is not a schedd's name")
        self.job = job
        self.installation: Installation = context.installation()
        settings = self.installation.settings
        # Our own schedd is found by its address file, also when the collector is down.
        is_ours = name == settings.get("FULL_HOSTNAME") and "SCHEDD" in self.installation.names("DAEMON_LIST")
        self.naming: List[str] = [] if name is None or is_ours else ["-name", name]

    def ad(self) -> Optional[Json]:
        result = self.installation.run(
            ["condor_q", *self.naming, self.job, "-json", "-attributes", _ATTRIBUTES], ANSWER
        )
        if not result.ok:
            raise Refusal(f"condor_q failed: {result.why}")
        return next(iter(ads_of(result)), None)

    def why_denied(self, ad: Json) -> Optional[str]:
        identity = allowed(self.installation, [*self.naming, "-type", "schedd"], "WRITE").get("WRITE")
        if identity is None:
            return "the schedd does not grant the WRITE right"
        asked = ["condor_config_val", *self.naming, "-schedd", "QUEUE_SUPER_USERS", "QUEUE_ALL_USERS_TRUSTED"]
        result = self.installation.run(asked, ANSWER)
        entitled = {str(ad.get("owner")), *result.out.replace(",", " ").split()}
        if not result.ok or "true" in map(str.lower, entitled) or entitled & {identity, identity.partition("@")[0]}:
            return None
        return f"{identity} is neither the job's owner nor a queue superuser"


def look_up(context: Context, request: Request) -> Json:
    schedd = QueuedJob(context, request.args["schedd"], request.args["job"])
    ad = schedd.ad()
    return {"ad": ad, "denied": schedd.why_denied(ad) if ad and request.args.get("to_act") else None}


def _constraint(order: Json) -> str:
    cluster, proc = map(int, order["job"].split("."))
    terms = [f"ClusterId == {cluster}", f"ProcId == {proc}", f"GlobalJobId == {quoted(order['global_id'])}"]
    if order.get("remote_host"):
        terms.append(f"RemoteHost == {quoted(order['remote_host'])}")
    elif "remote_host" not in order:
        terms.append("JobStatus != 2 && JobStatus != 6 && JobStatus != 7")
    if order.get("started"):
        terms.append(f"JobCurrentStartDate == {int(order['started'])}")
    return " && ".join(terms)


def _is_in_run(order: Json, ad: Optional[Json]) -> bool:
    planned = order.get("remote_host"), order.get("started")
    return bool(ad and ad["jobstatus"] in RUNNING and (ad.get("remotehost"), ad.get("jobcurrentstartdate")) == planned)


def act(work: Work) -> Result:
    order = work.order
    verb, job = order["verb"], order["job"]
    schedd = QueuedJob(work.context, order["schedd"], job)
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
