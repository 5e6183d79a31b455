"""The story of a job that its cluster has not made yet (late materialization)."""

from collections.abc import Mapping

from ..facts.runs.witness import number
from .answer import Answer


def unmade_answer(job: str, factory: Mapping[str, object]) -> Answer:
    """`factory` is the cluster's ad, by lower-case name; empty if only an event log tells of the cluster."""
    cluster, proc = map(int, job.split("."))
    if not factory:
        sentence = f"Job {job} has not been made, as far as these logs go: cluster {cluster} makes its jobs late."
        return Answer(sentence, f"See `condor_q -factory {cluster}`.")
    made, total = number(factory.get("jobmaterializenextprocid")) or 0, number(factory.get("totalsubmitprocs"))
    if total and proc >= total:
        return Answer(f"Job {job} will never be made: cluster {cluster} has only {total:,} jobs.", "Check the id.")
    of_all = f" of {total:,}" if total else ""
    sentence = (
        f"Job {job} is not in the queue yet: cluster {cluster} makes its jobs late, and has made {made:,}{of_all}."
    )
    if number(factory.get("jobmaterializepaused")) or number(factory.get("jobfactorypaused")):
        reason = factory.get("jobmaterializepausereason")
        paused = f" It is paused: {str(reason).rstrip('.')}." if reason else " It is paused."
        return Answer(sentence + paused, f"Mend the cause, then `condor_release {cluster}`.", stuck=True)
    limits = [
        f"{words} {limit:,}"
        for name, words in (("jobmaterializelimit", "max_materialize ="), ("jobmaterializemaxidle", "max_idle ="))
        if (limit := number(factory.get(name))) and limit < 2**31 - 1
    ]
    held_back = f" It makes more as earlier ones start or end ({', '.join(limits)})." if limits else ""
    return Answer(sentence + held_back, f"If they do not, `condortop why {cluster}.{max(0, made - 1)}` tells why.")
