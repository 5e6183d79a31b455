"""The story of a job that its cluster has not made yet (late materialization)."""

from collections.abc import Mapping

from ..facts.runs.witness import number
from .answer import Answer

_LIMIT_COMMANDS = {"jobmaterializelimit": "max_materialize", "jobmaterializemaxidle": "max_idle"}
_NO_LIMIT = 2**31 - 1


def unmade_answer(job: str, factory: Mapping[str, object]) -> Answer:
    """`factory` is the cluster's ad, by lower-case name; empty if only an event log tells of the cluster."""
    cluster, proc = map(int, job.split("."))
    if not factory:
        sentence = f"Job {job} has not been made, as far as these logs go: cluster {cluster} makes its jobs late."
        return Answer(sentence, f"See `condor_q -factory {cluster}`.")
    made, total = number(factory.get("jobmaterializenextprocid")) or 0, number(factory.get("totalsubmitprocs"))
    if total and proc >= total:
        return Answer(f"Job {job} will never be made: cluster {cluster} has only {total:,} jobs.", "Check the id.")
    progress = f"{made:,}"
    if total:
        progress += f" of {total:,}"
    sentence = f"Job {job} is not in the queue yet: cluster {cluster} makes its jobs late, and has made {progress}."
    if number(factory.get("jobmaterializepaused")) or number(factory.get("jobfactorypaused")):
        sentence += " It is paused"
        if reason := factory.get("jobmaterializepausereason"):
            sentence += f": {str(reason).rstrip('.')}"
        return Answer(f"{sentence}.", f"Mend the cause, then `condor_release {cluster}`.")
    if limits := _limits(factory):
        sentence += f" It makes more as earlier ones start or end ({', '.join(limits)})."
    return Answer(sentence, f"If they do not, `condortop why {cluster}.{max(0, made - 1)}` tells why.")


def _limits(factory: Mapping[str, object]) -> list[str]:
    """The limits that the cluster has, written as in a submit file."""
    found: list[str] = []
    for attribute, command in _LIMIT_COMMANDS.items():
        limit = number(factory.get(attribute))
        if limit and limit < _NO_LIMIT:
            found.append(f"{command} = {limit:,}")
    return found
