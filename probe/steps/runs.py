"""The jobs that the end of a process puts at stake, and their sandboxes, opened for a rescue."""

import contextlib
import os
import time
from typing import Dict, Generator, Iterable, List, NamedTuple, Optional, Set, Tuple

from ..base.owner import UserAccount
from ..base.tree import descendants
from ..context import Context
from ..machine.job_identity import JobIdentity, identify_jobs
from ..machine.sandbox_place import NoSandbox
from ..machine.starter_job import StarterJob
from ..processes.family import HELPER, HOOK, JOB, MASTER, STARTER, Member
from ..rescue.as_owner import reading_as
from ..rescue.walking import AsOwner
from .target import state_of

# A healthy starter is without a sandbox for a moment, as it starts and as it exits.
SETTLING = 3  # seconds


class OpenSandbox(NamedTuple):
    fd: int
    path: str
    account: UserAccount
    as_owner: AsOwner


def doomed_with(family: Dict[int, Member], top: Member) -> List[Member]:
    """Returns all that ends with `top`: what descends from it, and what its jobs have put in the background."""
    found = {each.pid: each for each in (top, *descendants(family, top))}
    own = family.get(top.starter or 0)
    # Once a job's own process has gone, its starter ends the rest.
    starters: Set[int] = set()
    if own and own.job_pid == top.pid:
        starters.add(own.pid)
    while True:
        starters |= {each.pid for each in found.values() if each.role == STARTER}
        more = [each for each in family.values() if each.starter in starters and each.role != STARTER]
        more = [each for each in more if each.pid not in found]
        if not more:
            return list(found.values())
        for each in more:
            found[each.pid] = each
            if each.role == MASTER:  # a glidein
                found.update((member.pid, member) for member in descendants(family, each))


def runs_under(context: Context, top: Member, refresh: bool = False, silent: Iterable[int] = ()) -> List[StarterJob]:
    """Returns the jobs that would end with `top`, including those inside a glidein.

    The daemons are asked about each job once, and again on `refresh`.
    """
    starters = _starters_at_stake(context.scanner.scan(afresh=True), top)
    identities = _identities(context, starters, refresh, silent)
    family = context.scanner.scan(afresh=True)  # asking may have taken long
    by_starter: Dict[Optional[int], List[Member]] = {}
    for member in family.values():
        if member.role != STARTER:
            by_starter.setdefault(member.starter, []).append(member)
    unasked = JobIdentity({}, {}, False)
    runs = [
        StarterJob(context, each, by_starter.get(each.pid, []), identities.get((each.pid, each.stat.birth), unasked))
        for each in _starters_at_stake(family, top)
    ]
    return [run for run in runs if not _is_over(run) and not _is_data_slot(run)]


def _starters_at_stake(family: Dict[int, Member], top: Member) -> List[Member]:
    starters = [each for each in doomed_with(family, top) if each.role == STARTER]
    own = family.get(top.starter or 0)
    if top.role in (JOB, HELPER, HOOK) and own and own.role == STARTER:
        return [own, *starters]
    return starters


def _identities(
    context: Context, starters: List[Member], refresh: bool, silent: Iterable[int]
) -> Dict[Tuple[int, int], JobIdentity]:
    earlier: Dict[Tuple[int, int], JobIdentity] = context.shared.get("job_identities", {})
    known = {key: identity for key, identity in earlier.items() if key[0] in context.scanner.members}
    asked = [each for each in starters if refresh or (each.pid, each.stat.birth) not in known]
    answers = identify_jobs(context, asked, silent)
    for starter in asked:
        known[starter.pid, starter.stat.birth] = answers[starter.pid]
        starter.job = starter.job or answers[starter.pid].job  # where the daemons log to syslog
    context.shared["job_identities"] = known
    return known


def _is_over(run: StarterJob) -> bool:
    """True if the starter has cleaned up and exited, and only waits to be reaped."""
    has_exited = run.dead and run.is_finished
    if not has_exited or run.processes:
        return False
    try:
        with run.sandbox():
            return False
    except NoSandbox:
        return True
    except OSError:
        return False


def _is_data_slot(run: StarterJob) -> bool:
    """True for a starter that only holds the input that several jobs share, as HTCondor has from 25.11."""
    return (run.starter.option("-a") or "").startswith("data") and run.starter.job_pid is None


@contextlib.contextmanager
def open_sandbox(run: StarterJob, patient_until: float) -> Generator[Optional[OpenSandbox], None, None]:
    """Opens the run's sandbox, or gives None if it certainly has none. Raises NoSandbox if one should be there."""
    with contextlib.ExitStack() as opened:
        place = None
        while place is None:
            try:
                place = opened.enter_context(run.sandbox())
            except NoSandbox:
                is_absence_expected = run.is_finished or not run.has_begun
                if is_absence_expected or state_of(run.starter) is None:
                    break
                if time.monotonic() > patient_until:
                    raise
                time.sleep(0.2)
        if place is None:
            yield None
            return
        as_owner = reading_as(place.owner)
        with as_owner():
            fd = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=place.handle)
        opened.callback(os.close, fd)
        yield OpenSandbox(fd, place.path, place.owner, as_owner)
