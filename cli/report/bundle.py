"""Writes a report: as one text, or as an archive when the file's name asks for one."""

import importlib
import io
import os
import shutil
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from ...model.problem import Problem
from ...sources.files.bundle_text import file_date, heading

_COMPRESSORS = {".tgz": "gzip", ".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


class ReportedLog(NamedTuple):
    host: str | None
    name: str
    last: float  # the time of its last record
    text: str

    @property
    def path(self) -> str:
        return f"{self.host}/{self.name}" if self.host else self.name


class Bundle(NamedTuple):
    summary: str
    logs: Sequence[ReportedLog]

    def write(self, file: IO[bytes], name: str) -> None:
        suffix = Path(name).suffix.lower()
        if suffix == ".zip":
            with zipfile.ZipFile(file, "w") as archive:
                for path, date, data in self._members():
                    member = zipfile.ZipInfo(path, max(time.localtime(date)[:6], (1980, 1, 1, 0, 0, 0)))
                    archive.writestr(member, data, zipfile.ZIP_DEFLATED)
        elif suffix in (".tar", ".tgz") or (suffix in _COMPRESSORS and ".tar." in name.lower()):
            with _compressed(file, suffix) as stream, tarfile.open(fileobj=stream, mode="w|") as archive:
                for path, date, data in self._members():
                    member = tarfile.TarInfo(path)
                    member.size, member.mtime = len(data), int(date)
                    archive.addfile(member, io.BytesIO(data))
        else:
            with _compressed(file, suffix) as stream:
                stream.write(_encoded(self.summary))
                for log in self.logs:
                    stream.write(_encoded(f"\n{heading(log.path, log.last)}{log.text}"))

    def _members(self) -> Iterator[tuple[str, float, bytes]]:
        yield "summary.txt", time.time(), _encoded(self.summary)
        for log in self.logs:
            yield f"logs/{log.path}", file_date(log.last), _encoded(log.text)


class ReportFile:
    """The file that a report is written to.

    It fails before the work if it cannot be written, and replaces an earlier file only with a whole report.
    """

    def __init__(self, name: str, inputs: Sequence[str]) -> None:
        self._name = name
        self.is_stdout = name in ("-", "/dev/stdout")
        self._is_device = self.is_stdout or (os.path.exists(name) and not os.path.isfile(name))
        if os.path.isdir(name):
            raise Problem(f"{name} is a folder", "Give -o the name of a file, such as report.txt.")
        if any(os.path.exists(each) and os.path.exists(name) and os.path.samefile(each, name) for each in inputs):
            raise Problem(f"{name} is the report's own input", "Give -o another name.")
        try:
            folder = None
            if not self._is_device:
                folder = os.path.dirname(name) or "."
            descriptor, draft = tempfile.mkstemp(prefix=".condortop-", dir=folder)
        except OSError as error:
            raise self._problem(error) from error
        self._draft, self._file = Path(draft), os.fdopen(descriptor, "wb")

    def __enter__(self) -> "ReportFile":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()
        self._draft.unlink(missing_ok=True)

    def draft(self, bundle: Bundle) -> Path:
        try:
            bundle.write(self._file, self._name)
            self._file.close()
        except OSError as error:
            raise self._problem(error) from error
        return self._draft

    def publish(self) -> int:
        """Puts the draft in its place, and returns its size in bytes."""
        try:
            size = self._draft.stat().st_size
            if self.is_stdout:
                sys.stdout.buffer.write(self._draft.read_bytes())
            elif self._is_device:
                with self._draft.open("rb") as source, open(self._name, "wb") as target:
                    shutil.copyfileobj(source, target)
            else:
                self._draft.replace(self._name)
        except OSError as error:
            raise self._problem(error) from error
        return size

    def _problem(self, error: OSError) -> Problem:
        return Problem(f"Cannot write {self._name}: {error.strerror or error}", "Give -o another place.")


def _compressed(file: IO[bytes], suffix: str) -> IO[bytes]:
    if module := _COMPRESSORS.get(suffix):
        return importlib.import_module(module).open(file, "wb")
    return file


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
