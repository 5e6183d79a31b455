"""A site's adjustments to the rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from .finding import Severity

Limits = Mapping[str, Mapping[str, float]]  # kind -> threshold's name -> value


@dataclass(frozen=True)
class SiteRule:
    """Raises `kind` when `pattern` matches `count` log records within `window` seconds."""

    kind: str
    pattern: str
    text: str
    count: int = 1
    window: float = 3600.0
    severity: Severity = Severity.WARNING
    remedy: str = ""
    log: str = "*"  # glob on the file's name


class Silence(NamedTuple):
    """Globs; a finding that matches all of them is left out."""

    kind: str = "*"
    host: str = "*"
    subject: str = "*"
    shape: str = "*"  # of an unexplained error

    def matches(self, kind: str, host: str | None, subject: str, shape: str = "") -> bool:
        pairs = (kind, self.kind), (host or "", self.host), (subject, self.subject), (shape, self.shape)
        return all(fnmatchcase(value, pattern) for value, pattern in pairs)


@dataclass(frozen=True)
class Tuning:
    limits: Limits = field(default_factory=dict[str, Mapping[str, float]])  # only what differs from the defaults
    silences: tuple[Silence, ...] = ()
    site_rules: tuple[SiteRule, ...] = ()
