"""All that can be said of where one process is stuck, as a text: for the screen, a report, and a rescue."""

import sys
import time
from collections import Counter
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal
from ..context import Context, Request

if sys.platform != "linux":
    raise Refusal("Stacks can be sampled only on Linux")

from ..processes.family import Member
from ..processes.procfs import read
from .describe import describe
from .peers import Peers
from .stacks import Samples, sample
from .tasks import last_ran, telling_task

if TYPE_CHECKING:
    from ...sources.remote.details import ProcessArgs
    from ...sources.remote.waits import StackReport

_STATES = {"R": "running", "S": "asleep", "D": "blocked in the kernel", "T": "stopped", "t": "traced", "Z": "ended"}


def waiting_for(pid: int) -> Optional[str]:
    """None while it runs, and where we may not know."""
    task = telling_task(pid)
    if task is None or task.state in "RZ":
        return None
    return describe(task, Peers()).text or None


def where_stuck(member: Member, may_attach: bool = True) -> str:
    task = telling_task(member.pid)
    if task is None:
        raise Refusal(f"process {member.pid} has ended")
    of_job = f", job {member.job}" if member.job else ""
    when = time.strftime("%Y-%m-%d %H:%M:%S %Z")
    state = _STATES["D"] if task.is_blocked else _STATES.get(task.state, task.state)
    lines = [f"{member.stat.name} (pid {member.pid}{of_job}) at {when}: {state}."]
    awaited, ran = waiting_for(member.pid), last_ran(task)
    if awaited:
        lines.append(f"It waits {awaited}.")
    if ran:
        lines.append(f"It last ran {time.time() - ran:,.0f} s ago.")
    in_kernel = [line.partition("] ")[2] for line in read(task.folder + "/stack").decode(errors="replace").splitlines()]
    if may_attach:
        lines += _sample_lines(sample(member.pid, member.stat.birth))
    else:
        lines += ["", "No samples: they pause the process, and this session is read-only."]
    if any(in_kernel) and task.state != "R":
        lines += ["", "In the kernel:", *("  " + frame for frame in in_kernel)]
    return "\n".join(lines) + "\n"


def _sample_lines(samples: Samples) -> List[str]:
    lines: List[str] = []
    for stack, count in Counter(samples.stacks).most_common():
        lines += ["", f"{count} of {len(samples.stacks)} samples, by {samples.tool}:"]
        lines += ["  " + frame for frame in stack.splitlines()]
    if samples.problem:
        lines += ["", f"No {'more ' if samples.stacks else ''}samples. {samples.problem}"]
    return lines


def sample_stacks(context: Context, request: "Request[ProcessArgs]") -> "StackReport":
    member = context.family().get(request.args["pid"])
    if member is None or member.stat.birth != request.args["birth"]:
        raise Refusal(f"process {request.args['pid']} has ended")
    request.must_finish = True  # so that a lost connection does not leave it stopped
    if context.closing.is_set():
        raise Refusal("The connection has closed")
    return {"text": where_stuck(member, may_attach=not context.read_only)}


CALLS = {"sample": sample_stacks}
