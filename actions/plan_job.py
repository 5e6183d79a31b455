"""Plans for one job, carried out by its schedd: vacate, hold, release, remove."""

from ..model.intent import Verb
from ..model.machine import LinkState, Machine
from ..model.plan import Loss, Saving, Step
from ..model.process import Process, Role
from ..sources.remote.steps import JobVerb, SurveyedJob
from .cost import hold_and_lose
from .draft import Draft
from .offers import remedy_for
from .schedd import HELD, RUNNING, QueuedJob, find_job

ORDERS: dict[Verb, JobVerb] = {Verb.VACATE: "vacate", Verb.HOLD: "hold", Verb.RELEASE: "release", Verb.REMOVE: "remove"}
TOOLS = {
    Verb.VACATE: "condor_vacate_job",
    Verb.HOLD: "condor_hold",
    Verb.RELEASE: "condor_release",
    Verb.REMOVE: "condor_rm",
}
RESULTS = {
    Verb.VACATE: "has left its slot",
    Verb.HOLD: "is held",
    Verb.RELEASE: "is released",
    Verb.REMOVE: "is removed",
}
FATES = {
    Verb.VACATE: "starts over",
    Verb.HOLD: "is held, and starts over once released",
    Verb.REMOVE: "is removed for good",
}


async def plan_job(draft: Draft, job: str) -> None:
    intent = draft.intent
    verb = intent.verb
    draft.title = f"{verb.value.capitalize()} job {job}"
    queued = await _find(draft, job)
    if intent.slot and draft.live and not queued.runs_in(intent.slot, draft.host):
        draft.block(f"The schedd no longer has job {job} running in {intent.slot}", "Choose it again.")
    elif verb is Verb.RELEASE and queued.status != HELD:
        draft.block(f"Job {job} is not held")
    elif verb is Verb.HOLD and queued.status == HELD:
        draft.block(f"Job {job} is held already")
    elif verb is Verb.VACATE and not queued.is_running:
        draft.block(f"Job {job} is not running")
    rescued_starter = None
    if verb is not Verb.RELEASE and queued.is_running:
        slot = (queued.remote_host or "").partition("@")[0] or intent.slot
        draft.losses.append(Loss(job, queued.user, slot, queued.run_time, FATES[verb]))
        if run := await guard_execute_side(draft, queued):
            rescued_starter = run["pid"]
    elif verb is Verb.REMOVE:
        draft.losses.append(Loss(job, queued.user, None, 0, FATES[verb]))
    text = f"{queued.command(TOOLS[verb])}; see that it {RESULTS[verb]}"
    draft.steps.append(Step(queued.via.key, text, queued.order(ORDERS[verb]), rescued_starter=rescued_starter))


async def _find(draft: Draft, job: str) -> QueuedJob:
    intent, state = draft.intent, draft.state
    machine = state.machine(intent.host)
    schedd: str | None = intent.host
    if intent.slot:
        schedd = _submit_host(draft, machine, job)
    elif machine and machine.daemon("SCHEDD"):
        schedd = None
    if draft.live:
        return await find_job(draft.watcher, job, schedd, machine)
    via = machine or next(iter(state.machines.values()), Machine(intent.host, intent.host))
    remote_host = f"{intent.slot}@{draft.host}" if intent.slot else None
    status = HELD if intent.verb is Verb.RELEASE else RUNNING
    return QueuedJob(via, job, schedd, status=status, remote_host=remote_host)


def _submit_host(draft: Draft, machine: Machine | None, job: str) -> str | None:
    listed = draft.state.pool.machines.get(draft.host) if draft.state.pool else None
    slots = (*(machine.slots if machine else ()), *(listed.slots if listed else ()))
    hosts = (slot.submit_host for slot in slots if slot.name == draft.intent.slot and slot.job == job)
    starter = find_starter(machine, job, draft.intent.slot) if machine else None
    return next(filter(None, hosts), starter.argv[-1] if starter and starter.argv else None)


def find_starter(machine: Machine, job: str, slot: str | None) -> Process | None:
    starters = (each for each in machine.processes.values() if each.role is Role.STARTER and each.job in (job, None))
    return next(
        (each for each in starters if (each.slot or "").partition("@")[0] == (slot or "").partition("@")[0]), None
    )


async def guard_execute_side(draft: Draft, queued: QueuedJob, known_gone: bool = False) -> SurveyedJob | None:
    """Whatever ends a run on the submit side has its sandbox deleted on the execute side, so that comes first."""
    machine = draft.state.machine(queued.node)
    if machine is None or machine.link.state is not LinkState.UP:
        if not known_gone and queued.node:
            _warn_unseen(draft, queued)
        return None
    starter = find_starter(machine, queued.job, queued.remote_host)
    if starter is None:
        return None
    survey = await draft.survey(machine, starter)
    planned = len(draft.steps)
    guard = draft.protect(machine, starter, survey)
    if len(draft.steps) == planned and draft.choices.saving is not Saving.NONE:
        text = "See that the job is still in its slot; rescue its sandbox if it has ended by then"
        draft.add(machine, text, {"do": "rescue", **guard})
    own = next((run for run in survey["runs"] if run["pid"] == starter.pid), None)
    # If the job is a glidein, the jobs inside it end too.
    await hold_and_lose(draft, machine, [run for run in survey["runs"] if run is not own])
    is_stuck = survey["state"] == "T" or draft.has_finding("stuck-starter", machine, starter.pid)
    if is_stuck or (own and (own["unreaped"] or own["dead"])):
        if draft.intent.verb is Verb.VACATE:
            why = "Its starter is stuck: condor_vacate_job would report success and do nothing"
            draft.block(why, "The remedy is for the starter.", remedy_for(machine, starter))
        else:
            draft.notes.append("Its starter is stuck, and keeps the slot until it is killed or its vacate time is up.")
    return own


def _warn_unseen(draft: Draft, queued: QueuedJob) -> None:
    cure = f"Open {queued.node} as well, so that its sandbox can be rescued"
    if queued.uploading:
        draft.offers.add("saving")
        if draft.choices.saving is not Saving.NONE:
            why = f"Job {queued.job} has ended and its results are still on {queued.node}, which would delete them"
            draft.block(why, f"{cure}; --no-rescue gives them up.")
        else:
            draft.notes.append(f"The job has ended, and its results on {queued.node} are DELETED.")
    else:
        draft.notes.append(f"If the job has ended under a stuck starter, its results are lost. {cure}.")
