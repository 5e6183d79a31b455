"""Tells a failure by its form, whatever HTCondor's version or wording: level tags, error stacks, words, numbers."""

import re
from enum import IntEnum
from functools import lru_cache

from .shapes import without_names


class Form(IntEnum):
    NONE = 0
    COMPLAINT = 1  # such as "not found": a failure at the default debug level, and everyday talk at a higher one
    FAILURE = 2


_FAILURE_WORDS = frozenset(
    """
    error errors err fail fails failed failing failure failures fatal fatally cannot can't cant couldn't unable denied
    refused refuses refusing exception panic corrupt corrupted corruption malformed illegal violation unauthorized
    forbidden unreachable unparsable unparseable insufficient segfault segmentation crashed deadlock unsuccessful
    """.split()  # noqa: SIM905
)
_COMPLAINT_WORDS = frozenset(
    """
    warning warn invalid unexpected unexpectedly unknown unrecognized unrecognised unsupported unregistered unhandled
    missing bad bogus wrong incorrect inconsistent improper improperly mismatch mismatched impossible inadequate problem
    problems trouble abort aborted aborting abnormal abnormally rejecting broken overflow lacks hung stuck died
    exceeded exceeds nonexistent insecure unusable unreadable truncated incomplete incompatible exceptions
    """.split()  # noqa: SIM905
)
# Each phrase in the patterns below holds one of these words, so a line without any need not be searched.
_HINT_WORDS = frozenset(
    """
    not no doesn't didn't isn't don't won't wasn't hasn't aren't errno timed timeout out too giving null must without
    expected only lost status code signal returned expired exit_code
    """.split()  # noqa: SIM905
)
_ANY_WORD = frozenset(word.encode() for word in _FAILURE_WORDS | _COMPLAINT_WORDS | _HINT_WORDS)
_LETTERS = bytes(byte if chr(byte) in "abcdefghijklmnopqrstuvwxyz'_" else 32 for byte in bytes(range(256)).lower())

STACK = re.compile(r"(?:^|[\s|:])[A-Z][A-Za-z_]{2,}:-?\d{1,5}:[A-Za-z ]")
_STACK_HINT = re.compile(rb":(?<=[A-Z]:)-?\d{1,5}:[A-Za-z ]")  # a pattern that begins with a literal is quicker
_WORD = re.compile(r"[a-z_]+(?:'t)?")
# These use a word of failure and report none: a count of zero, or the name of a setting.
_NO_FAILURE = re.compile(
    r"\b(?:0|no|without) (?:\w+ )?(?:errors?|failed|failures?|problems?|warnings?)\b"
    r"|\b(?:errors?|err|failed|failures?|errno)(?: code| is)? ?[=:]? ?\(?(?:0|none|false)\b(?![.:]\d)(?! or)"
    r"|\b(?:standard|std) ?(?:error|err)\b|\berror file\b|^\s*(?:error|err) = |\berrors? if\b|\bon failure\b"
)
_FAILURE = re.compile(
    r"\b(?:could|can) not\b|\bnot (?:able|authorized|permitted|allowed)\b|\btimed out\b|\bout of (?:memory|space)"
    r"|\berrno\W{0,4}(?:is )?[1-9]|\bgiving up\b|\btimeout (?:reading|writing|waiting|while)"
    r"|\bno such (?:file|process|device)|\bno space left|\bno route to|\bexit_code [1-9]"
)
_COMPLAINT = re.compile(
    r"\b(?:not|\w+n't) (?:\w+ ){0,2}?(?:found|find|exist|valid|match|contain|specif|support|recogni|respond|know|have"
    r"|defined|a |an |executable|readable|writable|correct|successful|exit|understand|given|initiali"
    r"|get |receive|open|owned|work)"
    r"|\btoo (?:many|few|large|big|small|long|short|old|low|high)\b|\bnot enough\b|\bnull\b(?! *[)=,])|\bmust\b"
    r"|\bcalled (?:\w+ )?(?:without|with no)|\bexpected\b|\blost (?:connection|contact|track)|\bha(?:s|ve) expired"
    r"|\b(?:has|have|is) no (?!longer|more)[a-z]|\blease expired"
    r"|\bno [\w ]{1,40} (?:found|matched|specified|defined|given|provided|in (?:job |class)?ad)\b"
)
_EXIT = re.compile(
    r"\b(?:exit(?:ed|ing)?|terminated|returned)\b.{0,30}?\b(?:status|code)[ =:]{1,3}(?P<status>-?\d{1,10})"
    r"|\b(?:died|killed|exited)\b.{0,20}\bsignal[ =]\(?(?P<signal>\d{1,3})"
)
_ERROR_LEVEL_BYTES = re.compile(rb"\(D_[^)]*(?:ERROR|FAILURE)|\)\|D_FAILURE")


def has_telling_word(line: bytes) -> bool:
    """A quick test that every failure line passes. Its result does not depend on the value of any digit."""
    words = line.translate(_LETTERS).replace(b" '", b" ").replace(b"' ", b" ").split()
    if not _ANY_WORD.isdisjoint(words):
        return True
    return bool(_STACK_HINT.search(line) or _ERROR_LEVEL_BYTES.search(line))


def form_of(line: str, level: str = "") -> Form:
    """Judges whether a line reads as a failure. `level` is the line's `(D_…)` tag."""
    return _form_of_masked(without_names(line), is_tagged="D_ERROR" in level or "D_FAILURE" in level)


@lru_cache(maxsize=4096)
def _form_of_masked(plain: str, is_tagged: bool) -> Form:
    if STACK.search(plain):
        return Form.FAILURE
    plain = _NO_FAILURE.sub(" ", plain.lower())
    words = _WORD.findall(plain)
    if not _FAILURE_WORDS.isdisjoint(words) or _FAILURE.search(plain):
        return Form.FAILURE
    if ended := _exit_in(plain):
        if int(ended["status"] or ended["signal"]) == 0:
            return Form.NONE
        return Form.FAILURE
    if is_tagged:
        return Form.FAILURE
    if not _COMPLAINT_WORDS.isdisjoint(words) or _COMPLAINT.search(plain):
        return Form.COMPLAINT
    return Form.NONE


def tells_of_exit(line: str) -> bool:
    """True if the line reports an exit, so that only its numbers decide whether it is a failure."""
    return _exit_in(line.lower()) is not None


def _exit_in(lower: str) -> re.Match[str] | None:
    if "status" in lower or "code" in lower or "signal" in lower:  # the search for a literal is the quicker one
        return _EXIT.search(lower)
    return None
