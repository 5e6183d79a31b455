"""The step that gives a schedd one command for a set of jobs, and tells what came of each."""

import re
from typing import TYPE_CHECKING, Dict, Iterable, List, Optional, Sequence, Set, Tuple

from ..base.job_status import COMPLETED, HELD, IN_A_RUN, IS_IN_A_RUN, REMOVED, SUSPENDED
from ..base.refusal import Refusal
from ..condor.query import patience
from .job_sets import MOST_BLOCKS, cluster_of, constraint_for_clusters, constraints_for, short_names
from .liveness import vouch_for
from .queued import dependants_of, runs_of
from .requests import edits_for, has_requests
from .schedd import HAS_SPOOLED_OUTPUT, IS_UPLOADING, Schedd
from .session import DONE, FAILED, Result, Work

if TYPE_CHECKING:
    from ...sources.remote.jobs import JobsOrder, RequeueOrder, Seen

TAKING_EFFECT = 45  # seconds
EDITOR = "condor_qedit"
_JOB_RESULT = re.compile(r"^job_(\d+)_(\d+) = (\d+)$", re.MULTILINE)
_FACTORY_RESULT = re.compile(r"^cluster_(\d+) = 1$", re.MULTILINE)
_SUCCESS = "1"
_GONE = "no longer in the queue"
_REFUSALS = {
    "2": _GONE,
    "3": "refused by the schedd, for its status",
    "4": "so already",
    "5": "refused by the schedd: permission denied",
    "6": "refused by the schedd: it has been released SYSTEM_MAX_RELEASES times, and now takes a queue superuser",
}


class _Results:
    """The outcome for each job of a command. `open` holds the jobs that have none yet."""

    def __init__(self, jobs: Iterable[str]) -> None:
        self.open: Set[str] = set(jobs)
        self._settled: Dict[Tuple[bool, str], List[str]] = {}

    def add(self, jobs: Iterable[str]) -> None:
        self.open.update(set(jobs).difference(*self._settled.values()))

    def settle(self, jobs: Iterable[str], done: bool, text: str) -> None:
        for job in self.open.intersection(jobs):
            self.open.remove(job)
            self._settled.setdefault((done, text), []).append(job)

    def report(self, work: Work, what: str) -> Result:
        total = sum(map(len, self._settled.values()))
        count = sum(len(jobs) for (done, _), jobs in self._settled.items() if done)
        if total == 1:
            [((done, text), [job])] = self._settled.items()
            if done:
                return DONE, f"Job {job} was {text}."
            return FAILED, f"Job {job} was not {what}: {text}."
        for (done, text), jobs in sorted(self._settled.items()):
            work.results.append({"done": done, "text": text, "count": len(jobs), "names": short_names(jobs)})
        if count == total:
            return DONE, f"{count:,} jobs were {what}."
        verb = "was" if count == 1 else "were"
        return FAILED, f"{count:,} of {total:,} jobs {verb} {what}."


def _in_same_run(seen: "Seen") -> str:
    """Returns a constraint for jobs that are still in the run that the plan saw.

    It also admits a job without a start date, since only the first proc of a parallel job has one.
    """
    return f"{IS_IN_A_RUN}&&(JobCurrentStartDate>{int(seen['started'])})=!=true"


def _in_states(states: Sequence[int]) -> str:
    return "({})".format("||".join(f"JobStatus=={int(each)}" for each in states))


