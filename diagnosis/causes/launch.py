"""Why a machine cannot start jobs, whichever they are, as HTCondor 7 to 25 words it."""

from ..kinds import LAUNCH_FAILURE
from .known_cause import KnownCause, Proof


def _cannot_execute(program: str, setting: str, *wordings: str) -> KnownCause:
    return KnownCause(
        LAUNCH_FAILURE,
        f"cannot execute {program}, so no job starts",
        f"`ls -lL $(condor_config_val {setting})` must show a program that may be run, on a file system without "
        "noexec. Restore its mode, or install the package again.",
        f"Create_Process(*{program}*): child failed with errno",
        f"Cannot access specified executable *{program}",
        *wordings,
    )


# fmt: off
LAUNCHES = (
    KnownCause(
        LAUNCH_FAILURE, "cannot make new processes",
        "The machine is short of memory or of processes. Check `free`, the service's TasksMax and `ulimit -u`. On a "
        "submit host, lower MAX_JOBS_RUNNING.",
        "Create Process: fork()", "Create_Thread: fork() failed", "ForkWorker::Fork: Fork failed",
        "Create_Thread failed trying to fork"),
    KnownCause(
        LAUNCH_FAILURE, "starts no more shadows, as it reckons that swap is short",
        "Set RESERVED_SWAP = 0, or add swap.",
        "Swap space exhausted", "Swap space estimate reached", proof=Proof.ONCE),
    _cannot_execute("condor_shadow", "SHADOW", "spawnJobHandlerRaw: CreateProcess(*condor_shadow",
                    "*condor_shadow, ignoring", "Trying to run a * job*shadow that will work"),
    _cannot_execute("condor_starter", "STARTER", "exec_starter failed", "exec_starter returned",
                    "STARTER not defined in config file", "Failed to execute *condor_starter"),
    KnownCause(
        LAUNCH_FAILURE, "cannot execute USER_JOB_WRAPPER, so no job starts",
        "Make that file exist and be executable for every user, or unset USER_JOB_WRAPPER and run `condor_reconfig`.",
        "Cannot find/execute USER_JOB_WRAPPER file", proof=Proof.ONCE),
    KnownCause(
        LAUNCH_FAILURE, "cannot make a job's sandbox in EXECUTE",
        "`ls -ld $(condor_config_val EXECUTE)` must show a folder of the condor account, with mode 0755, on a local "
        "disk that is mounted read-write. An immutable flag (`lsattr -d`), SELinux or root_squash also forbid it.",
        "couldn't create dir ", "couldn't chown dir ", "couldn't move to ", "chown error on ",
        "Failed to create scratch dir", "UNABLE TO SET PERMISSIONS ON EXECUTE DIRECTORY",
        "*for to write job ad", "*for to write machine ad", unless="No such file.*for to write"),
    KnownCause(
        LAUNCH_FAILURE, "cannot make a job's logical volume",
        "`vgs` and `lvs` show whether the volume group or the thin pool is full or missing. Remove leaked volumes.",
        "Failed to setup LVM filesystem for job", "Failed to create LV for scratch dir", "thin pool is out of space"),
    KnownCause(
        LAUNCH_FAILURE, "does not believe that the submit host is in its UID_DOMAIN, and runs the job as nobody",
        "The submit host's address must resolve to a name in that domain. Correct DNS, or set TRUST_UID_DOMAIN = true.",
        "the submitting host claims to be in our UidDomain"),
    KnownCause(
        LAUNCH_FAILURE, "finds no account to run the job as",
        "`id USER` must work on that machine: create the account or the slot's user, or repair sssd, LDAP or NIS. "
        "SOFT_UID_DOMAIN = true runs jobs without an entry.",
        "not found in passwd file", " not in passwd file", "Can't find UID for \"nobody\"",
        "Could not initialize user_priv as", "Could not initialize user priv with",
        "Failed to determine what user to run this job as", "Failed to create a user nobody"),
    KnownCause(
        LAUNCH_FAILURE, "cannot act as the job's owner",
        "`id USER` must work on this machine, and the owner must not be root. On Windows, the owner must store the "
        "current password with `condor_store_cred add`.",
        "init_user_ids() failed", "Failed in init_user_ids(", "Failed to initialize user ids", "LogonUser* failed with",
        "user_priv with root privileges rejected"),
    KnownCause(
        LAUNCH_FAILURE, "gets no answer from Docker",
        "`docker info` as the condor account shows its state. Restart dockerd; the startd tests it again by itself.",
        "Declaring a hung docker", "Docker is not responding", proof=Proof.ONCE),
    KnownCause(
        LAUNCH_FAILURE, "cannot set up the job's mounts",
        "Each folder of MOUNT_UNDER_SCRATCH must exist here. In a container that may not mount, set it to empty, and "
        "MOUNT_PRIVATE_DEV_SHM = false.",
        "Filesystem remapping failed", "Unable to perform mappings because", "Failed to unshare the mount namespace",
        "MOUNT_UNDER_SCRATCH does not evaluate to a string"),
    KnownCause(
        LAUNCH_FAILURE, "cannot make a job's folder in SPOOL",
        "SPOOL and its numbered folders must belong to the condor account, on a disk that root may write.",
        "Failed to create spool directory for", "Failed to create parent spool director"),
)
# fmt: on
