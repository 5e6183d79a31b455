"""Writes any amount of realistic logs: `python benchmarks/make_logs.py FOLDER MEGABYTES`.

pool_logs.tar.xz holds the log folders and job logs of the three-node test pool, HTCondor 23.9.6, at two moments:
`healthy` after 60 short jobs and a DAG, and `faults` after exec-failure, eviction-loop and schedd-crash as well.
The healthy stretch is repeated with new times, job ids, pids and socket names, and the faulty one comes last.
"""

import re
import sys
import tarfile
from datetime import datetime, timedelta
from pathlib import Path

CAPTURE = Path(__file__).with_name("pool_logs.tar.xz")
ROUND = timedelta(minutes=5)

# The global event log is off by default, and would repeat the jobs' own.
_LEFT_OUT = ("EventLog",)
_VARIABLE = re.compile(
    r"(?P<short>\d\d/\d\d/\d\d \d\d:\d\d:\d\d)|(?P<iso>\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)"
    r"|(?<=^\d\d\d \()(?P<padded>\d{3})(?=\.)"
    r"|(?P<cluster>(?:(?<=[Jj]ob )|(?<=ID is )|(?<=ID: )|(?<=Id: )|(?<=\()|(?<=, )|(?<=ched )|(?<=cted ))[1-9]"
    r'(?=\.\d\d?(?!\.?\d))|(?<=n="Cluster"><i>)\d)'
    r"|(?P<pid>(?:(?<=pid[: =])|(?<=pid = )|(?<=dir_)|(?<=\) \()|(?<=process )|(?<=group = ))\d{2,4}\b)"
    r"|(?P<hex>(?<=\d_)[0-9a-f]{4}(?=[_>]))",
    re.MULTILINE,
)


class Template:
    def __init__(self, text: str) -> None:
        self.variables: dict[tuple[str, str], int] = {}
        self._pattern = _VARIABLE.sub(self._field, text.replace("{", "{{").replace("}", "}}"))

    def _field(self, match: re.Match[str]) -> str:
        return f"{{{self.variables.setdefault((match.lastgroup or '', match[0]), len(self.variables))}}}"

    def fill(self, turn: int, turns: int) -> str:
        return self._pattern.format(*(_value(kind, text, turn, turns) for kind, text in self.variables))


def _value(kind: str, text: str, turn: int, turns: int) -> str:
    if kind == "short":
        moment = datetime.fromisoformat(f"20{text[6:8]}-{text[:2]}-{text[3:5]}{text[8:]}") - ROUND * (turns - turn)
        return f"{moment:%m/%d/%y %H:%M:%S}"
    if kind == "iso":
        return (datetime.fromisoformat(text) - ROUND * (turns - turn)).isoformat(text[10])
    if kind == "pid":
        return str((int(text) + turn * 997) % 4_000_000)
    if kind == "hex":
        return f"{(int(text, 16) + turn * 40503) % 65536:04x}"
    return f"{int(text) + turn * 10:0{3 if kind == 'padded' else 1}}"


def _templates(moment: str) -> dict[str, Template]:
    with tarfile.open(CAPTURE) as capture:
        return {
            member.name.partition("/")[2]: Template(file.read().decode())
            for member in capture
            if member.name.startswith(moment) and not member.name.endswith(_LEFT_OUT)
            if (file := capture.extractfile(member))
        }


def make_logs(folder: Path, megabytes: float) -> list[Path]:
    """Fills a subfolder for each host, and returns the files."""
    healthy, faults = _templates("healthy"), _templates("faults")
    sizes = [sum(len(each.fill(100, 100)) for each in templates.values()) for templates in (healthy, faults)]
    turns = max(0, round((megabytes * 1e6 - sizes[1]) / sizes[0]))
    for name, last in faults.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(healthy[name].fill(turn, turns) for turn in range(turns if name in healthy else 0))
            file.write(last.fill(turns, turns))
    return [folder / name for name in faults]


def repeat_start_log(folder: Path, megabytes: float) -> Path:
    """One StartLog again and again as it is, so that each job seems to run thousands of times."""
    with tarfile.open(CAPTURE) as capture:
        member = capture.extractfile("faults/exec1/StartLog")
        assert member
        text = member.read()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "StartLog").open("wb") as file:
        file.writelines(text for _ in range(round(megabytes * 1e6 / len(text))))
    return folder / "StartLog"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    files = make_logs(Path(sys.argv[1]), float(sys.argv[2]))
    print(f"{sum(file.stat().st_size for file in files) / 1e6:.0f} MB in {len(files)} files")
