"""The names of input files, inside archives too, and which names are never opened."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .content import Content


class Name(NamedTuple):
    shown: str  # for messages: `logs.tgz: exec1/StartLog`
    folders: tuple[str, ...]  # below the path that was given
    base: str

    def member(self, path: str) -> "Name":
        *folders, base = [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")] or ["unnamed"]
        own = re.sub(r"(?:\.(?:tar|tgz|tbz2?|txz|zip))+$", "", self.base)
        # An archive among others is often one host's, and named after it.
        return Name(f"{self.shown}: {path}", (*self.folders, f"{own}.archive", *folders), base)


class Text(NamedTuple):
    name: Name
    modified: float
    content: Content


def is_private(base: str) -> bool:
    """True for a file of claim ids. They are secrets, and HTCondor keeps them in the log folder."""
    return "claim_id" in base.lower()


def is_passed_over(parts: Iterable[str]) -> bool:
    """True if any part of a path is hidden, or holds credentials."""
    return any(map(_is_skipped_name, parts))


def _is_skipped_name(name: str) -> bool:
    if name in ("__MACOSX", "passwords.d", "tokens.d") or is_private(name):
        return True
    if name in (".", "..") or name.lower().endswith("log"):
        return False
    return name.startswith(".")
