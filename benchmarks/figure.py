"""One measured figure and its target, as a row of the table in docs/performance.md."""

from collections.abc import Sequence
from dataclasses import dataclass

HEADER = "| Name | Work | Ours | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    work: str
    ours: float
    unit: str
    target: float  # a ratio where there is a peer, else in `unit`
    peer: str = ""
    theirs: float | None = None

    @property
    def met(self) -> bool:
        return self.ours / (self.theirs or 1) <= self.target

    def row(self, name: str) -> str:
        beside = ["", "", self._amount(self.target)]
        if self.theirs:
            ratio = self.ours / self.theirs
            beside = [f"{self.peer}, {self._amount(self.theirs)}", f"{ratio:.2f}×", f"{self.target:g}×"]
        return table_row(name, self.work, self._amount(self.ours), *beside, "yes" if self.met else "no")

    def _amount(self, value: float) -> str:
        number = f"{value:.3g}"
        if value >= 100:
            number = f"{value:,.0f}"
        if self.unit in ("", "%"):
            return number + self.unit
        return f"{number} {self.unit}"


def table_row(*cells: str) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]
