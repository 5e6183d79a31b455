"""The steps that rescue, continue or end one process, and see that they did."""

import signal
import time
from typing import TYPE_CHECKING, List, Optional

from ..base.names import SlotName
from ..base.refusal import Refusal
from ..base.tree import descendants
from ..condor.ads import Ad
from ..condor.installations import MasterInstallation
from ..processes.family import DAEMON, MASTER, STARTER, Member
from .asking import daemon_name, own_slots, rights_at
from .runs import doomed_with
from .session import DONE, FAILED, NO_EFFECT, Result, Work
from .target import TargetChanged, is_alive, send, state_of, why_untouchable

if TYPE_CHECKING:
    from ...sources.remote.steps import PlainOrder, SignalOrder

SIGNALS = {"TERM": signal.SIGTERM, "QUIT": signal.SIGQUIT, "KILL": signal.SIGKILL}
SETTLING = 20  # seconds
SIGTERM_REACTION = 20  # seconds for a starter to act on SIGTERM


def rescue(work: Work, order: "PlainOrder") -> Result:
    work.guarded_target(order)
    if work.rescued:
        return DONE, "Saved in " + ", ".join(each["path"] for each in work.rescued[:3])
    if "rescue" in order and order["rescue"]["saving"] == "all":
        return FAILED, "There is no sandbox any more."
    return DONE, "Nothing needs saving."


def resume(work: Work, order: "PlainOrder") -> Result:
    target = work.guarded_target(order)
    if state_of(target) != "T":
        raise TargetChanged(f"Pid {target.pid} is no longer stopped")
    send(target, signal.SIGCONT)
    time.sleep(1)  # time for whatever stopped it to do so again
    if state_of(target) in ("T", "t"):
        return FAILED, f"Pid {target.pid} was stopped again at once; something else is stopping it."
    if target.role == STARTER and work.session.saved:
        work.notes.append("A starter that runs again delivers the output itself; the copy is in case it did not.")
    if target.role in (MASTER, DAEMON):
        installation = work.context.installation(target.master)
        if not work.wait("it to answer", lambda: rights_at(installation, daemon_name(target)) != {}, SETTLING):
            return FAILED, f"Pid {target.pid} runs again, but does not answer."
    if not is_alive(target):
        return DONE, f"Pid {target.pid} ran again, and has finished."
    return DONE, f"Pid {target.pid} runs again."


def end(work: Work, order: "SignalOrder") -> Result:
    name = order["signal"]
    target = work.guarded_target(order)
    if target.role in (MASTER, DAEMON):
        raise Refusal("A daemon is only signalled as part of a restart")
    if order["tree"]:
        return _end_tree(work, target, order)
    if target.role == STARTER and state_of(target):
        work.doom(doomed_with(work.context.family(), target))
    send(target, SIGNALS[name])
    seconds = order["wait"]
    is_long_vacate = target.role == STARTER and name == "TERM" and seconds > SIGTERM_REACTION
    if is_long_vacate and not _begins_to_vacate(work, target):
        return NO_EFFECT, f"Pid {target.pid} has not begun to vacate its job, so the job's time is of no use."
    if not work.wait(f"pid {target.pid} to go", lambda: not state_of(target), seconds, name != "KILL"):
        if state_of(target) == "Z":
            return FAILED, f"Pid {target.pid} is dead, but stays as a zombie: its parent is hung, and needs a restart."
        return NO_EFFECT, _still_there([target])
    if target.role != STARTER:
        return DONE, f"Pid {target.pid} is gone."
    trouble = clear_doomed(work)
    if trouble:
        return FAILED, f"The starter is gone. {trouble}"
    return _await_free_slot(work, target)


def _begins_to_vacate(work: Work, starter: Member) -> bool:
    return work.wait("it to vacate", lambda: _may_be_vacating(work, starter), SIGTERM_REACTION, True, poll=1)


def _may_be_vacating(work: Work, starter: Member) -> bool:
    """False only if its log shows that it has not taken the signal, as when it is stuck."""
    work.context.scanner.scan(afresh=True)
    logged = starter.logged
    if logged is None:
        return True
    has_reacted = logged.is_evicted or logged.status is not None
    return has_reacted or not is_alive(starter)


def _end_tree(work: Work, target: Member, order: "SignalOrder") -> Result:
    name = order["signal"]
    # What the first signal cut loose from the family is still known by pid and start.
    work.doom([target])
    family = work.context.family()
    for member in list(filter(is_alive, work.session.doomed.values())):
        work.doom([each for each in descendants(family, member) if not why_untouchable(each)])
    doomed = list(work.session.doomed.values())
    for member in doomed:
        send(member, SIGNALS[name])
    if work.wait("the processes to go", lambda: not any(map(is_alive, doomed)), order["wait"], name != "KILL"):
        if len(doomed) > 1:
            return DONE, f"Pid {target.pid} is gone, with all that ran below it."
        return DONE, f"Pid {target.pid} is gone."
    return NO_EFFECT, _still_there(list(filter(is_alive, doomed)))


def _still_there(members: List[Member]) -> str:
    states = {each.pid: state_of(each) for each in members[:10]}
    text = "Still there: " + ", ".join(f"pid {pid} (state {state})" for pid, state in states.items()) + "."
    if "D" in states.values():
        text += " In state D a process waits for a disk or a mount, and no signal ends it before that answers."
    return text


def clear_doomed(work: Work) -> Optional[str]:
    """HTCondor kills what a dead starter or daemon leaves. This ends what it misses, and says what remains."""
    doomed = [each for each in work.session.doomed.values() if not why_untouchable(each)]
    if not work.wait("its processes to go", lambda: not any(map(state_of, doomed)), 3):
        missed = [each for each in doomed if send(each, signal.SIGKILL)]
        work.wait("its processes to go", lambda: not any(map(is_alive, doomed)), 5)
        killed = [f"pid {each.pid}" for each in missed if not is_alive(each)]
        if killed:
            work.notes.append("Killed what HTCondor left behind: " + ", ".join(killed[:20]))
    left = list(filter(is_alive, doomed))
    if left:
        return _still_there(left)
    return None


def _await_free_slot(work: Work, starter: Member) -> Result:
    installation = work.context.scanner.masters.of(starter.master).installation
    if not starter.slot or installation.address(starter.daemon or "STARTD") is None:
        return DONE, f"The starter (pid {starter.pid}) is gone."
    gone_at = int(time.time())
    if work.wait("the slot to be free", lambda: _is_free(installation, starter, gone_at), SETTLING):
        return DONE, f"The starter (pid {starter.pid}) is gone, and {starter.slot} is free."
    return FAILED, f"The starter is gone, but the startd has not said in {SETTLING} s that {starter.slot} is free."


def _is_free(installation: MasterInstallation, starter: Member, gone_at: int) -> bool:
    """True if the slot no longer holds the starter's run. A busy pool may have filled it again already."""
    ads = own_slots(installation, starter.daemon or "STARTD", "Name", "Activity", "JobId", "JobStart")
    name = SlotName.on_machine(starter.slot or "").slot

    def holds_it(ad: Ad) -> bool:
        is_same_job = starter.job is None or ad.get("JobId") in (starter.job, None)
        is_old = int(ad.get("JobStart") or 0) < max(gone_at - 1, starter.started + 2)
        if SlotName.on_machine(str(ad.get("Name"))).slot != name or ad.get("Activity") == "Idle":
            return False
        return is_same_job and is_old

    return ads is not None and not any(map(holds_it, ads))
