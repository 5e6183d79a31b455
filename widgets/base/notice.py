"""What must be said before anything else: long work under way, a lost link, no HTCondor."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.geometry import Size

from ...model.all_clear import cannot_show, covered, is_complete, pool_sight
from ...model.machine import LinkState, Machine
from ...model.state import Mode, Progress, State
from ...model.text import counted
from ...themes.tones import Tone
from .cells import brief, gauge
from .lines import Line, Lines
from .spans import Cell, Span, text_of, wrap

_MOST_LINES = 3


def lacks_htcondor(machine: Machine) -> bool:
    if not machine.complete or machine.link.state is not LinkState.UP:
        return False
    return not (machine.installations or machine.processes)


class _AllClear(NamedTuple):
    tone: Tone
    brief: str
    sentence: str
    tells_coverage: bool = False


_LOOKING = _AllClear(Tone.MUTED, "looking…", "Looking…")
_NOT_ALL_SEEN = _AllClear(Tone.WARNING, "not all seen", "No findings, but not everything could be seen.")
_NOTHING_WRONG = _AllClear(Tone.GOOD, "✓ no findings", "✓ Nothing wrong was found.", tells_coverage=True)


def all_clear(state: State, briefly: bool = False) -> list[Span]:
    """What the absence of findings means so far."""
    words = _choose_all_clear(state)
    if briefly:
        return [(words.brief, words.tone)]
    if words.tells_coverage:
        return [(words.sentence, words.tone), *_coverage(state)]
    return [(words.sentence, words.tone)]


def _choose_all_clear(state: State) -> _AllClear:
    machines = state.machines.values()
    if state.mode is Mode.FILES:
        looked = state.settled and state.progress is None
    elif any(machine.link.state is LinkState.DOWN or lacks_htcondor(machine) for machine in machines):
        return _NOT_ALL_SEEN
    else:
        looked = bool(machines) and all(each.complete for each in (*machines, state.pool) if each)
    if not (looked and state.judged):
        return _LOOKING
    seen = pool_sight(state)
    if not (seen.is_whole or state.blind_spots):
        sentence = f"No findings, with {seen.seen:,} of {counted(seen.machines, 'machine')} looked into."
        return _AllClear(Tone.WARNING, f"inside {seen.seen:,} of {seen.machines:,}", sentence, tells_coverage=True)
    if not is_complete(state):
        return _NOT_ALL_SEEN
    return _NOTHING_WRONG


def _coverage(state: State) -> list[Span]:
    spans: list[Span] = []
    for label, entries in (("Looked at", covered(state)), ("Cannot show", cannot_show(state))):
        if entries:
            spans += [(f" {label}: ", Tone.PLAIN), (". ".join(entries) + ".", Tone.MUTED)]
    return spans


def _progress(progress: Progress | None) -> list[Span]:
    if progress is None:
        return []
    spans: list[Span] = [(progress.what + " ", Tone.PLAIN)]
    if progress.total:
        share = min(1.0, progress.done / progress.total)
        return [*spans, *gauge(share, 20, Tone.ACCENT), (f" {share:.0%}", Tone.STRONG)]
    if progress.done:
        return [*spans, (f"{progress.done:,.0f}", Tone.STRONG)]
    return [*spans, ("…", Tone.STRONG)]


def _sentence(text: str) -> str:
    if text and not text.endswith("."):
        return text + "."
    return text


def _trouble(state: State, machine: Machine | None) -> list[Span]:
    if machine is None:
        return []
    link = machine.link
    if link.state is LinkState.DOWN:
        age = ""
        if machine.time:
            age = f" What is shown is {brief(state.now + machine.skew - machine.time)} old."
        return [
            (" NO LINK ", Tone.ALARM),
            (f" {machine.key}: {_sentence(link.why)}", Tone.CRITICAL),
            (f"{age} {link.cure}", Tone.PLAIN),
        ]
    if state.mode is not Mode.FILES and lacks_htcondor(machine):
        return [
            (f"HTCondor was not found on {machine.name}. ", Tone.WARNING),
            ("To look around, try ", Tone.PLAIN),
            ("condortop --demo", Tone.KEY),
            ("; to watch another machine, ", Tone.PLAIN),
            ("condortop HOST", Tone.KEY),
            ("; to read logs, ", Tone.PLAIN),
            ("condortop --logs PATH", Tone.KEY),
            (".", Tone.PLAIN),
        ]
    if link.state is LinkState.CONNECTING and not machine.local and state.mode is Mode.LIVE:
        return [(f"Connecting to {machine.key}… {link.why}", Tone.INFO)]
    return []


def why_no_rows(state: State, machine: Machine | None, what: str) -> str:
    """Says why a table is empty. `what` is `slots` or `processes`."""
    if state.mode is Mode.FILES:
        if what == "processes":
            return "Logs do not show processes."
        return "These logs name no slot."
    if machine and machine.link.state is LinkState.DOWN:
        return f"Unknown: there is no link to {machine.key}."
    if machine is None or not machine.complete:
        return "Looking…"
    if lacks_htcondor(machine):
        return "None seen: HTCondor was not found here."
    if not machine.processes:
        return "None seen: HTCondor is installed, and no process of it is in sight. The findings pane says more."
    if (startd := machine.daemon("STARTD")) and startd.pid is None:
        return "The startd is not running, so there are no slots. The findings pane says more."
    if machine.is_execute:
        return "The startd has reported no slots."
    return "This machine runs no startd, so it has no slots."


class Notice(Lines):
    DEFAULT_CSS = "Notice { height: auto; }"

    def __init__(self) -> None:
        super().__init__()
        self._messages: list[Cell] = []
        self.display = False

    def show(self, state: State, machine: Machine | None) -> None:
        self.say(_trouble(state, machine), _progress(state.progress))

    def say(self, *parts: Cell) -> None:
        if (messages := [part for part in parts if text_of(part)]) == self._messages:
            return
        self._messages = messages
        self.display = bool(messages)
        if len(self.draw(self.size.width, 0)) != self.size.height:
            self.refresh(layout=True)
        self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.draw(width, 0))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [
            Line([(" ", Tone.PLAIN), *spans])
            for message in self._messages
            for spans in wrap(message, width - 2)[:_MOST_LINES]
        ]
