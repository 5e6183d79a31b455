"""Plugs the pool's views into the first pane, and leads from a job to its shadow or starter."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ....model.absent_machines import AbsentMachines
from ....model.job_key import JobKey
from ....model.machine import LinkState, Machine
from ....model.pool import Pool
from ....model.problem import Problem
from ....model.process import Role
from ....model.service import needing_attention
from ....model.state import State
from ....widgets.base.selection import Selection
from ...feature import Command, Feature, ScreenController, View
from ...linking import shadow_of
from ...pool_views import has_pool, ordinary_user

if TYPE_CHECKING:
    from ..queue.view import QueueView
    from .machine_map import MapView
    from .machines import MachinesView
    from .service import ServiceView
    from .settings import SettingsView
    from .trends import TrendsView
    from .users import UsersView
    from .waste import WasteView

_CONNECTING = 60  # seconds; a password may have to be typed


def _is_unclaimed(state: State) -> bool:
    return state.pool is not None and state.pool.loaded and not state.pool.totals.claimed


def _has_no_users(state: State) -> bool:
    pool = state.pool
    return pool is not None and _is_unclaimed(state) and not any(queue.counts for queue in pool.queues.values())


def _has_no_schedd(state: State) -> bool:
    pool = state.pool
    return pool is not None and pool.complete and not any(each.source == "schedd" for each in pool.freshness)


class PoolViews(Feature):
    """Each view is imported when it is first needed, which on an execute node may be never."""

    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._absent = AbsentMachines()
        self._starts_on_jobs: bool | None = None  # decided when the queue is first read
        self._judged_daemons: object = None
        self._needs_attention = False

    @cached_property
    def _machines(self) -> "MachinesView":
        from .machines import MachinesView

        return MachinesView(self.controller, self._absent)

    @cached_property
    def _map(self) -> "MapView":
        from .machine_map import MapView

        return MapView(self.controller, self._absent)

    @cached_property
    def _service(self) -> "ServiceView":
        from .service import ServiceView

        return ServiceView(self.controller)

    @cached_property
    def _queue(self) -> "QueueView":
        from ..queue.view import QueueView

        return QueueView(self.controller)

    @cached_property
    def _users(self) -> "UsersView":
        from .users import UsersView

        return UsersView(self.controller, lambda user: self._machines.show_slots_of(user))

    @cached_property
    def _waste(self) -> "WasteView":
        from .waste import WasteView

        return WasteView(self.controller)

    @cached_property
    def _trends(self) -> "TrendsView":
        from .trends import TrendsView

        return TrendsView(self.controller)

    @cached_property
    def _settings(self) -> "SettingsView":
        from .settings import SettingsView

        return SettingsView(self.controller)

    def views(self) -> Iterable[View]:
        yield View("pool", lambda: self._machines, has_pool, self._opens_on_machines, "Pool", "pool.machines")
        yield View("jobs", lambda: self._queue, has_pool, self._opens_on_jobs, "Jobs", "pool.jobs", _has_no_schedd)
        yield View("users", lambda: self._users, has_pool, title="Users", command="pool.users", is_empty=_has_no_users)
        yield View("waste", lambda: self._waste, has_pool, title="Waste", command="pool.waste", is_empty=_is_unclaimed)
        yield View("trends", lambda: self._trends, has_pool, title="Trends", command="pool.trends")
        yield View("settings", lambda: self._settings, self._is_live, title="Settings", command="settings.show")
        yield View("map", lambda: self._map, has_pool, title="Map", command="pool.map")
        yield View(
            "service",
            lambda: self._service,
            has_pool,
            title="Service",
            command="pool.service",
            is_empty=self._all_serve,
        )

    def _all_serve(self, state: State) -> bool:
        """True if no machine is out of service or needs a restart. It is worked out once for each round of ads."""
        pool = state.pool
        if pool is None:
            return True
        if pool.daemons is not self._judged_daemons:
            self._judged_daemons, self._needs_attention = pool.daemons, bool(needing_attention(pool))
        return not self._needs_attention

    def _is_live(self, _state: State) -> bool:
        return self.controller.is_live

    def _opens_on_machines(self, state: State) -> bool:
        if self._opens_on_jobs(state):
            return False
        return state.pool is not None and (len(state.machines) <= 1 or self.controller.engine.all_hosts)

    def _opens_on_jobs(self, state: State) -> bool:
        """True for an ordinary user who has jobs, and so probably came to see those."""
        if self._starts_on_jobs is None and state.pool and state.pool.queues:
            me = ordinary_user(state)
            owners = {owner for queue in state.pool.queues.values() for owner, _ in queue.counts}
            self._starts_on_jobs = len(state.machines) <= 1 and me in owners
            if self._starts_on_jobs:
                self._queue.widget.owner = me
        return bool(self._starts_on_jobs)

    def commands(self) -> Iterable[Command]:
        controller = self.controller

        def available() -> bool:
            return has_pool(controller.state)

        def in_sight(name: str) -> Callable[[], bool]:
            return lambda: controller.view == name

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
            ("pool.map", "number_sign", "map", "Show the map of the pool, and what is free"),
            ("pool.service", "R", "service", "Show the machines that are out of service or need a restart"),
            ("pool.own-slots", "h", "slots", "Show this machine's own slots"),
        ):
            yield Command(command, key, title, partial(turn_to, view), "", available, "Pool")
        title = "Show the chosen machine's settings"
        yield Command("settings.show", "0", title, lambda: self._settings.show_chosen(), group="Pool", needs_live=True)
        title = "What differs between machines, or one machine's settings"
        yield Command(
            "settings.compare", "c", title, lambda: self._settings.toggle(), "Compare", in_sight("settings"), "Pool"
        )
        title = "Only my jobs, or everyone's"
        yield Command("queue.mine", "u", title, lambda: self._queue.toggle_owner(), "", available, "Queue")
        title = "Group by batch or by reason"
        yield Command("queue.group", "b", title, lambda: self._queue.regroup(), "Group", in_sight("jobs"), "Queue")
        yield Command("pool.shadow", "s", "Go to the job's shadow", self._go_to_shadow, "", available, "Pool")
        yield Command("pool.starter", "S", "Go to the job's starter", self._go_to_starter, "", available, "Pool")

    def show(self, state: State) -> None:
        """Passes each state to the views that remember what happens while they are out of sight."""
        self._absent.note(state.pool or Pool())
        if state.pool and state.pool.loaded:
            self._trends.note(state)

    def open(self, selection: Selection) -> bool:
        return self.controller.view == "jobs" and self._queue.open(selection)

    def _chosen_job(self) -> tuple[JobKey, str]:
        """The selected job and the machine that it runs on. For a group, it is the first job that runs."""
        selection = self.controller.selection
        pool = self.controller.state.pool or Pool()
        if selection.jobs and not selection.job:
            for each in filter(None, map(pool.job, selection.jobs)):
                if each.machine:
                    return each.key, each.machine
            raise Problem("None of these jobs is running")
        if not selection.job:
            raise Problem("No job is selected")
        running_on = None
        if selection.slot:
            running_on = selection.host
        elif queued := pool.job(selection.job):
            running_on = queued.machine
        if not running_on:
            raise Problem(f"Job {selection.job} is not running")
        return selection.job, running_on

    async def _go_to_shadow(self) -> None:
        job, _ = self._chosen_job()
        await self._show_process(Role.SHADOW, job, self.controller.state.submit_host(job))

    async def _go_to_starter(self) -> None:
        await self._show_process(Role.STARTER, *self._chosen_job())

    async def _show_process(self, role: Role, job: JobKey, host: str | None) -> None:
        machine = await self._reach(host)
        alike = [each for each in machine.processes.values() if each.role is role and each.job == job.id]
        possible = [each for each in alike if job.may_be(machine.job_key(each))]
        certain = [each for each in possible if job.schedd and machine.job_key(each) == job]
        if len(possible) > 1 and not certain:
            raise Problem(f"Several jobs on {machine.name} have the id {job}, and their schedds are not known")
        process = next(iter(certain or possible), None)
        if process is None and host == self.controller.state.submit_host(job):
            process = shadow_of(machine, job)  # a local job has no shadow, and a scheduler job no starter either
        if role is Role.STARTER:
            self.controller.show_machine(machine.key)
        if not process:
            raise Problem(f"Job {job} has no {role.value} on {machine.name}")
        self.controller.select(Selection(machine.name, process=process, job=job))
        self.controller.focus_pane("processes")

    async def _reach(self, host: str | None) -> Machine:
        """Returns that machine with its processes, after opening it over SSH if need be."""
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
        state = engine.state if self.controller.is_live else self.controller.state
        machine = state.machine(host)
        if machine is None:
            raise Problem(f"{host} was not open at this time")
        if not machine.time:
            raise Problem(f"{host} cannot be seen: {machine.link.why or 'no answer yet'}", machine.link.cure)
        return machine


FEATURE = PoolViews