class _CommandRun:
    def __init__(self, work: Work, order: "JobsOrder") -> None:
        self._work = work
        self._order = order
        self._verb = order["command"]
        self._schedd = Schedd(work.context, order)
        self._waiting = set(order["waiting"])
        self._vouched: Set[str] = set()  # running jobs whose sandboxes nobody has looked at
        self.results = _Results([*order["waiting"], *order["running"]])

    def carry_out(self) -> None:
        self._stop_factories()
        if self._verb["ends_run"] and not self._order["gives_up_results"]:
            self._spare_jobs_that_may_have_ended()
        if self._work.session.stopped.is_set():
            self.results.settle(self.results.open, False, "left alone: the plan was stopped")
        elif self._verb["tool"] == EDITOR:
            self._edit()
        else:
            self._command()
        self._explain_the_rest()

    def _arguments(self, reason: Optional[str]) -> List[str]:
        arguments = ["-long", *self._verb["options"]]
        if reason:
            arguments += ["-reason", reason]
        return arguments

    def _stop_factories(self) -> None:
        """Acts on the factories first, or they would replace each job that goes."""
        clusters = self._order["factories"]
        if not clusters:
            return
        ours = f"{constraint_for_clusters(clusters)}&&QDate<={int(self._order['seen']['queued'])}"
        # Only a cluster's own ad has no ProcId.
        arguments = [*self._arguments(self._order["reason"]), "-constraint", f"{ours}&&ProcId=?=undefined"]
        ran = self._schedd.run(self._verb["tool"], *arguments)
        reached = sorted(_FACTORY_RESULT.findall(ran.out), key=int)
        if reached:
            names = [f"cluster {cluster}" for cluster in reached]
            noun = "factory" if len(names) == 1 else "factories"
            text = f"{noun} {self._verb['done']}"
            self._work.results.append({"done": True, "text": text, "count": len(names), "names": names})
        missed = sorted(set(clusters) - set(reached), key=int)
        if missed and self._schedd.factories(constraint_for_clusters(missed)):
            raise Refusal(f"the factory of cluster {missed[0]} was not {self._verb['done']}: {ran.why[:200]}")
        if self._verb["ends_run"]:
            made_since = set(self._schedd.matching(f"{ours}&&{_in_states(self._verb['suits'])}"))
            made_since -= {*self._order["waiting"], *self._order["running"], *self._order["spared"]}
            self._waiting |= made_since
            self.results.add(made_since)

    def _spare_jobs_that_may_have_ended(self) -> None:
        """Asks the starters again, since the plan may be old, and leaves alone what would take a result with it."""
        dependants: Dict[str, List[str]] = {}
        if self._verb["leaves_queue"]:
            dependants = dependants_of(self._schedd, self.results.open)
        along = {job for jobs in dependants.values() for job in jobs}
        at_stake = along.union(self._order["running"])
        seen_to = {(job, slot) for job, slot in self._order["seen_to"]}
        runs = [run for run in runs_of(self._schedd, at_stake)[0] if run["slot"]]
        runs = [run for run in runs if (run["job"], run["slot"]) not in seen_to]
        self._vouched = {run["job"] for run in runs}
        doubts: Dict[str, str] = {}
        for at, vouched in enumerate(vouch_for(self._work.context, self._order["pool"], runs)):
            if vouched["verdict"] == "doubt":
                job = runs[at]["job"]
                affected = [job]
                if runs[at]["parallel"]:
                    affected = [each for each in at_stake if cluster_of(each) == cluster_of(job)]
                doubts.update(dict.fromkeys(affected, vouched["why"]))
        with_output = self._schedd.rows(along, (), HAS_SPOOLED_OUTPUT)
        doubts.update(dict.fromkeys(with_output, "its output is still in SPOOL"))
        for job, why in doubts.items():
            self.results.settle([job], False, f"left alone: it may have ended since the plan, as {why}")
        for leader, its_own in dependants.items():
            for job in doubts.keys() & its_own:
                self.results.settle([leader], False, f"left alone: job {job} would go with it, and {doubts[job]}")

    def _constraints(self, jobs: Set[str]) -> List[str]:
        """Returns constraints by which the schedd itself checks, as it acts, that each job is as the plan saw it."""
        seen, suits = self._order["seen"], self._verb["suits"]
        waiting = f"!{IS_IN_A_RUN}"
        if suits == [HELD]:
            waiting = f"EnteredCurrentStatus<={int(seen['entered'])}&&{has_requests(self._order['requests'])}"
        if self._verb["leaves_queue"] and not self._order["gives_up_results"]:
            waiting += f"&&!{HAS_SPOOLED_OUTPUT}"
        running = jobs - self._waiting
        kinds = [
            (jobs & self._waiting, waiting),
            (running & self._vouched, f"{_in_same_run(seen)}&&!{IS_UPLOADING}"),
            (running - self._vouched, _in_same_run(seen)),
        ]
        kinds = [each for each in kinds if each[0]]
        share = MOST_BLOCKS // max(1, len(kinds))
        parts = [[f"({ids}&&{condition})" for ids in constraints_for(some, share)] for some, condition in kinds]
        rounds = [[part[at] for part in parts if at < len(part)] for at in range(max(map(len, parts), default=0))]
        return [f"({'||'.join(each)})&&{_in_states(suits)}&&QDate<={int(seen['queued'])}" for each in rounds]

    def _edit(self) -> None:
        requests = self._order["requests"]
        failure: Optional[str] = None
        for jobs, edits in edits_for(self._schedd, self.results.open, requests):
            for constraint in self._constraints(jobs):
                ran = self._schedd.run(EDITOR, "-constraint", constraint, *edits)
                if not ran.ok and self._schedd.matching(constraint):
                    failure = ran.why
        self.results.settle(self._schedd.rows(self.results.open, (), has_requests(requests)), True, "changed")
        if failure:
            self.results.settle(self.results.open, False, f"{EDITOR} failed: {failure}")

    def _command(self) -> None:
        own_reasons = self._order["own_reasons"]
        accepted: List[str] = []
        for job in self.results.open.intersection(own_reasons):
            accepted += self._send({job}, own_reasons[job])
        accepted += self._send(self.results.open.difference(own_reasons), self._order["reason"])
        if self._verb["suits"] == [HELD]:
            for job, (why,) in self._schedd.rows(accepted, ["HoldReason"], f"JobStatus=={HELD}").items():
                self.results.settle([job], True, f"{self._verb['done']}, and held again at once: {str(why)[:200]}")
        else:
            self._await_effect(accepted)
        self.results.settle(accepted, True, self._verb["done"])

    def _send(self, jobs: Set[str], reason: Optional[str]) -> List[str]:
        """Returns the jobs for which the schedd has accepted the command."""
        accepted: List[str] = []
        for constraint in self._constraints(jobs):
            ran = self._schedd.run(self._verb["tool"], *self._arguments(reason), "-constraint", constraint)
            if "ActionResult" not in ran.out:
                raise Refusal(f"{self._verb['tool']} failed: {ran.why[:200]}")
            for cluster, proc, code in _JOB_RESULT.findall(ran.out):
                if code == _SUCCESS:
                    accepted.append(f"{cluster}.{proc}")
                else:
                    why = _REFUSALS.get(code, f"refused by the schedd ({code})")
                    self.results.settle([f"{cluster}.{proc}"], False, why)
        return accepted

    def _await_effect(self, accepted: List[str]) -> None:
        unchanged = _in_states(self._verb["suits"])
        if set(self._verb["suits"]) <= set(IN_A_RUN):  # a vacated job may be running again already
            unchanged += f"&&{_in_same_run(self._order['seen'])}"
        late = list(accepted)

        def all_have_changed() -> bool:
            late[:] = self._schedd.rows(late, (), unchanged)
            return not late

        self._work.wait("the schedd to show it", all_have_changed, TAKING_EFFECT, True, poll=1)
        self.results.settle(late, False, "accepted by the schedd, but unchanged so far")

    def _explain_the_rest(self) -> None:
        """Gives a reason for each job that the constraint no longer matched."""
        for job, (status, uploading) in self._schedd.rows(self.results.open, ["JobStatus", IS_UPLOADING]).items():
            if status == REMOVED:
                continue
            if uploading is True and status in IN_A_RUN:
                state = "it has ended, and is sending its output"
            elif status in IN_A_RUN and status in self._verb["suits"]:
                state = "it has started a new run"
            elif status == HELD:
                state = "it has been held anew"
            elif status == COMPLETED:
                state = "it has completed"
            else:
                state = "its status has changed"
            self.results.settle([job], False, f"left alone: since the plan {state}")
        self.results.settle(self.results.open, self._verb["leaves_queue"], _GONE)


