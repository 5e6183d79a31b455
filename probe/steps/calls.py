"""The calls behind actions: a survey for the plan, then one checked and audited step at a time."""

import sys
import time
from typing import Callable, Dict, Optional

from ..base.refusal import Refusal, explain
from ..context import Context, Json, Request

if sys.platform != "linux":
    raise Refusal("Actions need Linux on the target machine")

from ..processes.family import MASTER, Member
from ..rescue import save as rescue
from . import audit
from . import daemon as steps_daemon
from . import job as steps_job
from . import process as steps_signal
from .asking import drain_of, master_trouble, rights_at, unit_of
from .runs import runs_under
from .session import FAILED, Result, Session, Work, rescue_dir_for
from .target import Changed, identify, may_signal, state_of, why_untouchable

MEASURING = 3  # seconds, for all sandboxes together
# A healthy starter reaps its job within 0.06 s.
REAPING = 0.5

STEPS: Dict[str, Callable[[Work], Result]] = {
    "rescue": steps_signal.rescue,
    "continue": steps_signal.resume,
    "signal": steps_signal.end,
    "restart": steps_daemon.restart,
    "start": steps_daemon.start,
    "drain": steps_daemon.drain,
    "cancel-drain": steps_daemon.cancel_drain,
    "reconfigure": steps_daemon.reconfigure,
    "job": steps_job.act,
}


def survey(context: Context, request: Request) -> Json:
    """Changes nothing."""
    context.installations()
    target = identify(context, dict(request.args["target"], job=None))
    daemon = _survey_daemon(context, target) if request.args.get("ask_daemon") else None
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
        "shelter": _survey_rescue_dir(context, request.args.get("dir")),
        "daemon": daemon,
    }


def _survey_rescue_dir(context: Context, wanted: Optional[str]) -> Json:
    path = wanted
    try:
        path = rescue_dir_for(context, wanted)
        return {"path": path, "free": rescue.room_in(path)}
    except (Refusal, OSError, ValueError) as error:
        return {"path": path, "why": explain(error).why, "cure": explain(error).cure}


def _survey_daemon(context: Context, daemon: Member) -> Json:
    installation, name = context.installation(daemon.master), daemon.daemon or ""
    rights = {} if state_of(daemon) in ("T", "t") else rights_at(installation, name)
    is_master = daemon.role == MASTER
    startds = [m for m in list(context.family().values()) if m.stat.ppid == daemon.pid and m.daemon == "STARTD"]
    startd = daemon if name == "STARTD" else next(iter(startds), None) if is_master else None
    return {
        "answers": None if rights is None else bool(rights),
        "may_administer": "ADMINISTRATOR" in (rights or {}),
        "master_trouble": None if is_master else master_trouble(context, daemon),
        "drain": drain_of(installation, startd, bool(rights)) if startd else None,
        "unit": unit_of(daemon) if is_master else None,
    }


def _session(context: Context, request: Request) -> Session:
    sessions: Dict[str, Session] = context.shared.setdefault("steps", {})
    return sessions.setdefault(str(request.args["plan"]), Session())


def _refuse_if_read_only(context: Context) -> None:
    if context.read_only:
        raise Refusal("This probe was started read-only, and takes no action")


def run(context: Context, request: Request) -> Json:
    _refuse_if_read_only(context)
    request.must_finish = True
    if context.closing.is_set():
        raise Refusal("The connection has closed")
    work = Work(context, request, _session(context, request))
    entry = {name: request.args[name] for name in ("plan", "action", "step")}
    entry["target"] = work.order.get("target") or {"job": work.order.get("job")}
    warning = audit.append(dict(entry, outcome="began"))
    try:
        context.installations()
        outcome, text = STEPS[work.order["do"]](work)
    except Changed as change:
        outcome, text = "changed", f"{change.why}. The plan no longer fits, so this step was not taken."
    except Exception as error:
        refusal = explain(error)
        outcome, text = FAILED, f"{refusal.why.rstrip('.')}. {refusal.cure}".strip()
    paths = [each["path"] for each in work.rescued]
    warning = audit.append(dict(entry, outcome=outcome, text=text, rescued=paths, notes=work.notes)) or warning
    notes = work.notes + ([warning] if warning else [])
    return {"outcome": outcome, "text": text, "rescued": work.rescued, "notes": notes, "stranded": work.stranded}


def stop(context: Context, request: Request) -> None:
    _session(context, request).stopped.set()


def finish(context: Context, request: Request) -> None:
    _refuse_if_read_only(context)
    context.shared.get("steps", {}).pop(request.args["plan"], None)
    audit.append({name: request.args[name] for name in ("plan", "action", "outcome", "text")})


CALLS = {"survey": survey, "job": steps_job.look_up, "run": run, "stop": stop, "finish": finish}
