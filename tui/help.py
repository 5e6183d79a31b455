"""The help and the command palette, both made from the bindings themselves."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from ..themes.tones import Tone
from ..widgets.base.key_bar import UNBOUND, key_name
from ..widgets.base.page import Page, Paragraph
from ..widgets.base.picker import PickerDialog, PickerOption
from ..widgets.base.sheet import Sheet
from ..widgets.base.spans import toned
from ..widgets.frame.key_page import KeyHint, KeyPage
from .keymap import declared_bindings, import_all_widgets
from .main_screen import MainScreen

_GROUPS = {
    "app": "General",
    "move": "Moving",
    "table": "Tables",
    "log": "Log",
    "logs": "Log",
    "sheet": "Drill-downs",
    "plan": "In a plan",
}
_FIRST = ("General", "Panes", "Moving", "Tables", "Findings", "Actions")
_KEYS, _TITLE = 14, 46
_LEGEND = (
    (
        [("!!", Tone.CRITICAL), (" ! ", Tone.WARNING), ("i", Tone.INFO)],
        "A critical finding, a warning or a note applies",
    ),
    ([("0.9", Tone.PLAIN), ("/1", Tone.MUTED)], "Really used, and given to the slot"),
    ([("●", Tone.GOOD), (" ! ", Tone.WARNING), ("✗", Tone.CRITICAL)], "A daemon runs, is in doubt, or is down or hung"),
    ([("!claim", Tone.WARNING), (" ✗run", Tone.CRITICAL)], "Work is held up at that stage, and a finding says why"),
    ([("startd 40s!", Tone.WARNING)], "That source is overdue or has failed, so its facts are old"),
    ([("unseen", Tone.MUTED)], "A blind spot: what could not be seen, which is not the same as well"),
)

# The first page has these in this order, each on one line, and then whatever else works.
_HINTS = (
    ("Move", "move.down move.up"),
    ("Move along the map", "map.left map.right"),
    ("Colour the map; group it", "map.colour map.group"),
    ("Where would a job fit?", "map.fit"),
    ("Open the row", "table.open"),
    ("Clear the filter", "table.clear-filter"),
    ("Back", "pane.back sheet.back"),
    ("Filter", "table.filter"),
    ("Plan the remedy", "actions.remedy"),
    ("Act on the row or the marks", "actions.kill"),
    ("Why? The job's story", "why.open"),
    ("A shell in the job or host", "actions.shell"),
    ("Dismiss the finding", "findings.dismiss"),
    ("Bring back the dismissed", "findings.restore"),
    ("Silence this error for good", "findings.silence"),
    ("Go to a pane", "pane.slots pane.processes pane.findings pane.log"),
    ("Next pane", "pane.next"),
    ("Zoom the pane, or show all", "pane.zoom"),
    ("Next view", "pool.view"),
    ("Pool, Jobs, Users", "pool.machines pool.jobs pool.users"),
    ("Waste, Trends", "pool.waste pool.trends"),
    ("Map; out of service", "pool.map pool.service"),
    ("What happened since…", "since.open"),
    ("The machine's settings", "settings.show"),
    ("This machine's own slots", "pool.own-slots"),
    ("Fold one row, or all", "table.toggle-fold table.fold-all"),
    ("Sort by a column; invert", "table.sort table.sort-back table.invert"),
    ("Mark one row, or all", "table.mark table.mark-all"),
    ("Add a ClassAd column", "table.column"),
    ("Copy the row", "table.copy"),
    ("Only my jobs, or everyone's", "queue.mine"),
    ("Group by batch or by reason", "queue.group"),
    ("Compare the machines", "settings.compare"),
    ("The job's shadow, or starter", "pool.shadow pool.starter"),
    ("Sample the process's stack", "process.stack"),
    ("Open one host, or all", "hosts.open hosts.open-all"),
    ("Choose an open machine", "machines.choose machines.next machines.previous"),
    ("Explain the log line", "log.explain"),
    ("Next or previous error", "log.next-error log.previous-error"),
    ("Find in the log", "log.search"),
    ("Next or previous match", "log.next-match log.previous-match"),
    ("Choose a log, or merge all", "log.choose log.merge"),
    ("Fetch the machine's logs", "log.fetch"),
    ("Pause the log; wrap it", "log.pause log.wrap"),
    ("Pause; step in time", "time.pause time.back time.forward"),
    ("Show the audit log", "actions.audit"),
    ("Show the rescues", "actions.rescues"),
    ("Pending token requests", "actions.tokens"),
    ("Ask the daemons again now", "app.refresh"),
    ("Every command, by name", "app.palette"),
    ("Quit", "app.quit"),
)
# These are variants of keys that the first page has, so only the full list names them.
_LESSER = ("move.", "time.", "table.fold", "table.unfold", "pane.previous", "app.help", "app.interrupt", "app.suspend")


class KeyEntry(NamedTuple):
    group: str
    id: str
    keys: str
    title: str


def _shown_keys(keys: str) -> str:
    return " ".join(key_name(key.strip()) if len(key.strip()) > 1 else key.strip() for key in keys.split(","))


def key_map(main: MainScreen) -> list[KeyEntry]:
    entries = {
        name: KeyEntry(command.group, name, _shown_keys(main.keys_of(name)), command.title)
        for name, command in main.commands.items()
    }
    import_all_widgets()  # the keys of a dialog that has not been opened yet
    for binding in declared_bindings():
        name = binding.id or ""
        prefix = name.partition(".")[0]
        keys = _shown_keys(main.chosen_keys.get(name, binding.key).removeprefix(UNBOUND))
        entries.setdefault(name, KeyEntry(_GROUPS.get(prefix, prefix.capitalize()), name, keys, _title(binding)))
    return sorted(entries.values(), key=_group_order)


def _group_order(entry: KeyEntry) -> tuple[int, str]:
    if entry.group in _FIRST:
        return _FIRST.index(entry.group), entry.group
    return len(_FIRST), entry.group


def _title(binding: Binding) -> str:
    return binding.tooltip or binding.description


def _paragraphs(entries: Iterable[KeyEntry], with_ids: bool) -> Iterable[Paragraph]:
    group = None
    for entry in entries:
        if entry.group != group:
            yield from (Paragraph(), Paragraph(toned(group := entry.group, Tone.STRONG)))
        keys, title = f"  {entry.keys:{_KEYS}} ", f"{entry.title:{_TITLE}} "
        yield Paragraph([(keys, Tone.KEY), (title, Tone.PLAIN), (entry.id * with_ids, Tone.MUTED)], _KEYS + 3)


def _signs() -> Iterable[Paragraph]:
    yield Paragraph()
    for sign, meaning in _LEGEND:
        padding = " " * (_KEYS + 1 - sum(len(text) for text, _ in sign))
        yield Paragraph([("  ", Tone.PLAIN), *sign, (padding + meaning, Tone.PLAIN)], _KEYS + 3)


def _keys_that_work(main: MainScreen, screen: Screen[Any]) -> dict[str, KeyHint]:
    """The keys that do something on that screen now, by their bindings' ids. Each has only its first key."""
    found: dict[str, KeyHint] = {}
    for key, (_, binding, enabled, _) in screen.active_bindings.items():
        command = main.commands.get(binding.id or "")
        if not (binding.id and enabled) or key == UNBOUND or (command and main.lacks_live(command)):
            continue
        title = _title(binding)
        found.setdefault(binding.id, KeyHint(key_name(key), title, binding.description or title))
    return found


