"""Keeps the reader's copy of the collector's slots up to date, at any size of pool.

The first load brings one slot of each machine, which makes a usable view, then the rest in shards, which bounds
condor_status's memory. After that only ads newer than the last round are fetched. An ad that has gone cannot be asked
for, so each round also lists names: every machine's first slot, and all slots of the next range of machines.
"""

import itertools
import re
import string
from collections import defaultdict
from typing import TYPE_CHECKING, Callable, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..base.background import in_background
from ..condor.ads import LONGEST_TEXT, Row, all_of, lines_of, literal, on_machines, quote, read_rows
from ..condor.query import FIRST_SLOTS, chunks, columns_with
from .collector import Collector

if TYPE_CHECKING:
    from ...sources.remote.pool import SlotChanges

AT_ONCE = 2  # queries of the first load: condor_status takes longer to read an answer than the collector to give it
FIRST_SHARD = 30000  # smaller, so that the answers come in turn and the reader has work meanwhile
LOAD_SHARD = 36000  # slots; condor_status holds 1.3 kB for each
LISTING_SHARD = 25000
MOST_NAMED = 20  # machines in one constraint: the collector compares each with every ad
ROWS_A_MESSAGE = 500
MACHINES_A_MESSAGE = 100

_NAMES = ["Name", "Machine"]  # the first two columns of every query
_STATING = ["UPDATE_INTERVAL", "ClassAdLifetime", "Offline"]  # any of them tells when the next ad is due
_BOOKKEEPING = ["SlotType", "LastHeardFrom", "TotalSlots", *_STATING]
_PLAIN = re.compile(r"[\w.-]+$", re.ASCII)
_PLAIN_TEXT = (string.ascii_letters + string.digits + '_.@+-"\t\n').encode()

Range = Tuple[Optional[str], Optional[str]]  # machines' names from the first up to the second; None is an open end


class Shard(NamedTuple):
    """One query of the first load."""

    test: str
    columns: List[str]


def _order(machine: str) -> bytes:
    """Returns a key that sorts names as ClassAds compare strings."""
    return machine.encode("utf-8", "replace").lower()


def _within(bounds: Range) -> str:
    low, high = bounds
    tests: List[str] = []
    if low:
        tests.append(f"(Machine >= {quote(low)}) =?= true")
    if high:
        tests.append(f"(Machine >= {quote(high)}) =!= true")
    return " && ".join(tests) or "true"


def _range_from(low: Optional[str], sizes: Dict[str, int], most: int) -> Range:
    """Returns the range of machines that begins at `low` and holds about `most` slots."""
    count, start = 0, _order(low or "")
    for machine in sorted((each for each in sizes if _order(each) >= start), key=_order):
        if count >= most and _PLAIN.match(machine) and _order(machine) > start:
            return low, machine
        count += sizes[machine]
    return low, None


def _named(rows: Iterable[Row]) -> List[Row]:
    """Returns the rows that have a name, sorted by machine so that the reader rebuilds each machine only once."""
    kept = [row for row in rows if isinstance(row[0], str)]
    for row in kept:
        if not isinstance(row[1], str):
            row[1] = ""
    kept.sort(key=lambda row: row[1])
    return kept


