"""The probe as one program: sent down a pipe, so that nothing is installed, or written out as one file."""

import base64
import functools
import sys
import zlib
from pathlib import Path

from ... import probe

# Holds nothing that a login shell would expand inside single quotes, tcsh included.
BOOTSTRAP = "import sys,zlib,base64;exec(zlib.decompress(base64.b64decode(sys.stdin.buffer.readline())))"

_LOADER = """
import sys
from importlib.machinery import ModuleSpec

class Bundle:
    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self, is_package=name in PACKAGES) if name in SOURCES else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        name = module.__name__
        exec(compile(SOURCES[name], name.replace(".", "/") + ".py", "exec"), module.__dict__)

sys.meta_path.insert(0, Bundle())
from condortop_probe.server import serve
serve()
"""
_FROM_FOLDER = (
    "import sys,types;p=sys.modules['condortop_probe']=types.ModuleType('condortop_probe');p.__path__=sys.argv[1:];"
    "from condortop_probe.server import serve;serve()"
)


def probe_in_place() -> tuple[str, ...]:
    """The command that runs it from its installed files, which unlike the bundle are compiled already."""
    isolated = "-IS" if sys.platform == "linux" else "-I"  # elsewhere it needs psutil, from site-packages
    return sys.executable, isolated, "-c", _FROM_FOLDER, str(Path(probe.__file__).parent)


def probe_program() -> str:
    root = Path(probe.__file__).parent
    sources: dict[str, str] = {}
    packages: list[str] = []
    for file in sorted(root.rglob("*.py")):
        name = ".".join(["condortop_probe", *file.relative_to(root).with_suffix("").parts]).removesuffix(".__init__")
        sources[name] = file.read_text("utf-8")
        if file.stem == "__init__":
            packages.append(name)
    return f"SOURCES = {sources!a}\nPACKAGES = {packages!a}\n{_LOADER}"


@functools.cache
def probe_line() -> bytes:
    """What BOOTSTRAP reads."""
    return base64.b64encode(zlib.compress(probe_program().encode(), 1)) + b"\n"
