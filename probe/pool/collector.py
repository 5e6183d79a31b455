"""Asks the pool's collector, and says so while the answer is late."""

from typing import Callable, List, Optional, Sequence

from ..condor.ads import Row
from ..condor.installations import Installation
from ..condor.query import COLLECTOR, Answer, Query, ask, patience


class Collector:
    def __init__(self, installation: Installation, address: Optional[str], on_late: Callable[[], None]) -> None:
        self._installation = installation
        self._address = address
        self._on_late = on_late

    def text(self, constraint: Optional[str], columns: Sequence[str]) -> str:
        """Slots, as the tool prints them."""
        return self._ask(Query(COLLECTOR, columns, constraint), 30).result.out

    def rows(self, constraint: Optional[str], columns: Sequence[str], kind: Optional[str] = None) -> List[Row]:
        prompt = kind == "Collector"  # so small a query that any delay is the collector's
        return self._ask(Query(COLLECTOR, columns, constraint, kind), 2 if prompt else 30).rows()

    def _ask(self, query: Query, late: float) -> Answer:
        with patience(late, self._on_late):
            return ask(self._installation, query._replace(pool=self._address))
