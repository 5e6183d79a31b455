"""What `K` offers and what `r` plans, for whatever in sight is marked, selected or filtered."""

from dataclasses import replace

from ....actions import offers
from ....actions.offers import Offer
from ....actions.permissions import Permissions
from ....model.finding import Finding
from ....model.intent import Intent
from ....model.process import Role
from ....model.state import State
from ....model.verbs import Verb
from ....widgets.base.marked import Targets
from ....widgets.base.selection import Selection
from ...feature import ScreenController

_OPENING_VIEWS = ("slots", "pool")
_ANY_VERB = Verb.HOLD  # each offer puts in its own


def marked(controller: ScreenController) -> Targets:
    """A mark that a filter hides does not count."""
    return controller.table.marked_in_sight if controller.table is not None else Targets()


def _for_targets(state: State, targets: Targets, permissions: Permissions, which: str) -> list[Offer]:
    found: list[Offer] = []
    if targets.jobs or targets.factories:
        factories, nodes = tuple(sorted(targets.factories)), tuple(sorted(targets.nodes))
        chosen = Intent(_ANY_VERB, jobs=tuple(targets.jobs), factories=factories, hosts=nodes)
        found += offers.for_jobs(state, chosen, permissions, which)
    return found + offers.for_hosts(state, targets.hosts, permissions, which)


def _for_row(state: State, chosen: Selection, permissions: Permissions) -> list[Offer]:
    if chosen.rescue:
        return offers.for_rescue(chosen.rescue)
    if chosen.has_ended:
        return []
    machine, job = state.machine(chosen.host), chosen.job
    found = offers.for_process(machine, chosen.process, permissions) if machine and chosen.process else []
    if job is None:
        return found
    in_slot = chosen.process.role in (Role.STARTER, Role.JOB) if chosen.process else chosen.slot is not None
    if chosen.host and chosen.slot_name and in_slot:
        there = Intent(_ANY_VERB, chosen.host, slot=chosen.slot_name, jobs=(job,), hosts=(chosen.host,))
        found += offers.for_jobs(state, there, permissions)
        if machine is None and chosen.slot:
            found += offers.for_closed_slot(chosen.slot, job, permissions)
    elif job.schedd:
        for_the_job = offers.for_rescued_job(state, job)
        for_the_job += offers.for_jobs(state, Intent(_ANY_VERB, jobs=(job,)), permissions)
        # In the queue the job is what was chosen, and its shadow comes after it.
        found = for_the_job + found if chosen.pane == "slots" else found + for_the_job
    return found


def _for_machine(state: State, host: str | None, permissions: Permissions) -> list[Offer]:
    if machine := state.machine(host):
        return offers.for_machine(state, machine, permissions)
    return offers.for_closed_machine(state, host, permissions) if host else []


def _is_about_jobs(chosen: Selection) -> bool:
    return bool(chosen.job or chosen.jobs or chosen.factories or chosen.has_ended)


def _is_about_its_machine(chosen: Selection) -> bool:
    if _is_about_jobs(chosen) or chosen.rescue:
        return False
    return chosen.process is None or chosen.daemon in ("MASTER", "STARTD")


def offered(controller: ScreenController, permissions: Permissions, verb: Verb | None = None) -> list[Offer]:
    """The marks in sight come before all else. A machine's verb that is asked for by name suits any row on it."""
    state, chosen, table = controller.state, controller.selection, controller.table
    if marks := marked(controller):
        found = _for_targets(state, marks, permissions, "with a mark")
        return [(label, intent) for label, intent in found if verb in (None, intent.verb)]
    own = table.targets_of([table.current]) if table is not None and table.current is not None else Targets()
    is_group = bool(chosen.jobs or chosen.factories) or len(own.jobs) > 1
    remedy = chosen.finding.intent if chosen.pane == "findings" and chosen.finding else None
    if remedy and remedy.verb.on_jobs:
        found = offers.for_jobs(state, remedy, permissions, "of this finding")
    elif is_group:
        found = _for_targets(state, own, permissions, "of this group")
    else:
        found = _for_row(state, chosen, permissions)
    if table is not None and table.filter and not table.busy:
        shown = table.targets_shown
        if len(shown) > len(own):
            found += _for_targets(state, shown, permissions, "that the filter shows")
    if not is_group and (verb or _is_about_its_machine(chosen)):
        found += _for_machine(state, chosen.host, permissions)
    return [(label, intent) for label, intent in dict.fromkeys(found) if verb in (None, intent.verb)]


def selected_finding(controller: ScreenController) -> Finding | None:
    """The selected row's own. Only on the opening screen, before any row is chosen, is it the first finding."""
    chosen, table = controller.selection, controller.table
    if chosen.has_ended:
        return None
    if chosen.finding:
        return chosen.finding
    active = [each for each in controller.state.findings if each.active]
    if _is_about_jobs(chosen):
        keys = set(chosen.jobs or [chosen.job])
        about = [each for each in active if each.intent and keys.intersection(each.intent.jobs)]
    elif chosen.slot or chosen.process or chosen.rescue or table is None or table.current is None:
        about = []
    else:
        about = [each for each in active if chosen.host and each.host == chosen.host]
    if about:
        return max(about, key=lambda each: (each.intent is not None, each.severity.rank))
    is_untouched = table is None or not (table.cursor_used or table.filter or table.marked)
    return controller.finding if is_untouched and controller.view in _OPENING_VIEWS else None


def remedy_of(controller: ScreenController, finding: Finding) -> Intent | None:
    """A symptom's is that of its cause. On a row of jobs, one for jobs is for that row's alone, or there is none."""
    causes = (each.intent for each in controller.state.findings if each.id == finding.caused_by)
    intent = finding.intent or next(causes, None)
    chosen = controller.selection
    if intent is None or not intent.verb.on_jobs or chosen.pane == "findings" or not _is_about_jobs(chosen):
        return intent
    keys = set(chosen.jobs or [chosen.job])
    own = tuple(job for job in intent.jobs if job in keys)
    return replace(intent, jobs=own) if own else None
