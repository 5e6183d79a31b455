"""Whose job a starter runs, and from which queue, as the startd and the schedd confirm it."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..base.job_status import IS_IN_A_RUN
from ..base.names import SlotName, without_domain
from ..base.refusal import Refusal
from ..base.universes import LOCAL_UNIVERSE
from ..condor.ads import Ad, quote
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, QUEUE, STARTD, ToolQuery, ask, is_plain_name
from ..condor.schedds import is_own_schedd
from ..context import Context
from ..processes.family import Member

ANSWER = 6  # seconds for one daemon
ALL_ANSWERS = 30
AT_ONCE = 8
# The startd notes a job's start as it makes the starter.
START_SLACK = 10

_SLOT_COLUMNS = [
    "Name",
    "JobId",
    "JobStart",
    "GlobalJobId",
    "RemoteOwner",
    "ClientMachine",
    "Activity",
    "MachineMaxVacateTime",
    "RetirementTimeRemaining",
]
_QUEUE_COLUMNS = [
    "GlobalJobId",
    "ClusterId",
    "ProcId",
    "Owner",
    "RemoteHost",
    "JobStatus",
    "JobUniverse",
    "JobCurrentStartDate",
    "TransferringOutput",
    "ShouldTransferFiles",
    "JobMaxVacateTime",
    "KillSigTimeout",
]


class JobIdentity(NamedTuple):
    slot_ad: Ad  # empty if none was found
    queue_ad: Ad
    is_from_startd: bool  # the slot's ad is the site's own startd's word, not the collector's or a glidein's

    @property
    def global_id(self) -> Optional[str]:
        return _text(self.queue_ad, "GlobalJobId") or _text(self.slot_ad, "GlobalJobId")

    @property
    def schedd(self) -> Optional[str]:
        name = (self.global_id or "").partition("#")[0]
        return name if is_plain_name(name) else None

    @property
    def job(self) -> Optional[str]:
        return _job_id(self.queue_ad) if self.queue_ad else _text(self.slot_ad, "JobId")

    @property
    def owner(self) -> Optional[str]:
        owner = _text(self.queue_ad, "Owner")
        if owner:
            return owner
        return without_domain(_text(self.slot_ad, "RemoteOwner") or "") or None

    @property
    def is_owner_confirmed(self) -> bool:
        return "Owner" in self.queue_ad or (self.is_from_startd and self.owner is not None)


def submit_host_of(starter: Member) -> Optional[str]:
    """Returns the host that the starter's arguments name. A zombie has lost them."""
    if len(starter.argv) < 3 or starter.argv[-2].startswith("-") or starter.option("-job-cluster"):
        return None
    return starter.argv[-1] if is_plain_name(starter.argv[-1]) else None


def identify_jobs(context: Context, starters: Sequence[Member], silent: Iterable[int] = ()) -> Dict[int, JobIdentity]:
    """Returns each job by its starter's pid. `silent` are the pids of daemons that are known not to answer."""
    if not starters:
        return {}
    return _JobIdentifier(context, set(silent)).about(starters)


