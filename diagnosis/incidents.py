"""One fault is one incident: what stands in one place at one time is listed under the finding that explains most."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..model.finding import Finding, Severity
from ..model.flow import Stage
from ..model.state import Mode, State
from .facts.runs.run import read_place, short_name
from .kind import Layer
from .kinds import COLLECTOR_UNREACHABLE, HUNG_DAEMON, STAGE_FAILURE
from .relations import NEAR, same_job
from .rule import built_in_kinds

_BETWEEN_TRIES = 1200.0  # live, a daemon may try again only after so many seconds, and a finding dates from first sight
_OF_A_WHOLE_SCHEDD = (Stage.SUBMIT, Stage.MATCH)  # these fail beside the other stages, and not for them
_ORDER = list(Stage)
_ON_THE_WAY_TO_THE_COLLECTOR = ("COLLECTOR", "SHARED_PORT")


def layer_of(finding: Finding) -> Layer:
    kind = built_in_kinds().get(finding.kind)
    layer = kind.layer if kind else Layer.LOCAL  # a site's own rule may be about anything
    if layer is Layer.LOCAL and finding.stage:
        return Layer.HARM
    return layer


def _precedence(finding: Finding) -> tuple[object, ...]:
    """The lower explains more. Among causes the graver goes first, so that a crash is not put down to slow DNS."""
    layer = layer_of(finding)
    stage = _ORDER.index(finding.stage) if finding.stage else -1
    is_of_a_schedd, is_of_the_pool = finding.stage in _OF_A_WHOLE_SCHEDD, finding.stage is Stage.JOIN
    by_place = (max(layer, Layer.DAEMON), is_of_a_schedd, not (is_of_the_pool and layer is Layer.HARM))
    return *by_place, -finding.severity.rank, finding.is_second_hand, layer, stage, finding.since, finding.id


class _Places:
    """Tells where a finding stands, by names that are equal for one machine, and when, on one clock."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._names: dict[str, str] | None = None

    def name(self, host: str | None) -> str | None:
        if host is None:
            return None
        if host[:1].isdigit() or ":" in host:
            return short_name(self._name_by_address().get(host, host))
        return short_name(host)

    def _name_by_address(self) -> Mapping[str, str]:
        if self._names is None:
            machines = self._state.pool.machines.values() if self._state.pool else ()
            startds = ((machine.name, machine.startd) for machine in machines)
            self._names = {read_place(each.address)[2] or "": name for name, each in startds if each and each.address}
        return self._names

    def of(self, finding: Finding) -> list[str | None]:
        """Its own host first. The other hosts of a job's trouble are only where it ran, and are no suspects."""
        others = finding.hosts
        if layer_of(finding) >= Layer.HARM and finding.kind != STAGE_FAILURE.name:
            others = ()
        return list(dict.fromkeys(map(self.name, (finding.host, *others))))

    def overlap(self, one: Finding, other: Finding) -> bool:
        margin = NEAR
        if self._state.mode is not Mode.FILES and one.active and other.active:
            skews = (machine.skew for host in (one.host, other.host) if (machine := self._state.machine(host)))
            margin = _BETWEEN_TRIES + max(map(abs, skews), default=0.0)
        return one.since <= other.last_seen + margin and other.since <= one.last_seen + margin


def link_by_place(findings: Sequence[Finding], state: State) -> Iterator[Finding]:
    """Gives a cause to each finding that its kind's own links have left without one, if there is one in its place."""
    places = _Places(state)
    grave = [each for each in findings if each.severity is not Severity.INFO and layer_of(each) is not Layer.LOCAL]
    by_place: defaultdict[str | None, list[Finding]] = defaultdict(list)
    by_job: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(grave, key=_precedence):
        layer = layer_of(finding)
        for place in places.of(finding):
            by_place[place].append(finding)
        if layer is Layer.HARM:
            for job in finding.job_keys:
                by_job[job.id].append(finding)
    is_below = _descent(findings)
    for finding in findings:
        if finding.caused_by is None and grave:
            causes = (each for each in _candidates(finding, places, by_place, by_job) if not is_below(each, finding))
            if cause := next((each for each in causes if _can_explain(each, finding, places)), None):
                finding = replace(finding, caused_by=cause.id)
        yield finding


def _descent(findings: Sequence[Finding]) -> Callable[[Finding, Finding], bool]:
    """Makes the test of whether a finding is another, or is already listed under it."""
    causes = {each.id: each.caused_by for each in findings}

    def is_below(finding: Finding, other: Finding) -> bool:
        name: str | None = finding.id
        for _ in causes:
            if name is None or name == other.id:
                break
            name = causes.get(name)
        return name == other.id

    return is_below


def _candidates(
    symptom: Finding,
    places: _Places,
    by_place: Mapping[str | None, list[Finding]],
    by_job: Mapping[str, list[Finding]],
) -> Iterator[Finding]:
    """The findings that may explain it, the likeliest first."""
    layer = layer_of(symptom)
    of_its_jobs = {id(each): each for job in symptom.job_keys for each in by_job.get(job.id, ())}
    harms = [each for each in of_its_jobs.values() if same_job(each, symptom)]
    if layer is Layer.LOCAL:
        # One that has seen a process knows more than the harm does, unless that has other victims as well.
        yield from (each for each in harms if symptom.pid is None or len(each.jobs) > 1)
        for host in symptom.hosts if symptom.job_keys else ():
            yield from (each for each in by_place.get(places.name(host), ()) if _is_cut_off(each, host, places))
        return
    for place in places.of(symptom):
        here = by_place.get(place, [])
        has_harm = any(each.stage and places.overlap(each, symptom) for each in here)
        for each in here:
            if _precedence(each) >= _precedence(symptom):
                break
            if _takes(each, symptom, has_harm) and place in (places.name(each.host), places.name(symptom.host)):
                yield each
    yield from (each for each in harms if _precedence(each) < _precedence(symptom))


def _is_cut_off(harm: Finding, host: str, places: _Places) -> bool:
    """True if that machine is out of reach or out of the pool, which explains the trouble of any job that needs it."""
    return harm.stage in (Stage.JOIN, Stage.CLAIM) and places.name(harm.host) == places.name(host)


def _takes(cause: Finding, symptom: Finding, has_harm: bool) -> bool:
    """Two causes in one place stay two, unless they are of one kind and jobs suffer there."""
    layer = layer_of(symptom)
    if cause.kind == symptom.kind and layer is not Layer.HARM:
        return has_harm
    if layer is Layer.CAUSE:
        return False
    if cause.subject == "NEGOTIATOR" and symptom.stage not in (None, Stage.MATCH):
        return False  # it takes no part in any other stage
    if symptom.kind == COLLECTOR_UNREACHABLE.name and cause.kind == HUNG_DAEMON.name:
        return cause.subject in _ON_THE_WAY_TO_THE_COLLECTOR  # any other may hang because it waits for the collector
    if layer is Layer.DAEMON:
        return has_harm and layer_of(cause) is Layer.CAUSE
    if layer_of(cause) is Layer.HARM and cause.stage is not symptom.stage and cause.host == symptom.host:
        return cause.stage not in _OF_A_WHOLE_SCHEDD and symptom.stage is not Stage.SUBMIT
    return True


def _can_explain(cause: Finding, symptom: Finding, places: _Places) -> bool:
    if symptom.active and not cause.active:
        return False
    if symptom.severity is Severity.INFO and layer_of(symptom) < Layer.HARM:
        return False
    return places.overlap(cause, symptom)
