"""A plan and its outcome in words, the same for the screen and for the command line."""

import heapq
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from ..model.order import job_order
from ..model.plan import Ending, Loss, Outcome, Plan, Rescued, Sandbox, Step, StepReport, StepState
from ..model.text import counted, duration, size
from .draft import job_label

Weight = Literal["plain", "strong", "muted", "good", "warning", "critical"]

MOST_LOSSES = 100
SHORT_DETAILS = 12  # lines; longer ones come after the cost

_WEIGHTS: Mapping[StepState, Weight] = {
    StepState.WAITING: "plain",
    StepState.RUNNING: "strong",
    StepState.DONE: "good",
    StepState.NO_EFFECT: "warning",
    StepState.SKIPPED: "muted",
    StepState.FAILED: "critical",
}


class Row(NamedTuple):
    label: str
    text: str
    weight: Weight = "plain"
    hang: int = 0  # the indent of its further lines, where it is wrapped


def _labelled(label: str, rows: list[tuple[str, Weight]], hang: int = 0) -> Iterator[Row]:
    return (Row("" if index else label, *row, hang) for index, row in enumerate(rows))


def obstacle_rows(plan: Plan) -> Iterator[Row]:
    if plan.obstacle:
        yield Row("Cannot", plan.obstacle.why.rstrip(".") + ".", "critical")
        if plan.obstacle.cure:
            yield Row("", plan.obstacle.cure)


def plan_rows(plan: Plan, names: Mapping[str, str]) -> Iterator[Row]:
    """`names` gives each machine's name by its key. The cost comes first: a small screen may not show the rest."""
    yield Row("Host", plan.host, "strong")
    details = [Row(label, text) for label, text in plan.details]
    is_short = sum(len(row.text) // 70 + 1 for row in details) <= SHORT_DETAILS
    if is_short:
        yield from details
    if plan.steps:
        yield Row("Cost", *_total_cost(plan))
        yield from (Row("", f"DELETED: {what}", "critical") for what in plan.deletions)
        losses = heapq.nsmallest(MOST_LOSSES, plan.losses, key=_gravest_first)
        yield from (Row("", _loss(loss), "critical" if loss.deletes else "plain") for loss in losses)
        if len(plan.losses) > len(losses):
            yield Row("", f"and {len(plan.losses) - len(losses):,} more")
    if not is_short:
        yield from details
    yield from _labelled("Rescue", _rescue(plan))
    steps: list[tuple[str, Weight]] = []
    for index, step in enumerate(plan.steps):
        text = step_text(plan, index, names)
        steps.append((f"{text} [skipped: {step.skip}]", "muted") if step.skip else (text, "plain"))
    yield from _labelled("Steps", steps, hang=3)
    yield from (Row("Note", note) for note in plan.notes)


def step_text(plan: Plan, index: int, names: Mapping[str, str]) -> str:
    step: Step = plan.steps[index]
    host = names.get(step.host, step.host)
    return f"{index + 1}. {step.text}" if host == plan.host else f"{index + 1}. On {host}: {step.text}"


def _total_cost(plan: Plan) -> tuple[str, Weight]:
    if not plan.losses:
        return "No job is stopped.", "warning" if plan.deletions else "good"
    users = sorted({loss.user or "an unknown user" for loss in plan.losses})
    known = [loss.run_time for loss in plan.losses if loss.run_time is not None]
    if len(known) == len(plan.losses):
        lost = f"{duration(sum(known))} of run time is lost" if any(known) else "no run time is lost"
    else:
        lost = f"over {duration(sum(known))} of run time is lost" if known else "its run time is lost"
    return f"{counted(plan.jobs_stopped, 'job')} of {', '.join(users)}; {lost}.", "warning"


def _gravest_first(loss: Loss) -> tuple[bool, bool, str]:
    return not loss.deletes, loss.slot is None, job_order(loss.job.id if loss.job else "")


def _loss(loss: Loss) -> str:
    about = ", ".join(filter(None, [loss.user, duration(loss.run_time) if loss.run_time else None]))
    return f"{job_label(loss.job, loss.slot)}{f' ({about})' if about else ''} {loss.fate}"


def _amount(sandboxes: list[Sandbox]) -> str | None:
    if any(each.size is None for each in sandboxes):
        return None
    amount = size(sum(each.size or 0 for each in sandboxes))
    files = counted(sum(each.files or 0 for each in sandboxes), "file")
    return f"{'at least ' if any(each.at_least for each in sandboxes) else ''}{amount} in {files}"


def _rescue(plan: Plan) -> list[tuple[str, Weight]]:
    saved = [each for each in plan.sandboxes if each.saved]
    given_up = [each for each in plan.sandboxes if not each.saved and each.ended]
    running = [each for each in plan.sandboxes if not each.saved and not each.ended]
    rows: list[tuple[str, Weight]] = []
    if saved and plan.rescue_dir:
        free = "" if plan.rescue_dir.free is None else f" ({size(plan.rescue_dir.free)} free)"
        place = (
            plan.rescue_dir.path
            if plan.rescue_dir.host == plan.host
            else f"{plan.rescue_dir.host}:{plan.rescue_dir.path}"
        )
        amount = _amount(saved) or f"{counted(len(saved), 'sandbox', 'sandboxes')}, not measured,"
        rows.append((f"{amount} to {place}{free}", "plain"))
    if given_up:
        rows.append((f"NOT saved: the results of {_jobs(given_up, 'ended job')}", "critical"))
    if running:
        rows.append((f"Not saved: the files of {_jobs(running, 'running job')}", "muted"))
    return rows


def _jobs(sandboxes: list[Sandbox], noun: str) -> str:
    amount = _amount(sandboxes)
    return counted(len(sandboxes), noun) + (f" ({amount})" if amount else "")


def progress_text(report: StepReport) -> str:
    if report.total is None or report.done is None:
        return report.text
    if report.in_bytes:
        return f"{report.text}: {size(report.done)} of {size(report.total)}"
    return f"{report.text}: {report.done:.0f} of {report.total:.0f} s"


def weight_of(state: StepState) -> Weight:
    return _WEIGHTS[state]


def outcome_rows(outcome: Outcome) -> Iterator[Row]:
    weights: Mapping[Ending, Weight] = {Ending.DONE: "good", Ending.STOPPED: "warning", Ending.FAILED: "critical"}
    yield Row(outcome.ending.value.capitalize(), outcome.text, weights[outcome.ending])
    for result in outcome.results:
        label = f"{result.count:,}".rjust(8)
        yield Row(label, f"{result.text}: {', '.join(result.names)}", "plain" if result.done else "warning")
    for rescued in outcome.rescued:
        yield from _rescued_rows(rescued)
    yield from (Row("Note", note, "warning") for note in outcome.notes)


def _rescued_rows(rescued: Rescued) -> Iterator[Row]:
    job = job_label(rescued.job, None)
    yield Row("Rescued", f"{job[0].upper()}{job[1:]} of {rescued.owner} {rescued.ending}.", "strong")
    yield Row("", f"{counted(rescued.files, 'file')} ({size(rescued.size)}) on {rescued.host} in")
    yield Row("", rescued.path, "strong")
    if rescued.left_out:
        yield Row("", f"Left out: {'; '.join(rescued.left_out)}", "muted")
    if rescued.output_in_place:
        yield Row("", f"Its output is not among them: it wrote that to {rescued.output_in_place}.")
    if rescued.delivery and not rescued.is_delivered:
        yield Row("", f"To bring them to {rescued.owner} and complete the job, run on the submit host:")
        yield Row("", rescued.delivery, "strong")
