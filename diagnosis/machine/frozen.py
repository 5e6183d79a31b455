"""stalled-job, for a job whose cgroup is frozen although HTCondor has not suspended it."""

from collections.abc import Iterator

from ...model.finding import Evidence, Finding, Severity
from ...model.slot import Origin
from .look import Look


def frozen_jobs(look: Look) -> Iterator[Finding]:
    limits = look.limits["stalled-job"]
    for slot in look.machine.slots:
        if not (slot.cgroup and slot.cgroup.frozen and slot.activity == "Busy"):
            continue
        # Timed from before the startd's first answer, since on a slow node a check ends before its second.
        since = look.stopwatch.lasted(limits["frozen"], "frozen", slot.starter)
        # The startd may have suspended it since we last asked.
        if since is None or slot.origin is not Origin.STARTD or (slot.heard or 0) <= since:
            look.stopwatch.suspicious = True
            continue
        job = f"Job {slot.job}" if slot.job else "The job"
        yield look.finding(
            "stalled-job",
            Severity.WARNING,
            slot.name,
            since,
            None,
            job=slot.job_key,
            summary=f"{job} in {slot.name} has been frozen for at least {look.ago(since)}, "
            "but HTCondor has not suspended it and thinks that it runs.",
            remedy="Find who froze it, such as `docker pause` or a site's script, and undo that. "
            "condor_suspend and then condor_continue thaw it too.",
            evidence=(Evidence("processes", f"cgroup {slot.cgroup.path} is frozen"),),
        )
