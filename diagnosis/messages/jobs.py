"""What daemons write about a job's run, from HTCondor 6.6 to 25. The first entry that matches counts.

`outcome` and `ender` are the values of `run.Outcome` and `run.Ender`.
"""

from ...model.log import LogKind
from .message import Message, Says

STARTD, STARTER, SCHEDD, SHADOW = LogKind.STARTD, LogKind.STARTER, LogKind.SCHEDD, LogKind.SHADOW
_JOB = r"(?P<job>\d+\.\d+)"


def _cause(literal: str, ender: str, why: str, sample: str = "", log: LogKind = STARTD) -> Message:
    """A line that tells who is about to end a run."""
    sample = sample or f"State change: {literal}"
    return Message(Says.WILL_END, literal, "", sample, log, {"ender": ender, "why": why}, literal.startswith("Got SIG"))


# fmt: off
QUOTATIONS = tuple(
    Message(Says.USER_TEXT, literal, r"^\s*" + literal, f"{literal} /bin/echo No space left on device", detail=True)
    for literal in ("About to exec", "Using wrapper")
)

STARTD_MESSAGES = (
    Message(Says.RUN_STARTED, "Remote job ID is", "ID is " + _JOB, "Remote job ID is 7312.0", STARTD),
    Message(Says.SLOT_CLAIMED, "Remote owner is", r"owner is (?P<owner>\S+)", "Remote owner is alice@example.org",
            STARTD),
    Message(Says.RUN_ENDED, "deactivate_claim_job_done", "", "Called deactivate_claim_job_done()", STARTD,
            {"outcome": "exited"}),
    Message(Says.CLAIM_DEACTIVATED, "Called deactivate_claim", r"Called (?P<why>\w+)",
            "Called deactivate_claim_forcibly()", STARTD),
    Message(Says.STARTER_GONE, "State change: starter exited", "", "State change: starter exited", STARTD, detail=True),
    *(Message(Says.SLOT_PREEMPTING, f"Claimed/{activity} -> Preempting", "",
              f"Changing state and activity: Claimed/{activity} -> Preempting/Vacating", STARTD)
      for activity in ("Busy", "Retiring", "Suspended")),
    Message(Says.CLAIM_DEACTIVATED, "received RELEASE_CLAIM command", r"received (?P<why>RELEASE_CLAIM) command(?! fr)",
            "State change: received RELEASE_CLAIM command", STARTD),
    _cause("PREEMPT is TRUE", "policy", "PREEMPT"),
    _cause("KILL is TRUE", "policy", "KILL"),
    Message(Says.WILL_END, "WANT_HOLD is TRUE", "", "State change: WANT_HOLD is TRUE", STARTD, {"outcome": "held"}),
    _cause("preempting claim based on machine rank", "rank", "RANK"),
    _cause("preempting claim based on user priority", "priority", "PREEMPTION_REQUIREMENTS"),
    _cause("claim lease expired", "lease", "the claim's lease expired"),
    _cause("claim timed out (condor_schedd gone", "lease", "the claim timed out"),
    _cause("claim no longer recognized by the schedd", "submit side", "the schedd no longer knew the claim"),
    _cause("received VACATE_CLAIM", "admin", "condor_vacate"),
    _cause("received VACATE_ALL", "admin", "condor_vacate"),
    *(_cause(f"Initiating {pace} draining", "drain", f"{pace} draining", f"Initiating {pace} draining.")
      for pace in ("graceful", "quick", "fast")),
    _cause("Got SIGTERM", "shutdown", "the startd shut down", "Got SIGTERM. Performing graceful shutdown."),
    _cause("Got SIGQUIT", "shutdown", "the startd shut down", "Got SIGQUIT.  Performing fast shutdown."),
    Message(Says.REPRIEVED, "unretiring because", "", "State change: unretiring because no preempting claim", STARTD),
    Message(Says.REPRIEVED, "Retiring -> Busy", "", "Changing activity: Retiring -> Busy", STARTD),
)

