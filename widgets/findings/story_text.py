"""A job's story as lines of toned text, for the screen and for printing alike."""

import re
from collections.abc import Iterator, Sequence

from ...model.investigation import Outcome
from ...model.logbook import Level
from ...model.names import short_host
from ...model.story import Entry, Story, Try
from ...model.text import clock_time, duration
from ...themes.tones import Tone
from ..base.spans import Span, fit

Row = tuple[list[Span], int]  # a paragraph, and the indent of its lines after the first
BLANK: Row = ([], 0)
_STAMP = "%m/%d %H:%M:%S"
_ADDRESS_DETAILS = re.compile(r"(?<=\d)\?[\w=&.:%+#\[\]-]*>")  # of <192.0.2.1:9618?addrs=...&sock=...>
WIDE = 118  # from this width on, an attempt's cause fits beside it, and a line beside its source
_TEST_TONES = {Outcome.FAILED: Tone.CRITICAL, Outcome.NOT_RUN: Tone.MUTED}
_LEVELS = {Level.NORMAL: Tone.PLAIN, Level.NOTABLE: Tone.PLAIN, Level.FAULT: Tone.CRITICAL}


def verdict_rows(story: Story) -> Iterator[Row]:
    yield from (([(text, Tone.PLAIN if at else Tone.STRONG)], 2) for at, text in enumerate(story.verdict))
    for quote in story.quotes:
        place = " on ".join(filter(None, (quote.where, quote.setting.host)))
        yield BLANK
        yield [("  ", Tone.PLAIN), (f"{quote.setting.name} = {quote.expression}", Tone.ACCENT)], 4
        if quote.written:
            yield [(f"  written as {quote.written}", Tone.MUTED)], 4
        yield [(f"  as set now in {place}", Tone.MUTED)], 4


def advice_rows(story: Story) -> Iterator[Row]:
    if story.remedy:
        yield BLANK
        yield [("Remedy: ", Tone.HEADING), (story.remedy, Tone.PLAIN)], 2
    for investigation in story.investigations:
        yield BLANK
        yield [(f"Tests of {investigation.host}:", Tone.HEADING)], 0
        for test in investigation.tests:
            yield [(f"  {test.line}", _TEST_TONES.get(test.outcome, Tone.PLAIN))], 4
    if story.blind_spots:
        yield BLANK
        yield [("Not seen:", Tone.HEADING)], 0
    for spot in story.blind_spots:
        what = f"  {spot.host}: {spot.what}: " if spot.host else f"  {spot.what}: "
        yield [(what, Tone.WARNING), (f"{spot.why.rstrip('.')}. {spot.cure}".strip(), Tone.PLAIN)], 4


def attempt_rows(story: Story, width: int, most: int) -> Iterator[Row]:
    """The rows of the last `most` attempts, each with a bar that shows how long it ran."""
    attempts = list(enumerate(story.attempts, 1))[-most:]
    if not attempts:
        return
    longest = max(each.seconds or 0 for _, each in attempts) or 1
    digits = len(str(len(story.attempts)))
    places = min(max(5, *(len(_place(each)) for _, each in attempts)), max(12, width // 4))
    bar = max(4, min(24, width - digits - places - 39))
    heading = f"{'#':>{digits}}  {'STARTED':14}  {'WHERE':{places}}  {'RAN':>6} {'':{bar}}  ENDED"
    yield [(heading, Tone.HEADING)], 0
    if len(story.attempts) > most:
        yield [(f"({len(story.attempts) - most:,} earlier)", Tone.MUTED)], 0
    before = None
    for number, each in attempts:
        if each.seconds is None:
            filled, ran = 0, "?"
        else:
            filled, ran = max(1, round(bar * each.seconds / longest)), duration(each.seconds)
        row: list[Span] = [
            (f"{number:>{digits}}  {_stamp(each.started, story):14}  ", Tone.MUTED),
            *fit([(_place(each), Tone.ACCENT)], places),
            (f"  {ran:>6} ", Tone.PLAIN),
            ("▇" * filled + " " * (bar - filled) + f"  {each.outcome}", _tone(each)),
        ]
        if each.cause and width >= WIDE:
            yield [*row, (f": {each.cause}", Tone.PLAIN)], len(heading) - 5
        else:
            yield row, 0
            if each.cause and each.cause != before:
                yield [(" " * (digits + 2) + f"└ {each.cause}", Tone.PLAIN)], digits + 4
        before = each.cause


def timeline_rows(story: Story, entries: Sequence[Entry], narrow: bool = False) -> Iterator[Row]:
    """The rows of the entries. With `narrow`, the lines that one log wrote in one second stand under a heading."""
    sources = min(40, max((len(_source(each)) for each in entries), default=0))
    before = None
    for each in entries:
        stamp = (f"{_stamp(each.time, story)} ", Tone.MUTED)
        text = (_ADDRESS_DETAILS.sub(">", each.text), Tone.STRONG if each.telling else _LEVELS[each.level])
        if not narrow:
            yield [stamp, (f"{_source(each):{sources}} ", Tone.ACCENT), text], len(stamp[0]) + sources + 1
            continue
        heading = (stamp, each.host, each.source)
        if heading != before:
            before = heading
            yield [stamp, (_source(each), Tone.ACCENT)], 2
        yield [("  ", Tone.PLAIN), text], 4


def _stamp(time: float | None, story: Story) -> str:
    return "?" if time is None else clock_time(time, story.zoned, _STAMP)


def _tone(attempt: Try) -> Tone:
    if attempt.wasted:
        return Tone.WARNING
    if attempt.is_running:
        return Tone.INFO
    return Tone.GOOD


def _place(attempt: Try) -> str:
    return "@".join(filter(None, (attempt.slot, short_host(attempt.host or "")))) or "?"


def _source(entry: Entry) -> str:
    source = entry.source
    if entry.line:
        source += f":{entry.line}"
    if entry.host:
        source = f"{short_host(entry.host)} {source}"
    return source
