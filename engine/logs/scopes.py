"""Which logs, and which of their lines, belong to a slot, a job or a daemon."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...diagnosis.explain.lines import FAULT_HINTS
from ...model.job_key import JobKey
from ...model.log import ON_SUBMIT_SIDE, LogKind
from ...model.logbook import Level, LogLine, Scope
from ...model.names import SlotName
from ...model.state import Mode, State
from ...sources.parsing.kinds import slot_of_name
from ...sources.tail.buffer import LogBuffer
from ...sources.tail.cursor import LineFilter, Pick
from .store import Logs

ERRORS = LineFilter(lambda line: line.first and line.level is Level.FAULT, tuple(hint.encode() for hint in FAULT_HINTS))
_NOTHING = LineFilter(lambda _: False, (b"\0\n\0",))  # with a needle that spares the reading of the log
_JOB_EVENTS = (
    "started shadow for job",
    " on hold",
    " terminated: ",
    " is being evicted",
    " released",
    " removed by",
    " reconnect",
)
_FAULTS = LineFilter(lambda line: line.level is Level.FAULT, ERRORS.needles)
_JOB_NEWS = LineFilter(
    lambda line: line.level is Level.FAULT or any(each in line.message.lower() for each in _JOB_EVENTS),
    (*ERRORS.needles, *(each.encode() for each in _JOB_EVENTS)),
)
_PATIENCE_AMONG_HOSTS = 4.0


class ChosenLogs(NamedTuple):
    title: str
    picks: tuple[Pick, ...]


def words_sieve(typed: str, label: str = "") -> LineFilter:
    """Makes a filter for lines that have all the typed words and no !word, in any letter case.

    A word also counts if it is in `label`, which is shown beside the line.
    """
    words = typed.lower().split()
    label = label.lower()
    wanted = [word for word in words if not word.startswith("!") and word not in label]
    unwanted = [word[1:] for word in words if word.startswith("!") and word != "!"]
    if any(word in label for word in unwanted):
        return _NOTHING

    def accepts(line: LogLine) -> bool:
        raw = line.raw.lower()
        return all(word in raw for word in wanted) and not any(word in raw for word in unwanted)

    longest = max((word for word in wanted if word.isascii()), key=len, default="")
    if longest:
        return LineFilter(accepts, (longest.encode(),))
    return LineFilter(accepts, ())


def choose(scope: Scope, state: State, logs: Logs) -> ChosenLogs:
    title, found = _find(scope, state, logs)
    if not found and not scope.log and state.mode is Mode.FILES:  # what was given is better than nothing
        host = scope.host if state.machine(scope.host) else None
        title, found = _find(Scope(host), state, logs)
    keys = {buffer.log.key for buffer, _ in found}
    patience = None
    if len(keys) > 1 and state.mode is Mode.LIVE:
        patience = _PATIENCE_AMONG_HOSTS
    skews = {each: _skew(state, each) for each in keys}
    found.sort(key=lambda each: (each[0].log.key, not each[0].log.name.endswith(".old"), each[0].log.name))
    return ChosenLogs(title, tuple(Pick(buffer, sieve, skews[buffer.log.key], patience) for buffer, sieve in found))


def _find(scope: Scope, state: State, logs: Logs) -> tuple[str, list[tuple[LogBuffer, LineFilter]]]:
    machine = state.machine(scope.host)
    buffers: list[LogBuffer] = []
    if scope.host is not None:
        buffers = logs.buffers(key_of(scope.host, state, logs) or "")
    own = _of_master(buffers, scope.master)
    everywhere = [buffer for key in state.machines for buffer in _without_chatter(logs.buffers(key))]
    if scope.log:
        return scope.log, [(buffer, LineFilter()) for buffer in buffers if buffer.log.name == scope.log]
    if scope.slot and own:
        alone = machine is not None and [slot.name for slot in machine.slots] == [scope.slot]
        return scope.slot, list(_of_slot(scope, own, alone))
    if scope.job:
        sieve = _job_sieve(scope.job.id, scope.pid)
        if state.mode is Mode.FILES:
            return f"job {scope.job}", [(buffer, sieve) for buffer in everywhere]
        about_jobs = [buffer for buffer in everywhere if buffer.kind in ON_SUBMIT_SIDE]
        if scope.job.schedd and state.has_several_schedds:
            return f"job {scope.job} of {scope.job.schedd}", list(_of_its_schedd(scope.job, sieve, state, logs))
        startds = [buffer for buffer in own if buffer.kind is LogKind.STARTD]
        return f"job {scope.job}", [(buffer, sieve) for buffer in (*about_jobs, *startds)]
    if scope.daemon:
        found = [(buffer, LineFilter()) for buffer in own if _is_written_by(buffer, scope.daemon)]
        return min((buffer.log.name for buffer, _ in found), default=scope.daemon), found
    if scope.news_only:
        sieves = {LogKind.EVENTS: LineFilter(), LogKind.SHADOW: _JOB_NEWS, LogKind.SCHEDD: _JOB_NEWS}
        return "warnings and job events", [(each, sieves.get(each.kind, _FAULTS)) for each in _without_chatter(buffers)]
    if scope.host is None or machine or own:
        shown = _without_chatter(buffers) if scope.host else everywhere
        return "all logs", [(buffer, _without_statistics(buffer)) for buffer in shown]
    return f"lines about {scope.host}", [(buffer, _mention(scope.host)) for buffer in everywhere]


def _of_its_schedd(job: JobKey, sieve: LineFilter, state: State, logs: Logs) -> Iterator[tuple[LogBuffer, LineFilter]]:
    """Leaves out the logs and the shadows of other schedds, whose jobs have the same ids."""
    machine = next((each for each in state.machines.values() if job.schedd in each.schedds), None)
    if machine is None:
        return
    buffers = [buffer for buffer in logs.buffers(machine.key) if buffer.kind in ON_SUBMIT_SIDE]
    if len(machine.schedds) == 1:
        yield from ((buffer, sieve) for buffer in buffers)
        return
    sorter = logs.sorter(machine.key)
    own = "" if job.schedd == machine.schedds[0] else job.schedd
    alive = {each.pid for each in machine.processes.values() if each.job == job.id and machine.job_key(each) == job}

    def is_of_its_shadow(line: LogLine) -> bool:
        return line.job == job.id and (line.pid in alive or sorter.schedd_of(line.job, line.pid) == own)

    for buffer in buffers:
        if buffer.kind is LogKind.SHADOW:
            yield buffer, LineFilter(is_of_its_shadow, sieve.needles)
        elif buffer.kind is LogKind.SCHEDD and sorter.schedds.get(buffer.log.name, "") == own:
            yield buffer, sieve


def key_of(host: str | None, state: State, logs: Logs) -> str | None:
    """Returns the key under which the host's logs are kept.

    Copies from condor_fetchlog go by the machine's own name, even if it was opened by another and never answered.
    """
    machine = state.machine(host)
    if machine is None:
        return host
    if not logs.buffers(machine.key) and logs.buffers(host or ""):
        return host
    return machine.key


def _without_chatter(buffers: list[LogBuffer]) -> list[LogBuffer]:
    """Leaves out ProcLog unless it is the only log: the procd notes every look at every process."""
    return [buffer for buffer in buffers if buffer.kind is not LogKind.PROCD] or buffers


def _without_statistics(buffer: LogBuffer) -> LineFilter:
    """Makes a filter that hides the shared port's regular counts, which would be all that a quiet machine shows."""
    if buffer.kind is LogKind.SHARED_PORT:
        return LineFilter(lambda line: not line.message.startswith("About to update statistics"))
    return LineFilter()


