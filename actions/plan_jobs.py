"""The plan for every verb that a schedd applies to jobs. One job is a set of one."""

from collections import Counter
from collections.abc import Sequence

from ..model.finding import KindName
from ..model.job_key import JobKey, cluster_of
from ..model.job_status import JobStatus
from ..model.order import job_order
from ..model.plan import Loss, PlanOption, Saving, Starter, Step, WayPast
from ..model.problem import Problem
from ..model.text import counted, listed
from ..model.verbs import JOB_VERBS, JobAction, Verb
from ..sources.remote.jobs import JobsOrder
from .choose_jobs import ChosenJobs
from .cost import Evictions, record_guarded_loss, rerun_fate
from .draft import Draft, key_of
from .guard_runs import GuardedRun, find_starter, guard_runs
from .offers import remedy_for
from .opening import reach
from .requests import PRIORITY, describe_requests
from .schedd import look_up, schedd_host


async def plan_jobs(draft: Draft, action: JobAction) -> list[ChosenJobs]:
    """Plans the action, and returns each schedd's part."""
    intent = draft.intent
    draft.title = f"{action.label} {_named(intent.jobs)}"
    jobs = [await _with_its_schedd(draft, key) for key in intent.jobs]
    schedds = list(dict.fromkeys(str(key.schedd) for key in (*jobs, *intent.factories)))
    if not schedds:
        raise Problem("No job was chosen")
    draft.host = schedd_host(draft.state, schedds[0])
    draft.aliases += schedds
    parts: list[ChosenJobs] = []
    for schedd in schedds:
        ids = [key.id for key in jobs if key.schedd == schedd]
        factories = [key.id for key in intent.factories if key.schedd == schedd and action.factory_fate]
        queued = await look_up(draft, schedd, ids, factories, action, draft.state.machine(intent.host))
        chosen = ChosenJobs(draft, queued, action, ids, factories)
        guarded = await _protect_runs(draft, action, chosen)
        _count_the_rest(draft, action, chosen)
        _add_steps(draft, action, chosen, guarded)
        parts.append(chosen)
    _describe(draft, action, parts)
    return parts


def _named(jobs: Sequence[JobKey]) -> str:
    if len(jobs) == 1:
        return f"job {jobs[0]}"
    return counted(len(jobs), "job")


async def _with_its_schedd(draft: Draft, key: JobKey) -> JobKey:
    """Returns the key with its schedd. If the slot's ad did not tell it, the slot's machine is asked."""
    if key.schedd:
        return key
    intent = draft.intent
    if not draft.live:
        return key._replace(schedd="SCHEDD")
    if intent.slot:
        machine = await reach(draft, intent.host)
        if starter := find_starter(machine, key.id, intent.slot):
            survey = await draft.survey(machine, starter)
            own = next((key_of(run) for run in survey["runs"] if run["pid"] == starter.pid), None)
            if own and own.schedd and own.id == key.id:
                return own
    raise Problem(
        f"It is not known which schedd's job {key} this is", "Choose it in its queue, or name it with --name."
    )


async def _protect_runs(draft: Draft, action: JobAction, chosen: ChosenJobs) -> list[GuardedRun]:
    """Leaves out the jobs whose runs must not be touched, and counts the cost of the others."""
    at_stake = chosen.acted_on | chosen.taken_along
    runs = [run for run in chosen.queued.reply["runs"] if run["job"] in at_stake]
    if not action.ends_run:
        if action.needs_starter:
            _leave_out_stuck(draft, chosen)
        return []
    guarded = await guard_runs(draft, chosen.queued.via, runs)
    for each in guarded:
        if each.doubt:
            chosen.spare([each.run["job"]], each.doubt)
        elif each.is_stuck and action.needs_starter:
            chosen.spare([each.run["job"]], f"its starter is stuck: {action.tool} would report success and do nothing")
            if each.machine and each.surveyed and len(draft.intent.jobs) == 1:
                draft.remedy = remedy_for(each.machine, each.machine.processes[each.surveyed["pid"]])
    at_stake = chosen.acted_on | chosen.taken_along
    guarded = [each for each in guarded if each.run["job"] in at_stake]
    for each in guarded:
        if each.machine:
            await Evictions(draft, each.machine).hold_and_record_losses(each.inside)
        if_ended = f"it is {action.done}"
        if action.needs_starter:
            if_ended = rerun_fate(each.surveyed)
        record_guarded_loss(draft, each, action.fate, if_ended)
        if each.is_stuck:
            draft.notes.append("A stuck starter keeps its slot until it is killed, or its vacate time is up.")
    return guarded


