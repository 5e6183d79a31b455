"""The blind spots of a pool with several collectors: one is shown, and the others may list different machines."""

from collections.abc import Iterator

from ...model.finding import BlindSpot
from ...model.pool import Pool
from ...model.text import counted


def disagreements(pool: Pool) -> Iterator[BlindSpot]:
    if pool.unlisted and pool.loaded:
        what = f"{counted(len(pool.unlisted), 'machine')}, such as {min(pool.unlisted)}"
        why = f"only a collector that has failed listed them, and {pool.name} does not"
        yield BlindSpot(None, what, why, "Check COLLECTOR_HOST on them.")
    for other in pool.other_collectors:
        if other.adds:
            why = f"it lists {counted(other.adds, 'machine')} that {pool.name}, which is shown, lacks"
            cure = f"See them with --pool {other.name}, and check COLLECTOR_HOST on them."
        elif other.lacks:
            why = f"it lacks {counted(other.lacks, 'machine')} that {pool.name}, which is shown, lists"
            cure = "Check COLLECTOR_HOST on them, and that collector's log for refusals."
        else:
            continue
        yield BlindSpot(None, f"the pool as {other.name} has it", f"{why}, such as {other.example}", cure)
