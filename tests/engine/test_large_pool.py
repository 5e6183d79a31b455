"""100,000 running jobs at HTCondor's default intervals, through the real engine on a simulated clock.

The starters, shadows and startds are simulated: each reports as often as HTCondor's does, at a phase of its own.
"""

import asyncio
import random
import selectors

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.inside import StarterRounds
from condortop.engine.ping_schedule import PINGS_A_SECOND, PINGS_AT_FIRST
from condortop.model.all_clear import pool_sight
from condortop.sources.remote.inside import VISIT
from support.ads import EXEC1, HEAD, Ads, table

MACHINES, SLOTS = 1000, 100
UPDATE_INTERVAL = STARTER_UPDATE_INTERVAL = 300
SHADOW_QUEUE_UPDATE_INTERVAL = 900
COLLECTOR_ROUND, QUEUE_ROUND = 10, 60
STUCK_AT = 120
SLEEPER, FINISHED = (700, 31), (350, 77)  # the first one's use never moves; the second one's job ends
JOB_COLUMNS = [
    *("ClusterId", "ProcId", "JobStatus", "RemoteHost"),
    *("EnteredCurrentStatus", "JobCurrentStartExecutingDate", "StatsLifetimeStarter"),
]
SLOT_COLUMNS = [
    *("Name", "Machine", "SlotType", "State", "Activity", "JobId", "GlobalJobId"),
    *("EnteredCurrentActivity", "LastHeardFrom", "CpusUsage"),
]


class SkippingSelector(selectors.DefaultSelector):
    """Lets time pass in place of waiting for it."""

    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.skipped = SkippingSelector()
        super().__init__(self.skipped)

    def time(self):
        return self.skipped.now


