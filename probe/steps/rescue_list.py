"""The call that lists a machine's rescues. Every screen asks it, so it loads nothing that a delivery needs."""

import os
from typing import TYPE_CHECKING, List, Optional, Tuple

from ..base.refusal import Refusal, explain
from ..base.state import ROOTS_STATE
from ..context import Context, Request
from ..rescue import save, stored
from . import audit

if TYPE_CHECKING:
    from ...sources.remote.rescues import ListArgs, RescueEntry, RescueList


def _folders_in_audit_log(context: Context) -> List[str]:
    """Returns the folders that rescues have gone to. The log only grows, so it is read when its size changes."""
    try:
        size = os.stat(audit.log_path()).st_size
    except OSError:
        size = None
    known = context.shared.get("rescue folders")
    if known is None or size is None or known[0] != size:
        folders = sorted({os.path.dirname(os.path.dirname(path)) for path in audit.rescued_paths()})
        known = context.shared["rescue folders"] = size, folders
    return known[1]


def _find(context: Context, also_in: Optional[str]) -> "Tuple[List[RescueEntry], List[str]]":
    """Returns the rescues that were found, and the reasons why there may be more."""
    folders = [save.rescue_dir_path(None, ()), save.rescue_dir_path(also_in, ())]
    rescues: "List[RescueEntry]" = []
    troubles: List[str] = []
    try:
        folders += _folders_in_audit_log(context)
    except Refusal as refusal:
        troubles.append(refusal.why)
    for folder in dict.fromkeys(folders):
        try:
            rescues += stored.rescues_in(folder)
        except OSError as error:
            troubles.append(explain(error).why)
    return rescues, troubles


def undelivered(context: Context) -> "List[RescueEntry]":
    return [each for each in _find(context, None)[0] if not each["delivered"]]


def list_rescues(context: Context, request: "Request[ListArgs]") -> "RescueList":
    rescues, troubles = _find(context, request.args["dir"])
    if os.geteuid() != 0 and os.path.isdir(ROOTS_STATE):
        troubles.append(f"Those that root has made, in {ROOTS_STATE}, take root or --sudo")
    return {"rescues": rescues, "troubles": troubles, "read_only": context.read_only}


CALLS = {"list": list_rescues}
