"""The calls that tell what happened in a period: the sums, the jobs behind one of them, and the daemons' lines."""

import heapq
import itertools
import time
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, List, Tuple

from ..condor.ads import Ad
from ..condor.query import EPOCHS, HISTORY
from ..context import Context, Refusal, Request
from ..logs.finder import Finder
from .excerpt_reply import ExcerptCollector
from .excerpts import Line, LinePicker
from .fates import FateEvent, batch_of, text_in, wait_of
from .sweep import JobSweep
from .tallies import OTHERS, JobTallies, group_key

if TYPE_CHECKING:
    from ...sources.remote.since import (
        DaemonLinesArgs,
        Fates,
        FatesArgs,
        FetchedLinesArgs,
        JobFateRow,
        Tallies,
        TalliesArgs,
    )
    from ...sources.remote.why import Excerpts

MOST_OF_A_FATE = 2000


class _Cancelled(Exception):
    """Nobody waits for the answer any more."""


def _stepper(request: "Request[Any]") -> Callable[[], None]:
    """Returns a function that shows the caller that the work goes on, and ends work that was cancelled."""
    last = time.monotonic()

    def step() -> None:
        nonlocal last
        if request.cancelled.is_set():
            raise _Cancelled
        if time.monotonic() - last > 1:
            last = time.monotonic()
            request.progress({})

    return step


def tallies(context: Context, request: "Request[TalliesArgs]") -> "Tallies":
    args, until = request.args, int(time.time())
    since = max(1, args["since"] or until - (args["seconds"] or 0))
    sweep, sums = JobSweep(since, _stepper(request)), JobTallies()
    for ad, events in sweep.run([context.installation()], args["pool"]):
        sums.add(ad, [each for each in events if each.time <= until], wait_of(ad, since))
    return {
        "since": since,
        "until": until,
        "total": sums.total.finished(),
        "users": sums.users.finished(),
        "groups": sums.groups.finished(),
        "batches": sums.batches.finished(),
        "machines": sums.machines.finished(),
        "causes": list(sums.causes.values()),
        "histories": sweep.starts[HISTORY],
        "epochs": sweep.starts[EPOCHS],
        "blind": sweep.blind,
    }


def fates(context: Context, request: "Request[FatesArgs]") -> "Fates":
    """Returns a group's newest events of each fate, so that many completions crowd out no failure."""
    args = request.args
    by, wanted = args["by"], (args["name"], args["user"])
    if wanted == OTHERS:
        raise Refusal("This row sums up groups that were too many to list", "Choose a shorter period.")
    sweep, order = JobSweep(args["since"], _stepper(request)), itertools.count()
    newest: Dict[str, List[Tuple[int, int, FateEvent, Ad]]] = {}
    left_out = 0
    for ad, events in sweep.run([context.installation()], args["pool"]):
        for event in events:
            if event.time > args["until"] or (by and group_key(by, ad, event) != wanted):
                continue
            kept = newest.setdefault(event.fate, [])
            heapq.heappush(kept, (event.time, -next(order), event, ad))
            if len(kept) > MOST_OF_A_FATE:
                heapq.heappop(kept)
                left_out += 1
    rows = [_row(ad, event) for kept in newest.values() for _, _, event, ad in kept]
    return {"rows": rows, "left_out": left_out, "blind": sweep.blind}


def _row(ad: Ad, event: FateEvent) -> "JobFateRow":
    schedd, _, rest = text_in(ad, "GlobalJobId").partition("#")
    return {
        "time": event.time,
        "fate": event.fate,
        "count": event.times,
        "job": rest.partition("#")[0],
        "schedd": schedd,
        "user": text_in(ad, "Owner"),
        "batch": batch_of(ad),
        "machine": event.machine,
        "seconds": event.seconds,
        "why": event.why,
    }


class _FirstAndWanted(LinePicker):
    """Picks a file's first line, and those that hold a needle."""

    def __init__(self, needles: Iterable[str]) -> None:
        super().__init__(needle.encode() for needle in needles)
        self.following = True

    def pick(self, line: Line) -> List[Line]:
        if self.following:
            self.following = False
            return [line]
        return super().pick(line)


def daemon_lines(context: Context, request: "Request[DaemonLinesArgs]") -> "Excerpts":
    """Returns the wanted lines of this machine's logs of those kinds."""
    needles, finder, answer = request.args["needles"], Finder(), ExcerptCollector()
    installation = context.installation()
    kinds = [kind for kind in needles if kind == "MASTER" or installation.runs(kind)]
    logs = [log for log in finder.find([installation]) if log.kind in kinds]
    for log in logs:
        answer.read(log, _FirstAndWanted(needles[log.kind]), must_exist=True)
    if len({log.kind for log in logs}) < len(kinds):
        answer.blind += finder.blind[:1]
    return answer.excerpts(logs)


def fetched_lines(context: Context, request: "Request[FetchedLinesArgs]") -> "Excerpts":
    """Returns the wanted lines of another machine's MasterLog, through condor_fetchlog."""
    args, answer = request.args, ExcerptCollector()
    picker = _FirstAndWanted(args["needles"]["MASTER"])
    answer.fetch(context.installation(), args["machine"], args["pool"], "MasterLog", "MASTER", "", picker)
    return answer.excerpts()


CALLS: Dict[str, Any] = {
    "tallies": tallies,
    "fates": fates,
    "daemon_lines": daemon_lines,
    "fetched_lines": fetched_lines,
}
