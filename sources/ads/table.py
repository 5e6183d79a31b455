"""How attributes are declared, and read into records.

Anyone who can advertise or submit chooses an ad's values and their types, so a value of the wrong type reads as an
undefined one. Rows are read a column at a time, which for 100,000 of them is several times faster.
"""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from sys import intern
from types import NoneType
from typing import Any, Generic, NamedTuple, TypeVar, cast

import msgspec

from ...probe.condor.ads import read_rows
from ..remote.protocol import Unreadable

T = TypeVar("T", covariant=True)
R = TypeVar("R", bound=tuple[Any, ...])
D = TypeVar("D")
_END_OF_LINE: list[Any] = []


class AskedOf(enum.Flag):
    """Says which slot ads an attribute is asked of. In all other ads it reads as undefined."""

    MACHINE = enum.auto()  # an opened machine's
    FIRST = enum.auto()  # in the pool, each startd's first slot, and any ad that has changed
    BULK = enum.auto()  # the rest of the pool's, when it is first loaded
    RARE = enum.auto()  # beside BULK: few slots have it, so a large pool's are fetched apart from the rest
    POOL = FIRST | BULK
    ALWAYS = MACHINE | POOL


class AdColumns:
    """Ads as columns, by name. A column that is not there is undefined throughout."""

    def __init__(self, length: int, columns: Mapping[str, Sequence[Any]]) -> None:
        self.length = length
        self._columns = columns
        self._decoded: dict[Value[Any], Sequence[Any]] = {}

    @classmethod
    def of_rows(cls, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> "AdColumns":
        if set(map(len, rows)) - {len(names)}:
            raise Unreadable("the probe sent rows that do not fit their columns")
        return cls(len(rows), dict(zip(names, zip(*rows, strict=True), strict=False)))

    @classmethod
    def of_text(cls, names: Sequence[str], text: str) -> "AdColumns":
        """Reads the output of `-af:tV`. If its values are valid JSON too, they go straight into columns."""
        values, width = _as_json(text), len(names) + 1
        length = text.count("\n") + 1
        if len(values) != length * width or values[width - 1 :: width].count(_END_OF_LINE) != length:
            return cls.of_rows(names, read_rows(text, len(names)))
        columns = {name: values[at::width] for at, name in enumerate(names)}
        return cls(length, {name: column for name, column in columns.items() if not _is_undefined(column)})

    @classmethod
    def of_ads(cls, ads: Sequence[Mapping[str, Any]]) -> "AdColumns":
        names = {name for ad in ads for name in ad}
        return cls(len(ads), {name: [ad.get(name) for ad in ads] for name in names})

    def has(self, name: str) -> bool:
        return name in self._columns

    def column(self, name: str) -> Sequence[Any]:
        return self._columns.get(name) or (None,) * self.length

    def read(self, value: "Value[D]") -> Sequence[D]:
        if value not in self._decoded:
            if self.length > 1 and self._columns.keys().isdisjoint(value.attributes):  # the same for every ad
                self._decoded[value] = tuple(value.decode(AdColumns(1, {}))) * self.length
            else:
                self._decoded[value] = value.decode(self)
        return self._decoded[value]

    def where(self, chosen: Sequence[bool]) -> "AdColumns":
        return AdColumns(sum(chosen), {name: list(compress(column, chosen)) for name, column in self._columns.items()})


def _as_json(text: str) -> list[Any]:
    """The values of all lines, each line's followed by _END_OF_LINE; none if the text must be read with more care."""
    if any(mark in text for mark in "\\,[{"):
        return []
    listed = text.replace("\tundefined", "\tnull").replace("\t", ",").replace("\n", ",[],")
    try:
        return msgspec.json.decode(f"[{listed},[]]")
    except (msgspec.DecodeError, UnicodeError):
        return []


def _is_undefined(column: list[Any]) -> bool:
    return column[0] is None and column.count(None) == len(column)


class Value(Generic[T]):
    """One value for each ad, and the attributes or expressions that it takes."""

    def __init__(self, attributes: Mapping[str, AskedOf], decode: Callable[[AdColumns], Sequence[T]]) -> None:
        self.attributes = attributes
        self.decode = decode

    def columns(self, asked: AskedOf = AskedOf.ALWAYS) -> list[str]:
        """The attributes that a query must ask for."""
        return [name for name, where in self.attributes.items() if where & asked]


def _of(name: str, asked: AskedOf, decode: Callable[[Sequence[Any]], Sequence[D]]) -> Value[D]:
    return Value({name: asked}, lambda table: decode(table.column(name)))


def raw(name: str, asked: AskedOf = AskedOf.ALWAYS) -> Value[Any]:
    return _of(name, asked, lambda values: values)


def number(name: str, asked: AskedOf = AskedOf.ALWAYS) -> Value[float | None]:
    """An amount or a time: not negative, and bounded."""
    return _of(name, asked, _numbers)


def whole(name: str, default: D = None, asked: AskedOf = AskedOf.ALWAYS) -> Value[int | D]:
    """An integer of either sign."""

    def decode(values: Sequence[Any]) -> list[int | D]:
        return [each if type(each) is int and abs(each) < 2**63 else default for each in values]

    return _of(name, asked, decode)


def flag(name: str, asked: AskedOf = AskedOf.ALWAYS) -> Value[bool]:
    return _of(name, asked, lambda values: [each is True for each in values])


def text(name: str, default: D = None, asked: AskedOf = AskedOf.ALWAYS) -> Value[str | D]:
    """A string that differs from ad to ad."""
    return _of(name, asked, lambda values: [each if type(each) is str and each else default for each in values])


def word(name: str, default: D = None, asked: AskedOf = AskedOf.ALWAYS) -> Value[str | D]:
    """A string that many ads share. Only one copy of it is kept in memory."""

    def decode(values: Sequence[Any]) -> list[str | D]:
        if not set(map(type, values)) <= {str, NoneType}:
            values = [each if type(each) is str else None for each in values]
        kept = {each: intern(each) if each else default for each in set(values)}
        return list(map(kept.__getitem__, values))

    return _of(name, asked, decode)


def derived(compute: Callable[..., D], *values: Value[Any]) -> Value[D]:
    """A value that `compute` makes of other values of the same ad. It gets them in this order."""
    return Value(_attributes(values), lambda table: list(map(compute, *map(table.read, values))))


def as_number(value: Any) -> float | None:
    if type(value) in (int, float) and 0 <= value < 1e11:
        return value
    return None


def _numbers(values: Sequence[Any]) -> Sequence[float | None]:
    types = set(map(type, values))
    if types <= {int, float, NoneType}:
        known = set(values) - {None} if NoneType in types else values
        if not known or (as_number(min(known)) is not None and as_number(max(known)) is not None):
            return values
    return list(map(as_number, values))


def _attributes(values: Iterable[Value[Any]]) -> dict[str, AskedOf]:
    attributes: dict[str, AskedOf] = {}
    for value in values:
        for name, asked in value.attributes.items():
            attributes[name] = attributes.get(name, asked) | asked
    return attributes


class Decoder(Value[R]):
    """Reads ads into a NamedTuple: `Decoder(Submitter, name=word("Name", ""), idle=number("IdleJobs"))`."""

    def __init__(self, record: type[R], /, **fields: Value[Any]) -> None:
        super().__init__(_attributes(fields.values()), self._read)
        described = cast(type[NamedTuple], record)
        if unknown := fields.keys() - described._fields:
            raise TypeError(f"{record.__name__} has no field {min(unknown)}")
        self._record = record
        self._fields = fields
        self._names = described._fields
        self._defaults = described._field_defaults
        self._new = cast(Callable[[tuple[object, ...]], R], partial(cast(Any, tuple).__new__, record))

    def given(self, **same: object) -> "Decoder[R]":
        """A copy of this decoder with constant values for fields that no ad holds, such as a job's submit host."""
        return Decoder(self._record, **{**self._fields, **{name: _constant(value) for name, value in same.items()}})

    def _read(self, table: AdColumns) -> list[R]:
        columns = [table.read(self._fields.get(name) or _constant(self._defaults[name])) for name in self._names]
        return list(map(self._new, zip(*columns, strict=True)))


def _constant(value: D) -> Value[D]:
    return Value({}, lambda table: (value,) * table.length)
