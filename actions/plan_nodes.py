"""Plans to drain machines, or to end their drains, through their startds. One machine is a set of one."""

from collections.abc import Sequence

from ..model.intent import Intent
from ..model.machine import Machine
from ..model.plan import PlanOption, Saving, WayPast
from ..model.problem import Problem
from ..model.text import counted, duration, listed
from ..model.verbs import Verb
from ..sources.remote.nodes import NODES, NodeRow, NodesOrder
from .cost import Evictions, first_proc, record_guarded_loss, record_losses_on_other_nodes
from .draft import READ_ONLY, Draft
from .guard_runs import GuardedRun, guard_runs
from .past_pool import node_from_state
from .schedd import askers

DEFAULT_REASON = "by condortop"
# When the startd kills a starter in mid-upload, 23.9's shadow does not learn of it.
_IF_ENDED = "it runs again, unless its starter delivers first; it may count as running until its lease ends"


def _title(verb: Verb, hosts: Sequence[str]) -> str:
    if len(hosts) == 1:
        return f"{verb.label} {hosts[0]}"
    return f"{verb.label} {counted(len(hosts), 'machine')}"


async def _look_up(draft: Draft, hosts: Sequence[str]) -> tuple[Machine, list[NodeRow]]:
    """Looks the nodes up from the first machine that may administer them, and returns that machine too.

    A single node that is open is asked first, because its own probe needs no collector.
    """
    own = draft.state.machine(hosts[0]) if len(hosts) == 1 else None
    names = list(hosts)
    if own and own.name:
        names = [own.name]
    if not draft.live:
        via = own or next(iter(draft.state.machines.values()), Machine(hosts[0], hosts[0]))
        return via, [node_from_state(draft.state, host) for host in names]
    failure = Problem("No watched machine has HTCondor")
    denied: tuple[Machine, list[NodeRow]] | None = None
    for via in askers(draft.state, own.key if own else None):
        try:
            reply = await draft.watcher.ask(via.key, NODES, {"hosts": names, "pool": draft.watcher.other_pool})
        except Problem as problem:
            failure = problem
            continue
        if reply["read_only"]:
            draft.block(READ_ONLY.why)
        if any(node["may_administer"] for node in reply["nodes"]):
            return via, reply["nodes"]
        if denied is None:
            denied = via, reply["nodes"]
    if denied:
        return denied
    raise failure


async def plan_nodes(draft: Draft) -> None:
    verb, hosts = draft.intent.verb, draft.intent.hosts
    draft.title = _title(verb, hosts)
    via, found = await _look_up(draft, hosts)
    draft.host = found[0]["host"] if len(found) == 1 else via.name
    left_out = {node["host"]: why for node in found if (why := _why_not(draft, via, node))}
    order = NodesOrder(
        do="drain" if verb is Verb.DRAIN else "undrain",
        hosts=[],
        pool=draft.watcher.other_pool,
        reason=draft.choices.reason or DEFAULT_REASON,
        finish_jobs=draft.choices.finish_jobs,
        most_jobs={},
        seen_to=[],
        gives_up_results=draft.choices.saving is Saving.NONE,
    )
    spared: dict[str, str] = {}
    if verb is Verb.DRAIN and not draft.choices.finish_jobs:
        spared = await _plan_evictions(draft, via, [node for node in found if node["host"] not in left_out], order)
    left_out |= spared
    nodes = [node for node in found if node["host"] not in left_out]
    _describe(draft, nodes, left_out, len(spared))
    order["hosts"] = [node["host"] for node in nodes]
    if nodes and verb is Verb.DRAIN:
        _add_drain(draft, via, nodes, order)
    elif nodes:
        _add_undrain(draft, via, nodes, order)


def _why_not(draft: Draft, via: Machine, node: NodeRow) -> str | None:
    is_drain = draft.intent.verb is Verb.DRAIN
    is_noted = node.get("is_noted", False)
    if node["trouble"] and (is_drain or not (node["is_off"] or is_noted)):
        return node["trouble"]
    if not node["may_administer"]:
        return f"{via.user} on {via.name} lacks the ADMINISTRATOR right there"
    is_draining = node["drain"] is not None or node["finishing"]
    if is_drain:
        if is_draining:
            return f'draining already ("{node["drain"] or "a peaceful shutdown"}")'
    elif not is_draining and not node["is_off"] and not is_noted:
        return "not draining"
    return None


