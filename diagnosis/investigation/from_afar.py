"""The tests that need no SSH. Each returns None if nothing was seen that it could judge."""

import re

from ...model.investigation import Outcome, Topic, Trial
from ...model.names import without_domain
from ...model.observations import Reach
from ...model.text import counted, duration, listed, size
from ..context.suspect import Suspect
from ..kinds import BLACK_HOLE, CLOCK_SKEW
from ..phrases import brief
from .suspects import cites, is_about_access

SET_THE_CLOCK = "Set the clock, and keep it right with NTP: `timedatectl` and `chronyc tracking` show its state."
_REFUSED = re.compile(r"AUTHENTICATE|authenticat\w+ .*fail|[Ff]ailed to authenticate|SECMAN:|PERMISSION DENIED")
_NO_SPACE = re.compile(r"(?i)(?:execute|dir_\d+).*No space left")
_SURELY_FAILING = 3  # jobs in a row


def is_refused(suspect: Suspect) -> bool:
    """True if the machine and the pool do not accept each other, which a token, a key or a clock may explain."""
    if suspect.afar and "trust" in suspect.afar:
        trust = suspect.afar["trust"]
        if not (trust["accepted"] or trust["peers_refuse"]):
            return True
    return any(is_about_access(harm) and cites(harm, _REFUSED) for harm in suspect.harms)


def name(suspect: Suspect) -> Trial | None:
    if suspect.afar is None or not (addresses := suspect.afar["addresses"]):
        return None
    if len(addresses) > 1:
        return Trial(Topic.NAME, Outcome.DIFFERS, f"the ads under this name come from {listed(addresses)}")
    return Trial(Topic.NAME, Outcome.SOUND, f"its daemons' ads all come from {addresses[0]}")


def reach(suspect: Suspect) -> Trial | None:
    if suspect.afar is None or "reach" not in suspect.afar:
        return None
    seen = suspect.afar["reach"]
    daemon = f"the {seen['daemon'].lower()}"
    if seen["answer"] == "answered":
        return Trial(Topic.REACH, Outcome.SOUND, f"{daemon} answers at {seen['address']}")
    return Trial(Topic.REACH, Outcome.FAILED, *_why_unreached(daemon, seen))


def _why_unreached(daemon: str, seen: Reach) -> tuple[str, str]:
    address = f"{seen['address']}, the address that it advertises"
    if seen["port"] not in ("", "open"):
        return (
            f"{daemon} cannot be reached at {address} ({seen['port']}); its last ad came {duration(seen['heard'])} ago",
            "If the machine is up, open that port in its firewall, or correct NETWORK_INTERFACE.",
        )
    if seen["answer"] == "failed":
        return (
            f"a question to {daemon} at {address}, fails: {brief(seen['why'], 160)}",
            "See whether it still runs, and whom its ALLOW_READ and DENY_READ admit.",
        )
    if seen["master_answers"]:
        return f"{daemon} does not answer, though the master does", f"Restart {daemon}, if it stays so."
    return f"{daemon} does not answer at {address}", "See whether it and condor_shared_port are stopped or blocked."


def clock(suspect: Suspect) -> Trial | None:
    if suspect.skew is None:
        return None
    thresholds, amount = suspect.thresholds[CLOCK_SKEW], abs(suspect.skew)
    if amount < thresholds["when_refused"]:
        return Trial(Topic.CLOCK, Outcome.SOUND, f"the clock is within {duration(amount + 1)} of the head's")
    text = f"the clock is {how_far(suspect.skew)} the head's"
    if is_refused(suspect):
        return Trial(Topic.CLOCK, Outcome.FAILED, f"{text}, so tokens seem not yet valid or expired", SET_THE_CLOCK)
    if amount >= thresholds["seconds"]:
        return Trial(Topic.CLOCK, Outcome.FAILED, text, SET_THE_CLOCK)
    return Trial(Topic.CLOCK, Outcome.DIFFERS, text)


def how_far(skew: float) -> str:
    """`2h00m behind`."""
    return f"{duration(abs(skew))} {'ahead of' if skew > 0 else 'behind'}"


def trust(suspect: Suspect) -> Trial | None:
    if suspect.afar is None or "trust" not in suspect.afar:
        return None
    seen = suspect.afar["trust"]
    if seen["accepted"]:
        return Trial(Topic.TRUST, Outcome.SOUND, "it accepts the head as a daemon")
    if seen["peers_refuse"]:
        return Trial(Topic.TRUST, Outcome.NOT_RUN, "its peers do not accept this user as a daemon either")
    return Trial(
        Topic.TRUST,
        Outcome.FAILED,
        f"the head is refused DAEMON access ({brief(seen['said'], 200)})",
        "Compare its ALLOW_*, DENY_* and SEC_* settings and its signing key with the head's.",
    )


def history(suspect: Suspect) -> Trial | None:
    if suspect.afar is None or "history" not in suspect.afar:
        return None
    jobs, at_once = suspect.afar["history"], suspect.thresholds[BLACK_HOLE]["at_once"]
    if not jobs:
        return Trial(Topic.HISTORY, Outcome.NOT_RUN, "it has no finished job on record")
    failing = next((at for at, job in enumerate(jobs) if job["exit_code"] == 0 or job["seconds"] > at_once), len(jobs))
    if failing < _SURELY_FAILING:
        well = sum(job["exit_code"] == 0 for job in jobs)
        return Trial(Topic.HISTORY, Outcome.SOUND, f"{well} of its last {counted(len(jobs), 'run')} exited with 0")
    owners = listed(sorted({job["owner"] for job in jobs[:failing]}), 3)
    longest = duration(max(job["seconds"] for job in jobs[:failing]))
    return Trial(Topic.HISTORY, Outcome.FAILED, f"its last {failing} runs, of {owners}, all failed within {longest}")


def requests(suspect: Suspect) -> Trial | None:
    if suspect.afar is None or "requests" not in suspect.afar:
        return None
    if not (waiting := suspect.afar["requests"]):
        return Trial(Topic.REQUESTS, Outcome.SOUND, "no token request of it waits for approval")
    return Trial(
        Topic.REQUESTS,
        Outcome.FAILED,
        f"the daemons have no token that the collector accepts, and token request {listed(waiting, 2)} awaits approval",
        f"If the machine is yours, press `L`, or run `condor_token_request_approve -reqid {waiting[0]}`.",
    )


def disk(suspect: Suspect) -> Trial | None:
    """A sandbox's size is reported only every five minutes, so the jobs are named and none is blamed."""
    if suspect.afar is None or not any(cites(harm, _NO_SPACE) for harm in suspect.harms):
        return None
    jobs = sorted(suspect.afar.get("running", ()), key=lambda job: -job["used_kb"])
    if not jobs:
        return None
    described = [
        f"job {job['id']} of {without_domain(job['owner'])} (given {size(job['given_kb'] * 1024)}, "
        f"last reported at {size(job['used_kb'] * 1024)})"
        for job in jobs
    ]
    return Trial(
        Topic.DISK,
        Outcome.FAILED,
        f"EXECUTE has no space left, and holds the files of {listed(described, 3)}",
        f"`condortop {suspect.host}` shows how large each is now.",
    )
