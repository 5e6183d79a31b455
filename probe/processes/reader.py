"""The one interface to a machine's process table."""

from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Set, Tuple

if TYPE_CHECKING:
    from ...sources.remote.machine import UsageRow


class Stat(NamedTuple):
    """The facts that are read of a process at every sample."""

    pid: int
    ppid: int
    birth: int
    name: str  # without `.exe`; Linux cuts it at 15 characters
    state: str
    cpu_seconds: float
    rss: int
    threads: int
    session: int
    exit_status: Optional[int]
    children_seconds: float = 0.0  # the CPU time of the children that it has reaped


class ProcessReader:
    """Each method returns None, or something empty, for a process that is gone or that we may not look into."""

    has_zombies = True  # a process that has ended stays in the table until its parent collects it
    has_exec = True  # a process can turn into another program, and so lose its name

    def pids(self) -> List[int]:
        raise NotImplementedError

    def stat(self, pid: int) -> Optional[Stat]:
        raise NotImplementedError

    def started(self, birth: int) -> float:
        raise NotImplementedError

    def argv(self, pid: int) -> List[str]:
        raise NotImplementedError

    def uid(self, pid: int) -> Optional[int]:
        """Returns the real uid. A daemon that root started keeps 0 there while it works as another user."""
        raise NotImplementedError

    def user(self, pid: int) -> str:
        """Returns the name of the effective user, as ps shows it."""
        raise NotImplementedError

    def uid_and_user(self, pid: int) -> Tuple[Optional[int], str]:
        return self.uid(pid), self.user(pid)

    def environment(self, pid: int) -> Dict[str, str]:
        raise NotImplementedError

    def cwd(self, pid: int) -> Optional[str]:
        raise NotImplementedError

    def executable(self, pid: int) -> Optional[str]:
        raise NotImplementedError

    def wakeups(self, pid: int) -> Optional[int]:
        """Returns a count that rises when the process has waited for something: its voluntary context switches."""
        raise NotImplementedError

    def io(self, pid: int) -> Optional[List[int]]:
        """Returns the bytes that it has read, and those that it has written."""
        raise NotImplementedError

    def own_memory(self, pid: int) -> Optional[int]:
        """Returns its memory in bytes. Shared pages count by its share, and the file cache does not count."""
        raise NotImplementedError

    def unmapped_memory(self, pid: int) -> Optional[int]:
        """Returns its resident bytes without mapped files. Any user may read this. Shared pages count in full."""
        return None

    def mount_points(self, pid: int) -> List[str]:
        return []

    def usage(self) -> "UsageRow":
        raise NotImplementedError

    def have_run(self, pids: Set[int]) -> Set[int]:
        """Returns those that may have run since the last call. The others need not be read again."""
        return pids

    def cpu_clock(self, pid: int) -> Optional[float]:
        """Returns its CPU time, finer than any tick, as `have_run` last read it."""
        return None

    def uses_condor_library(self, pid: int) -> Optional[bool]:
        return None

    def is_service_master(self, pid: int) -> Optional[bool]:
        """True if it is the master of the system's HTCondor service. None where uids tell whose a master is."""
        return None

    def hides_others(self) -> bool:
        return False

    def forget(self, pid: int) -> None:
        """Drops what is kept about a process that has ended."""
