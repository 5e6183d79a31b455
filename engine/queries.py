"""Keeps the pool's probe asking what views and rules need now, and no more."""

from collections.abc import Callable, Iterable
from typing import Any

from ..sources.ads.query import Query, QuerySource
from ..sources.remote.pool import StandingArgs, StandingQuery
from .config.settings import Config


class StandingQueries:
    def __init__(self, config: Config, on_change: Callable[[], None]) -> None:
        self._config = config
        self._on_change = on_change
        self._wanted: dict[str, tuple[Query[Any], ...]] = {}

    def want(self, owner: str, queries: Iterable[Query[Any]]) -> None:
        """Replaces the queries that `owner` wanted before. It is cheap when nothing has changed."""
        before, self._wanted[owner] = self._wanted.get(owner, ()), tuple(queries)
        if list(map(_identity, before)) != list(map(_identity, self._wanted[owner])):
            self._on_change()

    @property
    def wanted(self) -> list[Query[Any]]:
        return [query for owned in self._wanted.values() for query in owned]

    def __bool__(self) -> bool:
        return any(self._wanted.values())

    def args(self, pool: str | None) -> StandingArgs:
        return {"queries": {query.key: self._standing(query, pool) for query in self.wanted}}

    def _standing(self, query: Query[Any], pool: str | None) -> StandingQuery:
        # Every daemon but the collector answers from its main loop or forks to do so, so it is asked less often.
        least = self._config.schedd_interval
        if query.source is QuerySource.COLLECTOR:
            least = self._config.collector_interval
        return {"query": query.args(pool), "seconds": max(least, query.seconds or 0)}


def _identity(query: Query[Any]) -> object:
    return query.args(None), query.name, query.seconds