class SlotWatch:
    def __init__(
        self,
        collector: Collector,
        constraint: Optional[str],
        slot_columns: Sequence[str],
        startd_columns: Sequence[str],
        send: "Callable[[SlotChanges], None]",
        rare_columns: Sequence[str] = (),
    ) -> None:
        self._collector = collector
        self._constraint = constraint
        self._narrow = columns_with(_NAMES, slot_columns)
        self._rare = rare_columns
        self._wide = columns_with(columns_with(self._narrow, startd_columns), _BOOKKEEPING)
        self._at = {name: at for at, name in enumerate(self._wide)}
        self._send = send
        self._known: Dict[str, Set[str]] = {}  # names by machine
        self._since: Optional[float] = None  # ads heard before this have been sent
        self._unknown: Set[str] = set()  # machines with a listed slot that we lack
        self._listing_from: Optional[str] = None
        self._listing_times: List[Tuple[bytes, float]] = []  # where each recent range began, and when it was listed
        self.unstated: Dict[str, Tuple[str, int]] = {}  # see UpdateIntervals.update
        self.newest = 0.0  # the latest LastHeardFrom of any slot
        self.listed = 0.0  # every known slot was in the collector at this time or later

    def refresh(self, now: float) -> None:
        """Sends what has changed.

        `now` is the collector's clock, read just before, or 0 if it is too old to tell it.
        """
        if self._since is None:
            self._since = self.listed = self._load(now)
            self._listing_times = [(b"", self.listed)]
        else:
            self._fetch_changes(self._since)
            now = now or self.newest
            self._since = now
            self._list_next_range(now)

    def _where(self, test: str) -> Optional[str]:
        return all_of(self._constraint, test)

    def _load(self, now: float) -> float:
        """Sends every slot. Returns a time before which every ad has been sent."""
        first = _named(self._collector.rows(self._where(FIRST_SLOTS), self._wide))
        shards = self._shards(first)
        asking = [self._ask_for(shards.pop(0))]  # one only, until the first view is on its way
        self._take(first, now)
        began = now or self.newest
        while asking:
            while shards and len(asking) < AT_ONCE:
                asking.append(self._ask_for(shards.pop(0)))
            text, columns = asking.pop(0)()
            if shards:
                asking.append(self._ask_for(shards.pop(0)))
            self._pass_on(text, columns)
        return began

    def _shards(self, first: List[Row]) -> List[Shard]:
        total = self._at["TotalSlots"]
        sizes = {row[1]: row[total] if type(row[total]) is int else 50 for row in first}
        ranges = [_range_from(None, sizes, FIRST_SHARD)]
        while ranges[-1][1] is not None:
            ranges.append(_range_from(ranges[-1][1], sizes, LOAD_SHARD))
        tests = [f"{_within(bounds)} && !{FIRST_SLOTS}" for bounds in ranges]
        if len(ranges) == 1 or not self._rare:
            return [Shard(test, self._narrow) for test in tests]
        # A column that an ad lacks costs condor_status the most: it parses the name anew for each such ad.
        is_usual = " && ".join(f"{name} =?= undefined" for name in self._rare)
        usual = [name for name in self._narrow if name not in self._rare]
        unusual = Shard(f"!({is_usual}) && !{FIRST_SLOTS}", self._narrow)
        return [*(Shard(f"{test} && {is_usual}", usual) for test in tests), unusual]

    def _ask_for(self, shard: Shard) -> Callable[[], Tuple[str, List[str]]]:
        return in_background(lambda: (self._collector.text(self._where(shard.test), shard.columns), shard.columns))

    def _pass_on(self, text: str, columns: List[str]) -> None:
        """Sends slots as the tool printed them, grouped by machine. Parsing them here as well would double the work."""
        lines: Dict[str, List[str]] = defaultdict(list)
        for line in lines_of(text, len(columns)):
            lines[line.split("\t", 2)[1]].append(line)
        message: List[str] = []
        for field, own in lines.items():
            names = read_rows("\n".join([line[: line.index("\t")] for line in own]), 1)
            machine = literal(field)
            known = self._known.setdefault(machine if isinstance(machine, str) else "", set())
            known.update([name for (name,) in names if isinstance(name, str)])
            message += own
            if len(message) >= ROWS_A_MESSAGE:
                self._send_lines(message, columns)
                message = []
        self._send_lines(message, columns)

    def _send_lines(self, lines: List[str], columns: List[str]) -> None:
        for chunk in chunks(lines, 2 * ROWS_A_MESSAGE):
            text = "\n".join(chunk)
            # A secret masked in the text could take a tab or a quote with it, and so its slot. Rows also cut long text.
            is_odd = text.encode("utf-8", "replace").translate(None, _PLAIN_TEXT) or max(map(len, chunk)) > LONGEST_TEXT
            if is_odd:
                self._send({"columns": columns, "rows": read_rows(text, len(columns))})
            else:
                self._send({"columns": columns, "text": text})

    def _take(self, rows: Sequence[Row], now: float = 0.0) -> None:
        message: List[Row] = []
        machines = 0
        for machine, group in itertools.groupby(rows, lambda row: row[1]):
            own = list(group)
            self._known.setdefault(machine, set()).update([row[0] for row in own])
            self._note_last_heard(machine, own)
            message += own
            machines += 1
            if len(message) >= ROWS_A_MESSAGE or machines >= MACHINES_A_MESSAGE:
                self._flush(message, now)
                message, machines = [], 0
        self._flush(message, now)
        heard = self._at["LastHeardFrom"]
        self.newest = max([self.newest, *(row[heard] for row in rows if type(row[heard]) is int)])

    def _note_last_heard(self, machine: str, rows: List[Row]) -> None:
        at = self._at
        for row in rows:
            heard = row[at["LastHeardFrom"]]
            if any(row[at[name]] for name in _STATING) or type(heard) is not int:
                self.unstated.pop(machine, None)
            elif row[at["SlotType"]] != "Dynamic":
                self.unstated[machine] = row[0], heard

    def _flush(self, rows: List[Row], now: float) -> None:
        for chunk in chunks(rows, 2 * ROWS_A_MESSAGE):
            self._send({"columns": self._wide, "rows": chunk, "time": now})

    def _fetch_changes(self, since: float) -> None:
        test = f"LastHeardFrom >= {int(since) - 1}"
        if self._unknown:
            test += " || " + on_machines(sorted(self._unknown)[:MOST_NAMED])
        self._take(_named(self._collector.rows(self._where(test), self._wide)))

    def _list_next_range(self, now: float) -> None:
        sizes = {machine: len(names) for machine, names in self._known.items()}
        low, high = bounds = _range_from(self._listing_from, sizes, LISTING_SHARD)
        listed = self._list(f"({_within(bounds)}) || {FIRST_SLOTS}")
        start = _order(low or "")
        end = _order(high) if high else None
        covered = {each for each in self._known if start <= _order(each) and (end is None or _order(each) < end)}
        self._unknown = {machine for machine, names in listed.items() if names - self._known.get(machine, set())}
        self._drop_unlisted(covered, listed)
        # A machine without its first slot has most likely gone altogether: that should not wait for its turn.
        headless = [] if self._constraint else sorted(self._known.keys() - listed.keys() - {""})[:MOST_NAMED]
        if headless:
            self._drop_unlisted(headless, self._list(on_machines(headless)))
        self._listing_from = high
        self._note_listed(start, end, now)

    def _note_listed(self, start: bytes, end: Optional[bytes], now: float) -> None:
        times = self._listing_times
        following: List[Tuple[bytes, float]] = []
        if end is not None:  # the machines after the range keep the time that they had
            following.append((end, max(each for each in times if each[0] <= end)[1]))
        outside = [each for each in times if each[0] < start or (end is not None and each[0] > end)]
        self._listing_times = [*outside, (start, now), *following]
        self.listed = min(time for _, time in self._listing_times)

    def _list(self, test: str) -> Dict[str, Set[str]]:
        rows = _named(self._collector.rows(self._where(test), _NAMES))
        return {machine: {row[0] for row in own} for machine, own in itertools.groupby(rows, lambda row: row[1])}

    def _drop_unlisted(self, machines: Iterable[str], listed: Dict[str, Set[str]]) -> None:
        gone: List[Tuple[str, str]] = []
        for machine in machines:
            names = self._known[machine]
            missing = names - listed.get(machine, set())
            gone += [(name, machine) for name in sorted(missing)]
            names -= missing
            if not names:
                del self._known[machine]
                self.unstated.pop(machine, None)
        for chunk in chunks(gone, MACHINES_A_MESSAGE):
            self._send({"gone": chunk})
