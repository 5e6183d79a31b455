"""Findings as text and as JSON, and the exit code. All three are promised to scripts."""

import json
from collections.abc import Iterator
from typing import Any

from ..model.all_clear import cannot_show, covered, is_complete, pool_sight, seen_machines
from ..model.coverage import LogsRead
from ..model.finding import BlindSpot, Evidence, Finding, KindName, Severity
from ..model.inside import PoolCoverage
from ..model.investigation import lines_of
from ..model.state import Mode, State
from ..model.text import clock_time, counted, iso_time, printable

SCHEMA = 1
STATUSES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
UNKNOWN = STATUSES.index("UNKNOWN")
MAX_EVIDENCE_LINES = 6
MAX_EVIDENCE_WIDTH = 400


def exit_code(state: State) -> int:
    gravest = max((finding.severity.rank for finding in state.findings if finding.active), default=0)
    if gravest:
        return gravest
    if any(spot.blocking for spot in state.blind_spots):
        return UNKNOWN
    return 0


def as_json(state: State) -> str:
    findings = [_finding_json(finding) for finding in state.findings]
    blind_spots = [blind_spot_json(spot) for spot in state.blind_spots]
    report = {"schema": SCHEMA, "findings": findings, "blind_spots": blind_spots, "coverage": _coverage_json(state)}
    return json.dumps(report, indent=2)


def _coverage_json(state: State) -> dict[str, Any]:
    coverage: dict[str, Any] = {
        "complete": is_complete(state),
        "machines": [],
        "logs": [_logs_json(logs) for logs in state.coverage.logs],
    }
    if state.mode is not Mode.FILES:
        coverage["machines"] = [machine.name for machine in seen_machines(state)]
    if state.pool:
        coverage["pool"] = _pool_json(pool_sight(state))
    coverage["cannot_show"] = cannot_show(state)
    return coverage


def _pool_json(seen: PoolCoverage) -> dict[str, int]:
    return {"machines": seen.machines, "looked_into": seen.seen, "starters_answered": seen.starters}


def _logs_json(logs: LogsRead) -> dict[str, Any]:
    since, until = (None if time is None else iso_time(time, logs.zoned) for time in (logs.since, logs.until))
    return {"host": logs.host, "names": list(logs.names), "since": since, "until": until}


def blind_spot_json(spot: BlindSpot) -> dict[str, Any]:
    return {"host": spot.host, "what": spot.what, "why": _with_cure(spot)}


def _with_cure(spot: BlindSpot) -> str:
    return f"{spot.why.rstrip('.')}. {spot.cure}".strip()


def _finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "severity": finding.severity.value,
        "active": finding.active,
        "caused_by": finding.caused_by,
        "host": finding.host,
        "subject": finding.subject,
        "job": finding.job.id if finding.job else None,
        "jobs": [job.id for job in finding.job_keys],
        "schedd": finding.schedd,
        "pid": finding.pid,
        "count": finding.count,
        "since": iso_time(finding.since, finding.zoned),
        "last_seen": iso_time(finding.last_seen, finding.zoned),
        "summary": finding.summary,
        "remedy": finding.remedy,
        "evidence": [{"source": each.source, "line": each.line, "text": each.text} for each in finding.evidence],
        "tested": finding.tested,
        "tests": [
            {"test": each.topic.value, "result": each.outcome.value, "text": each.text} for each in finding.tests
        ],
    }


def as_text(state: State) -> str:
    lines = [headline(state)]
    depths: dict[str | None, int] = {}
    for finding in state.findings:
        depth = depths[finding.id] = depths.get(finding.caused_by, -1) + 1
        lines += ["", *("    " * depth + line for line in _finding_lines(finding))]
    if state.blind_spots:
        lines += ["", "Not seen:", *(f"  {blind_spot_line(spot)}" for spot in state.blind_spots)]
    for title, entries in (("Looked at:", covered(state)), ("This cannot show:", cannot_show(state))):
        if entries:
            lines += ["", title, *(f"  {entry}" for entry in entries)]
    return _without_bars("\n".join(map(printable, lines)))


