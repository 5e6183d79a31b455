"""Keeps what the probes saw of each suspect, and runs the tests on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...model.finding import Finding
from ...model.investigation import Investigation, Outcome, Topic, Trial
from ...model.machine import LinkState, Machine
from ...model.observations import FromAfar, OnMachine
from ...model.state import State
from ...model.text import listed
from ..context.suspect import Suspect, SuspectContext
from ..facts.bounded import Recent
from ..kind import Thresholds
from ..phrases import brief
from ..unexplained.failures import Group
from . import credentials, from_afar, on_machine, peers
from .errors import most_telling
from .suspects import same_machine, suspects_of

_MOST_KEPT = 50
_KEPT_SECONDS = 1800  # longer than the pause between two investigations of one machine

Test = Callable[[Suspect], Trial | None]
_FROM_AFAR: dict[Topic, Test] = {
    Topic.NAME: from_afar.name,
    Topic.REACH: from_afar.reach,
    Topic.CLOCK: from_afar.clock,
    Topic.TRUST: from_afar.trust,
    Topic.PEERS: peers.peers,
    Topic.HISTORY: from_afar.history,
    Topic.REQUESTS: from_afar.requests,
    Topic.DISK: from_afar.disk,
}
_ON_MACHINE: dict[Topic, Test] = {
    Topic.TOKEN: credentials.token,
    Topic.KEY: credentials.key,
    Topic.CONFIGURATION: on_machine.configuration,
    Topic.FILES: on_machine.files,
}


@dataclass
class _Seen:
    time: float = 0.0
    afar: FromAfar | None = None
    inside: OnMachine | None = None
    failure: str = ""  # why a probe could not look


class Casebook:
    def __init__(self, thresholds: Thresholds, errors_on: Callable[[str], Iterable[Group]]) -> None:
        self._thresholds = thresholds
        self._errors_on = errors_on
        self._seen: Recent[str, _Seen] = Recent(_MOST_KEPT)
        self._names: Recent[str, str] = Recent(_MOST_KEPT)  # the full name, by the name or address that was asked for

    def take_from_afar(self, afar: FromAfar, now: float) -> None:
        self._names.put(afar["asked"], afar["host"])
        seen = self._seen.touch(afar["host"], _Seen)
        seen.afar, seen.time = afar, now

    def take_inside(self, host: str, inside: OnMachine, now: float) -> None:
        seen = self._seen.touch(host, _Seen)
        seen.inside, seen.time, seen.failure = inside, now, ""

    def take_failure(self, host: str, why: str, now: float) -> None:
        seen = self._seen.touch(self.name_of(host), _Seen)
        seen.failure, seen.time = why, now

    def name_of(self, host: str) -> str:
        return self._names.get(host, host)

    def suspects(self, state: State, findings: Sequence[Finding]) -> Iterator[Suspect]:
        if not self._seen:
            return
        named = [(self.name_of(host), finding) for finding in findings for host in suspects_of(finding)]
        for host, seen in self._seen.items():
            if abs(state.now - seen.time) <= _KEPT_SECONDS:
                harms = list({each.id: each for name, each in named if same_machine(name, host)}.values())
                yield self._suspect(host, seen, harms, state)

    def _suspect(self, host: str, seen: _Seen, harms: list[Finding], state: State) -> Suspect:
        machine = opened_machine(state, host)
        not_run = dict.fromkeys((topic.value for topic in _ON_MACHINE), "the machine is not open")
        if seen.failure:
            not_run = dict.fromkeys((topic.value for topic in Topic if topic is not Topic.DISK), seen.failure)
        skew = None
        if seen.afar:
            not_run |= seen.afar["not_run"]
            skew = seen.afar.get("skew")
            head = state.machine(seen.afar["head"]["name"])
            if machine and head and machine is not head:
                skew = machine.skew - head.skew
        if seen.inside:
            not_run |= seen.inside["not_run"]
        return Suspect(host, state.now, self._thresholds, harms, seen.afar, seen.inside, machine, skew, not_run)

    def investigate(self, suspect: Suspect) -> Iterator[SuspectContext]:
        error = most_telling(suspect, self._errors_on(suspect.host))
        results = {topic: test(suspect) for topic, test in (_FROM_AFAR | _ON_MACHINE).items()}
        logs = _logs_read(suspect)
        if logs and error:
            said = f"{error.source} says: {brief(error.text)}"
            results[Topic.LOGS] = Trial(Topic.LOGS, Outcome.FAILED, said, time=error.time)
        elif logs:
            results[Topic.LOGS] = Trial(Topic.LOGS, Outcome.SOUND, f"no error of that time is in {logs}")
        tests: list[Trial] = []
        for topic in Topic:
            if result := results.get(topic):
                tests.append(result)
            elif why := suspect.not_run.get(topic.value):
                tests.append(Trial(topic, Outcome.NOT_RUN, why))
        unlike = peers.telling_differences(suspect)
        investigation = Investigation(
            suspect.host,
            self._seen[suspect.host].time,
            tuple(tests),
            needs_opening=not logs and not suspect.is_head,
            differences=peers.describe(unlike) if unlike else "",
        )
        yield SuspectContext(suspect, investigation)


def opened_machine(state: State, host: str) -> Machine | None:
    connected = (each for each in state.machines.values() if each.link.state is LinkState.UP)
    return next((each for each in connected if same_machine(each.name, host)), None)


def _logs_read(suspect: Suspect) -> str:
    if suspect.machine:
        return "its logs"
    if suspect.afar and (names := suspect.afar.get("logs")):
        return listed(names, 3)
    return ""
