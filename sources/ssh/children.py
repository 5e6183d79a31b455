"""Ending a helper process that we started."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import Any, cast


def terminate(process: asyncio.subprocess.Process) -> None:
    """Sends SIGTERM. Process.terminate is avoided: it may reap the child, and asyncio then prints a warning."""
    if process.returncode is None:
        with suppress(OSError):
            os.kill(process.pid, signal.SIGTERM)


def dismiss(process: asyncio.subprocess.Process) -> None:
    """Ends the process and closes its pipes. Left to the garbage collector, they would print a traceback at exit."""
    terminate(process)
    transport = cast(asyncio.SubprocessTransport, cast(Any, process)._transport)  # Process has no public way to them
    for descriptor in range(3):
        if pipe := transport.get_pipe_transport(descriptor):
            pipe.close()
