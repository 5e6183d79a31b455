"""Causes in the procd, the job queue's file, event logs, negotiation and queues, as HTCondor 7 to 25 words them."""

from ..kinds import EVENT_LOG_UNWRITABLE, JOB_QUEUE_CORRUPT, NEGOTIATION_FAILURE, OVERLOADED_DAEMON, PROCD_FAILURE
from .known_cause import KnownCause, Proof

_PROCD_IS_GONE = "has lost the procd, which keeps track of all processes"
_RESTART_WITH_PROCD = (
    "The end of ProcLog and `dmesg` tell why it died. See that nothing deletes its pipe (PROCD_ADDRESS), and that no "
    "second HTCondor shares it. Then restart HTCondor."
)

# fmt: off
PROCD = (
    KnownCause(
        PROCD_FAILURE, "cannot start the procd, which keeps track of all processes",
        "Check that PROCD names the program, and that the folders of PROCD_ADDRESS and PROCD_LOG exist and are "
        "writable. End any condor_procd that an earlier start has left.",
        "unable to spawn the ProcD", "unable to start the ProcD", "unable to restart the ProcD", "start_procd: error",
        "start_procd: unable to", "start_procd: PROCD not defined", "restarting the Procd failed",
        "ProcFamilyServer: could not initialize", "failed to initialize watchdog named pipe", proof=Proof.ONCE),
    KnownCause(PROCD_FAILURE, _PROCD_IS_GONE, _RESTART_WITH_PROCD,
               "ProcD has failed", "procd (pid = *) exited unexpectedly", "attempting to restart the Procd",
               "NamedPipeReader::consistent(): ", proof=Proof.ONCE),
    KnownCause(PROCD_FAILURE, _PROCD_IS_GONE, _RESTART_WITH_PROCD,
               "ProcD communication error", "failed to start connection with ProcD",
               "failed to read response from ProcD",
               "error initializing ProcFamilyClient", "to allow the ProcD to be restarted"),
    KnownCause(
        PROCD_FAILURE, "cannot have new processes tracked by the procd or a cgroup, so they do not start",
        "The lines before it, and ProcLog, give the reason. For a cgroup, the service needs Delegate=yes, or a "
        "container a writable /sys/fs/cgroup; an empty BASE_CGROUP does without.",
        "failed to register the job with the ProcD", "failed to register itself with the ProcD",
        "error registering process family with procd", "Create_Process: error registering family for"),
    KnownCause(
        PROCD_FAILURE, "got no figures for its job from the procd, so the job's memory use may be false",
        "Look in ProcLog and MasterLog for a restart of the procd. Release the job as it is before you raise its "
        "request.",
        "error getting family usage", only_with=("held due to OOM event",), proof=Proof.ONCE),
)

JOB_QUEUE = (
    KnownCause(
        JOB_QUEUE_CORRUPT, "cannot read Accountantnew.log, which holds the users' priorities",
        "Move that file out of SPOOL, and start the negotiator. Past usage and priority factors are then forgotten.",
        "*Accountantnew.log is corrupt", proof=Proof.ONCE),
    KnownCause(
        JOB_QUEUE_CORRUPT, "cannot read job_queue.log, which is damaged",
        "No setting helps. With the schedd off, copy job_queue.log from SPOOL to a safe place. Then cut out the bad "
        "record, or put back an older copy. Moving the file away also works, and loses every queued job.",
        "JOB QUEUE DAMAGED", "occurred inside closed transaction", "failed recovering from corrupt",
        "in corrupt logfile",
        "*is corrupt and needs to be cleaned", proof=Proof.ONCE),
    KnownCause(
        JOB_QUEUE_CORRUPT, "found a corrupt record in its log in SPOOL, and has dropped it and all that follows",
        "After a crash that may be only the last write. If jobs have vanished, copy the rotated file, such as "
        "job_queue.log.1, to a safe place now: it may still hold them. Then check SPOOL's disk.",
        "Lines following corrupt log record", only_with=("*Detected unterminated log entry",), proof=Proof.ONCE),
    KnownCause(
        JOB_QUEUE_CORRUPT, "cannot replace job_queue.log with its compacted copy",
        "Keep virus scanners and backups out of SPOOL, and check its room and permissions. Copy job_queue.log to a "
        "safe place before the schedd restarts.",
        "failed to rotate job queue log", "Failed to rotate ClassAd log", "MoveFileEx(*job_queue.log",
        proof=Proof.ONCE),
    KnownCause(
        None, "cannot open or write the job queue's file",
        "SPOOL must exist, have room, and belong to the condor account, as must job_queue.log in it.",
        "Failed to initialize job queue log", "Failed to write real job queue log",
        "Failed to write the modified job queue",
        "*job_queue.log, errno", "*job_queue.log failed, errno", "Error writing spool version"),
    KnownCause(
        None, "found a SPOOL that another version of HTCondor has written",
        "Go back to that version, or move SPOOL aside, which loses every queued job.",
        "*the SPOOL directory requires that I support", "*the SPOOL directory is written in spool version"),
)

