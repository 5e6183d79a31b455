"""What must be said before anything else: long work under way, a lost link, no HTCondor."""

from collections.abc import Sequence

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
    return machine.complete and machine.link.state is LinkState.UP and not (machine.installations or machine.processes)


def all_clear(state: State, briefly: bool = False) -> list[Span]:
    """What the absence of findings means so far."""
    machines = state.machines.values()
    if state.mode is Mode.FILES:
        looked = state.settled and state.progress is None
    elif any(machine.link.state is LinkState.DOWN or lacks_htcondor(machine) for machine in machines):
        return [("not all seen" if briefly else "No findings, but not everything could be seen.", Tone.WARNING)]
    else:
        looked = bool(machines) and all(each.complete for each in (*machines, state.pool) if each)
    if not (looked and state.judged):
        return [("looking…" if briefly else "Looking…", Tone.MUTED)]
    seen = pool_sight(state)
    if not (seen.is_whole or state.blind_spots):
        if briefly:
            return [(f"inside {seen.seen:,} of {seen.machines:,}", Tone.WARNING)]
        return [
            (f"No findings, with {seen.seen:,} of {counted(seen.machines, 'machine')} looked into.", Tone.WARNING),
            *_coverage(state),
        ]
    if not is_complete(state):
        return [("not all seen" if briefly else "No findings, but not everything could be seen.", Tone.WARNING)]
    if briefly:
        return [("✓ no findings", Tone.GOOD)]
    return [("✓ Nothing wrong was found.", Tone.GOOD), *_coverage(state)]


def _coverage(state: State) -> list[Span]:
    spans: list[Span] = []
    for label, entries in (("Looked at", covered(state)), ("Cannot show", cannot_show(state))):
        if entries:
            spans += [(f" {label}: ", Tone.PLAIN), (". ".join(entries) + ".", Tone.MUTED)]
    return spans


def _progress(progress: Progress) -> list[Span]:
    spans: list[Span] = [(progress.what + " ", Tone.PLAIN)]
    if progress.total:
        share = min(1.0, progress.done / progress.total)
        return [*spans, *gauge(share, 20, Tone.ACCENT), (f" {share:.0%}", Tone.STRONG)]
    return [*spans, (f"{progress.done:,.0f}" if progress.done else "…", Tone.STRONG)]


def _sentence(text: str) -> str:
    return text if not text or text.endswith(".") else text + "."


def _trouble(state: State, machine: Machine) -> list[Span]:
    link = machine.link
    if link.state is LinkState.DOWN:
        age = f" What is shown is {brief(state.now + machine.skew - machine.time)} old." if machine.time else ""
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
    """For an empty table of `slots` or `processes`."""
    if state.mode is Mode.FILES:
        return "Logs do not show processes." if what == "processes" else "These logs name no slot."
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
    return (
        "The startd has reported no slots."
        if machine.is_execute
        else "This machine runs no startd, so it has no slots."
    )


class Notice(Lines):
    DEFAULT_CSS = "Notice { height: auto; }"

    def __init__(self) -> None:
        super().__init__()
        self._messages: list[Cell] = []
        self.display = False

    def show(self, state: State, machine: Machine | None) -> None:
        self.say(_trouble(state, machine) if machine else [], _progress(state.progress) if state.progress else [])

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
