"""missing-node, for a machine whose startd signed off in good order, and the tests of whether that was meant."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ....model.finding import Finding, Severity
from ....model.log import LogRecord
from ....model.observations import FromAfar
from ....model.pool import Pool
from ....model.text import duration
from ...context.logs import LogContext
from ...context.suspect import SuspectContext
from ...evidence import cite
from ...facts.bounded import Recent
from ...facts.log_reader import LogReader, ReaderSetup
from ...investigation.suspects import may_be_switched_off, same_machine
from ...kinds import MISSING_NODE
from ...messages.message import Fields, Says
from ...queue.slots import absent_machine
from ...rule import log_rule, rule

_RESTART_TAKES = 30.0  # seconds
_FIRST_AD = 15.0  # seconds; a master that is stopped as it starts may sign off before its first ad has arrived
_MOST_TOLD = 3  # a pool that shrinks by design loses machines all day


class _SignOff(NamedTuple):
    host: str
    record: LogRecord


class _SignOffs(LogReader[_SignOff]):
    hears = (Says.STARTD_SIGNED_OFF,)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._latest: Recent[str, LogRecord] = Recent(2000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        self._latest.put(fields["name"], record)

    def incidents(self, context: LogContext) -> list[_SignOff]:
        pool = context.state.pool
        if not context.live or pool is None or not pool.complete or pool.constraint or not self._latest:
            return []

        remember = context.thresholds[MISSING_NODE]["remember"]
        away = [
            _SignOff(name, record)
            for name, record in self._latest.items()
            if name not in pool.masters
            and name not in pool.machines
            and _RESTART_TAKES <= context.age(record.host, record.time) <= remember
        ]
        return away[-_MOST_TOLD:]


@log_rule(MISSING_NODE, reads=_SignOffs)
def machines_that_signed_off(context: LogContext, sign_off: _SignOff) -> Iterator[Finding]:
    host, record = sign_off
    summary = f"The startd of {host} signed off {duration(context.age(record.host, record.time))} ago, and is not back."
    severity = Severity.INFO
    if context.state.pool and (job := _job_that_needs(host, context.state.pool)):
        severity, summary = MISSING_NODE.severity, f"{summary} Job {job} waits for it, and can run nowhere else."
    yield MISSING_NODE.finding(
        host,
        host,
        summary,
        f"If it should be in the pool, open it: condortop {host}",
        record.time,
        record.time,
        severity=severity,
        evidence=cite([record]),
        is_second_hand=True,
    )


def _job_that_needs(host: str, pool: Pool) -> str | None:
    for analysis in filter(None, (queue.analysis for queue in pool.queues.values())):
        for job in analysis["jobs"]:
            wanted = job["fit"] and absent_machine(job, job["fit"])
            if wanted and same_machine(wanted, host):
                return job["id"]
    return None


def _has_signed_off(finding: Finding) -> bool:
    """True for the finding above, which alone among the collector's accounts cites a log."""
    return finding.kind == MISSING_NODE.name and any(each.offset is not None for each in finding.evidence)


@rule(MISSING_NODE, on=SuspectContext)
def machines_that_are_not_just_off(context: SuspectContext) -> Iterator[Finding]:
    host, seen = context.suspect.host, context.suspect.afar
    note = next((each for each in context.suspect.harms if may_be_switched_off(each) or _has_signed_off(each)), None)
    if note and seen and (fault := _fault(seen, has_master=not _has_signed_off(note))):
        state, remedy = fault
        yield replace(
            note,
            severity=MISSING_NODE.severity,
            summary=f"The collector lists no slot of {host}, and it was not simply switched off: {state}.",
            remedy=f"{remedy} `condortop {host}` opens it.",
            is_second_hand=False,
        )


def _fault(seen: FromAfar, has_master: bool) -> tuple[str, str] | None:
    """What is wrong, and the remedy. `has_master`: the collector lists a master of it that has a startd."""
    if seen.get("listens_unlisted"):
        state = "HTCondor's port takes connections there, so its daemons report elsewhere or cannot reach the collector"
        return state, "Check its CONDOR_HOST, its DNS and its firewall."
    if "reach" not in seen or seen["reach"]["daemon"] != "MASTER":
        return None
    is_first_ad = seen["reach"].get("uptime", 0) < _FIRST_AD
    if has_master and not is_first_ad and seen["reach"]["port"] not in ("", "open"):
        return "its master is gone too, and never signed off", "MasterLog says why it ended."
    if not has_master and seen["reach"]["answer"] == "answered":
        return "its master is back, and starts no startd", "Put STARTD into its DAEMON_LIST."
    return None
