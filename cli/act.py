"""What the commands that act share: show the plan, get consent, carry it out, tell the result."""

import argparse
import asyncio
import math
import shlex
import shutil
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from ..actions import wording
from ..actions.draft import READ_ONLY
from ..actions.planner import make_plan
from ..actions.runner import Execution
from ..engine.config.settings import Config
from ..engine.engine import LOCAL, Engine
from ..engine.opening import build_engine
from ..engine.why.story import tell_story
from ..model.intent import Intent
from ..model.machine import LinkState, Machine
from ..model.plan import Choices, Plan, PlanEnding, Saving, StepReport, StepState
from ..model.problem import Problem
from ..model.prompts import SecretQuestion
from ..model.state import State
from ..model.text import counted, printable
from ..model.verbs import Verb
from .prompts import TerminalPrompter
from .rescues import rescue_dir_of

SEEN, DECLINED, FAILED = 0, 1, 2  # a Problem, raised before anything is done, exits with 3
CONNECTING = 120  # seconds; a password may have to be typed
SETTLING = 3

Choose = Callable[[Engine, Machine], Awaitable[Intent]]


def act(options: argparse.Namespace, config: Config, choose: Choose) -> int:
    """Plans what `choose` returns, and carries it out. `choose` is given the machine of --host, or else this one."""
    return asyncio.run(_act(options, config, choose))


def _choices(options: argparse.Namespace, config: Config) -> Choices:
    given = vars(options)
    saving = Saving.ENDED
    if given.get("no_rescue"):
        saving = Saving.NONE
    elif given.get("rescue_running"):
        saving = Saving.ALL

    vacate_time = given.get("vacate_time")
    if vacate_time is not None:
        vacate_time = math.ceil(vacate_time)
    return Choices(
        saving=saving,
        rescue_dir=rescue_dir_of(options, config),
        hold=not given.get("no_hold"),
        even_if_stopped=given.get("even_if_stopped", False),
        vacate_time=vacate_time,
        reason=printable(given.get("reason") or ""),
        finish_jobs=given.get("finish_jobs", False),
        deliver=given.get("deliver", False),
        submitter=given.get("submitter"),
        patience=given.get("patience"),
    )


async def _act(options: argparse.Namespace, config: Config, choose: Choose) -> int:
    engine = build_engine(options, config)
    prepare_to_act(engine, options)
    async with engine:
        machine = await target_machine(engine, next(iter(options.hosts), None))
        plan = await make_plan(engine, await choose(engine, machine), _choices(options, config))
        names = host_names(engine)
        show_plan(plan, names)
        if plan.obstacle:
            raise Problem(plan.obstacle.why, f"{plan.obstacle.cure} {_command_for(plan.instead, engine.state)}".strip())
        if options.confirm is not None and not (plan.is_named_by(options.confirm) or options.confirm == machine.key):
            raise Problem(f"--confirm names {options.confirm}, but the plan is for {plan.host}", "Nothing was done.")
        if (code := await exit_without_acting(plan, options)) is not None:
            return code
        return await carry_out(engine, plan, names)


def prepare_to_act(engine: Engine, options: argparse.Namespace) -> None:
    engine.prompter.to = TerminalPrompter()
    if engine.config.read_only and not options.dry_run:
        raise Problem(READ_ONLY.why, "--dry-run shows the plan.")


def host_names(engine: Engine) -> dict[str, str]:
    return {each.key: each.name for each in engine.state.machines.values()}


async def exit_without_acting(plan: Plan, options: argparse.Namespace) -> int | None:
    """Returns the exit code of a dry run or a refusal, or None once the user has consented."""
    if options.dry_run:
        say("Dry run: nothing was done.")
        return SEEN
    if not await consent(plan, options):
        say("Cancelled: nothing was done.")
        return DECLINED
    return None


async def target_machine(engine: Engine, host: str | None) -> Machine:
    key = host or LOCAL
    # An execute node often has no right to hold a job, while the submit host that we may be on has.
    if host and shutil.which("condor_hold"):
        engine.open_local()

    def has_news(state: State) -> bool:
        machine = state.machines.get(key)
        return machine is not None and (machine.link.state is LinkState.DOWN or machine.time > 0)

    await engine.until(has_news, CONNECTING)
    machine = engine.state.machines.get(key) or Machine(key, key)
    if not machine.time:
        raise Problem(f"{key} cannot be seen: {machine.link.why or 'no answer'}", machine.link.cure)
    await engine.until(lambda state: all(each.complete for each in state.machines.values()), SETTLING)
    return engine.state.machines[key]


