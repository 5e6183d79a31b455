"""Which rows a finding applies to."""

from collections.abc import Iterable, Mapping

from ...model.finding import Finding, Severity
from ...model.slot import Slot


class Marks:
    """The gravest active finding for each subject (slot, job, daemon, host) and each process."""

    def __init__(self, findings: Iterable[Finding] = (), earlier: "Marks | None" = None) -> None:
        """The earlier marks lend their index of jobs, if it still holds: each finding may name a thousand."""
        self._gravest: dict[tuple[str | None, str | int], Finding] = {}
        active = sorted((each for each in findings if each.active), key=lambda each: -each.severity.rank)
        for finding in active:
            for name in (finding.subject, finding.pid, *finding.slots):
                if name is not None:
                    self._gravest.setdefault((finding.host, name), finding)
        self._hosts = {host for host, _ in self._gravest}
        self._job_findings: list[Finding] = [each for each in active if each.subject == each.job]
        self._of_jobs: Mapping[str | int, Finding]  # on any host
        if earlier and earlier._job_findings == self._job_findings:
            self._of_jobs = earlier._of_jobs
        else:
            self._of_jobs = {job: each for each in reversed(self._job_findings) for job in (each.subject, *each.jobs)}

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
