"""Why an idle job does not start. The queue's rows, `why` and `unmatchable-job` all ask here."""

import re
from collections.abc import Iterator

from ...model.text import counted, duration
from ...model.universe import WITHOUT_SLOT, Universe
from ...model.waiting import NO_SLOT_SUITS, Analysis, Cause, Fit, IdleJob, Negotiation, Reason
from . import quotas, slots

_GRACE = 10.0  # seconds from a match to a running job
_LIMIT_REACHED = re.compile(r"concurrency limit (?:(.+) )?reached")
_REFUSED_CONNECTION = re.compile(r"can't (find|contact|connect)|failed to connect|refused", re.IGNORECASE)


def why_idle(job: IdleJob, analysis: Analysis) -> Reason:
    """Returns the cause that will last longest. Its sentence also mentions any other causes."""
    if job["universe"] == Universe.GRID:
        sentence = f"It is idle because it waits at its grid resource, {job['grid']}."
        return Reason(Cause.GRID, f"waits at {job['grid']}", sentence, "The GridmanagerLog has the details.")
    causes = [each for each in _causes(job, analysis) if each]
    if not causes:
        return _awaiting_cycle(job, analysis) or _no_cause(job, analysis)
    first, *others = causes
    if others and first.cause not in (*NO_SLOT_SUITS, Cause.NO_SLOTS):
        return first._replace(sentence=f"{first.sentence} Also: {'; '.join(each.brief for each in others)}.")
    return first


def _causes(job: IdleJob, analysis: Analysis) -> Iterator[Reason | None]:
    """Tests each possible cause, from the one that lasts longest to the one that passes soonest."""
    fit, negotiation, now = job["fit"], analysis["negotiation"], analysis["time"]
    timers = _deferred(job, now), _cooling_down(job, now)
    if job["universe"] in WITHOUT_SLOT:
        yield from timers
        yield _not_started_here(job, analysis)
        return
    if fit:
        stopped = analysis.get("stopped", [])
        yield slots.pinned_to_stopped(fit, stopped) or slots.unmatched(job, fit, analysis["schedd"]["flocks"], stopped)
    yield from timers
    if fit:
        yield slots.shut_out(job, fit)
    yield _schedd_at_limit(analysis)
    yield _owner_at_limit(job)
    if negotiation:
        yield _no_negotiation(job, negotiation, now)
    yield _concurrency_limit(job, analysis)
    if negotiation:
        yield quotas.reached(job, negotiation["accounts"])
    if fit:
        yield slots.full(job, fit, negotiation)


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
    if job["universe"] == Universe.SCHEDULER and most is not None and job["owner_runs"] >= most:
        setting = f"MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER = {most:,}"
        sentence = f"It is idle because its owner runs as many DAGs and scheduler jobs as are allowed: {setting}."
        return Reason(Cause.SCHEDD_LIMIT, setting, sentence, "It starts when one of them ends.")
    return None


def _schedd_at_limit(analysis: Analysis) -> Reason | None:
    schedd = analysis["schedd"]
    most = schedd["most_shadows"]
    if most == 0:
        sentence = "It is idle because the schedd may run no job: MAX_JOBS_RUNNING = 0."
        remedy = "Unless the schedd is meant to rest, raise MAX_JOBS_RUNNING and run `condor_reconfig`."
        return Reason(Cause.SCHEDD_LIMIT, "MAX_JOBS_RUNNING = 0", sentence, remedy, stuck=True)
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


def _owner_at_limit(job: IdleJob) -> Reason | None:
    most = job.get("most_owner_runs")
    if most is None or job["owner_runs"] < most:
        return None
    running, cap = counted(job["owner_runs"], "job"), f"MaxJobsRunning = {most:,}"
    sentence = f"It is idle because its owner runs {running}, and the schedd's record of that user has {cap}."
    remedy = "An admin changes that with `condor_qusers -edit USER MaxJobsRunning=N`."
    return Reason(Cause.SCHEDD_LIMIT, f"its owner's {cap} is reached", sentence, remedy, stuck=not most)


def _cycle_seconds(negotiation: Negotiation) -> float:
    return negotiation["interval"] + negotiation["duration"]


def _seconds_allowed_without_cycle(negotiation: Negotiation) -> float:
    """How long the last cycle may be ago. A busy negotiator does not answer either, so silence alone proves nothing."""
    silence, cycle = negotiation["silence"], _cycle_seconds(negotiation)
    if not silence:
        return 5 * cycle + 120 + negotiation["lag"]
    if not _REFUSED_CONNECTION.search(silence):
        return 3 * cycle + _GRACE + negotiation["lag"]
    if negotiation["listed"]:
        return 1.5 * cycle
    return 0.0


def _no_negotiation(job: IdleJob, negotiation: Negotiation, now: float) -> Reason | None:
    last = max(negotiation["last_cycle"] or 0, job["rejected"] or 0)
    silence = negotiation["silence"]
    if not last and not silence:
        return None
    if now - last <= _seconds_allowed_without_cycle(negotiation):
        return None
    if not silence:
        brief, state = "the negotiator makes no cycles", "answers, but makes no cycles"
    elif negotiation["listed"]:
        brief, state = "the negotiator does not answer", f"does not answer ({silence})"
    else:
        brief, state = "no negotiator is running", "is not listed in the collector"
    sentence = f"It is idle because there is no negotiation: the negotiator {state}."
    if last:
        sentence += f" The last cycle that is known of was {duration(now - last)} ago."
    remedy = "Check the negotiator on the central manager, and its NegotiatorLog."
    return Reason(Cause.NO_NEGOTIATION, brief, sentence, remedy, True)


