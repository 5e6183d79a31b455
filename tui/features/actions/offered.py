"""What `K` offers and what `r` plans, for whatever is marked, selected or filtered."""

from dataclasses import replace

from ....actions import offers
from ....actions.offers import Offer
from ....model.finding import Finding
from ....model.intent import Intent, Verb
from ....model.process import Role
from ....model.state import State
from ....widgets.base.marked import Targets
from ....widgets.base.selection import Selection
from ...feature import ScreenController

_OPENING_VIEWS = ("slots", "pool")


def _for_targets(state: State, targets: Targets, which: str) -> list[Offer]:
    found: list[Offer] = []
    schedds = sorted({str(job.schedd) for job in targets.jobs})
    for schedd in schedds:
        ids = [job.id for job in targets.jobs if job.schedd == schedd]
        where = f"{which} at {schedd}" if len(schedds) > 1 else which
        found += offers.for_jobs(state, schedd, ids, targets.nodes, where)
    if targets.hosts:
        found += offers.for_hosts(state, targets.hosts, which)
    return found


def delivery_of(state: State, chosen: Selection) -> list[Offer]:
    job = chosen.job
    return offers.for_rescued_job(state, job.schedd, job.id) if job and job.schedd else []


def _for_row(state: State, chosen: Selection) -> list[Offer]:
    if chosen.rescue:
        return offers.for_rescue(chosen.rescue)
    machine = state.machine(chosen.host)
    found = offers.for_process(machine, chosen.process) if machine and chosen.process else []
    in_slot = chosen.process.role in (Role.STARTER, Role.JOB) if chosen.process else chosen.slot is not None
    if chosen.job and chosen.host and chosen.slot_name and in_slot:
        found += offers.for_job(chosen.host, chosen.slot_name, chosen.job.id)
        if machine is None:
            found += offers.for_closed_slot(chosen.host, chosen.slot_name, chosen.job.id)
    elif chosen.job and (schedd := chosen.job.schedd):
        for_the_job = delivery_of(state, chosen) + offers.for_job(schedd, None, chosen.job.id)
        # In the queue the job is what was chosen, and its shadow comes after it.
        found = for_the_job + found if chosen.pane == "slots" else found + for_the_job
    return found


def _for_machine(state: State, host: str | None) -> list[Offer]:
    if machine := state.machine(host):
        return offers.for_machine(machine)
    return offers.for_closed_machine(host) if host else []


def _is_about_its_machine(chosen: Selection) -> bool:
    if chosen.job or chosen.jobs or chosen.has_ended or chosen.rescue:
        return False
    return chosen.process is None or chosen.daemon in ("MASTER", "STARTD")


def offered(controller: ScreenController, verb: Verb | None = None) -> list[Offer]:
    """Marks come before all else. A verb that is asked for by name is offered whatever the pool last said."""
    state, chosen, table = controller.state, controller.selection, controller.table
    if table is not None and table.marked:
        found = _for_targets(state, table.marked, "with a mark")
        return [(label, intent) for label, intent in found if verb in (None, intent.verb)]
    own = table.targets_of([table.current]) if table is not None and table.current is not None else Targets()
    is_group = bool(chosen.jobs) or len(own.jobs) > 1
    if chosen.pane == "findings" and chosen.finding and chosen.finding.intent and chosen.finding.intent.jobs:
        remedy = chosen.finding.intent
        found = offers.for_jobs(state, remedy.host, remedy.jobs, which="of this finding")
    elif is_group:
        found = _for_targets(state, own, "of this group")
    else:
        found = _for_row(state, chosen)
    if table is not None and table.filter and not table.busy:
        shown = table.targets_shown
        if len(shown) > len(own):
            found += _for_targets(state, shown, "that the filter shows")
    if verb or (_is_about_its_machine(chosen) and not is_group):
        found += _for_machine(state, chosen.host)
    if verb:
        return [(label, intent) for label, intent in dict.fromkeys(found) if intent.verb is verb]
    return [(label, intent) for label, intent in dict.fromkeys(found) if offers.suits_the_pool(intent, state)]


def selected_finding(controller: ScreenController) -> Finding | None:
    """The selected row's own. Only on the opening screen, before any row is chosen, is it the first finding."""
    chosen, table = controller.selection, controller.table
    if chosen.finding:
        return chosen.finding
    active = [each for each in controller.state.findings if each.active]
    if chosen.job or chosen.jobs:
        keys = set(chosen.jobs or [chosen.job])
        about = [each for each in active if each.intent and each.intent.jobs and keys & set(each.job_keys)]
    elif chosen.has_ended or chosen.slot or chosen.process or chosen.rescue or table is None or table.current is None:
        about = []
    else:
        about = [each for each in active if each.host == chosen.host]
    if about:
        return max(about, key=lambda each: (each.intent is not None, each.severity.rank))
    is_untouched = table is None or not (table.cursor_used or table.filter or table.marked)
    return controller.finding if is_untouched and controller.view in _OPENING_VIEWS else None


def remedy_of(controller: ScreenController, finding: Finding) -> Intent | None:
    """A symptom's is that of its cause. On a row of jobs, it is for that row's jobs alone."""
    causes = (each.intent for each in controller.state.findings if each.id == finding.caused_by)
    intent = finding.intent or next(causes, None)
    chosen = controller.selection
    if intent and intent.jobs and chosen.pane != "findings":
        ids = {job.id for job in chosen.jobs or [chosen.job] if job}
        if own := tuple(job for job in intent.jobs if job in ids):
            return replace(intent, jobs=own)
    return intent
