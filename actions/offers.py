"""Which actions suit what the user has chosen, gentlest first."""

from collections.abc import Collection
from dataclasses import replace

from ..model.intent import Intent, Verb
from ..model.machine import Machine
from ..model.order import job_order
from ..model.pool import Job, JobStatus, Queue
from ..model.process import Process, Role
from ..model.rescue import Rescue, read_hold_reason
from ..model.state import State
from ..model.text import counted

Offer = tuple[str, Intent]  # with its label

DAEMONS = (Role.MASTER, Role.DAEMON)
JOB_VERBS = (Verb.VACATE, Verb.HOLD, Verb.RELEASE, Verb.REMOVE)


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
    return Intent(verb, machine.name, process.key, daemon, process.slot, process.job)


def remedy_for(machine: Machine, process: Process) -> Intent:
    """For one that is not doing its work."""
    parent = machine.processes.get(process.ppid)
    if process.is_zombie and parent and not parent.is_zombie:
        process = parent
    if process.state == "T":
        return intent_for(Verb.CONTINUE, machine, process)
    return intent_for(Verb.RESTART if process.role in DAEMONS else Verb.KILL, machine, process)


def for_process(machine: Machine, process: Process) -> list[Offer]:
    verbs = [Verb.CONTINUE] if process.state == "T" else []
    verbs += [Verb.RESTART, Verb.RECONFIGURE] if process.role in DAEMONS else [Verb.KILL]
    offers = [(f"{verb.value.capitalize()} {describe(process)}", intent_for(verb, machine, process)) for verb in verbs]
    if process.role is Role.STARTER or (process.starter or 0) in machine.processes:
        offers.append(("Rescue the job's sandbox", intent_for(Verb.RESCUE, machine, process)))
    return offers


def for_job(host: str, slot: str | None, job: str) -> list[Offer]:
    """`host` is the slot's; without a slot, the schedd's."""
    verbs = [verb for verb in JOB_VERBS if not (slot and verb is Verb.RELEASE)]
    offers = [(f"{verb.value.capitalize()} job {job}", Intent(verb, host, slot=slot, job=job)) for verb in verbs]
    if not slot:
        offers.insert(-1, (f"Edit the requests of job {job}", Intent(Verb.EDIT, host, jobs=(job,))))
    return offers


def queue_of(state: State, schedd: str) -> Queue | None:
    if state.pool is None:
        return None
    queues = state.pool.queues
    return queues.get(schedd) or next((queue for queue in queues.values() if queue.host == schedd), None)


def _suits(verb: Verb, job: Job) -> bool:
    if job.status is JobStatus.REMOVED or job.ending:
        return False
    if job.status is JobStatus.COMPLETED:
        return verb is Verb.REMOVE
    is_held = job.status is JobStatus.HELD
    is_running = job.status in (JobStatus.RUNNING, JobStatus.TRANSFERRING, JobStatus.SUSPENDED)
    suits = {Verb.RELEASE: is_held, Verb.HOLD: not is_held, Verb.VACATE: is_running, Verb.EDIT: not is_running}
    return suits.get(verb, True)


def suits_the_pool(intent: Intent, state: State) -> bool:
    """False for an action on one job or machine that the pool, as last read, rules out."""
    if intent.verb in (Verb.DRAIN, Verb.CANCEL_DRAIN) and not intent.hosts:
        return is_draining(state, intent.host) in (None, intent.verb is Verb.CANCEL_DRAIN)
    queue = queue_of(state, intent.host)
    ids = [intent.job] if intent.job else intent.jobs
    if intent.verb not in (*JOB_VERBS, Verb.EDIT) or intent.slot or queue is None or len(ids) != 1:
        return True
    job = queue.jobs.get(ids[0])
    return job is None or _suits(intent.verb, job)


