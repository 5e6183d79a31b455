"""Which job is meant, when several schedds have its id."""

from collections.abc import Iterable

from ...model.problem import Problem


def ambiguous(job: str, schedds: Iterable[str]) -> Problem:
    names = sorted(schedds)
    return Problem(
        f"Job {job} is on {len(names)} schedds: {', '.join(names)}",
        f"Say which: `condortop why {job} --name {names[0]}`, or on the screen `{job} {names[0]}`.",
    )
