"""idle-gpu: a job holds GPUs, and has long used none of them."""

from collections.abc import Iterator
from typing import NamedTuple

from ....model.finding import Evidence, Finding, Severity
from ....model.resources import Gpu, gpu_names
from ....model.slot import Slot
from ....model.text import counted
from ...context.machine import MachineContext
from ...kind import Kind, Layer
from ...phrases import job_title
from ...rule import rule

IDLE_GPU = Kind("idle-gpu", Severity.INFO, layer=Layer.LOCAL, percent=1, seconds=1800, many=4)


class _IdleGpus(NamedTuple):
    slot: Slot
    gpus: list[Gpu]
    since: float


@rule(IDLE_GPU, on=MachineContext)
def idle_gpus(context: MachineContext) -> Iterator[Finding]:
    busy = (slot for slot in context.machine.slots if slot.devices and slot.activity == "Busy")
    idle = [each for slot in busy if (each := _idle_in(context, slot))]
    severity = Severity.WARNING if len(idle) >= context.thresholds[IDLE_GPU]["many"] else IDLE_GPU.severity
    for slot, gpus, since in idle:
        which = ", ".join(f"GPU {gpu.number}" for gpu in gpus)
        held = len(gpu_names(slot.gpu_ids))
        if len(gpus) != held:
            which += f", of the {counted(held, 'GPU')} that it holds,"
        state = "No process has it open."
        if any(gpu.processes for gpu in gpus):
            state = "A process has it open, and gives it no work."
        yield context.finding(
            IDLE_GPU,
            slot.name,
            since,
            None,
            f"{job_title(slot.job)} of {slot.user or 'an unknown user'} on {slot.name} has left {which} unused for "
            f"{context.ago(since)} or more. {state}",
            "Ask its owner whether the job finds its GPUs (CUDA_VISIBLE_DEVICES, the driver in its container), "
            "and whether it needs as many.",
            severity=severity,
            job=slot.job_key,
            evidence=tuple(Evidence("processes", f"GPU {gpu.number}, {gpu.name}: {gpu.use:g}% in use") for gpu in gpus),
        )


def _idle_in(context: MachineContext, slot: Slot) -> _IdleGpus | None:
    thresholds = context.thresholds[IDLE_GPU]
    if _works_on_another_card(context, slot):
        return None
    unused = [gpu for gpu in slot.devices if gpu.use is not None and gpu.use <= thresholds["percent"]]
    since = {gpu: context.stopwatch.since("idle GPU", slot.starter, gpu.uuid) for gpu in unused}
    # HTCondor's average over the whole job tells of the time before we came.
    never_used = slot.gpus_used is not None and slot.gpus_used * 100 <= thresholds["percent"]
    if never_used and slot.job_started:
        since = {gpu: min(began, slot.job_started) for gpu, began in since.items()}
    lasting = {gpu: began for gpu, began in since.items() if context.now - began >= thresholds["seconds"]}
    if not lasting:
        return None
    return _IdleGpus(slot, list(lasting), max(lasting.values()))


def _works_on_another_card(context: MachineContext, slot: Slot) -> bool:
    """CUDA may number the cards in another order than nvidia-smi does, so a name like CUDA0 is only a good guess."""
    if not slot.gpu_ids or "CUDA" not in slot.gpu_ids:
        return False
    others = (gpu for gpu in context.machine.gpus if gpu not in slot.devices)
    processes = (context.process(each.pid) for gpu in others for each in gpu.processes)
    return any(process and process.starter == slot.starter for process in processes)
