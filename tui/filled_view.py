"""Fills one of the pool's views without a terminal, so that a command prints what the screen would show."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from textual.pilot import Pilot

from ..engine.engine import Engine
from ..model.finding import BlindSpot
from ..model.problem import Problem
from ..model.state import State
from ..sources.ads.query import QueryAnswer
from ..widgets.base.ad_table import AdTable
from ..widgets.base.table import Table
from .app import CondortopApp
from .features.expressions import Expressions
from .features.pool.feature import PoolViews

PATIENCE = 60.0  # seconds for the view's own queries


class ViewRequest(NamedTuple):
    view: str
    filter: str
    arrange: Callable[[Table[Any]], None]  # chooses the table's columns, order and folds


class FilledView(NamedTuple):
    state: State
    table: Table[Any]
    gaps: Sequence[BlindSpot]  # the view's queries that failed or were not answered


async def fill_view(engine: Engine, request: ViewRequest) -> FilledView:
    """Returns the view once its queries are answered. The engine is stopped afterwards."""
    app = CondortopApp(engine, [PoolViews, Expressions])
    outcome: asyncio.Future[FilledView] = asyncio.get_running_loop().create_future()

    async def drive(pilot: Pilot[object]) -> None:
        try:
            outcome.set_result(await _fill(app, pilot, request))
        except Exception as error:
            outcome.set_exception(error)
        app.exit()

    await app.run_async(headless=True, auto_pilot=drive)
    if not outcome.done():
        raise Problem("the view could not be filled", "Please report it.")
    return outcome.result()


async def _fill(app: CondortopApp, pilot: Pilot[object], request: ViewRequest) -> FilledView:
    controller, engine = app.controller, app.engine
    await pilot.pause(0)  # until the panes are mounted
    controller.receive(engine.state)
    controller.show_view(request.view)
    await pilot.pause(0)  # and then the view
    table = controller.table
    if controller.view != request.view or table is None:
        raise Problem("this recording holds no pool")
    request.arrange(table)
    table.filter = request.filter
    table.accept_filter()
    table.filter_changed()
    controller.show()
    gaps: list[BlindSpot] = []
    if controller.is_live:
        await engine.until(lambda _: all(answer.time or answer.why for _, answer in _answers(engine)), PATIENCE)
        for name, answer in _answers(engine):
            if answer.why or not answer.time:
                gaps.append(BlindSpot(None, name, answer.why or f"no answer within {PATIENCE:.0f} s", answer.cure))
    engine.self_paced = False  # no later state may change the rows
    controller.receive(engine.state)
    await table.until_arranged()
    if isinstance(table, AdTable) and (lack := table.lack_of_values):
        raise Problem(lack)
    return FilledView(controller.state, controller.table or table, gaps)


def _answers(engine: Engine) -> list[tuple[str, QueryAnswer[Any]]]:
    return [(query.name, query.answer(engine.state.pool)) for query in engine.queries.wanted]
