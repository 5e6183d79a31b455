"""`condortop jobs`, `machines` and `users`: has the screen's own view filled, and prints it."""

import argparse
import asyncio
import json
import sys
from dataclasses import replace
from functools import partial
from typing import Any

from ..engine.config.mistakes import nearest_hint
from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..engine.opening import build_engine
from ..model.finding import BlindSpot
from ..model.machine import LinkState
from ..model.pool import Pool
from ..model.problem import Problem
from ..model.state import Mode, State
from ..model.text import printable
from ..tui.filled_view import FilledView, ViewRequest, fill_view
from ..widgets.base.ad_table import AdTable, is_expression_column
from ..widgets.base.table import Table
from ..widgets.queue.table import JobTable
from .output import SCHEMA, UNKNOWN, blind_spot_json
from .progress import showing_progress
from .prompts import TerminalPrompter
from .view_records import job_records, machine_records, user_records
from .view_text import as_lines

_VIEWS = {"jobs": "jobs", "machines": "pool", "users": "users"}  # by the command
_RECORDS = {"jobs": job_records, "machines": machine_records, "users": user_records}
_PATIENCE = 120.0  # seconds for the collector and the schedds


def run(options: argparse.Namespace, config: Config) -> int:
    command: str = options.command
    try:
        filled = asyncio.run(_fill(options, config))
    except Problem as problem:
        if options.json:  # a script gets JSON even when the call fails
            _print_json(command, [], [BlindSpot(None, f"the {command}", problem.why, problem.cure)])
        raise
    spots = [*(filled.state.pool or Pool()).blind_spots, *filled.gaps]
    if options.json:
        _print_json(command, _RECORDS[command](filled.table, filled.state), spots)
    else:
        for line in as_lines(filled.table):
            print(line)
        for spot in spots:
            print(printable(f"condortop: not seen: {spot.what}: {blind_spot_json(spot)['why']}"), file=sys.stderr)
    return UNKNOWN if _lacks_rows(filled.state, command) else 0


def _print_json(command: str, records: list[dict[str, Any]], spots: list[BlindSpot]) -> None:
    print(json.dumps({"schema": SCHEMA, command: records, "blind_spots": list(map(blind_spot_json, spots))}, indent=2))


async def _fill(options: argparse.Namespace, config: Config) -> FilledView:
    if options.logs:
        raise Problem(f"log files do not list the pool's {options.command}", "Try `condortop check --logs`.")
    view = _VIEWS[options.command]
    columns = {name: chosen for name, chosen in config.columns.items() if name == view}
    engine = build_engine(options, replace(config, ask_starters=False, keys={}, theme=None, columns=columns))
    engine.prompter.to = TerminalPrompter()
    async with engine:
        with showing_progress(engine):
            await _read_pool(engine)
        return await fill_view(engine, ViewRequest(view, " ".join(options.filter), partial(_arrange, options)))


async def _read_pool(engine: Engine) -> None:
    if engine.mode is not Mode.LIVE:
        await engine.until(lambda _: engine.finished)
        if engine.problem:
            raise engine.problem
        return
    engine.watch_pool()

    def is_read(state: State) -> bool:
        asker = state.machine(engine.pool_key)
        if asker and asker.link.state is LinkState.DOWN:
            return True
        return state.pool is not None and state.pool.complete

    in_time = await engine.until(is_read, _PATIENCE)
    asker = engine.state.machine(engine.pool_key)
    if asker and asker.link.state is LinkState.DOWN:
        raise Problem(f"{asker.key}: {asker.link.why}", asker.link.cure)
    if not in_time:
        raise Problem(f"the pool was not read within {_PATIENCE:.0f} s", "`condortop check` may say why.")


def _arrange(options: argparse.Namespace, table: Table[Any]) -> None:
    for name in options.columns or ():
        if not (isinstance(table, AdTable) and is_expression_column(name)):
            _check_column(name, [column.name for column in table.all_columns], "there is no column")
    if options.columns:
        table.choose_columns(options.columns)
    if options.sort:
        sortable = {column.name: column for column in table.all_columns if column.sort}
        _check_column(options.sort, list(sortable), "the rows cannot be sorted by")
        table.sort_by(options.sort, descending=sortable[options.sort].right)
    if isinstance(table, JobTable):
        table.owner, table.by_reason = None, options.by == "reason"
        if options.json or options.by == "job":
            table.action_flatten()
    elif options.command == "users" or options.json or options.slots:
        table.fold_every_row(False)
    elif not options.filter:
        table.fold_every_row(True)


def _check_column(name: str, known: list[str], complaint: str) -> None:
    if name not in known:
        raise Problem(f'{complaint} "{name}"', nearest_hint(name, known))


def _lacks_rows(state: State, command: str) -> bool:
    """True if the collector failed, or for jobs and users, if a schedd's queue was not read."""
    pool = state.pool
    if pool is None or not pool.loaded or pool.outage or any(spot.blocking for spot in pool.blind_spots):
        return True
    if command == "machines":
        return False
    has_failed = any(each.source == "schedd" and each.error for each in pool.freshness)
    return has_failed or not pool.schedds.keys() <= pool.queues.keys()
