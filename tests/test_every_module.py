"""Much is imported only when it is used. CI runs these on the oldest and the newest Python and libraries."""

import ast
import importlib
import sys

import asyncssh

from support.pool import ROOT

PACKAGES = [each.parent for each in ROOT.glob("*/__init__.py")]
MODULES = sorted(path for package in PACKAGES for path in package.rglob("*.py"))


def name_of(path):
    return ".".join(["condortop", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")


def test_every_module_can_be_imported():
    assert len(MODULES) > 300
    for path in MODULES:
        if path.name != "__main__.py":
            importlib.import_module(name_of(path))


def test_every_script_compiles():
    for path in [*ROOT.glob("*/__main__.py"), *ROOT.glob("scripts/*.py"), *ROOT.glob("benchmarks/**/*.py")]:
        compile(path.read_bytes(), path, "exec")


def library_names_in(path):
    """The dotted names that the module takes from outside condortop and the standard library."""
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            names.update(f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "asyncssh":
            names.add(f"asyncssh.{node.attr}")
    return {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}


def test_nothing_private_is_imported_from_a_library():
    names = {name for path in MODULES for name in library_names_in(path)}
    assert [name for name in names if "._" in name] == []
    # asyncssh's inner modules have plain names, and change in any release.
    of_asyncssh = {name.removeprefix("asyncssh.") for name in names if name.startswith("asyncssh.")}
    assert of_asyncssh and of_asyncssh <= set(asyncssh.__all__)
