"""The hooks and cron jobs that daemons are waiting for."""

import ntpath  # it splits at the separators of both Linux and Windows

from ...model.process import Process, Role
from ..context.machine import MachineContext


def open_hooks(context: MachineContext) -> list[Process]:
    """The hooks that a daemon waits for, the oldest first. A hook's own children are left out."""
    parents = ((hook, context.parent(hook)) for hook in context.by_role[Role.HOOK] if not hook.is_zombie)
    waited_for = [hook for hook, parent in parents if parent and parent.role is not Role.HOOK]
    return sorted(waited_for, key=lambda hook: (hook.started, hook.pid))


def hook_name(hook: Process) -> str:
    if hook.hook:
        return hook.hook
    if hook.argv:
        return ntpath.basename(hook.argv[0])
    return ntpath.basename(hook.name)
