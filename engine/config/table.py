"""Takes typed values out of a TOML table; a mistake gets the file, the key and the nearest valid one."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from ...model.problem import Problem


def nearest_hint(name: str, valid: Iterable[str]) -> str:
    """`Did you mean "x"?`, or the choices when none comes close."""
    from difflib import get_close_matches

    choices = sorted(valid)
    few = len(choices) <= 16
    close = get_close_matches(name.lower(), choices, n=1, cutoff=0.6 if few else 0)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(choices)}."


class Table:
    def __init__(self, values: Mapping[str, Any], file: str, homes: Mapping[str, str], path: str = "") -> None:
        self._values = values
        self._file = file
        self._homes = homes  # the table that a key belongs in; empty for the top of the file
        self._path = path

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def mistake(self, key: str, why: str, cure: str = "") -> Problem:
        return Problem(f'{self._file}: "{self._path}{key}" {why}', cure)

    def allow(self, valid: Iterable[str], noun: str = "setting") -> None:
        names = list(valid)
        for key in self._values:
            if key in names:
                continue
            if (home := self._homes.get(key)) is None:
                cure = nearest_hint(key, names)
            else:
                cure = (
                    f"It belongs under [{home}]." if home else "It belongs at the top of the file, before any [table]."
                )
            raise self.mistake(key, f"is not a known {noun}", cure)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self._values:
                raise self.mistake(key, "is missing")

    def _typed(self, key: str, types: tuple[type, ...], wanted: str) -> Any:
        value = self._values[key]
        if type(value) not in types:  # not isinstance: true is no number
            raise self.mistake(key, f"must be {wanted}, not {value!r:.60}")
        return value

    def flag(self, key: str) -> bool:
        return self._typed(key, (bool,), "true or false")

    def text(self, key: str) -> str:
        value: str = self._typed(key, (str,), "text in quotes")
        if not value.strip() or "\0" in value:
            raise self.mistake(key, "must not be empty or hold a NUL")
        return value

    def choice(self, key: str, valid: Iterable[str]) -> str:
        value, names = self.text(key), list(valid)
        if value not in names:
            raise self.mistake(key, f'cannot be "{value}"', nearest_hint(value, names))
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        values: list[object] = self._typed(key, (list,), 'a list such as ["a", "b"]')
        if not all(isinstance(value, str) and value.strip() and "\0" not in value for value in values):
            raise self.mistake(key, "must hold only text in quotes, none of it empty")
        return tuple(cast(list[str], values))

    def number(self, key: str, least: float = 0, most: float = 1e15) -> float:
        return float(self._within(key, self._typed(key, (int, float), "a number"), least, most))

    def whole(self, key: str, least: int = 0, most: float = 1e15) -> int:
        return int(self._within(key, self._typed(key, (int,), "a whole number"), least, most))

    def _within(self, key: str, value: float, least: float, most: float) -> float:
        if value > most:
            raise self.mistake(key, f"must be at most {most:g}, not {value!r:.60}")
        if value < least or math.isnan(value):
            raise self.mistake(key, f"must be at least {least:g}, not {value!r:.60}")
        return value

    def table(self, key: str) -> "Table":
        """Empty when it is absent."""
        values = self._typed(key, (dict,), f"a table: [{self._path}{key}]") if key in self._values else None
        return Table(values or {}, self._file, self._homes, f"{self._path}{key}.")

    def flattened(self) -> "Table":
        """TOML reads an unquoted `actions.kill = "K"` as a table within the table."""
        values: dict[str, Any] = {}
        for key, value in self._values.items():
            if isinstance(value, dict):
                values.update({f"{key}.{name}": each for name, each in cast(dict[str, Any], value).items()})
            else:
                values[key] = value
        return Table(values, self._file, self._homes, self._path)

    def tables(self, key: str) -> list["Table"]:
        if key not in self._values:
            return []
        wanted = f"a list of tables: [[{self._path}{key}]]"
        entries: list[Any] = self._typed(key, (list,), wanted)
        if not all(isinstance(entry, dict) for entry in entries):
            raise self.mistake(key, f"must be {wanted}")
        return [
            Table(entry, self._file, self._homes, f"{self._path}{key}[{at}].") for at, entry in enumerate(entries, 1)
        ]
