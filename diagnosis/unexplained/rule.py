"""unexplained-error: the failure lines that are left when the other rules have spoken."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...model.finding import Finding
from ...model.log import LogKind, LogRecord
from ...model.tuning import Silence
from ..context.logs import LogContext
from ..evidence import cite
from ..kind import Thresholds
from ..kinds import UNEXPLAINED_ERROR
from .accounting import Accounts
from .failures import Failures, Group, Key, Spell
from .harm import Harm
from .restarts import Restarts
from .shapes import shape_id
from .wording import Unexplained, finding_of, overflow_finding

_MOST_EVIDENCE = 12
_MOST_OPEN_QUESTIONS = 8
_NO_RESTARTS_DOING = re.compile(r"No route to|unreachable|timed out|timeout")


class ShapeQuestion(NamedTuple):
    """Asks whether the log of `first` has a line of this shape further back than the rules have read."""

    key: Key
    first: LogRecord
    quiet_for: float  # the least history that proves anything


class UnexplainedErrors:
    def __init__(self, thresholds: Thresholds, silences: Sequence[Silence], live: bool) -> None:
        self._limits = thresholds[UNEXPLAINED_ERROR]
        self._silences = [silence for silence in silences if fnmatchcase(UNEXPLAINED_ERROR.name, silence.kind)]
        self._live = live
        self._restarts = Restarts(self._limits)
        self._failures = Failures(self._restarts)
        self._answers: dict[Key, tuple[float, bool]] = {}  # the time of the line asked about, and whether it was new
        self.questions: list[ShapeQuestion] = []
        self.take = self._failures.take
        self.take_event = self._failures.take_event

    def answer(self, host: str | None, writer: str, shape: str, since: float, is_new: bool) -> None:
        self._answers[Key(host, writer, shape)] = since, is_new

    def logged_on(self, host: str) -> list[Group]:
        """Returns the failure lines of that machine's daemons, explained or not, less those that any start brings."""
        groups = (group for key, group in self._failures.groups.items() if key.host == host and group.spells)
        return [group for group in groups if group.spells[0].first.event is None and not self._has_passed(group)]

    def _has_passed(self, group: Group) -> bool:
        return group.passing and all(map(self._is_from_restart, group.spells))

    def silence(self, silence: Silence) -> None:
        self._silences.append(silence)

    def account(self, findings: Sequence[Finding], context: LogContext) -> list[Finding]:
        """Returns the findings, each with its failure lines as further evidence, and then the unexplained errors."""
        self.questions = []
        if not self._failures.groups:
            return list(findings)
        elsewhere = (
            [each for each in context.state.findings if each.kind != UNEXPLAINED_ERROR.name] if self._live else []
        )
        accounts = Accounts(findings, elsewhere)
        companions: defaultdict[str, list[LogRecord]] = defaultdict(list)
        errors: dict[tuple[str, str], Unexplained] = {}
        for group in self._failures.groups.values():
            spells = self._unexplained(group, accounts, companions, context)
            if spells and not self._is_silenced(group.key):
                _, writer, shape = group.key
                error = errors.setdefault((writer, shape), Unexplained(writer, shape, group.form))
                error.spells = sorted([*error.spells, *spells], key=lambda spell: spell.first.time)
                error.is_new = self._is_new(group, spells, context) or error.is_new
        self._answers = {key: answer for key, answer in self._answers.items() if key in self._failures.groups}
        explained = [_with_companions(finding, companions.get(finding.id, ())) for finding in findings]
        harm = Harm([*findings, *elsewhere], self._limits, self._restarts, self._live)
        return [*explained, *self._findings(list(errors.values()), harm)]

    def _unexplained(
        self, group: Group, accounts: Accounts, companions: defaultdict[str, list[LogRecord]], context: LogContext
    ) -> list[Spell]:
        if not any(context.counts(group.key.host, spell.last.time) for spell in group.spells):
            return []
        explained: set[int] = set()
        told: set[str] = set()
        for spell, finding in accounts.explaining(group):
            explained.add(id(spell))
            spell.explained |= self._live
            if finding.id not in told and not accounts.cites(finding, group):
                told.add(finding.id)
                companions[finding.id].append(spell.first)
        spells = [spell for spell in group.spells if not spell.explained and id(spell) not in explained]
        spells = [spell for spell in spells if context.counts(group.key.host, spell.last.time)]
        return self._more_than_passing(spells, accounts) if group.passing else spells

    def _more_than_passing(self, spells: list[Spell], accounts: Accounts) -> list[Spell]:
        left: list[Spell] = []
        for spell in spells:
            if accounts.breaks_connections(spell):
                spell.explained |= self._live
            elif not self._is_from_restart(spell):
                left.append(spell)
        if any(spell.first.excerpt for spell in left):
            return left
        return left if self._restarts.keeps_on([(spell.first.time, spell.rounds) for spell in left]) else []

    def _is_from_restart(self, spell: Spell) -> bool:
        """Someone who pastes a daemon's start and a lost route wants to hear of the route."""
        if spell.first.excerpt and _NO_RESTARTS_DOING.search(spell.first.text):
            return False
        return self._restarts.excuse(spell.first.time, spell.last.time)

    def _is_silenced(self, key: Key) -> bool:
        """Silences are applied here too, or silenced shapes would take the others' places in the list."""
        return any(
            silence.matches(UNEXPLAINED_ERROR.name, key.host, key.writer, shape_id(key.shape))
            for silence in self._silences
        )

    def _is_new(self, group: Group, spells: Sequence[Spell], context: LogContext) -> bool:
        """Live, only the last hour has been read, so the rest of the log is asked for when a shape keeps repeating."""
        first = min((spell.first for spell in group.spells), key=lambda record: record.time)
        seconds = sum(spell.seconds for spell in spells)
        if not self._live or seconds < self._limits["count"] or first.kind is LogKind.EVENTS:
            return False
        if context.age(first.host, first.time) > self._limits["window"]:
            return False  # by now it is part of the history itself
        asked_about, is_new = self._answers.get(group.key, (None, False))
        if asked_about != first.time and len(self.questions) < _MOST_OPEN_QUESTIONS:
            usual_gap = (max(spell.last.time for spell in spells) - first.time) / max(1, seconds - 1)
            self.questions.append(ShapeQuestion(group.key, first, max(self._limits["history"], 3 * usual_gap)))
        return is_new

    def _findings(self, errors: Sequence[Unexplained], harm: Harm) -> Iterator[Finding]:
        weighed = sorted((_weighed(error, harm) for error in errors), key=_urgency)
        most = max(1, int(self._limits["most"]))
        # In the order of the log, since a line is listed under the first one that it follows.
        for rank, error in sorted(enumerate(weighed[:most], 1), key=lambda ranked: ranked[1].first.offset):
            yield finding_of(error, rank)
        if rest := weighed[most:]:
            yield overflow_finding(rest, self._failures.forgotten, most + 1)


def _weighed(error: Unexplained, harm: Harm) -> Unexplained:
    if finding := harm.that_came_with(error):
        return replace(error, is_grave=True, harm=finding.id)
    return replace(error, is_grave=harm.is_grave_by_itself(error))


def _urgency(error: Unexplained) -> tuple[object, ...]:
    """Sorts first the warnings, what is new or precedes an exit, failures before complaints, and then the latest."""
    pressing = error.is_grave, error.is_new, error.exit_status is not None, error.form, error.first.time
    return *(-each for each in pressing), error.first.offset, error.shape


def _with_companions(finding: Finding, records: Sequence[LogRecord]) -> Finding:
    room = _MOST_EVIDENCE - len(finding.evidence)
    cited = {(each.source, each.offset) for each in finding.evidence}
    more = [record for record in records if (record.source, record.offset) not in cited]
    if room <= 0 or not more:
        return finding
    return replace(finding, evidence=finding.evidence + cite(sorted(more, key=lambda each: each.time)[:room]))
