"""Plans for a user: the factor, ceiling and floor, the right to submit, and all of their jobs at once."""

import re
import shlex
from collections import Counter
from dataclasses import replace

from ..model.job_key import JobKey
from ..model.job_status import JobStatus
from ..model.plan import Step
from ..model.problem import Problem
from ..model.text import counted
from ..model.verbs import JobAction, Verb
from ..sources.remote.jobs import FIND, FindArgs
from ..sources.remote.users import (
    ACCOUNT,
    SUBMITTER,
    AccountArgs,
    ShareOrder,
    ShareSetting,
    SubmitterArgs,
    SubmittingOrder,
)
from .asking import ask_who_may_act
from .draft import READ_ONLY, SUDO, Draft
from .plan_jobs import plan_jobs
from .schedd import schedd_host

SHARE_SETTINGS: dict[Verb, ShareSetting] = {
    Verb.SET_FACTOR: "factor",
    Verb.SET_CEILING: "ceiling",
    Verb.SET_FLOOR: "floor",
}
_UNSET: dict[ShareSetting, int] = {"ceiling": -1, "floor": 0}
_HINTS: dict[ShareSetting, str] = {
    "factor": "Type a number of 1 or more. Twice the factor gives half the share.",
    "ceiling": "Type the most CPUs that the account may hold, or `none`.",
    "floor": "Type the CPUs that the account gets before fair share applies, or `none`.",
}
_NUMBER = re.compile(r"([0-9]{1,3}(,[0-9]{3}){1,5}|[0-9]{1,18})(\.[0-9]{1,6})?(e\+?[0-9]{1,2})?")
_MOST_CPUS = 2**31 - 1
_MOST_FACTOR = 1e18


def parse_value(setting: ShareSetting, typed: str) -> float:
    text = typed.strip().lower()
    if setting in _UNSET and text in ("none", str(_UNSET[setting])):
        return _UNSET[setting]
    if _NUMBER.fullmatch(text):
        value = float(text.replace(",", ""))
        if setting == "factor" and 1 <= value <= _MOST_FACTOR:
            return value
        if setting != "factor" and value.is_integer() and value <= _MOST_CPUS:
            return value
    raise Problem(f"{typed.strip()} is no {setting}", _HINTS[setting])


def _in_words(setting: ShareSetting, value: float) -> str:
    if value == _UNSET.get(setting):
        return "none"
    return f"{value:,.10g}"


def _pool_option(draft: Draft) -> list[str]:
    pool = draft.watcher.other_pool
    return ["-pool", pool] if pool else []


async def plan_share(draft: Draft, setting: ShareSetting) -> None:
    intent = draft.intent
    draft.title = f"{intent.verb.label} {intent.account}"
    args = AccountArgs(pool=draft.watcher.other_pool, account=intent.account)
    via, reply = await ask_who_may_act(draft.watcher, None, ACCOUNT, args, lambda reply: reply["may_change"])
    draft.host, account, settings = via.name, reply["account"], reply["settings"]
    if reply["read_only"]:
        raise Problem(READ_ONLY.why)
    if not reply["may_change"]:
        raise Problem(f"{via.user} lacks HTCondor's ADMINISTRATOR right at the negotiator", SUDO)
    if setting not in settings:
        raise Problem(f"This version of the negotiator has no {setting}")
    old = settings[setting]
    draft.question = f"The {setting} of {account} is {_in_words(setting, old)}. {_HINTS[setting]}"
    draft.details.append(("Now", _in_words(setting, old)))
    if not intent.value:
        raise Problem(f"No new {setting} has been given")
    new = parse_value(setting, intent.value)
    if new == old:
        raise Problem(f"The {setting} is {_in_words(setting, old)} already")

    def command(value: float) -> str:
        return shlex.join(["condor_userprio", *_pool_option(draft), f"-set{setting}", account, f"{value:.10g}"])

    draft.title += f" from {_in_words(setting, old)} to {_in_words(setting, new)}"
    draft.details.append(("New", _in_words(setting, new)))
    draft.offer_undo(replace(intent, value=f"{old:.10g}"), command(old))
    order = ShareOrder(do="set-share", pool=args["pool"], account=account, setting=setting, old=old, new=new)
    draft.add(via, f"{command(new)}; see that the negotiator has it", order)
    _note_limits(draft, setting, {**settings, setting: new}, reply["in_use"])


def _note_limits(draft: Draft, setting: ShareSetting, settings: dict[ShareSetting, float], in_use: float) -> None:
    ceiling, floor = settings.get("ceiling", -1), settings.get("floor", 0)
    if setting == "ceiling" and 0 <= ceiling < in_use:
        draft.notes.append(f"The account holds {in_use:,.0f} now. It keeps those slots, and is given no further ones.")
    if setting != "factor" and 0 <= ceiling < floor:
        draft.notes.append(f"The floor of {floor:,.0f} is above the ceiling of {ceiling:,.0f}.")


def _schedds(draft: Draft) -> list[str]:
    if not draft.state.schedds:
        raise Problem("No schedd is known")
    return sorted(draft.state.schedds)


