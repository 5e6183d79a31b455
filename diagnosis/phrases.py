"""The phrases that many findings share."""

import re

from ..model.process import Process
from ..model.text import duration
from .explain.system import SIGNALS, exception_in

_ADDRESS_DETAILS = re.compile(r"(<[^<>?\s]+)\?[^<>\s]*>")
_OPENSSL = re.compile(r"\S*:error:\w+:[^:]*:\w*:([^:]*):.*?calling fopen\(([^,]*),.*", re.DOTALL)
_CLAUSE_END = re.compile(r"(?<=[;:.]) |(?<=\|)")
_NAMES_A_FILE_OR_CAUSE = re.compile(
    r"\w[/\\]\w|://|errno|\bfile \S*\.\w|denied|refused|No such|not found|timed out|\b[45]\d\d\b"
)


def sentences(*parts: str) -> str:
    """Joins the sentences that are not empty."""
    return " ".join(filter(None, parts))


def if_known(template: str, value: object) -> str:
    """Fills in an optional part of a sentence: ` on node3` for `" on {}"`, and nothing when there is no value."""
    if not value:
        return ""
    return template.format(value)


def job_title(job: str | None) -> str:
    """`Job 12.0` or `The job`, to begin a sentence."""
    if job:
        return f"Job {job}"
    return "The job"


def times(count: int, since: float, last: float) -> str:
    """`once`, `4 times` or `4 times in 12m05s`."""
    if count == 1:
        return "once"
    if last > since:
        return f"{count:,} times in {duration(last - since)}"
    return f"{count:,} times"


def how_it_ended(wait_status: int | None) -> str:
    """` with status 0` or ` by SIGKILL`, to follow a verb. Empty where the kernel does not tell."""
    if wait_status is None:
        return ""
    signal = wait_status & 0x7F
    if not signal:
        return f" with status {wait_status >> 8}{exception_in(wait_status >> 8)}"
    if signal in SIGNALS:
        return f" by {SIGNALS[signal][0]}"
    return f" by signal {signal}"


def place_of(process: Process) -> str:
    """The subject of a finding about a starter or a job's process."""
    return process.slot or process.job or f"pid {process.starter or process.pid}"


def brief(text: str, most: int = 300) -> str:
    """Puts HTCondor's words on one line and without a full stop, so that they can end a sentence of ours.

    If the text is too long, the clauses that name a file or a cause stay, even where they take more room.
    """
    line = _ADDRESS_DETAILS.sub(r"\1>", " ".join(text.split()).rstrip("."))
    if len(line) <= most:
        return line
    clauses = list(dict.fromkeys(_CLAUSE_END.split(line)))
    kept: list[str] = []
    for index, clause in enumerate(clauses):
        # A cause's own words follow its number: `(errno 2): No such file`.
        is_telling = any(map(_NAMES_A_FILE_OR_CAUSE.search, clauses[max(0, index - 1) : index + 1]))
        if is_telling or index in (0, len(clauses) - 1):
            kept.append(clause)
        elif kept[-1] != "...":
            kept.append("...")
    line = " ".join(kept)
    if len(line) > 2 * most:
        return f"{line[:most]} ... {line[-most:]}"
    return line


def quoted(text: str, most: int = 300) -> str:
    """HTCondor's words on one line, in quotation marks unless they have their own."""
    line = brief(_ADDRESS_DETAILS.sub(r"\1>", text), most)
    if '"' in line:
        return line
    return f'"{line}"'


def without_openssl_codes(text: str) -> str:
    """Reduces OpenSSL's complaint about a file that it could not open to the file's name, and why."""
    return _OPENSSL.sub(r"\2: \1", text[:2000])
