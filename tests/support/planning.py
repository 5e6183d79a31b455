"""A probe that answers the actions' calls from a state captured on the real pool."""

import dataclasses

from condortop.actions.offers import intent_for
from condortop.actions.past_pool import jobs_from_state, node_from_state
from condortop.actions.survey import from_state

from .states import Capture

HEAD = "head.example.org"
CLOSED = "exec9.example.org"
ANSWERED = {"verdict": "answered", "why": ""}
SILENT = {"verdict": "doubt", "why": "its starter does not answer"}


class ScriptedProbe:
    """`survey`, `run` and `daemon` override parts of a survey's answer; `outcomes` are the steps' answers in turn."""

    def __init__(self, name):
        capture = Capture(name)
        self.state, self.machine = capture.state, capture.machine
        self.survey, self.run, self.daemon = {}, {}, {}
        self.denied = {}  # by machine
        self.other_pool = None
        self.group = {}  # overrides part of what the schedd says of each group of jobs
        self.queue = {}  # and part of its whole answer
        self.elsewhere = []  # runs on a machine that cannot be opened
        self.verdicts = {}  # of their starters, by job
        self.outcomes = []
        self.calls = []
        self.opened = []

    def first(self, **fields):
        processes = sorted(self.machine.processes.values())
        return next(each for each in processes if all(getattr(each, name) == fields[name] for name in fields))

    def intent(self, verb, **fields):
        return intent_for(verb, self.machine, self.first(**fields))

    def change(self, process, **fields):
        processes = {**self.machine.processes, process.pid: process._replace(**fields)}
        self.machine = dataclasses.replace(self.machine, processes=processes)
        self.state = dataclasses.replace(self.state, machines={self.machine.key: self.machine})

    @property
    def orders(self):
        return [args["order"] for _, name, args in self.calls if name == "steps.run"]

    def open_host(self, name):
        self.opened.append(name)

    async def until(self, condition, timeout=None):
        return condition(self.state)

    async def ask(self, host, call, args, on_progress=None):
        return call.read(await self.call(host, call.name, args, on_progress))

    async def call(self, host, name, args, on_progress=None):
        self.calls.append((host, name, args))
        if name == "steps.survey":
            return self._survey(self.machine.processes[args["target"]["pid"]])
        if name == "steps.queued":
            return self._queued(host, args)
        if name == "steps.vouch":
            return [self.verdicts.get(run["job"], ANSWERED) for run in args["runs"]]
        if name == "steps.startds":
            nodes = [{**node_from_state(self.state, each), "trouble": None} for each in args["hosts"]]
            for node in nodes:
                node["jobs"] += [
                    {**run, "retirement": 0} for run in self.elsewhere if run["slot"].endswith(node["host"])
                ]
            return {"nodes": nodes, "read_only": False}
        if name == "steps.run":
            outcome = self.outcomes.pop(0) if self.outcomes else {}
            outcome = await outcome() if callable(outcome) else outcome
            return {"outcome": "done", "text": "Seen.", "rescued": [], "notes": [], "stranded": [], **outcome}
        return None

    def run_elsewhere(self, job, verdict=ANSWERED, **fields):
        run = {"job": job, "schedd": HEAD, "owner": "bob", "slot": f"slot{len(self.elsewhere) + 1}@{CLOSED}"}
        self.elsewhere.append({**run, "seconds": 90, "uploading": False, "reported": None, "parallel": False, **fields})
        self.verdicts[job] = verdict

    def _queued(self, host, args):
        jobs = [*args["jobs"], *(job for along in self.queue.get("dependants", {}).values() for job in along)]
        reply = jobs_from_state(self.state, args["schedd"], jobs)
        reply["runs"] += [run for run in self.elsewhere if run["job"] in jobs]
        listed = {job for group in reply["groups"] for job in group["jobs"]}
        flags = dict.fromkeys(("rescued", "dag_node", "awaits_input", "has_spooled_output"), False)
        for job in sorted({run["job"] for run in reply["runs"]} - listed):
            reply["groups"].append({"owner": "bob", "batch": None, "status": 2, "universe": 5, "jobs": [job], **flags})
        groups = [{**group, "denied": self.denied.get(host), **self.group} for group in reply["groups"]]
        return {**reply, "groups": groups, **self.queue}

    def _survey(self, target):
        known = from_state(self.machine, target, None)
        amount = {"size": 1000, "files": 3, "at_least": False}
        runs = [{**run, "amount": amount, **self.run} for run in known["runs"]]
        rescue_dir = {"path": "/saved", "free": 1 << 30, "trouble": None}
        daemon = {**known["daemon"], **self.daemon}
        return {**known, "runs": runs, "daemon": daemon, "rescue_dir": rescue_dir, **self.survey}
