"""Plans to bring a rescue's files to the job's folder, and afterwards to remove the held job and the rescue."""

import os
from dataclasses import dataclass, replace

from ..model.intent import Verb
from ..model.machine import Machine
from ..model.plan import Feed, Loss, Step
from ..model.problem import Problem
from ..model.rescue import tells_of_an_end
from ..model.text import counted, size
from ..sources.remote.rescues import CONTENTS, DESTINATION, LIST, Destination, Parcel, QueueEntry, RescueEntry
from ..sources.remote.steps import Order
from .draft import READ_ONLY, Draft
from .opening import reach
from .schedd import HELD, QueuedJob

DELIVERED = "delivered"  # the goal


@dataclass(frozen=True)
class _Route:
    job: str
    source: Machine
    entry: RescueEntry
    submit: Machine
    parcel: Parcel
    destination: Destination


async def _find_entry(draft: Draft, source: Machine) -> RescueEntry:
    intent, path = draft.intent, draft.intent.rescue
    reply = await draft.watcher.ask(
        source.key, LIST, {"dir": os.path.dirname(path) if path else draft.choices.rescue_dir}
    )
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    if path is None:
        own = [
            each for each in reply["rescues"] if (each["job"], each["submit_host"]) == (intent.job, intent.submit_host)
        ]
        if not own:
            raise Problem(f"No rescue of job {intent.job} is on {source.name}", ". ".join(reply["troubles"]))
        return max(own, key=lambda each: each["time"])
    entry = next((each for each in reply["rescues"] if each["path"] == path), None)
    if entry is None:
        raise Problem(f"The rescue {path} is no longer on {source.name}")
    if entry["trouble"]:
        raise Problem(f"The rescue {path} cannot be read: {entry['trouble']}")
    return entry


async def _submit_machine(draft: Draft, entry: RescueEntry) -> Machine:
    schedd = entry["schedd"] or ""
    names = [name for name in (entry["submit_host"], schedd.rpartition("@")[2]) if name]
    if not names:
        raise Problem(
            "The rescue does not tell where its job was submitted", f"Its files are in {entry['path']}/files."
        )
    opened = [name for name in names if draft.state.machine(name)]
    return await reach(draft, (opened or names)[0])


async def _find_route(draft: Draft, source: Machine, entry: RescueEntry) -> _Route:
    if entry["job"] is None:
        raise Problem("The rescue does not tell which job it is of", f"Its files are in {entry['path']}/files.")
    submit = await _submit_machine(draft, entry)
    contents = await draft.watcher.ask(source.key, CONTENTS, {"path": entry["path"]})
    parcel = Parcel(job=entry, host=source.name, path=entry["path"], listing=contents["listing"])
    destination = await draft.watcher.ask(submit.key, DESTINATION, parcel)
    return _Route(entry["job"], source, entry, submit, parcel, destination)


async def plan_delivery(draft: Draft) -> None:
    draft.title = f"Deliver the files of job {draft.intent.job or '?'}"
    source = await reach(draft, draft.intent.host)
    route = await _find_route(draft, source, await _find_entry(draft, source))
    entry, destination, job = route.entry, route.destination, route.destination["job"]
    draft.title = f"Deliver the files of job {route.job} to {job['owner']}"
    draft.host = route.submit.name
    draft.details.append(("Job", f"{route.job} of {job['owner']} {entry['ending']}"))
    draft.details.append(("From", f"{source.name}:{entry['path']}"))
    _describe_files(draft, destination)
    _add_notes(draft, route)
    if destination["size"] > destination["free"] and not entry["delivered"]:
        why = f"The files need {size(destination['size'])}, and {job['folder']} has {size(destination['free'])} free"
        draft.block(why, "Make room there.")
    count = len(destination["wanted"])
    text = f"As {job['owner']}, write {counted(count, 'file')}, overwriting none; verify each by its checksum"
    order: Order = {
        "do": "deliver",
        "job": route.job,
        "parcel": route.parcel,
        "fingerprint": destination["fingerprint"],
        "stream": os.urandom(8).hex(),
    }
    feed = Feed(source.key, entry["path"], tuple(destination["wanted"]))
    draft.steps.append(Step(route.submit.key, text, order, goal=DELIVERED, feed=feed))
    mark: Order = {
        "do": "mark-delivered",
        "job": route.job,
        "path": entry["path"],
        "host": route.submit.name,
        "folder": job["folder"],
        "files": count,
    }
    draft.steps.append(Step(source.key, "Mark the rescue as delivered", mark, after=DELIVERED, optional=True))
    draft.then = replace(draft.intent, verb=Verb.CLEAR, rescue=entry["path"])


