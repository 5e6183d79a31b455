"""The `gpus` fact: each NVIDIA card's use and memory, and the processes on it, as nvidia-smi gives them."""

import contextlib
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal
from ..base.system import find_program, system_program_folders
from ..condor import tools
from ..context import Context
from ..processes.family import STARTER

if TYPE_CHECKING:
    from ...sources.remote.resources import GpuRow

SECONDS = 10
DEADLINE = 8
_CARD_FIELDS = "index,uuid,utilization.gpu,memory.used,memory.total,name"  # the name last: it may hold a comma
_PROCESS_FIELDS = "gpu_uuid,pid,used_memory"


def watch_gpus(context: Context) -> None:
    program = find_program("nvidia-smi", system_program_folders())
    if program:
        context.publish_if_changed("gpus", None)
        context.every("gpus", SECONDS, lambda: _gather(context, program))


def _gather(context: Context, program: str) -> None:
    # Without persistence mode each query wakes the cards, so a node with no job is left alone.
    if not any(each.role == STARTER for each in context.scanner.members.values()):
        context.publish_if_changed("gpus", [])
        return
    cards = _query(program, "--query-gpu=" + _CARD_FIELDS)
    processes = _query(program, "--query-compute-apps=" + _PROCESS_FIELDS)
    context.publish_if_changed("gpus", parse_gpus(cards, processes))


def _query(program: str, query: str) -> str:
    result = tools.run([program, query, "--format=csv,noheader,nounits"], DEADLINE)
    if not result.ok:
        raise Refusal(f"nvidia-smi failed: {result.why}", "Look at the driver, and at dmesg.")
    return result.out


def parse_gpus(cards: str, processes: str) -> List["GpuRow"]:
    """Lines of another shape, such as warnings, are passed over."""
    apps = _rows(processes, _PROCESS_FIELDS)
    return [
        {
            "number": int(number),
            "uuid": uuid,
            "name": name,
            "use": _figure(use),
            "memory_used_mb": _figure(used),
            "memory_mb": _figure(total),
            "processes": [(int(pid), _figure(size)) for card, pid, size in apps if card == uuid and pid.isdigit()],
        }
        for number, uuid, use, used, total, name in _rows(cards, _CARD_FIELDS)
        if number.isdigit()
    ]


def _rows(text: str, fields: str) -> List[List[str]]:
    commas = fields.count(",")
    lines = (line for line in text.splitlines() if line.count(",") >= commas)
    return [[cell.strip() for cell in line.split(",", commas)] for line in lines]


def _figure(cell: str) -> Optional[float]:
    """Returns None for `[N/A]`, `[Not Supported]` and `[Unknown Error]`."""
    with contextlib.suppress(ValueError):
        return float(int(cell))
    return None
