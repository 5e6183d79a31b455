"""Runs the rules that look at one machine, on every machine that a probe samples."""

from collections.abc import Iterator

from ...model.finding import Finding
from ...model.machine import LinkState, Machine
from ...model.state import Mode, State
from ...model.tuning import Tuning
from ..kinds import DEFAULTS
from ..rescues import rescues_on
from ..stopwatch import Stopwatch
from ..verdict import Verdict
from .daemons import hung_daemons
from .disks import full_disks
from .down import daemons_down
from .frozen import frozen_jobs
from .gpus import idle_gpus
from .hooks import hung_hooks
from .look import Look
from .memory import near_memory_limit, over_memory
from .orphans import orphans
from .shadows import stuck_shadows
from .stalled import stalled_jobs
from .starters import starter_faults


def undelivered_rescues(look: Look) -> Iterator[Finding]:
    return rescues_on(look.machine)


RULES = (
    daemons_down,
    hung_daemons,
    hung_hooks,
    starter_faults,
    stuck_shadows,
    orphans,
    over_memory,
    near_memory_limit,
    idle_gpus,
    frozen_jobs,
    stalled_jobs,
    full_disks,
    undelivered_rescues,
)  # causes before symptoms


class MachineRules:
    def __init__(self, tuning: Tuning) -> None:
        self._limits = tuning.over(DEFAULTS)
        self._judged: dict[str, tuple[Machine, Stopwatch, Verdict]] = {}

    def judge(self, state: State) -> Verdict:
        if state.mode is Mode.FILES:
            return Verdict()
        self._judged = {key: self._judge(key, machine) for key, machine in state.machines.items() if machine.time}
        verdicts = [(machine, verdict) for machine, _, verdict in self._judged.values()]
        return Verdict(
            tuple(finding for _, verdict in verdicts for finding in verdict.findings),
            any(verdict.unsettled and machine.link.state is LinkState.UP for machine, verdict in verdicts),
        )

    def _judge(self, key: str, machine: Machine) -> tuple[Machine, Stopwatch, Verdict]:
        last = self._judged.get(key)
        if last and last[0] is machine:
            return last
        stopwatch = last[1] if last else Stopwatch()
        stopwatch.next_sample(machine.time)
        look = Look(machine, self._limits, stopwatch)
        findings = tuple(finding for rule in RULES for finding in rule(look))
        return machine, stopwatch, Verdict(findings, stopwatch.suspicious)
