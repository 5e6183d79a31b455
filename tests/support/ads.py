"""The pool's facts as a real probe sent them (tests/samples/pool), and ways to move on from there."""

import copy
import json
from dataclasses import replace
from pathlib import Path

from condortop.diagnosis.pool.rules import PoolRules
from condortop.model.machine import Contact, Daemon, Installation, Link, LinkState, Machine
from condortop.model.process import Process, Role
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.probe.condor.ads import DAEMON_COLUMNS, JOB_COLUMNS, SLOT_COLUMNS, STARTD_COLUMNS
from condortop.sources.pool.facts import PoolFacts

SAMPLES = Path(__file__).resolve().parents[1] / "samples" / "pool"
HEAD, EXEC1, EXEC2 = (f"{name}.example.org" for name in ("head", "exec1", "exec2"))
WIDE = SLOT_COLUMNS + STARTD_COLUMNS


def changed(row, columns, **values):
    row = [*row, *[None] * (len(columns) - len(row))]
    for name, value in values.items():
        row[columns.index(name)] = value
    return row


class Ads:
    """A captured pool whose clock can be moved, and the rules that judge it."""

    def __init__(self, sample="healthy", limits=None, **start):
        self.messages = [json.loads(line) for line in (SAMPLES / f"{sample}.jsonl").read_text().splitlines()]
        self.messages[0]["data"].update(start)
        self.facts = PoolFacts()
        self.rules = PoolRules(Tuning(limits or {}))
        for message in self.messages:
            self.facts.receive(copy.deepcopy(message))
        self.now = self.facts.pool.time
        self.slots = {row[0]: row for row in self._rows("pool_slots")}
        self.jobs = {f"{row[0]}.{row[1]}": row for row in self._rows("pool_jobs")}
        self.daemons = {(row[0], row[2]): row for row in self._rows("pool_daemons")}
        self.findings = ()
        self.unsettled = False

    def _rows(self, fact):
        return [row for each in self.messages if each["fact"] == fact for row in each["data"].get("rows", ())]

    @property
    def pool(self):
        return self.facts.pool

    def send(self, fact, **data):
        self.facts.receive({"type": "fact", "fact": fact, "time": self.now, "data": data})

    def update_slot(self, name, like=None, **values):
        values = {"Name": name, "LastHeardFrom": self.now, "MyCurrentTime": self.now, **values}
        row = self.slots[name] = changed(self.slots[like or name], WIDE, **values)
        self.send("pool_slots", rows=[row])

    def update_daemon(self, kind, host, like=None, **values):
        values = {"MyType": kind, "LastHeardFrom": self.now, "MyCurrentTime": self.now, **values}
        self.send("pool_daemons", rows=[changed(self.daemons[like or kind, host], DAEMON_COLUMNS, **values)])

    def remove(self, *names):
        """Slots, or whole machines."""
        gone = [row[:2] for row in self.slots.values() if row[0] in names or row[1] in names]
        self.slots = {name: row for name, row in self.slots.items() if row[:2] not in gone}
        self.send("pool_slots", gone=gone)

    def advance(self, seconds, updating=(EXEC1, EXEC2), **outcome):
        """Time passes, those machines or slots update their ads, and a round of queries ends."""
        self.now += seconds
        for name, row in list(self.slots.items()):
            if name in updating or row[1] in updating:
                self.update_slot(name, UpdateSequenceNumber=10**6)
        started = self.pool.collector_started
        self.send("pool_round", **{"time": self.now, "listed": self.now, "started": started, **outcome})

    def read_queue(self, gone=(), **jobs):
        rows = [changed(self.jobs[job], JOB_COLUMNS, **values) for job, values in jobs.items()]
        self.send("pool_jobs", schedd=HEAD, rows=rows, gone=list(gone))
        self.send("pool_queue", schedd=HEAD, asked=self.now)

    def judge(self, *machines, earlier=(), pool=True):
        """The findings as (kind, host, subject). Each machine is sampled now."""
        sampled = {each.key: replace(each, time=self.now) for each in machines}
        state = State(now=self.now, machines=sampled, pool=self.pool if pool else None, findings=tuple(earlier))
        verdict = self.rules.judge(state)
        self.findings, self.unsettled = verdict.findings, verdict.unsettled
        return sorted((each.kind, each.host or "", each.subject) for each in verdict.findings)

    def finding(self, kind):
        (found,) = [each for each in self.findings if each.kind == kind]
        return found


def process(pid, role, started=0.0, **fields):
    return Process(pid, 1, pid, started, role.value, role, **fields)


def machine(name, daemon, *processes, started=0.0, answered=None, **fields):
    """A watched machine whose daemon is pid 60."""
    members = [process(60, Role.DAEMON, started, daemon=daemon), *processes]
    return Machine(
        key=name,
        name=name,
        time=1.0,
        link=Link(LinkState.UP),
        installations=(Installation(1, "condor", "23.9.6", {"UPDATE_INTERVAL": "5"}),),
        daemons=(Daemon(daemon, 1, 60, contact=Contact(answered)),),
        processes={each.pid: each for each in members},
        complete=True,
        **fields,
    )
