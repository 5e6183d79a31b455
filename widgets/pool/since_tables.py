"""A period's tables: the sums by user, group, batch or machine, the jobs behind them, and what else happened."""

from collections.abc import Callable, Sequence

from ...model.names import short_host
from ...model.since import FATES, Grouping, Happening, JobFate, JobFateRow, Tally
from ...model.text import clock_time
from ...themes.tones import Tone
from ..base.columns import Column
from ..base.filter_words import Field
from ..base.outline import Shape
from ..base.spans import Span, toned
from ..base.table import Table
from .since_text import FATE_TONES, TOPIC_TONES, count_cell, hours_cell, label_of, time_cell, wait_cell

_PRIORITIES: dict[JobFate, int] = {"removed": 3, "retried": 4}


def _when(time: float) -> list[Span]:
    return toned(clock_time(time, pattern="%d %b %H:%M"), Tone.MUTED)


class TallyTable(Table[Tally]):
    def __init__(self, by: Grouping) -> None:
        self.by: Grouping = by
        shape = Shape[Tally](lambda row: (row["name"], row["user"]), lambda row: f"{row['name']} {row['user']}")
        super().__init__(self._make_columns(), shape, stay_on_top=True)

    def show(self, tallies: Sequence[Tally] | None) -> None:
        """None shows nothing, as while the history is being read."""
        jobs = "job of an accounting group" if self.by == "group" else "job"
        self.empty = "" if tallies is None else toned(f"No {jobs} is known to have started or ended.", Tone.MUTED)
        hidden: list[str] = []
        if self.by != "batch":
            hidden.append("owner")
        if self.by == "machine":
            hidden += ["wait", "longest"]
        if not any(each["gpu_seconds"] for each in tallies or ()):
            hidden.append("gpu hours")
        self.hidden_columns = hidden
        self.set_rows(tallies or ())

    def _make_columns(self) -> list[Column[Tally]]:
        def count(fate: JobFate) -> Column[Tally]:
            width, priority = max(6, len(fate)), _PRIORITIES.get(fate, 0)
            return Column[Tally](
                fate, width, lambda row: count_cell(row, fate), lambda row: row[fate], priority, right=True
            )

        def time(name: str, seconds: Callable[[Tally], int], priority: int) -> Column[Tally]:
            return Column[Tally](name, 8, lambda row: time_cell(seconds(row)), seconds, priority, right=True)

        def hours(name: str, seconds: Callable[[Tally], int], priority: int) -> Column[Tally]:
            return Column[Tally](name, 9, lambda row: hours_cell(seconds(row)), seconds, priority, right=True)

        def wait(name: str, seconds: Callable[[Tally], int | None], priority: int) -> Column[Tally]:
            return Column[Tally](name, 7, lambda row: wait_cell(seconds(row)), seconds, priority, right=True)

        return [
            Column[Tally](self.by, 14, lambda row: label_of(self.by, row), lambda row: row["name"], grow=2, most=40),
            Column[Tally]("owner", 8, lambda row: row["user"], lambda row: row["user"], grow=1, most=16),
            *map(count, FATES),
            hours("cpu hours", lambda row: row["cpu_seconds"], 2),
            hours("gpu hours", lambda row: row["gpu_seconds"], 4),
            time("ran", lambda row: row["run_seconds"], 5),
            time("wasted", lambda row: row["wasted_seconds"], 0),
            wait("wait", lambda row: row["median_wait"], 1),
            wait("longest", lambda row: row["longest_wait"], 3),
        ]


def _fate(row: JobFateRow) -> list[Span]:
    times = f" x{row['count']}" if row["count"] > 1 else ""
    return toned(row["fate"] + times, FATE_TONES[row["fate"]])


class FateTable(Table[JobFateRow]):
    def __init__(self) -> None:
        def names(row: JobFateRow) -> str:
            return f"{row['job']} {row['fate']} {row['user']} {row['batch']} {row['machine']}"

        fields = [
            Field[JobFateRow]("reason", lambda row: row["why"]),
            Field[JobFateRow]("user", lambda row: row["user"], is_whole=True),
            Field[JobFateRow]("schedd", lambda row: row["schedd"]),
        ]
        column = Column[JobFateRow]
        columns = [
            column("time", 12, lambda row: _when(row["time"]), lambda row: row["time"]),
            column("job", 7, lambda row: toned(row["job"], Tone.JOB), grow=1, most=12),
            column("fate", 11, _fate, lambda row: row["fate"]),
            column("user", 7, lambda row: row["user"], lambda row: row["user"], 1, grow=1, most=16),
            column("batch", 10, lambda row: row["batch"], lambda row: row["batch"], 3, grow=1, most=24),
            column("machine", 8, lambda row: short_host(row["machine"]), lambda row: row["machine"], grow=1, most=20),
            column("schedd", 8, lambda row: row["schedd"], lambda row: row["schedd"], 4, grow=1, most=24),
            column("ran", 6, lambda row: time_cell(row["seconds"]), lambda row: row["seconds"], 2, right=True),
            column("reason", 20, lambda row: row["why"], lambda row: row["why"], grow=6),
        ]
        super().__init__(columns, Shape[JobFateRow](id, names, fields=fields), stay_on_top=True)

    def show(self, rows: Sequence[JobFateRow]) -> None:
        """Lists the jobs that had trouble first, and then those that completed. The newest of each comes first."""
        self.empty = toned("None of these jobs has ended or been interrupted.", Tone.MUTED)
        if len({row["schedd"] for row in rows}) < 2:
            self.hidden_columns = ["schedd"]
        self.set_rows(sorted(rows, key=lambda row: (row["fate"] == "completed", -row["time"])))


class HappeningTable(Table[Happening]):
    opens = False

    def __init__(self) -> None:
        column = Column[Happening]
        columns = [
            column("time", 12, lambda row: _when(row.time), lambda row: row.time),
            column("kind", 7, lambda row: row.topic.value, lambda row: row.topic.value),
            column("host", 8, lambda row: toned(short_host(row.host), Tone.ACCENT), lambda row: row.host, 0, 1, 24),
            column("event", 30, lambda row: toned(row.text, TOPIC_TONES[row.topic]), grow=6),
        ]
        shape = Shape[Happening](id, lambda row: f"{row.topic.value} {row.host} {row.text}")
        super().__init__(columns, shape, stay_on_top=True)

    def show(self, happenings: Sequence[Happening] | None) -> None:
        """None shows nothing, as while the logs are being read."""
        nothing = toned("No event is known. The summary says which logs were read.", Tone.MUTED)
        self.empty = "" if happenings is None else nothing
        self.set_rows(list(reversed(happenings or ())))
