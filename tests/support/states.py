"""States captured on the real pool by tests/tui/capture.py, with the answers to their drill-down calls."""

import dataclasses
import enum
import importlib
import json
from collections.abc import Mapping
from pathlib import Path

from condortop.model.problem import Problem

FOLDER = Path(__file__).resolve().parents[1] / "tui" / "states"


def encode(value):
    kind = type(value)
    tag = f"{kind.__module__.removeprefix('condortop.model.')}.{kind.__name__}"
    if isinstance(value, enum.Enum):
        return {"@": tag, "name": value.name}
    if dataclasses.is_dataclass(value):
        return {"@": tag, **{each.name: encode(getattr(value, each.name)) for each in dataclasses.fields(value)}}
    if hasattr(value, "_asdict"):
        return {"@": tag, **{name: encode(item) for name, item in value._asdict().items()}}
    if isinstance(value, Mapping):
        return {"items": [[key, encode(item)] for key, item in value.items()]}
    return [encode(item) for item in value] if isinstance(value, tuple | list) else value


def decode(value):
    if isinstance(value, list):
        return tuple(map(decode, value))
    if not isinstance(value, dict):
        return value
    fields = {name: decode(item) for name, item in value.items() if name != "@"}
    if "@" not in value:
        return dict(fields["items"])
    module, _, name = value["@"].rpartition(".")
    kind = getattr(importlib.import_module(f"condortop.model.{module}"), name)
    return kind[fields["name"]] if issubclass(kind, enum.Enum) and "name" in fields else kind(**fields)


class Capture:
    def __init__(self, name):
        stored = json.loads((FOLDER / f"{name}.json").read_text())
        self.state = decode(stored["state"])
        self.machine = next(iter(self.state.machines.values()))
        self._answers = stored["answers"]

    async def answer(self, host, name, args):
        for call, reply in self._answers:
            if call == [host, name, args]:
                return reply
        raise Problem(f"{name} {args} was not captured")

    def changed(self, **fields):
        """The state, with those fields of its machine replaced."""
        machine = dataclasses.replace(self.machine, **fields)
        return dataclasses.replace(self.state, machines={machine.key: machine})
