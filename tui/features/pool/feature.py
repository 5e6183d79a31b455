"""Plugs the pool's views into the first pane, and leads from a job to its shadow or starter."""

from collections.abc import Iterable
from functools import partial

from textual.widget import Widget

from ....model.accounting import standings
from ....model.all_clear import pool_sight
from ....model.machine import LinkState, Machine
from ....model.pool import Pool
from ....model.problem import Problem
from ....model.process import Role
from ....model.state import State
from ....model.text import counted, size
from ....sources.ads.pool_health import PRIORITIES
from ....widgets.base.selection import Selection
from ....widgets.pool.machines import MachineTable
from ....widgets.pool.users import UserLine, UserTable, UserTotal, user_totals
from ....widgets.pool.waste import WasteTable
from ...feature import Command, Feature, ScreenController, View
from ...linking import shadow_of
from ...pool_views import Captions, has_pool, pool_of, why_empty
from ..queue.view import QueueView
from .settings import SettingsView
from .trends import TrendsView

_CONNECTING = 60  # seconds; a password may have to be typed


class _PoolView(Widget):
    DEFAULT_CSS = "_PoolView { height: 1fr; }"


def _is_unclaimed(state: State) -> bool:
    return state.pool is not None and state.pool.loaded and not state.pool.totals.claimed


def _has_no_users(state: State) -> bool:
    pool = state.pool
    return pool is not None and _is_unclaimed(state) and not any(queue.counts for queue in pool.queues.values())


