"""What a slot's job holds, beside what it was given: the drill-down's Resources tab."""

from collections.abc import Iterator

from ...model.machine import Machine
from ...model.process import Role
from ...model.resources import MEGABYTE, Cgroup, Gpu, GpuProcess, JobResources, gpu_names
from ...model.slot import Slot
from ...model.text import counted, duration, size
from ...themes.tones import Tone
from ..base.cells import gauge
from ..base.facts import FactRow
from ..base.spans import Span, joined, toned
from .pressure import pressure_spans

_GAUGE = 16


def resource_facts(slot: Slot, machine: Machine) -> list[FactRow]:
    job = slot.resources or JobResources()
    return [
        *_container(slot, job, machine),
        _memory(slot, job),
        _cpu(slot, job.cgroup),
        *_scratch(slot, job),
        *_cgroup(job.cgroup),
        *_gpus(slot, machine),
    ]


def _meter(used: float, of: float | None, words: str) -> list[Span]:
    if not of:
        return toned(words, Tone.PLAIN)
    return [*gauge(used / of, _GAUGE), (f" {words}", Tone.PLAIN)]


def _size_of_given(used: float, given: float) -> str:
    if given:
        return f"{size(used)} of {size(given)} given"
    return size(used)


def _part(group: str, name: str, amount: float | None, remark: str = "") -> list[FactRow]:
    if amount is None:
        return []
    return [FactRow(name, [(size(amount).rjust(4), Tone.PLAIN), (f"  {remark}".rstrip(), Tone.MUTED)], group=group)]


def _container(slot: Slot, job: JobResources, machine: Machine) -> Iterator[FactRow]:
    runtimes = (each.runtime for each in machine.processes.values() if each.starter == slot.starter and each.runtime)
    runtime = next(runtimes, None)
    if runtime:
        yield FactRow("Container", joined([toned(runtime, Tone.PLAIN), toned(job.image or "", Tone.INFO)]))


def _memory(slot: Slot, job: JobResources) -> FactRow:
    used, given = (slot.memory_used_mb or 0) * MEGABYTE, (slot.memory_mb or 0) * MEGABYTE
    words = _size_of_given(used, given)
    cgroup = job.cgroup
    if cgroup is None or cgroup.memory is None:
        source = "resident sizes"
        if job.unmapped_mb is not None:
            source = "its processes, without mapped files"
        return FactRow("Memory", [*_meter(used, given, words), (f", from {source}", Tone.MUTED)])
    parts = [
        *_part("memory", "anonymous", cgroup.anonymous),
        *_part("memory", "shared", cgroup.shared, "with files in /dev/shm"),
        *_part("memory", "cache", cgroup.cache, "not counted: the kernel drops it at need"),
        *_part("memory", "swapped out", cgroup.swap or None),
        *_part("memory", "all charged", cgroup.memory, f"{size(cgroup.peak)} at its peak" if cgroup.peak else ""),
        *(_part("memory", "limit", cgroup.limit) or [FactRow("limit", "none", group="memory")]),
    ]
    if cgroup.oom_kills is not None:
        tone = Tone.CRITICAL if cgroup.oom_kills else Tone.PLAIN
        parts.append(FactRow("OOM kills", toned(f"{cgroup.oom_kills:4}", tone), group="memory"))
    return FactRow("Memory", _meter(used, given or cgroup.limit, words), parts)


def _cpu(slot: Slot, cgroup: Cgroup | None) -> FactRow:
    used = slot.cpus_used or 0
    words = f"{used:.2f}"
    if slot.cpus:
        words += f" of {slot.cpus:g} given"
    parts: list[FactRow] = []
    if cgroup:
        if cgroup.cpu_quota:
            parts.append(FactRow("quota", f"{cgroup.cpu_quota:g}", group="cpu"))
        if cgroup.throttled_seconds:
            throttled = toned(f"{duration(cgroup.throttled_seconds)} in all", Tone.WARNING)
            parts.append(FactRow("throttled", throttled, group="cpu"))
    return FactRow("CPUs", _meter(used, slot.cpus, words), parts)


