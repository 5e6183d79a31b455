"""A line's shape: its wording, with numbers, addresses, paths and names masked."""

import re
import zlib
from functools import lru_cache

LONGEST = 600  # only this many characters of a line count

_NAMES = re.compile(
    r"<[^<>\s]*>(?:#\S*)?"  # an address, or a claim id
    r"|(?<!\w)(?:\w+://|[A-Za-z]:\\|[.~]{0,2}/(?=[\w.]))[^\s'\"(),;|]*"  # a URL or a path
    r"|(?<!\w)'[^\s']+'(?!\w)|\"[^\s\"]+\""
    r"|(?<![\w.+-])[\w.+-]+@[\w.@-]*\w"
    r"|(?<![\w-])[\w-]+(?:/[\w.-]+)*(?:\.(?!ERROR|[A-Z][a-z])[\w-]+)+"  # a host or a file
)
_NUMBERS = re.compile(r"(?<![\w-])-?[A-Za-z_-]*\d[\w-]*")
_NAMED = re.compile(
    r"\b(user|owner|submitter|account|group|node|host|machine|for|from|on) [\w-]+(?=$|[:,;.)]| \(| \*| at )", re.I
)
_RUNS = re.compile(r"\*(?:[\s:,.#=/()\[\]-]*\*)+")


@lru_cache(maxsize=4)  # a line's form and its shape are asked for in turn
def without_names(line: str) -> str:
    """Masks what a user can name, so that `/home/a/error.log` is not taken for HTCondor's words."""
    return " ".join(map(_word_without_names, line[:LONGEST].split(" ")))


@lru_cache(maxsize=8192)
def _word_without_names(word: str) -> str:
    """No name holds a space, and most words recur, so they are masked one by one."""
    return _NAMES.sub("*", word)


def shape_of(line: str) -> str:
    return _shape_of_masked(without_names(" ".join(line[:LONGEST].split())))


@lru_cache(maxsize=4096)
def _shape_of_masked(line: str) -> str:
    return _RUNS.sub("*", _NAMED.sub(r"\1 *", _NUMBERS.sub("*", line)))[:200]


def shape_id(shape: str) -> str:
    """The key by which a silence names a shape. Users store it, so the masks above must stay as they are."""
    return f"{zlib.crc32(shape.encode(errors='replace')):08x}"
