"""Gathers excerpts of several logs into one reply of bounded size."""

import time
from typing import TYPE_CHECKING, Iterable, List, Optional

from ..base.refusal import Refusal, explain
from ..condor.installations import MasterInstallation
from ..context import Json
from ..logs import history
from ..logs.fetch import Fetched
from ..logs.files import Log, close_all
from .excerpts import LinePicker, excerpt

if TYPE_CHECKING:
    from ...sources.remote.logs import Blind, CopyName
    from ...sources.remote.why import Excerpts, LogExcerpt

_MOST_TEXT = 8 << 20  # of one answer


class ExcerptCollector:
    """The excerpts that have been read for one reply, and what could not be read."""

    def __init__(self) -> None:
        self.logs: List["LogExcerpt"] = []
        self.blind: List["Blind"] = []
        self._room = _MOST_TEXT

    def miss(self, what: str, error: Exception) -> None:
        refusal = explain(error)
        self.blind.append((what, refusal.why, refusal.cure))

    def has_missed(self, what: str) -> bool:
        return any(blind[0] == what for blind in self.blind)

    def add(self, name: str, kind: str, time_format: str, found: Json, schedd: Optional[str] = None) -> None:
        pieces = found["pieces"]
        size = sum(len(piece[2]) for piece in pieces)
        while pieces and size > self._room:
            size -= len(pieces.pop(0)[2])
            found["cut"] = True
        self._room -= size
        if found["cut"]:
            self.blind.append((name, "it is too long, and only its end was read", "Copy it, and use --logs."))
        if pieces:
            self.logs.append({"name": name, "kind": kind, "time_format": time_format, "pieces": pieces})
            if schedd:
                self.logs[-1]["schedd"] = schedd

    def read(self, log: Log, picker: LinePicker, must_exist: bool = False) -> None:
        try:
            files = log.open_all()
            try:
                if must_exist and not files:
                    raise Refusal(f"{log.path} is not there")
                for file in files:
                    name = log.name
                    if file.rotated:
                        name += ".old"
                    self.add(name, log.kind, log.time_format, excerpt(file.read_at, file.size, picker), log.schedd)
            finally:
                close_all(files)
        except (OSError, Refusal) as error:
            self.miss(log.name, error)

    def fetch(
        self,
        installation: MasterInstallation,
        machine: str,
        pool: Optional[str],
        name: str,
        kind: str,
        suffix: str,
        picker: LinePicker,
    ) -> None:
        """Reads another machine's log through condor_fetchlog. Raises NoSuchLog, or another Refusal."""
        copies = Fetched()
        args: CopyName = {"machine": machine, "log": kind + suffix}
        size = copies.fetch(installation, {**args, "pool": pool})["end"]

        def read_at(offset: int, count: int) -> bytes:
            return copies.read({**args, "after": offset, "limit": count}).get("text", "").encode("latin-1")

        time_format = installation.settings.get("DEBUG_TIME_FORMAT", "").strip('"')
        self.add(name + suffix, kind, time_format, excerpt(read_at, size, picker))

    def excerpts(self, logs: Iterable[Log] = ()) -> "Excerpts":
        master = next((log for log in logs if log.kind == "MASTER"), None)
        try:
            zone = history.other_zone(master) if master else None
        except (OSError, Refusal):
            zone = None
        return {"logs": self.logs, "blind": self.blind, "zone": zone or history.zone(time.time())}
