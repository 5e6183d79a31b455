"""One line that shows work flowing through the stages, and where it is held up."""

from collections.abc import Iterator, Sequence

from ...model.finding import Finding, Severity
from ...model.flow import Flow, Stage, StageFlow
from ...model.names import short_host
from ...model.text import counted, listed
from ...themes.tones import Tone
from ..base.cells import SEVERITY_TONES
from ..base.lines import Line, Lines
from ..base.spans import Span, joined, spread, width_of

# What the jobs at a stage are called, in the order in which they are given up for lack of room.
_PRESENT = {
    Stage.CLAIM: "matched",
    Stage.START: "starting",
    Stage.INPUT: "fetching",
    Stage.OUTPUT: "sending",
    Stage.RUN: "running",
    Stage.MATCH: "idle",
}


def _rate(per_minute: float | None) -> str:
    """At most four cells. A trickle must not read as a standstill."""
    if per_minute is None:
        return "-"
    if 0 < per_minute < 0.95:
        return f"{max(0.1, per_minute):.1f}"
    if per_minute < 999.5:
        return f"{per_minute:.0f}"
    if per_minute < 9950:
        return f"{per_minute / 1000:.1f}k"
    return f"{per_minute / 1000:.0f}k"


class FlowStrip(Lines):
    DEFAULT_CSS = "FlowStrip { height: 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._flow: Flow = ()
        self._findings: dict[str, Finding] = {}
        self.display = False

    def show(self, flow: Flow, findings: Sequence[Finding]) -> None:
        self._flow = flow
        self._findings = {finding.id: finding for finding in findings if finding.stage}
        self.display = bool(flow)
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        left: list[Span] = []
        right: list[Span] = []
        for left, right in self._forms():
            if width_of(left) + width_of(right) + (4 if right else 2) <= width:
                break
        return [Line([(" ", Tone.PLAIN), *spread(left, right, width - 2)])]

    def _forms(self) -> Iterator[tuple[list[Span], list[Span]]]:
        """Yields the line's left and right part, from the longest form to the shortest."""
        label: list[Span] = [("Jobs/min ", Tone.HEADING)]
        with_counts = list(_PRESENT)
        for dropped in (0, 4, len(with_counts)):
            stages = self._stages(" › ", with_counts[dropped:])
            yield [*label, (" ", Tone.PLAIN), *stages], joined([self._where_held_up(), self._machines()])
        failing_join = self._machines(only_if_failing=True)
        for gap in (" › ", " "):
            yield [*label, *self._stages(gap)], failing_join
        yield [*self._stages(" "), (" /min", Tone.MUTED)], failing_join
        yield self._stages("›"), failing_join
        yield self._stages("›", with_rates=False), failing_join

    def _stages(self, gap: str, with_counts: Sequence[Stage] = (), with_rates: bool = True) -> list[Span]:
        parts: list[list[Span]] = []
        for each in self._flow:
            if each.stage is Stage.JOIN:
                continue
            part = [self._label(each)]
            if with_rates:
                part.append((f" {_rate(each.per_minute)}", Tone.PLAIN if each.per_minute else Tone.MUTED))
            if each.present and each.stage in with_counts:
                part.append((f" ({each.present:,} {_PRESENT[each.stage]})", Tone.MUTED))
            parts.append(part)
        return joined(parts, gap)

    def _label(self, stage: StageFlow) -> Span:
        if not stage.is_held_up:
            return stage.stage.value, Tone.MUTED
        severity = self._severity(stage)
        sign = "✗" if severity is Severity.CRITICAL else "!"
        return f"{sign}{stage.stage.value}", SEVERITY_TONES[severity]

    def _holding_up(self, stage: StageFlow) -> list[Finding]:
        return [self._findings[name] for name in stage.held_up_by if name in self._findings]

    def _severity(self, stage: StageFlow) -> Severity:
        if any(finding.severity is Severity.CRITICAL for finding in self._holding_up(stage)):
            return Severity.CRITICAL
        return Severity.WARNING

    def _machines(self, only_if_failing: bool = False) -> list[Span]:
        join = next((each for each in self._flow if each.stage is Stage.JOIN), None)
        if join is None or (only_if_failing and not join.is_held_up):
            return []
        if only_if_failing or join.present is None:
            return [self._label(join)]
        return [self._label(join), (f" {counted(join.present, 'machine')}", Tone.MUTED)]

    def _where_held_up(self) -> list[Span]:
        places: list[list[Span]] = []
        for stage in self._flow:
            if not stage.is_held_up:
                continue
            place = stage.stage.value
            if hosts := sorted({short_host(finding.host) for finding in self._holding_up(stage) if finding.host}):
                place += f" on {listed(hosts, 2)}"
            places.append([(place, SEVERITY_TONES[self._severity(stage)])])
        if not places:
            return []
        return [("Held up at ", Tone.PLAIN), *joined(places, "; ")]
