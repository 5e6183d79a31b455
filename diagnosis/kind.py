"""What is declared about a kind of finding: its severity, its thresholds, its causes, and what supersedes it."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, TypedDict

from ..model.finding import Evidence, Finding, Severity
from ..model.flow import Stage
from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.tuning import Limits
from .relations import Relation, same_place

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Particulars(TypedDict, total=False):
    """The fields of a `Finding` that a rule may leave out. Without a severity, the kind's counts."""

    severity: Severity
    evidence: tuple[Evidence, ...]
    job: JobKey | None
    pid: int | None
    count: int
    active: bool
    zoned: bool
    slots: tuple[str, ...]
    intent: Intent | None
    jobs: tuple[JobKey, ...]
    hosts: tuple[str, ...]
    spans: tuple[tuple[float, float], ...]
    parent: int | None
    detail: str
    rank: int
    caused_by: str | None
    is_second_hand: bool
    stage: Stage | None


class Layer(IntEnum):
    """How far a kind lies from the cause. In one place and at one time, a finding goes under one of a lower layer."""

    CAUSE = 0
    DAEMON = 1  # a daemon is down or sick
    ACCESS = 2  # daemons refuse each other
    CONTACT = 3  # they do not reach each other
    HARM = 4  # work stops
    LOCAL = 5  # it is about one job or process, and explains nothing else on its machine


class Tunable:
    """Thresholds that the configuration can change under `[thresholds.NAME]`. Times are in seconds."""

    def __init__(self, name: str, **thresholds: float) -> None:
        self.name = name
        self.thresholds = thresholds


class Link:
    """Stands for the findings of that kind for which all the relations hold."""

    def __init__(self, kind: "Kind", *relations: Relation) -> None:
        self.kind = kind
        self._relations = relations

    def holds(self, cause: Finding, symptom: Finding) -> bool:
        if symptom.active and not cause.active:
            return False
        return all(relation(cause, symptom) for relation in self._relations)


class Kind(Tunable):
    def __init__(
        self,
        name: str,
        severity: Severity,
        *,
        layer: Layer = Layer.CAUSE,
        stage: Stage | None = None,
        causes: Sequence[Link] = (),
        follows_its_own: Relation | None = None,
        superseded_by: Sequence[Link] = (),
        same_incident: Relation = same_place,
        **thresholds: float,
    ) -> None:
        """A finding is listed under the first of its `causes` that holds, or under one of its own kind that it follows.

        A second-hand finding is dropped where one of `superseded_by` holds, or a first-hand one is the `same_incident`.
        """
        super().__init__(name, **thresholds)
        self.severity = severity
        self.layer = layer
        self._stage = stage  # that its warnings hold up
        self.depth: int = max((cause.kind.depth + 1 for cause in causes), default=0)  # causes are judged first
        self.causes = list(causes)
        if follows_its_own:
            self.causes.append(Link(self, follows_its_own))
        self.superseded_by = [Link(self, same_incident), *superseded_by]

    def finding(
        self,
        host: str | None,
        subject: str,
        summary: str,
        remedy: str,
        since: float,
        last_seen: float,
        **particulars: "Unpack[Particulars]",
    ) -> Finding:
        if particulars.setdefault("severity", self.severity) is not Severity.INFO:
            particulars.setdefault("stage", self._stage)
        return Finding(
            kind=self.name,
            host=host,
            subject=subject,
            summary=summary,
            remedy=remedy,
            since=since,
            last_seen=last_seen,
            **particulars,
        )


class Thresholds:
    """Each kind's thresholds, with the configuration's changes."""

    def __init__(self, changes: Limits) -> None:
        self._changes = changes
        self._known: dict[Tunable, Mapping[str, float]] = {}

    def __getitem__(self, kind: Tunable) -> Mapping[str, float]:
        if kind not in self._known:
            self._known[kind] = {**kind.thresholds, **self._changes.get(kind.name, {})}
        return self._known[kind]
