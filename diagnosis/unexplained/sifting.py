"""Which lines of a large log the parser must make records of, so that no failure is passed over.

The process that parses large logs imports this, so it imports no rules.
"""

import re

from ...model.log import LogKind, Need
from .forms import Form, form_of, has_telling_word, tells_of_exit
from .harmless import is_routine
from .shapes import LONGEST

# Landmarks: lines that are no failures, but give the context by which a failure is judged.
STARTS = "STARTING UP"
EXITS = "EXITING WITH STATUS"
STOPS = ("Got SIGTERM", "Got SIGQUIT")
DAG_REMOVED = "Received SIGUSR1"
JOB_BEGINS = "universe job with ID"
NO_COMMAND = "receive command request"  # something connected and said nothing that makes sense
DEBUG_LEVEL = "Daemon Log is logging"
# A reconfig writes no banner, and a rotated log has lost it. Daemons write these often, and at full debug only.
DEBUG_TALK = (
    "Will use TCP to",
    "Will use UDP to",
    "Trying to update collector",
    "DaemonKeepAlive",
    "Getting monitoring",
    "Inside RemoteResource::",
    "In OsProc::",
)
LANDMARKS = (STARTS, EXITS, *STOPS, DAG_REMOVED, JOB_BEGINS, NO_COMMAND, DEBUG_LEVEL, *DEBUG_TALK)
VERBOSE = re.compile(r"D_(?:FULLDEBUG|ALL\b|ANY|\w+:\d|SECURITY|NETWORK|DAEMONCORE|PROTOCOL|HOSTNAME|SYSCALLS|JOB)")

ERROR_TAGS = (b"ERROR", b"Error: ", b"FATAL")  # these count also below a record's first line

_DEBUG_LEVEL = DEBUG_LEVEL.encode()
_DAEMON_EXITS = re.compile(rb"\(condor_(?!SHADOW|STARTER|DAGMAN)\w+\) (?:pid \d+ )?EXITING")
_OTHER_CUES = re.compile(rb" (?:ERROR|FATAL|EXITING|logging)")
_NO_ZEROS = bytes.maketrans(b"0", b"1")


def landmarks(kind: LogKind) -> tuple[str, ...]:
    """The landmarks that a log of this kind needs. A starter's or shadow's start and end are routine, so are none."""
    if kind is LogKind.STARTER:
        return JOB_BEGINS, NO_COMMAND, *DEBUG_TALK
    if kind is LogKind.SHADOW:
        return NO_COMMAND, *DEBUG_TALK
    return LANDMARKS


def is_cue(word: bytes) -> bool:
    """True for at least one word of every line that `need_of` wants. The word has a space on either side."""
    return has_telling_word(word) or _OTHER_CUES.search(word) is not None


def need_of(line: bytes, is_first: bool = True) -> Need:
    """What the parser must keep for a line, given with its prefixes. Lines that differ only in digits need the same."""
    if not is_first:
        return Need.LINE if line.lstrip().startswith(ERROR_TAGS) else Need.NONE
    line = line[:LONGEST]
    if _DAEMON_EXITS.search(line):  # its last words need hold no word of failure
        return Need.WITH_LINES_BEFORE
    if _DEBUG_LEVEL in line and VERBOSE.search(line.decode("ascii", "replace")):
        return Need.LINE
    if not has_telling_word(line):
        return Need.NONE
    text = line.translate(_NO_ZEROS).decode("ascii", "replace")
    if is_routine(text):
        return Need.NONE
    if tells_of_exit(text):  # every job has several, and nearly all are normal
        return Need.LINE
    if form_of(text, level=text) is Form.NONE:
        return Need.NONE
    return Need.WITH_LINES_BEFORE
