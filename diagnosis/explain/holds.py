"""Why a job was held (condor_utils/condor_holdcodes.h)."""

import re
from typing import Literal, NamedTuple

from ...model.endings import Fault
from ...model.logbook import Level, Meaning
from .system import errno_meaning
from .vacates import FIRST_VACATE_CODE, vacate_meaning

OUTPUT_ERROR, INPUT_ERROR, OUT_OF_RESOURCES = 12, 13, 34


class Hold(NamedTuple):
    name: str
    meaning: str
    fault: Fault | None = None
    asked_for: bool = False  # a person asked for it, or it is a step of the submission: nothing went wrong
    has_errno: bool = False  # its subcode is an errno
    by_policy: bool = False  # the reason is in a site's or a user's own words
    is_the_sites: bool = False  # nothing in a submit file causes it
    setting: tuple[str, str] | None = None  # the expression that fired, and the daemon that has it


# fmt: off
HOLDS = {
    0: Hold("Unspecified", "no reason was recorded", by_policy=True),
    1: Hold("UserRequest", "someone held it with condor_hold", asked_for=True),
    2: Hold("GlobusGramError", "the Globus grid service reported an error"),
    3: Hold("JobPolicy", "the job's own periodic_hold or on_exit_hold expression became true", by_policy=True),
    4: Hold("CorruptedCredential", "the job's credentials, such as its X.509 proxy, are invalid", Fault.CREDENTIAL),
    5: Hold("JobPolicyUndefined", "one of the job's policy expressions could not be evaluated"),
    6: Hold("FailedToCreateProcess", "the job's program could not be started", Fault.EXEC, has_errno=True),
    7: Hold("UnableToOpenOutput", "the file for the job's standard output could not be opened",
        Fault.EXEC, has_errno=True),
    8: Hold("UnableToOpenInput", "the file for the job's standard input could not be opened",
        Fault.EXEC, has_errno=True),
    9: Hold("UnableToOpenOutputStream", "the job's streamed standard output could not be opened",
        Fault.EXEC, has_errno=True),
    10: Hold("UnableToOpenInputStream", "the job's streamed standard input could not be opened",
        Fault.EXEC, has_errno=True),
    11: Hold("InvalidTransferAck", "the two sides of a file transfer misunderstood each other", Fault.TRANSFER),
    12: Hold("TransferOutputError",
        "output could not be sent back; if a file is missing, the job probably failed first",
        Fault.TRANSFER, has_errno=True),
    13: Hold("TransferInputError", "the job's input could not be sent to the execute machine",
        Fault.TRANSFER, has_errno=True),
    14: Hold("IwdError", "the job's initial working directory cannot be reached", Fault.EXEC, has_errno=True),
    15: Hold("SubmittedOnHold", "it was submitted on hold", asked_for=True),
    16: Hold("SpoolingInput", "its input is still being spooled; it is released when that is done", asked_for=True),
    17: Hold("JobShadowMismatch", "a standard universe job does not suit this version of the shadow"),
    18: Hold("InvalidTransferGoAhead", "the two sides of a file transfer disagreed on when to begin", Fault.TRANSFER),
    19: Hold("HookPrepareJobFailure", "the execute machine's PREPARE_JOB hook failed", Fault.EXEC),
    20: Hold("MissedDeferredExecutionTime", "it missed the time that it was deferred to"),
    21: Hold("StartdHeldJob", "the execute machine's WANT_HOLD policy held it",
        by_policy=True, setting=("WANT_HOLD", "STARTD")),
    22: Hold("UnableToInitUserLog", "the job's event log could not be opened for writing"),
    23: Hold("FailedToAccessUserAccount", "the owner's account could not be used", is_the_sites=True),
    24: Hold("NoCompatibleShadow", "no shadow here can run this kind of job", is_the_sites=True),
    25: Hold("InvalidCronSettings", "the job's cron settings are invalid"),
    26: Hold("SystemPolicy", "the submit machine's SYSTEM_PERIODIC_HOLD expression became true",
        by_policy=True, setting=("SYSTEM_PERIODIC_HOLD", "SCHEDD")),
    27: Hold("SystemPolicyUndefined", "one of the submit machine's policy expressions could not be evaluated",
        is_the_sites=True),
    28: Hold("GlexecChownSandboxToUser", "glexec could not hand the sandbox to the job's user"),
    29: Hold("PrivsepChownSandboxToUser", "privilege separation could not hand the sandbox to the job's user"),
    30: Hold("GlexecChownSandboxToCondor", "glexec could not hand the sandbox back"),
    31: Hold("PrivsepChownSandboxToCondor", "privilege separation could not hand the sandbox back"),
    32: Hold("MaxTransferInputSizeExceeded", "its input is larger than MAX_TRANSFER_INPUT_MB", Fault.TRANSFER),
    33: Hold("MaxTransferOutputSizeExceeded", "its output is larger than MAX_TRANSFER_OUTPUT_MB", Fault.TRANSFER),
    34: Hold("JobOutOfResources", "it used more memory or disk than it requested", by_policy=True),
    35: Hold("InvalidDockerImage", "its Docker image could not be used", Fault.EXEC),
    36: Hold("FailedToCheckpoint", "it did not exit as it should when asked for a checkpoint", Fault.TRANSFER),
    37: Hold("EC2UserError", "EC2 refused something in the job's description or credentials"),
    38: Hold("EC2InternalError", "HTCondor's EC2 support met an internal error"),
    39: Hold("EC2AdminError", "HTCondor's EC2 support is wrongly configured"),
    40: Hold("EC2ConnectionProblem", "EC2 could not be reached"),
    41: Hold("EC2ServerError", "EC2 reported an error of its own"),
    42: Hold("EC2InstancePotentiallyLostError", "an EC2 instance may be running untracked"),
    43: Hold("PreScriptFailed", "the script that runs before the job failed"),
    44: Hold("PostScriptFailed", "the script that runs after the job failed"),
    45: Hold("SingularityTestFailed", "its Apptainer or Singularity container failed the test before the start",
        Fault.EXEC),
    46: Hold("JobDurationExceeded", "it took longer than its allowed_job_duration"),
    47: Hold("JobExecuteExceeded", "it ran longer than its allowed_execute_duration"),
    48: Hold("HookShadowPrepareJobFailure", "the submit machine's PREPARE_JOB hook failed", is_the_sites=True),
    49: Hold("CannotSwitchPrimaryGroup", "the primary group that it asked for could not be used"),
}
# fmt: on
_SUBCODES = {
    (34, 102): "it was memory",
    (34, 104): "it was disk",
    **{
        (code, subcode): text
        for code in (12, 13)
        for subcode, text in {
            -1001: "no transfer plug-in handles that kind of URL",
            -1002: "the transfer plug-in does not work on that machine",
            -1003: "the transfer plug-in could not be executed",
            -1004: "the transfer plug-in reported no result",
        }.items()
    },
}
# Before 9.12 the codes told which side failed, whichever way the files went.
_SIDES = {
    OUTPUT_ERROR: ("DownloadFileError", "the side that received the files failed"),
    INPUT_ERROR: ("UploadFileError", "the side that sent the files failed"),
}
_OUTPUT = re.compile(
    r"Transfer output|STARTER (?:at \S+ )?failed to send|SHADOW (?:at \S+ )?failed to (?:write|receive)"
)
_INPUT = re.compile(r"Transfer input|SHADOW (?:at \S+ )?failed to send|STARTER (?:at \S+ )?failed to (?:write|receive)")


