"""The kinds of finding that more than one module names. A kind that only its own rule names stands beside that rule.

Causes come first. A test compares all kinds and their thresholds with docs/findings.md.
"""

from ..model.finding import KindName, Severity
from ..model.flow import Stage
from .kind import Kind, Layer, Link, Tunable
from .relations import (
    cut_short,
    earlier_there,
    in_one_blow,
    its_parent,
    logged_just_before,
    may_be_same_host,
    near,
    of,
    on_its_hosts,
    outgoing,
    same_host,
    same_job,
    same_subject,
    shares_a_line,
    tells_of_the_refusal,
)

INFO, WARNING, CRITICAL = Severity.INFO, Severity.WARNING, Severity.CRITICAL
HOUR = 3600

# Live, a past event stays active for `active_for`. From `many_jobs` jobs with one fault, they are one finding.
LOGS = Tunable("logs", active_for=HOUR, many_jobs=10)

# Daemons

DISK_FULL = Kind("disk-full", CRITICAL, free_percent=5, free_mb=1024, free_inodes=1000)
_FULL_DISK = Link(DISK_FULL, near, on_its_hosts)

OUT_OF_DESCRIPTORS = Kind("out-of-descriptors", CRITICAL, count=3, window=HOUR)
OUT_OF_PORTS = Kind("out-of-ports", CRITICAL, count=3, window=HOUR)
_OUT_OF_SOCKETS = [Link(kind, near, same_host) for kind in (OUT_OF_DESCRIPTORS, OUT_OF_PORTS)]
PROCD_FAILURE = Kind("procd-failure", CRITICAL, causes=[_FULL_DISK], count=3, window=HOUR)
_FAILED_PROCD = Link(PROCD_FAILURE, near, same_host)
JOB_QUEUE_CORRUPT = Kind("job-queue-corrupt", CRITICAL, causes=[_FULL_DISK], follows_its_own=earlier_there)
LAUNCH_FAILURE = Kind(
    "launch-failure", CRITICAL, causes=[_FULL_DISK, _FAILED_PROCD, *_OUT_OF_SOCKETS], count=3, window=HOUR
)
_FAILED_LAUNCH = Link(LAUNCH_FAILURE, near, on_its_hosts)
EVENT_LOG_UNWRITABLE = Kind("event-log-unwritable", WARNING, causes=[_FULL_DISK, _FAILED_LAUNCH], count=3, window=HOUR)
GRID_RESOURCE_DOWN = Kind("grid-resource-down", WARNING, layer=Layer.LOCAL, count=3, window=HOUR)

HUNG_DAEMON = Kind(
    KindName.HUNG_DAEMON,
    CRITICAL,
    layer=Layer.DAEMON,
    causes=[_FAILED_PROCD],
    seconds=5,
    silent_seconds=10,
    missed_touches=2,
    stopping=60,
)
DAEMON_CRASH = Kind(
    KindName.DAEMON_CRASH,
    CRITICAL,
    layer=Layer.DAEMON,
    causes=[
        _FULL_DISK,
        *_OUT_OF_SOCKETS,
        Link(JOB_QUEUE_CORRUPT, near, same_host, same_subject),
        *(
            Link(kind, shares_a_line)
            for kind in (JOB_QUEUE_CORRUPT, PROCD_FAILURE, LAUNCH_FAILURE, EVENT_LOG_UNWRITABLE, GRID_RESOURCE_DOWN)
        ),
    ],
)
RESTART_LOOP = Kind(
    KindName.RESTART_LOOP,
    CRITICAL,
    layer=Layer.DAEMON,
    causes=[Link(DAEMON_CRASH, same_host, same_subject), Link(HUNG_DAEMON, same_host, same_subject), _FULL_DISK],
    count=3,
    window=3 * HOUR,
)
DAEMON_DOWN = Kind(
    KindName.DAEMON_DOWN,
    CRITICAL,
    layer=Layer.DAEMON,
    causes=[Link(HUNG_DAEMON, its_parent)],
    superseded_by=[Link(RESTART_LOOP, same_host, same_subject)],
    seconds=5,
    starting=30,
    restart=60,
)
_DAEMON_TROUBLES = (DAEMON_DOWN, DAEMON_CRASH, HUNG_DAEMON, RESTART_LOOP)
_MASTER_DOWN = Link(DAEMON_DOWN, of("MASTER"), same_host)
OVERLOADED_DAEMON = Kind(
    "overloaded-daemon",
    WARNING,
    layer=Layer.DAEMON,
    causes=[Link(kind, near, same_host) for kind in (HUNG_DAEMON, DAEMON_CRASH, OUT_OF_DESCRIPTORS)],
    duty_cycle=0.95,
    uptime=60,
    count=3,
    window=HOUR,
)

