"""Builds dist/condortop-VERSION-linux-MACHINE.tar.gz: the program with its own Python, for this architecture.

Run it with the checkout's .venv/bin/python. It needs micromamba, which fetches conda-forge's Python.
"""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from argparse_manpage.manpage import Manpage

from condortop.cli.arguments import build_parser

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.executable).with_name("uv")
PYTHON = "3.12"
NEWEST_GLIBC = (2, 28)  # Enterprise Linux 8's
UNUSED = (
    *("config-*", "ensurepip", "idlelib", "lib2to3", "pydoc_data", "site-packages", "test", "tkinter", "turtle*"),
    *("sqlite3", "curses", "dbm", "__pycache__"),
    *("_tkinter.*", "_sqlite3.*", "_curses*", "readline.*", "nis.*", "_crypt.*", "_uuid.*", "_test*", "xx*"),
)
LIBRARIES = {"bzip2", "libexpat", "libffi", "liblzma", "libzlib", "openssl"}  # the packages that the rest links to

# A shell script and a Python program at once. -I keeps the user's PYTHON* variables and packages out.
LAUNCHER = """#!/bin/sh
''':'
exec "$(dirname "$(readlink -f "$0")")/../python/bin/python3" -I "$0" "$@"
'''
import sys

from condortop.cli.main import main

sys.exit(main())
"""


def run(*argv: object) -> None:
    subprocess.run([str(word) for word in argv], check=True, cwd=ROOT)


def add_python(top: Path, fetched: Path) -> None:
    run(
        "micromamba",
        "create",
        "-q",
        "-y",
        "-p",
        fetched,
        "--override-channels",
        "-c",
        "conda-forge",
        f"python={PYTHON}",
    )
    python, library = top / "python", f"lib/python{PYTHON}"
    (python / "bin").mkdir(parents=True)
    shutil.copy(fetched / "bin" / "python3", python / "bin")
    shutil.copytree(fetched / library, python / library, ignore=shutil.ignore_patterns(*UNUSED))
    for record in (fetched / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if package["name"] in LIBRARIES:
            for name in package["files"]:
                if re.fullmatch(r"lib/[^/]+\.so[.\d]*", name):
                    shutil.copy(fetched / name, python / name, follow_symlinks=False)
        if package["name"] in {*LIBRARIES, "python"}:
            licences = Path(package["extracted_package_dir"], "info", "licenses")
            shutil.copytree(licences, top / "share" / "licenses" / package["name"])


def add_condortop(top: Path, work: Path) -> None:
    python, packages = top / "python" / "bin" / "python3", top / f"python/lib/python{PYTHON}/site-packages"
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__", "tests")
    source = shutil.copytree(ROOT, work / "source", ignore=leftovers)
    wheels = f"{platform.machine()}-manylinux_{NEWEST_GLIBC[0]}_{NEWEST_GLIBC[1]}"
    options = ["--python", python, "--python-platform", wheels, "--target", packages, "--link-mode", "copy"]
    run(UV, "pip", "install", "-q", *options, "--constraints", "requirements.lock", source)
    shutil.rmtree(packages / "bin")
    for record in packages.glob("*.dist-info/direct_url.json"):  # names a folder of the machine that built it
        record.unlink()
    # Users cannot write there, and unpacking may change the files' times.
    compiling = ["-q", "-j0", "-f", "--invalidation-mode", "unchecked-hash", "-s", top]
    run(python, "-I", "-m", "compileall", *compiling, packages.parent)
    (top / "bin").mkdir()
    (top / "bin" / "condortop").write_text(LAUNCHER)
    (top / "bin" / "condortop").chmod(0o755)


def add_documents(top: Path) -> None:
    about = {"project_name": "condortop", "version": version("condortop"), "description": "a live monitor for HTCondor"}
    (top / "share/man/man1").mkdir(parents=True)
    (top / "share/man/man1/condortop.1").write_text(f"{Manpage(build_parser(), _data=about)}\n")
    shutil.copytree(ROOT / "docs", top / "docs")
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, top)


def too_new(top: Path) -> list[str]:
    """The programs and libraries that need a later glibc."""
    found: list[str] = []
    for path in top.rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        if data.startswith(b"\x7fELF"):
            needed = [(int(major), int(minor)) for major, minor in re.findall(rb"\0GLIBC_(\d+)\.(\d+)", data)]
            if max(needed, default=NEWEST_GLIBC) > NEWEST_GLIBC:
                found.append(str(path.relative_to(top)))
    return found


def for_everyone(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "root", "root"
    entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out-dir", type=Path, default=ROOT / "dist")
    folder: Path = parser.parse_args().out_dir
    if not shutil.which("micromamba"):
        sys.exit("make_archive: micromamba is not on the PATH; conda-forge has it")
    archive = folder / f"condortop-{version('condortop')}-linux-{platform.machine()}.tar.gz"
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        top = work / "condortop"
        add_python(top, work / "fetched")
        add_condortop(top, work)
        add_documents(top)
        if files := too_new(top):
            sys.exit(f"make_archive: these would not run on Enterprise Linux 8: {', '.join(files)}")
        folder.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
            packed.add(top, top.name, filter=for_everyone)
    print(archive)


if __name__ == "__main__":
    main()
