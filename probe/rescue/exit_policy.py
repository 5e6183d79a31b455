"""What the job's own policy makes of its exit. HTCondor's way of completing a job without a run skips this."""

from typing import TYPE_CHECKING, Dict, NamedTuple, Optional

from ..base.job_status import RUNNING
from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.query import QUEUE, ToolQuery, ask, evaluate
from .finding_job import ASKING
from .job_ad import ENDED_RUN, JobAd
from .outputs import Ended

if TYPE_CHECKING:
    from ...sources.remote.rescues import Sequel

_VERDICTS = ("OnExitHold", "OnExitRemove", "OnExitHoldReason", "OnExitHoldSubCode", "unparse(OnExitHold)")


class ExitVerdict(NamedTuple):
    sequel: "Sequel"
    hold_reason: str = ""
    hold_subcode: int = 0


def exit_attributes(ad: JobAd, ended: Ended) -> Dict[str, str]:
    """Returns the attributes that a shadow records when its job exits, as expressions."""
    is_counted = ad.get(ENDED_RUN) == ad.get("JobCurrentStartDate")
    completions = int(ad.get("NumJobCompletions") or 0)
    if not is_counted:
        completions += 1
    attributes = {
        "NumJobCompletions": str(completions),
        "NumJobStarts": str(max(int(ad.get("NumJobStarts") or 0), completions)),  # the queue's count lags
        ENDED_RUN: str(int(ad.get("JobCurrentStartDate") or 0)),
    }
    if ended.exit_signal is None:
        return dict(attributes, ExitBySignal="false", ExitCode=str(ended.exit_code))
    return dict(attributes, ExitBySignal="true", ExitSignal=str(ended.exit_signal), ExitCode="undefined")


def judge_exit(
    installation: MasterInstallation, schedd: Optional[str], job: str, ad: JobAd, ended: Ended
) -> ExitVerdict:
    whole = ask(installation, ToolQuery(QUEUE, name=schedd, job=job, attributes=[]), ASKING).result.out
    if "[" not in whole:
        raise Refusal(f"Job {job} has left the queue")
    # Of two definitions in an ad, the later counts.
    at_exit = dict(exit_attributes(ad, ended), JobStatus=str(RUNNING))
    definitions = [whole[whole.index("[") : whole.rindex("]")].strip().rstrip(";")]
    definitions += (f"{name} = {value}" for name, value in at_exit.items())
    rows = evaluate(installation, ["; ".join(definitions) + " ]"], _VERDICTS)
    if not rows:
        raise Refusal("Its exit policy could not be evaluated")
    holds, leaves, reason, subcode, expression = rows[0]
    if isinstance(holds, (int, float)) and holds:
        if not isinstance(reason, str):
            reason = f"The job attribute OnExitHold expression '{expression}' evaluated to TRUE"
        if type(subcode) is not int:
            subcode = 0
        return ExitVerdict("held", reason, subcode)
    if isinstance(leaves, (int, float)) and not leaves:
        return ExitVerdict("retried")
    return ExitVerdict("completed")
