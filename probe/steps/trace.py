"""Sends one test job, follows it through its stages, and removes it.

The job is submitted, and its folder is made, read and deleted, only as an ordinary user.
"""

import os
import re
import shutil
import tempfile
import time
import uuid
from typing import TYPE_CHECKING, List, Optional, Tuple

from ..base.owner import UserAccount, account_named, current_account, open_as, run_as
from ..base.refusal import Refusal, explain
from ..condor import tools
from ..condor.ads import Ad, quote
from ..condor.installations import is_site_account
from ..condor.query import COLLECTOR, ToolQuery, ask, is_plain_name
from ..condor.schedds import local_schedds
from ..context import Context, Request
from . import audit
from .asking import ANSWER, COMMAND, listed_daemons
from .nodes import full_names
from .schedd import Schedd
from .session import DONE, FAILED, Result, Work
from .target import wait_for
from .trace_stages import COLUMNS, STAGES, Journey, events_in

if TYPE_CHECKING:
    from ...sources.remote import trace as wire

_LAST_RESORT = "nobody"
_ANOTHER_USER = "Name another account to submit it: --user NAME, or the key for the user."
_FOLDERS = "/tmp"  # TMPDIR may be root's own
_MOST_READ = 1 << 18
_LOOK_SECONDS = 0.25  # between looks at the event log
_SHORTEST_ASKING, _LONGEST_ASKING = 0.5, 5.0  # between questions to the schedd
_REJECTED_SECONDS = 15  # a machine's ad may be this far behind, as after a drain
_INVESTIGATING_SECONDS = 600
_PROGRAM = "#!/bin/sh\nexec /bin/cat question\n"


class TestJob:
    def __init__(self, schedd: Schedd, owner: UserAccount) -> None:
        self.schedd = schedd
        self.owner = owner
        self.id: Optional[str] = None
        self._mark = uuid.uuid4().hex  # finds it again, even if condor_submit gave no answer
        self._is_it = f"CondortopTrace =?= {quote(self._mark)}"
        self._folder: Optional[str] = None

    def submit(self, host: Optional[str], lifetime: float) -> tools.Result:
        def make_folder() -> str:
            folder = tempfile.mkdtemp(prefix="condortop-trace-", dir=_FOLDERS)
            for name, text in (("trace.sh", _PROGRAM), ("question", self._mark)):
                with open(os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT, 0o700), "w") as file:
                    file.write(text)
            return folder

        self._folder = folder = run_as(self.owner, make_folder)
        argv = ["condor_submit", *self.schedd.naming, "-terse"]
        result = self._run(argv, describe(folder, self._mark, host, lifetime).encode())
        submitted = re.search(r"(?m)^([0-9]+\.[0-9]+) - ", result.out)
        if submitted:
            self.id = submitted.group(1)
        return result

    def ad(self) -> Optional[Ad]:
        """Returns None once the job has left the queue."""
        condition = self._is_it
        if self.id:  # the schedd then need not go through its queue
            condition = f"ClusterId == {self.id.partition('.')[0]} && {condition}"
        rows = self.schedd.matching(condition, COLUMNS, COMMAND)
        return next((dict(zip(COLUMNS, row)) for row in rows.values()), None)

    def read(self, name: str) -> str:
        try:
            descriptor = open_as(self.owner, f"{self._folder}/{name}", follow=False)
        except FileNotFoundError:
            return ""
        with open(descriptor, "rb") as file:
            return file.read(_MOST_READ).decode(errors="replace")

    def has_answered(self) -> bool:
        return self._mark in self.read("answer")

    def remove(self) -> str:
        """Takes the job out of the queue, deletes its folder, and says what was done."""
        done = "No job is left in the queue"
        try:
            if self.ad() is not None:
                self._remove_from_queue()
                done = f"Job {self.id or 'of the test'} has left the queue"
        finally:
            folder = self._folder
            if folder:
                run_as(self.owner, lambda: shutil.rmtree(folder, ignore_errors=True))
        return f"{done}, and its folder is deleted."

    def _remove_from_queue(self) -> None:
        argv = ["condor_rm", *self.schedd.naming, "-constraint", self._is_it]
        # A job waits as removed while its shadow tries to reach a machine that is lost.
        for options in ([], ["-forcex"]):
            result = self._run([*argv, *options])
            if wait_for(lambda: self.ad() is None, ANSWER, _SHORTEST_ASKING):
                return
            if not result.ok:
                raise Refusal(f"condor_rm failed: {result.why}")
        raise Refusal("condor_rm was accepted, but the job is still in the queue")

    def _run(self, argv: List[str], given: Optional[bytes] = None) -> tools.Result:
        environment = {}
        if self.owner != current_account():  # the tools look for tokens in HOME
            environment = {"HOME": os.path.expanduser(f"~{self.owner.name}"), "USER": self.owner.name}
        return self.schedd.installation.run(argv, COMMAND, account=self.owner, env=environment, given=given)


