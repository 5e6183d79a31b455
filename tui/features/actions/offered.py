"""What `K` offers and what `r` plans, for whatever in sight is marked, selected or filtered."""

from dataclasses import replace

from ....actions import next_steps, offers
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
_ANY_VERB = Verb.HOLD  # a placeholder, which each offer replaces with its own verb


def marked(controller: ScreenController) -> Targets:
    """The marks in the current table, without those that a filter hides."""
    if controller.table is None:
        return Targets()
    return controller.table.marked_in_sight


def _for_targets(state: State, targets: Targets, permissions: Permissions, which: str) -> list[Offer]:
    found: list[Offer] = []
    if targets.jobs or targets.factories:
        factories, nodes = tuple(sorted(targets.factories)), tuple(sorted(targets.nodes))
        chosen = Intent(_ANY_VERB, jobs=tuple(targets.jobs), factories=factories, hosts=nodes)
        found += offers.for_jobs(state, chosen, permissions, which)
    return found + offers.for_hosts(state, targets.hosts, permissions, which)


def _is_in_a_slot(chosen: Selection) -> bool:
    if chosen.process:
        return chosen.process.role in (Role.STARTER, Role.JOB)
    return chosen.slot is not None


def _for_row(state: State, chosen: Selection, permissions: Permissions) -> list[Offer]:
    if chosen.rescue:
        return offers.for_rescue(chosen.rescue)
    if chosen.has_ended:
        return []
    machine, job = state.machine(chosen.host), chosen.job
    found: list[Offer] = []
    if machine and chosen.process:
        found += offers.for_process(machine, chosen.process, permissions)
    if job is None:
        return found
    if chosen.host and chosen.slot_name and _is_in_a_slot(chosen):
        there = Intent(_ANY_VERB, chosen.host, slot=chosen.slot_name, jobs=(job,), hosts=(chosen.host,))
        found += offers.for_jobs(state, there, permissions)
        if machine is None and chosen.slot:
            found += offers.for_closed_slot(chosen.slot, job, permissions)
    elif job.schedd:
        for_the_job = offers.for_rescued_job(state, job)
        for_the_job += offers.for_jobs(state, Intent(_ANY_VERB, jobs=(job,)), permissions)
        if chosen.pane == "slots":  # in the queue the job is what was chosen, so its shadow comes after it
            return for_the_job + found
        found += for_the_job
    return found


def _for_machine(state: State, host: str | None, permissions: Permissions) -> list[Offer]:
    if machine := state.machine(host):
        return offers.for_machine(state, machine, permissions)
    if host:
        return offers.for_closed_machine(state, host, permissions)
    return []


def _is_about_its_machine(chosen: Selection) -> bool:
    if chosen.is_about_jobs or chosen.rescue:
        return False
    return chosen.process is None or chosen.daemon in ("MASTER", "STARTD")


def _machine_of(state: State, chosen: Selection) -> str | None:
    """The row's machine. For a job in the queue, it is where the job runs or last ran."""
    job = state.pool.job(chosen.job) if state.pool else None
    if job and chosen.pane != "processes" and not chosen.slot:
        return job.machine or job.host or chosen.host
    return chosen.host


def shells_for(state: State, chosen: Selection, permissions: Permissions) -> list[Offer]:
    """The shells on offer: in the row's job first, and then on its machine."""
    in_job = next_steps.for_shell_in_job(state, chosen.job, chosen.slot, permissions)
    return in_job + next_steps.for_shell_on_machine(_machine_of(state, chosen))


def _takes_test_jobs(state: State, host: str) -> bool:
    if machine := state.machine(host):
        return machine.is_execute and not machine.is_windows
    return state.pool_machine(host) is not None


