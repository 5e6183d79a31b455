"""The map of the pool, and the questions that set its grouping and the size of job that it looks for."""

from ....model.absent_machines import AbsentMachines
from ....model.capacity import read_size
from ....model.state import State
from ....model.text import counted
from ....widgets.base.picker import PickerDialog, PickerOption
from ....widgets.base.selection import Selection
from ....widgets.frame.questions import InputDialog
from ....widgets.pool.machine_map import MachineMap
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, pool_of, why_empty

_ASK = "?"
_GROUPINGS = (
    PickerOption("A ClassAd attribute or expression…", _ASK),
    PickerOption("Name, without its number", "name"),
    PickerOption("State", "state"),
    PickerOption("Size", "size"),
    PickerOption("Version", "version"),
    PickerOption("Nothing", ""),
)


class MapView(ViewContent):
    def __init__(self, controller: ScreenController, absent: AbsentMachines) -> None:
        self._controller = controller
        self._absent = absent
        self._map = MachineMap(
            lambda: controller.spawn(self._regroup()), lambda: controller.spawn(self._ask_for_size())
        )
        self._captions = Captions()

    @property
    def widget(self) -> MachineMap:
        return self._map

    def show(self, state: State) -> None:
        pool = pool_of(self._controller, state)
        self._map.empty = why_empty(self._controller, state.pool, "collector", "The collector lists no slots.")
        self._absent.note(pool)
        self._map.show(state, self._absent.machines)
        notes = [counted(len(pool.machines), "machine")] if pool.machines else []
        if pool.outage:
            notes.append("the collector does not answer")
        elif pool.machines and not pool.loaded:
            notes.append("loading")
        if self._map.grouping:
            notes.append(f"by {self._map.grouping}")
        if pool.constraint:
            notes.append(f"where {pool.constraint}")
        self._captions.set(self._map, "Map", ", ".join(notes))

    def select(self, selection: Selection) -> bool:
        return self._map.choose(selection)

    async def _regroup(self) -> None:
        ask = self._controller.app.push_screen_wait
        grouping = await ask(PickerDialog[str]("Group the machines by", list(_GROUPINGS)))
        if grouping == _ASK:
            text = "An attribute or an expression, such as OpSysAndVer. It is read from each machine's first slot."
            grouping = (await ask(InputDialog("Group by", text, "esc cancels")) or "").strip() or None
        if grouping is not None:
            self._map.group_by(grouping)
            self.show(self._controller.state)

    async def _ask_for_size(self) -> None:
        text = "Its CPUs, memory and GPUs, such as 8 32G, or 4 16G 1gpu."
        dialog = InputDialog("Where would a job fit?", text, "esc cancels")
        if typed := (await self._controller.app.push_screen_wait(dialog) or "").strip():
            self._map.show_room_for(read_size(typed))
