"""What happened in a period, and behind each of its rows the jobs."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from ....engine.since import jobs_behind, report_on
from ....model.job_key import JobKey
from ....model.period import FORMS, read_period
from ....model.problem import Problem
from ....model.since import Grouping, PeriodReport, Tally
from ....themes.tones import Tone
from ....widgets.base.page import Page, Paragraph
from ....widgets.base.sheet import Sheet
from ....widgets.base.spans import toned
from ....widgets.base.table import Table
from ....widgets.frame.questions import InputDialog
from ....widgets.pool.since_tables import FateTable, HappeningTable, TallyTable
from ....widgets.pool.since_text import label_of, moment, summary_lines, title_of, unseen_lines
from ...feature import ScreenController
from ..why import show_story

_READING = toned("Reading the history…", Tone.MUTED)


class PeriodSheet(Sheet):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "all_jobs", "Jobs", id="since.jobs", tooltip="From the summary, list the jobs"),
        Binding("s", "ask", "Period", id="since.time", tooltip="Since a given time"),
        Binding("h", "choose('1h')", "Hour", id="since.hour", tooltip="The last hour"),
        Binding("d", "choose('24h')", "Day", id="since.day", tooltip="The last day"),
        Binding("w", "choose('7d')", "Week", id="since.week", tooltip="The last week"),
    ]

    def __init__(self, controller: ScreenController) -> None:
        self._summary, self._events = Page(), HappeningTable()
        self._users, self._batches, self._machines = TallyTable("user"), TallyTable("batch"), TallyTable("machine")
        self._groups = TallyTable("group")
        tallies = {"Users": self._users, "Batches": self._batches, "Machines": self._machines, "Groups": self._groups}
        super().__init__("", {"Summary": self._summary, **tallies, "Events": self._events})
        self._controller = controller
        self._report: PeriodReport | None = None

    def on_mount(self) -> None:
        self.action_choose("24h")

    def action_choose(self, text: str) -> None:
        self.run_worker(self._load(text), exclusive=True)

    def action_ask(self) -> None:
        def choose(text: str | None) -> None:
            if text and text.strip():
                self.action_choose(text)

        self._controller.app.push_screen(InputDialog("Since when?", FORMS, "esc cancels"), choose)

    async def _load(self, text: str) -> None:
        engine = self._controller.engine
        try:
            period = read_period(text, engine.clock())
        except Problem as problem:
            self._controller.complain(problem)
            return
        self._show(None, f"Since {text}")
        self.status.say(_READING)
        try:
            report = await report_on(engine, period)
        except Problem as problem:
            self.status.say(toned(str(problem), Tone.WARNING))
            return
        self._show(report, title_of(report))

    def _show(self, report: PeriodReport | None, title: str) -> None:
        self._report = report
        self.heading.text = title
        self.heading.redraw()
        lines = summary_lines(report, "in the other tabs") if report else ()
        self._summary.show([Paragraph(*line) for line in lines], rewind=True)
        self._users.show(report.users if report else None)
        self._groups.show(report.groups if report else None)
        self._batches.show(report.batches if report else None)
        self._machines.show(report.machines if report else None)
        self._events.show(report.happenings if report else None)
        self.tab_shown(self.tab)

    def tab_shown(self, name: str) -> None:
        """The summary says itself what is missing. Over a table, it must not go unsaid."""
        if self._report and name == "Summary":
            self.status.say()
        elif self._report:
            self.status.say(*(spans for spans, _ in list(unseen_lines(self._report))[:1]))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "all_jobs":
            return self.tab == "Summary"
        return super().check_action(action, parameters)

    def action_all_jobs(self) -> None:
        if self._report and self._report.total:
            self._controller.app.push_screen(FateSheet(self._controller, self._report, None, self._report.total))

    def on_table_opened(self, event: Table.Opened) -> None:
        event.stop()
        table = event.table
        if self._report and isinstance(table, TallyTable) and table.current:
            self._controller.app.push_screen(FateSheet(self._controller, self._report, table.by, table.current))


class FateSheet(Sheet):
    """The jobs behind one row. Enter tells a job's story."""

    def __init__(self, controller: ScreenController, report: PeriodReport, by: Grouping | None, tally: Tally) -> None:
        self._table = FateTable()
        title = "All jobs"
        if by:
            title = f"Jobs of {by} {label_of(by, tally)}"
        super().__init__(f"{title} since {moment(report.since)}", {"Jobs": self._table})
        self._controller = controller
        self._report, self._tally = report, tally
        self._by: Grouping | None = by

    def on_mount(self) -> None:
        self.status.say(_READING)
        self.run_worker(self._load())

    async def _load(self) -> None:
        try:
            fates = await jobs_behind(self._controller.engine, self._report, self._by, self._tally)
        except Problem as problem:
            self.status.say(toned(str(problem), Tone.WARNING))
            return
        notes = [toned(f"Not seen: {what}: {why}", Tone.WARNING) for what, why, _ in fates["blind"][:1]]
        if fates["left_out"]:
            notes.append(toned(f"The newest of each fate are listed, and {fates['left_out']:,} are not.", Tone.MUTED))
        self.status.say(*notes)
        self._table.show(fates["rows"])

    def on_table_opened(self, event: Table.Opened) -> None:
        event.stop()
        if row := self._table.current:
            self._controller.spawn(show_story(self._controller, JobKey(row["schedd"] or None, row["job"])))
