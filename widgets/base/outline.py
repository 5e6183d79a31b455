"""Puts a table's rows in order: sorted, filtered and folded, in short steps so that keys get their turn."""

from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic, TypeVar

from .selection import Selection

T = TypeVar("T")
R = TypeVar("R")
Steps = Generator[None, None, R]
STEP = 1000  # rows of work between pauses


@dataclass(frozen=True)
class Shape(Generic[T]):
    """What a table needs to know about its rows. Each function runs for every row, so keep them cheap."""

    key: Callable[[T], Hashable]  # identity
    text: Callable[[T], str]  # what the filter searches
    children: Callable[[T], Sequence[T]] | None = None
    folded: Callable[[T], bool] | None = None  # until the user says otherwise
    subject: Callable[[T], Selection] | None = None  # for the selected row only


@dataclass(frozen=True)
class Order(Generic[T]):
    sort: Callable[[T], Any] | None = None  # ties, and all rows without it, keep the order given
    descending: bool = False
    words: Sequence[str] = ()  # lower case; a row must hold all, and none of those that start with `!`
    folds: Mapping[Hashable, bool] = field(default_factory=dict[Hashable, bool])
    fold_all: bool | None = None
    flat: bool = False
    only: Callable[[T], bool] | None = None  # a further filter

    @property
    def filters(self) -> bool:
        return bool(self.words or self.only)


