"""Findings that need nothing from the reader, folded into one row of each sort."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.finding import Finding, KindName, Severity
from ...model.pool import Pool
from ...model.text import counted


class FoldedFindings(NamedTuple):
    key: str
    title: str
    explanation: str
    findings: Sequence[Finding]  # the gravest first


def _is_note_on_an_error(finding: Finding) -> bool:
    return finding.kind == KindName.UNEXPLAINED_ERROR and finding.severity is Severity.INFO


def is_about_anothers_job(finding: Finding, pool: Pool | None, user: str | None) -> bool:
    """True if the reader is an ordinary user, and the finding's jobs are known to be someone else's."""
    if user is None or pool is None or not finding.is_about_a_job:
        return False
    owners = {job.owner for job in map(pool.job, finding.job_keys) if job}
    return bool(owners) and user not in owners


def fold(findings: Sequence[Finding], pool: Pool | None, user: str | None) -> list[Finding | FoldedFindings]:
    """The findings that keep a row of their own, and then the folds. `user` is None for an admin."""
    rows: list[Finding | FoldedFindings] = []
    notes: list[Finding] = []
    of_others: list[Finding] = []
    for finding in findings:
        if is_about_anothers_job(finding, pool, user):
            of_others.append(finding)
        elif _is_note_on_an_error(finding):
            notes.append(finding)
        else:
            rows.append(finding)
    if len(notes) > 1:
        title = counted(len(notes), "unexplained error")
        rows.append(FoldedFindings("notes", title, "No harm was seen with these lines of the logs.", notes))
    else:
        rows += notes
    if of_others:
        title = f"{len(of_others):,} of other users"
        rows.append(FoldedFindings("others", title, f"These are about jobs that are not {user}'s.", of_others))
    return rows
