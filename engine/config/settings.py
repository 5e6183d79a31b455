"""The configuration: the site's TOML files, then the user's, each overriding those before it."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...model.problem import Problem
from ...model.tuning import Tuning
from ...sources.ssh.settings import SshSettings
from .table import Table, nearest_hint
from .tuning import read_tuning

FORMAT_VERSION = 1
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
    rescue_dir: str | None = None
    ssh: SshSettings = field(default_factory=SshSettings)
    tuning: Tuning = field(default_factory=Tuning)
    origins: Mapping[str, str] = field(default_factory=dict[str, str])  # `theme`, `keys.quit` -> the file that set it

    def check_name(self, key: str, name: str, valid: Iterable[str], noun: str) -> None:
        """For names that only the screen knows: `check_name("theme", config.theme, THEMES, "theme")`."""
        names = list(valid)
        if name not in names:
            file = self.origins.get(key, "the configuration")
            raise Problem(f'{file}: "{key}": there is no {noun} "{name}"', nearest_hint(name, names))


def load_config(path: str | None = None) -> Config:
    """`path` takes the place of the user's file; the site's are always read."""
    config = Config()
    for file in site_files():
        config = _apply(config, file, required=False)
    if path is not None:
        return _apply(config, path, required=True)
    # Under cron or su, HOME may be someone else's and closed to us.
    return _apply(config, user_file(), required=True) if os.path.exists(user_file()) else config


def site_files() -> list[str]:
    """The weakest first."""
    folders = [folder for folder in os.environ.get("XDG_CONFIG_DIRS", "").split(os.pathsep) if os.path.isabs(folder)]
    ranked = dict.fromkeys([*folders, "/etc/xdg"])
    return [SITE_FILE, *(os.path.join(folder, "condortop", "config.toml") for folder in reversed(ranked))]


def user_file() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    return os.path.join(
        folder if os.path.isabs(folder) else os.path.expanduser("~/.config"), "condortop", "config.toml"
    )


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


def _hosts(file: Table, key: str) -> tuple[str, ...]:
    hosts = file.texts(key)
    for host in hosts:
        if host.startswith("-") or len(host.replace(",", " ").split()) > 1 or not host.isprintable():
            raise file.mistake(key, f"holds {host!r}, which is no host name")
    return hosts


def _absolute_path(file: Table, key: str) -> str:
    if not (path := file.text(key)).startswith("/"):
        raise file.mistake(key, "must be an absolute path", "It names a folder on the machine that is acted on.")
    return path


def _command(file: Table, key: str) -> tuple[str, ...]:
    if not (words := file.texts(key)):
        raise file.mistake(key, "must name a program")
    return words


_SSH: dict[str, Callable[[Table, str], Any]] = {
    "client": lambda table, key: table.choice(key, ("builtin", "system")),
    "command": _command,
    "config_file": Table.text,
    "python": Table.text,
    "probe_command": Table.text,
    "handshakes": lambda table, key: table.whole(key, 1, 1000),
    "connect_timeout": lambda table, key: table.number(key, 0.1, 3600),
    "keepalive": lambda table, key: table.number(key, 0.1, 3600),
}
_PLAIN: dict[str, Callable[[Table, str], object]] = {
    "hosts": _hosts,
    "theme": Table.text,
    "read_only": Table.flag,
    "rescue_dir": _absolute_path,
}
# section -> key -> (Config's field, least, most). The floors keep us a good guest of the daemons.
_NUMBERS = {
    "intervals": {
        "refresh": ("interval", 0.2, 3600),
        "startd": ("startd_interval", 10, 86400),
        "collector": ("collector_interval", 10, 86400),
        "schedd": ("schedd_interval", 60, 86400),
    },
    "history": {"minutes": ("history_minutes", 0, 1440), "megabytes": ("history_megabytes", 1, 4096)},
}
_HOMES = {key: table for table, keys in {"": _PLAIN, "ssh": _SSH, **_NUMBERS}.items() for key in keys}
_OTHERS = ("version", "keys", "columns", "ssh", "thresholds", "silence", "rule")


def _apply(config: Config, path: str, required: bool) -> Config:
    file = Table(_read(path, required), path, _HOMES)
    if "version" in file and (version := file.whole("version", 1)) > FORMAT_VERSION:
        raise file.mistake("version", f"is {version}; this condortop reads {FORMAT_VERSION}", "Upgrade condortop.")
    file.allow([*_PLAIN, *_NUMBERS, *_OTHERS])
    changes: dict[str, Any] = {key: read(file, key) for key, read in _PLAIN.items() if key in file}
    changes["read_only"] = config.read_only or changes.get("read_only", False)
    for section, settings in _NUMBERS.items():
        table = file.table(section)
        table.allow(settings)
        for key in table:
            name, least, most = settings[key]
            changes[name] = table.number(key, least, most)
    keys, columns, ssh = file.table("keys").flattened(), file.table("columns"), file.table("ssh")
    ssh.allow(_SSH)
    named = [*file, *(f"keys.{key}" for key in keys), *(f"columns.{key}" for key in columns)]
    return replace(
        config,
        **changes,
        keys={**config.keys, **{key: keys.text(key) for key in keys}},
        columns={**config.columns, **{key: columns.texts(key) for key in columns}},
        ssh=replace(config.ssh, **{key: _SSH[key](ssh, key) for key in ssh}),
        tuning=read_tuning(file, config.tuning),
        origins={**config.origins, **dict.fromkeys(named, path)},
    )
