"""Queries that have HTCondor evaluate a user's filter and columns."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...model.job_key import JobKey
from .job import JOB_ID
from .query import Query, QuerySource
from .slot import place
from .table import Value, derived, raw, text

MOST_ADS = 200_000
Evaluation = tuple[Hashable, tuple[Any, ...]]  # an ad's key, and the columns' values


def _slot_key(name: str, machine: str | None) -> Hashable:
    slot, host = place(name, machine)
    return host, slot


def _query(
    source: QuerySource, key: Value[Hashable], constraint: str | None, columns: Sequence[str], daemon: str | None = None
) -> Query[Evaluation]:
    def row(key: Hashable, *values: Any) -> Evaluation:
        return key, values

    # In parentheses, an expression is never taken for an option, a job id or a column that the probe computes.
    rows = derived(row, key, *(raw(f"({column})") for column in columns))
    return Query(f"evaluate {list(columns)}", source, rows, constraint, daemon=daemon, limit=MOST_ADS, seconds=30)


def of_jobs(schedd: str, constraint: str | None, columns: Sequence[str]) -> Query[Evaluation]:
    def key(job: str) -> Hashable:
        return JobKey(schedd, job)

    return _query(QuerySource.QUEUE, derived(key, JOB_ID), constraint, columns, schedd)


def of_slots(source: QuerySource, constraint: str | None, columns: Sequence[str]) -> Query[Evaluation]:
    return _query(source, derived(_slot_key, text("Name", ""), text("Machine")), constraint, columns)
