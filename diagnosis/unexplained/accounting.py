"""Which failure lines are evidence of a finding. A rule need only cite lines: their repeats and companions follow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ...model.finding import Finding, Severity
from ...model.log import LogKind, LogRecord
from ..facts.runs.run import short_name
from ..kinds import DAG_FAILED
from .failures import Group, Spell, telling_line_of
from .shapes import shape_of

_TOGETHER = 2.0  # seconds between lines of one log that tell of one failure
_AROUND = 60.0  # by which a line may lie outside its finding's time
_CONNECTIONS_MEND = 120.0


class Accounts:
    def __init__(self, findings: Sequence[Finding], elsewhere: Sequence[Finding]) -> None:
        """`elsewhere` are the findings from processes and ads, which cite no lines."""
        self._by_shape: defaultdict[str, list[Finding]] = defaultdict(list)
        self._by_log: defaultdict[tuple[str | None, str], list[tuple[float, Finding]]] = defaultdict(list)
        self._by_job: defaultdict[str, list[Finding]] = defaultdict(list)
        self._by_host: defaultdict[str | None, list[tuple[float, Finding]]] = defaultdict(list)  # those about jobs
        for finding in findings:
            for evidence in finding.evidence:
                self._by_shape[_shape(evidence.text)].append(finding)
                if evidence.time is not None:
                    for host in {evidence.host, evidence.host or finding.host}:
                        self._by_log[host, evidence.source].append((evidence.time, finding))
                    for host in _places(finding):
                        self._by_host[host].append((evidence.time, finding))
            for job in {key.id for key in finding.job_keys}:
                self._by_job[job].append(finding)
        self._outages = [each for each in (*findings, *elsewhere) if each.severity is not Severity.INFO]

    def explaining(self, group: Group) -> Iterator[tuple[Spell, Finding]]:
        """Yields the spells that belong to a finding, each with that finding."""
        repeated = self._by_shape.get(group.key.shape, ())
        accompanied = list(self._accompanied(group))
        for spell in group.spells:
            candidates = [*repeated, *accompanied, *self._of_its_jobs(spell), *self._beside(spell.first)]
            finding = next((each for each in candidates if _lies_within(spell, each, _AROUND)), None)
            finding = finding or self._of_its_dag(spell)
            if finding:
                yield spell, finding

    def cites(self, finding: Finding, group: Group) -> bool:
        return any(each is finding for each in self._by_shape.get(group.key.shape, ()))

    def breaks_connections(self, spell: Spell) -> bool:
        """True if some fault was under way, for which any daemon may have lost a connection."""
        return any(_lies_within(spell, finding, _CONNECTIONS_MEND) for finding in self._outages)

    def _accompanied(self, group: Group) -> Iterator[Finding]:
        """A shape that began with a finding goes on with it, though the finding cites only some of its rounds."""
        for spell in group.spells:
            for finding in self._beside(spell.first):
                if not any(each.first.time < min(finding.since, spell.first.time) - _AROUND for each in group.spells):
                    yield finding

    def _beside(self, record: LogRecord) -> Iterator[Finding]:
        cited = self._by_log.get((record.host, record.source), [])
        if record.kind is LogKind.STARTER:  # it fails there, and the finding cites the submit side
            cited = cited + self._by_host.get(record.host and short_name(record.host), [])
        for time, finding in cited:
            other_job = record.job and finding.job and not self._is_about(finding, record.job)
            if abs(time - record.time) <= _TOGETHER and not other_job:
                yield finding

    def _is_about(self, finding: Finding, job: str) -> bool:
        return any(each is finding for each in self._by_job.get(job, ()))

    def _of_its_jobs(self, spell: Spell) -> list[Finding]:
        found = [self._by_job.get(job, []) for job in spell.jobs]
        return found[0] if found and all(found) else []

    def _of_its_dag(self, spell: Spell) -> Finding | None:
        """One DAG's log tells one story."""
        if spell.first.kind is not LogKind.DAGMAN:
            return None
        cited = self._by_log.get((spell.first.host, spell.first.source), ())
        return next((finding for _, finding in cited if finding.kind == DAG_FAILED.name), None)


def _places(finding: Finding) -> set[str | None]:
    """Where a finding's jobs ran. None stands for logs that do not tell whose they are."""
    if not (finding.job or finding.jobs):
        return set()
    return {None, *(short_name(host) for host in (finding.host, *finding.hosts) if host)}


def _lies_within(spell: Spell, finding: Finding, margin: float) -> bool:
    times = [finding.since, finding.last_seen, *(each.time for each in finding.evidence if each.time is not None)]
    return min(times) - margin <= spell.first.time and spell.last.time <= max(times) + margin


@lru_cache(maxsize=4096)
def _shape(cited: str) -> str:
    return shape_of(telling_line_of(cited))
