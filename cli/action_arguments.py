"""The arguments of the commands that act."""

import argparse
import re

from ..model.verbs import JobAction, Verb
from .values import filled, seconds


def _job_or_cluster(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?", text.strip())
    if found is None:
        mistake = f"{text!r} is neither a job's id nor a cluster's."
        if text[:1].isalpha():
            mistake += " For a user's jobs, put --user before the name."
        raise argparse.ArgumentTypeError(mistake)
    return ".".join(str(int(number)) for number in found.groups() if number)


def add_kill(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pid", metavar="PID", type=int, help="a starter, a shadow, a hook or a job's process")
    _add_signalling(parser)


def add_restart(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("daemon", metavar="DAEMON", help="startd, schedd, collector, negotiator, master, ...")
    _add_signalling(parser)


def add_deliver(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("job", metavar="JOB", type=filled, help="a job id, such as 12.0, or the name of one of its rescues")
    add("--name", metavar="SCHEDD", type=filled, help="the job's schedd, where several have a job of that id")
    add("--dry-run", action="store_true", help="show the plan, and do nothing")
    add("--yes", action="store_true", help="deliver and complete the job without asking; nothing is deleted")
    add(
        "--remove",
        action="store_true",
        help="afterwards delete the rescue if every file has a copy, and remove the job if it is still held",
    )
    add("--discard", action="store_true", help="as --remove, even if the rescue holds the only copy of a file")
    add("--no-delivery", action="store_true", help="with --discard: delete the rescue, and deliver nothing")
    parser.set_defaults(confirm=None)


def add_trace(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("machine", nargs="?", metavar="HOST", type=filled, help="by its full or its short name; by default, any")
    whose = "whose job it is; by default yours, and for root the account that ran sudo, or else nobody's"
    add("--user", dest="submitter", metavar="USER", type=filled, help=whose)
    add("--name", metavar="SCHEDD", type=filled, help="the schedd, where the submit host has several")
    add("--for", dest="patience", metavar="SECONDS", type=seconds, help="how long the job may stay at one stage")
    add("--dry-run", action="store_true", help="show the plan, and do nothing")
    add("--yes", action="store_true", help="do not ask")
    parser.set_defaults(confirm=None, rescue=None)


def purpose_of(verb: Verb) -> str:
    action = verb.on_jobs
    if action is None:
        return f"{verb.label.lower()} machines"
    purpose = f"{verb.label.lower()} jobs, as {action.tool} does"
    if action.ends_run:
        purpose += "; results of jobs that have ended are saved first"
    return purpose


def add_verb(parser: argparse.ArgumentParser, verb: Verb) -> None:
    """Adds the arguments of a command that is made from the table of verbs."""
    if verb.on_jobs:
        _add_on_jobs(parser, verb.on_jobs)
    else:
        _add_on_machines(parser, verb is Verb.DRAIN)
    pool = "another pool's collector"
    parser.add_argument("--pool", metavar="COLLECTOR", type=filled, help=pool, default=argparse.SUPPRESS)
    _add_consent(parser)


def _add_on_jobs(parser: argparse.ArgumentParser, action: JobAction) -> None:
    add = parser.add_argument
    add(
        "jobs",
        nargs="*",
        metavar="ID",
        type=_job_or_cluster,
        help="a job, such as 12.0, or a whole cluster, such as 12",
    )
    add("--user", dest="users", action="append", metavar="USER", type=filled, help="only that user's jobs")
    add(
        "--constraint",
        dest="job_constraint",
        metavar="EXPR",
        type=filled,
        help="only the jobs that match, as in condor_q",
    )
    add("--name", metavar="SCHEDD", type=filled, help="their schedd; needed if several have such jobs")
    if action.takes_reason:
        add("--reason", metavar="TEXT", type=filled, help="for everyone to read in the queue")
    _add_rescuing(parser, shown=action.ends_run)


def _add_on_machines(parser: argparse.ArgumentParser, is_drain: bool) -> None:
    add = parser.add_argument
    add("machines", nargs="*", metavar="MACHINE", type=filled, help="by its full or its short name")
    add(
        "--constraint",
        dest="slot_constraint",
        metavar="EXPR",
        type=filled,
        help="the machines with a slot that matches",
    )
    if is_drain:
        add("--reason", metavar="TEXT", type=filled, help="for everyone to read in condor_status")
        add("--finish-jobs", action="store_true", help="let the running jobs finish, rather than evict them")
    _add_rescuing(parser, shown=is_drain)


def _add_rescuing(parser: argparse.ArgumentParser, shown: bool = True) -> None:
    """Adds the rescue options. Every command takes them, so that a script can give the same flags to each."""

    def told(text: str) -> str:
        return text if shown else argparse.SUPPRESS

    add = parser.add_argument
    add("--rescue", metavar="DIR", help=told("save ended jobs' sandboxes there, on the target machine"))
    add("--no-rescue", action="store_true", help=told("save nothing: ended jobs' results are deleted"))
    add("--rescue-running", action="store_true", help=told("save the sandboxes of jobs that still run, too"))
    add("--no-hold", action="store_true", help=told("let a rescued job run again, rather than hold it"))


def _add_signalling(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_rescuing(parser)
    add("--deliver", action="store_true", help="go on to deliver a rescued job's output and complete it")
    add("--even-if-stopped", action="store_true", help="do not just continue a process that is only stopped")
    add("--vacate-time", metavar="SECONDS", type=seconds, help="give a starter's job this long, not its own time")
    _add_consent(parser)


def _add_consent(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dry-run", action="store_true", help="show the plan, and do nothing")
    add("--yes", action="store_true", help="do not ask; enough for a plan that stops one job at most")
    add("--confirm", metavar="HOST", help="the target's name, for a plan that stops more than one job")


def conflict_in(options: argparse.Namespace) -> str | None:
    given = vars(options)
    if given.get("no_rescue"):
        if given.get("rescue"):
            return "--no-rescue cannot be used with --rescue"
        if given.get("rescue_running"):
            return "--no-rescue cannot be used with --rescue-running"
    if given.get("no_delivery") and not given.get("discard"):
        return "--no-delivery is only for --discard"
    if given.get("machines") and given.get("slot_constraint"):
        return "give either machines or --constraint"
    if given.get("jobs") == [] and not (given.get("users") or given.get("job_constraint")):
        return "name the jobs: by their ids or clusters, with --user, or with --constraint"
    return None
