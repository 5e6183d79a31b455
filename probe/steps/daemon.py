"""The steps that restart, start or reconfigure a daemon, and see that they did."""

import os
import re
import signal
import time
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.query import patience
from ..processes.family import DAEMON, MASTER, Member
from .asking import (
    COMMAND,
    address_of,
    command,
    daemon_name,
    master_trouble,
    rights_at,
    shutting_down,
    startd_of,
    systemctl,
    unit_of,
)
from .drains import drain_of, put_back
from .process import SIGNALS, clear_doomed
from .runs import doomed_with, runs_under
from .session import DONE, FAILED, NO_EFFECT, Result, Work
from .target import TargetChanged, is_alive, send, state_of, wait_for

if TYPE_CHECKING:
    from ...sources.remote.steps import PlainOrder, RestartOrder, StartOrder

STARTING = 90  # seconds
SERVICE = 600
GRACEFUL_SHUTDOWN = 1800
RECOVERED = 1.5  # a hung daemon that answers within this time has recovered
BACK_OFF = 15  # a master waits 10 s before it starts a daemon again
# A daemon that cannot be asked counts as up once it has lasted this long.
LASTING = 3


def _tell_master(installation: MasterInstallation, tool: str, daemon: str, *options: str) -> bool:
    """Runs the tool for one daemon, and returns whether it succeeded. It finds the master by its address file."""
    try:
        return installation.run([tool, *options, "-daemon", daemon], COMMAND).ok
    except Refusal:
        return False


def restart(work: Work, order: "RestartOrder") -> Result:
    way = order["way"]
    old = work.target(order)
    expected_role = MASTER if way == "service" else DAEMON
    if old.role != expected_role or old.daemon == "PROCD":
        raise Refusal(f"Pid {old.pid} is not a daemon that can be restarted this way")
    name, installation = daemon_name(old), work.context.installation(old.master)
    if is_alive(old):
        _remember_drain(work, installation, old, way)
        _end(work, installation, old, order)
    if not work.wait(f"pid {old.pid} to exit", lambda: not is_alive(old), order["wait"], way != "KILL"):
        if work.session.drain is not None and work.context.closing.is_set():
            wait_for(lambda: not is_alive(old), GRACEFUL_SHUTDOWN, 1)  # nobody else is left to put the drain back
        if is_alive(old):
            if work.session.drain is not None and work.session.stopped.is_set():
                work.notes.append("If the startd restarts later, it forgets the drain: drain the node again then.")
            return NO_EFFECT, f"The {name.lower()} (pid {old.pid}) has not exited yet (state {state_of(old)})."
    drain_trouble = None
    if order["shutting_down"] and not _comes_back(work, name, old):
        text = f"The {name.lower()} (pid {old.pid}) has exited, and stays off as its master was told."
    else:
        new = _await_new(work, installation, name, old)
        if rights_at(installation, name) is None:
            text = f"The new {name.lower()} (pid {new.pid}) runs."
        else:
            text = f"The new {name.lower()} (pid {new.pid}) answers."
        if work.session.drain is not None:
            drain_trouble = put_back(work, installation, work.session.drain)
    trouble = clear_doomed(work) or drain_trouble
    if trouble:
        return FAILED, f"{text} {trouble}"
    return DONE, text


def _remember_drain(work: Work, installation: MasterInstallation, old: Member, way: str) -> None:
    """Notes the startd's drain at the plan's first step: it may have begun or ended since the plan was made."""
    startd = startd_of(work.context, old)
    if startd and not work.session.doomed:
        work.session.drain = drain_of(installation, startd, answers=way in ("ask", "ask-fast", "service"))


def _comes_back(work: Work, name: str, old: Member) -> bool:
    """True if the master starts the daemon again within its back-off time."""

    def has_successor() -> bool:
        return any(each.daemon == name and _is_successor(each, old) for each in list(work.context.family().values()))

    return work.wait("the master's next move", has_successor, BACK_OFF, poll=1)


def _end(work: Work, installation: MasterInstallation, old: Member, order: "RestartOrder") -> None:
    name, way = daemon_name(old), order["way"]
    if way == "service":
        return _restart_service(work, old, order)
    work.guarded_target(order)
    if order["hung"] and rights_at(installation, name, RECOVERED):
        raise TargetChanged(f"The {name.lower()} answers again")
    trouble = master_trouble(work.context, old)
    if trouble:
        raise TargetChanged(f"Its master {trouble}, so nothing would start it again")
    is_shutdown_expected = bool(work.session.doomed) or order["shutting_down"]
    if not is_shutdown_expected and old.pid in shutting_down(installation):
        raise TargetChanged(f"The {name.lower()} has been told to shut down")
    work.guarded_target(order)  # asking the master took time
    work.doom([old])
    if startd_of(work.context, old):
        work.doom(doomed_with(work.context.family(), old))
    if way in ("ask", "ask-fast"):
        speed = "-fast" if way == "ask-fast" else "-graceful"
        # A failure here only means that the next step is needed.
        installation.run(["condor_restart", speed, "-addr", address_of(installation, name), "-daemon", name], COMMAND)
    elif way == "KILL":
        _kill(work, installation, old, order)
    else:
        send(old, SIGNALS[way])
    return None


