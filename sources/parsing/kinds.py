"""Who wrote a log, from its name or from what only that daemon says."""

import re

from ...model.log import LogKind

_NAMES = {
    "masterlog": LogKind.MASTER,
    "startlog": LogKind.STARTD,
    "startdlog": LogKind.STARTD,
    "starterlog": LogKind.STARTER,
    "schedlog": LogKind.SCHEDD,
    "scheddlog": LogKind.SCHEDD,
    "shadowlog": LogKind.SHADOW,
    "collectorlog": LogKind.COLLECTOR,
    "negotiatorlog": LogKind.NEGOTIATOR,
    "matchlog": LogKind.NEGOTIATOR,
    "sharedportlog": LogKind.SHARED_PORT,
    "proclog": LogKind.PROCD,
    "procdlog": LogKind.PROCD,
    "toollog": LogKind.TOOL,
    "eventlog": LogKind.EVENTS,
    "dagman.out": LogKind.DAGMAN,
    **dict.fromkeys(
        ("xferstatslog", "gridmanagerlog", "credlog", "jobrouterlog", "defraglog", "kbdlog", "ganglialog", "hadlog"),
        LogKind.OTHER,
    ),
}
_NAME = re.compile("|".join(map(re.escape, _NAMES)))
_SUBSYSTEM = re.compile(r"dprintf_failure\.([A-Z_]+)")
_CORE = re.compile(r"(?i)core\.\w+\.WIN(?:32|64)")
_SLOT = re.compile(r"StarterLog\.((?:slot|vm)\d+(?:_\d+)?|[a-z]+\d+_\d+)(?![\w])")

