"""A probe that answers the actions' calls from a state captured on the real pool."""

import dataclasses

from condortop.actions.offers import intent_for
from condortop.actions.survey import from_state

from .states import Capture


class ScriptedProbe:
    """`survey`, `run` and `daemon` override parts of a survey's answer; `outcomes` are the steps' answers in turn."""

    def __init__(self, name):
        capture = Capture(name)
        self.state, self.machine = capture.state, capture.machine
        self.survey, self.run, self.daemon = {}, {}, {}
        self.denied = {}  # by machine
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
        if name == "steps.job":
            slot = self.first(job=args["job"]).slot
            ad = {"globaljobid": f"head#{args['job']}#1", "jobstatus": 2, "remotehost": f"{slot}@{self.machine.name}"}
            return {"ad": ad, "denied": self.denied.get(host)}
        if name == "steps.run":
            outcome = self.outcomes.pop(0) if self.outcomes else {}
            outcome = await outcome() if callable(outcome) else outcome
            return {"outcome": "done", "text": "Seen.", "rescued": [], "notes": [], "stranded": [], **outcome}
        return None

    def _survey(self, target):
        known = from_state(self.machine, target, None)
        amount = {"size": 1000, "files": 3, "at_least": False}
        runs = [{**run, "amount": amount, **self.run} for run in known["runs"]]
        rescue_dir = {"path": "/saved", "free": 1 << 30, "trouble": None}
        daemon = {**known["daemon"], **self.daemon}
        return {**known, "runs": runs, "daemon": daemon, "rescue_dir": rescue_dir, **self.survey}
