"""What cannot be seen of a machine, why, and what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.finding import BlindSpot
from ...model.join import outer_slot
from ...model.machine import LinkState, Machine
from ...model.problem import Problem
from ...model.resources import gpu_names
from ...model.slot import Slot
from ...model.text import counted

_FACT_NAMES = {
    "waits": "what processes wait for",
    "jobs": "jobs' memory",
    "cgroups": "jobs' cgroups",
    "scratch": "jobs' scratch space",
    "gpus": "the GPUs' use",
    "claims": "the collector's view",
    "installations": "HTCondor's configuration",
}
_DEMO = "Name a machine that has it (condortop HOST), read copied logs (--logs PATH), or try condortop --demo."


@dataclass
class Gaps:
    hidden: bool = False  # /proc shows only the user's own processes
    unread: dict[int | None, Problem] = field(default_factory=dict[int | None, Problem])  # configurations, by master
    failures: dict[str, Problem] = field(default_factory=dict[str, Problem])  # by fact
    blocked: dict[str, float] = field(default_factory=dict[str, float])  # for how long a fact's read has not returned


def blind_spots(machine: Machine, gaps: Gaps, surveyed: bool) -> Iterator[BlindSpot]:
    host = machine.name
    if machine.link.state is LinkState.DOWN:
        yield BlindSpot(host, "the whole machine", machine.link.why, machine.link.cure, blocking=True)
        return
    holders = [slot for slot in machine.slots if slot.starter and slot.gpu_ids]
    for fact, problem in gaps.failures.items():
        if fact == "gpus" and not holders:  # many a node without cards has the program
            continue
        vital = fact in ("processes", "installations", "daemons")
        yield BlindSpot(host, _FACT_NAMES.get(fact, fact), problem.why, problem.cure, blocking=vital)
    for fact in gaps.blocked:
        yield BlindSpot(host, _FACT_NAMES.get(fact, fact), "a read does not return", "Look for a dead mount or disk.")
    if not surveyed:
        return
    if not machine.installations:
        why = "HTCondor was not found: no condor_master runs, and condor_config_val is not in PATH"
        if machine.is_windows:
            why = "HTCondor was not found: no service `condor` has condor_config_val.exe in its folder"
        yield BlindSpot(host, "HTCondor", why, _DEMO, blocking=True)
        return
    for each in machine.installations:
        if problem := gaps.unread.get(each.master):
            what = "HTCondor's configuration" if each.trusted else f"{each.owner}'s HTCondor (master {each.master})"
            yield BlindSpot(host, what, problem.why, problem.cure, blocking=each.trusted and not each.settings)
    yield from _daemon_gaps(machine, gaps.hidden)
    if machine.complete and "gpus" not in gaps.failures and "gpus" not in gaps.blocked:
        yield from _gpu_gaps(machine, holders)
    if machine.collector.error:
        cure = "Look at the central manager, and at COLLECTOR_HOST."
        yield BlindSpot(host, "the collector's view of this machine", machine.collector.error, cure)
    if machine.is_windows:
        yield from _windows_gaps(machine)
    elif gaps.hidden:
        why = "/proc is mounted with hidepid, so stuck starters and stopped daemons cannot be seen"
        yield BlindSpot(host, "other users' processes", why, "Run as root, or with --sudo.")
    elif machine.is_execute and not _may_read_jobs(machine):
        why = f"{machine.user} may not read them; slots and jobs are mapped from argv and StarterLog"
        yield BlindSpot(host, "sandboxes, jobs' open files and their exact memory", why, "Run as root, or with --sudo.")


def _may_read_jobs(machine: Machine) -> bool:
    return machine.privileged or any(each.owner == machine.user for each in machine.installations)


def _windows_gaps(machine: Machine) -> Iterator[BlindSpot]:
    what = "sandboxes, open files, and what processes wait for"
    yield BlindSpot(machine.name, what, "they are read only on Linux, so a starter that blocks may go unnoticed")
    if not machine.privileged:
        why = f"{machine.user} may not read them, so hooks and jobs' leftovers may go unrecognised"
        yield BlindSpot(machine.name, "other accounts' command lines", why, "Run as an administrator.")


def _gpu_gaps(machine: Machine, holders: list[Slot]) -> Iterator[BlindSpot]:
    unmeasured = [
        name
        for slot in holders
        for name in gpu_names(slot.gpu_ids)
        if not any(gpu.is_called(name) and gpu.use is not None for gpu in slot.devices)
    ]
    if not unmeasured:
        return
    what = f"the use of {counted(len(unmeasured), 'GPU')} that jobs hold"
    if machine.gpus:
        yield BlindSpot(machine.name, what, f"nvidia-smi gives no figure for {unmeasured[0]}, as for any MIG instance")
    else:
        yield BlindSpot(machine.name, what, "no card is shown by nvidia-smi, or it is not in PATH")


def _daemon_gaps(machine: Machine, hidden: bool) -> Iterator[BlindSpot]:
    host = machine.name
    has_master = any(each.master for each in machine.installations)
    has_hidden_daemons = hidden and any(each.log for each in machine.daemons)
    if not has_master and not has_hidden_daemons:
        start = "sc.exe start condor" if machine.is_windows else "systemctl start condor"
        cure = f"MasterLog says why it ended. Start it with `{start}`."
        services = (each.absence.service for each in machine.daemons if each.absence)
        if any(service and service.is_restarting for service in services):
            yield BlindSpot(host, "HTCondor's daemons", "systemd is restarting condor_master")
        else:
            yield BlindSpot(host, "HTCondor's daemons", "condor_master is not running", cure, blocking=True)
        return
    for daemon in machine.daemons:
        slot = outer_slot(daemon.master, machine.processes)
        where = f" in the glidein on {slot}" if slot else ""
        if daemon.contact.error:
            cure = "Check that this user may READ from it (ALLOW_READ, SEC_READ_AUTHENTICATION)."
            yield BlindSpot(host, f"{daemon.name}'s answers{where}", daemon.contact.error, cure)
        elif daemon.pid is None and machine.stopping_since(daemon.master):
            yield BlindSpot(host, daemon.name + where, "it has ended, since the master is stopping")
        elif daemon.pid is None and daemon.master is not None:
            cure = f"MasterLog says why. `condor_on -daemon {daemon.name}` starts one that was switched off."
            yield BlindSpot(host, daemon.name + where, "it is in DAEMON_LIST and is not running", cure)
        elif daemon.kind == "STARTD" and daemon.contact.silent_since:
            why = "the startd does not answer; rows come from processes, sandboxes, logs and its last word"
            yield BlindSpot(host, f"the startd's view of its slots{where}", why, "See the findings.")
