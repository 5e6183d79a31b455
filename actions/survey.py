"""A fresh look at a plan's target, by its machine's probe; or, for the past, what the state tells of it."""

from dataclasses import dataclass

from ..model.machine import Machine
from ..model.plan import Obstacle, RescueDir
from ..model.process import Process, ProcessKey, Role
from ..sources.source import Message
from .watcher import Watcher, int_or_none, reading_reply, text_or_none


@dataclass(frozen=True)
class SurveyedJob:
    """A starter and its job."""

    starter: ProcessKey
    slot: str | None
    job: str | None
    user: str | None
    submit_host: str | None
    run_time: float
    dead: bool  # the starter is a zombie
    ended: bool | None  # None: no job process is in sight, and nothing says why
    unreaped: bool = False
    has_sandbox: bool = True
    size: int | None = None
    files: int | None = None
    at_least: bool = False
    unreadable: str | None = None  # why its sandbox cannot be rescued


@dataclass(frozen=True)
class DaemonSurvey:
    answers: bool | None = True  # None: there is no way to ask it
    may_administer: bool = True
    master_trouble: str | None = None
    drain: str | None = None  # the reason of a drain under way
    unit: str | None = None  # the systemd unit whose main process the master is


@dataclass(frozen=True)
class Survey:
    state: str = "S"
    job: str | None = None  # the target's, now
    may_signal: bool = True
    untouchable: str | None = None  # why nobody may signal it
    runs: tuple[SurveyedJob, ...] = ()  # those that would go down with the target
    rescue_dir: RescueDir | None = None
    rescue_dir_trouble: Obstacle | None = None
    daemon: DaemonSurvey = DaemonSurvey()
    read_only: bool = False


def identity(process: Process) -> Message:
    """What the probe checks before each step."""
    return {"pid": process.pid, "birth": process.birth, "role": process.role.value, "job": process.job}


def descendants(machine: Machine, top: Process) -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in machine.processes.values():
        children.setdefault(process.ppid, []).append(process)
    found: list[Process] = []
    waiting = [top]
    while waiting:
        below = children.pop(waiting.pop().pid, [])
        found += below
        waiting += below
    return found


async def ask_probe(watcher: Watcher, machine: Machine, args: Message) -> Survey:
    reply = await watcher.call(machine.key, "steps.survey", args)
    with reading_reply(machine.name):
        rescue_dir, daemon = reply.get("shelter"), reply.get("daemon")
        trouble = rescue_dir and rescue_dir.get("why")
        return Survey(
            state=str(reply["state"]),
            job=text_or_none(reply["job"]),
            untouchable=text_or_none(reply["untouchable"]),
            may_signal=bool(reply["may_signal"]),
            runs=tuple(_run(machine, each) for each in reply["runs"]),
            rescue_dir=RescueDir(machine.name, str(rescue_dir["path"]), int_or_none(rescue_dir.get("free")))
            if rescue_dir
            else None,
            rescue_dir_trouble=Obstacle(str(trouble), str(rescue_dir.get("cure", ""))) if trouble else None,
            daemon=_daemon(daemon) if daemon else DaemonSurvey(),
            read_only=bool(reply["read_only"]),
        )


def submit_host_of(machine: Machine | None, data: Message) -> str | None:
    """The probe reads it from the starter's arguments. A zombie has none, but its slot still knows."""
    slots = machine.slots if machine and data["job"] else ()
    known = (slot.submit_host for slot in slots if (slot.name, slot.job) == (data["slot"], data["job"]))
    return text_or_none(data["submit_host"]) or next(known, None)


def _run(machine: Machine, data: Message) -> SurveyedJob:
    return SurveyedJob(
        starter=ProcessKey(int(data["pid"]), int(data["birth"])),
        slot=text_or_none(data["slot"]),
        job=text_or_none(data["job"]),
        user=text_or_none(data["user"]),
        submit_host=submit_host_of(machine, data),
        run_time=float(int(data["run_time"])),
        dead=bool(data["dead"]),
        ended=None if data["ended"] is None else bool(data["ended"]),
        unreaped=bool(data["unreaped"]),
        has_sandbox=bool(data["has_sandbox"]),
        size=int_or_none(data.get("size")),
        files=int_or_none(data.get("files")),
        at_least=bool(data.get("at_least")),
        unreadable=text_or_none(data.get("unreadable")),
    )


def _daemon(data: Message) -> DaemonSurvey:
    return DaemonSurvey(
        answers=None if data["answers"] is None else bool(data["answers"]),
        may_administer=bool(data["may_administer"]),
        master_trouble=text_or_none(data["master_trouble"]),
        drain=text_or_none(data["drain"]),
        unit=text_or_none(data["unit"]),
    )


def from_state(machine: Machine, target: Process, rescue_dir: str | None) -> Survey:
    starters = [each for each in (target, *descendants(machine, target)) if each.role is Role.STARTER]
    daemon = next((each for each in machine.daemons if each.pid == target.pid), None)
    return Survey(
        state=target.state,
        job=target.job,
        runs=tuple(_run_from_state(machine, starter) for starter in starters),
        rescue_dir=RescueDir(machine.name, rescue_dir or "the rescue folder", None),
        daemon=DaemonSurvey(answers=not (daemon and daemon.contact.silent_since)),
    )


def _run_from_state(machine: Machine, starter: Process) -> SurveyedJob:
    own = (each for each in machine.processes.values() if each.starter == starter.pid)
    children = [
        each for each in own if each.role is Role.ORPHAN or (each.ppid == starter.pid and each.role is Role.JOB)
    ]
    slot = next((each for each in machine.slots if each.name == starter.slot), None)
    unreaped = any(child.is_zombie for child in children)
    return SurveyedJob(
        starter=starter.key,
        slot=starter.slot,
        job=starter.job,
        user=children[0].user if children else slot and slot.user,
        submit_host=slot and slot.submit_host,
        run_time=machine.time - starter.started,
        dead=starter.is_zombie,
        ended=unreaped if children else None,
        unreaped=unreaped,
    )
