"""The machine at a glance. Its height is fixed, and each line has shorter forms for narrow terminals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...model.finding import Finding, Severity
from ...model.join import outer_slot
from ...model.machine import Daemon, Freshness, LinkState, Machine
from ...model.process import Process
from ...model.resources import Pressure
from ...model.state import Mode, State
from ...model.text import clock_time, counted, size
from ...themes.tones import Tone
from ..base.cells import SEVERITY_TONES, brief, gauge, short_host
from ..base.lines import Line, Lines
from ..base.marks import Marks
from ..base.notice import all_clear
from ..base.spans import Span, joined, spread, width_of
from ..machine.pressure import HIGH_PRESSURE, pressure_spans
from ..machine.slots import slot_totals
from ..pool.totals import pool_totals

_SHORT_SOURCES = {"processes": "ps", "collector": "coll"}
_ORDER = ("MASTER", "STARTD", "SCHEDD", "NEGOTIATOR", "COLLECTOR", "", "SHARED_PORT", "PROCD")  # "": any other
_SILENCE = 5.0  # seconds for which a query may be out before the light changes


class Glance(NamedTuple):
    state: State = State()
    machine: Machine | None = None
    findings: Sequence[Finding] = ()  # without the dismissed
    past: bool = False
    on_pool: bool = False  # a view of the pool is in sight


def daemon_light(machine: Machine, daemon: Daemon, marks: Marks) -> tuple[Span, str]:
    """The light, and a word where it is not well."""
    process = machine.processes.get(daemon.pid or -1)
    finding = marks.finding(machine.name, daemon.name)
    silent_since = daemon.contact.silent_since
    if machine.link.state is LinkState.DOWN:
        return ("?", Tone.MUTED), ""
    is_back = finding is not None and process is not None and _has_recovered(finding, process)
    if finding and finding.severity is not Severity.INFO and not is_back:
        word = finding.kind.removesuffix("-daemon").removeprefix("daemon-").removeprefix("collector-")
        if finding.kind == "hung-daemon" and finding.severity is Severity.WARNING:
            word = "silent"  # it may only be busy
        return ("✗" if finding.severity is Severity.CRITICAL else "!", SEVERITY_TONES[finding.severity]), word
    if not machine.processes and not machine.usage.cpus:  # rebuilt from logs
        return ("○", Tone.MUTED), ""
    if daemon.pid is None or (process and process.is_zombie):
        return ("✗", Tone.CRITICAL), "down"
    if process and process.is_stopped:
        return ("✗", Tone.CRITICAL), "stopped"
    if silent_since is not None and machine.time - silent_since >= _SILENCE:
        return ("!", Tone.WARNING), "silent"
    return (("!", Tone.WARNING), "no reply") if daemon.contact.error else (("●", Tone.GOOD), "")


def _has_recovered(finding: Finding, process: Process) -> bool:
    """A crash stays listed for an hour, but the light shows the daemon that runs now."""
    if finding.kind not in ("daemon-crash", "restart-loop"):
        return False
    return finding.pid != process.pid and process.started >= finding.last_seen - 1


def _place(daemon: Daemon) -> tuple[int, str]:
    """A light keeps its place when its daemon is restarted, or is down."""
    return _ORDER.index(daemon.name if daemon.name in _ORDER else ""), daemon.name


def _lights(machine: Machine, marks: Marks, short: int) -> list[Span]:
    parts: list[list[Span]] = []
    glideins = {each.master for each in machine.installations if outer_slot(each.master, machine.processes)}
    for daemon in sorted((each for each in machine.daemons if each.master not in glideins), key=_place):
        (light, tone), word = daemon_light(machine, daemon, marks)
        name = daemon.name.lower()
        if word:
            parts.append([(f"{light} {name} {word}", tone)])
        else:
            parts.append([(light + ("" if short else " "), tone), (name[: (20, 20, 4, 0)[short]], Tone.MUTED)])
    if glideins:
        parts.append(_glideins_light(machine, glideins))
    return joined(parts, " " if short else "  ")


def _glideins_light(machine: Machine, masters: set[int | None]) -> list[Span]:
    """One for all: a node may run a hundred, and their daemons have the names of its own."""
    unwell = {each.master for each in machine.daemons if daemon_light(machine, each, Marks())[1]} & masters
    if unwell:
        return [(f"! {len(unwell)} of {counted(len(masters), 'glidein')}", Tone.WARNING)]
    light = ("? ", Tone.MUTED) if machine.link.state is LinkState.DOWN else ("● ", Tone.GOOD)
    return [light, (counted(len(masters), "glidein"), Tone.MUTED)]


def _ages(sources: Iterable[Freshness], now: float, short: bool) -> list[Span]:
    parts: list[list[Span]] = []
    for each in {each.source: each for each in sources}.values():
        name = _SHORT_SOURCES.get(each.source, each.source) if short else each.source
        if each.time is None:
            age: Span = ("failed", Tone.WARNING) if each.error else ("…", Tone.MUTED)
        elif each.error or now - each.time > 2 * each.interval + 3:
            age = (brief(now - each.time) + "!", Tone.WARNING)
        else:
            age = (brief(now - each.time), Tone.PLAIN)
        parts.append([(name + " ", Tone.MUTED), age])
    return [("age: ", Tone.MUTED), *joined(parts, " " if short else "  ")] if parts else []


def _usage(machine: Machine, bar: int, roomy: bool) -> list[Span]:
    usage = machine.usage
    if not usage.cpus:
        return []

    def meter(label: str, share: float, figure: str, rest: str) -> list[Span]:
        drawn: list[Span] = [*gauge(share, bar), (" ", Tone.PLAIN)] if bar else []
        return [(label, Tone.MUTED), *drawn, (figure, Tone.PLAIN), (rest, Tone.MUTED)]

    busy = "  …" if usage.cpu is None else f"{usage.cpu:2.0f}%"
    memory = usage.memory_used / max(1, usage.memory_total)
    loads = " ".join(f"{load:.1f}" for load in usage.load[: 3 if bar > 8 else 1])
    return joined(
        [
            meter("CPU ", (usage.cpu or 0) / 100, busy, f" of {usage.cpus}"),
            meter("Mem ", memory, size(usage.memory_used), f"/{size(usage.memory_total)}"),
            [("Load ", Tone.MUTED), (loads, Tone.PLAIN)] if loads else [],
            _pressure(usage.pressure, in_full=roomy),
        ]
    )


def _pressure(pressure: Pressure | None, in_full: bool) -> list[Span]:
    """With little room, only a high pressure on memory or I/O: that on the CPUs shows in the load."""
    if pressure is None:
        return []
    if in_full:
        return [("Pressure: ", Tone.MUTED), *pressure_spans(pressure)]
    share, name = max((pressure.memory, "mem"), (pressure.io, "I/O"))
    return [(f"{name} wait {share:.0f}%", Tone.WARNING)] if share >= HIGH_PRESSURE else []


def _newest_record(state: State) -> list[Span]:
    if state.mode is not Mode.FILES or not state.now:
        return []
    return [("Newest record ", Tone.MUTED), (clock_time(state.now, False, "%Y-%m-%d %H:%M:%S"), Tone.PLAIN)]


def _verdict(glance: Glance) -> list[Span]:
    counts = Counter(finding.severity for finding in glance.findings if finding.active)
    parts: list[list[Span]] = []
    if counts[Severity.CRITICAL]:
        parts.append([(f" {counts[Severity.CRITICAL]} critical ", Tone.ALARM)])
    if counts[Severity.WARNING]:
        parts.append([(counted(counts[Severity.WARNING], "warning"), Tone.WARNING)])
    if counts[Severity.INFO]:
        parts.append([(f"{counts[Severity.INFO]} info", Tone.INFO)])
    if dismissed := len(glance.state.findings) - len(glance.findings):
        parts.append([(f"{dismissed} dismissed", Tone.MUTED)])
    if spots := glance.state.blind_spots:
        parts.append([(f"{len(spots)} unseen", Tone.WARNING if any(spot.blocking for spot in spots) else Tone.MUTED)])
    return joined(parts) or all_clear(glance.state, briefly=True)


def _identity(glance: Glance, short: int) -> list[Span]:
    machine, state = glance.machine, glance.state
    mode = {Mode.LIVE: "PAST" if glance.past else "", Mode.FILES: "FILES", Mode.REPLAY: "REPLAY"}[state.mode]
    badge = mode if short and machine else f"condortop {mode}".strip()
    parts: list[list[Span]] = [[(f" {badge} ", Tone.BADGE)] if badge else []]
    if machine:
        parts.append([(short_host(machine.name) if short > 1 else machine.name, Tone.STRONG)])
        if len(state.machines) > 1 and machine.key in state.machines:
            parts.append([(f"({list(state.machines).index(machine.key) + 1}/{len(state.machines)})", Tone.ACCENT)])
        if machine.version:
            parts.append([(machine.version if short else f"HTCondor {machine.version}", Tone.MUTED)])
        if machine.user and not short:
            parts.append([(f"as {machine.user}", Tone.MUTED)])
    return joined(parts, " " if short else "  ")


def _totals(glance: Glance, in_full: bool) -> list[Span]:
    slots, pool = glance.machine.slots if glance.machine else (), glance.state.pool
    return pool_totals(pool, in_full) if pool and (glance.on_pool or not slots) else slot_totals(slots, in_full)


def _first_that_fits(width: int, forms: Iterable[tuple[list[Span], list[Span]]]) -> Line:
    left: list[Span] = []
    right: list[Span] = []
    for left, right in forms:
        if width_of(left) + width_of(right) + 4 <= width:
            break
    return Line([(" ", Tone.PLAIN), *spread(left, right, width - 2)])


class MachineHeader(Lines):
    DEFAULT_CSS = "MachineHeader { height: 3; }"

    def __init__(self) -> None:
        super().__init__()
        self._glance = Glance()

    def show(self, glance: Glance) -> None:
        self._glance = glance
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        glance, state = self._glance, self._glance.state
        machine = glance.machine or Machine("", "")
        marks = Marks(each for each in state.findings if not each.is_about_a_job)  # the lights are of daemons
        verdict = _verdict(glance)
        sources = (*machine.freshness, *(state.pool.freshness if state.pool else ()))
        ages = [_ages(sources, state.now, short) for short in (False, True)] + [list[Span]()]
        top = ((_identity(glance, short), ages[brisk]) for short, brisk in ((0, 0), (1, 0), (1, 1), (2, 1), (2, 2)))
        roomy = width >= 160
        middle = (
            (_usage(machine, bar, roomy) or _newest_record(state), [] if in_full is None else _totals(glance, in_full))
            for bar, in_full in ((20, True), (10, True), (6, True), (6, False), (4, False), (0, False), (0, None))
        )
        bottom = ((_lights(machine, marks, short), verdict) for short in range(4))
        return [_first_that_fits(width, forms) for forms in (top, middle, bottom)]
