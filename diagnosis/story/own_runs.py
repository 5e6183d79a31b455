"""Which runs in nodes' logs are of another schedd's job of the same id."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..facts.runs.attempts import SLACK
from ..facts.runs.namesakes import share_out
from ..facts.runs.reader import attempts_of
from ..facts.runs.run import Run, read_place
from ..facts.runs.witness import number

_PARALLEL = 11


def foreign_runs(runs: Sequence[Run], ad: Mapping[str, object], has_namesakes: bool) -> list[Run]:
    """`ad` is the job's, by lower-case name. Without it and without known namesakes, the id is all there is."""
    on_nodes = [run for run in runs if run.witness.on_execute_side]
    told = [run for run in runs if not run.witness.on_execute_side]
    if not (ad or has_namesakes) or ad.get("jobuniverse") == _PARALLEL:  # the submit side names one of its slots
        return []
    attempts = attempts_of(told)
    if attempts or not ad:
        unclaimed = share_out({"own": told}, on_nodes)[1]
        # Copied logs may be on a clock that is far off, and then nothing fits though all is the job's own.
        is_clock_in_doubt = len(unclaimed) == len(on_nodes) and not any(run.records[0].zoned for run in on_nodes)
        if is_clock_in_doubt and not has_namesakes and len(attempts_of(on_nodes)) <= len(attempts):
            return []
        return unclaimed
    starts = max(number(ad.get("numshadowstarts")) or 0, number(ad.get("numjobstarts")) or 0)
    if max(Counter(run.witness for run in on_nodes).values(), default=0) <= starts:
        return []
    return [run for run in on_nodes if not _is_last_run(run, ad)]


def _is_last_run(run: Run, ad: Mapping[str, object]) -> bool:
    """The ad tells where and when that one began, and nothing of the others."""
    slot, host, _ = read_place(str(ad.get("remotehost") or ad.get("lastremotehost") or ""))
    began = number(ad.get("jobcurrentstartdate"))
    return began is not None and (slot, host) == (run.slot, run.host) and -2 <= run.records[0].time - began <= SLACK
