"""The calls that look at one thing up close: an ad, a process, a sandbox, a machine's set-up."""

from typing_extensions import NotRequired, TypedDict

from ...model.wait import WaitFields
from .protocol import Call, Effect, NoArgs, Whole


class AdArgs(TypedDict, total=False):
    """A job's ad if `job` is given, else the slot's."""

    job: str
    slot: str | None
    host: str  # of another machine's slot, which the collector describes
    schedd: str | None
    pool: str


class FoundAd(TypedDict):
    attributes: list[tuple[str, str]]
    origin: str
    passed_over: list[str]  # why better places did not have it


AD = Call[AdArgs, FoundAd]("details.ad", Effect.LOOKS, deadline=30)


class ProcessArgs(TypedDict):
    pid: int
    birth: int


class ProcessDetails(TypedDict):
    argv: list[str]
    executable: str | None
    cwd: str | None
    wait_channel: str | None
    waits: NotRequired[WaitFields | None]
    threads: Whole
    io: tuple[Whole, Whole] | None  # bytes read and written
    files: list[tuple[Whole, str]]
    sockets: list[str]
    hidden: str | None  # why its files are not shown


PROCESS = Call[ProcessArgs, ProcessDetails]("details.process", Effect.LOOKS, deadline=30)


class SandboxArgs(TypedDict):
    starter: int


class SandboxEntry(TypedDict):
    name: str
    mode: str
    size: int
    modified: float  # the job may set it to anything
    target: str | None


class SandboxListing(TypedDict):
    path: str
    owner: str
    truncated: bool
    files: list[SandboxEntry]


SANDBOX = Call[SandboxArgs, SandboxListing]("sandbox.list", Effect.LOOKS, deadline=30)


class SandboxFileArgs(SandboxArgs):
    name: str  # `_condor_stdout` and `_condor_stderr` name the job's streams, wherever they are written
    offset: int | None  # without one, or past the end: the file's tail


class FilePiece(TypedDict):
    text: str
    offset: int
    end: int
    size: int


SANDBOX_FILE = Call[SandboxFileArgs, FilePiece]("sandbox.read", Effect.LOOKS, deadline=30)


class InstallationSetup(TypedDict):
    master: Whole | None
    owner: str
    version: str | None
    settings: NotRequired[str]  # those that differ from the defaults
    problem: NotRequired[str]  # or why they are not known


class Setup(TypedDict):
    system: str
    installations: list[InstallationSetup]


SETUP = Call[NoArgs, Setup]("report.setup", Effect.LOOKS, deadline=30)