async def plan_submitting(draft: Draft, may_submit: bool) -> None:
    user = draft.intent.user
    draft.title = f"{draft.intent.verb.label} {user}"
    now: list[str] = []
    undo: list[str] = []
    failures: list[str] = []
    for schedd in _schedds(draft):
        try:
            await _plan_on_schedd(draft, schedd, may_submit, now, undo)
        except Problem as problem:
            failures.append(f"{schedd} is left out: {problem.why.rstrip('.')}.")
    draft.add_details("Now", now)
    if not draft.steps:
        raise Problem(" ".join(failures) or "There is nothing to change")
    draft.notes += failures
    draft.unfinished = " ".join(failures)
    opposite = Verb.STOP_SUBMITTING if may_submit else Verb.ALLOW_SUBMITTING
    draft.offer_undo(replace(draft.intent, verb=opposite), *undo)
    if not may_submit:
        draft.offers.add("reason")
        draft.notes.append("Jobs in the queue go on, but a running DAG cannot submit its further nodes.")


async def _plan_on_schedd(draft: Draft, schedd: str, may_submit: bool, now: list[str], undo: list[str]) -> None:
    """Adds the steps for one schedd, and its lines to `now` and `undo`."""
    pool = draft.watcher.other_pool
    args = SubmitterArgs(schedd=schedd, pool=pool, user=draft.intent.user)
    home = schedd_host(draft.state, schedd)
    via, reply = await ask_who_may_act(draft.watcher, home, SUBMITTER, args, lambda reply: reply["may_change"])
    draft.host = draft.host or via.name
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    if not reply["may_change"]:
        raise Problem(f"{via.user} is not a queue superuser there")
    if not reply["records"]:
        now.append(f"{schedd} has no record of {args['user']}, so nothing changes there")

    def command(user: str, enable: bool, reason: str) -> str:
        options = ["-enable", user] if enable else ["-disable", user, "-reason", reason]
        return shlex.join(["condor_qusers", *_pool_option(draft), "-name", schedd, *options])

    reason = draft.choices.reason or "by condortop"
    for record in reply["records"]:
        user = record["user"]
        if record["may_submit"]:
            now.append(f"{user} may submit to {schedd}")
        else:
            now.append(f"{user} may not submit to {schedd}: {record['reason'] or 'no reason was given'}")
        if record["may_submit"] == may_submit:
            continue
        order = SubmittingOrder(
            do="set-submitting", schedd=schedd, pool=pool, user=user, may_submit=may_submit, reason=reason
        )
        text = f"{command(user, may_submit, reason)}; see that the schedd has it"
        draft.steps.append(Step(via.key, text, order, adds_to_result=bool(draft.steps)))
        if not may_submit and (via.version or "").startswith("23."):
            draft.notes.append("In HTCondor 23.9, each refused submission also makes anyone's next one fail, once.")
        undo.append(command(user, not may_submit, record["reason"] or "by condortop"))


async def plan_jobs_of_user(draft: Draft, action: JobAction) -> None:
    """Plans a hold or a release of all that the user has in the queues now, whichever account it is charged to."""
    intent = draft.intent
    draft.title = f"{action.label} all jobs of {intent.user}"
    jobs: list[JobKey] = []
    factories: list[JobKey] = []
    failures: list[str] = []
    for schedd in _schedds(draft):
        args = FindArgs(pool=draft.watcher.other_pool, schedd=schedd, ids=[], users=[intent.user], constraint=None)
        try:
            _, [found] = await ask_who_may_act(draft.watcher, schedd_host(draft.state, schedd), FIND, args, bool)
        except Problem as problem:
            failures.append(f"{problem.why.rstrip('.')}.")
            continue
        jobs += JobKey.all_of(schedd, found["jobs"])
        factories += JobKey.all_of(schedd, found["factories"])
    if not (jobs or factories):
        raise Problem(" ".join(failures) or f"{intent.user} has no jobs")
    draft.intent = replace(intent, jobs=tuple(jobs), factories=tuple(factories))
    parts = await plan_jobs(draft, action)
    draft.intent = intent  # a plan that is made again, with other choices, looks the jobs up again
    draft.notes += failures
    draft.unfinished = " ".join(filter(None, [draft.unfinished, *failures]))
    statuses = Counter(group["status"] for part in parts for group in part.group_of.values())
    counts = [f"{statuses[status]:,} {status.name.lower()}" for status in JobStatus if statuses[status]]
    draft.details.insert(0, ("Now", ", ".join(counts) or "no job is in the queue"))
    if not draft.steps:
        return
    if action.leaves_queue:
        draft.details.append(("Undo", "None. A hold would keep the jobs."))
        return
    changed = tuple(part.queued.key(job) for part in parts for job in sorted(part.acted_on))
    paused = tuple(part.queued.key(each["cluster"]) for part in parts for each in part.factories)
    opposite = Verb.HOLD if action.lets_run else Verb.RELEASE
    how = f"{opposite.label} the same {counted(len(changed), 'job')}, as is offered afterwards."
    if action.lets_run:
        how += " The old hold reasons are lost."
    elif statuses[JobStatus.HELD]:
        how += " Releasing all would also release those that were held before."
    draft.offer_undo(replace(intent, verb=opposite, user="", jobs=changed, factories=paused), how)
