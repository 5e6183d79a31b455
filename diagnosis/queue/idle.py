"""Why an idle job does not start. The queue's rows, `why` and `unmatchable-job` all ask here."""

import re

from ...model.text import counted, duration
from ...model.waiting import Analysis, Cause, IdleJob, Negotiation, Reason
from . import slots
from .slots import user_of

_SCHEDULER, _GRID, _PARALLEL, _LOCAL = 7, 9, 11, 12
_GRACE = 10.0  # seconds from a match to a running job
_LIMIT_REACHED = re.compile(r"concurrency limit (?:(.+) )?reached")
_REFUSED_CONNECTION = re.compile(r"can't (find|contact|connect)|failed to connect|refused", re.IGNORECASE)


def why_idle(job: IdleJob, analysis: Analysis) -> Reason:
    """Of several causes, the one that lasts longest comes first, and the sentence tells of the others."""
    if job["universe"] == _GRID:
        sentence = f"It is idle because it waits at its grid resource, {job['grid']}."
        return Reason(Cause.GRID, f"waits at {job['grid']}", sentence, "The GridmanagerLog has the details.")
    causes = [each for each in _causes(job, analysis) if each]
    if not causes:
        return _awaiting_cycle(job, analysis) or _no_cause(job, analysis)
    first, *others = causes
    if others and first.cause not in (Cause.UNMATCHABLE, Cause.NO_SLOTS):
        return first._replace(sentence=f"{first.sentence} Also: {'; '.join(each.brief for each in others)}.")
    return first


def _causes(job: IdleJob, analysis: Analysis) -> list[Reason | None]:
    fit, negotiation = job["fit"], analysis["negotiation"]
    timers = [_deferred(job, analysis["time"]), _cooling_down(job, analysis["time"])]
    if job["universe"] in (_SCHEDULER, _LOCAL):
        return [*timers, _not_started_here(job, analysis)]
    return [
        slots.unmatched(job, fit, analysis["schedd"]["flocks"]) if fit else None,
        *timers,
        slots.shut_out(job, fit) if fit else None,
        _schedd_at_limit(analysis),
        _no_negotiation(job, negotiation, analysis["time"]) if negotiation else None,
        _concurrency_limit(job, analysis),
        _quota(job, analysis),
        slots.full(job, fit, negotiation) if fit else None,
    ]


def _deferred(job: IdleJob, now: float) -> Reason | None:
    start = job["deferred_to"]
    if start is None:
        return None
    remedy = f"Change the time with `condor_qedit {job['id']} DeferralTime`."
    if now < start - job["preparation"]:
        wait = duration(start - now)
        sentence = f"It is idle because it is deferred: its deferral_time or cron schedule starts it in {wait}."
        return Reason(Cause.DEFERRED, f"deferred: starts in {wait}", sentence, remedy)
    if now > start + job["deferral_window"]:
        late = duration(now - start)
        sentence = f"It is idle because it missed the time that it was deferred to, {late} ago, and no longer matches."
        return Reason(Cause.DEFERRED, "missed its deferral time", sentence, remedy, True)
    return None


def _cooling_down(job: IdleJob, now: float) -> Reason | None:
    left = (job["cool_down_until"] or 0) - now
    if left <= 0:
        return None
    sentence = f"It is idle because the schedd lets it cool down after its last attempt, for {duration(left)} more."
    remedy = "See why that attempt ended. SYSTEM_ON_VACATE_COOL_DOWN sets the time."
    return Reason(Cause.COOL_DOWN, f"cools down for {duration(left)} more", sentence, remedy)


def _not_started_here(job: IdleJob, analysis: Analysis) -> Reason | None:
    if refusal := job["local_refusal"]:
        sentence = f"It is idle because it runs on the submit machine, and there this is not true: {refusal}."
        return Reason(Cause.SCHEDD_LIMIT, refusal, sentence, "Wait for other such jobs, or change the expression.")
    most = analysis["schedd"]["most_dags_per_owner"]
    if job["universe"] == _SCHEDULER and most is not None and job["owner_runs"] >= most:
        setting = f"MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER = {most:,}"
        sentence = f"It is idle because its owner runs as many DAGs and scheduler jobs as are allowed: {setting}."
        return Reason(Cause.SCHEDD_LIMIT, setting, sentence, "It starts when one of them ends.")
    return None