def _restart_service(work: Work, master: Member, order: "RestartOrder") -> None:
    unit = unit_of(master)
    if unit is None:
        raise TargetChanged("No service manager runs this master")
    work.guarded_target(order)
    with patience(0, lambda: work.tell(f"systemctl restart {unit}")):
        result = systemctl(SERVICE, "restart", unit)
    if not result.ok:
        raise Refusal(f"systemctl restart {unit} failed: {result.why}")


def _kill(work: Work, installation: MasterInstallation, old: Member, order: "RestartOrder") -> None:
    """Sends SIGKILL. The master is told first, so that it logs a shutdown and not a crash, and mails nobody."""
    name = daemon_name(old)
    may_tell = "ADMINISTRATOR" in (rights_at(installation, "MASTER") or {})
    announce = may_tell and name != "SHARED_PORT" and not order["shutting_down"]
    starters = [run.starter.pid for run in runs_under(work.context, old)]
    try:
        if announce:
            _tell_master(installation, "condor_off", name, "-fast")
        if send(old, signal.SIGKILL):
            work.stranded = starters
    finally:
        if announce and not work.wait("condor_on", lambda: _tell_master(installation, "condor_on", name), STARTING):
            work.notes.append(f"The master may have it switched off: run condor_on -daemon {name.lower()}")


def _await_new(work: Work, installation: MasterInstallation, name: str, old: Optional[Member]) -> Member:
    found: List[Member] = []
    nudged_at = 0.0

    def is_new_daemon(member: Member) -> bool:
        if member.role not in (MASTER, DAEMON) or member.daemon != name:
            return False
        if member.master == installation.master:
            return True
        return name == "MASTER" and _is_successor(member, old)

    def is_up() -> bool:
        nonlocal nudged_at
        for each in list(work.context.family().values()):
            if is_new_daemon(each) and is_alive(each):
                if _has_come_up(installation, name, each):
                    found.append(each)
                return bool(found)
        if name not in ("MASTER", "SHARED_PORT") and time.monotonic() - nudged_at > 5:
            nudged_at = time.monotonic()
            _tell_master(installation, "condor_on", name)  # spares the master's back-off
        return False

    if not work.wait(f"a new {name.lower()} to answer", is_up, STARTING):
        raise Refusal(f"No new {name.lower()} has answered in {STARTING} s", "MasterLog says why.")
    return found[0]


def _has_come_up(installation: MasterInstallation, name: str, daemon: Member) -> bool:
    rights = rights_at(installation, name)
    if rights is None:  # it cannot be asked
        return time.time() - daemon.started > LASTING
    return bool(rights)


def _is_successor(member: Member, old: Optional[Member]) -> bool:
    if old is None or (member.role, member.uid, member.starter) != (old.role, old.uid, old.starter):
        return False
    return member.stat.birth > old.stat.birth


def start(work: Work, order: "StartOrder") -> Result:
    master, name = work.target(order), order["daemon"]
    installation = work.context.installation(master.master)
    if not re.match(r"\w+$", name) or name not in [*installation.names("DAEMON_LIST"), "SHARED_PORT"]:
        raise Refusal(f"{name} is not in DAEMON_LIST")
    command(installation, "condor_on", "-daemon", name)
    return DONE, f"The {name.lower()} (pid {_await_new(work, installation, name, None).pid}) is up."


def reconfigure(work: Work, order: "PlainOrder") -> Result:
    target = work.target(order)
    name, installation = daemon_name(target), work.context.installation(target.master)
    check = installation.run(["condor_config_val", "LOG"], COMMAND)
    if not check.ok:
        raise Refusal(f"The configuration has a mistake, on which the daemons would exit: {check.why}")

    def written() -> Optional[int]:
        """Returns when the daemon last wrote its address file, which it does on reading its configuration."""
        try:
            return os.stat(installation.settings[installation.daemon(name).key("ADDRESS_FILE")]).st_mtime_ns
        except (KeyError, OSError):
            return None

    before = written()
    which = [] if target.role == MASTER else ["-daemon", name]
    command(installation, "condor_reconfig", "-addr", address_of(installation, name), *which)
    if not work.wait("it to read its configuration", lambda: written() not in (before, None), COMMAND):
        return FAILED, f"The {name.lower()} shows no sign of having read its configuration."
    if not work.wait("it to answer", lambda: rights_at(installation, name), COMMAND) or not is_alive(target):
        return FAILED, f"The {name.lower()} has read its configuration, and no longer answers: see its log."
    return DONE, f"The {name.lower()} has read its configuration, and answers."
