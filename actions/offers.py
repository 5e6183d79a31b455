"""Which actions suit what the user has chosen, gentlest first."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.job_status import JobStatus
from ..model.machine import Machine
from ..model.order import job_order
from ..model.pool import Job
from ..model.process import Process, Role
from ..model.rescue import Rescue, read_hold_reason
from ..model.slot import Slot
from ..model.state import State
from ..model.text import counted
from ..model.universe import WITHOUT_SLOT
from ..model.verbs import JOB_VERBS, JobAction, Verb
from ..sources.ads.batch import factories
from .permissions import Permissions

Offer = tuple[str, Intent]  # a menu entry's label, and what it does

DAEMONS = (Role.MASTER, Role.DAEMON)


def daemon_name(process: Process) -> str:
    if process.role is Role.MASTER:
        return "master"
    return (process.daemon or process.name).lower()


def describe(process: Process) -> str:
    """Names a process for the user: `the startd (pid 60)`, `the starter of job 1.0 in slot1_1 (pid 213)`."""
    if process.role in DAEMONS:
        return f"the {daemon_name(process)} (pid {process.pid})"
    what = {
        Role.STARTER: "the starter",
        Role.SHADOW: "the shadow",
        Role.HOOK: f"the hook {process.name}",
        Role.ORPHAN: f"the leftover {process.name}",
    }.get(process.role, process.name)
    if process.job:
        what += f" of job {process.job}"
    if process.slot:
        what += f" in {process.slot}"
    return f"{what} (pid {process.pid})"


def intent_for(verb: Verb, machine: Machine, process: Process) -> Intent:
    daemon = None
    if process.role in DAEMONS:
        daemon = daemon_name(process).upper()
    job = machine.job_key(process)
    jobs = (job,) if job else ()
    return Intent(verb, machine.name, process.key, daemon, process.slot, jobs)


def _parent_of_zombie(machine: Machine, process: Process) -> Process | None:
    """Returns the living parent that has not reaped this process, or None if the process is no zombie."""
    parent = machine.processes.get(process.ppid)
    if process.is_zombie and parent and not parent.is_zombie:
        return parent
    return None


def remedy_for(machine: Machine, process: Process) -> Intent:
    """Returns the gentlest action that helps a process which is not doing its work."""
    process = _parent_of_zombie(machine, process) or process
    if process.state == "T":
        return intent_for(Verb.CONTINUE, machine, process)
    if process.role in DAEMONS:
        return intent_for(Verb.RESTART, machine, process)
    return intent_for(Verb.KILL, machine, process)


def for_process(machine: Machine, process: Process, permissions: Permissions) -> list[Offer]:
    verbs: list[Verb] = []
    may_signal = permissions.may_signal(machine, process)
    if process.state == "T" and may_signal:
        verbs.append(Verb.CONTINUE)
    if process.role in DAEMONS:
        if permissions.may_administer(machine):
            verbs += [Verb.RESTART, Verb.RECONFIGURE]
    elif may_signal and not process.is_zombie:
        verbs.append(Verb.KILL)
    offers = [(f"{verb.label} {describe(process)}", intent_for(verb, machine, process)) for verb in verbs]
    parent = _parent_of_zombie(machine, process)
    if parent and permissions.may_signal(machine, parent):
        remedy = remedy_for(machine, process)
        offers.append((f"{remedy.verb.label} {describe(parent)}, which has not reaped it", remedy))
    starter = starter_above(machine, process)
    if starter and permissions.may_read_sandbox(machine, starter):
        offers.append(("Rescue the job's sandbox", intent_for(Verb.RESCUE, machine, process)))
    return offers


def starter_above(machine: Machine, process: Process) -> Process | None:
    """Returns the starter that the process runs under, or the process itself if it is a starter."""
    if process.role is Role.STARTER:
        return process
    return machine.processes.get(process.starter or 0)


def job_in(slot: Slot) -> Job:
    """Builds a job from what its slot tells, for when the queue is not read."""
    status = JobStatus.RUNNING
    if slot.activity == "Suspended":
        status = JobStatus.SUSPENDED
    return Job(slot.job or "", slot.schedd or "", "", status, slot.owner)


def all_slots(state: State) -> Iterator[Slot]:
    """Yields the slots of the open machines, and then those of the pool."""
    for machine in state.machines.values():
        yield from machine.slots
    if state.pool:
        for listed in state.pool.machines.values():
            yield from listed.slots


def _known_jobs(state: State, chosen: Intent) -> list[Job]:
    """Looks the chosen jobs up in the queue. Jobs that were chosen by machine come from the slots, which are newer."""
    known: dict[JobKey, Job | None] = dict.fromkeys(chosen.jobs)
    queues_read: Collection[str] = ()
    if state.pool and not chosen.hosts:
        known = {key: state.pool.job(key) for key in chosen.jobs}
        queues_read = state.pool.queues.keys()
    if not all(known.values()):
        for slot in (slot for slot in all_slots(state) if slot.job):
            key = state.pool.key_of(slot) if state.pool else slot.job_key
            if key and key in known and known[key] is None:
                known[key] = job_in(slot)
    # A job that is missing from a queue that we read has left it. Any other missing job is offered every action.
    unknown = (key for key, job in known.items() if job is None and key.schedd not in queues_read)
    return [*filter(None, known.values()), *(Job(key.id, key.schedd or "", "", JobStatus.UNKNOWN) for key in unknown)]


def _suits(action: JobAction, status: JobStatus, universe: int, rescued: bool) -> bool:
    if status is JobStatus.UNKNOWN:
        return True
    if action.lets_run and rescued:
        return False
    if action.needs_starter and not action.ends_run and universe in WITHOUT_SLOT:
        return False
    return status in action.suits


def is_rescued(job: Job) -> bool:
    """True if the job has finished, and is held because its results were rescued."""
    if not job.hold_reason:
        return False
    hold = read_hold_reason(job.hold_reason)
    return hold is not None and hold.has_finished


def _suits_a_factory(state: State, action: JobAction, chosen: Intent) -> bool:
    if not action.factory_fate:
        return False
    for key in chosen.factories:
        paused = {each.cluster for each in factories(str(key.schedd)).answer(state.pool).rows if each.paused}
        if action.leaves_queue or (key.id in paused) == action.lets_run:
            return True
    return False


def for_jobs(state: State, chosen: Intent, permissions: Permissions, which: str = "") -> list[Offer]:
    """Offers the actions that suit the jobs in `chosen`, whose verb is ignored.

    An offer's label counts only the jobs that it suits, but its intent keeps them all.
    """
    alike = Counter(
        (job.schedd, job.owner, job.status, job.universe, is_rescued(job)) for job in _known_jobs(state, chosen)
    )
    allowed: Counter[tuple[JobStatus, int, bool]] = Counter()
    for (schedd, owner, status, universe, rescued), count in alike.items():
        if permissions.may_change(schedd, owner):
            allowed[status, universe, rescued] += count
    chosen = replace(chosen, jobs=tuple(sorted(chosen.jobs, key=lambda key: job_order(key.id))))
    offers: list[Offer] = []
    for verb, action in JOB_VERBS.items():
        count = sum(count for kind, count in allowed.items() if _suits(action, *kind))
        if chosen.job and count and not which:
            what = f"job {chosen.job}"
            if state.has_several_schedds and chosen.job.schedd:
                what += f" of {chosen.job.schedd}"
        elif count:
            what = f"{counted(count, 'job')} {which}".rstrip()
        elif _suits_a_factory(state, action, chosen) and (allowed or not alike):
            what = f"the factory {which}".rstrip()
        else:
            continue
        offers.append((f"{action.label} {what}", replace(chosen, verb=verb)))
    return offers


def is_draining(state: State, host: str) -> bool | None:
    """True if the machine is draining. None if that is unknown, or its startd may be off to let jobs finish."""
    listed = state.pool_machine(host)
    machine = state.machine(host)
    slots: tuple[Slot, ...] = ()
    if machine and machine.slots:
        slots = machine.slots
    elif listed:
        slots = listed.slots
    if any(slot.state == "Drained" for slot in slots):
        return True
    if not slots or any(slot.activity == "Retiring" for slot in slots):
        return None
    if listed and any(startd.draining for startd in listed.startds.values()):
        return True
    if state.pool and host in state.pool.drain_notes:  # cancelling removes the note of a drain that has ended
        return None
    return False


def for_hosts(state: State, hosts: Collection[str], permissions: Permissions, which: str = "") -> list[Offer]:
    """Offers to drain the machines or to cancel their drain. Neither needs them to be open."""
    names = tuple(sorted(host for host in hosts if permissions.may_administer(state.machine(host))))
    draining = [is_draining(state, host) for host in names]
    offers: list[Offer] = []
    for verb, unsuited in ((Verb.DRAIN, True), (Verb.CANCEL_DRAIN, False)):
        if count := len(names) - draining.count(unsuited):
            what = names[0]
            if which:
                what = f"{counted(count, 'machine')} {which}"
            offers.append((f"{verb.label} {what}", Intent(verb, hosts=names)))
    return offers


def for_test_job(host: str) -> list[Offer]:
    """Anyone who may submit jobs can send one."""
    return [(f"{Verb.TRACE.label} {host}", Intent(Verb.TRACE, hosts=(host,)))]


def for_closed_machine(state: State, host: str, permissions: Permissions) -> list[Offer]:
    if not permissions.may_administer(None):
        return []
    return [
        *for_hosts(state, [host], permissions),
        (f"Reconfigure {host}, opening it over SSH", Intent(Verb.RECONFIGURE, host)),
        (f"Restart the startd of {host}, opening it over SSH", Intent(Verb.RESTART, host, daemon="STARTD")),
    ]


def for_closed_slot(slot: Slot, job: JobKey, permissions: Permissions) -> list[Offer]:
    offers: list[Offer] = []
    if permissions.may_administer(None):
        kill = Intent(Verb.KILL, slot.host, slot=slot.name, jobs=(job,))
        offers.append((f"Kill the starter of job {job}, opening {slot.host}", kill))
    if permissions.may_change(job.schedd, job_in(slot).owner):
        rescue = Intent(Verb.RESCUE, slot.host, slot=slot.name, jobs=(job,))
        offers.append((f"Rescue the job's sandbox, opening {slot.host}", rescue))
    return offers


def for_rescued_job(state: State, key: JobKey | None) -> list[Offer]:
    """Offers delivery for a job that is held for a rescue.

    The rescue is looked for where the job last ran, whatever its hold reason says.
    """
    if state.pool is None:
        return []
    job = state.pool.job(key)
    if job is None or job.host is None or read_hold_reason(job.hold_reason) is None:
        return []
    return [(f"Deliver the rescued files of job {job.id}", Intent(Verb.DELIVER, job.host, jobs=(job.key,)))]


def for_rescue(rescue: Rescue) -> list[Offer]:
    """Offers to deliver and to delete a rescue, with the one that is due next first."""
    jobs = (rescue.key,) if rescue.key else ()
    deliver = Intent(Verb.DELIVER, rescue.host, jobs=jobs, rescue=rescue.path)
    label = f"Deliver the files of job {rescue.job or '?'}"
    clearing = "Delete the rescue", replace(deliver, verb=Verb.CLEAR)
    if rescue.delivered:
        return [clearing, (f"{label} again", deliver)]
    return [(label, deliver), clearing]


def for_machine(state: State, machine: Machine, permissions: Permissions) -> list[Offer]:
    host = machine.name
    if not permissions.may_administer(machine):
        return []
    offers = for_hosts(state, [host], permissions) if machine.is_execute else []
    if machine.daemons:
        offers.append((f"Reconfigure {host}", Intent(Verb.RECONFIGURE, host)))
    for daemon in machine.daemons:
        process = machine.processes.get(daemon.pid or 0)
        if process and daemon.name != "PROCD":
            offers.append((f"Restart {describe(process)}", intent_for(Verb.RESTART, machine, process)))
        elif daemon.pid is None and daemon.master:
            offers.append((f"Start the {daemon.name.lower()}", Intent(Verb.RESTART, host, daemon=daemon.name)))
    return offers
