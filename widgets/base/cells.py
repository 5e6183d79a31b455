"""Cells that several tables share."""

from collections.abc import Sequence

from ...model.finding import Severity
from ...model.text import duration
from ...themes.tones import Tone
from .spans import Span

SEVERITY_TONES = {Severity.CRITICAL: Tone.CRITICAL, Severity.WARNING: Tone.WARNING, Severity.INFO: Tone.INFO}
_MARKS = {Severity.CRITICAL: "!!", Severity.WARNING: "!", Severity.INFO: "i"}
_BARS = "▁▂▃▄▅▆▇█"


def mark(severity: Severity | None) -> list[Span]:
    """A severity's sign, which is at most two cells wide and readable without colour."""
    return [(_MARKS[severity], SEVERITY_TONES[severity])] if severity else []


def brief(seconds: float) -> str:
    """`42s`, `3m` or `2h10m`: past a minute it seldom changes, so its row is seldom repainted."""
    if 60 <= seconds < 3600:
        return f"{int(seconds) // 60}m"
    return duration(seconds)


def elapsed(since: float | None, now: float) -> list[Span]:
    return [(brief(now - since), Tone.MUTED)] if since else []


def gauge(share: float, width: int, tone: Tone | None = None) -> list[Span]:
    filled = round(max(0.0, min(1.0, share)) * width)
    if tone is None:
        tone = Tone.WARNING if share >= 0.9 else Tone.GOOD
    return [("━" * filled, tone), ("─" * (width - filled), Tone.FAINT)]


def sparkline(percents: Sequence[float], width: int) -> list[Span]:
    recent = percents[-width:]
    if not any(value >= 1 for value in recent):
        return []
    full = max(100.0, *recent)
    bars = "".join(_BARS[max(0, min(7, int(value / full * 8)))] for value in recent)
    return [(bars.rjust(width), Tone.INFO)]