def _schedd_at_limit(analysis: Analysis) -> Reason | None:
    schedd = analysis["schedd"]
    most = schedd["most_shadows"]
    if most is not None and schedd["shadows"] >= most:
        running = counted(schedd["shadows"], "job")
        sentence = f"It is idle because the schedd runs {running} already, and MAX_JOBS_RUNNING = {most:,}."
        remedy = "Raise MAX_JOBS_RUNNING, if the submit machine has the memory for more shadows."
        return Reason(Cause.SCHEDD_LIMIT, f"MAX_JOBS_RUNNING = {most:,} is reached", sentence, remedy)
    if schedd["curb"]:
        sentence = f"It is idle because the schedd asks for no matches while CURB_MATCHMAKING = {schedd['curb']}."
        remedy = "By default that means that the schedd is overloaded, or its uploads are queued."
        return Reason(Cause.SCHEDD_LIMIT, "CURB_MATCHMAKING is true", sentence, remedy)
    return None


def _cycle_seconds(negotiation: Negotiation) -> float:
    return negotiation["interval"] + negotiation["duration"]


def _no_negotiation(job: IdleJob, negotiation: Negotiation, now: float) -> Reason | None:
    """A busy negotiator does not answer either, so silence alone proves nothing."""
    last = max(negotiation["last_cycle"] or 0, job["rejected"] or 0)
    silence, cycle = negotiation["silence"], _cycle_seconds(negotiation)
    if _REFUSED_CONNECTION.search(silence):
        allowed = 1.5 * cycle if negotiation["listed"] else 0.0
    elif silence:
        allowed = 3 * cycle + _GRACE + negotiation["lag"]
    else:
        allowed = 5 * cycle + 120 + negotiation["lag"]
    if now - last <= allowed or not (last or silence):
        return None
    if not silence:
        brief, state = "the negotiator makes no cycles", "answers, but makes no cycles"
    elif negotiation["listed"]:
        brief, state = "the negotiator does not answer", f"does not answer ({silence})"
    else:
        brief, state = "no negotiator is running", "is not listed in the collector"
    since = f" The last cycle that is known of was {duration(now - last)} ago." if last else ""
    sentence = f"It is idle because there is no negotiation: the negotiator {state}.{since}"
    remedy = "Check the negotiator on the central manager, and its NegotiatorLog."
    return Reason(Cause.NO_NEGOTIATION, brief, sentence, remedy, True)


def _last_word(job: IdleJob, analysis: Analysis) -> str:
    """The negotiator's, if it is recent and about this wait."""
    negotiation, when = analysis["negotiation"], job["rejected"] or 0
    recent = 3 * _cycle_seconds(negotiation) + _GRACE if negotiation else 300
    return job["rejection"] if when >= max(analysis["time"] - recent, job["entered"] or 0) else ""


def _concurrency_limit(job: IdleJob, analysis: Analysis) -> Reason | None:
    limits = analysis["negotiation"]["limits"] if analysis["negotiation"] else {}
    counted_all = True
    for name, takes in job["limits"].items():
        used, most = (limits[name]["used"], limits[name]["most"]) if name in limits else (None, None)
        counted_all &= used is not None and most is not None
        used = used or 0  # the negotiator does not list a limit that nobody has taken
        if most is not None and used + takes > most:
            needs = f", and it needs {takes:g}" if takes != 1 else ""
            use = f"{used:g} of {most:g} in use{needs}"
            sentence = f"It is idle because the concurrency limit {name} is reached: {use}."
            remedy = f"Wait for the jobs that hold it, or raise {name.upper()}_LIMIT on the central manager."
            return Reason(Cause.CONCURRENCY_LIMIT, f"limit {name}: {use}", sentence, remedy, takes > most)
    said = _LIMIT_REACHED.match(_last_word(job, analysis))
    if said and not (job["limits"] and counted_all):
        name = said[1] or ", ".join(job["limits"])
        sentence = f"It is idle because the concurrency limit {name} is reached, the negotiator says."
        return Reason(
            Cause.CONCURRENCY_LIMIT, f"limit {name} is reached", sentence, "`condor_userprio -l` has its use."
        )
    return None


