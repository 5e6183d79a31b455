"""What the words of a table's filter ask of a row.

A bare word looks only at names. Free text, such as a hold's reason, may name anybody, so it is searched only when
the word says so: `reason:quota`.
"""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Field(Struct, Generic[T], frozen=True):
    """What `name:WORD` searches."""

    name: str
    text: Callable[[T], str]
    is_whole: bool = False  # the word must be all of the text: `user:bob` is not bobby

    @property
    def example(self) -> str:
        if self.is_whole:
            return f"{self.name}:NAME"
        return f"{self.name}:WORD"


class Words(Generic[T]):
    """A parsed filter. A row passes if it has all of the plain words, and none of those that start with `!`."""

    def __init__(self, words: Sequence[str], names: Callable[[T], str], fields: Sequence[Field[T]] = ()) -> None:
        self._names = names
        self._wanted: list[str] = []
        self._unwanted: list[str] = []
        self._in_fields: list[tuple[Field[T], str, bool]] = []  # the last says whether the word is wanted
        by_name = {field.name: field for field in fields}
        for typed in words:
            word, is_wanted = typed.removeprefix("!"), not typed.startswith("!")
            if not word:
                continue
            name, colon, value = word.partition(":")
            if colon and name in by_name:
                if value:
                    self._in_fields.append((by_name[name], value, is_wanted))
            elif is_wanted:
                self._wanted.append(word)
            else:
                self._unwanted.append(word)

    @property
    def sought(self) -> list[str]:
        """The words to highlight."""
        return [*self._wanted, *(word for _, word, is_wanted in self._in_fields if is_wanted)]

    def passing(self, rows: Sequence[T], among: Sequence[int] | None = None) -> Sequence[int]:
        """The indexes of the rows that pass."""
        if among is None:
            among = range(len(rows))
        hits = self._passing_by_name(rows, among)
        for field, word, is_wanted in self._in_fields:
            hits = [hit for hit in hits if _holds(field, rows[hit], word) == is_wanted]
        return hits

    def passing_of_alike(self, rows: Sequence[T]) -> Sequence[int]:
        """A faster `passing` for rows that differ only in their names: only the first row's fields are searched."""
        if rows and all(_holds(field, rows[0], word) == is_wanted for field, word, is_wanted in self._in_fields):
            return self._passing_by_name(rows, range(len(rows)))
        return ()

    def _passing_by_name(self, rows: Sequence[T], hits: Sequence[int]) -> Sequence[int]:
        if self._wanted or self._unwanted:
            names = [self._names(row).lower() for row in rows]
            for word in self._wanted:
                hits = [hit for hit in hits if word in names[hit]]
            for word in self._unwanted:
                hits = [hit for hit in hits if word not in names[hit]]
        return hits


def _holds(field: Field[T], row: T, word: str) -> bool:
    text = field.text(row).lower()
    if field.is_whole:
        return word == text
    return word in text
