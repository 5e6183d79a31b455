"""Tells quickly which of many literals or patterns a log's line may hold.

A site's lines differ in the names of users, hosts, files and nodes, so a cache of whole lines seldom hits. But their
words recur. Each word is examined once, and a name that holds no part of any literal is blanked. What is left is the
line's wording, of which a log has few.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from .literals import alternatives_of, required_literal
from .log import digits_alike

T = TypeVar("T")

_LONGEST = 1000  # bytes of a line whose words are remembered
_MOST_WORDS = 16_384
_MOST_WORDINGS = 2048
_SEPARATORS = b'\t\n\v\f\r/.@&?"'  # these end a word as a space does, since the parts of paths and addresses recur too
_PARTED = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# Hexadecimal digits are folded too, so that a result holds for all the lines that the sieve takes for one.
_FOLDED = bytes(range(256)).lower().translate(bytes.maketrans(b"123456789abcdef", b"0" * 15))
_CUE = "\t"  # stands before a cue among the pieces, none of which holds a tab


class Wording(NamedTuple):
    literals: frozenset[bytes]  # those that the line may hold, in any case; it holds no other
    cues: frozenset[str]


class Wordings:
    def __init__(self, literals: Iterable[bytes], is_cue: Callable[[bytes], bool] | None = None) -> None:
        """`is_cue` marks further words that matter. It gets a word with a space on either side."""
        self._is_cue = is_cue
        self._pieces = {literal: _pieces_of(literal) for literal in literals}
        self._any = Wording(frozenset(self._pieces), frozenset([_CUE]))
        self._by_longest: defaultdict[str, list[bytes]] = defaultdict(list)
        for literal, pieces in self._pieces.items():
            self._by_longest[max(pieces, key=len, default="")].append(literal)
        every_piece = set(chain.from_iterable(self._pieces.values()))
        self._short = [piece for piece in every_piece if len(piece) < 3]
        self._by_start: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for piece in every_piece:
            self._by_start[tuple(piece[:3])].append(piece)
        self._blanked = lru_cache(_MOST_WORDS)(self._pieces_in)
        self._wording = lru_cache(_MOST_WORDINGS)(self._wording_of)

    def of(self, line: bytes) -> Wording:
        """The line's wording. Fewer words are new if it has been through `digits_alike`."""
        if len(line) > _LONGEST:
            return self._any
        return self._wording("".join(map(self._blanked, line.translate(_PARTED).split())))

    def _pieces_in(self, word: bytes) -> str:
        """The pieces of literals that the word holds, each with a newline. Most names hold none."""
        spaced = b" %s " % word
        folded = spaced.translate(_FOLDED).decode("latin-1")
        starts = zip(folded, folded[1:], folded[2:], strict=False)
        held = [*filter(folded.__contains__, chain(self._short, *filter(None, map(self._by_start.get, starts))))]
        if self._is_cue and self._is_cue(spaced):
            held.append(_CUE + folded)
        held.append("")
        return "\n".join(held)

    def _wording_of(self, blanked: str) -> Wording:
        held = set(blanked.split("\n"))
        likely = [literal for piece in held for literal in self._by_longest.get(piece, ())]
        return Wording(
            frozenset(each for each in likely if held.issuperset(self._pieces[each])),
            frozenset(each for each in held if each.startswith(_CUE)),
        )


def _pieces_of(literal: bytes) -> list[str]:
    """A literal's words, each with the spaces beside it: `nable to` has `nable ` and ` to`."""
    spaced = literal.translate(_PARTED).translate(_FOLDED).replace(b" ", b"  ")
    return re.findall(r" ?[^ ]+ ?", spaced.decode("latin-1"))


class Patterns(Generic[T]):
    """Many regular expressions, each with a meaning. A line is searched only for those whose plain text it holds."""

    def __init__(self, meanings: Mapping[T, Iterable[str]]) -> None:
        self._meanings = meanings
        self._to_try = lru_cache(_MOST_WORDINGS)(self._possible)

    @property
    def literals(self) -> list[bytes]:
        return [literal for literal, _, _ in self._entries]

    def first_meaning(self, line: str, wording: Wording | None = None) -> T | None:
        """The first meaning of which a pattern is found in the line. A given `wording` must know our `literals`."""
        wording = wording or self._wordings.of(digits_alike(line.encode("ascii", "replace")))
        for pattern, meaning in self._to_try(wording.literals):
            if pattern.search(line):
                return meaning
        return None

    @cached_property
    def _entries(self) -> list[tuple[bytes, str, T]]:
        return [
            (required_literal(alternative, shortest=1).encode(), alternative, meaning)
            for meaning, patterns in self._meanings.items()
            for pattern in patterns
            for alternative in alternatives_of(pattern)
        ]

    @cached_property
    def _wordings(self) -> Wordings:
        return Wordings(self.literals)

    def _possible(self, literals: frozenset[bytes]) -> list[tuple[re.Pattern[str], T]]:
        return [(re.compile(pattern), meaning) for literal, pattern, meaning in self._entries if literal in literals]
