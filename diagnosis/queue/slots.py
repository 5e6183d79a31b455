"""The reasons to be idle that lie in the slots, in words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...model.names import short_host, without_domain
from ...model.text import counted, listed, size
from ...model.waiting import Account, Cause, Clause, Fit, IdleJob, Negotiation, Places, Reason, StoppedMachine

_BYTES = {"memory": 2**20, "disk": 2**10}
# The second form is the end of the long clause for disk that HTCondor writes since version 25.
_ENOUGH = re.compile(r"^TARGET\.(\w+) >= \w+$| <= MY\.(\w+)$")
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")
_STRING = re.compile(r'(!=|=!=|isnt)?\s*"([^"]*)"')  # with the operator before it, if that rules it out
_NAMED_MACHINE = re.compile(r'(?:TARGET\.)?(?:Machine|Name) (?:==|=\?=|is) "(?:[^"@]*@)?(\w[\w.-]*)"', re.IGNORECASE)
_RIVALS = 3  # this many of the largest other users are named


class _BriefAndFull(NamedTuple):
    brief: str  # for a row
    full: str


def _machines(places: Places) -> _BriefAndFull:
    names, total = places["names"], places["machines"]
    return _BriefAndFull(listed([short_host(name) for name in names], 2, total), listed(names, len(names), total))


def _machines_are(places: Places, state: str) -> _BriefAndFull:
    machines = _machines(places)
    verb = "is" if places["machines"] == 1 else "are"
    return _BriefAndFull(f"{machines.brief} {verb} {state}", f"{machines.full} {verb} {state}")


def _amount_asked(clause: Clause) -> str | None:
    """Words such as `64G of memory` if the clause only compares one request with that resource, and else None."""
    if len(clause["asked"]) != 1:
        return None
    [(request, wanted)] = clause["asked"].items()
    resource = request.lower().removeprefix("request")
    weighs = _ENOUGH.search(clause["text"])
    if weighs is None or not _NUMBER.fullmatch(wanted):
        return None
    if (weighs[1] or weighs[2]).lower() != resource:
        return None
    if resource in _BYTES:
        return f"{size(float(wanted) * _BYTES[resource])} of {resource}"
    if resource in ("cpus", "gpus"):
        return counted(round(float(wanted)), resource[:3].upper())
    return None


def _in_brief(clause: Clause) -> str:
    """The amount that a clause asks for, or else the clause itself with the job's values filled in."""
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
    elif len(texts) == 1:
        words = f"its requirement {texts[0]}"
    else:
        words = f"its requirements {'; '.join(texts)}"
    asked = {name: value for clause in clauses for name, value in clause["asked"].items()}
    offered = {name: value for clause in clauses for name, value in clause["offered"].items()}
    if asked:
        words += ", where " + " and ".join(f"{name} = {value}" for name, value in asked.items())
    if offered and not together:
        words += ". In the slots, " + " and ".join(f"{name} is {value}" for name, value in offered.items())
    return words


def _names_in(clause: Clause) -> set[str]:
    """The words in the strings that a clause asks for, in lower case: `slot1@node3` gives `slot1` and `node3`."""
    text = " ".join([clause["text"], *clause["asked"].values()])
    strings = [string for ruled_out, string in _STRING.findall(text) if not ruled_out]
    return {word.strip(".") for word in re.findall(r"[\w.-]+", " ".join(strings).replace("\\", "").lower())}


def _out_of_service(machines: Sequence[StoppedMachine]) -> _BriefAndFull:
    hosts = [each["host"] for each in machines]
    places = Places(slots=0, machines=len(hosts), names=hosts[:4])
    brief, in_full = _machines_are(places, "out of service")
    if why := listed(sorted({each["why"] for each in machines} - {""}), 2):
        return _BriefAndFull(f"{brief}: {why}", f"{in_full} ({why})")
    return _BriefAndFull(brief, in_full)


def _undraining(machine: StoppedMachine) -> str:
    return f"`condortop undrain {machine['host']}`"


def pinned_to_stopped(fit: Fit, stopped: Sequence[StoppedMachine]) -> Reason | None:
    """The reason if a requirement that no slot meets names a machine that is out of service, and else None."""
    names = {name for clause in fit["unmet"] for name in _names_in(clause)}
    wanted = [each for each in stopped if {each["host"].lower(), short_host(each["host"]).lower()} & names]
    if not wanted:
        return None
    brief, in_full = _out_of_service(wanted)
    unmet = " && ".join(clause["text"] for clause in fit["unmet"])
    sentence = f"It is idle because {in_full}, and no other machine meets its requirement {unmet}."
    remedy = f"Put the machine back with {_undraining(wanted[0])}, or let the job run elsewhere."
    return Reason(Cause.DRAINED, brief, sentence, remedy, stuck=True)


