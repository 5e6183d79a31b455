"""A job that has been given a slot, and does not execute there or cannot send its output from there."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ...model.log import LogKind, LogRecord
from ...model.names import host_of
from ...model.text import counted, duration, listed
from ...model.universe import Universe
from ...model.waiting import Transfer, TransferQueue
from ..facts.runs.witness import number
from .answer import Situation

Ad = Mapping[str, object]  # by lower-case name

_FRUITLESS_STARTS = 3  # fewer shadows than this without a run may be bad luck
_SLOW_START = 60.0
_REPORT_THEIR_START = (Universe.VANILLA, Universe.JAVA)
_MATCH_GIVEN_UP = re.compile(r"Match record \(\S*?@?(?P<host>[\w.-]+) <.*\) deleted")


def has_begun(ad: Ad) -> bool:
    """True unless the ad shows that the job has not executed since its last shadow started."""
    shadow_began = number(ad.get("jobcurrentstartdate"))
    if shadow_began is None or number(ad.get("jobuniverse")) not in _REPORT_THEIR_START:
        return True
    if ad.get("transferringinput") is True:
        return False
    return (number(ad.get("jobcurrentstartexecutingdate")) or 0) >= shadow_began


def with_execution_at(ad: Ad, time: float) -> Ad:
    """Returns the ad with what an event tells: the queue can learn of an execution minutes later."""
    known = number(ad.get("jobcurrentstartexecutingdate")) or 0
    return {**ad, "jobcurrentstartexecutingdate": max(known, int(time))}


def host_in(ad: Ad) -> str:
    """The machine that the job is on, or else was last on; empty if there is none."""
    return host_of(str(ad.get("remotehost") or ad.get("lastremotehost") or ""))


def never_executed(ad: Ad) -> Situation | None:
    """The situation if shadow after shadow was started for the job, and it has not executed once."""
    starts = number(ad.get("numshadowstarts")) or 0
    if starts < _FRUITLESS_STARTS or has_begun(ad) or number(ad.get("numjobstarts")):
        return None
    if number(ad.get("jobcurrentstartexecutingdate")):
        return None
    predicate = f"has never executed, though it was given a slot {starts:,} times, last on {host_in(ad) or 'a node'}."
    return Situation(predicate, "The ShadowLog, and that machine's StartLog and StarterLog, tell why.", stuck=True)


def in_its_slot(ad: Ad, transfers: TransferQueue | None, now: float) -> Situation | None:
    """The situation of a job that the queue calls running, or None if it executes."""
    host, is_queued = host_in(ad), ad.get("transferqueued") is True
    if ad.get("transferringoutput") is True:
        if is_queued:
            return _queued(
                f"holds a slot on {host}, and waits in the transfer queue to send its output", transfers, now
            )
        return Situation(f"is sending its output from {host}{_for(ad, 'transferoutstarted', now)}.", stuck=True)
    if has_begun(ad):
        return None
    if is_queued:
        waits = f"has not started: it holds a slot on {host}{_for(ad, 'jobcurrentstartdate', now)}"
        return _queued(f"{waits}, and waits in the transfer queue for its input", transfers, now)
    if situation := never_executed(ad):
        return situation
    if ad.get("transferringinput") is True:
        predicate = f"has not started: its input is being sent to {host}{_for(ad, 'transferinstarted', now)}."
        return Situation(predicate, stuck=True)
    predicate = (
        f"has not started: it holds a slot on {host}{_for(ad, 'jobcurrentstartdate', now)}, and does not execute."
    )
    remedy = ""
    if now - (number(ad.get("jobcurrentstartdate")) or now) >= _SLOW_START:
        remedy = f"See what its starter is doing: `condortop {host}`."
    return Situation(predicate, remedy, stuck=True)


def _for(ad: Ad, attribute: str, now: float) -> str:
    since = number(ad.get(attribute))
    if since is None or since < (number(ad.get("jobcurrentstartdate")) or 0):  # it is from an earlier run
        return ""
    return f" ({duration(max(0.0, now - since))} so far)"


def _queued(waits: str, queue: TransferQueue | None, now: float) -> Situation:
    if queue is None:
        return Situation(f"{waits}.", stuck=True)
    setting, most = queue["setting"], queue["most"]
    predicate = f"{waits}. Transfers: {queue['moving']:,} under way and {queue['waiting']:,} waiting"
    remedy = "It goes on when its turn comes."
    if most and queue["moving"] >= most:
        predicate += f", and {setting} = {most:g}"
        remedy = f"See why the oldest transfer is slow, or raise {setting} on the submit host."
    elif queue["throttle"]:
        predicate += f", and FILE_TRANSFER_DISK_LOAD_THROTTLE = {queue['throttle']} limits them by the disk's load"
    predicate += "."
    if queue["oldest"]:
        predicate += f" Ahead of it: {listed([_transfer(each, now) for each in queue['oldest']], 3, queue['moving'])}."
    return Situation(predicate, remedy, stuck=True)


def _transfer(transfer: Transfer, now: float) -> str:
    words = f"{transfer['owner']}'s job {transfer['job']} on {transfer['host']}"
    if transfer["since"]:
        words += f" (for {duration(max(0.0, now - transfer['since']))})"
    return words


def lost_matches(ad: Ad, records: Sequence[LogRecord]) -> Counter[str]:
    """Counts by machine the matches that the schedd has given up while the job stayed idle."""
    idle_since = number(ad.get("enteredcurrentstatus")) or 0
    if number(ad.get("numshadowstarts")):
        idle_since += 2  # the match of its last run is given up just after that run
    lines = (each.text for each in records if each.kind is LogKind.SCHEDD and each.time >= idle_since)
    return Counter(found["host"] for found in map(_MATCH_GIVEN_UP.search, lines) if found)


def never_claimed(lost: Counter[str]) -> Situation:
    hosts = [host for host, _ in lost.most_common()]
    predicate = (
        f"is idle though it gets matched: the schedd has given up {counted(lost.total(), 'match', 'matches')} "
        f"with {listed(hosts, 3)} before the job could start there."
    )
    return Situation(predicate, f"The SchedLog says why. See whether the submit host reaches {hosts[0]}.", stuck=True)
