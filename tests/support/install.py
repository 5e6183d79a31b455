"""Builds and installs condortop outside the checkout, as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .pool import ROOT

TOOLS = Path(sys.prefix) / "bin"


def run(*argv, cwd, **environment):
    inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    env = {**inherited, **{name: str(value) for name, value in environment.items()}}
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{argv}: {done.stdout}{done.stderr}"
    return done.stdout


def source_files():
    if not shutil.which("git") or subprocess.run(["git", "rev-parse"], cwd=ROOT, capture_output=True).returncode:
        pytest.skip("needs git, and a checkout that it will read")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    return [name for name in listed if (ROOT / name).is_file()]


def build_wheel(folder):
    """From a copy, so that nothing left in the checkout's build/ gets in."""
    for name in source_files():
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    run(TOOLS / "uv", "build", "--wheel", "--python", sys.executable, "--out-dir", folder, "source", cwd=folder)
    shutil.rmtree(folder / "source")
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(installer, source, folder):
    """Returns the installed program."""
    python, programs = Path(sys.executable).resolve(), folder / "bin"
    folder.mkdir()
    if installer == "pip":
        run(python, "-m", "venv", folder, cwd=folder)
        run(programs / "pip", "install", source, cwd=folder)
    elif installer == "pipx":
        places = {"PIPX_HOME": folder / "pipx", "PIPX_BIN_DIR": programs, "PIPX_MAN_DIR": folder / "man"}
        run(TOOLS / "pipx", "install", "--python", python, source, cwd=folder, **places)
    else:
        places = {"UV_TOOL_DIR": folder / "uv", "UV_TOOL_BIN_DIR": programs}
        run(TOOLS / "uv", "tool", "install", "--python", python, source, cwd=folder, **places)
    return programs / "condortop"
