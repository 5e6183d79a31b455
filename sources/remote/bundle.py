"""The probe as one program: sent down a pipe, so that nothing is installed, or written out as one file."""

import base64
import functools
import sys
import zlib
from pathlib import Path

from ... import probe

# Holds nothing that a login shell would expand inside single quotes, tcsh included.
BOOTSTRAP = "import sys,zlib,base64;exec(zlib.decompress(base64.b64decode(sys.stdin.buffer.readline())))"

_PROGRAM = """import sys
from importlib.machinery import ModuleSpec

MODULES = {modules}  # their source, by path

class Bundle:
    def find_spec(self, name, path=None, target=None):
        stem = name.replace(".", "/")
        for file in (stem + ".py", stem + "/__init__.py"):
            if file in MODULES:
                return ModuleSpec(name, self, origin=file, is_package=file.endswith("__init__.py"))

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        file = module.__spec__.origin
        exec(compile(MODULES[file], file, "exec"), module.__dict__)

sys.meta_path.insert(0, Bundle())
from condortop_probe.server import serve
serve()
"""
_FROM_FOLDER = (
    "import sys,types;p=sys.modules['condortop_probe']=types.ModuleType('condortop_probe');p.__path__=sys.argv[1:];"
    "from condortop_probe.server import serve;serve()"
)


def probe_in_place() -> tuple[str, ...]:
    """The command that runs the probe from its installed files, which unlike the bundle are compiled already."""
    isolated = "-IS" if sys.platform == "linux" else "-I"  # elsewhere it needs psutil, from site-packages
    return sys.executable, isolated, "-c", _FROM_FOLDER, str(Path(probe.__file__).parent)


def _probe_sources() -> dict[str, str]:
    root = Path(probe.__file__).parent
    files = sorted(root.rglob("*.py"))
    return {f"condortop_probe/{file.relative_to(root).as_posix()}": file.read_text("utf-8") for file in files}


def probe_program() -> str:
    return _PROGRAM.format(modules=ascii(_probe_sources()))


@functools.cache
def packed_probe() -> bytes:
    """The probe as the one line that BOOTSTRAP reads and runs."""
    return base64.b64encode(zlib.compress(probe_program().encode(), 1)) + b"\n"
