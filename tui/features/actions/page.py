"""What the plan dialog says, before, during and after the run."""

from collections.abc import Iterable, Mapping

from ....actions import wording
from ....actions.planner import PAST
from ....model.plan import Obstacle, Plan, PlanOption, PlanOutcome, Saving, StepReport, StepState
from ....themes.tones import Tone
from ....widgets.base.cells import gauge
from ....widgets.base.page import Paragraph
from ....widgets.base.spans import Span, joined

_LABEL = 10
_LINE_INDENT = _LABEL + 3
_SAVING = {Saving.ENDED: "ended jobs", Saving.ALL: "running jobs too", Saving.NONE: "NOTHING"}
_KEYS_FOR_OPTIONS = {
    PlanOption.RESCUE_DIR: ("the key {}", "plan.folder"),
    PlanOption.NO_RESCUE: ("saving NOTHING (key {})", "plan.saving"),
    PlanOption.DISCARD: ("the key {}", "plan.discard"),
    PlanOption.FINISH_JOBS: ("letting the jobs finish (key {})", "plan.finish-jobs"),
    PlanOption.EVEN_IF_STOPPED: ("the key {}", "plan.force"),
}


def _paragraphs(rows: Iterable[wording.Row]) -> list[Paragraph]:
    return [
        Paragraph([(row.label.ljust(_LABEL), Tone.HEADING), (row.text, Tone(row.weight))], _LABEL + row.hang)
        for row in rows
    ]


def plan_page(plan: Plan, names: Mapping[str, str], keys: Mapping[str, str]) -> list[Paragraph]:
    return _paragraphs([*_obstacle_rows(plan.obstacle, keys), *wording.plan_rows(plan, names)])


def _obstacle_rows(obstacle: Obstacle | None, keys: Mapping[str, str]) -> Iterable[wording.Row]:
    def name_of(option: PlanOption) -> str:
        words, binding = _KEYS_FOR_OPTIONS[option]
        return words.format(keys[binding])

    if obstacle is None:
        return []
    if obstacle == PAST:
        return [wording.Row("Dry run", PAST.why, "warning")]
    return wording.obstacle_rows(obstacle, name_of)


def run_page(
    plan: Plan, names: Mapping[str, str], reports: Mapping[int, StepReport], outcome: PlanOutcome | None
) -> list[Paragraph]:
    page: list[Paragraph] = []
    if outcome:
        page += [*_paragraphs(wording.outcome_rows(outcome)), Paragraph()]
    for index in range(len(plan.steps)):
        report = reports.get(index, StepReport(index, StepState.WAITING))
        state = report.state.value
        if outcome and report.state is StepState.WAITING:
            state = "not taken"
        tone = Tone(wording.weight_of(report.state))
        text = wording.step_text(plan, index, names)
        page.append(Paragraph([(state.ljust(_LABEL), tone), (text, Tone.MUTED if outcome else Tone.PLAIN)], _LABEL + 3))
        for line in report.lines:
            seen = (line.text, Tone(wording.weight_of(line.state)))
            page.append(Paragraph([(" " * _LINE_INDENT, tone), seen], _LINE_INDENT + 4))
        is_said_by_a_line = bool(report.lines) and report.state is StepState.FAILED
        if report.text and report.state is not StepState.DONE and not is_said_by_a_line:
            bar: list[Span] = []
            if report.total:
                bar = [*gauge(min(1, (report.done or 0) / report.total), 12, Tone.ACCENT), (" ", tone)]
            said = (wording.progress_text(report), tone)
            page.append(Paragraph([(" " * (_LABEL + 3), tone), *bar, said], _LABEL + 3))
    return page


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def options_line(plan: Plan, keys: Mapping[str, str]) -> list[Span]:
    """The line of keys that change this plan. `keys` gives each binding's key by its id."""
    choices = plan.choices
    force = f"{plan.intent.verb.label.lower()} it anyway"
    if choices.even_if_stopped:
        force = "only continue it"
    offered = set(plan.offers)
    if any(each.saved for each in plan.sandboxes):
        offered.add("rescue_dir")
    if plan.question:
        offered.add("value")
    options = [
        ("value", "plan.edit", "another value"),
        ("finish_jobs", "plan.finish-jobs", f"let jobs finish: {_yes_or_no(choices.finish_jobs)}"),
        ("submitter", "plan.edit", "another user"),
        ("reason", "plan.edit", "reason"),
        ("requests", "plan.edit", "requests"),
        ("release", "plan.release", f"then release: {_yes_or_no(choices.release)}"),
        ("saving", "plan.saving", f"save: {_SAVING[choices.saving]}"),
        ("rescue_dir", "plan.folder", "folder"),
        ("hold", "plan.hold", f"hold the job: {_yes_or_no(choices.hold)}"),
        ("deliver", "plan.deliver", f"deliver: {_yes_or_no(choices.deliver)}"),
        ("discard", "plan.discard", f"delete only copies: {_yes_or_no(choices.discard)}"),
        ("even_if_stopped", "plan.force", force),
        ("vacate_time", "plan.vacate-time", "cut the wait short" if choices.vacate_time is None else "wait in full"),
        ("open_nodes", "plan.open", "look over SSH" if not choices.open_nodes else "do not look over SSH"),
    ]
    shown = [(keys[name], text) for choice, name, text in options if choice in offered]
    return joined(([(key, Tone.KEY), (f" {text}", Tone.PLAIN)] for key, text in shown), "   ")
