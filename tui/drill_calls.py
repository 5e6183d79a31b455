"""The questions that a drill-down asks, and of which machine. A recording answers them by name and arguments."""

from dataclasses import dataclass
from typing import Generic

from ..model.machine import Machine
from ..model.state import State
from ..sources.remote.details import (
    AD,
    PROCESS,
    SANDBOX,
    SANDBOX_FILE,
    AdArgs,
    FilePiece,
    FoundAd,
    ProcessArgs,
    ProcessDetails,
    SandboxArgs,
    SandboxFileArgs,
    SandboxListing,
)
from ..sources.remote.protocol import Args, Call, Data
from ..widgets.base.selection import Selection

STREAMS = {"stdout": "_condor_stdout", "stderr": "_condor_stderr"}


@dataclass(frozen=True)
class ProbeQuestion(Generic[Args, Data]):
    host: str  # a machine's key
    call: Call[Args, Data]
    args: Args


AdQuestion = ProbeQuestion[AdArgs, FoundAd]
SandboxQuestion = ProbeQuestion[SandboxArgs, SandboxListing]


def _pool_member(state: State) -> Machine | None:
    """The machine to ask about one that has not been opened."""
    if state.pool and (asker := state.machine(state.pool.asker)):
        return asker
    return next(iter(state.machines.values()), None)


def starter_of(selection: Selection) -> int | None:
    process, slot = selection.process, selection.slot
    if process:
        return process.starter
    if slot is None:
        return None
    if selection.job:
        return slot.starter if selection.job.may_be(slot.job_key) else None
    return slot.starter if slot.job is None else None


def slot_ad(state: State, selection: Selection) -> AdQuestion | None:
    if selection.slot is None:
        return None
    if machine := state.machine(selection.host):
        return ProbeQuestion(machine.key, AD, AdArgs(slot=selection.slot.name))
    return _ask_the_pool(state, AdArgs(slot=selection.slot.name, host=selection.slot.host))


def job_ad(state: State, selection: Selection) -> AdQuestion | None:
    job = selection.job
    if job is None:
        return None
    submitted_on = state.machine(state.submit_host(job))
    has_sandbox = bool(starter_of(selection) and state.machine(selection.host))
    if submitted_on and job.schedd in submitted_on.schedds and not has_sandbox:
        if len(submitted_on.schedds) == 1:
            return ProbeQuestion(submitted_on.key, AD, AdArgs(job=job.id))
        return ProbeQuestion(submitted_on.key, AD, AdArgs(job=job.id, schedd=job.schedd))
    args = AdArgs(job=job.id, slot=selection.slot_name, schedd=job.schedd)
    if selection.slot_name and (running_on := state.machine(selection.host)):
        return ProbeQuestion(running_on.key, AD, args)
    if job.schedd is None and state.has_several_schedds:
        return None  # any schedd that is asked may have another job of that id
    return _ask_the_pool(state, args)


def _ask_the_pool(state: State, args: AdArgs) -> AdQuestion | None:
    asked = _pool_member(state)
    if asked is None:
        return None
    if state.pool and state.pool.name:
        args = {**args, "pool": state.pool.name}
    return ProbeQuestion(asked.key, AD, args)


def process_details(state: State, selection: Selection) -> ProbeQuestion[ProcessArgs, ProcessDetails] | None:
    machine, process = state.machine(selection.host), selection.process
    if not (machine and process):
        return None
    return ProbeQuestion(machine.key, PROCESS, ProcessArgs(pid=process.pid, birth=process.birth))


def sandbox_list(state: State, selection: Selection) -> SandboxQuestion | None:
    machine, starter = state.machine(selection.host), starter_of(selection)
    if not (machine and starter):
        return None
    return ProbeQuestion(machine.key, SANDBOX, SandboxArgs(starter=starter))


def sandbox_read(listing: SandboxQuestion, name: str, offset: int | None) -> ProbeQuestion[SandboxFileArgs, FilePiece]:
    return ProbeQuestion(listing.host, SANDBOX_FILE, SandboxFileArgs(**listing.args, name=name, offset=offset))
