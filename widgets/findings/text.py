"""A finding or a blind spot, written out."""

from ...model.finding import BlindSpot, Evidence, Finding
from ...model.investigation import Outcome, lines_of
from ...model.names import short_host
from ...model.text import clock_time
from ...themes.tones import Tone
from ..base.cells import brief
from ..base.page import Paragraph
from ..base.spans import Cell, Span, spans_of

_LABEL = 9
_OUTCOME_TONES = {
    Outcome.FAILED: Tone.WARNING,
    Outcome.DIFFERS: Tone.ACCENT,
    Outcome.SOUND: Tone.PLAIN,
    Outcome.NOT_RUN: Tone.MUTED,
}


def labelled(label: str, text: Cell) -> Paragraph:
    return Paragraph([(label.ljust(_LABEL), Tone.HEADING), *spans_of(text)], _LABEL)


def one_line(text: str) -> str:
    return " ".join(text.split())


def place_of(evidence: Evidence) -> str:
    place = evidence.source
    if evidence.host:
        place = f"{short_host(evidence.host)}:{place}"
    if evidence.line:
        place += f":{evidence.line}"
    return place


def describe_finding(finding: Finding, now: float, remedy_key: str = "", evidence: bool = True) -> list[Paragraph]:
    paragraphs = [labelled("Cause", finding.summary)]
    if finding.remedy:
        remedy: list[Span] = [(finding.remedy, Tone.GOOD)]
        if remedy_key and finding.intent and finding.active:
            remedy += [(" Press ", Tone.MUTED), (remedy_key, Tone.KEY), (" for the plan.", Tone.MUTED)]
        elif remedy_key and finding.opens:
            remedy += [(" Press ", Tone.MUTED), (remedy_key, Tone.KEY), (" to open it.", Tone.MUTED)]
        paragraphs.append(labelled("Remedy", remedy))
    if finding.tests:
        paragraphs.append(labelled("Tested", finding.tested or ""))
        paragraphs += [labelled("", [(line, _OUTCOME_TONES[outcome])]) for outcome, line in lines_of(finding.tests)]
    if evidence:
        label = "Evidence"
        for each in finding.evidence:
            quote = [(place_of(each) + "  ", Tone.ACCENT), (one_line(each.text), Tone.PLAIN)]
            paragraphs.append(labelled(label, quote))
            label = ""
    paragraphs.append(labelled("Since", [(" · ".join(_circumstances(finding, now)), Tone.MUTED)]))
    return paragraphs


def _circumstances(finding: Finding, now: float) -> list[str]:
    age = now - finding.since
    is_recent = finding.zoned and age < 12 * 3600
    pattern = "%H:%M:%S" if is_recent else "%Y-%m-%d %H:%M:%S"
    ago = "ago" if finding.zoned else "before the newest record"
    facts = [f"{clock_time(finding.since, finding.zoned, pattern)} ({brief(age)} {ago})"]
    if finding.host:
        facts.append(finding.host)
    if finding.job:
        facts.append(f"job {finding.job}")
    if finding.pid:
        facts.append(f"pid {finding.pid}")
    if finding.count > 1:
        facts.append(f"{finding.count:,} times")
    if not finding.active:
        facts.append("over now")
    return facts


def describe_blind_spot(spot: BlindSpot, named: bool) -> list[Paragraph]:
    """Pass `named` if what is unseen already stands in full above, so that it is not repeated."""
    paragraphs: list[Paragraph] = []
    if not named:
        paragraphs.append(labelled("Unseen", spot.what))
    paragraphs.append(labelled("Cause", spot.why))
    if spot.cure:
        paragraphs.append(labelled("Cure", [(spot.cure, Tone.GOOD)]))
    return paragraphs
