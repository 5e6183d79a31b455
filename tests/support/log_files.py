"""Reads log files as `--logs` does, and spoils them as mail programs, editors and terminals do."""

import asyncio
import re
import tarfile
import textwrap
from pathlib import Path

from condortop.diagnosis.runner import Runner
from condortop.model.state import Mode, State
from condortop.model.tuning import Tuning
from condortop.sources.files.source import FileSource
from condortop.sources.parsing.parser import LogParser

ROOT = Path(__file__).resolve().parents[2]
CAPTURE = ROOT / "benchmarks" / "pool_logs.tar.xz"
CASES = sorted(each.parent for each in (ROOT / "tests" / "cases").glob("*/expect.json"))


def captured(name):
    """A file of the test pool's, such as `faults/head/SchedLog`."""
    with tarfile.open(CAPTURE) as capture:
        return capture.extractfile(name).read()


def unpack_capture(folder, moment="faults"):
    with tarfile.open(CAPTURE) as capture:
        for member in capture:
            if member.isfile() and member.name.startswith(moment):
                write(folder / member.name.partition("/")[2], capture.extractfile(member).read())
    return folder


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def parse(data, source="StartLog", **options):
    parser = LogParser(source, **options)
    return parser.feed(data.encode() if isinstance(data, str) else data) + parser.finish()


class Collected:
    """A sink that keeps all it is told."""

    def __init__(self):
        self.records, self.machines, self.progress = [], {}, []

    def read(self, records):
        self.records += records

    def show(self, machine):
        self.machines[machine.key] = machine

    def report_progress(self, progress):
        self.progress.append(progress)

    @property
    def texts(self):
        return [record.text for record in self.records]

    @property
    def blind_spots(self):
        return [spot for machine in self.machines.values() for spot in machine.blind_spots]

    @property
    def findings(self):
        rules = Runner(Tuning(), live=False)
        rules.logs.feed(self.records)
        return rules.judge(State(Mode.FILES, max(record.time for record in self.records))).findings


def read(*paths, interest=None):
    sink = Collected()
    asyncio.run(FileSource(paths, interest).run(sink))
    return sink


def wrapped(text, width, **options):
    """At blanks, as mail programs do."""
    options = {"break_long_words": False, "break_on_hyphens": False, "expand_tabs": False, **options}
    lines = (textwrap.wrap(line, width, replace_whitespace=False, **options) or [""] for line in text.split("\n"))
    return "\n".join(part for parts in lines for part in parts)


def folded(text, width):
    """In mid-word, as a terminal does."""
    return "\n".join(line[at : at + width] for line in text.split("\n") for at in range(0, len(line) or 1, width))


def quoted(text, mark="> "):
    return "".join(mark + line for line in text.splitlines(keepends=True))


def glued(text):
    """Every other daemon line loses its newline."""
    breaks = [each.start() for each in re.finditer(r"(?m)^\d\d?/\d\d?[/ ].*\n(?=\d\d?/\d\d?[/ ])", text)][::2]
    ends = {text.index("\n", at) for at in breaks}
    return "".join(char for at, char in enumerate(text) if at not in ends)
