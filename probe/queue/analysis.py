"""Gathers what bears on why some idle jobs do not start. `diagnosis/queue` draws the conclusions."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, List, Optional, Sequence, Tuple

from ..base.refusal import Refusal
from ..condor import ads as evaluated
from ..condor.installations import Installation
from ..condor.query import COLLECTOR, QUEUE, Query, ask, evaluate
from .ads import DEADLINE, AdSource, JobId, closure
from .expressions import Ad, read_ads, written
from .matching import MOST_TEXT, Matcher
from .negotiation import amount, daemon_ads, negotiation, of_kind
from .pairing import JOB, SLOT, TooManyPairs, pair

if TYPE_CHECKING:
    from ...sources.remote.queue import Analysis, Fit, IdleJob, Negotiation, ScheddLoad

Running = Dict[Tuple[int, str], int]  # jobs by universe and owner

SCHEDULER, GRID, PARALLEL, LOCAL = 7, 9, 11, 12
RUNNING = (2, 6, 7)  # also while it sends its output, or is suspended
_STARTED_BY = {SCHEDULER: "StartSchedulerUniverse", LOCAL: "StartLocalUniverse"}
_SETTING_OF = {SCHEDULER: "START_SCHEDULER_UNIVERSE", LOCAL: "START_LOCAL_UNIVERSE"}
_FACTS = [
    "ClusterId",
    "ProcId",
    "JobStatus",
    "JobUniverse",
    "Owner",
    "User",
    "AccountingGroup",
    "GlobalJobId",
    "EnteredCurrentStatus",
    "RequestCpus",
    "MinHosts",
    "ConcurrencyLimits",
    "DeferralTime",
    "DeferralPrepTime",
    "DeferralWindow",
    "JobCoolDownExpiration",
    "LastRejMatchReason",
    "LastRejMatchTime",
    "LastMatchTime",
    "GridResource",
    "GridJobStatus",
    "Requirements",
]
_LIMIT = re.compile(r"([a-z_][a-z0-9_.]{0,99})(?::([0-9]{1,9}(?:\.[0-9]{1,9})?))?")
_MOST_LIMITS = 200


def count_running(jobs: Iterable[Sequence[Any]]) -> Running:
    """Of each job: its status, universe and owner."""
    return Counter((universe, str(owner)) for status, universe, owner in jobs if status in RUNNING)


def analyse_one(installation: Installation, job: str, schedd: Optional[str], pool: Optional[str] = None) -> "Analysis":
    """The negotiator gives its reason to only one job of a kind, so that is looked for among the others."""
    cluster, proc = map(int, job.split("."))
    itself = f"ClusterId == {cluster} && ProcId == {proc}"
    wanted = f"JobStatus != 5 && (JobStatus != 1 || LastRejMatchTime > 0 || {itself})"
    columns = ["JobStatus", "JobUniverse", "Owner", "AutoClusterId", "LastRejMatchTime", "LastRejMatchReason", itself]
    rows = ask(installation, Query(QUEUE, columns, wanted, name=schedd, pool=pool), DEADLINE).rows()
    running = count_running(row[:3] for row in rows)
    analysis = Analyst(installation, schedd, pool).analyse({(cluster, proc): job}, running)
    own = next((row[:4] for row in rows if row[-1] is True and row[3] is not None), None)
    rejections = [(amount(row[4]) or 0, str(row[5])) for row in rows if row[:4] == own and row[5]]
    for found in analysis["jobs"] if rejections else ():
        found["rejected"], reason = max(rejections)
        found["rejection"] = reason.strip()[:MOST_TEXT]
    return analysis


class Analyst:
    def __init__(self, installation: Installation, schedd: Optional[str], pool: Optional[str]) -> None:
        """Without `schedd`, of this machine's."""
        self._installation = installation
        self._is_local = schedd is None
        self._pool = pool
        self._source = AdSource(installation, schedd, pool)

    def analyse(self, samples: Dict[JobId, str], running: Running) -> "Analysis":
        """`samples` are idle jobs, each with the likeness that it stands for. Raises Refusal if the schedd fails."""
        unseen: List[str] = []
        ads = [ad for ad in self._source.jobs(list(samples)) if _id(ad) in samples] if samples else []
        schedd = next((_schedd_of(ad) for ad in ads), "")
        facts = self._facts(ads, schedd, running, unseen)
        jobs = [_idle_job(each, samples, running) for each in facts if each.get("JobStatus") == 1]
        with ThreadPoolExecutor(1) as beside:
            asked = beside.submit(self._circumstances, jobs, schedd, unseen)
            fits = self._fits(samples, ads, schedd, unseen)
            own, negotiating = asked.result()
        for job in jobs:
            job["fit"] = fits.get(job["id"])
        load = self._load(own, running)
        return {"time": time.time(), "jobs": jobs, "schedd": load, "negotiation": negotiating, "unseen": unseen}

    def _facts(self, ads: List[Ad], schedd: str, running: Running, unseen: List[str]) -> List[evaluated.Ad]:
        """A local or scheduler job is matched against the schedd's own ad."""
        own: Ad = {}
        if any(_universe(ad) in _STARTED_BY for ad in ads):
            try:
                own = self._schedd_ad(schedd, running)
            except Refusal as refusal:
                unseen.append(f"the schedd's policy for local and scheduler jobs: {refusal.why}")
        names = [*_FACTS, *_STARTED_BY.values()]
        columns = [f"{JOB if name in _FACTS else SLOT}.{name}" for name in names]
        wanted = [name.lower() for name in _FACTS]
        pairs = [
            pair(written(ad), written(own)) if _universe(ad) in _STARTED_BY else pair(written(closure(ad, wanted)), "")
            for ad in ads
        ]
        facts = evaluated.as_ads(names, evaluate(self._installation, pairs, columns))
        if len(facts) != len(ads):
            raise Refusal("HTCondor's tools could not evaluate the jobs' ads")
        for place, ad in enumerate(ads):
            if own and _universe(ad) in _STARTED_BY:
                facts[place]["refusal"] = _local_refusal(facts[place], ad, own)
        return facts

    def _schedd_ad(self, name: str, running: Running) -> Ad:
        constraint = f"Name == {evaluated.quote(name)}"
        query = Query(COLLECTOR, constraint=constraint, kind="Scheduler", pool=self._pool, attributes=[])
        found = read_ads(ask(self._installation, query, DEADLINE).result.out)
        if not found:
            raise Refusal("the collector does not list the schedd")
        counts = {"totallocaljobsrunning": LOCAL, "totalschedulerjobsrunning": SCHEDULER}  # the ad's are minutes old
        for attribute, universe in counts.items():
            found[0][attribute] = str(sum(count for (each, _), count in running.items() if each == universe))
        return found[0]

    def _fits(self, samples: Dict[JobId, str], ads: List[Ad], schedd: str, unseen: List[str]) -> Dict[str, "Fit"]:
        """By the job's id."""
        ads = [_with_implied_requirements(ad, schedd) for ad in ads if _needs_slot(ad)]
        if not ads:
            return {}
        rank = {job: place for place, job in enumerate(samples)}  # the largest kinds first
        fits: Dict[str, Callable[[], "Fit"]] = {}
        try:
            matcher = Matcher(self._source.slots(ads))
            for ad in sorted(ads, key=lambda ad: rank[_id(ad)]):
                try:
                    fits["{}.{}".format(*_id(ad))] = partial(matcher.fit, ad, matcher.ask(ad))
                except TooManyPairs:
                    unseen.append("the slots: jobs and slots are too varied to compare them all")
                    break
            matcher.batch.run(partial(evaluate, self._installation))
        except Refusal as refusal:
            unseen.append(f"the slots: {refusal.why}")
            return {}
        return {job: fit() for job, fit in fits.items()}

    def _circumstances(
        self, jobs: List["IdleJob"], schedd: str, unseen: List[str]
    ) -> Tuple[evaluated.Ad, Optional["Negotiation"]]:
        if not jobs:
            return {}, None
        try:
            ads = daemon_ads(self._installation, self._pool)
        except Refusal as refusal:
            unseen.append(f"the negotiator: {refusal.why}")
            return {}, None
        own = next((ad for ad in of_kind(ads, "Scheduler") if ad.get("Name") == schedd), None)
        limits = sorted({name for job in jobs for name in job["limits"]})[:_MOST_LIMITS]
        submitters = {job["submitter"] for job in jobs}
        return own or {}, negotiation(self._installation, self._pool, ads, schedd, submitters, limits)

    def _load(self, own: evaluated.Ad, running: Running) -> "ScheddLoad":
        settings = self._installation.settings if self._is_local else {}
        most = amount(own.get("MaxJobsRunning", evaluated.literal(settings.get("MAX_JOBSRUNNING", ""))))
        most_dags = amount(own.get("MaxRunningSchedulerJobsPerOwner"))
        return {
            "shadows": sum(count for (each, _), count in running.items() if each not in (SCHEDULER, GRID, LOCAL)),
            "most_shadows": None if most is None else int(most),
            "most_dags_per_owner": None if most_dags is None else int(most_dags),
            "curb": str(own.get("unparse(CurbMatchmaking)")) if own.get("CurbMatchmaking") is True else "",
            "flocks": bool(settings.get("FLOCK_TO")),
        }


