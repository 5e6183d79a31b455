"""What is free, in words: a panel beside the map, or two lines under it."""

from ...model.capacity import SMALLEST_JOB, Amounts, Capacity, JobSize
from ...model.text import counted, size
from ...themes.tones import Tone
from ..base.spans import Span, fit, joined, toned

PANEL_WIDTH = 40
USUAL_JOB = JobSize(8, 32 * 1024)
_SIZES = (JobSize(1, 2 * 1024), JobSize(4, 16 * 1024), USUAL_JOB, JobSize(32, 128 * 1024))
_WITH_GPU = JobSize(1, 8 * 1024, 1)


def _amounts(amounts: Amounts) -> str:
    parts: list[str] = []
    if amounts.cpus:
        parts.append(counted(round(amounts.cpus), "CPU"))
    if amounts.memory_mb:
        parts.append(size(amounts.memory_mb * 2**20))
    if amounts.gpus:
        parts.append(counted(round(amounts.gpus), "GPU"))
    return ", ".join(parts) or "nothing"


def _sizes(chosen: JobSize, has_gpus: bool) -> list[JobSize]:
    sizes = {*_SIZES, chosen}
    if has_gpus:
        sizes.add(_WITH_GPU)
    return sorted(sizes, key=lambda job: (job.gpus, job))


def _stranded(capacity: Capacity) -> list[Span]:
    stranded = capacity.stranded
    return toned(_amounts(stranded), Tone.WARNING if stranded.cpus or stranded.gpus else Tone.PLAIN)


def free_panel(capacity: Capacity, chosen: JobSize, has_gpus: bool) -> list[list[Span]]:
    lines = [
        [("FREE  ", Tone.HEADING), (_amounts(capacity.free), Tone.PLAIN)],
        [],
        toned(f"{'COULD START NOW':<21}{'JOBS':>8}{'MACHINES':>9}", Tone.HEADING),
    ]
    for job in _sizes(chosen, has_gpus):
        jobs = capacity.jobs(job)
        lines.append(
            [
                *fit(toned(str(job), Tone.STRONG if job == chosen else Tone.PLAIN), 21),
                (f"{jobs:>8,}", Tone.GOOD if jobs else Tone.MUTED),
                (f"{capacity.machines(job):>9,}", Tone.MUTED),
            ]
        )
    return [
        *lines,
        [],
        [("STRANDED ", Tone.HEADING), (f"for {chosen}", Tone.MUTED)],
        toned(_amounts(capacity.left_over(chosen)), Tone.PLAIN),
        [("STRANDED ", Tone.HEADING), (f"even for {SMALLEST_JOB}", Tone.MUTED)],
        _stranded(capacity),
    ]


def free_lines(capacity: Capacity, chosen: JobSize, has_gpus: bool) -> list[list[Span]]:
    """The chosen size comes first, so that a narrow screen cuts off the others."""
    sizes = sorted(_sizes(chosen, has_gpus), key=lambda job: job != chosen)
    fitting = [[(f"{capacity.jobs(job):,}", Tone.GOOD), (f" × {job}", Tone.PLAIN)] for job in sizes]
    left_over = f" (for {chosen}: {_amounts(capacity.left_over(chosen))})"
    free = [("FREE ", Tone.HEADING), (_amounts(capacity.free), Tone.PLAIN)]
    return [
        [*free, ("  STRANDED ", Tone.HEADING), *_stranded(capacity), (left_over, Tone.MUTED)],
        [("COULD START ", Tone.HEADING), *joined(fitting, ",  ")],
    ]
