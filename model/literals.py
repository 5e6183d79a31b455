"""Finds the plain text in a pattern, by which large logs are sifted before any pattern is tried."""

import re
from collections.abc import Iterator

_SHORTEST = 4
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\{[\d,]*\}|.", re.DOTALL)  # an escape, class, count or character
_TOO_HARD = re.compile(r"\(\?[a-zA-Z]*[ix]|\\[xuUN0-9]")  # flags and escapes that change what a character matches


def alternatives_of(pattern: str) -> list[str]:
    """The pattern cut at each `|` outside a group. One that has flags or refers to a group stays whole."""
    if _TOO_HARD.search(pattern):
        return [pattern]
    alternatives = [""]
    for token, depth in _tokens(pattern):
        if token == "|" and depth == 0:
            alternatives.append("")
        else:
            alternatives[-1] += token
    return alternatives


def required_literal(pattern: str, shortest: int = _SHORTEST) -> str:
    """The longest text that every match holds, as far as is easy to see. Empty if there is none that long."""
    if _TOO_HARD.search(pattern):
        return ""
    runs = [""]
    for token, depth in _tokens(pattern):
        if token == "|" and depth == 0:
            return ""
        if _may_repeat_nothing(token):
            runs[-1] = runs[-1][:-1]
        character = _character_of(token)
        if depth or character is None:
            runs.append("")
        else:
            runs[-1] += character
    longest = max(runs, key=len)
    if len(longest) < shortest:
        return ""
    return longest


def _tokens(pattern: str) -> Iterator[tuple[str, int]]:
    """Yields each token, and how many groups are open after it."""
    depth = 0
    for token in _TOKEN.findall(pattern):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        yield token, depth


def _may_repeat_nothing(token: str) -> bool:
    is_count = len(token) > 1 and token.startswith("{")
    return is_count or token in ("?", "*")


def _character_of(token: str) -> str | None:
    """The one printable character that the token matches, or None if it is anything else."""
    if token in ".^$*+?()":
        return None
    if token.startswith("\\") and not token[-1].isalnum():
        token = token[-1]
    if len(token) == 1 and token.isascii() and token.isprintable():
        return token
    return None