def _leave_out_stuck(draft: Draft, chosen: ChosenJobs) -> None:
    """Leaves out the jobs with a stuck-starter finding.

    No starter is asked, because nothing is lost if it ignores an action that ends no run.
    """
    stuck = {each.job for each in draft.state.findings if each.active and each.kind == KindName.STUCK_STARTER}
    jobs = [job for job in chosen.acted_on if chosen.queued.key(job) in stuck]
    chosen.leave_out(jobs, "its starter is stuck, and would not carry it out")


def _count_the_rest(draft: Draft, action: JobAction, chosen: ChosenJobs) -> None:
    """Records the cost beyond the runs: the jobs that leave the queue, and those that a factory will not make."""
    if not action.leaves_queue:
        return
    leaving = chosen.acted_on | chosen.taken_along
    for job in leaving - chosen.in_a_run(leaving):
        group = chosen.group_of[job]
        deletes = chosen.deletes_output(group)
        fate = action.fate
        if deletes:
            fate += ", and its output in SPOOL is DELETED"
        draft.losses.append(Loss(chosen.queued.key(job), group["owner"], None, 0, fate, deletes))
    if to_come := sum(factory["to_come"] for factory in chosen.factories):
        draft.sweeping = f"gives up {counted(to_come, 'job')} that a factory has yet to make"
    without_their_dag = chosen.acted_on.difference(*chosen.queued.reply["dependants"].values())
    if any(chosen.group_of[job]["dag_node"] for job in without_their_dag):
        draft.notes.append("DAGMan takes the removal of a node's job for a failure of that node.")
    if any(chosen.group_of[job]["rescued"] for job in leaving):
        draft.notes.append("Rescued files stay, and can be delivered for as long as the history has their job.")


def _add_steps(draft: Draft, action: JobAction, chosen: ChosenJobs, guarded: Sequence[GuardedRun]) -> None:
    if not chosen.acted_on and not chosen.factories:
        return
    queued, running = chosen.queued, chosen.in_a_run(chosen.acted_on)
    order = queued.order(action, chosen.acted_on - running, running)
    order["factories"] = [factory["cluster"] for factory in chosen.factories]
    order["spared"] = sorted(chosen.spared)
    order["seen_to"] = [(each.run["job"], each.run["slot"] or "") for each in guarded if each.is_seen_to]
    order["gives_up_results"] = draft.choices.saving is Saving.NONE
    if action.takes_reason:
        draft.offers.add("reason")
        order["reason"] = draft.choices.reason or order["reason"]
    if draft.intent.verb is Verb.EDIT:
        _add_edit(draft, chosen, order)
        return
    command = queued.command_line(action.tool, *action.options)
    if len(chosen.acted_on) == 1 and not chosen.factories:
        text = f"{command} {min(chosen.acted_on)}; see that it is {action.done}"
    else:
        what = counted(len(chosen.acted_on), "job")
        if chosen.factories:
            what += f" and {counted(len(chosen.factories), 'factory', 'factories')}"
        text = f"{command} for {what}; see what becomes of each"
    if any(not each.is_seen_to for each in guarded):
        text = f"Make sure again that the starters live. Then {text}"
    held_for: dict[Starter, str] = {}
    for each in guarded:
        if each.machine and each.surveyed and draft.intent.verb is Verb.HOLD:
            held_for[Starter(each.machine.key, each.surveyed["pid"])] = each.run["job"]
    is_further = any(step.order.get("do") == "jobs" and not step.optional for step in draft.steps)
    draft.steps.append(Step(queued.via.key, text, order, held_for=held_for, adds_to_result=is_further))