def _next_steps(state: State, chosen: Selection, permissions: Permissions, verb: Verb | None) -> list[Offer]:
    is_failed_dag = chosen.finding is not None and chosen.finding.kind == "dag-failed"
    found = next_steps.for_failed_dag(state, chosen.job, is_failed_dag)
    if chosen.rescue or chosen.has_ended:
        return found
    if machine := state.machine(chosen.host):
        if chosen.daemon not in (None, "MASTER") and not verb:
            found += next_steps.for_debug_logging(machine, only=chosen.daemon)
        elif verb or _is_about_its_machine(chosen):
            found += next_steps.for_debug_logging(machine)
    elif chosen.is_machine and chosen.host and permissions.may_administer(None):
        found += next_steps.for_debug_logging_of_closed(chosen.host)
    if chosen.host and (verb or _is_about_its_machine(chosen)) and _takes_test_jobs(state, chosen.host):
        found += offers.for_test_job(chosen.host)
    for label, intent in shells_for(state, chosen, permissions):
        # Whether an ordinary user may log in to a machine is not known, so that is offered only when asked for.
        if intent.verb is Verb.SHELL_IN_JOB or verb or permissions.may_administer(None):
            found.append((label, intent))
    return found


def offered(controller: ScreenController, permissions: Permissions, verb: Verb | None = None) -> list[Offer]:
    """The actions on offer, or only those of `verb`.

    If marks are in sight, only they count. A machine's verb that is asked for by name suits any row on that machine.
    """
    state, chosen, table = controller.state, controller.selection, controller.table
    if marks := marked(controller):
        found = _for_targets(state, marks, permissions, "with a mark")
        return [(label, intent) for label, intent in found if verb in (None, intent.verb)]
    if chosen.account:
        found = next_steps.for_account(state, chosen.account, chosen.users, permissions)
        return [(label, intent) for label, intent in found if verb in (None, intent.verb)]
    own = Targets()
    if table is not None and table.current is not None:
        own = table.targets_of([table.current])
    is_group = bool(chosen.jobs or chosen.factories) or len(own.jobs) > 1
    remedy = None
    if chosen.pane == "findings" and chosen.finding:
        remedy = chosen.finding.intent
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
    if not is_group:
        found += _next_steps(state, chosen, permissions, verb)
    return [(label, intent) for label, intent in dict.fromkeys(found) if verb in (None, intent.verb)]


def selected_finding(controller: ScreenController) -> Finding | None:
    """The selected row's finding. On the opening screen, before any row is chosen, it is the first finding."""
    chosen, table = controller.selection, controller.table
    if chosen.has_ended:
        return None
    if chosen.finding:
        return chosen.finding
    if about := _findings_about_row(controller, chosen):
        return max(about, key=lambda each: (remedy_of(controller, each) is not None, each.severity.rank))
    if table is not None and (table.cursor_used or table.filter or table.marked):
        return None
    if controller.view in _OPENING_VIEWS:
        return controller.finding
    return None


def _findings_about_row(controller: ScreenController, chosen: Selection) -> list[Finding]:
    """The active findings whose remedies name the row's jobs, or those on the machine that the row is."""
    active = [each for each in controller.state.findings if each.active]
    if chosen.is_about_jobs:
        keys = set(chosen.jobs or [chosen.job])
        return [each for each in active if each.intent and keys.intersection(each.intent.jobs)]
    if chosen.slot or chosen.process or chosen.rescue:
        return []
    table = controller.table
    if table is None or table.current is None or not chosen.host:
        return []
    return [each for each in active if each.host == chosen.host]


def remedy_of(controller: ScreenController, finding: Finding) -> Intent | None:
    """The finding's remedy, or else that of its cause.

    On a row of jobs, a remedy for jobs is narrowed to that row's. It is None if it names none of them.
    """
    causes = (each.intent for each in controller.state.findings if each.id == finding.caused_by)
    intent = finding.intent or next(causes, None)
    chosen = controller.selection
    if intent is None or not intent.verb.on_jobs:
        return intent
    if chosen.pane == "findings" or not chosen.is_about_jobs:
        return intent
    keys = set(chosen.jobs or [chosen.job])
    own = tuple(job for job in intent.jobs if job in keys)
    return replace(intent, jobs=own) if own else None
