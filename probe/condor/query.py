"""The one way to ask HTCondor for ads. Only here is it known which tool and options a question takes."""

import contextlib
import re
import threading
import time
from typing import Any, Callable, Dict, Generator, Iterator, List, NamedTuple, Optional, Sequence, Tuple, TypeVar

from ..base.refusal import Refusal
from .ads import Ad, Row, WholeAd, all_of, as_ads, quote, read_rows, read_whole_ad
from .collectors import collectors_to_try, stay_with
from .config_dump import read_settings, read_summary
from .installations import MasterInstallation, is_address
from .local_daemons import daemon_at, is_this_machine, local_daemon
from .schedds import is_own_schedd
from .tools import Result
from .unanswered import AskedDaemon, run_bounded

T = TypeVar("T")

DEADLINE = 120
# A refused connection costs nothing. So many tries outlast the 10 s that a master waits to restart its collector.
QUICK_TRIES, QUICK_PAUSE = 4, 4

# Whom a query is put to.
COLLECTOR = "collector"
STARTD = "startd"  # at its address, with no collector in between
QUEUE = "queue"
FACTORIES = "factories"  # the ads of clusters whose jobs are materialized late
HISTORY = "history"  # newest first
EPOCHS = "epochs"  # one ad for each run of a job, newest first
PRIORITIES = "priorities"
USERS = "users"  # a schedd's records of those who have submitted there
LIMITS = "limits"  # one ad, with the use of each concurrency limit
CONFIG = "config"  # the columns are patterns of names; see `read_settings` for what comes back
CHANGED_CONFIG = "changed-config"  # only what differs from the defaults, unexpanded, in one exchange with the daemon

FIRST_SLOTS = '(SlotType =?= "Partitionable" || (SlotType =!= "Dynamic" && (SlotID > 1) =!= true))'

_BEFORE_ANOTHER = 8  # seconds that one of several collectors gets
_FULL_READ = 1 << 15  # bytes: half of a pipe
_PIPE_FILLS = 0.0015  # seconds in which condor_q prints less than the other half
_NO_CACHE = {"_CONDOR_ENABLE_CLASSAD_CACHING": "false"}  # the tools drop each ad at once; this saves them a fifth
_AD_OPTIONS = {
    "machine": [],
    "any": ["-any"],
    "collector": ["-collector"],
    "daemonmaster": ["-master"],
    "negotiator": ["-negotiator"],
    "scheduler": ["-schedd"],
    "submitter": ["-submitters"],
}
_AD_TYPES = {
    "MASTER": "DaemonMaster",
    "STARTD": "Machine",
    "SCHEDD": "Scheduler",
    "COLLECTOR": "Collector",
    "NEGOTIATOR": "Negotiator",
}
_AD_SECONDS = 300  # between a daemon's ads, by default. One that was silent for longer sends an ad as it comes back
_HEARD_SECONDS = 10
_JOB = re.compile(r"[0-9]{1,10}(\.[0-9]{1,10})?")
_BIRTHDAY = re.compile(r">#(\d{1,11})#\d+#")

_heard: Dict[Tuple[MasterInstallation, str, Optional[str]], Tuple[float, Dict[str, int]]] = {}


class ToolQuery(NamedTuple):
    source: str
    columns: Sequence[str] = ()  # attributes or expressions, which HTCondor evaluates; none: whole ads, as written
    constraint: Optional[str] = None  # CONFIG: a pattern of names that the daemon itself applies
    kind: Optional[str] = None  # COLLECTOR: the ads' MyType, or "Any"; slots without it. CONFIG: which daemon
    name: Optional[str] = None  # of the schedd, the negotiator or the configured daemon; without it, the local one
    address: Optional[str] = None  # of the STARTD, whose own ad is the kind "StartD"
    pool: Optional[str] = None
    job: Optional[str] = None  # 12.0, or 12 for its cluster: the schedd finds these without a search
    limit: Optional[int] = None
    # In place of columns: these attributes, as written, in the new syntax. Empty: all
    attributes: Optional[Sequence[str]] = None


class NoAnswer(Refusal):
    def __init__(self, result: Result) -> None:
        # The tools follow their error with paragraphs of general advice.
        super().__init__(result.why.partition(" Extra Info")[0].replace("Error: ", "").replace("-- ", "").strip())
        self.result = result


