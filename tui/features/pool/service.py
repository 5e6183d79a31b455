"""The view of the machines that are out of service."""

from ....model.service import ServiceState
from ....model.state import State
from ....model.text import counted
from ....widgets.base.selection import Selection
from ....widgets.pool.service import ServiceTable
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, pool_of, why_empty


class ServiceView(ViewContent):
    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._table = ServiceTable()
        self._captions = Captions()

    @property
    def widget(self) -> ServiceTable:
        return self._table

    def show(self, state: State) -> None:
        pool_of(self._controller, state)
        nothing = "The collector shows no machine that is out of service or needs a restart."
        self._table.empty = why_empty(self._controller, state.pool, "collector", nothing)
        self._table.show(state)
        out = [row for row in self._table.machines if not row.state.takes_jobs]
        notes: list[str] = []
        if out:
            jobs = sum(row.jobs for row in out)
            notes.append(f"{counted(len(out), 'machine')} out of service, {counted(jobs, 'job')} left")
        if restarts := sum(row.state is ServiceState.NEEDS_RESTART for row in self._table.machines):
            notes.append(f"{restarts:,} to restart")
        if state.pool and state.pool.outage:
            notes.append("the collector does not answer")
        self._captions.set(self._table, "Service", ", ".join(notes))

    def select(self, selection: Selection) -> bool:
        return self._table.select(lambda row: row.host == selection.host, insist=False)
