"""orphan-process and over-memory."""

from collections.abc import Iterator

from ...model.finding import Evidence, Finding, Severity
from ...model.intent import Verb
from ...model.process import Process, Role
from ...model.slot import Slot
from ...model.text import counted, size
from .look import Look, place_of, sighting

MEGABYTE = 1 << 20


def orphans(look: Look) -> Iterator[Finding]:
    jobs, processes = look.by_role[Role.JOB], look.machine.processes
    running = {job.ppid for job in jobs if job.ppid == job.starter}
    # Adopted while the job runs is only a job that has put a part of itself in the background.
    left_by_job = [job for job in jobs if job.starter and job.starter not in running and job.ppid not in processes]
    groups: dict[int | None, list[Process]] = {}
    for each in look.by_role[Role.ORPHAN] + left_by_job:
        if not each.is_zombie:
            groups.setdefault(each.starter, []).append(each)
    for starter, group in groups.items():
        first = min(group, key=lambda each: (each.started, each.pid))
        since = look.stopwatch.lasted(look.limits["orphan-process"]["seconds"], "orphan", first.key)
        if since is None:
            continue
        cause = look.hung.get(starter or 0)
        kill = look.command(f"kill {first.pid}")
        cure = f"Kill it: {kill}. With cgroups (BASE_CGROUP), HTCondor loses no process."
        whose = f"job {first.job}" if first.job else "a job"
        outlived = f"its starter (pid {starter})" if first.role is Role.ORPHAN else "the job itself"
        yield look.finding(
            "orphan-process",
            Severity.WARNING,
            place_of(first),
            since,
            first,
            summary=f"{first.name} (pid {first.pid}, {first.user}) of {whose} on {place_of(first)} "
            f"has outlived {outlived}. "
            f"{counted(len(group), 'process', 'processes')} in all, using {size(sum(each.rss for each in group))} "
            f"and {sum(each.cpu for each in group):.0f}% CPU that no slot accounts for.",
            remedy="Mend the cause first: HTCondor ends it once the starter is collected." if cause else cure,
            evidence=tuple(sighting(each, f"parent {each.ppid}") for each in group[:8]),
            count=len(group),
            detail=str(starter),
            parent=starter,
            intent=cause.intent if cause else look.intent(Verb.KILL, first),
        )


def over_memory(look: Look) -> Iterator[Finding]:
    limits = look.limits["over-memory"]
    largest: dict[int | None, Process] = {}
    for job in look.by_role[Role.JOB]:
        if job.starter not in largest or job.rss > largest[job.starter].rss:
            largest[job.starter] = job
    over: list[tuple[Slot, Process, float, float]] = []
    for slot in look.machine.slots:
        if slot.starter is None or slot.starter not in largest or not slot.memory_mb:
            continue
        process = largest[slot.starter]
        allowed = max(slot.memory_mb * limits["factor"], slot.memory_mb + limits["margin_mb"])
        # Without the right to measure, the largest process is the one figure that counts no page twice.
        used = slot.memory_own_mb if look.machine.privileged else process.rss / MEGABYTE
        if used and used > allowed and (since := look.stopwatch.lasted(limits["seconds"], "memory", slot.starter)):
            over.append((slot, process, used, since))
    for slot, process, used, since in over:
        has, given = size(used * MEGABYTE), size((slot.memory_mb or 0) * MEGABYTE)
        yield look.finding(
            "over-memory",
            Severity.WARNING if len(over) >= limits["many"] else Severity.INFO,
            slot.name,
            since,
            process,
            summary=f"Job {slot.job} of {slot.user or process.user} on {slot.name} "
            f"uses {has} of memory; it was given {given}.",
            remedy="Ask its owner to raise request_memory. CGROUP_MEMORY_LIMIT_POLICY = hard enforces the request.",
            evidence=(
                Evidence("processes", f"{has} used, {given} given"),
                sighting(process, f"{size(process.rss)} resident"),
            ),
        )