class PoolViews(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._machines, self._user_line = MachineTable(), UserLine()
        self._queue = QueueView(controller)
        self._users = UserTable(self._show_slots_of)
        self._totals: tuple[Pool | None, list[UserTotal]] = (None, [])
        self._waste = WasteTable()
        self._trends, self._settings = TrendsView(controller), SettingsView(controller)
        self._captions = Captions()

    def views(self) -> Iterable[View]:
        def opens_first(state: State) -> bool:
            if self._queue.opens_first(state):
                return False
            return state.pool is not None and (len(state.machines) <= 1 or self.controller.engine.all_hosts)

        machines = _PoolView(self._machines, self._user_line)
        yield View(
            "pool",
            machines,
            self._show_machines,
            has_pool,
            opens_first,
            self._machines.choose,
            title="Pool",
            command="pool.machines",
        )
        yield self._queue.view()
        yield View(
            "users",
            self._users,
            self._show_users,
            has_pool,
            queries=lambda _: [PRIORITIES],
            title="Users",
            command="pool.users",
            is_empty=_has_no_users,
        )
        yield View(
            "waste",
            self._waste,
            self._show_waste,
            has_pool,
            title="Waste",
            command="pool.waste",
            is_empty=_is_unclaimed,
        )
        yield self._trends.view()
        yield self._settings.view()

    def commands(self) -> Iterable[Command]:
        controller = self.controller

        def available() -> bool:
            return has_pool(controller.state)

        def turn_to(name: str) -> None:
            controller.show_view(name)
            controller.focus_pane("slots")

        yield Command("pool.view", "v", "Next view", controller.next_view, "View", available, "Pool")
        for command, key, view, title in (
            ("pool.machines", "5", "pool", "Show the pool's machines"),
            ("pool.jobs", "6", "jobs", "Show the pool's jobs"),
            ("pool.users", "7", "users", "Show the pool's users"),
            ("pool.waste", "8", "waste", "Show who leaves unused what they asked for"),
            ("pool.trends", "9", "trends", "Show the load over time, and the daemons' health"),
            ("pool.own-slots", "h", "slots", "Show this machine's own slots"),
        ):
            yield Command(command, key, title, partial(turn_to, view), "", available, "Pool")
        yield from self._settings.commands()
        yield from self._queue.commands()
        yield Command("pool.shadow", "s", "Go to the job's shadow", self._go_to_shadow, "", available, "Pool")
        yield Command("pool.starter", "S", "Go to the job's starter", self._go_to_starter, "", available, "Pool")

    def _user_totals(self, pool: Pool) -> list[UserTotal]:
        before = self._totals[0]
        if not before or before.users is not pool.users or before.queues is not pool.queues:
            self._totals = (pool, user_totals(pool))
        return self._totals[1]

    def _show_machines(self, state: State) -> None:
        pool = pool_of(self.controller, state)
        nothing = "No slot matches the constraint." if pool.constraint else "The collector lists no slots."
        self._machines.empty = why_empty(self.controller, state.pool, "collector", nothing)
        self._machines.show(state)
        self._user_line.show(self._user_totals(pool))
        totals = pool.totals
        notes = [counted(len(pool.machines), "machine")] if pool.machines else []
        if pool.outage:
            notes.append("the collector does not answer")
        elif pool.machines and not pool.loaded:
            notes.append(f"loading: {totals.slots:,} slots so far")
        elif pool.machines:
            notes.append(f"{totals.cpus_claimed:,.0f} of {totals.cpus:,.0f} CPUs claimed")
            seen = pool_sight(state)
            notes.append("all looked into" if seen.is_whole else f"{seen.seen:,} looked into")
        notes += [f"where {pool.constraint}"] if pool.constraint else []
        self._captions.set(self._machines, "Pool", ", ".join(notes))

    def _show_users(self, state: State) -> None:
        pool = pool_of(self.controller, state)
        users = self._user_totals(pool)
        self._users.empty = why_empty(self.controller, state.pool, "collector", "Nobody has a job.")
        priorities = PRIORITIES.answer(pool)
        self._users.show(users, pool, standings(priorities.rows))
        notes = [counted(len(users), "user")] if users else []
        notes.append(f"no priorities: {priorities.why}" if priorities.why else "the lowest priority is served first")
        self._captions.set(self._users, "Users", ", ".join(notes))

    def _show_waste(self, state: State) -> None:
        pool = pool_of(self.controller, state)
        self._waste.empty = why_empty(self.controller, state.pool, "collector", "No job is running.")
        self._waste.show(pool)
        cpus = sum(each.cpus.unused for each in self._waste.clusters)
        memory = sum(each.memory_mb.unused for each in self._waste.clusters)
        note = f"{cpus:,.0f} CPUs and {size(memory * 2**20)} are held and unused" if self._waste.clusters else ""
        self._captions.set(self._waste, "Waste", note)

    def show(self, state: State) -> None:
        self._trends.note(state)
        self._machines.note_departures(state.pool or Pool())

    def _show_slots_of(self, user: str) -> None:
        self._machines.filter = f"{user}@"
        self._machines.filter_changed()
        self.controller.show_view("pool")

    def open(self, selection: Selection) -> bool:
        return self._queue.open(selection)

    def _chosen_job(self) -> tuple[str, str | None, str | None]:
        """Its id, where it runs, and where it was submitted."""
        selection = self.controller.selection
        pool = self.controller.state.pool
        if pool and selection.jobs and not selection.job:
            jobs = (pool.job(each, selection.submit_host) for each in selection.jobs)
            first = next((each for each in jobs if each and each.machine), None)
            if first is None:
                raise Problem("None of these jobs is running")
            return first.id, first.machine, first.submit_host
        if not selection.job:
            raise Problem("No job is selected")
        job = pool.job(selection.job, selection.submit_host) if pool else None
        running_on = selection.host if selection.slot else job and job.machine
        if not running_on:
            raise Problem(f"Job {selection.job} is not running")
        return selection.job, running_on, selection.submit_host or (job and job.submit_host)

    async def _go_to_shadow(self) -> None:
        job, _, submit_host = self._chosen_job()
        await self._show_process(Role.SHADOW, job, submit_host, submit_host)

    async def _go_to_starter(self) -> None:
        await self._show_process(Role.STARTER, *self._chosen_job())

    async def _show_process(self, role: Role, job: str, host: str | None, submit_host: str | None) -> None:
        machine = await self._reach(host)
        process = next((each for each in machine.processes.values() if each.role is role and each.job == job), None)
        if process is None and host == submit_host:  # a local or scheduler job has not both
            process = shadow_of(machine, job)
        if role is Role.STARTER:
            self.controller.show_machine(machine.key)
        if not process:
            raise Problem(f"Job {job} has no {role.value} on {machine.name}")
        self.controller.select(Selection(machine.name, process=process, job=job, submit_host=submit_host))
        self.controller.focus_pane("processes")

    async def _reach(self, host: str | None) -> Machine:
        """That machine with its processes, opened over SSH if need be."""
        if not host:
            raise Problem("The job's submit machine is not known")
        engine = self.controller.engine

        def has_news(state: State) -> bool:
            machine = state.machine(host)
            return machine is not None and (machine.complete or machine.link.state is LinkState.DOWN)

        if self.controller.is_live and not has_news(engine.state):
            self.controller.tell(f"Opening {host}…")
            if not engine.state.machine(host):
                engine.open_host(host)
            await engine.until(has_news, _CONNECTING)
        machine = (engine.state if self.controller.is_live else self.controller.state).machine(host)
        if machine is None:
            raise Problem(f"{host} was not open at this time")
        if not machine.time:
            raise Problem(f"{host} cannot be seen: {machine.link.why or 'no answer yet'}", machine.link.cure)
        return machine


FEATURE = PoolViews
