"""The calls that investigate a machine: from afar with HTCondor's tools, or on the machine itself."""

import threading
from typing import TYPE_CHECKING, Any, Dict

from ..context import Context, Refusal, Request
from .from_afar import Investigator
from .on_machine import inspect

if TYPE_CHECKING:
    from ...sources.remote.investigation import FromAfarArgs, OnMachineArgs

_inspecting = threading.Lock()


def from_afar(context: Context, request: "Request[FromAfarArgs]") -> None:
    investigator: Investigator = context.shared.setdefault("investigator", Investigator(context))
    context.publish("seen_from_afar", investigator.investigate(request.args))


def on_machine(context: Context, request: "Request[OnMachineArgs]") -> None:
    # A look at a dead mount never returns, and each further one would keep another thread.
    if not _inspecting.acquire(timeout=10):
        raise Refusal("an earlier look at HTCondor's files has not returned", "Look for a dead mount or disk.")
    try:
        context.publish("seen_on_machine", inspect(context, request.args["salt"]))
    finally:
        _inspecting.release()


CALLS: Dict[str, Any] = {"from_afar": from_afar, "on_machine": on_machine}
