"""The shape of an entry in the table of causes."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from ..kind import Kind

# What follows a slash or a quote may be a name that a job's owner chose, so no wording begins there.
_BEFORE_ANY_NAME = r"^[^/\\']*?"


class Proof(Enum):
    """What it takes for a cause to be a finding. In an excerpt, one line stands for many."""

    ONCE = auto()
    REPEATED = auto()  # `count` tries in `window`, which are thresholds of its kind
    LASTING = auto()  # likewise, with the tries well apart and none beside a restart, which also brings these lines
    PERSISTENT = auto()  # likewise, and in an excerpt too, since a healthy daemon writes one such line


@dataclass(frozen=True)
class Wording:
    """Words of HTCondor's, in which `*` stands for any text. With a leading `*` they may follow a path."""

    words: str

    @cached_property
    def literal(self) -> str:
        return max(self.words.split("*"), key=len)

    @cached_property
    def pattern(self) -> str:
        return _BEFORE_ANY_NAME + ".{0,300}?".join(map(re.escape, self.words.split("*")))

    @property
    def sample(self) -> str:
        return self.words.replace("*", "x") + "."

    def is_in(self, text: str) -> bool:
        return self.literal in text and re.search(self.pattern, text, re.DOTALL) is not None


class KnownCause:
    def __init__(
        self,
        kind: Kind | None,
        meaning: str,
        remedy: str,
        *wordings: str,
        proof: Proof = Proof.REPEATED,
        subject: str = "",
        unless: str = "",
        only_with: tuple[str, ...] = (),
        detail: str = "",
    ) -> None:
        """Without a `kind` the cause is no finding, and only gives its remedy to a crash or a hold.

        `meaning` completes a sentence about the `subject`, which is by default the daemon that wrote the line. A line
        that matches the pattern `unless` does not count. One of `only_with` must stand nearby in that host's logs.
        """
        self.kind = kind
        self.meaning = meaning
        self.remedy = remedy
        self.wordings = tuple(map(Wording, wordings))
        self.proof = proof
        self.subject = subject
        self.only_with = tuple(map(Wording, only_with))
        self.detail = detail
        self._unless = unless

    def is_in(self, text: str) -> bool:
        if not any(wording.is_in(text) for wording in self.wordings):
            return False
        return not (self._unless and re.search(self._unless, text))
