"""The command that opens a shell in a job or on a machine, and its entries in the audit log."""

import os
import re
import shlex
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.state import Mode, State
from ..model.verbs import Verb
from ..sources.remote.steps import FINISH, FinishArgs
from ..sources.ssh.resolving import client_argv
from ..sources.ssh.route import Target
from ..sources.ssh.settings import SshSettings
from .draft import READ_ONLY
from .planner import PAST
from .schedd import askers, schedd_host
from .watcher import Watcher

# Nothing that passes is an option, or syntax in any login shell.
_NAME = re.compile(r"\w[\w.@:-]{0,254}", re.ASCII)
_JOB_ID = re.compile(r"[0-9]{1,10}\.[0-9]{1,10}")
# The job's owner controls the far end, which must get neither our agent nor what our ssh configuration would send.
_SSH_TO_A_JOB = "ssh -F /dev/null -a -x"
_NEVER_OPENED = (127, 255)  # exit statuses: the program is missing, or ssh failed


class ShellRights(NamedTuple):
    read_only: bool
    sudo: bool
    ssh: SshSettings


class Shell(NamedTuple):
    title: str
    argv: list[str]
    audited_on: Machine | None
    if_refused: str = ""  # what the tool leaves unsaid when it fails


def _ssh(settings: SshSettings, host: str) -> list[str]:
    """A host's name may come from an ad. ssh keeps the first value that it is given, so ours come first."""
    program, *theirs = client_argv(settings)
    ours = ["-oForwardAgent=no", "-oForwardX11=no", "-oClearAllForwardings=yes", "-oRemoteCommand=none"]
    return [program, *ours, *theirs, "-t", *Target.parse(host).arguments()]


def _on_machine(state: State, host: str, rights: ShellRights) -> Shell:
    machine = state.machine(host)
    if machine and machine.local:
        argv = [os.environ.get("SHELL") or os.environ.get("COMSPEC") or "/bin/sh"]
    else:
        argv = _ssh(rights.ssh, machine.key if machine else host)
    candidates = (each for each in (machine, *state.machines.values()) if each and not each.is_windows)
    return Shell(f"Shell on {host}", argv, next((each for each in candidates if each.link.state is LinkState.UP), None))


def _in_job(state: State, job: JobKey | None, pool: str | None, rights: ShellRights) -> Shell:
    if job is None or job.schedd is None:
        raise Problem("It is not known which schedd's job this is", "Choose it in its queue.")
    if not (_NAME.fullmatch(job.schedd) and _JOB_ID.fullmatch(job.id)):
        raise Problem(f"Job {job.id} of {job.schedd} has a name that cannot be given to condor_ssh_to_job")
    via = next(iter(askers(state, schedd_host(state, job.schedd))), None)
    if via is None:
        raise Problem("No watched machine has HTCondor")
    argv = ["condor_ssh_to_job", "-ssh", _SSH_TO_A_JOB]
    if pool:
        argv += ["-pool", pool]
    argv += ["-name", job.schedd, job.id]
    if rights.sudo:
        argv.insert(0, "sudo")
    if not via.local:
        argv = [*_ssh(rights.ssh, via.key), shlex.join(argv)]
    if_refused = "A job cannot be entered in its first seconds, after it has stopped running, or under a stuck starter."
    return Shell(f"Shell in job {job} of {job.schedd}", argv, via, if_refused)


async def open_shell(
    watcher: Watcher, intent: Intent, rights: ShellRights, run: Callable[[Shell], Awaitable[int]]
) -> None:
    """Has `run` give the terminal to the shell and return its exit status. What is typed there is not logged."""
    state = watcher.state
    if rights.read_only:
        raise Problem(READ_ONLY.why)
    if state.mode is not Mode.LIVE:
        raise Problem(PAST.why)
    if intent.verb is Verb.SHELL_IN_JOB:
        shell = _in_job(state, intent.job, watcher.other_pool, rights)
    else:
        shell = _on_machine(state, intent.host, rights)
    plan = uuid.uuid4().hex[:12]

    async def audit(outcome: str, text: str) -> None:
        if shell.audited_on:
            with suppress(Problem):  # a shell is needed most when the machine is in trouble
                entry = FinishArgs(plan=plan, action=shell.title, outcome=outcome, text=text)
                await watcher.ask(shell.audited_on.key, FINISH, entry)

    await audit("began", "")
    status = await run(shell)
    await audit("failed" if status in _NEVER_OPENED else "done", f"It ended with status {status}.")