def _add_edit(draft: Draft, chosen: ChosenJobs, order: JobsOrder) -> None:
    draft.offers.add("requests")
    if not draft.choices.requests:
        draft.block("No new request has been given")
        return
    queued, release = chosen.queued, JOB_VERBS[Verb.RELEASE]
    order["requests"] = dict(draft.choices.requests)
    changes = describe_requests(draft.choices.requests)
    draft.add(queued.via, f"{queued.command_line('condor_qedit')}: {changes}; see that each job has it", order)
    if PRIORITY in order["requests"]:
        draft.notes.append("A job's priority orders only its owner's jobs. The factor in Users orders the owners.")
    if set(order["requests"]) == {PRIORITY}:  # that cures no hold
        return
    held = [job for job in chosen.acted_on if chosen.group_of[job]["status"] == JobStatus.HELD]
    if held:
        draft.offers.add("release")
    if held and draft.choices.release:
        releasing = queued.order(release, held)
        releasing["requests"] = order["requests"]
        text = f"{queued.command_line(release.tool)} for {counted(len(held), 'held job')}; see what becomes of each"
        draft.add(queued.via, text, releasing)


def _describe(draft: Draft, action: JobAction, parts: Sequence[ChosenJobs]) -> None:
    acted_on = [chosen.queued.key(job) for chosen in parts for job in chosen.acted_on]
    owners = {chosen.group_of[job]["owner"] for chosen in parts for job in chosen.acted_on}
    owners |= {factory["owner"] for chosen in parts for factory in chosen.factories}
    left_out: list[str] = []
    for chosen in parts:
        if len(parts) > 1 or chosen.queued.schedd != draft.host:
            draft.details.append(("Schedd", chosen.queued.schedd))
        draft.add_details("Jobs", _by_owner(chosen, chosen.acted_on))
        draft.add_details("With it", _by_owner(chosen, chosen.taken_along))
        draft.add_details("Factory", _factory_lines(action, chosen))
        left_out += (_left_out_line(why, jobs) for why, jobs in chosen.left_out.items())
    spared = sum(len(chosen.spared) for chosen in parts)
    if not owners:
        cure = ""
        ways: list[WayPast] = []
        if draft.remedy:
            cure = "The remedy is for the starter."
        elif spared:
            ways = [WayPast(PlanOption.NO_RESCUE, "{} gives up the results.")]
        draft.block("; ".join(left_out) or f"There is nothing to be {action.done}", cure, draft.remedy, ways)
        return
    draft.title = f"{action.label} {_named(acted_on)} of {listed(sorted(owners), 4)}"
    if not action.ends_run and acted_on:
        subject = "It" if len(acted_on) == 1 else "Each"
        draft.details.append(("Effect", f"{subject} {action.fate}."))
    draft.add_details("Left out", left_out)
    if spared:
        draft.unfinished = f"{counted(spared, 'job')} had to be left alone: see the plan."


def _left_out_line(why: str, jobs: Sequence[str]) -> str:
    if len(jobs) == 1:
        return f"Job {jobs[0]}: {why}"
    return f"{counted(len(jobs), 'job')} ({listed(sorted(jobs, key=job_order), 4)}): {why}"


def _by_owner(chosen: ChosenJobs, jobs: set[str]) -> list[str]:
    """Returns one line for each owner, which names every batch."""
    batches: dict[str, Counter[str]] = {}
    unnamed: dict[str, list[str]] = {}
    for job in jobs:
        group = chosen.group_of[job]
        batches.setdefault(group["owner"], Counter())
        if group["batch"]:
            batches[group["owner"]][group["batch"]] += 1
        else:
            unnamed.setdefault(group["owner"], []).append(job)
    lines: list[str] = []
    for owner in sorted(batches):
        shares = [f"{count:,} of {owner} in {batch}" for batch, count in sorted(batches[owner].items())]
        if ids := sorted(unnamed.get(owner, ()), key=job_order):
            shares.append(f"{len(ids):,} of {owner} ({_ids_or_clusters(ids)})")
        lines.append(", ".join(shares))
    return lines


def _ids_or_clusters(ids: Sequence[str]) -> str:
    if len(ids) <= 4:
        return ", ".join(ids)
    clusters = list(dict.fromkeys(map(cluster_of, ids)))
    if len(clusters) == 1:
        return f"cluster {clusters[0]}"
    return f"clusters {listed(clusters, 40)}"


def _factory_lines(action: JobAction, chosen: ChosenJobs) -> list[str]:
    lines: list[str] = []
    for each in chosen.factories:
        whose, to_come = f"Of {each['owner']}'s cluster {each['cluster']}", counted(each["to_come"], "job")
        if each["batch"]:
            whose += f" in {each['batch']}"
        lines.append(f"{whose}, with {to_come} to come, {action.factory_fate}")
    return lines
