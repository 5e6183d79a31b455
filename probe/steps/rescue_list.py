"""The call that lists a machine's rescues. Every screen asks it, so it loads nothing that a delivery needs."""

import os
from typing import TYPE_CHECKING, List

from ..base.refusal import Refusal, explain
from ..base.state import ROOTS_STATE
from ..context import Context, Request
from ..rescue import save, stored
from . import audit

if TYPE_CHECKING:
    from ...sources.remote.rescues import ListArgs, RescueEntry, RescueList


def list_rescues(context: Context, request: "Request[ListArgs]") -> "RescueList":
    folders = [save.rescue_dir_path(None, ()), save.rescue_dir_path(request.args["dir"], ())]
    rescues: "List[RescueEntry]" = []
    troubles: List[str] = []
    try:
        folders += (os.path.dirname(os.path.dirname(path)) for path in audit.rescued_paths())
    except Refusal as refusal:
        troubles.append(refusal.why)
    for folder in dict.fromkeys(folders):
        try:
            rescues += stored.rescues_in(folder)
        except OSError as error:
            troubles.append(explain(error).why)
    if os.geteuid() != 0 and os.path.isdir(ROOTS_STATE):
        troubles.append(f"Those that root has made, in {ROOTS_STATE}, take root or --sudo")
    return {"rescues": rescues, "troubles": troubles, "read_only": context.read_only}


CALLS = {"list": list_rescues}
