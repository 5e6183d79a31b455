"""The offers beyond jobs, processes and drains: for a user, a failed DAG, debug logging and shells."""

from ..model.debug_logging import PER_JOB, daemon_words, debug_logging_on
from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.job_status import JobStatus
from ..model.machine import Machine
from ..model.names import without_domain
from ..model.pool import Pool
from ..model.slot import Slot
from ..model.state import State
from ..model.universe import WITHOUT_SLOT
from ..model.verbs import JOB_VERBS, Verb
from ..sources.ads.batch import ended_jobs
from ..sources.ads.pool_health import user_records
from .offers import Offer, job_in
from .permissions import Permissions

_MOST_USERS = 5  # of one shared account


def for_account(state: State, account: str, users: tuple[str, ...], permissions: Permissions) -> list[Offer]:
    """Offers the settings of an account, and what can be done to each user behind it. A group has no users."""
    offers: list[Offer] = []
    if users and permissions.may_administer(None):
        for verb in (Verb.SET_FACTOR, Verb.SET_CEILING, Verb.SET_FLOOR):
            offers.append((f"{verb.label} {account}", Intent(verb, account=account)))
    for user in users[:_MOST_USERS]:
        offers += _for_user(state.pool or Pool(), user, permissions)
    return offers


def _for_user(pool: Pool, user: str, permissions: Permissions) -> list[Offer]:
    """Where a schedd's records or its queue are not read, nothing is ruled out."""
    records = [record for schedd in pool.schedds for record in user_records(schedd).answer(pool).rows]
    may_submit = {record.may_submit for record in records if without_domain(record.name) == user}
    statuses = {status for queue in pool.queues.values() for owner, status in queue.counts if owner == user}
    if pool.schedds.keys() - pool.queues.keys():
        may_submit, statuses = {True, False}, set(JobStatus)
    offers: list[Offer] = []
    if permissions.may_manage_users:
        if False in may_submit:
            offers.append((f"{Verb.ALLOW_SUBMITTING.label} {user}", Intent(Verb.ALLOW_SUBMITTING, user=user)))
        if True in may_submit or not may_submit:
            offers.append((f"{Verb.STOP_SUBMITTING.label} {user}", Intent(Verb.STOP_SUBMITTING, user=user)))
    if any(permissions.may_change(schedd, user) for schedd in pool.schedds):
        for verb in (Verb.RELEASE, Verb.HOLD, Verb.REMOVE):
            if statuses & JOB_VERBS[verb].suits:
                offers.append((f"{verb.label} all jobs of {user}", Intent(verb, user=user)))
    return offers


def for_failed_dag(state: State, key: JobKey | None, is_known_to_have_failed: bool) -> list[Offer]:
    """Offers to submit the rescue file, to root and to the DAG's owner."""
    if key is None or key.schedd is None or (state.pool and state.pool.job(key)):
        return []
    host = state.submit_host(key) or ""
    ended = ended_jobs(key.schedd, host).answer(state.pool).rows
    job, dag = next(((job, dag) for job, dag in ended if job.id == key.id), (None, None))
    if not (is_known_to_have_failed or (dag and dag.done < dag.total)):
        return []
    machine = state.machine(host)
    if job and machine and not machine.privileged and machine.user != job.owner:
        return []
    return [(f"{Verb.RESUBMIT_DAG.label} DAG {key}", Intent(Verb.RESUBMIT_DAG, jobs=(key,)))]


def for_debug_logging(machine: Machine, only: str | None = None) -> list[Offer]:
    """Offers to turn off what is on, and to turn on the rest or `only` that daemon's."""
    if not machine.privileged or machine.is_windows:
        return []
    own = [each for each in machine.daemons if each.master == machine.main_master and each.takes_commands]
    names = [each.name for each in own if each.name != "PROCD"]
    names += [name for name, parent in PER_JOB.items() if any(each.kind == parent for each in own)]
    are_on = [each.daemon for each in debug_logging_on(machine)]
    wanted = [(Verb.DEBUG_OFF, name) for name in are_on]
    wanted += [(Verb.DEBUG_ON, name) for name in names if name not in are_on and only in (None, name)]
    return [
        (f"{verb.label} {daemon_words(name)} on {machine.name}", Intent(verb, machine.name, daemon=name))
        for verb, name in wanted
    ]


def for_debug_logging_of_closed(host: str) -> list[Offer]:
    """Offers it for an execute node that is not open. Once it is, what is on can be turned off."""
    return [
        (f"{Verb.DEBUG_ON.label} {daemon_words(name)} on {host}, opening it", Intent(Verb.DEBUG_ON, host, daemon=name))
        for name in ("STARTD", "STARTER")
    ]


def for_shell_in_job(state: State, key: JobKey | None, slot: Slot | None, permissions: Permissions) -> list[Offer]:
    """`slot` is where the job was chosen, which is newer than the queue."""
    if key is None or key.schedd is None:
        return []
    job = state.pool.job(key) if state.pool else None
    if slot and slot.job == key.id:
        job = job_in(slot)
    if job is None or job.status is not JobStatus.RUNNING or job.universe in WITHOUT_SLOT:
        return []
    if not permissions.may_change(key.schedd, job.owner):
        return []
    return [(f"{Verb.SHELL_IN_JOB.label} job {key}", Intent(Verb.SHELL_IN_JOB, jobs=(key,)))]


def for_shell_on_machine(host: str | None) -> list[Offer]:
    if not host:
        return []
    return [(f"{Verb.SHELL.label} {host}", Intent(Verb.SHELL, host))]
