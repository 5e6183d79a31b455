"""The step that ends a rescued run in the queue, as its shadow would have: completed, retried or held.

With TerminationPending set, the job's next shadow runs nothing. It writes the terminate event and exits, so that the
event log, the history and DAGMan see a normal end.
"""

import os
from typing import TYPE_CHECKING, Dict, List

from ..base.job_status import COMPLETED, HELD
from ..base.refusal import Refusal
from ..condor.ads import quote
from ..condor.query import QUEUE, ToolQuery, ask
from ..rescue.destination import Delivery
from ..rescue.exit_policy import ExitVerdict, exit_attributes
from ..rescue.job_ad import ENDED_ON
from .asking import COMMAND
from .session import DONE, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote.rescues import EndRunOrder

SHADOW_EXIT = 60  # seconds
NEXT_MATCH = 75  # a little over HTCondor's default negotiation interval
HELD_BY_POLICY = 3  # a hold code
_UNDER_WAY = f"JobStatus != {COMPLETED} && JobStatus != {HELD}"


class _HeldJob:
    def __init__(self, work: Work, delivery: Delivery) -> None:
        self._installation = work.context.installation()
        self._delivery = delivery
        self._naming = ["-name", delivery.schedd] if delivery.schedd else []
        ad = delivery.ad
        self._itself = f"GlobalJobId == {quote(ad.text('GlobalJobId'))}"
        started = int(ad.get("JobCurrentStartDate") or 0)
        # The schedd itself checks, as it acts, that the job has not run since.
        self.in_its_run = f"{self._itself} && JobStatus == {HELD} && JobCurrentStartDate == {started}"

    def matches(self, condition: str) -> bool:
        query = ToolQuery(QUEUE, ["JobStatus"], f"{self._itself} && ({condition})", name=self._delivery.schedd)
        return bool(ask(self._installation, query._replace(job=self._delivery.job), COMMAND).rows())

    def command(self, tool: str, constraint: str, *arguments: str) -> None:
        """Runs the tool on the job, and again as the job's owner if the schedd refuses.

        A schedd may let root neither edit nor release a job, and may limit the releases by its owner.
        """
        argv = [tool, *self._naming, "-constraint", constraint, *arguments]
        result = self._installation.run(argv, COMMAND)
        if not result.ok and not result.timed_out:
            home = {"HOME": os.path.expanduser("~" + self._delivery.owner.name)}
            result = self._installation.run(argv, COMMAND, account=self._delivery.owner, env=home)
        if not result.ok:
            cure = "Its files are delivered, and it stays held: deliver it again to finish."
            raise Refusal(f"{tool} failed: {result.why}", cure)


def end_run(work: Work, order: "EndRunOrder") -> Result:
    delivery = work.session.deliveries.get(order["path"])
    if delivery is None or delivery.verdict is None:
        raise Refusal("Its files have not been delivered, so the job is left as it is")
    job, held = delivery.job, _HeldJob(work, delivery)
    # The old shadow's last update would overwrite ours.
    if not work.wait("its shadow to exit", lambda: not held.matches("RemoteHost =!= undefined"), SHADOW_EXIT, True, 1):
        raise Refusal(f"Job {job} still has its slot", "Kill its starter, and deliver it again.")
    if not held.matches(held.in_its_run):
        raise TargetChanged(f"Job {job} is no longer held in the run that was rescued")
    edits = _edits(delivery, delivery.verdict)
    held.command("condor_qedit", held.in_its_run, *(f"{name}={value}" for name, value in edits.items()))
    if delivery.verdict.sequel == "held":
        return DONE, f"Job {job} is held by its own on_exit_hold, as HTCondor would have left it."
    if delivery.verdict.sequel == "retried":
        held.command("condor_release", held.in_its_run, "-reason", "condortop: its exit policy has it run again")
        return DONE, f"Job {job} runs again, as its own exit policy asks."
    # Without that attribute a release would run it again.
    pending = f"{held.in_its_run} && TerminationPending =?= true"
    held.command("condor_release", pending, "-reason", "condortop: its output is delivered")
    if work.wait("HTCondor to complete it", lambda: not held.matches(_UNDER_WAY), NEXT_MATCH, True, 1):
        if held.matches(f"JobStatus == {HELD}"):
            raise Refusal(f"Job {job} was held again before it was completed", "It will not run again once released.")
        return DONE, f"Job {job} is completed, without running again."
    return DONE, f"Job {job} will be completed as soon as it is matched to a slot, without running again."


def _edits(delivery: Delivery, verdict: ExitVerdict) -> Dict[str, str]:
    edits = exit_attributes(delivery.ad, delivery.ended)
    if verdict.sequel == "held":
        edits.update(HoldReason=quote(verdict.hold_reason), HoldReasonCode=str(HELD_BY_POLICY))
        edits["HoldReasonSubCode"] = str(verdict.hold_subcode)
    if verdict.sequel == "completed":
        edits["TerminationPending"] = "true"
        edits[ENDED_ON] = quote(",".join(delivery.ad.slots) or delivery.ad.text("LastRemoteHost"))
        # The match that completes it would expand these anew, to names that no file has.
        edits.update((name, quote(value)) for name, value in delivery.ad.expansions.items())
    if delivery.ad.is_spooled:
        edits["SpooledOutputFiles"] = quote(",".join(_names_in_spool(delivery)))
    return edits


def _names_in_spool(delivery: Delivery) -> List[str]:
    """Returns the names in the job's SPOOL folder that condor_transfer_data is to fetch."""
    paths = (os.path.relpath(each.path, delivery.folder) for each in delivery.files + delivery.folders)
    return sorted({path.partition("/")[0] for path in paths} - {".", ".."})
