"""Lines that have the form of a failure, and that healthy pools write. Each entry is a regular expression."""

import re
from enum import Enum, auto

from ...model.wordings import Patterns, Wording


class Harmlessness(Enum):
    ROUTINE = "routine"  # harmless wherever it stands
    PASSING = "passing"  # harmless beside a restart, or when it does not keep on


# No entry of these two may depend on a digit's value: large logs are sifted by lines with their digits masked.
_AT_START = (
    # Tests for what the machine offers
    r"Log last touched time unavailable|Failed to read results from '\S*(?:docker|singularity|apptainer) ",
    r"JavaDetect: |my_popenv?: Failed to exec \S*(?:java|docker|singularity|apptainer)",
    r"DockerAPI::detect\(\)|(?:docker|singularity|apptainer)[^']{,20}' did not exit successfully",
    r"(?:Failed to (?:run|execute)|Cannot run|No) '?\S*(?:docker|singularity|apptainer) (?:-v|--version|info)",
    r"EncryptedMappingDetect: |no test url defined",
    r"Failed to execute \S+_plugin -classad: No such file",
    r"SIOCETHTOOL|safely ignore the above error|condor_power_state|No hibernation methods",
    r"/proc format unknown for kernel|Utmp files .* missing|Unable to calculate keyboard/mouse idle time",
    r"Error on stat\(/dev/|Cannot determine rotationality of execute dir",
    r"VM-gahp server reported an internal error|VM universe will be",
    # What is optional and absent
    r"linux_kernel_tuning: |Not changing [A-Z_]+ \(",
    r"no persistent store was defined",
    r"Can't open directory \"\S*(?:passwords\.d|tokens\.d|/config(?:\.d)?)\"|Cannot open \S*(?:passwords|tokens)\.d",
    r"running on (?:a|the) loopback address",
    r"Warning: No '\w+' attribute; trying",
    r"Not tuning kernel|Failed to tune kernel|Collector port not defined|JobSets that are needed",
    r"don't have unpriv user namespaces|Procd has no watcher|PID namespaces cannot be enabled",
    r"Failed to set TCP (?:keepalive|user timeout)|Unable to reset pipe size|FileLock::\w+(?:\(\))?: ",
    r"Failed to remove file '\S*\.startd_claim_id",
)
_AT_WORK = (
    # What quotes a job's owner, a setting or an expression
    r"About to exec |Using wrapper |Updating Job Queue: SetAttribute|^\s*[\w.+]+ ?= ?\S|\b[A-Z_]{8,} setting: ",
    r"^\s*(?:Env|Environment|Arguments|Args|IWD|submitting|Running|Adding a DAGMan\w*|argv\[\d+\])(?::| ==?) ",
    r"Query info: |PERMISSION GRANTED",
    # Matchmaking
    r"no match found|Got NO_MORE_JOBS|has no JobQueueUserRec|out of jobs|Over submitter resource limit",
    r"Attempting to use cached MatchList|ignoring cached request list|Could not get startd's private ad",
    r"ad that failed to match|Can't satisfy job|Concurrency ?Limits? |StartupLimit denied|Unable to start job",
    r"delay forking|[Nn]ext cluster id .*exceeded|was deleted - not forking|(?:Floor|Ceiling|factor) lease expired",
    r"schedd: \w+ .*rval|Expedited rebuild because",
    # At a raised debug level
    r"not necessarily an error|does not exist \(yet\)|in the mask, so do not write|checking throttle: recent failure",
    r"invoking reaper|AUTHENTICATE: method \d+ \(\w+\) failed",
    # What is tried first, and has a way round
    r"but was not required|VOMS FQAN not present|Cannot auto-approve|trying again as file owner|Can't defer ",
    r"^\s*(?:StatInfo::|StatFile: |Directory::stat|ReadUserLogHeader::)|Lock file .* cannot be deleted",
    r"does not exist in image, skipping|not found in job ad, setting to|doesn't specify universe",
    # Other programs' lines, in an export of the whole journal
    r"^\S+ (?:kernel|(?!\S*condor)\S+\[\d+\]): ",
    # Administrators' commands
    r"actOnJobs: didn't do any work|Can't find local startd address|not cleaning execute directory|check_syndicate_dir",
    # Every job's start and end
    r"unhandled job exit|Not setting LD_PRELOAD|ERROR in transform \S+ :\s*$|JavaProc: Job (?:returned|called System)",
    r"Not entering transfer queue|local job with no shadow",
    r"ToE tag|\.update\.ad' to read update ad",
    r"Transfer exit info: Success = True",
    r"Could not read job ClassAd update from starter, assuming final_update",
    r"unregister_subfamily failure|No family with the given PID|error unregistering pid",
    r"As expected, we saw root|watcher \d+ of family with root \d+ has died",
    r"ProcAPI::\w+(?:\(\))?:? .*(?:does not exist|not found|no pid)|ProcAPI::buildFamily|done with transfer, errno",
    r"ProcAPI: .*: No such process",
    r"FAILED to get number of expressions",
    # A job that is held, removed or evicted; whether contact was really lost is for the rules about jobs
    r"killStarter\(\): |updateShadow\(\): failed|RPC error: disconnected from shadow|i/o error result is",
    r"logEvictEvent with unknown reason|Failed to send job exit status to shadow|assuming pid \d+ is dead",
    r"no Node defined in update ad|pseudo_request_guidance|Problem requesting guidance|PrepareCredDir|getCredDir",
    r"Lost connection to shadow|Notifying exit status=",
    r"can't find resource with ClaimId|problem finding resource for",
    r" going into Hold state| put on hold| is being (?:removed|put back)| terminated: ",
    # A peer that has restarted has forgotten the session, and a new one is made
    r"attempt to open invalid session|rejected our session id|resume session response",
    r"session \S+ NOT FOUND|send DC_INVALIDATE_KEY|DC_INVALIDATE_KEY: (?:removed|security session)",
    r"Couldn't reuse TCP socket",
    # A tool that gave up waiting, or asked for a log that is not there or a starter that had just exited
    r"SECMAN: Error sending response classad|Error flushing CEDAR socket|handle_fetch_log: can't open file",
    r"SharedPortServer: server was busy, failed to connect to \S+ as requested by TOOL",
    # Whatever connects and sends no command, such as a port scan or a health check
    r"Can't receive command request|Incoming packet (?:header unrecognized|is larger)",
    # Why a job got no match in this cycle, which the queue's reasons tell
    r"Rejected \d+\.\d+ \S+ <",
    # DAGMan
    r"was unused by \w+\. Is it a typo|ProcessId not confirmed unique|library error messages",
    r"failed to get attribute DAGNodeName|Done +Pre +Queued|^\s*Event: ULOG_|^\s*Hold reason: ",
)
# Exit statuses that tell how a job's run ended. A job's own status is for the rules about jobs.
_NORMAL_ENDS = (
    r"(?:[Ss]hadow pid|Local starter pid|SHADOW\)|STARTER\)) .*(?:status|STATUS) (?:99|10[0-27]|11[2-5])\b",
    r"Reaper unexpectedly called on pid \d+, status 0\b",  # how a master that is stopping collects each daemon
    r"scheduler universe job .* (?:exited with|died with signal (?:9|1[05])\b)",
    r"Process exited, pid=\d+, (?:status=|signal=(?:[1239]|1[025])\b)",
    r"FILETRANSFER: plugin .* (?:returned|exit_code) 0 exit_by_signal: 0",
    r"GAHP\w*\) pid \d+ EXITING WITH STATUS 1\b",  # when its gridmanager has no more for it
    r"\(condor_DAGMAN\) .*STATUS [23]\b",
    # A process that ended while it was looked at. Only the number says so, which bars it from _AT_WORK
    r"ProcAPI::\w+\(\) Error opening /proc/\S+, errno: 3\b",
)
_PASSING = (
    r"condor_(?:read|write)\(\)|Buf::(?:read|write)\(\)|IO: (?:Packet read failed|Failed to read packet|EOF)",
    r"attempt to connect to|TCP (?:auth )?connection to .* failed",
    r"[Ff]ailed to connect|[Cc]an't connect to|Connect failed",
    r"Failed to (?:send|start) .{,20}update|Can't send UPDATE_|Error sending update|Couldn't fetch ads",
    r"Failed to send (?:NEGOTIATE|RESCHEDULE|RELEASE_CLAIM|ALIVE|DC_CHILDALIVE|submitterName|scheddName)",
    r"Aborting negotiation cycle|Failed to prefetch resource request|Failed to get reply from schedd",
    r"Error: Ignoring (?:submitter|schedd) for this",
    r"Socket activated, but could not read command|Can't find address (?:for|of) ",
    r"SharedPortEndpoint: (?:failed to open|did not successfully find)|SharedPortServer: server was busy",
    r"Received malformed ad from command|not followed by ClassAd|Failed to (?:read|receive) (?:end.of.message|EOM)",
    r"CCBListener: |[Ff]ailed to end classad message",
    r"Shadow pid \d+ died with signal 9\b",  # how a schedd that restarts leaves its jobs running
    # The startd writes into a sandbox just as the starter takes it back from the job's user, or removes it
    r"for writing update ad: (?:Permission denied|No such file)|Failed to rename update ad",
)

_ENDED_NORMALLY = re.compile("|".join(_NORMAL_ENDS))


class _Table(Enum):
    ALWAYS = auto()
    NORMAL_END = auto()
    PASSING = auto()


_PATTERNS = Patterns(
    {_Table.ALWAYS: (*_AT_START, *_AT_WORK), _Table.NORMAL_END: _NORMAL_ENDS, _Table.PASSING: _PASSING}
)


def is_routine(line: str) -> bool:
    """True if the line is harmless whatever its numbers are."""
    return _PATTERNS.first_meaning(line) is _Table.ALWAYS


def ended_normally(line: str) -> bool:
    return _ENDED_NORMALLY.search(line) is not None


def harmless_literals() -> list[bytes]:
    return _PATTERNS.literals


def harmlessness_of(line: str, wording: Wording | None = None) -> Harmlessness | None:
    """Returns how harmless a line is, or None if it is not known to be harmless at all."""
    table = _PATTERNS.first_meaning(line, wording)
    if table is None:
        return None
    if table is _Table.PASSING:
        return Harmlessness.PASSING
    return Harmlessness.ROUTINE
