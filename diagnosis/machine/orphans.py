"""orphan-process: what a job has left behind, and what looks like it."""

from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.process import Process, Role
from ...model.text import counted, size
from ...model.verbs import Verb
from .look import Look, place_of, sighting

KIND = "orphan-process"


def orphans(look: Look) -> Iterator[Finding]:
    masters = (each for each in look.by_role[Role.MASTER] if each.slot)
    glideins = [each for each in masters if each.starter not in look.machine.processes]
    for group, since in _lasting_groups(look, [*look.by_role[Role.ORPHAN], *_left_by_jobs(look), *glideins]):
        yield _orphan(look, group, since)
    for group, since in _lasting_groups(look, look.by_role[Role.STRAY]):
        yield _stray(look, group, since)


def _left_by_jobs(look: Look) -> list[Process]:
    """While the starter's own child runs, an adopted process is only a part of the job in the background."""
    containers = [each for each in look.by_role[Role.HELPER] if each.runtime]
    running = {each.starter for each in (*look.by_role[Role.MASTER], *containers) if each.ppid == each.starter}
    left: list[Process] = []
    for starter, processes in look.jobs.items():
        if starter and starter not in running and not any(each.ppid == starter for each in processes):
            left += [each for each in processes if each.ppid not in look.machine.processes]
    return left


def _lasting_groups(look: Look, processes: list[Process]) -> Iterator[tuple[list[Process], float]]:
    """Each group is of one run of a job, as far as that is known, and has its oldest process first."""
    groups: dict[object, list[Process]] = {}
    for each in sorted(processes, key=lambda each: (each.started, each.pid)):
        if not each.is_zombie:
            groups.setdefault(each.starter or (each.slot, each.user), []).append(each)
    for group in groups.values():
        since = look.stopwatch.lasted(look.limits[KIND]["seconds"], "orphan", group[0].key)
        if since is not None:
            yield group, since


def _orphan(look: Look, group: list[Process], since: float) -> Finding:
    first = group[0]
    cause = look.hung.get(first.starter or 0)
    name = "The Docker container" if first.runtime == "docker" else first.name
    whose = f"job {first.job}" if first.job else "a job"
    outlived = "the job itself"
    if first.role is not Role.JOB:
        outlived = f"its starter (pid {first.starter})" if first.starter else "its starter"
    remedy = f"Kill it: {look.command(f'kill {first.pid}')}."
    intent = look.intent(Verb.KILL, first)
    if cause:
        remedy, intent = "Mend the cause first: the job is cleaned up once the starter is collected.", cause.intent
    elif first.role is Role.MASTER:
        remedy, intent = (
            f"It is a glidein, and may run others' jobs. `kill {first.pid}` has it vacate them and end.",
            None,
        )
    elif not first.runtime and not look.machine.setting("BASE_CGROUP"):
        remedy += " With cgroups (BASE_CGROUP), HTCondor loses no process."
    return look.finding(
        KIND,
        Severity.WARNING,
        place_of(first),
        since,
        first,
        summary=f"{name} (pid {first.pid}, {first.user}) of {whose} on {place_of(first)} has outlived {outlived}. "
        + _cost(group),
        remedy=remedy,
        evidence=tuple(sighting(each, f"parent {each.ppid}") for each in group[:8]),
        count=len(group),
        detail=str(first.starter or first.pid),
        parent=first.starter,
        intent=intent,
    )


def _stray(look: Look, group: list[Process], since: float) -> Finding:
    """It may be part of a job that is well, or no job at all, so there is no advice to kill it."""
    first = group[0]
    may_be_running = any(job.user == first.user or job.slot == first.slot for job in look.by_role[Role.JOB])
    mark = (
        f"has the folder or the environment of a job on {first.slot}" if first.slot else "seems to have come from a job"
    )
    return look.finding(
        KIND,
        Severity.INFO if may_be_running else Severity.WARNING,
        place_of(first),
        since,
        first._replace(job=None),
        summary=f"{first.name} (pid {first.pid}, {first.user}) {mark}, but whose process it is is not known. "
        + _cost(group),
        remedy=f"Look at its command and its open files, and ask {first.user}. It may belong to a job that still runs.",
        evidence=tuple(sighting(each, f"parent {each.ppid}") for each in group[:8]),
        count=len(group),
        detail=str(first.pid),
    )


def _cost(group: list[Process]) -> str:
    return (
        f"{counted(len(group), 'process', 'processes')} in all, using {size(sum(each.rss for each in group))} "
        f"and {sum(each.cpu for each in group):.0f}% CPU that no slot accounts for."
    )
