"""The jobs view, its keys, and Enter on its rows."""

from collections.abc import Iterable
from typing import Any

from ....model.pool import Pool
from ....model.problem import Problem
from ....model.state import State
from ....sources.ads.query import Query
from ....themes.tones import Tone
from ....widgets.base.selection import Selection
from ....widgets.base.spans import toned
from ....widgets.pool.users import job_totals
from ....widgets.queue.table import JobTable
from ...feature import Command, ScreenController, View
from ...pool_views import Captions, has_pool, pool_of, why_empty
from . import listings

_ADMINS = ("root", "condor")


def _has_no_schedd(state: State) -> bool:
    return (
        state.pool is not None
        and state.pool.complete
        and not any(each.source == "schedd" for each in state.pool.freshness)
    )


class QueueView:
    def __init__(self, controller: ScreenController) -> None:
        self.controller = controller
        self._table = JobTable()
        self._listings = listings.Listings()
        self._captions = Captions()
        self._starts_on_own: bool | None = None  # decided when the queue is first read

    def view(self) -> View:
        def queries(state: State) -> Iterable[Query[Any]]:
            return listings.queries(state.pool or Pool())

        return View(
            "jobs",
            self._table,
            self._show,
            has_pool,
            self.opens_first,
            self._table.choose,
            queries,
            title="Jobs",
            command="pool.jobs",
            is_empty=_has_no_schedd,
        )

    def commands(self) -> Iterable[Command]:
        def available() -> bool:
            return has_pool(self.controller.state)

        def in_sight() -> bool:
            return self.controller.view == "jobs"

        yield Command("queue.mine", "u", "Only my jobs, or everyone's", self._toggle_owner, "", available, "Queue")
        yield Command("queue.group", "b", "Group by batch or by reason", self._regroup, "Group", in_sight, "Queue")

    def _me(self, state: State) -> str | None:
        """Whoever asks the schedd, unless that is an admin's account."""
        asker = state.machine(state.pool.asker) if state.pool else None
        return asker.user if asker and asker.user and asker.user not in _ADMINS else None

    def opens_first(self, state: State) -> bool:
        """An ordinary user who has jobs came to see those."""
        if self._starts_on_own is None and state.pool and state.pool.queues:
            me = self._me(state)
            owners = {owner for queue in state.pool.queues.values() for owner, _ in queue.counts}
            self._starts_on_own = len(state.machines) <= 1 and me in owners
            if self._starts_on_own:
                self._table.owner = me
        return bool(self._starts_on_own)

    def _toggle_owner(self) -> None:
        """An admin has no jobs, and gets those of the chosen row's owner."""
        table, in_sight = self._table, self.controller.view == "jobs"
        if table.owner and in_sight:
            table.owner = None
        else:
            table.owner = self._me(self.controller.state) or table.chosen_owner
            if table.owner is None and in_sight:
                raise Problem("An admin's account has no jobs", "Choose a row of the user whose jobs you want to see.")
        self.controller.show_view("jobs")
        self._changed()

    def _regroup(self) -> None:
        self._table.by_reason = not self._table.by_reason
        self._changed()

    def _changed(self) -> None:
        self._table.regroup()
        self._show(self.controller.state)

    def _show(self, state: State) -> None:
        pool, table = pool_of(self.controller, state), self._table
        table.empty = why_empty(
            self.controller, state.pool, "schedd", "The queue is empty." if pool.queues else "No schedd is listed."
        )
        if table.owner and pool.queues:
            table.empty = toned(f"{table.owner} has no jobs.", Tone.MUTED)
        table.show(state, self._listings.of(pool))
        self._captions.set(table, "Jobs", self._note(pool) if pool.queues else "")

    def _note(self, pool: Pool) -> str:
        owner = self._table.owner
        notes = [f"only {owner}'s" if owner else "", job_totals(pool, owner), "by reason" * self._table.by_reason]
        if any(each.source == "schedd" and each.error for each in pool.freshness):
            notes.append("but the schedd does not answer now")
        elif lacking := listings.gaps(pool):
            notes.append(f"{' and '.join(dict.fromkeys(lacking))} could not be read")
        return ", ".join(filter(None, notes))

    def open(self, selection: Selection) -> bool:
        row = self._table.current
        if self.controller.view != "jobs" or selection.pane != "slots" or row is None:
            return False
        from .sheets import sheet_for

        self.controller.app.push_screen(sheet_for(self.controller, self._table, row))
        return True