def unmatched(job: IdleJob, fit: Fit, flocks: bool, stopped: Sequence[StoppedMachine]) -> Reason | None:
    if not fit["slots"]:
        sentence = "It is idle because the collector lists no slots."
        if stopped:
            brief, in_full = _out_of_service(stopped)
            remedy = f"Put a machine back with {_undraining(stopped[0])}."
            return Reason(
                Cause.NO_SLOTS, f"the pool has no slots; {brief}", f"{sentence} Also, {in_full}.", remedy, True
            )
        return Reason(Cause.NO_SLOTS, "the pool has no slots", sentence, "Check the startds and the collector.", True)
    clauses = fit["unmet"]
    if not clauses:
        return None
    if fit["only_together"]:
        wanted = " with ".join(map(_in_brief, clauses))
        may_be_met_later = any(clause["changes"] for clause in clauses)
    else:
        wanted = _in_brief(clauses[0])
        may_be_met_later = all(clause["changes"] for clause in clauses)
    in_full = unmet_in_full(clauses, fit["only_together"])
    if may_be_met_later:
        sentence = f"It is idle because at present no slot meets {in_full}."
        return Reason(Cause.UNMET_NOW, f"for now no slot has {wanted}", sentence, "That may change by itself.")
    brief = f"no slot has {wanted}"
    if wanted == "false":  # the ClassAd literal
        brief = "its Requirements are false"
    if reason := _imposed_by_site(clauses, wanted, in_full):
        return reason
    sentence = f"It is idle because no slot meets {in_full}. None would, even when empty."
    if flocks:
        return Reason(Cause.UNMET_NOW, brief, f"{sentence} It may yet flock to another pool.")
    if host := absent_machine(job, fit):
        return _absent(job, host, in_full, stopped)
    edit = f"Ask for something else with `condor_qedit {job['id'].partition('.')[0]}`"
    remedy = f"{edit}, or add a machine that suits."
    if stopped:
        sentence += f" But {_out_of_service(stopped).full}, and could not be compared."
        remedy = f"{edit}, unless a machine that is out of service suits it."
    return Reason(Cause.UNMATCHABLE, brief, sentence, remedy, True)


def absent_machine(job: IdleJob, fit: Fit) -> str | None:
    """The machine that an unmet requirement names, or else the one that the job last ran on, if it has no slots."""
    if not fit["only_together"]:
        for clause in fit["unmet"]:
            if named := _NAMED_MACHINE.fullmatch(_in_brief(clause)):
                return named[1]
    if fit["unmet"]:
        return job.get("lost_host")
    return None


def _absent(job: IdleJob, host: str, unmet: str, stopped: Sequence[StoppedMachine]) -> Reason:
    remedy = f"See whether that machine is up and in the pool: `condortop {host}`."
    if host == job.get("lost_host"):
        sentence = f"It is idle because {host}, where it last ran, has left the pool, and no slot meets {unmet}."
    else:
        sentence = f"It is idle because the collector has no slot by the name that it asks for: no slot meets {unmet}."
        remedy += " If the name is wrong, correct the job's Requirements."
    if stopped:
        sentence += f" Also, {_out_of_service(stopped).full}."
    return Reason(Cause.ABSENT, f"{short_host(host)} is not in the pool", sentence, remedy, stuck=True)


def _imposed_by_site(clauses: Sequence[Clause], wanted: str, unmet: str) -> Reason | None:
    """The reason if a setting of the site's made one of the unmet clauses, and else None."""
    setting = next(filter(None, (clause.get("origin") for clause in clauses)), None)
    if setting is None:
        return None
    sentence = f"It is idle because no slot meets {unmet}. That comes from the site's {setting}, not from its owner."
    brief = f"no slot has {wanted} ({setting})"
    if setting.startswith(("JOB_TRANSFORM", "APPEND_")):
        remedy = f"Mend {setting} on the submit host, or have the machines advertise what it asks for. "
        remedy += "Jobs in the queue keep what it gave them until they are submitted again."
        return Reason(Cause.UNMATCHABLE, brief, sentence, remedy, stuck=True)
    where = "submit host"
    if setting.startswith("NEGOTIATOR"):
        where = "central manager"
    remedy = f"If that is not meant, change {setting} on the {where}, and run condor_reconfig there."
    return Reason(Cause.SITE_POLICY, brief, sentence, remedy, stuck=True)


class _Closure(NamedTuple):
    """One way in which slots that suit a job are closed to it."""

    cause: Cause
    brief: str
    full: str  # can follow "because"
    remedy: str


def _closures(job: IdleJob, fit: Fit) -> list[_Closure]:
    found: list[_Closure] = []
    if fit["drained"]["slots"]:
        found.append(_drained(fit))
    if fit["refusing"]["slots"]:
        found.append(_refusing(job, fit))
    if fit["offline"]["slots"]:
        remedy = "Wake a machine, or see why condor_rooster does not."
        found.append(_Closure(Cause.OFFLINE, *_machines_are(fit["offline"], "offline"), remedy))
    return found


