"""Many jobs of one schedd: one query for the plan, one command, and a result for each job."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..condor.ads import Row
from ..condor.query import QUEUE, Query, ask, patience
from ..context import Context, Request
from .job import HELD, RUNNING, TAKING_EFFECT, TOOLS, Schedd
from .job_sets import MOST_BLOCKS, constraints_for, short_names
from .session import DONE, FAILED, Result, Work

if TYPE_CHECKING:
    from ...sources.remote.many import JobsArgs, JobsOrder, JobsReply, LikeJobs, Run, Seen

DEADLINE = 120  # seconds
REQUESTS = ("RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs")
RESCUE_HOLD = "^condortop: the job (exited|died|ended)"  # the reason of a job that finished and was saved
DONE_TEXTS = {"vacate": "vacated", "hold": "held", "release": "released", "remove": "removed", "edit": "changed"}
_IS_RUNNING = "(JobStatus==2||JobStatus==6||JobStatus==7)"
_IS_UPLOADING = "(JobStatus==6||TransferringOutput=?=true)"
_IN_TOOL_OUTPUT = re.compile(r"^job_(\d+)_(\d+) = (\d+)$", re.MULTILINE)
_SUCCESS = "1"
_REFUSALS = {
    "2": "no longer in the queue",
    "3": "refused by the schedd, for its status",
    "4": "so already",
    "5": "refused by the schedd: permission denied",
}
_COLUMNS = ("Owner", "JobBatchName", "JobStatus", "DAGManJobId", "QDate", "EnteredCurrentStatus")
_RUN_COLUMNS = ("RemoteHost", "JobCurrentStartDate", "ServerTime", _IS_UPLOADING)


def _rows(schedd: Schedd, jobs: Iterable[str], columns: Sequence[str], condition: str = "true") -> Dict[str, Row]:
    found: Dict[str, Row] = {}
    for constraint in constraints_for(jobs):
        query = Query(QUEUE, ["ClusterId", "ProcId", *columns], f"{constraint}&&({condition})", name=schedd.name)
        for cluster, proc, *values in ask(schedd.installation, query, DEADLINE).rows():
            found[f"{cluster}.{proc}"] = values
    return found


def _latest(values: Iterable[Any]) -> int:
    return max((value for value in values if isinstance(value, int)), default=0)


def look_up(context: Context, request: "Request[JobsArgs]") -> "JobsReply":
    schedd, jobs = Schedd(context, request.args["schedd"]), request.args["jobs"]
    is_rescued = f'JobStatus=={HELD}&&regexp("{RESCUE_HOLD}",HoldReason)=?=true'
    with ThreadPoolExecutor(2) as beside:
        asking_rights = beside.submit(schedd.rights)
        asking_rescued = beside.submit(_rows, schedd, jobs, (), is_rescued)
        rows = _rows(schedd, jobs, _COLUMNS)
        rights, rescued = asking_rights.result(), asking_rescued.result()
    groups: "Dict[Tuple[object, ...], LikeJobs]" = {}
    for job, (owner, batch, status, dag, _, _) in rows.items():
        key = str(owner), str(batch), status, dag is None, job in rescued
        if key not in groups:
            groups[key] = {
                "owner": str(owner),
                "batch": batch if isinstance(batch, str) else None,
                "status": status,
                "rescued": job in rescued,
                "dag_node": dag is not None,
                "denied": rights.why_denied(str(owner)),
                "jobs": [],
            }
        groups[key]["jobs"].append(job)
    running = [job for group in groups.values() if group["status"] in RUNNING for job in group["jobs"]]
    runs = _rows(schedd, running, _RUN_COLUMNS)
    seen: "Seen" = {
        "queued": _latest(row[4] for row in rows.values()),
        "entered": _latest(row[5] for row in rows.values()),
        "started": _latest(row[1] for row in runs.values()),
    }
    return {
        "groups": list(groups.values()),
        "runs": [_run(job, row) for job, row in runs.items()],
        "seen": seen,
        "read_only": context.read_only,
    }


def _run(job: str, row: Row) -> "Run":
    remote_host, started, now, uploading = row
    return {
        "job": job,
        "remote_host": remote_host if isinstance(remote_host, str) else None,
        "seconds": max(0, now - started) if isinstance(now, int) and isinstance(started, int) else None,
        "uploading": uploading is True,
    }


def _has_requests(order: "JobsOrder") -> str:
    if not set(order["requests"]) <= set(REQUESTS):
        raise Refusal(f"Only these can be edited: {', '.join(REQUESTS)}")
    return "&&".join(f"{name}=?={int(value)}" for name, value in order["requests"].items()) or "true"


def _in_same_run(order: "JobsOrder") -> str:
    return f"{_IS_RUNNING}&&JobCurrentStartDate<={int(order['seen']['started'])}"


def _constraints(order: "JobsOrder") -> List[str]:
    """With these the schedd itself checks, as it acts, that each job is as the plan saw it."""
    seen = order["seen"]
    waiting = f"!{_IS_RUNNING}"
    if order["verb"] == "release":
        waiting = f"JobStatus=={HELD}&&EnteredCurrentStatus<={int(seen['entered'])}&&{_has_requests(order)}"
    kinds = [
        (order["waiting"], waiting),
        (order["running"], f"{_in_same_run(order)}&&!{_IS_UPLOADING}"),
        (order["guarded"], _in_same_run(order)),
    ]
    kinds = [each for each in kinds if each[0]]
    share = MOST_BLOCKS // max(1, len(kinds))
    parts = [[f"({ids}&&{condition})" for ids in constraints_for(jobs, share)] for jobs, condition in kinds]
    rounds = [[part[at] for part in parts if at < len(part)] for at in range(max(map(len, parts), default=0))]
    return [f"({'||'.join(each)})&&QDate<={int(seen['queued'])}" for each in rounds]


class _Results:
    def __init__(self, jobs: Iterable[str]) -> None:
        self.open: Set[str] = set(jobs)
        self.total = len(self.open)
        self._settled: Dict[Tuple[bool, str], List[str]] = {}

    def settle(self, jobs: Iterable[str], done: bool, text: str) -> None:
        for job in self.open.intersection(jobs):
            self.open.remove(job)
            self._settled.setdefault((done, text), []).append(job)

    def report(self, work: Work, what: str) -> Result:
        for (done, text), jobs in sorted(self._settled.items()):
            work.results.append({"done": done, "text": text, "count": len(jobs), "names": short_names(jobs)})
        count = sum(len(jobs) for (done, _), jobs in self._settled.items() if done)
        if count == self.total:
            return DONE, f"{count:,} {'job was' if count == 1 else 'jobs were'} {what}."
        return FAILED, f"{count:,} of {self.total:,} jobs {'was' if count == 1 else 'were'} {what}."


def act(work: Work, order: "JobsOrder") -> Result:
    schedd = Schedd(work.context, order["schedd"])
    results = _Results([*order["waiting"], *order["running"], *order["guarded"]])
    try:
        with patience(2, lambda: work.tell("waiting for the schedd")):
            if order["verb"] == "edit":
                _edit(schedd, order, results)
            else:
                _command(work, schedd, order, results)
            _explain_the_rest(schedd, results)
    except Refusal as refusal:
        results.settle(results.open, False, f"not known: {refusal.why}")
    return results.report(work, DONE_TEXTS[order["verb"]])


def _edit(schedd: Schedd, order: "JobsOrder", results: _Results) -> None:
    is_changed = _has_requests(order)
    changes = [f"{name}={int(value)}" for name, value in order["requests"].items()]
    failure: Optional[str] = None
    for constraint in _constraints(order):
        ran = schedd.installation.run(["condor_qedit", *schedd.naming, "-constraint", constraint, *changes], DEADLINE)
        if not ran.ok and "No jobs match" not in ran.why:
            failure = ran.why
    results.settle(_rows(schedd, results.open, (), is_changed), True, "changed")
    if failure:
        results.settle(results.open, False, f"condor_qedit failed: {failure}")


def _command(work: Work, schedd: Schedd, order: "JobsOrder", results: _Results) -> None:
    verb = order["verb"]
    reason = [] if verb == "vacate" else ["-reason", order["reason"] or "by condortop"]
    accepted: List[str] = []
    for constraint in _constraints(order):
        argv = [TOOLS[verb], *schedd.naming, "-long", *reason, "-constraint", constraint]
        ran = schedd.installation.run(argv, DEADLINE)
        if "ActionResult" not in ran.out:
            raise Refusal(f"{TOOLS[verb]} failed: {ran.why[:200]}")
        for cluster, proc, code in _IN_TOOL_OUTPUT.findall(ran.out):
            if code == _SUCCESS:
                accepted.append(f"{cluster}.{proc}")
            else:
                results.settle([f"{cluster}.{proc}"], False, _REFUSALS.get(code, f"refused by the schedd ({code})"))
    if verb == "release":
        for job, (why,) in _rows(schedd, accepted, ["HoldReason"], f"JobStatus=={HELD}").items():
            results.settle([job], True, f"released, and held again at once: {str(why)[:200]}")
    else:
        _await_effect(work, schedd, order, accepted, results)
    results.settle(accepted, True, DONE_TEXTS[verb])


def _await_effect(work: Work, schedd: Schedd, order: "JobsOrder", accepted: List[str], results: _Results) -> None:
    not_yet = {"hold": f"JobStatus!={HELD}", "remove": "JobStatus!=3", "vacate": _in_same_run(order)}[order["verb"]]
    late = list(accepted)

    def all_have_changed() -> bool:
        late[:] = _rows(schedd, late, (), not_yet)
        return not late

    work.wait("the schedd to show it", all_have_changed, TAKING_EFFECT, True, poll=2)
    results.settle(late, False, "accepted by the schedd, but unchanged so far")


def _explain_the_rest(schedd: Schedd, results: _Results) -> None:
    """Those that the constraint no longer matched."""
    for job, (status, uploading) in _rows(schedd, results.open, ["JobStatus", _IS_UPLOADING]).items():
        if uploading is True and status in RUNNING:
            state = "it has ended, and is sending its output"
        elif status in RUNNING:
            state = "it has started a new run"
        else:
            state = "it has been held anew" if status == HELD else "its status has changed"
        results.settle([job], False, f"left alone: since the plan {state}")
    results.settle(results.open, False, _REFUSALS["2"])
