"""What a configuration file may hold. A `description` completes "must be …" in the message for a mistake."""

from functools import cache
from typing import Annotated, Any, cast

from msgspec import Meta, Struct, defstruct, field

from ...model.finding import Severity
from ...sources.ssh.settings import SshSettings, Text

FORMAT_VERSION = 1

HostName = Annotated[
    str, Meta(pattern=r"\A\s*[^-\s,\x00-\x1f\x7f][^\s,\x00-\x1f\x7f]*\s*\Z", description="one host's name")
]
AbsolutePath = Annotated[
    str, Meta(pattern=r"\A/[^\x00]*\Z", description="an absolute path, on the machine that is acted on")
]
KindName = Annotated[
    str, Meta(pattern=r"\A[a-z][a-z0-9-]{0,39}\Z", description="up to 40 lower-case letters, digits and hyphens")
]
Threshold = Annotated[float, Meta(ge=0, le=1e15)]


class Section(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class IntervalsTable(Section, frozen=True):
    """Seconds. The floors keep us a good guest of the daemons."""

    refresh: Annotated[float, Meta(ge=0.2, le=3600)] = 2.0
    startd: Annotated[float, Meta(ge=10, le=86400)] = 10.0
    collector: Annotated[float, Meta(ge=10, le=86400)] = 10.0
    schedd: Annotated[float, Meta(ge=60, le=86400)] = 60.0


class HistoryTable(Section, frozen=True):
    minutes: Annotated[float, Meta(ge=0, le=1440)] = 10.0
    megabytes: Annotated[float, Meta(ge=1, le=4096)] = 16.0


class SilenceEntry(Section, frozen=True):
    kind: Text = "*"
    host: Text = "*"
    subject: Text = "*"
    shape: Text = "*"


class RuleEntry(Section, frozen=True):
    kind: KindName
    pattern: Text
    text: Text
    count: Annotated[int, Meta(ge=1, le=100_000)] = 1
    window: Annotated[float, Meta(ge=1, le=1e15)] = 3600.0
    severity: Severity = Severity.WARNING
    remedy: Text = ""
    log: Text = "*"


def _section(shapes: dict[str, Any]) -> Any:
    """Makes the type of a table whose keys are not known in advance. Each key may be left out."""
    fields = [(f"_{at}", shape, field(default=None, name=key)) for at, (key, shape) in enumerate(shapes.items())]
    return defstruct("Section", fields, bases=(Section,), frozen=True)


class ConfigFile(Section, frozen=True):
    version: Annotated[int, Meta(ge=1)] = FORMAT_VERSION
    hosts: tuple[HostName, ...] = ()
    theme: Text | None = None
    read_only: bool = False
    ask_starters: bool | None = None
    rescue_dir: AbsolutePath | None = None
    intervals: IntervalsTable = IntervalsTable()
    history: HistoryTable = HistoryTable()
    keys: dict[str, Text] = {}  # msgspec copies an empty default
    columns: dict[str, tuple[Text, ...]] = {}
    ssh: SshSettings = SshSettings()
    thresholds: Any = None  # `file_with_thresholds` has their shape
    silence: tuple[SilenceEntry, ...] = ()
    rule: tuple[RuleEntry, ...] = ()


@cache
def file_with_thresholds() -> type[ConfigFile]:
    """Only the rules know their thresholds. A file that sets none is read without importing them, which takes time."""
    from ...diagnosis.rule import default_thresholds

    tables = {kind: _section(dict.fromkeys(names, Threshold)) for kind, names in default_thresholds().items() if names}
    return cast(
        type[ConfigFile],
        defstruct("ConfigFile", [("thresholds", _section(tables), None)], bases=(ConfigFile,), frozen=True),
    )