def describe(folder: str, mark: str, host: Optional[str], lifetime: float) -> str:
    """Returns the submit description. Since it names Arch and OpSys, condor_submit does not ask for our own."""
    wanted = ["TARGET.Arch =!= undefined", 'TARGET.OpSys =!= "WINDOWS"']
    wanted.append('(TARGET.State =!= "Claimed" || TARGET.Activity =?= "Idle")')  # it preempts no job
    if host:
        wanted.insert(0, f"TARGET.Machine == {quote(host)}")
    lines = [
        "universe = vanilla",
        "batch_name = condortop-trace",
        f"initialdir = {folder}",
        f"executable = {folder}/trace.sh",
        "transfer_input_files = question",
        "output = answer",
        "error = errors",
        "log = events",
        "should_transfer_files = yes",
        "notification = never",
        "request_cpus = 1",
        "request_memory = 32",
        "request_disk = 1024",
        f"requirements = {' && '.join(wanted)}",
        f"periodic_remove = time() - QDate > {lifetime:.0f}",  # should the probe be killed
        f"My.CondortopTrace = {quote(mark)}",
        "queue",
    ]
    return "\n".join(lines) + "\n"


def submitter(wanted: Optional[str]) -> Tuple[UserAccount, str]:
    """Returns the account that submits the job, and why it is that one. It is never root's or condor's."""
    ours = current_account()
    if wanted:
        named = account_named(wanted)
        if named is None:
            raise Refusal(f"{wanted} has no account on the submit host")
        if is_site_account(named.uid):
            raise Refusal(f"A test job is never sent as {wanted}", _ANOTHER_USER)
        if ours.uid not in (0, named.uid):
            raise Refusal(f"Only root can submit a job as {wanted}", "Run condortop as root, or with --sudo.")
        return named, "as you asked"
    if not is_site_account(ours.uid):
        return ours, "your own account"
    if ours.uid != 0:
        raise Refusal(f"A test job is never sent as {ours.name}", "Run condortop as root, or as an ordinary user.")
    caller = account_named(os.environ.get("SUDO_USER", ""))
    if caller and not is_site_account(caller.uid):
        return caller, "who ran sudo; never root"
    last = account_named(_LAST_RESORT)
    if last is None:
        raise Refusal("A test job is never sent as root", _ANOTHER_USER)
    return last, "since it is never root's, and no real user should pay for it"


def _schedd(context: Context, name: str) -> Schedd:
    schedd = Schedd(context, {"schedd": name, "pool": None})
    if not schedd.installation.trusted:  # its tools could be any program
        raise Refusal(f"This HTCondor belongs to {schedd.installation.owner.name}, who must send the test job")
    if name not in local_schedds(schedd.installation):
        raise Refusal(f"The schedd {name} does not run on this machine")
    return schedd


def _full_name(schedd: Schedd, host: str) -> str:
    if not is_plain_name(host):
        raise Refusal(f"{host} is not a machine's name")
    startds = listed_daemons(schedd.installation, [host], "Machine", None)
    if not startds:
        raise Refusal(
            f"The collector lists no startd on {host}, so no job can be matched there",
            f"If that is its name, `condortop check --host {host}` looks for the reason.",
        )
    name = full_names([host], startds)[0]
    if not is_plain_name(name):  # anyone who can advertise chooses it, and it goes into the submit description
        raise Refusal(f"{name} is not a machine's name")
    on_windows = ToolQuery(COLLECTOR, ("Name",), f'Machine == {quote(name)} && OpSys == "WINDOWS"', "Machine")
    if ask(schedd.installation, on_windows, ANSWER).rows():
        raise Refusal(f"{name} runs Windows, and the test job is a shell script")
    return name


