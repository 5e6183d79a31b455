"""What a plan must know of its jobs, read afresh from their schedd. It changes nothing."""

from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Optional, Set, Tuple

from ..base.job_status import HELD, IN_A_RUN, IS_IN_A_RUN, REMOVED
from ..base.names import without_domain
from ..base.owner import current_account
from ..base.refusal import Refusal
from ..base.universes import PARALLEL_UNIVERSE
from ..condor.ads import Row, all_of, quote
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, NoAnswer, ToolQuery, ask, is_plain_name
from ..condor.schedds import local_schedds
from ..context import Context, Request
from .job_sets import cluster_of, constraint_for_clusters, constraint_for_ids
from .schedd import HAS_SPOOLED_OUTPUT, IS_RESCUED, IS_UPLOADING, Schedd

if TYPE_CHECKING:
    from ...sources.remote import jobs as wire

SPOOLING_INPUT = 16  # a hold code
FACTORY_HELD = 1
MOST_GENERATIONS = 50  # of DAGs within DAGs
_COLUMNS = (
    *("Owner", "JobBatchName", "JobStatus", "JobUniverse", "DAGManJobId", "HoldReasonCode"),
    *("QDate", "EnteredCurrentStatus"),
)
_RUN_COLUMNS = (
    *("Owner", "JobUniverse", "RemoteHost", "AllRemoteHosts", "JobCurrentStartDate", "StatsLifetimeStarter"),
    *("ServerTime", IS_UPLOADING),
)
_FACTORY_COLUMNS = ("Owner", "JobBatchName", "TotalSubmitProcs", "JobMaterializeNextProcId", "JobMaterializePaused")


def find(context: Context, request: "Request[wire.FindArgs]") -> "List[wire.Found]":
    """Returns the jobs and factories that the user's words match, for each schedd that may be meant.

    Every such schedd must answer, or another schedd's job of the same id could be taken for the one meant.
    """
    args = request.args
    users = " || ".join(f"Owner == {quote(user)} || User == {quote(user)}" for user in args["users"])
    clusters = [each for each in args["ids"] if "." not in each]
    found: "List[wire.Found]" = []
    names = [args["schedd"]] if args["schedd"] else _candidates(context, args["pool"])
    for name in names:
        schedd = Schedd(context, {"schedd": name, "pool": args["pool"]})
        try:
            jobs = schedd.matching(all_of(constraint_for_ids(args["ids"]), users, args["constraint"]) or "true")
            factories: Dict[str, Row] = {}
            if clusters or not args["ids"]:
                factories = schedd.factories(all_of(constraint_for_ids(clusters), users, args["constraint"]) or "true")
        except NoAnswer as failure:
            cure = "" if args["schedd"] else "If the jobs are another schedd's, name that with --name."
            raise Refusal(f"The schedd {name} could not be asked: {failure.why}", cure) from None
        found.append({"schedd": name, "jobs": list(jobs), "factories": list(factories)})
    return found


def _candidates(context: Context, pool: Optional[str]) -> List[str]:
    installation = context.installation()
    names = [] if pool else local_schedds(installation)
    if not names:
        rows = ask(installation, ToolQuery(COLLECTOR, ["Name"], kind="Scheduler", pool=pool), 30).rows()
        names = sorted(str(name) for (name,) in rows if is_plain_name(str(name)))
    if not names:
        raise Refusal("No schedd runs on this machine, and the collector lists none")
    return names


def look_up(context: Context, request: "Request[wire.JobsArgs]") -> "wire.JobsReply":
    args = request.args
    schedd = Schedd(context, args)
    with ThreadPoolExecutor(3) as beside:
        asking_factories = beside.submit(_factories, schedd, args)
        asking_rights = beside.submit(schedd.rights)
        asking_kept_output = beside.submit(_with_kept_output, schedd, args["jobs"])
        rows = schedd.rows(args["jobs"], _COLUMNS)
        rights, kept_output = asking_rights.result(), asking_kept_output.result()
        factories = asking_factories.result()
    # A parallel job's procs share one shadow, and so one fate.
    whole = {cluster_of(job) for job, row in rows.items() if row[3] == PARALLEL_UNIVERSE}
    whole.update(factories.keys() & args["factories"])
    more: Set[str] = set()
    if whole:
        more.update(schedd.matching(constraint_for_clusters(whole)))
    dependants: Dict[str, List[str]] = {}
    if args["with_dependants"]:
        dependants = dependants_of(schedd, [*rows, *more])
    more = more.union(*dependants.values()) - set(rows)
    rows.update(schedd.rows(more, _COLUMNS))
    kept_output.update(_with_kept_output(schedd, more))
    groups: "Dict[Tuple[object, ...], wire.LikeJobs]" = {}
    for job, (owner, batch, status, universe, dag, hold_code, _, _) in rows.items():
        rescued, spooled = kept_output.get(job, (False, False))
        awaits_input = status == HELD and hold_code == SPOOLING_INPUT
        key = str(owner), str(batch), status, universe, dag is None, awaits_input, rescued, spooled
        if key not in groups:
            groups[key] = {
                "owner": str(owner),
                "batch": _text(batch),
                "status": _whole(status),
                "universe": _whole(universe),
                "rescued": rescued is True,
                "dag_node": dag is not None,
                "awaits_input": awaits_input,
                "has_spooled_output": spooled is True,
                "denied": rights.why_denied(str(owner)),
                "jobs": [],
            }
        groups[key]["jobs"].append(job)
    runs, started = runs_of(schedd, [job for job, row in rows.items() if row[2] in IN_A_RUN])
    queued = [*(row[6] for row in rows.values()), *(row[-1] for row in factories.values())]
    return {
        "groups": list(groups.values()),
        "runs": runs,
        "factories": [_factory(cluster, row, rights.why_denied(str(row[0]))) for cluster, row in factories.items()],
        "dependants": dependants,
        "seen": {"queued": _latest(queued), "entered": _latest(row[7] for row in rows.values()), "started": started},
        "read_only": context.read_only,
    }


