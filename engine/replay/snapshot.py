"""Copies of all that the engine knows, kept in memory.

They are pickles, so that a rule needs no code of its own to be copied. None is ever read from or written to a file.
"""

import io
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, cast

from ...sources.tail.buffer import HeldPages

_PACKAGE = __name__.partition(".")[0] + "."
_CACHED_FUNCTION = type(lru_cache(len))


class Snapshot:
    """A deep copy of `value`, which can be taken out any number of times. What is in `shared` is not copied."""

    def __init__(self, value: object, shared: Iterable[object]) -> None:
        file = io.BytesIO()
        pickler = _Pickler(file, {id(each) for each in (*shared, *_constants())})
        pickler.dump(value)
        self._packed = zlib.compress(file.getbuffer(), 1)
        self._shared = pickler.met
        pages = [each for each in self._shared if isinstance(each, HeldPages)]
        self._own_bytes = len(self._packed) + sum(sys.getsizeof(each.arrivals) for each in pages)
        self._held, self._taken = sum(each.held for each in pages), sum(each.taken for each in pages)

    def bytes_beside(self, earlier: "Snapshot | None") -> int:
        """The memory that it takes, without the pages of logs that an earlier snapshot keeps anyway."""
        new = self._taken - (earlier._taken if earlier else 0)
        return self._own_bytes + (min(self._held, new) if new >= 0 else self._held)

    def take_out(self) -> Any:
        return _Unpickler(io.BytesIO(zlib.decompress(self._packed)), self._shared).load()


def _constants() -> Iterable[object]:
    """Yields what our modules name, such as kinds and sentinels, which code may compare by identity."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_PACKAGE):
            for value in vars(module).values():
                yield value
                if isinstance(value, tuple):  # a table, whose entries have no names of their own
                    yield from cast(tuple[object, ...], value)


def _shared_object(_place: int) -> object:
    """Stands in the pickle for the look-up that `_Unpickler` makes."""
    raise pickle.UnpicklingError("only a Snapshot can be loaded this way")


def _new_function(code: CodeType, module: ModuleType, cells: tuple[CellType, ...]) -> FunctionType:
    return FunctionType(code, vars(module), closure=cells)


def _new_cell() -> CellType:
    return CellType()


def _new_cache(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: set[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._shared = shared
        self.met: list[object] = []

    def reducer_override(self, obj: Any, /) -> Any:
        """A closure is copied with its variables, or it would go on changing the objects that it was made for."""
        if obj is _shared_object:
            return NotImplemented
        if isinstance(obj, FunctionType) and obj.__closure__ and id(obj) not in self._shared:
            defaults = {"__defaults__": obj.__defaults__, "__kwdefaults__": obj.__kwdefaults__}
            return _new_function, (obj.__code__, sys.modules[obj.__module__], obj.__closure__), (None, defaults)
        if type(obj) is _CACHED_FUNCTION and id(obj) not in self._shared:
            cached = cast(Any, obj)
            return _new_cache, (cached.__wrapped__, cached.cache_parameters())
        if isinstance(obj, CellType):
            return _new_cell, (), (None, {"cell_contents": obj.cell_contents})
        if id(obj) in self._shared or isinstance(obj, (type, FunctionType, CodeType, ModuleType, HeldPages)):
            self.met.append(obj)
            return _shared_object, (len(self.met) - 1,)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: Sequence[object]) -> None:
        super().__init__(file)
        self._shared = shared

    def find_class(self, module_name: str, global_name: str, /) -> Any:
        if (module_name, global_name) == (__name__, _shared_object.__name__):
            return self._shared.__getitem__
        return super().find_class(module_name, global_name)