def look_up(context: Context, request: "Request[wire.TraceArgs]") -> "wire.TraceReply":
    schedd, host = _schedd(context, request.args["schedd"]), request.args["host"]
    owner, why = submitter(request.args["user"])
    if host is not None:
        host = _full_name(schedd, host)
    return {"host": host, "user": owner.name, "why_user": why, "read_only": context.read_only}


def send(work: Work, order: "wire.TraceOrder") -> Result:
    schedd, host = _schedd(work.context, order["schedd"]), order["host"]
    if host is not None:
        host = _full_name(schedd, host)
    job = TestJob(schedd, submitter(order["user"])[0])
    work.session.remove_test_job = job.remove
    work.context.at_close[work.session] = lambda: _remove_abandoned(job, work.plan)
    work.tell("submitting")
    began = time.time()
    lifetime = order["match_patience"] + len(STAGES) * order["patience"] + _INVESTIGATING_SECONDS
    result = job.submit(host, lifetime)
    journey = Journey(began)
    if job.id:
        journey.take_submission(job.id, job.owner.name, time.time())
    else:
        journey.stop(f"condor_submit as {job.owner.name} failed: {result.why}", time.time())
    _follow(work, order, job, journey)
    last = journey.rows[-1]
    name = f"Job {job.id}" if job.id else "The job"
    if not journey.is_over:
        return FAILED, f"{name} was still at {journey.stage}."
    if not last["passed"]:
        return FAILED, f"{name} stopped at {last['stage']}: {last['text']}."
    place = last["host"] or host or "a machine of the pool"
    return DONE, f"{name} passed every stage on {place}, in {max(1, journey.entered - began):.0f} s."


def _follow(work: Work, order: "wire.TraceOrder", job: TestJob, journey: Journey) -> None:
    told, asked = 0, 0.0
    while True:
        for row in journey.rows[told:]:
            work.tell_stage(row)
        told = len(journey.rows)
        if journey.is_over or work.session.stopped.is_set() or work.context.closing.is_set():
            return
        waited = time.time() - journey.entered
        patience = order["match_patience"] if journey.stage == "match" else order["patience"]
        work.tell(f"waiting at {journey.stage}", waited, patience)
        time.sleep(_LOOK_SECONDS)
        events = events_in(job.read("events"))
        is_due = time.time() - asked > min(_LONGEST_ASKING, max(_SHORTEST_ASKING, waited / 5))
        if is_due or journey.has_news(events) or waited > patience:
            asked = time.time()
            _look(work, job, journey)
        is_turned_down = journey.stage == "match" and len(journey.rejections) > 1 and waited > _REJECTED_SECONDS
        if told == len(journey.rows) and (waited > patience or is_turned_down):
            journey.give_up(time.time())


def _look(work: Work, job: TestJob, journey: Journey) -> None:
    """Asks the schedd before the events are read, so that a job which has left the queue has all of its events."""
    now = time.time()
    try:
        ad = job.ad()
    except Refusal as refusal:
        work.notes.append(f"The schedd did not always answer: {refusal.why.rstrip('.')}.")
        ad = {}
    journey.take_ad(ad or {}, now)
    journey.take_events(events_in(job.read("events")), now)
    journey.take_hold(ad or {}, now)
    if ad is None or journey.has_terminated:
        journey.finish(job.has_answered(), now)


def end(work: Work, order: "wire.EndTraceOrder") -> Result:
    remove = work.session.remove_test_job
    if remove is None:
        return DONE, "No job was submitted."
    work.tell("removing it")
    del work.context.at_close[work.session]
    try:
        return DONE, remove()
    except Refusal as refusal:
        cure = "Its periodic_remove will do so later."
        raise Refusal(f"The test job was not seen to leave the queue: {refusal.why}", cure) from None


def _remove_abandoned(job: TestJob, plan: str) -> None:
    try:
        outcome, text = DONE, job.remove()
    except Exception as error:
        outcome, text = FAILED, explain(error).why
    audit.append({"plan": plan, "action": "Remove the test job of a lost connection", "outcome": outcome, "text": text})
