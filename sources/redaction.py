"""Masks secrets where they enter: HTCondor's own, and those that users put in arguments, environments and URLs."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar, cast

from ..model.patterns import deferred

T = TypeVar("T")
Span = tuple[int, int]


class _Shape(NamedTuple):
    hints: tuple[str, ...]  # lower case; text without any of them cannot match
    pattern: re.Pattern[str]  # whichever groups match are masked
    wraps: bool = False  # one long word, which a mail program may have cut in two
    lines: int = 2  # how many it may span, from that of its hint


def _shape(hints: str, pattern: str, wraps: bool = False, lines: int = 2) -> _Shape:
    return _Shape(tuple(hints.split("|")), deferred(pattern), wraps, lines)


_PRIVATE = r"capability|claimid(?:s|list)?|transferkey|_condor_priv\w{0,80}"
_USERS = (
    r"pass(?:word|wd|phrase)|[_-]pass|_pwd|secrets?|token|credentials?|[_-]auth"
    r"|(?:[_-]|api|access|secret|private|session)key(?:_?id)?"
)
_NAME = rf"(?:{_PRIVATE}|{_USERS})(?:_?\d{{1,3}})?"
_NAME_HINTS = "capability|claimid|key|_condor_priv|pass|_pwd|secret|token|credential|_auth|-auth"
# Quotes as a mail program or a web page leaves them; a paste is masked before it is decoded.
_OTHER_QUOTE = "(?:[\u201c\u201d]|\udce2\udc80[\udc9c\udc9d]|&quot;)"
_VALUE = (
    rf"(?:{_OTHER_QUOTE}((?:(?!{_OTHER_QUOTE}).)*)|"
    r"""\\"([^"\n]*)\\"|""([^"\n]+)""|"((?:[^"\\\n]|\\.)*)|'([^'\n]*)|\{([^}\n]*)|([^\s"'=][^\s"']*))"""
)
_GAP = r"(?: ?\r?\n[> ]{0,20}(?![> ]|\d+[/-]\d|\.\.\.)| {1,9})"

_SHAPES = (
    # A claim id keeps its public part. Before 6.9 there is none: all that follows the address is secret.
    _shape(
        ">#|&gt;#",
        r"(?:>|&gt;)#(?:\d{1,20}#\d{1,20}#(?:\.\.\.|\*+|(\[[^\]\n]{0,999}\]?[0-9A-Za-z]*|[0-9A-Za-z]+))"
        r"|(\d{1,20}(?:#\d{1,20})?)(?![\d#]{0,40}#[.*]))",
        wraps=True,
    ),
    _shape("#[", r"#(\[[A-Za-z]{1,30}=[^\[\]\n]{0,999}\][0-9A-Fa-f]+)", wraps=True),  # one whose address was cut off
    _shape("#", r"#(?<=[0-9A-Fa-f]#)([0-9A-Fa-f]{16,})", wraps=True),  # a transfer key
    _shape("eyj", r"(eyJ[\w-]{8,}(?:\.[\w-]*){0,4})", wraps=True),
    _shape("_inherit", r"CONDOR_PRIVATE_INHERIT\s?=\s?([^\n\0]+)"),
    _shape("sessionkey:", r"SessionKey:\s?(\S+)"),
    _shape("keyprintf", r"KEYPRINTF: \[\d+\] (\w+)", wraps=True),
    _shape("private key-", r"-BEGIN [A-Z ]{0,20}PRIVATE KEY-+([^-]+)", lines=200),
    _shape(_NAME_HINTS, rf"(?i){_NAME}(?:=| {{1,30}}= ){_VALUE}"),
    _shape(_NAME_HINTS, rf"""(?i){_NAME}\\?["'] ?: ?(?:\\?["']([^"'\\\n]*)|\[([^\]\n]*))"""),  # JSON
    _shape(_NAME_HINTS, rf'(?i){_NAME}"><s>([^<]*)'),  # XML
    _shape(_NAME_HINTS, rf"(?i)(?<![\w-])(?=-[\w-]{{2,40}}\s)[\w-]*?{_NAME}{_GAP}(?!-){_VALUE}"),  # an option
    _shape("bearer |authorization:", r"(?i)(?:authorization: ?(?:basic|token|bearer) |bearer (?=\S{16}))([\w.~+/=-]+)"),
    _shape("-key:|-token:", r"(?i)x-[\w-]{0,30}(?:key|token): ?([\w.~+/=-]+)"),
    _shape("://", r"://[^\s/:@]{0,200}:([^\s/@]+)@"),
    _shape("-u |--user ", r"(?<!\S)(?:-u|--user) [\"']?[\w.@-]+:([^\s\"']+)"),
    _shape(
        "sig=|signature=|authz=|key=|token=|credential=",
        r"(?i)[?&;](?:[\w-]{0,20}(?:signature|token|credential)|sig|authz|key)=([^\s&\"'<>]+)",
        wraps=True,
    ),
    _shape(
        "ghp_|gho_|ghs_|github_pat_|glpat-|hf_|xox|akia|sk-",
        r"\b(?:gh[pos]_|github_pat_|glpat-|hf_(?=[A-Za-z]{30})|xox[abp]-|AKIA|sk-(?=[\w-]{32}))([\w-]{16,})",
    ),
)

_HINTS = {hint: [each for each in _SHAPES if hint in each.hints] for shape in _SHAPES for hint in shape.hints}
_WRAPPING_HINTS = {hint: wrapping for hint in _HINTS if (wrapping := [each for each in _HINTS[hint] if each.wraps])}
_BYTE_HINTS = tuple(hint.encode() for hint in _HINTS)
_ANY_HINT = deferred("|".join(map(re.escape, _HINTS)))
_SHORT = 60  # up to here, one pattern finds a hint faster than a search for each
_ANY_NAME_HINT = deferred(_NAME_HINTS)
_SECRET_NAME = deferred(rf"(?i){_NAME}$")
_RECORD_START = r"\d{1,4}[/-]\d{1,2}[/ -]|\d{3} \(|\d{10}(?:\.\d+)? |\.\.\.|[A-Za-z_]\w{0,60} = "
# A line break, or two in a double-spaced text, with the next line's quoting, unless a new record starts there.
_NEW_LINE = r"\r?\n(?:[ \t]{0,9}>(?!#)){0,20}[ \t]{0,9}"
_BREAK = deferred(rf"(?:{_NEW_LINE}){{1,2}}(?=[^\s>]|>#)(?!{_RECORD_START})")


def redact(text: str) -> str:
    """The text with its secrets starred out. It keeps its lines and its length, also in UTF-8, so offsets hold."""
    if len(text) < _SHORT and "\n" not in text and not _ANY_HINT.search(text.lower()):
        return text
    spans = list(_secrets(text, _HINTS))
    if "\n" in text:
        spans += _wrapped_secrets(text)
    return _mask(text, spans) if spans else text


def is_suspect(raw: bytes) -> bool:
    """False when the bytes cannot hold a secret."""
    lower = raw.lower()
    if len(lower) > 8192:  # no hint has a digit, and without their digits most lines in a message are the same
        lower = b"\n".join(set(lower.translate(None, b"0123456789").split(b"\\n")))
    return any(hint in lower for hint in _BYTE_HINTS)


def is_secret_name(name: str) -> bool:
    """Whether an attribute, a variable or an option of this name holds a secret."""
    return bool(_ANY_NAME_HINT.search(name.casefold()) and _SECRET_NAME.search(name))


def redact_message(message: T, raw: bytes) -> T:
    """A decoded JSON message without its secrets. `raw` is its encoded form."""
    return cast(T, redact_value(message)) if is_suspect(raw) else message


def redact_value(value: Any, secret: bool = False) -> Any:
    """Masks within nested lists and dicts, where a key or the argument before may be what marks a secret."""
    if isinstance(value, str):
        return _mask(value, [(0, len(value))]) if secret else redact(value)
    if isinstance(value, dict):
        entries = cast(dict[str, Any], value).items()
        # A plain "token" is a word of our own protocols; a real one is caught by its shape.
        return {key: redact_value(each, key != "token" and is_secret_name(key)) for key, each in entries}
    if isinstance(value, list):
        items = cast(list[Any], value)
        return [
            redact_value(each, secret or (at > 0 and _announces_secret(items[at - 1], each, len(items))))
            for at, each in enumerate(items)
        ]
    return value


def _announces_secret(before: object, item: object, count: int) -> bool:
    """An option in an argument list, or the name in a pair of name and value."""
    if not isinstance(before, str) or not isinstance(item, str) or item.startswith("-"):
        return False
    if before in ("-u", "--user"):
        return ":" in item
    return (before.startswith("-") or (count == 2 and before.isidentifier())) and is_secret_name(before)


def _secrets(text: str, hints: dict[str, list[_Shape]]) -> Iterator[Span]:
    """Patterns are slow, so each is tried only on the lines that hold one of its hints."""
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    tried: set[tuple[int, int]] = set()
    for hint in [each for each in hints if each in lower]:
        at = lower.find(hint)
        while at >= 0:
            start = lower.rfind("\n", 0, at) + 1
            for shape in hints[hint]:
                if (id(shape), start) not in tried:
                    tried.add((id(shape), start))
                    matches = shape.pattern.finditer(text, start, _end_of_lines(text, at, shape.lines))
                    yield from (match.span(match.lastindex) for match in matches if match.lastindex)
            at = lower.find(hint, _end_of_lines(text, at, 1))


def _end_of_lines(text: str, at: int, count: int) -> int:
    for _ in range(count):
        at = text.find("\n", at) + 1 or len(text)
    return at


def _wrapped_secrets(text: str) -> list[Span]:
    """Looks again at the lines that may have been wrapped, joined, and maps what it finds back to the text."""
    stretches: list[Span] = []  # of the text; a newline stays only where it parts two groups of lines
    for each in _BREAK.finditer(text):
        line = text.rfind("\n", 0, each.start()) + 1
        if text[each.start() - 1 : each.start()].strip():
            if stretches and stretches[-1][1] > line:
                line = stretches.pop()[0]
            stretches += (line, each.start()), (each.end(), _end_of_lines(text, each.end(), 1))
    joined = "".join(text[start:end] for start, end in stretches)
    starts = list(accumulate((end - start for start, end in stretches), initial=0))
    found: list[Span] = []
    for start, end in _secrets(joined, _WRAPPING_HINTS):
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        if last > first and joined[end : end + 1].isalpha():
            last -= 1  # it ran into an ordinary word of the next line
        for at in range(first, last + 1):
            shift = stretches[at][0] - starts[at]
            found.append((max(start, starts[at]) + shift, min(end, starts[at + 1]) + shift))
    return found


def _mask(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        start = max(start, done)
        if end > start:
            parts += text[done:start], "".join(map(_star, text[start:end]))
            done = end
    return "".join(parts) + text[done:]


def _star(char: str) -> str:
    """A mark as long in UTF-8 as the character that it hides."""
    if char in "\r\n":
        return char
    return "*" if char < "\x80" or "\udc80" <= char <= "\udcff" else "·•𝄇"[(char > "\u07ff") + (char > "\uffff")]