STARTER_MESSAGES = (
    Message(Says.RUN_STARTED, "universe job with ID", "with ID: " + _JOB,
            "Starting a VANILLA universe job with ID: 41.0", STARTER),
    Message(Says.RUN_ENDED, "Process exited, pid=", r"(?:status=(?P<exit>-?\d{1,10})|signal=(?P<signal>\d{1,10}))",
            "Process exited, pid=97, status=0", STARTER, {"outcome": "exited"}),
    *(Message(Says.WILL_END, literal, "", literal, STARTER, {"outcome": outcome})
      for literal, outcome in (("ShutdownFast all jobs", "stopped"), ("ShutdownGraceful all jobs", "stopped"),
                               ("Hold all jobs", "withdrawn"), ("Remove all jobs", "removed"))),
    Message(Says.WILL_END, "Got vacate code=", r"code=(?P<code>\d{1,9}) subcode=\S+ reason=(?P<why>[^\n]*)",
            "Got vacate code=1011 subcode=0 reason=PREEMPT expression evaluated to True", STARTER),
    Message(Says.RUN_FAULT, "...) failed",
            r"Create_Process\((?P<program>[^,]*),.*\.\.\.\) failed(?:: (?P<why>[^\n]*))?",
            "Create_Process(/execute/dir_72/job.sh,, ...) failed: (errno=13: 'Permission denied')", STARTER,
            {"fault": "exec-failure"}),
    Message(Says.RUN_FAULT, "child failed with errno", r"child failed with (?P<why>errno \d+ \([^)]*\))",
            "Create_Process: child failed with errno 2 (No such file or directory) before exec()", STARTER,
            {"fault": "exec-failure"}, ambiguous=True),
    Message(Says.RUN_FAULT, "CreateProcess failed, err", r"CreateProcess failed, err(?:no)?=(?P<windows>\d{1,10})",
            "Create_Process: CreateProcess failed, errno=193", STARTER, {"fault": "exec-failure"}, ambiguous=True),
    Message(Says.RUN_FAULT, "due to bad interpreter", r"due to (?P<why>bad interpreter[^\n]*)",
            "Create_Process(/execute/dir_72/job.sh): child exec failed due to bad interpreter (/bin/zsh)", STARTER,
            {"fault": "exec-failure"}, ambiguous=True),
    Message(Says.RUN_FAULT, "Cannot access specified executable",
            r'executable "(?P<program>[^"]*)": (?P<why>[^\n]*)',
            'Create_Process: Cannot access specified executable "/home/a/run": errno = 2 (No such file or directory)',
            STARTER, {"fault": "exec-failure"}, ambiguous=True),
    Message(Says.RUN_FAULT, "' as standard ", r"^\s*(?P<why>Failed to open '[^\n]*' as standard [^\n]*)",
            "Failed to open '/home/a/out' as standard output: Permission denied (errno 13)", STARTER,
            {"fault": "exec-failure"}),
    *(Message(Says.RUN_FAULT, f"Cannot access {folder}", r"^\s*Create_Process: (?P<why>Cannot access [^\n]*)",
              f'Create_Process: Cannot access {folder} "/home/a": errno = 2 (No such file or directory)', STARTER,
              {"fault": "exec-failure"}, ambiguous=True)
      for folder in ("initial working directory", "specified cwd")),
    Message(Says.RUN_FAULT, "wrapper failed to execute", r"(?P<why>The job wrapper failed to execute[^\"\n]*)",
            'ERROR "The job wrapper failed to execute the job: no such image" at line 1 in file user_proc.cpp',
            STARTER, {"fault": "exec-failure"}),
    Message(Says.RUN_FAULT, "held due to OOM event", r"OOM event: (?P<why>[^\n]*)",
            "Job was held due to OOM event: Job has gone over memory limit of 2048 megabytes.", STARTER,
            {"fault": "memory-hold"}),
    Message(Says.DISCONNECTED, "Lost connection to shadow", r"to shadow(?:.*waiting (?P<lease>\d{1,9}) secs)?",
            "Lost connection to shadow, last activity was 0 secs ago, waiting 2400 secs for reconnect", STARTER,
            {"why": "the starter lost its shadow"}),
    Message(Says.RECONNECTED, "Accepted request to reconnect", "", "Accepted request to reconnect from <:0>", STARTER),
    Message(Says.RUN_ENDED, "No reconnect from shadow", r"(?P<why>No reconnect from shadow for \d+ seconds)",
            "No reconnect from shadow for 2400 seconds, aborting job execution!", STARTER, {"outcome": "lost"}),
)

SCHEDD_MESSAGES = (
    Message(Says.RUN_STARTED, "Started shadow for job",
            "for job " + _JOB + r' on "?(?P<where>.*?)"?(?: for (?P<owner>[^\s,]+))?, \(shadow pid = (?P<pid>\d+)',
            "Started shadow for job 1.0 on slot1@exec1.example.org <192.0.2.11:9618> for alice, (shadow pid = 103)",
            SCHEDD),
    *(Message(Says.SHADOW_EXITED, words, rf"hadow pid (?P<pid>\d+) for job {_JOB} {words} (?P<status>\d{{1,9}})",
              f"Shadow pid 9000 for job 7312.0 {words} 107", SCHEDD)
      for words in ("reports job exit reason", "exited with status")),
    Message(Says.SHADOW_CRASHED, " died with ", r"Shadow pid (?P<pid>\d{1,10}) died with (?P<how>[^\n]*)",
            "Shadow pid 9000 died with signal 11 (Segmentation fault)", SCHEDD),
    Message(Says.RUN_STARTED, "switching to job", r"pid (?P<pid>\d+) switching to job " + _JOB,
            "Shadow pid 141 switching to job 1.12.", SCHEDD, detail=True),
    Message(Says.RUN_ENDED, " put on hold: ", "Job " + _JOB + r" put on hold: (?P<why>[^\n]*)",
            "Job 12.0 put on hold: Cannot access initial working directory", SCHEDD, {"outcome": "held"}),
)

