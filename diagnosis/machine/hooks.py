"""hung-hook: a hook or cron child that should have ended."""

import os
from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.process import Process, Role
from ...model.text import counted
from .look import Look, sighting

KIND = "hung-hook"


def open_hooks(look: Look) -> list[Process]:
    """Those that a daemon waits for, the oldest first."""
    parents = ((hook, look.parent(hook)) for hook in look.by_role[Role.HOOK] if not hook.is_zombie)
    waited_for = [hook for hook, parent in parents if parent and parent.role is not Role.HOOK]
    return sorted(waited_for, key=lambda hook: (hook.started, hook.pid))


def hook_name(hook: Process) -> str:
    return hook.hook or os.path.basename(hook.argv[0] if hook.argv else hook.name)


def hung_hooks(look: Look) -> Iterator[Finding]:
    seconds = look.limits[KIND]["seconds"]
    groups: dict[tuple[str, str], list[Process]] = {}
    for hook in open_hooks(look):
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


def _held_slots(look: Look, hook: Process) -> tuple[str, ...]:
    """A slot without a job waits for its fetch hook, and a dynamic one cannot be deleted until that returns."""
    if hook.slot:
        return (hook.slot,)
    if not (hook.hook or "").endswith("_FETCH_WORK"):
        return ()
    return tuple(slot.name for slot in look.machine.slots if slot.starter is None and slot.job is None)
