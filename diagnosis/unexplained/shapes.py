"""A line's shape: its wording, with numbers, addresses, paths and names masked."""

import re
import zlib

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


def without_names(line: str) -> str:
    """Masks what a user can name, so that `/home/a/error.log` is not taken for HTCondor's words."""
    return _NAMES.sub("*", line[:LONGEST])


def shape_of(line: str) -> str:
    masked = _NUMBERS.sub("*", without_names(" ".join(line[:LONGEST].split())))
    return _RUNS.sub("*", _NAMED.sub(r"\1 *", masked))[:200]


def shape_id(shape: str) -> str:
    """The key by which a silence names a shape. Users store it, so the masks above must stay as they are."""
    return f"{zlib.crc32(shape.encode(errors='replace')):08x}"
