"""Run beside the node: an SSH server that gives each command to cmd.exe. Prints its port, and ends with its input."""

import asyncio
import os
import sys
from pathlib import Path

from support.ssh import Site
from support.windows import WINE


async def main(folder):
    site = Site(Path(folder), "builtin")
    site.shell, site.environment, site.password = WINE, dict(os.environ), "correct horse"
    async with site.serving():
        print(site.port, flush=True)
        await asyncio.to_thread(sys.stdin.read)


asyncio.run(main(sys.argv[1]))
