"""undelivered-rescue: a job's files were saved, and its owner does not have them yet."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from ....model.finding import Evidence, Finding, Severity
from ....model.intent import Intent
from ....model.job_status import JobStatus
from ....model.rescue import Rescue, read_hold_reason
from ....model.verbs import Verb
from ...context.machine import MachineContext
from ...context.pool import QueueContext
from ...kind import Kind, Layer
from ...rule import rule

UNDELIVERED_RESCUE = Kind("undelivered-rescue", Severity.WARNING, layer=Layer.LOCAL)


@rule(UNDELIVERED_RESCUE, on=MachineContext)
def rescues_on_a_machine(context: MachineContext) -> Iterator[Finding]:
    for rescue in context.machine.rescues:
        yield _finding(rescue._replace(host=context.machine.name), context.now)


@rule(UNDELIVERED_RESCUE, on=QueueContext)
def jobs_held_for_rescues(context: QueueContext) -> Iterator[Finding]:
    """The head has only the hold's reason to go by, so the rescue is looked for where the job last ran."""
    queue = context.queue
    if not any(status is JobStatus.HELD and count for (_, status), count in queue.counts.items()):
        return
    for job in queue.jobs.values():
        if job.hold_reason and job.host and (hold := read_hold_reason(job.hold_reason)):
            rescue = Rescue(job.host, hold.rescue, job.entered or queue.time, job.id, schedd=job.schedd)
            rescue = rescue._replace(owner=job.owner, ending=hold.ending, has_ended=hold.has_finished)
            summary = f"Job {job.id} of {job.owner} {hold.ending}, and is held for its rescue on {job.host}."
            intent = Intent(Verb.DELIVER, job.host, jobs=(job.key,))
            yield replace(_finding(rescue, queue.time), summary=summary, intent=intent)


def _finding(rescue: Rescue, now: float) -> Finding:
    """A copy of a running job, or one that was made just in case, keeps nobody waiting and is only a note."""
    name = posixpath.basename(rescue.path)
    command = f"condortop deliver {name} --host {rescue.host}"
    is_awaited = rescue.has_ended and not rescue.is_precaution
    summary = f"Job {rescue.job or '?'} of {rescue.owner or 'an unknown user'} {rescue.ending}."
    if rescue.trouble:
        summary, remedy = f"The rescue {rescue.path} cannot be read: {rescue.trouble}.", "Look at its files by hand."
    elif is_awaited:
        summary += f" Its files are saved on {rescue.host}, and have not been delivered."
        remedy = f"On the submit host, `{command}` delivers them and completes the job."
    else:
        summary += f" A copy of its sandbox is kept on {rescue.host}."
        remedy = f"On the submit host, `{command}` delivers it; with `--discard --no-delivery`, it deletes it."
    return UNDELIVERED_RESCUE.finding(
        rescue.host,
        rescue.job or name,
        summary,
        remedy,
        rescue.time,
        now,
        severity=Severity.WARNING if is_awaited else Severity.INFO,
        detail=name,
        evidence=(Evidence("rescues", rescue.path, time=rescue.time),),
        job=rescue.key,
        intent=Intent(Verb.DELIVER, rescue.host, jobs=(rescue.key,) if rescue.key else (), rescue=rescue.path),
    )
