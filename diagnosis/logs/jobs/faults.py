"""Plain words for a job that could not start, ran out of memory, or whose files did not arrive."""

import re

from ...explain.holds import transfer_direction
from ..outlook import brief
from ..runs.attempts import Attempt
from ..runs.run import Fault, Outcome

_PREFIX = re.compile(r"^Error from .*?: ")
_LIMIT = re.compile(r"limit of (\d{1,12}) ?(?:megabytes|Mb|MB)")
_USAGE = re.compile(r"usage: (\d{1,12}) megabytes")
_EXEC_REMEDIES = (
    (r"\^M|\r|\\r", "The script has Windows line ends: convert it with dos2unix."),
    (r"interpreter", "Correct the script's #! line, or install that interpreter on the execute nodes."),
    (
        r"as standard|working directory|cwd",
        "Correct that path, or transfer the files instead of relying on a shared disk.",
    ),
    (r"Permission denied", "Make the program executable, and check that its file system is not mounted noexec."),
    (r"Windows error (?:193|216)", "Give it a program built for this Windows; a script needs its extension (.bat)."),
    (r"Exec format", "Add a #! line to the script, or build the program for that machine's architecture."),
    (r"No such file", "The program, its #! interpreter or its loader is missing there; check for Windows line ends."),
    (r"", "Correct what the message names."),
)


def describe_fault(attempt: Attempt, job: str) -> tuple[str, str]:
    """What completes "Job 12.0 ", and the remedy."""
    reason = _PREFIX.sub("", attempt.reason)
    where = f" on {attempt.host}" if attempt.host else ""
    release = f" Then `condor_release {job}`." if attempt.outcome is Outcome.HELD else ""
    if attempt.fault is Fault.EXEC:
        remedy = next(remedy for words, remedy in _EXEC_REMEDIES if re.search(words, reason))
        return f"could not be started{where}: {brief(reason)}.", remedy + release
    if attempt.fault is Fault.MEMORY:
        what, remedy = _memory(reason, job)
        return f"was held for memory{where}: {what}.", remedy + release
    what, remedy = _transfer(reason)
    return f"failed to transfer {what}{where}: {brief(reason)}.", remedy + release


def _memory(reason: str, job: str) -> tuple[str, str]:
    limit, usage = _LIMIT.search(reason), _USAGE.search(reason)
    if limit is None:
        return brief(reason), f"Raise its request: `condor_qedit {job} RequestMemory MB`."
    what = f"it went over its limit of {limit[1]} MB"
    if usage:
        what += f"; last measured usage {usage[1]} MB"
        if int(usage[1]) < 0.9 * int(limit[1]):
            what += ", a sample that missed the peak"
    return what, f"It needs more than {limit[1]} MB: try `condor_qedit {job} RequestMemory {2 * int(limit[1])}`."


def _transfer(reason: str) -> tuple[str, str]:
    if "checkpoint" in reason.lower():
        return "a checkpoint", "Check that the job writes its checkpoint files, and that their destination has room."
    direction = transfer_direction(reason)
    if direction == "output":
        if "No such file" in reason and "reading from" in reason:
            return (
                "its output (a file is missing, which often means that the job failed before writing it)",
                "Read the job's stderr first; then check transfer_output_files.",
            )
        return "its output", "Check that the destination exists, is writable and has room."
    if direction == "input":
        if re.search(r"plugin|FILETRANSFER", reason):
            return "its input", "Check the URL, its server and the job's credentials; then the plug-in on that node."
        return "its input", "Check that each of transfer_input_files exists and is readable, and that EXECUTE has room."
    return "its files", "The ShadowLog and the StarterLog at this time name the file."