class ToolAnswer(NamedTuple):
    query: ToolQuery
    result: Result

    def rows(self) -> List[Row]:
        """Returns each ad's values in the order of the query's columns."""
        columns = self.query.columns
        rows = read_rows(self.result.out, len(columns))
        for at, column in enumerate(columns):
            if column in _COMPUTED:
                compute = _COMPUTED[column][1]
                for row in rows:
                    row[at] = compute(row[at])
        return rows

    def ads(self) -> List[Ad]:
        """Returns each ad's values by the columns' names, spelled as they were asked for."""
        if self.query.source == CONFIG:
            wanted = re.compile("|".join(self.query.columns), re.IGNORECASE)  # the tool misreads a `$` in a pattern
            return [setting for setting in read_settings(self.result.out) if wanted.search(setting["Name"])]
        if self.query.source == CHANGED_CONFIG:
            return read_summary(self.result.out)
        return as_ads(self.query.columns, self.rows())

    def whole_ads(self) -> List[WholeAd]:
        """Returns the ads as written, for a query without columns."""
        ads = map(read_whole_ad, self.result.out.replace("\r\n", "\n").split("\n\n"))
        return [ad for ad in ads if ad]


def ask(installation: MasterInstallation, query: ToolQuery, deadline: float = DEADLINE) -> ToolAnswer:
    """Raises NoAnswer if the daemon failed, and any other Refusal if the question or this machine is at fault."""
    query = _by_address_file(installation, query)
    collectors = _collectors_for(installation, query)
    if not collectors:
        return _ask(installation, query, deadline)
    if query.source != COLLECTOR:  # a failure is far more likely the named daemon's
        return _ask(installation, query._replace(pool=collectors[0]), deadline)
    for host in collectors[:-1]:
        with contextlib.suppress(NoAnswer):
            answer = _ask(installation, query._replace(pool=host), min(deadline, _BEFORE_ANOTHER))
            stay_with(installation, host)
            return answer
    answer = _ask(installation, query._replace(pool=collectors[-1]), deadline)
    stay_with(installation, collectors[-1])
    return answer


def _by_address_file(installation: MasterInstallation, query: ToolQuery) -> ToolQuery:
    """This machine's first schedd is asked without its name, so that it answers also when the collector is down."""
    is_for_a_schedd = query.source in (QUEUE, FACTORIES, HISTORY, EPOCHS, USERS)
    if is_for_a_schedd and query.name and not query.pool and is_own_schedd(installation, query.name):
        return query._replace(name=None)
    return query


def _collectors_for(installation: MasterInstallation, query: ToolQuery) -> List[str]:
    """Returns the collectors to choose from, or nothing if the query names its pool or needs no collector."""
    needs_collector = query.source == COLLECTOR or bool(query.name)
    if query.pool or not needs_collector:
        return []
    return collectors_to_try(installation)


def _ask(installation: MasterInstallation, query: ToolQuery, deadline: float) -> ToolAnswer:
    command = _command(query, _release(installation))
    daemon = _addressee(installation, query)
    result = run_bounded(daemon, deadline, lambda: installation.run(command, deadline, env=_NO_CACHE))
    if result.ok:
        return ToolAnswer(query, result)
    failure = NoAnswer(result)
    if re.search(r"invalid constraint|parse error", failure.why, re.IGNORECASE):
        raise Refusal("the constraint is no valid ClassAd expression", "Write it as for condor_status -constraint.")
    raise failure


def greet(installation: MasterInstallation, daemon: AskedDaemon, address: str, deadline: float) -> Result:
    """Asks the cheapest question that a daemon's main loop must answer itself. The output names its subsystem.

    Unlike condor_ping, this tool has a timeout, after which the shared port lets go of an unanswered connection.
    """
    command = ["condor_config_val", "-address", address, "SUBSYSTEM"]
    return run_bounded(daemon, deadline, lambda: installation.run(command, deadline))


def _addressee(installation: MasterInstallation, query: ToolQuery) -> Optional[AskedDaemon]:
    """Returns the daemon that must answer, or None if there is none or only an answer can show that it lives."""
    if query.source == STARTD:
        return daemon_at(str(query.address))
    if query.source == COLLECTOR:
        is_local = not query.pool or is_this_machine(installation, query.pool)
        if is_local and installation.runs("COLLECTOR"):
            return local_daemon(installation, "COLLECTOR")
        return None
    if query.source in (CONFIG, CHANGED_CONFIG):
        subsystem = (query.kind or "master").upper()
    elif query.source in (PRIORITIES, LIMITS):
        subsystem = "NEGOTIATOR"
    else:
        subsystem = "SCHEDD"
    if query.name:
        return listed_daemon(installation, subsystem, query.name, query.pool)
    if query.source in (HISTORY, EPOCHS):  # the tool reads this machine's files
        return None
    if subsystem == "NEGOTIATOR" and (query.pool or not installation.runs(subsystem)):
        return listed_daemon(installation, subsystem, "", query.pool)
    return local_daemon(installation, subsystem)


