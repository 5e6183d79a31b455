"""Which runs in nodes' logs are of another schedd's job of the same id."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...model.universe import Universe
from ..facts.runs.attempts import SLACK
from ..facts.runs.namesakes import share_out
from ..facts.runs.reader import attempts_of
from ..facts.runs.run import Run, read_place
from ..facts.runs.witness import number


def foreign_runs(runs: Sequence[Run], ad: Mapping[str, object], has_namesakes: bool) -> list[Run]:
    """Returns the runs in nodes' logs that are not this job's. `ad` is the job's, by lower-case name."""
    if not ad and not has_namesakes:
        return []  # there is nothing but the id to go by
    if ad.get("jobuniverse") == Universe.PARALLEL:
        return []  # the submit side names only one of its slots
    on_nodes = [run for run in runs if run.witness.on_execute_side]
    on_submit_side = [run for run in runs if not run.witness.on_execute_side]
    attempts = attempts_of(on_submit_side)
    if ad and not attempts:
        return _foreign_by_ad(on_nodes, ad)
    _, unclaimed = share_out({"own": on_submit_side}, on_nodes)
    if has_namesakes or len(unclaimed) < len(on_nodes):
        return unclaimed
    # Copied logs may be on a clock that is far off. Then no run fits, though all are the job's own.
    is_clock_known = any(run.records[0].zoned for run in on_nodes)
    if is_clock_known or len(attempts_of(on_nodes)) > len(attempts):
        return unclaimed
    return []


def _foreign_by_ad(on_nodes: Sequence[Run], ad: Mapping[str, object]) -> list[Run]:
    """If the nodes' logs hold more runs than the ad counts, only the one that the ad describes is believed."""
    starts = max(number(ad.get(name)) or 0 for name in ("numshadowstarts", "numjobstarts"))
    if max(Counter(run.witness for run in on_nodes).values(), default=0) <= starts:
        return []
    return [run for run in on_nodes if not _is_last_run(run, ad)]


def _is_last_run(run: Run, ad: Mapping[str, object]) -> bool:
    """True if the run began where and when the ad says that the job's last run did."""
    slot, host, _ = read_place(str(ad.get("remotehost") or ad.get("lastremotehost") or ""))
    began = number(ad.get("jobcurrentstartdate"))
    if began is None or (slot, host) != (run.slot, run.host):
        return False
    return -2 <= run.records[0].time - began <= SLACK
