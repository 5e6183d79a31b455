"""Plain words for what went wrong with a job, and the remedy. Whether it is to be released is the caller's to say."""

import re

from ...model.logbook import Level
from ...model.text import duration
from ..causes.table import cause_of
from ..facts.runs.attempts import Attempt
from ..facts.runs.reasons import fault_of
from ..facts.runs.run import UNKNOWN_JOB, Fault
from ..phrases import brief, if_known
from .holds import HOLDS, transfer_direction
from .system import signal_meaning, windows_exception

_PREFIX = re.compile(r"^Error from .*?: ")
_LIMIT = re.compile(r"limit of (\d{1,12}) ?(?:megabytes|Mb|MB)")
_USAGE = re.compile(r"usage: (\d{1,12}) megabytes")
_EXEC_REMEDIES = (
    (r"\^M|\r|\\r", "The script has Windows line ends: convert it with dos2unix."),
    (r"docker|container|[Ii]mage", "Check the image, and the container runtime and its devices on that node."),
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
    """Returns what completes "Job 12.0 ", and the remedy."""
    return _describe_fault(attempt.fault, attempt.reason, job, if_known(" on {}", attempt.host))


def describe_hold(attempt: Attempt, job: str) -> tuple[str, str]:
    """Returns what completes "Job 12.0 ", and the remedy, for a hold that is none of the faults."""
    reason, hold = brief(without_host(attempt.reason)), HOLDS.get(attempt.hold_code or -1)
    held = f"was held{if_known(' on {}', attempt.host)}"
    if not reason and hold is None:
        return f"{held}, and these logs do not say why.", f"`condor_q -hold {job}` gives the reason."
    if hold:
        held += f", as {hold.meaning}"
    return f"{held}{if_known(': {}', reason)}.", hold_remedy(job, attempt.reason, attempt.hold_code)


def hold_remedy(job: str, reason: str, code: int | None) -> str:
    """What to do before a held job is released. Findings, the queue's rows and `why` all give this advice."""
    if fault := fault_of(reason, code, held=True):
        return _describe_fault(fault, reason, job, "")[1]
    hold = HOLDS.get(code or -1)
    if hold and hold.setting:
        name, daemon = hold.setting
        return f"See why {name} holds for it (`condor_config_val -{daemon.lower()} -v {name}`), and mend that."
    if cause := cause_of(without_host(reason)):
        return cause.remedy
    return "Mend what the reason names."


def _describe_fault(fault: Fault | None, reason: str, job: str, where: str) -> tuple[str, str]:
    reason = without_host(reason)
    if job == UNKNOWN_JOB:
        job = "JOB"
    if fault is Fault.EXEC:
        remedy = next(remedy for words, remedy in _EXEC_REMEDIES if re.search(words, reason))
        return f"could not be started{where}: {brief(reason)}.", remedy
    if fault is Fault.MEMORY:
        what, remedy = _memory(reason, job)
        return f"was held for memory{where}: {what}.", remedy
    if fault is Fault.CREDENTIAL:
        return f"was held for its credential: {brief(reason)}.", "Renew the proxy or token that the job uses."
    what, remedy = _transfer(reason)
    return f"failed to transfer {what}{where}: {brief(reason)}.", remedy


def describe_removal(attempt: Attempt) -> tuple[str, str]:
    ran = ""
    if attempt.seconds:
        ran = f" after {duration(attempt.seconds)} of running{if_known(' on {}', attempt.host)}"
    if "PeriodicRemove" in attempt.reason or "job attribute" in attempt.reason:
        remedy = "Change the job or its own policy (periodic_remove), and submit it again."
    else:
        remedy = "`condor_config_val -schedd -dump PERIODIC_REMOVE` shows the site's policy. Submit a job that fits it."
    return f"was removed by a policy{ran}: {brief(attempt.reason)}.", remedy


def describe_signal(attempt: Attempt, status: int) -> tuple[str, str]:
    """`status` is a signal's number made negative, or a Windows exception."""
    meaning = windows_exception(status) or signal_meaning(-status)
    ran = f" after {duration(attempt.seconds)}" if attempt.seconds else ""
    where = if_known(" on {}", attempt.host)
    topic = meaning.topic.replace("Signal", "signal")
    if meaning.level is Level.FAULT:
        return f"died of {topic}{ran}{where}: {meaning.text}.", "Read its stderr, and its core file if it left one."
    remedy = "Read its stderr. If the job did not end itself, look at that time in the node's StarterLog and `dmesg`."
    return f"was killed by {topic}{ran}{where}.", remedy


def without_host(reason: str) -> str:
    return _PREFIX.sub("", reason)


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
        if re.search(r"(?:write to|writing to) file", reason):
            return (
                "its input",
                "The starter cannot write into its sandbox: check the room, mount and permissions of EXECUTE.",
            )
        if re.search(r"plugin|FILETRANSFER", reason):
            return "its input", "Check the URL, its server and the job's credentials; then the plug-in on that node."
        return "its input", "Check that each of transfer_input_files exists and is readable, and that EXECUTE has room."
    return "its files", "The ShadowLog and the StarterLog at this time name the file."