def _describe(draft: Draft, nodes: Sequence[NodeRow], left_out: dict[str, str], spared: int) -> None:
    by_reason: dict[str, list[str]] = {}
    for host, why in left_out.items():
        by_reason.setdefault(why, []).append(host)
    lines = [f"{listed(hosts, 4)}: {why}" for why, hosts in by_reason.items()]
    ways: list[WayPast] = []
    if spared:
        draft.offers.add("finish_jobs")
        draft.unfinished = f"{counted(spared, 'machine')} had to be left alone: see the plan."
        ways = [
            WayPast(PlanOption.FINISH_JOBS, "{} evicts nothing;"),
            WayPast(PlanOption.NO_RESCUE, "{} gives up the results."),
        ]
    if not nodes:
        draft.block("; ".join(lines), ways=ways)
        return
    names = [node["host"] for node in nodes]
    draft.title = _title(draft.intent.verb, names)
    if len(names) > 1 or lines:
        draft.details.append(("Machines", ", ".join(names)))
        draft.add_details("Left out", lines)


async def _plan_evictions(draft: Draft, via: Machine, nodes: Sequence[NodeRow], order: NodesOrder) -> dict[str, str]:
    """Returns the machines that must be left alone, each with the reason."""
    jobs = [(node["host"], job) for node in nodes for job in node["jobs"]]
    guarded = await guard_runs(draft, via, [job for _, job in jobs])
    by_host: dict[str, list[tuple[GuardedRun, float]]] = {}
    for (host, job), each in zip(jobs, guarded, strict=True):
        by_host.setdefault(host, []).append((each, job["retirement"]))
    spared: dict[str, str] = {}
    for host, there in by_host.items():
        if doubtful := next((each for each, _ in there if each.doubt), None):
            spared[host] = f"job {doubtful.run['job']} {doubtful.doubt}"
    drained = {host: there for host, there in by_host.items() if host not in spared}
    evicted = [each for there in drained.values() for each, _ in there]
    parallel = {first_proc(each.key): False for each in evicted if each.run["parallel"]}
    await record_losses_on_other_nodes(
        draft, parallel, lambda run: any(each.run["slot"] == run["slot"] for each in evicted)
    )
    for there in drained.values():
        await _record_loss_of_jobs(draft, there)
    order["seen_to"] = [(each.run["job"], each.run["slot"] or "") for each in evicted if each.is_seen_to]
    if len(draft.losses) <= 1:
        order["most_jobs"] = {node["host"]: len(node["jobs"]) for node in nodes}
    return spared


async def _record_loss_of_jobs(draft: Draft, there: Sequence[tuple[GuardedRun, float]]) -> None:
    # A healthy starter delivers its job's results during the drain; a hold would cut that short.
    stuck = [each for each, _ in there if each.surveyed and each.surveyed["unreaped"]]
    if machine := next((each.machine for each, _ in there if each.machine), None):
        inside = [run for each, _ in there for run in each.inside]
        await Evictions(draft, machine).hold_and_record_losses(
            [*(each.surveyed for each in stuck if each.surveyed), *inside]
        )
    for each, retirement in there:
        if each in stuck:
            continue
        fate = "is evicted at once, and {again}"
        if retirement > 0:
            fate = f"{{again}}, unless it ends in the {duration(retirement)} of its retirement time"
        record_guarded_loss(draft, each, fate, _IF_ENDED)


def _add_drain(draft: Draft, via: Machine, nodes: Sequence[NodeRow], order: NodesOrder) -> None:
    draft.offers |= {"reason", "finish_jobs"}
    which = "it" if len(nodes) == 1 else "each"
    text = f'condor_drain -graceful -reason "{order["reason"]}"; see that {which} is draining'
    if draft.choices.finish_jobs:
        text = f"Where jobs run, condor_off -peaceful -daemon startd. Then {text}"
        draft.notes.append(
            f"{counted(sum(len(node['jobs']) for node in nodes), 'running job')} can finish, unless a job itself sets "
            "a shorter max_job_retirement_time. After its last job, a machine's startd stops and its slots leave the "
            "pool; it stays listed as out of service. Cancelling the drain starts it again."
        )
    elif sum(len(node["jobs"]) for node in nodes) > len(order["seen_to"]):
        text = f"Make sure again that the starters live. Then {text}"
    draft.notes.append(
        "A drained machine takes no jobs until the drain is cancelled, or until HTCondor starts anew there, "
        "as after a reboot or an upgrade."
    )
    draft.add(via, text, order)


def _add_undrain(draft: Draft, via: Machine, nodes: Sequence[NodeRow], order: NodesOrder) -> None:
    if finishing := [node["host"] for node in nodes if node["finishing"]]:
        draft.notes.append(
            f"A peaceful shutdown cannot be called off: {listed(finishing, 4)} will take jobs again only after the "
            "present ones have finished, when the master starts a new startd."
        )
    elif len(nodes) == 1:
        draft.then = Intent(Verb.TRACE, hosts=(nodes[0]["host"],))
    tools: list[str] = []
    if any(node["drain"] is not None for node in nodes):
        tools.append("condor_drain -cancel")
    if finishing or any(node["is_off"] for node in nodes):
        tools.append("condor_on -daemon startd where it was switched off")
    if any(node.get("is_noted") for node in nodes):
        tools.append("remove the drain's note from the collector")
    draft.add(via, f"{', and '.join(tools)}; see the result on each", order)
