"""A startd's drain: whether there is one, how it is to end, and putting it back after a restart."""

import re
from typing import List, Optional, Sequence

from ..base.refusal import Refusal
from ..condor.ads import Ad, quote
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, ToolQuery, ask
from ..processes.family import Member
from .asking import ANSWER, COMMAND, address_of, command, own_slots
from .session import Drain, Work
from .target import wait_for

_DRAIN_CHANGE = re.compile(rb"Initiating (?:graceful|quick|fast) draining|no longer draining|STARTING UP")
# No ad tells how a drain is to end, but the startd logs the request.
_REQUEST = b"Processing drain request"
_ON_COMPLETION = re.compile(rb"(?m)^ResumeOnCompletion = (\w+)")
_START = re.compile(rb"(?m)^StartExpr = (.*)")
_LOG_WINDOW = 16 << 20


def drain_reason(slots: Sequence[Ad]) -> Optional[str]:
    """Returns the reason for the drain that the slots' ads show, or None if they show none."""
    for slot in slots:
        if slot.get("Draining") is True:
            return str(slot.get("DrainReason") or "by command")
    return None


def drain_of(installation: MasterInstallation, startd: Member, answers: bool) -> Optional[Drain]:
    """Returns the drain under way, or None. For a hung startd, its log or else the collector must tell."""
    name = startd.daemon or "STARTD"
    ads = own_slots(installation, name, "Draining", "DrainReason") if answers else None
    if ads is not None and drain_reason(ads) is None:
        return None
    try:
        log = installation.read_end(installation.log_of(name), _LOG_WINDOW)
    except (OSError, Refusal):
        log = b""
    changes = list(_DRAIN_CHANGE.finditer(log))
    if changes and changes[-1].group().startswith(b"Initiating"):
        reason = drain_reason(ads or _advertised(installation, startd))
        return parse_request(name, reason or "by command", log[: changes[-1].start()])
    if ads is None and changes:  # the log says that any drain is over
        return None
    reason = drain_reason(ads or _advertised(installation, startd))
    if reason is None:
        return None
    return parse_request(name, reason, b"")


def parse_request(startd: str, reason: str, log: bytes) -> Drain:
    """Reads how a drain is to end from the last request in `log`, which ends where the drain began."""
    _, found, request = log.rpartition(_REQUEST)
    on_completion = _ON_COMPLETION.search(request) if found else None
    if on_completion is None:
        if reason.lower().startswith("defrag"):
            return Drain(startd, reason, "resume")
        return Drain(startd, reason, "unknown")
    start = _START.search(request)
    expression = start.group(1).decode(errors="replace") if start else None
    if on_completion.group(1) in (b"0", b"false"):
        return Drain(startd, reason, "nothing", expression)
    if on_completion.group(1) == b"2":
        return Drain(startd, reason, "exit", expression)
    # To resume, to restart and to reconfigure all end with a node that takes jobs.
    return Drain(startd, reason, "resume", expression)


def _advertised(installation: MasterInstallation, startd: Member) -> List[Ad]:
    ours = (
        f"Machine == {quote(installation.settings.get('FULL_HOSTNAME', ''))} && DynamicSlot =!= true"
        f" && DaemonStartTime >= {int(startd.started) - 5}"
    )
    try:
        return ask(installation, ToolQuery(COLLECTOR, ["Draining", "DrainReason"], ours), ANSWER).ads()
    except Refusal:
        return []


def _is_draining(installation: MasterInstallation, startd: str) -> Optional[bool]:
    """Returns whether the startd shows a drain, or None if it does not answer."""
    ads = own_slots(installation, startd, "Draining", "DrainReason")
    if ads is None:
        return None
    return drain_reason(ads) is not None


def _ask_to_drain(installation: MasterInstallation, startd: str, reason: str, options: Sequence[str] = ()) -> None:
    command(installation, "condor_drain", "-graceful", *options, "-reason", reason, address_of(installation, startd))


def _await_drain(work: Work, installation: MasterInstallation, startd: str) -> bool:
    return work.wait("the drain to begin", lambda: _is_draining(installation, startd), COMMAND)


def put_back(work: Work, installation: MasterInstallation, drain: Drain) -> Optional[str]:
    """Drains a new startd as the old one was. Returns what went wrong."""
    if drain.afterwards == "resume":
        return None
    startd = drain.startd
    options = ["-start", drain.start] if drain.start else []
    try:
        wait_for(lambda: _is_draining(installation, startd) is not None, COMMAND)
        if drain.afterwards == "exit":
            _ask_to_drain(installation, startd, drain.reason, [*options, "-exit-on-completion"])
            work.notes.append("The drain was put back: the startd exits once it is complete.")
            return None
        _ask_to_drain(installation, startd, drain.reason, options)
        if _await_drain(work, installation, startd):
            work.notes.append("The drain was put back.")
            return None
        why = "the startd does not show it"
    except Refusal as refusal:
        why = refusal.why
    return f"The drain could not be put back ({why}): run condor_drain."
