"""Finds starters that have missed their job's end, on a system where no zombie shows that.

A working starter logs its job's exit at once. One that has not is asked a question, in case only its log is at fault.
"""

import contextlib
import time
from typing import Dict, Optional, Tuple

from ..base.background import BackgroundTask
from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.local_daemons import daemon_at
from ..condor.query import greet
from ..processes.family import Member
from ..processes.scanner import ProcessScanner
from .slot_ads import DEADLINE

PAUSE_AFTER_ANSWER, PAUSE_AFTER_SILENCE = 10, 60


class SuspectStarter:
    """One starter whose job's process is gone, and whose log does not say so."""

    def __init__(self) -> None:
        self.silent_since: Optional[float] = time.time()
        self._log_written: Optional[float] = None
        self._question = BackgroundTask()
        self._next_question = -float("inf")

    def update(self, starter: Member, installation: MasterInstallation) -> None:
        logged = starter.logged
        if logged is None:
            return
        has_own_log = logged.slot is not None
        if has_own_log and logged.written != self._log_written and self.silent_since:
            self.silent_since = time.time()
        self._log_written = logged.written
        address = logged.address
        if address and time.monotonic() >= self._next_question:
            self._question.run(lambda: self._ask(installation, address), 0)

    def _ask(self, installation: MasterInstallation, address: str) -> None:
        self.silent_since = self.silent_since or time.time()
        with contextlib.suppress(Refusal):
            if greet(installation, daemon_at(address), address, DEADLINE).ok:
                self.silent_since = None
        self._next_question = time.monotonic() + (PAUSE_AFTER_SILENCE if self.silent_since else PAUSE_AFTER_ANSWER)


class SilentStarters:
    def __init__(self, scanner: ProcessScanner) -> None:
        self._scanner = scanner
        self._suspects: Dict[Tuple[int, int], SuspectStarter] = {}  # by pid and birth

    def update(self, members: Dict[int, Member]) -> None:
        if self._scanner.reader.has_zombies:
            return
        starters = {(each.pid, each.stat.birth): each for each in members.values() if each.progress.is_unnoticed}
        self._suspects = {key: self._suspects.get(key) or SuspectStarter() for key in starters}
        for key, starter in starters.items():
            self._suspects[key].update(starter, self._scanner.masters.of(starter.master).installation)

    def silent_since(self, member: Member) -> Optional[float]:
        """Returns since when it has neither logged nor answered, or None if it is no such starter."""
        suspect = self._suspects.get((member.pid, member.stat.birth))
        return suspect.silent_since if suspect else None
