"""A view's or a rule's own query. The probe needs to know nothing of it."""

import enum
import json
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from msgspec import Struct

from ...model.pool import ConfigEntry, Pool, QueryResult
from ..remote.pool import QueryArgs
from .table import AdColumns, Decoder, Value, derived, raw, text, word

R = TypeVar("R")


class QuerySource(enum.Enum):
    COLLECTOR = "collector"
    QUEUE = "queue"
    FACTORIES = "factories"  # clusters whose jobs are materialized late
    STARTD = "startd"  # the slots of the machine that is asked
    HISTORY = "history"  # newest first
    EPOCHS = "epochs"  # one ad for each run of a job, newest first
    PRIORITIES = "priorities"  # the negotiator's, for each user and group
    USERS = "users"  # a schedd's records of those who have submitted there
    CONFIG = "config"  # a running daemon's; its rows are CONFIG_ENTRY
    CHANGED_CONFIG = "changed-config"  # the same, but cheap: no defaults, no line numbers, nothing expanded


class QueryAnswer(Struct, Generic[R], frozen=True):
    rows: Sequence[R] = ()
    time: float | None = None  # None: it has not been answered yet
    cut: bool = False  # there are more rows than the query's limit
    why: str | None = None  # the last try failed; the rows are from the one before
    cure: str = ""


_decoded: "WeakKeyDictionary[QueryResult, QueryAnswer[Any]]" = WeakKeyDictionary()


class Query(Struct, Generic[R], frozen=True):
    name: str  # recordings hold the answers under it
    source: QuerySource
    rows: Value[R]  # a Decoder, whose attributes are what is asked for
    constraint: str | None = None
    kind: str | None = None  # COLLECTOR: the ads' MyType, slots without it. CONFIG: `startd`, `schedd` and so on
    daemon: str | None = None  # the name of the schedd, negotiator or configured daemon; without it, the local one
    job: str | None = None  # only this job or cluster
    patterns: tuple[str, ...] = ()  # CONFIG: only the settings whose names match one
    limit: int = 10_000
    seconds: float | None = None  # between two askings, if that is longer than the interval for its daemon

    @property
    def key(self) -> str:
        return json.dumps([self.name, self.constraint, self.kind, self.daemon, self.job, *self.patterns])

    def args(self, pool: str | None) -> QueryArgs:
        return {
            "source": self.source.value,
            "columns": list(self.patterns) if self.source is QuerySource.CONFIG else self.rows.columns(),
            "constraint": self.constraint,
            "kind": self.kind,
            "name": self.daemon,
            "pool": pool,
            "job": self.job,
            "limit": self.limit,
        }

    def answer(self, pool: Pool | None) -> QueryAnswer[R]:
        """The pool's answer to this query. It is the same object until the query is answered again."""
        result = pool.results.get(self.key) if pool else None
        if result is None:
            return _UNANSWERED
        if result not in _decoded:
            _decoded[result] = self.read(result)
        return _decoded[result]

    def read_ads(self, ads: Sequence[Mapping[str, Any]]) -> Sequence[R]:
        return AdColumns.of_ads(ads).read(self.rows)

    def read(self, result: QueryResult) -> QueryAnswer[R]:
        return QueryAnswer(
            self.read_ads(result.ads[: self.limit]), result.time, len(result.ads) > self.limit, result.why, result.cure
        )


_UNANSWERED: QueryAnswer[Any] = QueryAnswer()


def _text_of(pair: Any) -> str:
    """A setting's text comes in a pair with its name."""
    match pair:
        case [_, str(value)]:
            return value
        case _:
            return ""


CONFIG_ENTRY = Decoder(
    ConfigEntry,
    name=text("Name", ""),
    value=derived(_text_of, raw("Value")),
    written=derived(_text_of, raw("Written")),
    where=word("Where", ""),
)