def _drained(fit: Fit) -> _Closure:
    brief, in_full = _machines_are(fit["drained"], "drained")
    if why := "; ".join(fit["drain_reasons"]):
        brief, in_full = f"{brief}: {why}", f"{in_full} ({why})"
    remedy = f"End the drain with `condor_drain -cancel {fit['drained']['names'][0]}`, or let the job run elsewhere."
    return _Closure(Cause.DRAINED, brief, in_full, remedy)


def _refusing(job: IdleJob, fit: Fit) -> _Closure:
    places, policy = fit["refusing"], fit["refusal"]
    machines = _machines(places)
    if places["machines"] == 1:
        brief, in_full = f"{machines.brief} refuses: {policy}", f"{machines.full} refuses it by its policy, {policy}"
    else:
        brief = f"{machines.brief} refuse: {policy}"
        in_full = f"{machines.full} refuse it by their policy, such as {policy}"
    remedy = f"See `condor_q -better-analyze -reverse -machine {places['names'][0]} {job['id']}`."
    if lacking := listed(fit.get("refusal_lacks", []), 3):
        in_full += f", in which {lacking} is defined neither by a slot nor by the job"
        where = f"`condor_config_val -name {places['names'][0]} -startd -v START`"
        remedy = f"Correct the name in START, or have it defined, and reconfigure. {where} shows where START is set."
    return _Closure(Cause.REFUSED, brief, in_full, remedy)


def shut_out(job: IdleJob, fit: Fit) -> Reason | None:
    """The reason if every slot that suits the job is drained, offline or refuses it, and else None."""
    ways = _closures(job, fit)
    if not ways or fit["free"]["slots"] or fit["full"]["slots"]:
        return None
    sentence = f"It is idle because {', and '.join(way.full for way in ways)}. No other machine suits it."
    return Reason(ways[0].cause, "; ".join(way.brief for way in ways), sentence, ways[0].remedy, stuck=True)


def full(job: IdleJob, fit: Fit, negotiation: Negotiation | None) -> Reason | None:
    places = fit["full"]
    if not places["slots"] or fit["free"]["slots"]:
        return None
    if places["slots"] == fit["slots"]:
        brief, sentence = "pool is full", "It is idle because the pool is full."
    else:
        brief, in_full = _machines_are(places, "full")
        sentence = f"It is idle because the slots that could run it are in use: {in_full}."
    if lacking := ", ".join(fit["short_of"]):
        brief, sentence = f"{brief} ({lacking})", f"{sentence} Too little is free of: {lacking}."
    ways = _closures(job, fit)
    sentence += "".join(f" Also, {way.full}." for way in ways)
    if prospects := _prospects(job, negotiation):
        brief, sentence = f"{brief}; {prospects.brief}", f"{sentence} {prospects.full}"
    brief += "".join(f"; {way.brief}" for way in ways)
    return Reason(Cause.FULL, brief, sentence, "It starts when enough is freed and its turn comes.")


def _prospects(job: IdleJob, negotiation: Negotiation | None) -> _BriefAndFull | None:
    """What decides when the job's turn comes."""
    if job["hosts"] > 1:
        return _BriefAndFull(
            f"needs {job['hosts']:,} slots at once", f"As a parallel job it needs {job['hosts']:,} at once."
        )
    if negotiation is None:
        return None
    return _priority_against_others(job["submitter"], negotiation["accounts"])


def _priority_against_others(submitter: str, accounts: dict[str, Account]) -> _BriefAndFull | None:
    own, user = accounts.get(submitter), without_domain(submitter)
    users = [each for each in accounts.values() if each["quota"] is None]  # only groups have a quota
    others = [each for each in users if each["used"] and each is not own]
    rivals = sorted(others, key=lambda each: -each["used"])[:_RIVALS]
    if not rivals:
        if own and own["used"]:
            return _BriefAndFull(f"{user}'s own jobs run", f"All that runs is {user}'s own.")
        return None
    named = ", ".join(
        f"{without_domain(each['name'])} ({_priority(each)}, using {each['used']:,.0f})" for each in rivals
    )
    largest, its_priority = without_domain(rivals[0]["name"]), _priority(rivals[0])
    if own is None or own["priority"] is None:
        sentence = f"No priority of {user} is on record. Those who run: {named}. The lower goes first."
        return _BriefAndFull(f"{largest} runs, at priority {its_priority}", sentence)
    sentence = f"The priority of {user} is {_priority(own)}"
    if own["used"]:
        sentence += f" (using {own['used']:,.0f})"
    sentence += f", against those who run: {named}. The lower goes first."
    return _BriefAndFull(f"priority {_priority(own)} vs {largest} {its_priority}", sentence)


def _priority(account: Account) -> str:
    return f"{account['priority'] or 0:,.0f}"