def _describe_files(draft: Draft, destination: Destination) -> None:
    folder, count = destination["job"]["folder"], len(destination["wanted"])
    draft.details.append(("To", f"{folder}: {counted(count, 'file')} ({size(destination['size'])})"))
    for placement in destination["shown"]:
        name = placement["to"].removeprefix(folder.rstrip("/") + "/")
        if name != placement["name"]:
            name += f" (from {placement['name']})"
        if placement["taken"]:
            name += ": is there already; if it differs, the job's goes beside it"
        draft.details.append(("", name))
    if count > len(destination["shown"]):
        draft.details.append(("", f"and {count - len(destination['shown']):,} more"))


def _add_notes(draft: Draft, route: _Route) -> None:
    entry, job = route.entry, route.destination["job"]
    draft.notes += route.destination["remarks"]
    if entry["delivered"]:
        draft.notes.append("It has been delivered before. What is there already is only checked.")
    if not _has_ended(entry):
        draft.notes.append(f"The job {entry['ending']} when it was saved, so these may not be its final results.")
    if staying := route.destination["staying"]:
        draft.notes.append(f"Staying in the rescue: {counted(staying, 'file')} that HTCondor would not have sent.")
    if job["status"] in (1, 2, 6, 7):
        draft.notes.append("The job is not held: when it has run again, HTCondor overwrites these files.")
    if job["dag_node"] and job["status"] is not None:
        draft.notes.append(
            f"It is node {job['dag_node']} of DAG {job['dag_job']}, which waits while it is in the queue."
        )


def _has_ended(entry: RescueEntry) -> bool:
    if entry["job_state"]:
        return entry["job_state"] == "ended"
    return tells_of_an_end(entry["ending"])  # format 1 has only the words


def _dag_note(job: QueueEntry) -> str:
    return (
        f"DAGMan takes the removal for a failure of node {job['dag_node']}. If the node has a POST script, that "
        "decides; if it has a RETRY left, it runs again. Otherwise its children do not start, and DAG "
        f"{job['dag_job']} ends with a rescue file: add the line `DONE {job['dag_node']}` to that, and submit the DAG "
        "again to go on from there."
    )


async def plan_clearing(draft: Draft) -> None:
    draft.title = f"Remove the rescue of job {draft.intent.job or '?'}"
    source = await reach(draft, draft.intent.host)
    entry = await _find_entry(draft, source)
    if entry["delivered"] is None:
        draft.block("It has not been delivered", "It may hold the only copy.", replace(draft.intent, verb=Verb.DELIVER))
        return
    draft.details.append(("Delivered", f"to {entry['delivered']['host']}:{entry['delivered']['folder']}"))
    try:
        _plan_job_removal(draft, await _find_route(draft, source, entry))
    except Problem as problem:
        draft.notes.append(
            f"The job is left as it is, and the rescue may hold files that were not sent: {problem.why}."
        )
    text = f"Delete {entry['path']}: {counted(entry['files'], 'file')} ({size(entry['size'])})"
    draft.add(source, text, {"do": "discard", "job": entry["job"] or "?", "path": entry["path"]})


def _plan_job_removal(draft: Draft, route: _Route) -> None:
    job = route.destination["job"]
    draft.host = route.submit.name
    if staying := route.destination["staying"]:
        draft.notes.append(f"Deleted with the rescue: {counted(staying, 'file')} that HTCondor would not have sent.")
    if job["status"] is None:
        return
    if job["status"] != HELD or not job["held_for_rescue"]:
        draft.notes.append(f"Job {route.job} stays in the queue, since it is not held for this rescue.")
    elif job["spooled"]:
        draft.notes.append(
            f"Job {route.job} stays held: removing it would delete its folder in SPOOL, {job['folder']}."
        )
    else:
        draft.title = f"Remove job {route.job} and its rescue"
        draft.losses.append(Loss(route.job, job["owner"], None, 0, "is removed from the queue; its files stay"))
        if job["dag_node"]:
            draft.notes.append(_dag_note(job))
        queued = QueuedJob(route.submit, route.job, route.entry["schedd"], job["global_job_id"], HELD)
        draft.add(route.submit, f"{queued.command('condor_rm')}; see that it is removed", queued.order("remove"))
