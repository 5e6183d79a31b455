"""What the log pane says around its lines: its caption, the logs' labels, and why it is empty."""

from typing import TYPE_CHECKING

from ....engine.logs.scopes import Choice, key_of
from ....engine.logs.store import Logs
from ....model.log import LogKind
from ....model.logbook import LogId, Scope, Sight
from ....model.machine import LinkState
from ....model.process import Role
from ....model.state import Mode, State
from ....model.text import clock_time, duration, size
from ....widgets.base.selection import Selection
from ....widgets.logs.rows import label_of

if TYPE_CHECKING:
    from ....widgets.base import picker


def scope_of(selection: Selection) -> Scope:
    process, slot, host = selection.process, selection.slot, selection.host
    master = process.master if process else None
    if process and process.role is Role.SHADOW:
        return Scope(host, job=selection.job, daemon="SHADOW", pid=process.pid, master=master)
    if selection.slot_name and not selection.daemon:
        starter = (process.starter if process else None) or (slot.starter if slot else None)
        return Scope(host, selection.slot_name, selection.job, pid=starter, master=master)
    if selection.daemon:
        return Scope(host, daemon=selection.daemon, master=master)
    slots = selection.finding.slots if selection.finding else ()  # a dynamic slot's row goes with its job
    return Scope(host, slots[0] if len(slots) == 1 else None, selection.job)


def _host(key: str, state: State) -> str:
    machine = state.machine(key)
    name = (machine.name if machine else "") or key
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]


def labels_of(choice: Choice, state: State) -> dict[LogId, str]:
    logs = [pick.buffer.log for pick in choice.picks]
    hosts = {key: _host(key, state) for key in {log.key for log in logs}}
    return {log: label_of(log, hosts[log.key] if len(hosts) > 1 else "") for log in logs} if len(logs) > 1 else {}


def caption_of(choice: Choice, sight: Sight, state: State, pinned: bool, past: bool) -> tuple[str, str]:
    keys = {pick.buffer.log.key for pick in choice.picks}
    key = next(iter(keys)) if len(keys) == 1 else None
    fetched = next((pick.buffer.fetched for pick in choice.picks if pick.buffer.fetched), None)
    where = f" on {_host(key, state)}" if key and _host(key, state) and (fetched or len(state.machines) > 1) else ""
    line, notes = sight.line, ["pinned"] if pinned else []
    if sight.busy:
        notes.append("reading…")
    if fetched:
        notes.append(f"copy of {clock_time(fetched)}")
    elif state.mode is not Mode.FILES and choice.picks:
        notes.append("PAUSED" if not sight.following else "as it was" if past else "following")
    if (
        line
        and line.time
        and (day := clock_time(line.time, line.zoned, "%Y-%m-%d")) != clock_time(state.now, True, "%Y-%m-%d")
    ):
        notes.append(day)
    if key and (skew := choice.picks[0].skew):
        notes.append(f"times moved {'back' if skew > 0 else 'on'} {duration(abs(skew))} to our clock")
    return f"Log: {choice.title}{where}" if choice.title else "Log", " · ".join(notes)


def why_empty(scope: Scope, choice: Choice, state: State, logs: Logs, can_fetch: bool) -> str:
    machine = state.machine(scope.host) or (next(iter(state.machines.values()), None) if not scope.host else None)
    if can_fetch and not logs.buffers(scope.host or ""):
        return f"{scope.host} is not connected. Enter opens it over SSH; F fetches its logs with condor_fetchlog."
    if machine is None:
        return f"{scope.host} is not connected." if scope.host else "Looking…"
    if spots := logs.blind_spots(machine.key):
        return "\n".join(f"Unseen: {spot.what}: {spot.why}. {spot.cure}" for spot in spots[:4])
    if choice.picks:
        return f"No line about {choice.title} was found."
    if state.mode is not Mode.FILES and not logs.ready(machine.key):
        return (
            "Looking…" if machine.link.state is not LinkState.DOWN else f"Unknown: there is no link to {machine.key}."
        )
    return f"There is no log of {choice.title}." if logs.buffers(machine.key) else "No log was found."


def log_choices(selected: Scope, state: State, logs: Logs) -> list["picker.Choice"]:
    """Each value holds a scope, or None to follow the selection."""
    from ....widgets.base import picker

    choices = [picker.Choice("Follow the selection", (None,)), picker.Choice("All logs, merged", (Scope(),))]
    keys = dict.fromkeys([key_of(selected.host, state, logs), *state.machines])
    buffers = {key: logs.buffers(key) for key in keys if key is not None and logs.buffers(key)}
    for key, own in buffers.items():
        host = f"{_host(key, state)} " if len(buffers) > 1 else ""
        if host:
            choices.append(picker.Choice(f"{host}all logs", (Scope(key),)))
        for buffer in sorted(
            own, key=lambda buffer: (buffer.kind is LogKind.STARTER, len(buffer.log.name), buffer.log.name)
        ):
            choices.append(
                picker.Choice(host + buffer.log.name, (Scope(key, log=buffer.log.name),), size(buffer.end.offset))
            )
    return choices