class _JobIdentifier:
    def __init__(self, context: Context, silent: Set[int]) -> None:
        self._context = context
        self._silent = silent
        # A glidein's tools and configuration are its owner's, so only the site's own may confirm anything.
        self._site = context.scanner.masters.sites[0].installation
        self._host = self._site.settings.get("FULL_HOSTNAME", "")
        self._deadline = time.monotonic() + ALL_ANSWERS

    def about(self, starters: Sequence[Member]) -> Dict[int, JobIdentity]:
        by_parent: Dict[int, List[Member]] = {}
        for starter in starters:
            by_parent.setdefault(starter.stat.ppid, []).append(starter)
        known: Dict[int, JobIdentity] = {}
        with ThreadPoolExecutor(AT_ONCE) as threads:
            for found in threads.map(self._ask_startd, by_parent.values()):
                known.update(found)
            by_schedd = self._by_schedd(starters, known)
            queues = dict(threads.map(self._ask_schedd, by_schedd.items()))
        for starter in starters:
            asked = [queues[schedd] for schedd, among in by_schedd.items() if starter in among]
            matches = [ad for ads in asked for ad in ads if self._is_job_of(starter, known[starter.pid], ad)]
            if len(matches) == 1:
                known[starter.pid] = known[starter.pid]._replace(queue_ad=matches[0])
        return known

    def _ads(self, installation: MasterInstallation, query: ToolQuery) -> Optional[List[Ad]]:
        if time.monotonic() > self._deadline:
            return None
        try:
            return ask(installation, query, ANSWER).ads()
        except Refusal:
            return None

    def _ask_startd(self, starters: List[Member]) -> Dict[int, JobIdentity]:
        first = starters[0]
        if first.slot is None:
            return {starter.pid: JobIdentity({}, {}, False) for starter in starters}
        installation = self._context.scanner.masters.of(first.master).installation
        parent = self._context.scanner.members.get(first.stat.ppid)
        address = installation.address(first.daemon or "STARTD")
        ads = None
        may_answer = parent is not None and parent.stat.state not in "Tt" and parent.pid not in self._silent
        if address and may_answer:
            ads = self._ads(installation, ToolQuery(STARTD, _SLOT_COLUMNS, address=address))
        is_direct = ads is not None
        if ads is None:
            ads = self._ads(self._site, ToolQuery(COLLECTOR, _SLOT_COLUMNS, f"Machine == {quote(self._host)}")) or []
        is_from_startd = is_direct and installation.trusted
        return {each.pid: JobIdentity(_slot_of(each, ads, is_direct), {}, is_from_startd) for each in starters}

    def _by_schedd(self, starters: Sequence[Member], known: Dict[int, JobIdentity]) -> Dict[str, List[Member]]:
        by_schedd: Dict[str, List[Member]] = {}
        on_host: Dict[str, List[str]] = {}
        for starter in starters:
            schedd = known[starter.pid].schedd
            is_local = starter.slot is None  # the local universe: its parent is the schedd
            host = self._host if is_local else submit_host_of(starter)
            if schedd:
                by_schedd.setdefault(schedd, []).append(starter)
            elif host and not (is_local and starter.stat.ppid in self._silent):
                if host not in on_host:
                    on_host[host] = self._schedds_on(host)
                for name in on_host[host]:
                    by_schedd.setdefault(name, []).append(starter)
        return by_schedd

    def _schedds_on(self, host: str) -> List[str]:
        """Returns the schedds that a starter's argument may mean: it is a host's name or a schedd's."""
        constraint = f"Machine == {quote(host)} || Name == {quote(host)}"
        ads = self._ads(self._site, ToolQuery(COLLECTOR, ["Name"], constraint, kind="Scheduler")) or []
        return [name for name in (str(ad.get("Name")) for ad in ads) if is_plain_name(name)] or [host]

    def _ask_schedd(self, question: Tuple[str, List[Member]]) -> Tuple[str, List[Ad]]:
        schedd, starters = question
        query = ToolQuery(QUEUE, _QUEUE_COLUMNS, name=None if is_own_schedd(self._site, schedd) else schedd)
        jobs = [starter.job for starter in starters if starter.job]
        if len(starters) == len(jobs) == 1:
            query = query._replace(job=jobs[0])
        else:
            here = f"substr(RemoteHost, {-len(self._host)}) =?= {quote(self._host)}"
            unplaced = f"JobUniverse =?= {LOCAL_UNIVERSE} || RemoteHosts =!= undefined"
            query = query._replace(constraint=f"{IS_IN_A_RUN} && ({here} || {unplaced})")
        return schedd, self._ads(self._site, query) or []

    def _is_job_of(self, starter: Member, known: JobIdentity, ad: Ad) -> bool:
        if starter.job not in (None, _job_id(ad)) or known.global_id not in (None, ad.get("GlobalJobId")):
            return False
        if starter.slot is None:
            return starter.job is not None and ad.get("JobUniverse") == LOCAL_UNIVERSE
        if known.is_from_startd and known.global_id:
            return True
        queued, own = SlotName.in_pool(str(ad.get("RemoteHost"))), SlotName.on_machine(starter.slot)
        if own.startd and not queued.startd:
            return False  # a glidein's startd has a name before the host's
        return queued.slot == own.slot and queued.host.lower() == self._host.lower()


def _slot_of(starter: Member, ads: List[Ad], is_direct: bool) -> Ad:
    """Returns the starter's slot ad, or {}. The collector's may be of an earlier job, or of another startd here."""
    wanted = SlotName.on_machine(starter.slot or "").slot
    for ad in ads:
        slot = SlotName.in_pool(str(ad.get("Name"))).slot or "slot1"  # a lone slot may have the host's name
        started = ad.get("JobStart")
        is_same_start = isinstance(started, int) and abs(started - starter.started) <= START_SLACK
        is_same_job = starter.job in (None, ad.get("JobId"))
        if slot == wanted and is_same_job and (is_direct or is_same_start):
            return ad
    return {}


def _job_id(ad: Ad) -> str:
    return f"{ad.get('ClusterId')}.{ad.get('ProcId')}"


def _text(ad: Ad, name: str) -> Optional[str]:
    value = ad.get(name)
    return value if isinstance(value, str) else None
