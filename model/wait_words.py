"""Puts into words what the probe saw of a waiting process."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from .text import listed
from .wait import MountFields, OtherProcess, StackReport, WaitFields

_STATES = {"R": "running", "S": "asleep", "D": "blocked in the kernel", "T": "stopped", "t": "traced", "Z": "ended"}
_NOTABLE_STATES = {"T": "stopped", "t": "stopped by a debugger", "D": "blocked", "Z": "ended"}


def wait_phrase(fields: WaitFields | None) -> str:
    """Returns the words that follow "It waits", such as `in read on a pipe`, or "" if nothing is known."""
    if fields is None:
        return ""
    parts = [_call(fields.get("call")), _target(fields)]
    if "kernel_function" in fields:
        parts.append(f"[{fields['kernel_function']}]")
    if "thread" in fields:
        parts.append(f"(thread {fields['thread']})")
    return " ".join(filter(None, parts))


def upload_destination(url: str | None, addresses: Sequence[str]) -> str:
    """Returns the words that follow "It is uploading to"."""
    peers = ", ".join(addresses)
    if url and peers:
        return f"{url} ({peers})"
    return url or peers or "an unknown place"


class StackPart(Enum):
    FACT = auto()
    HEADING = auto()
    FRAME = auto()
    LACK = auto()  # why samples are missing


class StackLine(NamedTuple):
    text: str
    part: StackPart = StackPart.FACT


def stack_text(report: StackReport) -> str:
    return "".join(f"{line.text}\n" for line in stack_lines(report))


def stack_lines(report: StackReport) -> list[StackLine]:
    """Returns the report as the screen and `condortop report` show it. Frames are indented."""
    identity = f"pid {report['pid']}"
    if report["job"]:
        identity += f", job {report['job']}"
    state = _STATES.get(report["state"], report["state"])
    facts = [f"{report['name']} ({identity}) at {report['taken']}: {state}."]
    if report["waits"] is not None:
        facts.append(f"It waits {wait_phrase(report['waits'])}.")
    if report["idle_seconds"] is not None:
        facts.append(f"It last ran {report['idle_seconds']:,.0f} s ago.")
    lines = [*map(StackLine, facts), *_sample_lines(report)]
    if report["kernel_stack"]:
        lines += _frames("In the kernel:", report["kernel_stack"])
    return lines


def _call(call: str | int | None) -> str:
    if call is None:
        return "in the kernel"
    if isinstance(call, int):
        return f"in system call {call}"
    return f"in {call}"


def _target(fields: WaitFields) -> str:
    name = fields.get("name", "")
    match fields.get("target"):
        case None:
            return ""
        case "signal":
            return "for a signal"
        case "thread":
            return "for a lock or another thread"
        case "timer":
            return "for a timer"
        case "events":
            return "for events"
        case "child":
            return "for its child" + _others(fields, " {}")
        case "file":
            return f"on {name}" + _mount(fields, ", on the mount ")
        case "descriptor":
            return f"on descriptor {name}"
        case "suspected_mount":
            return _mount(fields, "probably on the mount ")
        case "lock":
            return f"for a lock on {name or 'a file'}" + _others(fields, ", held by {}")
        case "pipe":
            pipe = f"the named pipe {name}" if name else "a pipe"
            return f"on {pipe}" + _other_end(fields)
        case "unopened_pipe":
            return f"on the named pipe {name}, whose other end nobody has opened"
        case "listening_port":
            return f"for a connection to port {name}"
        case "connection":
            return f"on the connection to {name}" + _connection_trouble(fields) + _other_end(fields)
        case "local_socket":
            socket = f"the socket {name}" if name else "a local socket"
            return f"on {socket}" + _other_end(fields)
        case "socket":
            return "on a socket"


def _mount(fields: WaitFields, introduction: str) -> str:
    mount: MountFields | None = fields.get("mount")
    if mount is None:
        return ""
    return f"{introduction}{mount['path']} ({mount['type']}, {mount['source']})" + _others(fields, ", served by {}")


def _connection_trouble(fields: WaitFields) -> str:
    if fields.get("connecting"):
        return ", which is not being accepted"
    if unsent := fields.get("unsent"):
        return f", which has not taken {unsent:,} bytes"
    return ""


def _other_end(fields: WaitFields) -> str:
    return _others(fields, ", with {} at the other end")


def _others(fields: WaitFields, template: str) -> str:
    """Returns the template with the other processes in it, or "" if there are none."""
    names = [_process(each) for each in fields.get("others", ())]
    if not names:
        return ""
    return template.format(listed(names, total=fields.get("other_count", 0)))


def _process(process: OtherProcess) -> str:
    identity = f"pid {process['pid']}"
    if "name" not in process:
        return identity
    if state := _NOTABLE_STATES.get(process.get("state", "")):
        identity += f", {state}"
    return f"{process['name']} ({identity})"


def _sample_lines(report: StackReport) -> list[StackLine]:
    if report["read_only"]:
        return _lack("No samples: they pause the process, and this session is read-only.")
    samples = report["samples"]
    lines: list[StackLine] = []
    for stack, count in Counter(samples).most_common():
        lines += _frames(f"{count} of {len(samples)} samples, by {report['tool']}:", stack.splitlines())
    if report["problem"]:
        lacking = "No more samples" if samples else "No samples"
        lines += _lack(f"{lacking}. {report['problem']}")
    return lines


def _lack(text: str) -> list[StackLine]:
    return [StackLine(""), StackLine(text, StackPart.LACK)]


def _frames(heading: str, frames: Sequence[str]) -> list[StackLine]:
    indented = (StackLine("  " + frame, StackPart.FRAME) for frame in frames)
    return [StackLine(""), StackLine(heading, StackPart.HEADING), *indented]
