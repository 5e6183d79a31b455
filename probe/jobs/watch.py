"""On a submit host: the job history, and the event logs and dagman.out of the jobs that look troubled.

The global event log is off by default, so these are all there is beside the ShadowLog and the SchedLog.
"""

import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Any, Deque, Dict, List, Optional, Set, Tuple

from ..base.job_status import COMPLETED, HELD, IDLE, RUNNING
from ..base.refusal import Refusal, explain
from ..base.universes import SCHEDULER_UNIVERSE
from ..condor.installations import MasterInstallation
from ..condor.query import QUEUE, NoAnswer, ToolQuery, ask
from ..condor.schedds import first_schedd, local_schedds
from ..context import Context, Json, Request
from ..logs.history import zone
from .event_logs import OwnLogs
from .history import RECENT, HistoryFollower, job_id

if TYPE_CHECKING:
    from ...sources.remote.job_logs import JobLogNews, JobLogsState, JobLogsWatchArgs

HISTORY_POLL = 10
DEADLINE = 8
MOST_JOBS = 500
ASKED = "ClusterId,ProcId,Owner,JobStatus,JobUniverse,EnteredCurrentStatus,HoldReason,HoldReasonCode,UserLog,Iwd"
_IS_RUNNING_DAGMAN = f"(JobUniverse == {SCHEDULER_UNIVERSE} && JobStatus == {RUNNING})"
# The codes are those of a hold by hand, at submission, and for spooling.
_IS_HELD_BY_FAULT = f"(JobStatus == {HELD} && HoldReasonCode =!= 1 && HoldReasonCode =!= 15 && HoldReasonCode =!= 16)"
_KEEPS_RESTARTING = f"(JobStatus <= {RUNNING} && NumShadowStarts >= 3)"
# The schedd tries this on every job, and the first test lets it pass over those that never started.
TROUBLED = (
    f"(JobStatus != {IDLE} || NumShadowStarts =!= undefined) && ({_IS_RUNNING_DAGMAN} || "
    f"(EnteredCurrentStatus > time() - {RECENT} && ({_IS_HELD_BY_FAULT} || {_KEEPS_RESTARTING})))"
)


class ScheddFiles:
    """What is known of one installation's jobs."""

    def __init__(self, installation: MasterInstallation) -> None:
        self.installation = installation
        self.history = HistoryFollower(installation)
        self.logs = OwnLogs(installation)
        self.problems: Dict[str, Optional[Refusal]] = {}
        self._held: Dict[str, Json] = {}
        self._ended_dags: Dict[Tuple[Any, Any], Json] = {}  # DAGs whose dagman.out is unread, by Iwd and UserLog
        self._failed_dags: Deque[Tuple[Any, Any]] = deque(maxlen=MOST_JOBS)

    def read_history(self) -> List[Json]:
        ads = self.history.read()
        for ad in ads:
            place = (ad.get("Iwd"), ad.get("UserLog"))
            if ad.get("JobUniverse") != SCHEDULER_UNIVERSE:
                continue
            if ad.get("JobStatus") == COMPLETED and ad.get("ExitCode") != 0:
                self._failed_dags.append(place)
            if place in self._failed_dags:  # a later run may have set it right
                self._ended_dags[place] = ad
        return ads

    def take_ended_dags(self) -> List[Json]:
        ended, self._ended_dags = self._ended_dags, {}
        return list(ended.values())

    def troubled(self) -> List[Json]:
        ads = self._ask(ToolQuery(QUEUE, ASKED.split(","), TROUBLED, limit=MOST_JOBS))
        too_many = Refusal(f"more than {MOST_JOBS} jobs look troubled, and only so many were looked into")
        self.problems["some jobs' own logs"] = too_many if len(ads) >= MOST_JOBS else None
        return ads

    def holds(self, ads: List[Json]) -> List[Json]:
        """Returns the ads of new holds, and an idle one for each job that has been released or removed since."""
        now, before = time.time(), self._held
        self._held = {job_id(ad): ad for ad in ads if ad.get("JobStatus") == HELD}
        news = [ad for job, ad in self._held.items() if before.get(job) != ad]
        for job, ad in before.items():
            aged = ad.get("EnteredCurrentStatus", 0) <= now - RECENT
            if job not in self._held and not aged and len(ads) < MOST_JOBS:
                news.append(dict(ad, JobStatus=IDLE, EnteredCurrentStatus=int(now)))
        return news

    def gone(self, clusters: Set[int]) -> List[int]:
        """Returns those of the clusters that have no job in the queue."""
        if not clusters:
            return []
        asked = sorted(clusters)[:MOST_JOBS]
        present = self._ask(ToolQuery(QUEUE, ["ClusterId"], "member(ClusterId, {%s})" % ",".join(map(str, asked))))
        return sorted(set(asked) - {ad.get("ClusterId") for ad in present})

    def _ask(self, query: ToolQuery) -> List[Json]:
        try:
            return ask(self.installation, query, DEADLINE).ads()
        except NoAnswer as failure:
            raise Refusal(f"the schedd did not say which jobs to look into: {failure.why}") from failure


