"""What a piece of text means. Each palette decides how that looks."""

from enum import Enum


class Tone(str, Enum):
    PLAIN = "plain"
    STRONG = "strong"
    MUTED = "muted"
    FAINT = "faint"  # guides and empty gauges: never words that matter
    HEADING = "heading"
    ACCENT = "accent"  # names of slots and daemons
    JOB = "job"
    KEY = "key"  # a key to press
    GOOD = "good"
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"
    BADGE = "badge"
    ALARM = "alarm"  # a badge for what is critical
    MATCH = "match"  # what a search found
    CURSOR = "cursor"  # behind the selected row of the focused pane
    RESTING = "resting"  # behind the selected row of another pane


FILLED = frozenset((Tone.BADGE, Tone.ALARM, Tone.MATCH, Tone.CURSOR, Tone.RESTING))  # these show even on a blank
