"""What a DAG that has neither ended nor failed is waiting for."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...model.job_status import IN_A_RUN, JobStatus
from ...model.text import counted, duration, listed
from ...model.waiting import Analysis, NodeJob
from ..facts.dag_progress import DagProgress, Script
from .answer import Answer
from .waiting import held_situation, idle_situation

_SLOW_SCRIPT = 60.0  # seconds after which a script is worth a look


def waits_of(
    progress: DagProgress, nodes: Sequence[NodeJob] | None, waiting: Analysis | None, now: float
) -> Iterator[Answer]:
    """Yields each thing that the DAG waits for, the most pressing first. `nodes` is None if the queue was not read."""
    if progress.is_halted:
        yield _halt(progress)
    if held := [each for each in nodes or () if each["status"] == JobStatus.HELD]:
        job = min(held, key=lambda each: each["entered"])
        yield held_situation(job["job"], job["hold_reason"], job["hold_code"], 0).said_of(_title(job))
    if progress.scripts:
        yield _scripts(sorted(progress.scripts.values(), key=lambda each: each.since), now)
    if waiting and nodes:
        examined = {each["id"] for each in waiting["jobs"]}
        for job in (each for each in nodes if each["job"] in examined):
            yield idle_situation(job["job"], waiting).said_of(_title(job))
    if nodes is not None:
        yield _in_the_queue(nodes, progress, now)
    if progress.throttles:
        yield _throttles(sorted(progress.throttles))


def _title(job: NodeJob) -> str:
    return f"Job {job['job']}, of node {job['node']},"


def _halt(progress: DagProgress) -> Answer:
    if progress.halt_file:
        sentence = f"It is halted, and submits nothing more, because the file {progress.halt_file} exists."
        return Answer(sentence, f"Delete {progress.halt_file} to let it go on.")
    return Answer("It is halted, and submits nothing more.", "`htcondor dag resume` lets it go on.")


def _scripts(scripts: Sequence[Script], now: float) -> Answer:
    first = scripts[0]
    seconds = max(0.0, now - first.since)
    sentence = f"It waits for the {first.kind} script of node {first.node}, which "
    if first.deferred_with:
        sentence += f"has for {duration(seconds)} asked to be run again (DEFER, exit status {first.deferred_with})."
        remedy = "See what that script is waiting for."
    else:
        sentence += f"began {duration(seconds)} ago and has not ended."
        remedy = ""
        if seconds >= _SLOW_SCRIPT:
            remedy = "The script is a child of condor_dagman on the submit host: see what it waits for. "
            remedy += "DAGMan gives it no time limit, and counts it as failed if it is killed."
    if len(scripts) > 1:
        sentence += f" It also waits for {counted(len(scripts) - 1, 'other script')}."
    return Answer(sentence, remedy)


def _in_the_queue(nodes: Sequence[NodeJob], progress: DagProgress, now: float) -> Answer:
    if not nodes:
        sentence = "It has no job in the queue."
        if not (progress.scripts or progress.is_halted):
            quiet = duration(max(0.0, now - progress.last_written))
            sentence = f"It has no job in the queue and runs no script, and last logged a step {quiet} ago."
        return Answer(sentence)
    running = [each for each in nodes if each["status"] in IN_A_RUN]
    counts = Counter(each["status"] for each in nodes)
    parts = [(len(running), "running"), (counts[JobStatus.IDLE], "idle"), (counts[JobStatus.HELD], "held")]
    sentence = f"It has {counted(len(nodes), 'job')} in the queue"
    if told := [f"{count:,} {word}" for count, word in parts if count]:
        sentence += f": {', '.join(told)}"
    if not running:
        return Answer(f"{sentence}.")
    oldest = min(running, key=lambda each: each["entered"])
    sentence += f". Node {oldest['node']} has run longest, for {duration(max(0.0, now - oldest['entered']))}."
    return Answer(sentence, f"`condortop why {oldest['job']}` tells of that node's job.")


def _throttles(throttles: Sequence[str]) -> Answer:
    names = [each.replace("node category", "MAXJOBS of a node category") for each in throttles]
    return Answer(f"In this run its throttles have made nodes wait: {listed(names)}.")
