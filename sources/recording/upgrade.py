"""Brings the messages and replies of an earlier version's recording into today's shapes.

No other module knows the old shapes. A step gets JSON that nothing has validated yet.
If it raises, the frame counts as damaged.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from ...model.text import listed
from .frames import Frame, Heard, RecordedReply

# The rows about the pool had these columns in version 1, where they carried no names.
_SLOT_COLUMNS = [
    *("Name", "Machine", "SlotType", "State", "Activity", "EnteredCurrentActivity", "LastHeardFrom", "JobId"),
    *("RemoteUser", "ClientMachine", "Cpus", "Memory", "GPUs", "CpusUsage", "LoadAvg", "MemoryUsage"),
    *("GPUsAverageUsage", "SlotBrokenReason"),
]
_SLOT_AND_STARTD_COLUMNS = [
    *_SLOT_COLUMNS,
    *("DaemonStartTime", "MyCurrentTime", "UPDATE_INTERVAL", "UpdateSequenceNumber", "ClassAdLifetime"),
    *("RecentDaemonCoreDutyCycle", "TotalLoadAvg", "CondorVersion", "Offline", "Draining", "CondortopFindings"),
    *("TotalSlots", "BrokenSlotCpus", "BrokenSlotMemory", "BrokenSlotGPUs", "BrokenSlotDisk"),
]
_DAEMON_COLUMNS = [
    *("MyType", "Name", "Machine", "LastHeardFrom", "MyCurrentTime", "DaemonStartTime", "RecentDaemonCoreDutyCycle"),
    *("STARTD_StartTime", "CondortopFindings"),
    *('ifThenElse(isList(BrokenReasons), join("; ", BrokenReasons), undefined)', "TotalJobAds"),
]
_JOB_COLUMNS = [
    *("ClusterId", "ProcId", "JobStatus", "Owner", "EnteredCurrentStatus", "JobUniverse", "CmdBasename"),
    *("RequestCpus", "RequestMemory", "MemoryUsage", "NumJobStarts", "RemoteHost", "LastRemoteHost", "StartdBirthday"),
    *("TransferringInput", "TransferringOutput", "TransferQueued", "HoldReasonCode", "HoldReason"),
]


def _slot_rows(data: Any) -> Any:
    rows = data.get("rows")
    if rows and len(rows[0]) == len(_SLOT_AND_STARTD_COLUMNS):
        return {**data, "columns": _SLOT_AND_STARTD_COLUMNS}
    return {**data, "columns": _SLOT_COLUMNS}


def _daemon_rows(data: Any) -> Any:
    return {**data, "columns": _DAEMON_COLUMNS}


def _job_rows(data: Any) -> Any:
    return {**data, "columns": _JOB_COLUMNS}


def _job_sizes(data: Any) -> Any:
    """Version 1 writes an `own_mb` of 0 for a job whose memory it could not measure."""
    for row in data.values():
        if row.get("own_mb") == 0:
            del row["own_mb"]
    return data


def _with_waits(heard: Heard) -> list[Heard]:
    """Version 1 has no `waits` fact, but a process's `blocked_on`. This moves those into a message of that fact."""
    if heard.message.get("fact") != "processes" or "data" not in heard.message:
        return [heard]
    waits: list[Any] = []
    gone: list[int] = []
    for key, row in heard.message["data"]["set"].items():
        if "blocked_on" not in row:
            continue
        pid, birth = map(int, key.split(":"))
        if blocked_on := row.pop("blocked_on"):
            # With `blocked` false, the rule times state D itself, which is all that this version could tell.
            wait = {"kind": "unknown", "since": heard.message["time"], "blocked": False, "cut_off": False}
            text = f"in the kernel for {blocked_on}"
            waits.append({**wait, "pid": pid, "birth": birth, "text": text, "mount": blocked_on, "others": []})
        elif "started" not in row:  # a new process had no wait that could end
            gone.append(pid)
    if not waits and not gone:
        return [heard]
    return [heard._replace(message={**heard.message, "fact": "waits", "data": {"set": waits, "gone": gone}}), heard]


def _survey(reply: RecordedReply) -> RecordedReply:
    survey = dict(reply.result)
    folder = survey.pop("shelter")
    trouble = {"why": folder["why"], "cure": folder.get("cure", "")} if "why" in folder else None
    survey["rescue_dir"] = {"path": folder["path"] or "", "free": folder.get("free"), "trouble": trouble}
    survey["runs"] = [_surveyed_job(run) for run in survey["runs"]]
    return reply._replace(result=survey)


def _surveyed_job(run: Any) -> Any:
    amount = {name: run[name] for name in ("size", "files", "at_least")} if "size" in run else None
    trouble = {"why": run["unreadable"], "cure": ""} if run.get("unreadable") else None
    state = {True: "ended", False: "running", None: "unknown"}[run["ended"]]
    return {**run, "owner": run["user"], "state": state, "amount": amount, "sandbox_trouble": trouble}


