"""Takes apart the ClassAds that HTCondor prints. Nothing is evaluated here: that is left to HTCondor's own code."""

import re
from functools import lru_cache
from typing import Dict, Iterator, List, NamedTuple, Tuple

Ad = Dict[str, str]  # expressions, by lower-case name

_QUOTED = r'"(?:[^"\\]|\\.)*"|' + r"'(?:[^'\\]|\\.)*'"
_PUNCTUATION = re.compile(_QUOTED + r"|=\?=|&&|\|\||[][(){};?]")
_RECORD_PUNCTUATION = re.compile(_QUOTED + r"|[][;]")
_NAME = re.compile(_QUOTED + r"|(?<![\w.])(?:(my|target)\.)?([a-z_]\w*)(?!\w| ?\()", re.IGNORECASE | re.ASCII)
_SCOPED_NAME = re.compile(_QUOTED + r"|(?<![\w.])(?:([a-z]+)\.)?([a-z_]\w*)(?!\w| ?\()", re.IGNORECASE | re.ASCII)
_KEYWORDS = {"true", "false", "undefined", "error", "is", "isnt", "my", "target", "currenttime"}
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class Reference(NamedTuple):
    scope: str  # my, target, or empty
    name: str  # in lower case
    written: str


def read_ads(output: str) -> List[Ad]:
    """Reads the output of `-long:new`, which prints each ad within brackets and escapes the newlines in strings."""
    return [_read_ad(found) for found in re.findall(r"^\[(.*?)\]\r?$(?=\n[,}]|\n?\Z)", output, re.M | re.S)]


def _read_ad(text: str) -> Ad:
    pairs = (part.partition(" = ") for part in _split(text, ";", _RECORD_PUNCTUATION))
    return {name.lower(): " ".join(value.split("\n")) for name, _, value in pairs if value}


def written(ad: Ad) -> str:
    """Returns the text between the brackets of a ClassAd with those attributes."""
    return "".join(f"{name} = {value}; " for name, value in ad.items())


def _outermost(text: str, punctuation: "re.Pattern[str]") -> Iterator[Tuple[str, int]]:
    """The marks outside all brackets, with their places. A closing bracket counts as outside."""
    depth = 0
    for found in punctuation.finditer(text):
        mark = found.group()
        if mark in _OPENING:
            depth += 1
            continue
        if mark in _CLOSING:
            depth -= 1
        if depth == 0:
            yield mark, found.start()


def _split(text: str, separator: str, punctuation: "re.Pattern[str]") -> List[str]:
    parts: List[str] = []
    start = 0
    for mark, place in _outermost(text, punctuation):
        if mark == separator:
            parts.append(text[start:place].strip())
            start = place + len(separator)
    return [*parts, text[start:].strip()]


@lru_cache(maxsize=4096)
def clauses(expression: str) -> Tuple[str, ...]:
    """The conditions that must all be true, without their outer parentheses."""
    found: List[str] = []
    pending = [expression.strip()]
    while pending:
        text = pending.pop()
        marks = list(_outermost(text, _PUNCTUATION))
        operators = {mark for mark, _ in marks}
        if text.startswith("(") and marks[:1] == [(")", len(text) - 1)]:
            pending.append(text[1:-1].strip())
        elif "&&" in operators and not operators & {"||", "?"}:  # those two bind less tightly
            pending += reversed(_split(text, "&&", _PUNCTUATION))
        else:
            found.append(text)
    return tuple(found)


@lru_cache(maxsize=16384)
def references(expression: str) -> Tuple[Reference, ...]:
    named = ((scope.lower(), name) for scope, name in _NAME.findall(expression) if name)
    return tuple(Reference(scope, name.lower(), name) for scope, name in named if name.lower() not in _KEYWORDS)


def rescoped(expression: str, scopes: Dict[str, str]) -> str:
    """Returns the expression with each attribute in the scope that `scopes` gives for its own, in lower case.

    The result is empty if some attribute's scope is not among them.
    """
    parts: List[str] = []
    done = 0
    for found in _SCOPED_NAME.finditer(expression):
        scope, name = (found.group(1) or "").lower(), found.group(2)
        if not name or name.lower() in _KEYWORDS:
            continue
        if scope not in scopes:
            return ""
        parts += [expression[done : found.start()], f"{scopes[scope]}.{name}"]
        done = found.end()
    return " ".join("".join([*parts, expression[done:]]).split("\n"))