def _hints(working: dict[str, KeyHint]) -> list[KeyHint]:
    hints: list[KeyHint] = []
    named: set[str] = set()
    for title, words in _HINTS:
        names = words.split()
        named.update(names)
        if keys := dict.fromkeys(working[name].keys for name in names if name in working):
            hints.append(KeyHint(" ".join(keys), title, title))
    return hints + [hint for name, hint in working.items() if name not in named and not name.startswith(_LESSER)]


def help_sheet(main: MainScreen, below: Screen[Any]) -> Sheet:
    tabs = {
        "Here": KeyPage(_hints(_keys_that_work(main, below))),
        "All keys": Page(list(_paragraphs(key_map(main), below.size.width >= 100))),
        "Signs": Page(list(_signs())),
    }
    sheet = Sheet("Keys", tabs)
    sheet.id = "help"
    return sheet


async def run_palette(main: MainScreen, screen: Screen[Any]) -> None:
    """Offers all that can be done here, with or without a key."""
    offers: dict[str, PickerOption] = {}
    known = {entry.id: entry for entry in key_map(main)}

    def offer(name: str, node: DOMNode, action: str) -> None:
        entry = known[name]
        offers.setdefault(
            name, PickerOption(f"{entry.group}: {entry.title}", (action, node), toned(entry.keys, Tone.KEY))
        )

    for name, command in main.commands.items():
        if screen is main and command.when() and not main.lacks_live(command):
            offer(name, main, f"command('{name}')")
    for node, binding, enabled, _ in screen.active_bindings.values():
        if binding.id in main.commands:
            continue
        if enabled and binding.id in known and not binding.id.startswith(("move.", "app.palette", "app.interrupt")):
            offer(binding.id, node, binding.action)
    app = main.controller.app
    if chosen := await app.push_screen_wait(PickerDialog[tuple[str, DOMNode]]("Commands", list(offers.values()))):
        await app.run_action(*chosen)
