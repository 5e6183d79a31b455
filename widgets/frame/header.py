"""The machine at a glance. Its height is fixed, and each line has shorter forms for narrow terminals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...model.finding import Finding, KindName, Severity
from ...model.join import outer_slot
from ...model.machine import Daemon, Freshness, LinkState, Machine
from ...model.names import short_host
from ...model.process import Process
from ...model.resources import Pressure
from ...model.state import Mode, State
from ...model.text import clock_time, counted, size
from ...themes.tones import Tone
from ..base.cells import SEVERITY_TONES, brief, gauge
from ..base.lines import Line, Lines
from ..base.marks import Marks
from ..base.notice import all_clear
from ..base.spans import Span, joined, spread, width_of
from ..findings.folds import is_about_anothers_job
from ..machine.pressure import HIGH_PRESSURE, pressure_spans
from ..machine.slots import slot_totals
from ..pool.totals import pool_totals

_SHORT_SOURCES = {"processes": "ps", "collector": "coll"}
_ORDER = ("MASTER", "STARTD", "SCHEDD", "NEGOTIATOR", "COLLECTOR", "", "SHARED_PORT", "PROCD")  # "": any other
_SILENCE = 5.0  # seconds for which a query may be out before the light changes
_NAME_LENGTHS = (20, 20, 4, 0)  # of a daemon's name beside its light, from the longest form to the shortest


class ScreenState(NamedTuple):
    """All that the header and the panes draw at one moment."""

    state: State = State()
    machine: Machine | None = None
    findings: Sequence[Finding] = ()  # without the dismissed ones
    past: bool = False
    on_pool: bool = False  # a view of the pool is in sight
    user: str | None = None  # the ordinary user who is looking; None for an admin


def daemon_light(machine: Machine, daemon: Daemon, marks: Marks) -> tuple[Span, str]:
    """A daemon's light, and a word for what is wrong with it, which is empty if nothing is."""
    if machine.link.state is LinkState.DOWN:
        return ("?", Tone.MUTED), ""
    process = machine.processes.get(daemon.pid or -1)
    finding = marks.finding(machine.name, daemon.name)
    if finding and finding.severity is not Severity.INFO and not _has_recovered(finding, process):
        sign = "✗" if finding.severity is Severity.CRITICAL else "!"
        return (sign, SEVERITY_TONES[finding.severity]), _word_for(finding)
    if not machine.processes and not machine.usage.cpus:  # rebuilt from logs
        return ("○", Tone.MUTED), ""
    if daemon.pid is None or (process and process.is_zombie):
        return ("✗", Tone.CRITICAL), "down"
    if process and process.is_stopped:
        return ("✗", Tone.CRITICAL), "stopped"
    silent_since = daemon.contact.silent_since
    if silent_since is not None and machine.time - silent_since >= _SILENCE:
        return ("!", Tone.WARNING), "silent"
    if daemon.contact.error:
        return ("!", Tone.WARNING), "no reply"
    return ("●", Tone.GOOD), ""


def _word_for(finding: Finding) -> str:
    if finding.kind == KindName.HUNG_DAEMON and finding.severity is Severity.WARNING:
        return "silent"  # it may only be busy
    return finding.kind.removesuffix("-daemon").removeprefix("daemon-").removeprefix("collector-")


def _has_recovered(finding: Finding, process: Process | None) -> bool:
    """True if the daemon was started again after this crash. The finding stays for an hour, but the light does not."""
    if process is None or finding.kind not in (KindName.DAEMON_CRASH, KindName.RESTART_LOOP):
        return False
    return finding.pid != process.pid and process.started >= finding.last_seen - 1


def _place(daemon: Daemon) -> tuple[int, str]:
    """The sort key of a daemon's light, which keeps its place when the daemon is restarted or down."""
    return _ORDER.index(daemon.name if daemon.name in _ORDER else ""), daemon.name


