"""The job history and the jobs' own logs on a submit host, as log records for the rules."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from ...diagnosis.facts.bounded import Recent
from ...diagnosis.facts.runs.run import CLUSTER_GONE, JOB_AD
from ...model.finding import BlindSpot
from ...model.job_key import cluster_of
from ...model.job_status import JobStatus
from ...model.log import JobEvent, LogKind, LogRecord
from ...model.problem import Problem
from ...sources.remote.job_logs import JOB_LOGS, JOB_LOGS_STATE, JobLogNews, JobLogsState, OwnLogPiece
from ...sources.remote.routing import Route
from ...sources.tail.zone import Zone

if TYPE_CHECKING:
    from ...sources.parsing.parser import LogParser


class _FollowedLog(Struct):
    parser: "LogParser"
    offset: int  # of the next byte


class JobLogs:
    def __init__(self) -> None:
        self._readings: Recent[tuple[str, int], _FollowedLog] = Recent(500)
        self._blind_spots: dict[str, tuple[BlindSpot, ...]] = {}
        # A new connection, or a job that is troubled anew, has its log's end read again.
        self._seen: Recent[tuple[str, str, str], tuple[float, int]] = Recent(5000)
        self._ads: Recent[tuple[str, str], float] = Recent(5000)

    def start_again(self, key: str) -> None:
        for reading in [each for each in self._readings if each[0] == key]:
            del self._readings[reading]

    def routes(self, key: str, host: Callable[[], str], read: Callable[[list[LogRecord]], None]) -> list[Route[Any]]:
        def take_state(state: JobLogsState, _time: float) -> None:
            self._blind_spots[key] = tuple(BlindSpot(host(), *problem) for problem in state["problems"])

        def fail(problem: Problem) -> None:
            self._blind_spots[key] = (BlindSpot(host(), "jobs' own logs", problem.why, problem.cure),)

        return [
            Route(JOB_LOGS, lambda news, time: read(self._take(key, host(), news, time)), fail),
            Route(JOB_LOGS_STATE, take_state, fail),
        ]

    def _take(self, key: str, host: str, news: JobLogNews, time: float) -> list[LogRecord]:
        schedd = news.get("schedd", "")
        records = self._records(key, host, news, time)
        if not schedd:
            return records
        return [structs.replace(record, schedd=schedd) for record in records]

    def _records(self, key: str, host: str, news: JobLogNews, time: float) -> list[LogRecord]:
        if "piece" in news and "zone" in news:
            return self._parse(key, host, news["piece"], Zone(news["zone"]))
        gone = [_gone(host, cluster, time) for cluster in news.get("gone", ())]
        ads = [_of_ad(host, news.get("source", "schedd"), ad) for ad in news.get("ads", ())]
        return gone + [record for record in ads if self._is_new_ad(key, record)]

    def blind_spots(self, key: str) -> tuple[BlindSpot, ...]:
        return self._blind_spots.get(key, ())

    def ready(self, key: str) -> bool:
        return key in self._blind_spots

    def _parse(self, key: str, host: str, piece: OwnLogPiece, zone: Zone) -> list[LogRecord]:
        from ...sources.parsing.parser import LogParser  # not needed for the first paint

        path, offset, clusters = piece["path"], piece["offset"], piece["clusters"]
        reading = self._readings.get((key, piece["log"]))
        if reading is None or reading.offset != offset:
            kind = LogKind.DAGMAN if clusters is None else LogKind.EVENTS
            line = None if offset else 1
            parser = LogParser(path, host, kind=kind, zone=zone, reference=piece["modified"], offset=offset, line=line)
            reading = _FollowedLog(parser, offset)
        self._readings.put((key, piece["log"]), reading)
        data = piece["text"].encode("latin-1", errors="replace")
        reading.offset += len(data)
        records = reading.parser.feed(data) + reading.parser.flush()
        # The owner writes these files: they are believed about the owner's own jobs, and about no daemon.
        if clusters is None:
            return [record for record in records if record.kind is LogKind.DAGMAN and record.event is None]
        own = {str(cluster) for cluster in clusters}
        events = [record for record in records if record.event and record.job and cluster_of(record.job) in own]
        return self._unseen(key, path, events)

    def _unseen(self, key: str, path: str, events: list[LogRecord]) -> list[LogRecord]:
        unseen: list[LogRecord] = []
        for record in events:
            where = (key, path, cluster_of(record.job or ""))
            time, offset = self._seen.get(where, (0.0, -1))
            if record.offset > offset or record.time > time:  # a log that starts over has later times
                self._seen.put(where, (max(time, record.time), record.offset))
                unseen.append(record)
        return unseen

    def _is_new_ad(self, key: str, record: LogRecord) -> bool:
        new = self._ads.get((key, record.text)) != record.time
        self._ads.put((key, record.text), record.time)
        return new


def _made_up(host: str, source: str, time: float, job: str, text: str, event: JobEvent) -> LogRecord:
    return LogRecord(host, source, LogKind.EVENTS, time, True, None, -1, text, job=job, event=event)


def _gone(host: str, cluster: int, time: float) -> LogRecord:
    text = f"The queue holds no job of cluster {cluster}"
    return _made_up(host, "schedd", time, f"{cluster}.0", text, JobEvent(CLUSTER_GONE, {}))


def _what_happened(ad: dict[str, Any]) -> str:
    status = ad.get("JobStatus")
    if status == JobStatus.HELD:
        return f"is held: {ad.get('HoldReason')}"
    if status == JobStatus.REMOVED:
        if reason := ad.get("RemoveReason"):
            return f"was removed: {reason}"
        return "was removed"
    if status == JobStatus.COMPLETED:
        where = ad.get("LastRemoteHost", "the submit host")
        if ad.get("ExitBySignal"):
            return f"completed on {where} with signal {ad.get('ExitSignal')}"
        return f"completed on {where} with exit status {ad.get('ExitCode')}"
    return "is no longer held"


def _of_ad(host: str, source: str, ad: dict[str, Any]) -> LogRecord:
    job = f"{ad.get('ClusterId')}.{ad.get('ProcId')}"
    text = f"Job {job} of {ad.get('Owner')} {_what_happened(ad)}"
    return _made_up(host, source, float(ad.get("EnteredCurrentStatus", 0)), job, text, JobEvent(JOB_AD, ad))
