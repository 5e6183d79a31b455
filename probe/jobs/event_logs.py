"""Reads the ends of jobs' event logs and of dagman.out. A job's owner names them, so they are read as that owner."""

import itertools
import os
import re
import time
from functools import partial
from typing import TYPE_CHECKING, Any, Dict, Iterator, List, Optional, Set, Tuple

from ..base.job_status import COMPLETED, REMOVED, RUNNING
from ..base.owner import UserAccount, account_named, run_as
from ..base.refusal import Refusal, explain
from ..base.universes import SCHEDULER_UNIVERSE
from ..condor.installations import MasterInstallation
from ..logs.files import OWN, Log
from ..logs.follower import Place
from ..logs.reading import read_on

if TYPE_CHECKING:
    from ...sources.remote.job_logs import OwnLogPiece

MOST_LOGS = 100
MOST_BYTES = 256 << 10  # of one log at a time
MOST_IN_ALL = 8 << 20
DEADLINE = 5  # for all logs of one owner
_AWAITED = re.compile(r"Condor ID (\d{1,10}), status STATUS_SUBMITTED")
_numbers = itertools.count()

Json = Dict[str, Any]


class OwnLog:
    """One log file, followed for some clusters. When more clusters come, another OwnLog reads it again for them."""

    def __init__(self, owner: str, path: str, clusters: Set[int]) -> None:
        self.number = next(_numbers)
        self.owner = owner
        self.path = path
        self.clusters = clusters
        self.place = Place(modified=time.time())
        self.wanted = True
        self.problem: Optional[Refusal] = None


class OwnLogs:
    def __init__(self, installation: MasterInstallation) -> None:
        self._installation = installation
        self._logs: List[OwnLog] = []
        self._left_out = 0
        self._awaited: Set[int] = set()

    def follow(self, ads: List[Json]) -> None:
        """Follows the logs of these jobs from now on.

        Other jobs' logs are read once more, to learn how they went on.
        """
        named: Dict[Tuple[str, str], Set[int]] = {}
        for ad in ads:
            for path in _logs_of(ad):
                named.setdefault((str(ad.get("Owner")), path), set()).add(ad["ClusterId"])
        self._logs = [log for log in self._logs if log.wanted]
        for log in self._logs:
            clusters = named.get((log.owner, log.path), set())
            log.wanted = bool(clusters & log.clusters)
            clusters -= log.clusters
        new = [OwnLog(owner, path, clusters) for (owner, path), clusters in named.items() if clusters]
        room = MOST_LOGS - len(self._logs)
        self._logs += new[:room]
        self._left_out = len(new[room:])

    def read(self) -> Iterator["OwnLogPiece"]:
        """Yields what has been added to each log."""
        allowance = min(MOST_BYTES, MOST_IN_ALL // max(1, len(self._logs)))
        for owner in sorted({log.owner for log in self._logs}):
            logs = [log for log in self._logs if log.owner == owner]
            try:
                results: List[Json] = run_as(self._account(owner), partial(_read_all, logs, allowance), DEADLINE)
            except (OSError, Refusal) as error:
                results = [{"why": explain(error).why, "cure": explain(error).cure}] * len(logs)
            for index, log in enumerate(logs):
                result = results[index]
                if "why" in result:
                    log.problem = Refusal(result["why"], result["cure"])
                    continue
                log.problem, log.place = None, Place(**result["place"])
                yield from (self._describe(log, piece) for piece in result["pieces"])

    def take_awaited(self) -> Set[int]:
        """Returns, and forgets, the clusters that DAGMans have lately said they wait for."""
        awaited, self._awaited = self._awaited, set()
        return awaited

    def problems(self) -> List[Tuple[str, Optional[Refusal]]]:
        failed = [log.problem for log in self._logs if log.problem]
        found: List[Tuple[str, Optional[Refusal]]] = []
        if failed:
            why = failed[0].why
            if len(failed) > 1:
                why += f" (and {len(failed) - 1} more)"
            found.append(("some jobs' own logs", Refusal(why, failed[0].cure)))
        if self._left_out:
            found.append(("some jobs' own logs", Refusal(f"only {MOST_LOGS} are read; {self._left_out} were left out")))
        return found

    def _account(self, owner: str) -> UserAccount:
        """Returns the account to read as.

        A personal schedd can call anyone a job's owner, so there it is the master's.
        """
        account = self._installation.reader or account_named(owner)
        if account is None or account.uid == 0:
            raise Refusal(f"the owner {owner} has no ordinary account here to read them as")
        return account

    def _describe(self, log: OwnLog, piece: Json) -> "OwnLogPiece":
        is_dag = log.path.endswith(".dagman.out")
        if is_dag:
            self._awaited.update(map(int, _AWAITED.findall(piece["text"].rpartition("Pending DAG nodes:")[2])))
        return {
            "log": log.number,
            "path": log.path,
            "clusters": None if is_dag else sorted(log.clusters),
            "text": piece["text"],
            "offset": piece["offset"],
            "modified": piece["modified"],
        }


def _logs_of(ad: Json) -> List[str]:
    name, folder = ad.get("UserLog"), ad.get("Iwd")
    if not isinstance(name, str) or not isinstance(folder, str):
        return []
    if name in ("", os.devnull):
        return []
    path = os.path.join(folder, name)
    if ad.get("JobUniverse") == SCHEDULER_UNIVERSE and ad.get("JobStatus") in (RUNNING, REMOVED, COMPLETED):
        return dagman_out_beside([path])
    return [path]


def dagman_out_beside(event_logs: List[str]) -> List[str]:
    """Returns the path of the dagman.out for each of these event logs that is a DAGMan's."""
    return [path[: -len("log")] + "out" for path in event_logs if path.endswith(".dagman.log")]


def _read_all(logs: List[OwnLog], allowance: int) -> List[Json]:
    return [_read(log, allowance) for log in logs]


def _read(log: OwnLog, allowance: int) -> Json:
    """Reads what has been added to one log. It runs as the owner in a child, so it also returns the new place."""
    try:
        stretches = read_on(Log(log.path, OWN, log.path), log.place, allowance)
    except (OSError, Refusal) as error:
        return {"why": explain(error).why, "cure": explain(error).cure}
    except ValueError:
        return {"why": "a log has an impossible name", "cure": ""}
    pieces = [
        {"offset": each.offset, "modified": each.modified, "text": each.data.decode("latin-1")} for each in stretches
    ]
    return {"place": log.place.describe(), "pieces": pieces}
