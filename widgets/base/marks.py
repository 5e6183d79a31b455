"""Which rows a finding applies to."""

from collections.abc import Iterable

from ...model.finding import Finding, Severity
from ...model.slot import Slot


class Marks:
    """The gravest active finding for each subject (slot, job, daemon, host) and each process."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        self._gravest: dict[tuple[str | None, str | int], Finding] = {}
        for finding in sorted(findings, key=lambda finding: -finding.severity.rank):
            if not finding.active:
                continue
            for name in (finding.subject, finding.pid, *finding.slots):
                if name is not None:
                    self._gravest.setdefault((finding.host, name), finding)
            if finding.subject == finding.job:
                for job in (finding.subject, *finding.jobs):
                    self._gravest.setdefault((None, job), finding)

    def finding(self, host: str | None, *names: str | int | None) -> Finding | None:
        found = (self._gravest.get((where, name)) for name in names if name is not None for where in (host, None))
        return max(filter(None, found), key=lambda finding: finding.severity.rank, default=None)

    def severity(self, host: str | None, *names: str | int | None) -> Severity | None:
        finding = self.finding(host, *names) if self._gravest else None
        return finding.severity if finding else None

    def of_slot(self, slot: Slot) -> Severity | None:
        return self.severity(slot.host, slot.name, slot.job)
