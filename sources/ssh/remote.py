"""The command that starts the probe on a node, and what it means when that command ends."""

import re
import shlex

from ...model.problem import Problem
from ..redaction import redact
from ..remote.bundle import BOOTSTRAP
from ..remote.client import Final, ProbeCommand
from .failures import last_words
from .settings import SshSettings

PYTHONS = ("python3", "/usr/libexec/platform-python", *(f"python3.{minor}" for minor in range(14, 5, -1)), "python")
WINDOWS_PYTHONS = ("py -3", "python", "python3")
_NO_PYTHON = "condortop-no-python"
_NO_PYTHON_ON_WINDOWS = "condortop-no-windows-python"
# A full Windows path or a bare name, with nothing in it that a shell would change. On Windows /usr/bin/python3 would
# be in C:\usr, which any user can create.
_WINDOWS_PROGRAM = re.compile(r"[A-Za-z]:[\\/][\w .()\\/-]+|[\w.-]+")
_NEW_ENOUGH = "import sys;sys.exit(sys.version_info<(3,6))"  # platform-python is 2.7 on Enterprise Linux 7


def command_line(command: ProbeCommand, settings: SshSettings) -> str:
    """Returns one line that works in any Unix login shell, and in cmd.exe. Each runs only its own half.

    To a Unix shell the first half is a quoted argument of `true`. To cmd.exe, which knows no single quotes, the second
    half is a remark.
    """
    if fixed := shlex.join(command.fixed) or settings.probe_command:
        if command.sudo:
            return f"sudo -n {fixed}"
        return fixed
    return f"true ' 2>nul & {_for_cmd(settings)} & rem '; {_for_unix(command, settings)}"


def _for_cmd(settings: SshSettings) -> str:
    """--sudo has no part here: Windows' sshd gives an administrator full rights."""
    pythons: list[str] = list(WINDOWS_PYTHONS)
    if _WINDOWS_PROGRAM.fullmatch(settings.python):
        pythons.insert(0, f'"{settings.python}"')
    steps = ["echo."]
    for python in pythons:
        steps.append(f'{python} -ISc "{_NEW_ENOUGH}" <nul >nul 2>nul')
        steps.append(f'(if not errorlevel 1 ({python} -I -c "{BOOTSTRAP}" & exit))')
    return " & ".join([*steps, f"echo {_NO_PYTHON_ON_WINDOWS} 1>&2", "exit 127"])


def _for_unix(command: ProbeCommand, settings: SshSettings) -> str:
    """The login shell may be tcsh or fish, so this has no `!` or backslash, and leaves the work to /bin/sh."""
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
    if _NO_PYTHON_ON_WINDOWS in said:
        return Final(
            f"{host} has no Python 3.6 or later",
            "Install Python there for all users, and then psutil with `py -m pip install psutil`. "
            "Or name one with `python` under [ssh].",
        )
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
    why = f"The probe on {host} ended with status {status}"
    if status is None or status < 0:
        why = f"The probe on {host} was killed"
    if words:
        why += f": {words}"
    return Problem(why, f"Does `ssh {host} true` work?")
