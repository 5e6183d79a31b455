"""ClassAd expressions as filters and columns: has HTCondor evaluate what the table in sight wants."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

from ...model.problem import Problem
from ...model.state import State
from ...sources.ads.expressions import Evaluation, of_jobs, of_slots
from ...sources.ads.query import Query, QueryAnswer, QuerySource
from ...widgets.base.ad_table import AdTable, Evaluated
from ..feature import Command, Feature, ScreenController

_OWNER = "expressions"
_OWN_SLOTS = "slots"


class _Wanted(NamedTuple):
    table: str
    constraint: str | None
    columns: tuple[str, ...]
    places: tuple[str, ...]  # the schedds, or the one machine that is asked


@lru_cache(maxsize=8)
def _queries(wanted: _Wanted) -> tuple[list[Query[Evaluation]], list[Query[Evaluation]]]:
    """The queries for the filter, and those for the columns. They are apart so that a mistake spoils only one."""

    def asking(constraint: str | None, columns: Sequence[str]) -> list[Query[Evaluation]]:
        if not (constraint or columns):
            return []
        if wanted.table == "jobs":
            return [of_jobs(schedd, constraint, columns) for schedd in wanted.places]
        if wanted.table == _OWN_SLOTS:
            return [of_slots(QuerySource.STARTD, constraint, columns)]
        return [of_slots(QuerySource.COLLECTOR, constraint, columns)]

    return asking(wanted.constraint, ()), asking(None, wanted.columns)


def _evaluated(
    wanted: _Wanted, of_filter: Sequence[QueryAnswer[Evaluation]], of_columns: Sequence[QueryAnswer[Evaluation]]
) -> Evaluated:
    matching = None
    if of_filter and all(answer.time is not None for answer in of_filter):
        matching = {key for answer in of_filter for key, _ in answer.rows}
    values = {
        column: {key: row[place] for answer in of_columns for key, row in answer.rows}
        for place, column in enumerate(wanted.columns)
    }
    troubles = [
        f"The {what} could not be evaluated: {answer.why or 'there are too many ads'}"
        for what, answers in (("filter", of_filter), ("columns", of_columns))
        for answer in answers
        if answer.why or answer.cut
    ]
    return Evaluated(matching, values, next(iter(troubles), ""))


class Expressions(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._basis: tuple[_Wanted, list[QueryAnswer[Evaluation]]] | None = None
        self._asking_startd: _Wanted | None = None

    def commands(self) -> Iterable[Command]:
        def available() -> bool:
            return self._table is not None

        title = "Add or remove a column: a ClassAd attribute or expression"
        yield Command("table.column", "C", title, self._toggle_column, when=available, needs_live=True)

    @property
    def _table(self) -> AdTable[Any] | None:
        widget = self.controller.view_widget
        if isinstance(widget, AdTable):
            return cast("AdTable[Any]", widget)
        return None

    async def _toggle_column(self) -> None:
        from ...widgets.frame.questions import InputDialog

        if (table := self._table) is None:
            return
        text = "An attribute or an expression, such as Memory / 1024."
        if table.expressions:
            text += f" Name one of these to remove it: {', '.join(table.expressions)}."
        question = InputDialog("Column", text, "esc cancels")
        if typed := (await self.controller.app.push_screen_wait(question) or "").strip():
            table.toggle_column(typed)

    def show(self, state: State) -> None:
        table, engine = self._table, self.controller.engine
        wanted = None
        if table:
            table.on_wanting = lambda: self.show(self.controller.state)
            wanted = self._wanted(table, state)
        if wanted is None or wanted.table == _OWN_SLOTS:
            self._basis = None
            engine.queries.want(_OWNER, ())
        if wanted is None or table is None:
            self._asking_startd = None
        elif wanted.table != _OWN_SLOTS:
            self._asking_startd = None
            self._show_answers(table, wanted, state)
        elif wanted != self._asking_startd:
            self._asking_startd = wanted
            self.controller.spawn(self._keep_asking_startd(table, wanted))

    def _wanted(self, table: AdTable[Any], state: State) -> _Wanted | None:
        if not (table.constraint or table.expressions):
            return None
        places: tuple[str, ...] = ()
        if table.id == "jobs" and state.pool:
            places = tuple(state.pool.queues)
        elif table.id == _OWN_SLOTS and (machine := self.controller.machine):
            places = (machine.key,)
        return _Wanted(table.id or "", table.constraint, tuple(table.expressions), places)

    def _show_answers(self, table: AdTable[Any], wanted: _Wanted, state: State) -> None:
        of_filter, of_columns = _queries(wanted)
        is_live = self.controller.is_live
        self.controller.engine.queries.want(_OWNER, [*of_filter, *of_columns] if is_live else ())
        answers = [query.answer(state.pool) for query in (*of_filter, *of_columns)]
        before = self._basis
        is_same = before and before[0] == wanted and all(a is b for a, b in zip(before[1], answers, strict=True))
        if is_same:
            return
        self._basis = (wanted, answers)
        if not is_live and any(answer.time is None for answer in answers):
            table.take(_NOT_LIVE)
        else:
            table.take(_evaluated(wanted, answers[: len(of_filter)], answers[len(of_filter) :]))

    async def _keep_asking_startd(self, table: AdTable[Any], wanted: _Wanted) -> None:
        while self._asking_startd is wanted:
            if self.controller.is_live and wanted.places:
                host = wanted.places[0]
                filter_queries, column_queries = _queries(wanted)
                of_filter = [await self._ask(query, host) for query in filter_queries]
                of_columns = [await self._ask(query, host) for query in column_queries]
                evaluated = _evaluated(wanted, of_filter, of_columns)
            else:
                evaluated = _NOT_LIVE
            if self._asking_startd is wanted:
                table.take(evaluated)
            await asyncio.sleep(self.controller.engine.config.collector_interval)

    async def _ask(self, query: Query[Evaluation], host: str) -> QueryAnswer[Evaluation]:
        try:
            return await self.controller.engine.query(query, host)
        except Problem as problem:
            return QueryAnswer(why=problem.why)


_NOT_LIVE = Evaluated(trouble="HTCondor evaluates expressions, so they need a live pool.")

FEATURE = Expressions
