"""Puts a table's rows in order: sorted, filtered and folded, in short steps so that keys get their turn."""

from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from itertools import chain, compress
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from .filter_words import Field, Words
from .selection import Selection

T = TypeVar("T")
R = TypeVar("R")
Steps = Generator[None, None, R]
STEP = 1000  # rows of work between pauses


class Shape(Struct, Generic[T], frozen=True):
    """What a table needs to know about its rows. Each function runs for every row, so keep them cheap."""

    key: Callable[[T], Hashable]  # the row's identity
    text: Callable[[T], str]  # its names, which a bare word of the filter searches
    children: Callable[[T], Sequence[T]] | None = None
    folded: Callable[[T], bool] | None = None  # whether a row starts folded
    subject: Callable[[T], Selection] | None = None  # what a row stands for
    fields: Sequence[Field[T]] = ()  # what the filter searches only when a word names it


class Order(Struct, Generic[T], frozen=True):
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


class Flattened(Struct, Generic[T], frozen=True):
    """Every row and its identity, before any sort or filter."""

    rows: list[T]
    keys: list[Hashable]


class Outline(Generic[T]):
    """The rows in view order. They are kept in parallel lists, so that no object is made for each row."""

    def __init__(self, shape: Shape[T], order: Order[T], flattened: Flattened[T] | None = None) -> None:
        """Pass an earlier outline's `flattened` if the rows are the same, to save making it again."""
        self.flattened = flattened
        self.rows: list[T] = []
        self.keys: list[Hashable] = []
        self.guides: list[str] = []  # ends in ▾ or ▸ where a row can be folded or unfolded
        self._shape = shape
        self._order = order
        self._words = Words(order.words, shape.text, shape.fields)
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

    def passing(self) -> Iterator[T]:
        """The rows, and those that pass the filter under a folded one."""
        yield from self.rows
        folded = [key for key, guide in zip(self.keys, self.guides, strict=True) if guide.endswith("▸")]
        for key in folded:
            below = self._kept.get(key, ())
            folded += map(self._shape.key, below)
            yield from below

    def is_only_a_heading(self, row: T) -> bool:
        """True if the row is shown only because some rows under it pass the filter, and does not pass it itself."""
        if not self._kept or self._shape.children is None:
            return False
        kept = self._kept.get(self._shape.key(row))
        if kept is None or len(kept) == len(self._shape.children(row)):
            return False
        if not self._words.passing([row]):
            return True
        only = self._order.only
        return only is not None and not only(row)

    def leads_to_next(self, index: int) -> bool:
        """True if the row fails the filter's words, and is shown only for the sake of the unfolded rows under it."""
        return self.guides[index].endswith("▾") and not self._words.passing([self.rows[index]])

    def build(self, roots: Sequence[T]) -> Steps[None]:
        children = self._shape.children
        if self._order.flat or children is None:
            yield from self._list(roots)
            return
        if self._order.filters:
            roots = yield from self._filtered(roots, children)
        roots = yield from self._sorted(roots)
        yield from self._unfold(roots, children)

    def _list(self, roots: Sequence[T]) -> Steps[None]:
        if self.flattened is None:
            self.flattened = yield from self._flatten(roots)
        rows, keys = self.flattened.rows, self.flattened.keys
        if self._order.filters:
            places = yield from self._matching(rows)
            rows, keys = (yield from self._picked(rows, places)), (yield from self._picked(keys, places))
        if self._order.sort and len(rows) > 1:
            places = yield from self._places_in_order(rows, self._order.sort)
            rows, keys = (yield from self._picked(rows, places)), (yield from self._picked(keys, places))
        self.rows, self.keys, self.guides = rows, keys, [""] * len(rows)

    def _is_pause_due(self, rows: int) -> bool:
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
            if self._is_pause_due(len(batch) // 3):
                yield
        return result

    def _picked(self, items: Sequence[R], places: Sequence[int]) -> Steps[list[R]]:
        return self._mapped(items.__getitem__, places)

    def _flatten(self, level: Sequence[T]) -> Steps[Flattened[T]]:
        rows = list(level)
        while level and self._shape.children:
            level = list(chain.from_iterable((yield from self._mapped(self._shape.children, level))))
            rows += level
        return Flattened(rows, (yield from self._mapped(self._shape.key, rows)))

    def _sorted(self, rows: Sequence[T]) -> Steps[Sequence[T]]:
        if self._order.sort is None or len(rows) < 2:
            return rows
        places = yield from self._places_in_order(rows, self._order.sort)
        return (yield from self._picked(rows, places))

    def _places_in_order(self, rows: Sequence[T], sort: Callable[[T], Any]) -> Steps[list[int]]:
        values = yield from self._mapped(sort, rows)
        known = [index for index, value in enumerate(values) if value is not None]
        if self._is_pause_due(len(rows) // 10):
            yield
        known.sort(key=values.__getitem__, reverse=self._order.descending)
        if self._is_pause_due(len(rows) // 10):
            yield
        if len(known) < len(rows):
            known += [index for index, value in enumerate(values) if value is None]
        return known

    def _matching(self, rows: Sequence[T]) -> Steps[list[int]]:
        found: list[int] = []
        for start in range(0, len(rows), STEP):
            batch = rows[start : start + STEP]
            hits: Sequence[int] = range(len(batch))
            if only := self._order.only:
                hits = [hit for hit in hits if only(batch[hit])]
            found += [start + hit for hit in self._words.passing(batch, hits)]
            if self._is_pause_due(len(batch) // 2):
                yield
        return found

    def _filtered(self, roots: Sequence[T], children: Callable[[T], Sequence[T]]) -> Steps[Sequence[T]]:
        """Finds the matches and their ancestors. It goes a level at a time, as a job's tree can be of any depth."""
        levels: list[tuple[Sequence[T], list[int]]] = [(roots, [])]  # rows, and the place of each one's parent
        while levels[-1][0]:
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
            if above:
                for place in kept:
                    leading.setdefault(above[place], []).append(level[place])
        return [roots[place] for place in kept]

    def _is_folded(self, row: T, key: Hashable) -> bool:
        if (chosen := self._order.folds.get(key, self._order.fold_all)) is not None:
            return chosen
        if self._order.filters or self._shape.folded is None:
            return False
        return self._shape.folded(row)

    def _unfold(self, roots: Sequence[T], children: Callable[[T], Sequence[T]]) -> Steps[None]:
        def kept(row: T) -> Sequence[T]:
            return self._kept.get(self._shape.key(row), ())

        if self._order.filters:
            children = kept
        stack = [self._add_siblings(roots, None, children)]  # not by recursion: a job's tree can be of any depth
        while stack:
            for unfolded in stack[-1]:
                if unfolded is None:
                    yield
                    continue
                below, stem = unfolded
                stack.append(self._add_siblings((yield from self._sorted(below)), stem, children))
                break
            else:
                stack.pop()

    def _add_siblings(
        self, siblings: Sequence[T], stem: str | None, children: Callable[[T], Sequence[T]]
    ) -> Iterator[tuple[Sequence[T], str] | None]:
        """Adds one level's rows. Yields each unfolded row's children and their stem, and None when a pause is due."""
        if stem is None:  # the top level has no guides
            middle = end = stem_under_middle = stem_under_end = ""
        else:
            middle, end = stem + "├─", stem + "└─"
            stem_under_middle, stem_under_end = stem + "│ ", stem + "  "
        for start in range(0, len(siblings), STEP):
            rows = siblings[start : start + STEP]
            keys, offspring = list(map(self._shape.key, rows)), list(map(children, rows))
            last = len(siblings) - 1 - start
            guides = [middle + " "] * len(rows)
            if last < len(rows):
                guides[last] = end + " "
            added = 0
            for place in compress(range(len(rows)), offspring):  # skips the leaves, which most rows are
                is_folded = self._is_folded(rows[place], keys[place])
                guides[place] = guides[place][:-1] + ("▸" if is_folded else "▾")
                if not is_folded:
                    self._add(rows, keys, guides, slice(added, place + 1))
                    added = place + 1
                    yield offspring[place], stem_under_end if place == last else stem_under_middle
            self._add(rows, keys, guides, slice(added, None))
            if self._is_pause_due(len(rows)):
                yield None

    def _add(self, rows: Sequence[T], keys: list[Hashable], guides: list[str], part: slice) -> None:
        self.rows += rows[part]
        self.keys += keys[part]
        self.guides += guides[part]


def paths(roots: Sequence[T], children: Callable[[T], Sequence[T]] | None) -> Iterator[tuple[T, ...]]:
    """Yields the path from the top to every row, whether it is folded away or not."""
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
