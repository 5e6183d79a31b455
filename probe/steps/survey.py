"""Gathers the facts about a target from which its plan is made. It changes nothing."""

import time
from typing import TYPE_CHECKING, Dict, List, Optional

from ..base.job_status import IS_IN_A_RUN
from ..base.refusal import Refusal, explain
from ..base.universes import GRID_UNIVERSE, LOCAL_UNIVERSE, SCHEDULER_UNIVERSE
from ..condor.ads import Ad
from ..condor.installations import MasterInstallation
from ..condor.query import QUEUE, ToolQuery, ask
from ..context import Context, Request
from ..machine.sandbox_place import NoSandbox
from ..machine.starter_job import StarterJob
from ..processes.family import DAEMON, JOB, MASTER, RUNNING, Member
from ..rescue import save as rescue
from ..rescue.walking import TooLarge
from .asking import ANSWER, daemon_name, master_trouble, rights_at, shutting_down, startd_of, unit_of
from .drains import drain_of
from .runs import SETTLING, open_sandbox, runs_under
from .session import rescue_dir_for
from .target import identify, is_alive, may_signal, state_of, why_untouchable

if TYPE_CHECKING:
    from ...sources.remote.protocol import Failure
    from ...sources.remote.steps import (
        Amount,
        DaemonSurvey,
        RescueDirSurvey,
        ScheddJob,
        SurveyArgs,
        SurveyedJob,
        TargetSurvey,
    )

MEASURING = 3  # seconds, for all sandboxes together
# A healthy starter reaps its job within 0.06 s.
REAPING = 0.5
# Jobs of the grid and local universes have no shadow, and so no lease.
_LOST_WITH_THE_SCHEDD = (
    f"{IS_IN_A_RUN} && JobUniverse != {GRID_UNIVERSE} && JobUniverse != {LOCAL_UNIVERSE}"
    f" && (JobUniverse == {SCHEDULER_UNIVERSE} || JobLeaseDuration =?= undefined || JobLeaseDuration =?= 0)"
)


def survey(context: Context, request: "Request[SurveyArgs]") -> "TargetSurvey":
    context.installations()
    target = identify(context, {**request.args["target"], "job": None})
    daemon = None
    silent: List[int] = []
    if request.args["ask_daemon"]:
        daemon = _survey_daemon(context, target)
        if daemon["answers"] is False:
            silent.append(target.pid)
    runs = runs_under(context, target, refresh=True, silent=silent)
    if any(run.own_process and run.own_process.stat.state == "Z" for run in runs):
        time.sleep(REAPING)
    began = time.monotonic()
    runs.sort(key=lambda run: run.progress.state == RUNNING)  # those that will be saved are measured first
    return {
        "read_only": context.read_only,
        "state": state_of(target) or "Z",
        "job": target.job,
        "may_signal": may_signal(target),
        "untouchable": why_untouchable(target),
        "runs": [_survey_job(run, began) for run in runs],
        "rescue_dir": _survey_rescue_dir(context, request.args["dir"]),
        "daemon": daemon,
    }


def _survey_job(run: StarterJob, began: float) -> "SurveyedJob":
    account = next((each.user for each in run.processes if each.role == JOB), None)
    has_process = account is not None or run.progress.state == RUNNING
    has_sandbox = True
    amount: "Optional[Amount]" = None
    trouble: "Optional[Failure]" = None
    try:
        with open_sandbox(run, began + SETTLING) as sandbox:
            has_sandbox = sandbox is not None
            if sandbox:
                account = sandbox.account.name
                measured = rescue.measure(sandbox.fd, sandbox.as_owner, account, began + MEASURING)
                amount = {"size": measured["size"], "files": measured["files"], "at_least": measured["at_least"]}
    except TooLarge as error:
        trouble = {"why": str(error), "cure": "Copy what matters by hand."}
    except NoSandbox as error:
        trouble = {"why": error.why, "cure": "Find the job's files, and copy them by hand."}
    except PermissionError as error:
        trouble = {"why": str(error.strerror), "cure": "Reading it takes root (--sudo) or the job's owner."}
    except (OSError, Refusal) as error:
        trouble = {"why": explain(error).why, "cure": explain(error).cure}
    owner = run.owner or account
    if owner and not run.identity.is_owner_confirmed and run.owner != account:
        owner += " (unconfirmed)"
    return {
        "pid": run.starter.pid,
        "slot": run.starter.slot,
        "job": run.job,
        "owner": owner,
        "submit_host": run.submit_host,
        "schedd": run.identity.schedd,
        "global_job_id": run.identity.global_id,
        "run_time": run.run_time,
        "dead": run.dead,
        "state": run.progress.state,
        "doubt": run.progress.doubt,
        "unreaped": run.own_process is not None and state_of(run.own_process) == "Z",
        "suspended": run.is_suspended,
        "checkpoints": run.checkpoints,
        "parallel": run.is_parallel,
        "vacate_time": run.vacate_time if has_process else None,
        "output_in_place": run.output_in_place,
        "has_sandbox": has_sandbox,
        "amount": amount,
        "sandbox_trouble": trouble,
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
    rights: Optional[Dict[str, str]] = {}
    is_stopped = state_of(daemon) in ("T", "t")
    if not is_stopped:
        rights = rights_at(installation, daemon_name(daemon))
    is_master = daemon.role == MASTER
    if is_master:
        trouble, master_answers = None, bool(rights)
    else:
        trouble = master_trouble(context, daemon)
        master_answers = trouble is None
    startd = startd_of(context, daemon)
    drain = drain_of(installation, startd, bool(rights)) if startd else None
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


def _schedd_jobs(
    context: Context, installation: MasterInstallation, daemon: Member, answers: bool
) -> "List[ScheddJob]":
    """Returns the jobs that would be lost if this schedd, or this master's schedds, were restarted."""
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


def _ask_for_schedd_jobs(installation: MasterInstallation, schedd: Member) -> Optional[List[Ad]]:
    name = None
    if schedd.daemon != "SCHEDD":  # a second one, which the tools know only by its name
        name = installation.settings.get(f"{schedd.daemon}.SCHEDD_NAME", daemon_name(schedd))
        if "@" not in name:
            name += "@" + installation.settings.get("FULL_HOSTNAME", "")
    columns = ["ClusterId", "ProcId", "Owner", "JobUniverse", "CmdBasename", "JobCurrentStartDate"]
    try:
        return ask(installation, ToolQuery(QUEUE, columns, _LOST_WITH_THE_SCHEDD, name=name), ANSWER).ads()
    except Refusal:
        return None


def _queued_job(ad: Ad) -> "ScheddJob":
    started = ad.get("JobCurrentStartDate")
    job: "ScheddJob" = {
        "job": f"{ad.get('ClusterId')}.{ad.get('ProcId')}",
        "owner": ad.get("Owner"),
        "run_time": max(0, time.time() - started) if isinstance(started, int) else None,
        "kind": "no lease",
    }
    if ad.get("JobUniverse") == SCHEDULER_UNIVERSE:
        job["kind"] = "dag" if ad.get("CmdBasename") == "condor_dagman" else "scheduler"
    return job


def _seen_job(process: Member) -> "ScheddJob":
    run_time = time.time() - process.started
    job: "ScheddJob" = {"job": process.job, "owner": process.user, "run_time": run_time, "kind": "scheduler"}
    if process.stat.name.startswith("condor_dagman"):
        job["kind"] = "dag"
    return job