def _skew(state: State, key: str) -> float:
    """Returns the machine's clock skew in whole seconds, so that noise in its measurement shifts no time stamp."""
    machine = state.machine(key)
    if machine is None or abs(machine.skew) < 1:
        return 0.0
    return round(machine.skew)


def _of_master(buffers: Sequence[LogBuffer], master: int | None) -> list[LogBuffer]:
    """Returns that master's logs, or else the main master's. A second master's logs have its pid after their names."""
    second = [buffer for buffer in buffers if "@" in buffer.log.name and buffer.master is not None]
    if own := [buffer for buffer in second if buffer.master == master]:
        return own
    return [buffer for buffer in buffers if buffer not in second]


def _is_written_by(buffer: LogBuffer, daemon: str) -> bool:
    if buffer.kind.value == daemon:
        return True
    plain = re.sub(r"[^A-Z]", "", buffer.log.name.upper().removesuffix("LOG"))
    return buffer.kind is LogKind.OTHER and len(plain) > 2 and daemon.replace("_", "").startswith(plain)


def _of_slot(scope: Scope, buffers: Sequence[LogBuffer], alone: bool) -> Iterator[tuple[LogBuffer, LineFilter]]:
    slot = SlotName.on_machine(scope.slot or "").slot
    starters = [buffer for buffer in buffers if buffer.kind is LogKind.STARTER]
    children = [buffer for buffer in starters if (slot_of_name(buffer.log.name) or "").startswith(f"{slot}_")]
    yield from ((buffer, LineFilter()) for buffer in children)
    # STARTER_LOG_NAME_APPEND may name a starter's log after its job or cluster, or have all starters share one.
    suffixes = [slot]
    if scope.job:
        suffixes += [scope.job.id, scope.job.cluster]
    if not children:
        suffixes.append("")
    for suffix in suffixes:
        if named := [buffer for buffer in starters if suffix == (slot_of_name(buffer.log.name) or _suffix(buffer))]:
            sieve = LineFilter()
            if suffix != slot and scope.pid is not None:  # other starters write to this log too
                sieve = LineFilter(lambda line: line.pid in (scope.pid, None))
            yield from ((buffer, sieve) for buffer in named)
            break
    named_slot, starter = _word(slot, r"(?:_\d+)?"), re.compile(rf"(?i)\bstarter \(?(?:pid )?{scope.pid}\b")

    def accepts(line: LogLine) -> bool:
        return bool(named_slot.search(f"{line.slot} {line.message}") or starter.search(line.message))

    needles = [slot.lower().encode()]
    if scope.pid:
        needles.append(str(scope.pid).encode())
    of_slot = LineFilter(accepts, tuple(needles))
    if alone:  # a startd with a single slot puts no name before its lines
        of_slot = LineFilter()
    for buffer in buffers:
        if buffer.kind is LogKind.STARTD or (buffer.is_mixed and buffer not in starters):
            yield buffer, of_slot


def _suffix(buffer: LogBuffer) -> str:
    return re.sub(r"(?:\.old|\.\d{8}T\d{6})?(?:@\d+)?$", "", buffer.log.name, count=1).partition(".")[2]


def _word(text: str, ending: str = "") -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.]){re.escape(text)}{ending}(?!\w|\.\d)")


def _job_sieve(job: str, pid: int | None) -> LineFilter:
    named = _word(job)
    cluster, _, process = job.partition(".")

    def accepts(line: LogLine) -> bool:
        if line.job is not None:
            return line.job == job
        return bool(named.search(line.message)) or (pid is not None and line.pid == pid)

    # An event pads the id with zeros; in XML and JSON it has the cluster apart.
    needles = [job, f"{cluster}.{process:0>3}.", f">{cluster}<", f'"cluster": {cluster}']
    if pid:
        needles.append(str(pid))
    return LineFilter(accepts, tuple(needle.encode() for needle in needles))


def _mention(host: str) -> LineFilter:
    return LineFilter(lambda line: host.lower() in line.message.lower(), (host.lower().encode(),))
