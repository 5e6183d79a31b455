"""The pool view: its machines, over a line of the largest users."""

from ....model.absent_machines import AbsentMachines
from ....model.all_clear import pool_sight
from ....model.state import State
from ....model.text import counted
from ....widgets.base.pane import Stack
from ....widgets.base.selection import Selection
from ....widgets.pool.machines import MachineTable
from ....widgets.pool.totals import UserTotals
from ....widgets.pool.users import UserLine
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, pool_of, why_empty


class MachinesView(ViewContent):
    def __init__(self, controller: ScreenController, absent: AbsentMachines) -> None:
        self._controller = controller
        self._absent = absent
        self._table, self._user_line = MachineTable(), UserLine()
        self._stack = Stack(self._table, self._user_line)
        self._totals = UserTotals()
        self._captions = Captions()

    @property
    def widget(self) -> Stack:
        return self._stack

    def show(self, state: State) -> None:
        pool = pool_of(self._controller, state)
        nothing = "The collector lists no slots."
        if pool.constraint:
            nothing = "No slot matches the constraint."
        self._table.empty = why_empty(self._controller, state.pool, "collector", nothing)
        self._absent.note(pool)
        self._table.show(state, self._absent.machines)
        self._user_line.show(self._totals.of(pool))
        totals = pool.totals
        notes = [counted(len(pool.machines), "machine")] if pool.machines else []
        if pool.outage:
            notes.append("the collector does not answer")
        elif pool.machines and not pool.loaded:
            notes.append(f"loading: {totals.slots:,} slots so far")
        elif pool.machines:
            notes.append(f"{totals.cpus_claimed:,.0f} of {totals.cpus:,.0f} CPUs claimed")
            seen = pool_sight(state)
            if seen.is_whole:
                notes.append("all looked into")
            else:
                notes.append(f"{seen.seen:,} looked into")
        if pool.constraint:
            notes.append(f"where {pool.constraint}")
        self._captions.set(self._table, "Pool", ", ".join(notes))

    def select(self, selection: Selection) -> bool:
        return self._table.choose(selection)

    def show_slots_of(self, user: str) -> None:
        self._table.filter = f"{user}@"
        self._table.filter_changed()
        self._controller.show_view("pool")
