"""What some tests need and a machine may lack. They skip without it, which under CI is a failure."""

import os
import sys
from pathlib import Path

import pytest

# The one skip that CI allows. These tests still run there, on the oldest Python.
NO_BINDINGS_EXIST = "HTCondor's bindings have no release for this Python"


def bindings(module):
    """`htcondor2` or `classad2`. pyproject.toml says where they are installed."""
    if sys.version_info >= (3, 15):
        return pytest.importorskip(module, reason=NO_BINDINGS_EXIST)
    return pytest.importorskip(module)


def find_python36():
    """The oldest Python that the probe runs on, or None."""
    of_pyenv = sorted(Path.home().glob(".pyenv/versions/3.6*/bin/python3.6"))
    found = os.environ.get("PYTHON36") or next(iter(of_pyenv), None)
    return Path(found).resolve() if found else None


def python36():
    return find_python36() or pytest.skip("needs Python 3.6: name it in $PYTHON36")
