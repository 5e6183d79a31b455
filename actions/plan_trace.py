"""The plan that sends one test job to a machine, or to any."""

from ..model.machine import LinkState, Machine
from ..model.plan import Step
from ..model.problem import Problem
from ..model.text import duration, listed
from ..sources.remote.trace import TRACE, EndTraceOrder, TraceArgs, TraceOrder
from .draft import READ_ONLY, Draft
from .opening import reach
from .schedd import schedd_host

PATIENCE = 45  # seconds for a stage
MATCH_PATIENCE = 150  # over two of the negotiator's cycles, at its default interval


async def plan_trace(draft: Draft) -> None:
    host = next(iter(draft.intent.hosts), None)
    draft.host = host or "any machine"
    draft.title = f"{draft.intent.verb.label} {draft.host}"
    draft.offers.add("submitter")
    via, schedd = await _submit_host(draft)
    reply = await draft.watcher.ask(via.key, TRACE, TraceArgs(schedd=schedd, host=host, user=draft.choices.submitter))
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    draft.host = via.name
    draft.title = f"{draft.intent.verb.label} {reply['host'] or 'any machine'}"
    order = TraceOrder(
        do="trace",
        schedd=schedd,
        host=reply["host"],
        user=reply["user"],
        patience=draft.choices.patience or PATIENCE,
        match_patience=draft.choices.patience or MATCH_PATIENCE,
    )
    for_a_match, otherwise = duration(order["match_patience"]), duration(order["patience"])
    draft.details += [
        ("As", f"{reply['user']}, {reply['why_user']}"),
        ("Job", "A script that prints its input. It asks for 1 CPU and 32 MB, of no busy slot."),
        ("Waits", f"At most {for_a_match} for a match, and {otherwise} at any other stage."),
    ]
    draft.add(via, "condor_submit, and follow the job through its stages", order)
    text = "If it stops, test the machine and the submit host"
    draft.steps.append(Step(via.key, text, investigates=True, always=True))
    removal = EndTraceOrder(do="end-trace", schedd=schedd)
    draft.steps.append(Step(via.key, "Remove the job and its folder, also if interrupted", removal, always=True))


async def _submit_host(draft: Draft) -> tuple[Machine, str]:
    """Returns an open machine with a schedd, and that schedd. The pool's only submit host is opened if need be."""
    state, wanted = draft.state, draft.intent.schedd
    in_pool = list(state.pool.schedds) if state.pool else []
    for machine in state.machines.values():
        for schedd in machine.schedds:
            is_in_pool = schedd in in_pool or not draft.watcher.other_pool
            if machine.link.state is LinkState.UP and is_in_pool and wanted in (None, schedd):
                return machine, schedd
    if wanted is None and len(in_pool) == 1:
        return await reach(draft, schedd_host(state, in_pool[0])), in_pool[0]
    if wanted:
        raise Problem(f"The schedd {wanted} runs on no open machine", "Name its machine with --host.")
    if in_pool:
        raise Problem("No open machine has a schedd to submit to", f"Open one of {listed(in_pool, 4)} first.")
    raise Problem("No open machine has a schedd to submit to", "Run this on a submit host, or name one with --host.")
