"""The reasons to be idle that lie in the slots, in words."""

import re
from collections.abc import Sequence

from ...model.text import counted, size
from ...model.waiting import Account, Cause, Clause, Fit, IdleJob, Negotiation, Places, Reason

_BYTES = {"memory": 2**20, "disk": 2**10}
_ENOUGH = re.compile(r"^TARGET\.(\w+) >= \w+$| <= MY\.(\w+)$")
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")
_RIVALS = 3


def user_of(submitter: str) -> str:
    return submitter.rpartition("@")[0] or submitter


def _machines(places: Places, short: bool = False) -> str:
    names = [re.sub(r"^([^\d.][^.]*)\..*", r"\1", name) if short else name for name in places["names"]]
    shown = names[: 2 if short else None]
    if more := places["machines"] - len(shown):
        return f"{', '.join(shown)} and {more:,} more"
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _are(places: Places, short: bool = False) -> str:
    return f"{_machines(places, short)} {'is' if places['machines'] == 1 else 'are'}"


def _amount_asked(clause: Clause) -> str | None:
    """Where a clause only weighs one request against that resource. Since HTCondor 25 the one for disk is long."""
    if len(clause["asked"]) != 1:
        return None
    [(request, wanted)] = clause["asked"].items()
    resource = request.lower().removeprefix("request")
    weighs = _ENOUGH.search(clause["text"])
    if not (weighs and (weighs[1] or weighs[2]).lower() == resource and _NUMBER.fullmatch(wanted)):
        return None
    if resource in _BYTES:
        return f"{size(float(wanted) * _BYTES[resource])} of {resource}"
    return counted(round(float(wanted)), resource[:3].upper()) if resource in ("cpus", "gpus") else None


def _in_brief(clause: Clause) -> str:
    """`64G of memory`, or else the clause with the job's values in place."""
    if amount := _amount_asked(clause):
        return amount
    text = clause["text"]
    for name, value in clause["asked"].items():
        if len(value) < 30:
            text = re.sub(rf'(?<![\w."])(MY\.)?{re.escape(name)}\b', value.replace("\\", r"\\"), text)
    return text.replace("TARGET.", "")


def unmet_in_full(clauses: Sequence[Clause], together: bool) -> str:
    texts = [clause["text"] for clause in clauses]
    if together:
        words = f"these requirements together: {' && '.join(texts)}"
    else:
        words = f"its requirement{'s' * (len(texts) > 1)} {'; '.join(texts)}"
    asked = {name: value for clause in clauses for name, value in clause["asked"].items()}
    offered = {name: value for clause in clauses for name, value in clause["offered"].items()}
    if asked:
        words += ", where " + " and ".join(f"{name} = {value}" for name, value in asked.items())
    if offered and not together:
        words += ". In the slots, " + " and ".join(f"{name} is {value}" for name, value in offered.items())
    return words


def unmatched(job: IdleJob, fit: Fit, flocks: bool) -> Reason | None:
    if not fit["slots"]:
        sentence = "It is idle because the collector lists no slots."
        return Reason(Cause.NO_SLOTS, "the pool has no slots", sentence, "Check the startds and the collector.", True)
    clauses = fit["unmet"]
    if not clauses:
        return None
    wanted = " with ".join(map(_in_brief, clauses if fit["only_together"] else clauses[:1]))
    in_full = unmet_in_full(clauses, fit["only_together"])
    if all(clause["changes"] for clause in clauses) or (fit["only_together"] and any(c["changes"] for c in clauses)):
        sentence = f"It is idle because at present no slot meets {in_full}."
        return Reason(Cause.UNMET_NOW, f"for now no slot has {wanted}", sentence, "That may change by itself.")
    brief = "its Requirements are false" if wanted == "false" else f"no slot has {wanted}"
    sentence = f"It is idle because no slot meets {in_full}. None would, even when empty."
    if flocks:
        return Reason(Cause.UNMET_NOW, brief, f"{sentence} It may yet flock to another pool.")
    remedy = f"Ask for something else with `condor_qedit {job['id'].partition('.')[0]}`, or add a machine that suits."
    return Reason(Cause.UNMATCHABLE, brief, sentence, remedy, True)


