"""Gathers all that can be told of where one process is stuck: for the screen, a report, and a rescue."""

import sys
import time
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal
from ..context import Context, Request

if sys.platform != "linux":
    raise Refusal("Stacks can be sampled only on Linux")

from ..processes.family import Member
from ..processes.procfs import read
from .describe import describe, wait_fields
from .peers import Peers
from .stacks import Samples, sample
from .tasks import Task, last_ran, telling_task

if TYPE_CHECKING:
    from ...sources.remote.details import ProcessArgs
    from ...sources.remote.waits import StackReport, WaitFields


def waiting_for(pid: int) -> Optional["WaitFields"]:
    """Returns what the process waits for, or None if it runs, has ended or may not be looked into."""
    task = telling_task(pid)
    if task is None or task.state in "RZ":
        return None
    return wait_fields(task, describe(task, Peers()))


def where_stuck(member: Member, may_attach: bool = True) -> "StackReport":
    task = telling_task(member.pid)
    if task is None:
        raise Refusal(f"process {member.pid} has ended")
    # Sampling wakes the process, so all else is read first.
    taken, waits, ran = time.strftime("%Y-%m-%d %H:%M:%S %Z"), waiting_for(member.pid), last_ran(task)
    idle_seconds = round(time.time() - ran, 1) if ran else None
    kernel_stack = _kernel_stack(task)
    samples = Samples(None, [])
    if may_attach:
        samples = sample(member.pid, member.stat.birth)
    return {
        "name": member.stat.name,
        "pid": member.pid,
        "job": member.job,
        "taken": taken,
        "state": "D" if task.is_blocked else task.state,
        "waits": waits,
        "idle_seconds": idle_seconds,
        "read_only": not may_attach,
        "tool": samples.tool,
        "samples": samples.stacks,
        "problem": samples.problem,
        "kernel_stack": kernel_stack,
    }


def _kernel_stack(task: Task) -> List[str]:
    if task.state == "R":
        return []
    lines = read(task.folder + "/stack").decode(errors="replace").splitlines()
    return list(filter(None, (line.partition("] ")[2] for line in lines)))


def sample_stacks(context: Context, request: "Request[ProcessArgs]") -> "StackReport":
    member = context.family().get(request.args["pid"])
    if member is None or member.stat.birth != request.args["birth"]:
        raise Refusal(f"process {request.args['pid']} has ended")
    request.must_finish = True  # so that a lost connection does not leave it stopped
    if context.closing.is_set():
        raise Refusal("The connection has closed")
    return where_stuck(member, may_attach=not context.read_only)


CALLS = {"sample": sample_stacks}
