"""idle-gpu: a job holds GPUs, and has long used none of them."""

from collections.abc import Iterator
from typing import NamedTuple

from ...model.finding import Evidence, Finding, Severity
from ...model.resources import Gpu, gpu_names
from ...model.slot import Slot
from ...model.text import counted
from .look import Look

KIND = "idle-gpu"


class _Idle(NamedTuple):
    slot: Slot
    gpus: list[Gpu]
    since: float


def idle_gpus(look: Look) -> Iterator[Finding]:
    candidates = (_idle(look, slot) for slot in look.machine.slots if slot.devices and slot.activity == "Busy")
    idle = [each for each in candidates if each]
    for slot, gpus, since in idle:
        job = f"Job {slot.job}" if slot.job else "The job"
        names = ", ".join(f"GPU {gpu.number}" for gpu in gpus)
        held = len(gpu_names(slot.gpu_ids))
        which = names if len(gpus) == held else f"{names}, of the {counted(held, 'GPU')} that it holds,"
        state = "No process has it open."
        if any(gpu.processes for gpu in gpus):
            state = "A process has it open, and gives it no work."
        yield look.finding(
            KIND,
            Severity.WARNING if len(idle) >= look.limits[KIND]["many"] else Severity.INFO,
            slot.name,
            since,
            None,
            job=slot.job_key,
            summary=f"{job} of {slot.user or 'an unknown user'} on {slot.name} has left {which} unused for "
            f"{look.ago(since)} or more. {state}",
            remedy="Ask its owner whether the job finds its GPUs (CUDA_VISIBLE_DEVICES, the driver in its container), "
            "and whether it needs as many.",
            evidence=tuple(Evidence("processes", f"GPU {gpu.number}, {gpu.name}: {gpu.use:g}% in use") for gpu in gpus),
        )


def _idle(look: Look, slot: Slot) -> _Idle | None:
    limits = look.limits[KIND]
    if _works_elsewhere(look, slot):
        return None
    unused = [gpu for gpu in slot.devices if gpu.use is not None and gpu.use <= limits["percent"]]
    since = {gpu: look.stopwatch.since("idle-gpu", slot.starter, gpu.uuid) for gpu in unused}
    # HTCondor's average over the whole job tells of the time before we came.
    never_used = slot.gpus_used is not None and slot.gpus_used * 100 <= limits["percent"]
    if never_used and slot.job_started:
        since = {gpu: min(began, slot.job_started) for gpu, began in since.items()}
    lasting = {gpu: began for gpu, began in since.items() if look.now - began >= limits["seconds"]}
    return _Idle(slot, list(lasting), max(lasting.values())) if lasting else None


def _works_elsewhere(look: Look, slot: Slot) -> bool:
    """CUDA may number the cards in another order than nvidia-smi does, so a name like CUDA0 is only a good guess."""
    if "CUDA" not in (slot.gpu_ids or ""):
        return False
    others = (gpu for gpu in look.machine.gpus if gpu not in slot.devices)
    processes = (look.machine.processes.get(each.pid) for gpu in others for each in gpu.processes)
    return any(process and process.starter == slot.starter for process in processes)
