"""Plans for one job, carried out by its schedd: vacate, hold, release, remove."""

from ..model.intent import Verb
from ..model.machine import LinkState, Machine
from ..model.plan import Loss, Saving, Step
from ..model.process import Process, Role
from ..model.rescue import read_hold_reason
from ..sources.remote.steps import JobVerb, SurveyedJob
from .cost import files_fate, hold_and_lose, restart_fate
from .draft import Draft
from .offers import remedy_for
from .opening import has_stuck_starter, needs_opening, open_machines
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


def fate_of(draft: Draft, run: SurveyedJob) -> str:
    """Of a job whose starter has been looked at."""
    verb = draft.intent.verb
    if run["state"] == "running":
        return FATES[verb].replace("starts over", restart_fate(run))
    outcomes = {Verb.HOLD: "it is held", Verb.REMOVE: "it is removed for good"}
    return f"{files_fate(draft, run)}, and {outcomes.get(verb, 'it runs again, unless its starter delivers first')}"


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
    if verb is Verb.RELEASE and (hold := read_hold_reason(queued.hold_reason)) and hold.has_finished:
        draft.notes.append(
            f"It has finished ({hold.ending}), and a release runs it again. Its output is in {hold.place}."
        )
    if verb is not Verb.RELEASE and queued.is_running:
        slot = (queued.remote_host or "").partition("@")[0] or intent.slot
        fate = FATES[verb]
        if run := await guard_execute_side(draft, queued):
            rescued_starter = run["pid"]
            fate = fate_of(draft, run)
        draft.losses.append(Loss(job, queued.user, slot, queued.run_time, fate))
    elif verb is Verb.REMOVE:
        draft.losses.append(Loss(job, queued.user, None, 0, FATES[verb]))
    text = f"{queued.command(TOOLS[verb])}; see that it {RESULTS[verb]}"
    order = queued.order(ORDERS[verb])
    if verb is Verb.HOLD:
        draft.offers.add("reason")
        order["reason"] = draft.choices.reason or "by condortop"
    draft.steps.append(Step(queued.via.key, text, order, rescued_starter=rescued_starter))


async def _find(draft: Draft, job: str) -> QueuedJob:
    intent, state = draft.intent, draft.state
    machine = state.machine(intent.host)
    schedd: str | None = intent.host
    if intent.slot:
        schedd = await _schedd_of_slot(draft, machine, job)
    elif machine and machine.daemon("SCHEDD"):
        schedd = None
    if draft.live:
        return await find_job(draft.watcher, job, schedd, machine)
    via = machine or next(iter(state.machines.values()), Machine(intent.host, intent.host))
    remote_host = f"{intent.slot}@{draft.host}" if intent.slot else None
    status = HELD if intent.verb is Verb.RELEASE else RUNNING
    return QueuedJob(via, job, schedd, status=status, remote_host=remote_host)


async def _schedd_of_slot(draft: Draft, machine: Machine | None, job: str) -> str | None:
    """A submit host's name is the last resort, since its schedd may have another, or it may run two."""
    slot_name, pool = draft.intent.slot, draft.state.pool
    starter = find_starter(machine, job, slot_name) if machine else None
    if machine and starter and draft.live:
        survey = await draft.survey(machine, starter)
        for run in survey["runs"]:
            if run["pid"] == starter.pid and (schedd := run.get("schedd")):
                return schedd
    for queue in pool.queues.values() if pool else ():
        queued = queue.jobs.get(job)
        if queued and queued.has_shadow and (queued.host, queued.slot) == (draft.host, slot_name):
            return queue.schedd
    listed = pool.machines.get(draft.host) if pool else None
    for slot in (*(machine.slots if machine else ()), *(listed.slots if listed else ())):
        if slot.name == slot_name and slot.job == job and slot.submit_host:
            return slot.submit_host
    return starter.argv[-1] if starter and starter.argv else None


def find_starter(machine: Machine, job: str, slot: str | None) -> Process | None:
    """`slot` may end in the machine's name. A glidein's slots have the same numbers, and its own name after an @."""
    wanted = (slot or "").removesuffix(f"@{machine.name}")
    starters = [each for each in machine.processes.values() if each.role is Role.STARTER]
    for starter in starters:
        if starter.job == job and (starter.slot or "").partition("@")[0] == wanted.partition("@")[0]:
            return starter
    # Without its log, a glidein's name may not be known either.
    number = wanted.partition("@")[:2]
    return next((each for each in starters if not each.job and (each.slot or "").partition("@")[:2] == number), None)


async def guard_execute_side(draft: Draft, queued: QueuedJob, known_gone: bool = False) -> SurveyedJob | None:
    """Whatever ends a run on the submit side has its sandbox deleted on the execute side, so that comes first."""
    if queued.node and not known_gone and needs_opening(draft, queued.node, queued.uploading):
        await open_machines(draft, [queued.node])
    machine = draft.state.machine(queued.node)
    if machine is None or machine.link.state is not LinkState.UP:
        if not known_gone and queued.node:
            _warn_unseen(draft, queued, queued.node)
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


def _warn_unseen(draft: Draft, queued: QueuedJob, node: str) -> None:
    machine = draft.state.machine(node)
    trouble = f"{node} cannot be opened: {machine.link.why or 'no answer'}" if machine else f"{node} is not open"
    if queued.uploading or has_stuck_starter(draft.state, node, queued.job):
        draft.offers.add("saving")
        state = "has ended" if queued.uploading else "may have ended under a stuck starter"
        if draft.choices.saving is not Saving.NONE:
            why = f"Job {queued.job} {state}, and its results are still on {node}, which would delete them"
            draft.block(why, f"To rescue them takes SSH, but {trouble}; --no-rescue gives them up.")
        else:
            draft.notes.append(f"The job {state}, and its results on {node} are DELETED.")
    else:
        if machine is None:
            draft.offers.add("open_nodes")
        draft.notes.append(f"If the job has ended under a stuck starter, its results are lost: {trouble}.")
