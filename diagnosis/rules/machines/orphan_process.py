"""orphan-process: what a job has left behind, and what looks like it."""

from collections.abc import Iterator

from ....model.finding import Finding, Severity
from ....model.intent import Intent
from ....model.process import Process, Role
from ....model.text import counted, size
from ....model.verbs import Verb
from ...context.machine import MachineContext
from ...evidence import sighting
from ...kinds import ORPHAN_PROCESS, STUCK_STARTER, ZOMBIE_STARTER
from ...phrases import if_known, place_of
from ...rule import rule


@rule(ORPHAN_PROCESS, on=MachineContext)
def orphans(context: MachineContext) -> Iterator[Finding]:
    masters = (each for each in context.by_role[Role.MASTER] if each.slot)
    glideins = [each for each in masters if each.starter not in context.machine.processes]
    for group, since in _lasting_groups(context, [*context.by_role[Role.ORPHAN], *_left_by_jobs(context), *glideins]):
        yield _orphan(context, group, since)
    for group, since in _lasting_groups(context, context.by_role[Role.STRAY]):
        yield _stray(context, group, since)


def _left_by_jobs(context: MachineContext) -> Iterator[Process]:
    """While the starter's own child runs, an adopted process is only a part of the job in the background."""
    containers = [each for each in context.by_role[Role.HELPER] if each.runtime]
    running = {each.starter for each in (*context.by_role[Role.MASTER], *containers) if each.ppid == each.starter}
    for starter, processes in context.jobs.items():
        if starter and starter not in running and not any(each.ppid == starter for each in processes):
            yield from (each for each in processes if each.ppid not in context.machine.processes)


def _lasting_groups(context: MachineContext, processes: list[Process]) -> Iterator[tuple[list[Process], float]]:
    """Each group is of one run of a job, as far as that is known, and has its oldest process first."""
    groups: dict[object, list[Process]] = {}
    for each in sorted(processes, key=lambda each: (each.started, each.pid)):
        if not each.is_zombie:
            groups.setdefault(each.starter or (each.slot, each.user), []).append(each)
    for group in groups.values():
        since = context.stopwatch.lasted(context.thresholds[ORPHAN_PROCESS]["seconds"], "orphan", group[0].key)
        if since is not None:
            yield group, since


def _orphan(context: MachineContext, group: list[Process], since: float) -> Finding:
    first = group[0]
    name = "The Docker container" if first.runtime == "docker" else first.name
    whose = f"job {first.job}" if first.job else "a job"
    outlived = "the job itself"
    if first.role is not Role.JOB:
        outlived = f"its starter{if_known(' (pid {})', first.starter)}"
    remedy, intent = _remedy(context, first)
    return context.finding(
        ORPHAN_PROCESS,
        place_of(first),
        since,
        first,
        f"{name} (pid {first.pid}, {first.user}) of {whose} on {place_of(first)} has outlived {outlived}. "
        + _cost(group),
        remedy,
        evidence=tuple(sighting(each, f"parent {each.ppid}") for each in group[:8]),
        count=len(group),
        detail=str(first.starter or first.pid),
        parent=first.starter,
        intent=intent,
    )


def _remedy(context: MachineContext, orphan: Process) -> tuple[str, Intent | None]:
    if cause := context.finding_about(orphan.starter, STUCK_STARTER, ZOMBIE_STARTER):
        return "Mend the cause first: the job is cleaned up once the starter is collected.", cause.intent
    if orphan.role is Role.MASTER:
        return f"It is a glidein, and may run others' jobs. `kill {orphan.pid}` has it vacate them and end.", None
    remedy = f"Kill it: {context.command(f'kill {orphan.pid}')}."
    if not orphan.runtime and not context.machine.setting("BASE_CGROUP"):
        remedy += " With cgroups (BASE_CGROUP), HTCondor loses no process."
    return remedy, context.intent(Verb.KILL, orphan)


def _stray(context: MachineContext, group: list[Process], since: float) -> Finding:
    """It may be part of a job that is well, or no job at all, so there is no advice to kill it."""
    first = group[0]
    may_be_running = any(job.user == first.user or job.slot == first.slot for job in context.by_role[Role.JOB])
    mark = "seems to have come from a job"
    if first.slot:
        mark = f"has the folder or the environment of a job on {first.slot}"
    return context.finding(
        ORPHAN_PROCESS,
        place_of(first),
        since,
        first._replace(job=None),
        f"{first.name} (pid {first.pid}, {first.user}) {mark}, but condortop cannot tell which job it belongs to. "
        + _cost(group),
        f"Look at its command and its open files, and ask {first.user}. It may belong to a job that still runs.",
        severity=Severity.INFO if may_be_running else Severity.WARNING,
        evidence=tuple(sighting(each, f"parent {each.ppid}") for each in group[:8]),
        count=len(group),
        detail=str(first.pid),
    )


def _cost(group: list[Process]) -> str:
    return (
        f"{counted(len(group), 'process', 'processes')} in all, using {size(sum(each.rss for each in group))} "
        f"and {sum(each.cpu for each in group):.0f}% CPU that no slot accounts for."
    )
