"""A view's rows for JSON: the facts that docs/formats.md promises, and every column as the screen words it."""

from typing import Any

from ..model.names import without_domain
from ..model.pool import Job, Pool, PoolMachine
from ..model.service import OutOfService, out_of_service, why_restart
from ..model.slot import Slot
from ..model.state import State
from ..model.text import iso_time
from ..model.waiting import Reason
from ..widgets.base.table import Table
from ..widgets.queue import cells
from ..widgets.queue.summary import remedy_text
from ..widgets.queue.table import JobTable
from .view_text import cell_text

Record = dict[str, Any]


def _columns(table: Table[Any], row: object) -> dict[str, str]:
    """The row's cells that are not empty, by their columns' names."""
    texts = {column.name: cell_text(column, row) for column in table.wanted_columns()}
    return {name: text for name, text in texts.items() if text}


def _time(seconds: float | None) -> str | None:
    return iso_time(seconds, True) if seconds else None


def job_records(table: Table[Any], state: State) -> list[Record]:
    assert isinstance(table, JobTable)
    return [_job(table, row, state.pool or Pool()) for row in table.rows if isinstance(row, Job)]


def _job(table: JobTable, job: Job, pool: Pool) -> Record:
    listing = table.listing_of(job)
    reason = listing.reasons.of(job)
    return {
        "id": job.id,
        "schedd": job.schedd,
        "owner": job.owner,
        "batch": job.batch or None,
        "status": job.status.name.lower(),
        "since": _time(job.entered),
        "machine": job.machine,
        "slot": job.slot if job.machine else None,
        "starts": cells.starts(job),
        "cpus": job.cpus,
        "memory_mb": job.memory_mb,
        "memory_used_mb": cells.memory_used_mb(job, pool),
        "reason": _reason(reason, remedy_text(reason, listing, pool)) if reason else None,
        "ended": {"how": job.ending.text, "failed": job.ending.failed} if job.ending else None,
        "columns": _columns(table, job),
    }


def _reason(reason: Reason, remedy: str) -> Record:
    return {"cause": reason.cause.value, "brief": reason.brief, "summary": reason.sentence, "remedy": remedy}


def machine_records(table: Table[Any], state: State) -> list[Record]:
    """A record for each machine, which holds those of its slots that pass the filter."""
    records: list[Record] = []
    out = {each.host: each for each in out_of_service(state.pool or Pool()) if not each.state.takes_jobs}
    for row in table.rows:
        if isinstance(row, PoolMachine):
            records.append({**_machine(row, state, out.get(row.name)), "columns": _columns(table, row), "slots": []})
        elif isinstance(row, Slot):
            records[-1]["slots"].append({**_slot(row), "columns": _columns(table, row)})
    return records


def _machine(machine: PoolMachine, state: State, out: OutOfService | None) -> Record:
    totals, startd, pool = machine.totals, machine.startd, state.pool or Pool()
    return {
        "name": machine.name,
        "cpus": totals.cpus,
        "cpus_claimed": totals.cpus_claimed,
        "memory_mb": totals.memory_mb,
        "memory_claimed_mb": totals.memory_claimed_mb,
        "gpus": totals.gpus,
        "gpus_claimed": totals.gpus_claimed,
        "load": machine.load,
        "version": startd.version if startd else None,
        "started": _time(startd.started) if startd else None,
        "needs_restart": why_restart(machine, pool.masters.get(machine.name)),
        "out_of_service": _out_of_service(out) if out else None,
        "findings": [each.id for each in state.findings if each.active and each.host == machine.name],
    }


def _out_of_service(out: OutOfService) -> Record:
    return {
        "state": out.state.value,
        "who": out.who or None,
        "since": _time(out.since),
        "why": out.why or None,
        "jobs": out.jobs,
    }


def _slot(slot: Slot) -> Record:
    return {
        "name": slot.name,
        "state": slot.state,
        "activity": slot.activity,
        "job": slot.job,
        "schedd": slot.schedd,
        "owner": without_domain(slot.user) if slot.user else None,
        "cpus": slot.cpus,
        "memory_mb": slot.memory_mb,
    }


def user_records(table: Table[Any], _state: State) -> list[Record]:
    """A record for each user and group, with every figure that the view can be sorted by."""
    figures = {column.name: column.sort for column in table.all_columns if column.right and column.sort}
    records: list[Record] = []
    for row in table.rows:
        numbers = {name: figure(row) for name, figure in figures.items()}
        names = {"name": row.name, "is_group": row.is_group, "users": list(row.users)}
        records.append({**names, **numbers, "columns": _columns(table, row)})
    return records
