"""The calls behind actions: a survey for the plan, then one checked and audited step at a time."""

import sys
from typing import TYPE_CHECKING, Any, Callable, Dict

from ..base.refusal import Refusal, explain
from ..context import Context, Json, Request

if sys.platform != "linux":
    raise Refusal("Actions need Linux on the target machine")

from . import audit, daemon, drains, job, process
from .session import FAILED, Result, Session, Work
from .survey import survey
from .target import Changed

if TYPE_CHECKING:
    from ...sources.remote.steps import FinishArgs, PlanArgs, RunArgs, StepResult

# By an order's `do`.
STEPS: Dict[str, Callable[[Work, Any], Result]] = {
    "rescue": process.rescue,
    "continue": process.resume,
    "signal": process.end,
    "restart": daemon.restart,
    "start": daemon.start,
    "drain": drains.drain,
    "cancel-drain": drains.cancel_drain,
    "reconfigure": daemon.reconfigure,
    "job": job.act,
}


def _session(context: Context, plan: str) -> Session:
    sessions: Dict[str, Session] = context.shared.setdefault("steps", {})
    return sessions.setdefault(plan, Session())


def _refuse_if_read_only(context: Context) -> None:
    if context.read_only:
        raise Refusal("This probe was started read-only, and takes no action")


def run(context: Context, request: "Request[RunArgs]") -> "StepResult":
    _refuse_if_read_only(context)
    request.must_finish = True
    if context.closing.is_set():
        raise Refusal("The connection has closed")
    work = Work(context, request, _session(context, request.args["plan"]))
    order = request.args["order"]
    entry: Json = {name: request.args[name] for name in ("plan", "action", "step")}
    entry["target"] = order.get("target") or {"job": order.get("job")}
    warning = audit.append(dict(entry, outcome="began"))
    try:
        context.installations()
        outcome, text = STEPS[order["do"]](work, order)
    except Changed as change:
        outcome, text = "changed", f"{change.why}. The plan no longer fits, so this step was not taken."
    except Exception as error:
        refusal = explain(error)
        outcome, text = FAILED, f"{refusal.why.rstrip('.')}. {refusal.cure}".strip()
    paths = [each["path"] for each in work.rescued]
    warning = audit.append(dict(entry, outcome=outcome, text=text, rescued=paths, notes=work.notes)) or warning
    notes = work.notes + ([warning] if warning else [])
    return {"outcome": outcome, "text": text, "rescued": work.rescued, "notes": notes, "stranded": work.stranded}


def stop(context: Context, request: "Request[PlanArgs]") -> None:
    _session(context, request.args["plan"]).stopped.set()


def finish(context: Context, request: "Request[FinishArgs]") -> None:
    _refuse_if_read_only(context)
    context.shared.get("steps", {}).pop(request.args["plan"], None)
    audit.append({name: request.args[name] for name in ("plan", "action", "outcome", "text")})


CALLS = {"survey": survey, "job": job.look_up, "run": run, "stop": stop, "finish": finish}
