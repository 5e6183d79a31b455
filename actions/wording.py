"""A plan and its outcome in words, the same for the screen and for the command line."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from ..model.order import job_order
from ..model.plan import (
    Loss,
    Obstacle,
    Plan,
    PlanEnding,
    PlanOption,
    PlanOutcome,
    Rescued,
    Sandbox,
    Step,
    StepReport,
    StepState,
)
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
    for text, weight in rows:
        yield Row(label, text, weight, hang)
        label = ""  # only the first row has one


def obstacle_rows(obstacle: Obstacle, name_of: Callable[[PlanOption], str]) -> Iterator[Row]:
    yield Row("Cannot", obstacle.why.rstrip(".") + ".", "critical")
    if cure := obstacle.cure_naming(name_of):
        yield Row("", cure)


def plan_rows(plan: Plan, names: Mapping[str, str]) -> Iterator[Row]:
    """Yields the rows of a plan. The cost comes first, because a small screen may not show the rest.

    `names` gives each machine's name by its key.
    """
    yield Row("Host", plan.host, "strong")
    details = [Row(label, text) for label, text in plan.details]
    is_short = sum(len(row.text) // 70 + 1 for row in details) <= SHORT_DETAILS
    if is_short:
        yield from details
    if plan.steps:
        yield Row("Cost", *_total_cost(plan))
        yield from (Row("", f"DELETED: {what}", "critical") for what in plan.deletions)
        losses = heapq.nsmallest(MOST_LOSSES, plan.losses, key=_gravest_first)
        yield from map(_loss_row, losses)
        if len(plan.losses) > len(losses):
            yield Row("", f"and {len(plan.losses) - len(losses):,} more")
    if not is_short:
        yield from details
    yield from _labelled("Rescue", _rescue(plan))
    steps: list[tuple[str, Weight]] = []
    for index, step in enumerate(plan.steps):
        text = step_text(plan, index, names)
        if step.skip:
            steps.append((f"{text} [skipped: {step.skip}]", "muted"))
        else:
            steps.append((text, "plain"))
    yield from _labelled("Steps", steps, hang=3)
    yield from (Row("Note", note) for note in plan.notes)


def step_text(plan: Plan, index: int, names: Mapping[str, str]) -> str:
    step: Step = plan.steps[index]
    host = names.get(step.host, step.host)
    if host == plan.host:
        return f"{index + 1}. {step.text}"
    return f"{index + 1}. On {host}: {step.text}"


def _total_cost(plan: Plan) -> tuple[str, Weight]:
    if not plan.losses:
        return "No job is stopped.", "warning" if plan.deletions else "good"
    users = sorted({loss.user or "an unknown user" for loss in plan.losses})
    return f"{counted(plan.jobs_stopped, 'job')} of {', '.join(users)}; {_run_time_lost(plan)}.", "warning"


def _run_time_lost(plan: Plan) -> str:
    known = [loss.run_time for loss in plan.losses if loss.run_time is not None]
    if not known:
        return "its run time is lost"
    if len(known) < len(plan.losses):
        return f"over {duration(sum(known))} of run time is lost"
    if not any(known):
        return "no run time is lost"
    return f"{duration(sum(known))} of run time is lost"


def _gravest_first(loss: Loss) -> tuple[bool, bool, str]:
    return not loss.deletes, loss.slot is None, job_order(loss.job.id if loss.job else "")


def _loss_row(loss: Loss) -> Row:
    about: list[str] = []
    if loss.user:
        about.append(loss.user)
    if loss.run_time:
        about.append(duration(loss.run_time))
    job = job_label(loss.job, loss.slot)
    if about:
        job += f" ({', '.join(about)})"
    weight = "critical" if loss.deletes else "plain"
    return Row("", f"{job} {loss.fate}", weight)


def _amount(sandboxes: list[Sandbox]) -> str | None:
    if any(each.size is None for each in sandboxes):
        return None
    amount = size(sum(each.size or 0 for each in sandboxes))
    files = counted(sum(each.files or 0 for each in sandboxes), "file")
    if any(each.at_least for each in sandboxes):
        return f"at least {amount} in {files}"
    return f"{amount} in {files}"


def _rescue(plan: Plan) -> list[tuple[str, Weight]]:
    saved = [each for each in plan.sandboxes if each.saved]
    given_up = [each for each in plan.sandboxes if not each.saved and each.ended]
    running = [each for each in plan.sandboxes if not each.saved and not each.ended]
    rows: list[tuple[str, Weight]] = []
    if saved and plan.rescue_dir:
        place = plan.rescue_dir.path
        if plan.rescue_dir.host != plan.host:
            place = f"{plan.rescue_dir.host}:{place}"
        if plan.rescue_dir.free is not None:
            place += f" ({size(plan.rescue_dir.free)} free)"
        amount = _amount(saved) or f"{counted(len(saved), 'sandbox', 'sandboxes')}, not measured,"
        rows.append((f"{amount} to {place}", "plain"))
    if given_up:
        rows.append((f"NOT saved: the results of {_jobs(given_up, 'ended job')}", "critical"))
    if running:
        rows.append((f"Not saved: the files of {_jobs(running, 'running job')}", "muted"))
    return rows


def _jobs(sandboxes: list[Sandbox], noun: str) -> str:
    jobs = counted(len(sandboxes), noun)
    if amount := _amount(sandboxes):
        return f"{jobs} ({amount})"
    return jobs


def progress_text(report: StepReport) -> str:
    if report.total is None or report.done is None:
        return report.text
    if report.in_bytes:
        return f"{report.text}: {size(report.done)} of {size(report.total)}"
    return f"{report.text}: {report.done:.0f} of {report.total:.0f} s"


def weight_of(state: StepState) -> Weight:
    return _WEIGHTS[state]


def outcome_rows(outcome: PlanOutcome) -> Iterator[Row]:
    weights: Mapping[PlanEnding, Weight] = {
        PlanEnding.DONE: "good",
        PlanEnding.STOPPED: "warning",
        PlanEnding.FAILED: "critical",
    }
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
