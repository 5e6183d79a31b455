"""Which of the chosen jobs a verb is applied to, and why each of the others is left out."""

from collections.abc import Iterable, Sequence

from ..model.job_key import cluster_of
from ..model.job_status import IN_A_RUN, JobStatus
from ..model.names import host_of
from ..model.plan import Saving
from ..model.universe import WITHOUT_SLOT, Universe
from ..model.verbs import JobAction
from ..sources.remote.jobs import FactoryRow, LikeJobs
from .draft import Draft
from .schedd import Queued

_SPOOLED = "its output is still in SPOOL, and would be deleted; `condor_transfer_data` fetches it"


class ChosenJobs:
    """One schedd's part of a plan."""

    def __init__(
        self, draft: Draft, queued: Queued, action: JobAction, named: Sequence[str], factories: Sequence[str]
    ) -> None:
        self.queued = queued
        self.group_of = {job: group for group in queued.reply["groups"] for job in group["jobs"]}
        self.left_out: dict[str, list[str]] = {}  # the jobs, by the reason
        self.spared: set[str] = set()  # the jobs that are left out to protect their results
        self.factories: list[FactoryRow] = []
        self._draft = draft
        self._action = action
        self._named_factories = factories
        self.acted_on = self._with_related_jobs(named)
        self.leave_out([job for job in named if job not in self.group_of], "no longer in the queue")
        self._keep_to_nodes(draft.intent.hosts)
        for group in queued.reply["groups"]:
            if why := self._why_not(group):
                self.leave_out(self.acted_on.intersection(group["jobs"]), why)
        for group in queued.reply["groups"]:
            if self.deletes_output(group) and draft.choices.saving is not Saving.NONE:
                draft.offers.add("saving")
                self.spare(group["jobs"], _SPOOLED)
        self._choose_factories()

    def _with_related_jobs(self, named: Sequence[str]) -> set[str]:
        """Returns the named jobs, the other procs of each parallel job, and all jobs of each chosen factory."""
        jobs = {job for job in named if job in self.group_of}
        whole = {factory["cluster"] for factory in self.queued.reply["factories"]}.intersection(self._named_factories)
        whole |= {cluster_of(job) for job in jobs if self.group_of[job]["universe"] == Universe.PARALLEL}
        if whole:
            jobs.update(job for job in self.group_of if cluster_of(job) in whole)
        return jobs

    def _keep_to_nodes(self, nodes: Sequence[str]) -> None:
        """Leaves out the jobs that no longer run on one of `nodes`, if any are given."""
        if not nodes:
            return
        there: set[str] = set()  # job ids, and the clusters of parallel jobs
        for run in self.queued.reply["runs"]:
            if host_of(run["slot"] or "") not in nodes:
                continue
            if run["parallel"]:
                there.add(cluster_of(run["job"]))
            else:
                there.add(run["job"])
        elsewhere = [job for job in self.acted_on if job not in there and cluster_of(job) not in there]
        self.leave_out(elsewhere, "no longer running on the machine where it was chosen")

    def _why_not(self, group: LikeJobs) -> str | None:
        action = self._action
        if group["denied"]:
            return group["denied"]
        if group["status"] not in action.suits:
            return _why_unsuited(action, group["status"])
        if action.lets_run and group["rescued"]:
            return "finished and rescued, and would run again; `condortop deliver` completes it"
        if action.lets_run and group["awaits_input"]:
            return "held until its input has been spooled"
        if action.needs_starter and not action.ends_run and group["universe"] in WITHOUT_SLOT:
            universe = Universe(group["universe"]).name.lower()
            return f"a job of the {universe} universe, which cannot be {action.done}"
        return None

    def _choose_factories(self) -> None:
        for factory in self.queued.reply["factories"]:
            is_so_already = factory["paused"] != self._action.lets_run and not self._action.leaves_queue
            if factory["cluster"] not in self._named_factories:
                if factory["to_come"] and not factory["paused"] and self._action.ends_run:
                    self._note_going_on(factory)
            elif factory["denied"]:
                self.left_out.setdefault(factory["denied"], []).append(f"factory {factory['cluster']}")
            elif not is_so_already:
                self.factories.append(factory)

    def _note_going_on(self, factory: FactoryRow) -> None:
        going_on = (
            f"The factory of cluster {factory['cluster']} goes on, with {factory['to_come']:,} jobs to come. "
            "To stop it too, choose the whole batch or cluster."
        )
        self._draft.notes.append(going_on)
        self._draft.parting_notes.append(going_on)

    def deletes_output(self, group: LikeJobs) -> bool:
        return self._action.leaves_queue and group["has_spooled_output"]

    def leave_out(self, jobs: Iterable[str], why: str) -> None:
        if jobs := list(jobs):
            self.left_out.setdefault(why, []).extend(jobs)
            self.acted_on.difference_update(jobs)

    def spare(self, jobs: Iterable[str], why: str) -> None:
        """Leaves these jobs out, and also any job whose end would end one of them."""
        jobs = set(jobs)
        parallel = {cluster_of(job) for job in jobs if self.group_of[job]["universe"] == Universe.PARALLEL}
        own = {job for job in self.acted_on if job in jobs or cluster_of(job) in parallel}
        self.spared |= own
        self.leave_out(own, why)
        for leader, along in self.queued.reply["dependants"].items():
            if leader in self.acted_on and (at_stake := jobs.intersection(along)):
                self.spared.add(leader)
                self.leave_out([leader], f"job {min(at_stake)} would be removed with it: {why}")

    @property
    def taken_along(self) -> set[str]:
        """The jobs that are not acted on, and that the schedd removes together with one that is."""
        dependants = self.queued.reply["dependants"]
        return {job for leader in self.acted_on & dependants.keys() for job in dependants[leader]} - self.acted_on

    def in_a_run(self, jobs: Iterable[str]) -> set[str]:
        return {job for job in jobs if self.group_of[job]["status"] in IN_A_RUN}


def _why_unsuited(action: JobAction, status: int) -> str:
    try:
        state = JobStatus(status)
    except ValueError:
        return f"in the unknown status {status}"
    name = state.name.lower()
    if state is JobStatus.TRANSFERRING:
        name = "sending its output"
    if name == action.done:
        return f"{name} already"
    return f"{name}, and only {action.target} can be {action.done}"
