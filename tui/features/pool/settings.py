"""The settings view: one machine's configuration as its master has it, or what differs between machines."""

import asyncio
from collections.abc import Sequence

from ....model.names import short_host
from ....model.order import name_order
from ....model.pool import ConfigEntry
from ....model.problem import Problem
from ....model.settings import Variant, differences
from ....model.state import State
from ....model.text import counted, listed
from ....sources.ads.query import CONFIG_ENTRY, Query, QuerySource
from ....themes.tones import Tone
from ....widgets.base.spans import toned
from ....widgets.pool.settings import Row, SettingsPage
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions

NAME = "settings"
_MOST_MACHINES = 500
_AT_ONCE = 4


class SettingsView(ViewContent):
    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._page = SettingsPage(self._open)
        self._captions = Captions()
        self._reading: asyncio.Task[None] | None = None
        self._asked = False  # since the view was last turned to
        self._host: str | None = None  # None while the differences between machines are shown

    @property
    def widget(self) -> SettingsPage:
        return self._page

    def show(self, state: State) -> None:
        if not self._asked:
            self.show_chosen()

    def show_chosen(self) -> None:
        host = self._controller.selection.host
        if not host and (machine := self._controller.machine):
            host = machine.name
        self._turn_to(host)

    def toggle(self) -> None:
        if self._host:
            self._turn_to(None)
        else:
            self.show_chosen()

    def _open(self, row: Row) -> None:
        if isinstance(row, Variant):
            self._page.table.set_filter(row.name)
            self._turn_to(row.hosts[0])
        else:
            self._page.table.action_fold()

    def _turn_to(self, host: str | None) -> None:
        self._host, self._asked = host, True
        self._page.table.host = host
        if self._reading:
            self._reading.cancel()
        self._page.table.empty = toned("Asking…", Tone.MUTED)
        self._page.table.set_rows([])
        self._controller.spawn(self._read(host))
        self._controller.show_view(NAME)

    async def _read(self, host: str | None) -> None:
        self._reading = asyncio.current_task()
        table = self._page.table
        try:
            if host:
                await self._read_one(host)
            else:
                await self._compare()
        except Problem as problem:
            table.empty = toned(f"The settings could not be read: {problem}", Tone.WARNING)
        table.redraw()

    async def _ask(self, source: QuerySource, host: str) -> Sequence[ConfigEntry]:
        """Asks a host's master for its settings. An opened machine asks its own, which needs no collector."""
        machine = self._controller.state.machine(host)
        query = Query("settings", source, CONFIG_ENTRY, kind="master", daemon=host)
        asker = machine.key if machine and machine.time else None
        return (await self._controller.engine.query(query, asker)).rows

    async def _read_one(self, host: str) -> None:
        title = f"Settings of {short_host(host)}"
        self._captions.set(self._page, title, "")
        entries = await self._ask(QuerySource.CONFIG, host)
        self._page.table.empty = toned("Its master tells of no setting.", Tone.MUTED)
        entries = sorted(entries, key=lambda each: (each.where.startswith("<"), each.name.upper()))
        self._page.table.set_rows(entries)
        in_files = sum(not each.where.startswith("<") for each in entries)
        self._captions.set(self._page, title, f"{in_files:,} from files, then {len(entries) - in_files:,} defaults")

    async def _compare(self) -> None:
        engine, table = self._controller.engine, self._page.table
        self._captions.set(self._page, "Settings that differ", "")
        engine.watch_pool()
        await engine.until(lambda state: state.pool and state.pool.complete, 60)
        hosts = sorted(engine.state.pool.machines if engine.state.pool else (), key=name_order)
        if len(hosts) < 2:
            raise Problem("the collector lists fewer than two execute machines")
        waiting = iter(hosts[:_MOST_MACHINES])
        settings: dict[str, Sequence[ConfigEntry]] = {}
        silent: dict[str, Problem] = {}

        async def ask_the_next() -> None:
            for host in waiting:
                try:
                    settings[host] = await self._ask(QuerySource.CHANGED_CONFIG, host)
                except Problem as problem:
                    silent[host] = problem
                note = f"{len(settings):,} of {counted(len(hosts), 'machine')} compared"
                if silent:
                    note += f"; no answer from {listed([short_host(each) for each in silent], most=3)}"
                self._captions.set(self._page, "Settings that differ", note)

        await asyncio.gather(*(ask_the_next() for _ in range(_AT_ONCE)))
        if len(settings) < 2:
            raise next(iter(silent.values()))
        table.empty = toned(f"The {len(settings):,} machines that answered have the same settings.", Tone.MUTED)
        table.set_rows(differences({host: settings[host] for host in hosts if host in settings}))