def for_jobs(
    state: State, schedd: str, ids: Collection[str], nodes: Collection[str] = (), which: str = ""
) -> list[Offer]:
    """Each names as many as it suits. The plan gets them all, since it reads the queue afresh."""
    queue = queue_of(state, schedd)
    known = [queue.jobs[job] for job in ids if job in queue.jobs] if queue else []
    chosen = tuple(sorted(ids, key=job_order))
    offers: list[Offer] = []
    for verb in (Verb.RELEASE, Verb.EDIT, Verb.HOLD, Verb.VACATE, Verb.REMOVE):
        if queue:
            count = sum(_suits(verb, job) for job in known)
        else:
            count = 0 if nodes and verb in (Verb.RELEASE, Verb.EDIT) else len(ids)
        if count:
            what = "Edit the requests of" if verb is Verb.EDIT else verb.value.capitalize()
            intent = Intent(verb, queue.schedd if queue else schedd, jobs=chosen, hosts=tuple(sorted(nodes)))
            offers.append((f"{what} {counted(count, 'job')} {which}".rstrip(), intent))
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


def for_hosts(state: State, hosts: Collection[str], which: str = "") -> list[Offer]:
    """None of these needs the machines to be open."""
    names = tuple(sorted(hosts))
    draining = [is_draining(state, host) for host in names]
    offers: list[Offer] = []
    for verb, what, unsuited in ((Verb.DRAIN, "Drain", True), (Verb.CANCEL_DRAIN, "Cancel the drain of", False)):
        if count := len(names) - draining.count(unsuited):
            offers.append((f"{what} {counted(count, 'machine')} {which}".rstrip(), Intent(verb, names[0], hosts=names)))
    return offers


def for_closed_machine(host: str) -> list[Offer]:
    return [
        (f"Drain {host}", Intent(Verb.DRAIN, host)),
        (f"Cancel the drain of {host}", Intent(Verb.CANCEL_DRAIN, host)),
        (f"Reconfigure {host}, opening it over SSH", Intent(Verb.RECONFIGURE, host)),
        (f"Restart the startd of {host}, opening it over SSH", Intent(Verb.RESTART, host, daemon="STARTD")),
    ]


def for_closed_slot(host: str, slot: str, job: str) -> list[Offer]:
    return [
        (f"Kill the starter of job {job}, opening {host}", Intent(Verb.KILL, host, slot=slot, job=job)),
        (f"Rescue the job's sandbox, opening {host}", Intent(Verb.RESCUE, host, slot=slot, job=job)),
    ]


def for_rescued_job(state: State, schedd: str, job_id: str) -> list[Offer]:
    """For a job that is held for a rescue. That is looked for where the job last ran, whatever its reason says."""
    queue = queue_of(state, schedd)
    job = queue.jobs.get(job_id) if queue else None
    hold = read_hold_reason(job.hold_reason) if job and job.status is JobStatus.HELD else None
    if job is None or job.host is None or hold is None or not hold.to_deliver:
        return []
    intent = Intent(Verb.DELIVER, job.host, job=job_id, submit_host=job.submit_host)
    return [(f"Deliver the rescued files of job {job_id}", intent)]


def for_rescue(rescue: Rescue) -> list[Offer]:
    deliver = Intent(Verb.DELIVER, rescue.host, job=rescue.job, rescue=rescue.path)
    offers = [(f"Deliver the files of job {rescue.job or '?'}{' again' if rescue.delivered else ''}", deliver)]
    if rescue.delivered:
        offers.append(("Remove the rescue, and the job if it is held", replace(deliver, verb=Verb.CLEAR)))
    return offers


def for_machine(machine: Machine) -> list[Offer]:
    host = machine.name
    offers: list[Offer] = []
    if machine.is_execute:
        offers.append((f"Drain {host}", Intent(Verb.DRAIN, host)))
        offers.append((f"Cancel the drain of {host}", Intent(Verb.CANCEL_DRAIN, host)))
    if machine.daemons:
        offers.append((f"Reconfigure {host}", Intent(Verb.RECONFIGURE, host)))
    for daemon in machine.daemons:
        process = machine.processes.get(daemon.pid or 0)
        if process and daemon.name != "PROCD":
            offers.append((f"Restart {describe(process)}", intent_for(Verb.RESTART, machine, process)))
        elif daemon.pid is None and daemon.master:
            offers.append((f"Start the {daemon.name.lower()}", Intent(Verb.RESTART, host, daemon=daemon.name)))
    return offers