def _lights(machine: Machine, marks: Marks, short: int) -> list[Span]:
    parts: list[list[Span]] = []
    space = "" if short else " "
    glideins = {each.master for each in machine.installations if outer_slot(each.master, machine.processes)}
    for daemon in sorted((each for each in machine.daemons if each.master not in glideins), key=_place):
        (light, tone), word = daemon_light(machine, daemon, marks)
        name = daemon.name.lower()
        if word:
            parts.append([(f"{light} {name} {word}", tone)])
        else:
            parts.append([(light + space, tone), (name[: _NAME_LENGTHS[short]], Tone.MUTED)])
    if glideins:
        parts.append(_glideins_light(machine, glideins))
    return joined(parts, " " + space)


def _glideins_light(machine: Machine, masters: set[int | None]) -> list[Span]:
    """One light for all glideins: a node may run a hundred, and their daemons are named like the node's own."""
    unwell = {each.master for each in machine.daemons if daemon_light(machine, each, Marks())[1]} & masters
    if unwell:
        return [(f"! {len(unwell)} of {counted(len(masters), 'glidein')}", Tone.WARNING)]
    count = (counted(len(masters), "glidein"), Tone.MUTED)
    if machine.link.state is LinkState.DOWN:
        return [("? ", Tone.MUTED), count]
    return [("● ", Tone.GOOD), count]


def _age(source: Freshness, now: float) -> Span:
    if source.time is None:
        if source.error:
            return "failed", Tone.WARNING
        return "…", Tone.MUTED
    age = now - source.time
    is_overdue = age > 2 * source.interval + 3
    if source.error or is_overdue:
        return brief(age) + "!", Tone.WARNING
    return brief(age), Tone.PLAIN


def _ages(sources: Iterable[Freshness], now: float, short: bool) -> list[Span]:
    parts: list[list[Span]] = []
    for name, source in {each.source: each for each in sources}.items():
        if short:
            name = _SHORT_SOURCES.get(name, name)
        parts.append([(name + " ", Tone.MUTED), _age(source, now)])
    if not parts:
        return []
    return [("age: ", Tone.MUTED), *joined(parts, " " if short else "  ")]


def _usage(machine: Machine, bar: int, roomy: bool) -> list[Span]:
    usage = machine.usage
    if not usage.cpus:
        return []

    def meter(label: str, share: float, figure: str, rest: str) -> list[Span]:
        spans: list[Span] = [(label, Tone.MUTED)]
        if bar:
            spans += [*gauge(share, bar), (" ", Tone.PLAIN)]
        return [*spans, (figure, Tone.PLAIN), (rest, Tone.MUTED)]

    busy = "  …" if usage.cpu is None else f"{usage.cpu:2.0f}%"
    memory = usage.memory_used / max(1, usage.memory_total)
    parts = [
        meter("CPU ", (usage.cpu or 0) / 100, busy, f" of {usage.cpus}"),
        meter("Mem ", memory, size(usage.memory_used), f"/{size(usage.memory_total)}"),
    ]
    if loads := usage.load[: 3 if bar > 8 else 1]:
        parts.append([("Load ", Tone.MUTED), (" ".join(f"{load:.1f}" for load in loads), Tone.PLAIN)])
    parts.append(_pressure(usage.pressure, in_full=roomy))
    return joined(parts)


def _pressure(pressure: Pressure | None, in_full: bool) -> list[Span]:
    """The short form names only a high pressure on memory or I/O, since that on the CPUs shows in the load."""
    if pressure is None:
        return []
    if in_full:
        return [("Pressure: ", Tone.MUTED), *pressure_spans(pressure)]
    share, name = max((pressure.memory, "mem"), (pressure.io, "I/O"))
    if share < HIGH_PRESSURE:
        return []
    return [(f"{name} wait {share:.0f}%", Tone.WARNING)]


def _newest_record(state: State) -> list[Span]:
    if state.mode is not Mode.FILES or not state.now:
        return []
    return [("Newest record ", Tone.MUTED), (clock_time(state.now, False, "%Y-%m-%d %H:%M:%S"), Tone.PLAIN)]