def _id(ad: Ad) -> JobId:
    cluster, proc = ad.get("clusterid", ""), ad.get("procid", "")
    return (int(cluster), int(proc)) if cluster.isdigit() and proc.isdigit() else (-1, -1)


def _universe(ad: Ad) -> int:
    return int(amount(evaluated.literal(ad.get("jobuniverse", ""))) or 5)


def _needs_slot(ad: Ad) -> bool:
    return _universe(ad) not in (SCHEDULER, GRID, LOCAL)


def _schedd_of(ad: Ad) -> str:
    return str(evaluated.literal(ad.get("globaljobid", ""))).partition("#")[0]


def _with_implied_requirements(ad: Ad, schedd: str) -> Ad:
    if _universe(ad) != PARALLEL:
        return ad
    dedicated = "TARGET.DedicatedScheduler == " + evaluated.quote("DedicatedScheduler@" + schedd)
    return {**ad, "requirements": f"({ad.get('requirements', 'true')}) && {dedicated}"}


def _local_refusal(facts: evaluated.Ad, job: Ad, schedd: Ad) -> str:
    universe = _universe(job)
    if not facts.get(_STARTED_BY[universe], True):
        return f"{_SETTING_OF[universe]} = {schedd.get(_STARTED_BY[universe].lower())}"
    return "" if facts.get("Requirements", True) else f"Requirements = {job.get('requirements')}"