# What only one daemon writes. The first pattern that matches counts.
_SIGNATURES = {
    LogKind.DAGMAN: (
        r"\(CONDOR_DAGMAN\)|condor_DAGMAN|Event: ULOG_|seconds since last log event|Pending DAG nodes|Condor Node "
        r"|Condor ID |DAG status:|Of \d+ nodes total|DAGMAN_[A-Z_]+ setting|DAGMan lost track|job proc\(s\) currently"
        r"|the following (?:job|Node)\(s\) failed|Node return val|Node Name: |Job Submit File: |Rescue DAG|Aborting DAG"
        r"| job proc \(\d| Script of (?:[Nn]ode|Job) |direct job submission|Job submit try|Failed to parse \S+\.dag"
    ),
    LogKind.MASTER: (
        r"\(CONDOR_MASTER\)|condor_MASTER|pid and pgroup = |The [A-Z_]+ \(pid \d+\) |restarting \S+ in \d+ seconds"
        r"|Sent SIG[A-Z]+ to [A-Z_]+ \(|All daemons are gone|Sending obituary|Preen pid is|was modified.{,60}restarting"
        r"|condor_\w+: Cannot execute|failed trying to start"
    ),
    LogKind.SHADOW: (
        r"\(CONDOR_SHADOW\)|condor_SHADOW|\([\d?]+\.[\d?]+\) \(\d+(?:>\d+)?\):|Initializing a \w+ shadow"
        r"|Shadow starting up"
    ),
    LogKind.SCHEDD: (
        r"\(CONDOR_SCHEDD\)|condor_SCHEDD|Shadow pid \d|Started shadow for|Negotiating for owner|Match record \("
        r"|Number of Active Workers|Sent ad to |Marked job \S+ as|Activity on stashed|job factories|Rebuilt prioritized"
        r"|Finished negotiating for|Called reschedule_negotiator|QmgmtPeer::|TransferQueueManager|Starting add_shadow"
        r"|Sent RELEASE_CLAIM|Completed RELEASE_CLAIM|Saving classad to history|Capability of deleted match|ExportJobs"
    ),
    LogKind.STARTD: (
        r"\(CONDOR_STARTD\)|condor_STARTD|State change: |Changing (?:state|activity)|Remote (?:job ID|owner) is"
        r"|Starter pid \d|Called deactivate_claim|Got activate_claim|Got universe |exec_starter\(|Request accepted"
        r"|Error sending signal to starter|to hardkill its job|In Starter::kill|(?:slot|vm)\d+(?:_\d+)?(?:\[\S+\])?: "
    ),
    LogKind.STARTER: (
        r"\(CONDOR_STARTER\)|condor_STARTER|Submitting machine is|universe job with ID|About to exec|IWD: |ShutdownFast"
        r"|Process exited, pid=|Create_Process succeeded|Communicating with shadow|Lost connection to shadow"
        r"|All jobs have exited|Running job as user|os_proc\.|StarterHookMgr|ShutdownGraceful all|Failed to start job"
        r"|jic_shadow\."
    ),
    LogKind.NEGOTIATOR: (
        r"\(CONDOR_NEGOTIATOR\)|condor_NEGOTIATOR|Negotiation Cycle|Negotiating with |Phase \d[.\d]*: |Request \d{5,}\."
        r"|  (?:Matched|Rejected|Preempting) \S+ |Sending MATCH_INFO|Successfully matched with|Getting \w+ private ads"
    ),
    LogKind.COLLECTOR: (
        r"\(CONDOR_COLLECTOR\)|condor_COLLECTOR|Query info: |Got (?:QUERY|INVALIDATE)_|Housekeeper: "
        r"|Ad\s*: (?:Inserting|Updating)|QueryWorker: forked"
    ),
    LogKind.SHARED_PORT: r"\(CONDOR_SHARED_PORT\)|condor_SHARED_PORT|SharedPortServer: |About to update statistics in",
    LogKind.PROCD: r"PROC_FAMILY_[A-Z_]+|taking a snapshot|snapshot complete|Procd has a real pid",
}
SIGNED_KINDS = tuple(_SIGNATURES)
_COMPILED = [re.compile(pattern.encode()) for pattern in _SIGNATURES.values()]
_ANY_DAEMON = re.compile(
    rb"(?i:condor)|DaemonCore|SECMAN|DC_AUTHENTICATE|PERMISSION DENIED to|<[\d.]+:\d+[>?]|\(pid:\d+\)|CCBListener"
    rb"|\" at line \d+ in file|Create_Process|appears hung|Stack dump for process|Caught signal \d+: si_code"
    rb"|Failed to (?:send|start non-blocking) update|\(D_[A-Z]{3}"
    rb"|\b(?i:schedd|startd|credd|classads?|dagman)\b|local queue manager|(?:CEDAR|AUTHENTICATE|FILETRANSFER):\d"
    rb"|Submitting job\(s\)|of submit file|Error from slot"
    rb"|dprintf\(\) had a|ProcD|ProcFamily|SharedPort|CCBClient|WriteUserLog|JobRouter|GAHP|gmState|Sock::"
    rb"|job_queue\.log|Daemon Log is logging|gm state change|Error with certificate|SSL Auth: |SciToken"
    rb"|SCITOKENS|AUTHENTICATION: |resource \S+ is (?:now|still) down|ipv6_getaddrinfo|USER_JOB_WRAPPER|[/\\]dir_\d"
)


def kind_of_name(name: str) -> LogKind | None:
    """The kind of log that a file's name stands for, or None if the name does not tell."""
    base = name.replace("\\", "/").rpartition("/")[2]
    if _CORE.search(base):
        return LogKind.CORE
    if subsystem := _SUBSYSTEM.search(base):
        return LogKind.__members__.get(subsystem[1], LogKind.OTHER)
    kinds = {_NAMES[found] for found in _NAME.findall(base.lower())}
    return kinds.pop() if len(kinds) == 1 else None


def slot_of_name(name: str) -> str | None:
    found = _SLOT.search(name)
    return found[1] if found else None


def signature(line: bytes) -> int:
    """The place in SIGNED_KINDS, from 1, of the only daemon that writes such a line; else 0."""
    return next((at for at, pattern in enumerate(_COMPILED, 1) if pattern.search(line, 0, 400)), 0)


def sounds_like_htcondor(sample: bytes) -> bool:
    return any(pattern.search(sample) for pattern in (_ANY_DAEMON, *_COMPILED))
