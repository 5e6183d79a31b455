"""The probe's log watcher on real files, joined to the engine's side in one process and stepped by hand."""

import json
import os
import time
from types import SimpleNamespace

import pytest

from condortop.engine.logs.store import Logs
from condortop.model.machine import Link, LinkState, Machine
from condortop.model.problem import Problem
from condortop.model.state import State
from condortop.probe.base.owner import current_account
from condortop.probe.base.refusal import explain
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.logs import calls as probe_logs
from condortop.probe.logs.watch import LogWatcher
from condortop.sources.redaction import redact_message
from support.routing import records_from

NAMES = {"MASTER": "MasterLog", "STARTD": "StartLog", "STARTER": "StarterLog", "SHADOW": "ShadowLog"}
NAMES |= {"SCHEDD": "SchedLog", "PROCD": "ProcLog", "EVENT": "EventLog"}


def stamp(moment, east=0):
    return time.strftime("%m/%d/%y %H:%M:%S", time.gmtime(moment + east))


class Node:
    """A machine whose zone is `east` seconds from UTC, and whose clock is `skew` seconds ahead."""

    def __init__(self, site, name, folder, east=0, skew=0):
        self.site, self.name, self.folder, self.east, self.skew = site, name, folder, east, skew
        folder.mkdir()
        self.installation = MasterInstallation(None, current_account(), True, {})
        self.installation.settings = {f"{kind}_LOG": str(folder / name) for kind, name in NAMES.items()}
        self.installation.settings["DAEMON_LIST"] = "MASTER, STARTD"
        self.installations = [self.installation]
        self.records, self.messages, self.watch = [], [], None

    def write(self, log, *texts, at=None, step=0):
        """Lines at that time on our clock, `step` seconds apart."""
        at = int(time.time() if at is None else at) + self.skew
        lines = (f"{stamp(at + number * step, self.east)} {text}\n" for number, text in enumerate(texts))
        self.write_raw(log, "".join(lines).encode(), at + (len(texts) - 1) * step)

    def write_raw(self, log, data, modified=None):
        with open(self.folder / log, "ab") as file:
            file.write(data)
        if modified:
            os.utime(self.folder / log, (modified, modified))

    def rotate(self, log):
        (self.folder / log).rename(self.folder / f"{log}.old")

    def connect(self):
        self.disconnect()
        resume = json.loads(json.dumps(self.site.logs.watch_args(self.name)))["resume"]
        self.watch = LogWatcher(lambda: self.installations, self.publish, resume)
        self.publish({"zone": [[0, self.east]]})
        return self

    def disconnect(self):
        for follower in self.watch.followers.values() if self.watch else ():
            follower.close()
        self.watch = None

    def publish(self, data):
        raw = json.dumps({"type": "fact", "fact": "logs", "time": time.time(), "data": data}).encode()
        self.messages.append(redact_message(json.loads(raw), raw))
        self.records += records_from(self.site.logs, self.name, self.name, self.messages[-1])

    def settle(self):
        """Until the probe has nothing more to say."""
        sent = None
        while sent != len(self.messages):
            sent, self.watch.next_survey = len(self.messages), 0
            self.watch.step()
        return self

    @property
    def texts(self):
        return [record.text for record in self.records]


class Site:
    def __init__(self, folder, interest=None):
        self.folder, self.nodes, self.calls = folder, {}, []
        self.logs = Logs(self.ask, lambda: interest)

    def node(self, name="exec1", **clock):
        self.nodes[name] = Node(self, name, self.folder / name, **clock)
        return self.nodes[name]

    def close(self):
        for node in self.nodes.values():
            node.disconnect()

    @property
    def state(self):
        link = Link(LinkState.UP)
        machines = {name: Machine(name, name, 1.0, node.skew, link) for name, node in self.nodes.items()}
        return State(now=time.time(), machines=machines)

    async def ask(self, key, call, args):
        self.calls.append(args)
        watch = self.nodes[key].watch
        if watch is None:
            raise Problem("there is no link")
        context = SimpleNamespace(shared={"logs": watch})
        try:
            raw = json.dumps(
                probe_logs.CALLS[call.name.partition(".")[2]](context, SimpleNamespace(args=args))
            ).encode()
        except Exception as error:
            raise Problem(explain(error).why) from error
        return call.read(redact_message(json.loads(raw), raw))


@pytest.fixture(name="site")
def site_fixture(tmp_path):
    site = Site(tmp_path)
    yield site
    site.close()
