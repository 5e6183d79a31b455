"""Gathers what bears on why some idle jobs do not start. `diagnosis/queue` draws the conclusions."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, List, Optional, Sequence, Set, Tuple

from ..base.job_status import HELD, IDLE, IN_A_RUN
from ..base.names import host_of
from ..base.refusal import Refusal
from ..base.universes import (
    LOCAL_UNIVERSE,
    PARALLEL_UNIVERSE,
    SCHEDULER_UNIVERSE,
    VANILLA_UNIVERSE,
    WITHOUT_A_SLOT,
)
from ..condor import ads as evaluated
from ..condor.drain_notes import drained_or_off
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, FIRST_SLOTS, QUEUE, USERS, ToolQuery, ask, caps_users, evaluate
from .ads import DEADLINE, AdSource, JobId, closure
from .expressions import Ad, read_ads, written
from .matching import MOST_TEXT, Matcher
from .negotiation import amount, daemon_ads, negotiation, of_kind
from .pairing import JOB, SLOT, TooManyPairs, pair
from .site_policy import START_VANILLA, SitePolicy, schedd_settings

if TYPE_CHECKING:
    from ...sources.remote.queue import Analysis, Fit, IdleJob, Negotiation, ScheddLoad, StoppedMachine

Running = Dict[Tuple[int, str], int]  # the number of running jobs, by universe and owner

_STARTED_BY = {SCHEDULER_UNIVERSE: "StartSchedulerUniverse", LOCAL_UNIVERSE: "StartLocalUniverse"}
_SETTING_OF = {SCHEDULER_UNIVERSE: "START_SCHEDULER_UNIVERSE", LOCAL_UNIVERSE: "START_LOCAL_UNIVERSE"}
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
    """Counts the running ones among jobs that are each given as a status, a universe and an owner."""
    return Counter((universe, str(owner)) for status, universe, owner in jobs if status in IN_A_RUN)


def analyse_one(
    installation: MasterInstallation, job: str, schedd: Optional[str], pool: Optional[str] = None
) -> "Analysis":
    """Analyses one idle job. The negotiator gives its reason to only one job of a kind, so the others are searched."""
    cluster, proc = map(int, job.split("."))
    itself = f"ClusterId == {cluster} && ProcId == {proc}"
    wanted = f"JobStatus != {HELD} && (JobStatus != {IDLE} || LastRejMatchTime > 0 || {itself})"
    columns = ["JobStatus", "JobUniverse", "Owner", "AutoClusterId", "LastRejMatchTime", "LastRejMatchReason", itself]
    rows = ask(installation, ToolQuery(QUEUE, columns, wanted, name=schedd, pool=pool), DEADLINE).rows()
    running = count_running(row[:3] for row in rows)
    analysis = Analyst(installation, schedd, pool).analyse({(cluster, proc): job}, running)
    own = next((row[:4] for row in rows if row[-1] is True and row[3] is not None), None)
    rejections = [(amount(row[4]) or 0, str(row[5])) for row in rows if row[:4] == own and row[5]]
    if rejections:
        for found in analysis["jobs"]:
            found["rejected"], reason = max(rejections)
            found["rejection"] = reason.strip()[:MOST_TEXT]
    return analysis


class Analyst:
    def __init__(self, installation: MasterInstallation, schedd: Optional[str], pool: Optional[str]) -> None:
        """`schedd` is None for this machine's own schedd."""
        self._installation = installation
        self._schedd = schedd
        self._pool = pool
        self._source = AdSource(installation, schedd, pool)

    def analyse(self, samples: Dict[JobId, str], running: Running) -> "Analysis":
        """`samples` are idle jobs, each with the likeness that it stands for. Raises Refusal if the schedd fails."""
        unseen: List[str] = []
        ads: List[Ad] = []
        if samples:
            ads = [ad for ad in self._source.jobs(list(samples)) if _id(ad) in samples]
        schedd = next((_schedd_of(ad) for ad in ads), "")
        facts = self._facts(ads, schedd, running, unseen)
        jobs = [_idle_job(each, samples, running) for each in facts if each.get("JobStatus") == IDLE]
        ads = [_with_implied_requirements(ad, schedd) for ad in ads if _needs_slot(ad)]
        with ThreadPoolExecutor(2) as beside:
            settings = beside.submit(self._schedd_settings, bool(ads), unseen)
            caps = beside.submit(self._caps, bool(ads), unseen)
            own, negotiating = self._schedd_and_negotiator(jobs, schedd, unseen)
        policy = _policy(settings.result(), negotiating)
        fits, hosts = self._fits(samples, ads, policy, unseen)
        by_id = {"{}.{}".format(*_id(ad)): ad for ad in ads}
        for job in jobs:
            ad = by_id.get(job["id"], {})
            job["fit"] = fits.get(job["id"])
            job["limits_vary"] = "concurrencylimitsexpr" in ad
            job["most_owner_runs"] = caps.result().get(str(evaluated.literal(ad.get("user", ""))))
            last_host = evaluated.literal(ad.get("lastremotehost", ""))
            if hosts and isinstance(last_host, str) and host_of(last_host).lower() not in hosts:
                job["lost_host"] = host_of(last_host)[:MOST_TEXT]
        load = self._load(own, running)
        stopped: List["StoppedMachine"] = []
        if any(not fit["suited"]["slots"] for fit in fits.values()):
            stopped = self._stopped_machines(unseen)
        return {
            "time": time.time(),
            "jobs": jobs,
            "schedd": load,
            "negotiation": negotiating,
            "unseen": unseen,
            "stopped": stopped,
        }

    def _schedd_settings(self, are_needed: bool, unseen: List[str]) -> Dict[str, str]:
        if not are_needed:
            return {}
        try:
            return schedd_settings(self._installation, self._schedd, self._pool)
        except Refusal as refusal:
            unseen.append(f"the schedd's transforms and {START_VANILLA}: {refusal.why}")
            return {}

    def _caps(self, are_needed: bool, unseen: List[str]) -> Dict[str, int]:
        """Returns how many jobs each capped user may run, by the user's full name."""
        if not are_needed or not caps_users(self._installation):
            return {}
        pool = self._pool if self._schedd else None
        query = ToolQuery(USERS, ["User", "MaxJobsRunning"], name=self._schedd, pool=pool)
        try:
            rows = ask(self._installation, query, DEADLINE).rows()
        except Refusal as refusal:
            unseen.append(f"the schedd's limits for each user: {refusal.why}")
            return {}
        return {str(user): most for user, most in rows if type(most) is int and most >= 0}

    def _stopped_machines(self, unseen: List[str]) -> List["StoppedMachine"]:
        """Returns the machines that are out of service without slots, so that no job could be compared with them."""
        try:
            reasons = drained_or_off(self._installation, self._pool)
            if not reasons:
                return []
            query = ToolQuery(COLLECTOR, ["Machine"], FIRST_SLOTS, pool=self._pool)
            with_slots = {host for (host,) in ask(self._installation, query, DEADLINE).rows()}
        except Refusal as refusal:
            unseen.append(f"the machines out of service: {refusal.why}")
            return []
        return [{"host": host, "why": reasons[host][:MOST_TEXT]} for host in sorted(reasons.keys() - with_slots)]

    def _facts(self, ads: List[Ad], schedd: str, running: Running, unseen: List[str]) -> List[evaluated.Ad]:
        """Evaluates `_FACTS` for each job. A local or scheduler job is matched against the schedd's own ad."""
        own: Ad = {}
        if any(_universe(ad) in _STARTED_BY for ad in ads):
            try:
                own = self._schedd_ad(schedd, running)
            except Refusal as refusal:
                unseen.append(f"the schedd's policy for local and scheduler jobs: {refusal.why}")
        names = [*_FACTS, *_STARTED_BY.values()]
        columns = [f"{JOB}.{name}" for name in _FACTS] + [f"{SLOT}.{name}" for name in _STARTED_BY.values()]
        wanted = [name.lower() for name in _FACTS]
        pairs: List[str] = []
        for ad in ads:
            if _universe(ad) in _STARTED_BY:
                pairs.append(pair(written(ad), written(own)))
            else:
                pairs.append(pair(written(closure(ad, wanted)), ""))
        facts = evaluated.as_ads(names, evaluate(self._installation, pairs, columns))
        if len(facts) != len(ads):
            raise Refusal("HTCondor's tools could not evaluate the jobs' ads")
        for place, ad in enumerate(ads):
            if own and _universe(ad) in _STARTED_BY:
                facts[place]["refusal"] = _local_refusal(facts[place], ad, own)
        return facts

    def _schedd_ad(self, name: str, running: Running) -> Ad:
        constraint = f"Name == {evaluated.quote(name)}"
        query = ToolQuery(COLLECTOR, constraint=constraint, kind="Scheduler", pool=self._pool, attributes=[])
        found = read_ads(ask(self._installation, query, DEADLINE).result.out)
        if not found:
            raise Refusal("the collector does not list the schedd")
        # The ad's own counts are minutes old.
        counts = {"totallocaljobsrunning": LOCAL_UNIVERSE, "totalschedulerjobsrunning": SCHEDULER_UNIVERSE}
        for attribute, universe in counts.items():
            found[0][attribute] = str(sum(count for (each, _), count in running.items() if each == universe))
        return found[0]

    def _fits(
        self, samples: Dict[JobId, str], ads: List[Ad], policy: SitePolicy, unseen: List[str]
    ) -> Tuple[Dict[str, "Fit"], Set[str]]:
        """Returns how each job fits the pool's slots, by job id, and the slots' machines in lower case."""
        ads = [policy.imposed_on(ad, _universe(ad) != PARALLEL_UNIVERSE) for ad in ads]
        if not ads:
            return {}, set()
        rank = {job: place for place, job in enumerate(samples)}  # the largest kinds first
        fits: Dict[str, Callable[[], "Fit"]] = {}
        try:
            slots = self._source.slots(ads)
            matcher = Matcher(slots)
            for ad in sorted(ads, key=lambda ad: rank[_id(ad)]):
                try:
                    fits["{}.{}".format(*_id(ad))] = partial(matcher.fit, ad, matcher.ask(ad))
                except TooManyPairs:
                    unseen.append("the slots: jobs and slots are too varied to compare them all")
                    break
            matcher.batch.run(partial(evaluate, self._installation))
        except Refusal as refusal:
            unseen.append(f"the slots: {refusal.why}")
            return {}, set()
        found = {job: fit() for job, fit in fits.items()}
        for fit in found.values():
            for clause in fit["unmet"]:
                clause["origin"] = policy.origin_of(clause)
        return found, {str(evaluated.literal(slot.get("machine", ""))).lower() for slot in slots}

    def _schedd_and_negotiator(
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
        settings = self._installation.settings if self._schedd is None else {}
        most = amount(own.get("MaxJobsRunning", evaluated.literal(settings.get("MAX_JOBS_RUNNING", ""))))
        most_dags = amount(own.get("MaxRunningSchedulerJobsPerOwner"))
        curb = ""
        if own.get("CurbMatchmaking") is True:
            curb = str(own.get("unparse(CurbMatchmaking)"))
        return {
            "shadows": sum(count for (each, _), count in running.items() if each not in WITHOUT_A_SLOT),
            "most_shadows": None if most is None else int(most),
            "most_dags_per_owner": None if most_dags is None else int(most_dags),
            "curb": curb,
            "flocks": bool(settings.get("FLOCK_TO")),
        }


def _policy(of_schedd: Dict[str, str], negotiating: Optional["Negotiation"]) -> SitePolicy:
    """Returns the site's conditions, and leaves in the negotiation's filters those that cannot be evaluated."""
    if negotiating is None:
        return SitePolicy(of_schedd)
    settings = dict(of_schedd)
    # Several negotiators divide the pool among them by these settings, and a silent one has not told its own.
    if negotiating.get("negotiators") == 1 and not negotiating["silence"]:
        settings.update(negotiating["filters"])
    policy = SitePolicy(settings)
    if START_VANILLA in of_schedd:
        negotiating["filters"][START_VANILLA] = of_schedd[START_VANILLA]
    for name in policy.conditions:
        del negotiating["filters"][name]
    return policy


def _id(ad: Ad) -> JobId:
    cluster, proc = ad.get("clusterid", ""), ad.get("procid", "")
    if cluster.isdigit() and proc.isdigit():
        return int(cluster), int(proc)
    return -1, -1


def _universe(ad: Ad) -> int:
    return int(amount(evaluated.literal(ad.get("jobuniverse", ""))) or VANILLA_UNIVERSE)


def _needs_slot(ad: Ad) -> bool:
    return _universe(ad) not in WITHOUT_A_SLOT


def _schedd_of(ad: Ad) -> str:
    return str(evaluated.literal(ad.get("globaljobid", ""))).partition("#")[0]


def _with_implied_requirements(ad: Ad, schedd: str) -> Ad:
    if _universe(ad) != PARALLEL_UNIVERSE:
        return ad
    dedicated = "TARGET.DedicatedScheduler == " + evaluated.quote("DedicatedScheduler@" + schedd)
    return {**ad, "requirements": f"({ad.get('requirements', 'true')}) && {dedicated}"}


def _local_refusal(facts: evaluated.Ad, job: Ad, schedd: Ad) -> str:
    universe = _universe(job)
    if not facts.get(_STARTED_BY[universe], True):
        return f"{_SETTING_OF[universe]} = {schedd.get(_STARTED_BY[universe].lower())}"
    if not facts.get("Requirements", True):
        return f"Requirements = {job.get('requirements')}"
    return ""


def _submitter(facts: evaluated.Ad) -> str:
    user = str(facts.get("User") or facts.get("Owner"))
    group = facts.get("AccountingGroup")
    if facts.get("JobUniverse") == PARALLEL_UNIVERSE:
        group = "DedicatedScheduler"
    if not group:
        return user
    return f"{group}@{host_of(user)}"


def _idle_job(facts: evaluated.Ad, samples: Dict[JobId, str], running: Running) -> "IdleJob":
    cluster, proc = facts["ClusterId"], facts["ProcId"]
    universe = int(amount(facts.get("JobUniverse")) or VANILLA_UNIVERSE)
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
