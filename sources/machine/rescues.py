"""A probe's entry for a rescue, as the model has it."""

from ...model.rescue import Receipt, Rescue
from ..remote.rescues import RescueEntry


def rescue_of(host: str, entry: RescueEntry) -> Rescue:
    return Rescue(
        host=host,
        path=entry["path"],
        time=entry["time"],
        job=entry["job"],
        global_job_id=entry["global_job_id"],
        schedd=entry["schedd"],
        has_ended=entry["job_state"] == "ended",
        is_precaution=entry.get("is_precaution", False),
        submit_host=entry["submit_host"],
        owner=entry["owner"],
        slot=entry["slot"],
        ending=entry["ending"],
        exit_code=entry["exit_code"],
        exit_signal=entry["exit_signal"],
        files=entry["files"],
        size=entry["size"],
        left_out=tuple(entry["left_out"]),
        suspected=tuple(entry["suspected"]),
        delivered=Receipt(**entry["delivered"]) if entry["delivered"] else None,
        trouble=entry["trouble"],
    )
