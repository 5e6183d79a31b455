"""Which rows a finding applies to."""

from collections.abc import Iterable, Mapping, Sequence

from ...model.finding import Finding, Severity
from ...model.job_key import JobKey
from ...model.slot import Slot

_ByJob = Mapping[str, Sequence[tuple[JobKey, Finding]]]  # by the job's id, the gravest first


class Marks:
    """The gravest active finding for each subject (slot, job, daemon, host) and each process."""

    def __init__(
        self, findings: Iterable[Finding] = (), earlier: "Marks | None" = None, several_schedds: bool = False
    ) -> None:
        """Reuses the index of jobs in `earlier` if their findings are the same: each may name a thousand jobs."""
        self.several_schedds = several_schedds
        self._gravest: dict[tuple[str | None, str | int], Finding] = {}
        active = sorted((each for each in findings if each.active), key=lambda each: -each.severity.rank)
        for finding in active:
            for name in (finding.subject, finding.pid, *finding.slots):
                if name is not None:
                    self._gravest.setdefault((finding.host, name), finding)
        self._hosts = {host for host, _ in self._gravest}
        self._job_findings: list[Finding] = [each for each in active if each.is_about_a_job]
        self._of_jobs: _ByJob  # on any host
        if earlier and earlier._job_findings == self._job_findings:
            self._of_jobs = earlier._of_jobs
        else:
            self._of_jobs = _by_job(self._job_findings)

    def finding(self, host: str | None, *names: JobKey | str | int | None) -> Finding | None:
        found: list[Finding | None] = []
        for name in names:
            if isinstance(name, JobKey):
                found.append(self._of_job(name))
            elif name is not None:
                found += self._gravest.get((host, name)), self._gravest.get((None, name))
        return max(filter(None, found), key=lambda finding: finding.severity.rank, default=None)

    def _of_job(self, job: JobKey) -> Finding | None:
        for named, finding in self._of_jobs.get(job.id, ()):
            if self.is_one_job(named, job):
                return finding
        return None

    def is_one_job(self, one: JobKey, other: JobKey | None) -> bool:
        """True if both keys name one job. A key without a schedd matches only if the pool has no second schedd."""
        if self.several_schedds:
            return one == other and one.schedd is not None
        return one.may_be(other)

    def severity(self, host: str | None, *names: JobKey | str | int | None) -> Severity | None:
        if not self._gravest:
            return None
        finding = self.finding(host, *names)
        return finding.severity if finding else None

    def of_slot(self, slot: Slot) -> Severity | None:
        """The slot's gravest severity. Most slots are ruled out cheaply, since a sort asks about the whole pool."""
        if slot.host in self._hosts or None in self._hosts or slot.job in self._of_jobs:
            return self.severity(slot.host, slot.name, slot.job_key)
        return None


def _by_job(findings: Iterable[Finding]) -> _ByJob:
    found: dict[str, list[tuple[JobKey, Finding]]] = {}
    for finding in findings:
        for job in finding.job_keys:
            found.setdefault(job.id, []).append((job, finding))
    return found