class SimulatedPool:
    """Stands in for the head's probe."""

    def __init__(self, engine):
        self.engine, self.ads, self.chance = engine, Ads("common-files-25.14"), random.Random(1)
        self.start = self.ads.now
        self.began = self.start - 20000
        self.pings, self.asked = 0, set()
        everyone = [(machine, slot) for machine in range(MACHINES) for slot in range(SLOTS)]
        self.phases = {
            job: (self.chance.randrange(STARTER_UPDATE_INTERVAL), self.chance.randrange(SHADOW_QUEUE_UPDATE_INTERVAL))
            for job in everyone
        }
        self.phases[SLEEPER] = (STUCK_AT, STUCK_AT + 1)  # the worst case: it has only just reported
        self.restless = set(self.chance.sample(everyone, 200))  # healthy jobs that now compute and now wait

    def now(self):
        return self.start + int(asyncio.get_running_loop().time())

    def send(self, fact, **data):
        self.engine.receive(HEAD, {"type": "fact", "fact": fact, "time": self.now(), "data": data})

    def is_stuck(self, job, time):
        return job in (SLEEPER, FINISHED) and time > self.start + STUCK_AT

    def job_row(self, job):
        starter, shadow = self.phases[job]
        passed_on = self.now() - (self.now() - self.start - shadow) % SHADOW_QUEUE_UPDATE_INTERVAL
        if self.is_stuck(job, passed_on):
            passed_on = self.start + STUCK_AT
        reported = passed_on - (passed_on - self.start - starter) % STARTER_UPDATE_INTERVAL
        return [job[0] + 2, job[1], 2, f"slot1_{job[1]}@n{job[0]}", self.began, self.began, reported - self.began]

    def use(self, job):
        if job == SLEEPER or self.is_stuck(job, self.now()):
            return 0.0
        if job in self.restless:
            return self.chance.choice([0.0, 0.6])
        return 1.0 if job[1] % 3 else 0.0

    def advertise(self, machines):
        now, parent = self.now(), self.ads.slots[f"slot1@{EXEC1}"]
        times = {"LastHeardFrom": now, "MyCurrentTime": now, "MyAddress": "<192.0.2.11:9618>", "UPDATE_INTERVAL": 300}
        self.send(
            "pool_slots", **table([{**parent, **times, "Name": f"slot1@n{at}", "Machine": f"n{at}"} for at in machines])
        )
        rows = [
            [
                *(f"slot1_{slot}@n{at}", f"n{at}", "Dynamic", "Claimed", "Busy"),
                *(f"{at + 2}.{slot}", f"{HEAD}#{at + 2}.{slot}#1", self.began, now, self.use((at, slot))),
            ]
            for at in machines
            for slot in range(SLOTS)
        ]
        self.send("pool_slots", columns=SLOT_COLUMNS, rows=rows)
        self.send("pool_round", time=now, listed=now, started=self.began)

    def read_queue(self, jobs):
        self.send("pool_jobs", schedd=HEAD, columns=JOB_COLUMNS, rows=list(map(self.job_row, jobs)))
        self.send("pool_queue", schedd=HEAD, asked=self.now())

    async def run(self, _sink):
        for message in self.ads.messages:
            self.engine.receive(HEAD, {"type": "fact", "time": self.start, **message})
        self.send("pool_slots", gone=[[name, ad["Machine"]] for name, ad in self.ads.slots.items()])
        self.read_queue(self.phases)
        self.advertise(range(MACHINES))
        rounds_an_update = UPDATE_INTERVAL // COLLECTOR_ROUND
        while True:
            await asyncio.sleep(COLLECTOR_ROUND)
            passed = self.now() - self.start
            self.advertise(range(passed // COLLECTOR_ROUND % rounds_an_update, MACHINES, rounds_an_update))
            if passed % QUEUE_ROUND == 0:
                ago = (
                    (job, (passed - phases[1]) % SHADOW_QUEUE_UPDATE_INTERVAL) for job, phases in self.phases.items()
                )
                self.read_queue([job for job, seconds in ago if seconds < QUEUE_ROUND])

    async def call(self, _key, call, visit, _on_progress=None):
        assert call is VISIT, "nothing else may be asked of the daemons"
        self.pings += 1 + len(visit["starters"])
        answered = {"host": visit["host"], "reply": "answered", "since": 0, "why": ""}
        self.send("pool_reply", **answered, slot="@", job=None)
        for starter in visit["starters"]:
            job, reply = (int(visit["host"][1:]), int(starter["job"].partition(".")[2])), answered
            self.asked.add(job)
            if self.is_stuck(job, self.now()):
                await asyncio.sleep(10)
                reply = {**answered, "reply": "silent", "since": self.now() - 10}
            self.send("pool_reply", **reply, slot=starter["slot"], job=starter["job"])


async def watch():
    """Returns the pool, the seconds that each stuck starter took to be named, and the last state."""
    engine = Engine(Config())
    pool = SimulatedPool(engine)
    engine.clock, engine.self_paced, engine.pool_key = pool.now, False, HEAD
    engine.add_source(pool)
    named = {}
    async with engine:
        await asyncio.sleep(1)
        rounds = asyncio.ensure_future(StarterRounds(engine).run(lambda: None))
        while len(named) < 2 and pool.now() - pool.start < STUCK_AT + 3 * SHADOW_QUEUE_UPDATE_INTERVAL:
            await asyncio.sleep(60)
            engine.step()
            for each in engine.state.findings:
                if each.kind == "stuck-starter":
                    named.setdefault(f"{each.subject}@{each.host}", pool.now() - pool.start - STUCK_AT)
        rounds.cancel()
        await asyncio.wait([rounds])
        return pool, named, engine.state


def test_one_stuck_starter_among_100_000_is_named_within_two_updates():
    loop = SimulatedLoop()
    try:
        pool, named, state = loop.run_until_complete(watch())
    finally:
        loop.close()
    assert state.pool.totals.claimed == MACHINES * SLOTS
    assert named.keys() == {"slot1_77@n350", "slot1_31@n700"}
    assert named["slot1_77@n350"] <= 2 * UPDATE_INTERVAL
    assert named["slot1_31@n700"] <= 2 * SHADOW_QUEUE_UPDATE_INTERVAL
    assert pool.pings <= PINGS_AT_FIRST + PINGS_A_SECOND * loop.time()
    assert pool.asked <= pool.restless | {SLEEPER, FINISHED}
    assert pool_sight(state).seen >= MACHINES - 2
