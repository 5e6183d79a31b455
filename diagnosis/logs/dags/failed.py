"""dag-failed: DAGMan gave up, cannot start, or cannot submit a node."""

import re
from collections.abc import Iterator, Sequence

from ....model.finding import Finding, Severity
from ....model.job_key import JobKey
from ....model.log import LogRecord
from ....model.text import counted, listed
from ...facts.dags import DagReader, DagRun, FailedNode
from ..credentials import without_openssl_codes
from ..outlook import Outlook, brief, cite

_PREFIX = re.compile(r"^(?:\.\.\. |From submit: |submit error: |Submit:-?\d+:|ERROR:? |Error: )+")
_RETRIES = re.compile(r" \(after \d+ node retr\w+\)")


class FailedDags:
    def __init__(self, many: float) -> None:
        self.reader = DagReader()
        self._many = many

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        found = [
            (host, latest, run)
            for (host, _), latest in self.reader.failed.items()
            if (run := latest.failure) and outlook.counts(host, run.last.time)
        ]
        severity = Severity.WARNING if len(found) >= self._many else outlook.job_severity
        for host, latest, run in found:
            records, job, running_again = telling_lines(run), run.job or run.batch, latest is not run
            schedd = outlook.schedd_of(run.last)
            yield Finding(
                "dag-failed",
                Severity.INFO if running_again else severity,
                host,
                job or run.name,
                what_happened(run) + (" It has been submitted again, and is still at work." if running_again else ""),
                "See how the new run goes." if running_again else remedy(run),
                since=min(record.time for record in records),
                last_seen=max(record.time for record in records),
                evidence=cite(records),
                job=JobKey.of(schedd, job),
                jobs=JobKey.all_of(schedd, filter(None, (job, *(node.job for node in failed_nodes(run))))),
                count=max(1, len(failed_nodes(run)) + run.more_nodes),
                active=not (running_again and outlook.live),
                zoned=run.last.zoned,
                detail=run.name if job else "",
            )


def failed_nodes(run: DagRun) -> list[FailedNode]:
    """By DAGMan's own list where there is one."""
    nodes = list(run.nodes.values())
    if listed_nodes := [node for node in nodes if "error" in node.listed]:
        return listed_nodes
    if run.why:  # the node that ended last made it abort
        return nodes[-1:]
    if run.has_ended or run.crashed:
        return [] if run.complaints and not any(node.tries for node in nodes) else nodes
    return [node for node in nodes if node.tries or run.doomed]


def telling_lines(run: DagRun) -> list[LogRecord]:
    nodes = failed_nodes(run)
    records = [record for node in nodes[:3] for record in (*node.complaints[-3:], *node.records)]
    end = [run.last] if run.status is not None else []
    unique = {id(each): each for each in (*(records if nodes else run.complaints), *run.ending[-1:], *end)}
    return sorted(unique.values(), key=lambda record: (record.time, record.offset)) or [run.last]


def what_happened(run: DagRun) -> str:
    dag = f"DAG {run.name}" if ".dag" in run.name.lower() else "The DAG"
    rescue = f" The rescue file is {run.rescue}." if run.rescue else ""
    nodes = failed_nodes(run)
    if not nodes:
        verb = "failed" if run.began_work or not run.from_start else "could not start"
        silent = f"DAGMan exited with status {run.status}, and" if run.status else "DAGMan gave up, and"
        return f"{dag} {verb}: {_said(run.complaints) or f'{silent} this log does not say why'}.{rescue}"
    first, others = nodes[0], [node.name for node in nodes[1:]]
    why = f"; {run.why}" if run.why else ""
    more = len(others) + run.more_nodes
    also = f" {counted(more, 'more node')} failed: {listed(others, 5, more)}." if more else ""
    if run.has_ended:
        state = "failed"
    else:
        state = "is held up" if first.tries and not run.doomed else "goes on, but cannot finish"
    return f"{dag} {state}: {_fate(first)}{why}.{also}{rescue}"


def remedy(run: DagRun, stderr: str = "") -> str:
    name = run.name if ".dag" in run.name.lower() else "FILE"
    if not run.has_ended:
        then = "Once DAGMan has given up, submit the DAG again."
    elif run.rescue:
        then = f"Then `condor_submit_dag {name}` goes on from the rescue file."
    else:
        then = f"Then `condor_submit_dag -update_submit {name}`."  # -force would run finished nodes again
    nodes = failed_nodes(run)
    if not nodes:
        return f"Correct what the message names. {then}"
    node = nodes[0]
    submit_file = node.listed.get("submit_file", "")
    if node.tries:
        return f"`condor_submit -dry-run - {submit_file or 'FILE'}` shows the error; correct it. {then}"
    if node.script:
        return f"Run the script by hand, and mend it. {then}"
    if submit_file.endswith(".condor.sub"):
        return f"The node is a DAG itself: {submit_file.removesuffix('.condor.sub')}.dagman.out tells why. {then}"
    if not node.how:
        return f"`condortop why {node.job or 'JOB'}` tells what became of the node's job. {then}"
    stderr = stderr or f"the file that `error` names in {submit_file or 'its submit file'}"
    return f"Read the node's stderr, {stderr}, and mend the cause. {then}"


def _fate(node: FailedNode) -> str:
    who = f"node {node.name}" if node.name else "a node"
    error, submit_file = node.listed.get("error", ""), node.listed.get("submit_file")
    cause = f": {said}" if (said := _said(node.complaints)) else ""
    retries = found[0] if (found := _RETRIES.search(error)) else ""
    if node.tries:
        source = f" from {submit_file}" if submit_file else ""
        tries = f" in {node.tries} tries" if node.tries > 1 else ""
        return f"{who} could not be submitted{source}{tries}{cause}"
    if node.script:
        command = node.listed.get(node.script.lower())
        return f"the {node.script} script{f' ({command})' if command else ''} of {who} {node.how}{retries}{cause}"
    if node.how:
        return f"{who} (job {node.job}) {node.how}{retries}"
    if "ULOG_JOB_ABORTED" in error:
        return f"{who} (job {node.job}) was removed from the queue{retries}"
    return f"{who}: {brief(error)}"


def _said(complaints: Sequence[LogRecord]) -> str:
    texts = (without_openssl_codes(_PREFIX.sub("", record.text.strip())) for record in complaints)
    return "; ".join(list(dict.fromkeys(brief(text, 200) for text in texts))[-3:])
