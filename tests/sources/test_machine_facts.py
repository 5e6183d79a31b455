import copy
import random

from condortop.cli.output import as_json, as_text
from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.model.process import Role
from condortop.model.slot import Origin, SlotKind
from condortop.sources.machine.processes import ProcessFacts
from support.machines import captured_messages, captured_samples


def test_slots_are_joined_with_their_processes():
    machine = captured_samples("healthy")[-1]
    parent, *children = machine.slots
    assert (machine.name, machine.version, parent.kind) == ("exec1.example.org", "23.9.6", SlotKind.PARTITIONABLE)
    assert children and machine.complete and machine.blind_spots == ()
    for slot in children:
        starter = machine.processes[slot.starter]
        assert (starter.role, starter.slot, starter.job) == (Role.STARTER, slot.name, slot.job)
        assert (slot.origin, slot.parent, slot.user) == (Origin.STARTD, "slot1", "alice@example.org")
        assert 0 < slot.memory_used_mb < slot.memory_mb


def test_a_silent_startds_rows_still_come_and_it_is_a_blind_spot():
    machine = captured_samples("hung-startd")[-1]
    assert [(slot.name, slot.job) for slot in machine.slots] == [("slot1", None), ("slot1_1", "1.0")]
    assert [spot.what for spot in machine.blind_spots] == ["the startd's view of its slots"]


def test_cpu_is_measured_between_samples_and_its_history_ends_when_idle():
    facts = ProcessFacts()
    new = {"ppid": 1, "started": 900.0, "name": "x", "role": "job", "cpu_seconds": 10.0}
    facts.apply({"set": {"5:77": new}, "gone": []}, 1000)
    assert facts.processes[5].cpu == 10  # the average since its start
    facts.apply({"set": {"5:77": {"cpu_seconds": 11.5}}, "gone": []}, 1002)
    facts.apply({"set": {}, "gone": []}, 1004)
    assert facts.processes[5].cpu_history == (75, 0)
    for time in range(1006, 1040, 2):
        facts.apply({"set": {}, "gone": []}, time)
    assert facts.processes[5].cpu_history == ()
    facts.apply({"set": {"5:78": {**new, "name": "y"}}, "gone": ["5:77"]}, 1040)
    assert (facts.processes[5].name, facts.processes[5].birth) == ("y", 78)


def spoil(value, chance):
    """Puts something wrong at one place in a message."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    if not keys or chance.random() < 0.1:
        return chance.choice([None, "\x1b[2J", -1, 1e300, 10**30, [], {}, [[]], True])
    key = chance.choice(keys)
    value[key] = spoil(value[key], chance)
    return value


def test_no_message_from_a_machine_can_crash_or_escape():
    captured = captured_messages("zombie-starter")
    for seed in range(300):
        chance, messages = random.Random(seed), copy.deepcopy(captured)
        spoiled = chance.choice([message for message in messages if "data" in message])
        spoiled["data"] = spoil(spoiled["data"], chance)
        engine = Engine(Config())
        for message in messages:
            engine.clock = lambda message=message: message.get("time", 0)
            engine.receive("node", message)
            engine.step()
        assert "\x1b" not in as_text(engine.state) + as_json(engine.state)
        assert not [spot for spot in engine.state.blind_spots if "a fault in condortop" in spot.why], seed
