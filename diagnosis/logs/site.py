"""A site's own rules: a pattern, a count, a window and a text."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from ...model.finding import Finding
from ...model.log import LogKind, LogRecord
from ...model.tuning import SiteRule
from ..facts.bounded import Recent
from .outlook import Burst, Outlook, daemon_of, times

# An escape, a class, a count, or one character.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\{[\d,]*\}|.", re.DOTALL)


class SiteRules:
    def __init__(self, rules: Sequence[SiteRule], live: bool) -> None:
        self.rules = [(rule, re.compile(rule.pattern)) for rule in rules]
        self._live = live
        self._bursts: Recent[tuple[int, str | None], Burst] = Recent(5000)

    def literals(self) -> list[bytes] | None:
        """What each rule's lines must hold, or None when a pattern does not tell."""
        found = [required_literal(rule.pattern) for rule, _ in self.rules]
        return [literal.encode() for literal in found] if all(found) else None

    def take(self, record: LogRecord) -> None:
        for index, (rule, pattern) in enumerate(self.rules):
            if pattern.search(record.text) and fnmatchcase(record.source.rpartition("/")[2], rule.log):
                burst = self._bursts.get((index, record.host)) or Burst(rule.count, rule.window, self._live)
                self._bursts.put((index, record.host), burst).add(record)

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (index, host), burst in self._bursts.items():
            if burst.reached and outlook.counts(host, burst.last):
                rule, first = self.rules[index][0], burst.records[0]
                yield Finding(
                    rule.kind,
                    rule.severity,
                    host,
                    daemon_of(first) or (first.source if first.kind is LogKind.OTHER else first.kind.value),
                    f"{rule.text.rstrip('.')} ({times(burst.count, burst.since, burst.last)}).",
                    rule.remedy,
                    **burst.facts(),
                )


def required_literal(pattern: str) -> str:
    """The longest text that every match holds, as far as is easy to see; empty if none of four characters."""
    if re.search(r"\(\?[a-zA-Z]*[ix]|\\[xuUN0-9]", pattern):
        return ""
    runs, depth = [""], 0
    for token in _TOKEN.findall(pattern):
        plain = token[-1] if len(token) == 2 and token[0] == "\\" and not token[1].isalnum() else token
        if token == "|" and depth == 0:
            return ""
        depth += (token == "(") - (token == ")")
        if token in ("?", "*") or (token[0] == "{" and len(token) > 1):
            runs[-1] = runs[-1][:-1]
        if depth or len(plain) > 1 or token in ".^$*+?()" or not (plain.isascii() and plain.isprintable()):
            runs.append("")
        else:
            runs[-1] += plain
    longest = max(runs, key=len)
    return longest if len(longest) >= 4 else ""