def _verdict(shown: ScreenState) -> list[Span]:
    active = [finding for finding in shown.findings if finding.active]
    own = [finding for finding in active if not is_about_anothers_job(finding, shown.state.pool, shown.user)]
    counts = Counter(finding.severity for finding in own)
    parts: list[list[Span]] = []
    if counts[Severity.CRITICAL]:
        parts.append([(f" {counts[Severity.CRITICAL]} critical ", Tone.ALARM)])
    if counts[Severity.WARNING]:
        parts.append([(counted(counts[Severity.WARNING], "warning"), Tone.WARNING)])
    if counts[Severity.INFO]:
        parts.append([(f"{counts[Severity.INFO]} info", Tone.INFO)])
    if of_others := len(active) - len(own):
        parts.append([(f"{of_others} of others", Tone.MUTED)])
    if dismissed := len(shown.state.findings) - len(shown.findings):
        parts.append([(f"{dismissed} dismissed", Tone.MUTED)])
    if spots := shown.state.blind_spots:
        parts.append([(f"{len(spots)} unseen", Tone.WARNING if any(spot.blocking for spot in spots) else Tone.MUTED)])
    return joined(parts) or all_clear(shown.state, briefly=True)


def _mode_word(shown: ScreenState) -> str:
    if shown.state.mode is Mode.FILES:
        return "FILES"
    if shown.state.mode is Mode.REPLAY:
        return "REPLAY"
    return "PAST" if shown.past else ""


def _identity(shown: ScreenState, short: int) -> list[Span]:
    """The program and the machine. `short` runs from 0, the longest form, to 2."""
    machine, state = shown.machine, shown.state
    badge = _mode_word(shown)
    if machine is None or not short:
        badge = f"condortop {badge}".strip()
    parts: list[list[Span]] = []
    if badge:
        parts.append([(f" {badge} ", Tone.BADGE)])
    if machine is None:
        return joined(parts)
    name = short_host(machine.name) if short > 1 else machine.name
    parts.append([(name, Tone.STRONG)])
    if len(state.machines) > 1 and machine.key in state.machines:
        parts.append([(f"({list(state.machines).index(machine.key) + 1}/{len(state.machines)})", Tone.ACCENT)])
    if short:
        if machine.version:
            parts.append([(machine.version, Tone.MUTED)])
        return joined(parts, " ")
    if machine.version:
        parts.append([(f"HTCondor {machine.version}", Tone.MUTED)])
    if machine.user:
        parts.append([(f"as {machine.user}", Tone.MUTED)])
    return joined(parts)


def _totals(shown: ScreenState, in_full: bool | None) -> list[Span]:
    """The pool's totals or the machine's. With `in_full` None there is no room for either."""
    if in_full is None:
        return []
    slots = shown.machine.slots if shown.machine else ()
    pool = shown.state.pool
    if pool and (shown.on_pool or not slots):
        return pool_totals(pool, in_full)
    return slot_totals(slots, in_full)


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
        self._shown = ScreenState()

    def show(self, shown: ScreenState) -> None:
        self._shown = shown
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        shown, state = self._shown, self._shown.state
        machine = shown.machine or Machine("", "")
        marks = Marks(each for each in state.findings if not each.is_about_a_job)  # the lights are of daemons
        verdict = _verdict(shown)
        sources = list(machine.freshness)
        if state.pool:
            sources += state.pool.freshness
        ages = [_ages(sources, state.now, short) for short in (False, True)] + [list[Span]()]
        top = ((_identity(shown, short), ages[form]) for short, form in ((0, 0), (1, 0), (1, 1), (2, 1), (2, 2)))
        roomy = width >= 160
        middle = (
            (_usage(machine, bar, roomy) or _newest_record(state), _totals(shown, in_full))
            for bar, in_full in ((20, True), (10, True), (6, True), (6, False), (4, False), (0, False), (0, None))
        )
        bottom = ((_lights(machine, marks, short), verdict) for short in range(4))
        return [_first_that_fits(width, forms) for forms in (top, middle, bottom)]