def _factories(schedd: Schedd, args: "wire.JobsArgs") -> Dict[str, Row]:
    if not (args["factories"] or args["with_factories"]):
        return {}
    clusters = {*args["factories"], *(cluster_of(job) for job in args["jobs"])}
    found = schedd.factories("true", [*_FACTORY_COLUMNS, "QDate"])
    return {cluster: row for cluster, row in found.items() if cluster in clusters}


def _with_kept_output(schedd: Schedd, jobs: Iterable[str]) -> Dict[str, Row]:
    """Returns the jobs that are rescued or have output in SPOOL, each with those two facts.

    They are few, and the schedd picks them out faster than it prints the columns for all.
    """
    return schedd.rows(jobs, [IS_RESCUED, HAS_SPOOLED_OUTPUT], f"{IS_RESCUED}||{HAS_SPOOLED_OUTPUT}")


def dependants_of(schedd: Schedd, jobs: Iterable[str]) -> Dict[str, List[str]]:
    """The jobs that the schedd removes together with each of these, as it does a DAG's nodes, at any depth."""
    found: Dict[str, List[str]] = {}
    for leader, constraint in _removal_constraints(schedd, jobs).items():
        along: Set[str] = set()
        waiting = [constraint]
        for _ in range(MOST_GENERATIONS):
            generation = {job for each in waiting for job in schedd.matching(each)} - along - {leader}
            if not generation:
                break
            along |= generation
            waiting = list(_removal_constraints(schedd, generation).values())
        found[leader] = sorted(along)
    return found


def _removal_constraints(schedd: Schedd, jobs: Iterable[str]) -> Dict[str, str]:
    """Returns, for each job that has one, a constraint for the other jobs that are removed with it."""
    attribute = "OtherJobRemoveRequirements"
    has_one = f'(unparse({attribute})!="")=?=true'
    constraints: Dict[str, str] = {}
    for job, (owner, value, text) in schedd.rows(jobs, ["Owner", attribute, f"unparse({attribute})"], has_one).items():
        # The attribute is an expression about other jobs, or the same written as a string.
        expression = value if isinstance(value, str) else text
        constraints[job] = f"Owner=={quote(str(owner))}&&JobStatus!={REMOVED}&&({expression})"
    return constraints


def runs_of(schedd: Schedd, jobs: Iterable[str]) -> "Tuple[List[wire.RunRow], int]":
    """The runs of those jobs, and the latest start among them."""
    runs: "List[wire.RunRow]" = []
    rows = schedd.rows(jobs, _RUN_COLUMNS, IS_IN_A_RUN)
    for job, (owner, universe, slot, all_slots, started, lifetime, now, uploading) in rows.items():
        is_parallel = universe == PARALLEL_UNIVERSE
        slots: List[Optional[str]] = [_text(slot) or None]
        if is_parallel and not job.endswith(".0"):  # its first proc names the slots of all
            continue
        if is_parallel and isinstance(all_slots, str):
            slots = list(all_slots.split(","))
        seconds = reported = None
        if isinstance(now, int) and isinstance(started, int):
            seconds = max(0, now - started)
            if not is_parallel and 0 < _whole(lifetime) <= seconds:
                reported = seconds - lifetime
        for each in slots:
            runs.append(
                {
                    "job": job,
                    "schedd": schedd.name,
                    "owner": str(owner),
                    "slot": each,
                    "seconds": seconds,
                    "uploading": uploading is True,
                    "reported": reported,
                    "parallel": is_parallel,
                }
            )
    return runs, _latest(row[4] for row in rows.values())


def _factory(cluster: str, row: Row, denied: Optional[str]) -> "wire.FactoryRow":
    owner, batch, total, made, paused, _ = row
    return {
        "cluster": cluster,
        "owner": str(owner),
        "batch": _text(batch),
        "to_come": max(0, _whole(total) - _whole(made)),
        "paused": paused == FACTORY_HELD,
        "denied": denied,
    }


def _text(value: Any) -> Optional[str]:
    return value if isinstance(value, str) else None


def _whole(value: Any) -> int:
    return value if isinstance(value, int) else 0


def _latest(values: Iterable[Any]) -> int:
    return max(map(_whole, values), default=0)


def rights(context: Context, request: "Request[wire.RightsArgs]") -> "wire.RightsReply":
    queues: "Dict[str, wire.QueueRights]" = {}
    users = {current_account().name}
    for name in request.args["schedds"]:
        granted = Schedd(context, {"schedd": name, "pool": request.args["pool"]}).rights()
        user = without_domain(granted.identity) if granted.identity else None
        queues[name] = {"user": user, "on_all_jobs": granted.on_all_jobs}
        users.update(filter(None, [user]))
    return {"queues": queues, "may_administer": _may_be_administrator(context.installation(), users)}


def _may_be_administrator(installation: MasterInstallation, users: Set[str]) -> bool:
    """True unless the configuration rules out ADMINISTRATOR access for all of these users.

    No daemon is asked, since it would log each refusal as an error.
    """
    settings = (value for name, value in installation.settings.items() if "ALLOW_ADMINISTRATOR" in name)
    entries = [entry for value in settings for entry in value.replace(",", " ").split()]
    if not entries:
        return True
    for entry in entries:
        if "@" not in entry:  # an entry for a host admits anyone
            return True
        if any(fnmatch(user, without_domain(entry)) for user in users):
            return True
    return False