def _scratch(slot: Slot, job: JobResources) -> Iterator[FactRow]:
    if slot.disk_used_kb is None:
        return
    used, given = slot.disk_used_kb * 1024, (slot.disk_kb or 0) * 1024
    remark = ""
    if job.scratch_kb != slot.disk_used_kb:
        remark = ", as HTCondor last measured it"
    elif job.scratch_is_partial:
        remark = ", or more: it has too many files to count"
    yield FactRow("Scratch", [*_meter(used, given, _size_of_given(used, given)), (remark, Tone.MUTED)])


def _cgroup(cgroup: Cgroup | None) -> Iterator[FactRow]:
    if cgroup is None:
        yield FactRow("Cgroup", toned("none", Tone.MUTED))
        return
    if cgroup.read is not None:
        yield FactRow("Disk I/O", f"{size(cgroup.read)} read, {size(cgroup.written or 0)} written")
    if cgroup.pressure:
        yield FactRow("Pressure", [*pressure_spans(cgroup.pressure), ("  of the last 10 s, spent waiting", Tone.MUTED)])
    state = toned("frozen", Tone.WARNING) if cgroup.frozen else []
    yield FactRow("Cgroup", joined([state, toned(f"v{cgroup.version}", Tone.MUTED), toned(cgroup.path, Tone.PLAIN)]))


def _gpus(slot: Slot, machine: Machine) -> Iterator[FactRow]:
    for name in gpu_names(slot.gpu_ids):
        gpu = next((each for each in slot.devices if each.is_called(name)), None)
        if gpu:
            yield _gpu(gpu, slot, machine)
        else:
            yield FactRow(name, toned("held; nvidia-smi does not show it", Tone.MUTED), group="gpus")
    if slot.gpus and slot.gpus_used is not None:
        yield FactRow(
            "GPUs' average", f"{slot.gpus_used:.2f} of {slot.gpus:g} in use over the job, by HTCondor's count"
        )


def _gpu(gpu: Gpu, slot: Slot, machine: Machine) -> FactRow:
    parts = [FactRow("card", f"{gpu.name}  {gpu.uuid}", group=gpu.uuid)]
    if gpu.memory_used_mb is not None and gpu.memory_mb:
        words = f"{size(gpu.memory_used_mb * MEGABYTE)} of {size(gpu.memory_mb * MEGABYTE)}"
        parts.append(FactRow("memory", _meter(gpu.memory_used_mb, gpu.memory_mb, words), group=gpu.uuid))
    parts += [FactRow(f"pid {each.pid}", _gpu_user(each, slot, machine), group=gpu.uuid) for each in gpu.processes]
    attached = counted(len(gpu.processes), "process", "processes")
    if gpu.use is None:
        return FactRow(f"GPU {gpu.number}", f"its use is not measured, {attached}", parts)
    busy = [*gauge(gpu.use / 100, _GAUGE, Tone.GOOD), (f" {gpu.use:.0f}% in use, {attached}", Tone.PLAIN)]
    return FactRow(f"GPU {gpu.number}", busy, parts)


def _gpu_user(user: GpuProcess, slot: Slot, machine: Machine) -> list[Span]:
    process = machine.processes.get(user.pid)
    memory = toned("" if user.memory_mb is None else size(user.memory_mb * MEGABYTE), Tone.PLAIN)
    if process is None:
        return joined([memory, toned("not one of HTCondor's processes", Tone.WARNING)])
    master = machine.processes.get(process.master or 0)
    spans = joined([memory, toned(process.name, Tone.PLAIN)])
    outer_starter = master.starter if master else None  # set if the process is in a glidein
    if slot.starter in (process.starter, outer_starter):
        return spans
    if process.role is Role.JOB:
        return joined([spans, toned(f"of job {process.job} on {process.slot}", Tone.WARNING)])
    return joined([spans, toned(f"({process.role.value})", Tone.WARNING)])
