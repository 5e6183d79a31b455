"""The configuration: the site's TOML files, then the user's, each overriding those before it."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import filter as matching
from typing import Any, cast

import msgspec
from msgspec.structs import asdict

from ...model.problem import Problem
from ...model.tuning import Silence, SiteRule, Tuning
from ...sources.ssh.settings import SshSettings

SITE_FILE = "/etc/condortop/config.toml"  # read whatever the environment says, so that `read_only` holds
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Config:
    hosts: tuple[str, ...] = ()  # watched when the command line names none; never the target of an action
    theme: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict[str, str])  # binding id -> keys, with commas between
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])  # table -> columns
    interval: float = 2.0  # seconds between samples of the processes
    startd_interval: float = 10.0
    collector_interval: float = 10.0
    schedd_interval: float = 60.0
    history_minutes: float = 10.0
    history_megabytes: float = 16.0
    read_only: bool = False
    ask_starters: bool | None = None  # from the head. None: only as root or condor
    rescue_dir: str | None = None
    ssh: SshSettings = field(default_factory=SshSettings)
    tuning: Tuning = field(default_factory=Tuning)
    origins: Mapping[str, str] = field(default_factory=dict[str, str])  # `theme`, `keys.quit` -> the file that set it

    def check_name(self, key: str, name: str, valid: Iterable[str], noun: str) -> None:
        """Checks a name that only the screen knows: `check_name("theme", config.theme, THEMES, "theme")`."""
        names = list(valid)
        if name not in names:
            from .mistakes import nearest_hint

            file = self.origins.get(key, "the configuration")
            raise Problem(f'{file}: "{key}": there is no {noun} "{name}"', nearest_hint(name, names))


def load_config(path: str | None = None) -> Config:
    """`path` takes the place of the user's file; the site's are always read."""
    files = [(file, _read(file, required=False)) for file in site_files()]
    # Under cron or su, HOME may be someone else's and closed to us.
    if path is not None or os.path.exists(user_file()):
        own = user_file() if path is None else path
        files.append((own, _read(own, required=True)))
    if os.path.exists(silenced_file()):
        files.append((silenced_file(), _read(silenced_file(), required=True)))
    return _combine(files) if any(values for _, values in files) else Config()


def site_files() -> list[str]:
    """The site's configuration files, the weakest first."""
    folders = [folder for folder in os.environ.get("XDG_CONFIG_DIRS", "").split(os.pathsep) if os.path.isabs(folder)]
    ranked = dict.fromkeys([*folders, "/etc/xdg"])
    return [SITE_FILE, *(os.path.join(folder, "condortop", "config.toml") for folder in reversed(ranked))]


def user_file() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    return os.path.join(
        folder if os.path.isabs(folder) else os.path.expanduser("~/.config"), "condortop", "config.toml"
    )


def silenced_file() -> str:
    """The screen writes this file, so it is apart from the one that the user edits."""
    return os.path.join(os.path.dirname(user_file()), "silenced.toml")


def _read(path: str, required: bool) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        if not required and isinstance(error, FileNotFoundError | NotADirectoryError):
            return {}
        raise Problem(f"{path}: cannot read the configuration: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise Problem(f"{path}: larger than 1 MiB, so it is no configuration file")
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path}: not valid TOML: {error}") from None


def _flattened(keys: dict[str, Any]) -> dict[str, Any]:
    """TOML reads an unquoted `actions.kill = "K"` as a table within the table."""
    flat: dict[str, Any] = {}
    for key, value in keys.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{name}": each for name, each in cast(dict[str, Any], value).items()})
        else:
            flat[key] = value
    return flat


def _check(path: str, values: dict[str, Any], site_kinds: list[str]) -> None:
    """`site_kinds` are those of the rules in earlier files."""
    from .mistakes import explain, mistake, nearest_hint
    from .schema import FORMAT_VERSION, ConfigFile, file_with_thresholds

    if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
        raise mistake(path, "version", f"is {version}; this condortop reads {FORMAT_VERSION}", "Upgrade condortop.")
    try:
        file = msgspec.convert(values, file_with_thresholds() if "thresholds" in values else ConfigFile)
    except msgspec.ValidationError as error:
        raise explain(path, error) from None
    for number, rule in enumerate(file.rule, 1):
        try:
            re.compile(rule.pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise mistake(path, f"rule[{number}].pattern", f"is not a regular expression: {error}") from None
    for number, silence in enumerate(file.silence, 1):
        key = f"silence[{number}].kind"
        if not values["silence"][number - 1]:
            raise mistake(path, key, "is missing", "A silence needs a kind, a host, a subject or a shape.")
        if silence.kind == "*":
            continue
        from ...diagnosis.rule import built_in_kinds

        kinds = [*built_in_kinds(), *site_kinds, *(rule.kind for rule in file.rule)]
        if not matching(kinds, silence.kind):
            raise mistake(path, key, f'"{silence.kind}" matches no kind of finding', nearest_hint(silence.kind, kinds))


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Lays one file's values over another's, key by key, in tables too."""
    merged = {**below, **above}
    for key in below.keys() & above.keys():
        if isinstance(above[key], dict):
            merged[key] = _overlay(below[key], above[key])
    return merged


def _combine(files: list[tuple[str, dict[str, Any]]]) -> Config:
    """Silences add up, a rule replaces an earlier one of its kind, and no file lifts `read_only` or `ask_starters`."""
    from .schema import ConfigFile

    merged: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for path, values in files:
        if isinstance(values.get("keys"), dict):
            values["keys"] = _flattened(values["keys"])
        _check(path, values, [rule["kind"] for rule in merged.get("rule", ())])
        added_up = {name: [*merged.get(name, ()), *values.get(name, ())] for name in ("silence", "rule")}
        read_only = merged.get("read_only", False) or values.get("read_only", False)
        forbidden = {"ask_starters": False} if merged.get("ask_starters") is False else {}
        merged = {**_overlay(merged, values), **added_up, **forbidden, "read_only": read_only}
        named = [f"{table}.{key}" for table in ("keys", "columns") for key in values.get(table, ())]
        origins.update(dict.fromkeys([*values, *named], path))
    file = msgspec.convert(merged, ConfigFile)
    rules = {rule.kind: SiteRule(**asdict(rule)) for rule in file.rule}
    silences = tuple(Silence(**asdict(silence)) for silence in file.silence)
    return Config(
        hosts=file.hosts,
        theme=file.theme,
        keys=file.keys,
        columns=file.columns,
        interval=file.intervals.refresh,
        startd_interval=file.intervals.startd,
        collector_interval=file.intervals.collector,
        schedd_interval=file.intervals.schedd,
        history_minutes=file.history.minutes,
        history_megabytes=file.history.megabytes,
        read_only=file.read_only,
        ask_starters=file.ask_starters,
        rescue_dir=file.rescue_dir,
        ssh=file.ssh,
        tuning=Tuning(merged.get("thresholds", {}), silences, tuple(rules.values())),
        origins=origins,
    )
