"""Many job ids, written shortly: for people, and as a constraint that a schedd evaluates quickly."""

import re
from typing import Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..base.refusal import Refusal

# Linux allows an argument 128 kB, and a block takes up to 160 bytes of a constraint.
MOST_BLOCKS = 750
_JOB = re.compile(r"[0-9]{1,10}\.[0-9]{1,10}\Z")


class Block(NamedTuple):
    """A rectangle of job ids: the same range of procs in each of some consecutive clusters."""

    first_cluster: int
    last_cluster: int
    first_proc: int
    last_proc: int


def blocks_of(jobs: Iterable[str]) -> List[Block]:
    """Groups the ids into blocks, in order. A block of several clusters shares none of them with another block."""
    ids = sorted({_parsed(job) for job in jobs})
    runs: List[List[int]] = []  # each is a cluster, a first proc and a last proc
    for cluster, proc in ids:
        if runs and (runs[-1][0], runs[-1][2]) == (cluster, proc - 1):
            runs[-1][2] = proc
        else:
            runs.append([cluster, proc, proc])
    blocks: List[Block] = []
    for at, (cluster, first, last) in enumerate(runs):
        is_alone = all(other[0] != cluster for other in runs[max(0, at - 1) : at] + runs[at + 1 : at + 2])
        before_is_alone = at < 2 or runs[at - 2][0] != cluster - 1
        if blocks and is_alone and before_is_alone and blocks[-1][1:] == (cluster - 1, first, last):
            blocks[-1] = blocks[-1]._replace(last_cluster=cluster)
        else:
            blocks.append(Block(cluster, cluster, first, last))
    return blocks


def cluster_of(job: str) -> str:
    """Returns `12` for the job `12.3`."""
    return job.partition(".")[0]


def _parsed(job: str) -> Tuple[int, int]:
    if not _JOB.match(job):
        raise Refusal(f"{job} is not one job's id")
    cluster, _, proc = job.partition(".")
    return int(cluster), int(proc)


def short_names(jobs: Iterable[str]) -> List[str]:
    names: List[str] = []
    for block in blocks_of(jobs):
        first, last = f"{block.first_cluster}.{block.first_proc}", f"{block.last_cluster}.{block.last_proc}"
        if first == last:
            names.append(first)
        else:
            names.append(f"{first}-{last}")
    return names


def _within(name: str, first: int, last: int) -> str:
    if first == last:
        return f"{name}=={first}"
    return f"{name}>={first}&&{name}<={last}"


def _search(blocks: Sequence[Block]) -> str:
    """Writes the constraint as a binary search, since the schedd evaluates it for every job while all else waits."""
    if len(blocks) == 1:
        block = blocks[0]
        clusters = _within("ClusterId", block.first_cluster, block.last_cluster)
        return f"({clusters}&&{_within('ProcId', block.first_proc, block.last_proc)})"
    half = len(blocks) // 2
    middle = blocks[half]
    if blocks[half - 1].last_cluster < middle.first_cluster:
        is_before = f"ClusterId<{middle.first_cluster}"
    else:
        cluster = middle.first_cluster
        is_before = f"(ClusterId<{cluster}||ClusterId=={cluster}&&ProcId<{middle.first_proc})"
    return f"({is_before}?{_search(blocks[:half])}:{_search(blocks[half:])})"


def constraint_for_clusters(clusters: Iterable[str]) -> str:
    return "member(ClusterId,{%s})" % ",".join(str(_parsed(cluster + ".0")[0]) for cluster in clusters)


def constraint_for_ids(ids: Sequence[str]) -> Optional[str]:
    """Returns a constraint for the ids of jobs and of clusters, as a user gives them. None if `ids` is empty."""
    clusters = [each for each in ids if "." not in each]
    terms = constraints_for(each for each in ids if "." in each)
    if clusters:
        terms.append(constraint_for_clusters(clusters))
    return "||".join(terms) or None


def constraints_for(jobs: Iterable[str], most_blocks: int = MOST_BLOCKS) -> List[str]:
    """Returns constraints that together match exactly those jobs. Only very scattered ids take more than one."""
    blocks = blocks_of(jobs)
    return [_search(blocks[start : start + most_blocks]) for start in range(0, len(blocks), most_blocks)]