def _wait_fields(phrase: str | None) -> Any:
    """Version 2 holds a finished phrase, which always begins with "in" and the system call.

    The paths in it may hold any words, so it cannot be split safely. It goes whole into the call's name, where
    `wait_phrase` gives it back unchanged.
    """
    if not phrase:
        return None
    return {"call": phrase.removeprefix("in ")}


def _waits(news: Any) -> Any:
    return {**news, "set": [_wait_row(row) for row in news["set"]]}


def _wait_row(old: Any) -> Any:
    row = {**old}
    row["waits"] = _wait_fields(row.pop("text"))
    if "upload" in row:
        upload = {**row["upload"]}
        url = upload.pop("destination")
        row["upload"] = {**upload, "url": url, "addresses": []}
    return row


def _process_details(reply: RecordedReply) -> RecordedReply:
    return reply._replace(result={**reply.result, "waits": _wait_fields(reply.result.get("waits"))})


_STACK_HEAD = re.compile(
    r"(?P<name>.*?) \(pid (?P<pid>\d+)(?:, job (?P<job>\S+))?\) at (?P<taken>[^\n]*): (?P<state>[^\n]*)\.\n"
    r"(?:It waits (?P<waits>.*?)\.\n)?(?:It last ran (?P<idle>-?[\d,]+) s ago\.\n)?(?=\n|\Z)",
    re.DOTALL,
)
_STACK_STATES = {
    "running": "R",
    "asleep": "S",
    "blocked in the kernel": "D",
    "stopped": "T",
    "traced": "t",
    "ended": "Z",
}


def _stack_report(reply: RecordedReply) -> RecordedReply:
    """Version 2 holds the finished text: a head, and then paragraphs whose frames are indented."""
    text: str = reply.result["text"]
    head = _STACK_HEAD.match(text)
    if head is None:
        raise ValueError("a stack report has no head")
    report: dict[str, Any] = {
        "name": head["name"],
        "pid": int(head["pid"]),
        "job": head["job"],
        "taken": head["taken"],
        "state": _STACK_STATES.get(head["state"], head["state"]),
        "waits": _wait_fields(head["waits"]),
        "idle_seconds": int(head["idle"].replace(",", "")) if head["idle"] else None,
        "read_only": False,
        "tool": None,
        "samples": [],
        "problem": None,
        "kernel_stack": [],
    }
    for paragraph in text[head.end() :].strip("\n").split("\n\n"):
        title, *lines = paragraph.split("\n")
        frames = [line.removeprefix("  ") for line in lines]
        if sampled := re.fullmatch(r"(\d) of \d samples, by (.*):", title):
            report["tool"] = sampled[2]
            report["samples"] += ["\n".join(frames)] * int(sampled[1])
        elif title == "In the kernel:":
            report["kernel_stack"] = frames
        elif title.startswith("No samples:"):
            report["read_only"] = True
        elif paragraph:
            report["problem"] = paragraph.partition("samples. ")[2]
    return reply._replace(result=report)


_UNMET_CONDITION = re.compile(r"^\[\d+\] +0 +([^\[\s].*)$", re.MULTILINE)
_SLOT_COUNT = re.compile(r"^ +([1-9]\d* (?:slots )?(?:are|reject|match|would) .*)$", re.MULTILINE)


def _submit_side(reply: RecordedReply) -> RecordedReply:
    """On an idle job, the first probes sent what `condor_q -better-analyze` printed, from which no cause is drawn.

    Its counts and its unmet conditions are quoted in a blind spot.
    """
    answer = dict(reply.result)
    if printed := answer.pop("analysis", ""):
        why = "this recording holds only what `condor_q -better-analyze` printed"
        if counts := _SLOT_COUNT.findall(printed):
            why += f". Of the pool's slots, {listed(counts)}"
        if unmet := _UNMET_CONDITION.findall(printed):
            why += f". No slot meets {listed(unmet)}"
        answer["blind"] = [*answer["blind"], ["why it is idle", why, ""]]
    return reply._replace(result=answer)


def _masked_settings(reply: RecordedReply) -> RecordedReply:
    """Earlier probes did not mask a secret setting whole, nor the settings that are expanded from it."""
    from ...probe.condor.config_dump import masked_ads  # few recordings need it

    if all(map(_is_setting, reply.result)):
        return reply._replace(result=masked_ads(reply.result))
    return reply


def _is_setting(ad: Any) -> bool:
    match ad:
        case {"Name": str(), "Value": [_, str()], "Written": [_, str()]}:
            return True
        case _:
            return False


