"""Says why a DAG has failed, and what to do. Findings and `why` share these words."""

import re
from collections.abc import Sequence

from ...model.log import LogRecord
from ...model.text import counted, listed
from ..facts.dags import DagRun, FailedNode
from ..phrases import brief, if_known, without_openssl_codes

_PREFIX = re.compile(r"^(?:\.\.\. |From submit: |submit error: |Submit:-?\d+:|ERROR:? |Error: )+")
_RETRIES = re.compile(r" \(after \d+ node retr\w+\)")


def failed_nodes(run: DagRun) -> list[FailedNode]:
    """The nodes that failed, by DAGMan's own list where there is one."""
    nodes = list(run.nodes.values())
    if listed_nodes := [node for node in nodes if "error" in node.listed]:
        return listed_nodes
    if run.why:  # the node that ended last made it abort
        return nodes[-1:]
    if run.has_ended or run.crashed:
        is_dagmans_own_failure = run.complaints and not any(node.tries for node in nodes)
        return [] if is_dagmans_own_failure else nodes
    return [node for node in nodes if node.tries or run.doomed]


def telling_lines(run: DagRun) -> list[LogRecord]:
    nodes = failed_nodes(run)
    records = [record for node in nodes[:3] for record in (*node.complaints[-3:], *node.records)]
    if not nodes:
        records = list(run.complaints)
    records += run.ending[-1:]
    if run.status is not None:
        records.append(run.last)
    unique = {id(each): each for each in records}
    return sorted(unique.values(), key=lambda record: (record.time, record.offset)) or [run.last]


def what_happened(run: DagRun) -> str:
    dag = f"DAG {run.name}" if ".dag" in run.name.lower() else "The DAG"
    rescue = if_known(" The rescue file is {}.", run.rescue)
    nodes = failed_nodes(run)
    if not nodes:
        verb = "failed" if run.began_work or not run.from_start else "could not start"
        ended = f"exited with status {run.status}" if run.status else "gave up"
        why = _said(run.complaints) or f"DAGMan {ended}, and this log does not say why"
        return f"{dag} {verb}: {why}.{rescue}"
    first, others = nodes[0], [node.name for node in nodes[1:]]
    why = if_known("; {}", run.why)
    more = len(others) + run.more_nodes
    also = f" {counted(more, 'more node')} failed: {listed(others, 5, more)}." if more else ""
    if run.has_ended:
        state = "failed"
    elif first.tries and not run.doomed:
        state = "is held up"
    else:
        state = "goes on, but cannot finish"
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
    cause = if_known(": {}", _said(node.complaints))
    retries = "".join(_RETRIES.findall(error)[:1])
    if node.tries:
        source = if_known(" from {}", submit_file)
        tries = f" in {node.tries} tries" if node.tries > 1 else ""
        return f"{who} could not be submitted{source}{tries}{cause}"
    if node.script:
        command = node.listed.get(node.script.lower())
        return f"the {node.script} script{if_known(' ({})', command)} of {who} {node.how}{retries}{cause}"
    if node.how:
        return f"{who} (job {node.job}) {node.how}{retries}"
    if "ULOG_JOB_ABORTED" in error:
        return f"{who} (job {node.job}) was removed from the queue{retries}"
    return f"{who}: {brief(error)}"


def _said(complaints: Sequence[LogRecord]) -> str:
    texts = (without_openssl_codes(_PREFIX.sub("", record.text.strip())) for record in complaints)
    return "; ".join(list(dict.fromkeys(brief(text, 200) for text in texts))[-3:])
