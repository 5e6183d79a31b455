"""The story of a job that is a DAGMan."""

from typing import NamedTuple

from ...model.log import LogRecord
from ..facts.dags import DagRun
from ..logs.dags.failed import failed_nodes, remedy, telling_lines, what_happened
from ..logs.outlook import brief
from .answer import Answer

_STDERR_LINES = 3


class NodeEnd(NamedTuple):
    """What the submit host has of a failed node's job."""

    stderr: str  # the file; empty if the job names none
    tail: str
    remove_reason: str = ""


def failed_jobs(run: DagRun) -> dict[str, str]:
    """The nodes' names, by the ids of their jobs that failed."""
    nodes = failed_nodes(run) if run.has_failed else []
    return {node.job: node.name for node in nodes if node.job and not (node.script or node.tries)}


def dag_lines(run: DagRun) -> list[LogRecord]:
    return telling_lines(run) if run.has_failed else [run.last]


def dag_answer(job: str, run: DagRun, ends: dict[str, NodeEnd]) -> Answer:
    if not run.has_failed:
        if run.stopped:
            state = "which was removed or halted" + (f"; the rescue file is {run.rescue}" if run.rescue else "")
        else:
            state = "which has succeeded" if run.status == 0 else "which is at work, and no node has failed for good"
        return Answer(f"Job {job} is the DAGMan of {run.name}, {state}.")
    sentences, advice = [what_happened(run)], remedy(run)
    for index, (node_job, name) in enumerate(failed_jobs(run).items()):
        if end := ends.get(node_job):
            sentences.append(_told(name, end))
            if index == 0 and end.stderr:
                advice = remedy(run, end.stderr)
    return Answer(" ".join(sentences), advice, stuck=True)


def _told(name: str, end: NodeEnd) -> str:
    if end.remove_reason:
        return f"Node {name} was removed: {brief(end.remove_reason)}."
    if not end.stderr:
        return f"Node {name} keeps no stderr: its submit file has no `error`."
    if lines := [line.strip() for line in end.tail.splitlines() if line.strip()][-_STDERR_LINES:]:
        return f'The stderr of node {name}, {end.stderr}, ends: "{brief(" / ".join(lines))}".'
    return f"The stderr of node {name}, {end.stderr}, is empty."
