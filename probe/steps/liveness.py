"""Before a run is ended from afar: whether its starter lives, and so whether results may be at stake."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Dict, List, Optional, Sequence, Tuple

from ..base.names import SlotName
from ..base.owner import current_account
from ..base.refusal import Refusal
from ..condor.collectors import chosen_collector
from ..condor.installations import MasterInstallation, is_site_account
from ..condor.query import STARTD, ToolQuery, ask, greet, patience
from ..condor.unanswered import AskedDaemon
from ..context import Context, Request
from ..pool.starter_address import NO_RIGHT, AddressFinder, Gone, at_own_machine
from ..pool.starters import AT_ONCE, FIRST_WAIT, SECOND_WAIT
from ..processes.starter_logs import parse_runs
from .asking import ANSWER, Listed, listed_daemons, own_daemon
from .job_sets import cluster_of
from .session import DONE, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote.jobs import RunRow, VouchArgs, Vouched, VouchOrder

MACHINES_AT_ONCE = 8
ASKING = 60  # seconds, after which no further starter is asked
FRESH = 360  # a starter reports every 300 s
_EMPTY: "Vouched" = {"verdict": "empty", "why": ""}


def vouch_for(context: Context, pool: Optional[str], runs: "Sequence[RunRow]") -> "List[Vouched]":
    """Returns one verdict for each run. The runs with the oldest reports are asked about first."""
    installation = context.installation()
    finder = AddressFinder(installation, is_paced=False)
    verdicts: "Dict[int, Vouched]" = {}
    by_startd: Dict[Tuple[str, str], List[int]] = {}
    for at in sorted(range(len(runs)), key=lambda at: _has_just_reported(runs[at])):
        if runs[at]["uploading"]:
            verdicts[at] = _doubt("it is sending its output")
        else:
            by_startd.setdefault(_startd_of(str(runs[at]["slot"])), []).append(at)
    hosts = sorted({host for host, _ in by_startd})
    try:
        startds = listed_daemons(installation, hosts, "Machine", pool)
        masters = listed_daemons(installation, hosts, "DaemonMaster", pool)
    except Refusal:
        startds, masters = [], []
    addresses = {(each.host.lower(), each.name.lower().rpartition("@")[0]): each.address for each in startds}
    deadline = time.monotonic() + ASKING

    def visit(startd: Tuple[str, str]) -> None:
        places = by_startd[startd]
        address = addresses.get((startd[0].lower(), startd[1].lower()))
        if address is None or time.monotonic() > deadline:
            why = "the time for asking was up" if address else "the collector does not list its startd"
            verdicts.update((at, _unasked(runs[at], why)) for at in places)
            return
        judge = _RunJudge(installation, finder, pool, _master_of(*startd, masters), address)
        verdicts.update(zip(places, judge.judge_all([runs[at] for at in places], deadline)))

    with ThreadPoolExecutor(MACHINES_AT_ONCE) as workers:
        list(workers.map(visit, by_startd))
    return [verdicts[at] for at in range(len(runs))]


def _startd_of(slot: str) -> Tuple[str, str]:
    """Returns the slot's host and its startd's own name: `host` and `glidein_7` for `slot1_1@glidein_7@host`."""
    name = SlotName.in_pool(slot)
    return name.host, name.startd


def _master_of(host: str, startd: str, masters: Sequence[Listed]) -> str:
    """Returns the name of the startd's master. It is the startd's name, unless only one of the two was given one."""
    namesake = f"{startd}@{host}" if startd else host
    own = own_daemon(masters, host)
    if own is None or any(each.name == namesake for each in masters):
        return namesake
    return own.name


def _has_just_reported(run: "RunRow") -> bool:
    return run["reported"] is not None and run["reported"] <= FRESH


def _doubt(why: str) -> "Vouched":
    return {"verdict": "doubt", "why": why}


def _unasked(run: "RunRow", why: str) -> "Vouched":
    """Returns the verdict on a run whose starter could not be asked: only a recent report speaks for it."""
    if _has_just_reported(run):
        return {"verdict": "reported", "why": ""}
    return _doubt(f"its starter could not be asked ({why})")


class _RunJudge:
    """Judges the runs of one startd. Its slots tell which have a starter, and a StarterLog how far the job is."""

    def __init__(
        self,
        installation: MasterInstallation,
        finder: AddressFinder,
        pool: Optional[str],
        master: str,
        address: str,
    ) -> None:
        self._installation = installation
        self._finder = finder
        self._pool = pool or chosen_collector(installation)
        self._master = master
        self._address = address
        self._fetching = threading.Lock()  # a master sends a log from its main loop

    def judge_all(self, runs: "Sequence[RunRow]", deadline: float) -> "List[Vouched]":
        try:
            rows = ask(self._installation, ToolQuery(STARTD, ["Name", "JobId"], address=self._address), ANSWER).rows()
        except Refusal:
            rows = []
        if not rows:
            return [_doubt("its startd does not answer") for _ in runs]
        # The nodes of a parallel job may go by any of its procs.
        busy = {(str(name).lower(), cluster_of(str(job))) for name, job in rows}

        def judge(run: "RunRow") -> "Vouched":
            if (str(run["slot"]).lower(), cluster_of(run["job"])) not in busy:
                return _EMPTY
            if time.monotonic() > deadline:
                return _unasked(run, "the time for asking was up")
            try:
                return self._judge(run)
            except Gone:
                return _doubt("its StarterLog has no living starter")
            except Refusal as refusal:
                return _unasked(run, refusal.why)

        with ThreadPoolExecutor(AT_ONCE) as workers:
            return list(workers.map(judge, runs))

    def _judge(self, run: "RunRow") -> "Vouched":
        if not is_site_account(current_account().uid):  # a refusal would leave errors in the node's MasterLog
            raise Refusal(NO_RIGHT)
        slot = SlotName.on_machine(str(run["slot"])).slot
        with self._fetching:
            logged = self._finder.find(self._master, slot, run["job"], self._pool)
        entries = [each for each in parse_runs(logged.end, "", 0) if each.job in (run["job"], None)]
        if entries:
            last = entries[-1]
            if last.status is not None:
                return _doubt("its StarterLog has the job's exit")
            is_waiting_to_begin = last.is_whole and not last.has_begun
            if is_waiting_to_begin and logged.is_own:
                return _EMPTY
        address = at_own_machine(logged.address, self._address) if logged.address else None
        if address is None:
            raise Refusal("its StarterLog does not tell where it listens")
        for seconds in (FIRST_WAIT, SECOND_WAIT):
            result = greet(self._installation, AskedDaemon(address, lambda: logged.mark), address, seconds)
            if result.ok and result.out.strip() == "STARTER":
                return {"verdict": "answered", "why": ""}
            if not result.timed_out:
                break
        return _doubt("its starter does not answer")


def vouch(context: Context, request: "Request[VouchArgs]") -> "List[Vouched]":
    with patience(5, lambda: request.progress({})):
        return vouch_for(context, request.args["pool"], request.args["runs"])


def vouch_again(work: Work, order: "VouchOrder") -> Result:
    with patience(2, lambda: work.tell("asking the starters")):
        verdicts = vouch_for(work.context, order["pool"], order["runs"])
    for at, vouched in enumerate(verdicts):
        if vouched["verdict"] == "doubt":
            run = order["runs"][at]
            raise TargetChanged(f"Job {run['job']} in {run['slot']} may have ended: {vouched['why']}")
    return DONE, "No finished job's results are at stake there."
