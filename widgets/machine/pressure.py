"""The share of time that is spent waiting for the CPUs, memory and I/O."""

from ...model.resources import Pressure
from ...themes.tones import Tone
from ..base.spans import Span, joined

HIGH_PRESSURE = 20  # percent


def pressure_spans(pressure: Pressure) -> list[Span]:
    shares = {"CPU": pressure.cpu, "memory": pressure.memory, "I/O": pressure.io}
    return joined(
        [
            [(f"{name} ", Tone.MUTED), (f"{share:.0f}%", Tone.WARNING if share >= HIGH_PRESSURE else Tone.PLAIN)]
            for name, share in shares.items()
        ]
    )
