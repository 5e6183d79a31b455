"""Runs on the test pool's head node for make_demo.py: records while it brings the faults about.

It also asks what a viewer's keys are likely to ask, since a replay can show only what was answered.
Prints the time at which the demo is to open.
"""

import asyncio
import contextlib
import sys
import time

from condortop.actions import offers
from condortop.actions.audit import read_audit
from condortop.actions.permissions import Permissions
from condortop.actions.planner import make_plan
from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay.attach import attach_recorder
from condortop.engine.why.story import tell_story
from condortop.model.finding import Severity
from condortop.model.job_key import JobKey
from condortop.model.problem import Problem
from condortop.model.process import Role
from condortop.sources.ads.batch import job_files
from condortop.sources.ads.pool_health import NEGOTIATORS, PRIORITIES, SCHEDDS, job_times
from condortop.sources.remote.queue import JOB_OUTPUT
from condortop.tui import drill_calls
from condortop.tui.features.queue import listings
from condortop.tui.linking import complete
from condortop.widgets.base.marks import Marks
from condortop.widgets.base.selection import Selection

HOSTS = ("head", "exec1", "exec2")
SPIN = 40  # the signal that `fault spinnable` prepared
HEALTHY = 6  # seconds before the first fault
JOBS_OF_A_CLUSTER = 2  # that are asked about; all would be too many for the schedd, and for the file
LAST_CLUSTER = 12  # later ones run on nodes without SSH
AGAIN = 40  # seconds until a question is asked again


def is_asked_about(job):
    cluster, proc = map(int, job.split("."))
    return cluster <= LAST_CLUSTER and proc < JOBS_OF_A_CLUSTER


def selections(state):
    """Every row of every table."""
    rows = [Selection(finding.host, finding=finding) for finding in state.findings]
    listed = (each for each in state.pool.machines.values() if each.name.startswith(HOSTS))
    for machine in [*state.machines.values(), *listed]:
        rows += [Selection(slot.host, slot, job=slot.job_key) for slot in machine.slots]
    for machine in state.machines.values():
        shown = (each for each in machine.processes.values() if not each.job or is_asked_about(each.job))
        rows += [Selection(machine.name, process=process) for process in shown]
    for queue in state.pool.queues.values():
        first = (job for job in queue.jobs.values() if is_asked_about(job.id))
        rows += [Selection(job.submit_host, job=job.key) for job in first]
    return [complete(row, state, Marks(state.findings)) for row in rows]


class Viewer:
    def __init__(self, engine):
        self.engine = engine
        self.tasks = set()
        self._asked = {}
        self._offsets = {}
        self._turns = {host: asyncio.Semaphore(2) for host in HOSTS} | {"pool": asyncio.Semaphore(1)}

    def look_at_everything(self):
        engine, state = self.engine, self.engine.state
        for row in selections(state):
            news = row.finding and row.finding.id  # a finding changes the answers
            for make in (drill_calls.slot_ad, drill_calls.job_ad, drill_calls.process_details):
                if call := make(state, row):
                    self._once([call, news], self._ask, call)
            if listing := drill_calls.sandbox_list(state, row):
                self._once([listing, news], self._open_sandbox, listing)
                self._once([listing, "follow"], self._follow, listing, drill_calls.STREAMS["stdout"], every=4)
            if row.finding and row.job:
                self._once([row.job, news], self._in_turn, tell_story, row.job)
            if row.job:
                self._once([row.job, news, "sheet"], self._open_job, row)
            machine = state.machine(row.host)
            intents = [row.finding.intent] if row.finding and row.finding.intent else []
            if machine and row.process and row.process.role in (Role.STARTER, Role.SHADOW, Role.DAEMON):
                intents += [intent for _, intent in offers.for_process(machine, row.process, Permissions())]
            for intent in intents:
                if row.finding:
                    self._once([repr(intent), news], make_plan, engine, intent)
                else:
                    self._once([repr(intent), news], self._in_turn, make_plan, intent)
        for host in HOSTS:
            self._once(host, read_audit, engine, host)

    def follow_story(self, job):
        """Without a pause, so that a fresh answer is there whenever its finding appears."""

        async def tell_again():
            while not any(each.kind == "eviction-loop" for each in self.engine.state.findings):
                await tell_story(self.engine, JobKey(self.engine.state.pool.asker, job))
                await asyncio.sleep(2)

        self._once([job, "follow"], tell_again)

    def _once(self, question, ask, *args, every=AGAIN):
        async def quietly():
            with contextlib.suppress(Problem):
                await ask(*args)

        if time.time() - self._asked.get(name := repr(question), 0) > every:
            self._asked[name] = time.time()
            self.tasks.add(task := asyncio.ensure_future(quietly()))
            task.add_done_callback(self.tasks.discard)

    async def _in_turn(self, ask, subject):
        """All at once, these questions would keep the collector from answering."""
        async with self._turns["pool"]:
            await ask(self.engine, subject)

    async def _ask(self, call):
        async with self._turns[call.host]:
            return await self.engine.ask(call.host, call.call, call.args)

    async def _open_job(self, row):
        pool = self.engine.state.pool
        if job := pool.job(row.job):
            async with self._turns["head"]:
                await self.engine.query(job_files(next(iter(pool.queues)), job))
            for stream in ("stdout", "stderr"):
                args = {"job": job.id, "stream": stream, "schedd": None, "pool": None, "ask_starter": not row.finding}
                await self._ask(drill_calls.ProbeQuestion("head", JOB_OUTPUT, args))

    async def _open_sandbox(self, listing):
        files = (await self._ask(listing))["files"]
        for name in {*drill_calls.STREAMS.values(), *(each["name"] for each in files if each["size"] < 20_000)}:
            self._offsets.pop((repr(listing), name), None)
            with contextlib.suppress(Problem):
                await self._follow(listing, name)

    async def _follow(self, listing, name):
        """As the screen does: on from where the last piece ended, until there is no more."""
        offset = self._offsets.get((repr(listing), name))
        while (end := (await self._ask(drill_calls.sandbox_read(listing, name, offset)))["end"]) != offset:
            self._offsets[repr(listing), name] = offset = end


