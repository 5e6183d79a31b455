"""Finds the line that a finding quotes, though its log may have been rotated since."""

from collections.abc import Callable
from contextlib import suppress

from ...diagnosis.explain.lines import grade
from ...model.finding import Evidence
from ...model.logbook import LogLine, Position
from ...model.problem import Problem
from ...sources.tail.cursor import LineFilter, Pick
from ...sources.tail.lines import lines_of
from ...sources.tail.scrollback import Scrollback

_FILES = 8
_PAGES = 64


async def locate(evidence: Evidence, pick: Pick) -> LogLine | None:
    words = " ".join(evidence.text.partition("\n")[0].rstrip("…").split())[:40]

    def quoted(line: LogLine) -> bool:
        timely = evidence.time is None or abs(line.time + pick.skew - evidence.time) < 1
        return timely and (words in " ".join(f"{line.raw} {line.message}".split()))

    if evidence.offset is not None:
        with suppress(Problem):
            if line := await _at_offset(evidence, evidence.offset, pick, quoted):
                return line
    needle = max(filter(str.isascii, words.lower().replace("*", " ").split()), key=len, default="").encode()
    search = Scrollback([pick.narrowed(LineFilter(lambda line: line.first and quoted(line), (needle,)))], grade)
    if evidence.time is not None:
        await search.go_to_time(evidence.time - pick.skew + 1)
    if words and await search.older(1, _PAGES):
        return search.lines[0]
    return None


async def _at_offset(evidence: Evidence, offset: int, pick: Pick, quoted: Callable[[LogLine], bool]) -> LogLine | None:
    """Looks at that offset in the log's present file, and then in those that it was rotated to."""
    buffer = pick.buffer
    place: Position | None = buffer.end
    for _ in range(_FILES):
        if place is None:
            break
        page = await buffer.after(Position(place.file, offset), align=True)
        if page and page.file == place.file:
            line = lines_of(page, buffer, pick.skew, grade)[0]
            # An event's text is not always the file's own words.
            if quoted(line) or (line.first and line.time + pick.skew == evidence.time):
                return line
        place = await buffer.file_before(place.file)
    return None
