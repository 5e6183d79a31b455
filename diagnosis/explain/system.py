"""Signal and error numbers. They are Linux's, wherever the log is read; Winsock's are above 10000."""

from ...model.logbook import Level, Meaning

NORMAL, NOTABLE, FAULT = Level

SIGNALS = {
    1: ("SIGHUP", NORMAL, "a daemon rereads its configuration; for a job, a hang-up"),
    2: ("SIGINT", NOTABLE, "an interrupt, as from Ctrl-C"),
    3: ("SIGQUIT", NORMAL, "HTCondor's fast shutdown, also sent to a starter at the normal end of a job"),
    4: ("SIGILL", FAULT, "an illegal instruction: often a program built for a newer processor"),
    5: ("SIGTRAP", FAULT, "a breakpoint or a failed internal check"),
    6: ("SIGABRT", FAULT, "the program aborted itself: a failed assertion, or no memory; or its parent found it hung"),
    7: ("SIGBUS", FAULT, "a mapped file changed or vanished, as when a program is replaced on NFS"),
    8: ("SIGFPE", FAULT, "an arithmetic error, such as a division by zero"),
    9: ("SIGKILL", NOTABLE, "killed outright: by HTCondor's hard kill, an admin, or the kernel when out of memory"),
    10: ("SIGUSR1", NORMAL, "for a shadow or a starter, a request to stop the job because it is held or removed"),
    11: ("SIGSEGV", FAULT, "a crash on a bad memory access: a bug in that program"),
    12: ("SIGUSR2", NORMAL, "a signal whose meaning the program chooses"),
    13: ("SIGPIPE", NOTABLE, "it wrote to a pipe or a socket whose reader had gone"),
    14: ("SIGALRM", NOTABLE, "a timer that it had set ran out"),
    15: ("SIGTERM", NORMAL, "a request to stop in order: a graceful shutdown, or a job's eviction"),
    16: ("SIGSTKFLT", FAULT, "a coprocessor's stack fault"),
    17: ("SIGCHLD", NORMAL, "a child process has ended"),
    18: ("SIGCONT", NORMAL, "go on after a stop"),
    19: ("SIGSTOP", NOTABLE, "stop until continued, as when a job is suspended"),
    20: ("SIGTSTP", NOTABLE, "a request to stop for now"),
    21: ("SIGTTIN", NOTABLE, "a background process read from its terminal"),
    22: ("SIGTTOU", NOTABLE, "a background process wrote to its terminal"),
    23: ("SIGURG", NORMAL, "urgent data on a socket"),
    24: ("SIGXCPU", NOTABLE, "its limit of processor time is used up"),
    25: ("SIGXFSZ", NOTABLE, "it wrote a file larger than its limit"),
    26: ("SIGVTALRM", NOTABLE, "a timer of processor time ran out"),
    27: ("SIGPROF", NOTABLE, "a profiling timer ran out"),
    28: ("SIGWINCH", NORMAL, "its terminal changed size"),
    29: ("SIGIO", NORMAL, "input or output is possible"),
    30: ("SIGPWR", NOTABLE, "the power is failing"),
    31: ("SIGSYS", FAULT, "a forbidden system call, often under a container's filter"),
    100: ("DC_SIGSUSPEND", NORMAL, "HTCondor's own: suspend the job"),
    101: ("DC_SIGCONTINUE", NORMAL, "HTCondor's own: let the suspended job go on"),
    102: ("DC_SIGSOFTKILL", NORMAL, "HTCondor's own: evict the job gently"),
    103: ("DC_SIGHARDKILL", NORMAL, "HTCondor's own: kill the job at once"),
    104: ("DC_SIGPCKPT", NORMAL, "HTCondor's own: take a periodic checkpoint"),
    105: ("DC_SIGREMOVE", NORMAL, "HTCondor's own: the job is being removed"),
    106: ("DC_SIGHOLD", NORMAL, "HTCondor's own: the job is being put on hold"),
}

