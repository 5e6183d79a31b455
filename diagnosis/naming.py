"""Has a finding say whose job it is about, where an id alone would not. With one schedd, nothing changes."""

from dataclasses import replace

from ..model.commands import aimed_at
from ..model.finding import Finding
from ..model.state import State


def with_own_id(finding: Finding, state: State) -> Finding:
    """The jobs of two schedds on one host would otherwise share their findings' ids."""
    schedd = finding.job.schedd if finding.job and finding.is_about_a_job else None
    if schedd is None or finding.detail.endswith(schedd):
        return finding
    host = state.schedds.get(schedd)
    shares_its_host = sum(each == host for each in state.schedds.values()) > 1
    if schedd == host or not shares_its_host:
        return finding
    return replace(finding, detail=f"{finding.detail}:{schedd}".removeprefix(":"))


def with_schedd_named(finding: Finding, state: State) -> Finding:
    schedd = finding.schedd if state.has_several_schedds else None
    if schedd is None:
        return finding
    summary = f"{finding.summary} The schedd is {schedd}."
    return replace(finding, summary=summary, remedy=aimed_at(finding.remedy, schedd))