# Security and the network

CLOCK_SKEW = Kind("clock-skew", WARNING, seconds=300, when_refused=10)
LOOPBACK_ADDRESS = Kind("loopback-address", CRITICAL, count=3, window=HOUR)
_ON_LOOPBACK = Link(LOOPBACK_ADDRESS, near, same_host)
SLOW_DNS = Kind("slow-dns", WARNING, superseded_by=[_ON_LOOPBACK], count=3, window=HOUR)
CONNECTION_FAILURE = Kind(
    "connection-failure",
    WARNING,
    layer=Layer.CONTACT,
    causes=[*_OUT_OF_SOCKETS, _ON_LOOPBACK, *(Link(kind, near, same_host) for kind in _DAEMON_TROUBLES)],
    count=3,
    window=HOUR,
)
CREDENTIAL_FAILURE = Kind("credential-failure", WARNING, count=3, window=HOUR)
ACCESS_DENIED = Kind(
    "access-denied",
    WARNING,
    layer=Layer.ACCESS,
    causes=[Link(CREDENTIAL_FAILURE, near, same_host, same_subject)],
    follows_its_own=tells_of_the_refusal,
    count=3,
    window=HOUR,
)
NEGOTIATION_FAILURE = Kind(
    "negotiation-failure",
    WARNING,
    layer=Layer.CONTACT,
    stage=Stage.MATCH,
    causes=[
        *(Link(kind, of("SCHEDD", "SHARED_PORT"), near) for kind in (*_DAEMON_TROUBLES, OVERLOADED_DAEMON)),
        Link(ACCESS_DENIED, of("SCHEDD", "NEGOTIATOR"), near),
    ],
    count=3,
    window=HOUR,
)
COLLECTOR_UNREACHABLE = Kind(
    "collector-unreachable",
    CRITICAL,
    layer=Layer.CONTACT,
    stage=Stage.JOIN,
    causes=[
        *(Link(kind, of("COLLECTOR"), near) for kind in _DAEMON_TROUBLES),
        _MASTER_DOWN,
        Link(ACCESS_DENIED, near, same_host, outgoing),
        _ON_LOOPBACK,
        *_OUT_OF_SOCKETS,
    ],
    failures=4,
    silence=10,
    log_count=3,
    log_window=2000,
    log_span=30,
)

# Stages

STAGE_FAILURE = Kind(
    KindName.STAGE_FAILURE,
    WARNING,
    layer=Layer.HARM,
    same_incident=same_job,
    jobs=2,
    count=3,
    window=300,
    machines=5,
    cycles=3,
    grace=30,
    stalled=45,
    transfer=1800,
    suspended=1800,
    remember=900,
)

# Machines and slots

MACHINE_FAULT = Kind("machine-fault", WARNING)
BROKEN_SLOT = Kind("broken-slot", WARNING, same_incident=same_host)
DUPLICATE_NAME = Kind("duplicate-name", WARNING)
STUCK_STARTER = Kind(
    KindName.STUCK_STARTER, CRITICAL, layer=Layer.LOCAL, follows_its_own=in_one_blow, seconds=5, blocked=60
)
HUNG_HOOK = Kind(KindName.HUNG_HOOK, WARNING, causes=[Link(HUNG_DAEMON, its_parent)], seconds=30)
BLACK_HOLE = Kind(
    "black-hole",
    CRITICAL,
    layer=Layer.HARM,
    causes=[_FULL_DISK],
    same_incident=may_be_same_host,
    count=3,
    window=HOUR,
    at_once=120,
    unrelated_jobs=4,
    past_jobs=10,
)
_BLACK_HOLE = Link(BLACK_HOLE, near, same_host)

EXEC_FAILURE = Kind("exec-failure", WARNING, layer=Layer.LOCAL, causes=[_FAILED_LAUNCH, _BLACK_HOLE])
ZOMBIE_STARTER = Kind(
    "zombie-starter",
    CRITICAL,
    layer=Layer.LOCAL,
    causes=[Link(HUNG_DAEMON, its_parent), Link(EXEC_FAILURE, same_job)],
    same_incident=may_be_same_host,
    seconds=5,
    signals=3,
    signal_window=600,
)
ORPHAN_PROCESS = Kind(
    "orphan-process",
    WARNING,
    layer=Layer.LOCAL,
    causes=[Link(ZOMBIE_STARTER, its_parent), Link(STUCK_STARTER, its_parent), _MASTER_DOWN],
    seconds=5,
)

