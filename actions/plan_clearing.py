"""The plan that deletes a rescue, and removes a job that is still held for it. It needs proof that nothing is lost."""

from dataclasses import replace

from ..model.job_key import JobKey
from ..model.plan import Loss, PlanOption, WayPast
from ..model.problem import Problem
from ..model.text import counted, listed, size
from ..model.verbs import JOB_VERBS, Verb
from ..sources.remote.rescues import QueueEntry, RescueEntry
from .draft import Draft
from .opening import reach
from .routes import DeliveryRoute, find_entry, find_route
from .schedd import look_up

_DISCARD_THE_REST = WayPast(PlanOption.DISCARD, "{} then deletes the rest.")


async def plan_clearing(draft: Draft) -> None:
    draft.title = f"Delete the rescue of job {draft.intent.job or '?'}"
    source = await reach(draft, draft.intent.host)
    entry = await find_entry(draft, source)
    cure = f"Copy what matters from {source.name}:{entry['path']}/files;"
    if entry["delivered"]:
        draft.details.append(("Delivered", f"to {entry['delivered']['host']}:{entry['delivered']['folder']}"))
    elif not draft.choices.discard:
        draft.offers.add("discard")
        delivery = replace(draft.intent, verb=Verb.DELIVER)
        discard = WayPast(PlanOption.DISCARD, "{} deletes it all the same.")
        draft.block("It has not been delivered, and may hold the only copy", instead=delivery, ways=[discard])
        return
    try:
        route = await find_route(draft, source, entry, follow_links=False)
    except Problem as problem:
        _without_proof(draft, entry, problem, cure)
    else:
        _check_copies(draft, route, cure)
        await _plan_job_removal(draft, route)
    text = f"Delete {entry['path']}: {counted(entry['files'], 'file')} ({size(entry['size'])})"
    job, path = entry["job"] or "?", entry["path"]
    draft.add(source, text, {"do": "discard", "job": job, "path": path, "even_undelivered": draft.choices.discard})


def _without_proof(draft: Draft, entry: RescueEntry, problem: Problem, cure: str) -> None:
    draft.offers.add("discard")
    why = f"It is not known which of its files have a copy: {problem.why}"
    if draft.choices.discard:
        draft.deletions.append(f"{counted(entry['files'], 'file')}. {why}.")
    else:
        draft.block(why, cure, ways=[_DISCARD_THE_REST])


def _check_copies(draft: Draft, route: DeliveryRoute, cure: str) -> None:
    count, names = route.destination["without_copy"], route.destination["first_without_copy"]
    if not count:
        text = "See that each file is in the owner's folder, equals an input there, or is HTCondor's own"
        draft.add(route.submit, text, {"do": "prove-copies", "job": route.job, "parcel": route.parcel})
        return
    draft.offers.add("discard")
    files = f"{counted(count, 'file')}: {listed(names, most=len(names), total=count)}"
    if draft.choices.discard:
        draft.deletions.append(f"the only copy of {files}")
    else:
        draft.block(f"The rescue holds the only copy of {files}", cure, ways=[_DISCARD_THE_REST])


def _dag_note(job: QueueEntry) -> str:
    return (
        f"DAGMan takes the removal for a failure of node {job['dag_node']}. If the node has a POST script, that "
        "decides; if it has a RETRY left, it runs again. Otherwise its children do not start, and DAG "
        f"{job['dag_job']} ends with a rescue file: add the line `DONE {job['dag_node']}` to that, and submit the DAG "
        "again to go on from there."
    )


async def _plan_job_removal(draft: Draft, route: DeliveryRoute) -> None:
    """Removes the job if it is still held for this rescue, which happens only if it could not be completed."""
    job = route.destination["job"]
    key = JobKey.of_global_id(job["global_job_id"])
    draft.host = route.submit.name
    if not job["held_for_rescue"] or key is None or key.schedd is None:
        return
    if route.destination["sequel"] or job["slots"]:
        draft.notes.append(f"Job {route.job} stays held.")
        if route.destination["sequel"] and not job["slots"] and not draft.choices.discard:
            delivery = replace(draft.intent, verb=Verb.DELIVER)
            draft.block(f"Job {route.job} is still held, and needs the rescue to be completed", "Deliver it.", delivery)
        return
    if job["spooled"]:
        draft.notes.append(f"Job {route.job} stays held: removing it would delete its folder, {job['folder']}.")
        return
    queued, remove = await look_up(draft, key.schedd, [key.id], near=route.submit), JOB_VERBS[Verb.REMOVE]
    draft.title = f"Remove job {route.job} and its rescue"
    draft.losses.append(Loss(key, job["owner"], None, 0, "is removed from the queue; its files stay"))
    if job["dag_node"]:
        draft.notes.append(_dag_note(job))
    text = f"{queued.command_line(remove.tool)} {key}; see that it is {remove.done}"
    draft.add(queued.via, text, queued.order(remove, [key.id]))
