"""What the rules share that judge pasted rows of ps and top."""

from ...model.finding import Finding
from ...model.job_key import JobKey
from ..evidence import cite
from ..facts.pasted_processes import PastedProcess
from ..kind import Kind


def starter_title(starter: PastedProcess) -> str:
    if starter.job:
        return f"The starter of job {starter.job} (pid {starter.pid})"
    return f"A starter (pid {starter.pid})"


def pasted_finding(kind: Kind, process: PastedProcess, summary: str, remedy: str) -> Finding:
    """The finding is second-hand, as a daemon's own log tells more of the same process."""
    last = process.records[-1]
    return kind.finding(
        last.host,
        process.daemon or process.slot or process.job or "STARTER",
        summary,
        remedy,
        last.time,
        last.time,
        evidence=cite(process.records),
        job=JobKey.of(None, process.job),
        pid=process.pid,
        zoned=last.zoned,
        is_second_hand=True,
    )
