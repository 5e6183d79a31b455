"""Harm sets an unexplained error's severity. Without it the error is a note, so no list of harmless lines is whole."""

from collections.abc import Mapping, Sequence

from ...model.finding import Finding, Severity
from ...model.log import LogKind, LogRecord
from ..facts.runs.run import short_name
from ..kinds import JOB_FAILED, JOB_HELD
from .failures import Spell
from .forms import Form
from .restarts import Restarts
from .wording import Unexplained

_WITH_IT = 60.0  # seconds between an error's first line and a sign of the harm that it came with
_THE_JOBS_OWN = (JOB_FAILED.name, JOB_HELD.name)
_NOT_STARTED = 108  # a shadow's status when the slot has just gone to another job, as happens in every pool


class Harm:
    def __init__(
        self, findings: Sequence[Finding], limits: Mapping[str, float], restarts: Restarts, live: bool
    ) -> None:
        grave = [each for each in findings if each.active and each.severity is not Severity.INFO]
        self._has_findings = bool(grave)
        self._harms = [each for each in grave if each.stage or each.job_keys or each.severity is Severity.CRITICAL]
        self._limits = limits
        self._restarts = restarts
        self._live = live

    def that_came_with(self, error: Unexplained) -> Finding | None:
        """The finding of harm with which the error began. One that the log had before is part of the background."""
        first = error.first
        return next((each for each in self._harms if _is_in_its_place(first, each) and _began_with(first, each)), None)

    def is_grave_by_itself(self, error: Unexplained) -> bool:
        if error.first.excerpt and not self._has_findings:
            return True  # someone picked these lines out, and they show nothing else
        if self._floods(error):
            return True
        if all(self._restarts.is_shutdown(spell.first.time, spell.last.time) for spell in error.spells):
            return False
        if error.first.event is None and error.exit_status in (None, _NOT_STARTED):
            return False
        return not self._live or error.count >= self._limits["count"]  # on a live pool, some job always fails

    def _floods(self, error: Unexplained) -> bool:
        spells = [spell for spell in error.spells if not spell.is_at_full_debug]
        if error.form is not Form.FAILURE:
            return False
        if error.is_new:
            return sum(spell.count for spell in spells) >= self._limits["flood"]
        return any(map(self._is_flood, spells))

    def _is_flood(self, spell: Spell) -> bool:
        windows = max(1.0, (spell.last.time - spell.first.time) / max(1.0, self._limits["flood_window"]))
        return spell.count / windows >= self._limits["flood"]


def _is_in_its_place(record: LogRecord, harm: Finding) -> bool:
    if harm.job_keys and not harm.stage:
        if record.job:
            return any(key.id == record.job for key in harm.job_keys)
        if harm.kind in _THE_JOBS_OWN and record.kind not in (LogKind.STARTER, LogKind.SHADOW):
            return False  # a job's own trouble is no sign that another daemon's error matters
    hosts = {short_name(host) for host in (harm.host, *harm.hosts, *(each.host for each in harm.evidence)) if host}
    return record.host is None or not hosts or short_name(record.host) in hosts


def _began_with(record: LogRecord, harm: Finding) -> bool:
    signs = [harm.since, *(each.time for each in harm.evidence if each.time is not None)]
    return any(abs(record.time - time) <= _WITH_IT for time in signs)
