"""stage-failure at Submit: the schedd refuses submissions."""

from collections.abc import Iterator

from ....model.finding import Finding
from ....model.flow import Stage
from ....model.log import LogRecord
from ...burst_rule import burst_finding, how_often
from ...context.logs import LogContext
from ...facts.bounded import Recent
from ...facts.burst import Burst
from ...facts.log_reader import LogReader, ReaderSetup
from ...kinds import STAGE_FAILURE
from ...messages.message import Fields, Says
from ...phrases import brief
from ...rule import log_rule

# These stop one user who asks for too much, as they are meant to.
_CHOSEN_FOR_ONE_USER = ("MAX_JOBS_PER_OWNER", "MAX_JOBS_PER_SUBMISSION")
_ADMITS_NOBODY = "Limit is 0."


class _Refusals(LogReader[Burst]):
    hears = (Says.SUBMIT_REFUSED,)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._limits = setup.thresholds[STAGE_FAILURE]
        self._bursts: Recent[str | None, Burst] = Recent(100)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        setting = fields.get("setting", "")
        if setting in _CHOSEN_FOR_ONE_USER and _ADMITS_NOBODY not in record.text:
            return
        burst = self._bursts.touch(record.host, self._new_burst)
        burst.add(record)
        burst.note("why", fields["why"])
        burst.note("setting", setting)

    def _new_burst(self) -> Burst:
        return Burst(self._limits["jobs"], self._limits["remember"], self.setup.live, once_in_excerpt=True)

    def incidents(self, context: LogContext) -> Iterator[Burst]:
        return (burst for burst in self._bursts.values() if burst.reached and context.counts(burst.host, burst.last))


@log_rule(STAGE_FAILURE, reads=_Refusals)
def refused_submissions(context: LogContext, burst: Burst) -> Iterator[Finding]:
    remedy = "`condor_qusers` lists the users that the schedd knows, and `condor_qusers -add` adds one."
    if setting := burst.values("setting")[0]:
        remedy = f"Raise {setting} and reconfigure, or remove jobs: `condor_q -allusers` shows whose they are."
    is_recent = context.age(burst.host, burst.last) <= context.thresholds[STAGE_FAILURE]["remember"]
    yield burst_finding(
        STAGE_FAILURE,
        burst,
        Stage.SUBMIT.value,
        f"The schedd has refused submissions {how_often(burst)}: {brief(burst.values('why')[0])}.",
        remedy,
        stage=Stage.SUBMIT,
        active=is_recent or not context.live,
    )
