"""The attributes of the ads that daemons send of themselves."""

from ...model.pool import DaemonAd, DrainNote, Throughput
from ...probe.condor.ads import BROKEN_REASONS
from .slot import BORN, CLOCK, DUTY_CYCLE, PUBLISHED, VERSION, place, skew
from .table import Decoder, derived, number, text, whole, word

_ONE_BUILD = 86400  # seconds within which the programs of one package were written
_DAEMONS = {
    "scheduler": "SCHEDD",
    "negotiator": "NEGOTIATOR",
    "collector": "COLLECTOR",
    "startd": "STARTD",
    "daemonmaster": "MASTER",
}


def daemon_of(my_type: str) -> str:
    """The daemon that sends ads of this MyType, or "" if no daemon does."""
    return _DAEMONS.get(my_type.lower(), "")


def _host(name: str, machine: str | None) -> str:
    return place(name, machine)[1]


def _or_never(time: float | None) -> float:
    return time or 0.0


def _on_collectors_clock(time: float | None, ahead: float) -> float | None:
    return time - ahead if time else None


def _is_zero(time: float | None) -> bool:
    return time == 0


def _has_newer_programs(
    master_file: float | None, startd_file: float | None, startd_started: float | None, clock: float | None
) -> bool:
    """True if the master's program on disk is newer than the startd that runs.

    A master looks at its own file every five minutes, but at the startd's only as it starts it. A package keeps the
    times of its build, which may lie before that start, so the two files' times are compared too.
    """
    if not (master_file and startd_file and startd_started and clock):
        return False
    return startd_started < master_file <= clock or master_file > startd_file + _ONE_BUILD


def _throughput(
    seconds: float | None, submitted: int | None, started: int, completed: int, *failed: int
) -> Throughput | None:
    if not seconds or submitted is None:
        return None
    return Throughput(seconds, submitted, started, sum(failed), completed)


MY_TYPE = word("MyType", "")
_NAME = text("Name", "")
_HEARD = number("LastHeardFrom")
_SKEW = derived(skew, CLOCK, _HEARD)
_STARTD_STARTED = number("STARTD_StartTime")

DAEMON = Decoder(
    DaemonAd,
    daemon=derived(daemon_of, MY_TYPE),
    name=_NAME,
    host=derived(_host, _NAME, word("Machine")),
    heard=derived(_or_never, _HEARD),
    started=derived(_on_collectors_clock, BORN, _SKEW),
    duty_cycle=DUTY_CYCLE,
    startd_started=derived(_on_collectors_clock, _STARTD_STARTED, _SKEW),
    broken=word(BROKEN_REASONS),
    published=PUBLISHED,
    version=VERSION,
    address=word("MyAddress"),
    is_startd_off=derived(_is_zero, _STARTD_STARTED),
    has_newer_programs=derived(
        _has_newer_programs, number("MASTER_Timestamp"), number("STARTD_Timestamp"), _STARTD_STARTED, CLOCK
    ),
    throughput=derived(
        _throughput,
        number("RecentStatsLifetime"),
        whole("RecentJobsSubmitted"),
        whole("RecentJobsStarted", 0),
        whole("RecentJobsCompleted", 0),
        whole("RecentJobsNotStarted", 0),
        whole("RecentJobsExitException", 0),
    ),
)

DRAIN_NOTE = Decoder(
    DrainNote, host=_NAME, reason=text("DrainReason", ""), who=text("DrainedBy", ""), time=derived(_or_never, _HEARD)
)
