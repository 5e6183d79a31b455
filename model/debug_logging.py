"""Where condortop has turned debug logging on. The machine's own configuration tells, so a colleague sees it too."""

from typing import NamedTuple

from .machine import Machine

_MARKER = "CONDORTOP_DEBUG_"  # followed by the daemon's name: see probe/steps/debug_logging.py
PER_JOB = {"STARTER": "STARTD", "SHADOW": "SCHEDD"}  # each with the daemon that starts one for every job


class DebugLogging(NamedTuple):
    daemon: str
    since: float | None  # on the machine's clock
    user: str


def debug_logging_on(machine: Machine) -> list[DebugLogging]:
    found: list[DebugLogging] = []
    for installation in machine.installations[:1]:
        for name, value in installation.settings.items():
            if name.startswith(_MARKER) and value:
                since, _, user = value.partition(" ")
                found.append(
                    DebugLogging(name.removeprefix(_MARKER), float(since) if since.isdecimal() else None, user)
                )
    return found


def daemon_words(daemon: str) -> str:
    """`the schedd`, or `the starters`."""
    if daemon in PER_JOB:
        return f"the {daemon.lower()}s"
    return f"the {daemon.lower()}"
