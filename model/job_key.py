"""What tells one job from every other."""

from typing import NamedTuple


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
