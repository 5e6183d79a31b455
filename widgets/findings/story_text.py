"""A job's story as lines of toned text, for the screen and for printing alike."""

import re
from collections.abc import Iterator, Sequence

from ...model.logbook import Level
from ...model.story import Entry, Story, Try
from ...model.text import clock_time, duration
from ...themes.tones import Tone
from ..base.spans import Span, fit

Row = tuple[list[Span], int]  # and the indent of its lines after the first
BLANK: Row = ([], 0)
_STAMP = "%m/%d %H:%M:%S"
_ADDRESS_DETAILS = re.compile(r"(?<=\d)\?[\w=&.:%+#\[\]-]*>")  # of <192.0.2.1:9618?addrs=...&sock=...>
WIDE = 118  # from here on, an attempt's cause fits beside it, and a line beside its source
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
    if story.blind_spots:
        yield BLANK
        yield [("Not seen:", Tone.HEADING)], 0
    for spot in story.blind_spots:
        what = f"  {spot.host + ': ' if spot.host else ''}{spot.what}: "
        yield [(what, Tone.WARNING), (f"{spot.why.rstrip('.')}. {spot.cure}".strip(), Tone.PLAIN)], 4


def attempt_rows(story: Story, width: int, most: int) -> Iterator[Row]:
    """The last `most`, each with a bar as long as it ran."""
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
        filled = 0 if each.seconds is None else max(1, round(bar * each.seconds / longest))
        tone = Tone.WARNING if each.wasted else Tone.INFO if each.outcome == "running" else Tone.GOOD
        row: list[Span] = [
            (f"{number:>{digits}}  {_stamp(each.started, story):14}  ", Tone.MUTED),
            *fit([(_place(each), Tone.ACCENT)], places),
            (f"  {'?' if each.seconds is None else duration(each.seconds):>6} ", Tone.PLAIN),
            ("▇" * filled + " " * (bar - filled) + f"  {each.outcome}", tone),
        ]
        if each.cause and width >= WIDE:
            yield [*row, (f": {each.cause}", Tone.PLAIN)], len(heading) - 5
        else:
            yield row, 0
            if each.cause and each.cause != before:
                yield [(" " * (digits + 2) + f"└ {each.cause}", Tone.PLAIN)], digits + 4
        before = each.cause


def timeline_rows(story: Story, entries: Sequence[Entry], narrow: bool = False) -> Iterator[Row]:
    """With `narrow`, the lines that one log wrote in one second stand under a heading."""
    sources = min(40, max((len(_source(each)) for each in entries), default=0))
    before = None
    for each in entries:
        stamp = (f"{_stamp(each.time, story)} ", Tone.MUTED)
        text = (_ADDRESS_DETAILS.sub(">", each.text), Tone.STRONG if each.telling else _LEVELS[each.level])
        if not narrow:
            yield [stamp, (f"{_source(each):{sources}} ", Tone.ACCENT), text], len(stamp[0]) + sources + 1
            continue
        if before != (before := (stamp, each.host, each.source)):
            yield [stamp, (_source(each), Tone.ACCENT)], 2
        yield [("  ", Tone.PLAIN), text], 4


def _stamp(time: float | None, story: Story) -> str:
    return "?" if time is None else clock_time(time, story.zoned, _STAMP)


def _short(host: str) -> str:
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]


def _place(attempt: Try) -> str:
    return "@".join(filter(None, (attempt.slot, _short(attempt.host or "")))) or "?"


def _source(entry: Entry) -> str:
    return f"{_short(entry.host or '')} {entry.source}{f':{entry.line}' if entry.line else ''}".strip()
