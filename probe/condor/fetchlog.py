"""Gets a log from another machine's master."""

from typing import Callable, Optional

from .installations import MasterInstallation
from .query import listed_daemon
from .tools import Result
from .unanswered import run_bounded

DEADLINE = 30


def fetch_log(
    installation: MasterInstallation, master: str, log: str, pool: Optional[str], on_output: Callable[[bytes], None]
) -> Result:
    where = ["-pool", pool] if pool else []
    command = ["condor_fetchlog", *where, master, log]
    daemon = listed_daemon(installation, "MASTER", master, pool)
    return run_bounded(daemon, DEADLINE, lambda: installation.run(command, DEADLINE, on_output))


def lacks_log(result: Result) -> bool:
    """True if the master has answered that it has no such log."""
    return "unable to access it" in result.why or "no log file by that name" in result.why