def _quota(job: IdleJob, analysis: Analysis) -> Reason | None:
    accounts = analysis["negotiation"]["accounts"] if analysis["negotiation"] else {}
    own, said = accounts.get(job["submitter"]), _last_word(job, analysis)
    user = user_of(job["submitter"])
    if own and own["ceiling"] and own["used"] + job["cpus"] > own["ceiling"]:
        use = f"{own['used']:g} of {own['ceiling']:g} in use"
        sentence = f"It is idle because {user} has reached the ceiling that an admin set: {use}."
        remedy = f"Raise it with `condor_userprio -setceiling {job['submitter']} N`."
        return Reason(Cause.QUOTA, f"{user}'s ceiling: {use}", sentence, remedy)
    group = accounts.get(own["group"]) if own else None
    remedy = "Raise the group's GROUP_QUOTA, or set GROUP_ACCEPT_SURPLUS for it. `condor_userprio -quotas` has all."
    if group and group["quota"] is not None and group["name"] != "<none>":
        is_over = group["used"] + job["cpus"] > group["quota"]
        may_overdraw = group["takes_surplus"] or (group["quota"] and not group["used"])  # a first job may be larger
        if is_over and (not may_overdraw or "group quota" in said):
            use = f"{group['used']:g} of {group['quota']:.4g} in use"
            needs = f", and it needs {job['cpus']:g}" if job["cpus"] != 1 else ""
            sentence = f"It is idle because the group {group['name']} has reached its quota: {use}{needs}."
            return Reason(Cause.QUOTA, f"quota of {group['name']}: {use}", sentence, remedy)
    elif "group quota" in said:
        sentence = "It is idle because its group has reached its quota, the negotiator says."
        return Reason(Cause.QUOTA, "its group's quota is reached", sentence, remedy)
    return None


def _awaiting_cycle(job: IdleJob, analysis: Analysis) -> Reason | None:
    negotiation, fit, now = analysis["negotiation"], job["fit"], analysis["time"]
    waited = now - (job["entered"] or 0)
    if job["universe"] in (_SCHEDULER, _LOCAL) and waited < _GRACE:
        return Reason(Cause.NEXT_CYCLE, "about to start", "It is idle now, and the schedd is about to start it.")
    if not (negotiation and fit and fit["free"]["slots"]):
        return None
    if now - (job["matched"] or 0) < _GRACE:
        return Reason(Cause.NEXT_CYCLE, "matched; about to start", "It is idle now, but has just been matched.")
    last = negotiation["last_cycle"] or 0
    if waited > 2 * _cycle_seconds(negotiation) + _GRACE:
        return None
    due = last + negotiation["interval"] - now
    when = f", due in {duration(due)}" if due >= 1 else ""
    free = counted(fit["free"]["slots"], "slot")
    sentence = f"It is idle now: {free} could run it, and it waits for the next negotiation cycle{when}."
    return Reason(Cause.NEXT_CYCLE, f"waits for the next negotiation{when}", sentence)


def _no_cause(job: IdleJob, analysis: Analysis) -> Reason:
    fit, negotiation = job["fit"], analysis["negotiation"]
    ruled_out = ["a deferral", "a cool-down"]
    leads: list[str] = []
    if job["universe"] in (_SCHEDULER, _LOCAL):
        ruled_out += [] if analysis["unseen"] else ["the schedd's limits on such jobs"]
    else:
        if fit:
            ruled_out.insert(0, f"the slots ({fit['free']['slots']:,} could run it now)")
        if analysis["schedd"]["most_shadows"] is not None:
            ruled_out.append("MAX_JOBS_RUNNING")
        if negotiation:
            ruled_out += _ruled_out_by(negotiation, job)
            leads += _leads(negotiation, job)
    if said := _last_word(job, analysis):
        leads.append(f"The negotiator last said: {said}.")
    leads += [f"Not examined: {each}." for each in analysis["unseen"]]
    sentence = " ".join([f"It is idle, and no cause was found. Ruled out: {', '.join(ruled_out)}.", *leads])
    remedy = f"See `condor_q -better-analyze {job['id']}`, the NegotiatorLog and the SchedLog."
    brief = f"no cause found; not examined: {analysis['unseen'][0]}" if analysis["unseen"] else "no cause found"
    return Reason(Cause.NOT_FOUND, brief, sentence, remedy)


def _ruled_out_by(negotiation: Negotiation, job: IdleJob) -> list[str]:
    found: list[str] = []
    if all(name in negotiation["limits"] for name in job["limits"]):
        found.append("concurrency limits")
    if job["submitter"] in negotiation["accounts"]:
        found.append("quotas and ceilings")
    if not negotiation["silence"]:
        found.append("a stopped negotiator")
    return found


def _leads(negotiation: Negotiation, job: IdleJob) -> list[str]:
    leads = [f"Not evaluated: {name} = {value}." for name, value in negotiation["filters"].items()]
    if job["universe"] == _PARALLEL:
        leads.append(f"It needs {counted(job['hosts'], 'slot')} at once, and parallel jobs start in order.")
    elif job["submitter"] not in negotiation["submitters"]:
        leads.append(f"The collector has no ad of the submitter {job['submitter']}, which the negotiator needs.")
    if negotiation["silence"]:
        leads.append(f"The negotiator did not answer: {negotiation['silence']}.")
    return leads
