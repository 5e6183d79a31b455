"""Finds the route to a host in ssh's configuration."""

import asyncio
import os
import shutil

from ...model.problem import Problem
from ...model.text import printable
from ..threads import in_thread
from .children import dismiss
from .config_files import read_config_files
from .route import SshRoute, Target
from .settings import SshSettings

_RESOLVE_SECONDS = 30  # `Match exec` may run anything


def client_argv(settings: SshSettings) -> list[str]:
    config = ["-F", os.path.expanduser(settings.config_file)] if settings.config_file else []
    return [*settings.command, *config]


async def resolve(target: Target, settings: SshSettings) -> SshRoute:
    """Asks `ssh -G`, which connects to nothing, for the route. Where there is no ssh, the files are read here."""
    if not shutil.which(settings.command[0]):
        return await in_thread(lambda: read_config_files(target, settings.config_file))
    process = await asyncio.create_subprocess_exec(
        *client_argv(settings),
        "-G",
        "-T",
        *target.arguments(),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        output, complaint = await asyncio.wait_for(process.communicate(), _RESOLVE_SECONDS)
    except asyncio.TimeoutError:
        raise Problem("ssh did not finish reading its configuration", f"Try `ssh -G {target.host}`.") from None
    finally:
        dismiss(process)
    if process.returncode:
        first = complaint.decode(errors="replace").strip().partition("\n")[0].strip()
        raise Problem(f"ssh cannot read its configuration: {printable(first)}", f"Try `ssh -G {target.host}`.")
    options: dict[str, list[str]] = {}
    for line in os.fsdecode(output).splitlines():
        keyword, _, value = line.partition(" ")
        options.setdefault(keyword.lower(), []).append(value)
    return SshRoute(target, options)
