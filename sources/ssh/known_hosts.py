"""Which keys a host may show, from the user's and the system's known-hosts files."""

import base64
import hmac
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from asyncssh import SSHKey, SSHKnownHosts, import_known_hosts

from .route import SshRoute


@dataclass
class Expected:
    name: str  # as known-hosts files spell it
    keys: list[SSHKey] = field(default_factory=list[SSHKey])
    authorities: list[SSHKey] = field(default_factory=list[SSHKey])
    revoked: list[SSHKey] = field(default_factory=list[SSHKey])
    listed_in: str = ""  # a file that holds a key under exactly this name: any other key is a changed one
    accepted: bool = False  # the user has accepted a key during this run, so any other is a changed one too


class KnownHosts:
    """Reads and extends the known-hosts files, and blocks on them. Each is parsed again only when it changes."""

    def __init__(self) -> None:
        self._parsed: dict[str, tuple[tuple[int, int], SSHKnownHosts]] = {}
        self._accepted: dict[str, SSHKey] = {}  # kept here too, in case no file can be written
        self._lock = threading.Lock()

    def expected(self, route: SshRoute) -> Expected:
        alias = route.text("hostkeyalias")
        bare = alias or route.host.lower()
        found = Expected(bare)
        if not alias and route.port != 22:
            found.name = f"[{bare}]:{route.port}"
        own, shared = route.known_hosts_files()
        # As in ssh, an entry without a port vouches for a key on any port, but does not count against one.
        for name in dict.fromkeys((found.name, bare)):
            for path in own + shared:
                keys, authorities, revoked, *_ = self._read(path).match(name, "", None)
                found.revoked += revoked
                found.authorities += authorities
                if name == found.name or not found.listed_in:
                    found.keys += keys
                if keys and name == found.name and not found.listed_in:
                    found.listed_in = path
        if not found.listed_in and found.name in self._accepted:
            found.keys.append(self._accepted[found.name])
            found.accepted = True
        return found

    def accept(self, route: SshRoute, name: str, key: SSHKey) -> None:
        self._accepted[name] = key
        if not (path := file_for_new_keys(route)):
            return
        pattern = _hashed(name) if route.enabled("hashknownhosts", False) else name
        algorithm, encoded, *_ = key.export_public_key("openssh").decode().split()
        line = f"{pattern} {algorithm} {encoded}\n"
        with self._lock, suppress(OSError):  # a read-only home: the key then holds for this run, as in ssh
            Path(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(path, "ab+") as file:
                file.seek(max(0, file.tell() - 1))
                if file.read(1) not in (b"", b"\n"):
                    line = f"\n{line}"
                file.write(line.encode())

    def _read(self, path: str) -> SSHKnownHosts:
        with self._lock:
            try:
                status = os.stat(path)
                version = (status.st_mtime_ns, status.st_size)
                if path not in self._parsed or self._parsed[path][0] != version:
                    self._parsed[path] = (version, _parse(Path(path).read_text(errors="replace")))
            except OSError:
                return import_known_hosts("")
            return self._parsed[path][1]


def file_for_new_keys(route: SshRoute) -> str:
    first = next(iter(route.known_hosts_files()[0]), "")
    return "" if first == os.devnull else first


def _parse(text: str) -> SSHKnownHosts:
    entries: list[str] = []
    for line in text.splitlines():
        fields = line.split()
        if len(fields) < 3:
            continue
        # asyncssh would take an empty name (`a,b,`) to match every host.
        names = 1 if fields[0].startswith("@") else 0
        fields[names] = ",".join(filter(None, fields[names].split(",")))
        entries.append(" ".join(fields[: names + 3]))
    try:
        return import_known_hosts("\n".join(entries))
    except ValueError:  # it gives up on the file at a bad line, which ssh passes over
        return import_known_hosts("\n".join(filter(_is_valid, entries)))


def _is_valid(entry: str) -> bool:
    try:
        import_known_hosts(entry)
    except ValueError:
        return False
    return True


def _hashed(name: str) -> str:
    salt = os.urandom(20)
    digest = hmac.digest(salt, name.encode(), "sha1")
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()}"
