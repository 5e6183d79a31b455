"""The way from a rescue to its job's folder, as the two machines' probes tell it."""

import os
from typing import NamedTuple

from ..model.job_key import JobKey
from ..model.machine import Machine
from ..model.problem import Problem
from ..sources.remote.rescues import CONTENTS, DESTINATION, LIST, DeliverySurvey, Parcel, RescueEntry
from .draft import READ_ONLY, Draft
from .opening import opened, reach
from .schedd import schedd_host


class DeliveryRoute(NamedTuple):
    job: str
    source: Machine
    entry: RescueEntry
    submit: Machine
    parcel: Parcel
    followed: list[str]  # the links out of the sandbox whose targets are in the parcel
    destination: DeliverySurvey


async def entries_on(draft: Draft, source: Machine, folder: str | None) -> list[RescueEntry]:
    reply = await draft.watcher.ask(source.key, LIST, {"dir": folder or draft.choices.rescue_dir})
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    return reply["rescues"]


async def find_entry(draft: Draft, source: Machine) -> RescueEntry:
    job, path = draft.intent.job, draft.intent.rescue
    entries = await entries_on(draft, source, os.path.dirname(path) if path else None)
    if path is None:
        own = [each for each in entries if job and job.may_be(JobKey.of(each["schedd"], each["job"]))]
        if not own:
            raise Problem(f"No rescue of job {job} that {source.user} has made is on {source.name}")
        return max(own, key=lambda each: each["time"])
    entry = next((each for each in entries if each["path"] == path), None)
    if entry is None:
        raise Problem(f"The rescue {path} is no longer on {source.name}")
    if entry["trouble"]:
        raise Problem(f"The rescue {path} cannot be read: {entry['trouble']}")
    return entry


async def _submit_machine(draft: Draft, entry: RescueEntry) -> Machine:
    """Opens the job's submit machine, which is the host of its schedd.

    The address that the claim came from is the last resort, since it may be another machine's.
    """
    names: list[str] = []
    if entry["schedd"]:
        names.append(schedd_host(draft.state, entry["schedd"]))
    names += filter(None, [entry["submit_host"]])
    if not names:
        by_hand = f"Its files are in {entry['path']}/files."
        raise Problem("The rescue does not tell where its job was submitted", by_hand)
    return await reach(draft, next((name for name in names if opened(draft, name)), names[0]))


async def _listing(draft: Draft, source: Machine, path: str, follow: list[str]) -> str:
    listing = ""
    while True:
        contents = await draft.watcher.ask(
            source.key, CONTENTS, {"path": path, "follow": follow, "offset": len(listing)}
        )
        listing += contents["part"]
        if len(listing) >= contents["length"] or not contents["part"]:
            return listing


async def find_route(draft: Draft, source: Machine, entry: RescueEntry, follow_links: bool = True) -> DeliveryRoute:
    """Asks both machines where the rescue's files would go.

    Only the job's ad tells which links are among its output, so following them takes a second listing.
    """
    if entry["job"] is None:
        raise Problem("The rescue does not tell which job it belongs to", f"Its files are in {entry['path']}/files.")
    submit = await _submit_machine(draft, entry)
    followed: list[str] = []
    while True:
        listing = await _listing(draft, source, entry["path"], followed)
        parcel = Parcel(job=entry, host=source.name, path=entry["path"], listing=listing)
        destination = await draft.watcher.ask(submit.key, DESTINATION, parcel)
        if followed or not (follow_links and destination["to_follow"]):
            return DeliveryRoute(entry["job"], source, entry, submit, parcel, followed, destination)
        followed = destination["to_follow"]
