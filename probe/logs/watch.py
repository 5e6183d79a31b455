"""Sends what all of a machine's logs gain, after their recent past."""

import time
from typing import TYPE_CHECKING, Callable, Dict, List, Optional, Set, Tuple

from ..base.refusal import Refusal, explain
from ..condor.installations import MasterInstallation
from ..condor.journal import journal_of
from ..condor.schedds import first_schedd
from . import history
from .files import Log
from .finder import Blind, Finder
from .follower import CHUNK, Follower, Place

if TYPE_CHECKING:
    from ...sources.remote.logs import LogChunk, LogEntry, LogNews, LogPlace, LogTail

SURVEY_EVERY = 2.0  # seconds between looks for new logs, and at those of idle starters
MOST_LOGS = 2048
MOST_TAILS = 12
_GAP = "it was rotated away or truncated while the connection was lost, so lines may be missing"
_OUTRUN = "it was rotated faster than it could be read, so lines may be missing. Raise its MAX_*_LOG"


class LogWatcher:
    def __init__(
        self,
        installations: Callable[[], List[MasterInstallation]],
        publish: Callable[["LogNews"], None],
        resume: Optional[Dict[str, "LogPlace"]] = None,
    ) -> None:
        self.logs: Dict[str, Log] = {}
        self._glanced: Dict[str, Tuple[Optional[str], int]] = {}
        self.followers: Dict[str, Follower] = {}
        self._installations = installations
        self._publish = publish
        self._resume = dict(resume or {})
        self._resuming = set(self._resume)
        self._gaps: Dict[str, Tuple[float, str]] = {}  # when lines were found to be missing, and why
        self._finder = Finder()
        self._listed: Set[str] = set()
        self._passed_over: Set[str] = set()
        self._troubles: Dict[str, Blind] = {}
        self._blind: Optional[List[Blind]] = None
        self._unflushed: Set[str] = set()
        self._zones: Dict[Optional[int], List[Tuple[int, int]]] = {}
        self.next_survey = float("-inf")
        self._ready = False
        self.sent = 0  # bytes of log

    def step(self) -> bool:
        """Does one round. Returns True when there is more to send at once."""
        due = time.monotonic() >= self.next_survey
        if due:
            self._survey()
            self.next_survey = time.monotonic() + SURVEY_EVERY
        followers = [each for each in self.followers.values() if due or each.is_open or each.behind]
        sent = self._send(followers)
        behind = any(each.behind for each in followers)
        news: LogNews = {}
        settled = not (behind or self._ready)
        quiet = self._unflushed - sent
        if settled:
            quiet |= sent
        self._unflushed = (self._unflushed | sent) - quiet
        if quiet:
            news["quiet"] = sorted(quiet)
        recent = time.monotonic() - history.RECENT
        gaps = [("part of " + name, why, "") for name, (noticed, why) in self._gaps.items() if noticed > recent]
        blind = [*self._finder.blind, *self._troubles.values(), *gaps]
        if blind != self._blind:
            news["blind"] = self._blind = blind
        if settled:
            news["ready"] = self._ready = True
        if news:
            self._publish(news)
        return behind

    def _survey(self) -> None:
        self.logs = {log.name: log for log in self._finder.find(self._installations())}
        logs = {name: log for name, log in self.logs.items() if log.kind != "PROCD"}
        self._passed_over &= set(logs)
        new = [log for name, log in logs.items() if name not in self.followers and name not in self._passed_over]
        self._troubles = {name: each for name, each in self._troubles.items() if name in logs}
        entries, tails = self._begin(new) if new else ([], [])
        entries += [entry for log in self.logs.values() if log.kind == "PROCD" for entry in self._glance(log)]
        # A log's name vanishes for a moment at each rotation, and its last lines may still be unread.
        gone = [name for name, each in self.followers.items() if name not in logs and not self._lingers(each)]
        surplus = self._surplus()
        self._passed_over.update(surplus)
        for name in {*gone, *surplus}:
            self.followers.pop(name).close()
            self._listed.discard(name)
        for start in range(0, len(entries), 200):
            self._publish({"logs": entries[start : start + 200]})
        for tail in tails:
            self._publish({"tails": [tail]})
        if gone or surplus:
            self._publish({"gone": gone + surplus})

    def _surplus(self) -> List[str]:
        """Returns the names of the oldest logs beyond MOST_LOGS."""
        if len(self.followers) <= MOST_LOGS:
            return []
        by_age = sorted(self.followers.values(), key=_age)
        return [each.log.name for each in by_age[:-MOST_LOGS]]

    def _lingers(self, follower: Follower) -> bool:
        return follower.log.kind == "STARTER" and not follower.missing and follower.log.name not in self._troubles

    def _begin(self, logs: List[Log]) -> Tuple[List["LogEntry"], List["LogTail"]]:
        """Starts on these logs: where an earlier connection stopped, or else in their recent past."""
        now = time.time()
        if len(logs) > MOST_LOGS:
            logs.sort(key=lambda log: (log.kind != "STARTER", (log.look() or (0, 0, 0))[2]))
            self._passed_over.update(log.name for log in logs[:-MOST_LOGS])
            logs = logs[-MOST_LOGS:]
        begun: List[Follower] = []
        for log in logs:
            try:
                if log.kind == "MASTER":
                    self._zones[log.master] = history.other_zone(log) or []
                begun.append(Follower.from_end(log))
            except (OSError, Refusal) as error:
                self._note(log, error)
        begun.sort(key=_age, reverse=True)
        entries = [self._entry(each.log, each.place) for each in begun if each.place.file]
        fresh = [each for each in begun if each.place.file and each.log.name not in self._resume]
        tails: List[LogTail] = []
        if not self._ready:
            tails = [tail for tail in map(history.tail, fresh[:MOST_TAILS]) if tail]
        self.followers.update((each.log.name, each) for each in begun)
        places = history.share_out([each for each in begun if each.log.name not in self._resume], now)
        for each in begun:
            name = each.log.name
            place = places.get(name)
            if name in self._resume:
                place = Place(**self._resume.pop(name))
            if place and name in self._resuming and journal_of(each.log.path):
                place = history.place_after(each.log, place.modified)
            if place:
                self._move(each, place)
        return entries, tails

    def _glance(self, log: Log) -> List["LogEntry"]:
        """Returns only where the log ends now. The procd's log is all chatter, which no rule reads."""
        try:
            follower = Follower.from_end(log)
        except (OSError, Refusal):
            return []
        follower.close()
        place = follower.place
        before, self._glanced[log.name] = self._glanced.get(log.name), (place.file, place.end)
        if not place.file or before == (place.file, place.end):
            return []
        return [self._entry(log, place)]

    def _move(self, follower: Follower, place: Place) -> None:
        follower.close()
        moved = self.followers[follower.log.name] = Follower(follower.log, place)
        moved.behind = True

    def _entry(self, log: Log, place: Place) -> "LogEntry":
        self._listed.add(log.name)
        entry: LogEntry = {**place.describe(), "name": log.name, "kind": log.kind, "format": log.time_format}
        if self._zones.get(log.master):
            entry["zone"] = self._zones[log.master]
        if log.master:
            entry["master"] = log.master
        if log.schedd and log.schedd != first_schedd(self._installations()):
            entry["schedd"] = log.schedd
        return entry

    def _note(self, log: Log, error: BaseException) -> None:
        refusal = explain(error)
        self._troubles[log.name] = (log.name, refusal.why, refusal.cure)

    def _send(self, followers: List[Follower]) -> Set[str]:
        """Sends at most one chunk of each log, so that a flood in one holds up no other."""
        sent: Set[str] = set()
        batch: List[LogChunk] = []
        size = 0
        for each in followers:
            chunk = self._poll(each)
            if chunk is None:
                continue
            if each.log.name not in self._listed:
                self._publish({"logs": [self._entry(each.log, Place(chunk["file"], chunk["offset"]))]})
            if batch and size + len(chunk["text"]) > CHUNK:
                self._publish({"chunks": batch})
                batch, size = [], 0
            batch.append(chunk)
            size += len(chunk["text"])
            self.sent += len(chunk["text"])
            sent.add(each.log.name)
        if batch:
            self._publish({"chunks": batch})
        return sent

    def _poll(self, follower: Follower) -> Optional["LogChunk"]:
        log = follower.log
        try:
            chunk = follower.poll()
        except (OSError, Refusal) as error:
            follower.behind = False
            self._note(log, error)
            return None
        if follower.outrun:
            follower.outrun, self._gaps[log.name] = False, (time.monotonic(), _OUTRUN)
        if log.name in self._resuming:
            self._resuming.remove(log.name)
            if follower.lost_place:
                self._gaps[log.name] = time.monotonic(), _GAP
        if follower.missing and log.path in self._finder.expected:
            self._troubles[log.name] = (log.name, log.path + " does not exist", "condor_reconfig has it made anew.")
        elif self._troubles:
            self._troubles.pop(log.name, None)
        return chunk


def _age(follower: Follower) -> Tuple[bool, float]:
    return follower.log.kind != "STARTER", follower.place.modified
