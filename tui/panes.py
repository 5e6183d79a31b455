"""The header and the four panes: what each shows of a state."""

from collections.abc import Callable, Sequence

from textual.widget import Widget

from ..model.finding import Finding
from ..model.machine import Machine
from ..model.names import short_host
from ..model.pool import Pool
from ..model.state import Mode, State
from ..themes.tones import Tone
from ..widgets.base.marks import Marks
from ..widgets.base.notice import Notice, all_clear, why_no_rows
from ..widgets.base.page import Page, Paragraph
from ..widgets.base.pane import Pane
from ..widgets.base.selection import Selection
from ..widgets.base.spans import Cell, spans_of, text_of, toned, width_of
from ..widgets.findings.pane import FindingsView
from ..widgets.frame.flow_strip import FlowStrip
from ..widgets.frame.header import MachineHeader, ScreenState
from ..widgets.frame.view_titles import ViewTitle, ViewTitles
from ..widgets.logs.pane import LogPane
from ..widgets.machine.processes import ProcessTree
from ..widgets.machine.slots import SlotTable
from .feature import View, ViewContent
from .linking import shadow_of

OWN_VIEW = "slots"
_CORNER = 3  # cells of the frame between a title and the edge of its pane
_FINDING_IN_FULL = 12  # lines for the chosen finding, under the list


def machine_time(state: State, machine: Machine | None) -> float:
    """The time that a machine's ages are measured from: its own clock, which stands still when its data does."""
    if machine and machine.time and state.mode is not Mode.FILES:
        return machine.time
    return state.now


def _has_slots(machine: Machine | None) -> bool:
    if machine is None:
        return False
    return machine.is_execute or bool(machine.slots)


def _all_clear(shown: ScreenState) -> Cell:
    if shown.state.findings:
        return toned("Every finding has been dismissed.", Tone.MUTED)
    return all_clear(shown.state)