def _submitter(facts: evaluated.Ad) -> str:
    user = str(facts.get("User") or facts.get("Owner"))
    group = "DedicatedScheduler" if facts.get("JobUniverse") == PARALLEL else facts.get("AccountingGroup")
    return f"{group}@{user.rpartition('@')[2]}" if group else user


def _idle_job(facts: evaluated.Ad, samples: Dict[JobId, str], running: Running) -> "IdleJob":
    cluster, proc = facts["ClusterId"], facts["ProcId"]
    universe = int(amount(facts.get("JobUniverse")) or 5)
    limits = _LIMIT.findall(str(facts.get("ConcurrencyLimits", "")).lower())
    grid = [str(facts[name]) for name in ("GridResource", "GridJobStatus") if name in facts]
    return {
        "id": f"{cluster}.{proc}",
        "likeness": samples[cluster, proc],
        "universe": universe,
        "submitter": _submitter(facts),
        "entered": amount(facts.get("EnteredCurrentStatus")),
        "cpus": amount(facts.get("RequestCpus")) or 1.0,
        "hosts": int(amount(facts.get("MinHosts")) or 1),
        "limits": {name: float(weight or 1) for name, weight in limits[:20]},
        "deferred_to": amount(facts.get("DeferralTime")),
        "preparation": amount(facts.get("DeferralPrepTime")) or 0.0,
        "deferral_window": amount(facts.get("DeferralWindow")) or 0.0,
        "cool_down_until": amount(facts.get("JobCoolDownExpiration")),
        "rejection": str(facts.get("LastRejMatchReason", "")).strip()[:MOST_TEXT],
        "rejected": amount(facts.get("LastRejMatchTime")),
        "matched": amount(facts.get("LastMatchTime")),
        "grid": ", where it is ".join(grid)[:MOST_TEXT],
        "local_refusal": facts.get("refusal", "")[:MOST_TEXT],
        "owner_runs": running.get((universe, str(facts.get("Owner"))), 0),
        "fit": None,
    }