async def run(*argv):
    process = await asyncio.create_subprocess_exec(*map(str, argv), stdout=sys.stderr)
    assert await process.wait() == 0, argv


async def tell(path, stuck, evicted):
    engine = Engine(Config(), batch=False)
    engine.investigates = True
    attach_recorder(engine, path)
    for host in HOSTS:
        engine.add_host(host)
    engine.watch_pool("head")
    viewer = Viewer(engine)

    async def until(kind):
        assert await engine.until(lambda state: any(each.kind == kind for each in state.findings), 120), kind

    def pid_of(host, wanted):
        return next(each.pid for each in engine.state.machine(host).processes.values() if wanted(each))

    async with engine:
        assert await engine.until(lambda state: bool(state.pool and state.pool.queues), 60)
        schedds = engine.state.pool.queues
        of_trends = [SCHEDDS, NEGOTIATORS, *(query for schedd in schedds for query in job_times(schedd))]
        engine.queries.want("demo", [*listings.queries(engine.state.pool), PRIORITIES, *of_trends])
        assert await engine.until(lambda state: any(each.tests for each in state.findings if each.stage), 200)
        viewer.look_at_everything()
        await asyncio.gather(*viewer.tasks, asyncio.sleep(12))  # the CPU histories fill meanwhile
        assert not [each for each in engine.state.findings if each.severity is Severity.CRITICAL]
        engine.subscribe(viewer.look_at_everything)
        opens_at = engine.state.now
        await asyncio.sleep(HEALTHY)

        await run("runuser", "-u", "bob", "condor_release", evicted)
        await run("condor_reschedule")
        engine.refresh()
        viewer.follow_story(evicted)
        starter = pid_of("exec1", lambda each: each.role is Role.STARTER and each.job == stuck)
        await run("ssh", "exec1", f"kill -{SPIN} {starter}; touch /tmp/finish")
        await until("stuck-starter")
        await until("eviction-loop")
        engine.refresh()
        await asyncio.wait([*viewer.tasks, asyncio.ensure_future(asyncio.sleep(2))], timeout=5)
        startd = pid_of("exec2", lambda each: each.role is Role.DAEMON and each.daemon == "STARTD")
        await run("ssh", "exec2", f"kill -{SPIN} {startd}")
        # Its answer takes as long as the startd is waited for, and must be there when the finding is.
        machine = engine.state.machine("exec2")
        await make_plan(engine, offers.remedy_for(machine, machine.processes[startd]))
        await until("hung-daemon")
        await asyncio.sleep(10)
        engine.step()
        for task in viewer.tasks:
            task.cancel()
    print(opens_at)


if __name__ == "__main__":
    asyncio.run(tell(*sys.argv[1:]))
