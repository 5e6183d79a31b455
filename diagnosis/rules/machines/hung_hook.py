"""hung-hook: a hook or a cron job that should have ended."""

import re
from collections.abc import Iterator

from ....model.finding import Finding
from ....model.process import Process, Role
from ....model.text import counted, listed
from ...context.machine import WORTH_WAITING, MachineContext
from ...evidence import sighting
from ...facts.hooks import hook_name, open_hooks
from ...kinds import HUNG_HOOK
from ...phrases import sentences
from ...rule import rule

_PERIOD = re.compile(r"(\d{1,9})([smh]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_DEEPEST = 16  # generations of a hook's children


@rule(HUNG_HOOK, on=MachineContext)
def hung_hooks(context: MachineContext) -> Iterator[Finding]:
    copies: dict[tuple[str, str], list[Process]] = {}
    for hook, allowed in _with_allowances(context):
        age = context.now - hook.started
        if age >= allowed:
            subject = hook.slot or hook.daemon or "MASTER"
            copies.setdefault((subject, hook_name(hook)), []).append(hook)
        elif age >= max(allowed - WORTH_WAITING, allowed / 2):
            context.stopwatch.suspicious = True
    for (subject, name), hooks in copies.items():
        yield _finding(context, subject, name, hooks)


def _finding(context: MachineContext, subject: str, name: str, hooks: list[Process]) -> Finding:
    oldest = hooks[0]
    summary = f"The hook {name} ({oldest.name}, pid {oldest.pid}) has not returned for {context.ago(oldest.started)}"
    if len(hooks) > 1:
        summary += f"; {counted(len(hooks), 'copy', 'copies')} of it hang"
    summary = sentences(summary + ".", context.it_waits(oldest))
    if slots := _held_slots(context, oldest):
        summary += f" It holds {listed(slots, 6)}."
    return context.finding(
        HUNG_HOOK,
        subject,
        oldest.started,
        oldest,
        summary,
        "Find what it waits for and mend the script, or unset the hook and reconfigure. "
        "Killing it is no cure: it is started again.",
        evidence=tuple(sighting(hook, " ".join(hook.argv)[:200]) for hook in hooks[:8]),
        count=len(hooks),
        slots=slots,
        detail=name,
        parent=oldest.ppid,
    )


def _with_allowances(context: MachineContext) -> Iterator[tuple[Process, float]]:
    """Yields each open hook with the time that it may take. A cron job has until its next run, unless it is blocked."""
    seconds = context.thresholds[HUNG_HOOK]["seconds"]
    hooks = open_hooks(context)
    in_kernel = (each for each in context.by_role[Role.HOOK] if each.wait and each.wait.blocked)
    blocked = [each for each in in_kernel if context.blocked_since(each, seconds)]
    with_blocked_child = {pid for each in blocked for pid in _lineage(context, each)}
    running: set[tuple[int | None, str]] = {(hook.master, hook.hook) for hook in hooks if hook.hook}
    for hook in hooks:
        periods = _cron_periods(context, hook)
        setting = hook.hook
        if setting is None:  # it has lost its name to `exec`, and may be any cron job that is not running
            free = [each for each in periods if (hook.master, each) not in running]
            setting = max(free, key=periods.__getitem__, default="")
            running.add((hook.master, setting))
        if hook.pid in with_blocked_child:
            yield hook, seconds
        else:
            yield hook, max(seconds, periods.get(setting, 0))


def _lineage(context: MachineContext, process: Process | None) -> Iterator[int]:
    """Yields the pids of the process and its ancestors."""
    for _ in range(_DEEPEST + 1):
        if process is None:
            return
        yield process.pid
        process = context.parent(process)


def _cron_periods(context: MachineContext, hook: Process) -> dict[str, float]:
    """The periods of the cron jobs of that hook's daemon, by the setting that names each one's program."""
    installation = next((each for each in context.machine.installations if each.master == hook.master), None)
    daemon = context.machine.daemon(hook.daemon or "")
    if installation is None or daemon is None or hook.starter:
        return {}
    periods: dict[str, float] = {}
    for name, value in installation.settings.items():
        is_a_period = name.startswith(f"{daemon.kind}_CRON_") and name.endswith("_PERIOD")
        if is_a_period and (period := _PERIOD.fullmatch(value.strip().lower())):
            periods[name.removesuffix("PERIOD") + "EXECUTABLE"] = int(period[1]) * _UNITS[period[2]]
    return periods


def _held_slots(context: MachineContext, hook: Process) -> tuple[str, ...]:
    """A slot without a job waits for its fetch hook, and a dynamic one cannot be deleted until that returns."""
    if hook.slot:
        return (hook.slot,)
    if hook.hook and hook.hook.endswith("_FETCH_WORK"):
        return tuple(slot.name for slot in context.machine.slots if slot.starter is None and slot.job is None)
    return ()
