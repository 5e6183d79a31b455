"""Enter on a row: its ClassAds, its process, its sandbox and its output, each asked for only while it is in sight."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from textual.widget import Widget

from ..model.problem import Problem
from ..model.state import Mode
from ..model.text import size
from ..model.wait_words import wait_phrase
from ..sources.remote.details import ProcessDetails
from ..sources.remote.protocol import Args, Data
from ..themes.tones import Tone
from ..widgets.base.facts import FactRow, FactsView, classad_value
from ..widgets.base.selection import Selection
from ..widgets.base.sheet import Sheet
from ..widgets.base.spans import Span, joined, toned
from ..widgets.base.table import Table
from ..widgets.findings.page import FindingPage, finding_title
from ..widgets.machine.process_facts import process_facts
from ..widgets.machine.processes import process_name
from ..widgets.machine.resources import resource_facts
from ..widgets.machine.sandbox import GrowingFile, SandboxFile, SandboxTable
from . import drill_calls as calls
from .drill_calls import AdQuestion, ProbeQuestion, SandboxQuestion
from .feature import ScreenController
from .linking import is_log_line

Load = Callable[[], Awaitable[str]]  # fills a tab, and returns a line that says where the content came from
_ONCE = 0.0
_SANDBOX_INTERVAL = 4.0
_OUTPUT_INTERVAL = 1.0
_FARTHEST_BEHIND = 256 << 10  # bytes; a file that has run further ahead is taken up at its end


class LiveSheet(Sheet):
    def __init__(self, controller: ScreenController, title: list[Span]) -> None:
        self._tabs: dict[str, Widget] = {}
        self._loads: dict[str, tuple[Load, float]] = {}
        self._controller = controller
        super().__init__(title, self._tabs)

    def add(self, name: str, widget: Widget, load: Load | None = None, every: float = _ONCE) -> None:
        self._tabs[name] = widget
        if load:
            self._loads[name] = (load, every)

    def tab_shown(self, name: str) -> None:
        self.status.say("")
        self.run_worker(partial(self._keep_loaded, name), exclusive=True)

    async def _keep_loaded(self, name: str) -> None:
        while name in self._loads:
            load, every = self._loads[name]
            try:
                self.status.say(toned(await load(), Tone.MUTED))
            except Problem as problem:
                self._fail(name, str(problem))
            if every == _ONCE:
                return
            await asyncio.sleep(every)

    def _fail(self, name: str, why: str) -> None:
        """Shows why a tab could not be loaded, and keeps what it showed before."""
        self.status.say(toned(why, Tone.WARNING))
        for part in self.tabs[name].walk_children(with_self=True):
            if isinstance(part, Table):
                part.empty = ""
                part.redraw()
            elif isinstance(part, GrowingFile) and part.offset_read is None:
                part.show([])

    async def ask(self, question: ProbeQuestion[Args, Data]) -> Data:
        if self._controller.state.mode is Mode.LIVE and not self._controller.is_live:
            raise Problem("This was not kept from the past", "Return to the present to ask the machine.")
        return await self._controller.engine.ask(question.host, question.call, question.args)

    def add_ad(self, tab: str, call: AdQuestion | None) -> None:
        if call is None:
            return
        view = FactsView()

        async def load() -> str:
            ad = await self.ask(call)
            facts = {name: FactRow(name, classad_value(value)) for name, value in ad["attributes"]}
            view.show(sorted(facts.values(), key=lambda fact: fact.name.lower()))
            passed_over = "".join(f"; {why}" for why in ad["passed_over"])
            return f"{len(facts)} attributes, from the {ad['origin']}{passed_over}"

        self.add(tab, view, load)

    def add_file(self, tab: str, listing: SandboxQuestion, name: str) -> None:
        page = GrowingFile()
        offset: int | None = None

        async def load() -> str:
            nonlocal offset
            piece = await self.ask(calls.sandbox_read(listing, name, offset))
            end, length = piece["end"], piece["size"]
            page.extend(piece["text"], piece["offset"], end)
            offset = end if length - end < _FARTHEST_BEHIND else None
            return f"{name}, {size(length)}, followed live"

        self.add(tab, page, load, _OUTPUT_INTERVAL)


class DrillDown(LiveSheet):
    def __init__(self, controller: ScreenController, selection: Selection) -> None:
        super().__init__(controller, _title(selection))
        self._selection = selection
        state = controller.state
        self._listing = calls.sandbox_list(state, selection)
        self._finding = FindingPage(selection.finding, state.now) if selection.finding else None
        if self._finding and selection.pane == "findings":
            self.add("Finding", self._finding)
        if selection.pane == "processes":
            self._add_process()
        if state.mode is not Mode.FILES:
            self.add_ad("Slot ad", calls.slot_ad(state, selection))
            self.add_ad("Job ad", calls.job_ad(state, selection))
        if selection.pane != "processes":
            self._add_process()
        if self._listing and state.mode is not Mode.FILES:
            self._add_sandbox(self._listing)
            self._add_resources(self._listing)
        if self._finding and selection.pane != "findings":
            self.add("Finding", self._finding)

    def _add_process(self) -> None:
        process, call = self._selection.process, calls.process_details(self._controller.state, self._selection)
        if not (process and call):
            return
        view = FactsView(tree=True)
        details: list[FactRow] = []

        async def load() -> str:
            latest = process
            if machine := self._controller.state.machine(call.host):
                now = machine.processes.get(process.pid)
                if now and now.key == process.key:
                    latest = now
            if not details:
                view.show(process_facts(latest))
            reply = await self.ask(call)
            details[:] = _detail_facts(reply)
            latest = latest._replace(argv=tuple(reply["argv"]) or latest.argv)
            view.show(process_facts(latest, wait_phrase(reply.get("waits"))) + details)
            return reply["hidden"] or ""

        self.add("Process", view, load, max(2.0, self._controller.engine.config.interval))

    def _add_resources(self, listing: SandboxQuestion) -> None:
        view = FactsView(tree=True)

        async def load() -> str:
            machine = self._controller.state.machine(listing.host)
            slots = machine.slots if machine else ()
            slot = next((each for each in slots if each.starter == listing.args["starter"]), None)
            if not (machine and slot):
                raise Problem("The job's starter has ended, or has no slot")
            view.show(resource_facts(slot, machine))
            return ""

        self.add("Resources", view, load, self._controller.engine.config.interval)

    def _add_sandbox(self, listing: SandboxQuestion) -> None:
        table = SandboxTable()

        async def load() -> str:
            reply = await self.ask(listing)
            table.show([SandboxFile(**entry) for entry in reply["files"]])
            if reply["truncated"]:
                return f"{reply['path']}: only the first files are listed"
            return reply["path"]

        self.add("Sandbox", table, load, _SANDBOX_INTERVAL)
        for tab, name in calls.STREAMS.items():
            self.add_file(tab, listing, name)

    def on_table_opened(self, event: Table.Opened) -> None:
        if isinstance(event.table, SandboxTable) and (file := event.table.current) and self._listing:
            if not file.mode.startswith("-"):
                self._controller.tell(f"{file.name} is not a plain file, so it is not opened.")
                return
            sheet = LiveSheet(self._controller, joined([_title(self._selection), toned(file.name, Tone.STRONG)]))
            sheet.add_file("file", self._listing, file.name)
            self._controller.app.push_screen(sheet)
        elif self._finding and event.table is self._finding.table and (row := self._finding.table.current):
            self.dismiss()
            self._controller.select(self._selection)
            if is_log_line(row.evidence):
                self._controller.reveal(self._finding.finding, row.evidence)
                self._controller.focus_pane("log")
            elif row.evidence.source == "processes":
                self._controller.focus_pane("processes")


def _detail_facts(reply: ProcessDetails) -> list[FactRow]:
    """The rows for what the machine reported beyond the process table."""
    single = {
        "Wait channel": reply["wait_channel"],
        "Executable": reply["executable"],
        "Folder": reply["cwd"],
        "Threads": reply["threads"],
    }
    if io := reply["io"]:
        single["I/O"] = "{} read, {} written".format(*map(size, io))
    files = [FactRow(f"fd {number}", target, group="files") for number, target in reply["files"]]
    sockets = [FactRow(str(number), ends, group="sockets") for number, ends in enumerate(reply["sockets"], 1)]
    return [
        *(FactRow(name, str(value)) for name, value in single.items() if value is not None),
        *(
            FactRow(name, str(len(parts)), parts)
            for name, parts in (("Open files", files), ("Sockets", sockets))
            if parts
        ),
    ]


def _title(selection: Selection) -> list[Span]:
    parts: list[list[Span]] = []
    if selection.finding:
        parts.append(finding_title(selection.finding))
    if selection.slot_name:
        parts.append(toned(selection.slot_name, Tone.ACCENT))
    if selection.job:
        parts.append(toned(f"job {selection.job}", Tone.JOB))
    if process := selection.process:
        parts.append(toned(f"{process_name(process)} {process.pid}", Tone.STRONG))
    if selection.host:
        parts.append(toned(selection.host, Tone.MUTED))
    return joined(parts)


def open_drill_down(controller: ScreenController, selection: Selection) -> None:
    sheet = DrillDown(controller, selection)
    if sheet.tabs:
        controller.app.push_screen(sheet)
    elif controller.state.mode is Mode.FILES:
        controller.tell("Logs hold no ClassAds or sandboxes.")
    else:
        controller.tell("Nothing more to show.")