class Outline(Generic[T]):
    """The rows in view order. Parallel lists spare the collector an object for each row."""

    def __init__(self, shape: Shape[T], order: Order[T]) -> None:
        self.rows: list[T] = []
        self.keys: list[Hashable] = []
        self.guides: list[str] = []  # ends in ▾ or ▸ where a row can be folded or unfolded
        self._shape = shape
        self._order = order
        self._wanted = [word for word in order.words if not word.startswith("!")]
        self._unwanted = [word[1:] for word in order.words if word.startswith("!") and word != "!"]
        self._kept: dict[Hashable, Sequence[T]] = {}  # while filtering: the children that lead to a match
        self._work = 0

    def index(self, key: Hashable) -> int | None:
        try:
            return self.keys.index(key)
        except ValueError:
            return None

    def parent(self, index: int) -> int | None:
        depth = len(self.guides[index])
        return next((above for above in range(index - 1, -1, -1) if len(self.guides[above]) < depth), None)

    def build(self, roots: Sequence[T]) -> Steps[None]:
        children = None if self._order.flat else self._shape.children
        if self._order.flat:
            roots = yield from self._flattened(roots)
        if self._order.filters:
            roots = yield from self._filtered(roots, children)
        roots = yield from self._sorted(roots)
        if children is None:
            self.rows = list(roots)
            self.keys = yield from self._mapped(self._shape.key, roots)
            self.guides = [""] * len(roots)
        else:
            yield from self._unfold(roots, children)

    def _tired(self, rows: int) -> bool:
        self._work += rows
        if self._work < STEP:
            return False
        self._work = 0
        return True

    def _mapped(self, function: Callable[[Any], R], rows: Sequence[Any]) -> Steps[list[R]]:
        result: list[R] = []
        for start in range(0, len(rows), STEP):
            batch = rows[start : start + STEP]
            result += map(function, batch)
            if self._tired(len(batch) // 3):
                yield
        return result

    def _flattened(self, level: Sequence[T]) -> Steps[list[T]]:
        rows = list(level)
        while level and self._shape.children:
            level = list(chain.from_iterable((yield from self._mapped(self._shape.children, level))))
            rows += level
        return rows

    def _sorted(self, rows: Sequence[T]) -> Steps[Sequence[T]]:
        if self._order.sort is None or len(rows) < 2:
            return rows
        values = yield from self._mapped(self._order.sort, rows)
        known = [index for index, value in enumerate(values) if value is not None]
        if self._tired(len(rows) // 10):
            yield
        known.sort(key=values.__getitem__, reverse=self._order.descending)
        if self._tired(len(rows) // 10):
            yield
        if len(known) < len(rows):
            known += [index for index, value in enumerate(values) if value is None]
        return (yield from self._mapped(rows.__getitem__, known))

    def _matching(self, rows: Sequence[T]) -> Steps[list[int]]:
        found: list[int] = []
        text = self._shape.text
        for start in range(0, len(rows), STEP):
            batch = rows[start : start + STEP]
            texts = [text(row).lower() for row in batch] if self._order.words else []
            hits: Sequence[int] = range(len(batch))
            if only := self._order.only:
                hits = [hit for hit in hits if only(batch[hit])]
            for word in self._wanted:
                hits = [hit for hit in hits if word in texts[hit]]
            for word in self._unwanted:
                hits = [hit for hit in hits if word not in texts[hit]]
            found += [start + hit for hit in hits]
            if self._tired(len(batch) // 2):
                yield
        return found

    def _filtered(self, roots: Sequence[T], children: Callable[[T], Sequence[T]] | None) -> Steps[Sequence[T]]:
        """The matches and their ancestors. A level at a time, as a job can make its tree as deep as it likes."""
        levels: list[tuple[Sequence[T], list[int]]] = [(roots, [])]  # rows, and the place of each one's parent
        while children and levels[-1][0]:
            rows: list[T] = []
            parents: list[int] = []
            for place, below in enumerate((yield from self._mapped(children, levels[-1][0]))):
                if below:
                    rows += below
                    parents += [place] * len(below)
            levels.append((rows, parents))
        leading: dict[int, list[T]] = {}
        kept: list[int] = []
        for level, above in reversed(levels):
            kept = yield from self._matching(level)
            if leading:
                kept = sorted(leading.keys() | kept)
                self._kept.update({self._shape.key(level[place]): rest for place, rest in leading.items()})
            leading = {}
            for place in kept if above else ():
                leading.setdefault(above[place], []).append(level[place])
        return [roots[place] for place in kept]

    def _is_folded(self, row: T, key: Hashable) -> bool:
        if (chosen := self._order.folds.get(key, self._order.fold_all)) is not None:
            return chosen
        return not self._order.filters and self._shape.folded is not None and self._shape.folded(row)

    def _unfold(self, roots: Sequence[T], children: Callable[[T], Sequence[T]]) -> Steps[None]:
        key_of, filtering = self._shape.key, self._order.filters
        rows, keys, guides = self.rows, self.keys, self.guides
        stack: list[tuple[Iterator[T], T, str | None]] = [(iter(roots), roots[-1], None)] if roots else []
        while stack:
            siblings, last, stem = stack[-1]
            middle, end = ("", "") if stem is None else (stem + "├─", stem + "└─")
            middle_leaf, end_leaf = middle + " ", end + " "
            for row in siblings:
                key = key_of(row)
                rows.append(row)
                keys.append(key)
                if not len(rows) % STEP:
                    yield
                below = self._kept.get(key) if filtering else children(row)
                if not below:
                    guides.append(end_leaf if row is last else middle_leaf)
                elif self._is_folded(row, key):
                    guides.append((end if row is last else middle) + "▸")
                else:
                    guides.append((end if row is last else middle) + "▾")
                    below = yield from self._sorted(below)
                    stack.append(
                        (iter(below), below[-1], "" if stem is None else stem + ("  " if row is last else "│ "))
                    )
                    break
            else:
                stack.pop()


def paths(roots: Sequence[T], children: Callable[[T], Sequence[T]] | None) -> Iterator[tuple[T, ...]]:
    """Every row, folded or not, after its ancestors."""
    stack: list[tuple[tuple[T, ...], Iterator[T]]] = [((), iter(roots))]
    while stack:
        above, siblings = stack[-1]
        for row in siblings:
            yield (path := (*above, row))
            if children and (below := children(row)):
                stack.append((path, iter(below)))
                break
        else:
            stack.pop()
