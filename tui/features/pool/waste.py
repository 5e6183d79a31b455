"""The waste view: who leaves unused what they asked for."""

from ....model.state import State
from ....model.text import counted, size
from ....widgets.pool.waste import WasteTable
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, pool_of, why_empty


class WasteView(ViewContent):
    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._table = WasteTable()
        self._captions = Captions()

    @property
    def widget(self) -> WasteTable:
        return self._table

    def show(self, state: State) -> None:
        pool = pool_of(self._controller, state)
        self._table.empty = why_empty(self._controller, state.pool, "collector", "No job is running.")
        self._table.show(pool)
        cpus = sum(each.cpus.unused for each in self._table.clusters)
        memory = sum(each.memory_mb.unused for each in self._table.clusters)
        notes: list[str] = []
        if not all(each.is_too_new for each in self._table.clusters):
            notes.append(f"{cpus:,.0f} CPUs and {size(memory * 2**20)} are claimed and unused")
        if too_new := sum(each.too_new for each in self._table.clusters):
            notes.append(f"{counted(too_new, 'job')} too new to judge")
        self._captions.set(self._table, "Waste", "; ".join(notes))
