"""Compiles the probe once for many nodes, since compiling is most of what its start costs each of them.

The nodes of a cluster tend to have the system Python of this machine. Bytecode is only ever made here: one node's
must never reach another.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from typing import NamedTuple

from ..threads import in_thread
from . import bundle

FEW_NODES = 3  # so many compile it themselves sooner than they could wait for us
COMPILE_DEADLINE = 10
_WANTED = re.compile(rf"{bundle.WANTED} (3\.\d\d?) ([0-9a-f]{{8}})".encode())
_COMPILE = """
import json, marshal, sys
from importlib.util import MAGIC_NUMBER
sources = json.load(sys.stdin)
modules = {file: marshal.dumps(compile(source, file, "exec")) for file, source in sources.items()}
sys.stdout.buffer.write(MAGIC_NUMBER + marshal.dumps(modules))
"""


class NodePython(NamedTuple):
    version: str
    magic: bytes  # Pythons with the same magic number run each other's bytecode

    @classmethod
    def named_in(cls, line: bytes) -> "NodePython | None":
        found = _WANTED.fullmatch(line.strip())
        return cls(found[1].decode(), bytes.fromhex(found[2].decode())) if found else None


class _Compiled(NamedTuple):
    magic: bytes
    bundle: bytes


class Bundles:
    """One for all hosts."""

    def __init__(self, search_path: str = os.defpath) -> None:
        self._search_path = search_path
        self._asked = Counter[str]()
        self._compiling: dict[str, asyncio.Future[_Compiled | None]] = {}

    async def for_node(self, python: NodePython) -> bytes:
        version = python.version
        self._asked[version] += 1
        if self._asked[version] <= FEW_NODES:
            return bundle.as_source()
        if version not in self._compiling:
            self._compiling[version] = in_thread(lambda: self._compile(version))
        compiled = await asyncio.shield(self._compiling[version])
        return compiled.bundle if compiled and compiled.magic == python.magic else bundle.as_source()

    def _compile(self, version: str) -> _Compiled | None:
        """None if no such Python works here, and then the source serves as well."""
        program = shutil.which(f"python{version}", path=self._search_path)
        if program is None:
            return None
        try:
            output = subprocess.run(
                [program, "-ISc", _COMPILE],
                input=json.dumps(bundle.probe_sources()).encode(),
                capture_output=True,
                timeout=COMPILE_DEADLINE,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            return None
        return _Compiled(output[:4], bundle.as_bytecode(output[4:]))