def transfer_direction(reason: str) -> Literal["input", "output"] | None:
    if _OUTPUT.search(reason):
        return "output"
    if _INPUT.search(reason):
        return "input"
    return None


def hold_meaning(code: int, subcode: int = 0, reason: str = "") -> Meaning:
    """Explains a hold's codes. A failed transfer's code has two meanings, and only `reason` tells which."""
    if code >= FIRST_VACATE_CODE:
        return vacate_meaning(code)
    if (hold := HOLDS.get(code)) is None:
        return Meaning(f"Hold code {code}", "not a code that this version of condortop knows", Level.NOTABLE)
    name, text, caveat = hold.name, hold.meaning, ""
    if code in _SIDES:
        name, text = _transfer_meaning(code, reason)
        caveat = ", unless it is a plug-in's own status"
    if (code, subcode) in _SUBCODES:
        text += f"; {_SUBCODES[code, subcode]}"
    elif hold.has_errno and (error := errno_meaning(subcode)):
        text += f"; the subcode is {error.topic}{caveat}: {error.text}"
    level = Level.NORMAL if hold.asked_for else Level.NOTABLE
    return Meaning(f"Hold code {code} ({name})", text, level)


def _transfer_meaning(code: int, reason: str) -> tuple[str, str]:
    hold, (old_name, side) = HOLDS[code], _SIDES[code]
    if "files failure at" in reason:
        return hold.name, hold.meaning
    direction = transfer_direction(reason)
    if direction == "output":
        return old_name, HOLDS[OUTPUT_ERROR].meaning
    if direction == "input":
        return old_name, HOLDS[INPUT_ERROR].meaning
    way = "output" if code == OUTPUT_ERROR else "input"
    return f"{hold.name} or {old_name}", f"a transfer failed: of its {way}, or before HTCondor 9.12, {side}"