def closed(job: IdleJob, fit: Fit) -> list[Reason]:
    """For each way in which slots that suit it are closed to it. A sentence is only the clause after `because`."""
    found: list[Reason] = []
    if (drained := fit["drained"])["slots"]:
        why = "; ".join(fit["drain_reasons"])
        brief = f"{_are(drained, short=True)} drained" + (f": {why}" if why else "")
        remedy = f"End the drain with `condor_drain -cancel {drained['names'][0]}`, or let the job run elsewhere."
        found.append(Reason(Cause.DRAINED, brief, f"{_are(drained)} drained" + (f" ({why})" if why else ""), remedy))
    if (refusing := fit["refusing"])["slots"]:
        one = refusing["machines"] == 1
        verb = "refuses" if one else "refuse"
        brief = f"{_machines(refusing, short=True)} {verb}: {fit['refusal']}"
        whose = "its" if one else "their"
        words = f"{_machines(refusing)} {verb} it by {whose} policy, {'' if one else 'such as '}{fit['refusal']}"
        remedy = f"See `condor_q -better-analyze -reverse -machine {refusing['names'][0]} {job['id']}`."
        found.append(Reason(Cause.REFUSED, brief, words, remedy))
    if (offline := fit["offline"])["slots"]:
        brief, remedy = f"{_are(offline, short=True)} offline", "Wake a machine, or see why condor_rooster does not."
        found.append(Reason(Cause.OFFLINE, brief, f"{_are(offline)} offline", remedy))
    return found


def shut_out(job: IdleJob, fit: Fit) -> Reason | None:
    """Every slot that suits it is closed to it."""
    ways = closed(job, fit)
    if not ways or fit["free"]["slots"] or fit["full"]["slots"]:
        return None
    sentence = f"It is idle because {', and '.join(way.sentence for way in ways)}. No other machine suits it."
    return ways[0]._replace(brief="; ".join(way.brief for way in ways), sentence=sentence, stuck=True)


def full(job: IdleJob, fit: Fit, negotiation: Negotiation | None) -> Reason | None:
    places = fit["full"]
    if not places["slots"] or fit["free"]["slots"]:
        return None
    if places["slots"] == fit["slots"]:
        brief, sentence = "pool is full", "It is idle because the pool is full."
    else:
        brief = f"{_are(places, short=True)} full"
        sentence = f"It is idle because the slots that could run it are in use: {_are(places)} full."
    if lacking := ", ".join(fit["short_of"]):
        brief, sentence = f"{brief} ({lacking})", f"{sentence} Too little is free of: {lacking}."
    ways = closed(job, fit)
    sentence += "".join(f" Also, {way.sentence}." for way in ways)
    standing = _standing(job["submitter"], negotiation["accounts"]) if negotiation else None
    if job["hosts"] > 1:
        standing = f"needs {job['hosts']:,} slots at once", f"As a parallel job it needs {job['hosts']:,} at once."
    if standing:
        brief, sentence = f"{brief}; {standing[0]}", f"{sentence} {standing[1]}"
    brief += "".join(f"; {way.brief}" for way in ways)
    return Reason(Cause.FULL, brief, sentence, "It starts when enough is freed and its turn comes.")


def _standing(submitter: str, accounts: dict[str, Account]) -> tuple[str, str] | None:
    """The user's priority against those who run, briefly and in full."""
    own = accounts.get(submitter)
    others = [each for each in accounts.values() if each["quota"] is None and each["used"] and each is not own]
    rivals = sorted(others, key=lambda each: -each["used"])[:_RIVALS]
    user = user_of(submitter)
    if not rivals:
        return (f"{user}'s own jobs run", f"All that runs is {user}'s own.") if own and own["used"] else None
    named = ", ".join(f"{user_of(r['name'])} ({r['priority'] or 0:,.0f}, using {r['used']:,.0f})" for r in rivals)
    if not own or own["priority"] is None:
        brief = f"{user_of(rivals[0]['name'])} runs, at priority {rivals[0]['priority'] or 0:,.0f}"
        return brief, f"No priority of {user} is on record. Those who run: {named}. The lower goes first."
    uses = f" (using {own['used']:,.0f})" if own["used"] else ""
    return (
        f"priority {own['priority']:,.0f} vs {user_of(rivals[0]['name'])} {rivals[0]['priority'] or 0:,.0f}",
        f"The priority of {user} is {own['priority']:,.0f}{uses}, against those who run: {named}. "
        "The lower goes first.",
    )
