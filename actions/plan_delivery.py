"""The plan that brings a rescue's files to the job's folder, and then lets the job end as it would have."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ..model.job_status import IN_A_RUN, JobStatus
from ..model.names import host_of
from ..model.plan import Feed, Step
from ..model.text import counted, listed, size
from ..model.verbs import Verb
from ..sources.remote.rescues import Sequel
from ..sources.remote.steps import Order
from .draft import Draft
from .opening import open_machines, opened, reach
from .routes import DeliveryRoute, entries_on, find_entry, find_route

_SEQUELS: dict[Sequel, str] = {
    "completed": "Have HTCondor complete job {job} without running it: condor_qedit, condor_release",
    "retried": "Release job {job} to run again, as its max_retries or on_exit_remove asks after this exit",
    "held": "Leave job {job} held with the reason of its on_exit_hold, which this exit meets",
}


async def plan_delivery(draft: Draft) -> None:
    draft.title = f"Deliver the files of job {draft.intent.job or '?'}"
    source = await reach(draft, draft.intent.host)
    first = await find_route(draft, source, await find_entry(draft, source))
    job = first.destination["job"]
    draft.title = f"Deliver the files of job {first.job} to {job['owner']}"
    draft.host = first.submit.name
    routes, unseen = await _with_other_nodes(draft, first)
    for route in routes:
        _describe(draft, route)
        _add_copying(draft, route)
    needed = sum(route.destination["size"] for route in routes)
    if needed > first.destination["free"]:
        why = f"The files need {size(needed)}, and {job['folder']} has {size(first.destination['free'])} free"
        draft.block(why, "Make room there.")
    _add_end_of_run(draft, routes, unseen)
    draft.then = replace(draft.intent, verb=Verb.CLEAR, rescue=first.entry["path"])


async def _with_other_nodes(draft: Draft, first: DeliveryRoute) -> tuple[list[DeliveryRoute], list[str]]:
    """Returns a route for each rescued node of a parallel job, and the machines that could not be asked."""
    job = first.destination["job"]
    if len(job["slots"]) < 2 or not job["held_for_rescue"]:
        return [first], []
    hosts = list(dict.fromkeys(host_of(slot) for slot in job["slots"]))
    await open_machines(draft, hosts)
    routes = {job["node"]: first}
    for source in filter(None, (opened(draft, host) for host in hosts)):
        entries = await entries_on(draft, source, os.path.dirname(first.entry["path"]))
        for entry in sorted(entries, key=lambda each: -each["time"]):
            is_same_job = entry["global_job_id"] == first.entry["global_job_id"] and entry["job_state"] == "ended"
            if is_same_job and entry["path"] != first.entry["path"]:
                route = await find_route(draft, source, entry)
                if route.destination["job"]["held_for_rescue"]:
                    routes.setdefault(route.destination["job"]["node"], route)
    return list(routes.values()), [host for host in hosts if not opened(draft, host)]


def _describe(draft: Draft, route: DeliveryRoute) -> None:
    entry, destination, job = route.entry, route.destination, route.destination["job"]
    which = f"{route.job} of {job['owner']}"
    if job["node"] is not None:
        which += f", node {job['node']},"
    draft.details.append(("Job", f"{which} {entry['ending']}"))
    draft.details.append(("From", f"{route.source.name}:{entry['path']}"))
    count = len(destination["wanted"])
    files = f"{counted(count, 'file')} ({size(destination['size'])})"
    if destination["there"]:
        files += f", beside {destination['there']:,} there already"
    draft.details.append(("To", f"{job['folder']}: {files}"))
    for placement in destination["shown"]:
        name = placement["to"].removeprefix(job["folder"].rstrip("/") + "/")
        if placement["is_tail"]:
            name += ": the end that its starter had not sent"
        elif placement["taken"] and destination["sequel"]:
            name += ": replaces an older file, which is kept beside it"
        elif placement["taken"]:
            name += ": is taken by another file, so the job's goes beside it"
        elif name != placement["name"]:
            name += f" (from {placement['name']})"
        draft.details.append(("", name))
    if count > len(destination["shown"]):
        draft.details.append(("", f"and {count - len(destination['shown']):,} more"))
    draft.notes += destination["remarks"]
    if entry["job_state"] != "ended":
        draft.notes.append(f"The job {entry['ending']} when it was saved, so these may not be its final results.")
    if staying := destination["staying"]:
        draft.notes.append(f"Staying in the rescue: {counted(staying, 'file')} that HTCondor would not have sent.")


def _add_copying(draft: Draft, route: DeliveryRoute) -> None:
    entry, destination, job = route.entry, route.destination, route.destination["job"]
    count, delivered = len(destination["wanted"]), f"delivered {entry['path']}"
    text = f"As {job['owner']}, write {counted(count, 'file')}, destroying none; verify each by its checksum"
    order: Order = {
        "do": "deliver",
        "job": route.job,
        "parcel": route.parcel,
        "fingerprint": destination["fingerprint"],
        "stream": os.urandom(8).hex(),
    }
    feed = Feed(route.source.key, entry["path"], tuple(route.followed), tuple(destination["wanted"]))
    is_further = bool(draft.steps)
    draft.steps.append(Step(route.submit.key, text, order, goal=delivered, feed=feed, adds_to_result=is_further))
    mark: Order = {
        "do": "mark-delivered",
        "job": route.job,
        "path": entry["path"],
        "host": route.submit.name,
        "folder": job["folder"],
        "files": count + destination["there"],
    }
    draft.steps.append(Step(route.source.key, "Mark the rescue as delivered", mark, after=delivered, optional=True))


def _add_end_of_run(draft: Draft, routes: Sequence[DeliveryRoute], unseen: Sequence[str]) -> None:
    """Adds the step that lets the job end, or a note on why it cannot. Node 0 decides for a parallel job."""
    deciding = next((route for route in routes if not route.destination["job"]["node"]), routes[0])
    job, sequel = deciding.destination["job"], deciding.destination["sequel"]
    if job["status"] in IN_A_RUN | {JobStatus.IDLE}:
        if not deciding.entry["delivered"] and not deciding.entry.get("is_precaution"):
            draft.notes.append("The job is not held: when it has run again, HTCondor overwrites these files.")
        return
    if not job["held_for_rescue"]:
        if job["status"] == JobStatus.HELD:
            draft.notes.append("The job stays held: it is held for something other than this rescue.")
        return
    why = _why_it_stays(routes, deciding, unseen)
    if why is None and sequel:
        order: Order = {"do": "end-run", "job": deciding.job, "path": deciding.entry["path"]}
        text, delivered = _SEQUELS[sequel].format(job=deciding.job), f"delivered {deciding.entry['path']}"
        draft.steps.append(Step(deciding.submit.key, text, order, after=delivered, adds_to_result=True))
        if job["dag_node"] and sequel == "completed":
            draft.notes.append(f"It is node {job['dag_node']} of DAG {job['dag_job']}, which then goes on.")
        return
    stays = f"Job {deciding.job} stays held, since {why}. condor_release would run it again."
    if job["dag_node"]:
        stays += f" It is node {job['dag_node']} of DAG {job['dag_job']}, which waits for it."
    draft.notes.append(stays)
    draft.parting_notes.append(stays)


def _why_it_stays(routes: Sequence[DeliveryRoute], deciding: DeliveryRoute, unseen: Sequence[str]) -> str | None:
    job = deciding.destination["job"]
    for route in routes:
        if route.destination["why_it_stays"]:
            return route.destination["why_it_stays"]
    if unseen:
        return f"its other nodes' rescues on {listed(unseen, 4)} cannot be looked for"
    if job["slots"] and job["node"] != 0:
        return "its node 0, whose exit ends a parallel job, is not known to have finished"
    if job["waits_for_all"] and len(routes) < len(job["slots"]):
        return "it waits for all of its nodes, and not all are known to have finished"
    return None