def _last_rejection(job: IdleJob, analysis: Analysis) -> str:
    """Why the negotiator last rejected the job, or an empty string if that is old or from an earlier wait."""
    recent = 300.0
    if negotiation := analysis["negotiation"]:
        recent = 3 * _cycle_seconds(negotiation) + _GRACE
    earliest = max(analysis["time"] - recent, job["entered"] or 0)
    if (job["rejected"] or 0) < earliest:
        return ""
    return job["rejection"]


def _concurrency_limit(job: IdleJob, analysis: Analysis) -> Reason | None:
    limits = analysis["negotiation"]["limits"] if analysis["negotiation"] else {}
    counted_all = bool(job["limits"])
    for name, takes in job["limits"].items():
        limit = limits.get(name, {"used": None, "most": None})
        used, most = limit["used"], limit["most"]
        if used is None or most is None:
            counted_all = False
        used = used or 0  # the negotiator does not list a limit that nobody has taken
        if most is not None and used + takes > most:
            use = f"{used:g} of {most:g} in use{quotas.and_needs(takes)}"
            sentence = f"It is idle because the concurrency limit {name} is reached: {use}."
            remedy = f"Wait for the jobs that hold it, or raise {name.upper()}_LIMIT on the central manager."
            return Reason(Cause.CONCURRENCY_LIMIT, f"limit {name}: {use}", sentence, remedy, takes > most)
    said = _LIMIT_REACHED.match(_last_rejection(job, analysis))
    if counted_all or not said:
        return None
    name = said[1] or ", ".join(job["limits"])
    sentence = f"It is idle because the concurrency limit {name} is reached, the negotiator says."
    return Reason(Cause.CONCURRENCY_LIMIT, f"limit {name} is reached", sentence, "`condor_userprio -l` has its use.")


def _free_slots(fit: Fit) -> str:
    if fit["free"]["slots"] == 1:
        return "1 free slot suits it"
    return f"{fit['free']['slots']:,} free slots suit it"


def _awaiting_cycle(job: IdleJob, analysis: Analysis) -> Reason | None:
    negotiation, fit, now = analysis["negotiation"], job["fit"], analysis["time"]
    waited = now - (job["entered"] or 0)
    if job["universe"] in WITHOUT_SLOT and waited < _GRACE:
        return Reason(Cause.NEXT_CYCLE, "about to start", "It is idle now, and the schedd is about to start it.")
    if not (negotiation and fit and fit["free"]["slots"]):
        return None
    if now - (job["matched"] or 0) < _GRACE:
        return Reason(Cause.NEXT_CYCLE, "matched; about to start", "It is idle now, but has just been matched.")
    last = negotiation["last_cycle"] or 0
    if waited > 2 * _cycle_seconds(negotiation) + _GRACE:
        return None
    due = last + negotiation["interval"] - now
    when = ""
    if due >= 1:
        when = f", due in {duration(due)}"
    sentence = f"It is idle now: by the ads {_free_slots(fit)}, and it waits for the next negotiation cycle{when}."
    return Reason(Cause.NEXT_CYCLE, f"waits for the next negotiation{when}", sentence)


def _no_cause(job: IdleJob, analysis: Analysis) -> Reason:
    fit, negotiation = job["fit"], analysis["negotiation"]
    ruled_out = ["a deferral", "a cool-down"]
    leads: list[str] = []
    if job["universe"] in WITHOUT_SLOT:
        if not analysis["unseen"]:
            ruled_out.append("the schedd's limits on such jobs")
    else:
        if fit:
            ruled_out.insert(0, f"its requirements (by the ads, {_free_slots(fit)})")
            leads.append("Not tested: whether a matched slot can be claimed.")
        if analysis["schedd"]["most_shadows"] is not None:
            ruled_out.append("MAX_JOBS_RUNNING")
        if negotiation:
            ruled_out += _ruled_out_by(negotiation, job)
            leads += _leads(negotiation, job)
    if said := _last_rejection(job, analysis):
        leads.append(f"The negotiator last said: {said}.")
    leads += [f"Not examined: {each}." for each in analysis["unseen"]]
    sentence = " ".join([f"It is idle, and no cause was found. Ruled out: {', '.join(ruled_out)}.", *leads])
    remedy = f"See `condor_q -better-analyze {job['id']}`, the NegotiatorLog and the SchedLog."
    brief = "no cause found"
    if analysis["unseen"]:
        brief += f"; not examined: {analysis['unseen'][0]}"
    return Reason(Cause.NOT_FOUND, brief, sentence, remedy)


def _ruled_out_by(negotiation: Negotiation, job: IdleJob) -> list[str]:
    found: list[str] = []
    limits = [negotiation["limits"].get(name) for name in job["limits"]]
    if not job.get("limits_vary") and all(limit and limit["most"] is not None for limit in limits):
        found.append("concurrency limits")
    if quotas.are_ruled_out(job, negotiation["accounts"], negotiation.get("has_groups", False)):
        found.append("quotas and ceilings")
    if not negotiation["silence"]:
        found.append("a stopped negotiator")
    return found


def _leads(negotiation: Negotiation, job: IdleJob) -> list[str]:
    leads = [f"Not evaluated: {name} = {value}." for name, value in negotiation["filters"].items()]
    leads += quotas.leads(job, negotiation["accounts"])
    if job["universe"] == Universe.PARALLEL:
        leads.append(f"It needs {counted(job['hosts'], 'slot')} at once, and parallel jobs start in order.")
    elif job["submitter"] not in negotiation["submitters"]:
        leads.append(f"The collector has no ad of the submitter {job['submitter']}, which the negotiator needs.")
    if negotiation["silence"]:
        leads.append(f"The negotiator did not answer: {negotiation['silence']}.")
    return leads
