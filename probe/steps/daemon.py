"""The steps that restart, start, drain or reconfigure a daemon, and see that they did."""

import os
import re
import signal
import time
from typing import List, Optional

from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..processes.family import DAEMON, MASTER, Member
from .asking import COMMAND, drain_in, drain_of, master_trouble, own_slots, rights_at, systemctl, unit_of
from .process import SIGNALS, clear_doomed
from .runs import runs_under
from .session import DONE, FAILED, NO_EFFECT, Result, Work
from .target import Changed, descendants, is_alive, send, state_of, wait_for

STARTING = 90  # seconds
SERVICE = 600
GRACEFUL_SHUTDOWN = 1800
RECOVERED = 1.5
# A daemon that cannot be asked counts as up once it has lasted this long.
LASTING = 3


def _address(installation: Installation, daemon: str) -> str:
    address = installation.address(daemon)
    if address is None:
        raise Refusal(f"The {daemon.lower()} has no address file")
    return address


def _command(installation: Installation, *argv: str) -> None:
    result = installation.run(argv, COMMAND)
    if not result.ok:
        raise Refusal(f"{argv[0]} failed: {result.why}")


def _tell_master(installation: Installation, tool: str, daemon: str, *options: str) -> bool:
    """The tools find this installation's master by its address file."""
    try:
        return installation.run([tool, *options, "-daemon", daemon], COMMAND).ok
    except Refusal:
        return False


def restart(work: Work) -> Result:
    way = work.order["way"]
    old = work.target()
    if old.role != (MASTER if way == "service" else DAEMON) or old.daemon == "PROCD":
        raise Refusal(f"Pid {old.pid} is not a daemon that can be restarted this way")
    name, installation = old.daemon or "", work.context.installation(old.master)
    _remember_drain(work, installation, old, way)
    if is_alive(old):
        _end(work, installation, old, way)
    patience = work.order.get("wait", COMMAND)
    if not work.wait(f"pid {old.pid} to exit", lambda: not is_alive(old), patience, way != "KILL"):
        if work.session.drain is not None and work.context.closing.is_set():
            wait_for(lambda: not is_alive(old), GRACEFUL_SHUTDOWN, 1)  # nobody else is left to put the drain back
        if is_alive(old):
            if work.session.drain is not None and work.session.stopped.is_set():
                work.notes.append("If the startd restarts later, it forgets the drain: drain the node again then.")
            return NO_EFFECT, f"The {name.lower()} (pid {old.pid}) has not exited yet (state {state_of(old)})."
    new = _await_new(work, installation, name, old)
    drain = _drain_again(work, installation) if work.session.drain is not None else None
    trouble = clear_doomed(work) or drain
    verb = "runs" if rights_at(installation, name) is None else "answers"
    text = f"The new {name.lower()} (pid {new.pid}) {verb}."
    return (FAILED, f"{text} {trouble}") if trouble else (DONE, text)


def _remember_drain(work: Work, installation: Installation, old: Member, way: str) -> None:
    if work.session.drain is None:
        work.session.drain = work.order.get("drain")
    if old.daemon == "STARTD" and is_alive(old) and not work.session.doomed:
        # It may have begun or ended since the plan was made.
        work.session.drain = drain_of(installation, old, answers=way == "ask")


def _end(work: Work, installation: Installation, old: Member, way: str) -> None:
    name = old.daemon or ""
    if way == "service":
        unit = unit_of(old)
        if unit is None:
            raise Changed("No service manager runs this master")
        work.guarded_target()
        work.tell(f"systemctl restart {unit}")
        result = systemctl(SERVICE, "restart", unit)
        if not result.ok:
            raise Refusal(f"systemctl restart {unit} failed: {result.why}")
        return
    work.guarded_target()
    if work.order.get("hung") and rights_at(installation, name, RECOVERED):
        raise Changed(f"The {name.lower()} answers again")
    trouble = master_trouble(work.context, old)
    if trouble:
        raise Changed(f"Its master {trouble}, so nothing would start it again")
    work.guarded_target()  # asking the master took time
    work.doom([old])
    if name == "STARTD":
        work.doom(descendants(work.context.family(), old))
        work.doom([each for run in runs_under(work.context, old) for each in run.processes])
    if way in ("ask", "ask-fast"):
        speed = "-fast" if way == "ask-fast" else "-graceful"
        # A failure here only means that the next step is needed.
        installation.run(["condor_restart", speed, "-addr", _address(installation, name), "-daemon", name], COMMAND)
    elif way == "KILL":
        _kill(work, installation, old)
    else:
        send(old, SIGNALS[way])


