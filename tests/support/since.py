"""The probe's real calls for `since`, on a head whose files and tools give what was captured in samples/history."""

import asyncio
import os
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from condortop.model.problem import Problem
from condortop.model.state import State
from condortop.probe.base.owner import current_account
from condortop.probe.base.refusal import Refusal
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.condor.tools import Result
from condortop.probe.context import Request
from condortop.probe.jobs import since as calls
from condortop.probe.pool.queries import once

from .ads import HEAD, machine
from .screen import StillEngine

SAMPLES = Path(__file__).parents[1] / "samples" / "history"
BEGAN = 1798918712  # when the pool of version 25 started
NOW = BEGAN + 200
MASTERS = [
    {"Name": '"exec1.example.org"', "DaemonStartTime": BEGAN, "STARTD_StartTime": BEGAN + 71},
    {"Name": '"exec2.example.org"', "DaemonStartTime": BEGAN + 76, "STARTD_StartTime": BEGAN + 76},
    {"Name": f'"{HEAD}"', "DaemonStartTime": BEGAN},
]


def ads_in(path):
    texts = re.split(r"(?m)^\*\*\* .*\n|\n\n", path.read_text())
    return [dict(re.findall(r"(?m)^(\w+) = (.*)$", text)) for text in texts if text.strip()]


def captured_heads(tmp_path, monkeypatch):
    """The body of a fixture that makes a head of either version, at the time and in the zone of the capture."""
    samples = shutil.copytree(SAMPLES, tmp_path / "history")
    for file in samples.rglob("*"):
        os.utime(file, (NOW, NOW))
    monkeypatch.setattr(calls, "time", SimpleNamespace(time=lambda: NOW, monotonic=time.monotonic))
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield lambda version="25": CapturedHead(samples, version)
    time.tzset()


class CapturedHead(MasterInstallation):
    def __init__(self, samples, version):
        super().__init__(None, current_account(), True, {})
        self.folder = samples / version
        self.schedds = [HEAD]
        self.failing = set()  # the tools that get no answer
        self.settings = {
            "FULL_HOSTNAME": HEAD,
            "DAEMON_LIST": "MASTER COLLECTOR SCHEDD",
            "MASTER_LOG": str(samples / "25" / "MasterLog"),
            "COLLECTOR_LOG": str(samples / "25" / "CollectorLog"),
            "HISTORY": str(self.folder / "history"),
        }
        if version == "25":
            self.settings["JOB_EPOCH_HISTORY"] = str(self.folder / "epoch_history")

    def run(self, argv, deadline, on_output=None, account=None, env=None, given=None):
        if argv[0] in self.failing:
            return Result(1, "", "Failed to connect", False, 0)
        if argv[0] == "condor_config_val":
            value = self.settings.get(argv[-1])
            return Result(0, value, "", False, 0) if value else Result(1, "", f"Not defined: {argv[-1]}", False, 0)
        if argv[0] == "condor_fetchlog":
            on_output((SAMPLES / "25" / "MasterLog.exec1").read_bytes())
            return Result(0, "", "", False, 0)
        columns = argv[argv.index("-af:tV") + 1 :]
        lines = ("\t".join(str(ad.get(name, "undefined")) for name in columns) for ad in self._ads(argv))
        return Result(0, "\n".join(lines) + "\n", "", False, 0)

    def _ads(self, argv):
        if argv[0] == "condor_q":
            return ads_in(self.folder / "queue")
        if argv[0] == "condor_history":
            return ads_in(self.folder / ("epoch_history" if "-epochs" in argv else "history"))[::-1]
        if "-master" in argv:
            return MASTERS
        return [{"Name": f'"{name}"', "MyAddress": '"<192.0.2.10:9618>"'} for name in self.schedds]

    def call(self, name, args):
        context = SimpleNamespace(installation=lambda: self)
        function = once if name == "pool.query" else calls.CALLS[name.removeprefix("since.")]
        return function(context, Request(1, args, lambda _: None))


class CapturedEngine(StillEngine):
    def __init__(self, head, audit=()):
        self.head, self.audit = head, list(audit)
        watched = replace(machine(HEAD, "SCHEDD", local=True), user="root")
        super().__init__(State(now=NOW, machines={HEAD: watched}), self._answer_as_the_probe)

    def clock(self):
        return self.state.now

    async def query(self, query, host):
        ads = await self.call(host, "pool.query", query.args(None))
        return SimpleNamespace(rows=query.read_ads(ads))

    async def _answer_as_the_probe(self, host, name, args):
        if name == "audit.read":
            return {"path": "audit.log", "entries": self.audit}
        try:
            return await asyncio.to_thread(self.head.call, name, args)
        except Refusal as refusal:
            raise Problem(refusal.why, refusal.cure) from None
