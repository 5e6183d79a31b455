"""The pool's facts as a real probe sent them (tests/samples/pool), and ways to move on from there."""

import copy
import json
from dataclasses import replace
from pathlib import Path

from condortop.diagnosis.runner import Runner
from condortop.model.machine import Contact, Daemon, Installation, Link, LinkState, Machine
from condortop.model.process import Process, Role
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.probe.condor.ads import read_rows
from condortop.sources.ads.slot import STARTD
from condortop.sources.pool.facts import PoolFacts
from condortop.sources.recording.frames import Frame, Heard
from condortop.sources.recording.upgrade import Upgrader
from condortop.sources.remote.routing import read_message

SAMPLES = Path(__file__).resolve().parents[1] / "samples" / "pool"
HEAD, EXEC1, EXEC2 = (f"{name}.example.org" for name in ("head", "exec1", "exec2"))


def captured(sample):
    """The messages of a sample. Those of the first release have rows without names, as its recordings do."""
    messages = [json.loads(line) for line in (SAMPLES / f"{sample}.jsonl").read_text().splitlines()]
    for message in messages:
        if message["fact"] in ("pool_slots", "pool_daemons", "pool_jobs") and "columns" not in message["data"]:
            [heard] = Upgrader(1).upgraded(Frame(0, (Heard(0, HEAD, message),))).heard
            message["data"] = heard.message["data"]
    return messages


def deliver(facts, message):
    facts.receive(read_message({"type": "fact", "time": 0, **message}))


def table(ads, *always):
    """Ads, as the probe sends them."""
    columns = list(dict.fromkeys([*always, *(name for ad in ads for name in ad)]))
    return {"columns": columns, "rows": [[ad.get(name) for name in columns] for ad in ads]}


class Ads:
    """A captured pool whose clock can be moved, and the rules that judge it."""

    def __init__(self, sample="healthy", limits=None, **start):
        self.messages = captured(sample)
        self.messages[0]["data"].update(start)
        self.facts = PoolFacts()
        self.rules = Runner(Tuning(limits or {}), live=True)
        for message in self.messages:
            deliver(self.facts, copy.deepcopy(message))
        self.now = int(self.facts.pool.time)
        self.slots = {ad["Name"]: ad for ad in self._ads("pool_slots")}
        self.jobs = {f"{ad['ClusterId']}.{ad['ProcId']}": ad for ad in self._ads("pool_jobs")}
        self.daemons = {(ad["MyType"], ad["Machine"]): ad for ad in self._ads("pool_daemons")}
        self.findings = self.blind_spots = ()
        self.unsettled = False

    def _ads(self, fact):
        for data in (each["data"] for each in self.messages if each["fact"] == fact):
            rows = read_rows(data["text"], len(data["columns"])) if "text" in data else data.get("rows", ())
            yield from (dict(zip(data["columns"], row, strict=True)) for row in rows)

    @property
    def pool(self):
        return self.facts.pool

    def send(self, fact, **data):
        deliver(self.facts, {"fact": fact, "time": self.now, "data": data})

    def update_slot(self, name, like=None, **values):
        values = {"Name": name, "LastHeardFrom": self.now, "MyCurrentTime": self.now, **values}
        self.slots[name] = {**self.slots[like or name], **values}
        self.send("pool_slots", **table([self.slots[name]], *STARTD.columns()))

    def update_daemon(self, kind, host, like=None, **values):
        values = {"MyType": kind, "LastHeardFrom": self.now, "MyCurrentTime": self.now, **values}
        self.send("pool_daemons", **table([{**self.daemons[like or kind, host], **values}]))

    def remove(self, *names):
        """Slots, or whole machines."""
        gone = {name: ad["Machine"] for name, ad in self.slots.items() if name in names or ad["Machine"] in names}
        self.slots = {name: ad for name, ad in self.slots.items() if name not in gone}
        self.send("pool_slots", gone=list(gone.items()))

    def advance(self, seconds, updating=(EXEC1, EXEC2), **outcome):
        """Time passes, those machines or slots update their ads, and a round of queries ends."""
        self.now += seconds
        for name, ad in list(self.slots.items()):
            if name in updating or ad["Machine"] in updating:
                self.update_slot(name, UpdateSequenceNumber=10**6)
        started = self.pool.collector_started
        self.send("pool_round", **{"time": self.now, "listed": self.now, "started": started, **outcome})

    def read_queue(self, gone=(), **jobs):
        changed = [{**self.jobs[job], **values} for job, values in jobs.items()]
        self.send("pool_jobs", schedd=HEAD, gone=list(gone), **table(changed))
        self.send("pool_queue", schedd=HEAD, asked=self.now)

    def judge(self, *machines, earlier=(), pool=True):
        """The findings as (kind, host, subject). Each machine is sampled now."""
        sampled = {each.key: replace(each, time=self.now) for each in machines}
        state = State(now=self.now, machines=sampled, pool=self.pool if pool else None, findings=tuple(earlier))
        verdict = self.rules.judge(state)
        self.findings, self.unsettled, self.blind_spots = verdict.findings, verdict.unsettled, verdict.blind_spots
        return sorted((each.kind, each.host or "", each.subject) for each in verdict.findings)

    def finding(self, kind):
        (found,) = [each for each in self.findings if each.kind == kind]
        return found


def process(pid, role, started=0.0, **fields):
    if role is Role.SHADOW:
        fields = {"master": 1, "daemon": "SCHEDD", **fields}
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
        daemons=(Daemon(daemon, 1, 60, contact=Contact(answered), schedd=name if daemon == "SCHEDD" else None),),
        processes={each.pid: each for each in members},
        complete=True,
        **fields,
    )


def note_drain(ads, host, reason="new kernel"):
    """Adds the ad that a drain leaves in the collector."""
    note = {"MyType": "CondortopDrain", "Name": host, "Machine": host, "LastHeardFrom": ads.now}
    ads.send("pool_daemons", **table([{**note, "DrainReason": reason, "DrainedBy": "carol@head"}]))