def _kill(work: Work, installation: Installation, old: Member) -> None:
    """Told first, the master logs a shutdown and not a crash, and mails nobody."""
    name = old.daemon or ""
    announce = name != "SHARED_PORT" and "ADMINISTRATOR" in (rights_at(installation, "MASTER") or {})
    starters = [run.starter.pid for run in runs_under(work.context, old)]
    try:
        if announce:
            _tell_master(installation, "condor_off", name, "-fast")
        if send(old, signal.SIGKILL):
            work.stranded = starters
    finally:
        if announce and not wait_for(lambda: _tell_master(installation, "condor_on", name), STARTING, 1):
            work.notes.append(f"The master may have it switched off: run condor_on -daemon {name.lower()}")


def _await_new(work: Work, installation: Installation, name: str, old: Optional[Member]) -> Member:
    found: List[Member] = []
    nudged = [0.0]

    def is_up() -> bool:
        for each in list(work.context.family().values()):
            is_ours = each.master == installation.master or (name == "MASTER" and _is_successor(each, old))
            if each.role in (MASTER, DAEMON) and each.daemon == name and is_ours and is_alive(each):
                rights = rights_at(installation, name)
                if rights or (rights is None and time.time() - each.started > LASTING):
                    found.append(each)
                return bool(found)
        if name not in ("MASTER", "SHARED_PORT") and time.monotonic() - nudged[0] > 5:
            nudged[0] = time.monotonic()
            _tell_master(installation, "condor_on", name)  # spares the master's back-off
        return False

    if not work.wait(f"a new {name.lower()} to answer", is_up, STARTING):
        raise Refusal(f"No new {name.lower()} has answered in {STARTING} s", "MasterLog says why.")
    return found[0]


def _is_successor(member: Member, old: Optional[Member]) -> bool:
    return old is not None and member.uid == old.uid and not member.starter and member.stat.birth > old.stat.birth


def start(work: Work) -> Result:
    master, name = work.target(), work.order["daemon"]
    installation = work.context.installation(master.master)
    if not re.match(r"\w+$", name) or name not in [*installation.names("DAEMON_LIST"), "SHARED_PORT"]:
        raise Refusal(f"{name} is not in DAEMON_LIST")
    _command(installation, "condor_on", "-daemon", name)
    return DONE, f"The {name.lower()} (pid {_await_new(work, installation, name, None).pid}) is up."


def _is_draining(installation: Installation) -> Optional[bool]:
    ads = own_slots(installation, "Draining", "DrainReason")
    return None if ads is None else drain_in(ads) is not None


def _begin_drain(work: Work, installation: Installation, reason: str) -> bool:
    # The defrag daemon's drains end by themselves, and one that we put back must too.
    resume = ["-resume-on-completion"] if reason.lower().startswith("defrag") else []
    _command(installation, "condor_drain", "-graceful", *resume, "-reason", reason, _address(installation, "STARTD"))
    return work.wait("the drain to begin", lambda: _is_draining(installation), COMMAND)


def _drain_again(work: Work, installation: Installation) -> Optional[str]:
    why = "the startd does not show it"
    try:
        if wait_for(lambda: _is_draining(installation) is not None, COMMAND) and _begin_drain(
            work, installation, work.session.drain or ""
        ):
            work.notes.append("The drain was put back.")
            return None
    except Refusal as refusal:
        why = refusal.why
    return f"The drain could not be put back ({why}): run condor_drain."


def drain(work: Work) -> Result:
    installation = work.context.installation(work.guarded_target().master)
    if _begin_drain(work, installation, "by condortop"):
        return DONE, "The node is draining."
    return FAILED, "The startd took the command, but is not draining."


def cancel_drain(work: Work) -> Result:
    installation = work.context.installation(work.target().master)
    _command(installation, "condor_drain", "-cancel", _address(installation, "STARTD"))
    if work.wait("the drain to end", lambda: _is_draining(installation) is False, COMMAND):
        return DONE, "The node is no longer draining."
    return FAILED, "The startd took the command, but is still draining."


def reconfigure(work: Work) -> Result:
    target = work.target()
    name, installation = target.daemon or "", work.context.installation(target.master)
    check = installation.run(["condor_config_val", "LOG"], COMMAND)
    if not check.ok:
        raise Refusal(f"The configuration has a mistake, on which the daemons would exit: {check.why}")

    def written() -> Optional[int]:
        """A daemon writes its address file anew each time that it reads its configuration."""
        try:
            return os.stat(installation.settings[name + "_ADDRESS_FILE"]).st_mtime_ns
        except (KeyError, OSError):
            return None

    before = written()
    which = [] if target.role == MASTER else ["-daemon", name]
    _command(installation, "condor_reconfig", "-addr", _address(installation, name), *which)
    if not work.wait("it to read its configuration", lambda: written() not in (before, None), COMMAND):
        return FAILED, f"The {name.lower()} shows no sign of having read its configuration."
    if not work.wait("it to answer", lambda: rights_at(installation, name), COMMAND) or not is_alive(target):
        return FAILED, f"The {name.lower()} has read its configuration, and no longer answers: see its log."
    return DONE, f"The {name.lower()} has read its configuration, and answers."
