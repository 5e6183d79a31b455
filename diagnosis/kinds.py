"""Every built-in kind of finding: its thresholds, which the configuration can change, and what may cause it.

Times are in seconds. A test compares this table with docs/findings.md.
"""

from collections.abc import Mapping

from ..model.tuning import Limits
from .causes import Cause, cut_short, its_parent, near, of, on_its_hosts, outgoing, same_host, same_job, same_subject


class Kind:
    def __init__(self, *causes: Cause, **thresholds: float) -> None:
        self.causes = causes  # the likeliest first
        self.thresholds = thresholds


_FULL_DISK = Cause("disk-full", near, on_its_hosts)
_BLACK_HOLE = Cause("black-hole", near, same_host)
_DAEMON_TROUBLES = ("daemon-down", "daemon-crash", "hung-daemon", "restart-loop")
_SILENT_STARTD = (
    Cause("daemon-down", of("MASTER"), same_host),
    Cause("phantom-job", same_job),
    *(Cause(kind, of("STARTD"), same_host) for kind in _DAEMON_TROUBLES),
    Cause("collector-unreachable", same_host),
)

KINDS: Mapping[str, Kind] = {
    # Daemons
    "hung-daemon": Kind(seconds=5, silent_seconds=10, missed_touches=2),
    "daemon-down": Kind(seconds=5, starting=30, restart=60),
    "daemon-crash": Kind(_FULL_DISK),
    "restart-loop": Kind(
        Cause("daemon-crash", same_host, same_subject),
        Cause("hung-daemon", same_host, same_subject),
        _FULL_DISK,
        count=3,
        window=3 * 3600,
    ),
    "overloaded-daemon": Kind(duty_cycle=0.95, uptime=60),
    "collector-unreachable": Kind(
        *(Cause(kind, of("COLLECTOR"), near) for kind in _DAEMON_TROUBLES),
        Cause("daemon-down", of("MASTER"), same_host),
        Cause("access-denied", near, same_host, outgoing),
        failures=4,
        silence=10,
        log_count=3,
        log_window=2000,
        log_span=30,
    ),
    "access-denied": Kind(count=3, window=3600),
    "credential-failure": Kind(count=3, window=3600),
    "slow-dns": Kind(count=3, window=3600),
    "disk-full": Kind(free_percent=5, free_mb=1024, free_inodes=1000),
    # Machines and slots
    "stuck-starter": Kind(seconds=5, blocked=60),
    "zombie-starter": Kind(
        Cause("hung-daemon", its_parent), Cause("exec-failure", same_job), seconds=5, signals=3, signal_window=600
    ),
    "hung-hook": Kind(Cause("hung-daemon", its_parent), seconds=30),
    "orphan-process": Kind(Cause("zombie-starter", its_parent), Cause("stuck-starter", its_parent), seconds=5),
    "black-hole": Kind(_FULL_DISK, count=3, window=3600, at_once=120, unrelated_jobs=4, past_jobs=10),
    "stale-slot": Kind(*_SILENT_STARTD, intervals=1.5, grace=15, contradiction=30),
    "missing-node": Kind(*_SILENT_STARTD, seconds=60, remember=3600),
    "broken-slot": Kind(),
    # Jobs
    "stuck-shadow": Kind(seconds=5, blocked=60),
    "phantom-job": Kind(seconds=5, no_process=10),
    "unmatchable-job": Kind(many=10),
    "eviction-loop": Kind(Cause("restart-loop", of("STARTD"), near, on_its_hosts), count=3, window=24 * 3600),
    "shadow-exception-loop": Kind(
        _BLACK_HOLE,
        Cause("exec-failure", same_job),
        Cause("transfer-failure", same_job),
        _FULL_DISK,
        count=3,
        window=24 * 3600,
    ),
    "stalled-job": Kind(notice=10, blocked=60, cut_off=5, unanswered=20, frozen=5, idle=3600),
    "undelivered-rescue": Kind(),
    "dag-failed": Kind(),
    "stalled-dag": Kind(Cause("daemon-crash", of("SCHEDD"), near, on_its_hosts), _FULL_DISK, wait=60),
    "over-memory": Kind(factor=1.25, margin_mb=100, seconds=5, many=5),
    "near-memory-limit": Kind(percent=90, seconds=5, many=5),
    "idle-gpu": Kind(percent=1, seconds=1800, many=4),
    "exec-failure": Kind(_BLACK_HOLE),
    "memory-hold": Kind(),
    "transfer-failure": Kind(_FULL_DISK, _BLACK_HOLE),
    "job-held": Kind(),
    "job-removed": Kind(),
    "job-failed": Kind(_BLACK_HOLE, count=3),
    "job-disconnected": Kind(
        _BLACK_HOLE,
        Cause("stuck-starter", same_job),
        Cause("stuck-shadow", same_job),
        Cause("zombie-starter", same_job),
        Cause("daemon-crash", of("STARTD", "SCHEDD", "MASTER"), cut_short, on_its_hosts),
        Cause("hung-daemon", of("STARTD", "SCHEDD", "MASTER"), cut_short, on_its_hosts),
        grace=20,
    ),
    # All else
    "unexplained-error": Kind(most=50, complaints=3, count=5, window=3600, history=30, connection_count=3, restart=120),
}

DEFAULTS: Limits = {
    **{name: kind.thresholds for name, kind in KINDS.items()},
    "logs": {
        "active_for": 3600,  # live, how long a past event stays active
        "many_jobs": 10,  # this many jobs with one fault are one finding, and a warning on a live machine
    },
}