EVENT_LOGS = (
    KnownCause(
        EVENT_LOG_UNWRITABLE, "cannot write the global event log",
        "The folders of EVENT_LOG and EVENT_LOG_ROTATION_LOCK must exist, have room, and be writable for condor.",
        "global event log will be missing an event", "will not be written to the global event log",
        "WriteUserLog: Failed to open global log"),
    KnownCause(
        EVENT_LOG_UNWRITABLE, "cannot write a job's event log, so whatever waits on that log misses events",
        "The job's owner must be able to write that file from this machine: check its folder, permissions, quota and "
        "mount. A relative name is looked for in the job's Iwd.",
        "WriteUserLog::initialize: *) failed - err", "WriteUserLog::initialize: failed to open file",
        "user doWriteEvent() failed on normal log", "Failed to initialize user log", "Unable to open user log",
        "Unable to log ULOG_", "Invalid user log file specified"),
)

NEGOTIATION = (
    KnownCause(
        NEGOTIATION_FAILURE, "waits in vain for a schedd's answer, so that submitter gets no matches",
        "See what keeps that schedd busy: `condortop --host` on its machine. If it is only slow, raise "
        "NEGOTIATOR_TIMEOUT.",
        "Failed to get reply from schedd", "Timeout when prefetching from", "timeout reading * bytes from schedd *@",
        proof=Proof.LASTING, subject="NEGOTIATOR"),
    KnownCause(
        NEGOTIATION_FAILURE, "cannot talk to a schedd, so its jobs get no matches",
        "From the central manager, `condor_ping -type schedd -name NAME NEGOTIATOR` tests the way. Open the schedd's "
        "port, or admit the negotiator in its ALLOW_NEGOTIATOR. The ads of a schedd that is gone last 15 minutes.",
        "Failed to send NEGOTIATE", "Failed to send negotiation header", "Failed to send submitterName",
        "Failed to send scheddName", "Failed to prefetch resource request lists", "Error when prefetching from",
        "Error: Ignoring submitter for this cycle", "Error: Ignoring schedd for this cycle",
        proof=Proof.LASTING, subject="NEGOTIATOR"),
    KnownCause(
        NEGOTIATION_FAILURE, "runs out of time before it has seen all of a submitter's jobs",
        "Look for a slow schedd, or a user with very many kinds of job. Or raise the NEGOTIATOR_MAX_TIME_PER_* setting "
        "that was reached.",
        "Negotiation with * skipped because of time limits", "skipped because MAX_TIME_PER_CYCLE",
        "Reached deadline for",
        "Reached max time per ", proof=Proof.LASTING, subject="NEGOTIATOR"),
)

OVERLOADS = (
    KnownCause(
        OVERLOADED_DAEMON, "does not hand connections on in time, even between this machine's own daemons",
        "No firewall is involved. See whether the daemon that the line names is busy or hung. If many connect at once, "
        "raise SHARED_PORT_MAX_WORKERS and net.core.somaxconn.",
        "failed to receive result for SHARED_PORT_PASS_FD", "failed to send SHARED_PORT_PASS_FD",
        "SharedPortClient: failed to pass socket", "SharedPortServer: server was busy*temporarily unavailable",
        unless=r"(?:to |/)(?:starter|shadow|slot)|by TOOL", proof=Proof.LASTING, subject="SHARED_PORT"),
    KnownCause(
        OVERLOADED_DAEMON, "has transfers that have held their turn for hours, while others wait",
        "`condor_q -io` shows them. Look for a stalled disk or network, and at MAX_CONCURRENT_UPLOADS and _DOWNLOADS.",
        "TransferQueueManager: forcibly dequeueing", proof=Proof.ONCE, subject="SCHEDD"),
    KnownCause(
        OVERLOADED_DAEMON, "does not answer shadows that ask for their turn to transfer files",
        "See what keeps the schedd busy, such as a slow disk under SPOOL or condor_q in a loop.",
        "*Failed to connect to transfer queue manager", "*Failed to initiate transfer queue request",
        "*Failed to receive transfer queue response", proof=Proof.LASTING, subject="SCHEDD"),
    KnownCause(
        OVERLOADED_DAEMON, "does not answer its shadows in time",
        "See what keeps the schedd or its machine busy: swapping, a slow disk under SPOOL, or condor_q in a loop.",
        "SetEffectiveOwner(*) failed with errno=110", "Failed to perform final update to job queue",
        proof=Proof.LASTING, subject="SCHEDD"),
    KnownCause(
        OVERLOADED_DAEMON, "drops queries, as all its workers are busy",
        "Look for tools that run condor_status in a loop. With memory to spare, raise COLLECTOR_QUERY_WORKERS.",
        "query request due to max pending workers", "max_worktime expired while sending", subject="COLLECTOR"),
    KnownCause(
        OVERLOADED_DAEMON, "has children that spend their time waiting to lock their log",
        "Put LOG and LOCK on a fast local disk, and lower the debug level.",
        "of its time waiting for a lock to its log file"),
)
# fmt: on
