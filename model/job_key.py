"""What tells one job from every other."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple, cast


def cluster_of(job_id: str) -> str:
    """`12` for `12.0`."""
    return job_id.partition(".")[0]


class JobKey(NamedTuple):
    """A job is its schedd and its id: every schedd has a job 2.0, and one machine may run several schedds."""

    schedd: str | None  # its name, as in GlobalJobId; None where nothing has told it
    id: str  # 12.0

    @classmethod
    def of_global_id(cls, global_id: str | None) -> "JobKey | None":
        """Reads `head.example.org#12.0#1798204640`."""
        schedd, _, rest = (global_id or "").partition("#")
        job_id = rest.partition("#")[0]
        if not schedd or not job_id:
            return None
        return cls(schedd, job_id)

    @classmethod
    def of(cls, schedd: str | None, job_id: str | None) -> "JobKey | None":
        """Returns the key, or None if there is no job id."""
        return cls(schedd, job_id) if job_id else None

    @classmethod
    def all_of(cls, schedd: str | None, ids: Iterable[str]) -> tuple["JobKey", ...]:
        """Makes a key for each id without a Python call for each, since one row may stand for 100,000 jobs."""
        return tuple(map(cast(Any, tuple).__new__, repeat(cls), zip(repeat(schedd), ids)))

    def __str__(self) -> str:
        """The id alone, as sentences and HTCondor's tools have it."""
        return self.id

    @property
    def cluster(self) -> str:
        return cluster_of(self.id)

    def may_be(self, other: "JobKey | None") -> bool:
        """False if the keys are known to be two jobs. True does not prove that they are one: only equal keys do."""
        if other is None or other.id != self.id:
            return False
        return self.schedd is None or other.schedd is None or self.schedd == other.schedd
