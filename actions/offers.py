"""Which actions suit what the user has chosen, gentlest first."""

from collections import Counter
from collections.abc import Collection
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
from ..model.verbs import JOB_VERBS, JobAction, Verb
from ..sources.ads.batch import factories
from .permissions import Permissions

Offer = tuple[str, Intent]  # with its label

DAEMONS = (Role.MASTER, Role.DAEMON)
_WITHOUT_SLOT = (7, 12)  # the scheduler and local universes


def daemon_name(process: Process) -> str:
    return "master" if process.role is Role.MASTER else (process.daemon or process.name).lower()


def describe(process: Process) -> str:
    """`the startd (pid 60)`, `the starter of job 1.0 in slot1_1 (pid 213)`."""
    if process.role in DAEMONS:
        return f"the {daemon_name(process)} (pid {process.pid})"
    what = {
        Role.STARTER: "the starter",
        Role.SHADOW: "the shadow",
        Role.HOOK: f"the hook {process.name}",
        Role.ORPHAN: f"the leftover {process.name}",
    }.get(process.role, process.name)
    job = f" of job {process.job}" if process.job else ""
    slot = f" in {process.slot}" if process.slot else ""
    return f"{what}{job}{slot} (pid {process.pid})"


def intent_for(verb: Verb, machine: Machine, process: Process) -> Intent:
    daemon = daemon_name(process).upper() if process.role in DAEMONS else None
    job = machine.job_key(process)
    return Intent(verb, machine.name, process.key, daemon, process.slot, (job,) if job else ())


def remedy_for(machine: Machine, process: Process) -> Intent:
    """For one that is not doing its work."""
    parent = machine.processes.get(process.ppid)
    if process.is_zombie and parent and not parent.is_zombie:
        process = parent
    if process.state == "T":
        return intent_for(Verb.CONTINUE, machine, process)
    return intent_for(Verb.RESTART if process.role in DAEMONS else Verb.KILL, machine, process)


def for_process(machine: Machine, process: Process, permissions: Permissions) -> list[Offer]:
    verbs: list[Verb] = []
    may_signal = permissions.may_signal(machine, process)
    if process.state == "T" and may_signal:
        verbs.append(Verb.CONTINUE)
    if process.role in DAEMONS and permissions.may_administer(machine):
        verbs += [Verb.RESTART, Verb.RECONFIGURE]
    elif process.role not in DAEMONS and may_signal and not process.is_zombie:
        verbs.append(Verb.KILL)
    offers = [(f"{verb.label} {describe(process)}", intent_for(verb, machine, process)) for verb in verbs]
    parent = machine.processes.get(process.ppid)
    if process.is_zombie and parent and not parent.is_zombie and permissions.may_signal(machine, parent):
        remedy = remedy_for(machine, process)
        offers.append((f"{remedy.verb.label} {describe(parent)}, which has not reaped it", remedy))
    starter = process if process.role is Role.STARTER else machine.processes.get(process.starter or 0)
    if starter and permissions.may_read_sandbox(machine, starter):
        offers.append(("Rescue the job's sandbox", intent_for(Verb.RESCUE, machine, process)))
    return offers


def job_in(slot: Slot) -> Job:
    """As much as a slot tells of its job, for when the queue is not read."""
    status = JobStatus.SUSPENDED if slot.activity == "Suspended" else JobStatus.RUNNING
    return Job(slot.job or "", slot.schedd or "", "", status, (slot.user or "").partition("@")[0])


def _known_jobs(state: State, chosen: Intent) -> list[Job]:
    """From the queue; but from the slots if the jobs were chosen there, since the queue may be a minute old."""
    known: dict[JobKey, Job | None] = dict.fromkeys(chosen.jobs)
    if state.pool and not chosen.hosts:
        known = {key: state.pool.job(key) for key in chosen.jobs}
    if not all(known.values()):
        machines = [*state.machines.values(), *(state.pool.machines.values() if state.pool else ())]
        for slot in (slot for machine in machines for slot in machine.slots if slot.job):
            key = state.pool.key_of(slot) if state.pool else slot.job_key
            if key and key in known and known[key] is None:
                known[key] = job_in(slot)
    # One that a queue which is read does not list has left it. Of any other nothing is known, so all is offered.
    read = state.pool.queues.keys() if state.pool and not chosen.hosts else ()
    unknown = (key for key, job in known.items() if job is None and key.schedd not in read)
    return [*filter(None, known.values()), *(Job(key.id, key.schedd or "", "", JobStatus.UNKNOWN) for key in unknown)]


def _suits(action: JobAction, status: JobStatus, universe: int, is_rescued: bool) -> bool:
    if status is JobStatus.UNKNOWN:
        return True
    if action.lets_run and is_rescued:
        return False
    if action.needs_starter and not action.ends_run and universe in _WITHOUT_SLOT:
        return False
    return status in action.suits


def _is_rescued(job: Job) -> bool:
    hold = read_hold_reason(job.hold_reason) if job.hold_reason else None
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
    """`chosen` has the jobs and any verb. Each offer counts those that it suits, and the plan gets them all."""
    alike = Counter(
        (job.schedd, job.owner, job.status, job.universe, _is_rescued(job)) for job in _known_jobs(state, chosen)
    )
    allowed = {kind[2:] + kind[:2]: count for kind, count in alike.items() if permissions.may_change(*kind[:2])}
    chosen = replace(chosen, jobs=tuple(sorted(chosen.jobs, key=lambda key: job_order(key.id))))
    offers: list[Offer] = []
    for verb, action in JOB_VERBS.items():
        count = sum(count for kind, count in allowed.items() if _suits(action, *kind[:3]))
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
    """None if that is not known, or if its startd may have been switched off to let jobs finish."""
    listed = state.pool.machines.get(host) if state.pool else None
    machine = state.machine(host)
    slots = (machine.slots if machine else ()) or (listed.slots if listed else ())
    if any(slot.state == "Drained" for slot in slots):
        return True
    if not slots or any(slot.activity == "Retiring" for slot in slots):
        return None
    return any(startd.draining for startd in listed.startds.values()) if listed else False


def for_hosts(state: State, hosts: Collection[str], permissions: Permissions, which: str = "") -> list[Offer]:
    """None of these needs the machines to be open."""
    names = tuple(sorted(host for host in hosts if permissions.may_administer(state.machine(host))))
    draining = [is_draining(state, host) for host in names]
    offers: list[Offer] = []
    for verb, unsuited in ((Verb.DRAIN, True), (Verb.CANCEL_DRAIN, False)):
        if count := len(names) - draining.count(unsuited):
            what = f"{counted(count, 'machine')} {which}" if which else names[0]
            offers.append((f"{verb.label} {what}", Intent(verb, hosts=names)))
    return offers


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
    """For a job that is held for a rescue. That is looked for where the job last ran, whatever its reason says."""
    job = state.pool.job(key) if state.pool else None
    hold = read_hold_reason(job.hold_reason) if job else None
    if job is None or job.host is None or hold is None:
        return []
    return [(f"Deliver the rescued files of job {job.id}", Intent(Verb.DELIVER, job.host, jobs=(job.key,)))]


def for_rescue(rescue: Rescue) -> list[Offer]:
    """The next step comes first."""
    deliver = Intent(Verb.DELIVER, rescue.host, jobs=(rescue.key,) if rescue.key else (), rescue=rescue.path)
    delivery = f"Deliver the files of job {rescue.job or '?'}{' again' if rescue.delivered else ''}", deliver
    clearing = "Delete the rescue", replace(deliver, verb=Verb.CLEAR)
    return [clearing, delivery] if rescue.delivered else [delivery, clearing]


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
