"""The other jobs that one job waits for: those ahead of it in the transfer queue, and a DAG's nodes."""

from typing import TYPE_CHECKING, List

from ..base.job_status import IN_A_RUN
from ..base.names import host_of
from ..condor.ads import literal
from ..condor.query import CONFIG, QUEUE, ask
from ..queue.negotiation import amount
from .candidates import Candidate

if TYPE_CHECKING:
    from ...sources.remote.queue import NodeJob, Transfer, TransferQueue

DEADLINE = 20
_MOST_JOBS = 5000
_MOST_TRANSFERS = 5  # so many of the oldest are sent
_LONGEST_TEXT = 600


def transfer_queue(schedd: Candidate, is_input: bool) -> "TransferQueue":
    """Returns who moves files in that direction and who waits to. Raises Refusal if the schedd does not answer."""
    moving, started, setting = "TransferringOutput", "TransferOutStarted", "MAX_CONCURRENT_DOWNLOADS"
    if is_input:
        moving, started, setting = "TransferringInput", "TransferInStarted", "MAX_CONCURRENT_UPLOADS"
    columns = ["ClusterId", "ProcId", "JobStatus", "Owner", "RemoteHost", "TransferQueued", started]
    query = schedd.query(QUEUE, columns, "", _MOST_JOBS)._replace(constraint=f"{moving} =?= true")
    under_way: List["Transfer"] = []
    waiting = 0
    for cluster, proc, status, owner, slot, is_queued, since in ask(schedd.installation, query, DEADLINE).rows():
        if status not in IN_A_RUN:
            continue
        if is_queued is True:
            waiting += 1
        else:
            host = host_of(str(slot or ""))
            under_way.append({"job": f"{cluster}.{proc}", "owner": str(owner), "host": host, "since": amount(since)})
    under_way.sort(key=lambda each: each["since"] or float("inf"))
    pattern = f"^(SCHEDD\\.)?({setting}|FILE_TRANSFER_DISK_LOAD_THROTTLE)$"
    query = schedd.query(CONFIG, [], "")._replace(constraint=pattern, kind="schedd")
    found = sorted(ask(schedd.installation, query, DEADLINE).ads(), key=lambda ad: len(ad["Name"]))
    settings = {ad["Name"].upper().rpartition(".")[2]: ad["Value"][1] for ad in found}  # the schedd's own wins
    return {
        "setting": setting,
        "most": amount(literal(settings.get(setting, ""))),
        "throttle": settings.get("FILE_TRANSFER_DISK_LOAD_THROTTLE", ""),
        "moving": len(under_way),
        "waiting": waiting,
        "oldest": under_way[:_MOST_TRANSFERS],
    }


def node_jobs(schedd: Candidate, dag: str) -> List["NodeJob"]:
    """Returns the jobs that the DAGMan has in the queue. Raises Refusal if the schedd does not answer."""
    columns = [
        "ClusterId",
        "ProcId",
        "DAGNodeName",
        "JobStatus",
        "EnteredCurrentStatus",
        "HoldReason",
        "HoldReasonCode",
    ]
    of_the_dag = "DAGManJobId =?= {}".format(int(dag.partition(".")[0]))
    query = schedd.query(QUEUE, columns, "", _MOST_JOBS)._replace(constraint=of_the_dag)
    return [
        {
            "job": f"{cluster}.{proc}",
            "node": str(node or "")[:_LONGEST_TEXT],
            "status": int(amount(status) or 0),
            "entered": amount(entered) or 0.0,
            "hold_reason": str(reason or "")[:_LONGEST_TEXT],
            "hold_code": int(amount(code) or 0),
        }
        for cluster, proc, node, status, entered, reason, code in ask(schedd.installation, query, DEADLINE).rows()
    ]
