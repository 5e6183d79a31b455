"""The command that starts the probe on a node, and what it means when that command ends."""

import re
import shlex

from ...model.problem import Problem
from ..redaction import redact
from ..remote.client import Final, ProbeCommand
from .failures import last_words
from .settings import SshSettings

PYTHONS = ("python3", "/usr/libexec/platform-python", *(f"python3.{minor}" for minor in range(14, 5, -1)), "python")
_NO_PYTHON = "condortop-no-python"
_NEW_ENOUGH = "import sys;sys.exit(sys.version_info<(3,6))"  # platform-python is 2.7 on Enterprise Linux 7


def command_line(command: ProbeCommand, settings: SshSettings) -> str:
    """One line without `!` or a backslash: the login shell may be tcsh or fish, so the work is left to /bin/sh."""
    if fixed := shlex.join(command.fixed) or settings.probe_command:
        return f"sudo -n {fixed}" if command.sudo else fixed
    pythons = shlex.join(filter(None, (settings.python, *PYTHONS)))
    start = " ".join('"$p"' if word == "PYTHON" else shlex.quote(word) for word in command.argv("PYTHON"))
    check = f'"$p" -ISc {shlex.quote(_NEW_ENOUGH)} </dev/null >/dev/null 2>&1'
    script = (
        "echo; "  # tells our end that the login is over, and ends a start-up file's unfinished line
        f"for p in {pythons}; do {check} && exec {start}; done; "
        f"echo {_NO_PYTHON} >&2; exit 127"
    )
    return f"exec /bin/sh -c {shlex.quote(script)}"


def why_it_ended(host: str, status: int | None, said: str, command: ProbeCommand, settings: SshSettings) -> Problem:
    words = last_words(redact(said))
    if _NO_PYTHON in said:
        return Final(
            f"{host} has no Python 3.6 or later", "Install python3 there, or name one with `python` under [ssh]."
        )
    if re.search(r"sudo.*(password is required|authentication is required)", said):
        return Final(f"sudo wants a password on {host}", "Allow it with NOPASSWD, log in as root, or leave out --sudo.")
    if "must have a tty" in said:
        return Final(f"sudo wants a terminal on {host}", "Set `Defaults !requiretty` for this user in sudoers.")
    if re.search(r"sudo: (not found|Command not found|command not found)", said):
        return Final(f"{host} has no sudo", "Log in as root, or leave out --sudo.")
    if (command.fixed or settings.probe_command) and re.search(r"not found|No such file|Permission denied", words):
        return Final(f"The probe command does not run on {host}: {words}", "Check probe_command under [ssh].")
    if re.search(r"sudoers|not allowed to (execute|run)|may not run sudo", said):
        return Final(f"sudo refused on {host}: {words}", "Allow the probe in sudoers, or leave out --sudo.")
    if re.search(r"password has expired|Password change required", said):
        return Final(f"The password has expired on {host}", f"Change it with `ssh {host}`.")
    ending = "was killed" if status is None or status < 0 else f"ended with status {status}"
    return Problem(f"The probe on {host} {ending}" + (f": {words}" if words else ""), f"Does `ssh {host} true` work?")
