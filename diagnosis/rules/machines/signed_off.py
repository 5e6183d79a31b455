"""missing-node, for a machine that signed off in good order and has not come back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ....model.finding import Finding, Severity
from ....model.log import LogRecord
from ....model.text import duration
from ...context.logs import LogContext
from ...context.suspect import SuspectContext
from ...evidence import cite
from ...facts.bounded import Recent
from ...facts.log_reader import LogReader, ReaderSetup
from ...investigation.suspects import is_sign_off
from ...kinds import MISSING_NODE
from ...messages.message import Fields, Says
from ...rule import log_rule, rule

_RESTART_TAKES = 30.0  # seconds
_MOST_TOLD = 3  # a pool that shrinks by design loses machines all day


class _SignOff(NamedTuple):
    host: str
    record: LogRecord


class _SignOffs(LogReader[_SignOff]):
    hears = (Says.MASTER_SIGNED_OFF,)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._latest: Recent[str, LogRecord] = Recent(2000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        self._latest.put(fields["name"], record)

    def incidents(self, context: LogContext) -> list[_SignOff]:
        pool = context.state.pool
        if not context.live or pool is None or not pool.complete or pool.constraint or not self._latest:
            return []
        listed = {ad.host for ad in pool.daemons.values()}
        remember = context.thresholds[MISSING_NODE]["remember"]
        away = [
            _SignOff(name, record)
            for name, record in self._latest.items()
            if name not in listed
            and name not in pool.machines
            and _RESTART_TAKES <= context.age(record.host, record.time) <= remember
        ]
        return away[-_MOST_TOLD:]


@log_rule(MISSING_NODE, reads=_SignOffs)
def machines_that_signed_off(context: LogContext, sign_off: _SignOff) -> Iterator[Finding]:
    host, record = sign_off
    yield MISSING_NODE.finding(
        host,
        host,
        f"{host} signed off {duration(context.age(record.host, record.time))} ago, and has not come back.",
        f"If it should be in the pool, open it: condortop {host}",
        record.time,
        record.time,
        severity=Severity.INFO,
        evidence=cite([record]),
        is_second_hand=True,
    )


@rule(MISSING_NODE, on=SuspectContext)
def machines_that_run_outside_the_pool(context: SuspectContext) -> Iterator[Finding]:
    suspect = context.suspect
    if suspect.afar is None or not suspect.afar.get("listens_unlisted"):
        return
    for note in filter(is_sign_off, suspect.harms):
        yield replace(
            note,
            severity=MISSING_NODE.severity,
            summary=f"{note.summary} Yet HTCondor's port takes connections there: its daemons run again, and report "
            "to another collector or cannot reach this one.",
            remedy=f"Check its CONDOR_HOST, its DNS and its firewall. `condortop {suspect.host}` shows what it logs.",
            is_second_hand=False,
        )
