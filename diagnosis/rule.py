"""How a rule is declared. Declaring one anywhere under rules/ is enough to have it run."""

import importlib
import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

from ..model.finding import Finding
from . import rules
from .context.base import Context
from .context.logs import LogContext
from .facts.log_reader import Incident, LogReader, ReaderSetup
from .kind import Kind
from .kinds import LOGS, UNEXPLAINED_ERROR

C = TypeVar("C", bound=Context)
T = TypeVar("T", bound=Incident)

StateJudge = Callable[[C], Iterable[Finding]]
LogJudge = Callable[[LogContext, T], Iterable[Finding]]
MakeReader = Callable[[ReaderSetup], LogReader[T]]


class Rule(NamedTuple):
    kinds: tuple[Kind, ...]  # of the findings that it may give
    on: type[Context]
    judge: Callable[..., Iterable[Finding]]
    reads: MakeReader[Any] | None = None  # for a log rule: makes the reader whose incidents it judges

    @property
    def depth(self) -> float:
        """Rules run in this order, so that each can see the findings that may be its causes."""
        return max((kind.depth for kind in self.kinds), default=math.inf)


_DECLARED: list[Rule] = []


def rule(*kinds: Kind, on: type[C]) -> Callable[[StateJudge[C]], StateJudge[C]]:
    """Declares a function that yields the findings which hold now on one machine. One that it omits has cleared."""

    def declare_function(judge: StateJudge[C]) -> StateJudge[C]:
        declare(Rule(kinds, on, judge))
        return judge

    return declare_function


def log_rule(*kinds: Kind, reads: MakeReader[T]) -> Callable[[LogJudge[T]], LogJudge[T]]:
    """Declares a function that yields the findings for one of a reader's incidents. Rules may share a reader."""

    def declare_function(judge: LogJudge[T]) -> LogJudge[T]:
        declare(Rule(kinds, LogContext, judge, reads))
        return judge

    return declare_function


def declare(declared: Rule) -> None:
    _DECLARED.append(declared)


@cache
def built_in_rules() -> tuple[Rule, ...]:
    """Every rule, with causes before symptoms, and otherwise in the order of their modules' names."""
    for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."):
        importlib.import_module(module.name)
    return tuple(sorted(_DECLARED, key=lambda each: (each.depth, each.judge.__module__)))


@cache
def built_in_kinds() -> Mapping[str, Kind]:
    kinds = [kind for each in built_in_rules() for kind in each.kinds]
    return {kind.name: kind for kind in (*kinds, UNEXPLAINED_ERROR)}


def default_thresholds() -> Mapping[str, Mapping[str, float]]:
    """What the configuration may change, by the name of its table."""
    return {each.name: each.thresholds for each in (*built_in_kinds().values(), LOGS)}
