"""A mapping that forgets, so that a week of logs costs no more than a day's."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(OrderedDict[K, V]):
    """Keeps the `limit` entries that were put or touched last."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def __reduce__(self) -> tuple[Any, ...]:
        """A replay's checkpoint copies it by this. OrderedDict's own would make it without its limit."""
        return type(self), (self.limit,), None, None, iter(self.items())

    def put(self, key: K, value: V) -> V:
        before = len(self)
        self[key] = value
        if len(self) == before:
            self.move_to_end(key)
        elif before >= self.limit:
            self.popitem(False)
        return value

    def touch(self, key: K, make: Callable[[], V]) -> V:
        """The key's value, made if there is none."""
        return self.put(key, self[key] if key in self else make())