PHANTOM_JOB = Kind(
    KindName.PHANTOM_JOB,
    CRITICAL,
    layer=Layer.LOCAL,
    causes=[Link(RESTART_LOOP, of("STARTD"), on_its_hosts)],  # after a single crash, only the phantom is left to mend
    seconds=5,
    no_process=10,
)
_SILENT_STARTD = [
    _MASTER_DOWN,
    Link(PHANTOM_JOB, same_job),
    *(Link(kind, of("STARTD"), same_host) for kind in _DAEMON_TROUBLES),
    Link(COLLECTOR_UNREACHABLE, same_host),
]
STALE_SLOT = Kind(
    KindName.STALE_SLOT,
    WARNING,
    layer=Layer.HARM,
    stage=Stage.JOIN,
    causes=_SILENT_STARTD,
    same_incident=same_host,
    intervals=1.5,
    grace=15,
    contradiction=30,
)
MISSING_NODE = Kind(
    KindName.MISSING_NODE, WARNING, layer=Layer.HARM, stage=Stage.JOIN, causes=_SILENT_STARTD, seconds=60, remember=HOUR
)

# Jobs

STUCK_SHADOW = Kind(
    KindName.STUCK_SHADOW, CRITICAL, layer=Layer.LOCAL, follows_its_own=in_one_blow, seconds=5, blocked=60
)
TRANSFER_FAILURE = Kind("transfer-failure", WARNING, layer=Layer.LOCAL, causes=[_FULL_DISK, _BLACK_HOLE])
MEMORY_HOLD = Kind("memory-hold", WARNING, layer=Layer.LOCAL, causes=[Link(PROCD_FAILURE, shares_a_line)])
JOB_HELD = Kind("job-held", WARNING, layer=Layer.LOCAL)
JOB_REMOVED = Kind("job-removed", WARNING, layer=Layer.LOCAL)
JOB_FAILED = Kind("job-failed", WARNING, layer=Layer.LOCAL, causes=[_BLACK_HOLE], count=3)
EVICTION_LOOP = Kind(
    "eviction-loop",
    WARNING,
    layer=Layer.LOCAL,
    causes=[Link(RESTART_LOOP, of("STARTD"), near, on_its_hosts)],
    count=3,
    window=24 * HOUR,
)
SHADOW_EXCEPTION_LOOP = Kind(
    "shadow-exception-loop",
    WARNING,
    layer=Layer.LOCAL,
    causes=[
        _BLACK_HOLE,
        Link(EXEC_FAILURE, same_job),
        Link(TRANSFER_FAILURE, same_job),
        _FULL_DISK,
        _FAILED_LAUNCH,
        Link(DAEMON_CRASH, of("SHADOW", "STARTER"), near),
    ],
    count=3,
    window=24 * HOUR,
)
JOB_DISCONNECTED = Kind(
    "job-disconnected",
    WARNING,
    layer=Layer.LOCAL,
    causes=[
        _BLACK_HOLE,
        Link(STUCK_STARTER, same_job),
        Link(STUCK_SHADOW, same_job),
        Link(ZOMBIE_STARTER, same_job),
        Link(DAEMON_CRASH, of("STARTD", "SCHEDD", "MASTER"), cut_short, on_its_hosts),
        Link(HUNG_DAEMON, of("STARTD", "SCHEDD", "MASTER"), cut_short, on_its_hosts),
    ],
    grace=20,
)

# DAGs

DAG_FAILED = Kind("dag-failed", WARNING, layer=Layer.LOCAL)
STALLED_DAG = Kind(
    "stalled-dag",
    WARNING,
    layer=Layer.LOCAL,
    causes=[Link(DAEMON_CRASH, of("SCHEDD"), near, on_its_hosts), _FULL_DISK],
    wait=60,
)

# All else

UNEXPLAINED_ERROR = Kind(
    KindName.UNEXPLAINED_ERROR,
    WARNING,
    layer=Layer.LOCAL,
    follows_its_own=logged_just_before,
    most=50,
    flood=100,
    flood_window=60,
    complaints=0,  # it has no effect any more, and configurations may still set it
    count=5,
    window=HOUR,
    history=30,
    connection_count=3,
    restart=120,
)
