"""Has a finding say whose job it is about, where an id alone would not. With one schedd, nothing changes."""

from dataclasses import replace

from ..model.commands import aimed_at
from ..model.finding import Finding
from ..model.state import State


def with_own_id(finding: Finding, state: State) -> Finding:
    """Adds the schedd to the id, which the jobs of two schedds on one host would otherwise share."""
    if finding.job is None or not finding.is_about_a_job:
        return finding
    schedd = finding.job.schedd
    if schedd is None or schedd in finding.detail:
        return finding
    host = state.schedds.get(schedd)
    shares_its_host = sum(each == host for each in state.schedds.values()) > 1
    if schedd == host or not shares_its_host:
        return finding
    return with_detail(finding, schedd)


def with_detail(finding: Finding, detail: str) -> Finding:
    if finding.detail:
        detail = f"{finding.detail}:{detail}"
    return replace(finding, detail=detail)


def with_schedd_named(finding: Finding, state: State) -> Finding:
    if not state.has_several_schedds or finding.schedd is None:
        return finding
    summary = f"{finding.summary} The schedd is {finding.schedd}."
    return replace(finding, summary=summary, remedy=aimed_at(finding.remedy, finding.schedd))
