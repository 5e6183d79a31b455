"""The pool's machines, jobs and users, as further views of the slots pane."""

from collections.abc import Iterable

from textual.widget import Widget

from ...model.machine import LinkState, Machine
from ...model.pool import Job, Pool
from ...model.problem import Problem
from ...model.process import Role
from ...model.state import Mode, State
from ...model.text import counted
from ...themes.tones import Tone
from ...widgets.base.pane import Caption
from ...widgets.base.selection import Selection
from ...widgets.base.spans import Cell, toned
from ...widgets.pool.jobs import JobTable
from ...widgets.pool.machines import MachineTable
from ...widgets.pool.users import UserLine, UserTable, UserTotal, job_totals, user_totals
from ..feature import Command, Feature, ScreenController, View

_CONNECTING = 60  # seconds; a password may have to be typed


class _PoolView(Widget):
    DEFAULT_CSS = "_PoolView { height: 1fr; }"


def _is_available(state: State) -> bool:
    return state.pool is not None or state.mode is Mode.LIVE


def _why_empty(controller: ScreenController, pool: Pool | None, source: str, nothing: str) -> Cell:
    known = {each.source: each for each in pool.freshness} if pool else {}
    state = known.get(source) or (known.get("collector") if pool and pool.complete else None)
    if state and state.error:
        return toned(f"No answer from the {state.source}: {state.error}", Tone.WARNING)
    unknown = f"Asking the {source}…" if controller.is_live else f"The {source} had not been heard from at this time."
    return toned(nothing if state and state.time else unknown, Tone.MUTED)


class PoolViews(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self._machines, self._user_line = MachineTable(), UserLine()
        self._jobs = JobTable()
        self._users = UserTable(self._show_slots_of)
        self._totals: tuple[Pool | None, list[UserTotal]] = (None, [])
        self._captions: dict[Widget, tuple[str, str]] = {}

    def views(self) -> Iterable[View]:
        def opens_first(state: State) -> bool:
            return state.pool is not None and (len(state.machines) <= 1 or self.controller.engine.all_hosts)

        machines = _PoolView(self._machines, self._user_line)
        yield View("pool", machines, self._show_machines, _is_available, opens_first, self._machines.choose)
        yield View("jobs", self._jobs, self._show_jobs, _is_available, select=self._jobs.choose)
        yield View("users", self._users, self._show_users, _is_available)

    def commands(self) -> Iterable[Command]:
        controller = self.controller

        def available() -> bool:
            return _is_available(controller.state)

        yield Command(
            "pool.view", "v", "Next view: slots, pool, jobs, users", controller.next_view, "View", available, "Pool"
        )
        for name, what in (("pool", "machines"), ("jobs", "jobs"), ("users", "users")):
            title = f"Show the pool's {what}"
            yield Command(
                f"pool.{what}", "", title, lambda name=name: controller.show_view(name), "", available, "Pool"
            )
        yield Command("pool.shadow", "s", "Go to the job's shadow", self._go_to_shadow, "", available, "Pool")
        yield Command("pool.starter", "S", "Go to the job's starter", self._go_to_starter, "", available, "Pool")

    def _pool(self, state: State) -> Pool:
        """On an execute node nobody asks about the pool until someone looks."""
        if state.pool is None and self.controller.is_live:
            self.controller.engine.watch_pool()
        return state.pool or Pool()

    def _user_totals(self, pool: Pool) -> list[UserTotal]:
        before = self._totals[0]
        if not before or before.users is not pool.users or before.queues is not pool.queues:
            self._totals = (pool, user_totals(pool))
        return self._totals[1]

    def _caption(self, view: Widget, title: str, note: str) -> None:
        if self._captions.get(view) != (title, note) and view.post_message(Caption(view, title, note)):
            self._captions[view] = (title, note)

    def _show_machines(self, state: State) -> None:
        pool = self._pool(state)
        nothing = "No slot matches the constraint." if pool.constraint else "The collector lists no slots."
        self._machines.empty = _why_empty(self.controller, state.pool, "collector", nothing)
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
        notes += [f"where {pool.constraint}"] if pool.constraint else []
        self._caption(self._machines, "Pool", ", ".join(notes))

    def _show_jobs(self, state: State) -> None:
        pool = self._pool(state)
        self._jobs.empty = _why_empty(
            self.controller, state.pool, "schedd", "The queue is empty." if pool.queues else "No schedd is listed."
        )
        self._jobs.show(state)
        silent = any(each.source == "schedd" and each.error for each in pool.freshness)
        note = job_totals(pool) + (", but the schedd does not answer now" if silent else "")
        self._caption(self._jobs, "Jobs", note if pool.queues else "")

    def _show_users(self, state: State) -> None:
        pool = self._pool(state)
        users = self._user_totals(pool)
        self._users.empty = _why_empty(self.controller, state.pool, "collector", "Nobody has a job.")
        self._users.show(users, pool)
        self._caption(self._users, "Users", counted(len(users), "user") if users else "")

    def _show_slots_of(self, user: str) -> None:
        self._machines.filter = f"{user}@"
        self._machines.filter_changed()
        self.controller.show_view("pool")

    def open(self, selection: Selection) -> bool:
        """Enter on a running job offers both of its ends."""
        job = self._jobs.current
        if self.controller.view != "jobs" or selection.pane != "slots" or not job or not job.has_shadow or not job.host:
            return False
        self.controller.spawn(self._offer(job, selection))
        return True

    async def _offer(self, job: Job, selection: Selection) -> None:
        from ...widgets.base.picker import Choice, Picker

        choices = [
            Choice("Its starter and processes", "starter", f"{job.slot}@{job.host}"),
            Choice("Its shadow", "shadow", job.submit_host),
            Choice("Its ClassAd", "ad"),
        ]
        chosen = await self.controller.app.push_screen_wait(Picker[str](f"Job {job.id}", choices))
        if chosen == "starter":
            await self._show_process(Role.STARTER, job.id, job.host, job.submit_host)
        elif chosen == "shadow":
            await self._show_process(Role.SHADOW, job.id, job.submit_host, job.submit_host)
        elif chosen:
            self.controller.drill(selection)

    def _chosen_job(self) -> tuple[str, str | None, str | None]:
        """Its id, where it runs, and where it was submitted."""
        selection = self.controller.selection
        if not selection.job:
            raise Problem("No job is selected")
        job = (
            self.controller.state.pool.job(selection.job, selection.submit_host) if self.controller.state.pool else None
        )
        running_on = selection.host if selection.slot else job.host if job and job.has_shadow else None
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