def act(work: Work, order: "JobsOrder") -> Result:
    command = _CommandRun(work, order)
    try:
        with patience(2, lambda: work.tell("waiting for the schedd and the starters")):
            command.carry_out()
    except Refusal as refusal:
        if not command.results.open:
            raise
        command.results.settle(command.results.open, False, f"not known: {refusal.why}")
    return command.results.report(work, order["command"]["done"])


def requeue(work: Work, order: "RequeueOrder") -> Result:
    """Has a job run again that the schedd left Suspended when its run ended, by a hold and a release."""
    job, schedd = order["job"], Schedd(work.context, order)
    itself = f"{constraints_for([job])[0]}&&QDate<={int(order['seen']['queued'])}"
    suspended = f"{itself}&&JobStatus=={SUSPENDED}&&{_in_same_run(order['seen'])}"
    if not schedd.matching(suspended):
        return DONE, f"Job {job} is no longer Suspended."
    reason = "condortop: its run ended while it was suspended"
    held = schedd.run("condor_hold", "-reason", reason, "-constraint", suspended)
    if not held.ok:
        return FAILED, f"Job {job} stays Suspended, since condor_hold failed: {held.why}"
    if work.wait("its release", lambda: schedd.run("condor_release", "-constraint", itself).ok, TAKING_EFFECT, poll=1):
        return DONE, f"Job {job} is no longer Suspended, and will run again."
    return FAILED, f"Job {job} is held, and could not be released: run condor_release {job}."