class _ScheddNamer:
    """Earlier probes name no schedd, and call the first one's queue by the machine's name. This follows one machine."""

    def __init__(self) -> None:
        self._machine_name: str | None = None
        self._main_master: int | None = None

    def take(self, message: Any) -> None:
        match message:
            case {"type": "hello", "host": host} if self._machine_name is None:
                self._machine_name = host
            case {"fact": "installations", "data": {"all": [first, *others]}}:
                self._main_master = first["master"]
                names: list[str | None] = [
                    each["settings"].get("FULL_HOSTNAME") for each in (first, *others) if each["trusted"]
                ]
                self._machine_name = next(filter(None, names), self._machine_name)
            case {"fact": "daemons", "data": [*daemons]}:
                for daemon in daemons:
                    if daemon["name"] == "SCHEDD" and daemon.get("master") == self._main_master:
                        daemon.setdefault("schedd", self._machine_name)
            case _:
                pass


class _JobJudge:
    """Version 1 does not say whether a starter's job has ended. This follows one machine's processes, and adds that."""

    def __init__(self) -> None:
        self._rows: dict[str, Any] = {}  # by pid and birth

    def take(self, message: Any) -> None:
        if message.get("fact") != "processes" or "data" not in message:
            return
        changes = message["data"]["set"]
        for key in message["data"]["gone"]:
            self._rows.pop(key, None)
        for key, change in changes.items():
            self._rows.setdefault(key, {"pid": int(key.partition(":")[0])}).update(change)
        for key, row in self._rows.items():
            if row.get("role") != "starter":
                continue
            judged = _job_fields(self._job_process(row))
            if not judged.items() <= row.items():
                row.update(judged)
                changes.setdefault(key, {}).update(judged)

    def _job_process(self, starter: Any) -> Any:
        for row in self._rows.values():
            if starter.get("job_pid"):
                if row["pid"] == starter["job_pid"]:
                    return row
            elif row.get("ppid") == starter["pid"] and row.get("role") == "job":
                return row
        return None


def _job_fields(process: Any) -> dict[str, Any]:
    if process is None:
        return {"job_state": "unknown", "job_status": None}
    # Version 1 shows a process whose main thread has exited as a zombie, though its other threads run.
    if process["state"] == "Z" and process["threads"] <= 1:
        return {"job_state": "ended", "job_status": process.get("exit_status"), "job_pid": process["pid"]}
    return {"job_state": "running", "job_status": None}


class _Upgrade(NamedTuple):
    """The steps from one version to the next."""

    facts: dict[str, Callable[[Any], Any]]  # by the fact's name; each takes its data and returns the new data
    # By the call's name. A replay finds a reply by its arguments, so a step may have to change those too.
    replies: dict[str, Callable[[RecordedReply], RecordedReply]]
    dropped_replies: tuple[str, ...] = ()


# By the version that each one starts from.
_UPGRADES = {
    1: _Upgrade(
        facts={
            "pool_slots": _slot_rows,
            "pool_daemons": _daemon_rows,
            "pool_jobs": _job_rows,
            "jobs": _job_sizes,
        },
        replies={"steps.survey": _survey},
        # A plan on a recording is made from the state, so nothing asks for these.
        dropped_replies=("steps.job", "steps.jobs", "steps.nodes"),
    ),
    2: _Upgrade(
        facts={"waits": _waits},
        replies={
            "details.process": _process_details,
            "stacks.sample": _stack_report,
            "why.submit_side": _submit_side,
            "pool.query": _masked_settings,
        },
    ),
}


class Upgrader:
    """Upgrades the frames of one recording. It must get them in order, since a message may need an earlier one."""

    def __init__(self, version: int) -> None:
        self._version = version
        self._schedd_namers: defaultdict[str, _ScheddNamer] = defaultdict(_ScheddNamer)  # by the machine's key
        self._job_judges: defaultdict[str, _JobJudge] = defaultdict(_JobJudge)

    def upgraded(self, frame: Frame) -> Frame:
        """Returns the frame in today's shapes, or raises ValueError.

        The old shapes are declared nowhere, so only the steps can find that a frame does not fit.
        """
        try:
            return self._upgraded(frame)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"not a frame of version {self._version}") from error

    def _upgraded(self, frame: Frame) -> Frame:
        if self._version == 1:
            frame = frame._replace(heard=tuple(new for old in frame.heard for new in _with_waits(old)))
            for _, key, message in frame.heard:
                self._job_judges[key].take(message)
        if self._version <= 2:
            for _, key, message in frame.heard:
                self._schedd_namers[key].take(message)
        for start, upgrade in _UPGRADES.items():
            if start >= self._version:
                heard = tuple(_heard(each, upgrade) for each in frame.heard)
                kept = (each for each in frame.replies if each.name not in upgrade.dropped_replies)
                frame = frame._replace(heard=heard, replies=tuple(_reply(each, upgrade) for each in kept))
        return frame


def _heard(heard: Heard, upgrade: _Upgrade) -> Heard:
    step = upgrade.facts.get(heard.message.get("fact", ""))
    if step is None or "data" not in heard.message:
        return heard
    return heard._replace(message={**heard.message, "data": step(heard.message["data"])})


def _reply(reply: RecordedReply, upgrade: _Upgrade) -> RecordedReply:
    step = upgrade.replies.get(reply.name)
    return step(reply) if step else reply
