"""How a suspect is unlike its peers. Pools are mixed on purpose, so a difference is a clue and seldom a cause."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...model.investigation import Outcome, Topic, Trial
from ...model.names import short_host
from ...model.text import listed
from ..context.suspect import Suspect
from ..phrases import brief
from .suspects import cites

_MOST_LISTED = 4
# Machines that do the same work differ in these all the time.
_SIZES = re.compile(
    r"(?i)NUM_CPUS|MEMORY|DISK|NUM_SLOTS.*|SLOT_TYPE_\d+.*|Total(?:Cpus|Memory|Disk)|DetectedMemory|CondorVersion"
)
_OWN = re.compile(r"NETWORK_INTERFACE|NETWORK_HOSTNAME|\w+_NAME|\w+_DEBUG|MAX_\w+_LOG")
_AMOUNTS = ("TotalDisk", "DetectedMemory", "TotalMemory")
_SETTING_OF = {"UidDomain": "UID_DOMAIN", "FileSystemDomain": "FILESYSTEM_DOMAIN"}
_NOT_ALLOWED = re.compile(r"Permission denied|errno ?[=:]? ?13\b")


class Difference(NamedTuple):
    name: str
    own: str | None
    theirs: str | None

    @property
    def text(self) -> str:
        if self.own is None:
            return f"{self.name} is not set (peers: {_shown(self.theirs)})"
        return f"{self.name} = {_shown(self.own)} (peers: {_shown(self.theirs)})"


def _shown(value: str | None) -> str:
    if value is None:
        return "not set"
    return brief(value, 80)[:120] or "empty"


def peers(suspect: Suspect) -> Trial | None:
    if cause := _other_uid_domain(suspect):
        return cause
    compared = _peers_compared(suspect)
    if not compared:
        if suspect.afar and "settings" in suspect.afar and not suspect.afar["addresses"]:
            return Trial(Topic.PEERS, Outcome.NOT_RUN, "the collector has no ad of it")
        if suspect.afar and "settings" in suspect.afar:
            return Trial(Topic.PEERS, Outcome.NOT_RUN, "there is no other machine to compare it with")
        return None
    others = listed([short_host(host) for host in compared], 2)
    if found := differences(suspect):
        return Trial(Topic.PEERS, Outcome.DIFFERS, f"unlike {others}, {describe(found)}")
    what = "settings" if _own_settings(suspect) else "ads"
    return Trial(Topic.PEERS, Outcome.SOUND, f"its {what} are like those of {others}")


def describe(found: list[Difference]) -> str:
    return listed([each.text for each in found], _MOST_LISTED)


def telling_differences(suspect: Suspect) -> list[Difference]:
    return [each for each in differences(suspect) if not _SIZES.fullmatch(each.name)]


def differences(suspect: Suspect) -> list[Difference]:
    """Returns them with those first that the harm's evidence names, and sizes last."""
    afar = suspect.afar
    if afar is None:
        return []
    found: list[Difference] = []
    if (own := _own_settings(suspect)) and "settings" in afar:
        found += (
            each for each in _unlike(suspect.host, own, afar["settings"]["peers"]) if not _OWN.fullmatch(each.name)
        )
    if "ads" in afar and afar["ads"]["own"]:
        told = {each.name for each in found}
        of_ads = _unlike(suspect.host, afar["ads"]["own"], afar["ads"]["peers"])
        found += (each for each in of_ads if _SETTING_OF.get(each.name) not in told and not _is_close(each))
    evidence = " ".join(each.text for harm in suspect.harms for each in harm.evidence)

    def order(difference: Difference) -> tuple[bool, bool]:
        is_cited = difference.name in evidence or (len(difference.own or "") > 5 and str(difference.own) in evidence)
        return not is_cited, _SIZES.fullmatch(difference.name) is not None

    return sorted(found, key=order)


def _peers_compared(suspect: Suspect) -> list[str]:
    afar = suspect.afar
    if afar and "settings" in afar and afar["settings"]["peers"] and _own_settings(suspect):
        return list(afar["settings"]["peers"])
    if afar and "ads" in afar:
        return list(afar["ads"]["peers"])
    return []


def _own_settings(suspect: Suspect) -> Mapping[str, str] | None:
    """Returns those that its startd runs with, or else those in its files."""
    if suspect.afar and "settings" in suspect.afar and (running := suspect.afar["settings"]["own"]):
        return running
    if suspect.inside and "settings" in suspect.inside:
        return {name: value for name, (value, _) in suspect.inside["settings"].items()}
    return None


def _unlike(host: str, own: Mapping[str, str], others: Mapping[str, Mapping[str, str]]) -> Iterator[Difference]:
    """Yields each value that no peer has, where most of the peers agree on another."""
    names = dict.fromkeys([*own, *(name for values in others.values() for name in values)])
    for name in names if others else ():
        theirs = Counter(_without_host(values.get(name), peer) for peer, values in others.items())
        usual, count = theirs.most_common(1)[0]
        if _without_host(own.get(name), host) not in theirs and count > len(others) / 2:
            yield Difference(name, own.get(name), usual)


def _without_host(value: str | None, host: str) -> str | None:
    if value is None:
        return None
    return value.replace(host, "$(FULL_HOSTNAME)").replace(short_host(host), "$(HOSTNAME)")


def _is_close(difference: Difference) -> bool:
    """True for an amount that is measured, and is at least half of the peers'."""
    if difference.name not in _AMOUNTS:
        return False
    try:
        return float(difference.own or 0) >= float(difference.theirs or 0) / 2
    except ValueError:
        return False


def _other_uid_domain(suspect: Suspect) -> Trial | None:
    """A job on a shared file system cannot open its owner's files on a machine that runs it as nobody."""
    afar = suspect.afar
    if afar is None or "ads" not in afar or not any(cites(harm, _NOT_ALLOWED) for harm in suspect.harms):
        return None
    own, head = afar["ads"]["own"] or {}, afar["head"]["settings"]
    domain, heads_domain = own.get("UidDomain", ""), head.get("UID_DOMAIN", "")
    shares_files = own.get("FileSystemDomain", "").lower() == head.get("FILESYSTEM_DOMAIN", "").lower()
    if not (domain and heads_domain and shares_files) or domain.lower() == heads_domain.lower():
        return None
    return Trial(
        Topic.PEERS,
        Outcome.FAILED,
        f"UID_DOMAIN is {domain} and the head's is {heads_domain}, so jobs do not run as their owners, "
        "and are denied their own files on the shared file system",
        f"Set UID_DOMAIN = {heads_domain} there and run `condor_reconfig`. Then release the held jobs.",
    )
