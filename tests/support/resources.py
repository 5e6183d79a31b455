"""A real machine's messages, with a real cgroup's figures or a stand-in GPU's put in for its first job."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.model.process import Role
from condortop.probe.processes.cgroups import Cgroups

from .machines import captured_messages, captured_samples

NODES = Path(__file__).parents[1] / "data" / "nodes"
STARTER = next(each for each in captured_samples("healthy")[-1].processes.values() if each.role is Role.STARTER)
# Of the node that was captured with version 1 of cgroups.
SUSPENDED_WITH_SHARED, FULL_OF_CACHE, NEARLY_FULL = "slot1_1", "slot1_5", "slot1_6"


def captured_cgroup(slot):
    with tempfile.TemporaryDirectory() as root:
        for name, text in json.loads((NODES / "cgroup-v1.json").read_text())["files"].items():
            if slot in name or name == "/proc/self/mountinfo":
                Path(root + name).parent.mkdir(parents=True, exist_ok=True)
                Path(root + name).write_text(text)
        return Cgroups(root).measure(f"/htcondor/condor_var_lib_condor_execute_{slot}@exec3.example.org")


def card(number, use, pids=()):
    sizes = {"memory_used_mb": 4, "memory_mb": 40960, "processes": [[pid, 300] for pid in pids]}
    return {"number": number, "uuid": f"GPU-{str(number) * 8}-70bc", "name": "A100", "use": use, **sizes}


def machine_with(cgroup=None, sizes=None, gpus=None, ad=None, failure=None):
    knowledge, time = Engine(Config()).knowledge, 0
    for message in captured_messages("healthy"):
        time = message.get("time", time)
        knowledge.receive("localhost", message, time)
    facts = {
        "cgroups": cgroup and {"set": {str(STARTER.pid): cgroup}, "gone": []},
        "jobs": sizes and {str(STARTER.pid): sizes},
        "gpus": gpus,
        "slots": ad and {"set": {STARTER.slot: ad}, "gone": [], "master": STARTER.master, "duty": None},
    }
    messages = [{"fact": fact, "data": data} for fact, data in facts.items() if data]
    messages += [{"fact": "gpus", "error": {"why": failure, "cure": ""}}] if failure else []
    for message in messages:
        knowledge.receive("localhost", {"type": "fact", "time": time, **message}, time)
    return knowledge.machine("localhost")


def slot_of(machine):
    return next(slot for slot in machine.slots if slot.starter == STARTER.pid)


def later(machine, seconds):
    """With the startd's word as fresh."""
    time = machine.time + seconds
    return replace(machine, time=time, slots=tuple(slot._replace(heard=time) for slot in machine.slots))
