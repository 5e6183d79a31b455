"""The colours of each theme."""

from functools import cache
from typing import NamedTuple

from rich.style import Style

from .tones import Tone


class Palette(NamedTuple):
    dark: bool
    background: str
    panel: str  # header, footer and dialogs
    cursor: str
    resting: str
    faint: str
    muted: str
    text: str
    strong: str
    accent: str
    job: str
    good: str
    info: str
    warning: str
    critical: str


# The greys are tinted so little that a terminal of 256 colours, as over SSH or in tmux, still shows them as greys.
_DARK = Palette(
    dark=True,
    background="#15171b",
    panel="#202429",
    cursor="#1f2f5e",
    resting="#2b2f36",
    faint="#4a505c",
    muted="#9aa2b0",
    text="#d5d9df",
    strong="#ffffff",
    accent="#74b6ff",
    job="#c9a8ff",
    good="#7fd48b",
    info="#6cd2dc",
    warning="#f0c05a",
    critical="#ff8585",
)

PALETTES = {
    "dark": _DARK,
    "light": Palette(
        dark=False,
        background="#fcfcfa",
        panel="#eeeff1",
        cursor="#d3e4fb",
        resting="#e3e5e9",
        faint="#b4bbc5",
        muted="#555f6d",
        text="#26292f",
        strong="#000000",
        accent="#0b57b8",
        job="#6f3bbd",
        good="#166b2e",
        info="#06646f",
        warning="#855200",
        critical="#b81c26",
    ),
    # No meaning depends on red against green: good is blue, and trouble runs from yellow to a darker orange.
    "colorblind": _DARK._replace(
        accent="#b4c4ff", job="#e3c8dc", good="#56b4e9", info="#b9d9ea", warning="#f5ea6e", critical="#ff8c3a"
    ),
}

NO_COLOR = "no-color"  # the theme that the variable of that name selects

_WITHOUT_COLOUR = {
    Tone.STRONG: "bold",
    Tone.FAINT: "dim",
    Tone.HEADING: "bold",
    Tone.KEY: "bold",
    Tone.WARNING: "bold",
    Tone.CRITICAL: "bold",
    Tone.BADGE: "reverse",
    Tone.ALARM: "bold reverse",
    Tone.MATCH: "bold underline",
    Tone.CURSOR: "reverse",
    Tone.RESTING: "underline",
}


@cache
def style_of(theme: str, tone: Tone) -> Style:
    """The style of a tone in the theme of that name."""
    if theme == NO_COLOR:
        return Style.parse(_WITHOUT_COLOUR.get(tone, "none"))
    palette = PALETTES.get(theme, _DARK)
    return Style.parse(
        {
            Tone.PLAIN: palette.text,
            Tone.STRONG: f"bold {palette.strong}",
            Tone.MUTED: palette.muted,
            Tone.FAINT: palette.faint,
            Tone.HEADING: f"bold {palette.muted}",
            Tone.ACCENT: palette.accent,
            Tone.JOB: palette.job,
            Tone.KEY: f"bold {palette.accent}",
            Tone.GOOD: palette.good,
            Tone.INFO: palette.info,
            Tone.WARNING: palette.warning,
            Tone.CRITICAL: f"bold {palette.critical}",
            Tone.BADGE: f"bold {palette.background} on {palette.accent}",
            Tone.ALARM: f"bold {palette.background} on {palette.critical}",
            Tone.MATCH: f"{palette.background} on {palette.warning}",
            Tone.CURSOR: f"on {palette.cursor}",
            Tone.RESTING: f"on {palette.resting}",
        }[tone]
    )
