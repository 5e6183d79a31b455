"""The calls behind actions: a survey for the plan, then one checked and audited step at a time."""

import contextlib
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict

from ..base.refusal import Refusal, explain
from ..context import Context, Json, Request

if sys.platform != "linux":
    raise Refusal("Actions need Linux on the target machine")

from . import (
    audit,
    completion,
    daemon,
    dags,
    debug_logging,
    jobs,
    liveness,
    nodes,
    process,
    queued,
    rescue_each,
    rescues,
    tokens,
    trace,
    users,
)
from .job_sets import short_names
from .session import FAILED, Result, Session, Work
from .survey import survey
from .target import TargetChanged, identify

if TYPE_CHECKING:
    from ...sources.remote.steps import FinishArgs, Order, PlanArgs, RunArgs, StepResult

# The function that carries out each kind of order, by the order's `do`.
STEPS: Dict[str, Callable[[Work, Any], Result]] = {
    "rescue": process.rescue,
    "continue": process.resume,
    "signal": process.end,
    "restart": daemon.restart,
    "start": daemon.start,
    "reconfigure": daemon.reconfigure,
    "jobs": jobs.act,
    "requeue": jobs.requeue,
    "vouch": liveness.vouch_again,
    "rescue-each": rescue_each.rescue_each,
    "drain": nodes.act,
    "undrain": nodes.act,
    "deliver": rescues.deliver,
    "mark-delivered": rescues.mark_delivered,
    "end-run": completion.end_run,
    "prove-copies": rescues.prove_copies,
    "discard": rescues.discard,
    "set-share": users.set_share,
    "set-submitting": users.set_submitting,
    "debug-logging": debug_logging.turn,
    "approve-token": tokens.approve,
    "resubmit-dag": dags.resubmit,
    "trace": trace.send,
    "end-trace": trace.end,
}


def _session(context: Context, plan: str) -> Session:
    sessions: Dict[str, Session] = context.shared.setdefault("steps", {})
    return sessions.setdefault(plan, Session())


def _target_of(order: "Order") -> object:
    """Describes what the order acts on, for the audit log."""
    if order["do"] == "jobs":
        names = short_names([*order["waiting"], *order["running"]])
        target: Json = {"schedd": order["schedd"], "jobs": names, "factories": order["factories"]}
        if len(order["waiting"]) + len(order["running"]) == 1:
            target["job"] = names[0]
        return target
    if order["do"] == "vouch":
        return {"jobs": sorted({run["job"] for run in order["runs"]})}
    if order["do"] == "drain" or order["do"] == "undrain":
        return {"hosts": order["hosts"]}
    if order["do"] == "rescue-each":
        return {"starters": [guard["target"] for guard in order["guards"]]}
    if order["do"] == "set-share":
        return {name: order[name] for name in ("account", "setting", "old", "new")}
    if order["do"] == "set-submitting":
        return {"schedd": order["schedd"], "user": order["user"]}
    if order["do"] == "debug-logging":
        return {"daemon": order["daemon"]}
    if order["do"] == "approve-token":
        return {"schedd": order["schedd"], "request": order["request"]}
    if order["do"] == "resubmit-dag":
        return {"schedd": order["schedd"], "job": order["job"], "dag": order["dag"]}
    if order["do"] == "trace":
        return {name: order[name] for name in ("schedd", "host", "user")}
    if order["do"] == "end-trace":
        return {"schedd": order["schedd"]}
    return order.get("target") or {"job": order.get("job")}


def _destroys_evidence(order: "Order") -> bool:
    """True if the order ends a process that may be stuck."""
    if order["do"] == "restart":
        return order["hung"]
    return order["do"] == "signal"


def run(context: Context, request: "Request[RunArgs]") -> "StepResult":
    context.refuse_if_read_only()
    request.must_finish = True
    if context.closing.is_set():
        raise Refusal("The connection has closed")
    work = Work(context, request, _session(context, request.args["plan"]))
    order, evidence = request.args["order"], work.session.evidence
    entry: Json = {name: request.args[name] for name in ("plan", "action", "step")}
    entry["target"] = _target_of(order)
    warning = audit.append(dict(entry, outcome="began"))
    try:
        context.installations()
        if _destroys_evidence(order) and "target" in order and not evidence.is_taken:
            work.tell("noting where it is stuck")
            with contextlib.suppress(TargetChanged):  # the step itself decides what that means
                evidence.take(identify(context, order["target"]))
        outcome, text = STEPS[order["do"]](work, order)
    except TargetChanged as change:
        outcome, text = "changed", f"{change.why}. The plan no longer fits, so this step was not taken."
    except Exception as error:
        refusal = explain(error)
        outcome, text = FAILED, f"{refusal.why.rstrip('.')}. {refusal.cure}".strip()
    paths = [each["path"] for each in work.rescued]
    evidence.rescues += paths
    work.notes += evidence.keep()
    if work.results:
        entry["results"] = work.results
    warning = audit.append(dict(entry, outcome=outcome, text=text, rescued=paths, notes=work.notes)) or warning
    notes = list(work.notes)
    if warning:
        notes.append(warning)
    return {
        "outcome": outcome,
        "text": text,
        "rescued": work.rescued,
        "notes": notes,
        "stranded": work.stranded,
        "results": work.results,
    }


def stop(context: Context, request: "Request[PlanArgs]") -> None:
    _session(context, request.args["plan"]).stopped.set()


def finish(context: Context, request: "Request[FinishArgs]") -> None:
    context.refuse_if_read_only()
    context.shared.get("steps", {}).pop(request.args["plan"], None)
    audit.append({name: request.args[name] for name in ("plan", "action", "outcome", "text")})


CALLS = {
    "survey": survey,
    "find": queued.find,
    "queued": queued.look_up,
    "rights": queued.rights,
    "vouch": liveness.vouch,
    "startds": nodes.look_up,
    "account": users.look_up_account,
    "submitter": users.look_up_submitter,
    "debug_logging": debug_logging.look_up,
    "token_requests": tokens.list_requests,
    "failed_dag": dags.look_up,
    "trace": trace.look_up,
    "run": run,
    "stop": stop,
    "finish": finish,
}
