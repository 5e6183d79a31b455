"""Asks one of the pool's collectors, and says so while the answer is late."""

import contextlib
from typing import Callable, List, Optional, Sequence

from ..condor.ads import Row
from ..condor.collectors import split_hosts, stay_with
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, DEADLINE, NoAnswer, ToolAnswer, ToolQuery, ask, patience

PROMPT_DEADLINE = 5  # where another collector could answer instead


class Collector:
    def __init__(self, installation: MasterInstallation, pool: Optional[str], on_late: Callable[[], None]) -> None:
        self._installation = installation
        self._is_own_pool = not pool
        self._on_late = on_late
        self._hosts = split_hosts(pool or installation.settings.get("COLLECTOR_HOST"))
        self.address = self._hosts[0] if len(self._hosts) > 1 else pool

    @property
    def others(self) -> List[str]:
        if len(self._hosts) < 2:
            return []
        return [host for host in self._hosts if host != self.address]

    def text(self, constraint: Optional[str], columns: Sequence[str]) -> str:
        """Returns the slots that match, as the tool prints them."""
        return self._ask(ToolQuery(COLLECTOR, columns, constraint), 30).result.out

    def rows(self, constraint: Optional[str], columns: Sequence[str], kind: Optional[str] = None) -> List[Row]:
        query = ToolQuery(COLLECTOR, columns, constraint, kind)
        if kind == "Collector":  # so small a query that any delay is the collector's
            deadline = PROMPT_DEADLINE if self.others else DEADLINE
            return self._ask(query, 2, deadline).rows()
        return self._ask(query, 30).rows()

    def fail_over(self) -> bool:
        """Turns to another collector that answers, and stays with it for as long as it does. False if none answers."""
        for host in self.others:
            with contextlib.suppress(NoAnswer):
                ask(self._installation, ToolQuery(COLLECTOR, ["Name"], kind="Collector", pool=host), PROMPT_DEADLINE)
                self.address = host
                return True
        return False

    def _ask(self, query: ToolQuery, late: float, deadline: float = DEADLINE) -> ToolAnswer:
        with patience(late, self._on_late):
            answer = ask(self._installation, query._replace(pool=self.address), deadline)
        if self._is_own_pool and self.address:
            stay_with(self._installation, self.address)
        return answer
