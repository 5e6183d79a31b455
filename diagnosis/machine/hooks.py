"""hung-hook: a hook or cron child that should have ended."""

import os
import re
from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.process import Process, Role
from ...model.text import counted
from .look import Look, sighting

KIND = "hung-hook"
_PERIOD = re.compile(r"(\d{1,9})([smh]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_DEEPEST = 16


def open_hooks(look: Look) -> list[Process]:
    """Those that a daemon waits for, the oldest first."""
    parents = ((hook, look.parent(hook)) for hook in look.by_role[Role.HOOK] if not hook.is_zombie)
    waited_for = [hook for hook, parent in parents if parent and parent.role is not Role.HOOK]
    return sorted(waited_for, key=lambda hook: (hook.started, hook.pid))


def hook_name(hook: Process) -> str:
    return hook.hook or os.path.basename(hook.argv[0] if hook.argv else hook.name)


def hung_hooks(look: Look) -> Iterator[Finding]:
    groups: dict[tuple[str, str], list[Process]] = {}
    for hook, seconds in _with_allowances(look):
        age = look.now - hook.started
        if age >= seconds:
            groups.setdefault((hook.slot or hook.daemon or "MASTER", hook_name(hook)), []).append(hook)
        elif age >= max(seconds - 10, seconds / 2):
            look.stopwatch.suspicious = True
    for (subject, name), hooks in groups.items():
        oldest = hooks[0]
        slots = _held_slots(look, oldest)
        summary = f"The hook {name} ({oldest.name}, pid {oldest.pid}) has not returned for {look.ago(oldest.started)}"
        summary += f"; {counted(len(hooks), 'copy', 'copies')} of it hang." if len(hooks) > 1 else "."
        summary += look.it_waits(oldest)
        if slots:
            summary += f" It holds {', '.join(slots[:6])}{' and more' if len(slots) > 6 else ''}."
        yield look.finding(
            KIND,
            Severity.WARNING,
            subject,
            oldest.started,
            oldest,
            summary=summary,
            remedy="Find what it waits for and mend the script, or unset the hook and reconfigure. "
            "Killing it is no cure: it is started again.",
            evidence=tuple(sighting(hook, " ".join(hook.argv)[:200]) for hook in hooks[:8]),
            count=len(hooks),
            slots=slots,
            detail=name,
            parent=oldest.ppid,
        )


def _with_allowances(look: Look) -> Iterator[tuple[Process, float]]:
    """A cron job may take until its next run is due, unless it is blocked on a mount."""
    seconds = look.limits[KIND]["seconds"]
    hooks = open_hooks(look)
    in_kernel = (each for each in look.by_role[Role.HOOK] if each.wait and each.wait.blocked)
    blocked = {each.pid for each in in_kernel if look.blocked_since(each, seconds)}
    excused: set[tuple[int | None, str]] = {(hook.master, hook.hook) for hook in hooks if hook.hook}
    for hook in hooks:
        periods = _cron_periods(look, hook)
        setting = hook.hook
        if setting is None:  # it has lost its name to `exec`, and may be any cron job that is not running
            free = [each for each in periods if (hook.master, each) not in excused]
            setting = max(free, key=periods.__getitem__, default="")
            excused.add((hook.master, setting))
        yield hook, seconds if _is_or_runs(look, hook, blocked) else max(seconds, periods.get(setting, 0))


def _is_or_runs(look: Look, hook: Process, pids: set[int]) -> bool:
    for pid in pids:
        process = look.machine.processes.get(pid)
        for _ in range(_DEEPEST):
            if process is None or process.pid == hook.pid:
                break
            process = look.parent(process)
        if process and process.pid == hook.pid:
            return True
    return False


def _cron_periods(look: Look, hook: Process) -> dict[str, float]:
    """Of the cron jobs of that hook's daemon, by the setting that names each one's program."""
    installation = next((each for each in look.machine.installations if each.master == hook.master), None)
    daemon = look.machine.daemon(hook.daemon or "")
    if installation is None or daemon is None or hook.starter:
        return {}
    periods: dict[str, float] = {}
    for name, value in installation.settings.items():
        period = _PERIOD.fullmatch(value.strip().lower())
        if period and name.startswith(f"{daemon.kind}_CRON_") and name.endswith("_PERIOD"):
            periods[name.removesuffix("PERIOD") + "EXECUTABLE"] = int(period[1]) * _UNITS[period[2]]
    return periods


def _held_slots(look: Look, hook: Process) -> tuple[str, ...]:
    """A slot without a job waits for its fetch hook, and a dynamic one cannot be deleted until that returns."""
    if hook.slot:
        return (hook.slot,)
    if not (hook.hook or "").endswith("_FETCH_WORK"):
        return ()
    return tuple(slot.name for slot in look.machine.slots if slot.starter is None and slot.job is None)