def listed_daemon(installation: MasterInstallation, subsystem: str, name: str, pool: Optional[str]) -> AskedDaemon:
    """A daemon that is found by its name, or the pool's only one of its kind. Its sign of life is a new ad."""
    name = name.lower()

    def sign() -> str:
        heard = _last_heard(installation, subsystem, pool)
        if name:
            return str(heard.get(name))
        return str(max(heard.values(), default=None))

    return AskedDaemon(f"{subsystem} {name}", sign, lag=_AD_SECONDS)


def _last_heard(installation: MasterInstallation, subsystem: str, pool: Optional[str]) -> Dict[str, int]:
    """Returns when the collector last heard of each daemon, by name. One query serves all of a kind."""
    known = _heard.get((installation, subsystem, pool))
    if known and time.monotonic() - known[0] < _HEARD_SECONDS:
        return known[1]
    is_startd = subsystem == "STARTD"
    query = ToolQuery(COLLECTOR, ["Name", "LastHeardFrom"], FIRST_SLOTS if is_startd else None, _AD_TYPES[subsystem])
    heard: Dict[str, int] = {}
    for name, when in ask(installation, query._replace(pool=pool), _HEARD_SECONDS).rows():
        daemon = str(name).split("@", 1)[-1] if is_startd else str(name)
        heard[daemon.lower()] = when if isinstance(when, int) else 0
    _heard[installation, subsystem, pool] = time.monotonic(), heard
    return heard


def evaluate(installation: MasterInstallation, ads: Sequence[str], columns: Sequence[str]) -> List[Row]:
    """Evaluates the columns in ads of the new syntax, with HTCondor's own code and no daemon."""
    if not ads:
        return []
    command = ["condor_status", "-ads:new", "-", "-sort", "no", *_projection(columns)]
    result = installation.run(command, DEADLINE, env=_NO_CACHE, given="\n".join(ads).encode(errors="replace") + b"\n")
    if not result.ok:
        raise NoAnswer(result)
    return ToolAnswer(ToolQuery(COLLECTOR, columns), result).rows()


def can_stream_jobs(installation: MasterInstallation) -> bool:
    """True if its condor_q is known to print each ad on one line as it comes."""
    return _release(installation) >= (23,)


def stream_jobs(installation: MasterInstallation, query: ToolQuery, on_output: Callable[[bytes], None]) -> None:
    """Passes on the query's `attributes` of each job as they come, in any pieces. Raises as `ask` does."""
    query = _by_address_file(installation, query)
    collectors = _collectors_for(installation, query)
    if collectors:
        query = query._replace(pool=collectors[0])
    command = [*_command(query, _release(installation)), "-stream-results"]

    def take(output: bytes) -> None:
        on_output(output)
        if len(output) < _FULL_READ:  # to wake for each few ads costs more than to read them
            time.sleep(_PIPE_FILLS)

    daemon = _addressee(installation, query)
    result = run_bounded(daemon, DEADLINE, lambda: installation.run(command, DEADLINE, take, env=_NO_CACHE))
    if not result.ok:
        raise NoAnswer(result)


def has_factories(installation: MasterInstallation) -> bool:
    """True if its tools know of late materialization."""
    return _release(installation) >= (8, 7)


def caps_users(installation: MasterInstallation) -> bool:
    """True if a schedd keeps to the MaxJobsRunning in its record of a user."""
    return _release(installation) >= (25, 4)


def has_startd_ads(installation: MasterInstallation) -> bool:
    """True if a startd has an ad of its own that may say what is broken."""
    return _release(installation) >= (24, 3)


def _release(installation: MasterInstallation) -> Tuple[int, ...]:
    """Returns HTCondor's version as numbers. An unknown version is taken to be new."""
    return tuple(map(int, re.findall(r"[0-9]+", installation.version or "999")))


