"""Plans to drain machines, or to end their drains, through their startds. It takes no SSH."""

from collections.abc import Sequence

from ..model.intent import Verb
from ..model.machine import LinkState, Machine
from ..model.plan import Loss, Saving
from ..model.problem import Problem
from ..model.process import Role
from ..model.text import counted, duration
from ..sources.remote.many import NODES, Node, NodeJob, NodesOrder
from ..sources.remote.steps import SurveyedJob
from .cost import files_fate, hold_and_lose, lose, restart_fate
from .draft import READ_ONLY, Draft, first_few
from .guard_many import guard_starters
from .opening import has_stuck_starter, needs_opening, open_machines
from .past_pool import node_from_state

DEFAULT_REASON = "by condortop"


def _title(verb: Verb, hosts: Sequence[str]) -> str:
    what = hosts[0] if len(hosts) == 1 else counted(len(hosts), "machine")
    return f"Drain {what}" if verb is Verb.DRAIN else f"Cancel the drain of {what}"


def _asker(draft: Draft) -> Machine:
    usable = [each for each in draft.state.machines.values() if each.link.state is LinkState.UP and each.installations]
    if not usable:
        raise Problem("No watched machine has HTCondor")
    return min(usable, key=lambda machine: (not machine.is_head, not machine.privileged))


async def _look_up(draft: Draft, via: Machine, hosts: Sequence[str]) -> list[Node]:
    if not draft.live:
        return [node_from_state(draft.state, host) for host in hosts]
    reply = await draft.watcher.ask(via.key, NODES, {"hosts": list(hosts)})
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    return reply["nodes"]


async def plan_nodes(draft: Draft, hosts: Sequence[str]) -> None:
    verb = draft.intent.verb
    draft.title = _title(verb, hosts)
    via = _asker(draft)
    draft.host = hosts[0] if len(hosts) == 1 else via.name
    found = await _look_up(draft, via, hosts)
    is_evicting = verb is Verb.DRAIN and not draft.choices.finish_jobs
    if is_evicting:
        await open_machines(draft, (host for host in hosts if needs_opening(draft, host)))
    nodes = _sort_out(draft, via, found)
    if not nodes:
        return
    names = [node["host"] for node in nodes]
    draft.title = _title(verb, names)
    order = NodesOrder(do="undrain-nodes", hosts=names, reason="", finish_jobs=False, most_jobs={})
    if verb is Verb.DRAIN:
        await _plan_drain(draft, via, nodes, order)
    else:
        _plan_undrain(draft, via, nodes, order)


def _opened(draft: Draft, host: str) -> Machine | None:
    machine = draft.state.machine(host)
    return machine if machine and machine.link.state is LinkState.UP else None


def _why_not(draft: Draft, via: Machine, node: Node) -> str | None:
    is_drain = draft.intent.verb is Verb.DRAIN
    if node["trouble"] and (is_drain or not node["is_off"]):
        return node["trouble"]
    if not node["may_administer"]:
        return f"{via.user} on {via.name} lacks the ADMINISTRATOR right there"
    is_draining = node["drain"] is not None or node["finishing"]
    if not is_drain:
        return None if is_draining or node["is_off"] else "not draining"
    if is_draining:
        return f'draining already ("{node["drain"] or "a peaceful shutdown"}")'
    if has_stuck_starter(draft.state, node["host"]) and not _opened(draft, node["host"]):
        draft.offers |= {"saving", "finish_jobs"}
        if draft.choices.saving is not Saving.NONE and not draft.choices.finish_jobs:
            return "a starter is stuck there, and the machine cannot be opened to save its job's results"
    return None


def _sort_out(draft: Draft, via: Machine, nodes: Sequence[Node]) -> list[Node]:
    kept: list[Node] = []
    left_out: dict[str, list[str]] = {}
    for node in nodes:
        if why := _why_not(draft, via, node):
            left_out.setdefault(why, []).append(node["host"])
        else:
            kept.append(node)
    lines = [f"{first_few(hosts)}: {why}" for why, hosts in left_out.items()]
    if not kept:
        draft.block("; ".join(lines))
    elif len(nodes) > 1:
        draft.details.append(("Machines", first_few([node["host"] for node in kept])))
        draft.details += (("" if at else "Left out", line) for at, line in enumerate(lines))
    return kept


