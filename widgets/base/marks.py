"""Which rows a finding applies to."""

from collections.abc import Iterable, Mapping

from ...model.finding import Finding, Severity
from ...model.slot import Slot


class _JobIndex:
    """Kept from one state to the next, and shared by the panes: each finding may name a thousand jobs."""

    def __init__(self) -> None:
        self._findings: list[Finding] = []
        self._by_job: dict[str | int, Finding] = {}

    def of(self, findings: list[Finding]) -> Mapping[str | int, Finding]:
        """The first of them for each job, on any host."""
        if not findings:
            return {}
        if findings != self._findings:
            self._findings = findings
            self._by_job = {job: each for each in reversed(findings) for job in (each.subject, *each.jobs)}
        return self._by_job


_JOB_INDEX = _JobIndex()


class Marks:
    """The gravest active finding for each subject (slot, job, daemon, host) and each process."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        self._gravest: dict[tuple[str | None, str | int], Finding] = {}
        active = sorted((each for each in findings if each.active), key=lambda each: -each.severity.rank)
        for finding in active:
            for name in (finding.subject, finding.pid, *finding.slots):
                if name is not None:
                    self._gravest.setdefault((finding.host, name), finding)
        self._hosts = {host for host, _ in self._gravest}
        self._of_jobs = _JOB_INDEX.of([each for each in active if each.subject == each.job])

    def finding(self, host: str | None, *names: str | int | None) -> Finding | None:
        found: list[Finding | None] = []
        for name in names:
            if name is not None:
                found += self._gravest.get((host, name)), self._gravest.get((None, name)), self._of_jobs.get(name)
        return max(filter(None, found), key=lambda finding: finding.severity.rank, default=None)

    def severity(self, host: str | None, *names: str | int | None) -> Severity | None:
        finding = self.finding(host, *names) if self._gravest else None
        return finding.severity if finding else None

    def of_slot(self, slot: Slot) -> Severity | None:
        """A sort asks it of every slot in the pool, and few have a finding."""
        if slot.host in self._hosts or None in self._hosts or slot.job in self._of_jobs:
            return self.severity(slot.host, slot.name, slot.job)
        return None
