"""`H`: what happened since an hour, a day, a week or a given time."""

from collections.abc import Iterable

from ...model.state import Mode
from ..feature import Command, Feature


class Since(Feature):
    def commands(self) -> Iterable[Command]:
        title = "What happened since an hour, a day or a given time"
        yield Command("since.open", "H", title, self._open, "Since", self._has_machines_to_ask, "Pool")

    def _has_machines_to_ask(self) -> bool:
        return self.controller.state.mode is not Mode.FILES

    def _open(self) -> None:
        from .pool.since_sheets import PeriodSheet

        self.controller.app.push_screen(PeriodSheet(self.controller))


FEATURE = Since
