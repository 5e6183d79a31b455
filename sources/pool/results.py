"""The answers to standing queries, put together from their parts."""

from collections.abc import Mapping
from dataclasses import replace

from ...model.pool import QueryResult
from ..remote.pool import Ad, AnswerPart

MOST_KEPT = 32


class QueryResults:
    """The latest answers. They are kept after their queries stop, so a view that is opened again has rows at once."""

    def __init__(self) -> None:
        self._results: dict[str, QueryResult] = {}  # the oldest first
        self._coming: dict[str, list[Ad]] = {}

    def take(self, part: AnswerPart, time: float) -> Mapping[str, QueryResult]:
        key = part["query"]
        if "ads" in part:
            self._coming.setdefault(key, []).extend(part["ads"])
            return self._results
        ads = self._coming.pop(key, [])
        if "failure" in part:
            result = replace(self._results.get(key, QueryResult()), **part["failure"])
        else:
            result = QueryResult(ads, time)
        others = [each for each in self._results.items() if each[0] != key]
        self._results = dict([*others, (key, result)][-MOST_KEPT:])
        return self._results

    def drop_unfinished(self) -> None:
        self._coming.clear()
