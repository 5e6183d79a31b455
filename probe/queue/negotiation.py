"""What the negotiator is doing: its cycles, its accounts of users and groups, and its concurrency limits."""

import re
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..condor.ads import Ad, literal
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, CONFIG, LIMITS, ToolQuery, ask

if TYPE_CHECKING:
    from ...sources.remote.queue import Account, Limit, Negotiation

DEADLINE = 20
NEGOTIATOR_DEADLINE = 4  # it answers only between the steps of a cycle
LARGEST_USERS = 5
_AD_INTERVAL = 300.0  # NEGOTIATOR_UPDATE_INTERVAL, by default
_FILTERS = ("NEGOTIATOR_SLOT_CONSTRAINT", "NEGOTIATOR_JOB_CONSTRAINT", "NEGOTIATOR_SUBMITTER_CONSTRAINT")
_KINDS = 'MyType == "Accounting" || MyType == "Negotiator" || MyType == "Submitter" || MyType == "Scheduler"'
_COLUMNS = [
    "MyType",
    "Name",
    "LastHeardFrom",
    "ScheddName",
    "LastNegotiationCycleEnd0",
    "LastNegotiationCycleDuration0",
    "LastNegotiationCyclePeriod0",
    "AccountingGroup",
    "IsAccountingGroup",
    "Priority",
    "WeightedResourcesUsed",
    "EffectiveQuota",
    "SubtreeQuota",
    "SurplusPolicy",
    "Ceiling",
    "MaxJobsRunning",
    "MaxRunningSchedulerJobsPerOwner",
    "CurbMatchmaking",
    "unparse(CurbMatchmaking)",
]


def amount(value: Any) -> Optional[float]:
    """Returns the value as a float, or None unless it is a plausible number that is not negative."""
    if type(value) in (int, float) and 0 <= value < 1e15:
        return float(value)
    return None


def daemon_ads(installation: MasterInstallation, pool: Optional[str]) -> List[Ad]:
    return ask(installation, ToolQuery(COLLECTOR, _COLUMNS, _KINDS, "Any", pool=pool), DEADLINE).ads()


def of_kind(ads: List[Ad], kind: str) -> List[Ad]:
    return [ad for ad in ads if ad.get("MyType") == kind]


def negotiation(
    installation: MasterInstallation,
    pool: Optional[str],
    ads: List[Ad],
    schedd: str,
    submitters: Set[str],
    limits: Sequence[str],
) -> "Negotiation":
    own, account_ads = of_kind(ads, "Negotiator"), of_kind(ads, "Accounting")
    # The negotiator sends its own ad every few minutes, and its accounts after each cycle.
    cycles = [ad.get("LastNegotiationCycleEnd0") for ad in own] + [ad.get("LastHeardFrom") for ad in account_ads]
    silence = ""
    try:
        settings = _settings(installation, pool, limits)
    except Refusal as refusal:
        settings, silence = installation.settings, refusal.why
    # The collector has no account of a user who has not run yet.
    lacks_some = not {ad.get("Name") for ad in account_ads}.issuperset(submitters)
    more: List[Ad] = []
    used: Dict[str, float] = {}
    needs_more = bool(limits) or lacks_some
    if needs_more and not silence:
        more, used = _ask_negotiator(installation, pool)
    periods = [literal(settings.get("NEGOTIATOR_INTERVAL", ""))]
    if silence:  # those settings are this machine's own
        periods += [ad.get("LastNegotiationCyclePeriod0") for ad in own]
    return {
        "listed": bool(own),
        "silence": silence,
        "last_cycle": _largest(cycles),
        "lag": 0.0 if account_ads else _AD_INTERVAL,
        "interval": _largest(periods) or 60.0,
        "duration": _largest(ad.get("LastNegotiationCycleDuration0") for ad in own) or 0.0,
        "submitters": [str(ad.get("Name")) for ad in of_kind(ads, "Submitter") if ad.get("ScheddName") == schedd],
        "accounts": _accounts(more, account_ads, submitters),
        "limits": {} if silence else {name: _limit(name, settings, used) for name in limits},
        "filters": {name: settings[name] for name in _FILTERS if settings.get(name)},
        "negotiators": len(own),
        "has_groups": sum(ad.get("IsAccountingGroup") is True for ad in account_ads) > 1,  # <none> is always there
    }


