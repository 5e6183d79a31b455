"""What a probe said on the real pool (tests/pool/capture.py), as messages and as machines."""

import json
from pathlib import Path

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine

CAPTURES = Path(__file__).parents[1] / "data" / "machines"


def captured_messages(fault):
    return [json.loads(line) for line in (CAPTURES / f"{fault}.jsonl").read_text().splitlines()]


def captured_samples(fault):
    """The machine after each sample of its processes."""
    knowledge, samples = Engine(Config()).knowledge, []
    for message in captured_messages(fault):
        knowledge.receive("localhost", message, message.get("time", 0))
        if message.get("fact") == "processes":
            samples.append(knowledge.machine("localhost"))
    return samples
