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
class Question(Generic[Args, Data]):
    host: str  # a machine's key
    call: Call[Args, Data]
    args: Args


AdQuestion = Question[AdArgs, FoundAd]
SandboxQuestion = Question[SandboxArgs, SandboxListing]


def _pool_member(state: State) -> Machine | None:
    """Whom to ask about a machine that has not been opened."""
    return state.machine(state.pool.asker if state.pool else None) or next(iter(state.machines.values()), None)


def starter_of(selection: Selection) -> int | None:
    process, slot = selection.process, selection.slot
    if process:
        return process.starter
    if slot is None:
        return None
    is_its_job = selection.job.may_be(slot.job_key) if selection.job else slot.job is None
    return slot.starter if is_its_job else None


def slot_ad(state: State, selection: Selection) -> AdQuestion | None:
    if selection.slot is None:
        return None
    if machine := state.machine(selection.host):
        return Question(machine.key, AD, AdArgs(slot=selection.slot.name))
    asked, args = _pool_member(state), AdArgs(slot=selection.slot.name, host=selection.slot.host)
    return Question(asked.key, AD, _in_the_pool(state, args)) if asked else None


def job_ad(state: State, selection: Selection) -> AdQuestion | None:
    job = selection.job
    if job is None:
        return None
    submitted_on = state.machine(state.submit_host(job))
    has_sandbox = bool(starter_of(selection) and state.machine(selection.host))
    if submitted_on and job.schedd in submitted_on.schedds and not has_sandbox:
        is_its_only_schedd = len(submitted_on.schedds) == 1
        args = AdArgs(job=job.id) if is_its_only_schedd else AdArgs(job=job.id, schedd=job.schedd)
        return Question(submitted_on.key, AD, args)
    running_on = state.machine(selection.host) if selection.slot_name else None
    if job.schedd is None and not running_on and state.has_several_schedds:
        return None  # any schedd that is asked may have another job of that id
    asked = running_on or _pool_member(state)
    args = AdArgs(job=job.id, slot=selection.slot_name, schedd=job.schedd)
    return Question(asked.key, AD, args if running_on else _in_the_pool(state, args)) if asked else None


def _in_the_pool(state: State, args: AdArgs) -> AdArgs:
    return {**args, "pool": state.pool.name} if state.pool and state.pool.name else args


def process_details(state: State, selection: Selection) -> Question[ProcessArgs, ProcessDetails] | None:
    machine, process = state.machine(selection.host), selection.process
    if not (machine and process):
        return None
    return Question(machine.key, PROCESS, ProcessArgs(pid=process.pid, birth=process.birth))


def sandbox_list(state: State, selection: Selection) -> SandboxQuestion | None:
    machine, starter = state.machine(selection.host), starter_of(selection)
    return Question(machine.key, SANDBOX, SandboxArgs(starter=starter)) if machine and starter else None


def sandbox_read(listing: SandboxQuestion, name: str, offset: int | None) -> Question[SandboxFileArgs, FilePiece]:
    return Question(listing.host, SANDBOX_FILE, SandboxFileArgs(**listing.args, name=name, offset=offset))
