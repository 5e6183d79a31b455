"""Finds the logs in what was given to `--logs`, and whose they are."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from ...model.finding import BlindSpot
from ...model.log import LogKind
from ...model.problem import Problem
from ...model.text import listed
from ..parsing.kinds import kind_of_name
from .listing import STDIN, Entry, Listing, UnreadableFile, unreadable_path
from .names import Name, Text
from .survey import LogFile, align, may_be_log, survey
from .unpack import Unpacker

# Folders that say where logs lie on a machine, not which machine.
_NO_HOSTS = frozenset(["var", "log", "logs", "condor", "htcondor", "local", "lib", "opt", "usr", "tmp", "spool", "old"])
_NO_DAEMONS = (LogKind.EVENTS, LogKind.DAGMAN, LogKind.MAIL, LogKind.PROCESSES)
_PASTES = (".txt", ".text", ".md", ".eml")
_SAVED_OUTPUT = ("", ".err", ".out", ".log", ".stderr", ".stdout")
_WHAT_IS_READ = "Give daemon logs such as StartLog, job event logs or dagman.out: as files, folders or archives."

_Place = tuple[LogFile, str, tuple[str, ...]]  # a log, the folder that was given, and the folders below it


@dataclass
class Catalog:
    logs: list[LogFile] = field(default_factory=list[LogFile])  # oldest first
    blind_spots: list[BlindSpot] = field(default_factory=list[BlindSpot])

    @property
    def size(self) -> int:
        return sum(log.content.size for log in self.logs)

    def fail(self, what: str, why: str, blocking: bool = True) -> None:
        if any(spot.what == what for spot in self.blind_spots):
            return
        cure = "Run as a user who may read it." if "denied" in why else ""
        self.blind_spots.append(BlindSpot(None, what, why, cure, blocking))


def build_catalog(listing: Listing, stdin: IO[bytes] | None, tick: Callable[[int], None]) -> Catalog:
    """Raises Problem when a path is missing, a limit is passed, or there is no log at all."""
    catalog = Catalog()
    unpacker = Unpacker(may_be_log, lambda name, why: catalog.fail(name.shown, why), tick)
    places: list[_Place] = []
    for path, entries in listing.entries.items():
        count, failures = len(places), len(catalog.blind_spots)
        own = path if os.path.isdir(path) else os.path.dirname(path)
        for text in _texts(entries, stdin, unpacker, catalog):
            if log := _surveyed(text, catalog):
                places.append((log, os.path.abspath(own), text.name.folders))
        places[count:] = _without_jobs_own(places[count:], _shown(path))
        if len(places) == count and len(catalog.blind_spots) == failures:
            catalog.fail(_shown(path), "it holds no HTCondor log record", blocking=False)
    if not places:
        raise _no_logs_in(listing.paths, catalog.blind_spots)
    _assign_hosts(places)
    catalog.logs = [log for log, _, _ in places]
    align(catalog.logs)
    catalog.logs.sort(key=lambda log: (log.first, log.last, -len(log.name)))
    return catalog


def _no_logs_in(paths: Sequence[str], blind_spots: list[BlindSpot]) -> Problem:
    why = f"No HTCondor log record was found in {listed([_shown(path) for path in paths])}"
    causes = [f"{spot.what}: {spot.why}" for spot in blind_spots if spot.blocking][:3]
    if causes:
        return Problem(f"{why} ({'; '.join(causes)})")
    return Problem(why, _WHAT_IS_READ)


def _without_jobs_own(places: list[_Place], given: str) -> list[_Place]:
    """Leaves out scripts and jobs' output that lie in the same folder: their errors are not HTCondor's."""
    has_logs = any(not log.only_printed for log, _, _ in places)
    suffixes = _PASTES if has_logs else (*_PASTES, *_SAVED_OUTPUT)

    def is_read(log: LogFile) -> bool:
        if not log.only_printed or log.shown == given:
            return True
        return os.path.splitext(log.name)[1].lower() in suffixes

    return [place for place in places if is_read(place[0])]


def _shown(path: str) -> str:
    return "standard input" if path == STDIN else path


def _texts(entries: Iterable[Entry], stdin: IO[bytes] | None, unpacker: Unpacker, catalog: Catalog) -> Iterator[Text]:
    for entry in entries:
        if isinstance(entry, UnreadableFile):
            catalog.fail(*entry)
        elif isinstance(entry, Text):
            yield from unpacker.file(*entry)
        elif entry.path != STDIN:
            yield from _piped(entry.path, unpacker)
        elif stdin:
            yield from unpacker.stream(Name(_shown(STDIN), (), "stdin"), stdin)


def _piped(path: str, unpacker: Unpacker) -> Iterator[Text]:
    try:
        with open(path, "rb", buffering=0) as pipe:
            yield from unpacker.stream(Name(path, (), os.path.basename(path)), pipe)
    except OSError as error:
        raise unreadable_path(path, error) from error


def _surveyed(text: Text, catalog: Catalog) -> LogFile | None:
    name = text.name
    try:
        log = survey(name.base, name.shown, text.modified, text.content)
        if not log and kind_of_name(name.base) and text.content.read_at(0, 4096).strip():
            catalog.fail(name.shown, "none of its lines begins with a time that condortop can read")
    except OSError as error:
        catalog.fail(name.shown, error.strerror or str(error))
        return None
    return log


def _assign_hosts(places: list[_Place]) -> None:
    """A subfolder that holds daemon logs is a host. So is each of several folders or archives that do."""
    holders = {(top, folders) for log, top, folders in places if log.kind not in _NO_DAEMONS}
    tops = {top for top, _ in holders}
    archives = {part for _, folders in holders for part in folders if part.endswith(".archive")}

    def host_of(top: str, folders: tuple[str, ...]) -> str | None:
        parts = list(folders)
        if len(tops) > 1:
            parts = top.split(os.sep) + parts
        if len(archives) <= 1:
            parts = [part for part in parts if not part.endswith(".archive")]
        names = [part.removesuffix(".archive") for part in reversed(parts) if part]
        for name in names:
            if name.lower() not in _NO_HOSTS:
                return name
        if len(holders) > 1 and names and names[0].lower() in ("condor", "htcondor"):
            return names[0]  # beside other hosts' folders, this is most likely a host's name too
        return None

    hosts = {holder: host_of(*holder) for holder in holders}
    taken: Counter[tuple[str | None, str]] = Counter()
    for log, top, folders in places:
        above = ((top, folders[:depth]) for depth in range(len(folders), -1, -1))
        log.host = next((hosts[place] for place in above if place in hosts), None)
        taken[log.host, log.name] += 1
        if (count := taken[log.host, log.name]) > 1:
            log.name = f"{log.name} ({count})"
