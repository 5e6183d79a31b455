"""What the log pane says around its lines: its caption, the logs' labels, and why it is empty."""

from typing import TYPE_CHECKING

from ....engine.logs.scopes import ChosenLogs, key_of
from ....engine.logs.store import Logs
from ....model.log import LogKind
from ....model.logbook import LogId, LogWindow, Scope
from ....model.machine import LinkState
from ....model.names import short_host
from ....model.order import name_order
from ....model.process import Role
from ....model.state import Mode, State
from ....model.text import clock_time, duration, size
from ....widgets.base.selection import Selection
from ....widgets.logs.rows import label_of

if TYPE_CHECKING:
    from ....widgets.base.picker import PickerOption


def scope_of(selection: Selection) -> Scope:
    process, slot, host = selection.process, selection.slot, selection.host
    master = process.master if process else None
    if process and process.role is Role.SHADOW:
        return Scope(host, job=selection.job, daemon="SHADOW", pid=process.pid, master=master)
    if selection.slot_name and not selection.daemon:
        starter = process.starter if process else None
        if slot and not starter:
            starter = slot.starter
        return Scope(host, selection.slot_name, selection.job, pid=starter, master=master)
    if selection.daemon:
        return Scope(host, daemon=selection.daemon, master=master)
    if selection.finding and len(selection.finding.slots) == 1:  # a dynamic slot's row goes when its job does
        return Scope(host, selection.finding.slots[0], selection.job)
    return Scope(host, job=selection.job)


def _host(key: str, state: State) -> str:
    machine = state.machine(key)
    if machine and machine.name:
        return short_host(machine.name)
    return short_host(key)


def labels_of(choice: ChosenLogs, state: State) -> dict[LogId, str]:
    """The label for each log's lines. A single log needs none, and the logs of one machine need no host."""
    logs = [pick.buffer.log for pick in choice.picks]
    if len(logs) < 2:
        return {}
    if len({log.key for log in logs}) == 1:
        return {log: label_of(log, "") for log in logs}
    return {log: label_of(log, _host(log.key, state)) for log in logs}


def caption_of(choice: ChosenLogs, window: LogWindow, state: State, pinned: bool, past: bool) -> tuple[str, str]:
    """The pane's title and its note."""
    keys = {pick.buffer.log.key for pick in choice.picks}
    only_key = keys.pop() if len(keys) == 1 else None
    fetched = next((pick.buffer.fetched for pick in choice.picks if pick.buffer.fetched), None)
    title = "Log"
    if choice.title:
        title += f": {choice.title}"
        needs_host = fetched or len(state.machines) > 1
        if only_key and needs_host:
            title += f" on {_host(only_key, state)}"
    notes: list[str] = []
    if pinned:
        notes.append("pinned")
    if window.busy:
        notes.append("reading…")
    if fetched:
        notes.append(f"copy of {clock_time(fetched)}")
    elif state.mode is not Mode.FILES and choice.picks:
        notes.append(_following_note(window, past))
    if window.line and window.line.time:
        day = clock_time(window.line.time, window.line.zoned, "%Y-%m-%d")
        if day != clock_time(state.now, True, "%Y-%m-%d"):
            notes.append(day)
    if only_key and (skew := choice.picks[0].skew):
        direction = "back" if skew > 0 else "on"
        notes.append(f"times moved {direction} {duration(abs(skew))} to our clock")
    return title, " · ".join(notes)


def _following_note(window: LogWindow, past: bool) -> str:
    if not window.following:
        return "PAUSED"
    if past:
        return "as it was"
    return "following"


def why_empty(scope: Scope, choice: ChosenLogs, state: State, logs: Logs, can_fetch: bool) -> str:
    if can_fetch and not logs.buffers(scope.host or ""):
        return f"{scope.host} is not connected. Enter opens it over SSH; F fetches its logs with condor_fetchlog."
    machine = state.machine(scope.host)
    if machine is None:
        if scope.host:
            return f"{scope.host} is not connected."
        if not state.machines:
            return "Looking…"
        machine = next(iter(state.machines.values()))
    if spots := logs.blind_spots(machine.key):
        return "\n".join(f"Unseen: {spot.what}: {spot.why}. {spot.cure}" for spot in spots[:4])
    if choice.picks:
        return f"No line about {choice.title} was found."
    if state.mode is not Mode.FILES and not logs.ready(machine.key):
        if machine.link.state is LinkState.DOWN:
            return f"Unknown: there is no link to {machine.key}."
        return "Looking…"
    if logs.buffers(machine.key):
        return f"There is no log of {choice.title}."
    return "No log was found."


def log_choices(selected: Scope, state: State, logs: Logs) -> list["PickerOption"]:
    """The entries of the log picker. Each value holds a scope, or None to follow the selection."""
    from ....widgets.base.picker import PickerOption

    choices = [PickerOption("Follow the selection", (None,)), PickerOption("All logs, merged", (Scope(),))]
    keys = dict.fromkeys([key_of(selected.host, state, logs), *state.machines])
    buffers = {key: logs.buffers(key) for key in keys if key is not None and logs.buffers(key)}
    for key, own in buffers.items():
        host = ""
        if len(buffers) > 1:
            host = f"{_host(key, state)} "
            choices.append(PickerOption(f"{host}all logs", (Scope(key),)))
        for buffer in sorted(own, key=lambda buffer: (buffer.kind is LogKind.STARTER, name_order(buffer.log.name))):
            name = buffer.log.name
            choices.append(PickerOption(host + name, (Scope(key, log=name),), size(buffer.end.offset)))
    return choices