ERRORS = {
    1: ("EPERM", "the operation is not permitted to this user"),
    2: ("ENOENT", "no such file or folder; when executing, it may be the script's interpreter that is missing"),
    3: ("ESRCH", "no such process: it has already gone"),
    4: ("EINTR", "a signal interrupted the call"),
    5: ("EIO", "an input or output error: suspect the disk or the file server"),
    7: ("E2BIG", "the arguments and environment are too long"),
    8: ("ENOEXEC", "not a program for this machine: a script without #!, or another architecture"),
    9: ("EBADF", "the file or socket was not open"),
    10: ("ECHILD", "there is no such child process"),
    11: ("EAGAIN", "not possible just now; when starting a process, a limit on processes has been reached"),
    12: ("ENOMEM", "out of memory"),
    13: ("EACCES", "permission denied: check owner and mode along the whole path, noexec mounts and SELinux"),
    14: ("EFAULT", "a bad memory address"),
    16: ("EBUSY", "in use, as a mount or a cgroup that still has processes"),
    17: ("EEXIST", "it exists already"),
    18: ("EXDEV", "a rename or link across file systems"),
    19: ("ENODEV", "no such device"),
    20: ("ENOTDIR", "part of the path is not a folder"),
    21: ("EISDIR", "it is a folder, where a file was expected"),
    22: ("EINVAL", "an invalid argument"),
    23: ("ENFILE", "the whole system has too many files open"),
    24: ("EMFILE", "the process has too many files open; see MAX_FILE_DESCRIPTORS"),
    26: ("ETXTBSY", "the program is still open for writing"),
    27: ("EFBIG", "the file is too large"),
    28: ("ENOSPC", "the disk is out of space or of inodes"),
    30: ("EROFS", "the file system is read-only, as it may become after disk errors"),
    32: ("EPIPE", "the other end closed the connection before we had written"),
    36: ("ENAMETOOLONG", "the name is too long"),
    37: ("ENOLCK", "no lock is to be had, often on NFS"),
    38: ("ENOSYS", "this kernel lacks the call"),
    39: ("ENOTEMPTY", "the folder is not empty"),
    40: ("ELOOP", "too many symbolic links"),
    95: ("EOPNOTSUPP", "this file system or socket does not support that"),
    97: ("EAFNOSUPPORT", "the kind of address is not supported; IPv6 may be off"),
    98: ("EADDRINUSE", "another process holds the port"),
    99: ("EADDRNOTAVAIL", "the address is not this machine's, or no local port is free"),
    100: ("ENETDOWN", "the network is down"),
    101: ("ENETUNREACH", "there is no route to that network"),
    103: ("ECONNABORTED", "the connection was aborted on this side"),
    104: ("ECONNRESET", "the other end dropped the connection: it ended, or a firewall cut in"),
    105: ("ENOBUFS", "the kernel is out of network buffers"),
    107: ("ENOTCONN", "not connected; for a file, a FUSE mount whose server has died"),
    110: ("ETIMEDOUT", "no answer in time: the other machine is down or overloaded, or a firewall drops the packets"),
    111: ("ECONNREFUSED", "nothing listens on that port: the daemon is down, or a firewall rejects it"),
    112: ("EHOSTDOWN", "that machine is down"),
    113: ("EHOSTUNREACH", "no route to that machine: it is off, or a firewall rejects the connection"),
    115: ("EINPROGRESS", "the connection is still being made"),
    116: ("ESTALE", "a stale NFS handle: the file was removed or the export changed"),
    122: ("EDQUOT", "the disk quota is used up"),
}
_WINSOCK = {
    10013: 13,
    10024: 24,
    10048: 98,
    10049: 99,
    10050: 100,
    10051: 101,
    10053: 103,
    10054: 104,
    10055: 105,
    10057: 107,
    10060: 110,
    10061: 111,
    10064: 112,
    10065: 113,
}

WINDOWS_ERRORS = {
    2: "the file was not found",
    3: "the path was not found",
    5: "access is denied",
    193: "it is not a valid Windows program",
    216: "it was built for another version of Windows",
    267: "the working directory is invalid",
    740: "it needs an administrator's rights",
    14001: "a runtime library that it needs is missing",
}
WINDOWS_EXCEPTIONS = {
    0xC0000005: ("ACCESS_VIOLATION", "an access violation: a bug in that program"),
    0xC000001D: ("ILLEGAL_INSTRUCTION", "an illegal instruction"),
    0xC0000094: ("INT_DIVIDE_BY_ZERO", "a division by zero"),
    0xC00000FD: ("STACK_OVERFLOW", "a stack overflow"),
    0xC0000135: ("DLL_NOT_FOUND", "a DLL that it needs was not found"),
    0xC000013A: ("CONTROL_C_EXIT", "it was ended by Ctrl-C or by the closing of its window"),
    0xC0000142: ("DLL_INIT_FAILED", "a DLL failed to initialise, often for lack of desktop heap"),
    0xC0000374: ("HEAP_CORRUPTION", "its heap is corrupt"),
    0xC0000409: ("STACK_BUFFER_OVERRUN", "it overran a buffer, or aborted itself"),
}


def signal_meaning(number: int) -> Meaning:
    if number not in SIGNALS:
        return Meaning(f"Signal {number}", "not a signal with a fixed meaning", NOTABLE)
    name, level, text = SIGNALS[number]
    return Meaning(f"Signal {number} ({name})", text, level)


def errno_meaning(number: int) -> Meaning | None:
    known = ERRORS.get(_WINSOCK.get(number, number))
    if known is None:
        return None
    name, text = known
    if number in _WINSOCK:
        name = f"WSA{name}"
    return Meaning(f"errno {number} ({name})", text, NOTABLE)


def windows_exception(code: int) -> Meaning | None:
    code &= 0xFFFFFFFF  # logs also print it as a negative exit status
    if code not in WINDOWS_EXCEPTIONS:
        return None
    _, text = WINDOWS_EXCEPTIONS[code]
    return Meaning(f"Windows exception {code:X}", text, FAULT)


def windows_error(code: int) -> str:
    if code in WINDOWS_ERRORS:
        return f"Windows error {code}, {WINDOWS_ERRORS[code]}"
    return f"Windows error {code}"


def exception_in(status: int) -> str:
    """The words to add after an exit status that stands for a Windows exception, or else an empty string."""
    code = status & 0xFFFFFFFF
    if code >> 16 != 0xC000:
        return ""
    name, _ = WINDOWS_EXCEPTIONS.get(code, (f"0x{code:X}", ""))
    return f" (Windows exception {name})"