SHADOW_MESSAGES = (
    Message(Says.RUN_STARTED, "was ACCEPTED", r"Request to run on (?P<where>.*) was ACCEPTED",
            "Request to run on slot1_1@ep6.example.org <198.51.100.6:9618> was ACCEPTED", SHADOW),
    Message(Says.RUN_REFUSED, "was REFUSED", r"Request to run on (?P<where>.*) was REFUSED",
            "Request to run on slot1_1@ep6.example.org <198.51.100.6:9618> was REFUSED", SHADOW),
    Message(Says.RUN_ENDED, " terminated: ",
            "Job " + _JOB + r" terminated: "
            r"(?:exited with status (?P<exit>-?\d{1,10})|killed by signal (?P<signal>\d{1,9}))",
            "Job 6.0 terminated: exited with status 1", SHADOW, {"outcome": "exited"}),
    Message(Says.RUN_ENDED, "is being evicted", "Job " + _JOB + r" is being evicted(?: from (?P<where>\S+))?",
            "Job 1.0 is being evicted from slot1_1@exec1.example.org", SHADOW, {"outcome": "evicted"}),
    Message(Says.RUN_ENDED, "put back in the job queue", "Job " + _JOB + r" is being put back[^:]*: (?P<why>[^\n]*)",
            "Job 6.0 is being put back in the job queue: The job attribute OnExitRemove expression 'ExitCode =?= 0' "
            "evaluated to FALSE", SHADOW, {"outcome": "requeued"}),
    Message(Says.RUN_ENDED, "going into Hold state",
            "Job " + _JOB + r" going into Hold state(?: \(code (?P<code>\d{1,9}),[^)]*\))?: (?P<why>[^\n]*)",
            "Job 6.0 going into Hold state (code 34,0): Job has gone over memory limit", SHADOW, {"outcome": "held"}),
    Message(Says.RUN_ENDED, "is being removed: ", "Job " + _JOB + r" is being removed: (?P<why>[^\n]*)",
            "Job 6.0 is being removed: PeriodicRemove evaluated to TRUE", SHADOW, {"outcome": "removed"}),
    Message(Says.RUN_ENDED, "Reconnect FAILED", r"Reconnect FAILED: (?P<why>[^\n]*)",
            "Reconnect FAILED: Job not found at execution machine", SHADOW, {"outcome": "lost"}),
    Message(Says.WILL_END, " removal of job", r"Requesting \w+ removal", "Requesting graceful removal of job.", SHADOW,
            {"outcome": "withdrawn"}),
    _cause("Got SIGTERM", "admin", "condor_vacate_job", "Got SIGTERM. Performing graceful shutdown.", SHADOW),
    _cause("Got SIGQUIT", "admin", "condor_vacate_job -fast", "Got SIGQUIT.  Performing fast shutdown.", SHADOW),
    Message(Says.DISCONNECTED, "Can no longer talk to",
            r'^\s*(?!ERROR)(?:\S+\s+)?(?P<why>Can no longer talk to \S*starter)(?: (?P<where><\S+>))?',
            "Can no longer talk to condor_starter <192.0.2.11:9618>", SHADOW),
    Message(Says.DISCONNECTED, "Trying to reconnect to disconnected", "", "Trying to reconnect to disconnected job",
            SHADOW),
    Message(Says.DISCONNECTED, "JobLeaseDuration remaining", r"remaining: (?P<lease>\d{1,9})",
            "JobLeaseDuration remaining: 2388", SHADOW),
    Message(Says.RECONNECTED, "Reconnect SUCCESS", "", "Reconnect SUCCESS: connection re-established", SHADOW),
    *(Message(Says.SHADOW_EXITED, f"EXITING WITH STATUS {status}", r"\(condor_SHADOW\)",
              f"**** condor_shadow (condor_SHADOW) pid 226 EXITING WITH STATUS {status}", SHADOW, {"status": status})
      for status in ("102", "112")),
    Message(Says.SHADOW_EXITED, "Shadow Exiting(", r"Shadow Exiting\((?P<status>\d{1,9})\)",
            "********** Shadow Exiting(107) **********", SHADOW),
)

# The starter and the shadow write the same words.
TRANSFERS = tuple(
    Message(Says.RUN_FAULT, f"failed to {verb} file",
            r"^\s*Do(?:Up|Down)load: (?:\(Condor error code[^)]*\) )?(?P<why>\w+ at \S+ failed to [^\n]*)",
            f"DoUpload: STARTER at 192.0.2.11 failed to {verb} file(s): (errno 2) No such file or directory",
            given={"fault": "transfer-failure"})
    for verb in ("send", "receive", "write to")
)
# fmt: on
