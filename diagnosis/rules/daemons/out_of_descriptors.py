"""out-of-descriptors: a daemon has as many files and sockets open as it may."""

from ....model.finding import Severity
from ...burst_rule import BurstRule, how_often
from ...facts.burst import Burst
from ...facts.writers import writer_of
from ...kind import Kind


def _describe(burst: Burst) -> tuple[str, str]:
    return (
        f"{writer_of(burst.records[0])} reached its limit of open files {how_often(burst)}.",
        "`ls -l /proc/PID/fd` shows what it holds. If that is no leak, raise MAX_FILE_DESCRIPTORS and restart it.",
    )


BurstRule(
    Kind("out-of-descriptors", Severity.CRITICAL, count=3, window=3600),
    _describe,
    patterns=["Too many open files", "file descriptor safety level exceeded"],
).declare()
