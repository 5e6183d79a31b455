"""What a probe saw of a suspected machine. diagnosis/investigation/ turns it into tests with results."""

from typing import Literal

from typing_extensions import NotRequired, TypedDict


class Reach(TypedDict):
    daemon: str  # STARTD, SCHEDD or MASTER
    address: str  # host and port
    answer: Literal["answered", "silent", "failed"]
    why: str  # the tool's words, if it failed
    port: str  # what a plain connection gave: "open", the system's error, or "" if none was tried
    master_answers: bool
    heard: float  # seconds since the collector last heard of it
    uptime: NotRequired[float]  # for how many seconds it had run when it sent that ad


class Trust(TypedDict):
    accepted: bool
    said: str  # whom it takes us for, or why it refuses
    peers_refuse: bool  # so the asker's rights are at fault, and not this machine


class PastJob(TypedDict):
    owner: str
    exit_code: int | None  # None if it did not exit by itself
    seconds: float


class RunningJob(TypedDict):
    id: str
    owner: str
    given_kb: float
    used_kb: float  # as its starter last reported


class Key(TypedDict):
    """A signing key. The fingerprint is keyed with a secret of this run, so it tells nothing about the key."""

    fingerprint: str
    changed: float
    problem: str  # why HTCondor will not use the file


class Token(TypedDict):
    file: str
    key: str
    issuer: str
    issued: float | None
    expires: float | None
    problem: str


class Head(TypedDict):
    """The machine that asks, which a suspect must agree with."""

    name: str
    settings: dict[str, str]
    keys: dict[str, Key]  # by name; empty unless it runs the collector, and its keys can be read


class Comparison(TypedDict):
    """Each holds only the values that differ from HTCondor's defaults, or that the ads have."""

    own: dict[str, str] | None  # None if the suspect did not tell
    peers: dict[str, dict[str, str]]  # by machine


class FromAfar(TypedDict):
    """What HTCondor's tools tell, with no SSH."""

    asked: str  # the name or address that the finding had
    host: str
    head: Head
    not_run: dict[str, str]  # why, by topic
    addresses: list[str]  # those that its daemons advertise
    reach: NotRequired[Reach]
    listens_unlisted: NotRequired[bool]  # HTCondor's port takes connections, though the collector has no ad of it
    skew: NotRequired[float]  # its clock minus the collector's
    trust: NotRequired[Trust]
    ads: NotRequired[Comparison]
    settings: NotRequired[Comparison]
    history: NotRequired[list[PastJob]]  # the newest first
    running: NotRequired[list[RunningJob]]
    requests: NotRequired[list[str]]  # the ids of its token requests that wait for approval
    logs: NotRequired[list[str]]  # the names of those that were fetched


class BadPath(TypedDict):
    setting: str
    path: str
    problem: Literal["missing", "not executable", "empty", "no interpreter", "no folder", "read-only", "not writable"]


class ChangedFile(TypedDict):
    path: str
    changed: float


class OnMachine(TypedDict):
    """What an opened machine shows of itself. Times are on its own clock."""

    time: float
    not_run: dict[str, str]
    config_error: NotRequired[str]
    settings: NotRequired[dict[str, tuple[str, str]]]  # in its files: the value and the file, by name
    not_reloaded: NotRequired[dict[str, tuple[str, str]]]  # the daemon and the value that it runs with, by name
    last_change: NotRequired[ChangedFile]  # absent if the files were all written together
    paths: NotRequired[int]  # how many programs, folders and logs were looked at
    bad_paths: NotRequired[list[BadPath]]
    uses_tokens: NotRequired[bool]
    tokens: NotRequired[list[Token]]
    keys: NotRequired[dict[str, Key]]
