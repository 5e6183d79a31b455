"""The jobs view, its keys, and Enter on its rows."""

from collections.abc import Iterable
from typing import Any

from ....model.pool import Pool
from ....model.problem import Problem
from ....model.state import State
from ....model.text import counted
from ....sources.ads.query import Query
from ....themes.tones import Tone
from ....widgets.base.selection import Selection
from ....widgets.base.spans import toned
from ....widgets.pool.totals import job_totals
from ....widgets.queue.table import JobTable
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, ordinary_user, pool_of, why_empty
from . import listings


class QueueView(ViewContent):
    def __init__(self, controller: ScreenController) -> None:
        self.controller = controller
        self._table = JobTable()
        self._listings = listings.Listings()
        self._captions = Captions()

    @property
    def widget(self) -> JobTable:
        return self._table

    def queries(self, state: State) -> Iterable[Query[Any]]:
        return listings.queries(state.pool or Pool())

    def select(self, selection: Selection) -> bool:
        return self._table.choose(selection)

    def toggle_owner(self) -> None:
        """Shows only the user's own jobs, or everyone's again. An admin gets those of the chosen row's owner."""
        table, in_sight = self._table, self.controller.view == "jobs"
        if table.owner and in_sight:
            table.owner = None
        else:
            table.owner = ordinary_user(self.controller.state) or table.chosen_owner
            if table.owner is None and in_sight:
                raise Problem("An admin's account has no jobs", "Choose a row of the user whose jobs you want to see.")
        self.controller.show_view("jobs")
        self._changed()

    def regroup(self) -> None:
        self._table.by_reason = not self._table.by_reason
        self._changed()

    def _changed(self) -> None:
        self._table.regroup()
        self.show(self.controller.state)

    def show(self, state: State) -> None:
        pool, table = pool_of(self.controller, state), self._table
        if not pool.queues:
            table.empty = why_empty(self.controller, state.pool, "schedd", "No schedd is listed.")
        elif table.owner:
            table.empty = toned(f"{table.owner} has no jobs.", Tone.MUTED)
        else:
            table.empty = why_empty(self.controller, state.pool, "schedd", "The queue is empty.")
        table.show(state, self._listings.of(pool))
        self._captions.set(table, "Jobs", self._note(pool) if pool.queues else "")

    def _note(self, pool: Pool) -> str:
        owner = self._table.owner
        notes = [job_totals(pool, owner)]
        if owner:
            notes.insert(0, f"only {owner}'s")
        if self._table.by_reason:
            notes.append("by reason")
        if any(each.source == "schedd" and each.error for each in pool.freshness):
            which = "a" if len(pool.schedds) > 1 else "the"
            notes.append(f"but {which} schedd does not answer now")
        elif unread := len(pool.schedds.keys() - pool.queues.keys()):
            notes.append(f"without {counted(unread, 'schedd')}")
        elif lacking := listings.gaps(pool):
            notes.append(f"{' and '.join(dict.fromkeys(lacking))} could not be read")
        return ", ".join(notes)

    def open(self, selection: Selection) -> bool:
        row = self._table.current
        if selection.pane != "slots" or row is None:
            return False
        from .sheets import sheet_for

        self.controller.app.push_screen(sheet_for(self.controller, self._table, row))
        return True
