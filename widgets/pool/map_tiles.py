"""Makes the map's tiles from each state, and describes the one under the cursor."""

from collections.abc import Sequence

from ...model.capacity import rooms_of
from ...model.finding import Finding
from ...model.order import name_order
from ...model.pool import Pool, PoolMachine
from ...model.service import OutOfService, out_of_service, why_restart
from ...model.state import State
from ...model.text import counted, size
from ...themes.tones import Tone
from ..base.cells import SEVERITY_TONES, brief
from ..base.spans import Span, joined, toned
from .machines import hosts_named, pool_now, short_name
from .map_colourings import Tile


class Tiles:
    def __init__(self) -> None:
        self.all: list[Tile] = []  # by name; the same object until a tile changes
        self.pool = Pool()
        self._now = 0.0
        self._absent: Sequence[PoolMachine] = ()
        self._findings: dict[str | None, Finding] = {}  # each machine's gravest
        self._out: dict[str, OutOfService] = {}

    def note(self, state: State, absent: Sequence[PoolMachine]) -> None:
        before, pool = self.pool, state.pool or Pool()
        severities = {host: finding.severity for host, finding in self._findings.items()}
        active = sorted((each for each in state.findings if each.active), key=lambda each: each.severity.rank)
        self._findings = {host: finding for finding in active for host in hosts_named(finding)}
        has_ads_changed = pool.machines is not before.machines or pool.daemons is not before.daemons
        have_findings_moved = severities != {host: finding.severity for host, finding in self._findings.items()}
        has_changed = has_ads_changed or have_findings_moved or absent is not self._absent
        self.pool, self._now, self._absent = pool, pool_now(state), absent
        if has_changed:
            self._remake()

    def _remake(self) -> None:
        self._out = {each.host: each for each in out_of_service(self.pool) if not each.state.takes_jobs}
        machines = {host: PoolMachine(host, ()) for host in self._out}
        machines.update((each.name, each) for each in self._absent)
        machines.update(self.pool.machines)
        earlier = {tile.machine.name: tile for tile in self.all}
        self.all = [self._tile(machines[name], earlier.get(name)) for name in sorted(machines, key=name_order)]

    def _tile(self, machine: PoolMachine, earlier: Tile | None) -> Tile:
        out, finding = self._out.get(machine.name), self._findings.get(machine.name)
        return Tile(
            machine,
            earlier.rooms if earlier and earlier.machine is machine else rooms_of(machine),
            out.state if out else None,
            why_restart(machine, self.pool.masters.get(machine.name)) is not None,
            finding.severity if finding else None,
        )

    def describe(self, tile: Tile) -> list[Span]:
        """One line on a machine, with what is wrong before its figures."""
        machine, totals = tile.machine, tile.machine.totals
        parts = [toned(short_name(machine.name, self.pool), Tone.STRONG)]
        if out := self._out.get(machine.name):
            parts.append(toned(": ".join(filter(None, [out.state.value, out.why])), Tone.WARNING))
        elif not machine.slots:
            parts.append(toned("no longer in the collector", Tone.WARNING))
        if finding := self._findings.get(machine.name):
            parts.append(toned(finding.kind, SEVERITY_TONES[finding.severity]))
        if tile.needs_restart:
            parts.append(toned("needs a restart", Tone.INFO))
        if machine.slots:
            memory = f"{size(totals.memory_claimed_mb * 2**20)}/{size(totals.memory_mb * 2**20)}"
            parts.append(toned(f"{totals.cpus_claimed:g}/{totals.cpus:g} CPUs  {memory}", Tone.PLAIN))
            if totals.gpus:
                parts.append(toned(f"{totals.gpus_claimed:g}/{totals.gpus:g} GPUs", Tone.PLAIN))
            parts.append(toned(counted(machine.jobs, "job"), Tone.PLAIN))
        if startd := machine.startd:
            parts.append(toned(startd.version or "", Tone.MUTED))
            if startd.started:
                parts.append(toned(f"up {brief(self._now - startd.started)}", Tone.MUTED))
        return joined(parts)
