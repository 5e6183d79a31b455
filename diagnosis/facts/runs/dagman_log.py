"""The runs of a DAG's nodes as dagman.out tells them, for when no better log is at hand."""

import re

from ....model.endings import Outcome
from ....model.log import LogRecord
from ...messages.message import Fields, Says
from ..bounded import Recent
from .run import Run, Witness
from .witness import Listener, RunsUnderWay

_ENDS = {
    "JOB_EVICTED": Outcome.EVICTED,
    "JOB_TERMINATED": Outcome.EXITED,
    "JOB_ABORTED": Outcome.REMOVED,
    "JOB_HELD": Outcome.HELD,
    "SHADOW_EXCEPTION": Outcome.EXCEPTION,
    "JOB_RECONNECT_FAILED": Outcome.LOST,
}
_FAILED = re.compile(r"failed with (status|signal) (\d{1,9})")

_LogKey = tuple[str | None, str]  # host, file


def _exit_code(how: str) -> int:
    """The exit code in DAGMan's words for a node's end. A signal's number is negative."""
    failed = _FAILED.match(how)
    if failed is None:
        return 0
    if failed[1] == "signal":
        return -int(failed[2])
    return int(failed[2])


class DagmanWitness(RunsUnderWay):
    def __init__(self, listener: Listener) -> None:
        super().__init__(Witness.DAGMAN, listener)
        self._last_held: Recent[_LogKey, str] = Recent(500)  # the line with the reason names no job
        self._recovering: Recent[_LogKey, bool] = Recent(500)  # a restarted DAGMan goes through all events again

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        log = (record.host, record.source)
        if says in (Says.DAG_RECOVERING, Says.DAG_STARTING):
            self._recovering.put(log, bool(fields.get("begins")))
        elif self._recovering.get(log):
            return
        elif says is Says.DAG_NODE_EVENT:
            self._event(log, f"{fields['cluster']}.{fields['proc']}", record, fields["event"])
        elif says is Says.DAG_HOLD_REASON and (job := self._last_held.pop(log, None)):
            self.listener(self.end((log, job), job, record, Outcome.HELD, fields["why"]))
        elif says is Says.DAG_NODE_ENDED and "cluster" in fields:
            run = self.closed.get((log, f"{fields['cluster']}.{fields['proc']}"))
            if run and run.outcome is Outcome.EXITED:
                run.exit_code = _exit_code(fields["how"])
                run.note(record)

    def _event(self, log: _LogKey, job: str, record: LogRecord, event: str) -> None:
        key = (log, job)
        if event == "EXECUTE":
            self.start(key, job, record)
        elif event == "JOB_RELEASED":
            self.closed.pop(key, None)
            self.listener(Run(job, self.witness, [record], ended=record.time, outcome=Outcome.RELEASED))
        elif outcome := _ENDS.get(event):
            if (before := self.closed.get(key)) and before.outcome is Outcome.HELD:
                del self.closed[key]  # the removal of a held job is not part of the run that the hold ended
            if outcome is Outcome.HELD:
                self._last_held.put(log, job)
            self.listener(self.end(key, job, record, outcome))