class JobLogWatch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._schedds: Dict[str, ScheddFiles] = {}
        self._lock = threading.Lock()

    def schedds(self) -> List[ScheddFiles]:
        """Returns what is known of each installation with a schedd. It is kept by SPOOL, which outlives a restart."""
        with self._lock:
            known, self._schedds = self._schedds, {}
            for installation in self._context.installations():
                if "SCHEDD" in installation.names("DAEMON_LIST"):
                    spool = installation.settings.get("SPOOL", "")
                    schedd = known.get(spool)
                    if schedd is None or schedd.installation.owner != installation.owner:
                        schedd = ScheddFiles(installation)
                    schedd = self._schedds.setdefault(spool, schedd)
                    schedd.installation = schedd.history.installation = installation
            return list(self._schedds.values())

    def read_histories(self) -> None:
        for schedd in self.schedds():
            try:
                with self._lock:
                    ads = schedd.read_history()
                schedd.problems["the job history"] = schedd.history.gap()
            except (OSError, Refusal) as error:
                schedd.problems["the job history"] = explain(error)
            else:
                if ads:
                    self._tell(schedd, {"source": "history", "ads": ads})

    def look_into_queues(self) -> None:
        self.read_histories()
        schedds = self.schedds()
        for schedd in schedds:
            try:
                self._look_into(schedd)
                schedd.problems["jobs' own logs"] = None
            except (OSError, ValueError, Refusal) as error:
                schedd.problems["jobs' own logs"] = explain(error)
        problems = [
            (what, problem.why, problem.cure)
            for schedd in schedds
            for what, problem in [*list(schedd.problems.items()), *schedd.logs.problems()]
            if problem
        ]
        state: JobLogsState = {"problems": problems}
        self._context.publish_if_changed("job_logs_state", state)

    def _look_into(self, schedd: ScheddFiles) -> None:
        ads = schedd.troubled()
        with self._lock:
            ended_dags = schedd.take_ended_dags()
        schedd.logs.follow(ads + ended_dags)
        self._send_logs(schedd)
        holds = schedd.holds(ads)
        if holds:
            self._tell(schedd, {"source": "schedd", "ads": holds})
        gone = schedd.gone(schedd.logs.take_awaited())
        if gone:
            # A job may have ended just now: then the history has the time, and DAGMan may have moved on.
            self.read_histories()
            self._send_logs(schedd)
            self._tell(schedd, {"source": "schedd", "gone": gone})

    def _send_logs(self, schedd: ScheddFiles) -> None:
        for piece in schedd.logs.read():
            self._tell(schedd, {"piece": piece, "zone": zone(time.time())})

    def _tell(self, schedd: ScheddFiles, data: "JobLogNews") -> None:
        names = local_schedds(schedd.installation)
        if names and names[0] != first_schedd(self._context.installations()):
            data["schedd"] = names[0]
        self._context.publish("job_logs", data)


def watch(context: Context, request: "Request[JobLogsWatchArgs]") -> None:
    watcher = JobLogWatch(context)
    context.every("job_logs_state", max(10, request.args["interval"]), watcher.look_into_queues)
    context.every("job_logs", HISTORY_POLL, watcher.read_histories)


CALLS: Dict[str, Any] = {"watch": watch}