def _command(query: ToolQuery, release: Tuple[int, ...]) -> List[str]:
    where = [*_option("-pool", query.pool), *_option("-name", query.name)]
    constraint = query.constraint
    if query.source in (CONFIG, CHANGED_CONFIG):
        return _config_command(query, where)
    if query.source == COLLECTOR:
        options = _AD_OPTIONS.get((query.kind or "Machine").lower())
        if options is None:
            options, constraint = ["-any"], all_of(f"MyType == {quote(str(query.kind))}", constraint)
        command = ["condor_status", *where, *options, "-sort", "no"]
    elif query.source == STARTD:
        if not is_address(query.address or ""):
            raise Refusal(f"{query.address} is no daemon's address")
        command = ["condor_status", "-direct", str(query.address)]
        if query.kind == "StartD":
            command.append("-startd")
    elif query.source == QUEUE:
        everyone = ["-allusers"] if release >= (8, 5) else []  # an older condor_q shows all, and refuses the option
        command = ["condor_q", *where, *everyone]
    elif query.source == FACTORIES:
        if release < (8, 7):
            raise Refusal("this HTCondor has no late materialization")
        command = ["condor_q", *where, "-allusers", "-factory"]
    elif query.source == HISTORY:
        command = ["condor_history", *where]
    elif query.source == EPOCHS:
        if release < (10, 3):
            raise Refusal("this HTCondor keeps no history of a job's runs")
        command = ["condor_history", *where, "-epochs"]
    elif query.source == PRIORITIES:
        command = ["condor_userprio", *where, "-allusers"]
    elif query.source == USERS:
        if release < (23,):
            raise Refusal("this HTCondor keeps no records of users")
        command = ["condor_qusers", *where]
    elif query.source == LIMITS:
        command = ["condor_userprio", *where, "-grouprollup"]  # only this form still comes with the limits
    else:
        raise Refusal(f"this probe cannot ask the {query.source}", "Install the probe of this release.")
    if query.job:
        if not _JOB.fullmatch(query.job):
            raise Refusal(f"{query.job} is not a job id")
        if constraint:  # the tools would take the id and the constraint as alternatives
            cluster, _, proc = query.job.partition(".")
            is_proc = f"ProcId == {int(proc)}" if proc else None
            constraint = all_of(f"ClusterId == {int(cluster)}", is_proc, constraint)
        else:
            command.append(query.job)
    if constraint:
        command += ["-constraint", constraint]
    if query.limit and query.source not in (PRIORITIES, USERS):
        command += ["-limit", str(query.limit)]
    if query.attributes is not None:
        return [*command, "-long:new", *_option("-attributes", ",".join(query.attributes))]
    return command + _projection(query.columns)


def _config_command(query: ToolQuery, where: List[str]) -> List[str]:
    daemon = (query.kind or "master").lower()
    if daemon.upper() not in _AD_TYPES:
        raise Refusal(f"{query.kind} cannot be asked for its configuration")
    if query.source == CHANGED_CONFIG:
        return ["condor_config_val", *where, "-" + daemon, "-summary"]
    # The tool asks for each setting apart, which for all of them takes seconds.
    names = [f"({query.constraint})"] if query.constraint else []
    return ["condor_config_val", *where, "-" + daemon, "-dump", "-verbose", *names]


def _option(flag: str, value: Optional[str]) -> List[str]:
    if not value:
        return []
    if value.startswith("-"):
        raise Refusal(f"{value} is no name")
    return [flag, value]


def _projection(columns: Sequence[str]) -> List[str]:
    if not columns:
        return ["-long"]
    return ["-af:tV", *(f"({column})" if column.startswith("-") else column for column in map(attribute_of, columns))]


def attribute_of(column: str) -> str:
    return _COMPUTED[column][0] if column in _COMPUTED else column


def _birthday(claim: Any) -> Optional[int]:
    found = _BIRTHDAY.search(str(claim))
    return int(found.group(1)) if found else None


def _basename(path: Any) -> str:
    return re.split(r"[/\\]", str(path or ""))[-1]


# Columns that are made from an attribute: the small part that is worth sending from a long queue, or a safe form.
_COMPUTED: Dict[str, Tuple[str, Callable[[Any], Any]]] = {
    "StartdBirthday": ("PublicClaimId", _birthday),
    "CmdBasename": ("Cmd", _basename),
    # condor_status prints a tab or a line break as it is, which would spoil the slot's row.
    "DrainReason": ('replaceall("[[:cntrl:]]", DrainReason, " ")', lambda reason: reason),
}


def is_plain_name(name: str) -> bool:
    """True if a name from an ad is safe as a tool's argument."""
    return bool(re.fullmatch(r"\w[\w.@:-]{0,254}", name, re.ASCII))


def columns_with(own: Sequence[str], asked: Sequence[str]) -> List[str]:
    """Returns the columns that the probe needs itself, and then those that the reader asks for."""
    return [*own, *(column for column in asked if column not in own)]


@contextlib.contextmanager
def patience(seconds: float, on_late: Callable[[], None]) -> Generator[None, None, None]:
    """Calls `on_late` after that long, and then every two seconds, until the block ends."""
    done = threading.Event()

    def wait() -> None:
        pause = seconds
        while not done.wait(pause):
            on_late()
            pause = 2

    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def chunks(rows: List[T], size: int) -> Iterator[List[T]]:
    """Splits the rows into small messages, so that the screen can take a key between any two."""
    for start in range(0, len(rows), size):
        yield rows[start : start + size]
