"""Asks a startd whose ads look late how often it means to send them.

Ads seldom say, and a node's UPDATE_INTERVAL need not be this machine's. Only late nodes are asked, each once for
each silence, and only a few in a round.
"""

import threading
from typing import Dict, List, Optional, Tuple

from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.query import is_plain_name, listed_daemon
from ..condor.unanswered import run_bounded

MOST_AT_ONCE = 4
DEADLINE = 4
_SLACK = 5


class UpdateIntervals:
    def __init__(self, installation: MasterInstallation, address: Optional[str], default: int) -> None:
        self._installation = installation
        self._pool = address
        self._default = default
        self._asked: Dict[str, int] = {}  # the LastHeardFrom that each was asked about
        self.answers: Dict[str, Optional[int]] = {}  # seconds by machine, or None if it did not answer

    def update(self, unstated: Dict[str, Tuple[str, int]], now: float) -> None:
        """Asks the late machines.

        `unstated` has a slot's name and LastHeardFrom for each machine whose ads give no interval.
        """
        self._asked = {machine: heard for machine, heard in self._asked.items() if machine in unstated}
        self.answers = {
            machine: seconds
            for machine, seconds in self.answers.items()
            if machine in unstated and (seconds or unstated[machine][1] == self._asked[machine])
        }
        threads: List[threading.Thread] = []
        for machine, (slot, heard) in unstated.items():
            startd = slot.split("@", 1)[-1]  # a slot's name finds no daemon
            late = now - heard > (self.answers.get(machine) or self._default) + _SLACK
            if not late or self._asked.get(machine) == heard:
                continue
            if is_plain_name(startd) and len(threads) < MOST_AT_ONCE:
                self._asked[machine] = heard
                threads.append(threading.Thread(target=self._ask, args=(machine, startd), daemon=True))
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _ask(self, machine: str, startd: str) -> None:
        pool = ["-pool", self._pool] if self._pool else []
        daemon = listed_daemon(self._installation, "STARTD", startd, self._pool)
        argv = ["condor_config_val", *pool, "-name", startd, "-startd", "UPDATE_INTERVAL"]
        try:
            result = run_bounded(daemon, DEADLINE, lambda: self._installation.run(argv, DEADLINE))
        except Refusal:
            return
        if not result.ok:
            self.answers[machine] = None
        elif result.out.strip().isdecimal():
            self.answers[machine] = int(result.out.strip()[:9])
