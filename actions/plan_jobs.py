"""Plans for many jobs of one schedd: vacate, hold, release, remove, or edit their requests."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..model.intent import Verb
from ..model.machine import LinkState, Machine
from ..model.plan import Loss, Saving, Step
from ..model.problem import Problem
from ..model.process import Process
from ..model.text import counted
from ..sources.remote.many import JOBS, JobsOrder, JobsReply, LikeJobs, ManyVerb, Run
from ..sources.remote.steps import SurveyedJob
from .cost import hold_and_lose
from .draft import READ_ONLY, Draft, first_few
from .guard_many import guard_starters
from .opening import has_stuck_starter, needs_opening, open_machines
from .past_pool import jobs_from_state
from .plan_job import FATES, TOOLS, fate_of, find_starter
from .requests import describe_requests
from .schedd import COMPLETED, HELD, REMOVED, RUNNING, SUSPENDED, TRANSFERRING, askers, find_job

_RUNNING = (RUNNING, TRANSFERRING, SUSPENDED)
_ORDERS: dict[Verb, ManyVerb] = {
    Verb.VACATE: "vacate",
    Verb.HOLD: "hold",
    Verb.RELEASE: "release",
    Verb.REMOVE: "remove",
    Verb.EDIT: "edit",
}


@dataclass
class _Chosen:
    """The jobs that the plan acts on, sorted as in `JobsOrder`, and those that it leaves out."""

    via: Machine
    schedd: str | None
    reply: JobsReply
    groups: list[LikeJobs] = field(default_factory=list[LikeJobs])
    waiting: list[str] = field(default_factory=list[str])
    running: list[str] = field(default_factory=list[str])
    guarded: list[str] = field(default_factory=list[str])
    alone: list[str] = field(default_factory=list[str])  # these have a step of their own
    left_out: dict[str, list[str]] = field(default_factory=dict[str, list[str]])  # by why

    def leave_out(self, jobs: Iterable[str], why: str) -> None:
        self.left_out.setdefault(why, []).extend(jobs)

    def order(self, verb: ManyVerb, draft: Draft) -> JobsOrder:
        return JobsOrder(
            do="jobs",
            verb=verb,
            schedd=self.schedd,
            waiting=self.waiting,
            running=self.running,
            guarded=self.guarded,
            seen=self.reply["seen"],
            reason=draft.choices.reason,
            requests=dict(draft.choices.requests) if draft.intent.verb is Verb.EDIT else {},
        )


async def plan_jobs(draft: Draft, jobs: Sequence[str]) -> None:
    verb = draft.intent.verb
    draft.title = f"{verb.value.capitalize()} {counted(len(jobs), 'job')}"
    chosen = await _look_up(draft, jobs)
    _sort_out(draft, chosen, jobs)
    await _guard_runs(draft, chosen)
    acted_on = {*chosen.waiting, *chosen.running, *chosen.guarded, *chosen.alone}
    _describe(draft, chosen, acted_on)
    if not acted_on:
        draft.block(f"There is no job to {verb.value}")
        return
    if verb is Verb.EDIT:
        _add_edit(draft, chosen)
    elif count := len(acted_on) - len(chosen.alone):
        if verb is not Verb.VACATE:
            draft.offers.add("reason")
        text = f"{_command(TOOLS[verb], chosen)} for {counted(count, 'job')}; see what becomes of each"
        draft.add(chosen.via, text, chosen.order(_ORDERS[verb], draft))


def _command(tool: str, chosen: _Chosen) -> str:
    return f"{tool} -name {chosen.schedd}" if chosen.schedd else tool


async def _look_up(draft: Draft, jobs: Sequence[str]) -> _Chosen:
    """From the first machine that may act on any of them."""
    schedd = draft.intent.host
    if not draft.live:
        via = draft.state.machine(schedd) or Machine(schedd, schedd)
        return _Chosen(via, schedd, jobs_from_state(draft.state, schedd, jobs))
    reasons: list[str] = []
    denied: _Chosen | None = None
    for machine in askers(draft.state, schedd, None):
        try:
            reply = await draft.watcher.ask(machine.key, JOBS, {"schedd": schedd, "jobs": list(jobs)})
        except Problem as problem:
            reasons.append(f"from {machine.name}, {problem.why.rstrip('.')}")
            continue
        if reply["read_only"]:
            draft.block(READ_ONLY.why)
        if not reply["groups"] or not all(group["denied"] for group in reply["groups"]):
            return _Chosen(machine, schedd, reply)
        denied = denied or _Chosen(machine, schedd, reply)
    if denied:
        return denied
    raise Problem(f"The schedd {schedd} cannot be used: {'; '.join(reasons) or 'no watched machine has HTCondor'}")


def _why_not(verb: Verb, group: LikeJobs) -> str | None:
    status = group["status"]
    if group["denied"]:
        return group["denied"]
    if status == REMOVED or (status == COMPLETED and verb is not Verb.REMOVE):
        return "removed already" if status == REMOVED else "completed"
    if group["rescued"] and verb in (Verb.RELEASE, Verb.EDIT):
        return "finished and rescued, and would run again; `condortop deliver` brings the files"
    if verb is Verb.RELEASE and status != HELD:
        return "not held"
    if verb is Verb.HOLD and status == HELD:
        return "held already"
    if verb is Verb.VACATE and status not in _RUNNING:
        return "not running"
    if verb is Verb.EDIT and status in _RUNNING:
        return "running, in a slot of the old size"
    return None


def _keep_to_nodes(chosen: _Chosen, nodes: Sequence[str]) -> None:
    """For jobs that were chosen by their slots, which do not tell two schedds of one host apart."""
    there = {run["job"] for run in chosen.reply["runs"] if _node(run) in nodes}
    for group in chosen.reply["groups"]:
        if elsewhere := [job for job in group["jobs"] if job not in there]:
            chosen.leave_out(elsewhere, "no longer running on the machine where it was chosen")
        group["jobs"] = [job for job in group["jobs"] if job in there]


def _sort_out(draft: Draft, chosen: _Chosen, jobs: Sequence[str]) -> None:
    verb = draft.intent.verb
    listed = {job for group in chosen.reply["groups"] for job in group["jobs"]}
    if gone := [job for job in jobs if job not in listed]:
        chosen.leave_out(gone, "no longer in the queue")
    if draft.intent.hosts:
        _keep_to_nodes(chosen, draft.intent.hosts)
    for group in chosen.reply["groups"]:
        if not group["jobs"]:
            continue
        if why := _why_not(verb, group):
            chosen.leave_out(group["jobs"], why)
            continue
        chosen.groups.append(group)
        if group["status"] not in _RUNNING:
            chosen.waiting += group["jobs"]
            if verb is Verb.REMOVE:
                draft.losses += (Loss(job, group["owner"], None, 0, FATES[verb]) for job in group["jobs"])
    if verb is Verb.REMOVE and any(group["dag_node"] for group in chosen.groups):
        draft.notes.append("DAGMan takes the removal of a node's job for a failure of that node.")
    if verb is Verb.REMOVE and any(group["rescued"] for group in chosen.groups):
        draft.notes.append("Some were rescued. Their files stay, and can be delivered while the history has the jobs.")


def _node(run: Run) -> str | None:
    return run["remote_host"].rpartition("@")[2] if run["remote_host"] else None


async def _guard_runs(draft: Draft, chosen: _Chosen) -> None:
    """Whatever ends a run has its sandbox deleted, so that is seen to first wherever it can be."""
    owners = {job: group["owner"] for group in chosen.groups if group["status"] in _RUNNING for job in group["jobs"]}
    by_node: dict[str | None, list[Run]] = {}
    for run in chosen.reply["runs"]:
        if run["job"] in owners:
            by_node.setdefault(_node(run), []).append(run)
    uploading = {_node(run) for run in chosen.reply["runs"] if run["uploading"] and run["job"] in owners}
    await open_machines(draft, (node for node in by_node if node and needs_opening(draft, node, node in uploading)))
    unseen: list[str] = []
    for node, runs in by_node.items():
        machine = draft.state.machine(node) if node else None
        if machine and machine.link.state is LinkState.UP:
            await _guard_on(draft, chosen, machine, runs, owners)
            continue
        for run in runs:
            _plan_unseen(draft, chosen, run, owners[run["job"]])
        if node:
            unseen.append(node)
    if unseen:
        draft.offers.add("open_nodes")
        draft.notes.append(
            f"Not looked into: {first_few(unseen)}. A job that has ended under a stuck starter there is lost."
        )


def _lose(draft: Draft, run: Run, owner: str, fate: str) -> None:
    slot = run["remote_host"].partition("@")[0] if run["remote_host"] else None
    draft.losses.append(Loss(run["job"], owner, slot, run["seconds"], fate))


def _plan_unseen(draft: Draft, chosen: _Chosen, run: Run, owner: str) -> None:
    fate, node = FATES[draft.intent.verb], _node(run)
    may_have_ended = run["uploading"] or (node is not None and has_stuck_starter(draft.state, node, run["job"]))
    if not may_have_ended:
        chosen.running.append(run["job"])
        _lose(draft, run, owner, fate)
        return
    draft.offers.add("saving")
    if draft.choices.saving is Saving.NONE:
        chosen.guarded.append(run["job"])
        _lose(draft, run, owner, f"may have ended; its results are DELETED, and it {fate}")
    else:
        chosen.leave_out([run["job"]], f"may have ended, and {node} cannot be opened to save the results")


async def _guard_on(draft: Draft, chosen: _Chosen, machine: Machine, runs: list[Run], owners: dict[str, str]) -> None:
    starters: dict[str, Process] = {}
    for run in runs:
        if starter := find_starter(machine, run["job"], run["remote_host"]):
            starters[run["job"]] = starter
    surveyed = await guard_starters(draft, machine, list(starters.values()))
    for run in runs:
        pid = starters[run["job"]].pid if run["job"] in starters else 0
        own = next((each for each in surveyed.get(pid, ()) if each["pid"] == pid), None)
        if own is None:
            _plan_unseen(draft, chosen, run, owners[run["job"]])
        elif draft.intent.verb is Verb.VACATE and (own["unreaped"] or own["dead"]):
            chosen.leave_out([run["job"]], "under a stuck starter, which ignores a vacate; kill the starter")
        else:
            await hold_and_lose(draft, machine, [each for each in surveyed[pid] if each is not own])  # in a glidein
            await _plan_seen(draft, chosen, run, own, owners[run["job"]])


async def _plan_seen(draft: Draft, chosen: _Chosen, run: Run, own: SurveyedJob, owner: str) -> None:
    job = run["job"]
    _lose(draft, run, owner, fate_of(draft, own))
    if draft.intent.verb is Verb.HOLD and draft.live and draft.saves(own) and own["state"] == "ended":
        queued = await find_job(draft.watcher, job, chosen.schedd, chosen.via)
        text = f"Hold job {job}, with the rescue path as the reason"
        draft.steps.append(Step(queued.via.key, text, queued.order("hold"), rescued_starter=own["pid"]))
        chosen.alone.append(job)
    else:
        chosen.guarded.append(job)


def _describe(draft: Draft, chosen: _Chosen, acted_on: set[str]) -> None:
    batches = Counter[tuple[str, str | None]]()
    for group in chosen.groups:
        batches[group["owner"], group["batch"]] += len(acted_on.intersection(group["jobs"]))
    batches = +batches
    if owners := sorted({owner for owner, _ in batches}):
        verb = "Edit the requests of" if draft.intent.verb is Verb.EDIT else draft.intent.verb.value.capitalize()
        what = f"job {min(acted_on)}" if len(acted_on) == 1 else counted(len(acted_on), "job")
        draft.title = f"{verb} {what} of {first_few(owners)}"
    lines = [
        f"{count:,} of {owner}" + (f" in {batch}" if batch else "") for (owner, batch), count in batches.most_common()
    ]
    if lines:
        draft.details.append(("Jobs", first_few(lines)))
    for at, (why, jobs) in enumerate(chosen.left_out.items()):
        draft.details.append(("" if at else "Left out", f"{counted(len(jobs), 'job')} ({first_few(jobs)}): {why}"))


def _add_edit(draft: Draft, chosen: _Chosen) -> None:
    draft.offers.add("requests")
    if not draft.choices.requests:
        draft.block("No new request has been given")
        return
    changes = describe_requests(draft.choices.requests)
    text = f"{_command('condor_qedit', chosen)}: {changes}; see that each job has it"
    held = [job for group in chosen.groups if group["status"] == HELD for job in group["jobs"]]
    draft.add(chosen.via, text, chosen.order("edit", draft))
    if held:
        draft.offers.add("release")
    if held and draft.choices.release:
        order = chosen.order("release", draft)
        order["waiting"] = held
        text = f"{_command('condor_release', chosen)} for {counted(len(held), 'held job')}; see what becomes of each"
        draft.add(chosen.via, text, order)
