"""What the plan dialog says, before, during and after the run."""

from collections.abc import Iterable, Mapping

from ....actions import wording
from ....actions.planner import PAST
from ....model.plan import Outcome, Plan, Saving, StepReport, StepState
from ....themes.tones import Tone
from ....widgets.base.cells import gauge
from ....widgets.base.page import Paragraph
from ....widgets.base.spans import Span, joined

_LABEL = 10
_SAVING = {Saving.ENDED: "ended jobs", Saving.ALL: "running jobs too", Saving.NONE: "NOTHING"}
_KEYS_FOR_OPTIONS = {"with --rescue DIR": "with the key d", "--no-rescue": "saving NOTHING (key s)"}


def _paragraphs(rows: Iterable[wording.Row]) -> list[Paragraph]:
    return [
        Paragraph([(row.label.ljust(_LABEL), Tone.HEADING), (row.text, Tone(row.weight))], _LABEL + row.hang)
        for row in rows
    ]


def plan_page(plan: Plan, names: Mapping[str, str]) -> list[Paragraph]:
    obstacle = [wording.Row("Dry run", PAST.why, "warning")] if plan.obstacle == PAST else wording.obstacle_rows(plan)
    return _paragraphs([*map(_with_keys, obstacle), *wording.plan_rows(plan, names)])


def _with_keys(row: wording.Row) -> wording.Row:
    """A cure names the command line's options, which in the dialog are keys."""
    for option, key in _KEYS_FOR_OPTIONS.items():
        row = row._replace(text=row.text.replace(option, key))
    return row


def run_page(
    plan: Plan, names: Mapping[str, str], reports: Mapping[int, StepReport], outcome: Outcome | None
) -> list[Paragraph]:
    page = [*_paragraphs(wording.outcome_rows(outcome)), Paragraph()] if outcome else []
    for index in range(len(plan.steps)):
        report = reports.get(index, StepReport(index, StepState.WAITING))
        state = "not taken" if outcome and report.state is StepState.WAITING else report.state.value
        tone = Tone(wording.weight_of(report.state))
        text = wording.step_text(plan, index, names)
        page.append(Paragraph([(state.ljust(_LABEL), tone), (text, Tone.MUTED if outcome else Tone.PLAIN)], _LABEL + 3))
        if report.text and report.state is not StepState.DONE:
            bar = (
                [*gauge(min(1, (report.done or 0) / report.total), 12, Tone.ACCENT), (" ", tone)]
                if report.total
                else []
            )
            said = (wording.progress_text(report), tone)
            page.append(Paragraph([(" " * (_LABEL + 3), tone), *bar, said], _LABEL + 3))
    return page


def options_line(plan: Plan) -> list[Span]:
    choices = plan.choices
    options = [
        ("saving" in plan.offers, "s", f"save: {_SAVING[choices.saving]}"),
        (any(each.saved for each in plan.sandboxes), "d", "folder"),
        ("hold" in plan.offers, "h", f"hold the job: {'yes' if choices.hold else 'no'}"),
        (
            "even_if_stopped" in plan.offers,
            "f",
            "only continue it" if choices.even_if_stopped else f"{plan.intent.verb.value} it anyway",
        ),
    ]
    return joined(([(key, Tone.KEY), (f" {text}", Tone.PLAIN)] for shown, key, text in options if shown), "   ")
