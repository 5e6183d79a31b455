"""Goes through the queue and the histories of every schedd, and hands on what happened to each job."""

from typing import TYPE_CHECKING, Callable, Dict, Iterator, List, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal, explain
from ..condor.ads import Ad
from ..condor.installations import CONFIG_DEADLINE, MasterInstallation
from ..condor.query import EPOCHS, HISTORY, QUEUE, ToolQuery, ask
from ..condor.schedds import local_schedds, schedd_name
from ..logs.files import Log
from .archives import AskedArchive, FileArchive, HistoryFiles
from .candidates import Candidate, listed_schedds
from .fates import JOB_ATTRIBUTES, RUN_ATTRIBUTES, FateEvent, FateReader, in_period, text_in

if TYPE_CHECKING:
    from ...sources.remote.logs import Blind

MOST_SCHEDDS = 20
QUEUE_DEADLINE = 60
_SETTINGS = {HISTORY: "HISTORY", EPOCHS: "JOB_EPOCH_HISTORY"}
_ATTRIBUTES = {HISTORY: JOB_ATTRIBUTES, EPOCHS: RUN_ATTRIBUTES}
_CLOCKS = {HISTORY: "EnteredCurrentStatus", EPOCHS: "EpochWriteDate"}


class JobSweep:
    """One pass over a period. Afterwards it tells how far back each history reaches, and what could not be read."""

    def __init__(self, since: int, on_step: Callable[[], None]) -> None:
        self.starts: Dict[str, List[Tuple[str, Optional[float]]]] = {HISTORY: [], EPOCHS: []}
        self.blind: List["Blind"] = []
        self._since = since
        self._on_step = on_step
        self._reader = FateReader(since)
        self._files: Dict[str, HistoryFiles] = {}  # by path: two schedds of a machine may share a history

    def run(
        self, installations: Sequence[MasterInstallation], pool: Optional[str]
    ) -> Iterator[Tuple[Ad, Sequence[FateEvent]]]:
        """Yields each job's ad, with what it tells of the period."""
        schedds = self._schedds(installations, pool)
        for schedd in schedds:
            for ad in self._archived(schedd, EPOCHS):
                self._reader.take_run(ad)
        # The queues are read first, since a job that leaves one in between is then in the history.
        queued = {text_in(ad, "GlobalJobId"): ad for schedd in schedds for ad in self._queued(schedd)}
        for schedd in schedds:
            for ad in self._archived(schedd, HISTORY):
                queued.pop(text_in(ad, "GlobalJobId"), None)
                yield ad, self._reader.of_job(ad)
        for ad in queued.values():
            yield ad, self._reader.of_job(ad)
        yield from self._reader.of_other_jobs()

    def _schedds(self, installations: Sequence[MasterInstallation], pool: Optional[str]) -> List[Candidate]:
        """Returns this machine's schedds and the collector's. With `pool`, only those that it lists."""
        main = installations[0]
        local = {name: Candidate(main, name, True, pool) for name in local_schedds(main)}
        found = {} if pool else dict(local)
        try:
            for listed in listed_schedds(main, pool, None):
                found[listed.name] = local.get(listed.name, listed)
        except Refusal as refusal:
            self._miss("the jobs of other machines' schedds", refusal.__cause__ or refusal)
        else:
            if not found:
                self._miss("the jobs", Refusal("the collector lists no schedd"))
        schedds = list(found.values())
        if len(schedds) > MOST_SCHEDDS:
            too_many = Refusal(f"only {MOST_SCHEDDS} schedds are read", "Name a submit host with --host.")
            self._miss(f"the jobs of {len(schedds) - MOST_SCHEDDS} more schedds", too_many)
        return schedds[:MOST_SCHEDDS]

    def _queued(self, schedd: Candidate) -> List[Ad]:
        self._on_step()
        query = _query(schedd, QUEUE)._replace(columns=JOB_ATTRIBUTES, constraint=in_period(self._since))
        try:
            return ask(schedd.installation, query, QUEUE_DEADLINE).ads()
        except Refusal as refusal:
            self._miss(f"the queue of {schedd.name}", refusal)
            return []

    def _archived(self, schedd: Candidate, source: str) -> Iterator[Ad]:
        try:
            known: Set[HistoryFiles] = set(self._files.values())
            archive = self._archive(schedd, source)
            if archive not in known:
                yield from archive.ads_since(self._since, self._on_step)
            self.starts[source].append((schedd.name, archive.start))
        except (OSError, Refusal) as error:
            if source == HISTORY:  # many schedds keep no epochs, and the jobs' counters then stand in
                self._miss(f"the job history of {schedd.name}", error)

    def _archive(self, schedd: Candidate, source: str) -> HistoryFiles:
        attributes, clock = _ATTRIBUTES[source], _CLOCKS[source]
        if not schedd.is_local:
            return AskedArchive(attributes, clock, schedd.installation, _query(schedd, source))
        path = _path_of(schedd, _SETTINGS[source])
        log = Log(source, "HISTORY", path, schedd.installation.reader)
        return self._files.setdefault(path, FileArchive(attributes, clock, log))

    def _miss(self, what: str, error: BaseException) -> None:
        refusal = explain(error)
        self.blind.append((what, refusal.why, refusal.cure))


def _query(schedd: Candidate, source: str) -> ToolQuery:
    return ToolQuery(source, name=schedd.asked_as, pool=schedd.asked_in_pool)


def _path_of(schedd: Candidate, setting: str) -> str:
    """Returns a path as that schedd reads it. A further schedd may have a spool of its own."""
    installation = schedd.installation
    command = ["condor_config_val", "-subsystem", "SCHEDD"]
    for daemon in installation.runs("SCHEDD"):
        if daemon.local_name and schedd_name(installation, daemon.name) == schedd.name:
            command += ["-local-name", daemon.local_name]
    result = installation.run([*command, setting], CONFIG_DEADLINE)
    if result.ok and result.out.strip():
        return result.out.strip()
    if result.ok or "Not defined" in result.err + result.out:
        raise Refusal("it keeps none", f"Set {setting} in its configuration.")
    raise Refusal(f"condor_config_val: {result.why}")
