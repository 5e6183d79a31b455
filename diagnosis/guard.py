"""Keeps a fault in one rule from costing anything but that rule's findings on that machine."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from ..model.text import listed
from .kind import Kind

T = TypeVar("T")

_MOST_HOSTS = 5  # on which one rule's fault is told apart; a fault on more is told once


class RuleFault(NamedTuple):
    host: str | None
    what: str  # the findings that may be missing
    error: Exception


class Guard:
    def __init__(self) -> None:
        self._errors: dict[tuple[Kind, ...], dict[str | None, Exception]] = {}

    def run(
        self, kinds: tuple[Kind, ...], host: str | None, function: Callable[..., Iterable[T]], *arguments: object
    ) -> list[T]:
        """Returns all that the function yields. If it raises, the fault is noted, and what it had yielded stays."""
        results: list[T] = []
        try:
            for result in function(*arguments):
                results.append(result)
        except Exception as error:
            self.note(kinds, host, error)
        return results

    def note(self, kinds: tuple[Kind, ...], host: str | None, error: Exception) -> None:
        self._errors.setdefault(kinds, {}).setdefault(host, error)

    def take_over(self, other: "Guard") -> None:
        for kinds, by_host in other._errors.items():
            for host, error in by_host.items():
                self.note(kinds, host, error)

    def faults(self) -> Iterator[RuleFault]:
        for kinds, by_host in self._errors.items():
            what = f"{listed([kind.name for kind in kinds], 3) or 'published'} findings"
            if len(by_host) > _MOST_HOSTS:
                yield RuleFault(None, f"{what} on {len(by_host):,} machines", next(iter(by_host.values())))
            else:
                yield from (RuleFault(host, what, error) for host, error in by_host.items())