def _largest(values: Iterable[Any]) -> Optional[float]:
    return max((each for each in map(amount, values) if each is not None), default=None)


def _settings(installation: MasterInstallation, pool: Optional[str], limits: Sequence[str]) -> Dict[str, str]:
    names = ["NEGOTIATOR_INTERVAL", *_FILTERS, *(f"{name}_LIMIT" for name in limits)]
    pattern = "^(NEGOTIATOR.)?({}|CONCURRENCY_LIMIT_DEFAULT.*)$".format("|".join(names))
    query = ToolQuery(CONFIG, constraint=pattern, kind="negotiator", pool=pool)
    found = ask(installation, query, NEGOTIATOR_DEADLINE).ads()
    found.sort(key=lambda ad: len(ad["Name"]))  # the negotiator's own setting comes last, and wins
    return {re.sub(r"^NEGOTIATOR\.", "", ad["Name"].upper()): ad["Value"][1] for ad in found}


def _ask_negotiator(installation: MasterInstallation, pool: Optional[str]) -> Tuple[List[Ad], Dict[str, float]]:
    """Returns the negotiator's own accounts, and the use of each limit. They come as one ad with numbered names."""
    try:
        text = ask(installation, ToolQuery(LIMITS, pool=pool), NEGOTIATOR_DEADLINE).result.out
    except Refusal:
        return [], {}
    accounts: Dict[str, Ad] = {}
    for name, number, value in re.findall(r"^([A-Za-z]+)(\d+) = (.*?)\r?$", text, re.MULTILINE):
        accounts.setdefault(number, {})[name] = literal(value)
    used = re.findall(r"^ConcurrencyLimit_(\w+) = (\S+)", text, re.MULTILINE)
    return list(accounts.values()), {name.lower(): amount(literal(value)) or 0.0 for name, value in used}


def _limit(name: str, settings: Dict[str, str], used: Dict[str, float]) -> "Limit":
    family = name.rpartition(".")[0]
    candidates = (f"{name}_LIMIT", f"CONCURRENCY_LIMIT_DEFAULT_{family}", "CONCURRENCY_LIMIT_DEFAULT")
    most = next((settings[each.upper()] for each in candidates if settings.get(each.upper())), "")
    return {"used": used.get(name.replace(".", "_")), "most": amount(literal(most))}


def _accounts(rolled_up: List[Ad], published: List[Ad], submitters: Iterable[str]) -> Dict[str, "Account"]:
    """`rolled_up` are the negotiator's own accounts, and `published` the collector's, where a group has its own use."""
    accounts = {str(ad.get("Name")): _account(ad) for ad in published}
    for name, used in [(name, each["used"]) for name, each in accounts.items() if each["quota"] is not None]:
        for ancestor in _ancestors(name):
            if ancestor in accounts:
                accounts[ancestor]["used"] += used
    accounts = {**{str(ad.get("Name")): _account(ad) for ad in rolled_up}, **accounts}
    users = [each for each in accounts.values() if each["quota"] is None and each["used"]]
    wanted = {each["name"] for each in sorted(users, key=lambda each: -each["used"])[:LARGEST_USERS]}
    for name in submitters:
        if name in accounts:
            wanted |= {name, accounts[name]["group"], *_ancestors(accounts[name]["group"])}
    return {name: accounts[name] for name in sorted(wanted) if name in accounts}


def _ancestors(group: str) -> List[str]:
    return [group[:place] for place, letter in enumerate(group) if letter == "."]


def _account(ad: Ad) -> "Account":
    quota = None
    if ad.get("IsAccountingGroup") is True:
        quota = amount(ad.get("SubtreeQuota", ad.get("EffectiveQuota"))) or 0.0
    return {
        "name": str(ad.get("Name")),
        "group": str(ad.get("AccountingGroup", "")),
        "priority": amount(ad.get("Priority")),
        "used": amount(ad.get("WeightedResourcesUsed")) or 0.0,
        "quota": quota,
        "takes_surplus": ad.get("SurplusPolicy") != "no",
        "regroups": ad.get("SurplusPolicy") == "regroup",
        "ceiling": amount(ad.get("Ceiling")),
    }