def _without_bars(text: str) -> str:
    """Replaces each `|`, because Nagios reads all that follows one as performance data."""
    return text.replace(" || ", " or ").replace("|", "/")


def blind_spot_line(spot: BlindSpot) -> str:
    line = f"{spot.what}: {_with_cure(spot)}"
    if spot.host:
        return f"{spot.host}: {line}"
    return line


def headline(state: State) -> str:
    code = exit_code(state)
    active = [finding for finding in state.findings if finding.active]
    other_blind_spots = len(state.blind_spots)
    if code == UNKNOWN:
        spot = next(spot for spot in state.blind_spots if spot.blocking)
        what = spot.what
        if spot.host:
            what += f" ({spot.host})"
        parts = [f"cannot see {what}: {spot.why.rstrip('.')}"]
        other_blind_spots -= 1
    elif code:
        grave = [each for each in active if each.severity is not Severity.INFO]
        grave.sort(key=lambda each: (not each.is_master_down, -each.severity.rank))
        # Scripts may read this line, so it keeps a comma before the last name, unlike `listed`.
        parts = [", ".join(f"{finding.kind} {_place(finding)}" for finding in grave[:3])]
        if len(grave) > 3:
            parts[0] += f" and {len(grave) - 3} more"
    else:
        parts = _all_clear(state, active)
    if other_blind_spots:
        parts.append(counted(len(state.blind_spots), "blind spot"))
    return f"{STATUSES[code]}: {'; '.join(parts)}"


def _all_clear(state: State, notes: list[Finding]) -> list[str]:
    unexplained = sum(note.kind == KindName.UNEXPLAINED_ERROR for note in notes)
    if unexplained:
        parts = [f"no known fault {_scope(state)}", counted(unexplained, "unexplained error")]
    else:
        parts = [f"nothing wrong {_scope(state)}"]
    seen = pool_sight(state)
    if not seen.is_whole:
        parts.append(f"{counted(seen.machines - seen.seen, 'machine')} not looked into")
    if len(notes) > unexplained:
        parts.append(counted(len(notes) - unexplained, "note"))
    return parts


def _scope(state: State) -> str:
    if state.mode is Mode.FILES:
        return "in these logs"
    names = [machine.name for machine in state.machines.values()]
    scope = f"on {counted(len(names), 'machine')}"
    if len(names) == 1:
        scope = f"on {names[0]}"
    if state.pool:
        scope += f" or in the ads of {counted(len(state.pool.machines), 'machine')}"
    return scope


def _place(finding: Finding) -> str:
    if finding.host and finding.host != finding.subject:
        return f"{finding.subject} on {finding.host}"
    return finding.subject


def _finding_lines(finding: Finding) -> Iterator[str]:
    since = clock_time(finding.since, finding.zoned, "%Y-%m-%d %H:%M:%S")
    label = finding.severity.value.upper() if finding.active else "OVER"
    yield f"{label} {finding.kind}: {_place(finding)}, since {since}"
    yield f"  {finding.summary}"
    yield from (f"    {_evidence_line(each)}" for each in finding.evidence[:MAX_EVIDENCE_LINES])
    if finding.tests:
        yield f"  Tested on {finding.tested}:"
        yield from (f"    {line}" for _, line in lines_of(finding.tests))
    if finding.remedy:
        yield f"  Remedy: {finding.remedy}"


def _evidence_line(evidence: Evidence) -> str:
    where = evidence.source
    if evidence.line:
        where += f":{evidence.line}"
    text = " ".join(evidence.text.split())
    if len(text) > MAX_EVIDENCE_WIDTH:  # HTCondor puts the cause last
        text = f"{text[: MAX_EVIDENCE_WIDTH // 2]} ... {text[-MAX_EVIDENCE_WIDTH // 2 :]}"
    return f"{where}: {text}"
