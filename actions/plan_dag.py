"""The plan that submits a failed DAG again, from its rescue file."""

import os

from ..model.problem import Problem
from ..sources.remote.dags import FAILED_DAG, DagArgs, ResubmitOrder
from .draft import READ_ONLY, Draft
from .opening import reach
from .schedd import schedd_host


async def plan_resubmission(draft: Draft) -> None:
    job = draft.intent.job
    draft.title = f"{draft.intent.verb.label} DAG {job}"
    if job is None or job.schedd is None:
        raise Problem("It is not known which schedd's DAG this is", "Choose it in its queue.")
    machine = await reach(draft, schedd_host(draft.state, job.schedd))
    draft.host = machine.name
    reply = await draft.watcher.ask(machine.key, FAILED_DAG, DagArgs(schedd=job.schedd, job=job.id))
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    dag = reply["dag"]
    draft.title = f"{draft.intent.verb.label} DAG {dag['job']}, as {dag['owner']}"
    draft.details.append(("Folder", dag["folder"]))
    draft.details.append(("From", os.path.relpath(dag["rescue_file"], dag["folder"])))
    if dag["nodes"] and dag["nodes_done"] is not None:
        draft.details.append(("Nodes", f"{dag['nodes_done']:,} of {dag['nodes']:,} are done, and do not run again."))
    draft.details.append(("Undo", "Remove the new DAGMan job, which writes another rescue file."))
    draft.notes.append("The failed nodes fail again unless their cause has been mended: `condortop why` tells it.")
    submit_file = os.path.relpath(dag["submit_file"], dag["folder"])
    text = f"As {dag['owner']}, with the options and environment of its last run: condor_submit {submit_file}"
    draft.add(machine, text, ResubmitOrder(do="resubmit-dag", schedd=job.schedd, job=job.id, dag=dag))
