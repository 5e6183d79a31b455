"""The story of a job that is a DAGMan."""

from typing import NamedTuple

from ...model.log import LogRecord
from ..explain.failed_dags import failed_nodes, remedy, telling_lines, what_happened
from ..facts.dags import DagRun
from ..phrases import brief
from .answer import Answer

_STDERR_LINES = 3


class NodeRemains(NamedTuple):
    """What the submit host has of a failed node's job."""

    stderr: str  # the file; empty if the job names none
    tail: str
    remove_reason: str = ""


def failed_jobs(run: DagRun) -> dict[str, str]:
    """The names of the nodes whose jobs failed, by job id."""
    if not run.has_failed:
        return {}
    return {node.job: node.name for node in failed_nodes(run) if node.job and not (node.script or node.tries)}


def dag_lines(run: DagRun) -> list[LogRecord]:
    if run.has_failed:
        return telling_lines(run)
    return [run.last]


def _state_of_unfailed(run: DagRun) -> str:
    if run.stopped and run.rescue:
        return f"was removed or halted; the rescue file is {run.rescue}"
    if run.stopped:
        return "was removed or halted"
    if run.status == 0:
        return "has succeeded"
    return "is at work, and no node has failed for good"


def dag_answer(job: str, run: DagRun, ends: dict[str, NodeRemains]) -> Answer:
    if not run.has_failed:
        return Answer(f"Job {job} is the DAGMan of {run.name}, which {_state_of_unfailed(run)}.")
    sentences, advice = [what_happened(run)], remedy(run)
    for index, (node_job, name) in enumerate(failed_jobs(run).items()):
        if end := ends.get(node_job):
            sentences.append(_node_sentence(name, end))
            if index == 0 and end.stderr:
                advice = remedy(run, end.stderr)
    return Answer(" ".join(sentences), advice)


def _node_sentence(name: str, end: NodeRemains) -> str:
    if end.remove_reason:
        return f"Node {name} was removed: {brief(end.remove_reason)}."
    if not end.stderr:
        return f"Node {name} keeps no stderr: its submit file has no `error`."
    if lines := [line.strip() for line in end.tail.splitlines() if line.strip()][-_STDERR_LINES:]:
        return f'The stderr of node {name}, {end.stderr}, ends: "{brief(" / ".join(lines))}".'
    return f"The stderr of node {name}, {end.stderr}, is empty."
