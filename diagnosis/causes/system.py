"""Causes in the operating system and the configuration, as HTCondor 7 to 25 words them."""

from ..kinds import CLOCK_SKEW, OUT_OF_DESCRIPTORS
from .known_cause import KnownCause, Proof

_DESCRIPTORS = "reached its limit of open files"
_MORE_DESCRIPTORS = (
    "`ls -l /proc/PID/fd` shows what it holds. If that is no leak, raise MAX_FILE_DESCRIPTORS and restart it."
)

# fmt: off
NO_ROOM = KnownCause(
    None, "found a disk or a quota full", "Make room there: `df` and `df -i` show what is short.",
    "*No space left on device", "*Disk quota exceeded", "*failed, errno = 28", "*failed (errno 28)")

LIMITS = (
    NO_ROOM,
    KnownCause(
        OUT_OF_DESCRIPTORS, "reached the whole machine's limit of open files",
        "`cat /proc/sys/fs/file-nr` shows the use and the limit. End what leaks them, or raise fs.file-max.",
        "*Too many open files in system"),
    KnownCause(OUT_OF_DESCRIPTORS, _DESCRIPTORS, _MORE_DESCRIPTORS,
               "OUT OF FILE DESCRIPTORS", "fd_set is full", proof=Proof.ONCE),
    KnownCause(
        OUT_OF_DESCRIPTORS, _DESCRIPTORS, _MORE_DESCRIPTORS,
        "*Too many open files", "*file descriptor safety level exceeded",
        "Selector::add_fd(): fd * outside valid range",
        unless=r"fd -\d"),
)

CLOCKS = (
    KnownCause(
        CLOCK_SKEW, "saw the clock jump",
        "Leases and sessions end early when it does. Start HTCondor after time-sync.target, and let NTP slew the clock "
        "instead of stepping it. A machine that was suspended shows the same.",
        "The system clock jumped * seconds unexpectedly", "The system clocked jumped", proof=Proof.ONCE),
    KnownCause(
        CLOCK_SKEW, "was given a credential from the future, so one of the two clocks is wrong",
        "Compare `date -u` on both machines, and repair NTP on the one that is off.",
        "*Clock skew too great", "*Rewound credential", "*token not yet valid", proof=Proof.ONCE),
)

# What ends a daemon. Its crash is the finding, and takes the remedy from here.
FATAL = (
    KnownCause(
        None, "found that another copy of itself is running",
        "Look for it with `pgrep -a condor_`. If there is none, the LOCK folder is not writable, or is on NFS.",
        "Can't get lock on", "Failed to get lock on"),
    KnownCause(
        None, "was told to share out more than the machine has",
        "Make the SLOT_TYPE_* and NUM_SLOTS* settings fit the cores, memory, disk and GPUs that it detects.",
        "Ran out of system resources", "Failed to bind local resource", "Can't allocate * slot of type"),
    KnownCause(
        None, "cannot use its EXECUTE folder",
        "Create the folder that `condor_config_val EXECUTE` names, for the condor account and with mode 0755.",
        "stat execute path", "stat() failed on execute path", "Invalid execute directory"),
    KnownCause(
        None, "has no account to run as", "Create the account `condor`, or set CONDOR_IDS to the uid.gid of another.",
        "*in the password file and"),
    KnownCause(
        None, "could not reach its parent as it started",
        "See whether the parent and the shared port answer, and whether a firewall or ALLOW_DAEMON shuts out this "
        "machine's own address.",
        "FAILED TO SEND INITIAL KEEP ALIVE"),
    KnownCause(
        None, "ran out of memory", "Look at what else uses the memory, and at the service's own limits (`ulimit -a`).",
        "Out of memory", "out of memory", "*Cannot allocate memory", "std::bad_alloc"),
    KnownCause(
        None, "met a bug in HTCondor",
        "This is an internal error, which no setting corrects: upgrade, or report it with `condortop report`.",
        "Assertion ERROR", "rogrammer error", "rogrammer Error", "PROGRAMMER ERROR", "Impossible: ", "IMPOSSIBLE",
        "outside valid range", "Internal consistency error", "should never happen"),
)

ERRNOS = (
    KnownCause(
        None, "was denied a file",
        "Correct the owner and mode along that path (`namei -l PATH`). If they are right, look for an SELinux denial "
        "(`ausearch -m avc`) or an NFS export that squashes root.",
        "*Permission denied", "*errno = 13", "*Access is denied"),
    KnownCause(
        None, "lacks a file or a folder", "Create or mount what is missing, or correct the setting that names it.",
        "*No such file or directory", "*Not a directory"),
    KnownCause(
        None, "met a file system that has failed",
        "`dmesg` and `findmnt -T PATH` show the state of that disk or mount. Repair it, and mount it again.",
        "*Read-only file system", "*Input/output error", "*Stale file handle", "*Stale NFS", "*stale NFS mount"),
    KnownCause(
        None, "met the limit on a file's size", "Raise `ulimit -f` for the service, or let the file rotate sooner.",
        "*File too large"),
    KnownCause(
        None, "lost a file that it had open",
        "Neither room nor permissions are the cause. This is a bug in HTCondor or in a library that it loads: upgrade, "
        "or report it with `condortop report`.",
        "*Bad file descriptor"),
)
# fmt: on