async def _plan_drain(draft: Draft, via: Machine, nodes: Sequence[Node], order: NodesOrder) -> None:
    draft.offers |= {"reason", "finish_jobs"}
    busy = [node for node in nodes if node["jobs"]]
    order["do"] = "drain-nodes"
    order["reason"] = draft.choices.reason or DEFAULT_REASON
    order["finish_jobs"] = draft.choices.finish_jobs
    text = f'condor_drain -graceful -reason "{order["reason"]}"; see that each is draining'
    if draft.choices.finish_jobs:
        text = f"Where jobs run, condor_off -peaceful -daemon startd. Then {text}"
        draft.notes.append(
            f"{counted(sum(len(node['jobs']) for node in busy), 'running job')} can finish, unless a job itself sets "
            "a shorter max_job_retirement_time. After its last job, a machine's startd stops and its slots leave the "
            "pool. Cancelling the drain starts it again."
        )
    else:
        for node in busy:
            await _plan_evictions(draft, node)
        if unseen := [node["host"] for node in busy if not _opened(draft, node["host"])]:
            draft.offers.add("open_nodes")
            draft.notes.append(
                f"Not looked into: {first_few(unseen)}. A job that has ended under a stuck starter there is lost."
            )
        if len(draft.losses) <= 1:
            order["most_jobs"] = {node["host"]: len(node["jobs"]) for node in nodes}
        draft.notes.append("A drained machine takes no jobs until the drain is cancelled.")
    draft.add(via, text, order)


def drain_fate(draft: Draft, run: SurveyedJob) -> str:
    """Of a job on an opened machine, under a starter that is not stuck."""
    if run["state"] == "running":
        return f"{restart_fate(run)}, unless it ends in its retirement time"
    # When the startd kills a starter in mid-upload, 23.9's shadow does not learn of it.
    late = "it may count as running until its lease ends"
    return f"{files_fate(draft, run)}, and it runs again, unless its starter delivers first; {late}"


def _fate(job: NodeJob) -> str:
    if job["retirement"] > 0:
        return f"starts over, unless it ends in the {duration(job['retirement'])} of its retirement time"
    return "is evicted at once, and starts over"


async def _plan_evictions(draft: Draft, node: Node) -> None:
    surveyed_slots: list[str | None] = []
    if machine := _opened(draft, node["host"]):
        starters = [each for each in machine.processes.values() if each.role is Role.STARTER]
        own = [each for each in starters if each.master == machine.main_master]
        surveyed = await guard_starters(draft, machine, own)
        # A healthy starter delivers its job's results during the drain; a hold would cut that short.
        runs = [run for found in surveyed.values() for run in found]
        await hold_and_lose(draft, machine, [run for run in runs if run["unreaped"]])
        for run in runs:
            if not run["unreaped"]:
                lose(draft, run, drain_fate(draft, run))
        surveyed_slots = [run["slot"] for run in runs]
    for job in node["jobs"]:
        if job["slot"] not in surveyed_slots:
            slot = f"{job['slot']}@{node['host'].partition('.')[0]}"
            draft.losses.append(Loss(job["job"], job["owner"], slot, job["run_time"], _fate(job)))


def _plan_undrain(draft: Draft, via: Machine, nodes: Sequence[Node], order: NodesOrder) -> None:
    if finishing := [node["host"] for node in nodes if node["finishing"]]:
        draft.notes.append(
            f"A peaceful shutdown cannot be called off: {first_few(finishing)} will take jobs again only after the "
            "present ones have finished, when the master starts a new startd."
        )
    tools = ["condor_drain -cancel"] if any(node["drain"] is not None for node in nodes) else []
    if finishing or any(node["is_off"] for node in nodes):
        tools.append("condor_on -daemon startd where it was switched off")
    draft.add(via, f"{', and '.join(tools)}; see the result on each", order)
