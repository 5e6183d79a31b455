"""The look at a target from which its plan is made. It changes nothing."""

import os
import time
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal, explain
from ..condor.installations import Installation
from ..context import Context, Json, Request
from ..processes.family import DAEMON, JOB, MASTER, Member
from ..rescue import save as rescue
from .asking import ANSWER, ads_of, master_trouble, rights_at, shutting_down, startd_of, unit_of
from .drains import drain_of
from .runs import runs_under
from .session import rescue_dir_for
from .target import identify, is_alive, may_signal, state_of, why_untouchable

if TYPE_CHECKING:
    from ...sources.remote.steps import DaemonSurvey, RescueDirSurvey, ScheddJob, Survey, SurveyArgs

MEASURING = 3  # seconds, for all sandboxes together
# A healthy starter reaps its job within 0.06 s.
REAPING = 0.5
SCHEDULER_UNIVERSE = 7
# Jobs of the grid and local universes have no shadow, and so no lease.
_LOST_WITH_THE_SCHEDD = (
    "(JobStatus == 2 || JobStatus == 6 || JobStatus == 7) && JobUniverse != 9 && JobUniverse != 12"
    " && (JobUniverse == 7 || JobLeaseDuration =?= undefined || JobLeaseDuration =?= 0)"
)


def survey(context: Context, request: "Request[SurveyArgs]") -> "Survey":
    context.installations()
    target = identify(context, {**request.args["target"], "job": None})
    daemon = _survey_daemon(context, target) if request.args["ask_daemon"] else None
    runs = runs_under(context, target)
    if any(run.zombie for run in runs):
        time.sleep(REAPING)
    deadline = time.monotonic() + MEASURING
    return {
        "read_only": context.read_only,
        "state": state_of(target) or "Z",
        "job": target.job,
        "may_signal": may_signal(target),
        "untouchable": why_untouchable(target),
        "runs": [run.survey(deadline) for run in sorted(runs, key=lambda run: run.ended is False)],
        "rescue_dir": _survey_rescue_dir(context, request.args["dir"]),
        "daemon": daemon,
    }


def _survey_rescue_dir(context: Context, wanted: Optional[str]) -> "RescueDirSurvey":
    path = wanted or "the rescue folder"
    try:
        path = rescue_dir_for(context, wanted)
        return {"path": path, "free": rescue.room_in(path), "trouble": None}
    except (Refusal, OSError, ValueError) as error:
        refusal = explain(error)
        return {"path": path, "free": None, "trouble": {"why": refusal.why, "cure": refusal.cure}}


def _survey_daemon(context: Context, daemon: Member) -> "DaemonSurvey":
    installation = context.installation(daemon.master)
    rights = {} if state_of(daemon) in ("T", "t") else rights_at(installation, daemon.daemon or "")
    is_master = daemon.role == MASTER
    trouble = None if is_master else master_trouble(context, daemon)
    startd = startd_of(context, daemon)
    drain = drain_of(installation, startd, bool(rights)) if startd else None
    master_answers = bool(rights) if is_master else trouble is None
    leaving = shutting_down(installation) if master_answers else {}
    return {
        "answers": None if rights is None else bool(rights),
        "may_administer": "ADMINISTRATOR" in (rights or {}),
        "master_trouble": trouble,
        "drain": drain.reason if drain else None,
        "after_drain": drain.afterwards if drain else "nothing",
        "unit": unit_of(daemon) if is_master else None,
        "shutting_down": [name for pid, name in leaving.items() if is_master or pid == daemon.pid],
        "schedd_jobs": _schedd_jobs(context, installation, daemon, bool(rights)),
    }


def _schedd_jobs(context: Context, installation: Installation, daemon: Member, answers: bool) -> "List[ScheddJob]":
    family = list(context.family().values())
    jobs: "List[ScheddJob]" = []
    for schedd in family:
        if schedd.role != DAEMON or schedd.stat.name != "condor_schedd":
            continue
        if daemon.pid not in (schedd.pid, schedd.stat.ppid):
            continue
        ads = _ask_for_schedd_jobs(installation, schedd) if answers else None
        if ads is not None:
            jobs += map(_queued_job, ads)
        else:
            children = [each for each in family if each.stat.ppid == schedd.pid and each.role == JOB]
            jobs += (_seen_job(each) for each in children if is_alive(each))
    return jobs


def _ask_for_schedd_jobs(installation: Installation, schedd: Member) -> Optional[List[Json]]:
    # `condor_q` takes no address, but finds its own schedd by this file.
    address_file = installation.settings.get(f"{schedd.daemon}.SCHEDD_ADDRESS_FILE")
    if address_file is None and schedd.daemon != "SCHEDD":
        return None
    environment = {"_CONDOR_SCHEDD_ADDRESS_FILE": address_file} if address_file else None
    attributes = "ClusterId,ProcId,Owner,JobUniverse,Cmd,JobCurrentStartDate"
    query = ["condor_q", "-allusers", "-constraint", _LOST_WITH_THE_SCHEDD, "-json", "-attributes", attributes]
    result = installation.run(query, ANSWER, env=environment)
    return ads_of(result) if result.ok else None


def _queued_job(ad: Json) -> "ScheddJob":
    started = ad.get("jobcurrentstartdate")
    job: "ScheddJob" = {
        "job": f"{ad.get('clusterid')}.{ad.get('procid')}",
        "owner": ad.get("owner"),
        "run_time": max(0, time.time() - started) if isinstance(started, int) else None,
        "kind": "no lease",
    }
    if ad.get("jobuniverse") == SCHEDULER_UNIVERSE:
        job["kind"] = "dag" if os.path.basename(str(ad.get("cmd"))) == "condor_dagman" else "scheduler"
    return job


def _seen_job(process: Member) -> "ScheddJob":
    is_dag = process.stat.name.startswith("condor_dagman")
    run_time = time.time() - process.started
    return {"job": process.job, "owner": process.user, "run_time": run_time, "kind": "dag" if is_dag else "scheduler"}