class Panes:
    def __init__(self, views: Sequence[View], log: Widget | None) -> None:
        self.header = MachineHeader()
        self.flow = FlowStrip()
        self.notice = Notice()
        self.slots = SlotTable()
        self.processes = ProcessTree()
        self.findings = FindingsView()
        self.views = {view.name: view for view in views}
        self.view = OWN_VIEW
        self.view_titles = ViewTitles()
        self.offered = [OWN_VIEW]  # the views that have something to show
        self._most_slots = 0
        self._glimpsed = ""
        self._followed: str | None = None  # the finding to which another pane has moved the findings' cursor
        self._pressing = False  # the findings pane holds more than folds and lesser blind spots
        self.by_name = {
            "slots": Pane("slots", 1, "Slots", self.slots, in_border=self.view_titles),
            "processes": Pane("processes", 2, "Processes", self.processes),
            "findings": Pane("findings", 3, "Findings", self.findings),
            "log": Pane("log", 4, "Log", log or Page([Paragraph(toned("No log to show.", Tone.MUTED))])),
        }

    @property
    def in_sight(self) -> ViewContent | None:
        """The view on screen, or None while the machine's own slots are shown."""
        return self.views[self.view].content() if self.view in self.views else None

    def show_view(self, name: str) -> None:
        if name != self.view:
            self.view = name
            self.by_name["slots"].show(self.in_sight.widget if self.in_sight else self.slots)

    def offer_views(self, state: State, machine: Machine | None, key_of: Callable[[str], str]) -> None:
        """Names the other views. An execute node shows them only once the pool was asked about."""
        titles: dict[str, ViewTitle] = {}
        if state.pool is None or _has_slots(machine) or self.view == OWN_VIEW:
            titles[OWN_VIEW] = ViewTitle(key_of("pool.own-slots"), "Slots")
        for view in self.views.values():
            if view.name == self.view or (view.available(state) and not view.is_empty(state)):
                titles[view.name] = ViewTitle(key_of(view.command), view.title or view.name.capitalize())
        self.offered = list(titles)
        del titles[self.view]
        if state.pool is None and self.view == OWN_VIEW:
            titles = {}
        self.view_titles.titles = titles
        self.view_titles.more = ViewTitle(key_of("pool.view"), "More")

    def share_title_row(self, width: int, framed: bool) -> None:
        """Divides the first pane's top border. The other views may take a third of it from the pane's note."""
        pane = self.by_name["slots"]
        row = width - 2 * _CORNER if framed else width - _CORNER
        beside_title = row - pane.title_width
        pane.keep_title_within(row - self.view_titles.width_in(min(beside_title, row // 3)))
        taken = self.view_titles.fit(row - pane.written_width)
        right_edge = width - _CORNER if framed else width - 1
        self.view_titles.styles.offset = (right_edge - taken, -1)

    def show(self, shown: ScreenState, marks: Marks, remedy_key: str) -> None:
        state, machine = shown.state, shown.machine
        now = machine_time(state, machine)
        self.header.show(shown)
        is_about_the_pool = shown.on_pool or not _has_slots(machine)
        self.flow.show(state.flow if is_about_the_pool else (), state.findings)
        self.notice.show(state, machine)
        self.slots.pool = state.pool or Pool()
        where = ""
        if machine and machine.name:
            where = f" on {short_host(machine.name)}"
        for table, name in ((self.slots, "slots"), (self.processes, "processes")):
            table.empty = toned(why_no_rows(state, machine, name), Tone.MUTED)
            table.show(machine, marks, now)
            self.by_name[name].caption(table, name.capitalize() + where, table.note)
        if self.in_sight:
            self.in_sight.show(state)
        self._show_findings(shown, remedy_key)
        if machine:
            self._glimpse_gravest(shown.findings, machine)

    def _show_findings(self, shown: ScreenState, remedy_key: str) -> None:
        state, table = shown.state, self.findings.table
        table.empty = _all_clear(shown)
        other_hosts = {row.host for row in (*shown.findings, *state.blind_spots)} - {None}
        has_daemon_down = False
        if machine := shown.machine:
            other_hosts.discard(machine.name)
            has_daemon_down = any(daemon.pid is None for daemon in machine.daemons)
        wanted = {"host": other_hosts or len(state.machines) > 1, "age": shown.findings}
        table.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        if not isinstance(table.current, Finding) and not table.has_focus:
            table.stay_on_top = True  # a finding must not arrive behind a blind spot
        self.findings.show(shown.findings, state, shown.user, remedy_key)
        if all(finding.id != self._followed for finding in shown.findings):
            self._stop_following()
        self._pressing = (
            self.findings.has_finding or has_daemon_down or any(spot.blocking for spot in state.blind_spots)
        )

    def _glimpse_gravest(self, findings: Sequence[Finding], machine: Machine) -> None:
        """Scrolls the slot and the process of a new gravest finding into view."""
        gravest = max(findings, key=lambda finding: (finding.active, finding.severity.rank), default=None)
        if gravest and gravest.host == machine.name and gravest.id != self._glimpsed:
            self._glimpsed = gravest.id
            self.slots.glimpse(lambda slot: slot.name == gravest.subject)
            self.processes.glimpse(lambda process: process.pid == gravest.pid)

    def sentences(self) -> dict[str, str]:
        """What each pane that has no rows says in their place."""
        said: dict[str, str] = {}
        if self.view == OWN_VIEW and not self.slots.has_rows:
            said["slots"] = text_of(self.slots.empty)
        if not self.processes.has_rows:
            said["processes"] = text_of(self.processes.empty)
        if not self.findings.count:
            said["findings"] = spans_of(self.findings.table.empty or "Looking…")[0][0]  # without what it covers
        log = self.by_name["log"].view
        if isinstance(log, LogPane) and log.empty and not (log.filter or log.search or log.window.busy):
            said["log"] = log.empty
        return said

    def needs(self, enlarged: str, width: int, framed: bool) -> dict[str, int]:
        """The most lines that each pane can use. Slots count at their peak, so that the layout does not jump."""
        needs: dict[str, int] = {}
        if not self.findings.count:  # the all-clear, and as much as fits of what it covers
            needs["findings"] = 6 if enlarged == "findings" else 1 + (self.view == OWN_VIEW)
        elif enlarged != "findings":
            needs["findings"] = self.findings.count + _FINDING_IN_FULL * self._pressing
        elif framed:
            needs["findings"] = self.findings.count + _FINDING_IN_FULL
        if not self.processes.has_rows:
            needs["processes"] = 1 + (len(text_of(self.processes.empty)) > 76)
        if self.view == OWN_VIEW:
            self._most_slots = max(self._most_slots, self.slots.count) if self.slots.count else 0
            needs["slots"] = self._most_slots + 2
        if not framed:
            for name, sentence in self.sentences().items():
                room = width - self.by_name[name].title_width - 2 * _CORNER
                if name != enlarged and width_of(sentence) <= room:
                    needs[name] = 0
        return needs

    def point_at(self, selection: Selection, machine: Machine | None, insist: bool) -> None:
        """Moves the other panes' cursors. Only with `insist` do folds, filters and the view give way."""
        process = selection.process
        if selection.pane != "slots":
            self._point_first_pane_at(selection, insist)
        if machine and not process and selection.job:
            process = shadow_of(machine, selection.job)
        if process and selection.pane != "processes":
            key = process.key
            self.processes.select(lambda each: each.key == key, insist)
        self._point_findings_at(selection, insist)

    def _point_findings_at(self, selection: Selection, insist: bool) -> None:
        table, finding = self.findings.table, selection.finding
        if selection.pane == "findings":
            self._followed = None
        elif finding and table.select(lambda row: isinstance(row, Finding) and row.id == finding.id, insist):
            self._followed = finding.id
        else:
            self._stop_following()

    def _stop_following(self) -> None:
        """A cursor that only followed another pane's returns to the gravest finding, so that this stays in sight."""
        table = self.findings.table
        if self._followed and not table.has_focus:
            table.select(lambda _: True)
            table.stay_on_top = True
        self._followed = None

    def _point_first_pane_at(self, selection: Selection, insist: bool) -> None:
        is_in_view = False
        if insist and self.in_sight:
            is_in_view = self.in_sight.select(selection)
        if (slot := selection.slot) is None:
            return
        is_own_slot = self.slots.select(lambda each: each.full_name == slot.full_name, insist)
        if is_own_slot and insist and not is_in_view:
            self.show_view(OWN_VIEW)
