"""A finding or a blind spot, written out."""

from ...model.finding import BlindSpot, Evidence, Finding
from ...model.text import clock_time
from ...themes.tones import Tone
from ..base.cells import brief, short_host
from ..base.page import Paragraph
from ..base.spans import Cell, Span, spans_of

_LABEL = 9


def labelled(label: str, text: Cell) -> Paragraph:
    return Paragraph([(label.ljust(_LABEL), Tone.HEADING), *spans_of(text)], _LABEL)


def one_line(text: str) -> str:
    return " ".join(text.split())


def place_of(evidence: Evidence) -> str:
    host = f"{short_host(evidence.host)}:" if evidence.host else ""
    return f"{host}{evidence.source}" + (f":{evidence.line}" if evidence.line else "")


def describe_finding(finding: Finding, now: float, remedy_key: str = "", evidence: bool = True) -> list[Paragraph]:
    remedy: list[Span] = [(finding.remedy, Tone.GOOD)]
    if remedy_key and finding.intent and finding.active:
        remedy += [(" Press ", Tone.MUTED), (remedy_key, Tone.KEY), (" for the plan.", Tone.MUTED)]
    pattern = "%H:%M:%S" if finding.zoned and now - finding.since < 43200 else "%Y-%m-%d %H:%M:%S"
    ago = "ago" if finding.zoned else "before the newest record"
    facts = (
        f"{clock_time(finding.since, finding.zoned, pattern)} ({brief(now - finding.since)} {ago})",
        finding.host,
        finding.job and f"job {finding.job}",
        finding.pid and f"pid {finding.pid}",
        finding.count > 1 and f"{finding.count:,} times",
        not finding.active and "over now",
    )
    quoted = [
        labelled("" if index else "Evidence", [(place_of(each) + "  ", Tone.ACCENT), (one_line(each.text), Tone.PLAIN)])
        for index, each in enumerate(finding.evidence if evidence else ())
    ]
    return [
        labelled("Cause", finding.summary),
        *([labelled("Remedy", remedy)] if finding.remedy else []),
        *quoted,
        labelled("Since", [(" · ".join(fact for fact in facts if fact), Tone.MUTED)]),
    ]


def describe_blind_spot(spot: BlindSpot, named: bool) -> list[Paragraph]:
    """`named`: what is unseen already stands in full above."""
    cure = [labelled("Cure", [(spot.cure, Tone.GOOD)])] if spot.cure else []
    return [*([] if named else [labelled("Unseen", spot.what)]), labelled("Cause", spot.why), *cure]
