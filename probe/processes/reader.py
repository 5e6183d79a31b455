"""The one interface to a machine's process table."""

from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Set, Tuple

if TYPE_CHECKING:
    from ...sources.remote.machine import UsageRow


class Stat(NamedTuple):
    """What is read of a process at every sample."""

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
    children_seconds: float = 0.0  # of those that it has reaped


class Reader:
    """Each method answers None, or empty, for a process that is gone or that we may not look into."""

    def pids(self) -> List[int]:
        raise NotImplementedError

    def stat(self, pid: int) -> Optional[Stat]:
        raise NotImplementedError

    def started(self, birth: int) -> float:
        raise NotImplementedError

    def argv(self, pid: int) -> List[str]:
        raise NotImplementedError

    def uid(self, pid: int) -> Optional[int]:
        """The real one: daemons started by root keep 0 there while they work as others."""
        raise NotImplementedError

    def user(self, pid: int) -> str:
        """The effective one, as ps shows it."""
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
        raise NotImplementedError

    def io(self, pid: int) -> Optional[List[int]]:
        """Bytes read and written."""
        raise NotImplementedError

    def own_memory(self, pid: int) -> Optional[int]:
        """Bytes, counting pages that it shares only by its share, and no file cache."""
        raise NotImplementedError

    def unmapped_memory(self, pid: int) -> Optional[int]:
        """Resident bytes without mapped files. Cheap, and anyone may ask; shared pages count in full."""
        return None

    def mount_points(self, pid: int) -> List[str]:
        return []

    def usage(self) -> "UsageRow":
        raise NotImplementedError

    def have_run(self, pids: Set[int]) -> Set[int]:
        """Since this was last asked. Where that can be told for less than `stat` costs, sleepers are not read."""
        return pids

    def cpu_clock(self, pid: int) -> Optional[float]:
        """Its CPU time, finer than any tick, as `have_run` last read it."""
        return None

    def uses_condor_library(self, pid: int) -> Optional[bool]:
        return None

    def hides_others(self) -> bool:
        return False

    def forget(self, pid: int) -> None:
        """The process has ended."""