def _command_for(intent: Intent | None, state: State) -> str:
    """Tells the user which command carries out `intent`. Returns "" if there is none."""
    if intent is None:
        return ""
    machine = state.machine(intent.host)
    if machine is None:
        return ""
    if intent.daemon:
        command = f"condortop restart {intent.daemon.lower()}"
    elif intent.process:
        command = f"condortop kill {intent.process.pid}"
    else:
        return ""
    if not machine.local:
        command += f" --host {machine.key}"
    if intent.verb is Verb.CONTINUE:  # both commands only continue a process that is stopped
        command += " (which only sends it SIGCONT)"
    return f"Run: {command}"


def say(text: str, end: str = "\n") -> None:
    with suppress(OSError):  # a closed terminal must not end a plan halfway
        print(printable(text), end=end, flush=True)


def _print_rows(rows: Iterable[wording.Row]) -> None:
    for row in rows:
        say(f"{row.label:<8} {row.text}")


def show_plan(plan: Plan, names: Mapping[str, str]) -> None:
    if plan.steps:
        say(plan.title)
        _print_rows(wording.plan_rows(plan, names))
        if "even_if_stopped" in plan.offers and not plan.choices.even_if_stopped:
            _print_rows([wording.Row("", f"To {plan.intent.verb.label.lower()} it all the same: --even-if-stopped")])
        if "vacate_time" in plan.offers and plan.choices.vacate_time is None:
            _print_rows([wording.Row("", "To cut the job's vacate time short: --vacate-time SECONDS")])
        if plan.choices.deliver and "deliver" not in plan.offers:
            _print_rows(
                [wording.Row("", "--deliver has no effect: no finished job is held whose submit host is this one.")]
            )
        say("")


async def consent(plan: Plan, options: argparse.Namespace) -> bool:
    needs_name = plan.needs_name and options.confirm is None
    stake = plan.sweeping or f"stops {counted(plan.jobs_stopped, 'job')}"
    if options.yes and not needs_name:
        return True
    prompter = TerminalPrompter()
    if options.yes or not (stdin_is_terminal() and prompter.interactive):
        if not needs_name:
            raise Problem("Nothing was done: there is no terminal to ask on", "Add --yes to go ahead.")
        flags = f"--confirm {plan.host}"
        if not options.yes:
            flags = f"--yes {flags}"
        raise Problem(f"Nothing was done: this plan {stake}", f"Add {flags} to go ahead.")

    async def ask(prompt: str) -> str:
        typed = await prompter.ask(SecretQuestion(host=plan.host, prompt=prompt, echo=True))
        return (typed or "").strip()

    if needs_name:
        return plan.is_named_by(await ask(f"This {stake}. Type the host's name to go ahead:"))
    return (await ask("Go ahead? [y/N]")).lower() in ("y", "yes")


def stdin_is_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


async def carry_out(engine: Engine, plan: Plan, names: Mapping[str, str]) -> int:
    on_terminal = sys.stdout.isatty()
    printed: dict[int, int] = {}  # the number of lines, for each step that has begun

    def report(news: StepReport) -> None:
        if on_terminal:
            with suppress(OSError):
                print("\r\x1b[K", end="")
        if news.index not in printed:
            say(wording.step_text(plan, news.index, names))
        for line in news.lines[printed.get(news.index, 0) :]:
            say(f"   {line.text}")
        printed[news.index] = len(news.lines)
        if news.state is not StepState.RUNNING and news.lines:
            return  # its lines have said it all
        if news.state is not StepState.RUNNING:
            say(f"   {news.state.value}: {news.text}")
        elif on_terminal and news.text:
            say(f"   {wording.progress_text(news)} (Ctrl-C stops)"[:78], end="")

    execution = Execution(engine, plan, report, partial(tell_story, engine))
    running = asyncio.ensure_future(execution.run())
    stopping: list[asyncio.Future[None]] = []

    def interrupt() -> None:
        if stopping:
            running.cancel()
        else:
            say(" Stopping after this step; Ctrl-C again leaves it to finish alone.")
            stopping.append(asyncio.ensure_future(execution.stop()))

    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupt)
    await asyncio.wait([running])
    if running.cancelled():
        for line in execution.parting_words():
            say(line)
        return DECLINED
    outcome = running.result()
    say("")
    _print_rows(wording.outcome_rows(outcome))
    if outcome.ending is PlanEnding.DONE and plan.then and plan.then.verb is Verb.TRACE:
        _print_rows([wording.Row("Next", f"To prove that it runs jobs: condortop trace {shlex.quote(plan.host)}")])
    return {PlanEnding.DONE: SEEN, PlanEnding.STOPPED: DECLINED, PlanEnding.FAILED: FAILED}[outcome.ending]
